//! Probes, summed: the rule for what counts, and a histogram of latencies.

use std::ops::AddAssign;

use serde::Serialize;

use crate::core::{Outcome, ProbeRecord, Purpose};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// In time or late.
    pub answered: u64,
    pub missed: u64,
    pub void: u64,
    /// Misses in the grace after a restart, which count no more than void probes do.
    pub excused: u64,
    /// Those that the canary posted: each may have cost a model turn.
    pub sent: u64,
}

impl Counts {
    pub fn of(probe: &ProbeRecord) -> Self {
        let sent = probe.posted.is_some() && probe.purpose != Purpose::Passive;
        let none = Self { sent: sent.into(), ..Self::default() };
        match probe.outcome {
            Outcome::Answered | Outcome::Late => Self { answered: 1, ..none },
            Outcome::Void => Self { void: 1, ..none },
            _ if probe.purpose == Purpose::Verify => Self { excused: 1, ..none },
            _ => Self { missed: 1, ..none },
        }
    }

    pub fn total(self) -> u64 {
        self.answered + self.missed + self.void + self.excused
    }

    /// The share that was answered, of the probes that count.
    pub fn availability(self) -> Option<f64> {
        let judged = self.answered + self.missed;
        (judged > 0).then(|| self.answered as f64 / judged as f64)
    }

    fn combine(self, other: Self, with: fn(u64, u64) -> u64) -> Self {
        Self {
            answered: with(self.answered, other.answered),
            missed: with(self.missed, other.missed),
            void: with(self.void, other.void),
            excused: with(self.excused, other.excused),
            sent: with(self.sent, other.sent),
        }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}

/// Any number of probes, in bounded space.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub counts: Counts,
    pub latencies: Histogram,
}

impl Tally {
    pub fn add(&mut self, probe: &ProbeRecord) {
        self.counts += Counts::of(probe);
        if let Some(latency) = probe.latency_ms {
            self.latencies.adjust(bucket(latency), |count| count.saturating_add(1));
        }
    }

    /// Undoes [`add`](Self::add).
    pub fn remove(&mut self, probe: &ProbeRecord) {
        self.counts = self.counts.combine(Counts::of(probe), u64::saturating_sub);
        if let Some(latency) = probe.latency_ms {
            self.latencies.adjust(bucket(latency), |count| count.saturating_sub(1));
        }
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.counts += other.counts;
        for &(bucket, more) in &other.latencies.0 {
            self.latencies.adjust(bucket, |count| count.saturating_add(more));
        }
    }
}

/// Counts by bucket, in order, without empty ones. There are 16 buckets to each doubling, so the
/// middle of one is within 3.2% of every value in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram(Vec<(u16, u32)>);

impl Histogram {
    /// By nearest rank, in milliseconds.
    pub fn percentile(&self, percent: u64) -> Option<u64> {
        let total: u64 = self.0.iter().map(|&(_, count)| u64::from(count)).sum();
        let (rank, mut seen) = ((total * percent).div_ceil(100), 0);
        self.0.iter().find_map(|&(bucket, count)| {
            seen += u64::from(count);
            (seen >= rank).then(|| middle(bucket))
        })
    }

    fn adjust(&mut self, bucket: u16, change: impl Fn(u32) -> u32) {
        let place =
            self.0.binary_search_by_key(&bucket, |&(bucket, _)| bucket).unwrap_or_else(|gap| {
                self.0.insert(gap, (bucket, 0));
                gap
            });
        self.0[place].1 = change(self.0[place].1);
        if self.0[place].1 == 0 {
            self.0.remove(place);
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let entry = |&(bucket, count): &(u16, u32)| {
            bucket.to_le_bytes().into_iter().chain(count.to_le_bytes())
        };
        self.0.iter().flat_map(entry).collect()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        let entry =
            |&[a, b, count @ ..]: &[u8; 6]| (u16::from_le_bytes([a, b]), u32::from_le_bytes(count));
        Self(bytes.as_chunks().0.iter().map(entry).collect())
    }
}

/// The five leading bits of the value, and how far they were shifted.
fn bucket(value: u64) -> u16 {
    let shift = value.max(16).ilog2() - 4;
    (u64::from(shift) * 16 + (value >> shift)) as u16
}

fn middle(bucket: u16) -> u64 {
    let bucket = u64::from(bucket.min(self::bucket(u64::MAX)));
    let shift = (bucket / 16).saturating_sub(1);
    ((bucket - shift * 16) << shift) + (1 << shift >> 1)
}
