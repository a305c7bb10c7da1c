//! Notices latency that keeps climbing within one run of a service. It compares medians, so no spike
//! can trip it.

use std::time::Duration;

use super::Bot;
use crate::base::{Instant, median, push_bounded};

/// Climbing: six of the last seven answers took three times as long as a fresh process takes.
#[derive(Debug, Default)]
pub(super) struct LatencyTrend {
    /// Early answers of this run and of those before it, in milliseconds. One run alone has too
    /// few to tell what is usual for a noisy bot.
    early: Vec<u32>,
    /// This run's latest answers, and how many it has given.
    latest: Vec<u32>,
    answers: usize,
}

impl LatencyTrend {
    const EARLY_PER_RUN: usize = 8;
    const EARLY_KEPT: usize = 32;
    const EARLY_NEEDED: usize = 4;
    const LATEST: usize = 7;

    pub fn add(&mut self, latency: Duration) {
        self.answers += 1;
        self.latest.push(u32::try_from(latency.as_millis()).unwrap_or(u32::MAX));
        if self.latest.len() > Self::LATEST {
            let oldest = self.latest.remove(0);
            if self.answers - Self::LATEST <= Self::EARLY_PER_RUN {
                push_bounded(&mut self.early, oldest, Self::EARLY_KEPT);
            }
        }
    }

    pub fn begin_run(&mut self) {
        self.latest.clear();
        self.answers = 0;
    }

    /// The usual latency early in a run, and now. A rise that is small beside `slow` is no decay.
    pub fn climb(&self, slow: Duration) -> Option<(Duration, Duration)> {
        if self.early.len() < Self::EARLY_NEEDED || self.latest.len() < Self::LATEST {
            return None;
        }
        let duration = |millis: u32| Duration::from_millis(millis.into());
        let usual = |answers: &[u32]| duration(median(answers.iter().copied()));
        let early = usual(&self.early);
        let bar = (early * 3).max(early + slow / 8);
        let quick = self.latest.iter().filter(|millis| duration(**millis) <= bar).count();
        (quick <= 1).then(|| (early, usual(&self.latest)))
    }
}

impl Bot {
    /// How long its answers take early in a run and now, if its answer at `now` shows them to climb.
    pub fn slowing(&self, now: Instant) -> Option<(Duration, Duration)> {
        self.answer.filter(|answer| answer.at == now)?;
        self.trend.climb(self.settings.slow)
    }
}
