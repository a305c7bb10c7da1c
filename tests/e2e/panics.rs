//! A panic in each part of the real binary, by the trips that only a debug build has: `src/bug.rs`.

use std::fs::File;
use std::process::Command;
use std::time::SystemTime;

use botcanary::core::HOUR;
use fake_discord::{Behaviour, Bot, Limits, PATIENCE};
use serde_json::json;

use crate::support::{Output, Process, Rig, Signal, wait_until};

const GOES_ON: &str = "The canary ran into a bug";

impl Rig {
    fn trippable(&self) -> Command {
        let mut command = self.command(&["run"]);
        command.env("BOTCANARY_TRIP", self.path("trips"));
        command
    }

    /// The next time that the canary passes `point`, it panics.
    fn trip(&self, point: &str) {
        self.write(&format!("trips/{point}"), "");
    }

    fn page_about_a_reload(&self, daemon: &Process) {
        self.write("probes/broken.toml", "bot =");
        daemon.signal(Signal::HUP);
    }

    fn shows(&self, fragment: &str) -> bool {
        self.discord.messages(self.discord.alerts).iter().any(|it| it.text().contains(fragment))
    }

    fn pages_with(&self, fragment: &str) -> usize {
        let pages = self.discord.pings(self.discord.alerts, self.discord.owner);
        pages.iter().filter(|page| page.text().contains(fragment)).count()
    }
}

/// A canary that has seen its one bot answer, and has shown its board.
fn proven() -> (Rig, Bot, Process) {
    let rig = Rig::new();
    rig.discord.set_limits(Limits { acknowledge_within: PATIENCE, ..Limits::REHEARSAL });
    rig.notify_by_webhook();
    let ceo = rig.add_bot("ceo", "");
    let daemon = rig.start_with(&mut rig.trippable());
    rig.wait_for_outcome("ceo", "answered");
    wait_until("the board", || !rig.discord.messages(rig.discord.alerts).is_empty());
    (rig, ceo, daemon)
}

/// The log and both routes name the place, and not the panic's own words. A zombie is still rescued.
#[track_caller]
fn pages_and_goes_on(rig: &Rig, ceo: &Bot, daemon: &mut Process, file: &str) {
    assert!(rig.wait_for_page(GOES_ON).contains(file));
    assert!(rig.wait_for_notification("bug")["message"].as_str().unwrap().contains(file));
    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");

    let Output { code, stderr, .. } = daemon.stop();
    assert_eq!((code, rig.pages_with(GOES_ON)), (Some(0), 1));
    assert!(stderr.contains(&format!("ERROR a bug in botcanary, at {file}")), "{stderr}");
    assert!(!stderr.contains("somebody wrote"), "{stderr}");
}

#[track_caller]
fn assert_ends(daemon: &mut Process, part: &str) {
    let Output { code, stderr, .. } = daemon.wait();
    assert_eq!(code, Some(1), "{part}");
    assert!(stderr.contains(&format!("a bug broke the canary's {part}")), "{stderr}");
}

#[test]
fn a_panic_in_a_probe_voids_it_and_pages_only_the_first_time() {
    let (rig, ceo, mut daemon) = proven();
    for panics in 1..=2 {
        rig.trip("probe");
        wait_until("a probe that the bug voided, and an answer after it", || {
            let probes = rig.list(&["history", "ceo"]);
            let broken = probes.iter().filter(|it| it["detail"].to_string().contains("a bug"));
            broken.filter(|it| it["outcome"] == "void").count() == panics
                && probes.last().unwrap()["outcome"] == "answered"
        });
    }
    pages_and_goes_on(&rig, &ceo, &mut daemon, "src/daemon/way.rs");
}

#[test]
fn a_panic_in_a_restart_is_on_record_and_the_next_restart_works() {
    let (rig, ceo, mut daemon) = proven();
    rig.amend("probes/ceo.toml", "restart.grace = '2s'");
    rig.run(&["reload"]).success();
    rig.trip("restarter");
    ceo.set(Behaviour::Deaf);
    pages_and_goes_on(&rig, &ceo, &mut daemon, "src/supervisor/mod.rs");
    let incident = rig.wait_for_incident("ceo", "rescued");
    assert!(incident["restarts"][0]["detail"].as_str().unwrap().contains("a bug"), "{incident}");
}

#[test]
fn a_panic_in_the_gateway_starts_a_new_session() {
    let (rig, ceo, mut daemon) = proven();
    rig.trip("gateway");
    wait_until("a new session", || rig.discord.identifies(rig.discord.canary) == 2);
    pages_and_goes_on(&rig, &ceo, &mut daemon, "src/discord/gateway/");
}

#[tokio::test]
async fn a_panic_in_a_command_is_told_to_whoever_gave_it() {
    let (rig, ceo, mut daemon) = proven();
    let why = || rig.discord.slash(rig.discord.owner, "canary why", json!({"bot": "ceo"})).send();
    rig.discord.wait_until("/canary", |discord| !discord.commands().is_empty()).await;
    rig.trip("command");
    why().reply_with("That broke inside the canary").await;
    why().reply_with("Next:").await;
    pages_and_goes_on(&rig, &ceo, &mut daemon, "src/chat/commands/");
}

