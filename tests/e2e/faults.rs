//! The canary under faults of its own machine, and of its network.

use std::fs;
use std::time::Duration;

use botcanary::{clock, store};
use fake_discord::{Behaviour, Bot, Disconnect, HttpFault, Limits};
use rustix::process::{Pid, Resource, Rlimit};

use crate::support::{Process, Rig, Signal, survive_crashes, wait_until};

#[test]
fn kill_9_at_random_moments_loses_nothing_and_never_exceeds_the_budget() {
    survive_crashes(15);
}

/// A canary that has seen its one bot answer, and so would restart it.
pub fn proven() -> (Rig, Bot, Process) {
    let rig = Rig::new();
    rig.notify_by_webhook();
    let ceo = rig.add_bot("ceo", "");
    let daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    (rig, ceo, daemon)
}

/// The store has `fault`: people are paged by both routes, and neither a zombie nor a person gets a
/// restart.
#[track_caller]
fn pages_and_restarts_nothing(rig: &Rig, ceo: &Bot, fault: &str) {
    ceo.set(Behaviour::Deaf);
    let page = rig.wait_for_notification("store");
    assert!(page["message"].as_str().unwrap().contains(fault), "{page}");
    rig.wait_for_page(fault);
    let probes = || rig.discord.pings(rig.discord.probes, ceo.id).len();
    let before = probes();
    wait_until("enough misses for a restart", || probes() >= before + 5);
    assert_eq!(rig.run(&["restart", "ceo"]).code, Some(1));
    assert_eq!(ceo.restarts(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_store_pages_and_restarts_nothing_until_there_is_room() {
    let (rig, ceo, daemon) = proven();
    let limit_files = |current| {
        let pid = Pid::from_raw(daemon.id().cast_signed());
        rustix::process::prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    };
    limit_files(Some(0));
    pages_and_restarts_nothing(&rig, &ceo, "space");

    limit_files(None);
    rig.wait_for_incident("ceo", "rescued");
    let misses = rig.outcomes("ceo").iter().filter(|outcome| *outcome != "answered").count();
    assert!(misses >= 5, "what could not be written was kept");
}

#[test]
fn a_locked_store_pages_and_restarts_nothing_until_it_is_let_go() {
    let (rig, ceo, _daemon) = proven();
    let holder = rusqlite::Connection::open(store::path(&rig.path("state"))).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    pages_and_restarts_nothing(&rig, &ceo, "is locked");

    drop(holder);
    rig.wait_for_incident("ceo", "rescued");
}

/// Stops the canary, writes `bytes` into its store's header, and starts it again.
#[track_caller]
fn with_a_spoiled_header(offset: usize, bytes: &[u8], fault: &str) {
    let (rig, ceo, mut daemon) = proven();
    daemon.stop();
    let path = store::path(&rig.path("state"));
    let mut spoiled = fs::read(&path).unwrap();
    spoiled[offset..][..bytes.len()].copy_from_slice(bytes);
    fs::write(&path, &spoiled).unwrap();

    let mut daemon = rig.start();
    pages_and_restarts_nothing(&rig, &ceo, fault);
    assert_eq!(daemon.stop().code, Some(0));
    assert!(fs::read(&path).unwrap() == spoiled, "the store was changed");
}

/// A file's mode would not stop root, but SQLite will not write a file of an unknown write version.
#[test]
fn a_read_only_store_pages_and_restarts_nothing() {
    with_a_spoiled_header(18, &[3], "is read-only");
}

#[test]
fn a_corrupt_store_pages_restarts_nothing_and_is_left_as_it_is() {
    with_a_spoiled_header(0, b"This is no database", "is corrupt");
}

#[test]
fn a_store_of_a_newer_version_pages_restarts_nothing_and_is_left_as_it_is() {
    with_a_spoiled_header(60, &999_u32.to_be_bytes(), "newer botcanary");
}

#[test]
fn a_probe_that_the_canary_slept_through_is_void() {
    let rig = Rig::new();
    let ceo = rig.add_bot("ceo", "timeout = '3s'\nfailures = 1");
    ceo.queue([Behaviour::Healthy, Behaviour::Deaf]);
    let daemon = rig.start_with(&mut rig.command(&["run", "--log-level", "debug"]));

    daemon.wait_for_log("posted probe=2");
    daemon.signal(Signal::STOP);
    // The probe has 3 s at most to run, and a timer that is late by half of that is forgiven.
    let unforgivable = clock::wall() + Duration::from_millis(3_000 + 1_500 + 100);
    wait_until("the probe's deadline to be long past", || clock::wall() > unforgivable);
    daemon.signal(Signal::CONT);

    wait_until("the next probe", || rig.outcomes("ceo").len() >= 3);
    assert_eq!(rig.outcomes("ceo")[..3], ["answered", "void", "answered"]);
    assert_eq!(ceo.restarts(), 0);
}

#[test]
fn a_restart_that_hangs_or_floods_holds_up_nothing_else() {
    let rig = Rig::new();
    let ops = rig.add_bot("ops", "restart.grace = '1m'");
    let scripts = [("hangs", "sleep 600", "10m"), ("floods", "exec yes flood", "1s")];
    for (name, script, timeout) in scripts {
        let restart = format!("command = ['sh', '-c', '{script}'], timeout = '{timeout}'");
        rig.watch(name, rig.discord.add_bot(name).id, &format!("restart = {{ {restart} }}"));
    }
    let mut daemon = rig.start();
    rig.wait_for_state("ops", "healthy");

    let mut waiting = rig.spawn(&["restart", "hangs"]);
    daemon.wait_for_log("restarting: ");
    let flooded = rig.run(&["restart", "floods"]).stdout;
    assert!(flooded.starts_with("floods: ") && flooded.len() + daemon.log().len() < 100_000);
    ops.set(Behaviour::Deaf);
    rig.wait_for_incident("ops", "rescued");

    assert!(waiting.is_running());
    assert_eq!((daemon.stop().code, waiting.wait().code), (Some(0), Some(1)));
}

#[test]
fn a_half_open_socket_blames_no_bot_and_hides_no_later_zombie() {
    let rig = Rig::new();
    rig.discord.set_limits(Limits { heartbeat: Duration::from_secs(2), ..Limits::REHEARSAL });
    let ceo = rig.add_bot("ceo", "");
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    let knocks = rig.discord.knocks().len();
    rig.discord.disconnect(rig.discord.canary, Disconnect::HalfOpen);
    wait_until("a new socket", || rig.discord.knocks().len() > knocks);
    rig.wait_for_state("ceo", "healthy");
    assert_eq!((ceo.restarts(), rig.list(&["incidents"]).len()), (0, 0));

    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");
}

#[test]
fn a_huge_or_an_endless_history_voids_its_probe_and_hides_no_zombie_for_long() {
    let (rig, ceo, _daemon) = proven();
    for fault in [HttpFault::Huge, HttpFault::Endless] {
        rig.discord.fail("GET /channels/*/messages", fault, 1);
    }
    ceo.set(Behaviour::Deaf);
    rig.wait_for_incident("ceo", "rescued");
    let void = rig.wait_for_outcome("ceo", "void");
    assert!(void["detail"].as_str().unwrap().contains("8M"), "{void}");
    assert_eq!(ceo.restarts(), 1);
}
