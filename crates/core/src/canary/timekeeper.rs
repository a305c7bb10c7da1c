//! Reads both clocks, keeps the timeline steady, and notices when the canary has overslept.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Clock, Instant, Now, Time, push_bounded, span};
use crate::edge::{Action, Kept, Saved};

/// The key under which the store keeps the [`Offset`].
pub(crate) const TIMELINE: &str = "timeline";

/// The clocks are not read at the same instant, so they may disagree by this much.
const CLOCK_NOISE: Duration = Duration::from_secs(1);
/// No bot's tolerance is shorter, and most ticks are not this late.
const LATE: Duration = Duration::from_millis(50);
/// The most sleeps that are taken off one age.
const MOST_SLEEPS: usize = 16;

#[derive(Debug)]
pub(crate) struct Timekeeper {
    offset: Kept<Offset>,
    clock: Clock,
    last: Now,
    deadline: Option<Instant>,
    /// When the wall clock leapt forward, as it does when the machine sleeps, and how far.
    sleeps: Vec<(Instant, Duration)>,
    /// How many milliseconds the wall clock has been set ahead since anybody last asked.
    step: i64,
}

/// The sum of the wall clock's jumps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offset {
    wall_ahead_ms: i64,
}

impl Offset {
    pub fn clock(&self, wall: Time) -> Clock {
        Clock::new(wall, self.wall_ahead_ms)
    }

    fn jump(&mut self, from: Time, to: Time) {
        self.wall_ahead_ms = self.wall_ahead_ms.saturating_add(to.millis() - from.millis());
    }
}

/// A stretch since `from` in which the canary paid no attention.
pub(crate) struct Lapse {
    pub from: Time,
    /// How long it was, or `None` if the wall clock has jumped and nobody can tell.
    pub length: Option<Duration>,
    pub reason: String,
}

impl Timekeeper {
    pub(super) fn new(saved: &mut Saved, now: Now) -> Self {
        let mut offset = Kept::<Offset>::claim(&mut saved.memory, TIMELINE);
        let mut step = 0;
        // Nothing can have happened in the future, so the clock was set back while we were away.
        if let Some(written) = saved.last_written.filter(|written| *written > now.wall) {
            offset.jump(written, now.wall);
            step = now.wall.millis() - written.millis();
        }
        let clock = offset.clock(now.wall);
        Self { offset, clock, last: now, deadline: Some(clock.now), sleeps: Vec::new(), step }
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn deadline(&self) -> Option<Time> {
        self.deadline.map(|deadline| self.clock.time_of(deadline))
    }

    /// Takes a reading, and notices if more time has passed than should have.
    pub(super) fn read(&mut self, now: Now) -> Option<Lapse> {
        let (before, was) = (std::mem::replace(&mut self.last, now), self.clock.now);
        let expected = before.wall + now.monotonic.saturating_sub(before.monotonic);
        let jump = now.wall.since(expected).max(expected.since(now.wall));
        if jump > CLOCK_NOISE {
            self.offset.jump(expected, now.wall);
        }
        let true_time = before.wall + now.since_boot.saturating_sub(before.since_boot);
        if now.wall.since(true_time).max(true_time.since(now.wall)) > CLOCK_NOISE {
            self.step = self.step.saturating_add(now.wall.millis() - true_time.millis());
        }
        // A step back within the clocks' noise must not undo what was already due.
        let clock = self.offset.clock(now.wall);
        self.clock = clock.at(clock.now.max(was));
        if jump > CLOCK_NOISE {
            push_bounded(&mut self.sleeps, (self.clock.now, now.wall.since(expected)), MOST_SLEEPS);
            let reason = format!("the machine slept, or its clock jumped, by {}", span(jump));
            return Some(Lapse { from: before.wall, length: None, reason });
        }
        let deadline = self.deadline?;
        let length = self.clock.now.since(deadline.max(was));
        (length > LATE).then(|| Lapse {
            from: self.clock.time_of(deadline),
            length: Some(length),
            reason: format!("the canary was asleep or stalled for {}", span(length)),
        })
    }

    /// By how many milliseconds the wall clock has been set, if it has. A sleep does not count.
    pub(super) fn take_step(&mut self) -> Option<i64> {
        (self.step != 0).then(|| std::mem::take(&mut self.step))
    }

    /// How much of `age`, which is by the wall clock, the machine was awake for.
    pub fn awake(&self, age: Duration) -> Duration {
        self.sleeps.iter().rev().fold(age, |age, (at, slept)| {
            if age >= self.clock.now.since(*at) + *slept { age - *slept } else { age }
        })
    }

    pub(super) fn save_again(&mut self) {
        self.offset.save_again();
    }

    pub(super) fn finish_step(&mut self, deadline: Option<Instant>) -> Option<Action> {
        self.deadline = deadline;
        self.offset.change()
    }
}
