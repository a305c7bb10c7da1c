//! One restart: the probes of its grace, and the verdict on it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use crate::bot::Bot;
use crate::clock::Jump;
use crate::context::Context;
use crate::words::list;
use crate::{
    BotName, Phase, Purpose, Record, Renames, Reply, RequestId, RestartRecord, Time, Trigger,
    Verdict, span,
};

const CUT_SHORT: &str = "the canary stopped while the restarter ran";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Restart {
    record: RestartRecord,
    /// When the restarter returned, and grace began.
    returned_at: Option<Time>,
    /// The bots that have yet to answer.
    awaited: Vec<BotName>,
    /// The canary stopped while the restarter ran, and no supervisor has shown a new run since.
    #[serde(default)]
    cut_short: bool,
    /// When the canary last came back from a cut, a sleep or its own restart.
    #[serde(skip)]
    seen_from: Time,
    /// What to go back to, if the store refuses the restart and so it never happens.
    #[serde(skip)]
    before: Option<Budget>,
    #[serde(skip)]
    requests: Vec<RequestId>,
}

impl Restart {
    /// It is judged by the answers of the proven bots, and of the one that a person asked it for.
    /// Nobody may mention a passive one in time, so those decide only if there are no others.
    pub(super) fn new(record: RestartRecord, bots: &[Bot], before: Budget) -> Self {
        let asked_for = record.bots.first().filter(|_| record.trigger == Trigger::Person);
        let bots = || bots.iter().filter(|bot| bot.is_proven() || Some(bot.name()) == asked_for);
        let all_passive = bots().all(|bot| bot.settings.passive);
        let deciding = bots().filter(|bot| all_passive || !bot.settings.passive);
        Self {
            awaited: deciding.map(|bot| bot.name().clone()).collect(),
            returned_at: None,
            cut_short: false,
            seen_from: record.started_at,
            before: Some(before),
            requests: Vec::new(),
            record,
        }
    }

    pub fn record(&self) -> &RestartRecord {
        &self.record
    }

