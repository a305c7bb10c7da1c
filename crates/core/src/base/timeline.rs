//! The steady timeline on which the core waits, and how it relates to the wall clock.
//!
//! The timeline stands still while the machine sleeps, and a step of the wall clock does not move
//! it. So each wait keeps its length, and a wrong clock refills no budget. What people name by the
//! clock stays a [`Time`]: a cron line, the quiet hours, the end of a pause or a limit, a record.

use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::Time;

/// A point on the steady timeline. It goes on across restarts of the canary, so it can be stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instant(Time);

impl Instant {
    /// How long after `earlier` this is, or zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.since(earlier.0)
    }

    pub fn apart_from(self, other: Self) -> Duration {
        self.since(other).max(other.since(self))
    }
}

impl Add<Duration> for Instant {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

/// One moment on both clocks. It turns an [`Instant`] into a [`Time`] and back.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: Instant,
    /// How many milliseconds the wall clock is ahead of the timeline.
    ahead: i64,
}

impl Clock {
    pub fn new(wall: Time, ahead: i64) -> Self {
        Self { now: Instant(Time::from_millis(wall.millis().saturating_sub(ahead))), ahead }
    }

    /// The same clock at another moment.
    pub fn at(self, now: Instant) -> Self {
        Self { now, ..self }
    }

    pub fn wall(self) -> Time {
        self.time_of(self.now)
    }

    pub fn time_of(self, instant: Instant) -> Time {
        Time::from_millis(instant.0.millis().saturating_add(self.ahead))
    }

    pub fn instant_of(self, time: Time) -> Instant {
        Self::new(time, self.ahead).now
    }
}
