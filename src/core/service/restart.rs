//! One restart: from the order, through its grace, to the verdict.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use crate::core::bot::{Bot, RESTARTED};
use crate::core::canary::{Canary, News};
use crate::core::challenge::addressed;
use crate::core::link::Jump;
use crate::core::pages::Trouble;
use crate::core::words::list;
use crate::core::{
    Action, Alert, AlertKind, BotName, Cause, DAY, HOUR, Mention, Phase, Policy, Purpose, Record,
    Reply, RequestId, RestartRecord, RestartResult, Time, Trigger, Verdict, span,
};

const LONGEST_BACKOFF: Duration = Duration::from_hours(6);

/// What a service's automatic restarts have used up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::core) struct Spent {
    /// The times of those that count against `budget`.
    restarts: Vec<Time>,
    /// The latest, recycles included.
    pub last: Option<Time>,
    /// How many there were since the last hour of health.
    streak: u32,
    fresh: Fresh,
}

/// Where `fresh` stands in the present trouble.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fresh {
    #[default]
    NotNeeded,
    Due,
    Used,
}

impl Spent {
    /// The restarts of the last 24 hours, oldest first.
    pub fn today(&self, now: Time) -> &[Time] {
        let first = self.restarts.iter().position(|at| now.since(*at) < DAY);
        &self.restarts[first.unwrap_or(self.restarts.len())..]
    }

    /// How long the next restart must wait after the last.
    pub fn backoff(&self, policy: &Policy) -> Duration {
        let doubled =
            policy.backoff.saturating_mul(2_u32.saturating_pow(self.streak.saturating_sub(1)));
        doubled.min(LONGEST_BACKOFF.max(policy.backoff))
    }

    fn add(&mut self, trigger: Trigger, now: Time) {
        match trigger {
            Trigger::Person => return,
            // Age comes again as surely as before, so it is no reason to wait longer each time.
            Trigger::Uptime => self.streak = self.streak.max(1),
            Trigger::Memory | Trigger::Failure | Trigger::Trial => self.streak += 1,
        }
        self.last = Some(now);
        if !trigger.is_recycle() {
            self.restarts = [self.today(now), &[now]].concat();
        }
    }

    pub(super) fn recovered(&mut self, healthy_for: Duration) {
        self.fresh = Fresh::NotNeeded;
        if healthy_for >= HOUR {
            self.streak = 0;
        }
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.restarts.iter_mut().chain(&mut self.last));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::core) struct Restart {
    pub record: RestartRecord,
    /// When the restarter returned, and grace began.
    pub returned_at: Option<Time>,
    /// The bots that have yet to answer.
    pub awaited: Vec<BotName>,
    /// When the canary last came back from a cut, a sleep or its own restart.
    #[serde(skip)]
    seen_from: Time,
    /// What to go back to, if the store refuses the restart and so it never happens.
    #[serde(skip)]
    before: Option<Spent>,
    #[serde(skip)]
    pub requests: Vec<RequestId>,
}

