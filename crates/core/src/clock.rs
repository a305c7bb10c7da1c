//! The two clocks: whether the wall clock has jumped, and whether the canary has overslept.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Now, Time, span};

/// The clocks are not read at the same instant, so they may disagree by this much.
const CLOCK_NOISE: Duration = Duration::from_secs(1);

/// No bot's tolerance is shorter, and most ticks are not this late.
const LATE: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub(crate) struct Clock {
    last: Now,
    deadline: Option<Time>,
}

/// A stretch since `from` in which the canary paid no attention, and how much of it counts.
pub(crate) struct Lapse {
    pub from: Time,
    pub gap: Duration,
    pub jump: Option<Jump>,
    pub reason: String,
}

impl Clock {
    pub fn new(now: Now) -> Self {
        Self { last: now, deadline: Some(now.wall) }
    }

    pub fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    pub fn set_deadline(&mut self, deadline: Option<Time>) {
        self.deadline = deadline;
    }

    /// Takes a reading, and notices if more time has passed than should have.
    pub fn read(&mut self, now: Now) -> Option<Lapse> {
        let before = std::mem::replace(&mut self.last, now);
        if let Some(jump) = Jump::between(before, now) {
            let reason =
                format!("the machine slept, or its clock jumped, by {}", span(jump.size()));
            return Some(Lapse { from: before.wall, gap: Duration::MAX, jump: Some(jump), reason });
        }
        let from = self.deadline?;
        let gap = Some(now.wall.since(from.max(before.wall))).filter(|gap| *gap > LATE)?;
        let reason = format!("the canary was asleep or stalled for {}", span(gap));
        Some(Lapse { from, gap, jump: None, reason })
    }
}

/// A step of the wall clock. Every time that the core holds moves with it, so that each wait keeps
/// its length, and a wrong clock refills no budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Jump(i64);

impl Jump {
    fn between(before: Now, after: Now) -> Option<Self> {
        let expected = before.wall + after.monotonic.saturating_sub(before.monotonic);
        let jump = Self::from_to(expected, after.wall);
        (jump.size() > CLOCK_NOISE).then_some(jump)
    }

    pub fn from_to(from: Time, to: Time) -> Self {
        Self(to.millis() - from.millis())
    }

    pub fn size(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }

    pub fn is_forward(self) -> bool {
        self.0 > 0
    }

    pub fn then(self, next: Self) -> Self {
        Self(self.0.saturating_add(next.0))
    }

    pub fn moved(self, time: Time) -> Time {
        Time::from_millis(time.millis().saturating_add(self.0))
    }

    pub fn carry<'a>(self, times: impl IntoIterator<Item = &'a mut Time>) {
        for time in times {
            *time = self.moved(*time);
        }
    }
}
