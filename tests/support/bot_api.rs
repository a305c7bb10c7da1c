//! Checks calls and their results against a published description of Telegram's Bot API.
//!
//! That is `api.json` of github.com/PaulSonOfLars/telegram-bot-api-spec. It is not part of this
//! repository: name a copy in `BOTCANARY_BOT_API`, as `.ci/run` does if it finds one.

use std::path::PathBuf;
use std::sync::LazyLock;

use fake_telegram::{FakeTelegram, Request};
use regex::Regex;
use serde_json::Value;

/// How the description says that a field has one value, which tells a union's members apart.
static CONSTANT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:always ["“](\w+)["”]|must be (\w+))$"#).unwrap());

pub struct BotApi(Value);

impl BotApi {
    /// `None` if no copy is named. One that was named must be there.
    pub fn get() -> Option<&'static Self> {
        static DESCRIPTION: LazyLock<Option<BotApi>> = LazyLock::new(|| {
            let path = PathBuf::from(std::env::var_os("BOTCANARY_BOT_API")?);
            let text = std::fs::read(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            Some(BotApi(serde_json::from_slice(&text).unwrap()))
        });
        DESCRIPTION.as_ref()
    }

    #[track_caller]
    pub fn assert_allows_our_requests(&self, telegram: &FakeTelegram) {
        for request in telegram.requests("*").iter().filter(|it| it.bot == telegram.canary) {
            if let Err(fault) = self.check_request(request) {
                panic!("{} breaks Telegram's API: {fault}\n{}", request.method, request.params);
            }
        }
    }

    pub fn check_request(&self, request: &Request) -> Result<(), String> {
        self.check_fields(self.method(request)?, &request.params)
    }

    pub fn check_response(&self, request: &Request) -> Result<(), String> {
        let response = &request.response;
        if response["ok"] == true {
            return self.check_any(&self.method(request)?["returns"], &response["result"]);
        }
        response.get("parameters").map_or(Ok(()), |it| self.check("ResponseParameters", it))
    }

    fn method(&self, request: &Request) -> Result<&Value, String> {
        self.0["methods"].get(&request.method).ok_or_else(|| "there is no such method".into())
    }

    fn check_any(&self, types: &Value, value: &Value) -> Result<(), String> {
        let mut faults = Vec::new();
        for name in types.as_array().unwrap() {
            match self.check(name.as_str().unwrap(), value) {
                Ok(()) => return Ok(()),
                Err(fault) => faults.push(fault),
            }
        }
        Err(faults.join(", or "))
    }

    fn check(&self, name: &str, value: &Value) -> Result<(), String> {
        let wrong = || format!("{value} is no {name}");
        if let Some(item) = name.strip_prefix("Array of ") {
            return value
                .as_array()
                .ok_or_else(wrong)?
                .iter()
                .try_for_each(|it| self.check(item, it));
        }
        let fits = match name {
            "Integer" => value.is_i64(),
            "Float" => value.is_number(),
            "String" | "InputFile" => value.is_string(),
            "Boolean" => value.is_boolean(),
            _ => {
                let described = &self.0["types"][name];
                return match described.get("subtypes") {
                    Some(members) => self.check_any(members, value),
                    None => self.check_fields(described, value),
                };
            }
        };
        fits.then_some(()).ok_or_else(wrong)
    }

    /// `described` is a method or a type.
    fn check_fields(&self, described: &Value, value: &Value) -> Result<(), String> {
        let owner = described["name"].as_str().unwrap();
        let given = value.as_object().ok_or_else(|| format!("{value} is no {owner}"))?;
        let fields = described["fields"].as_array().map_or(&[][..], Vec::as_slice);
        for field in fields {
            let name = field["name"].as_str().unwrap();
            let Some(value) = given.get(name) else {
                if field["required"] == true {
                    return Err(format!("{owner} lacks {name}"));
                }
                continue;
            };
            let constant = CONSTANT.captures(field["description"].as_str().unwrap());
            let constant = constant.as_ref().and_then(|it| it.get(1).or(it.get(2)));
            if constant.is_some_and(|it| value.is_string() && value != it.as_str()) {
                return Err(format!("{owner}.{name} cannot be {value}"));
            }
            self.check_any(&field["types"], value)
                .map_err(|why| format!("{owner}.{name}: {why}"))?;
        }
        match given.keys().find(|name| fields.iter().all(|field| field["name"] != **name)) {
            Some(unknown) => Err(format!("{owner} has no field {unknown}")),
            None => Ok(()),
        }
    }
}
