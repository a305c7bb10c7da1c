//! A real agent that is on Discord and on Telegram at once, with a file for each and one service.

use std::fs;
use std::process::Command;

use botcanary::core::{PING, PONG};
use fake_telegram::Message;
use serde_json::Value;

use super::{Agent, LONG, NAME, PROBE_FILE, until};
use crate::support::{Rig, wait_within};

/// The name of its file for Telegram.
pub const TWIN: &str = "agent-tg";
pub const USERNAME: &str = "agent_bot";

impl Agent {
    /// As [`Agent::new`]. `install` and `configure` then set it up for both platforms.
    pub fn on_both(preset: &'static str, command: fn(&Self) -> Command) -> Self {
        let mut agent = Self::in_rig(Rig::on_both(), preset, command);
        agent.rig.configure("telegram.ready_timeout = '30s'");
        agent.telegram_id = Some(agent.rig.telegram().add_account(USERNAME));
        agent.write_twin();
        agent
    }

    /// Gives its file for Telegram all that its file for Discord has.
    fn write_twin(&self) {
        let text = fs::read_to_string(self.rig.path(PROBE_FILE)).unwrap();
        let mut table: toml::Table = text.parse().unwrap();
        table.remove("bot");
        self.rig.watch_telegram(TWIN, USERNAME, &table.to_string());
    }

    /// Lays `toml` over both of its files.
    pub fn amend_both(&self, toml: &str) {
        self.rig.amend(PROBE_FILE, toml);
        self.write_twin();
    }

    pub fn admit_on_both(&self) {
        for name in [NAME, TWIN] {
            self.rig.run(&["admit", self.preset, name]).success();
        }
    }

    /// As [`Agent::watch_inside`], and waits until it has answered on each.
    pub fn watch_both(&mut self, toml: &str) {
        self.amend_both("failures = 3\nrestart.pid_file = '../agent.pid'");
        self.amend_both(toml);
        self.watch_inside(toml, &[]);
        for name in [NAME, TWIN] {
            until("an answer", || self.rig.outcomes(name).iter().any(|it| it == "answered"));
        }
    }

    /// How often it has asked for updates, if it is on Telegram.
    pub(super) fn polls(&self) -> Option<u64> {
        self.telegram_id.map(|id| self.rig.telegram().polls(id))
    }

    /// As the owner, in their private chat.
    pub fn whisper(&self, text: &str) -> Message {
        let telegram = self.rig.telegram();
        telegram.whisper(telegram.owner, self.telegram_id.unwrap(), text).unwrap()
    }

    #[track_caller]
    pub fn hears_in_private(&self, asked: &Message, reply: &str) {
        let (telegram, bot) = (self.rig.telegram(), self.telegram_id.unwrap());
        until(&format!("the reply {reply:?}"), || {
            let all = telegram.transcript_with(telegram.owner, bot);
            all.iter().any(|it| it.id > asked.id && it.text.contains(reply))
        });
    }

    /// Its latest incident on Telegram, once that `suits`.
    #[track_caller]
    pub fn incident_on_telegram(&self, what: &str, suits: impl Fn(&Value) -> bool) -> Value {
        wait_within(LONG, what, || {
            let latest = self.rig.list(&["incidents"]).into_iter().rfind(|it| it["bot"] == TWIN);
            let latest = latest.unwrap_or_default();
            if suits(&latest) { Ok(latest) } else { Err(latest.to_string()) }
        })
    }
}

/// Pings a guard as the canary would before it has a message to reply to, and returns its answer.
pub fn ping_guard(rig: &Rig) -> Message {
    let telegram = rig.telegram();
    let text = format!("/canary@{USERNAME} {PING}");
    let ping = telegram.say(telegram.canary, telegram.probes, &text).unwrap();
    wait_within(LONG, "the guard's reply", || {
        let mut all = telegram.transcript(telegram.probes).into_iter();
        all.find(|it| it.reply_to == Some(ping.id) && it.text == PONG).ok_or_else(String::new)
    })
}
