//! An HTTP request that restarts a service.

use reqwest::Method;
use reqwest::header::{HeaderName, HeaderValue};
use url::Url;

use crate::core::words::excerpt;
use crate::secret::Secret;
use crate::supervisor::placeholders;

#[derive(Clone, Debug, PartialEq)]
pub struct Webhook {
    pub url: Secret,
    pub method: Method,
    pub headers: Vec<(HeaderName, Secret)>,
    /// Text with placeholders; `None` for a JSON object that holds them all.
    pub body: Option<String>,
    /// Signs the body.
    pub secret: Option<Secret>,
}

impl Webhook {
    /// The error does not repeat the URL.
    pub fn check_url(url: &str) -> Result<(), String> {
        match Url::parse(url) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
            Ok(_) => Err("a webhook's URL must start with https:// or http://".to_owned()),
            Err(error) => Err(format!("this is not a whole URL, as in https://host/path: {error}")),
        }
    }

    pub fn parse_method(text: &str) -> Result<Method, String> {
        [Method::POST, Method::PUT, Method::PATCH, Method::GET, Method::DELETE]
            .into_iter()
            .find(|method| method.as_str().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| "the method must be POST, PUT, PATCH, GET or DELETE".to_owned())
    }

    /// Checks both halves of a header. The error does not repeat the value.
    pub fn parse_header(name: &str, value: &str) -> Result<HeaderName, String> {
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            format!("`{}` is not a header's name: use letters, digits and -", excerpt(name, 80))
        })?;
        match HeaderValue::from_str(value) {
            Ok(_) => Ok(name),
            Err(_) => Err(format!("remove the line break or control character from `{name}`")),
        }
    }

    /// Refuses what looks like a misspelt placeholder.
    pub fn check_body(body: &str) -> Result<(), String> {
        let in_word = |c: char| c.is_ascii_lowercase() || c == '_';
        let unknown = body
            .split('{')
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0))
            .filter(|word| !word.is_empty() && word.chars().all(in_word))
            .find(|word| !placeholders::NAMES.contains(word));
        unknown.map_or(Ok(()), |word| {
            Err(format!(
                "`{{{word}}}` is not a placeholder: use {{{}}}, or write `{{ {word} }}` to send it \
                 as text",
                placeholders::NAMES.join("}, {")
            ))
        })
    }
}
