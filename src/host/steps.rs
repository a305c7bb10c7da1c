//! Ages that a step of the wall clock does not add to.
//!
//! Files and records bear dates, while a process's age is counted from the boot. After the clock has
//! been set forward, what a bot has just written would seem stale, or older than the bot itself.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Host;
use crate::clock;
use crate::core::Time;

/// The time since the boot comes in whole seconds.
const NOISE: Duration = Duration::from_secs(2);
const MOST_STEPS: usize = 16;

static MACHINES: LazyLock<Mutex<HashMap<Option<Host>, Steps>>> = LazyLock::new(Mutex::default);

/// What a machine's two clocks said at one moment.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Clocks {
    pub wall: Time,
    pub since_boot: Duration,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Steps {
    last: Option<Clocks>,
    /// Each step forward: the latest date that can be from before it, and its size.
    forward: Vec<(Time, Duration)>,
}

impl Steps {
    fn follow(&mut self, now: Clocks) {
        if let Some(last) = self.last.replace(now) {
            let expected = last.wall + now.since_boot.saturating_sub(last.since_boot);
            // After a boot or a step back, a date no longer tells on which side of a step it lies.
            if now.since_boot + NOISE < last.since_boot || expected.since(now.wall) > NOISE {
                self.forward.clear();
            } else if now.wall.since(expected) > NOISE {
                self.forward.push((expected + NOISE, now.wall.since(expected)));
                self.forward.drain(..self.forward.len().saturating_sub(MOST_STEPS));
            }
        }
    }

    fn since(&self, now: Time, date: Time) -> Duration {
        let later = self.forward.iter().filter(|(latest, _)| date <= *latest);
        later.fold(now.since(date), |age, (_, size)| age.saturating_sub(*size))
    }

    fn date(&self, now: Time, age: Duration) -> Time {
        let mut date = now - age;
        for (latest, size) in self.forward.iter().rev() {
            if date < *latest + *size {
                date = date - *size;
            }
        }
        date
    }
}

fn ask<T>(host: Option<&Host>, now: Option<Clocks>, question: impl FnOnce(&Steps) -> T) -> T {
    let mut machines = MACHINES.lock().unwrap_or_else(PoisonError::into_inner);
    let steps = machines.entry(host.cloned()).or_default();
    if let Some(now) = now {
        steps.follow(now);
    }
    question(steps)
}

fn clocks_here() -> Option<Clocks> {
    let since_boot = Duration::from_secs(sysinfo::System::uptime().ok()?);
    Some(Clocks { wall: clock::wall(), since_boot })
}

pub(super) fn age_on(host: Option<&Host>, date: Time, now: Clocks) -> Duration {
    ask(host, Some(now), |steps| steps.since(now.wall, date))
}

/// The time that has passed on this machine from `date` until `now`. It is never less than zero.
pub(crate) fn since(now: Time, date: Time) -> Duration {
    ask(None, clocks_here(), |steps| steps.since(now, date))
}

pub(crate) fn age(date: Time) -> Duration {
    since(clock::wall(), date)
}

/// What this machine's clock said `age` before `now`.
pub(crate) fn date(now: Time, age: Duration) -> Time {
    ask(None, clocks_here(), |steps| steps.date(now, age))
}

/// Those of this machine, for a later process to [`take_up`].
pub(crate) fn so_far() -> Steps {
    ask(None, clocks_here(), Steps::clone)
}

pub(crate) fn take_up(steps: Steps) {
    MACHINES.lock().unwrap_or_else(PoisonError::into_inner).insert(None, steps);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_of_the_clock_ages_nothing_and_a_sleep_does() {
        let mut steps = Steps::default();
        let mut age = |date: i64, wall: i64, since_boot: u64| {
            let [date, wall] = [date, wall].map(|seconds| Time::from_millis(seconds * 1_000));
            steps.follow(Clocks { wall, since_boot: Duration::from_secs(since_boot) });
            let age = steps.since(wall, date);
            assert_eq!(steps.date(wall, age), date.min(wall));
            age.as_secs()
        };
        assert_eq!(age(990, 1_000, 100), 10);
        // Within the next minute, it steps an hour ahead.
        assert_eq!([990, 1_030].map(|date| age(date, 4_660, 160)), [70, 30]);
        assert_eq!(age(4_680, 4_690, 190), 10);
        assert_eq!(age(4_680, 5_660, 1_160), 980, "both clocks run while the machine sleeps");
        assert_eq!(age(4_650, 2_120, 1_220), 0, "it has stepped back");
        assert_eq!(age(1_030, 2_120, 1_220), 1_090);
    }
}
