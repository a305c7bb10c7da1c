//! The one place that reads the clocks.

use std::sync::LazyLock;
use std::time::Instant;

use rustix::time::{ClockId, clock_gettime};

use crate::core::{Now, Time};

#[cfg(target_os = "linux")]
const RUNS_DURING_SLEEP: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const RUNS_DURING_SLEEP: ClockId = ClockId::Monotonic;

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn wall() -> Time {
    chrono::Utc::now().into()
}

pub fn now() -> Now {
    let since_boot = clock_gettime(RUNS_DURING_SLEEP).try_into().unwrap_or_default();
    Now { wall: wall(), monotonic: ORIGIN.elapsed(), since_boot }
}
