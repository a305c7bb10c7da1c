//! Looks inside on another host and in containers. Scripts stand in for `ssh`, `docker` and `kubectl`,
//! and one plays Claude Code. Linux's `unshare` makes the containers.

#[cfg(target_os = "linux")]
mod containers;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fake_discord::{Behaviour, Bot};
use rustix::process::{Pid, kill_process};
use serde_json::json;

use crate::support::{BINARY, Process, Rig, Signal, wait_for, wait_until};

/// Its main process outlives the agent, which is the `sleep` and keeps its records in `$HOME`.
const AGENT: &str = r#"mkfifo never
mkdir -p "$HOME/.claude/sessions" "$HOME/.claude/projects/home"
sh -c 'read -r _ <> never' &
sleep 1000 &
ln -s ../status.json "$HOME/.claude/sessions/$!.json"
echo $! > agent.pid
wait"#;
const SSH: &str = r#"PATH=$HOME/far:$PATH exec sh"#;
const RESTART: &str = "quiet = '1h', grace = '1s'";

struct Site {
    rig: Rig,
    ceo: Bot,
}

impl Site {
    /// `restart` is the inside of its `[restart]`.
    fn new(restart: &str) -> Self {
        let rig = Rig::new();
        let ceo = rig.discord.add_bot("ceo");
        rig.watch(
            "ceo",
            ceo.id,
            &format!("preset = 'claude-code'\nrestart = {{ {restart}, {RESTART} }}"),
        );
        let site = Self { rig, ceo };
        site.far_side(&format!(
            r#"'{BINARY}' "$@" | tee -a '{}'"#,
            site.rig.path("replies").display()
        ));
        site.rests();
        site
    }

    fn on_another_host() -> (Self, Process) {
        let site =
            Self::new("host = 'box2', command = ['touch', 'restarted'], pid_file = 'main.pid'");
        site.script("bin/ssh", SSH);
        let main =
            site.start_agent(site.rig.program("sh").env("HOME", site.rig.path("volume")), "");
        (site, main)
    }

    /// `sh` runs `prelude`, and then the agent.
    fn start_agent(&self, sh: &mut Command, prelude: &str) -> Process {
        sh.env("DISCORD_BOT_TOKEN", self.rig.discord.token_of(self.ceo.id));
        let main = Process::spawn(sh.args(["-ec", &format!("{prelude}\n{AGENT}")]));
        self.agent();
        self.rig.write("main.pid", main.id().to_string());
        main
    }

    /// Its id, as it knows it.
    fn agent(&self) -> i32 {
        wait_for("the agent", || {
            fs::read_to_string(self.rig.path("agent.pid")).ok()?.trim().parse().ok()
        })
    }

    /// It is moved into place, so that none that runs is written to.
    fn script(&self, path: &str, lines: &str) {
        let next = self.rig.write(&format!("{path}.next"), format!("#!/bin/sh\n{lines}\n"));
        fs::set_permissions(&next, Permissions::from_mode(0o755)).unwrap();
        fs::rename(next, self.rig.path(path)).unwrap();
    }

    fn far_side(&self, lines: &str) {
        self.script("far/botcanary", lines);
    }

    fn status(&self, status: &str) {
        let next = self.rig.write(
            "volume/.claude/next",
            json!({"status": status, "sessionId": "one"}).to_string(),
        );
        fs::rename(next, self.rig.path("volume/.claude/status.json")).unwrap();
    }

    fn rests(&self) {
        self.status("idle");
    }

    fn works(&self) {
        let call = json!({"type": "tool_use", "id": "a", "name": "Bash", "input": "hush"});
        let record = json!({"type": "assistant", "message": {"content": [call]}});
        self.rig.write("volume/.claude/projects/home/one.jsonl", format!("{record}\n"));
        self.status("busy");
    }

    fn command(&self, name: &str) -> Command {
        let mut command = self.rig.command(&[name]);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.rig.path("bin").display()));
        command
    }

    fn watch(&self) -> Process {
        let daemon = self.rig.start_with(&mut self.command("run"));
        self.rig.wait_for_outcome("ceo", "answered");
        daemon
    }

    #[track_caller]
    fn doctor_says(&self, fragments: &[&str]) -> String {
        let said = Process::spawn(&mut self.command("doctor")).wait().stdout;
        assert!(fragments.iter().all(|it| said.contains(it)), "no {fragments:?} in\n{said}");
        said
    }

    fn is_restarted(&self) -> bool {
        self.rig.path("restarted").exists()
    }

    /// `pid` is the id on this machine of the process to stop.
    fn continues_once_it_is_stopped(&self, pid: u32) {
        let _daemon = self.watch();
        self.rig.wait_for_listed(&["status"], "its memory", |it| it["memory_bytes"].is_u64());
        self.ceo.set(Behaviour::Deaf);
        let mut ps = self.rig.program("ps");
        ps.args(["-o", "state=", "-p", &pid.to_string()]);
        kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::STOP).unwrap();
        self.rig
            .wait_for_listed(&["incidents"], "the cure", |it| it["cures"][0]["cure"] == "continue");
        wait_until("it to continue", || !Process::spawn(&mut ps).wait().success().contains('T'));
    }

    fn has_its_config_watched_and_rolled_back(&self) {
        // Cleaning a reply would change the spaces and the key.
        let good = "{\n  \"env\": {\"API_KEY\":  \"hush\"}\n}\n";
        let file = self.rig.write("volume/.claude/settings.json", good);
        let _daemon = self.watch();
        self.rig.wait_for_config("to be answered under", |it| it["is_answered"] == true);
        fs::write(&file, "{").unwrap();
        self.rig.wait_for_page("The config of ceo is broken");
        self.rig.run(&["rollback", "ceo", "--yes"]).success();
        assert_eq!(fs::read_to_string(file).unwrap(), good);
        assert!(!self.is_restarted() && !self.rig.everything_kept().contains("hush"));
    }

    fn keeps_its_task_and_is_restarted_once_it_is_idle(&self) {
        self.doctor_says(&[
            "ok      ceo: the canary sees 3 processes",
            "and Claude Code's records",
        ]);
        let _daemon = self.watch();
        self.rig.wait_to_see("ceo", &json!({"doing": "idle"}));
        self.ceo.set(Behaviour::Deaf);
        self.works();
        self.rig.wait_to_see("ceo", &json!({"doing": "working", "tool": "Bash"}));
        for _ in 0..3 {
            self.rig.run(&["probe", "ceo"]);
        }
        self.rig.wait_for_listed(&["status"], "a hold", |it| it["guard"] == "busy");
        assert!(!self.is_restarted());
        self.rests();
        wait_until("a restart", || self.is_restarted());
        assert!(!self.rig.everything_kept().contains("hush"));
    }
}

