//! A type for each kind of id and name, so that one cannot stand in for another.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A platform's ids, which are 64 bits of any meaning. They travel as strings in JSON, where a number
/// of this size would be rounded. Some platforms write an id with a minus sign.
#[macro_export]
macro_rules! platform_ids {
    ($($(#[$doc:meta])* $name:ident as $written:ty),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                <$written>::from_ne_bytes(self.0.to_ne_bytes()).fmt(f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($crate::IdVisitor).map(Self)
            }
        }
    )*};
}

platform_ids!(
    /// A person's or a bot's account.
    UserId as u64,
    /// A channel, a group or a thread.
    ChannelId as i64,
    MessageId as u64
);

#[doc(hidden)]
pub struct IdVisitor;

impl serde::de::Visitor<'_> for IdVisitor {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an id")
    }

    fn visit_u64<E: serde::de::Error>(self, id: u64) -> Result<u64, E> {
        Ok(id)
    }

    fn visit_str<E: serde::de::Error>(self, id: &str) -> Result<u64, E> {
        id.parse().or_else(|_| id.parse().map(i64::cast_unsigned)).map_err(E::custom)
    }
}

/// Where a message is, on the link of the bot that it concerns.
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
    ServiceName,
    /// What a bot's or a service's state is filed under, whatever it is called by then.
    BotId,
    ServiceId,
    /// What people call a chat platform.
    LinkName
);
