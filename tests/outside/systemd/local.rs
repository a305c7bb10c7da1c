//! Units on the canary's own machine, over D-Bus.

use std::fs;

use botcanary::core::{Bytes, ProcessState, RestartRecord, RestartResult, Trigger};
use botcanary::supervisor::{Finding, Scope};
use fake_discord::Behaviour;

use super::guest::{BotUnit, Edge, rig, sh, spec, wait_for_alert, wait_for_text};
use crate::support::restart_record;

#[test]
#[ignore = "runs in the guest"]
fn a_zombie_whose_unit_is_active_and_running_is_restarted_and_verified() {
    let rig = rig();
    let ceo = BotUnit::start(&rig, "ceo", None, "Restart=always");
    ceo.watch(&rig, "");
    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());

    assert_eq!([ceo.show("ActiveState"), ceo.show("SubState")], ["active", "running"]);
    ceo.bot.set(Behaviour::Silent);
    wait_for_text("phase=rescued", || daemon.log());
    assert_eq!(rig.list(&["incidents"])[0]["restarts"][0]["result"], "helped");
    assert_eq!(ceo.starts(), 2);
    assert_eq!(rig.status("ceo")["other_starts_24h"], 0, "the start is known to be ours");
}

#[test]
#[ignore = "runs in the guest"]
fn a_unit_that_bloats_is_recycled_only_once_it_is_idle() {
    let rig = rig();
    let hog = BotUnit::start(&rig, "hog", None, "Restart=always");
    let report = rig.write("report", "idle");
    hog.watch(&rig, &format!("max_memory = '50M'\nreport_file = {report:?}"));
    // A recycle begins between probes, so leave room for it there.
    rig.amend("probes/hog.toml", "every = '30s'");
    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());

    fs::write(&report, "working").unwrap();
    hog.bloat();
    rig.wait_for_listed(&["status"], "the bloat", |it| {
        it["memory_bytes"].as_u64() > Some(100 << 20)
    });
    // Each probe gives the canary a further look at the unit, and a chance to get it wrong.
    for _ in 0..2 {
        rig.run(&["probe", "hog"]);
    }
    assert_eq!(hog.starts(), 1, "it is at work");

    fs::write(&report, "idle").unwrap();
    wait_for_text("trigger=memory result=helped", || daemon.log());
    assert_eq!(hog.starts(), 2);
    assert_eq!(rig.list(&["incidents"]).len(), 0, "a recycle is no outage");
}

#[test]
#[ignore = "runs in the guest"]
fn a_unit_that_is_stopped_by_hand_stays_stopped_and_pages() {
    let rig = rig();
    let qa = BotUnit::start(&rig, "qa", None, "Restart=always");
    qa.watch(&rig, "");
    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());

    qa.systemctl("stop");
    qa.bot.set(Behaviour::Deaf);
    wait_for_alert(&rig, "qa.service is stopped");
    rig.wait_for_page("is stopped");
    assert_eq!(rig.status("qa")["state"], "down");
    assert_eq!((qa.show("ActiveState").as_str(), qa.starts()), ("failed", 1));
}

#[test]
#[ignore = "runs in the guest"]
fn a_unit_at_its_start_limit_pages_as_a_crash_loop_until_a_person_restarts_it() {
    let rig = rig();
    let limit = "Restart=always\n[Unit]\nStartLimitIntervalSec=1h\nStartLimitBurst=6";
    let docs = BotUnit::start(&rig, "docs", None, limit);
    docs.watch(&rig, "");
    let daemon = rig.spawn(&["run"]);
    wait_for_text("outcome=answered", || daemon.log());

    docs.break_down();
    docs.bot.set(Behaviour::Deaf);
    Edge::new().wait_for_state(&spec("docs", Scope::System, None), ProcessState::StartLimit);
    docs.mend();
    assert!(wait_for_alert(&rig, "crash loop").contains("exit 3"));
    wait_for_text("guard=supervisor", || daemon.log());
    assert_eq!((docs.show("ActiveState").as_str(), docs.starts()), ("failed", 1));

    rig.run(&["restart", "docs"]).success();
    assert_eq!((docs.show("ActiveState").as_str(), docs.starts()), ("active", 2));
}

