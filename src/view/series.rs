//! A range of probes, reduced to its figures and to the points of a chart.

use std::ops::Range;
use std::time::Duration;

use crate::core::{BotName, HOUR, Time};
use crate::store::{Counts, Error, Reader, Tally};

/// A range with more probes than this is read from the hourly sums.
const EXACT_UP_TO: u64 = 5_000;

/// Unless it is so short that it would have too few hours to draw. Discord's rate limit bounds
/// what such a range can hold.
const ALWAYS_EXACT: Duration = Duration::from_secs(6 * 3_600);

/// About as many as a phone's screen can tell apart.
pub const COLUMNS: u32 = 96;

/// The probes of one column of the chart.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    /// The middle of its probes.
    pub at: Time,
    pub counts: Counts,
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
}

pub struct Series {
    /// The range that was asked for, or if `approximate`, that range from the start of its first
    /// hour.
    pub during: Range<Time>,
    pub approximate: bool,
    pub whole: Point,
    pub points: Vec<Point>,
}

impl Series {
    pub fn read(reader: &Reader, bot: &BotName, mut during: Range<Time>) -> Result<Self, Error> {
        let length = during.end.since(during.start);
        let approximate = length > ALWAYS_EXACT && reader.probe_count(bot, &during)? > EXACT_UP_TO;
        let mut width = (length / COLUMNS).max(Duration::from_millis(1));
        if approximate {
            // Whole hours, so that every column holds the same number of them.
            width = Duration::from_hours(width.as_secs().div_ceil(HOUR.as_secs()));
            during.start =
                Time::from_millis(during.start.millis() - during.start.millis() % 3_600_000);
        }
        let mut columns = Columns { start: during.start, width, all: Vec::new() };
        if approximate {
            reader.each_hour(bot, &during, |hour, tally| {
                columns.at((hour + HOUR / 2).min(during.end)).tally += &tally;
            })?;
        } else {
            reader.each_probe(bot, &during, |probe| {
                let column = columns.at(probe.sent_at);
                column.tally.counts += Counts::of(&probe);
                column.exact.extend(probe.latency_ms);
                Ok::<_, Error>(())
            })?;
        }
        let mut whole = Column::default();
        for column in &columns.all {
            whole.tally += &column.tally;
            whole.exact.extend(&column.exact);
        }
        let points = columns.all.into_iter().map(Column::point).collect();
        Ok(Self { during, approximate, whole: whole.point(), points })
    }
}

/// Filled in order of time. A column without probes is left out.
struct Columns {
    start: Time,
    width: Duration,
    all: Vec<Column>,
}

impl Columns {
    fn at(&mut self, time: Time) -> &mut Column {
        let number = |time: Time| time.since(self.start).as_millis() / self.width.as_millis();
        let column = match self.all.pop_if(|last| number(last.first) == number(time)) {
            Some(open) => Column { last: time, ..open },
            None => Column { first: time, last: time, ..Column::default() },
        };
        self.all.push_mut(column)
    }
}

#[derive(Default)]
struct Column {
    first: Time,
    last: Time,
    tally: Tally,
    /// The latencies themselves, when they were read. The tally's histogram is then empty.
    exact: Vec<u64>,
}

impl Column {
    fn point(mut self) -> Point {
        self.exact.sort_unstable();
        let percentile = |percent: u8| {
            let rank = (self.exact.len() * usize::from(percent)).div_ceil(100);
            let exact = self.exact.get(rank.saturating_sub(1)).copied();
            exact.or_else(|| self.tally.latencies.percentile(percent.into()))
        };
        Point {
            at: self.first + self.last.since(self.first) / 2,
            counts: self.tally.counts,
            median_ms: percentile(50),
            p95_ms: percentile(95),
        }
    }
}
