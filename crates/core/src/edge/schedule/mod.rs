//! When probes are due, and when maintenance windows are open.

mod crontab;
mod line;
mod quiet;
#[cfg(test)]
mod tests;

use std::fmt;
use std::time::Duration;

use chrono_tz::Tz;

pub use self::crontab::Cron;
pub use self::quiet::{QuietHours, time_of_day};
use crate::base::{DAY, Time, span};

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

    pub fn in_zone(&self, zone: Tz) -> Self {
        match self {
            Self::Every(_) => self.clone(),
            Self::Cron(cron) => Self::Cron(cron.in_zone(zone)),
        }
    }

    /// The same, with no more than `per_day` probes in an average day.
    pub fn thinned(&self, per_day: f64) -> Self {
        match self {
            Self::Every(gap) => {
                // In whole minutes or seconds, as a person would have set it.
                let least = DAY.div_f64(per_day).as_secs_f64();
                let unit = if least < 600.0 { 1.0 } else { 60.0 };
                Self::Every(Duration::from_secs_f64((least / unit).ceil() * unit).max(*gap))
            }
            Self::Cron(cron) => {
                Self::Cron(cron.every_nth((cron.per_day() / per_day).ceil() as u32))
            }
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
