//! Whether a probe that is due goes out. A restart, a pause, work or a lost link may hold it back.

use super::Service;
use crate::context::Context;
use crate::{Purpose, Time};

impl Service {
    /// Takes one step for the bot at `index`, and returns whether there was one to take.
    pub(super) fn advance_bot(&mut self, index: usize, cx: &mut Context) -> bool {
        let is_restarting = self.is_restarting();
        let bot = &mut self.bots[index];
        if bot.expire_mention(cx) {
            return true;
        }
        if bot.open.is_some() {
            return bot.audit_if_due(cx);
        }
        let is_being_cured = bot.rescue_attempt().is_some_and(|attempt| attempt.is_running());
        if is_restarting || is_being_cured || bot.ask_at.is_some() && bot.requests.is_empty() {
            return false;
        }
        let (restart, grace) = (self.memory.restart.as_ref(), self.settings.policy.grace);
        let is_online = self.supervision.is_online() == Some(true);
        if restart.is_some_and(|restart| !restart.plan_probe(bot, grace, is_online, cx.now)) {
            return false;
        }
        match bot.plan.next(&bot.settings) {
            Some((at, purpose)) if cx.reached(at) => self.probe(index, at, purpose, cx),
            _ => false,
        }
    }

    /// A probe is due: sends it, or finds a reason not to.
    fn probe(&mut self, index: usize, due: Time, purpose: Purpose, cx: &mut Context) -> bool {
        if cx.link.loss().is_some() {
            return self.bots[index].probe_while_blind(due, purpose, cx);
        }
        let now = cx.now;
        let optional = !matches!(purpose, Purpose::Manual | Purpose::Verify);
        if let Some(until) = self.bots[index].rests_until(now).filter(|_| optional) {
            let bot = &mut self.bots[index];
            bot.plan.pass(&bot.settings, purpose, now);
            bot.rest(until);
            return true;
        }
        // A probe may enter the agent's work, so ask first whether there is any.
        let routine = matches!(purpose, Purpose::Scheduled | Purpose::Mention | Purpose::Symptom);
        if routine && self.settings.reports && !self.inspected_since(due, cx) {
            return false;
        }
        let working_until = self.spared_until(&self.bots[index], now).filter(|_| routine);
        let next_look = now + self.inspect_every();
        let in_grace = self.memory.restart.is_some();

        let bot = &mut self.bots[index];
        if let Some(until) = working_until {
            self.memory.busy_since.get_or_insert(now);
            bot.plan.pass(&bot.settings, purpose, now);
            // It is put off, not skipped: work that keeps time with the schedule would hide it all.
            bot.plan.scheduled = bot.plan.scheduled.map(|next| next.min(until).min(next_look));
        } else if let Some(output) = bot.stand_in(now).filter(|_| purpose == Purpose::Scheduled) {
            bot.plan.stand_in(&bot.settings, output, now);
        } else if purpose == Purpose::Scheduled
            || !optional
            || bot.plan.can_afford(&bot.settings, now)
        {
            bot.plan.sent(&bot.settings, purpose, now);
            bot.send(if in_grace { Purpose::Verify } else { purpose }, cx);
            self.inspect_beside_probe(cx);
        } else {
            bot.plan.extra = None;
        }
        true
    }
}
