//! A ping asks whether a bot hears its chat, and costs no model turn. It never shows health.

use std::sync::Arc;
use std::time::Duration;

use super::action::Mention;
use crate::base::MessageId;
use crate::base::words::worded;

/// What follows the mention in a ping for an agent's guard.
pub const PING: &str = "botcanary-ping";
/// The guard's answer, as a reaction or a reply. No model would think of it.
pub const PONG: &str = "🐤";

#[derive(Clone, Debug, PartialEq)]
pub struct PingSettings {
    pub way: PingWay,
    /// `ping_every`.
    pub every: Duration,
    /// The same, or more where the link's rate limits would leave too little room for probes.
    pub gap: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PingWay {
    /// This text follows the mention. Any reply or reaction is an answer.
    Text(Arc<str>),
    /// [`PING`] follows the mention, and only [`PONG`] is an answer.
    Guard,
    /// The link nudges the bot, and the agent's records tell when it last heard anything.
    Recorded,
}

impl PingWay {
    /// What follows the mention. A nudge has no text.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Guard => Some(PING),
            Self::Recorded => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PingOrder {
    /// Its text is empty for a nudge. Its nonce tells this ping from all others.
    pub mention: Mention,
    /// Set if the bot is to be nudged, in whatever way of the link's leaves the least behind. This is
    /// a message of the canary's own in the channel, which the link may react to.
    pub nudge: Option<MessageId>,
}

worded! {
    /// How far a bot's pings can be relied on.
    PingState {
        /// It has none, or its probes come as often as pings would.
        Off = "off",
        /// None has been answered, and it still has some of its first tries.
        Untried = "untried",
        /// None has been answered, so they are rare.
        Unanswered = "unanswered",
        Works = "works",
        /// They have failed while probes passed, so they are rare and count for nothing.
        Unreliable = "unreliable",
        /// The latest could not be sent.
        Blocked = "blocked",
    }
}
