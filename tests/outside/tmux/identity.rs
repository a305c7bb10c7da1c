//! Which pane is the bot's, and how it comes back. Scripted bots answer, and shell scripts play
//! their processes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use fake_discord::{Behaviour, Bot};
use rustix::process::{Pid, kill_process};

use super::Tmux;
use crate::support::{Process, Rig, Signal, is_alive, wait_for, wait_until};

const IDLE: &str = "exec sleep 3600";

fn watch(rig: &Rig, name: &str, pane: &str) -> Bot {
    let bot = rig.discord.add_bot(name);
    rig.watch(name, bot.id, &format!("restart = {{ tmux = '{pane}', grace = '2s' }}"));
    bot
}

fn wait_until_seen(rig: &Rig, name: &str) {
    let answers = || rig.outcomes(name).iter().filter(|it| *it == "answered").count();
    rig.wait_for_listed(&["status"], "its process", |it| {
        it["name"] == name && it["memory_bytes"].is_u64()
    });
    let before = answers();
    wait_until("two more answers", || answers() >= before + 2);
}

fn crash(bot: &Bot, pid: Pid) {
    bot.set(Behaviour::Deaf);
    kill_process(pid, Signal::KILL).unwrap();
}

/// Waits for a page or a restart, whichever the canary chooses.
fn wait_for_a_decision(rig: &Rig) -> String {
    wait_for("a page or a restart", || {
        let pages = rig.discord.pings(rig.discord.alerts, rig.discord.owner);
        let restarted =
            rig.list(&["incidents"]).iter().any(|it| it["restarts"][0]["ended_at"].is_string());
        pages.first().map(|page| page.text()).or(restarted.then(String::new))
    })
}

#[test]
fn a_neighbour_that_takes_a_crashed_bots_number_is_never_taken_for_it() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    tmux.open("bots", IDLE);
    tmux.run(&["split-window", "-d", "-t", "agents:bots", "-e", "WHO=cfo", IDLE]);
    let (first, neighbour) = (tmux.pid("agents:bots.0"), tmux.pid("agents:bots.1"));
    let ceo = watch(&rig, "ceo", "agents:bots.0");
    let mut daemon = rig.start();
    wait_until_seen(&rig, "ceo");

    daemon.stop();
    crash(&ceo, first);
    let _daemon = rig.start();
    let page = wait_for_a_decision(&rig);
    assert!(is_alive(neighbour), "the neighbour was killed");
    assert!(page.contains("its pane has closed, and the name now means another"), "{page}");
    let doctor = rig.run(&["doctor"]);
    assert!(doctor.code == Some(1) && doctor.stdout.contains("its pane has closed"), "{doctor:?}");
    assert_ne!(rig.run(&["restart", "ceo"]).code, Some(0));

    // A person brings it back, and tmux gives it the number 1.
    tmux.run(&["split-window", "-d", "-t", "agents:bots", IDLE]);
    let second = tmux.pid("agents:bots.1");
    ceo.set(Behaviour::Healthy);
    wait_until_seen(&rig, "ceo");
    assert!(rig.run(&["doctor"]).success().contains("is now agents:bots.1"));
    ceo.set(Behaviour::Deaf);
    wait_until("its own pane to be respawned", || !is_alive(second));
    assert!(is_alive(neighbour), "the neighbour was killed");
}

#[test]
fn a_job_in_a_split_of_the_bots_window_outlives_the_bots_hang_and_its_crash() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    tmux.open("ceo", IDLE);
    let (ceo, first) = (watch(&rig, "ceo", "agents:ceo"), tmux.pid("agents:ceo"));
    let _daemon = rig.start();
    wait_until_seen(&rig, "ceo");
    tmux.run(&["split-window", "-d", "-t", "agents:ceo", "exec sleep 3599"]);
    let job = tmux.pid("agents:ceo.1");

    ceo.set(Behaviour::Deaf);
    wait_until("a respawn", || tmux.pid("agents:ceo.0") != first);
    ceo.set(Behaviour::Healthy);
    rig.wait_for_incident("ceo", "rescued");

    tmux.run(&["set-option", "-p", "-t", "agents:ceo.0", "remain-on-exit", "off"]);
    crash(&ceo, tmux.pid("agents:ceo.0"));
    rig.wait_for_page("tmux agents:ceo is not known to be the bot");
    assert!(is_alive(job), "the job was killed");
}

