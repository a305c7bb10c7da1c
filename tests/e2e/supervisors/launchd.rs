//! launchd cannot be run here, so a script stands in for `launchctl`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fake_discord::Behaviour;

use crate::support::{Process, Rig, wait_until};

fn on_a_mac(rig: &Rig, args: &[&str]) -> Command {
    if !rig.path("bin").exists() {
        let script = rig.write("bin/launchctl", include_str!("launchctl"));
        fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    }
    let mut command = rig.command(args);
    command.env("PATH", format!("{}:/usr/bin:/bin", rig.path("bin").display()));
    command
}

fn run(rig: &Rig, args: &[&str]) -> String {
    let output = Process::spawn(&mut on_a_mac(rig, args)).wait();
    output.stdout + &output.stderr
}

fn orders(rig: &Rig) -> String {
    let user = rustix::process::getuid().as_raw();
    fs::read_to_string(rig.path("orders"))
        .unwrap_or_default()
        .replace(&format!("gui/{user}"), "gui/ME")
}

#[test]
fn a_launch_agent_is_found_seen_and_kickstarted_but_not_once_it_is_booted_out() {
    let rig = Rig::new();
    let ceo = rig.discord.add_bot("ceo");
    let process =
        Process::spawn(rig.program("sleep").arg("3600").env("T", rig.discord.token_of(ceo.id)));
    rig.write("job", format!("state = running\nruns = 1\npid = {}\n", process.id()));
    rig.write("job.log", "out of memory, token=hush\n");
    run(&rig, &["init", "--found", "--no-probe"]);
    let file = fs::read_to_string(rig.path("probes/ceo.toml")).unwrap();
    assert!(file.contains("\n[restart]\nlaunchd = \"ai.example.ceo\"\n"), "{file}");
    rig.amend("probes/ceo.toml", "preset = 'openclaw'\nrestart.grace = '1s'");
    assert!(run(&rig, &["doctor"]).contains("Set ExitTimeOut to 20 "));
    rig.amend("probes/ceo.toml", "preset = 'llm'");

    let _daemon = rig.start_with(&mut on_a_mac(&rig, &["run"]));
    rig.wait_for_listed(&["status"], "its memory and its uptime", |it| {
        it["memory_bytes"].is_u64() && it["uptime_ms"].is_u64() && it["latency_ms"].is_u64()
    });
    let log = run(&rig, &["logs", "ceo"]);
    assert!(log.starts_with("ceo: its log now,"), "{log}");
    assert!(log.ends_with("out of memory, token=[masked]\n"), "{log}");

    fs::remove_file(rig.path("job")).unwrap();
    rig.wait_for_state("ceo", "down");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_page("launchd ai.example.ceo is stopped");
    assert_eq!(orders(&rig), "");

    rig.write("job", "state = not running\nruns = 1\nlast terminating signal = Killed: 9\n");
    wait_until("a restart", || !orders(&rig).is_empty());
    assert!(orders(&rig).starts_with("kickstart -k gui/ME/ai.example.ceo\n"));
    assert_eq!(rig.list(&["incidents"])[0]["post_mortem"]["exit"], "killed by SIGKILL");
}

#[test]
fn a_persons_restart_loads_a_job_that_was_booted_out_even_without_a_desktop() {
    let user = rustix::process::getuid().as_raw();
    for (has_desktop, domain) in [(true, "gui/ME".to_owned()), (false, format!("user/{user}"))] {
        let rig = Rig::new();
        if !has_desktop {
            rig.write("no-desktop", "");
        }
        let plist = rig.write("Library/LaunchAgents/ai.example.ceo.plist", "");
        rig.watch("ceo", rig.discord.add_bot("ceo").id, "restart.launchd = 'ai.example.ceo'");
        let _daemon = rig.start_with(&mut on_a_mac(&rig, &["run"]));
        let said = run(&rig, &["restart", "ceo"]);
        let expected =
            format!("bootstrap {domain} {}\nkickstart {domain}/ai.example.ceo\n", plist.display());
        assert_eq!(orders(&rig), expected, "{said}");
    }
}
