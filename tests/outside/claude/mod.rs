//! Real Claude Code, with a mock of its API. Its chat channels need an account, so a scripted bot
//! stands in for it in Discord.

use std::fs;

use fake_discord::Behaviour;
use rustix::process::{Pid, kill_process};
use serde_json::{Value, json};

use crate::agent::claude::api;
use crate::agent::claude::terminal::{LONG, Terminal};
use crate::matrix::plays_right;
use crate::matrix::subject::Subject;
use crate::support::{Rig, Signal, wait_within};

const WATCHED: &str =
    "preset = 'claude-code'\nrestart = { pid_file = '../agent.pid', quiet = '3s' }";

#[track_caller]
fn wait_to_see(rig: &Rig, fields: &Value) {
    rig.wait_to_see("ceo", fields);
}

#[test]
fn each_state_is_seen_with_nothing_set_up_and_no_word_of_it_is_kept() {
    let rig = Rig::new();
    rig.add_bot("ceo", &format!("{WATCHED}\npassive = true"));
    rig.amend("probes/ceo.toml", "restart.grace = '0s'");
    let mut claude = Terminal::start(&rig);
    let mut daemon = rig.start();
    let idle = json!({"doing": "idle"});
    wait_to_see(&rig, &idle);

    for line in ["do:tool", "do:subagent"] {
        claude.enter(line);
        claude.wait_for_command();
        wait_to_see(&rig, &json!({"doing": "working", "tool": "Bash"}));
        claude.end_command();
        wait_to_see(&rig, &idle);
    }
    wait_to_see(&rig, &json!({"context": {"tokens": api::TOKENS, "window": null}}));
    let doctor = rig.run(&["doctor"]).stdout;
    assert!(doctor.contains("Claude Code's records"), "{doctor}");
    rig.write(".claude/settings.local.json", r#"{"env": {"A": "hush"}}"#);
    rig.wait_for_listed(&["status"], "a change of its config", |it| {
        it["config"]["changes"].to_string().contains("settings.local.json")
    });

    for (line, doing) in [("do:ask", "waiting"), ("do:stream", "working"), ("do:stall", "hung")] {
        claude.enter(line);
        wait_to_see(&rig, &json!({"doing": doing, "tool": null}));
        claude.interrupt();
        wait_to_see(&rig, &idle);
    }

    let errors = [("limit", "quota"), ("login", "auth"), ("cap", "quota"), ("full", "context")];
    for (word, class) in errors {
        claude.enter(&format!("do:{word}"));
        wait_to_see(&rig, &json!({"doing": "failing", "class": class}));
    }

    kill_process(Pid::from_raw(claude.pid() as i32).unwrap(), Signal::KILL).unwrap();
    wait_to_see(&rig, &json!({"doing": "dead"}));

    let kept = doctor + &rig.run(&["why", "ceo"]).stdout + &daemon.stop().stderr + &rig.stored();
    for secret in ["hush", "Hello", api::GO_ON, "allowedTools"] {
        assert!(!kept.contains(secret), "{secret} has left the agent");
    }
}

#[test]
fn a_frozen_one_is_let_continue_and_a_page_names_its_spent_credit() {
    plays_right(Subject::ClaudeCode, &["frozen", "credit"]);
}

#[test]
fn a_long_tool_and_a_long_stream_hold_a_restart_and_a_hang_does_not() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", WATCHED);
    rig.amend("probes/ceo.toml", "restart = { quiet = '6s', patience = '1h', grace = '1m' }");
    let mut claude = Terminal::start(&rig);
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    claude.enter("do:long");
    wait_to_see(&rig, &json!({"doing": "working", "tool": "Bash"}));
    ceo.set(Behaviour::Deaf);
    outlasts_quiet(&rig);
    claude.end_command();
    wait_to_see(&rig, &json!({"doing": "working", "tool": null}));
    outlasts_quiet(&rig);
    assert_eq!(ceo.restarts(), 0);

    claude.interrupt();
    claude.enter("do:hang");
    rig.wait_for_incident("ceo", "rescued");
}

fn outlasts_quiet(rig: &Rig) {
    let began = std::time::Instant::now();
    wait_within(LONG, "`quiet` to pass", || {
        let status = rig.status("ceo");
        assert_eq!(status["agent"]["doing"], "working", "{status}");
        (began.elapsed().as_secs() > 8).then_some(()).ok_or_else(String::new)
    });
}

#[test]
fn the_hooks_follow_it_where_it_fires_no_plain_event() {
    let rig = Rig::new();
    let stock = fs::read(crate::support::source("tests/outside/discordjs/plugin.mjs")).unwrap();
    let plugin = rig.write(".claude/server.ts", stock);
    let ids = ["--canary", "1", "--channel", "2", "--plugin", plugin.to_str().unwrap()];
    rig.run(&[&["admit", "claude-code"], &ids[..]].concat()).success();
    let mut claude = Terminal::start(&rig);
    let copy = format!("/dev/shm/botcanary-report-{}", claude.pid());
    let report = || fs::read_to_string(&copy).unwrap_or_default();
    let wait_for_report = |ending: &str| {
        wait_within(LONG, &format!("the report {ending:?}"), || {
            report().trim_end().ends_with(ending).then_some(()).ok_or_else(report)
        });
    };
    wait_for_report("idle");

    for (line, ending, nth) in [("do:tool", "ttl=15m in a tool", 1), ("do:ask", "to use a tool", 2)]
    {
        claude.enter(line);
        if line == "do:tool" {
            claude.wait_for_command();
        }
        wait_for_report(ending);
        claude.interrupt();
        claude.wait_for_record("interrupted by user for tool use", nth);
        claude.enter("do:hang");
        wait_for_report("idle");
        claude.interrupt();
    }

    claude.enter("do:background");
    wait_for_report("working ttl=15m in the background");
    claude.end_command();
    wait_for_report("idle");

    claude.enter("do:cap");
    wait_for_report("quota unknown HTTP 400");
    claude.enter("/compact do:nothing");
    wait_for_report("idle");

    claude.enter("do:both");
    claude.wait_for_command();
    wait_for_report("to use a tool");
    claude.end_command();
    claude.wait_for_command();
    assert_eq!(report(), "waiting for permission to use a tool\n");
    assert_eq!(fs::read_to_string(rig.path(".claude/botcanary.report")).unwrap(), report());
    drop(claude);
    let _ = fs::remove_file(&copy);
}
