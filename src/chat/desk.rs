//! What the tasks need of a platform. Each platform has one desk, with its own queues, so that the
//! outage of one holds up nothing on the other.

use super::outgoing::{Audience, Outgoing};
use super::scope::Scope;
use super::{Parts, discord, telegram};
use crate::config::Config;
use crate::core::{BotStatus, ChannelId, MessageRef};
use crate::discord::Error as DiscordError;
use crate::telegram::{Error as TelegramError, Priority};

pub enum Desk {
    Discord(Box<discord::Desk>),
    Telegram(telegram::Desk),
}

/// What a platform's section of the config says.
pub struct Rooms {
    pub probes: ChannelId,
    pub alerts: Option<ChannelId>,
    pub operators: Vec<u64>,
}

impl Rooms {
    /// Where the board, cards and alerts go.
    pub fn alerts(&self) -> ChannelId {
        self.alerts.unwrap_or(self.probes)
    }
}

/// The notes in the store.
pub struct Keys {
    pub outbox: &'static str,
    pub cards: &'static str,
    pub board: &'static str,
    pub digest: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Discord(#[from] DiscordError),
    #[error(transparent)]
    Telegram(#[from] TelegramError),
}

/// What an error means for the message that it was about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// The same may work later.
    Passing,
    /// It has been deleted.
    Gone,
    /// It is too old for more edits, for now.
    Aged,
    /// It takes no more edits.
    Frozen,
    /// The platform will never take it.
    Malformed,
    /// Somebody must mend a right or a setting.
    Refused,
}

impl Error {
    pub fn fate(&self) -> Fate {
        match self {
            Self::Discord(error) => discord::fate(error),
            Self::Telegram(error) => telegram::fate(error),
        }
    }

    pub fn is_passing(&self) -> bool {
        self.fate() == Fate::Passing
    }
}

impl Desk {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Discord(_) => "Discord",
            Self::Telegram(_) => "Telegram",
        }
    }

    pub fn keys(&self) -> Keys {
        match self {
            Self::Discord(_) => discord::KEYS,
            Self::Telegram(_) => telegram::KEYS,
        }
    }

    /// No reload takes a section away, so it has one.
    pub fn rooms(&self, config: &Config) -> Rooms {
        let section = match self {
            Self::Discord(_) => {
                config.discord.as_ref().map(|it| (it.channel, it.alerts, &it.operators))
            }
            Self::Telegram(_) => {
                config.telegram.as_ref().map(|it| (it.chat, it.alerts, &it.operators))
            }
        };
        match section {
            Some((probes, alerts, all)) => Rooms { probes, alerts, operators: all.clone() },
            None => Rooms { probes: ChannelId(0), alerts: None, operators: Vec::new() },
        }
    }

    /// The id that `channel` has now.
    pub fn current(&self, channel: ChannelId) -> ChannelId {
        match self {
            Self::Discord(_) => channel,
            Self::Telegram(desk) => desk.api.current(channel),
        }
    }

    /// How often the board may be edited in a minute. In Telegram's groups, cards and replies must
    /// find room beside it.
    pub fn edits_of_the_board(&self) -> usize {
        if matches!(self, Self::Telegram(_)) { 6 } else { 60 }
    }

    /// How much of a full body a title and a footer take away.
    pub fn frame(&self) -> usize {
        if matches!(self, Self::Telegram(_)) { telegram::render::FRAME } else { 0 }
    }

    /// Whether a second post under one nonce hands back the first message.
    pub fn knows_nonces(&self) -> bool {
        matches!(self, Self::Discord(_))
    }

    pub async fn post(
        &self,
        channel: ChannelId,
        (draft, nonce): (&Outgoing, &str),
        priority: Priority,
    ) -> Result<MessageRef, Error> {
        let message = match self {
            Self::Discord(desk) => desk.post(channel, draft, nonce).await?,
            Self::Telegram(desk) => desk.post(channel, draft, None, priority).await?,
        };
        Ok(MessageRef { channel: self.current(channel), message })
    }

    pub async fn edit(
        &self,
        at: MessageRef,
        draft: &Outgoing,
        priority: Priority,
    ) -> Result<(), Error> {
        match self {
            Self::Discord(desk) => Ok(desk.edit(at, draft).await?),
            Self::Telegram(desk) => Ok(desk.edit(at, draft, priority).await?),
        }
    }

    pub async fn delete(&self, at: MessageRef) -> Result<(), Error> {
        match self {
            Self::Discord(desk) => Ok(desk.rest.delete(at.channel, at.message).await?),
            Self::Telegram(desk) => Ok(desk.delete(at).await?),
        }
    }

    pub async fn pin(&self, at: MessageRef) -> Result<(), Error> {
        match self {
            Self::Discord(desk) => Ok(desk.rest.pin(at.channel, at.message).await?),
            Self::Telegram(desk) => Ok(desk.pin(at).await?),
        }
    }

    /// Whom a page pings.
    pub async fn audience(&self, parts: &Parts) -> Audience {
        match self {
            Self::Discord(desk) => desk.audience(parts).await,
            Self::Telegram(_) => telegram::audience(&parts.rooms().operators),
        }
    }

    /// The operators' own chats with the canary. On Telegram, such a chat has its person's id.
    pub fn private_chats(&self, rooms: &Rooms) -> Vec<ChannelId> {
        match self {
            Self::Discord(_) => Vec::new(),
            Self::Telegram(_) => telegram::audience(&rooms.operators)
                .users
                .iter()
                .map(|it| ChannelId(it.0))
                .collect(),
        }
    }

    /// Keeps the platform's menu of our commands.
    pub async fn register(&self, parts: &Parts) {
        match self {
            Self::Discord(desk) => desk.register(parts).await,
            Self::Telegram(desk) => desk.register(parts).await,
        }
    }

    /// What those who read the alerts channel may be told.
    pub async fn scope(&self, rooms: &Rooms, fleet: &[BotStatus]) -> Scope {
        match self {
            Self::Discord(desk) => desk.scope_of_alerts(rooms, fleet).await,
            Self::Telegram(_) => Scope::default(),
        }
    }

    /// Whether the probe channel may be told all that the alerts channel is.
    pub fn is_one_circle(&self, config: &Config) -> bool {
        match self {
            _ if config.discord.is_some() && config.telegram.is_some() => false,
            Self::Discord(desk) => desk.territory.is_all_home(),
            Self::Telegram(_) => true,
        }
    }
}
