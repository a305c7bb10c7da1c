//! What Claude Code's words mean, in its records and in its hooks' events alike.

use crate::core::ErrorClass;
use crate::platform::Platform;

/// Whether answering a probe may take this tool: one of a plugin's, or the one that loads them.
pub(crate) fn is_talk(tool: &str) -> bool {
    let mut parts = tool.split("__");
    let server = parts.next().filter(|kind| *kind == "mcp").and(parts.next());
    tool == "ToolSearch"
        || server.is_some_and(|server| Platform::ALL.iter().any(|it| server.ends_with(it.key())))
}

/// Of a failed turn, from its `error` and all that it says beside that.
pub(crate) fn error_class(error: &str, text: &str) -> ErrorClass {
    let text = format!("{error} {text}").to_lowercase().replace('_', " ");
    match error {
        "rate_limit" | "billing_error" => ErrorClass::Quota,
        "authentication_failed"
        | "oauth_org_not_allowed"
        | "cloud_credential_error"
        | "account_on_hold"
        | "verification_required" => ErrorClass::Auth,
        _ if text.contains("prompt is too long") || text.contains("prompt too long") => {
            ErrorClass::Context
        }
        // A spending cap comes as a bad request.
        _ if text.contains("usage limit") => ErrorClass::Quota,
        _ => ErrorClass::Other,
    }
}
