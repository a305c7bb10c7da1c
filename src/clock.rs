//! The one place that reads the clocks.

use std::sync::LazyLock;
use std::time::Instant;

use crate::core::{Now, Time};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn wall() -> Time {
    chrono::Utc::now().into()
}

pub fn now() -> Now {
    Now { wall: wall(), monotonic: ORIGIN.elapsed() }
}
