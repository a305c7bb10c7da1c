//! What an agent has recorded of its requests to its model. These are facts: `diagnosis` says what
//! they mean.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{ChannelId, UserId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Whose it was and in which conversation, if known.
    pub bot: Option<UserId>,
    pub channel: Option<ChannelId>,
    /// Since it ended.
    pub age: Duration,
    pub provider: Provider,
    /// `None` if the model answered it.
    pub failure: Option<Failure>,
}

/// Where a request goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    /// The endpoint's host and port, without a user, a password or a path.
    pub host: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The HTTP status, if a response came.
    pub status: Option<u16>,
    /// The provider's or the system's name for the error: `insufficient_quota`, `ECONNREFUSED`.
    pub code: Option<String>,
    /// What the provider or the program said of it, masked. It holds no prompt and no answer.
    pub line: String,
    /// How long after the failure a limit resets, if that is recorded.
    pub lasts: Option<Duration>,
    /// Whether the turn goes on, to try again.
    pub is_retried: bool,
}
