//! When probes are due, and when maintenance windows are open.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use chrono_tz::Tz;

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
            Self::Cron(cron) => cron.shortest_gap,
        }
    }

    /// Scheduled probes in an average day.
    pub fn per_day(&self) -> f64 {
        DAY.as_secs_f64() / self.gap().as_secs_f64()
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every(gap) => write!(f, "every {}", span(*gap)),
            Self::Cron(cron) => write!(f, "cron {}", cron.line),
        }
    }
}

/// A cron line in a time zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    line: Arc<str>,
    zone: Tz,
    times: Arc<cron::Schedule>,
    shortest_gap: Duration,
}

impl Cron {
    /// The error says what is wrong with the line, and how to mend it.
    pub fn parse(line: &str, zone: Tz) -> Result<Self, String> {
        let times = cron::Schedule::from_str(&format!("0 {line}")).map_err(|e| e.to_string())?;
        let firings: Vec<Time> =
            times.after(&Time::default().utc()).take(99).map(Time::from).collect();
        let gaps = firings.windows(2).map(|pair| pair[1].since(pair[0]));
        let shortest_gap = gaps.min().ok_or("it never fires")?;
        Ok(Self { line: line.into(), zone, times: times.into(), shortest_gap })
    }

    /// The first firing strictly after `time`.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        let local = time.utc().with_timezone(&self.zone);
        self.times.after(&local).map(Time::from).find(|next| *next > time)
    }
}

/// A maintenance window: it opens whenever `opens` fires, and stays open for `length`.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub opens: Cron,
    pub length: Duration,
}

impl Window {
    /// When the window closes, if it is open at `now`.
    pub fn open_until(&self, now: Time) -> Option<Time> {
        let opened = self.opens.next_after(now - self.length)?;
        (opened <= now).then(|| opened + self.length)
    }
}
