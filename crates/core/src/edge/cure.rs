//! The cures that are smaller than a restart.

use serde::{Deserialize, Serialize};

use super::record::Verdict;
use crate::base::words::{capital, worded};
use crate::base::{BotName, ChannelId, ServiceName, Time, UserId};

worded! {
    Cure {
        /// The command `first` of `[restart]`.
        First = "first",
        /// SIGCONT, for processes that a signal has stopped.
        Continue = "continue",
        /// One account's connection to its chat.
        Reconnect = "reconnect",
        /// The turn in one conversation.
        Abort = "abort",
        /// One conversation's context.
        Compact = "compact",
        /// Only ever at a person's word, since it discards the old one.
        NewConversation = "new_conversation",
        /// The gateway's own restart, which waits for the turns under way. The order is done once
        /// the gateway has taken it.
        Drain = "drain",
        /// Its config, to the last version that was answered under.
        Rollback = "rollback",
    }
}

impl Cure {
    /// Whether it does no harm to do it twice, where the first time is in doubt.
    pub(crate) fn is_repeatable(self) -> bool {
        matches!(self, Self::Continue | Self::Reconnect)
    }

    /// What is done, to be the subject of a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::First => "its own recovery command",
            Self::Continue => "a SIGCONT to its stopped process",
            Self::Reconnect => "reconnecting its account",
            Self::Abort => "aborting the hung turn",
            Self::Compact => "compacting the conversation",
            Self::NewConversation => "a new conversation",
            Self::Rollback => "rolling back its config",
            Self::Drain => "the gateway's draining restart",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CureOrder {
    pub cure: Cure,
    pub service: ServiceName,
    pub name: BotName,
    pub bot: UserId,
    /// The conversation: the probe channel's, or a work channel's.
    pub channel: ChannelId,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CureResult {
    Done,
    /// A rollback is done, and what it replaced is kept in this folder.
    Replaced(String),
    /// It may have happened: it timed out, or its reply was lost.
    Uncertain(String),
    Failed(String),
    /// It was not attempted, because it could not be written to the store first.
    Unrecorded(String),
}

/// One try of a cure, for one bot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CureRecord {
    pub cure: Cure,
    pub channel: ChannelId,
    pub started_at: Time,
    /// Why, as a plain sentence. It names the person, if one asked.
    pub reason: String,
    pub result: Verdict,
    /// What the program said when it failed, or why nobody can tell whether it helped.
    pub detail: Option<String>,
    pub ended_at: Option<Time>,
}

impl CureRecord {
    /// `Reconnecting its account did not help.`
    pub fn sentence(&self) -> String {
        format!("{}.", self.clause())
    }

    pub(crate) fn clause(&self) -> String {
        let outcome = match self.result {
            Verdict::Running => "is under way",
            Verdict::Verifying => "was tried, and may yet help",
            Verdict::Helped => "helped",
            Verdict::DidNotHelp => "did not help",
            Verdict::Failed => "failed",
            Verdict::Unverified => "could not be verified",
        };
        format!("{} {outcome}", capital(self.cure.phrase()))
    }
}
