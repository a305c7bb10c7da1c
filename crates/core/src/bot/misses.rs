//! The misses in a row, which outlive the canary's process while they are fresh.

use serde::{Deserialize, Serialize};

use crate::base::{Instant, ProbeId, Shape, push_bounded};
use crate::canary::Canary;
use crate::edge::{BotSettings, Cause};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Misses {
    length: u32,
    /// When the first was sent.
    since: Option<Instant>,
    /// The last `failures` of them.
    latest: Vec<Miss>,
    /// How many of them were speech that has not come again.
    wrong: u32,
    /// When the last was judged.
    ended_at: Instant,
    /// Whether its pings, or a look inside after the last, have made up for the misses that are lacking.
    #[serde(skip)]
    is_corroborated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Miss {
    pub probe: ProbeId,
    pub sent_at: Instant,
    pub cause: Cause,
    /// The shape of what the bot said in place of the answer.
    pub shape: Option<Shape>,
}

impl Miss {
    /// Whether it counts as silence because the bot's reply was canned.
    pub fn is_canned(&self) -> bool {
        self.cause == Cause::Silent && self.shape.is_some()
    }
}

impl Misses {
    pub fn length(&self) -> u32 {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn since(&self) -> Option<Instant> {
        self.since
    }

    pub fn latest(&self) -> &[Miss] {
        &self.latest
    }

    pub fn wrong(&self) -> u32 {
        self.wrong
    }

    /// Whether the bot showed that it had seen one of the latest probes.
    pub fn were_seen(&self) -> bool {
        self.latest.iter().any(|miss| miss.cause == Cause::Silent)
    }

    pub(super) fn confirm(&self, failures: u32) -> bool {
        self.length >= failures || self.is_corroborated
    }

    /// Whether each of the latest was without a word, or canned.
    pub fn are_mute(&self) -> bool {
        self.latest.iter().all(|miss| !miss.cause.is_spoken())
    }

    /// When the last was judged.
    pub(super) fn ended_at(&self) -> Option<Instant> {
        (!self.is_empty()).then_some(self.ended_at)
    }

    pub(super) fn corroborate(&mut self) {
        self.is_corroborated = true;
    }

    /// What counts of the misses that the canary's last process left: nothing if confirming them
    /// anew would have been as quick, and never so much that no more miss is needed.
    pub(super) fn resumed(mut self, bot: &BotSettings, canary: &Canary) -> Option<Self> {
        let fresh_for = bot.timeout.saturating_mul(bot.failures).saturating_add(bot.retry);
        self.length = self.length.min(bot.failures.saturating_sub(1));
        self.latest.drain(..self.latest.len().saturating_sub(self.length as usize));
        let is_fresh = canary.now() <= self.ended_at + fresh_for + canary.ready_timeout();
        (self.length > 0 && is_fresh).then_some(self)
    }

    pub(super) fn add(&mut self, miss: Miss, failures: u32, now: Instant) {
        push_bounded(&mut self.latest, miss, failures as usize);
        self.length = self.length.saturating_add(1);
        self.wrong = self.wrong.saturating_add(u32::from(miss.cause == Cause::Wrong));
        self.since.get_or_insert(miss.sent_at);
        self.ended_at = now;
        self.is_corroborated = false;
    }

    /// Gives the misses that `is_it` picks another cause.
    pub(super) fn explain(&mut self, is_it: impl Fn(&Miss) -> bool, cause: Cause) {
        for miss in self.latest.iter_mut().filter(|miss| is_it(miss)) {
            self.wrong = self.wrong.saturating_sub(u32::from(miss.cause == Cause::Wrong));
            miss.cause = cause;
        }
    }
}