#[test]
fn the_cards_and_the_digest_start_again_after_a_panic() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "");
    rig.trip("digest");
    rig.trip("cards");
    let daemon = rig.start_with(&mut rig.trippable());
    rig.wait_for_outcome("ceo", "answered");
    ceo.set(Behaviour::Deaf);
    for part in ["digest", "cards"] {
        daemon.wait_for_log(&format!("starting the {part} again"));
    }
    rig.wait_for_incident("ceo", "rescued");
    wait_until("the card", || rig.shows("ceo is back"));
}

#[test]
fn the_board_starts_again_after_a_panic_which_stops_nothing_else() {
    let (rig, ceo, mut daemon) = proven();
    rig.trip("board");
    rig.run(&["pause", "ceo"]).success();
    daemon.wait_for_log("a bug in botcanary");
    wait_until("the pause on the board", || rig.shows("0 of 1 bot fine"));
    rig.run(&["resume", "ceo"]).success();
    wait_until("a fresh board", || rig.shows("1 of 1 bot fine"));
    pages_and_goes_on(&rig, &ceo, &mut daemon, "src/chat/tasks/board.rs");
}

#[test]
fn a_page_whose_text_panics_still_pings_and_holds_up_no_other() {
    let (rig, ceo, mut daemon) = proven();
    rig.trip("alert");
    rig.page_about_a_reload(&daemon);
    rig.wait_for_page("A bug kept an alert from being shown");
    pages_and_goes_on(&rig, &ceo, &mut daemon, "src/chat/tasks/alerts.rs");
}

#[test]
fn a_panic_in_a_lone_probe_names_its_place_and_not_its_words() {
    let rig = Rig::new();
    rig.add_bot("ceo", "");
    rig.trip("probe");
    let mut probe = rig.command(&["probe", "ceo"]);
    let Output { code, stderr, .. } =
        Process::spawn(probe.env("BOTCANARY_TRIP", rig.path("trips"))).wait();
    assert_eq!(code, Some(3));
    assert!(stderr.contains("at src/daemon/way.rs") && !stderr.contains("somebody"), "{stderr}");
}

/// The next canary finds the store whole, and restarts zombies.
#[track_caller]
fn pages_and_ends(point: &str, part: &str) {
    let (rig, ceo, mut daemon) = proven();
    let before = rig.outcomes("ceo");
    rig.trip(point);
    assert_ends(&mut daemon, part);
    let title = format!("The canary has stopped: a bug broke its {part}");
    assert!(rig.discord.hook_calls("notify").iter().any(|call| call.text().contains(&title)));
    assert_eq!((rig.pages_with(&title), rig.pages_with(GOES_ON)), (1, 0));

    ceo.set(Behaviour::Deaf);
    let _daemon = rig.start();
    rig.wait_for_incident("ceo", "rescued");
    assert!(rig.outcomes("ceo").len() > before.len());
}

#[test]
fn a_panic_in_the_core_pages_and_ends_the_canary() {
    pages_and_ends("core", "event loop");
}

#[test]
fn a_panic_in_the_stores_thread_pages_and_ends_the_canary() {
    pages_and_ends("commit", "store");
}

#[test]
fn a_panic_that_ends_every_start_pages_once_an_hour_and_silences_no_other() {
    let rig = Rig::new();
    rig.notify_by_webhook();
    let pages_after_a_start = || {
        rig.trip("heartbeat");
        assert_ends(&mut Process::spawn(&mut rig.trippable()), "heartbeat");
        rig.discord.hook_calls("notify").len()
    };
    assert_eq!([pages_after_a_start(), pages_after_a_start()], [1, 1]);
    let last_bug = File::open(rig.path("state/last-bug")).unwrap();
    last_bug.set_modified(SystemTime::now() - HOUR).unwrap();
    assert_eq!(pages_after_a_start(), 2);

    rig.add_bot("ceo", "");
    rig.trip("probe");
    let _daemon = rig.start_with(&mut rig.trippable());
    rig.wait_for_page(GOES_ON);
}

#[test]
fn a_panic_in_notify_webhook_pages_in_discord_and_ends_the_canary() {
    let (rig, _ceo, mut daemon) = proven();
    rig.trip("notification");
    rig.page_about_a_reload(&daemon);
    assert_ends(&mut daemon, "notifications");
    rig.wait_for_page("a bug broke its notifications");
}

#[test]
fn a_panic_in_any_other_part_that_people_rely_on_ends_the_canary() {
    for part in ["chat", "alerts", "heartbeat", "control socket", "metrics"] {
        let rig = Rig::new();
        rig.notify_by_webhook();
        rig.configure("metrics.listen = '127.0.0.1:0'");
        rig.trip(part);
        assert_ends(&mut Process::spawn(&mut rig.trippable()), part);
        assert_eq!(rig.wait_for_notification("bug")["level"], "page");
    }
}
