//! Probes that could not be judged.

use std::time::Duration;

use crate::clock::Jump;
use crate::context::Context;
use crate::pages::Trouble;
use crate::words::count;
use crate::{Alert, AlertKind, BotSettings, ProbeRecord, Step, Time};

/// Those since the last answer or confirmation. Misses between them do not reset the count: they
/// confirm nothing while voids and cuts keep breaking their run.
#[derive(Debug, Default)]
pub(super) struct Voids {
    count: u32,
    first: Time,
}

impl Voids {
    pub fn hide(&self, bot: &BotSettings) -> bool {
        self.count >= bot.failures
    }

    /// Nobody says when the cause of a void has ended, so it is tried again soon, then less often.
    /// Returns how soon, unless the schedule is as quick.
    pub fn add(
        &mut self,
        bot: &BotSettings,
        record: &ProbeRecord,
        cx: &mut Context,
    ) -> Option<Duration> {
        if self.count == 0 {
            self.first = record.sent_at;
        }
        self.count = self.count.saturating_add(1);
        let gap = bot.schedule.gap();
        if self.hide(bot) && (bot.passive || cx.now.since(self.first) >= gap) {
            let reason = record.detail.as_deref().unwrap_or_default();
            let text = format!(
                "{} could not be judged. The last time, {reason}.",
                count(self.count as usize, "probe"),
            );
            let title = format!("The canary cannot tell how {} is", bot.name);
            let alert = Alert::new(AlertKind::Voids, title, text).at_home_of(bot).needing(
                "goes on trying, and does not restart it meanwhile.",
                Step::Check.told("Mend that, then check it. `botcanary doctor` names the cure."),
            );
            cx.page(Trouble::Voids(bot.name.clone()), alert.page(reason));
        }
        let doublings = self.count.saturating_sub(bot.failures);
        let wait = bot.retry.saturating_mul(2_u32.saturating_pow(doublings));
        (wait < gap && !bot.passive).then_some(wait)
    }

    pub fn forget(&mut self, bot: &BotSettings, cx: &mut Context) {
        self.count = 0;
        cx.settle(&Trouble::Voids(bot.name.clone()));
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry([&mut self.first]);
    }
}
