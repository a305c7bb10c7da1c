//! The commands that act: `probe`, `restart`, `pause`, `resume` and `reload`.

use std::time::Duration;

use fake_discord::{Behaviour, HttpFault};

use crate::support::{BINARY, CALM, Output, Process, Rig, Signal, wait_for};

#[track_caller]
fn assert_plugin(output: &Output, code: i32, start: &str) {
    assert_eq!(output.code, Some(code), "{output:?}");
    assert!(output.stdout.starts_with(start) && output.stdout.lines().count() == 1, "{output:?}");
}

#[test]
fn probe_without_a_daemon_is_a_monitoring_plugin_and_restarts_nothing() {
    let rig = Rig::new();
    rig.add_bot("fine", CALM);
    rig.add_bot("slow", "timeout = '1m'\nslow = '100ms'").set_delay(Duration::from_millis(200));
    let rude = rig.add_bot("rude", "timeout = '3s'\nfailures = 1");
    rude.set(Behaviour::Says("no | latency=0s\nOK - \x1b[2Jforged".into()));

    let fine = rig.run(&["probe", "fine"]);
    assert_plugin(&fine, 0, "OK - fine: answered in ");
    assert!(fine.stdout.contains(" | latency=") && fine.stdout.ends_with("s;50.000;;0\n"));
    assert_eq!(fine.stderr, "", "progress is for terminals");
    assert_plugin(&rig.run(&["probe", "slow"]), 1, "WARNING - slow: answered");
    let missed = wait_for("a verdict", || {
        Some(rig.run(&["probe", "rude"])).filter(|probe| !probe.stdout.contains("void"))
    });
    assert_plugin(&missed, 2, "CRITICAL - rude: missed (wrong)");
    assert!(!missed.stdout.contains(['|', '\x1b']), "{missed:?}");

    assert_eq!(rig.outcomes("fine"), ["answered"], "it is recorded, and only it was probed");
    assert_eq!((rude.restarts(), rig.discord.messages(rig.discord.alerts).len()), (0, 0));
}

#[test]
fn probe_exits_with_3_whenever_it_cannot_tell() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    assert_eq!(rig.run(&["probe"]).code, Some(3));
    assert_eq!(rig.run(&["probe", "ceo", "--nonsense"]).code, Some(3));
    assert_eq!(rig.run(&["probe", "--help"]).code, Some(0));
    assert_plugin(&rig.run(&["probe", "coo"]), 3, "UNKNOWN - ");
    assert_plugin(&rig.run(&["probe", "ceo", "--config", "missing.toml"]), 3, "UNKNOWN - ");

    rig.discord.fail("POST /channels/*/messages", HttpFault::Html(400), usize::MAX);
    assert_plugin(&rig.run(&["probe", "ceo"]), 3, "UNKNOWN - ceo: void");

    rig.configure("discord.ready_timeout = '200ms'");
    rig.discord.begin_outage();
    assert_plugin(&rig.run(&["probe", "ceo"]), 3, "UNKNOWN - ceo: void: not sent");
    let _daemon = rig.start_offline();
    assert_plugin(&rig.run(&["probe", "ceo"]), 3, "UNKNOWN - ceo: void: not sent");
}

#[test]
fn probes_that_run_at_once_without_a_daemon_take_turns() {
    let rig = Rig::new();
    let mut probes = ["ceo", "ops"].map(|name| (rig.add_bot(name, CALM), name));
    for mut probe in probes.each_mut().map(|(_, name)| rig.spawn(&["probe", name])) {
        assert_plugin(&probe.wait(), 0, "OK - ");
    }
    assert_eq!([rig.outcomes("ceo"), rig.outcomes("ops")], [["answered"], ["answered"]]);
}

