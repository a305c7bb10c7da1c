//! A real agent framework with a mock model, watched by the real daemon.
//!
//! An agent is slow to start, so each framework's test is one story, told in these steps.

pub mod claude;
pub mod hermes;
pub mod jobs;
pub mod model;
pub mod openclaw;
pub mod pings;
mod refusal;
pub mod telegram;

use std::process::Command;
use std::time::{Duration, Instant};

use botcanary::config::{RecipeIds, recipe};
use botcanary::core::{ChannelId, UserId};
use fake_discord::{FakeDiscord, Message};
use serde_json::Value;
use snowflake::Snowflake;

use crate::support::{Process, Rig, Signal, wait_within};
pub use model::{Model, Mood};

/// Only a broken test reaches it.
pub const LONG: Duration = Duration::from_secs(600);

/// What `TimeoutStopSec` is to a unit.
const STOP_TIMEOUT: Duration = Duration::from_secs(15);

pub const NAME: &str = "agent";
pub const PROBE_FILE: &str = "probes/agent.toml";

/// Stands while the canary's restart command waits for the test to restart the agent.
const RESTART_FLAG: &str = "restart-asked";

pub struct Agent {
    process: Option<Process>,
    daemon: Option<Process>,
    pub rig: Rig,
    pub model: Model,
    pub id: UserId,
    /// Its account on Telegram, if it is [on both](Self::on_both).
    pub telegram_id: Option<i64>,
    preset: &'static str,
    command: fn(&Self) -> Command,
}

impl Agent {
    /// An account and a probe file. One miss confirms, and after its first the daemon probes only
    /// when it is asked to, or to verify a restart.
    pub fn new(preset: &'static str, command: fn(&Self) -> Command) -> Self {
        Self::in_rig(Rig::new(), preset, command)
    }

    pub fn in_rig(rig: Rig, preset: &'static str, command: fn(&Self) -> Command) -> Self {
        // A starting agent takes all the processor that it can get.
        rig.configure("discord.ready_timeout = '30s'");
        let id = rig.discord.add_account(preset);
        let flag = rig.path(RESTART_FLAG);
        let probe_file = format!(
            r#"preset = "{preset}"
            every = "24h"
            failures = 1
            [restart]
            command = ["sh", "-c", 'touch "$0"; while [ -e "$0" ]; do sleep 0.1; done', {flag:?}]
            timeout = "10m"
            grace = "10m""#
        );
        rig.watch(NAME, id, &probe_file);
        Self {
            process: None,
            daemon: None,
            rig,
            model: Model::start(),
            id,
            telegram_id: None,
            preset,
            command,
        }
    }

    /// The code block in `language` of the recipe that users are shown.
    pub fn recipe(&self, language: &str) -> String {
        let FakeDiscord { guild, probes: channel, canary, owner, .. } = self.rig.discord;
        let text = recipe(self.preset, &RecipeIds { guild, channel, canary, bot: self.id, owner });
        let (_, rest) = text.split_once(&format!("```{language}\n")).expect("no such block");
        rest.split_once("```").unwrap().0.to_owned()
    }

    /// Starts the agent, or stops and starts it as a supervisor would.
    pub fn start(&mut self) {
        self.stop();
        self.model.set(Mood::Healthy);
        self.launch();
    }

    pub fn stop(&mut self) {
        if let Some(mut old) = self.process.take()
            && old.is_running()
        {
            old.signal(Signal::TERM);
            let asked = Instant::now();
            until("the agent to stop", || !old.is_running() || asked.elapsed() > STOP_TIMEOUT);
        }
    }

    /// Starts the agent, whatever the model's mood, and waits until it has logged in.
    pub fn launch(&mut self) {
        let (sessions, polls) = (self.rig.discord.identifies(self.id), self.polls());
        self.process = Some(Process::spawn(&mut (self.command)(self)));
        self.rig.write("agent.pid", self.process.as_ref().unwrap().id().to_string());
        until("the agent to log in", || {
            assert!(self.process.as_mut().unwrap().is_running(), "the agent has ended");
            self.rig.discord.identifies(self.id) > sessions
                && (polls.is_none() || self.polls() > polls)
        });
    }

    /// Starts the daemon, anew if it runs, and waits for the end of its first probe.
    pub fn watch(&mut self, timeout: &str) -> Value {
        self.stop_daemon();
        let probes = if self.rig.path("state").exists() { self.history().len() } else { 0 };
        self.rig.amend(PROBE_FILE, &format!("timeout = {timeout:?}"));
        self.daemon = Some(self.rig.start());
        wait_within(LONG, "the first probe", || {
            self.history().into_iter().nth(probes).ok_or_else(String::new)
        })
    }

    /// Starts the daemon anew, with the agent's processes named, and `toml` laid over its file. Each
    /// of `siblings` gets the same file.
    pub fn watch_inside(&mut self, toml: &str, siblings: &[(&str, UserId)]) {
        self.stop_daemon();
        self.rig.amend(PROBE_FILE, "failures = 3\nrestart.pid_file = '../agent.pid'");
        self.rig.amend(PROBE_FILE, toml);
        for (name, id) in siblings {
            let file = format!("probes/{name}.toml");
            std::fs::copy(self.rig.path(PROBE_FILE), self.rig.path(&file)).unwrap();
            self.rig.amend(&file, &format!("bot = {id}"));
        }
        self.daemon = Some(self.rig.start());
    }

