//! Notices latency or memory that keeps climbing within one run of a service.
//!
//! Both rules compare medians, so no spike can trip them.

use std::time::Duration;

use super::{Bytes, Time};

fn median<T: Copy + Ord + Default>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// Climbing: each of the last five answers took 2.5 times as long as the run's first ones did.
#[derive(Debug, Default)]
pub(super) struct LatencyTrend {
    /// The run's first answers, then its latest, in milliseconds.
    answers: Vec<u32>,
}

impl LatencyTrend {
    const FIRST: usize = 8;
    const FIRST_AT_LEAST: usize = 4;
    const LAST: usize = 5;

    pub fn add(&mut self, latency: Duration) {
        if self.answers.len() == Self::FIRST + Self::LAST {
            self.answers.remove(Self::FIRST);
        }
        self.answers.push(u32::try_from(latency.as_millis()).unwrap_or(u32::MAX));
    }

    /// The usual latency at first, and now. A rise that is small beside `slow` is no decay.
    pub fn climb(&self, slow: Duration) -> Option<(Duration, Duration)> {
        let (first, last) = self.answers.split_at(self.answers.len().checked_sub(Self::LAST)?);
        let duration = |millis: u32| Duration::from_millis(millis.into());
        let usual = |answers: &[u32]| duration(median(answers.iter().copied()));
        let bar = (usual(first) * 5 / 2).max(usual(first) + slow / 8);
        let climbing =
            first.len() >= Self::FIRST_AT_LEAST && last.iter().all(|ms| duration(*ms) > bar);
        climbing.then(|| (usual(first), usual(last)))
    }
}

/// Climbing: each quarter of the run used more than the one before, with no sign of levelling off.
#[derive(Debug, Default)]
pub(super) struct MemoryTrend {
    /// Readings spread evenly over the run, however long it gets.
    readings: Vec<(Time, Bytes)>,
    apart: Duration,
}

pub(super) struct MemoryClimb {
    pub from: Bytes,
    pub over: Duration,
    bytes_per_second: f64,
}

impl MemoryTrend {
    const MOST: usize = 32;
    const LEAST_RISE: u64 = 256 << 20;

    pub fn add(&mut self, memory: Bytes, now: Time) {
        if self.readings.last().is_none_or(|(last, _)| now.since(*last) >= self.apart) {
            self.readings.push((now, memory));
        }
        if self.readings.len() > Self::MOST {
            self.readings = self.readings.iter().step_by(2).copied().collect();
            self.apart = self.length().div_f64(self.readings.len() as f64);
        }
    }

    fn length(&self) -> Duration {
        let ends = self.readings.first().zip(self.readings.last());
        ends.map_or(Duration::ZERO, |(first, last)| last.0.since(first.0))
    }

    /// `warm_up`: how long a run must be watched before its growth means anything.
    pub fn climb(&self, warm_up: Duration) -> Option<MemoryClimb> {
        let (count, over) = (self.readings.len(), self.length());
        if count < Self::MOST / 2 || over < warm_up {
            return None;
        }
        let [a, b, c, d] = [0, 1, 2, 3].map(|quarter| {
            let readings = &self.readings[count * quarter / 4..count * (quarter + 1) / 4];
            median(readings.iter().map(|(_, memory)| memory.0))
        });
        let rise = d.saturating_sub(a);
        let steady = a < b && c.saturating_sub(b) > rise / 6 && d.saturating_sub(c) > rise / 6;
        (steady && rise >= Self::LEAST_RISE.max(a / 2)).then(|| MemoryClimb {
            from: self.readings[0].1,
            over,
            bytes_per_second: (d - b) as f64 / (over.as_secs_f64() / 2.0),
        })
    }
}

impl MemoryClimb {
    pub fn per_hour(&self) -> Bytes {
        Bytes((self.bytes_per_second * 3_600.0) as u64)
    }

    pub fn time_to(&self, limit: Bytes, memory: Bytes) -> Option<Duration> {
        Duration::try_from_secs_f64(limit.0.checked_sub(memory.0)? as f64 / self.bytes_per_second)
            .ok()
    }
}
