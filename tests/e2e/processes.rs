//! What the canary makes of a bot's processes. A script plays them, and names itself in a `pid_file`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use fake_discord::{Behaviour, Bot};
use serde_json::Value;

use crate::support::{Process, Rig, Signal, wait_until};

/// It has a helper from the start, and a task's child from a line in `orders` until one in `done`.
const SCRIPT: &str = r#"mkfifo orders done never
exec 3<> orders
sh -c 'read -r _ <> never' hush-helper &
echo $$ > bot.pid
while read -r _ <&3; do sh -c 'read -r _ <> done' hush-task; done"#;

/// A restart that comes is due to the look inside: without it, this bot would have an hour.
const PATIENT: &str = "restart = { pid_file = '../bot.pid', patience = '1h', grace = '3s' }";

fn start_script(rig: &Rig) -> Process {
    let script = Process::spawn(rig.program("sh").args(["-c", SCRIPT]).env("KEY", "hush-key"));
    wait_until("the pid file", || fs::read(rig.path("bot.pid")).is_ok_and(|it| !it.is_empty()));
    script
}

fn watched(toml: &str) -> (Rig, Bot, Process, Process) {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", PATIENT);
    rig.amend("probes/ceo.toml", toml);
    let (script, daemon) = (start_script(&rig), rig.start());
    rig.wait_for_listed(&["status"], "it to be seen and to answer", |it| {
        it["state"] == "healthy" && it["memory_bytes"].as_u64() > Some(0)
    });
    (rig, ceo, script, daemon)
}

fn wait_for_agent(rig: &Rig, summary: &str) -> Value {
    rig.wait_for_listed(&["status"], summary, |it| it["agent"]["summary"] == summary)
}

#[track_caller]
fn doctor_says(rig: &Rig, fragments: &[&str]) {
    let said = rig.run(&["doctor"]).stdout;
    assert!(fragments.iter().all(|it| said.contains(it)), "no {fragments:?} in\n{said}");
}

#[test]
fn a_process_that_is_gone_or_stopped_needs_no_patience() {
    for (signal, deed) in [
        (Signal::KILL, "in a row: its process has ended"),
        (Signal::STOP, "trying a SIGCONT to its stopped process"),
    ] {
        let (_rig, ceo, script, daemon) = watched("");
        ceo.set(Behaviour::Silent);
        script.signal(signal);
        daemon.wait_for_log(deed);
        wait_until("a restart", || (ceo.restarts() > 0) == (signal == Signal::KILL));
    }
}

#[test]
fn a_tasks_child_holds_a_restart_and_a_helper_from_the_start_does_not() {
    let (rig, ceo, _script, mut daemon) = watched("restart.patience = '0s'\nretry = '3s'");
    rig.wait_for_listed(&["status"], "its start to be over", |it| {
        it["uptime_ms"].as_u64() > Some(5_000)
    });
    // A child that it has answered beside explains no miss.
    ceo.set(Behaviour::Deaf);
    rig.wait_for_state("ceo", "suspect");
    fs::write(rig.path("orders"), "go\n").unwrap();
    wait_for_agent(&rig, "working in a child process");
    rig.wait_for_listed(&["status"], "a hold", |it| it["guard"] == "busy");
    assert_eq!(ceo.restarts(), 0);
    let mut kept = rig.run(&["why", "ceo"]).stdout + &rig.run(&["doctor"]).stdout;

    fs::write(rig.path("done"), "now\n").unwrap();
    rig.wait_for_incident("ceo", "rescued");
    kept += &daemon.stop().stderr;
    kept += &rig.everything_kept();
    assert!(kept.contains("child process") && !kept.contains("hush"), "{kept}");
}

/// To a file, a step of the wall clock is the same as an older date.
fn backdate(rig: &Rig, file: &str) {
    let file = File::options().write(true).open(rig.path(file)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_hours(1)).unwrap();
}