    /// Whether the restarter is at work.
    pub fn is_running(&self) -> bool {
        self.record.result == Verdict::Running
    }

    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }

    pub fn grace_ends(&self, grace: Duration) -> Option<Time> {
        self.returned_at.map(|at| at + grace)
    }

    /// A person waits for the verdict.
    pub fn join(&mut self, request: RequestId) {
        self.requests.push(request);
    }

    pub fn reply(&mut self, reply: &Reply, cx: &mut Context) {
        self.requests.drain(..).for_each(|request| cx.reply(request, reply.clone()));
    }

    /// Puts `news` in front of what the record says so far.
    pub(super) fn note(&mut self, news: String) {
        self.record.detail = Some(match self.record.detail.take() {
            Some(earlier) => format!("{news}; before that, {earlier}"),
            None => news,
        });
    }

    pub(super) fn fresh_failed(&mut self, why: &str) {
        self.record.fresh = false;
        self.note(format!("`fresh` failed, and is tried again next time: {why}"));
    }

    /// It never happened, so it gives back what it took of `budget`.
    pub(super) fn refund(&mut self, budget: &mut Budget) {
        self.before.take().into_iter().for_each(|before| *budget = before);
    }

    pub(super) fn cut_short(&mut self) {
        self.cut_short = true;
        self.note(format!("{CUT_SHORT}, so it may not have finished"));
    }

    /// The supervisor shows the start that we were waiting for.
    pub(super) fn took_place(&mut self, bots: &mut [Bot], grace: Duration, cx: &mut Context) {
        if std::mem::take(&mut self.cut_short) {
            self.record.detail = Some(format!("{CUT_SHORT}, but the service did start anew"));
            cx.save(Record::Restart(self.record.clone()));
            for incident in bots.iter_mut().filter_map(Bot::incident_mut) {
                incident.restarted(self.returned_at.unwrap_or(cx.now) + grace);
            }
        }
    }

    pub(super) fn begin_grace(&mut self, bots: &mut [Bot], grace: Duration, cx: &mut Context) {
        let now = cx.now;
        (self.record.result, self.returned_at) = (Verdict::Verifying, Some(now));
        self.look_again(now);
        cx.save(Record::Restart(self.record.clone()));
        for bot in bots {
            bot.plan.extra.take_if(|(_, purpose)| *purpose != Purpose::Manual);
            match bot.incident_mut() {
                Some(incident) if self.cut_short => {
                    let text = "Its restart was cut short, and may not have happened.";
                    incident.enter(Phase::Watching, text, Some(now + grace));
                }
                _ => bot.restarted(now, now + grace),
            }
        }
    }

    /// The canary could not see for a while, so a miss from before is no verdict.
    pub fn look_again(&mut self, now: Time) {
        self.seen_from = now;
    }

    /// Strikes off the bots that have answered a probe sent since the restart, however late.
    pub(super) fn note_answers(&mut self, bots: &[Bot]) {
        let Some(returned_at) = self.returned_at else { return };
        for bot in bots {
            if bot.current_answer().is_some_and(|answer| answer.sent_at >= returned_at) {
                self.awaited.retain(|name| name != bot.name());
            }
        }
    }

    /// Whether `bot` has had the probe whose miss shows that the restart did not help: one sent
    /// after all of its grace, with the canary watching.
    fn has_had_its_chance(&self, bot: &Bot, grace: Duration) -> bool {
        let from = self.grace_ends(grace).map(|at| self.seen_from.max(at));
        bot.last().zip(from).is_some_and(|(last, from)| last.sent_at >= from)
    }

    /// Whether one of `bots` has yet to get its first probe since the restart.
    pub(super) fn awaits_first_probe(&self, bots: &[Bot]) -> bool {
        let is_unprobed = |bot: &Bot| {
            let last = bot.last().map(|past| past.sent_at);
            bot.open.is_none() && last < self.returned_at && !bot.settings.passive
        };
        bots.iter().any(|bot| self.awaited.contains(bot.name()) && is_unprobed(bot))
    }

    /// Keeps a probe planned for `bot` until it answers. Returns whether it may be probed: once it
    /// has had its chance, one more would only put off the verdict.
    pub(super) fn plan_probe(
        &self,
        bot: &mut Bot,
        grace: Duration,
        is_online: bool,
        now: Time,
    ) -> bool {
        let is_awaited = bot.requests.is_empty() && self.awaited.contains(bot.name());
        let Some(returned_at) = self.returned_at.filter(|_| is_awaited) else { return true };
        if self.has_had_its_chance(bot, grace) {
            return false;
        }
        let at = match bot.last().filter(|past| past.sent_at >= returned_at) {
            _ if !bot.plan.can_afford(&bot.settings, now) => returned_at + grace,
            Some(past) => past.ended_at + bot.settings.retry,
            None if is_online => now,
            // A mention sent before the bot is back online is lost, and costs a whole `timeout`.
            None => returned_at + bot.settings.retry.min(grace / 2),
        };
        bot.plan.extra = Some((at.min(returned_at + grace), Purpose::Verify));
        true
    }

    /// The verdict, once all have answered, or grace has ended and their last probes with it.
    pub(super) fn verdict(
        &self,
        bots: &[Bot],
        grace: Duration,
        cx: &mut Context,
    ) -> Option<(Verdict, Option<String>)> {
        let returned_at = self.returned_at?;
        if self.awaited.is_empty() {
            return Some((
                if self.cut_short { Verdict::Unverified } else { Verdict::Helped },
                None,
            ));
        }
        let awaited = || bots.iter().filter(|bot| self.awaited.contains(bot.name()));
        let pending = |bot: &Bot| {
            bot.open.is_some() || !bot.settings.passive && !self.has_had_its_chance(bot, grace)
        };
        if !cx.reached(returned_at + grace) || awaited().any(pending) {
            return None;
        }
        let missed = |bot: &&Bot| {
            bot.last().is_some_and(|it| it.sent_at >= returned_at && it.record.outcome.is_miss())
        };
        let names = list(awaited().filter(missed).map(Bot::name), 5);
        if names.is_empty() {
            let detail = "no probe after it could be judged";
            return Some((Verdict::Unverified, Some(detail.to_owned())));
        }
        let verdict = if self.cut_short { Verdict::Failed } else { Verdict::DidNotHelp };
        Some((verdict, Some(format!("{names} did not answer within {}", span(grace)))))
    }

    /// Records the verdict, and leaves each bot that has not answered to its next miss.
    pub(super) fn end(
        mut self,
        verdict: Verdict,
        bots: &mut [Bot],
        cx: &mut Context,
    ) -> RestartRecord {
        (self.record.result, self.record.ended_at) = (verdict, Some(cx.now));
        for bot in bots {
            bot.plan.extra.take_if(|(_, purpose)| *purpose == Purpose::Verify);
            if self.awaited.contains(bot.name()) || bot.incident().is_some() {
                bot.plan.add(cx.now + bot.settings.retry, Purpose::Retry);
            }
            if let Some(incident) = bot.incident_mut() {
                let text = match verdict {
                    Verdict::Failed => "The restart failed.",
                    Verdict::DidNotHelp => "The restart did not help.",
                    _ => "It has not answered since the restart.",
                };
                incident.enter(Phase::Watching, text, None);
                incident.just_restarted &= !verdict.is_bad();
            }
        }
        cx.save(Record::Restart(self.record.clone()));
        self.reply(&Reply::Restarted(Box::new(self.record.clone())), cx);
        self.record
    }

    pub(super) fn rename(&mut self, renames: &Renames) {
        renames.restart(&mut self.record);
        self.awaited.iter_mut().for_each(|bot| *bot = renames.bot(bot));
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.returned_at.iter_mut().chain([&mut self.seen_from]));
    }
}
