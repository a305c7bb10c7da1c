//! What a rescue would wipe out, taken down beforehand.

use serde::{Deserialize, Serialize};

use super::look::{ContextUse, Doing};
use super::outcome::ErrorClass;
use crate::base::{BotName, Bytes, Time};

/// Each part is `None` or empty if the canary could not see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PostMortem {
    pub taken_at: Time,
    /// The age of its service at the first miss.
    pub uptime_ms: Option<u64>,
    pub memory_bytes: Option<Bytes>,
    /// Set if memory had climbed all through the run.
    pub memory_growth_per_hour: Option<Bytes>,
    pub context: Option<ContextUse>,
    pub doing: Option<Doing>,
    pub tool: Option<String>,
    pub class: Option<ErrorClass>,
    /// How its process ended, if it did.
    pub exit: Option<String>,
    pub out_of_memory: bool,
    /// The other bots of its service that had shown life since the first miss, and those that had
    /// missed too.
    pub siblings_well: Vec<BotName>,
    pub siblings_failing: Vec<BotName>,
    /// These two are those of the incident's diagnosis.
    pub likely_cause: String,
    pub is_guess: bool,
}
