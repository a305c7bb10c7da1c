//! The errors of Discord's REST API.

use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{status}: {message} (code {code})")]
pub struct Refusal {
    pub status: u16,
    pub code: u32,
    pub message: String,
}

impl Refusal {
    pub(crate) fn unavailable() -> Self {
        Self::new(503, 0, "503: Service Unavailable")
    }

    pub fn new(status: u16, code: u32, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub(super) fn unknown(code: u32, what: &str) -> Self {
        Self::new(404, code, format!("Unknown {what}"))
    }

    pub(super) fn not_found() -> Self {
        Self::new(404, 0, "404: Not Found")
    }

    pub(super) fn no_access() -> Self {
        Self::new(403, 50001, "Missing Access")
    }

    pub(super) fn no_permission() -> Self {
        Self::new(403, 50013, "Missing Permissions")
    }

    pub(super) fn invalid(why: impl std::fmt::Display) -> Self {
        Self::new(400, 50035, format!("Invalid Form Body: {why}"))
    }

    /// Refuses a count of `what` that is over `most`.
    pub(super) fn at_most(most: usize, count: usize, what: &str) -> Result<(), Self> {
        if count > most {
            return Err(Self::invalid(format!("{count} {what}, of {most} at most")));
        }
        Ok(())
    }

    pub(super) fn body(&self) -> Value {
        json!({"message": self.message, "code": self.code})
    }
}
