//! Real tmux, on a socket in the rig's folder.

mod identity;
mod telegram;

use std::fs;
use std::process::Command;

use fake_discord::permission;
use rustix::process::{Pid, kill_process, test_kill_process};

use crate::own_bots::{JS_BOT, TIMINGS, assert_rescued_once, break_with};
use crate::support::{BINARY, Process, Rig, Signal, installed, source, wait_until, wait_within};

pub struct Tmux<'a>(&'a Rig);

impl<'a> Tmux<'a> {
    /// Its panes inherit what `command` would get. The first is `agents:shell`, a bare one.
    pub fn start(rig: &'a Rig, command: &Command) -> Self {
        let mut tmux = rig.program("tmux");
        tmux.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        tmux.args("-f /dev/null new-session -d -x 160 -y 150 -s agents -n shell".split(' '));
        Process::spawn(tmux.env("SHELL", "/bin/sh")).wait().success();
        Self(rig)
    }

    pub fn run(&self, args: &[&str]) -> String {
        Process::spawn(self.0.program("tmux").args(args)).wait().success()
    }

    pub fn open(&self, window: &str, command: &str) {
        self.run(&["new-window", "-d", "-t", "agents:", "-n", window, command]);
    }

    pub fn pid(&self, pane: &str) -> Pid {
        let pid = self.run(&["display-message", "-p", "-t", pane, "#{pane_pid}"]);
        Pid::from_raw(pid.trim().parse().unwrap()).unwrap()
    }

    #[track_caller]
    fn wait_for(&self, pane: &str, text: &str) -> String {
        wait_within(fake_discord::PATIENCE, text, || {
            let screen = self.run(&["capture-pane", "-p", "-J", "-S", "-", "-t", pane]);
            if screen.contains(text) { Ok(screen) } else { Err(screen.trim().to_owned()) }
        })
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        let _ = self.0.program("tmux").arg("kill-server").output();
    }
}

#[test]
fn a_pane_of_tmux_is_respawned_for_a_zombie_or_a_crash_and_left_alone_once_it_is_closed() {
    let rig = Rig::new();
    let (discord, bot) = (&rig.discord, rig.discord.add_account("bot"));
    let mut node = Command::new("node");
    node.env("API_URL", discord.api_url()).env("BOT_TOKEN", discord.token_of(bot));
    node.env("CANARY", discord.canary.to_string()).env("PROBES", discord.probes.to_string());
    let tmux = Tmux::start(&rig, node.env("NODE_PATH", installed("discordjs/node_modules")));
    tmux.open("ceo", &format!("echo starting; exec node {:?}", source(JS_BOT)));
    tmux.open("ceo-old", "sleep 3600");
    wait_until("the bot to log in", || discord.is_online(bot));

    rig.watch("bot", bot, "restart.tmux = 'agents:shell'");
    let doctor = rig.run(&["doctor"]);
    assert!(doctor.code == Some(1) && doctor.stdout.contains("a bare shell"), "{doctor:?}");
    rig.watch("bot", bot, "restart.tmux = 'agents:ceo'");
    assert!(rig.run(&["doctor"]).success().contains("remain-on-exit on"));

    rig.configure(TIMINGS);
    rig.configure("defaults.restart.grace = '15s'");
    let _daemon = rig.start();
    let first = tmux.pid("agents:ceo");
    break_with(&rig, bot, "hang");
    assert_rescued_once(&rig, bot);
    assert!(rig.status("bot")["memory_bytes"].as_u64() > Some(10 << 20));
    assert!(rig.run(&["logs", "bot"]).success().contains("\nstarting"));

    assert!(test_kill_process(first).is_err(), "the zombie lives on beside its successor");

    kill_process(tmux.pid("agents:ceo"), Signal::KILL).unwrap();
    rig.wait_for_listed(&["incidents"], "a rescue from the crash", |it| {
        it["phase"] == "rescued" && it["post_mortem"]["exit"] == "killed by SIGKILL"
    });

    let other = tmux.pid("agents:ceo-old");
    tmux.run(&["kill-window", "-t", "agents:=ceo"]);
    rig.wait_for_page("tmux agents:ceo is stopped");
    assert_eq!(tmux.pid("agents:ceo-old"), other);
}

