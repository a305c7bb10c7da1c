//! One restart: the order, and the probes of its grace.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use super::budget::Budget;
use crate::bot::{Bot, RESTARTED};
use crate::context::Context;
use crate::link::Jump;
use crate::{
    Action, BotName, Phase, Purpose, Record, RequestId, RestartRecord, RestartResult, Time,
    Trigger, Verdict,
};

const CUT_SHORT: &str = "the canary stopped while the restarter ran";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Restart {
    pub record: RestartRecord,
    /// When the restarter returned, and grace began.
    pub returned_at: Option<Time>,
    /// The bots that have yet to answer.
    pub awaited: Vec<BotName>,
    /// The canary stopped while the restarter ran, and no supervisor has shown a new run since.
    #[serde(default)]
    pub cut_short: bool,
    /// When the canary last came back from a cut, a sleep or its own restart.
    #[serde(skip)]
    seen_from: Time,
    /// What to go back to, if the store refuses the restart and so it never happens.
    #[serde(skip)]
    before: Option<Budget>,
    #[serde(skip)]
    pub requests: Vec<RequestId>,
}

impl Restart {
    /// Puts `news` in front of what the record says so far.
    pub(super) fn note(&mut self, news: String) {
        self.record.detail = Some(match self.record.detail.take() {
            Some(earlier) => format!("{news}; before that, {earlier}"),
            None => news,
        });
    }

    /// Whether `bot` has had the probe whose miss shows that the restart did not help: one sent
    /// after all of its grace, with the canary watching.
    pub(super) fn has_had_its_chance(&self, bot: &Bot, grace: Duration) -> bool {
        let from = self.returned_at.map(|at| self.seen_from.max(at + grace));
        bot.last().zip(from).is_some_and(|(last, from)| last.sent_at >= from)
    }

    /// The canary could not see for a while, so a miss from before is no verdict.
    pub fn look_again(&mut self, now: Time) {
        self.seen_from = now;
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.returned_at.iter_mut().chain([&mut self.seen_from]));
    }
}

impl Service {
    /// Orders a restart for the sake of the bot at `index`.
    pub fn restart(&mut self, index: usize, trigger: Trigger, reason: String, cx: &mut Context) {
        let (id, now) = (cx.last_restart.advance(), cx.now);
        let before = self.memory.budget.clone();
        let fresh = self.settings.fresh && self.memory.budget.take_fresh();
        self.memory.budget.add(trigger, now);
        self.memory.rescues.under_way = trigger.is_failure();

        let mut bots: Vec<_> = self.bot_names().cloned().collect();
        bots[..=index].rotate_right(1);
        let mut incidents = Vec::new();
        for bot in &mut self.bots {
            bot.close(Some(RESTARTED.to_owned()), cx);
            bot.forget_misses();
            if let Some(incident) = bot.incident_mut() {
                incident.enter(Phase::Restarting, &reason, None);
                incident.record.restarts.push(id);
                incidents.push(incident.record.id);
            }
        }
        let record = RestartRecord {
            id,
            service: self.name().clone(),
            bots,
            incidents,
            started_at: now,
            trigger,
            reason,
            fresh,
            result: Verdict::Running,
            detail: None,
            ended_at: None,
        };
        cx.save(Record::Restart(record.clone()));
        cx.act(Action::Restart(record.clone()));
        self.queued_since = None;
        self.memory.starts.expected = true;
        self.memory.restart = Some(Box::new(Restart {
            record,
            returned_at: None,
            awaited: self.verifiers(index, trigger),
            cut_short: false,
            seen_from: now,
            before: Some(before),
            requests: Vec::new(),
        }));
    }

    /// The bots whose answers show that a restart helped. Nobody may mention a passive one in time,
    /// so those decide only if there are no others.
    fn verifiers(&self, index: usize, trigger: Trigger) -> Vec<BotName> {
        let asked_for = |at: usize| at == index && trigger == Trigger::Person;
        let bots =
            || self.bots.iter().enumerate().filter(|(at, bot)| bot.is_proven() || asked_for(*at));
        let all_passive = bots().all(|(_, bot)| bot.settings.passive);
        let deciding = bots().filter(|(_, bot)| all_passive || !bot.settings.passive);
        deciding.map(|(_, bot)| bot.name().clone()).collect()
    }

    /// The restarter has returned.
    pub fn restarted(&mut self, result: RestartResult, cx: &mut Context) {
        let Some(restart) = &mut self.memory.restart else { return };
        match result {
            RestartResult::Done => self.begin_grace(cx),
            RestartResult::Uncertain(detail) => {
                restart.note(detail);
                self.begin_grace(cx);
            }
            RestartResult::Failed(detail) => self.fail_restart(detail, cx),
            RestartResult::WithoutFresh { why, restart: result } => {
                restart.record.fresh = false;
                restart.note(format!("`fresh` failed, and is tried again next time: {why}"));
                self.memory.budget.return_fresh();
                self.restarted(*result, cx);
            }
            RestartResult::Unrecorded(detail) => {
                if let Some(before) = restart.before.take() {
                    self.memory.budget = before;
                }
                let detail =
                    format!("not attempted, because it could not be recorded first: {detail}");
                self.end_restart(Verdict::Failed, Some(detail), cx);
            }
        }
    }

