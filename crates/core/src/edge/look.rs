//! What a service's processes and its agent's own records show. Times are ages, so that another
//! machine's clock does not matter. Nothing here can hold a prompt, an answer or a command line.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::duty::Scheduler;
use super::request::{Provider, Request};
use crate::base::words::worded;
use crate::base::{ChannelId, UserId};

/// Each part is `None` if it is stale, unreadable or in an unknown format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inside {
    pub processes: Option<Processes>,
    pub records: Option<Records>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Processes {
    /// Of the main process, or of the agent's own where that is known to be another.
    pub life: Life,
    /// The other live processes, youngest first: 64 at most.
    pub children: Vec<Child>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Child {
    /// The name of its program, without a path or arguments.
    pub name: String,
    pub age: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Life {
    Running,
    /// Stopped by a signal.
    Frozen,
    Gone,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    /// The program whose records they are, as people call it.
    pub source: String,
    /// All the turns under way, so none means idle. `None` if this look cannot tell.
    pub turns: Option<Vec<Turn>>,
    /// Whether it answers in one conversation while it works in another.
    pub is_concurrent: bool,
    /// Whether all its watched accounts are connected to the chat. `None` if it does not say.
    pub is_online: Option<bool>,
    /// Whether it has work running beside its turns. That explains no miss, but puts off a recycle.
    pub has_background_work: bool,
    pub faults: Vec<Fault>,
    /// The latest request of each recent conversation that has ended, or has failed and is retried.
    pub requests: Vec<Request>,
    /// Of its fullest conversation.
    pub context: Option<ContextUse>,
    pub probes: Vec<ProbeUse>,
    /// For each account of which it records that.
    #[serde(default)]
    pub heard: Vec<Heard>,
    /// `None` if it has none, or this look cannot tell.
    pub scheduler: Option<Scheduler>,
}

/// When anything last reached one of an agent's accounts from its chat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heard {
    pub bot: UserId,
    pub age: Duration,
}

/// What an agent has recorded of the latest probe of one bot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeUse {
    pub bot: UserId,
    pub channel: ChannelId,
    /// All that the model read for it, in side requests too.
    pub tokens: u64,
    /// The part of that which came from the provider's cache.
    #[serde(default)]
    pub cached: u64,
    /// Whether nobody but the canary can have spoken in its conversation, which may thus be emptied.
    pub is_disposable: bool,
}

/// The agent's work on one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// Whose it is and where, if known. One in a probe channel is a probe's own, and no work.
    pub bot: Option<UserId>,
    pub channel: Option<ChannelId>,
    pub age: Duration,
    /// Since the model or a tool last got anywhere in it. A prompt is no progress, nor is a clock.
    pub progress: Option<Duration>,
    /// The name of the tool that it waits for.
    pub tool: Option<String>,
    /// Whether all progress would be seen, so that the lack of it shows a hang.
    pub is_in_full_view: bool,
    /// Set if it is known to wait for the model's response, and not for a tool, a queue or a lock.
    pub awaits: Option<Provider>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    /// `None` if it concerns all the service's bots.
    pub bot: Option<UserId>,
    pub kind: FaultKind,
    /// Since it was recorded. An answer to a later probe shows it to be over.
    pub age: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    /// For a person.
    Waiting,
    /// Its account has lost its chat.
    Offline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextUse {
    pub tokens: u64,
    /// How many the model takes, if known.
    pub window: Option<u64>,
}

impl ContextUse {
    pub fn percent(self) -> Option<u64> {
        self.tokens.saturating_mul(100).checked_div(self.window?)
    }
}

impl std::fmt::Display for ContextUse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.percent(), self.tokens) {
            (Some(percent), _) => write!(f, "{percent}% full"),
            (None, ..10_000) => write!(f, "{} tokens", self.tokens),
            (None, _) => write!(f, "{}k tokens", self.tokens / 1_000),
        }
    }
}

worded! {
    /// What an agent is doing, by its processes, its own records or its report.
    Doing {
        Working = "working",
        /// For a person.
        Waiting = "waiting",
        Failing = "failing",
        /// Its account has lost its chat.
        Offline = "offline",
        Idle = "idle",
        /// In a turn that gets nowhere.
        Hung = "hung",
        /// Its process is gone, or stopped by a signal.
        Dead = "dead",
    }
}
