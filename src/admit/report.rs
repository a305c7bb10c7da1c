//! Turns Claude Code's hook events into the one line of `report_file`.
//!
//! Only a tool call counts as work. A prompt does not, nor does a reply on Discord: a probe is just
//! those two, and a zombie must not be excused by the probe that it is failing.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::Deserialize;

use super::files;
use crate::core::ErrorClass;
use crate::replace;

/// The events that `admit` installs the hook for.
pub(super) const EVENTS: [&str; 9] = [
    "SessionStart",
    "PreToolUse",
    "PermissionRequest",
    "PostToolBatch",
    "PreCompact",
    "Notification",
    "Stop",
    "StopFailure",
    "SessionEnd",
];

/// How long `working` holds when no tool is running. A model that hangs fires no further event, so
/// this report has to lapse by itself. Claude Code gives up on one request after 10 minutes.
const LEASE: &str = "ttl=15m";

/// An event holds whole tool results, which are skipped and not kept.
const LARGEST_EVENT: u64 = 64 << 20;

/// The few fields that we read. Prompts, tool input and tool results are not among them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    hook_event_name: String,
    /// Set inside a subagent.
    agent_id: Option<String>,
    source: Option<String>,
    tool_name: Option<String>,
    tool_calls: Option<Vec<Call>>,
    notification_type: Option<String>,
    background_tasks: Option<Vec<Task>>,
    error: Option<String>,
    error_details: Option<serde_json::Value>,
    last_assistant_message: Option<String>,
}

#[derive(Deserialize)]
struct Call {
    tool_name: Option<String>,
}

#[derive(Deserialize)]
struct Task {
    r#type: Option<String>,
}

/// Reads one event, without waiting for the end of `input`, and brings the report up to date.
pub(crate) fn record(input: impl Read, path: &Path) -> io::Result<()> {
    let input = BufReader::new(input.take(LARGEST_EVENT));
    let event = Event::deserialize(&mut serde_json::Deserializer::from_reader(input))
        // The parser's own message may quote its input.
        .map_err(|_| io::Error::other("standard input holds no event of Claude Code's"))?;

    let path = files::resolve(path);
    if path.exists() && !path.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let mut current = String::new();
    let _ = File::open(&path).and_then(|file| file.take(256).read_to_string(&mut current));
    match next(&event, current.split_whitespace().next().unwrap_or_default()) {
        // Hooks run side by side, and the canary reads it as another user.
        Some(line) => replace::file(&path, &(line + "\n"), 0o644),
        None => Ok(()),
    }
}

/// The report after `event`, or `None` if the one whose first word is `current` still holds.
fn next(event: &Event, current: &str) -> Option<String> {
    let tool = event.tool_name.as_deref().unwrap_or_default();
    let in_turn = matches!(current, "working" | "waiting");
    let line = match event.hook_event_name.as_str() {
        // Compaction starts a session in the middle of a turn.
        "SessionStart" if event.source.as_deref() == Some("compact") => return None,
        "SessionStart" => "idle".into(),
        "PreToolUse" if matches!(tool, "AskUserQuestion" | "ExitPlanMode") => {
            "waiting for an answer in its terminal".into()
        }
        // The model has just spoken, so an earlier error is over.
        "PreToolUse" if is_talk(tool) && !in_turn => "idle".into(),
        "PreToolUse" if is_talk(tool) => return None,
        "PreToolUse" => format!("working in {}", name(tool)),
        "PermissionRequest" => format!("waiting for permission to use {}", name(tool)),
        "PostToolBatch" => {
            let mut tools = event.tool_calls.iter().flatten().flat_map(|call| &call.tool_name);
            if current != "working" && tools.all(|tool| is_talk(tool)) {
                "idle".into()
            } else {
                format!("working {LEASE} thinking")
            }
        }
        "PreCompact" => format!("working {LEASE} compacting"),
        "Notification" => match event.notification_type.as_deref()? {
            // A parallel tool call may have written over the request.
            "permission_prompt" if current != "waiting" => "waiting for permission".into(),
            "elicitation_dialog" | "elicitation_url_dialog" => {
                "waiting for an answer in its terminal".into()
            }
            "elicitation_response" => format!("working {LEASE} thinking"),
            // A turn that a person interrupts, as by refusing a permission, ends with no `Stop`.
            "idle_prompt" if current == "waiting" => "idle".into(),
            _ => return None,
        },
        "Stop" => {
            let mut kinds = event.background_tasks.iter().flatten().flat_map(|task| &task.r#type);
            // Not a shell or a monitor, which may well run for ever.
            if kinds.any(|kind| matches!(kind.as_str(), "subagent" | "workflow")) {
                format!("working {LEASE} in the background")
            } else {
                "idle".into()
            }
        }
        "StopFailure" if event.agent_id.is_none() => failure(event),
        // An error may be why the session ended, and is worth more than `idle`.
        "SessionEnd" if in_turn => "idle".into(),
        _ => return None,
    };
    Some(line)
}

/// Whether answering a probe may take this tool: one of the plugin's, or the one that loads them.
fn is_talk(tool: &str) -> bool {
    let mut parts = tool.split("__");
    let server = parts.next().filter(|kind| *kind == "mcp").and(parts.next());
    tool == "ToolSearch" || server.is_some_and(|server| server.ends_with("discord"))
}

/// An error's class and type. Of its text, which might quote a prompt, only the reset time is kept.
fn failure(event: &Event) -> String {
    let error = event.error.as_deref().unwrap_or_default();
    let text = event.last_assistant_message.as_deref().unwrap_or_default();
    let details = event.error_details.as_ref().map(ToString::to_string).unwrap_or_default();
    let too_long = |text: &str| text.to_lowercase().contains("prompt is too long");
    let class = match error {
        "rate_limit" | "billing_error" => ErrorClass::Quota,
        "authentication_failed" | "oauth_org_not_allowed" => ErrorClass::Auth,
        _ if too_long(text) || too_long(&details) => ErrorClass::Context,
        _ => ErrorClass::Other,
    };
    match text.split_once("resets ").filter(|_| class == ErrorClass::Quota) {
        Some((_, rest)) => {
            let in_a_time = |c: &char| c.is_ascii_alphanumeric() || " :,/_()+-".contains(*c);
            let time: String = rest.chars().take_while(in_a_time).take(48).collect();
            format!("{class} resets {}", time.trim_end())
        }
        None => format!("{class} {}", name(error)),
    }
}

/// The name of a tool or an error, as one short word.
fn name(name: &str) -> String {
    let in_a_name = |c: &char| c.is_ascii_alphanumeric() || "_-".contains(*c);
    let word: String = name.chars().take_while(in_a_name).take(64).collect();
    if word.is_empty() { "unknown".into() } else { word }
}

#[cfg(test)]
mod tests;