    pub fn has_its_cost_measured(&self) {
        wait_within(LONG, "the cost of a probe", || {
            let cost = self.rig.status(NAME)["probe_cost"].take();
            let is_right = cost["tokens"] == model::TOKENS && cost["cached"] == model::CACHED;
            (cost["is_measured"] == true && is_right).then_some(()).ok_or(cost.to_string())
        });
        println!("a probe's request has {} bytes", self.model.latest_request().to_string().len());
    }

    pub fn answers_its_owner(&self) {
        self.hears(&self.ask(self.id, self.rig.discord.general, "Hi"), "Hello.");
    }

    /// As the owner.
    pub fn ask(&self, bot: UserId, channel: ChannelId, text: &str) -> Message {
        self.rig.discord.say(self.rig.discord.owner, channel, &format!("<@{bot}> {text}")).unwrap()
    }

    #[track_caller]
    pub fn hears(&self, asked: &Message, reply: &str) {
        until(&format!("the reply {reply:?}"), || self.has_heard(asked, reply));
    }

    pub fn has_heard(&self, asked: &Message, reply: &str) -> bool {
        let places = [asked.channel, asked.id.thread()];
        let mut all = places.into_iter().flat_map(|it| self.rig.discord.messages(it));
        all.any(|one| one.id > asked.id && one.text().contains(reply))
    }

    /// Lets the commands of [`model::TASK`] end, or keeps the next ones from it.
    pub fn let_tasks_end(&self, may: bool) {
        let path = self.rig.write(model::FINISH, "");
        if !may {
            std::fs::remove_file(path).unwrap();
        }
    }

    pub fn is_asked_to_restart(&self) -> bool {
        self.rig.path(RESTART_FLAG).exists()
    }

    /// Plays the supervisor for the restart that the canary is about to ask for.
    pub fn restart_when_asked(&mut self) {
        until("the canary to restart the agent", || self.is_asked_to_restart());
        self.start();
        self.end_the_restart();
    }

    /// Lets the canary's restart command return.
    pub fn end_the_restart(&self) {
        std::fs::remove_file(self.rig.path(RESTART_FLAG)).unwrap();
    }

    /// The process that was started, unless it has ended.
    pub fn pid(&mut self) -> Option<u32> {
        self.process.as_mut().and_then(|process| process.is_running().then(|| process.id()))
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn reads_unproven_and_is_left_alone(&mut self) {
        assert_eq!(self.watch("5s")["outcome"], "deaf");
        self.rig.wait_for_state(NAME, "unproven");
        self.is_held_by("unproven");
        assert_eq!(self.model.latest_request(), Value::Null, "a probe reached the model");
        // With so short a timeout, it would mistake the agent's next start for a hang.
        self.stop_daemon();
    }

    pub fn answers_a_probe(&self) {
        self.model.set(Mood::Healthy);
        let probe = self.probe();
        assert_eq!(probe["outcome"], "answered", "{probe}");
    }

    pub fn is_restarted_and_verified_when_its_model_hangs(&mut self) {
        self.model.set(Mood::Hung);
        let probe = self.probe();
        assert_eq!(probe["outcome"], "silent", "{probe}");

        self.restart_when_asked();
        until("the restart to be verified", || {
            self.rig.list(&["incidents"]).iter().any(|incident| incident["phase"] == "rescued")
        });
        // A late answer may have done that, and have left a newer probe open.
        self.answers_a_probe();
    }

    pub fn gets_its_class_and_is_left_alone(&self, mood: Mood, class: &str) {
        self.model.set(mood);
        let probe = self.probe();
        assert!(probe["outcome"] == "error" && probe["class"] == class, "{mood:?} gave {probe}");
        assert_eq!(self.is_held_by("cause")["cause"], class);
    }

    /// The open incident, once `guard` holds back its restart.
    fn is_held_by(&self, guard: &str) -> Value {
        let held = |incident: &Value| incident["ended_at"].is_null() && incident["guard"] == guard;
        let incident =
            self.rig.wait_for_listed(&["incidents"], &format!("the guard {guard}"), held);
        assert!(!self.is_asked_to_restart(), "it was restarted: {incident}");
        incident
    }

    fn probe(&self) -> Value {
        let before = self.history().len();
        let said = self.rig.spawn(&["probe", NAME]).wait_within(LONG);
        wait_within(LONG, "the probe to be stored", || {
            self.history().into_iter().nth(before).ok_or_else(|| format!("{said:?}"))
        })
    }

    fn stop_daemon(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            daemon.stop().success();
        }
    }

    fn history(&self) -> Vec<Value> {
        self.rig.list(&["history", NAME])
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        claude::remove_reports(&self.rig.path(""));
        if std::thread::panicking() {
            for message in self.rig.discord.messages(self.rig.discord.probes) {
                eprintln!(
                    "{} {}: {}",
                    message.id.created().millis(),
                    message.author,
                    message.text()
                );
            }
        }
    }
}

/// The agent of `command`, with users, mounts and processes of its own. There, its home is `/mnt`.
pub fn in_a_container(agent: &Agent, command: &Command) -> Command {
    let mut unshare = agent.rig.program("unshare");
    unshare.args(["--map-root-user", "--pid", "--mount-proc", "--kill-child", "sh", "-ec"]);
    unshare.args([r#"mount --bind "$HOME" /mnt; cd /mnt; HOME=/mnt exec "$@""#, "sh"]);
    unshare.arg(command.get_program()).args(command.get_args());
    unshare.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    unshare
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_within(LONG, what, || holds().then_some(()).ok_or_else(String::new));
}
