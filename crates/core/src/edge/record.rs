//! What the core asks the store to keep, and what it gets back at the next start.

use serde::{Deserialize, Serialize};

use super::alert::Advice;
use super::config::ConfigChange;
use super::cure::CureRecord;
use super::diagnosis::Diagnosis;
use super::duty::OverdueRecord;
use super::guard_name::GuardName;
use super::outcome::{Cause, ErrorClass, Outcome};
use super::post_mortem::PostMortem;
use crate::base::words::worded;
use crate::base::{
    BotName, Bytes, IncidentId, LinkName, MessageRef, ProbeId, RestartId, ServiceName, Time,
};

/// A probe, an incident or a restart replaces the earlier record with its id.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Probe(ProbeRecord),
    Incident(IncidentRecord),
    Restart(RestartRecord),
    Sample(Sample),
    Config(ConfigChange),
    Start(Start),
    Blind(Blind),
    Overdue(OverdueRecord),
    OperatorAction(OperatorAction),
    /// A piece of the core's own state, as JSON that only the core reads. It replaces the earlier
    /// value of its key, and is never pruned.
    Memory {
        key: String,
        value: String,
    },
    /// Takes such a piece out of the store.
    Forget {
        key: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeRecord {
    pub id: ProbeId,
    pub bot: BotName,
    pub sent_at: Time,
    pub purpose: Purpose,
    pub outcome: Outcome,
    /// Set when the outcome is `error`.
    pub class: Option<ErrorClass>,
    /// From the probe to the right answer, by the platform's clock.
    pub latency_ms: Option<u64>,
    /// From the probe to the first sign that it was received.
    pub receipt_ms: Option<u64>,
    /// Why it is void, or the start of what the bot said in its probe channel in place of the answer.
    pub detail: Option<String>,
    /// The mention, if it was posted.
    pub posted: Option<MessageRef>,
}

impl ProbeRecord {
    /// Why it missed, if it did.
    pub fn cause(&self) -> Option<Cause> {
        match self.outcome {
            Outcome::Answered | Outcome::Late | Outcome::Void => None,
            Outcome::Error => Some(self.class.map_or(Cause::Other, Cause::from)),
            Outcome::Wrong => Some(Cause::Wrong),
            Outcome::Silent => Some(Cause::Silent),
            Outcome::Deaf => Some(Cause::Deaf),
        }
    }

    /// What was seen, if it missed.
    pub fn phrase(&self) -> Option<&'static str> {
        self.cause().map(|cause| cause.phrase_with(self.detail.as_deref()))
    }
}

worded! {
    /// Why a probe was sent.
    Purpose {
        Scheduled = "scheduled",
        /// The one before it missed.
        Retry = "retry",
        /// A person's mention went unanswered.
        Mention = "mention",
        /// It wrote what looks like an error, outside its probe channel.
        Symptom = "symptom",
        /// It has missed its pings.
        Unheard = "unheard",
        /// Another service is failing: is this one too?
        Witness = "witness",
        /// The canary was cut off or asleep, or a pause ended, or the service changed.
        Recheck = "recheck",
        /// Its config, or its agent's version, has changed.
        Change = "change",
        /// A guard's wait ends, and a restart needs fresh evidence.
        Deadline = "deadline",
        /// To verify a restart, in its grace. A miss does not count.
        Verify = "verify",
        /// To see whether the service is idle, before it is recycled.
        Idle = "idle",
        /// A person asked for it.
        Manual = "manual",
        /// Not ours: a person's mention of a passive bot.
        Passive = "passive",
    }
}

impl Purpose {
    /// Whether a pause, or the day's limit, may hold such a probe back.
    pub(crate) fn is_optional(self) -> bool {
        !matches!(self, Self::Manual | Self::Verify)
    }
}

/// One bot's stretch of trouble.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IncidentRecord {
    pub id: IncidentId,
    pub bot: BotName,
    pub service: ServiceName,
    /// When the first missed probe was sent.
    pub started_at: Time,
    pub confirmed_at: Time,
    pub ended_at: Option<Time>,
    /// `None` in an incident that a release before 0.3 stored.
    #[serde(default)]
    pub diagnosis: Option<Box<Diagnosis>>,
    /// These two are those of its diagnosis.
    pub cause: Cause,
    pub quote: Option<String>,
    pub misses: u32,
    pub phase: Phase,
    /// The guard that holds it, in the phase `held`.
    pub guard: Option<GuardName>,
    /// What is going on, or how it ended, as a plain sentence without clock times.
    pub reason: String,
    /// What a person should do, if anything.
    #[serde(default)]
    pub advice: Option<Advice>,
    /// When this phase or this guard's wait ends.
    pub until: Option<Time>,
    pub restarts: Vec<RestartId>,
    /// People's mentions that got no answer.
    pub missed_mentions: Vec<MessageRef>,
    /// The smaller cures that were tried, oldest first.
    #[serde(default)]
    pub cures: Vec<CureRecord>,
    #[serde(default)]
    pub post_mortem: Option<Box<PostMortem>>,
}

