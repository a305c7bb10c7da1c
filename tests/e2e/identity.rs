//! Nothing is lost to a rename, a second config, a deploy's pause or a store in trouble.

use std::fs;

use botcanary::store::{self, Reader};
use fake_discord::{Behaviour, Bot};
use rusqlite::Connection;

use crate::support::{CALM, Output, Process, Rig, wait_until};

const ONE_RESTART: &str = "restart = { budget = 1, grace = '500ms', backoff = '100ms' }";

fn rename(rig: &Rig, from: &str, to: &str) {
    let file = |name| rig.path(&format!("probes/{name}.toml"));
    fs::rename(file(from), file(to)).unwrap();
}

fn database(rig: &Rig) -> Connection {
    Connection::open(store::path(&rig.path("state"))).unwrap()
}

/// A zombie, ceo, whose one restart did not help.
fn out_of_budget() -> (Rig, Bot, Process) {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", ONE_RESTART);
    let daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    ceo.set_after_restart(Behaviour::Deaf).set(Behaviour::Deaf);
    rig.wait_for_listed(&["incidents"], "the budget", |one| one["guard"] == "budget");
    (rig, ceo, daemon)
}

#[test]
fn a_renamed_file_keeps_its_history_pause_proof_budget_and_incident() {
    let (rig, ceo, mut daemon) = out_of_budget();
    rig.run(&["pause", "ceo", "--for", "7d"]).success();
    let before = rig.status("ceo");
    let is_whole = |name: &str| {
        let status = rig.status(name);
        for field in ["incident", "paused_until", "restarts_24h"] {
            assert!(
                !before[field].is_null() && status[field] == before[field],
                "{field}: {status}"
            );
        }
        assert_eq!(rig.wait_for_outcome(name, "answered")["bot"], name);
        assert_eq!(rig.list(&["incidents", name]).len(), 1);
    };
    rename(&rig, "ceo", "chief");
    rig.run(&["reload"]).success();
    is_whole("chief");

    daemon.kill();
    rename(&rig, "chief", "boss");
    let _daemon = rig.start();
    is_whole("boss");
    rig.run(&["resume", "boss"]).success();
    rig.wait_for_listed(&["status"], "the budget", |one| one["guard"] == "budget");
    assert_eq!(ceo.restarts(), 1);
}

#[test]
fn a_name_that_goes_to_another_bot_brings_nothing_along_and_the_first_may_return() {
    let rig = Rig::new();
    let first = rig.add_bot("ceo", CALM);
    let _daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    rig.run(&["pause", "ceo", "--for", "7d"]).success();

    let second = rig.discord.add_bot("second");
    second.set(Behaviour::Deaf);
    rig.watch("ceo", second.id, "");
    rig.run(&["reload"]).success();
    assert!(rig.status("ceo")["paused_until"].is_null());
    rig.wait_for_outcome("ceo~1", "answered");
    assert!(!rig.outcomes("ceo").contains(&"answered".to_owned()));

    rig.watch("back", first.id, "");
    rig.run(&["reload"]).success();
    assert_eq!(rig.status("back")["state"], "paused");
    rig.wait_for_outcome("back", "answered");
}

#[test]
fn a_webhook_that_is_edited_in_its_grace_keeps_the_grace_and_the_budget() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "restart.grace = '1m'");
    let _daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    ceo.set_after_restart(Behaviour::Deaf).set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "verifying");

    rig.amend("probes/ceo.toml", &format!("restart.webhook = '{}?v=2'", ceo.restart_url()));
    rig.run(&["reload"]).success();
    assert_eq!(rig.status("ceo")["restarts_24h"], 1);
    ceo.set(Behaviour::Healthy);
    let incident = rig.wait_for_incident("ceo", "rescued");
    assert!(incident["restarts"][0]["helped"] == true && ceo.restarts() == 1, "{incident}");
}

#[test]
fn a_deploy_leaves_a_parked_bot_paused_and_says_how_to_resume_it() {
    let rig = Rig::new();
    let _bots = ["ceo", "parked"].map(|name| rig.add_bot(name, CALM));
    let _daemon = rig.start();
    rig.run(&["pause", "parked", "--for", "7d"]).success();
    let until = rig.status("parked")["paused_until"].clone();

    let paused = rig.run(&["pause", "--all"]).success();
    assert_eq!(rig.status("parked")["paused_until"], until);
    assert!(paused.ends_with("\nA longer pause stands for parked.\n"), "{paused}");
    assert_eq!(
        rig.run(&["resume", "--all"]).success(),
        "Resumed ceo.\nStill paused: parked. A pause by name is ended by name: `botcanary resume \
         parked`.\n"
    );
    assert_eq!(rig.status("parked")["paused_until"], until);
    assert_eq!(rig.run(&["resume", "parked"]).success(), "Resumed parked.\n");
}

