//! What every subcommand needs: its options, the bot that they name, and a way to say no.

use std::time::Duration;

use super::Answer;
use crate::chat::button::{self, DURING, KEY, UNPROVEN};
use crate::chat::interaction::Interaction;
use crate::chat::outgoing::Outgoing;
use crate::chat::text::{name, paragraphs, plain};
use crate::chat::{Parts, insiders, respond};
use crate::config::{self, Change};
use crate::control::Overview;
use crate::core::{BotName, BotStatus, ChannelId, Command, Reply, State};
use crate::store::{self, Reader};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub parts: &'a Parts,
    pub interaction: &'a Interaction,
    /// Whether the person may know what the canary sees inside the agents.
    pub is_insider: bool,
}

/// Why nothing was done, and what to do instead.
#[derive(Debug)]
pub struct Refusal(String);

impl Refusal {
    pub fn new(markdown: impl Into<String>) -> Self {
        Self(markdown.into())
    }

    /// From words that are not ours, or that may repeat what was typed.
    pub fn plain(reason: &str) -> Self {
        Self(paragraphs(reason, 600))
    }

    /// The daemon's reply was not the one for a command that was carried out.
    pub fn of(reply: Reply) -> Self {
        match reply {
            Reply::Refused(reason) => Self::plain(&reason),
            _ => Self::new("The canary replied to another question. Its log tells what it did."),
        }
    }

    pub fn draft(self) -> Outgoing {
        Outgoing::say(format!("⛔ {}", self.0))
    }
}

impl Call<'_> {
    pub async fn command(&self, command: Command) -> Reply {
        self.parts.daemon.command(self.interaction.person.signature(), command).await
    }

    pub async fn change(&self, change: Change) -> Result<(), Refusal> {
        let changed = self.parts.daemon.change(self.interaction.person.signature(), change).await;
        changed.map_err(|reason| Refusal::plain(&reason))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Reader) -> Result<T, store::Error> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.parts.store.read(ask).await.map_err(|error| {
            // Anyone may ask, and the error names paths on the canary's machine.
            tracing::warn!(%error, "cannot read the store for a command");
            Refusal::new("The store cannot be read. `botcanary doctor` tells why, and the cure.")
        })
    }

    /// Says what is going on, until the reply takes its place.
    pub async fn meanwhile(&self, markdown: String) {
        let channel = self.parts.channel();
        let hint = format!("-# If this takes 15 minutes, the result goes to <#{channel}>.");
        let draft = Outgoing::say(format!("⏳ {markdown}\n{hint}"));
        if let Err(error) = respond::show(self.parts, self.interaction, &draft).await {
            tracing::debug!(%error, "cannot show a command's progress");
        }
    }

    /// As much of it as the person may know.
    pub async fn fleet(&self) -> Overview {
        let mut fleet = self.parts.daemon.status().await;
        if !self.is_insider {
            fleet.bots.iter_mut().for_each(insiders::withhold_from_status);
        }
        fleet
    }

    pub async fn bot(&self) -> Result<BotStatus, Refusal> {
        self.any_bot().await?.ok_or_else(|| Refusal::new("Name a bot, with the option `bot`."))
    }

    /// `None` if no bot was named.
    pub async fn any_bot(&self) -> Result<Option<BotStatus>, Refusal> {
        let bots = async || self.fleet().await.bots;
        let bot = match (self.interaction.option(KEY), self.interaction.option("bot")) {
            (Some(key), _) => {
                let bot = bots().await.into_iter().find(|bot| button::key(&bot.name) == key);
                bot.ok_or_else(|| Refusal::new("That bot is no longer watched."))?
            }
            (None, Some(typed)) => named(bots().await, typed)?,
            (None, None) => return Ok(None),
        };
        match self.interaction.option(DURING) {
            Some(trouble) if !is_still_in(&bot, trouble) => Err(Refusal::new(format!(
                "That button is out of date, so nothing was done: **{}** is {} now.",
                name(&bot.name),
                bot.state
            ))),
            _ => Ok(Some(bot)),
        }
    }

    /// An override that a change of the files has set aside belongs to no watched bot, so it is
    /// undone by its name as typed. If there is none, `unknown` stands.
    pub async fn forget(&self, undo: fn(BotName) -> Change, unknown: Refusal) -> Answer {
        let Some(bot) = self.interaction.option("bot").map(BotName::from) else {
            return Err(unknown);
        };
        self.change(undo(bot.clone())).await.map_err(|_| unknown)?;
        let bot = name(&bot);
        Ok(Outgoing::say(format!("🗑️ What was set aside for **{bot}** is forgotten.")))
    }

    /// The status of a bot that has just been changed.
    pub async fn status_of(&self, bot: &BotName) -> Result<BotStatus, Refusal> {
        let why = self.parts.daemon.why(bot.clone()).await;
        let gone = || Refusal::new(format!("**{}** is no longer watched.", name(bot)));
        Ok(why.ok_or_else(gone)?.status)
    }

    pub fn duration(&self, option: &str, usual: Duration) -> Result<Duration, Refusal> {
        let Some(typed) = self.interaction.option(option) else { return Ok(usual) };
        config::parse_duration(typed)
            .map_err(|why| Refusal::new(format!("`{option}` will not do: {}", plain(&why, 400))))
    }

    pub fn channel(&self) -> Result<Option<ChannelId>, Refusal> {
        let id = self.interaction.option("channel").map(str::parse).transpose();
        Ok(id.map_err(|_| Refusal::new("Pick `channel` from the list."))?.map(ChannelId))
    }

    /// From 1.
    pub fn page(&self) -> Result<usize, Refusal> {
        match self.interaction.option("page").map_or(Ok(1), str::parse) {
            Ok(page @ 1..) => Ok(page),
            _ => Err(Refusal::new("`page` is a number from 1 up.")),
        }
    }
}

/// Whether the trouble for which a button was made is still going on, and nobody has seen to it.
fn is_still_in(bot: &BotStatus, trouble: &str) -> bool {
    match trouble {
        UNPROVEN => bot.state == State::Unproven,
        _ => {
            bot.state != State::Starting && bot.incident.is_some_and(|id| id.to_string() == trouble)
        }
    }
}

/// In any letter case, since a phone's keyboard starts with a capital. A pasted mention will do.
fn named(mut bots: Vec<BotStatus>, typed: &str) -> Result<BotStatus, Refusal> {
    let folded = |bot: &BotStatus| bot.name.as_str().to_lowercase();
    let (wanted, id) = (typed.to_lowercase(), typed.trim_matches(['<', '@', '!', '>']));
    let only = |mut places: Vec<usize>| places.pop().filter(|_| places.is_empty());
    let places = bots.iter().enumerate().filter(|(_, bot)| bot.bot.to_string() == id);
    let mentioned = only(places.map(|(place, _)| place).collect());
    if let Some(place) = bots.iter().position(|bot| folded(bot) == wanted).or(mentioned) {
        return Ok(bots.swap_remove(place));
    }
    let hint = match config::nearest(typed, bots.iter().map(|bot| bot.name.as_str())) {
        Some(bot) => format!("Did you mean **{}**?", name(&bot.into())),
        None => "`/canary status` lists them.".to_owned(),
    };
    Err(Refusal::new(format!("No bot is called “{}”. {hint}", plain(typed, 64))))
}
