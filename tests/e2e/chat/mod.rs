//! The canary as people meet it in chat.

mod access;
mod alerts;
mod board;
mod cards;
mod commands;
mod inside;
mod logs;
mod many;
mod night;
mod pauses;
mod quotes;
mod rollback;
mod servers;
mod telegram;
mod terminal;

use std::time::Duration;

use botcanary::core::UserId;
use fake_discord::{Behaviour, Bot, Interaction, Limits, Message, PATIENCE};
use regex::Regex;
use serde_json::Value;

use crate::support::{CALM, Process, Rig};

/// A busy machine must not fail a test by missing Discord's 3 s.
const LIMITS: Limits = Limits { acknowledge_within: PATIENCE, ..Limits::REHEARSAL };

/// For a bot whose incident stays open until somebody acts.
const PATIENT: &str = "restart.patience = '1h'\nrestart.grace = '1m'";

fn rig() -> Rig {
    let rig = Rig::new();
    rig.discord.set_limits(LIMITS);
    rig
}

impl Rig {
    /// Starts the daemon, and waits for its command and for the first answer of each of `bots`.
    async fn open(&self, bots: &[&str]) -> Process {
        let daemon = self.start();
        self.discord.wait_until("/canary", |discord| !discord.commands().is_empty()).await;
        bots.iter().for_each(|bot| drop(self.wait_for_outcome(bot, "answered")));
        daemon
    }

    fn send(&self, person: UserId, command: &str, options: Value) -> Interaction {
        self.discord.slash(person, &format!("canary {command}"), options).send()
    }

    /// The last word on a command of the owner's.
    async fn ask(&self, command: &str, options: Value) -> Message {
        self.outcome(&self.send(self.discord.owner, command, options)).await
    }

    /// The last word on a button.
    async fn click(&self, person: UserId, message: &Message, label: &str) -> Message {
        assert!(message.buttons().contains(&label), "no {label} on\n{}", reading(message));
        self.outcome(&self.discord.press(person, message, label).send()).await
    }

    async fn outcome(&self, interaction: &Interaction) -> Message {
        interaction.reply().await;
        let last = |_: &_| interaction.original().filter(|reply| !reply.content.starts_with('⏳'));
        let reply = self.discord.wait_for("the outcome of a command", last).await;
        assert!(reply.is_ephemeral() && reply.pinged.is_empty(), "{reply:?}");
        reply
    }

    /// Waits for a message in the alerts channel.
    async fn posted(&self, fragment: &str) -> Message {
        self.discord.wait_for_message(self.discord.alerts, fragment).await
    }

    fn all_posted(&self, fragment: &str) -> Vec<Message> {
        let mut messages = self.discord.messages(self.discord.alerts);
        messages.retain(|message| message.text().contains(fragment));
        messages
    }

    /// Makes a [`PATIENT`] bot a zombie, and returns its card once a guard holds it.
    async fn strike(&self, bot: &Bot) -> Message {
        bot.set(Behaviour::Silent);
        self.wait_for_incident(&bot.name, "held");
        self.posted(&format!("{} is stuck", bot.name)).await
    }

    /// Waits for a new message that pings somebody.
    async fn paged(&self) -> Message {
        let page = |_: &_| self.all_posted("").into_iter().find(|one| !one.pinged.is_empty());
        self.discord.wait_for("a page", page).await
    }

    fn age_messages_at_once(&self) {
        self.discord.set_limits(Limits { old_after: Duration::ZERO, edits_when_old: 0, ..LIMITS });
    }
}

/// A message and its buttons, without what differs from run to run.
fn reading(message: &Message) -> String {
    let buttons: String = message.buttons().iter().map(|label| format!("[{label}]")).collect();
    let varying = [
        (r"<t:\d+:(\w)>", "<time:$1>"),
        (r"\d{17,}", "ID"),
        (r"\b[\d.]+ (ms|s)\b", "MOMENTS"),
        (r"127\.0\.0\.1:\d+", "FAKE"),
    ];
    let text = format!("{}\n{buttons}", message.text());
    varying.iter().fold(text.trim_end().to_owned(), |text, (pattern, name)| {
        Regex::new(pattern).unwrap().replace_all(&text, *name).into_owned()
    })
}
