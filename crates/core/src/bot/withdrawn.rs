//! An answer that is taken back: a draft holds the code, and is then deleted or rewritten.
//!
//! Agents often replace a draft by their reply, so the probe is only opened again. It misses if
//! nothing has taken the draft's place by `timeout`.

use super::Bot;
use crate::context::Context;
use crate::{ChannelId, MessageId};

impl Bot {
    /// A message was deleted. Returns whether it may bear on a probe.
    pub fn deleted(&mut self, channel: ChannelId, message: MessageId, cx: &mut Context) -> bool {
        // Without a code there are no drafts, and many such bots tidy their replies away.
        if !self.settings.asks_for_code() {
            return false;
        }
        self.said.delete(message);
        let probe = self.open.as_mut().or(self.answered.as_mut());
        let Some(probe) = probe.filter(|probe| probe.is_here(channel)) else { return false };
        probe.delete(message);
        self.reopen_if_taken_back(cx);
        self.close_if_answered(cx);
        true
    }

    pub(super) fn reopen_if_taken_back(&mut self, cx: &Context) {
        let Some(probe) = &self.answered else { return };
        let is_latest = self.last().is_some_and(|it| it.record.id == probe.id && !it.is_outdated());
        if cx.now > probe.sent_at + self.settings.timeout || !is_latest || self.open.is_some() {
            self.answered = None;
        } else if probe.latency(&self.settings).is_none() {
            self.past.forget_last();
            self.open = self.answered.take();
        }
    }
}
