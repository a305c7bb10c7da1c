//! Views: what people are shown of the store, computed once for the terminal, JSON and Discord.
//!
//! Computing one blocks on a [`Reader`](crate::store::Reader). Their texts may hold words from
//! outside, which each surface escapes in its own way.

mod chart;
pub mod export;
mod history;
mod incidents;
mod logs;
pub mod pauses;
mod period;
mod restarts;
pub mod rollback;
pub mod sentence;
mod series;
pub mod terminal;
#[cfg(test)]
mod tests;
mod timeline;

use std::time::Duration;

pub use self::chart::{chart, fleet_chart};
pub use self::history::History;
pub use self::incidents::{Incident, Incidents, verdict};
pub use self::logs::LogsMoment;
pub use self::period::{BotPeriod, Period, Totals, WEEK};
pub use self::restarts::{RestartPlan, one_of_each_service};
pub use self::timeline::{Row, Timeline};
use crate::core::span;

/// A share as `100%`, `99.5%` or `87%`. It is rounded down, so that no miss hides behind `100%`.
pub fn percent(share: f64) -> String {
    // The small addition keeps 0.29, which a float holds as 0.28999…, from losing a tenth.
    format!("{}%", (share * 1_000.0 + 1e-9).floor() / 10.0)
}

/// Milliseconds, as a person would say them.
pub fn millis(millis: u64) -> String {
    span(Duration::from_millis(millis))
}
