//! The seam for chat platforms. A link is the canary's connection to one of them, and each bot
//! belongs to a link. The ids of accounts, channels and messages mean something only on their link.

use std::time::Duration;

use crate::base::{ChannelId, LinkName, MessageId, MessageRef, Said, Time, UserId};

#[derive(Clone, Debug, PartialEq)]
pub struct LinkSettings {
    /// What people call the platform.
    pub name: LinkName,
    pub tells: LinkTells,
    /// How far apart probes go out when many are due at once: in all, and in one channel.
    pub apart: Duration,
    pub apart_in_a_channel: Duration,
    /// Set if a switch that the canary cannot read hides all bots from it: a sentence on what to check.
    pub hidden_switch: Option<&'static str>,
}

/// What a platform can tell the canary, beside what bots and people write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkTells {
    /// Whether the canary's own messages come back to it. Then a miss counts only if its probe did.
    pub echo: bool,
    /// Whether a channel's history can be read. Then a miss counts only if its probe stands there.
    pub history: bool,
    /// Whether typing or reactions are seen. Without them, any miss may be a long task.
    pub typing: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinkEvent {
    /// A new session began, with the canary's own account. Nothing from before it is replayed.
    Ready {
        canary: UserId,
    },
    /// The connection was lost, or an attempt to connect failed.
    Lost {
        reason: String,
    },
    /// It is lost until a person acts, and the reason says how.
    Refused {
        reason: String,
    },
    /// The session was resumed, and what it missed has been replayed.
    Resumed,
    /// Events were dropped on our side, because a queue was full.
    Overflow,
    /// A message was created or edited. It may be a repeat, and may come out of order.
    Message(Message),
    /// A message was deleted, by its author or by somebody else. It may never have been heard.
    Deleted {
        channel: ChannelId,
        message: MessageId,
    },
    Receipt(Receipt),
}

/// What a bot or a person wrote. A platform's own notices, such as "started a thread", are none.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: MessageId,
    pub channel: ChannelId,
    /// The channel that `channel` is a thread of, if it is known to be a thread.
    pub parent: Option<ChannelId>,
    /// The message from which `channel` was started, if it is a thread.
    pub thread_of: Option<MessageId>,
    pub author: UserId,
    /// Whether the author is a bot or a webhook rather than a person.
    pub automated: bool,
    /// All the text that it shows.
    pub text: Said,
    /// Whether it has a file, a sticker or a picture.
    pub has_media: bool,
    /// These two are by the platform's clock.
    pub created: Time,
    pub edited: Option<Time>,
    /// The accounts that it addresses.
    pub mentions: Vec<UserId>,
    /// The [`Mention::nonce`](super::Mention::nonce) that it was posted with, if the platform says.
    pub nonce: Option<String>,
}

/// A message's place in time. Stamps order the messages of all channels, which ids alone may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub created: Time,
    pub id: MessageId,
}

impl Message {
    /// When it took this form, by the platform's clock.
    pub fn written(&self) -> Time {
        self.edited.unwrap_or(self.created)
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { created: self.created, id: self.id }
    }

    pub fn place(&self) -> MessageRef {
        MessageRef { channel: self.channel, message: self.id }
    }
}

/// A sign that somebody has seen something: typing, or a reaction.
#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub user: UserId,
    pub channel: ChannelId,
    /// The message from which `channel` was started, if it is a thread.
    pub thread_of: Option<MessageId>,
    /// The message that was reacted to, or `None` for typing.
    pub message: Option<MessageId>,
    /// Whether the reaction is [`PONG`](super::PONG).
    pub is_pong: bool,
}
