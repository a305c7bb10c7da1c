//! The canary as the service that `botcanary unit` installs, and `doctor`'s view of it.

use std::fs;

use fake_discord::Behaviour;

use super::guest::{
    BotUnit, PATIENCE, as_user, eventually, rig, sh, status_file, try_sh, wait_for_alert,
    wait_for_text, wait_until_proven,
};
use super::ssh::{HOST, trust};
use crate::support::Rig;

/// Copies the rig's files to where a person would keep them, and runs `botcanary ARGS` on them.
fn deploy(rig: &Rig, args: &str) -> String {
    let (files, token) = (rig.path(""), rig.discord.token());
    sh(&format!(
        "mkdir -p /etc/botcanary; cd {files:?}; cp -r config/* probes /etc/botcanary; cd /
         DISCORD_TOKEN={token} botcanary {args}"
    ))
}

#[test]
#[ignore = "runs in the guest"]
fn the_installed_unit_has_its_own_user_and_the_least_rights_and_is_itself_restarted_when_frozen() {
    let rig = rig();
    rig.configure("probes = 'probes'\nstate = '/var/lib/botcanary'");
    let dev = BotUnit::start(&rig, "dev", None, "Restart=always");
    let other = BotUnit::start(&rig, "other", None, "");
    dev.watch(&rig, "report_file = '/run/dev.report'");
    deploy(&rig, "check");
    let (proxy, token) = ("socks5h://me:hu$h%21@127.0.0.1:1", rig.discord.token());
    sh(&format!("cd /; DISCORD_TOKEN={token} ALL_PROXY='{proxy}' botcanary unit --install"));

    let show = |property: &str| sh(&format!("systemctl show --value -p {property} botcanary"));
    assert!(sh(&format!("cat /proc/{}/environ", show("MainPID"))).contains(proxy));
    assert!(!sh("systemctl show botcanary; systemctl cat botcanary").contains("hu$h"));
    assert_eq!(sh("stat -c '%U %a' /etc/botcanary/network.env"), "root 600");
    assert_eq!(sh(&format!("stat -c %U /proc/{}", show("MainPID"))), "botcanary");
    assert_eq!(sh("stat -c '%U %a' /etc/botcanary/discord-token"), "root 600");
    let remarks = sh("systemd-analyze verify /etc/systemd/system/botcanary.service 2>&1");
    assert_eq!(remarks, "");
    // It fails above an exposure of 2.0, on a scale that ends at 10.
    sh("systemd-analyze security --threshold=20 botcanary");
    wait_until_proven(&rig, &dev.bot);

    sh("echo auth >/run/dev.report");
    dev.bot.set(Behaviour::Silent);
    wait_for_alert(&rig, "login");
    sh("rm /run/dev.report");
    wait_for_alert(&rig, "dev is back");
    assert_eq!(dev.starts(), 2);
    let logs = sh("botcanary logs dev");
    assert!(logs.contains("Started dev.service") && !logs.contains("Stopping"), "{logs}");

    // A unit that was added after the rule was written.
    other.watch(&rig, "");
    deploy(&rig, "check");
    sh("systemctl reload botcanary");
    let refused = try_sh("botcanary restart other 2>&1");
    assert!(refused.code != Some(0) && refused.stdout.contains("does not allow"), "{refused:?}");
    let stop = try_sh("runuser -u botcanary -- systemctl --no-ask-password stop dev");
    assert!(
        stop.stderr.contains("Access denied") || stop.stderr.contains("authentication"),
        "{stop:?}"
    );
    assert_eq!((other.starts(), dev.starts()), (1, 2));

    let frozen = show("MainPID");
    sh(&format!("kill -STOP {frozen}"));
    eventually("a new canary", || {
        let pid = show("MainPID");
        if pid == frozen || pid == "0" { Err(pid) } else { Ok(()) }
    });
    wait_until_proven(&rig, &dev.bot);
    wait_for_text("Failed with result 'watchdog'", || sh("journalctl -u botcanary"));

    // The sandbox that it has with ssh lets ssh work.
    trust();
    sh("cd /root/.ssh; install -d -o botcanary ~botcanary/.ssh
        install -m 600 -o botcanary id_ed25519 known_hosts config ~botcanary/.ssh");
    let remote = BotUnit::start(&rig, "remote", Some("ops"), "");
    remote.watch(&rig, &format!("user = true\nhost = '{HOST}'"));
    deploy(&rig, "unit --install");
    sh("botcanary restart remote");
    remote.wait_for_starts(2);

    // So does the sudoers fallback.
    let command = "['sudo', '-n', '/usr/bin/systemctl', 'restart', 'other.service']";
    rig.watch("other", other.bot.id, &format!("restart.command = {command}"));
    fs::write("/etc/sudoers.d/botcanary", deploy(&rig, "unit --sudoers") + "\n").unwrap();
    sh("botcanary unit --install; botcanary restart other; botcanary restart remote");
    other.wait_for_starts(2);

    let connection = format!("runuser -u botcanary -- ssh -O check {HOST}");
    sh(&format!("{connection}; systemctl stop botcanary"));
    eventually("the end of ssh's connection", || match try_sh(&connection) {
        check if check.code == Some(0) => Err(check.stderr),
        _ => Ok(()),
    });
}

#[test]
#[ignore = "runs in the guest"]
fn a_zombie_in_a_user_unit_is_restarted_and_verified_by_a_canary_in_another() {
    let rig = rig();
    let pet = BotUnit::start(&rig, "pet", Some("alice"), "Restart=always");
    pet.watch(&rig, "user = true");
    let (files, alice) = (rig.path(""), as_user("alice"));
    let run = |args: &str| {
        sh(&format!("cd {files:?}; {alice} DISCORD_TOKEN={} botcanary {args}", rig.discord.token()))
    };
    sh(&format!("chown -R alice: {files:?}"));
    run("unit --user --install");
    wait_until_proven(&rig, &pet.bot);

    assert_eq!([pet.show("ActiveState"), pet.show("SubState")], ["active", "running"]);
    pet.bot.set(Behaviour::Silent);
    wait_for_alert(&rig, "pet is back");
    assert!(run("incidents --json").contains("\"helped\""));
    assert_eq!(pet.starts(), 2);
    sh(&format!("{alice} systemctl --user stop botcanary"));
}

#[test]
#[ignore = "runs in the guest"]
fn the_sandbox_of_a_user_unit_lets_it_see_inside_a_rootless_container() {
    let rig = rig();
    let port = url::Url::parse(&rig.discord.api_url()).unwrap().port().unwrap();
    let start = "unshare --map-root-user --pid --mount-proc --kill-child /usr/local/bin/bot";
    let lines = format!("ExecStart=\nExecStart={start} {port} boxed");
    let boxed = BotUnit::start(&rig, "boxed", Some("ops"), &lines);
    sh(&format!("runuser -u ops -- sh -c '{}'", status_file("/home/ops", "1")));
    boxed.watch(&rig, "user = true");
    rig.amend("probes/boxed.toml", "preset = 'claude-code'");
    let (files, ops, token) = (rig.path(""), as_user("ops"), rig.discord.token());
    let run = |args: &str| format!("cd {files:?}; {ops} DISCORD_TOKEN={token} botcanary {args}");
    sh(&format!("chown -R ops: {files:?}; {}", run("unit --user --install")));
    wait_until_proven(&rig, &boxed.bot);
    wait_for_text(r#""doing": "idle""#, || try_sh(&run("status --json")).stdout);
    sh(&format!("{ops} systemctl --user stop botcanary"));
}

#[test]
#[ignore = "runs in the guest"]
fn doctor_audits_a_unit_changes_nothing_and_is_content_once_its_drop_in_is_pasted() {
    let rig = rig();
    let claw = BotUnit::start(&rig, "claw", None, "RuntimeMaxSec=6h\nMemoryMax=1G");
    claw.watch(&rig, "max_uptime = '6h'\nmax_memory = '2G'\ntimeout = '6m'");
    rig.amend("probes/claw.toml", "preset = 'openclaw'");
    let report = rig.spawn(&["doctor"]).wait_within(PATIENCE).stdout;
    let lines = report.lines().map(str::trim).skip_while(|line| *line != "[Service]");
    let drop_in = lines.take(5).collect::<Vec<_>>().join("\n");
    let right =
        "[Service]\nRestart=always\nMemoryMax=3G\nTimeoutStopSec=330\nRuntimeMaxSec=infinity";
    assert_eq!(drop_in, right, "{report}");
    assert!(report.contains("claw.service may be restarted") && claw.starts() == 1, "{report}");

    let folder = "/etc/systemd/system/claw.service.d";
    sh(&format!("mkdir {folder}; echo '{drop_in}' >{folder}/ours.conf; systemctl daemon-reload"));
    let (files, token) = (rig.path(""), rig.discord.token());
    sh(&format!("chown -R alice: {files:?}"));
    let doctor = try_sh(&format!(
        "cd {files:?}; {} DISCORD_TOKEN={token} botcanary doctor",
        as_user("alice")
    ));
    assert!(doctor.stdout.contains("the settings of claw.service suit"), "{doctor:?}");
    assert!(
        doctor.code != Some(0) && doctor.stdout.contains("may not restart claw.service"),
        "{doctor:?}"
    );
}
