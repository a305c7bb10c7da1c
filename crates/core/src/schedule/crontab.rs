//! When a cron line fires, in a time zone.
//!
//! At a clock change it does what cron daemons do. A line with fixed times, such as `30 2 * * *`,
//! fires once that day: as the skipped hour ends, or in the first pass of the repeated one. A line
//! whose minute or hour starts with `*` keeps its rhythm in real time.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use chrono::{LocalResult, NaiveDateTime, TimeZone};
use chrono_tz::{GapInfo, Tz};

use super::line::Line;
use crate::Time;

/// A cron line in a time zone. It is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron(Arc<Parsed>);

#[derive(Debug, PartialEq)]
struct Parsed {
    line: String,
    zone: Tz,
    /// It fires when any of these does. They count in local time, and know of no clock change.
    calendars: Vec<cron::Schedule>,
    fixed_times: bool,
    rhythm: Rhythm,
}

impl Cron {
    /// The error says what is wrong with the line, and how to mend it.
    pub fn parse(text: &str, zone: Tz) -> Result<Self, String> {
        const NEVER: &str = "it never fires, since no day matches it: check the day and the month";
        let line = Line::parse(text)?;
        let calendars = line.for_crate().into_iter().map(cron::Schedule::try_from);
        let cron = Self(Arc::new(Parsed {
            line: text.split_whitespace().collect::<Vec<_>>().join(" "),
            zone,
            calendars: calendars.collect::<Result<_, _>>().map_err(|error| error.to_string())?,
            fixed_times: line.fixed_times,
            rhythm: Rhythm::of(&line).ok_or(NEVER)?,
        }));
        cron.next_after(Time::default()).ok_or(NEVER)?;
        Ok(cron)
    }

    /// The first firing strictly after `time`.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        self.0.calendars.iter().filter_map(|calendar| self.next_in(calendar, time)).min()
    }

    fn next_in(&self, calendar: &cron::Schedule, time: Time) -> Option<Time> {
        let zone = self.0.zone;
        let mut local = time.utc().with_timezone(&zone).naive_local();
        // In the first pass of a repeated hour, the times that have just gone by will come again.
        if let LocalResult::Ambiguous(first, second) = zone.from_local_datetime(&local)
            && Time::from(first) == time
        {
            local -= second - first;
        }
        let mut in_second_pass = None;
        for candidate in calendar.after(&local.and_utc()) {
            let [first, second] = self
                .moments(candidate.naive_utc())
                .map(|moment| moment.filter(|moment| *moment > time));
            if first.is_some() {
                return first.into_iter().chain(in_second_pass).min();
            }
            in_second_pass = in_second_pass.or(second);
        }
        in_second_pass
    }

    /// When a local time fires, and when it fires again.
    fn moments(&self, local: NaiveDateTime) -> [Option<Time>; 2] {
        let Parsed { zone, fixed_times, .. } = &*self.0;
        let moments = match zone.from_local_datetime(&local) {
            LocalResult::Single(moment) => [Some(moment), None],
            LocalResult::Ambiguous(first, second) => {
                [Some(first), (!fixed_times).then_some(second)]
            }
            LocalResult::None if *fixed_times => {
                [GapInfo::new(&local, zone).and_then(|gap| gap.end), None]
            }
            LocalResult::None => [None, None],
        };
        moments.map(|moment| moment.map(Time::from))
    }

    /// The least time between two firings, by the local clock.
    pub fn shortest_gap(&self) -> Duration {
        Duration::from_secs(self.0.rhythm.shortest)
    }

    /// The most time between two firings, by the local clock.
    pub fn longest_gap(&self) -> Duration {
        Duration::from_secs(self.0.rhythm.longest)
    }

    /// Firings in an average day.
    pub fn per_day(&self) -> f64 {
        self.0.rhythm.per_day
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.line)
    }
}

/// How often a line fires. Gaps are in seconds.
#[derive(Debug, PartialEq)]
struct Rhythm {
    shortest: u64,
    longest: u64,
    per_day: f64,
}

impl Rhythm {
    /// Each field repeats the block of firings that the finer fields make, so the gaps follow from
    /// the fields, without a walk over what may be millions of firings.
    fn of(line: &Line) -> Option<Self> {
        let (mut days, cycle) = line.days();
        let firings = line.seconds.len() * line.minutes.len() * line.hours.len() * days.len();
        days.push(days.first()? + cycle);
        let (mut shortest, mut longest, mut block) = (u64::MAX, 0, 0);
        for (values, unit) in
            [(&line.seconds, 1), (&line.minutes, 60), (&line.hours, 3_600), (&days, 86_400)]
        {
            for (earlier, later) in values.iter().zip(values.iter().skip(1)) {
                let gap = u64::from(later - earlier) * unit - block;
                (shortest, longest) = (shortest.min(gap), longest.max(gap));
            }
            block += u64::from(values.last()? - values.first()?) * unit;
        }
        Some(Self { shortest, longest, per_day: firings as f64 / f64::from(cycle) })
    }
}