#[test]
fn a_job_in_the_shell_that_a_crashed_bot_falls_back_to_is_left_alone() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    tmux.open("ceo", "sh -c 'echo $$ > bot.pid; exec tail -f /dev/null'; exec sh -i");
    let ceo = watch(&rig, "ceo", "agents:ceo");
    let _daemon = rig.start();
    wait_until_seen(&rig, "ceo");
    tmux.run(&[
        "send-keys",
        "-t",
        "agents:ceo",
        "sh -c 'echo $$ > job.pid; exec sleep 3600'",
        "Enter",
    ]);
    crash(&ceo, pid_in(&rig, "bot.pid"));
    let job = pid_in(&rig, "job.pid");
    let page = wait_for_a_decision(&rig);
    assert!(is_alive(job) && page.contains("somebody runs another program"), "{page}");
}

#[test]
fn nothing_is_ended_in_a_pane_that_the_bot_has_never_answered_beside() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    tmux.open("ceo", IDLE);
    let (ceo, stranger) = (rig.add_bot("ceo", ""), tmux.pid("agents:ceo"));
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    daemon.stop();
    ceo.set(Behaviour::Deaf);
    rig.watch("ceo", ceo.id, "restart = { tmux = 'agents:ceo', grace = '1s' }");
    let _daemon = rig.start();
    let page = wait_for_a_decision(&rig);
    assert!(is_alive(stranger) && page.contains("has not answered since"), "{page}");

    let _restart = rig.spawn(&["restart", "ceo"]);
    wait_until("a person's restart", || !is_alive(stranger));
}

fn pid_in(rig: &Rig, file: &str) -> Pid {
    wait_for(file, || Pid::from_raw(fs::read_to_string(rig.path(file)).ok()?.trim().parse().ok()?))
}

/// It leaves three children that a hang-up does not end: in its group, in a group of their own, and
/// in a session of their own.
const VENV_BOT: &str = r#"#!/bin/bash
trap '' HUP
sleep 300 & echo $! > "$HOME/grouped.pid"
setsid sleep 300 & echo $! > "$HOME/detached.pid"
set -m
sleep 300 & echo $! > "$HOME/job.pid"
echo "the start of $$"
printf '%s|%s|%s|%s|%s;\n' "$PWD" "$DISCORD_STATE_DIR" "$KEY" "${LATER-unset}" "${GLOBAL-unset}" >> "$HOME/starts"
wait
"#;
const KEY: &str = "hush-1 \"$HOME\" 'a' #{pid} ~ \\ é\nhush-2; ";

#[test]
fn a_pane_comes_back_as_it_was_started_and_as_one_copy() {
    comes_back_as_it_was_started("");
}

#[test]
fn so_does_a_pane_on_another_host_and_socket() {
    comes_back_as_it_was_started("restart = { host = 'box2', socket = 'default' }");
}

