//! What a bot is to do by the clock, and what of that is overdue.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::schedule::Cron;
use crate::base::{BotName, ChannelId, LinkName, Time, UserId, span};

/// One of `posts`: the bot posts in `channel` each time that `cron` fires, at most `within` later.
#[derive(Clone, Debug, PartialEq)]
pub struct ExpectedPost {
    pub cron: Cron,
    pub channel: ChannelId,
    pub within: Duration,
}

/// A look in the history of `channel` for what `bot` has written there `since` then.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub link: LinkName,
    pub bot: UserId,
    pub channel: ChannelId,
    pub since: Time,
}

/// What an agent's own scheduler shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scheduler {
    /// Those that are meant to run, soonest first. A scheduler that is switched off has none.
    pub jobs: Vec<Job>,
    /// Set if it is seen not to work: for how long at least.
    pub stalled_for: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// A hash of its id, which would not get through a mask.
    pub id: u64,
    /// Masked and short, and no part of its prompt.
    pub name: String,
    /// Until its next run, and zero once that is due. `None` if no run is planned.
    pub due_in: Option<Duration>,
    /// Since that run came due.
    pub late_by: Duration,
    pub since_last_run: Option<Duration>,
    pub run: Option<JobRun>,
}

/// A run that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRun {
    pub age: Duration,
    /// The shortest time between two runs of its job, if that repeats.
    pub period: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Duty {
    Scheduler,
    /// The start of a job.
    Job {
        name: String,
    },
    /// The end of a job's run.
    Run {
        name: String,
    },
    Post {
        channel: ChannelId,
    },
}

impl fmt::Display for Duty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scheduler => write!(f, "its scheduler"),
            Self::Job { name } => write!(f, "the job \"{name}\""),
            Self::Post { channel } => write!(f, "its post in the channel {channel}"),
            Self::Run { name } => write!(f, "the end of the job \"{name}\""),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overdue {
    #[serde(flatten)]
    pub duty: Duty,
    /// When it came due, when the run began, or when the scheduler last worked.
    pub since: Time,
}

impl Overdue {
    pub fn sentence(&self, now: Time) -> String {
        let age = span(now.since(self.since));
        match &self.duty {
            Duty::Scheduler => format!("Its scheduler has not worked for {age} at least."),
            Duty::Job { name } => format!("The job \"{name}\" is {age} late."),
            Duty::Post { channel } => format!("Its post in the channel {channel} is {age} late."),
            Duty::Run { name } => format!("The job \"{name}\" has been running for {age}."),
        }
    }
}

/// Something was found to be overdue, or to be so no longer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OverdueRecord {
    pub at: Time,
    pub bots: Vec<BotName>,
    pub overdue: Overdue,
    pub is_over: bool,
}
