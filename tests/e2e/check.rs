//! `botcanary check`, as a person or a deploy script runs it.

use std::fs;

use crate::support::{BINARY, Output, Process, Rig, source};

const MAIN: &str = "[discord]\nchannel = 111111111111111111\nalerts = 222222222222222222\n";

/// Runs in the rig's folder, with no token and no word of where the config is.
fn check(rig: &Rig, args: &[&str]) -> Output {
    Process::spawn(rig.program(BINARY).arg("check").args(args)).wait()
}

#[test]
fn the_shipped_examples_pass_without_a_token_or_a_warning() {
    let rig = Rig::new();
    let output = check(&rig, &["--config", source("config/botcanary.toml").to_str().unwrap()]);
    assert_eq!(output.stderr, "");
    insta::assert_snapshot!(output.success());
}

#[test]
fn the_commented_keys_of_the_examples_are_valid_too() {
    let rig = Rig::new();
    let commented_key = regex::Regex::new(r"(?m)^# ([a-z_]+ = |\[telegram\]$)").unwrap();
    for file in ["config/botcanary.toml", "probes/ceo.toml", "probes/support.toml"] {
        let text = fs::read_to_string(source(file)).unwrap();
        rig.write(file, commented_key.replace_all(&text, "$1").as_bytes());
    }
    let settings = check(&rig, &["--json"]).json();
    assert_eq!(settings["metrics"]["listen"], "127.0.0.1:9464");
    assert_eq!(settings["telegram"]["chat"], "-1001234567890");
    assert_eq!(settings["bots"][0]["restart"]["how"]["host"], "ops@box2");
}

#[test]
fn faults_of_several_files_come_at_once_and_fail_the_check() {
    let rig = Rig::new();
    rig.write("probes/ceo.toml", "bot = 333333333333333333\n\nevry = '5m'");
    rig.write("probes/ops.toml", "bot = 4.44444E+17");
    let Output { code, stdout, stderr } = check(&rig, &["--json"]);
    assert_eq!((code, stdout.as_str()), (Some(1), ""));
    for fragment in ["probes/ceo.toml:3", "`every`", "probes/ops.toml:1", "rounded"] {
        assert!(stderr.contains(fragment), "no {fragment} in:\n{stderr}");
    }
}

#[test]
fn warnings_leave_the_json_clean_and_the_check_passing() {
    let rig = Rig::new();
    rig.write("config/botcanary.toml", MAIN);
    rig.write("probes/ceo.toml", "bot = 333333333333333333\nrestart.webhook = '${HOOK}'");
    let output = check(&rig, &["--json"]);
    assert!(output.stderr.starts_with("warning: probes/ceo.toml:2: "), "{}", output.stderr);
    let ceo = &output.json()["bots"][0];
    assert_eq!(ceo["probes_per_day"], 48.0);
    // A whole `every` passes before the first probe, and then `patience`.
    assert_eq!(ceo["worst_time_to_restart_ms"], 50 * 60_000);
}

#[test]
fn the_config_is_found_by_flag_then_variable_then_the_usual_places() {
    let rig = Rig::new();
    let zone = |path: &str, zone: &str| rig.write(path, format!("timezone = '{zone}'\n{MAIN}"));
    let found = |variable: Option<&str>, args: &[&str]| {
        let mut command = rig.program(BINARY);
        command.envs(variable.map(|path| ("BOTCANARY_CONFIG", path)));
        Process::spawn(command.args(["check", "--json"]).args(args)).wait().json()["timezone"]
            .take()
    };
    zone("flag.toml", "Asia/Tokyo");
    zone("variable.toml", "Europe/Oslo");
    zone(".config/botcanary/botcanary.toml", "Africa/Lagos");
    let here = zone("config/botcanary.toml", "America/Lima");

    assert_eq!(found(Some("variable.toml"), &["--config", "flag.toml"]), "Asia/Tokyo");
    assert_eq!(found(Some("variable.toml"), &[]), "Europe/Oslo");
    assert_eq!(found(None, &[]), "America/Lima");
    fs::remove_file(here).unwrap();
    assert_eq!(found(None, &[]), "Africa/Lagos");
}

#[test]
fn status_without_a_canary_shows_the_schedule_that_check_does() {
    let rig = Rig::new();
    rig.write("config/botcanary.toml", format!("state = '../state'\n{MAIN}"));
    rig.write("probes/ceo.toml", "bot = 333333333333333333\npreset = 'claude-code'");
    let status = rig.run(&["status", "--json"]).stdout;
    assert!(status.contains("every 4h 50m"), "{status}");
}
