//! What an agent can be found to be doing, and how that is said.

use std::fmt;

use crate::base::{Instant, LinkName, Said};
use crate::edge::{Doing, ErrorClass, Failure, Life, Provider};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum AgentState {
    Unknown,
    Working(Work),
    /// In a turn that shows no progress, but where some would not be seen.
    Stalled {
        tool: Option<String>,
    },
    /// Its report said `working` at this time, and has run out.
    Lapsed(Instant),
    /// In a turn that gets nowhere: `for_quiet`, or since a probe that it missed.
    Hung {
        for_quiet: bool,
    },
    Idle,
    Waiting,
    Failing(RecordedError),
    /// Its account has lost this link.
    Offline(LinkName),
    Dead(Life),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Work {
    pub sign: Sign,
    pub tool: Option<String>,
    /// Whether a probe would surely land in the middle of it.
    pub takes_it_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Records,
    Report,
    Children,
}

/// An error, and when it was recorded.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum RecordedError {
    Request(Box<(Provider, Failure)>, Instant),
    /// The first word of its report, and the rest of that line.
    Report(ErrorClass, Option<Said>, Instant),
}

impl AgentState {
    pub fn work(&self) -> Option<&Work> {
        if let Self::Working(work) = self { Some(work) } else { None }
    }

    pub fn is_dead(&self) -> bool {
        matches!(self, Self::Dead(_))
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Working(Work { tool, .. }) | Self::Stalled { tool } => tool.as_deref(),
            _ => None,
        }
    }

    pub fn error(&self) -> Option<&RecordedError> {
        if let Self::Failing(error) = self { Some(error) } else { None }
    }

    pub fn doing(&self) -> Option<Doing> {
        Some(match self {
            Self::Unknown | Self::Stalled { .. } | Self::Lapsed(_) => return None,
            Self::Working(_) => Doing::Working,
            Self::Hung { .. } => Doing::Hung,
            Self::Idle => Doing::Idle,
            Self::Waiting => Doing::Waiting,
            Self::Failing(_) => Doing::Failing,
            Self::Offline(_) => Doing::Offline,
            Self::Dead(_) => Doing::Dead,
        })
    }

    /// Whether a change to this is worth a probe at once.
    pub fn bodes_ill(&self) -> bool {
        !matches!(self, Self::Unknown | Self::Working(_) | Self::Stalled { .. } | Self::Idle)
    }

    /// How many misses confirm a failure, where it takes `failures` by themselves.
    /// Any bot drops a message now and then, so one is enough only if it surely cannot answer.
    pub fn misses_needed(&self, failures: u32) -> u32 {
        match self {
            Self::Dead(_) | Self::Hung { for_quiet: true } => 1,
            Self::Hung { .. } | Self::Idle | Self::Offline(_) | Self::Failing(_)
                if failures > 2 =>
            {
                failures - 1
            }
            _ => failures,
        }
    }
}

/// The words follow "It is".
impl fmt::Display for AgentState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.tool()) {
            (Self::Working(_), Some(tool)) => write!(f, "working in {tool}"),
            (Self::Stalled { .. }, Some(tool)) => write!(f, "in {tool}, with no sign of progress"),
            (Self::Offline(link), _) => write!(f, "cut off from {link}"),
            (other, _) => f.write_str(match other {
                Self::Working(Work { sign: Sign::Children, .. }) => "working in a child process",
                Self::Working(_) => "working",
                Self::Stalled { .. } | Self::Lapsed(_) => "in a task, with no sign of progress",
                Self::Hung { .. } => "hung in a turn",
                Self::Failing(_) => "failing",
                Self::Idle => "idle",
                Self::Waiting => "waiting for a person",
                Self::Dead(Life::Frozen) => "stopped by a signal",
                Self::Dead(_) => "no longer running",
                _ => "out of sight",
            }),
        }
    }
}
