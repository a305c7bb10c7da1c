//! Restarts by one HTTP request. It is never repeated: a second one might restart twice.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;

use super::kind::options;
use super::{Finding, Host, Kind, Runs, Setting, Supervisor, Tells, Tools, placeholders};
use crate::core::words::excerpt;
use crate::core::{BotName, RestartRecord, RestartResult};
use crate::encode::{digest, hex, url_segment, xml};
use crate::http;
use crate::secret::Secret;

const JSON: &str = "application/json";

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub name: String,
    pub url: Secret,
    pub options: Options,
}

options! {
    method: Method = Method::POST => method;
    headers: Vec<(HeaderName, Secret)> = Vec::new() => headers;
    /// Text with placeholders; `None` for a JSON object that holds them all.
    body: Option<String> = None => |value| body(value.text()?).map(Some);
    /// Signs the body.
    secret: Option<Secret> = None => |value| {
        (!value.is_off()).then(|| value.secret(&value.some_text()?, |_| Ok(()))).transpose()
    };
}

impl Supervisor for Webhook {
    const KIND: Kind = Kind {
        key: "webhook",
        public: &["method"],
        tells: Tells::Nothing,
        runs: Runs::Nothing,
        recalls: false,
        docs: ["the status arrives", "nothing"],
    };
    type Options = Options;

    fn read(
        url: &dyn Setting,
        options: &Options,
        _: Option<&Host>,
        bot: &BotName,
    ) -> Result<Self, String> {
        let written = url.text()?.trim().replace("{bot}", &url_segment(bot.as_str()));
        let url = url.secret(&written, http::check_url)?;
        // The name comes from the URL as written, so that a service keeps it, and with it its
        // budget, when a variable is changed or not set.
        let identity = match &options.body {
            Some(body) => format!("{written}\n{}", body.replace("{bot}", bot.as_str())),
            None => written,
        };
        Ok(Self { name: format!("webhook-{}", digest(&identity)), url, options: options.clone() })
    }

    fn service_name(&self) -> String {
        self.name.clone()
    }

    fn settings(&self) -> Value {
        let Options { method, headers, body, secret } = &self.options;
        json!({
            "kind": "webhook",
            "method": method.as_str(),
            "headers": headers.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(),
            "body": body.is_some(),
            "secret": secret.is_some(),
        })
    }

    async fn restart(&self, _tools: &Tools, record: &RestartRecord) -> RestartResult {
        match self.send(record).await {
            // The body is left unread, since error pages often repeat the URL.
            Ok(response) => judge(response.status()),
            Err(error @ (http::Error::Tls(_) | http::Error::Connect(_))) => {
                RestartResult::Failed(format!("the webhook was not sent: {error}"))
            }
            Err(error) => {
                RestartResult::Uncertain(format!("the webhook may have arrived, but {error}"))
            }
        }
    }

    /// Any request might restart something, so this only opens a connection.
    async fn check(&self, _tools: &Tools) -> Finding {
        match self.knock().await {
            Ok(()) => Finding::Fine(
                "the webhook's server takes connections; only a restart shows if it works".into(),
            ),
            Err(why) => Finding::fault(
                format!("the webhook's server cannot be reached: {why}"),
                "Check the URL's host and port, and that the receiver is running.",
            ),
        }
    }
}

impl Webhook {
    fn parsed_url(&self) -> Result<Url, http::Error> {
        Url::parse(self.url.expose()).map_err(|error| http::Error::Connect(error.to_string()))
    }

    async fn send(&self, record: &RestartRecord) -> Result<Response, http::Error> {
        let url = self.parsed_url()?;
        let mut headers = HeaderMap::new();
        for (name, value) in &self.options.headers {
            let mut value = HeaderValue::from_str(value.expose())
                .map_err(|_| http::Error::Connect(format!("the header {name} is not valid")))?;
            value.set_sensitive(true);
            headers.append(name, value);
        }
        let body = self.body(&mut headers, record);
        // Building a client reads the CA store from the disk.
        let for_client = url.clone();
        let client = tokio::task::spawn_blocking(move || http::client(&for_client))
            .await
            .map_err(|error| http::Error::Tls(error.to_string()))??;
        let mut request = client.request(self.options.method.clone(), url).headers(headers);
        if let Some(signature) = self.options.secret.as_ref().and_then(|key| signature(key, &body))
        {
            request = request.header("X-Hub-Signature-256", signature);
        }
        Ok(request.body(body).send().await?)
    }

