//! Checks requests and responses against Discord's own description of its REST API.
//!
//! That is `specs/openapi.json` of github.com/discord/discord-api-spec. It is not part of this
//! repository: name a copy in `BOTCANARY_OPENAPI`, as `.ci/run` does if it finds one.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use fake_discord::{FakeDiscord, Request};
use jsonschema::Validator;
use serde_json::{Map, Value, json};

pub struct Description {
    document: Value,
    validators: Mutex<HashMap<String, Validator>>,
}

impl Description {
    /// `None` if no copy is named. One that was named must be there.
    pub fn get() -> Option<&'static Self> {
        static DESCRIPTION: LazyLock<Option<Description>> = LazyLock::new(|| {
            let path = PathBuf::from(std::env::var_os("BOTCANARY_OPENAPI")?);
            let text = std::fs::read(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
            let document = serde_json::from_slice(&text).unwrap();
            Some(Description { document, validators: Mutex::default() })
        });
        DESCRIPTION.as_ref()
    }

    #[track_caller]
    pub fn assert_allows_our_requests(&self, discord: &FakeDiscord) {
        for request in discord.requests("*") {
            let is_ours = request.header("user-agent").is_some_and(|it| it.contains("botcanary"));
            if is_ours && let Err(fault) = self.check_request(&request) {
                panic!("{} breaks Discord's API: {fault}\n{}", request.route, request.text());
            }
        }
    }

    pub fn check_request(&self, request: &Request) -> Result<(), String> {
        let operation = self.operation(request)?;
        for (name, text) in &request.query {
            let mut parameters = operation["parameters"].as_array().into_iter().flatten();
            let known = parameters.find(|parameter| parameter["name"] == name.as_str());
            let schema = &known.ok_or(format!("there is no parameter {name}"))?["schema"];
            let parsed = serde_json::from_str(text).unwrap_or_default();
            self.check(schema, &json!(text)).or_else(|_| self.check(schema, &parsed))?;
        }
        match json_schema(&operation["requestBody"]) {
            Some(schema) => self.check(schema, &request.json()),
            None if request.body.is_empty() => Ok(()),
            None => Err("it takes no body".into()),
        }
    }

    pub fn check_response(&self, request: &Request) -> Result<(), String> {
        let (responses, status) = (&self.operation(request)?["responses"], request.status);
        let response = responses.get(status.to_string());
        let response = response.or_else(|| responses.get(format!("{}XX", status / 100)));
        let response = response.ok_or(format!("it never answers {status}"))?;
        let response = response["$ref"].as_str().map_or(response, |target| self.resolve(target));
        match json_schema(response) {
            Some(schema) => self.check(schema, &serde_json::from_slice(&request.response).unwrap()),
            None if request.response.is_empty() => Ok(()),
            None => Err("it answers without a body".into()),
        }
    }

    /// Of the paths that fit, the one with the fewest variables.
    fn operation(&self, request: &Request) -> Result<&Value, String> {
        let given: Vec<_> = request.path.split('/').collect();
        let fits = |template: &str| {
            let wanted = template.split('/');
            wanted.clone().count() == given.len()
                && wanted
                    .zip(&given)
                    .all(|(wanted, given)| wanted.starts_with('{') || wanted == *given)
        };
        let paths = self.document["paths"].as_object().unwrap().iter();
        let best =
            paths.filter(|(path, _)| fits(path)).min_by_key(|(path, _)| path.matches('{').count());
        let operation = best.and_then(|(_, path)| path.get(request.method.to_lowercase()));
        operation.ok_or_else(|| "there is no such endpoint".into())
    }

    fn resolve(&self, target: &str) -> &Value {
        self.document.pointer(target.trim_start_matches('#')).unwrap()
    }

    fn check(&self, schema: &Value, value: &Value) -> Result<(), String> {
        let mut validators = self.validators.lock().unwrap();
        let validator = validators.entry(schema.to_string()).or_insert_with(|| {
            // Compiling the whole description for each schema would be slow.
            let mut schemas = Map::new();
            self.gather(schema, &mut schemas);
            let whole = json!({"allOf": [schema], "components": {"schemas": schemas}});
            jsonschema::draft202012::new(&whole).unwrap()
        });
        validator.validate(value).map_err(|error| format!("at {}: {error}", error.instance_path()))
    }

    /// Adds each schema that `value` refers to, directly or not.
    fn gather(&self, value: &Value, schemas: &mut Map<String, Value>) {
        if let Some(target) = value["$ref"].as_str() {
            let (name, schema) = (target.rsplit('/').next().unwrap(), self.resolve(target));
            if schemas.insert(name.into(), schema.clone()).is_none() {
                self.gather(schema, schemas);
            }
        }
        let members = value.as_object().into_iter().flat_map(Map::values);
        for part in members.chain(value.as_array().into_iter().flatten()) {
            self.gather(part, schemas);
        }
    }
}

fn json_schema(body: &Value) -> Option<&Value> {
    body["content"]["application/json"].get("schema")
}
