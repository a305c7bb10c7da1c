//! How often a bot may send or edit.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crate::world::Key;
use crate::{FakeTelegram, Refusal};

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub messages: usize,
    pub per: Duration,
}

/// Each counts for one bot. The default is no limit, so that a whole incident plays in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub chat: Option<Rate>,
    pub group: Option<Rate>,
    pub all: Option<Rate>,
}

impl Limits {
    pub const NONE: Self = Self { chat: None, group: None, all: None };
    /// As Telegram documents them. It allows "short bursts" in a chat, which are three here.
    pub const REAL: Self = Self { chat: rate(3, 3), group: rate(20, 60), all: rate(30, 1) };
}

const fn rate(messages: usize, seconds: u64) -> Option<Rate> {
    Some(Rate { messages, per: Duration::from_secs(seconds) })
}

#[derive(Default)]
pub struct Limiter {
    limits: Limits,
    sent: HashMap<i64, VecDeque<(Instant, Key)>>,
}

impl Limiter {
    pub fn admit(&mut self, bot: i64, key: Key) -> Result<(), Refusal> {
        let Limits { chat, group, all } = self.limits;
        let rules =
            [(chat, Some(key)), (group.filter(|_| !key.is_private()), Some(key)), (all, None)];
        let longest = [chat, group, all].into_iter().flatten().map(|rate| rate.per).max();
        let sent = self.sent.entry(bot).or_default();
        sent.retain(|(at, _)| at.elapsed() < longest.unwrap_or_default());
        let waits = rules.into_iter().filter_map(|(rate, only)| {
            let Rate { messages, per } = rate?;
            let mut counted = sent.iter().rev().filter(|(_, to)| only.is_none_or(|key| key == *to));
            per.checked_sub(counted.nth(messages.saturating_sub(1))?.0.elapsed())
        });
        if let Some(wait) = waits.max() {
            return Err(Refusal::retry_after(wait.as_secs() as i64 + 1));
        }
        sent.push_back((Instant::now(), key));
        Ok(())
    }
}

impl FakeTelegram {
    pub fn set_limits(&self, limits: Limits) {
        self.world.write(|world| world.limiter.limits = limits);
    }
}
