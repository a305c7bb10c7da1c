//! Turns Claude Code's hook events into the one line of `report_file`.
//!
//! Only a tool call counts as work. A prompt does not, nor does a reply on Discord: a probe is just
//! those two, and a zombie must not be excused by the probe that it is failing.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::files;
use crate::core::{ErrorClass, Time};
use crate::evidence::claude::words::{error_class, is_talk};
use crate::evidence::claude::{shared, transcript};
use crate::evidence::{provider, tool_name as name};
use crate::replace;

/// The events that `admit` installs the hook for.
pub(super) const EVENTS: [&str; 11] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolBatch",
    "PreCompact",
    "PostCompact",
    "Notification",
    "Stop",
    "StopFailure",
    "SessionEnd",
];

/// How long `working` holds when no tool is running. A model that hangs fires no further event, so
/// this report has to lapse by itself. Claude Code gives up on one request after 10 minutes.
const LEASE: &str = "ttl=15m";

/// The report's name in the config folder, unless it is given a place.
pub(super) const DEFAULT_NAME: &str = "botcanary.report";

/// Ends a `waiting` that is not the main conversation's, before the start of the subagent's id.
const IN_SUBAGENT: &str = " in subagent ";

/// Of a connection that has failed. Claude Code gives it the type of any error of a server.
const SYSTEM_CODES: [&str; 6] =
    ["ECONNREFUSED", "ECONNRESET", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH"];

/// An event holds whole tool results, which are skipped and not kept.
const LARGEST_EVENT: u64 = 64 << 20;

/// The few fields that we read. Prompts, commands and tool results are not among them.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    hook_event_name: String,
    /// Set inside a subagent.
    agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    source: Option<String>,
    trigger: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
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
/// Where nobody has chosen its place, the agent whose pid is `agent` shares a copy too, and neither
/// names a tool, since other users may read them.
pub(crate) fn record(input: impl Read, path: &Path, agent: Option<u32>) -> io::Result<()> {
    let input = BufReader::new(input.take(LARGEST_EVENT));
    let event = Event::deserialize(&mut serde_json::Deserializer::from_reader(input))
        // The parser's own message may quote its input.
        .map_err(|_| io::Error::other("standard input holds no event of Claude Code's"))?;
    if !path.ends_with(DEFAULT_NAME) {
        return write(&event, path, name);
    }
    agent.map_or(Ok(()), |pid| share(&event, pid)).and(write(&event, path, unnamed))
}

fn unnamed(_tool: &str) -> String {
    "a tool".to_owned()
}

fn write(event: &Event, path: &Path, shown: fn(&str) -> String) -> io::Result<()> {
    let path = files::resolve(path);
    if path.exists() && !path.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let mut current = String::new();
    let _ = File::open(&path).and_then(|file| file.take(256).read_to_string(&mut current));
    update(&path, next(event, current.trim(), shown))
}

/// Other users may write beside the copy, so no link is followed.
fn share(event: &Event, pid: u32) -> io::Result<()> {
    let Some(path) = shared::path(pid) else { return Ok(()) };
    if event.hook_event_name == "SessionStart" {
        shared::sweep();
    }
    let current =
        shared::read(pid).map(|report| report.text.unmasked().to_owned()).unwrap_or_default();
    update(&path, next(event, current.trim(), unnamed))
}

fn update(path: &Path, line: Option<String>) -> io::Result<()> {
    // Hooks run side by side, and the canary reads it as another user.
    line.map_or(Ok(()), |line| replace::file(path, &(line + "\n"), 0o644))
}

/// The report after `event`, or `None` if the line `report` still holds.
fn next(event: &Event, report: &str, shown: fn(&str) -> String) -> Option<String> {
    let tool = event.tool_name.as_deref().unwrap_or_default();
    let current = report.split_whitespace().next().unwrap_or_default();
    let in_turn = matches!(current, "working" | "waiting");
    let subagent = event.agent_id.as_deref().map(|id| format!("{:.8}", name(id)));
    let asker = subagent.as_ref().map(|id| format!("{IN_SUBAGENT}{id}")).unwrap_or_default();
    let waiter = report.split_once(IN_SUBAGENT).map(|(_, id)| id);
    let another_waits = current == "waiting" && waiter != subagent.as_deref();
    let line = match event.hook_event_name.as_str() {
        // Compaction starts a session in the middle of a turn.
        "SessionStart" if event.source.as_deref() == Some("compact") => return None,
        "SessionStart" => "idle".into(),
        // Esc and a refused permission fire no event. The next prompt is the first chance to tell.
        "UserPromptSubmit" if in_turn && waiter.is_none() && was_interrupted(event) => {
            "idle".into()
        }
        "PreToolUse" | "PostToolBatch" | "PreCompact" | "PostCompact" if another_waits => {
            return None;
        }
        "PreToolUse" if matches!(tool, "AskUserQuestion" | "ExitPlanMode") => {
            "waiting for an answer in its terminal".into()
        }
        // The model has just spoken, so an earlier error is over.
        "PreToolUse" if is_talk(tool) && !in_turn => "idle".into(),
        "PreToolUse" if is_talk(tool) => return None,
        "PreToolUse" => format!("working ttl={}m in {}", minutes_for(event), shown(tool)),
        "PermissionRequest" => format!("waiting for permission to use {}{asker}", shown(tool)),
        "PostToolBatch" => {
            let mut tools = event.tool_calls.iter().flatten().flat_map(|call| &call.tool_name);
            if current != "working" && tools.all(|tool| is_talk(tool)) {
                "idle".into()
            } else {
                format!("working {LEASE} thinking")
            }
        }
        "PreCompact" => format!("working {LEASE} compacting"),
        // One that a person asks for is no turn, and ends with no `Stop`.
        "PostCompact" if event.trigger.as_deref() == Some("manual") => "idle".into(),
        "Notification" => match event.notification_type.as_deref()? {
            // A parallel tool call may have written over the request.
            "permission_prompt" if current != "waiting" => "waiting for permission".into(),
            "elicitation_dialog" | "elicitation_url_dialog" => {
                "waiting for an answer in its terminal".into()
            }
            "elicitation_response" => format!("working {LEASE} thinking"),
            "idle_prompt" if current == "waiting" || in_turn && was_interrupted(event) => {
                "idle".into()
            }
            _ => return None,
        },
        "Stop" => {
            let kinds = event.background_tasks.iter().flatten().flat_map(|task| &task.r#type);
            let runs = |wanted: &[&str]| kinds.clone().any(|kind| wanted.contains(&kind.as_str()));
            if another_waits && runs(&["subagent", "workflow"]) {
                return None;
            }
            // Not a monitor, which only listens.
            if runs(&["subagent", "workflow", "shell"]) {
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

/// How long a tool's call is taken for work, since Esc ends it with no event. A command is moved to
/// the background at its timeout, which is 10 minutes at most unless that limit was raised.
fn minutes_for(event: &Event) -> u32 {
    #[derive(Deserialize)]
    struct Input {
        timeout: u32,
    }
    if event.tool_name.as_deref() != Some("Bash") {
        return 60;
    }
    let input = event.tool_input.as_ref().and_then(|it| serde_json::from_str(it.get()).ok());
    input.map_or(0, |Input { timeout }| timeout / 60_000).max(10) + 5
}

fn was_interrupted(event: &Event) -> bool {
    let ending = event.transcript_path.as_ref().and_then(|path| transcript::read(path, None).ok());
    ending.is_some_and(|ending| ending.was_interrupted)
}

/// An error's class and type. Other users may read the report, and the error's text might quote a
/// prompt, so of that only the reset time, the HTTP status or the system's code is kept.
fn failure(event: &Event) -> String {
    let error = event.error.as_deref().unwrap_or_default();
    let text = event.last_assistant_message.as_deref().unwrap_or_default();
    let details = match &event.error_details {
        Some(serde_json::Value::String(text)) => text.clone(),
        other => other.as_ref().map(ToString::to_string).unwrap_or_default(),
    };
    let class = error_class(error, &format!("{text} {details}"));
    match text.split_once("resets ").filter(|_| class == ErrorClass::Quota) {
        Some((_, rest)) => {
            let in_a_time = |c: &char| c.is_ascii_alphanumeric() || " :,/_()+-".contains(*c);
            let time: String = rest.chars().take_while(in_a_time).take(48).collect();
            format!("{class} resets {}", time.trim_end())
        }
        None => {
            let status = provider::failure(&details, Time::default()).status.or_else(|| {
                provider::failure(&text[text.find("API Error: ")?..], Time::default()).status
            });
            let status = status.map(|it| format!(" HTTP {it}")).unwrap_or_default();
            let system = SYSTEM_CODES.into_iter().find(|it| status.is_empty() && text.contains(it));
            format!("{class} {}{status}", name(system.unwrap_or(error)))
        }
    }
}

#[cfg(test)]
mod tests;
