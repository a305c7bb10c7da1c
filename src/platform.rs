//! The chat platforms, as the agents' own files and records name them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::core::{BotSettings, ChannelId, UserId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Platform {
    #[default]
    Discord,
    Telegram,
}

impl Platform {
    pub const ALL: [Self; 2] = [Self::Discord, Self::Telegram];

    /// That of a probe channel. Only Telegram's groups have ids below zero.
    pub fn of(channel: ChannelId) -> Self {
        if channel.0.cast_signed() < 0 { Self::Telegram } else { Self::Discord }
    }

    /// That of the number in a token. Telegram's have 52 bits at most, and Discord's have more.
    pub fn of_account(account: UserId) -> Self {
        if account.0 >> 52 == 0 { Self::Telegram } else { Self::Discord }
    }

    pub fn named(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.key() == key)
    }

    /// What all three agents call it in their keys and their folders.
    pub const fn key(self) -> &'static str {
        match self {
            Self::Discord => "discord",
            Self::Telegram => "telegram",
        }
    }

    /// Where all three agents look for their token.
    pub const fn token_variable(self) -> &'static str {
        match self {
            Self::Discord => "DISCORD_BOT_TOKEN",
            Self::Telegram => "TELEGRAM_BOT_TOKEN",
        }
    }

    /// What moves the folder of Claude Code's plugin.
    pub const fn state_variable(self) -> &'static str {
        match self {
            Self::Discord => "DISCORD_STATE_DIR",
            Self::Telegram => "TELEGRAM_STATE_DIR",
        }
    }

    pub const fn other(self) -> Self {
        match self {
            Self::Discord => Self::Telegram,
            Self::Telegram => Self::Discord,
        }
    }

    pub fn has(self, bot: &BotSettings) -> bool {
        Self::of(bot.channel) == self
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discord => "Discord",
            Self::Telegram => "Telegram",
        })
    }
}

/// A channel's id as its platform writes it.
pub fn written(channel: ChannelId) -> String {
    channel.0.cast_signed().to_string()
}

/// The inverse of [`written`].
pub fn channel(text: &str) -> Option<ChannelId> {
    text.parse().ok().map(|id: i64| ChannelId(id.cast_unsigned()))
}
