//! `botcanary demo`, run by somebody who already has a canary of their own.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, kill_process_group};

use crate::support::{Process, Rig, Signal, wait_until};

/// The demo, with the rig's config and token in its environment, and where its files go.
fn start(rig: &Rig, flags: &[&str]) -> (Process, PathBuf) {
    let temporary = rig.path("tmp");
    fs::create_dir(&temporary).unwrap();
    (Process::spawn(rig.command(&[&["demo"], flags].concat()).env("TMPDIR", &temporary)), temporary)
}

#[test]
fn the_demo_tells_its_whole_story_on_discord() {
    tells_its_story_and_leaves_the_users_canary_alone(&[], "stand-in for Discord");
}

#[test]
fn the_demo_tells_its_whole_story_on_telegram() {
    tells_its_story_and_leaves_the_users_canary_alone(&["--telegram"], "stand-in for Telegram");
}

fn tells_its_story_and_leaves_the_users_canary_alone(flags: &[&str], venue: &str) {
    let rig = Rig::on_both();
    rig.add_bot("mine", "");
    let (mut demo, temporary) = start(&rig, flags);
    let story = demo.wait().success();

    let mut rest = story.as_str();
    for step in [
        venue,
        "healthy",
        "long task",
        "probes and restarts wait",
        "turns zombie",
        "restarting",
        "verified",
        "missed its pings",
        "trying its own recovery command",
        "verified",
        "ceo is back",
        "you are woken",
        "insufficient_quota",
        "nothing that worked was killed",
    ] {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("no {step:?} in its place")).1;
    }
    assert!(!story.contains('\x1b'), "a pipe gets plain text");
    assert!(rig.discord.requests("*").is_empty() && !rig.path("state").exists());
    assert!(rig.telegram().requests("*").is_empty());
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn a_demo_that_is_interrupted_does_not_claim_success_and_leaves_no_files() {
    let rig = Rig::new();
    let (mut demo, temporary) = start(&rig, &[]);
    wait_until("the first answers", || demo.stdout().contains("healthy"));
    demo.signal(Signal::INT);
    assert_eq!(demo.wait().code, Some(130));
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn a_demo_that_is_killed_takes_its_daemon_with_it() {
    /// Ends a daemon that has stayed. The demo is not reaped before this, so the id is still ours.
    struct Group(Pid);
    impl Drop for Group {
        fn drop(&mut self) {
            let _ = kill_process_group(self.0, Signal::KILL);
        }
    }

    let rig = Rig::new();
    let (demo, temporary) = start(&rig, &[]);
    let _group = Group(Pid::from_raw(demo.id().cast_signed()).unwrap());
    wait_until("the first answers", || demo.stdout().contains("healthy"));
    let folder = fs::read_dir(temporary).unwrap().next().unwrap().unwrap().path();
    let socket = folder.join("state/control.sock");
    assert!(socket.exists());

    demo.signal(Signal::KILL);
    wait_until("the daemon to stop", || !socket.exists());
}
