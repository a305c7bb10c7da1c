//! What the core shows of itself: each bot's state, and why. Each surface renders these, and
//! computes nothing more.

mod config;
mod state;
mod why;

use serde::{Deserialize, Serialize};

use crate::base::words::worded;
use crate::base::{BotName, Bytes, ChannelId, IncidentId, LinkName, ServiceName, Time, UserId};
use crate::edge::{
    Advice, ContextUse, Cost, Diagnosis, Doing, ErrorClass, GuardName, Origin, Outcome, Overdue,
    PageId, PingState, ProbeCost, ProbeRecord,
};
use crate::edge::{Change, Refusal, Version};

worded! {
    /// A bot is in the first of these that applies.
    State {
        Paused = "paused",
        /// The canary cannot tell, or is not running.
        Unknown = "unknown",
        /// Its supervisor, or its process, shows that it is not running.
        Down = "down",
        Starting = "starting",
        /// It has never answered.
        Unproven = "unproven",
        Busy = "busy",
        /// Confirmed; it speaks wrongly, or its real work fails.
        Erroring = "erroring",
        /// Confirmed; it says nothing.
        Zombie = "zombie",
        /// It has missed or met an error, but no failure is confirmed.
        Suspect = "suspect",
        Slow = "slow",
        Healthy = "healthy",
    }
}

impl State {
    pub fn is_fine(self) -> bool {
        matches!(self, Self::Healthy | Self::Slow | Self::Busy)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentStatus {
    /// `None` if the evidence is too weak to tell.
    pub doing: Option<Doing>,
    /// What it is doing, in a few words: `working in Bash`.
    pub summary: Option<String>,
    /// Set when it is failing.
    pub class: Option<ErrorClass>,
    pub tool: Option<String>,
    pub context: Option<ContextUse>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PingStatus {
    pub state: PingState,
    /// The gap between its pings while they work.
    pub every_ms: Option<u64>,
    /// Why the latest could not be sent. It may hold words from outside: escape it.
    pub obstacle: Option<String>,
}

impl Default for PingStatus {
    fn default() -> Self {
        Self { state: PingState::Off, every_ms: None, obstacle: None }
    }
}

/// It names files and keys, so it is not for everyone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ConfigStatus {
    /// Whether its bots have answered under the version on disk.
    pub is_answered: bool,
    /// The latest change.
    pub changed_at: Option<Time>,
    pub changes: Vec<Change>,
    pub refusal: Option<Refusal>,
    pub rollback: Option<Offer>,
}

/// A rollback that could be made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The one on disk.
    pub version: Version,
    /// Since the last version that was answered under.
    pub changes: Vec<Change>,
    pub is_newer_than_its_page: bool,
}

/// The canary's own condition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// Since when it has been without a link, and why.
    pub blind: Option<(Time, String)>,
    /// The links that it is without.
    #[serde(default)]
    pub lost: Vec<LinkName>,
    /// Why it would restart nothing: `--observe`, another canary, or a store that cannot be written.
    pub observing: Option<String>,
    /// Why no probe can be trusted or acted on, if that is so. The heartbeat and the health
    /// endpoint follow this.
    pub fault: Option<String>,
}

/// One element of `status --json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BotStatus {
    pub name: BotName,
    pub state: State,
    /// Plain text without clock times. It may hold words from outside: escape it.
    pub reason: String,
    /// What is wrong with it, if anything is.
    #[serde(default)]
    pub diagnosis: Option<Box<Diagnosis>>,
    pub bot: UserId,
    pub channel: ChannelId,
    /// `None` if it cannot be restarted.
    pub service: Option<ServiceName>,
    /// Whether its supervisor keeps a log.
    #[serde(default)]
    pub has_logs: bool,
    pub preset: String,
    pub schedule: String,
    pub origin: Origin,
    pub probes_per_day: f64,
    #[serde(default)]
    pub probe_cost: ProbeCost,
    #[serde(default)]
    pub groups: Vec<String>,
    pub last_probe_at: Option<Time>,
    pub last_outcome: Option<Outcome>,
    /// Of the latest right answer.
    pub latency_ms: Option<u64>,
    pub next_probe_at: Option<Time>,
    /// When it last showed that it hears, by answering a ping or by taking a probe.
    #[serde(default)]
    pub last_heard_at: Option<Time>,
    #[serde(default)]
    pub ping: PingStatus,
    /// Misses in a row.
    pub misses: u32,
    pub paused_until: Option<Time>,
    pub incident: Option<IncidentId>,
    /// The open pages that name it.
    #[serde(default)]
    pub pages: Vec<PageId>,
    /// The guard that holds its restart back, and until when.
    pub guard: Option<GuardName>,
    pub held_until: Option<Time>,
    /// `None` if its config is not watched.
    #[serde(default)]
    pub config: Option<ConfigStatus>,
    pub uptime_ms: Option<u64>,
    pub memory_bytes: Option<Bytes>,
    /// `None` if the canary cannot see inside it.
    #[serde(default)]
    pub agent: Option<AgentStatus>,
    /// A job's name is a word from outside, and is not for everyone.
    #[serde(default)]
    pub overdue: Vec<Overdue>,
    /// Automatic restarts in the last 24 hours, and apart from them those that failed. `budget`
    /// limits their sum.
    pub restarts_24h: u32,
    #[serde(default)]
    pub failed_restarts_24h: u32,
    /// Starts in the last 24 hours that were not ours.
    pub other_starts_24h: u32,
}

impl BotStatus {
    /// What a command may call it by.
    pub fn labels(&self) -> (&BotName, &[String]) {
        (&self.name, &self.groups)
    }

    /// Of its schedule.
    pub fn cost(&self) -> Cost {
        self.probe_cost.times(self.probes_per_day)
    }
}

/// The whole case for or against restarting one bot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Why {
    pub status: BotStatus,
    /// What a person should do, if anything.
    #[serde(default)]
    pub advice: Option<Advice>,
    /// The latest probes since the canary started, oldest first.
    pub probes: Vec<ProbeRecord>,
    /// Other evidence, a sentence each.
    pub facts: Vec<String>,
    /// The same, from inside the agent. They may name its tools, so they are not for everyone.
    #[serde(default)]
    pub inside: Vec<String>,
    /// What each guard would say if it were asked now.
    pub guards: Vec<GuardAnswer>,
    /// What will happen next, and when.
    pub next: String,
    pub next_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuardAnswer {
    pub guard: GuardName,
    pub objects: bool,
    pub reason: String,
    /// When its objection ends by itself.
    pub until: Option<Time>,
}