#[test]
fn init_finds_ten_bots_in_tmux_and_asks_about_those_that_it_cannot_place() {
    let rig = Rig::new();
    let discord = &rig.discord;
    fs::remove_dir_all(rig.path("config")).unwrap();
    let mut canary = rig.command(&[]);
    let tmux = Tmux::start(&rig, canary.env_remove("DISCORD_TOKEN"));
    let bots = Vec::from_iter((0..10).map(|number| discord.add_bot(&format!("bot{number}"))));
    for (bot, window) in bots.iter().chain(&bots[9..]).zip(0..) {
        tmux.open(
            &format!("w{window}"),
            &format!("T={} exec sleep 3600", discord.token_of(bot.id)),
        );
    }
    discord.add_bot("stranger");
    rig.write("site/.env", format!("T={}", discord.token_of(discord.add_bot("edited").id)));
    let site = rig.path("site").display().to_string();
    tmux.run(&["new-window", "-d", "-t", "agents:20", "-c", &site, "sleep", "3600"]);

    let init = format!("{BINARY} init --api-url {}; echo ended $?; read _", discord.api_url());
    tmux.open("init", &init);
    let answer = |question: &str, keys: &str| {
        let screen = tmux.wait_for("agents:init", question);
        tmux.run(&["send-keys", "-t", "agents:init", keys, "Enter"]);
        screen
    };
    answer("Paste the token", &discord.token());
    let table = answer("Is that right", "bot9:plain:tmux=agents:w10 edited:-");
    assert!(table.contains("which? Its token is in tmux=agents:20\n"), "{table}");
    assert!(table.contains("which? Its token is in tmux=agents:w9 and tmux=agents:w10"), "{table}");
    answer("plain        tmux=agents:w10", "");
    answer("The two channels", "make");
    tmux.wait_for("agents:init", "it needs Manage Channels");
    discord.give_role(discord.canary, discord.add_role("builder", permission::MANAGE_CHANNELS));
    // Only root on a machine with systemd could have a service here.
    if rustix::process::geteuid().is_root() && fs::exists("/run/systemd/system").unwrap() {
        answer("Keep the canary running", "no");
    }
    let screen = tmux.wait_for("agents:init", "ended 0");
    println!("{}", screen.trim());
    assert!(screen.contains("Probes go to #probe-bot0, #probe-bot1,"), "{screen}");

    assert_eq!(screen.matches(" answered in ").count(), 10, "{screen}");
    let checked = rig.json(&["check"]);
    let panes = checked["bots"].as_array().unwrap().iter().map(|it| &it["restart"]["how"]["pane"]);
    let wanted = (0..9).chain([10]).map(|window| format!("agents:w{window}"));
    assert_eq!(Vec::from_iter(panes.map(|it| it.as_str().unwrap())), Vec::from_iter(wanted));
    assert!(!rig.run(&["doctor"]).stdout.contains("Make it private"));
}

#[test]
fn a_pane_of_tmux_that_exits_as_it_starts_pages_with_its_status_and_its_line() {
    let rig = Rig::new();
    let ceo = rig.discord.add_bot("ceo");
    let tmux = Tmux::start(&rig, &Command::new("sh"));
    tmux.open(
        "ceo",
        "test -e broken || exec sleep 3600; echo 'Error: no such port'; echo bye; exit 78",
    );
    rig.watch("ceo", ceo.id, "restart = { tmux = 'agents:ceo', grace = '1h' }");
    let _daemon = rig.start();
    rig.wait_for_listed(&["status"], "it to be seen and to answer", |it| {
        it["state"] == "healthy" && it["memory_bytes"].is_u64()
    });

    rig.write("broken", "");
    ceo.set(fake_discord::Behaviour::Deaf);
    assert_eq!(rig.run(&["restart", "ceo"]).code, Some(1));
    let page = rig.wait_for_page("it exits as it starts (exit 78)");
    assert!(page.contains("Error: no such port"), "{page}");
}
