//! What every room needs and none owns: ids, time, and small helpers for lists and sentences.

mod ids;
mod said;
mod shape;
mod time;
mod timeline;
pub mod words;

use std::time::Duration;

pub use self::ids::{
    BotId, BotName, ChannelId, IdVisitor, IncidentId, LinkName, MessageId, MessageRef, ProbeId,
    RequestId, RestartId, ServiceId, ServiceName, UserId,
};
pub use self::said::Said;
pub(crate) use self::shape::Shape;
pub use self::time::{Bytes, DAY, HOUR, MINUTE, Now, Time, millis, parse_span, span};
pub(crate) use self::timeline::{Clock, Instant};

/// How long to wait once something has failed `doublings` more times: twice as long each time, up
/// to `longest`. A first wait that is longer than that is never cut.
pub fn backoff(first: Duration, doublings: u32, longest: Duration) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(doublings)).min(longest.max(first))
}

/// Adds `item` to `list`, whose oldest items give way once it has `most`.
pub(crate) fn push_bounded<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}

pub(crate) fn median<T: Copy + Ord + Default>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or_default()
}