    pub(super) fn fail_restart(&mut self, detail: String, cx: &mut Context) {
        if self.memory.restart.as_ref().is_some_and(|it| it.record.trigger.is_failure()) {
            self.memory.budget.fail();
        }
        self.end_restart(Verdict::Failed, Some(detail), cx);
    }

    /// The canary has started, and finds a restart that its last process did not see to the end.
    /// One that was cut short gets its grace, since it may have happened, but no credit yet.
    pub fn resume_restart(&mut self, cx: &mut Context) {
        let memory = &mut **self.memory;
        let Some(restart) = &mut memory.restart else { return };
        restart.look_again(cx.now);
        if restart.record.result == Verdict::Running {
            if restart.record.fresh {
                memory.budget.return_fresh();
            }
            restart.cut_short = true;
            restart.note(format!("{CUT_SHORT}, so it may not have finished"));
            self.begin_grace(cx);
        }
    }

    /// The supervisor shows the start that we were waiting for.
    pub(super) fn restart_took_place(&mut self, cx: &mut Context) {
        let grace = self.policy().grace;
        let Some(restart) = self.memory.restart.as_mut().filter(|it| it.cut_short) else { return };
        restart.cut_short = false;
        restart.record.detail = Some(format!("{CUT_SHORT}, but the service did start anew"));
        cx.save(Record::Restart(restart.record.clone()));
        let grace_ends = restart.returned_at.unwrap_or(cx.now) + grace;
        for incident in self.bots.iter_mut().filter_map(Bot::incident_mut) {
            incident.restarted(grace_ends);
        }
    }

    fn begin_grace(&mut self, cx: &mut Context) {
        let (now, grace) = (cx.now, self.policy().grace);
        let memory = &mut **self.memory;
        let Some(restart) = &mut memory.restart else { return };
        (restart.record.result, restart.returned_at) = (Verdict::Verifying, Some(now));
        restart.look_again(now);
        cx.save(Record::Restart(restart.record.clone()));
        let cut_short = restart.cut_short;
        if !cut_short {
            // The record keeps what the clock said, which may have been set back since.
            memory.starts.restarted(restart.record.started_at.min(now));
        }
        memory.waived_at = None;
        self.supervision.forget();
        self.begin_run(now);
        for bot in &mut self.bots {
            bot.plan.extra.take_if(|(_, purpose)| *purpose != Purpose::Manual);
            match bot.incident_mut() {
                Some(incident) if cut_short => {
                    let text = "Its restart was cut short, and may not have happened.";
                    incident.enter(Phase::Watching, text, Some(now + grace));
                }
                _ => bot.restarted(now, now + grace),
            }
        }
    }

    /// Strikes off the bots that have answered a probe sent since the restart, however late.
    pub(super) fn note_verifications(&mut self) {
        let Some(restart) = &mut self.memory.restart else { return };
        let Some(returned_at) = restart.returned_at else { return };
        for bot in &self.bots {
            if bot.current_answer().is_some_and(|answer| answer.sent_at >= returned_at) {
                restart.awaited.retain(|name| name != bot.name());
            }
        }
    }

    /// Whether the bot at `index` has had its chance, so that one more probe would only put off
    /// the verdict.
    pub(super) fn awaits_verdict(&self, index: usize) -> bool {
        let bot = &self.bots[index];
        self.memory.restart.as_ref().is_some_and(|restart| {
            bot.requests.is_empty()
                && restart.awaited.contains(bot.name())
                && restart.has_had_its_chance(bot, self.policy().grace)
        })
    }

    /// In grace, keeps a probe planned for the bot at `index` until it answers.
    pub(super) fn plan_verification(&mut self, index: usize, cx: &Context) {
        let (bot, grace) = (&mut self.bots[index], self.settings.policy.grace);
        let Some(restart) = &self.memory.restart else { return };
        let Some(returned_at) = restart.returned_at else { return };
        let is_done =
            !restart.awaited.contains(bot.name()) || restart.has_had_its_chance(bot, grace);
        if is_done || !bot.requests.is_empty() {
            return;
        }
        let at = match bot.last().filter(|past| past.sent_at >= returned_at) {
            _ if !bot.plan.can_afford(&bot.settings, cx.now) => returned_at + grace,
            Some(past) => past.ended_at + bot.settings.retry,
            // A mention sent before the bot is back online is lost, and costs a whole `timeout`.
            None => returned_at + bot.settings.retry.min(grace / 2),
        };
        bot.plan.extra = Some((at.min(returned_at + grace), Purpose::Verify));
    }
}
