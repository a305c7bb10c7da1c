//! What can go wrong with Discord. No error holds a token or a URL.

use std::time::Duration;

use serenity::constants::close_codes;

use crate::core::{ChannelId, span};
use crate::http;

/// The one close code that serenity does not name.
const INVALID_API_VERSION: u16 = 4012;

/// A REST request failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error, miette::Diagnostic)]
pub enum Error {
    #[error("cannot reach Discord: {0}")]
    Http(#[from] http::Error),
    /// `code` is Discord's own, which an HTML error page lacks.
    #[error("Discord answered HTTP {status}: {message}")]
    Status { status: u16, code: Option<u32>, message: String },
    #[error("Discord's rate limit would hold the request for more than {}", span(*.0))]
    RateLimited(Duration),
    #[error(
        "not sent: Discord has refused too many of our requests in 10 minutes, and would ban this \
         address. Run `botcanary doctor`"
    )]
    Braked,
    #[error("cannot read Discord's response: {0}")]
    Unreadable(String),
    #[error("{0} is no channel of a server")]
    NotInServer(ChannelId),
}

impl Error {
    pub const UNKNOWN_MEMBER: u32 = 10_007;
    pub const UNKNOWN_MESSAGE: u32 = 10_008;
    pub const UNKNOWN_USER: u32 = 10_013;
    /// The cap on edits of messages that are older than an hour.
    pub const TOO_MANY_OLD_EDITS: u32 = 30_046;
    /// Discord archives a quiet thread, edits or not. It then takes no edit until a post reopens it.
    pub const ARCHIVED: u32 = 50_083;

    pub fn status(&self) -> Option<u16> {
        if let Self::Status { status, .. } = self { Some(*status) } else { None }
    }

    pub fn code(&self) -> Option<u32> {
        if let Self::Status { code, .. } = self { *code } else { None }
    }

    /// Whether the same request may work later, with nothing mended on our side.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Http(http::Error::Tls(_)) | Self::NotInServer(_) => false,
            // Without a code it came from something in front of Discord, such as Cloudflare.
            Self::Status { status: 403, code: None, .. } => true,
            Self::Status { status, .. } => matches!(status, 408 | 429 | 500..),
            _ => true,
        }
    }
}

/// Trying again cannot help. Each says what to mend.
#[derive(Clone, Debug, PartialEq, thiserror::Error, miette::Diagnostic)]
pub enum Fatal {
    #[error(
        "Discord refused the token. In the developer portal open Bot and press Reset Token, then \
         put the new one in DISCORD_TOKEN or the token file"
    )]
    Token,
    #[error(
        "the Message Content intent is off, so Discord would close the gateway with 4014. In the \
         developer portal open Bot, switch on Message Content Intent, and save"
    )]
    Intent,
    #[error(
        "Discord wants this bot to use shards (close {0}), so it is in very many servers. Give the \
         canary a bot account of its own"
    )]
    Shards(u16),
    #[error(
        "Discord no longer accepts this gateway version or these intents (close {0}). Update \
         botcanary"
    )]
    Outdated(u16),
    #[error(
        "the canary cannot see the channel {0}. Check discord.channel, invite the canary \
         (`botcanary invite`), and give it View Channel there"
    )]
    Channel(ChannelId),
    #[error("{0} is no channel of a server. Set discord.channel to the id of a text channel")]
    NotInServer(ChannelId),
    #[error("{0}")]
    Tls(http::Error),
}

impl Fatal {
    pub(super) fn from_close(code: u16) -> Option<Self> {
        match code {
            close_codes::AUTHENTICATION_FAILED => Some(Self::Token),
            close_codes::INVALID_SHARD | close_codes::SHARDING_REQUIRED => Some(Self::Shards(code)),
            INVALID_API_VERSION | close_codes::INVALID_GATEWAY_INTENTS => {
                Some(Self::Outdated(code))
            }
            close_codes::DISALLOWED_GATEWAY_INTENTS => Some(Self::Intent),
            _ => None,
        }
    }

    /// The faults that are fatal whatever was asked for.
    pub(crate) fn from_rest(error: &Error) -> Option<Self> {
        match error {
            Error::Status { status: 401, .. } => Some(Self::Token),
            Error::Http(tls @ http::Error::Tls(_)) => Some(Self::Tls(tls.clone())),
            _ => None,
        }
    }
}
