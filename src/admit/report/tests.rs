use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::Report;

const REPLY: &str = "mcp__plugin_discord_discord__reply";

/// Plays events in order, and checks the report after each.
#[track_caller]
fn check(story: &[(Value, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report");
    for (event, expected) in story {
        assert!(
            EVENTS.contains(&event["hook_event_name"].as_str().unwrap()),
            "not hooked: {event}"
        );
        record(event.to_string().as_bytes(), &path, None).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), format!("{expected}\n"), "after {event}");
        let read =
            Report::parse(&crate::core::Said::harmless(expected)).expect("the core cannot read it");
        assert_eq!(read.ttl.is_some(), expected.starts_with("working"), "{expected}");
    }
}

fn event(name: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = name.into();
    fields
}

fn calls(tool: &str) -> Value {
    event("PreToolUse", json!({"tool_name": tool, "tool_input": {"text": "private"}}))
}

fn asks_for(tool: &str) -> Value {
    event("PermissionRequest", json!({"tool_name": tool, "tool_input": {"text": "private"}}))
}

fn finishes(tool: &str) -> Value {
    event("PostToolBatch", json!({"tool_calls": [{"tool_name": tool, "tool_response": "private"}]}))
}

fn notifies(kind: &str) -> Value {
    event("Notification", json!({"notification_type": kind, "message": "private"}))
}

fn stops() -> Value {
    event("Stop", json!({"last_assistant_message": "private", "background_tasks": []}))
}

fn fails(error: &str, text: &str) -> Value {
    event("StopFailure", json!({"error": error, "last_assistant_message": text}))
}

#[test]
fn a_probes_turn_is_never_work_wherever_it_hangs() {
    check(&[
        (event("SessionStart", json!({"source": "startup"})), "idle"),
        (event("UserPromptSubmit", json!({"prompt": "private"})), "idle"),
        (calls("ToolSearch"), "idle"),
        (finishes("ToolSearch"), "idle"),
        (calls(REPLY), "idle"),
        (finishes(REPLY), "idle"),
        (stops(), "idle"),
    ]);
}

#[test]
fn a_task_is_work_and_its_report_lapses_whenever_only_the_model_is_running() {
    check(&[
        (calls("Bash"), "working ttl=15m in Bash"),
        (finishes("Bash"), "working ttl=15m thinking"),
        (calls(REPLY), "working ttl=15m thinking"),
        (finishes(REPLY), "working ttl=15m thinking"),
        (event("PreCompact", json!({"trigger": "auto"})), "working ttl=15m compacting"),
        (event("SessionStart", json!({"source": "compact"})), "working ttl=15m compacting"),
        (event("PostCompact", json!({"trigger": "auto"})), "working ttl=15m compacting"),
        (stops(), "idle"),
        (event("PreCompact", json!({"trigger": "manual"})), "working ttl=15m compacting"),
        (event("PostCompact", json!({"trigger": "manual"})), "idle"),
        (
            event("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"timeout": 3_600_000}})),
            "working ttl=65m in Bash",
        ),
    ]);
}

#[test]
fn a_subagent_or_a_command_in_the_background_is_work_but_a_monitor_is_not() {
    let leaves = |kind| event("Stop", json!({"background_tasks": [{"type": kind}]}));
    let working = "working ttl=15m in the background";
    check(&[
        (leaves("subagent"), working),
        (leaves("monitor"), "idle"),
        (leaves("shell"), working),
    ]);
}

#[test]
fn only_the_one_who_waits_ends_the_wait() {
    let by = |id: &str, mut event: Value| {
        event["agent_id"] = id.into();
        event
    };
    let (main, first) = (
        "waiting for permission to use Write",
        "waiting for permission to use Edit in subagent a1",
    );
    check(&[
        (asks_for("Write"), main),
        (by("a1", calls("Bash")), main),
        (by("a1", finishes("Bash")), main),
        (finishes("Write"), "working ttl=15m thinking"),
        (by("a1", asks_for("Edit")), first),
        (by("a2", calls("Bash")), first),
        (finishes(REPLY), first),
        (event("Stop", json!({"background_tasks": [{"type": "subagent"}]})), first),
        (by("a1", finishes("Edit")), "working ttl=15m thinking"),
    ]);
}

#[test]
fn the_next_prompt_ends_what_a_person_cut_short_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let prompt_after = |text: &str| {
        let path = folder.path().join(text.len().to_string());
        let record = json!({"type": "user", "message": {"content": [{"text": text}]}});
        fs::write(&path, record.to_string()).unwrap();
        event("UserPromptSubmit", json!({"transcript_path": path}))
    };
    let (queued, after_esc) =
        (prompt_after("private"), prompt_after("[Request interrupted by user for tool use]"));
    check(&[
        (calls("Bash"), "working ttl=15m in Bash"),
        (queued.clone(), "working ttl=15m in Bash"),
        (after_esc.clone(), "idle"),
        (asks_for("Bash"), "waiting for permission to use Bash"),
        (queued, "waiting for permission to use Bash"),
        (after_esc, "idle"),
    ]);
}

