//! The cost of looking inside 100 services, each a process with a busy Claude Code's files.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::WINDOW;
use crate::support::Process;
use crate::table::Row;
use crate::testbed::Testbed;
use crate::usage::{Usage, around_window};

const SERVICES: usize = 100;

pub fn run() -> Vec<Row> {
    let [small, large] = thread::scope(|scope| {
        [10, 100].map(|mb| scope.spawn(move || percent_of_a_core(mb))).map(|it| it.join().unwrap())
    });
    vec![Row::new(
        "looking inside 100 services",
        format!("{small:.2}% of a core with transcripts of 10 MB, {large:.2}% with 100 MB"),
        "under 1%, and the same for both",
        small.max(large) < 1.0 && large < small * 1.25,
    )]
}

/// A tool's call and its result: 2 kB.
fn step() -> String {
    let call = json!([{"type": "tool_use", "id": "1", "name": "Bash"}]);
    let result = json!([{"type": "tool_result", "tool_use_id": "1", "content": "x ".repeat(900)}]);
    let said = json!({"stop_reason": "tool_use", "content": call, "usage": {"input_tokens": 9}});
    let call = json!({"type": "assistant", "message": said});
    format!("{call}\n{}\n", json!({"type": "user", "message": {"content": result}}))
}

/// All services share one transcript, which has grown at each look, so each reads it anew.
fn percent_of_a_core(megabytes: usize) -> f64 {
    let testbed = Testbed::new(SERVICES, 5, "");
    let (rig, step) = (&testbed.rig, step());
    let steps = step.repeat(megabytes * 1_000_000 / step.len());
    let path = rig.write(".claude/projects/home/one.jsonl", steps);
    let _agents = Vec::from_iter((0..SERVICES).map(|number| {
        let agent = Process::spawn(rig.program("sleep").arg("1d"));
        let status = json!({"status": "busy", "sessionId": "one"}).to_string();
        rig.write(&format!(".claude/sessions/{}.json", agent.id()), status);
        let pid_file = rig.write(&format!("{number}.pid"), agent.id().to_string());
        let keys = format!("preset = 'claude-code'\nrestart.pid_file = {pid_file:?}");
        rig.amend(&format!("probes/bot{number}.toml"), &keys);
        agent
    }));

    let (daemon, is_over) = (rig.start(), AtomicBool::new(false));
    let [before, after] = thread::scope(|scope| {
        scope.spawn(|| {
            let mut transcript = File::options().append(true).open(&path).unwrap();
            while !is_over.load(Ordering::Relaxed) {
                transcript.write_all(step.as_bytes()).unwrap();
                thread::sleep(Duration::from_secs(1));
            }
        });
        let usage = around_window(|| Usage::of(&daemon));
        is_over.store(true, Ordering::Relaxed);
        usage
    });
    let is_seen = |bot: &serde_json::Value| bot["agent"]["context"]["tokens"] == 9;
    assert!(rig.list(&["status"]).iter().all(is_seen), "a transcript was not read");
    (after.cpu - before.cpu).div_duration_f64(WINDOW) * 100.0
}
