//! When each bot of a fleet was well, and when down.

use std::ops::Range;
use std::time::Duration;

use super::Period;
use super::series::{Point, Series};
use crate::core::{BotName, RestartRecord, Time};
use crate::store::{Error, Reader};

/// As many as a phone shows without scrolling.
const MOST_ROWS: usize = 24;
/// A busy bot's output stands in for three probes in a row.
const SKIPPED: f64 = 4.5;

pub struct Timeline {
    pub period: Period,
    /// For the first of its bots.
    pub rows: Vec<Row>,
    pub blind: Vec<Range<Time>>,
}

pub struct Row {
    pub name: BotName,
    pub well: Vec<Range<Time>>,
    /// Its incidents.
    pub down: Vec<Range<Time>>,
    pub time_down: Duration,
    /// Outside those.
    pub misses: Vec<Time>,
    pub restarts: Vec<RestartRecord>,
}

impl Timeline {
    pub fn read(reader: &Reader, period: Period) -> Result<Self, Error> {
        let during = &period.during;
        let (incidents, restarts) =
            (reader.incidents_since(during.start)?, reader.restarts(None, during)?);
        let mut rows = Vec::new();
        for bot in period.bots.iter().take(MOST_ROWS) {
            let own = incidents.iter().filter(|it| it.bot == bot.name);
            let down: Vec<_> =
                own.map(|it| it.started_at..it.ended_at.unwrap_or(during.end)).collect();
            let Series { points, .. } = Series::read(reader, &bot.name, during.clone())?;
            // A point stands for a column of the range, and lies anywhere in it.
            let column = during.end.since(during.start) / super::series::COLUMNS;
            let is_apart = |at: &Time| {
                !down.iter().any(|it| (it.start - column..it.end + column).contains(at))
            };
            let missed = points.iter().filter(|it| it.counts.missed > 0).map(|it| it.at);
            rows.push(Row {
                name: bot.name.clone(),
                well: well(&points, column, during.end),
                misses: missed.filter(is_apart).collect(),
                down,
                time_down: bot.totals.down,
                restarts: restarts
                    .iter()
                    .filter(|it| it.bots.contains(&bot.name))
                    .cloned()
                    .collect(),
            });
        }
        let shown = Vec::from_iter(rows.iter().map(|row| &row.name));
        let blind = reader.blinds_of(&shown, during)?.into_iter().map(|it| it.from..it.to);
        // A reconnection of a few seconds hides nothing.
        let blind =
            blind.filter(|it| it.end.since(it.start) > during.end.since(during.start) / 2_000);
        Ok(Self { blind: blind.collect(), rows, period })
    }
}

/// From each answer to the next probe, unless that is further off than usual, as after a pause.
fn well(points: &[Point], column: Duration, end: Time) -> Vec<Range<Time>> {
    let mut gaps: Vec<_> = points.array_windows().map(|[a, b]| b.at.since(a.at)).collect();
    gaps.sort_unstable();
    let usual = gaps.get(gaps.len() / 2).copied().unwrap_or(column);
    let widest = if usual > column * 3 / 2 { usual.mul_f64(SKIPPED) } else { column * 5 / 2 };
    let nexts = points.iter().skip(1).map(|it| it.at).chain([end]);
    let answers = points.iter().zip(nexts).filter(|(it, _)| it.counts.answered > 0);
    let reach = |at: Time, next: Time| if next.since(at) <= widest { next } else { at + usual / 2 };
    answers.map(|(it, next)| it.at..reach(it.at, next)).collect()
}
