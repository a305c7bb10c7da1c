//! How Telegram says no.

use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{status} {description}")]
pub struct Refusal {
    pub status: u16,
    pub description: String,
    /// `retry_after` or `migrate_to_chat_id`.
    pub parameter: Option<(&'static str, i64)>,
}

impl Refusal {
    pub fn new(status: u16, description: impl Into<String>) -> Self {
        Self { status, description: description.into(), parameter: None }
    }

    pub fn retry_after(seconds: i64) -> Self {
        let refusal = Self::new(429, format!("Too Many Requests: retry after {seconds}"));
        Self { parameter: Some(("retry_after", seconds)), ..refusal }
    }

    pub(crate) fn bad(why: impl AsRef<str>) -> Self {
        Self::new(400, format!("Bad Request: {}", why.as_ref()))
    }

    pub(crate) fn forbidden(why: impl AsRef<str>) -> Self {
        Self::new(403, format!("Forbidden: {}", why.as_ref()))
    }

    pub(crate) fn conflict(why: &str) -> Self {
        Self::new(409, format!("Conflict: {why}"))
    }

    pub(crate) fn migrated(to: i64) -> Self {
        let refusal = Self::bad("group chat was upgraded to a supergroup chat");
        Self { parameter: Some(("migrate_to_chat_id", to)), ..refusal }
    }

    pub(crate) fn body(&self) -> Value {
        let mut body =
            json!({"ok": false, "error_code": self.status, "description": self.description});
        if let Some((name, value)) = self.parameter {
            body["parameters"] = json!({name: value});
        }
        body
    }
}
