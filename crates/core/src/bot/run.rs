//! The misses in a row, which outlive the canary's process while they are fresh.

use serde::{Deserialize, Serialize};

use crate::clock::Jump;
use crate::context::Context;
use crate::shape::Shape;
use crate::{BotSettings, Cause, ProbeId, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Run {
    length: u32,
    /// When the first was sent.
    since: Option<Time>,
    /// The last `failures` of them.
    latest: Vec<Miss>,
    /// How many of them were speech that has not come again.
    wrong: u32,
    /// When the last was judged.
    ended_at: Time,
    /// Whether a look inside, after the last, has made up for the misses that are lacking.
    #[serde(skip)]
    is_corroborated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Miss {
    pub probe: ProbeId,
    pub sent_at: Time,
    pub cause: Cause,
    /// Of what the bot said in place of the answer.
    pub shape: Option<Shape>,
}

impl Miss {
    /// Whether it counts as silence because the bot's reply was canned.
    pub fn is_canned(&self) -> bool {
        self.cause == Cause::Silent && self.shape.is_some()
    }
}

impl Run {
    pub fn length(&self) -> u32 {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn since(&self) -> Option<Time> {
        self.since
    }

    pub fn latest(&self) -> &[Miss] {
        &self.latest
    }

    pub fn wrong(&self) -> u32 {
        self.wrong
    }

    pub fn confirms(&self, failures: u32) -> bool {
        self.length >= failures || self.is_corroborated
    }

    /// When the last was judged, if it was without a word or canned, as were those before it.
    pub fn mute_at(&self) -> Option<Time> {
        let is_mute = self.latest.iter().all(|miss| !miss.cause.is_spoken());
        (is_mute && !self.is_empty()).then_some(self.ended_at)
    }

    pub fn corroborate(&mut self) {
        self.is_corroborated = true;
    }

    /// What counts of a run that the canary's last process left: nothing if confirming it anew
    /// would have been as quick, and never so much that no more miss is needed.
    pub fn resumed(mut self, bot: &BotSettings, cx: &Context) -> Option<Self> {
        let fresh_for = bot.timeout.saturating_mul(bot.failures).saturating_add(bot.retry);
        self.length = self.length.min(bot.failures.saturating_sub(1));
        self.keep_latest(self.length);
        (self.length > 0 && cx.now <= self.ended_at + fresh_for + cx.ready_timeout).then_some(self)
    }

    pub fn add(&mut self, miss: Miss, failures: u32, now: Time) {
        self.latest.push(miss);
        self.keep_latest(failures);
        self.length = self.length.saturating_add(1);
        self.wrong = self.wrong.saturating_add(u32::from(miss.cause == Cause::Wrong));
        self.since.get_or_insert(miss.sent_at);
        (self.ended_at, self.is_corroborated) = (now, false);
    }

    fn keep_latest(&mut self, most: u32) {
        self.latest.drain(..self.latest.len().saturating_sub(most as usize));
    }

    /// Gives the misses that `is_it` picks another cause. Returns whether there were any.
    pub fn explain(&mut self, is_it: impl Fn(&Miss) -> bool, cause: Cause) -> bool {
        let mut found = false;
        for miss in self.latest.iter_mut().filter(|miss| is_it(miss)) {
            self.wrong = self.wrong.saturating_sub(u32::from(miss.cause == Cause::Wrong));
            (miss.cause, found) = (cause, true);
        }
        found
    }

    pub fn shift(&mut self, jump: Jump) {
        if self.length > 0 {
            jump.carry(self.latest.iter_mut().map(|miss| &mut miss.sent_at));
            jump.carry(self.since.iter_mut().chain([&mut self.ended_at]));
        }
    }
}
