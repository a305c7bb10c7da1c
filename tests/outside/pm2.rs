//! Which app of real PM2 is the bot's. Scripted bots answer, and shell scripts play their processes.

use std::ffi::OsString;
use std::process::Command;

use fake_discord::{Behaviour, Bot};
use rustix::process::{Pid, kill_process};

use crate::process_managers::path_with;
use crate::support::{Output, Process, Rig, Signal, is_alive, wait_for, wait_until};

struct Pm2<'a>(&'a Rig);

impl<'a> Pm2<'a> {
    fn new(rig: &'a Rig) -> Self {
        // Without this file and `PM2_DISABLE_VERSION_CHECK`, PM2 asks its makers for updates.
        rig.write("pm2/touch", "");
        // Each look starts Node, so the probes are few.
        rig.configure("defaults = { every = '2s', restart.grace = '2s' }");
        Self(rig)
    }

    fn environment(&self) -> [(&str, OsString); 3] {
        [
            ("PATH", path_with("pm2/node_modules/.bin")),
            ("PM2_HOME", self.0.path("pm2").into()),
            ("PM2_DISABLE_VERSION_CHECK", "true".into()),
        ]
    }

    fn spawn(&self, command: &mut Command) -> Process {
        Process::spawn(command.envs(self.environment()))
    }

    fn run(&self, line: &str) {
        self.spawn(self.0.program("pm2").args(line.split(' '))).wait().success();
    }

    fn canary(&self, args: &[&str]) -> Output {
        self.spawn(&mut self.0.command(args)).wait()
    }

    /// Starts `FOLDER/index.sh`, which PM2 calls `index` unless it is told otherwise.
    fn start(&self, folder: &str, options: &str) -> Pid {
        self.0.write(&format!("{folder}/index.sh"), "echo $$ > \"${0%/*}/pid\"; exec sleep 3600");
        self.run(format!("start {folder}/index.sh {options}").trim());
        self.pid_after(folder, None)
    }

    fn pid_after(&self, folder: &str, old: Option<Pid>) -> Pid {
        wait_for("a new process", || {
            let text = std::fs::read_to_string(self.0.path(&format!("{folder}/pid"))).ok()?;
            Pid::from_raw(text.trim().parse().ok()?).filter(|pid| Some(*pid) != old)
        })
    }

    fn watch(&self) -> (Bot, Process) {
        let bot = self.0.discord.add_bot("ceo");
        self.0.watch("ceo", bot.id, "restart.pm2 = 'index'");
        let daemon = self.spawn(&mut self.0.command(&["run"]));
        self.0.wait_for_listed(&["status"], "it to be seen and to answer", |it| {
            it["state"] == "healthy" && it["memory_bytes"].is_u64()
        });
        (bot, daemon)
    }
}

impl Drop for Pm2<'_> {
    fn drop(&mut self) {
        let _ = self.0.program("pm2").envs(self.environment()).arg("kill").output();
    }
}

#[test]
fn of_two_apps_with_one_name_only_the_one_that_answered_is_ever_restarted() {
    let rig = Rig::new();
    let pm2 = Pm2::new(&rig);
    let gone = pm2.start("gone", "--name=gone");
    let first = pm2.start("ceo", "");
    let (ceo, _daemon) = pm2.watch();
    let other = pm2.start("shop", "");

    // Each app gets another id.
    pm2.run("delete gone");
    assert!(!is_alive(gone));
    ["save", "delete all", "resurrect"].into_iter().for_each(|line| pm2.run(line));
    let (first, other) = (pm2.pid_after("ceo", Some(first)), pm2.pid_after("shop", Some(other)));
    ceo.set(Behaviour::Deaf);
    pm2.pid_after("ceo", Some(first));
    ceo.set(Behaviour::Healthy);
    rig.wait_for_incident("ceo", "rescued");
    assert!(is_alive(other), "the other app was restarted too");

    pm2.run("delete 0");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_page("pm2 index is not known to be the bot");
    assert!(is_alive(other), "the other app was restarted in its place");
}

#[test]
fn a_name_or_an_id_that_means_two_apps_is_refused() {
    let rig = Rig::new();
    let pm2 = Pm2::new(&rig);
    let all = [("ceo", "--name=all"), ("zero", "--namespace=0"), ("shop", "")];
    let pids = all.map(|(folder, options)| pm2.start(folder, options));
    rig.watch("ceo", rig.discord.add_bot("ceo").id, "restart.pm2 = 'all'");
    rig.watch("shop", rig.discord.add_bot("shop").id, "restart.pm2 = 'index'");
    let doctor = pm2.canary(&["doctor"]).stdout;
    let _daemon = rig.start_with(rig.command(&["run"]).envs(pm2.environment()));
    let restarts = ["ceo", "shop"].map(|bot| pm2.canary(&["restart", bot]).code);
    assert_eq!((pids.map(is_alive), restarts), ([true; 3], [Some(1); 2]));
    assert!(doctor.contains("2 different apps have that name"), "{doctor}");
    assert!(doctor.contains("would take its id 0 for another app"), "{doctor}");
}

#[test]
fn an_app_without_autorestart_that_dies_of_a_signal_has_crashed_and_one_that_is_stopped_has_not() {
    let rig = Rig::new();
    let pm2 = Pm2::new(&rig);
    let first = pm2.start("ceo", "--no-autorestart");
    let (ceo, _daemon) = pm2.watch();
    ceo.set(Behaviour::Deaf);
    kill_process(first, Signal::KILL).unwrap();
    wait_until("a restart or a page", || {
        assert!(rig.discord.pings(rig.discord.alerts, rig.discord.owner).is_empty(), "it paged");
        pm2.pid_after("ceo", None) != first
    });
    ceo.set(Behaviour::Healthy);
    assert_eq!(rig.wait_for_incident("ceo", "rescued")["post_mortem"]["exit"], "killed by SIGKILL");

    pm2.run("stop index");
    ceo.set(Behaviour::Deaf);
    rig.wait_for_page("pm2 index is stopped");
}
