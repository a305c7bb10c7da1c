//! What a page is raised for, and what tells it from other pages of its kind.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::flap::Spell;
use crate::base::{BotId, ChannelId, IncidentId, LinkName, ServiceId};
use crate::edge::{Advice, Alert, AlertKind, Cure, Level, Problem, Step};

/// Something that is wrong for a while. A page about it is over when it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trouble {
    Incident(IncidentId),
    Bot(BotId, BotTrouble),
    Service(ServiceId, ServiceTrouble),
    Blind(LinkName),
    Fleet,
    Store,
    Twin,
    Reload,
    /// Stored state could not be read. This is over once a person has taken the page.
    Damage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BotTrouble {
    Voids,
    Chatter,
    Behind,
    Unreliable,
    Refused,
    /// Its real work fails, or a person's turn hangs, while its probes pass.
    FailedWork,
    HungWork,
    Conversation(ChannelId),
    Post(ChannelId),
    Recurring(Cure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ServiceTrouble {
    /// Its restarts fail, or do not help.
    Restarts,
    Relapse,
    Recycle,
    CrashLoop,
    Config,
    Exit,
    OutOfReach,
    Unrecognised,
    Memory,
    Trend,
    Jobs,
}

/// Troubles whose alerts have the same kind, level and topic share one page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Topic {
    /// The kind says it all.
    Any,
    Bot(BotId),
    Conversation(BotId, ChannelId),
    Cure(BotId, Cure),
    Service(ServiceId),
    /// The service is due for a recycle. That covers no page about a zombie in it.
    Worn(ServiceId),
    /// The service is in a crash loop, and has stopped answering since people were told of that.
    Fallen(ServiceId),
    /// The bots that have this problem, at this provider if one is known.
    Problem(Problem, String),
    /// Stored state is damaged. That covers no page about a write that fails.
    Damage,
    Channel(ChannelId),
    Link(LinkName),
    /// The name of a host, or the reason why probes are void.
    Named(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Key(AlertKind, Level, Topic);

impl Key {
    /// Whether both name a cause, and not the same. One incident has only one.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        (self.0, other.0) == (AlertKind::Cause, AlertKind::Cause) && self != other
    }
}

/// A page or a notice, which may or may not need sending.
pub(crate) struct Page {
    pub alert: Alert,
    pub topic: Topic,
    /// The incident that it is for, if that may be one spell of a trouble that comes and goes.
    pub spell: Option<Spell>,
    /// After this long, the same notice may be sent again.
    pub lasts: Option<Duration>,
}

impl Page {
    pub fn new(alert: Alert, topic: Topic) -> Self {
        Self { alert, topic, spell: None, lasts: None }
    }

    pub(super) fn key(&self) -> Key {
        Key(self.alert.kind, self.alert.level, self.topic.clone())
    }
}

/// The advice for a bot that restarts have not kept alive.
pub(crate) fn read_its_log() -> Advice {
    Step::Logs.told("Look in its log for the cause. Once that is mended, restart it.")
}
