//! Notices memory that keeps climbing within one run of a service. It compares medians, so no spike
//! can trip it.

use std::time::Duration;

use crate::base::{Bytes, Instant, median};

/// Climbing: each quarter of the run used more than the one before, with no sign of levelling off.
#[derive(Debug, Default)]
pub(crate) struct MemoryTrend {
    /// The least that it used in each of the even stretches of the run, however long that gets.
    /// Work raises memory for a while; a leak raises its floor.
    readings: Vec<(Instant, Bytes)>,
    apart: Duration,
}

pub(crate) struct MemoryClimb {
    pub from: Bytes,
    pub over: Duration,
    bytes_per_second: f64,
}

impl MemoryTrend {
    const MOST: usize = 32;
    const LEAST_RISE: u64 = 256 << 20;

    pub fn add(&mut self, memory: Bytes, now: Instant) {
        match self.readings.last_mut() {
            Some((start, least)) if now.since(*start) < self.apart => *least = memory.min(*least),
            _ => self.readings.push((now, memory)),
        }
        if self.readings.len() > Self::MOST {
            let merge =
                |pair: &[(Instant, Bytes)]| (pair[0].0, pair[0].1.min(pair[pair.len() - 1].1));
            self.readings = self.readings.chunks(2).map(merge).collect();
            self.apart = self.length().div_f64((self.readings.len() - 1) as f64);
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
        // The first quarter holds the warm-up, so only its direction counts.
        let rise = d.saturating_sub(b);
        let steady = a < b && c.saturating_sub(b) > rise / 4 && d.saturating_sub(c) > rise / 4;
        (steady && rise >= Self::LEAST_RISE.max(b / 3)).then(|| MemoryClimb {
            from: self.readings[0].1,
            over,
            bytes_per_second: rise as f64 / (over.as_secs_f64() / 2.0),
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