    /// Also sets the content type, unless the user has.
    fn body(&self, headers: &mut HeaderMap, record: &RestartRecord) -> String {
        let Some(template) = &self.options.body else {
            if matches!(self.options.method, Method::GET | Method::DELETE) {
                return String::new();
            }
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(JSON));
            let mut object: Value = placeholders::values(record).collect();
            object["bots"] = record.bots.iter().map(|bot| bot.as_str()).collect();
            object["restart_id"] = record.id.0.into();
            return object.to_string();
        };
        let kind = headers
            .entry(CONTENT_TYPE)
            .or_insert_with(|| HeaderValue::from_static(guess_type(template, record)));
        let escape = match kind.to_str().unwrap_or_default().to_ascii_lowercase() {
            kind if kind.contains("json") => escape_json,
            kind if kind.contains("x-www-form-urlencoded") => escape_form,
            kind if kind.contains("xml") || kind.contains("html") => xml,
            _ => str::to_owned,
        };
        placeholders::fill(template, record, escape)
    }

    async fn knock(&self) -> Result<(), String> {
        let url = self.parsed_url().map_err(|error| error.to_string())?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let connect =
            tokio::net::TcpStream::connect((host, url.port_or_known_default().unwrap_or(80)));
        match tokio::time::timeout(Duration::from_secs(10), connect).await {
            Ok(stream) => stream.map(drop).map_err(|error| error.to_string()),
            Err(_) => Err("it gave no answer in 10 s".to_owned()),
        }
    }
}

fn method(value: &dyn Setting) -> Result<Method, String> {
    let text = value.text()?;
    [Method::POST, Method::PUT, Method::PATCH, Method::GET, Method::DELETE]
        .into_iter()
        .find(|method| method.as_str().eq_ignore_ascii_case(text.trim()))
        .ok_or_else(|| "the method must be POST, PUT, PATCH, GET or DELETE".to_owned())
}

/// The error repeats no header's value.
fn headers(value: &dyn Setting) -> Result<Vec<(HeaderName, Secret)>, String> {
    let pairs =
        value.pairs().ok_or(r#"write a table, as in { Authorization = "Bearer ${TOKEN}" }"#)?;
    let mut headers = Vec::new();
    for (name, written) in pairs? {
        if name.contains([':', '=']) {
            return Err("a header's name and value stand apart, as in Key = \"value\"".to_owned());
        }
        let filled = value.secret(&written, |_| Ok(()))?;
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            format!("`{}` is not a header's name: use letters, digits and -", excerpt(&name, 80))
        })?;
        HeaderValue::from_str(filled.expose())
            .map_err(|_| format!("remove the line break or control character from `{name}`"))?;
        headers.push((name, filled));
    }
    headers.sort_by(|(a, _), (b, _)| a.as_str().cmp(b.as_str()));
    Ok(headers)
}

/// Refuses what looks like a variable, or a misspelt placeholder.
pub(super) fn body(body: String) -> Result<String, String> {
    if body.contains("${") {
        return Err(
            "variables are not filled in here: send a secret in `headers` or the URL".into()
        );
    }
    let in_word = |c: char| c.is_ascii_lowercase() || c == '_';
    let unknown = body
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0))
        .filter(|word| !word.is_empty() && word.chars().all(in_word))
        .find(|word| !placeholders::NAMES.contains(word));
    match unknown {
        None => Ok(body),
        Some(word) => Err(format!(
            "`{{{word}}}` is not a placeholder: use {{{}}}, or write `{{ {word} }}` to send it as text",
            placeholders::NAMES.join("}, {")
        )),
    }
}

fn guess_type(template: &str, record: &RestartRecord) -> &'static str {
    let filled = placeholders::fill(template, record, |_| "0".to_owned());
    if serde_json::from_str::<Value>(&filled).is_ok_and(|json| json.is_object() || json.is_array())
    {
        JSON
    } else if filled.starts_with('<') {
        "application/xml"
    } else if filled.split('&').all(|pair| pair.contains('=') && !pair.contains(' ')) {
        "application/x-www-form-urlencoded"
    } else {
        "text/plain; charset=utf-8"
    }
}

/// For use between the template's own quotes.
fn escape_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default().to_owned()
}

fn escape_form(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn signature(key: &Secret, body: &str) -> Option<String> {
    let mac = Hmac::<Sha256>::new_from_slice(key.expose().as_bytes()).ok()?;
    Some(format!("sha256={}", hex(&mac.chain_update(body).finalize().into_bytes())))
}

fn judge(status: StatusCode) -> RestartResult {
    let said = format!("the webhook answered {status}");
    match status.as_u16() {
        200..=299 => RestartResult::Done,
        300..=399 => {
            RestartResult::Failed(format!("{said}. Redirects are not followed: use the final URL"))
        }
        401 | 403 => RestartResult::Failed(format!("{said}: check its `secret` and `headers`")),
        404 | 405 => RestartResult::Failed(format!("{said}: check its URL and `method`")),
        // A proxy lost the reply, or gave up waiting for it.
        502 | 504 | 520 | 524 => {
            RestartResult::Uncertain(format!("{said}, so it may have arrived"))
        }
        _ => RestartResult::Failed(format!("{said}: see the receiver's log")),
    }
}