#[test]
fn waiting_ends_however_the_prompt_does() {
    let waiting = "waiting for permission to use Bash";
    check(&[
        (asks_for("Bash"), waiting),
        (notifies("permission_prompt"), waiting),
        (finishes("Bash"), "working ttl=15m thinking"),
        (asks_for("Bash"), waiting),
        (notifies("idle_prompt"), "idle"),
        (asks_for("Bash"), waiting),
        (event("SessionEnd", json!({})), "idle"),
        (asks_for(REPLY), "waiting for permission to use mcp__plugin_discord_discord__reply"),
        (finishes(REPLY), "idle"),
        (calls("AskUserQuestion"), "waiting for an answer in its terminal"),
        (finishes("AskUserQuestion"), "working ttl=15m thinking"),
    ]);
}

#[test]
fn a_parallel_tool_call_does_not_hide_a_permission_prompt() {
    check(&[
        (asks_for("Bash"), "waiting for permission to use Bash"),
        (calls("Read"), "working ttl=60m in Read"),
        (notifies("permission_prompt"), "waiting for permission"),
    ]);
}

#[test]
fn an_error_gets_its_class_and_stays_until_the_model_speaks() {
    let quota = "quota resets 3pm (Europe/Paris)";
    let mut in_a_subagent = fails("server_error", "");
    in_a_subagent["agent_id"] = "a1".into();
    check(&[
        (fails("billing_error", "private"), "quota billing_error"),
        (fails("authentication_failed", "private"), "auth authentication_failed"),
        (fails("account_on_hold", "private"), "auth account_on_hold"),
        (fails("unknown", "400 You have reached your specified API usage limits"), "quota unknown"),
        (fails("invalid_request", "Prompt is too long"), "context invalid_request"),
        (fails("invalid_request", "private resets private"), "other invalid_request"),
        (fails("server_error", "API Error: 529 private"), "other server_error HTTP 529"),
        (fails("server_error", "API Error: private (ECONNREFUSED)"), "other ECONNREFUSED"),
        (fails("rate_limit", "Limit hit · resets 3pm (Europe/Paris) · private"), quota),
        (in_a_subagent, quota),
        (notifies("idle_prompt"), quota),
        (event("SessionEnd", json!({})), quota),
        (calls(REPLY), "idle"),
    ]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_an_event_holds_the_report_is_one_short_plain_line(
        name in proptest::sample::select(&EVENTS[..]),
        error in "rate_limit|(?s).{0,200}",
        text in "(resets )?(?s).{0,200}",
    ) {
        let event = Event {
            hook_event_name: name.into(),
            tool_name: Some(text.clone()),
            error: Some(error),
            last_assistant_message: Some(text),
            ..Event::default()
        };
        let line = next(&event, "working", super::name).unwrap_or_default();
        prop_assert!(line.len() < 120 && line.chars().all(|c| c == ' ' || c.is_ascii_graphic()));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn what_other_users_may_read_by_default_names_no_tool() {
    let (folder, pid) = (tempfile::tempdir().unwrap(), std::process::id());
    let copies = [calls("mcp__payroll__run"), asks_for("mcp__payroll__run")].map(|event| {
        record(event.to_string().as_bytes(), &folder.path().join(DEFAULT_NAME), Some(pid)).unwrap();
        let copy = shared::read(pid).unwrap().text.unmasked().to_owned();
        assert_eq!(fs::read_to_string(folder.path().join(DEFAULT_NAME)).unwrap(), copy);
        copy
    });
    fs::remove_file(shared::path(pid).unwrap()).unwrap();
    assert_eq!(copies, ["working ttl=60m in a tool\n", "waiting for permission to use a tool\n"]);
}
