//! The budget and the backoff: a list of times, and a count.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Clock, DAY, Instant, backoff};
use crate::edge::{Policy, RestartRecord, Trigger, Verdict};

const LONGEST_BACKOFF: Duration = Duration::from_hours(6);

/// What a service's automatic restarts have used up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Budget {
    /// The times of those that count against `budget`.
    restarts: Vec<Instant>,
    /// Those of them at which the restarter failed. They count too, or it would be tried for ever.
    failed: Vec<Instant>,
    /// The latest, recycles included.
    last: Option<Instant>,
    /// How many there were since its health last lasted.
    streak: u32,
    fresh: Fresh,
}

/// Where `fresh` stands in the present trouble.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fresh {
    #[default]
    NotNeeded,
    Due,
    Used,
}

impl Budget {
    pub fn last(&self) -> Option<Instant> {
        self.last
    }

    /// The restarts of the last 24 hours, oldest first.
    pub fn today(&self, now: Instant) -> &[Instant] {
        let first = self.restarts.iter().position(|at| now.since(*at) < DAY);
        &self.restarts[first.unwrap_or(self.restarts.len())..]
    }

    /// How many of today's failed.
    pub fn failed_today(&self, now: Instant) -> usize {
        self.failed.iter().filter(|at| now.since(**at) < DAY).count()
    }

    pub fn last_has_failed(&self) -> bool {
        self.last.is_some() && self.failed.last() == self.last.as_ref()
    }

    /// How long the next restart must wait after the last.
    pub fn backoff(&self, policy: &Policy) -> Duration {
        backoff(policy.backoff, self.streak.saturating_sub(1), LONGEST_BACKOFF)
    }

    pub(super) fn add(&mut self, trigger: Trigger, now: Instant) {
        match trigger {
            Trigger::Person => return,
            // Age comes again as surely as before, so it is no reason to wait longer each time.
            Trigger::Uptime | Trigger::Context => self.streak = self.streak.max(1),
            Trigger::Memory | Trigger::Failure | Trigger::Trial => self.streak += 1,
        }
        self.last = Some(now);
        if !trigger.is_recycle() {
            self.restarts = [self.today(now), &[now]].concat();
        }
    }

    /// The latest of those that count against `budget` has failed.
    pub(super) fn fail(&mut self) {
        self.failed.retain(|at| self.restarts.contains(at));
        self.failed.extend(self.restarts.last());
    }

    /// Works it out from `restarts`, oldest first, if it was lost.
    pub fn recount<'a>(&mut self, restarts: impl Iterator<Item = &'a RestartRecord>, clock: Clock) {
        if *self != Self::default() {
            return;
        }
        for restart in restarts {
            self.add(restart.trigger, clock.instant_of(restart.started_at));
            if restart.trigger.is_failure() && restart.result == Verdict::Failed {
                self.fail();
            }
        }
    }

    pub fn is_fresh_due(&self) -> bool {
        self.fresh == Fresh::Due
    }

    /// Whether `fresh` is to run before the restart that is about to begin.
    pub(super) fn take_fresh(&mut self) -> bool {
        let due = self.fresh == Fresh::Due;
        if due {
            self.fresh = Fresh::Used;
        }
        due
    }

    /// What [`Self::take_fresh`] gave was not done.
    pub(super) fn return_fresh(&mut self) {
        self.fresh = Fresh::Due;
    }

    pub(super) fn did_not_help(&mut self) {
        if self.fresh == Fresh::NotNeeded {
            self.fresh = Fresh::Due;
        }
    }

    pub(super) fn recovered(&mut self, has_lasted: bool) {
        self.fresh = Fresh::NotNeeded;
        if has_lasted {
            self.streak = 0;
        }
    }
}