impl IncidentRecord {
    /// What is wrong, to follow the bot's name and a colon.
    pub fn headline(&self) -> &str {
        match &self.diagnosis {
            Some(diagnosis) => &diagnosis.headline,
            None => self.cause.phrase_with(self.quote.as_deref()),
        }
    }

    /// What shows that, in sentences. It may be empty.
    pub fn evidence(&self) -> &str {
        let stored = || self.post_mortem.as_ref().map_or("", |it| &it.likely_cause);
        self.diagnosis.as_ref().map_or_else(stored, |it| &it.evidence)
    }

    /// Takes `diagnosis` as its own, together with the fields that repeat it.
    pub(crate) fn adopt(&mut self, diagnosis: Diagnosis) {
        self.cause = diagnosis.cause;
        self.quote.clone_from(&diagnosis.quote);
        if let Some(post_mortem) = &mut self.post_mortem {
            post_mortem.likely_cause = diagnosis.sentences();
            post_mortem.is_guess = !diagnosis.sure;
            post_mortem.class = diagnosis.problem.class();
        }
        self.diagnosis = Some(Box::new(diagnosis));
    }
}

worded! {
    Phase {
        /// No guard has been asked since the last change; the next miss asks them.
        Watching = "watching",
        /// A guard objects to a restart.
        Held = "held",
        /// A cure that is smaller than a restart is under way, or waits for an answer.
        Curing = "curing",
        Restarting = "restarting",
        /// Restarted, and waiting for an answer.
        Verifying = "verifying",
        /// Ended: it answered after a restart of ours.
        Rescued = "rescued",
        /// Ended: it answered after a smaller cure.
        Cured = "cured",
        /// Ended: it answered without either.
        Recovered = "recovered",
        /// Ended: the bot is no longer watched.
        Dropped = "dropped",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RestartRecord {
    pub id: RestartId,
    pub service: ServiceName,
    /// The service's bots. The first is the one that it was restarted for.
    pub bots: Vec<BotName>,
    /// The incidents that were open among them.
    pub incidents: Vec<IncidentId>,
    pub started_at: Time,
    pub trigger: Trigger,
    /// Why, as a plain sentence. It names the person, if one asked.
    pub reason: String,
    /// Whether `fresh` runs before it. This is taken back if `fresh` fails.
    pub fresh: bool,
    pub result: Verdict,
    /// What the restarter said when it failed, or which bots did not answer.
    pub detail: Option<String>,
    pub ended_at: Option<Time>,
}

worded! {
    Trigger {
        /// A confirmed failure that no guard objected to.
        Failure = "failure",
        /// The same, as the one trial while much of the fleet is failing.
        Trial = "trial",
        /// Recycled for `max_uptime`, or an age that was learned.
        Uptime = "uptime",
        /// Recycled for `max_memory`, or a size that was learned.
        Memory = "memory",
        /// Recycled for a context of a size that was learned.
        Context = "context",
        Person = "person",
    }
}

impl Trigger {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failure | Self::Trial)
    }

    pub fn is_recycle(self) -> bool {
        matches!(self, Self::Uptime | Self::Memory | Self::Context)
    }
}

worded! {
    /// What came of a restart, or of a smaller cure.
    Verdict {
        /// The restarter has not returned.
        Running = "running",
        /// In its grace.
        Verifying = "verifying",
        /// All the service's proven bots answered a new probe.
        Helped = "helped",
        DidNotHelp = "did_not_help",
        /// The restarter refused or failed.
        Failed = "failed",
        /// Nobody can say: the canary could not see during grace, or no bot can be probed.
        Unverified = "unverified",
    }
}

impl Verdict {
    pub fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::DidNotHelp)
    }
}

/// A reading from a service's supervisor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub service: ServiceName,
    pub at: Time,
    pub uptime_ms: Option<u64>,
    pub memory_bytes: Option<Bytes>,
    /// The supervisor's own count.
    pub restarts: u32,
    pub last_exit: Option<String>,
}

/// A start of a service that was not our doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub service: ServiceName,
    pub at: Time,
    /// How long the run before it lasted, and how that one ended, where known.
    pub previous_run_ms: Option<u64>,
    pub previous_exit: Option<String>,
}

/// A stretch in which the canary could not tell: it was cut off, asleep or not running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blind {
    pub from: Time,
    pub to: Time,
    /// Set if it could still see its other links.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<LinkName>,
    pub reason: String,
}

/// Something that a person did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperatorAction {
    pub at: Time,
    pub by: String,
    /// `None` if it was done to all.
    pub bot: Option<BotName>,
    /// Such as `paused for 20 min`.
    pub what: String,
}