#[test]
fn probe_goes_through_the_daemon_if_one_runs() {
    let rig = Rig::new();
    rig.add_bot("ceo", CALM);
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    let probe = rig.json(&["probe", "ceo"]);
    assert_eq!([&probe["outcome"], &probe["purpose"]], ["answered", "manual"]);
    assert_eq!(rig.outcomes("ceo").len(), 2, "the reply comes after the write");
    assert_eq!(rig.discord.identifies(rig.discord.canary), 1);
}

#[test]
fn a_broken_file_does_not_keep_probe_from_a_running_daemon() {
    let rig = Rig::new();
    rig.add_bot("ceo", CALM);
    let mut daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    rig.write("probes/ops.toml", "evrey = '1m'");
    let probe = rig.run(&["probe", "ceo"]);
    assert_plugin(&probe, 0, "OK - ceo: answered in ");
    assert!(probe.stdout.ends_with("s;50.000;;0\n"), "it still knows `slow`: {probe:?}");

    daemon.stop();
    let alone = rig.run(&["probe", "ceo"]);
    assert!(alone.code == Some(3) && alone.stdout.contains("evrey"), "{alone:?}");
}

#[test]
fn restart_waits_for_the_verdict_and_its_exit_status_tells() {
    let rig = Rig::new();
    let (ceo, broken) = (rig.add_bot("ceo", CALM), rig.add_bot("broken", CALM));
    let doomed = rig.add_bot("doomed", "every = '1h'\nrestart.grace = '2s'");
    rig.watch("bare", rig.discord.add_bot("bare").id, "");
    let refused = rig.run(&["restart", "ceo"]);
    assert!(refused.code == Some(1) && refused.stderr.contains("no canary is running"));
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    rig.wait_for_state("doomed", "healthy");

    assert!(rig.run(&["restart", "ceo"]).success().starts_with("ceo: the restart helped"));
    doomed.set_after_restart(Behaviour::Deaf);
    rig.discord.fail("POST /hooks/restart/broken", HttpFault::Html(403), 1);
    for (name, why) in
        [("doomed", "doomed"), ("broken", "403"), ("bare", "[restart]"), ("coo", "coo")]
    {
        let Output { code, stdout, stderr } = rig.run(&["restart", name]);
        assert!(code == Some(1) && (stdout + &stderr).contains(why), "{name}");
    }
    assert_eq!([ceo, doomed, broken].map(|bot| bot.restarts()), [1, 1, 0]);
}

#[test]
fn a_pause_outlasts_a_crash_and_why_names_it_until_it_is_resumed() {
    let rig = Rig::new();
    let (ceo, _ops) = (rig.add_bot("ceo", ""), rig.add_bot("ops", ""));
    let mut daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    let paused = rig.run(&["pause", "--all", "--for", "20 Minutes"]).success();
    daemon.kill();
    assert!(paused.starts_with("Paused ceo and ops for 20 min, until "), "{paused}");
    ceo.set(Behaviour::Deaf);
    let _daemon = rig.start();
    assert_eq!(rig.status("ceo")["state"], "paused");
    let first_guard = &rig.json(&["why", "ceo"])["guards"][0];
    assert!(first_guard["guard"] == "paused" && first_guard["objects"] == true, "{first_guard}");
    assert_eq!(ceo.restarts(), 0);

    assert_eq!(rig.run(&["resume", "ceo"]).success(), "Resumed ceo.\n");
    rig.wait_for_incident("ceo", "rescued");
    assert_eq!(rig.run(&["resume", "ceo"]).success(), "Nothing was paused.\n");
    assert_eq!(rig.status("ops")["state"], "paused");
}

#[test]
fn a_command_is_signed_with_the_users_name_even_where_no_variable_tells_it() {
    let rig = Rig::new();
    rig.add_bot("ceo", CALM);
    let _daemon = rig.start();
    let me = Process::spawn(rig.program("id").arg("-un")).wait().success();

    rig.run(&["pause", "ceo"]).success();
    Process::spawn(rig.command(&["resume", "ceo"]).env("SUDO_USER", "ada")).wait().success();
    let history = rig.run(&["history", "ceo"]).success();
    assert!(history.contains(&format!("by {} ", me.trim())), "{history}");
    assert!(history.contains("by ada "), "{history}");
}