#[test]
#[ignore = "runs in the guest"]
fn a_crash_is_told_from_a_stop_and_a_restart_waits_for_its_job_and_spares_a_stop_job() {
    let (rig, edge, spec) = (rig(), Edge::new(), spec("slow", Scope::System, None));
    let gate = "ExecStop=sh -c 'while [ -e /run/slow.gate ]; do sleep 1; done'\nTimeoutStopSec=1h";
    let slow = BotUnit::start(&rig, "slow", None, gate);
    let first = edge.wait_for_state(&spec, ProcessState::Running);
    assert_eq!(first.run, slow.show("InvocationID"));
    assert!(matches!(edge.check(&spec)[..], [Finding::Fine(_)]));
    assert_eq!(first.run, slow.show("InvocationID"), "a check restarts nothing");

    sh("touch /run/slow.gate");
    std::thread::scope(|scope| {
        let restart = scope.spawn(|| Edge::new().restart(&spec));
        edge.wait_for_state(&spec, ProcessState::Changing);
        wait_for_text("deactivating", || slow.show("ActiveState"));
        assert!(!restart.is_finished());
        sh("rm /run/slow.gate");
        assert_eq!(restart.join().unwrap(), RestartResult::Done);
    });
    slow.wait_for_starts(2);

    sh("touch /run/slow.gate");
    slow.systemctl("stop --no-block");
    assert!(matches!(edge.restart(&spec), RestartResult::Failed(why) if why.contains("stop")));
    sh("rm /run/slow.gate");
    assert_eq!(edge.wait_for_state(&spec, ProcessState::Stopped).last_exit.unwrap(), "exit 143");
    let automatic = RestartRecord { trigger: Trigger::Failure, ..restart_record() };
    let result = edge.runtime.block_on(edge.supervisors.restart(&spec, &automatic));
    assert!(matches!(result, RestartResult::Failed(why) if why.contains("left stopped")));

    assert_eq!(edge.restart(&spec), RestartResult::Done);
    slow.wait_for_starts(3);
    slow.break_down();
    let crashed = edge.wait_for_state(&spec, ProcessState::Crashed);
    assert_eq!(crashed.last_exit.unwrap(), "killed by SIGKILL");
}

#[test]
#[ignore = "runs in the guest"]
fn memory_is_read_without_accounting_and_an_exit_is_known_after_the_next_start() {
    let (rig, edge, lean) = (rig(), Edge::new(), spec("lean", Scope::System, None));
    let unit = BotUnit::start(&rig, "lean", None, "MemoryAccounting=no\nRestart=always");
    assert_eq!(unit.show("MemoryCurrent"), "[not set]");
    unit.bloat();
    let bloated = edge.wait_for(&lean, |process| process.memory > Some(Bytes(100 << 20)));
    assert!(bloated.memory < Some(Bytes(130 << 20)), "{bloated:?}");

    unit.systemctl("kill --kill-who=main --signal=HUP");
    unit.wait_for_starts(2);
    let next = edge.wait_for(&lean, |process| process.last_exit.is_some());
    assert_eq!((next.state, next.restarts), (ProcessState::Running, 1));
    assert_eq!(next.last_exit.unwrap(), "killed by SIGHUP");

    let likely = edge.runtime.block_on(edge.supervisors.discover());
    let is_likely = |name| likely.iter().any(|unit| unit.name == name);
    assert!(is_likely("lean.service") && !is_likely("dbus.service"), "{likely:?}");
    let unknown = edge.inspect(&spec("nobody", Scope::System, None)).process.unwrap().unwrap_err();
    assert_eq!(
        (unknown.what.as_str(), unknown.reason.contains("no unit")),
        ("nobody.service", true)
    );
}

#[test]
#[ignore = "runs in the guest"]
fn a_restart_under_an_alias_sees_its_job_end() {
    let rig = rig();
    let chief = BotUnit::start(&rig, "chief", None, "");
    sh("ln -s chief.service /etc/systemd/system/boss.service && systemctl daemon-reload");
    assert_eq!(Edge::new().restart(&spec("boss", Scope::System, None)), RestartResult::Done);
    chief.wait_for_starts(2);
}
