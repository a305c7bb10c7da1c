//! What people can ask of the core, and its replies.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::alert::PageId;
use super::config::Version;
use super::cure::CureRecord;
use super::record::{ProbeRecord, RestartRecord};
use crate::base::{BotName, ChannelId, DAY, HOUR, Time};

/// How long a pause lasts if nobody says.
pub const USUAL_PAUSE: Duration = HOUR;
/// A pause hides outages, so none is for ever.
pub const LONGEST_PAUSE: Duration = DAY.saturating_mul(90);

/// The bots that a pause or its end is for, as they were named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whom {
    Bot(BotName),
    /// `word` is the group or the pattern that stands for `bots`.
    Several {
        word: String,
        bots: Vec<BotName>,
    },
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseEnd {
    /// After [`USUAL_PAUSE`]. Whoever names no end does not mean to shorten a pause.
    Usual,
    After(Duration),
    At(Time),
}

/// What keeps a bot paused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Name,
    /// The pause of this group or pattern.
    Several(String),
    All,
    Maintenance,
}

impl Whom {
    pub(crate) fn hold(&self) -> Hold {
        match self {
            Self::Bot(_) => Hold::Name,
            Self::Several { word, .. } => Hold::Several(word.clone()),
            Self::All => Hold::All,
        }
    }

    pub(crate) fn includes(&self, name: &BotName) -> bool {
        match self {
            Self::Bot(bot) => bot == name,
            Self::Several { bots, .. } => bots.contains(name),
            Self::All => true,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Replied to when the probe has its outcome.
    Probe {
        bot: BotName,
    },
    /// Replied to once a look at its service has seen the config as it is now.
    Look {
        bot: BotName,
    },
    /// Replied to when it is known whether the restart helped.
    Restart {
        bot: BotName,
    },
    /// Discards the bot's conversation in `channel`, or in its probe channel. Replied to when the
    /// cure has its verdict.
    NewConversation {
        bot: BotName,
        channel: Option<ChannelId>,
    },
    /// Puts back the last config that was answered under, if `from` is still the version on disk.
    /// Replied to when the cure has its verdict.
    Rollback {
        bot: BotName,
        from: Version,
    },
    Pause {
        whom: Whom,
        end: PauseEnd,
        reason: Option<String>,
    },
    Resume {
        whom: Whom,
    },
    /// The person sees to these pages. With `snooze`, they come back after that long.
    Take {
        pages: Vec<PageId>,
        snooze: Option<Duration>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Probed(Box<ProbeRecord>),
    Looked,
    Restarted(Box<RestartRecord>),
    Cured(Box<CureRecord>),
    Paused {
        bots: Vec<BotName>,
        until: Time,
        length: Duration,
        /// Those that an earlier pause keeps paused beyond `until`.
        longer: Vec<BotName>,
        /// Those for which it took the place of a longer pause.
        shortened: Vec<BotName>,
    },
    Resumed {
        /// Those that were paused, and no longer are.
        bots: Vec<BotName>,
        /// Those that stay paused, each with what holds it.
        standing: Vec<(BotName, Hold)>,
    },
    /// This many pages were still open.
    Taken(usize),
    /// It was not done, or will not last, for this reason.
    Refused(String),
}