#[test]
fn a_process_that_answered_stays_known_whatever_the_clock_says_of_its_pid_file() {
    let (rig, ceo, _script, mut daemon) = watched("restart.report_file = '../report'");
    let answers = rig.outcomes("ceo").len();
    wait_until("more answers", || rig.outcomes("ceo").len() > answers + 1);
    daemon.stop();
    ceo.set(Behaviour::Silent);
    rig.write("report", "working");
    backdate(&rig, "bot.pid");
    let _daemon = rig.start();
    let status = rig.wait_for_listed(&["status"], "a decision", |it| {
        it["state"] == "busy" && it["memory_bytes"].is_u64() || it["restarts_24h"] != 0
    });
    assert!(status["restarts_24h"] == 0 && ceo.restarts() == 0, "{status}");
    doctor_says(&rig, &["ceo: the canary sees 2 processes"]);
}

#[test]
fn a_process_that_seems_younger_than_its_pid_file_is_unknown_and_not_gone() {
    let rig = Rig::new();
    rig.add_bot("ceo", PATIENT);
    let _script = start_script(&rig);
    backdate(&rig, "bot.pid");
    doctor_says(&rig, &["ceo: the canary sees nothing inside; its process seems younger than"]);
}

#[test]
fn max_memory_recycles_a_service_that_only_a_pid_file_names() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", PATIENT);
    rig.amend("probes/ceo.toml", "restart = { max_memory = '1M', grace = '1s' }");
    let (_script, daemon) = (start_script(&rig), rig.start());
    wait_until("a recycle", || ceo.restarts() > 0);
    daemon.wait_for_log("past its limit of 1M");
}

#[test]
fn odd_files_are_no_evidence_and_hold_up_nothing() {
    let (rig, ceo, script, _daemon) = watched("preset = 'claude-code'\nrestart.patience = '0s'");
    let status = format!(".claude/sessions/{}.json", script.id());
    let fifo = |path: &str| {
        let _ = fs::remove_file(rig.path(path));
        Process::spawn(rig.program("mkfifo").arg(path)).wait().success();
    };
    doctor_says(&rig, &["ceo: the canary sees 2 processes with", "its status file is missing"]);
    rig.write(&status, r#"{"status": "hush"}"#);
    doctor_says(&rig, &["its status file is in an unknown format"]);

    rig.write(&status, r#"{"status": "idle", "sessionId": "one"}"#);
    wait_for_agent(&rig, "idle");
    doctor_says(&rig, &["ok      ceo: the canary sees 2 processes", "and Claude Code's records"]);
    let transcript = ".claude/projects/home/one.jsonl";
    rig.write(transcript, "hush".repeat(2 << 20));
    doctor_says(&rig, &["its transcript is in an unknown format"]);
    fifo(transcript);
    doctor_says(&rig, &["its transcript cannot be read: it is not a regular file"]);
    fifo(&status);
    doctor_says(&rig, &["its status file cannot be read: it is not a regular file"]);
    fifo("bot.pid");
    doctor_says(&rig, &["ceo: the canary sees nothing inside; its processes cannot be found"]);

    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");
    assert!(!rig.everything_kept().contains("hush"));
}

#[test]
fn doctor_names_the_one_step_that_would_show_more_of_each_bot() {
    let rig = Rig::new();
    let _script = start_script(&rig);
    rig.add_bot("ceo", PATIENT);
    rig.add_bot("music", &format!("preset = 'plain'\n{PATIENT}"));
    rig.add_bot("ops", "");
    rig.add_bot("qa", "");
    let lines = [
        "ok      music: the canary sees 2 processes with",
        "; nothing tells what it is doing\n          Have it write a `report_file`",
        "ops and qa: the canary sees nothing inside; nothing names its processes\n          Set `pid_",
    ];
    doctor_says(&rig, &lines);

    rig.amend("probes/ceo.toml", "restart.report_file = '../report'");
    let reports = [
        ("idle", 0, " and its report\n"),
        ("napping", 0, "its report is in an unknown format"),
        ("working ttl=1m", 5, "its report is stale: 5 min old, and older than its `ttl`"),
        ("idle", 60, "older than the service's start"),
    ];
    for (text, minutes, fragment) in reports {
        let file = File::options().write(true).open(rig.write("report", text)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_mins(minutes)).unwrap();
        doctor_says(&rig, &[fragment]);
    }
}