#[test]
fn a_second_fleet_with_the_same_state_folder_is_refused_by_every_command() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", CALM);
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    let config = fs::read_to_string(rig.path("config/botcanary.toml")).unwrap();
    rig.write("config/second.toml", config.replace("../probes", "../others"));
    let is_refused = |args: &[&str]| {
        let Output { code, stdout, stderr } =
            rig.run(&[args, &["--config", "config/second.toml"]].concat());
        let said = stdout + &stderr;
        let tells = said.contains("another fleet") && said.contains("`state`");
        assert!(code != Some(0) && tells, "{args:?}: {said}");
    };

    for id in [rig.discord.add_bot("other").id, ceo.id] {
        rig.write("others/ceo.toml", format!("bot = {id}\nrestart.command = ['true']"));
        for command in ["restart", "pause", "resume", "probe", "why", "history"] {
            is_refused(&[command, "ceo"]);
        }
        ["reload", "status", "incidents"].into_iter().for_each(|command| is_refused(&[command]));
    }
    daemon.stop();
    ["run", "doctor"].into_iter().for_each(|command| is_refused(&[command]));
    is_refused(&["probe", "ceo"]);
    assert_eq!((ceo.restarts(), rig.outcomes("ceo").len()), (0, 1));
}

#[test]
fn a_config_that_is_copied_or_moved_still_finds_its_store() {
    let rig = Rig::new();
    rig.add_bot("ceo", CALM);
    let mut daemon = rig.start();
    rig.run(&["pause", "ceo", "--for", "7d"]).success();
    let moved = |args: &[&str]| rig.command(&[args, &["--config", "moved/canary.toml"]].concat());
    let is_paused = || {
        let status = Process::spawn(&mut moved(&["status", "--json"])).wait().json();
        assert_eq!(status[0]["state"], "paused");
    };
    rig.write("moved/canary.toml", fs::read(rig.path("config/botcanary.toml")).unwrap());
    is_paused();

    daemon.stop();
    fs::remove_dir_all(rig.path("config")).unwrap();
    rig.add_bot("ops", CALM);
    let _daemon = rig.start_with(&mut moved(&["run"]));
    is_paused();
}

#[test]
fn memory_that_does_not_parse_is_kept_and_paged_and_refills_no_budget() {
    let (rig, ceo, mut daemon) = out_of_budget();
    daemon.stop();
    let spoil = "UPDATE memory SET value = '{\"spent\":' WHERE key GLOB 'service/*'";
    database(&rig).execute_batch(spoil).unwrap();

    let _daemon = rig.start();
    assert_eq!(rig.status("ceo")["restarts_24h"], 1);
    rig.wait_for_page("memory is damaged");
    let probes = rig.outcomes("ceo").len();
    wait_until("enough misses for a restart", || rig.outcomes("ceo").len() >= probes + 4);
    let memory = Reader::open(&rig.path("state")).unwrap().saved().unwrap().memory;
    assert!(memory.iter().any(|(key, text)| key.starts_with("damaged/") && text == "{\"spent\":"));
    assert_eq!(ceo.restarts(), 1);
}

#[test]
fn pause_and_resume_fail_and_say_why_while_the_store_is_locked() {
    let rig = Rig::new();
    rig.add_bot("ceo", CALM);
    let _daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    let holder = database(&rig);
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    for command in ["pause", "resume"] {
        let Output { code, stderr, .. } = rig.run(&[command, "ceo"]);
        assert!(code == Some(1) && stderr.contains("is locked"), "{command}: {stderr}");
    }
    drop(holder);
    rig.run(&["pause", "ceo"]).success();
}

#[test]
fn a_store_that_is_locked_at_the_start_is_used_once_it_is_let_go() {
    let rig = Rig::new();
    rig.configure("discord.ready_timeout = '1s'");
    let ceo = rig.add_bot("ceo", "");
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    daemon.stop();
    ceo.set(Behaviour::Deaf);
    let holder = database(&rig);
    holder.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();

    let _daemon = rig.start();
    rig.wait_for_page("is locked");
    drop(holder);
    // Only the store knows that it has ever answered.
    rig.wait_for_incident("ceo", "rescued");
}

#[test]
fn a_lone_probe_does_not_hide_the_time_in_which_no_canary_ran() {
    let rig = Rig::new();
    rig.add_bot("ceo", CALM);
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    daemon.stop();
    database(&rig).execute_batch("UPDATE latest SET written = written - 3600000").unwrap();
    rig.run(&["probe", "ceo"]).success();

    let _daemon = rig.start();
    wait_until("its probe", || rig.outcomes("ceo").len() == 3);
    let blinds = Reader::open(&rig.path("state")).unwrap().blinds(&store::ever()).unwrap();
    assert!(blinds.iter().any(|it| it.to.since(it.from).as_secs() >= 3_600), "{blinds:?}");
}
