//! `status`, `history`, `incidents` and `why`, as a person or a script runs them.

use std::io::Read;
use std::process::Stdio;

use fake_discord::Behaviour;
use serde_json::json;

use crate::support::{Process, Rig, history};

#[test]
fn a_rescue_can_be_read_while_it_happens_and_after_the_canary_has_stopped() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "");
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    assert_eq!(
        rig.json(&["why", "ceo"])["guards"].as_array().unwrap().len(),
        botcanary::core::GuardName::ALL.len()
    );
    let why = rig.run(&["why", "ceo"]).success();
    assert!(why.starts_with("ceo · ") && why.contains("What happens next"), "{why}");
    assert!(rig.run(&["why", "coe"]).stderr.contains("did you mean ceo?"));

    ceo.set(Behaviour::Silent);
    rig.wait_for_incident("ceo", "rescued");
    rig.wait_for_listed(&["incidents"], "a restart that helped", |it| {
        it["restarts"][0]["helped"] == true
    });
    daemon.stop().success();

    let status = rig.status("ceo");
    assert_eq!([&status["state"], &status["reason"]], ["unknown", "the canary is not running"]);
    assert_eq!(status["last_outcome"], json!(rig.outcomes("ceo").last()));
    let incidents = rig.run(&["incidents", "ceo"]).success();
    assert!(
        incidents.contains("ceo · rescued") && incidents.contains("restart: helped"),
        "{incidents}"
    );
    let page = rig.run(&["history", "ceo", "--chart", "ceo.png"]).success();
    assert!(page.contains("silent") && page.contains("the canary is not running"), "{page}");
    assert!(std::fs::read(rig.path("ceo.png")).unwrap().starts_with(b"\x89PNG"));
    assert!(rig.run(&["why", "ceo"]).stderr.contains("no canary is running"));
}

#[test]
fn before_the_first_run_there_is_nothing_to_see_and_nothing_is_created() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    assert_eq!(rig.json(&["history", "ceo"]), json!([]));
    assert_eq!(rig.json(&["incidents"]), json!([]));
    assert_eq!(rig.run(&["incidents"]).success(), "No incidents.\n");
    assert!(rig.run(&["history", "ceo"]).success().contains("No probes in this range."));
    assert!(rig.run(&["status"]).success().starts_with("The canary is not running."));
    assert!(!rig.path("state").exists());
}

#[test]
fn a_slip_gets_a_suggestion_and_a_bad_value_its_cure() {
    let rig = Rig::new();
    rig.add_bot("archivist", "");
    let refusal = |args: &[&str]| {
        let output = rig.run(args);
        assert!(output.code != Some(0) && output.stdout.is_empty(), "{output:?}");
        output.stderr
    };
    assert!(refusal(&["history", "Archivst", "--json"]).contains("did you mean archivist?"));
    let hostile = refusal(&["incidents", "\x1b[2Jqa"]);
    assert!(hostile.contains("the bots are archivist") && !hostile.contains('\x1b'));
    assert!(refusal(&["history", "archivist", "--range", "5M"]).contains("months"));
    assert!(refusal(&["history", "archivist", "--chart", "no/such.png"]).contains("no/such.png"));
}

#[test]
fn exports_hold_all_that_is_kept_unless_a_range_is_given() {
    let rig = Rig::new();
    // A probe an hour, of a bot whose file is gone, beside a file with a typo.
    history::fill(&rig.path("state"), 1, 2_160);
    rig.write("probes/qa.toml", "bto = 1");
    assert_eq!(rig.list(&["history", "bot0"]).len(), 2_160);
    assert_eq!(rig.list(&["history", "bot0", "--range", "2d"]).len(), 48);
    let csv = rig.run(&["history", "bot0", "--csv", "--range=3h"]).success();
    assert!(csv.starts_with("sent_at,bot,outcome,") && csv.lines().count() == 4, "{csv}");
}

#[test]
fn a_reader_that_has_had_enough_is_no_error() {
    let rig = Rig::new();
    history::fill(&rig.path("state"), 1, 2_160);
    for format in ["--json", "--csv"] {
        let mut command = rig.command(&["history", "bot0", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn colour_is_for_terminals() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    assert!(!rig.run(&["status"]).success().contains('\x1b'));
    let forced = Process::spawn(rig.command(&["status"]).env("CLICOLOR_FORCE", "1")).wait();
    assert!(forced.success().contains("\x1b[33munknown"));
}

#[test]
fn a_corrupt_store_is_named_and_does_not_hide_the_fleet() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    rig.write("state/botcanary.db", "not a database");
    let status = rig.run(&["status"]);
    assert!(status.stderr.contains("corrupt") && status.success().contains("ceo"));
    let history = rig.run(&["history", "ceo"]);
    assert!(history.code == Some(1) && history.stderr.contains("corrupt"), "{history:?}");
}