#[test]
fn a_task_on_another_host_is_kept_and_no_token_or_command_leaves_that_host() {
    let (site, _main) = Site::on_another_host();
    site.keeps_its_task_and_is_restarted_once_it_is_idle();
    let replies = fs::read_to_string(site.rig.path("replies")).unwrap();
    assert!(replies.contains(&format!(r#""accounts":["{}"]"#, site.ceo.id)), "{replies}");
    assert!(
        !replies.contains("hush") && !replies.contains(&site.rig.discord.token_of(site.ceo.id))
    );
}

/// Only the notes of an earlier look tell that the agent was one of these processes.
#[test]
fn what_a_reader_notes_on_another_host_lasts_from_look_to_look() {
    let (site, _main) = Site::on_another_host();
    let _daemon = site.watch();
    site.rig.wait_to_see("ceo", &json!({"doing": "idle"}));
    site.ceo.set(Behaviour::Deaf);
    let agent = Pid::from_raw(site.agent()).unwrap();
    kill_process(agent, Signal::KILL).unwrap();
    site.rig.wait_to_see("ceo", &json!({"doing": "dead"}));
}

#[test]
fn a_far_side_that_does_not_fit_gets_its_step_and_the_processes_are_still_seen() {
    let (site, _main) = Site::on_another_host();
    let install = format!("Install botcanary {} on box2", env!("CARGO_PKG_VERSION"));
    let key = "sk-ant-Zq7Xw2Lm9Rt4Vb8Kd3Hs";
    let blind =
        json!({"why": format!("one\n\u{1b}[2J{key}"), "is_denied": false, "is_lost": false});
    let hostile = json!({"botcanary": 1, "outcome": {"Shut": blind}});
    for (far_side, why, step) in [
        ("exit 127", "botcanary on box2 is missing", &*install),
        ("echo \"error: unrecognized subcommand 'answer'\" >&2; exit 2", "is too old", &install),
        (r#"echo '{"botcanary":99,"version":"9.1.0"}'"#, "is version 9.1.0", &install),
        (r#"echo '{"botcanary":1,"outcome":"hush"}'"#, "an unknown format", "Install botcanary"),
        ("echo hush; exit 3", "gave no answer (exit 3)", "botcanary --version"),
        (&format!("printf '%s\\n' '{hostile}'"), "; one [masked]\n", ""),
    ] {
        site.far_side(far_side);
        let said = site.doctor_says(&["ceo: the canary sees 3 processes", why, step]);
        assert!(!said.contains("hush") && !said.contains(key), "{said}");
    }
}

#[test]
fn a_host_without_botcanary_is_asked_once_and_its_zombie_is_restarted() {
    let (site, _main) = Site::on_another_host();
    site.far_side("echo once >> asked; exit 127");
    let daemon = site.watch();
    site.rig.wait_for_listed(&["status"], "its memory", |it| it["memory_bytes"].is_u64());
    site.ceo.set(Behaviour::Deaf);
    wait_until("a restart", || site.is_restarted());
    assert_eq!(fs::read_to_string(site.rig.path("asked")).unwrap(), "once\n");
    assert_eq!(daemon.log().matches("are not read: botcanary on box2 is missing").count(), 1);
}

#[test]
fn a_stopped_process_continues_on_a_host_without_botcanary() {
    let (site, main) = Site::on_another_host();
    site.far_side("exit 127");
    site.continues_once_it_is_stopped(main.id());
}

#[test]
fn the_far_side_says_its_version_to_a_request_that_it_does_not_know() {
    let rig = Rig::new();
    for request in [r#"{"botcanary":99}"#, r#"{"botcanary":1,"question":"Other"}"#, ""] {
        let mut sh = rig.program("sh");
        sh.args(["-c", r#"echo "$1" | "$0" answer"#, BINARY, request]);
        let reply = Process::spawn(&mut sh).wait().json();
        assert_eq!(reply["version"], env!("CARGO_PKG_VERSION"));
        assert!(reply["outcome"].to_string().contains("does not know that question"), "{reply}");
    }
}

#[test]
fn a_config_on_another_host_is_watched_and_rolled_back() {
    let (site, _main) = Site::on_another_host();
    site.has_its_config_watched_and_rolled_back();
}
