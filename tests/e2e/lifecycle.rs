//! How the daemon starts and stops, and what it tells its supervisor.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;

use fake_discord::{Behaviour, Disconnect, PATIENCE};
use serde_json::Value;

use crate::support::{Output, Process, Rig, Signal, wait_until};

#[track_caller]
fn assert_refused(output: &Output, cure: &str) {
    assert!(output.code == Some(1) && output.stderr.contains(cure), "{output:?}");
}

#[test]
fn it_starts_while_discord_is_down_and_watches_once_it_is_back() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    rig.configure("discord.ready_timeout = '1s'");
    rig.add_bot("ceo", "");
    rig.discord.begin_outage();
    let _daemon = rig.start_offline();

    rig.wait_for_notification("blind");
    assert!(rig.status("ceo")["reason"].as_str().unwrap().contains("503"));
    assert!(rig.discord.requests("*").len() < 100, "its tries are paced");
    rig.discord.mend();
    rig.wait_for_state("ceo", "healthy");
}

#[test]
fn a_bad_token_a_missing_intent_or_its_own_id_ends_it_with_the_cure() {
    let rig = Rig::new();
    rig.watch("mirror", rig.discord.canary, "");
    assert_refused(&rig.run(&["run"]), "mirror.toml:1: `bot` is the canary's own id");

    rig.add_bot("mirror", "");
    rig.discord.allow_message_content(rig.discord.canary, false);
    assert_refused(&rig.run(&["run"]), "switch on Message Content Intent");

    rig.discord.revoke_token(rig.discord.canary);
    assert_refused(&rig.run(&["run"]), "Reset Token");
}

#[test]
fn a_token_that_is_reset_later_ends_it_with_a_page_by_the_other_route() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    rig.add_bot("ceo", "");
    let mut daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    rig.discord.disconnect(rig.discord.canary, Disconnect::Close(4004));
    assert_refused(&daemon.wait(), "Reset Token");
    assert!(
        rig.wait_for_notification("blind")["message"].as_str().unwrap().contains("Reset Token")
    );
}

#[test]
fn a_second_daemon_is_refused_but_a_killed_one_is_not_in_the_way() {
    let rig = Rig::new();
    // Longer than a socket's address.
    let state = rig.path(&"deep/".repeat(30));
    rig.configure(&format!("state = {state:?}"));
    rig.add_bot("ceo", "");
    let mut first = rig.start();

    assert_refused(&rig.run(&["run"]), "already running");
    rig.wait_for_state("ceo", "healthy");
    let mode = |path: &str| state.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode("control.sock")), (0o700, 0o600));

    first.kill();
    assert_refused(&rig.run(&["reload"]), "no canary is running");
    let _second = rig.start();
    rig.run(&["reload"]).success();
}

#[test]
fn sigterm_and_sigint_stop_it_cleanly_and_answer_whoever_waits() {
    for signal in [Signal::TERM, Signal::INT] {
        let rig = Rig::new();
        let ceo = rig.add_bot("ceo", "every = '1h'\ntimeout = '10m'");
        let mut daemon = rig.start();
        rig.wait_for_state("ceo", "healthy");
        ceo.set(Behaviour::Deaf);
        let mut waiting = rig.spawn(&["probe", "ceo"]);
        wait_until("the probe", || rig.discord.pings(rig.discord.probes, ceo.id).len() == 2);

        daemon.signal(signal);
        assert_eq!((daemon.wait().code, waiting.wait().code), (Some(0), Some(3)));
        assert!(!rig.path("state/control.sock").exists());
        assert_eq!(rig.outcomes("ceo"), ["answered", "void"]);
        assert_eq!(rig.status("ceo")["state"], "unknown");
    }
}

#[test]
fn systemd_hears_of_readiness_status_reloads_and_the_stop_and_its_watchdog_is_fed() {
    let rig = Rig::new();
    rig.add_bot("ceo", "every = '1h'");
    let systemd = UnixDatagram::bind(rig.path("notify")).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let hear = |wanted: &str| {
        let (mut buffer, began) = ([0; 2_048], std::time::Instant::now());
        while began.elapsed() < PATIENCE {
            let length = systemd.recv(&mut buffer).unwrap();
            if String::from_utf8_lossy(&buffer[..length]).contains(wanted) {
                return;
            }
        }
        panic!("systemd never heard {wanted}");
    };
    let mut command = rig.command(&["run"]);
    command.env("NOTIFY_SOCKET", rig.path("notify")).env("WATCHDOG_USEC", "600000");
    let daemon = Process::spawn(&mut command);

    ["READY=1", "STATUS=Watching 1 bot", "WATCHDOG=1", "WATCHDOG=1"].into_iter().for_each(hear);
    daemon.signal(Signal::HUP);
    ["RELOADING=1\nMONOTONIC_USEC=", "READY=1"].into_iter().for_each(hear);
    daemon.signal(Signal::TERM);
    hear("STOPPING=1");
}

#[test]
fn each_line_of_a_json_log_is_an_object_even_the_last_error() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    let mut daemon = rig.start_with(&mut rig.command(&["run", "--log-format", "json"]));
    rig.wait_for_state("ceo", "healthy");
    rig.discord.disconnect(rig.discord.canary, Disconnect::Close(4014));

    let Output { code, stderr, .. } = daemon.wait();
    let lines: Vec<Value> =
        stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let answer = lines.iter().find(|line| line["outcome"] == "answered").unwrap();
    assert!(answer["bot"] == "ceo" && answer["latency_ms"].is_u64(), "{answer}");
    assert!(lines.last().unwrap()["message"].as_str().unwrap().contains("Message Content Intent"));
    assert_ne!(code, Some(0));
}

#[test]
fn every_command_has_examples_in_its_help_and_a_completion() {
    let rig = Rig::new();
    let script = rig.run(&["completions", "bash"]).success();
    let help = rig.run(&["--help"]).success();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(commands.contains(&"run"), "{help}");
    for command in
        commands.into_iter().filter(|command| !["help", "demo", "hook"].contains(command))
    {
        let help = rig.run(&[command, "--help"]).success();
        assert!(help.contains("Example") && script.contains(command), "{command}:\n{help}");
    }
}

#[test]
fn a_backup_taken_while_it_runs_brings_history_and_pauses_to_another_machine() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "");
    assert!(rig.run(&["backup", "copy.db"]).stderr.contains("there is no history"));
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    rig.run(&["pause", "ceo", "--for", "1h"]).success();
    rig.run(&["backup", "copy.db"]).success();
    let copy = std::fs::read(rig.path("copy.db")).unwrap();
    assert_eq!(rig.run(&["backup", "copy.db"]).code, Some(1));
    daemon.stop().success();

    let moved = Rig::on(rig.discord.clone());
    moved.watch("ceo", ceo.id, "");
    moved.write("state/botcanary.db", copy);
    assert_eq!(moved.outcomes("ceo")[0], "answered");
    let _daemon = moved.start();
    moved.wait_for_state("ceo", "paused");
}
