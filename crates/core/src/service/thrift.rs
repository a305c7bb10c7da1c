//! Takes down what probes cost, and keeps their conversation from growing.

use super::Service;
use crate::bot::Bot;
use crate::context::Context;
use crate::{Action, Cure, CureOrder};

/// So many probes add about a quarter to what the next one costs.
const MOST_KEPT: u32 = 24;

impl Service {
    /// On a fast schedule each look comes with a probe, whose turn is then under way.
    pub(super) fn look_after_a_probe(&mut self, cx: &mut Context) {
        if self.gap() > self.inspect_every() || self.supervision.evidence.records().is_none() {
            return;
        }
        let is_telling =
            |bot: &&Bot| bot.answers_kept == 1 || bot.answers_kept.is_multiple_of(MOST_KEPT);
        let ended = self
            .bots
            .iter()
            .filter(is_telling)
            .filter_map(|bot| Some(bot.current_answer()?.at + bot.settings.schedule.gap() / 4));
        if let Some(due) = ended.max().filter(|due| cx.reached(*due)) {
            self.inspected_since(due, cx);
        }
    }

    /// After a look inside.
    pub(super) fn count_costs(&mut self, cx: &mut Context) {
        let uses = self.supervision.evidence.records().map(|it| it.probes.clone());
        let is_calm =
            self.memory.restart.is_none() && cx.observing().is_none() && cx.store_fault.is_none();
        for used in uses.unwrap_or_default() {
            let mut bots = self.bots.iter_mut();
            let Some(bot) =
                bots.find(|it| (it.settings.user, it.settings.channel) == (used.bot, used.channel))
            else {
                continue;
            };
            bot.probe_tokens = Some(used.tokens);
            // A probe that came in the middle of it would be lost.
            let next = bot.plan.next(&bot.settings).map(|(at, _)| at.since(cx.now));
            let rests =
                bot.open.is_none() && next.is_some_and(|it| it >= bot.settings.schedule.gap() / 4);
            let is_well = bot.current_answer().is_some()
                && bot.attempt().is_none()
                && bot.pause(cx.now).is_none();
            if used.is_disposable && bot.answers_kept >= MOST_KEPT && is_calm && rests && is_well {
                bot.answers_kept = 0;
                cx.act(Action::Tidy(CureOrder {
                    cure: Cure::NewConversation,
                    service: self.settings.name.clone(),
                    name: bot.name().clone(),
                    bot: used.bot,
                    channel: used.channel,
                }));
            }
        }
    }
}
