//! One restart: the probes of its grace, and the verdict on it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use crate::base::words::list;
use crate::base::{BotId, Clock, Instant, RequestId, span};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Purpose, Record, Reply, RestartRecord, Trigger, Verdict};

const CUT_SHORT: &str = "the canary stopped while the restarter ran";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Restart {
    pub record: RestartRecord,
    /// When the restarter returned, and grace began.
    returned_at: Option<Instant>,
    /// The bots that have yet to answer.
    awaited: Vec<BotId>,
    /// The canary stopped while the restarter ran, and no supervisor has shown a new run since.
    #[serde(default)]
    pub cut_short: bool,
    /// When the canary last came back from a cut, a sleep or its own restart.
    #[serde(skip)]
    seen_from: Instant,
    /// The budget to go back to, if the store refuses the restart and so it never happens.
    #[serde(skip)]
    pub(super) before: Option<Budget>,
    /// The people who wait for the verdict.
    #[serde(skip)]
    pub(super) requests: Vec<RequestId>,
}

impl Restart {
    /// It is judged by the answers of the proven bots, and of the one that a person asked it for.
    /// Nobody may mention a passive one in time, so those decide only if there are no others.
    pub(super) fn new(record: RestartRecord, bots: &[Bot], before: Budget, now: Instant) -> Self {
        let is_asked_for = |bot: &Bot| {
            record.trigger == Trigger::Person && record.bots.first() == Some(bot.name())
        };
        // A sibling that its provider fails could not answer after any restart.
        let can_tell =
            |bot: &Bot| !bot.blames_provider() || record.bots.first() == Some(bot.name());
        let bots =
            || bots.iter().filter(|bot| bot.is_proven() && can_tell(bot) || is_asked_for(bot));
        let all_passive = bots().all(|bot| bot.settings().passive);
        let deciding = bots().filter(|bot| all_passive || !bot.settings().passive);
        Self {
            awaited: deciding.map(|bot| bot.id().clone()).collect(),
            returned_at: None,
            cut_short: false,
            seen_from: now,
            before: Some(before),
            requests: Vec::new(),
            record,
        }
    }

    /// Whether the restarter is at work.
    pub fn is_running(&self) -> bool {
        self.record.result == Verdict::Running
    }

    /// Whether all the bots that it is judged by have answered since.
    pub(super) fn is_answered(&self) -> bool {
        self.returned_at.is_some() && self.awaited.is_empty()
    }

    pub fn grace_ends(&self, grace: Duration) -> Option<Instant> {
        self.returned_at.map(|at| at + grace)
    }

    pub(super) fn reply(&mut self, reply: &Reply, canary: &mut Canary) {
        self.requests.drain(..).for_each(|request| canary.reply(request, reply.clone()));
    }

    /// Puts `news` in front of what the record says so far.
    pub(super) fn note(&mut self, news: String) {
        self.record.detail = Some(match self.record.detail.take() {
            Some(earlier) => format!("{news}; before that, {earlier}"),
            None => news,
        });
    }

    pub(super) fn mark_cut_short(&mut self) {
        self.cut_short = true;
        self.note(format!("{CUT_SHORT}, so it may not have finished"));
    }

    /// The supervisor shows the start that we were waiting for.
    pub(super) fn took_place(&mut self, bots: &mut [Bot], grace: Duration, canary: &mut Canary) {
        if std::mem::take(&mut self.cut_short) {
            self.record.detail = Some(format!("{CUT_SHORT}, but the service did start anew"));
            canary.save(Record::Restart(self.record.clone()));
            let ends = canary.clock().time_of(self.returned_at.unwrap_or(canary.now()) + grace);
            bots.iter_mut().for_each(|bot| bot.restarted(ends));
        }
    }

    pub(super) fn begin_grace(&mut self, bots: &mut [Bot], grace: Duration, canary: &mut Canary) {
        let clock = canary.clock();
        self.record.result = Verdict::Verifying;
        self.returned_at = Some(clock.now);
        self.look_again(clock.now);
        canary.save(Record::Restart(self.record.clone()));
        bots.iter_mut()
            .for_each(|bot| bot.begin_grace(self.cut_short, clock.wall() + grace, clock));
    }

    pub(super) fn look_again(&mut self, now: Instant) {
        self.seen_from = now;
    }

    /// Strikes off the bots that have answered a probe sent since the restart, however late.
    pub(super) fn note_answers(&mut self, bots: &[Bot]) {
        let Some(returned_at) = self.returned_at else { return };
        for bot in bots {
            if bot.current_answer().is_some_and(|answer| answer.sent_at >= returned_at) {
                self.awaited.retain(|id| id != bot.id());
            }
        }
    }

