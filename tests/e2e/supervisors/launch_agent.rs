//! The canary's own launch agent. launchd cannot be run here, so a script stands in for `launchctl`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Output, Process, Rig};

fn mac() -> Rig {
    let rig = Rig::new();
    let script = rig.write("bin/launchctl", include_str!("launchctl-own"));
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    rig
}

fn unit(rig: &Rig, flags: &[&str]) -> Output {
    let mut command = rig.command(&[&["unit", "--launchd"], flags].concat());
    command.env("PATH", format!("{}:/usr/bin:/bin", rig.path("bin").display()));
    Process::spawn(&mut command).wait()
}

/// What launchd has of the agent.
fn facts(rig: &Rig) -> Vec<&'static str> {
    let facts = ["loaded-gui", "loaded-user", "leaving", "running"];
    facts.into_iter().filter(|fact| rig.path(fact).exists()).collect()
}

#[test]
fn it_is_loaded_loaded_again_while_it_runs_and_taken_out() {
    let rig = mac();
    rig.configure("state = '../a & b/botcanary-work'");
    for _ in 0..2 {
        unit(&rig, &["--install"]).success();
        assert_eq!(facts(&rig), ["loaded-gui", "running"]);
    }
    let path = rig.path("Library/LaunchAgents/rs.botcanary-work.plist");
    let plist = fs::read_to_string(&path).unwrap();
    assert!(plist.contains("a &#38; b") && !plist.contains(&rig.discord.token()), "{plist}");

    let beside = format!("CREDENTIALS_DIRECTORY</key><string>{}<", rig.path("config").display());
    assert!(plist.contains(&beside), "the token that was stored must be found: {plist}");

    assert!(unit(&rig, &["--uninstall"]).success().contains("are kept"));
    assert!(!path.exists() && facts(&rig).is_empty());
    assert!(rig.path("config/discord-token").exists());

    let other = rig.path("config/bob & co.toml").display().to_string();
    fs::copy(rig.path("config/botcanary.toml"), &other).unwrap();
    assert!(unit(&rig, &["--install", "--config", &other]).success().contains("Loaded it"));
    let refusal = unit(&rig, &["--uninstall"]).stderr;
    assert!(refusal.contains("is the service of"), "{refusal}");
}

#[test]
fn without_a_desktop_session_it_runs_in_the_background_and_never_twice() {
    let rig = mac();
    rig.write("headless", "");
    assert!(unit(&rig, &["--install"]).success().contains("no desktop session"));
    assert_eq!(facts(&rig), ["loaded-user", "running"]);

    fs::remove_file(rig.path("headless")).unwrap();
    unit(&rig, &["--install"]).success();
    assert_eq!(facts(&rig), ["loaded-gui", "running"]);
}