#[test]
fn pausing_an_empty_fleet_says_so_and_fails_no_deploy() {
    let rig = Rig::new();
    let _daemon = rig.start();
    assert_eq!(rig.run(&["pause", "--all"]).success(), "No bot is watched.\n");
}

#[test]
fn pause_refuses_what_is_unclear() {
    let rig = Rig::new();
    let unclear: [&[&str]; 3] =
        [&["pause"], &["pause", "ceo", "--all"], &["pause", "ceo", "--for", "5M"]];
    for args in unclear {
        assert_eq!(rig.run(args).code, Some(2), "{args:?}");
    }
}

#[test]
fn a_good_reload_keeps_open_incidents_and_budgets() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "restart = { budget = 1, grace = '500ms', backoff = '100ms' }");
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    ceo.set_after_restart(Behaviour::Deaf).set(Behaviour::Deaf);
    let incident =
        rig.wait_for_listed(&["incidents"], "the budget", |one| one["guard"] == "budget");

    rig.add_bot("ops", "");
    rig.amend("probes/ceo.toml", "every = '600ms'");
    rig.configure("metrics.listen = '127.0.0.1:9464'");
    let Output { code, stdout, stderr } = rig.run(&["reload"]);
    assert_eq!((code, stdout.as_str()), (Some(0), "Reloaded: watching 2 bots.\n"));
    assert!(stderr.contains("metrics.listen"), "it names what needs a restart: {stderr}");

    rig.wait_for_state("ops", "healthy");
    rig.run(&["probe", "ceo"]);
    let status = rig.status("ceo");
    assert_eq!(
        (&status["incident"], &status["schedule"]),
        (&incident["id"], &"every 600 ms".into())
    );
    assert_eq!((status["restarts_24h"].as_u64(), ceo.restarts()), (Some(1), 1));
}

#[test]
fn a_bad_reload_keeps_the_old_settings_and_says_so() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", CALM);
    let daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    rig.watch("ceo", ceo.id, "evrey = '1m'");
    let Output { code, stderr, .. } = rig.run(&["reload"]);
    assert_eq!(code, Some(1));
    assert!(
        ["old settings", "ceo.toml:2", "evrey"].iter().all(|it| stderr.contains(it)),
        "{stderr}"
    );
    // The commands that act do not stumble over the broken file.
    rig.run(&["restart", "ceo"]).success();

    rig.watch("ceo", rig.discord.canary, "");
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("canary's own id");
    rig.wait_for_page("own id");

    rig.watch("ceo", ceo.id, "every = '2h'");
    assert_eq!(rig.status("ceo")["schedule"], "every 1h");
    daemon.signal(Signal::HUP);
    rig.wait_for_listed(&["status"], "the new schedule", |bot| bot["schedule"] == "every 2h");
}

#[test]
fn at_a_terminal_restart_asks_before_it_hits_a_healthy_sibling() {
    let rig = Rig::new();
    let (ceo, _ops) = (rig.add_bot("ceo", CALM), rig.add_bot("ops", CALM));
    rig.amend("probes/ops.toml", &format!("restart.webhook = {:?}", ceo.restart_url()));
    let _daemon = rig.start();
    ["ceo", "ops"].into_iter().for_each(|bot| drop(rig.wait_for_state(bot, "healthy")));
    for (answer, restarts) in [("no", 0), ("yes", 1)] {
        // util-linux's `script` gives the command a terminal.
        let line = format!("echo {answer} | script -qc '{BINARY} restart ceo' /dev/null");
        let mut shell = rig.program("sh");
        shell.args(["-c", &line]).env("BOTCANARY_CONFIG", rig.path("config/botcanary.toml"));
        let said = Process::spawn(&mut shell).wait().stdout;
        assert!(said.contains("ops is healthy") && ceo.restarts() == restarts, "{said}");
    }
}
