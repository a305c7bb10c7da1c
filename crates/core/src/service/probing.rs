//! Whether a probe that is due goes out. A restart, a pause, work or a lost link may hold it back.

use super::Service;
use crate::base::{Instant, LinkName};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::Purpose;

impl Service {
    /// Takes one step for the bot at `index`, and returns whether there was one to take.
    pub(super) fn advance_bot(&mut self, index: usize, canary: &mut Canary) -> bool {
        let is_restarting = self.is_restarting();
        let bot = &mut self.bots[index];
        if bot.expire_mention(canary) {
            return true;
        }
        if bot.open().is_some() {
            return bot.audit_if_due(canary);
        }
        if is_restarting || bot.holds_probes_back() {
            return false;
        }
        let (grace, is_online) = (self.settings.policy.grace, self.supervision.is_online());
        if let Some(restart) = &self.stored.restart
            && !restart.plan_probe(bot, grace, is_online == Some(true), canary.clock())
        {
            return false;
        }
        match bot.plan().next(bot.settings()) {
            Some((at, purpose)) if canary.reached(at) => self.probe(index, at, purpose, canary),
            _ => false,
        }
    }

    /// A probe is due: sends it, or finds a reason not to.
    fn probe(&mut self, index: usize, due: Instant, purpose: Purpose, canary: &mut Canary) -> bool {
        let (bot, clock) = (&mut self.bots[index], canary.clock());
        if canary.loss(bot.settings()).is_some() {
            return bot.probe_while_blind(due, purpose, canary);
        }
        if bot.skip_if_resting(purpose, clock) {
            return true;
        }
        // A probe may enter the agent's work, so ask first whether there is any.
        let is_routine = matches!(
            purpose,
            Purpose::Scheduled
                | Purpose::Unheard
                | Purpose::Mention
                | Purpose::Symptom
                | Purpose::Change
        );
        if is_routine && self.settings.reports && !self.inspected_since(due, canary) {
            return false;
        }
        if is_routine && let Some(until) = self.spared_until(&self.bots[index], clock.now) {
            let until = until.min(clock.now + self.inspect_every());
            self.note_busy(clock.now);
            self.bots[index].put_off_probe(purpose, until, clock);
        } else if self.bots[index].send(purpose, self.stored.restart.is_some(), canary) {
            self.inspect_beside_probe(canary);
        }
        true
    }

    /// Whether one bot has failed, one link or the whole service decides the diagnosis and which cure
    /// fits. So a first miss on `link` sends a probe to a sibling, unless one has shown that by itself.
    pub fn ask_a_sibling(&mut self, link: &LinkName, missed: Instant, canary: &Canary) {
        let (now, has_cures) = (canary.now(), !self.settings.cures.is_empty());
        let is_here = |bot: &Bot| bot.settings().link.name == *link;
        let has_told = |bot: &Bot| bot.open().is_some() || self.shows_life(bot, missed);
        let is_free = |bot: &Bot| {
            bot.can_vouch()
                && !bot.is_failing()
                && (has_cures || !is_here(bot))
                && canary.loss(bot.settings()).is_none()
        };
        if self.bots.iter().any(|bot| is_free(bot) && has_told(bot))
            || self.bots.iter().filter(|bot| bot.is_failing()).count() != 1
        {
            return;
        }
        let free = self.bots.iter_mut().filter(|bot| is_free(bot));
        if let Some(bot) = free.min_by_key(|bot| (is_here(bot), bot.plan().last_turn())) {
            bot.plan_probe(now, Purpose::Witness);
            self.touch();
        }
    }
}
