//! When probes are due, and when maintenance windows are open.

mod crontab;
mod line;
#[cfg(test)]
mod tests;

use std::fmt;
use std::time::Duration;

pub use self::crontab::Cron;
use super::{DAY, Time, span};

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Every(Duration),
    Cron(Cron),
}

impl Schedule {
    /// The first time after `time` at which a probe is due, if one was due at `time`.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        match self {
            Self::Every(gap) => Some(time + *gap),
            Self::Cron(cron) => cron.next_after(time),
        }
    }

    /// The usual gap between probes: `every`, or the shortest gap of a cron line.
    pub fn gap(&self) -> Duration {
        match self {
            Self::Every(gap) => *gap,
            Self::Cron(cron) => cron.shortest_gap(),
        }
    }

    /// Scheduled probes in an average day.
    pub fn per_day(&self) -> f64 {
        match self {
            Self::Every(gap) => DAY.as_secs_f64() / gap.as_secs_f64(),
            Self::Cron(cron) => cron.per_day(),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every(gap) => write!(f, "every {}", span(*gap)),
            Self::Cron(cron) => write!(f, "cron {cron}"),
        }
    }
}

/// A maintenance window: it opens whenever `opens` fires, and stays open for `length`.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub opens: Cron,
    pub length: Duration,
}

impl Window {
    /// When the window closes, if it is open at `now`. Where openings overlap this is the end of
    /// the earliest, so ask again then.
    pub fn open_until(&self, now: Time) -> Option<Time> {
        let opened = self.opens.next_after(now - self.length)?;
        (opened <= now).then(|| opened + self.length)
    }
}
