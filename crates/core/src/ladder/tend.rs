//! Sees an incident's cures through: results, what cuts an attempt short, and the way up.

use super::Rung;
use super::rungs::recurring;
use crate::bot::Bot;
use crate::context::Context;
use crate::service::Service;
use crate::{BotName, Core, Cure, CureOrder, CureResult, Purpose, Time, Verdict};

impl Service {
    pub fn offers(&self, cure: Cure) -> bool {
        self.settings.cures.contains(&cure)
    }

    /// Whether its gateway has been told to restart itself, and is not known to be done.
    pub fn is_draining(&self) -> bool {
        self.bots.iter().filter_map(Bot::attempt).any(|it| it.record.cure == Cure::Drain)
    }

    /// The other bots that have shown life since `bot` first missed, and those that miss too.
    pub fn siblings(&self, bot: &Bot, now: Time) -> (Vec<BotName>, Vec<BotName>) {
        let since = bot.failing_since().unwrap_or(now);
        let (mut well, mut failing) = (Vec::new(), Vec::new());
        for other in self.bots.iter().filter(|it| it.name() != bot.name() && it.is_proven()) {
            if self.shows_life(other, since) {
                well.push(other.name().clone());
            } else if other.failing_since().is_some() {
                failing.push(other.name().clone());
            }
        }
        (well, failing)
    }

    fn shows_life(&self, bot: &Bot, since: Time) -> bool {
        let lived = bot.answer.map(|answer| answer.at).max(bot.traffic.last_calm);
        self.insight(bot).work().is_some() || bot.failing_since().is_none() && lived >= Some(since)
    }

    /// An order has returned.
    pub fn cured(&mut self, index: usize, result: CureResult, cx: &mut Context) {
        let (bot, policy) = (&mut self.bots[index], &self.settings.policy);
        let in_incident = bot.rescue_attempt().is_some();
        match result {
            CureResult::Done => bot.await_effect(None, policy, cx.now),
            CureResult::Uncertain(why) => bot.await_effect(Some(why), policy, cx.now),
            CureResult::Failed(why) if in_incident => {
                self.end_cure(index, Verdict::Failed, Some(why), cx);
                self.bots[index].ask_again(cx.now);
            }
            CureResult::Failed(why) => self.judge_in_channel(index, Verdict::Failed, Some(why), cx),
            CureResult::Unrecorded(why) => bot.withdraw_cure(&why, cx),
        }
    }

    fn end_cure(&mut self, index: usize, result: Verdict, why: Option<String>, cx: &mut Context) {
        if self.bots[index].end_cure(result, why, cx).is_some_and(|it| it.cure == Cure::Drain) {
            self.release_siblings(index, cx.now);
        }
    }

    /// Those that missed during a drain have been waiting for its end.
    fn release_siblings(&mut self, index: usize, now: Time) {
        let others = self.bots.iter_mut().enumerate().filter(|(other, _)| *other != index);
        for (_, bot) in others.filter(|(_, bot)| bot.incident().is_some()) {
            bot.await_new_miss(now);
        }
    }

    pub fn tend_cures(&mut self, cx: &mut Context) {
        for index in 0..self.bots.len() {
            self.review_attempt(index, cx);
            if let Some(cure) = self.bots[index].memory.ladder.cured_by.take() {
                self.say_after_cure(index, cure, cx);
                if cure == Cure::Drain {
                    self.release_siblings(index, cx.now);
                }
            }
        }
        self.watch_conversations(cx);
    }

    fn review_attempt(&mut self, index: usize, cx: &mut Context) {
        let bot = &self.bots[index];
        let Some(attempt) = bot.attempt() else { return };
        let may_start_it = matches!(attempt.record.cure, Cure::First | Cure::Drain);
        let has_started = self.memory.starts.latest() > Some(attempt.began) && !may_start_it;
        if has_started || attempt.in_incident && bot.incident().is_none() {
            let why = if has_started { "its service started anew" } else { "it was not watched" };
            self.end_cure(index, Verdict::Unverified, Some(why.to_owned()), cx);
        } else if attempt.is_running() && !attempt.is_ours {
            let why = "the canary stopped while it ran, so it may not have finished".to_owned();
            self.cured(index, CureResult::Uncertain(why), cx);
        }
    }

    /// Whether one bot has failed or the whole service decides which cure fits, so a first miss
    /// sends a probe to a sibling, unless one has shown that by itself.
    pub fn ask_a_sibling(&mut self, missed: Time, now: Time) {
        let has_told = |bot: &Bot| bot.open.is_some() || self.shows_life(bot, missed);
        let free = |bot: &Bot| bot.can_vouch() && bot.failing_since().is_none();
        if self.settings.cures.is_empty() || self.bots.iter().any(|it| free(it) && has_told(it)) {
            return;
        }
        let is_first = self.bots.iter().filter(|bot| bot.failing_since().is_some()).count() == 1;
        let free = self.bots.iter_mut().filter(|bot| is_first && free(bot));
        if let Some(bot) = free.min_by_key(|bot| bot.plan.last_turn) {
            bot.plan.add(now, Purpose::Witness);
            self.touch();
        }
    }
}

impl Core {
    pub(crate) fn cured(&mut self, order: &CureOrder, result: CureResult) {
        let awaits = |bot: &Bot| {
            let running = bot.attempt().filter(|it| it.is_running()).map(|it| &it.record);
            bot.settings.user == order.bot
                && running.is_some_and(|it| (it.cure, it.channel) == (order.cure, order.channel))
        };
        if let Some((service, index)) = self.fleet.find(awaits) {
            service.cured(index, result, &mut self.cx);
        }
    }

    /// The bot has missed again. Returns whether a cure that is under way still has time.
    pub(crate) fn awaits_cure(&mut self, at: usize, index: usize) -> bool {
        let now = self.cx.now;
        let case = self.case(at, index, now);
        let Some(attempt) = case.bot.rescue_attempt() else { return false };
        let policy = case.service.policy();
        // The gateway restarts once the work is done, and its grace runs from then.
        let drains = attempt.record.cure == Cure::Drain && case.is_held_by_work(None);
        let due = now.min(attempt.began + policy.max_busy) + policy.grace;
        let service = &mut self.fleet.services[at];
        let attempt = service.bots[index].memory.ladder.attempt.as_mut();
        if attempt.is_some_and(|it| std::mem::replace(&mut it.was_held, drains)) || drains {
            service.bots[index].allow_until(due);
        }
        let has_time = service.bots[index].cure_has_time(now);
        if !has_time {
            service.end_cure(index, Verdict::DidNotHelp, None, &mut self.cx);
        }
        has_time
    }

    /// Pages if a cure that fits is passed over for having been needed too often.
    pub(crate) fn page_if_recurring(&mut self, at: usize, index: usize) {
        for cure in self.case(at, index, self.cx.now).used_up() {
            let bot = &mut self.fleet.services[at].bots[index];
            if bot.memory.ladder.note_recurring(cure) {
                self.cx.call(None, recurring(bot, cure));
            }
        }
    }

    pub(crate) fn try_rung(&mut self, at: usize, index: usize, rung: Rung) {
        let service = &mut self.fleet.services[at];
        if rung.cure == Cure::Drain {
            service.memory.busy_since.get_or_insert(self.cx.now);
        }
        let reason = service.case_against(&service.bots[index]);
        service.bots[index].begin_cure(rung, reason, None, &mut self.cx);
    }
}
