//! A type for each kind of id and name, so that one cannot stand in for another.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Time;

/// Discord's ids. They travel as strings in JSON, where a number of this size would be rounded.
macro_rules! snowflakes {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Snowflake).map(Self)
            }
        }
    )*};
}

snowflakes!(
    /// A person or a bot account.
    UserId,
    RoleId,
    /// A channel or a thread.
    ChannelId,
    MessageId,
    /// A server.
    GuildId
);

struct Snowflake;

impl Visitor<'_> for Snowflake {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Discord id")
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<u64, E> {
        Ok(id)
    }

    fn visit_str<E: de::Error>(self, id: &str) -> Result<u64, E> {
        id.parse().map_err(E::custom)
    }
}

impl MessageId {
    const EPOCH: i64 = 1_420_070_400_000;

    /// When Discord created the message, by Discord's clock.
    pub fn created(self) -> Time {
        Time::from_millis((self.0 >> 22).cast_signed() + Self::EPOCH)
    }

    /// The lowest id that Discord could give out at `time`.
    pub fn first_at(time: Time) -> Self {
        Self((time.millis() - Self::EPOCH).max(0).cast_unsigned() << 22)
    }

    /// A thread that is started from a message takes that message's id.
    pub fn thread(self) -> ChannelId {
        ChannelId(self.0)
    }
}

/// Where a message is, which with the server's id is enough to link to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageRef {
    pub channel: ChannelId,
    pub message: MessageId,
}

/// Our own ids, which count up from 1.
macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(
            Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        pub struct $name(pub u64);

        impl $name {
            /// Counts up, and returns the new id.
            pub fn advance(&mut self) -> Self {
                self.0 += 1;
                *self
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

counters!(
    ProbeId,
    IncidentId,
    RestartId,
    /// Pairs a person's command with its reply.
    RequestId
);

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

names!(
    /// The name of a bot's file, without `.toml`.
    BotName,
    /// What a restart restarts, such as `ceo.service`. It is the same on every run with the same
    /// files. It is shown to people, so it holds no secret.
    ServiceName
);
