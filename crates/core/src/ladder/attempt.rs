//! One try of a cure: the order, the wait for an answer, and the verdict.
//!
//! Misses count as usual all the while, so the one that shows a cure to have been in vain is also
//! the evidence for the next step.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Rung, Try};
use crate::bot::Bot;
use crate::clock::Jump;
use crate::context::Context;
use crate::{
    Action, Cure, CureOrder, CureRecord, Phase, Policy, Purpose, Reply, RequestId, Time, Verdict,
};

/// A cure inside a running program needs no more than this to take effect.
const TAKES_EFFECT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub record: CureRecord,
    /// Whether it is to end the bot's incident. Otherwise it is for a conversation that no probe
    /// reaches.
    pub in_incident: bool,
    /// These two move with a jump of the clock.
    pub(super) began: Time,
    /// Once the order has returned: from when it should show.
    pub due: Option<Time>,
    /// Whether work kept a drain waiting at the latest miss.
    #[serde(default)]
    pub(super) was_held: bool,
    /// Whether this process gave the order, and so will get its result.
    #[serde(skip)]
    pub(super) is_ours: bool,
    #[serde(skip)]
    pub request: Option<RequestId>,
}

impl Attempt {
    pub fn is_running(&self) -> bool {
        self.due.is_none()
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.due.iter_mut().chain([&mut self.began]));
    }
}

impl Bot {
    pub fn attempt(&self) -> Option<&Attempt> {
        self.memory.ladder.attempt.as_deref()
    }

    /// The attempt that is to end its incident.
    pub fn rescue_attempt(&self) -> Option<&Attempt> {
        self.attempt().filter(|attempt| attempt.in_incident)
    }

    /// Orders a cure. `request`: a person asked for it.
    pub fn begin_cure(
        &mut self,
        Rung { cure, channel, in_incident }: Rung,
        reason: String,
        request: Option<RequestId>,
        cx: &mut Context,
    ) {
        self.end_cure(Verdict::Unverified, Some("another cure came first".to_owned()), cx);
        let (now, result) = (cx.now, Verdict::Running);
        let record = CureRecord {
            cure,
            channel,
            started_at: now,
            reason,
            result,
            detail: None,
            ended_at: None,
        };
        if in_incident && let Some(incident) = self.incident_mut() {
            incident.enter(Phase::Curing, format!("Trying a cure: {}.", cure.phrase()), None);
            incident.record.cures.push(record.clone());
            self.cut_off_probes(cx);
        }
        let attempt = Attempt {
            record,
            in_incident,
            began: now,
            due: None,
            was_held: false,
            is_ours: true,
            request,
        };
        self.memory.ladder.attempt = Some(Box::new(attempt));
        let (name, service) = (self.name().clone(), self.settings.service.clone());
        cx.act(Action::Cure(CureOrder { cure, service, name, bot: self.settings.user, channel }));
    }

    /// The order has returned, and may have worked. `doubt`: why it may not have.
    pub(super) fn await_effect(&mut self, doubt: Option<String>, policy: &Policy, now: Time) {
        let Some(attempt) = &mut self.memory.ladder.attempt else { return };
        // A mention sent before the bot is back is lost, and costs a whole `timeout`.
        let pause = self.settings.retry.min(policy.grace / 2);
        let (first_probe, due) = match attempt.record.cure {
            Cure::First | Cure::Drain => (pause, policy.grace),
            _ => (pause.min(TAKES_EFFECT), pause.min(TAKES_EFFECT)),
        };
        (attempt.record.result, attempt.record.detail) = (Verdict::Verifying, doubt);
        self.allow_until(now + due);
        if self.rescue_attempt().is_some() {
            self.plan.extra.take_if(|(_, purpose)| *purpose != Purpose::Manual);
            self.plan.add(now + first_probe, Purpose::Retry);
        }
    }

    /// Gives the cure until `due` to show.
    pub(super) fn allow_until(&mut self, due: Time) {
        let memory = &mut *self.memory;
        let Some(attempt) = &mut memory.ladder.attempt else { return };
        let due = *attempt.due.insert(attempt.due.map_or(due, |earlier| earlier.max(due)));
        if let Some(incident) = memory.incident.as_mut().filter(|_| attempt.in_incident) {
            let text = format!("Tried {}. Waiting for it to answer.", attempt.record.cure.phrase());
            incident.enter(Phase::Curing, text, Some(due + self.settings.timeout));
            incident.update_cure(&attempt.record);
        }
    }

    /// It has missed again. Returns whether the cure still has time, and then plans the next probe.
    pub(super) fn cure_has_time(&mut self, now: Time) -> bool {
        let Some(attempt) = self.attempt() else { return false };
        let Some(due) = attempt.due else { return true };
        if self.run.latest().last().is_some_and(|miss| miss.sent_at >= due) {
            return false;
        }
        // A drain may take hours, so the probes thin out.
        let gap = self.settings.retry.max(now.since(attempt.began) / 8);
        self.plan.add((now + gap).min(due.max(now)), Purpose::Retry);
        true
    }

    /// It has answered a probe, and its incident is about to end.
    pub fn answered_after_cure(&mut self, cx: &mut Context) {
        let Some(attempt) = self.rescue_attempt() else { return };
        if attempt.is_running() {
            self.end_cure(Verdict::Unverified, Some("it answered meanwhile".to_owned()), cx);
        } else {
            self.memory.ladder.cured_by = Some(attempt.record.cure);
            self.end_cure(Verdict::Helped, None, cx);
        }
    }

    /// Records the verdict on the attempt, if there is one.
    pub fn end_cure(
        &mut self,
        result: Verdict,
        detail: Option<String>,
        cx: &mut Context,
    ) -> Option<CureRecord> {
        let memory = &mut *self.memory;
        let Attempt { mut record, in_incident, began, request, .. } =
            *memory.ladder.attempt.take()?;
        (record.result, record.ended_at) = (result, Some(cx.now));
        record.detail = detail.or(record.detail);
        if record.cure != Cure::NewConversation {
            memory.ladder.remember(Try { cure: record.cure, at: began, result, in_incident });
        }
        if let Some(incident) = memory.incident.as_mut().filter(|_| in_incident) {
            incident.enter(Phase::Watching, record.sentence(), None);
            incident.update_cure(&record);
        }
        cx.act(Action::Judged { bot: self.name().clone(), cure: record.clone() });
        if let Some(request) = request {
            cx.reply(request, Reply::Cured(Box::new(record.clone())));
        }
        Some(record)
    }

    /// The store has refused the attempt, so it never happened, and may be made again.
    pub(super) fn withdraw_cure(&mut self, why: &str, cx: &mut Context) {
        let memory = &mut *self.memory;
        let Some(attempt) = memory.ladder.attempt.take() else { return };
        let text = "It was not attempted, because it could not be recorded first";
        if let Some(request) = attempt.request {
            cx.reply(request, Reply::Refused(format!("{text}: {why}")));
        }
        if let Some(incident) = memory.incident.as_mut().filter(|_| attempt.in_incident) {
            incident.record.cures.pop();
            incident.enter(Phase::Watching, format!("A cure was due. {text}."), None);
        }
    }

    /// Asks the guards again: at once if its last miss is still good evidence, else on a new one.
    pub(super) fn ask_again(&mut self, now: Time) {
        let last = self.last().filter(|last| last.record.outcome.is_miss());
        if self.is_confirmed() && last.is_some_and(|it| now <= it.ended_at + self.settings.timeout)
        {
            self.ask_at = Some(now);
        } else {
            self.plan.add(now, Purpose::Retry);
        }
    }
}
