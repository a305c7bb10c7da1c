//! Where a time or a value goes, and the round ones that get a label.

use std::ops::Range;
use std::time::Duration;

use chrono::{DateTime, Offset};
use chrono_tz::Tz;

use crate::core::{Bytes, Time};
use crate::view::millis;

const SECOND: u64 = 1_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Lengths of time that people count in, in milliseconds.
fn round_times() -> impl Iterator<Item = u64> + Clone {
    let of = |unit: u64, counts: &'static [u64]| counts.iter().map(move |count| count * unit);
    (of(1, &[1, 3, 10, 30, 100, 300]))
        .chain(of(SECOND, &[1, 3, 10, 30]))
        .chain(of(MINUTE, &[2, 5, 15]))
        .chain(of(HOUR, &[1, 3, 6, 12]))
        .chain(of(DAY, &[1, 2, 3, 7, 14, 21, 28, 91, 182, 365, 1_826, 7_305]))
}

/// From 0 at the start of `during` to 1 at its end.
pub fn along(during: &Range<Time>, time: Time) -> f32 {
    time.since(during.start).div_duration_f32(during.end.since(during.start)).min(1.0)
}

/// At most five round times of the day or dates, with their labels.
pub fn time_ticks(during: &Range<Time>, zone: Tz) -> Vec<(Time, String)> {
    let length = u64::try_from(during.end.since(during.start).as_millis()).unwrap_or(u64::MAX);
    let step = round_times().find(|&step| step >= SECOND && length / step < 5).unwrap_or(length);
    let format = match step {
        ..MINUTE => "%H:%M:%S",
        MINUTE..DAY if length <= DAY + HOUR => "%H:%M",
        MINUTE..DAY => "%a %H:%M",
        _ if length <= 366 * DAY => "%-d %b",
        _ => "%b %Y",
    };
    // Counted on the local clock, so that ticks stay round when daylight saving begins or ends.
    let local = |time: Time| {
        let offset = time.utc().with_timezone(&zone).offset().fix().local_minus_utc();
        time.millis() + i64::from(offset) * 1_000
    };
    let (step, last) = (step.cast_signed(), local(during.end));
    let unit = step.min(DAY.cast_signed());
    let ticks = (0..5).filter_map(|back| {
        let clock = DateTime::from_timestamp_millis(last - last.rem_euclid(unit) - back * step)?;
        let time = clock.naive_utc().and_local_timezone(zone).earliest()?;
        Some((Time::from(time), time.format(format).to_string()))
    });
    ticks.filter(|(time, _)| (during.start..=during.end).contains(time)).collect()
}

/// A vertical scale. Its ticks come lowest first, and its ends are ticks.
pub struct Scale {
    pub ticks: Vec<(u64, String)>,
    spread: fn(f64) -> f64,
}

impl Scale {
    /// Logarithmic, so that one answer of two minutes does not flatten those of two seconds.
    pub fn latency(least: u64, most: u64) -> Self {
        let low = round_times().take_while(|&tick| tick < least).last().unwrap_or(1);
        let high = round_times().find(|&tick| tick > most.max(low)).unwrap_or(u64::MAX);
        let between: Vec<_> = round_times().filter(|&tick| low < tick && tick < high).collect();
        let every = between.len() / 5 + 1;
        let between =
            between.chunks_exact(every).take(between.len().saturating_sub(every - 1) / every);
        let ticks =
            [low].into_iter().chain(between.filter_map(|few| few.last().copied())).chain([high]);
        Self {
            ticks: ticks.map(|tick| (tick, millis(tick))).collect(),
            spread: |value| value.max(1.0).ln(),
        }
    }

    pub fn memory(most: u64) -> Self {
        let unit = 1 << (most.max(1).ilog2() / 10 * 10);
        let digit = 10_u64.pow((most / unit).max(1).ilog10()) * unit;
        let top = most.max(1).div_ceil(digit).saturating_mul(digit);
        Self::from_zero(top, Bytes(top).to_string())
    }

    pub fn uptime(most: u64) -> Self {
        let top = round_times().find(|&tick| tick >= most).unwrap_or(most);
        Self::from_zero(top, crate::core::span(Duration::from_millis(top)))
    }

    fn from_zero(top: u64, label: String) -> Self {
        Self { ticks: vec![(0, "0".to_owned()), (top, label)], spread: |value| value }
    }

    /// From 0 at the bottom to 1 at the top.
    pub fn place(&self, value: u64) -> f32 {
        let spread =
            |tick: Option<&(u64, String)>| (self.spread)(tick.map_or(0.0, |tick| tick.0 as f64));
        let (low, high) = (spread(self.ticks.first()), spread(self.ticks.last()));
        (((self.spread)(value as f64) - low) / (high - low)).clamp(0.0, 1.0) as f32
    }
}