    /// Whether `bot` has had the probe whose miss shows that the restart did not help: one sent
    /// after all of its grace, with the canary watching.
    fn has_had_its_chance(&self, bot: &Bot, grace: Duration) -> bool {
        let from = self.grace_ends(grace).map(|at| self.seen_from.max(at));
        bot.past().last().zip(from).is_some_and(|(last, from)| last.sent_at >= from)
    }

    /// Whether one of `bots` has yet to get its first probe since the restart.
    pub(super) fn awaits_first_probe(&self, bots: &[Bot]) -> bool {
        bots.iter().filter(|bot| self.awaited.contains(bot.id())).any(|bot| {
            let last = bot.past().last().map(|past| past.sent_at);
            bot.open().is_none() && last < self.returned_at && !bot.settings().passive
        })
    }

    /// Keeps a probe planned for `bot` until it answers. Returns whether it may be probed: once it
    /// has had its chance, one more would only put off the verdict.
    pub(super) fn plan_probe(
        &self,
        bot: &mut Bot,
        grace: Duration,
        is_online: bool,
        clock: Clock,
    ) -> bool {
        let is_awaited = !bot.is_asked_for() && self.awaited.contains(bot.id());
        let (Some(returned_at), true) = (self.returned_at, is_awaited) else { return true };
        if self.has_had_its_chance(bot, grace) {
            return false;
        }
        let retry = bot.settings().retry;
        let at = match bot.past().last().filter(|past| past.sent_at >= returned_at) {
            _ if !bot.plan().can_afford(bot.settings(), clock) => returned_at + grace,
            Some(past) => past.ended_at + retry,
            None if is_online => clock.now,
            // A mention sent before the bot is back online is lost, and costs a whole `timeout`.
            None => returned_at + retry.min(grace / 2),
        };
        bot.replan_probe(at.min(returned_at + grace), Purpose::Verify);
        true
    }

    /// The verdict, once all have answered, or grace has ended and their last probes with it.
    pub(super) fn verdict(
        &self,
        bots: &[Bot],
        grace: Duration,
        canary: &mut Canary,
    ) -> Option<(Verdict, Option<String>)> {
        let returned_at = self.returned_at?;
        let is_for = |bot: &&Bot| self.record.bots.first() == Some(bot.name());
        let awaited = || bots.iter().filter(|bot| self.awaited.contains(bot.id()));
        let is_cut_off = |bot: &Bot| canary.loss(bot.settings()).is_some();
        // A sibling on a lost link can say nothing against the answer of the bot that it was for.
        let is_excused = |bot: &Bot| is_cut_off(bot) && !is_for(&bot);
        let has_answered = |bot: &Bot| {
            !is_cut_off(bot) && bot.current_answer().is_some_and(|it| it.sent_at >= returned_at)
        };
        if self.awaited.is_empty()
            || awaited().all(is_excused) && bots.iter().filter(is_for).any(has_answered)
        {
            if !self.record.incidents.is_empty()
                && bots.iter().filter(is_for).any(|bot| bot.has_failed_since_restart())
            {
                let doubt = "it still failed afterwards, and then answered by itself";
                return Some((Verdict::Unverified, Some(doubt.to_owned())));
            }
            return Some((
                if self.cut_short { Verdict::Unverified } else { Verdict::Helped },
                None,
            ));
        }
        let is_over = canary.reached(returned_at + grace);
        let is_cut_off = |bot: &Bot| canary.loss(bot.settings()).is_some();
        // A bot on a lost link must not keep the next rescue from its siblings on another.
        let waits_for_links = bots.iter().all(is_cut_off);
        let is_pending = |bot: &Bot| {
            let is_due = !bot.settings().passive && !self.has_had_its_chance(bot, grace);
            bot.open().is_some() || is_due && (waits_for_links || !is_cut_off(bot))
        };
        if !is_over || awaited().any(is_pending) {
            return None;
        }
        let missed = |bot: &&Bot| bot.last_miss().is_some_and(|it| it.sent_at >= returned_at);
        let names = list(awaited().filter(missed).map(Bot::name), 5);
        if names.is_empty() {
            return Some((
                Verdict::Unverified,
                Some("no probe after it could be judged".to_owned()),
            ));
        }
        let verdict = if self.cut_short { Verdict::Failed } else { Verdict::DidNotHelp };
        Some((verdict, Some(format!("{names} did not answer within {}", span(grace)))))
    }

    /// Records the verdict.
    pub(super) fn end(
        mut self,
        verdict: Verdict,
        bots: &mut [Bot],
        canary: &mut Canary,
    ) -> RestartRecord {
        self.record.result = verdict;
        self.record.ended_at = Some(canary.clock().wall());
        for bot in bots {
            bot.end_grace(verdict, self.awaited.contains(bot.id()), canary.now());
        }
        canary.save(Record::Restart(self.record.clone()));
        self.reply(&Reply::Restarted(Box::new(self.record.clone())), canary);
        self.record
    }
}
