//! Sends `after_restart`, with the mentions that the bot has left hanging.

use std::fmt::Display;

use super::Service;
use crate::bot::Bot;
use crate::challenge::addressed;
use crate::context::Context;
use crate::{Action, Cure, MISSED, Mention, MessageRef, Policy, RestartRecord, Time};

impl Bot {
    /// The mentions that it may be working on, and would forget in a restart. Those of strangers
    /// are left out, since a bot that is well may be ignoring them on purpose.
    pub(super) fn left_hanging(&self, policy: &Policy, now: Time) -> Vec<MessageRef> {
        let task = policy.patience.max(self.settings.timeout);
        let waiting =
            self.traffic.unanswered().filter(|it| it.familiar && now.since(it.at) <= task);
        waiting.map(|mention| mention.place).collect()
    }
}

impl Service {
    pub(super) fn say_after_restart(&mut self, record: &RestartRecord, cx: &mut Context) {
        for index in 0..self.bots.len() {
            self.say(index, format_args!("r{}.{index}", record.id), cx);
        }
    }

    /// Only a drain is a restart. After another cure, it is sent only to pass on what was missed.
    pub fn say_after_cure(&mut self, index: usize, cure: Cure, cx: &mut Context) {
        let has_place = self.policy().after_restart.iter().any(|text| text.contains(MISSED));
        if cure == Cure::Drain || has_place && !self.bots[index].memory.ladder.missed.is_empty() {
            let probe = self.bots[index].last().map(|last| last.record.id).unwrap_or_default();
            self.say(index, format_args!("c{probe}"), cx);
        }
    }

    fn say(&mut self, index: usize, serial: impl Display, cx: &mut Context) {
        let bot = &mut self.bots[index];
        let missed = std::mem::take(&mut bot.memory.ladder.missed);
        let Some(text) = &self.settings.policy.after_restart else { return };
        if !bot.settings.passive && bot.current_answer().is_some() {
            let (name, channel) = (bot.name().clone(), bot.settings.channel);
            let (bot, nonce) = (bot.settings.user, cx.nonce(serial));
            let mention = Mention { name, bot, channel, text: addressed(text, bot), nonce };
            cx.act(Action::Say { mention, missed });
        }
    }
}
