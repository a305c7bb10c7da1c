//! Where the demo plays: a stand-in for one platform, with the scripted bots on it.

use std::io;
use std::time::Duration;

use fake_discord::FakeDiscord;
use fake_telegram::FakeTelegram;
use regex::{Captures, Regex};

use crate::core::Time;

/// The place of each is its index in a venue.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ceo,
    Docs,
    Ops,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Ceo, Self::Docs, Self::Ops];

    pub fn name(self) -> &'static str {
        ["ceo", "docs", "ops"][self as usize]
    }

    /// How long it takes to answer.
    fn delay(self) -> Duration {
        Duration::from_millis([150, 450, 250][self as usize])
    }
}

pub enum Act {
    Healthy,
    /// It hears, and ends no turn.
    Silent,
    Deaf,
    Says(&'static str),
}

/// A message of the canary's, without its markup, much as the platform's app would show it.
pub struct Note {
    pub text: String,
    pub buttons: Vec<String>,
    pub wakes: bool,
}

pub trait Venue {
    fn name(&self) -> &'static str;
    /// Its section of `botcanary.toml`.
    fn section(&self) -> String;
    /// The variable for the canary's token, and its value.
    fn token(&self) -> (&'static str, String);
    /// The lines of a bot's file that name it, and restart it.
    fn bot_lines(&self, role: Role) -> String;
    fn direct(&self, role: Role, act: Act);
    fn restarts(&self, role: Role) -> usize;
    /// The first probe that it was sent, and its answer.
    fn first_exchange(&self, role: Role) -> Option<[String; 2]>;
    /// The cards and pages, without the board.
    fn notes(&self) -> Vec<Note>;
}

pub struct OnDiscord(FakeDiscord, [fake_discord::Bot; 3]);

impl OnDiscord {
    pub fn start() -> io::Result<Self> {
        let discord = FakeDiscord::start()?;
        let bots = Role::ALL.map(|role| discord.add_bot(role.name()));
        Ok(Self(discord, bots))
    }

    fn as_shown(&self, message: &fake_discord::Message) -> String {
        let mut text = message.text().replace(&format!("<@{}>", self.0.owner), "@you");
        for bot in &self.1 {
            text = text.replace(&format!("<@{}>", bot.id), &format!("@{}", bot.name));
        }
        let markup =
            Regex::new(r" \(<t:\d+:R>\)|<t:(\d+)(?::\w)?>|\\(.)|\]\(<?http[^)]*\)|\*\*|-# |[`\[]");
        let plain = |found: &Captures| match (found.get(1), found.get(2)) {
            (Some(seconds), _) => {
                let time = Time::from_millis(seconds.as_str().parse().unwrap_or(0) * 1_000);
                time.utc().format("%R").to_string()
            }
            (_, escaped) => escaped.map_or("", |escaped| escaped.as_str()).to_owned(),
        };
        markup.map(|markup| markup.replace_all(&text, plain).into_owned()).unwrap_or(text)
    }
}

impl Venue for OnDiscord {
    fn name(&self) -> &'static str {
        "Discord"
    }

    fn section(&self) -> String {
        let (FakeDiscord { probes, alerts, .. }, api_url) = (&self.0, self.0.api_url());
        format!("[discord]\napi_url = {api_url:?}\nchannel = {probes}\nalerts = {alerts}")
    }

    fn token(&self) -> (&'static str, String) {
        ("DISCORD_TOKEN", self.0.token())
    }

    fn bot_lines(&self, role: Role) -> String {
        let bot = &self.1[role as usize];
        format!("bot = {}\nrestart.webhook = {:?}", bot.id, bot.restart_url())
    }

    fn direct(&self, role: Role, act: Act) {
        use fake_discord::Behaviour;
        self.1[role as usize].set_delay(role.delay()).set(match act {
            Act::Healthy => Behaviour::Healthy,
            Act::Silent => Behaviour::Silent,
            Act::Deaf => Behaviour::Deaf,
            Act::Says(text) => Behaviour::Says(text.into()),
        });
    }

    fn restarts(&self, role: Role) -> usize {
        self.1[role as usize].restarts()
    }

    fn first_exchange(&self, role: Role) -> Option<[String; 2]> {
        let (bot, talk) = (self.1[role as usize].id, self.0.messages(self.0.probes));
        let probe = talk.iter().find(|message| message.pinged.users.contains(&bot))?;
        let answer = talk.iter().find(|message| message.author == bot)?;
        Some([probe, answer].map(|message| self.as_shown(message)))
    }

    fn notes(&self) -> Vec<Note> {
        let notes = self.0.messages(self.0.alerts).into_iter().filter(|it| !it.pinned);
        let note = |message: fake_discord::Message| Note {
            text: self.as_shown(&message),
            buttons: message.buttons().into_iter().map(String::from).collect(),
            wakes: !message.pinged.is_empty(),
        };
        notes.map(note).collect()
    }
}

/// Each bot has a probe group of its own, since first probes in one group are three seconds apart.
pub struct OnTelegram(FakeTelegram, [(fake_telegram::Bot, i64); 3]);

impl OnTelegram {
    pub fn start() -> io::Result<Self> {
        let telegram = FakeTelegram::start()?;
        let bots = Role::ALL.map(|role| {
            let bot = telegram.add_bot(&format!("{}_bot", role.name()));
            let group = telegram.add_group(role.name());
            telegram.promote(group, telegram.canary);
            telegram.join(group, bot.set_guarded(true).id);
            (bot, group)
        });
        Ok(Self(telegram, bots))
    }
}

impl Venue for OnTelegram {
    fn name(&self) -> &'static str {
        "Telegram"
    }

    fn section(&self) -> String {
        let (FakeTelegram { probes, alerts, owner, .. }, api_url) = (&self.0, self.0.api_url());
        format!(
            "[telegram]\napi_url = {api_url:?}\nchat = {probes}\nalerts = {alerts}\n\
             operators = [{owner}]"
        )
    }

    fn token(&self) -> (&'static str, String) {
        ("TELEGRAM_TOKEN", self.0.token())
    }

    fn bot_lines(&self, role: Role) -> String {
        let (bot, group) = &self.1[role as usize];
        let (name, restart) = (&bot.name, bot.restart_url());
        format!("telegram = \"@{name}\"\nchannel = {group}\nrestart.webhook = {restart:?}")
    }

    fn direct(&self, role: Role, act: Act) {
        use fake_telegram::Behaviour;
        self.1[role as usize].0.set_delay(role.delay()).set(match act {
            Act::Healthy => Behaviour::Healthy,
            Act::Silent => Behaviour::Silent,
            Act::Deaf => Behaviour::Deaf,
            Act::Says(text) => Behaviour::Says(text.into()),
        });
    }

    fn restarts(&self, role: Role) -> usize {
        self.1[role as usize].0.restarts()
    }

    fn first_exchange(&self, role: Role) -> Option<[String; 2]> {
        let (bot, group) = &self.1[role as usize];
        let talk = self.0.messages(*group);
        let first = |author| Some(talk.iter().find(|it| it.from == author)?.text.clone());
        Some([first(self.0.canary)?, first(bot.id)?])
    }

    fn notes(&self) -> Vec<Note> {
        let board = Vec::from_iter(self.0.pinned(self.0.alerts).iter().map(|it| it.id));
        let notes = self.0.messages(self.0.alerts).into_iter().filter(|it| !board.contains(&it.id));
        let note = |message: fake_telegram::Message| Note {
            buttons: message.labels().into_iter().map(String::from).collect(),
            wakes: !message.silent,
            text: message.text,
        };
        notes.map(note).collect()
    }
}