fn comes_back_as_it_was_started(keys: &str) {
    let rig = Rig::new();
    // This stands in for ssh, and runs the canary's script here.
    let ssh = rig.write("bin/ssh", "#!/bin/sh\nexec sh");
    fs::set_permissions(ssh, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", rig.path("bin").display(), std::env::var("PATH").unwrap());
    let start_canary = || rig.start_with(rig.command(&["run"]).env("PATH", &path));
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    let program = rig.write("venv/bin/bot", VENV_BOT);
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let folder = rig.write("cfo/notes", "").parent().unwrap().display().to_string();
    let mut open = rig.program("tmux");
    open.env("PATH", format!("{}:/usr/bin:/bin", rig.path("venv/bin").display()));
    open.args(["new-window", "-d", "-t", "agents:", "-n", "cfo", "-c", &folder]);
    open.args(["-e", "DISCORD_STATE_DIR=cfo", "-e", &format!("KEY={KEY}"), "exec bot"]);
    Process::spawn(&mut open).wait().success();
    tmux.run(&["set-environment", "-t", "agents", "LATER", "for another bot"]);
    tmux.run(&["set-environment", "-g", "GLOBAL", "for another bot"]);
    let wait_for_starts = |count: usize| {
        let starts = wait_for("a start", || {
            fs::read_to_string(rig.path("starts"))
                .ok()
                .filter(|it| it.matches(";\n").count() >= count)
        });
        let start = format!("{folder}|cfo|{KEY}|unset|unset;\n");
        assert_eq!(starts, start.repeat(count));
        ["grouped.pid", "job.pid", "detached.pid"].map(|file| pid_in(&rig, file))
    };
    let children = wait_for_starts(1);
    let cfo = watch(&rig, "cfo", "agents:cfo");
    rig.amend("probes/cfo.toml", keys);
    let mut daemon = start_canary();
    wait_until_seen(&rig, "cfo");

    cfo.set(Behaviour::Deaf);
    let next_children = wait_for_starts(2);
    cfo.set(Behaviour::Healthy);
    assert_eq!(children.map(is_alive), [false; 3]);
    rig.wait_for_incident("cfo", "rescued");
    let logs = rig.run(&["logs", "cfo"]).success();
    let seen = Vec::from_iter(logs.lines().skip(1).filter_map(|line| line.split(' ').next()));
    assert_eq!(seen, ["the", "[botcanary", "the"], "{logs}");
    wait_until_seen(&rig, "cfo");

    // It crashes while the canary is away, and takes its environment with it.
    let mut kept = daemon.stop().stderr;
    crash(&cfo, tmux.pid("agents:cfo"));
    let mut daemon = start_canary();
    let last_children = wait_for_starts(3);
    cfo.set(Behaviour::Healthy);
    assert_eq!(next_children.map(is_alive), [false; 3]);

    kept += &rig.run(&["why", "cfo", "--output"]).stdout;
    kept += &(daemon.stop().stderr + &rig.everything_kept());
    for pid in last_children {
        kill_process(pid, Signal::KILL).unwrap();
    }
    assert!(!kept.contains("hush"), "{kept}");
    for scope in [&["-t", "agents"][..], &["-g"]] {
        let variables = tmux.run(&[&["show-environment"], scope].concat());
        assert_eq!(variables.matches("=for another bot\n").count(), 1, "{variables}");
        assert!(!variables.contains("-GLOBAL") && !variables.contains("hush"), "{variables}");
    }
}

#[test]
fn a_pane_that_is_given_to_another_bot_is_left_alone_although_the_bot_answers() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    let (ceo, cfo) = (watch(&rig, "ceo", "agents:ceo"), rig.discord.add_bot("cfo"));
    let token = |bot: &Bot| format!("TOKEN={}", rig.discord.token_of(bot.id));
    tmux.run(&["new-window", "-d", "-t", "agents:", "-n", "ceo", "-e", &token(&ceo), IDLE]);
    let _daemon = rig.start();
    wait_until_seen(&rig, "ceo");

    // The bot goes on answering from somewhere else.
    tmux.run(&["respawn-pane", "-k", "-t", "agents:ceo", "-e", &token(&cfo)]);
    let stranger = tmux.pid("agents:ceo");
    wait_until_seen(&rig, "ceo");
    ceo.set(Behaviour::Deaf);
    let page = wait_for_a_decision(&rig);
    assert!(is_alive(stranger) && page.contains("another bot's token"), "{page}");
}

#[test]
fn a_job_in_the_background_of_the_shell_that_a_bot_falls_back_to_is_left_alone() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    tmux.open("ceo", "sh -c 'echo $$ > bot.pid; exec tail -f /dev/null'; exec sh -i");
    let ceo = watch(&rig, "ceo", "agents:ceo");
    let _daemon = rig.start();
    wait_until_seen(&rig, "ceo");
    tmux.run(&["send-keys", "-t", "agents:ceo", "sleep 3600 & echo $! > job.pid", "Enter"]);
    kill_process(pid_in(&rig, "bot.pid"), Signal::KILL).unwrap();
    let job = pid_in(&rig, "job.pid");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_page("somebody has left a job running");
    assert!(is_alive(job), "the job was killed");
}

#[test]
fn a_respawn_that_the_canarys_own_stop_has_cut_short_is_made_again() {
    let rig = Rig::new();
    let tmux = Tmux::start(&rig, &rig.program("tmux"));
    tmux.open("ceo", "(trap '' TERM HUP; exec sleep 60) & exec sleep 3600");
    let (ceo, first) = (watch(&rig, "ceo", "agents:ceo"), tmux.pid("agents:ceo"));
    let mut daemon = rig.start();
    wait_until_seen(&rig, "ceo");
    ceo.set(Behaviour::Deaf);
    wait_until("its end", || !is_alive(first));
    daemon.stop();
    let _daemon = rig.start();
    wait_until("a respawn", || tmux.pid("agents:ceo") != first);
}
