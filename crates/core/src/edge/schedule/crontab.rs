//! When a cron line fires, in a time zone.
//!
//! At a clock change it does what cron daemons do. A line with fixed times, such as `30 2 * * *`,
//! fires once that day: as the skipped hour ends, or in the first pass of the repeated one. A line
//! whose minute or hour starts with `*` keeps its rhythm in real time.

use std::collections::BTreeSet;
use std::fmt;
use std::iter::successors;
use std::sync::Arc;
use std::time::Duration;

use chrono::{LocalResult, NaiveDateTime, TimeZone};
use chrono_tz::{GapInfo, Tz};

use super::line::Line;
use crate::base::{DAY, Time};

const MOST_LINES: usize = 24;
/// Lines that fire more often than this in a day are taken not to overlap.
const MOST_COUNTED: f64 = 3_000.0;

/// One cron line or several, in a time zone. It is cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    lines: Arc<Lines>,
    zone: Tz,
    /// It fires at one in this many of their times.
    stride: u32,
}

#[derive(Debug, PartialEq)]
struct Lines {
    text: String,
    /// It fires when any of these does. They count in local time, and know of no clock change.
    calendars: Vec<Calendar>,
    rhythm: Rhythm,
}

#[derive(Clone, Debug, PartialEq)]
struct Calendar {
    times: cron::Schedule,
    are_fixed: bool,
}

impl Cron {
    /// Lines are parted by `;`. The error says what is wrong with one, and how to mend it.
    pub fn parse(text: &str, zone: Tz) -> Result<Self, String> {
        let texts: Vec<_> = text.trim_end_matches([';', ' ']).split(';').collect();
        if let [only] = texts[..] {
            return Self::of_one(only, zone);
        } else if texts.len() > MOST_LINES {
            return Err(format!("it has more than the limit of {MOST_LINES} lines"));
        }
        let parse = |(text, number)| {
            Self::of_one(text, zone).map_err(|why| format!("item {number}: {why}"))
        };
        let each: Vec<_> = texts.into_iter().zip(1..).map(parse).collect::<Result<_, _>>()?;
        let rhythms = || each.iter().map(|it| &it.lines.rhythm);
        let mut lines = Lines {
            text: Vec::from_iter(each.iter().map(ToString::to_string)).join("; "),
            calendars: each.iter().flat_map(|it| it.lines.calendars.clone()).collect(),
            rhythm: Rhythm {
                shortest: rhythms().map(|it| it.shortest).min().unwrap_or_default(),
                longest: rhythms().map(|it| it.longest).min().unwrap_or_default(),
                per_day: rhythms().map(|it| it.per_day).sum(),
            },
        };
        if lines.rhythm.per_day <= MOST_COUNTED {
            let firings: Vec<_> = each.iter().flat_map(Self::a_week).collect();
            let doubles = firings.len() - firings.iter().collect::<BTreeSet<_>>().len();
            let most = rhythms().map(|it| it.per_day).fold(0.0, f64::max);
            lines.rhythm.per_day = (lines.rhythm.per_day - doubles as f64 / 7.0).max(most);
        }
        Ok(Self { lines: Arc::new(lines), zone, stride: 1 })
    }

    fn of_one(text: &str, zone: Tz) -> Result<Self, String> {
        const NEVER: &str = "it never fires, since no day matches it: check the day and the month";
        let line = Line::parse(text)?;
        let calendars = line.for_crate().into_iter().map(|text| {
            let times = cron::Schedule::try_from(text).map_err(|error| error.to_string())?;
            Ok(Calendar { times, are_fixed: line.fixed_times })
        });
        let lines = Lines {
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
            calendars: calendars.collect::<Result<_, String>>()?,
            rhythm: Rhythm::of(&line).ok_or(NEVER)?,
        };
        let cron = Self { lines: Arc::new(lines), zone, stride: 1 };
        cron.next_after(Time::default()).ok_or(NEVER)?;
        Ok(cron)
    }

    /// Its firings in a week without a change of the clocks.
    fn a_week(&self) -> impl Iterator<Item = Time> {
        let (utc, start) = (self.in_zone(Tz::UTC), Time::default() + DAY * 20_000);
        let firings = successors(utc.next_after(start), move |time| utc.next_after(*time));
        firings.take_while(move |time| *time <= start + DAY * 7).take(7 * MOST_COUNTED as usize)
    }

    pub fn zone(&self) -> Tz {
        self.zone
    }

    pub fn in_zone(&self, zone: Tz) -> Self {
        Self { zone, ..self.clone() }
    }

    pub fn every_nth(&self, stride: u32) -> Self {
        Self { stride: self.stride.saturating_mul(stride.max(1)), ..self.clone() }
    }

    /// The first firing strictly after `time`.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        (0..self.stride).try_fold(time, |time, _| {
            self.lines.calendars.iter().filter_map(|calendar| self.next_in(calendar, time)).min()
        })
    }

    fn next_in(&self, calendar: &Calendar, time: Time) -> Option<Time> {
        let zone = self.zone;
        let mut local = time.utc().with_timezone(&zone).naive_local();
        // In the first pass of a repeated hour, the times that have just gone by will come again.
        if let LocalResult::Ambiguous(first, second) = zone.from_local_datetime(&local)
            && Time::from(first) == time
        {
            local -= second - first;
        }
        let mut in_second_pass = None;
        for candidate in calendar.times.after(&local.and_utc()) {
            let [first, second] = self
                .moments(candidate.naive_utc(), calendar.are_fixed)
                .map(|moment| moment.filter(|moment| *moment > time));
            if first.is_some() {
                return first.into_iter().chain(in_second_pass).min();
            }
            in_second_pass = in_second_pass.or(second);
        }
        in_second_pass
    }

    /// When a local time fires, and when it fires again.
    fn moments(&self, local: NaiveDateTime, fixed_times: bool) -> [Option<Time>; 2] {
        let zone = &self.zone;
        let moments = match zone.from_local_datetime(&local) {
            LocalResult::Single(moment) => [Some(moment), None],
            LocalResult::Ambiguous(first, second) => {
                [Some(first), (!fixed_times).then_some(second)]
            }
            LocalResult::None if fixed_times => {
                [GapInfo::new(&local, zone).and_then(|gap| gap.end), None]
            }
            LocalResult::None => [None, None],
        };
        moments.map(|moment| moment.map(Time::from))
    }

    /// The least time between two firings of one line, by the local clock.
    pub fn shortest_gap(&self) -> Duration {
        Duration::from_secs(self.lines.rhythm.shortest).saturating_mul(self.stride)
    }

    /// No two firings are further apart than this, by the local clock.
    pub fn longest_gap(&self) -> Duration {
        Duration::from_secs(self.lines.rhythm.longest).saturating_mul(self.stride)
    }

    /// Firings in an average day.
    pub fn per_day(&self) -> f64 {
        self.lines.rhythm.per_day / f64::from(self.stride)
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stride {
            1 => f.write_str(&self.lines.text),
            stride => write!(f, "{}, one time in {stride}", self.lines.text),
        }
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
