//! Telegram's times are whole seconds, which is too coarse for a bot's latency. This places each
//! message within its second by our own clock, and in the order of the ids.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::time::Duration;

use crate::core::{ChannelId, MessageId, Time};

const MOST_KEPT: usize = 1_024;
const WITHIN_A_SECOND: Duration = Duration::from_millis(999);

type Key = (ChannelId, MessageId);

#[derive(Default)]
pub(super) struct Stamps {
    known: BTreeMap<Key, Time>,
    oldest_first: VecDeque<Key>,
}

/// The time in `second` that is nearest to `ours`. With a clock that is off, that is one of its ends.
pub(super) fn within(second: Time, ours: Time) -> Time {
    ours.clamp(second, second + WITHIN_A_SECOND)
}

impl Stamps {
    /// When a message was made, which Telegram dates to `second`, and our clock to about `ours`.
    pub fn created(&mut self, key: Key, second: Time, ours: Time) -> Time {
        if let Some(known) = self.known.get(&key) {
            return within(second, *known);
        }
        let in_its_chat = |(other, time): (&Key, &Time)| (other.0 == key.0).then_some(*time);
        let before = self.known.range(..key).next_back().and_then(in_its_chat);
        let after = self.known.range((Excluded(key), Unbounded)).next().and_then(in_its_chat);
        let time = within(second, ours.min(after.unwrap_or(ours)).max(before.unwrap_or_default()));
        self.known.insert(key, time);
        self.oldest_first.push_back(key);
        if self.oldest_first.len() > MOST_KEPT
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.known.remove(&oldest);
        }
        time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_finer_than_a_second_and_never_against_the_ids_or_telegrams_clock() {
        let mut stamps = Stamps::default();
        let mut at = |id, second, ours| {
            let (second, ours) = (Time::from_millis(second), Time::from_millis(ours));
            stamps.created((ChannelId(1), MessageId(id)), second, ours).millis()
        };
        // An older message is heard after the probe was sent, and the probe is known last of all.
        assert_eq!(
            [at(1, 5_000, 5_300), at(3, 5_000, 5_700), at(2, 5_000, 5_200)],
            [5_300, 5_700, 5_300]
        );
        assert_eq!(at(1, 5_000, 5_900), 5_300, "an edit leaves it in its place");
        assert_eq!([at(4, 6_000, 99_000), at(5, 7_000, 0)], [6_999, 7_000]);
    }
}