impl Restart {
    /// Whether `bot` has had the probe whose miss shows that the restart did not help: one sent
    /// after all of its grace, with the canary watching.
    fn has_had_its_chance(&self, bot: &Bot, grace: Duration) -> bool {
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
    pub fn restart(&mut self, index: usize, trigger: Trigger, reason: String, canary: &mut Canary) {
        let (id, now) = (canary.last_restart.advance(), canary.now);
        let before = self.memory.spent.clone();
        let spent = &mut self.memory.spent;
        let fresh = spent.fresh == Fresh::Due && self.settings.fresh;
        if fresh {
            spent.fresh = Fresh::Used;
        }
        spent.add(trigger, now);

        let mut bots: Vec<_> = self.bot_names().cloned().collect();
        bots[..=index].rotate_right(1);
        let mut incidents = Vec::new();
        for bot in &mut self.bots {
            bot.close(Some(RESTARTED.to_owned()), canary);
            bot.forget_run();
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
        canary.save(Record::Restart(record.clone()));
        canary.act(Action::Restart(record.clone()));
        self.queued_since = None;
        self.memory.starts.expected = true;
        self.memory.restart = Some(Box::new(Restart {
            record,
            returned_at: None,
            awaited: self.verifiers(index, trigger),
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
    pub fn restarted(&mut self, result: RestartResult, canary: &mut Canary) {
        let Some(restart) = &mut self.memory.restart else { return };
        match result {
            RestartResult::Done => self.begin_grace(canary),
            RestartResult::Uncertain(detail) => {
                restart.record.detail = Some(detail);
                self.begin_grace(canary);
            }
            RestartResult::Failed(detail) => {
                self.end_restart(Verdict::Failed, Some(detail), canary)
            }
            RestartResult::Unrecorded(detail) => {
                if let Some(before) = restart.before.take() {
                    self.memory.spent = before;
                }
                let detail =
                    format!("not attempted, because it could not be recorded first: {detail}");
                self.end_restart(Verdict::Failed, Some(detail), canary);
            }
        }
    }

    /// The canary has started, and finds a restart that its last process did not see to the end.
    pub fn resume_restart(&mut self, canary: &mut Canary) {
        let Some(restart) = &mut self.memory.restart else { return };
        restart.look_again(canary.now);
        if restart.record.result == Verdict::Running {
            let detail = "the canary stopped while the restarter ran, so it may not have finished";
            self.restarted(RestartResult::Uncertain(detail.to_owned()), canary);
        }
    }

    fn begin_grace(&mut self, canary: &mut Canary) {
        let (now, grace) = (canary.now, self.policy().grace);
        let memory = &mut *self.memory;
        let Some(restart) = &mut memory.restart else { return };
        (restart.record.result, restart.returned_at) = (Verdict::Verifying, Some(now));
        restart.look_again(now);
        canary.save(Record::Restart(restart.record.clone()));
        (memory.starts.latest, memory.waived_at) = (Some(restart.record.started_at), None);
        self.supervision.forget();
        self.begin_run(now);
        for bot in &mut self.bots {
            bot.plan.extra.take_if(|(_, purpose)| *purpose != Purpose::Manual);
            if let Some(incident) = bot.incident_mut() {
                incident.enter(
                    Phase::Verifying,
                    "Restarted. Waiting for it to answer.",
                    Some(now + grace),
                );
                (incident.mute_since, incident.just_restarted) = (None, true);
            }
        }
    }

    /// Whether the bot at `index` has had its chance, so that one more probe would only put off
    /// the verdict.
    pub(super) fn awaits_verdict(&self, index: usize) -> bool {
        let bot = &self.bots[index];
        let unanswered = bot.answer.is_none_or(|answer| !answer.current) && bot.requests.is_empty();
        self.memory.restart.as_ref().is_some_and(|restart| {
            unanswered
                && restart.awaited.contains(bot.name())
                && restart.has_had_its_chance(bot, self.policy().grace)
        })
    }

    /// In grace, keeps a probe planned for the bot at `index` until it answers.
    pub(super) fn plan_verification(&mut self, index: usize, canary: &Canary) {
        let (bot, grace) = (&mut self.bots[index], self.settings.policy.grace);
        let Some(restart) = &mut self.memory.restart else { return };
        let Some(returned_at) = restart.returned_at else { return };
        if bot.answer.is_some_and(|answer| answer.current && answer.sent_at >= returned_at) {
            restart.awaited.retain(|name| name != bot.name());
        }
        let is_done =
            !restart.awaited.contains(bot.name()) || restart.has_had_its_chance(bot, grace);
        if is_done || !bot.requests.is_empty() {
            return;
        }
        let at = match bot.past.back().filter(|past| past.record.sent_at >= returned_at) {
            _ if !bot.plan.can_afford(&bot.settings, canary.now) => returned_at + grace,
            Some(past) => past.ended_at + bot.settings.retry,
            // A mention sent before the bot is back online is lost, and costs a whole `timeout`.
            None => returned_at + bot.settings.retry.min(grace / 2),
        };
        bot.plan.extra = Some((at.min(returned_at + grace), Purpose::Verify));
    }

    /// Gives the verdict once all have answered, or grace has ended and their last probes with it.
    pub(super) fn judge_restart(&mut self, canary: &mut Canary) {
        let Some(restart) = self.memory.restart.as_deref() else { return };
        let Some(returned_at) = restart.returned_at else { return };
        let awaited = || self.bots.iter().filter(|bot| restart.awaited.contains(bot.name()));
        if restart.awaited.is_empty() {
            return self.end_restart(Verdict::Helped, None, canary);
        }
        let grace = self.policy().grace;
        let pending = |bot: &Bot| {
            bot.open.is_some() || !bot.settings.passive && !restart.has_had_its_chance(bot, grace)
        };
        if !canary.reached(returned_at + grace) || awaited().any(pending) {
            return;
        }
        let missed = |bot: &&Bot| {
            bot.last().is_some_and(|last| last.sent_at >= returned_at && last.outcome.is_miss())
        };
        let (verdict, detail) = match list(awaited().filter(missed).map(Bot::name), 5) {
            none if none.is_empty() => {
                (Verdict::Unverified, "no probe after it could be judged".to_owned())
            }
            names => {
                (Verdict::DidNotHelp, format!("{names} did not answer within {}", span(grace)))
            }
        };
        let earlier = restart.record.detail.iter().map(|detail| format!("; before that, {detail}"));
        let detail = detail + &earlier.collect::<String>();
        self.end_restart(verdict, Some(detail), canary);
    }

    pub fn end_restart(&mut self, verdict: Verdict, detail: Option<String>, canary: &mut Canary) {
        let Some(restart) = self.memory.restart.take() else { return };
        let Restart { mut record, awaited, requests, .. } = *restart;
        record.detail = detail.or(record.detail);
        (record.result, record.ended_at) = (verdict, Some(canary.now));
        self.memory.starts.expected = false;
        if verdict == Verdict::DidNotHelp && self.memory.spent.fresh == Fresh::NotNeeded {
            self.memory.spent.fresh = Fresh::Due;
        }
        for bot in &mut self.bots {
            bot.plan.extra.take_if(|(_, purpose)| *purpose == Purpose::Verify);
            if awaited.contains(bot.name()) || bot.incident().is_some() {
                bot.plan.add(canary.now + bot.settings.retry, Purpose::Retry);
            }
            if let Some(incident) = bot.incident_mut() {
                let text = match verdict {
                    Verdict::Failed => "The restart failed.",
                    Verdict::DidNotHelp => "The restart did not help.",
                    _ => "It has not answered since the restart.",
                };
                incident.enter(Phase::Watching, text, None);
                incident.just_restarted &=
                    !matches!(verdict, Verdict::Failed | Verdict::DidNotHelp);
            }
        }
        canary.save(Record::Restart(record.clone()));
        self.tell_of_verdict(&record, canary);
        if record.trigger == Trigger::Trial {
            let (service, helped) = (self.name().clone(), verdict == Verdict::Helped);
            canary.news.push(News::TrialEnded { service, helped });
        }
        for request in requests {
            canary.reply(request, Reply::Restarted(Box::new(record.clone())));
        }
        self.touch();
    }

    fn tell_of_verdict(&self, record: &RestartRecord, canary: &mut Canary) {
        let name = self.name();
        let alert = match (record.result, record.trigger) {
            (Verdict::Helped, _) => return self.say_after_restart(record, canary),
            // The person has the verdict, and the fleet has one page for all its trials.
            (_, Trigger::Person) | (Verdict::DidNotHelp, Trigger::Trial) => return,
            (Verdict::Failed, _) if canary.store_fault.is_some() => return,
            (Verdict::Failed, _) => {
                let text = format!(
                    "{} `botcanary doctor` checks whether its restarter can work.",
                    record.reason
                );
                Alert::new(AlertKind::RestartFailed, format!("{name} could not be restarted"), text)
            }
            (Verdict::DidNotHelp, _) => Alert::new(
                AlertKind::DidNotHelp,
                format!("Restarting {name} did not help"),
                self.advice(record),
            ),
            (Verdict::Running | Verdict::Verifying | Verdict::Unverified, _) => return,
        };
        let mut alert = alert.about(&record.bots).quoting(record.detail.as_deref());
        alert.incident = record.incidents.first().copied();
        canary.page(Trouble::Restarts(name.clone()), alert.page(name));
    }

    fn advice(&self, record: &RestartRecord) -> String {
        let wait = span(self.memory.spent.backoff(self.policy()));
        let first = if self.settings.fresh && !record.fresh { ", with `fresh` first" } else { "" };
        let deaf = self
            .bots
            .iter()
            .filter(|bot| bot.last().and_then(|it| it.cause()) == Some(Cause::Deaf));
        let hint = deaf.filter_map(|bot| bot.settings.deaf_hint.as_deref()).next();
        let hint = hint
            .unwrap_or("If it reloads the conversation that hung, set `fresh` to put that aside.");
        let hint = if self.settings.fresh && hint.contains("`fresh`") {
            "Its log may say why."
        } else {
            hint
        };
        format!(
            "{} The next restart comes {wait} after this one at the earliest{first}. {hint}",
            record.reason
        )
    }

    fn say_after_restart(&self, record: &RestartRecord, canary: &mut Canary) {
        let Some(text) = &self.policy().after_restart else { return };
        let answered = self
            .bots
            .iter()
            .filter(|bot| !bot.settings.passive && bot.answer.is_some_and(|it| it.current));
        for (index, bot) in answered.enumerate() {
            let (bot, channel) = (bot.settings.user, bot.settings.channel);
            let nonce = canary.nonce(format_args!("r{}.{index}", record.id));
            canary.act(Action::Say(Mention { bot, channel, text: addressed(text, bot), nonce }));
        }
    }
}
