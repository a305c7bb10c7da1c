//! The misses in a row, which outlive the canary's process while they are fresh.

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::context::Context;
use crate::link::Jump;
use crate::shape::Shape;
use crate::{Cause, ProbeId, Purpose, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Run {
    pub length: u32,
    /// When the first was sent.
    pub since: Option<Time>,
    /// The last `failures` of them.
    pub latest: Vec<Miss>,
    /// How many of them were speech that has not come again.
    pub wrong: u32,
    /// When the last was judged.
    ended_at: Time,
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
    pub fn add(&mut self, miss: Miss, failures: u32, now: Time) {
        self.latest.push(miss);
        self.keep_latest(failures);
        self.length = self.length.saturating_add(1);
        self.wrong = self.wrong.saturating_add(u32::from(miss.cause == Cause::Wrong));
        self.since.get_or_insert(miss.sent_at);
        self.ended_at = now;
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

impl Bot {
    /// Takes up the run that the canary's last process left, unless confirming it anew would have
    /// been as quick. One more miss is always needed.
    pub fn resume_run(&mut self, first_probe: Time, cx: &Context) {
        if std::mem::replace(&mut self.resumed, true) {
            return;
        }
        let (bot, mut run) = (&self.settings, std::mem::take(&mut self.memory.run));
        let fresh_for = bot.timeout.saturating_mul(bot.failures).saturating_add(bot.retry);
        run.length = run.length.min(bot.failures.saturating_sub(1));
        run.keep_latest(run.length);
        if run.length > 0 && cx.now <= run.ended_at + fresh_for + cx.ready_timeout {
            self.run = run;
            self.plan.add(first_probe, Purpose::Retry);
        }
    }
}
