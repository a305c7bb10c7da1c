//! The cures that a bot is given: the order, the wait for an answer, the verdict, and the tally.
//!
//! Misses count as usual all the while, so the one that shows a cure to have been in vain is also
//! the evidence for the next step.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::base::{ChannelId, Clock, DAY, Instant, MessageRef, RequestId, Time, push_bounded};
use crate::canary::Canary;
use crate::edge::{
    Action, BotSettings, Cure, CureOrder, CureRecord, Phase, Policy, Purpose, Reply, Verdict,
};
use crate::page::{BotTrouble, Trouble};

/// A bot gets one cure this often in a day. The need for more pages.
pub(crate) const MOST_A_DAY: usize = 3;
/// For how long a try is remembered, and how many are at most.
const LATELY: Duration = DAY.saturating_mul(7);
const MOST_TRIES: usize = 32;
/// A cure inside a running program needs no more than this to take effect.
const TAKES_EFFECT: Duration = Duration::from_secs(15);

/// What has been tried for one bot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ladder {
    pub(super) attempt: Option<Box<Attempt>>,
    /// Oldest first. Those that people asked for are left out.
    tries: Vec<Try>,
    /// The work channels that have had a cure, and no sound reply since.
    pub treated: Vec<ChannelId>,
    /// The mentions that it missed before its rescue, until `after_restart` has passed them on.
    pub missed: Vec<MessageRef>,
    /// The cure that has just brought it back.
    #[serde(skip)]
    cured_by: Option<Cure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Try {
    cure: Cure,
    pub at: Instant,
    pub result: Verdict,
    pub in_incident: bool,
}

/// A cure, and the conversation that it is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rung {
    pub cure: Cure,
    pub channel: ChannelId,
    /// Whether it is to end the bot's incident. Otherwise it is for a work channel.
    pub in_incident: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub record: CureRecord,
    pub in_incident: bool,
    pub began: Instant,
    /// From when it should show, once the order has returned.
    pub due: Option<Instant>,
    /// Whether work kept a drain waiting at the latest miss.
    #[serde(default)]
    was_held: bool,
    /// Whether this process gave the order, and so will get its result.
    #[serde(skip)]
    pub is_ours: bool,
    /// The person who waits for its verdict.
    #[serde(skip)]
    pub request: Option<RequestId>,
}

impl Attempt {
    pub fn is_running(&self) -> bool {
        self.due.is_none()
    }
}

impl Ladder {
    /// The tries of `cure` within the last week.
    pub fn tries(&self, cure: Cure, now: Instant) -> impl Iterator<Item = &Try> {
        self.tries.iter().filter(move |it| it.cure == cure && now.since(it.at) < LATELY)
    }

    pub fn today(&self, cure: Cure, now: Instant) -> usize {
        self.tries(cure, now).filter(|it| now.since(it.at) < DAY).count()
    }
}

impl Bot {
    pub fn attempt(&self) -> Option<&Attempt> {
        self.stored.ladder.attempt.as_deref()
    }

    /// The attempt that is to end its incident.
    pub fn rescue_attempt(&self) -> Option<&Attempt> {
        self.attempt().filter(|attempt| attempt.in_incident)
    }

    /// The attempt that waits for the result of `order`.
    pub fn attempt_for(&self, order: &CureOrder) -> Option<&Attempt> {
        let attempt = self.attempt().filter(|attempt| attempt.is_running())?;
        let is_it = (attempt.record.cure, attempt.record.channel) == (order.cure, order.channel);
        (is_it && self.settings.user == order.bot).then_some(attempt)
    }

    pub(super) fn order(&self, cure: Cure, channel: ChannelId) -> CureOrder {
        let BotSettings { service, name, user, .. } = &*self.settings;
        CureOrder { cure, service: service.clone(), name: name.clone(), bot: *user, channel }
    }

    /// Orders a cure. With a `request`, a person has asked for it.
    pub fn begin_cure(
        &mut self,
        rung: Rung,
        reason: String,
        request: Option<RequestId>,
        canary: &mut Canary,
    ) {
        let Rung { cure, channel, in_incident } = rung;
        self.end_cure(Verdict::Unverified, Some("another cure came first"), canary);
        self.conversations.overflowed.take_if(|it| *it == channel);
        let (started_at, result) = (canary.clock().wall(), Verdict::Running);
        let record =
            CureRecord { cure, channel, started_at, reason, result, detail: None, ended_at: None };
        if in_incident && let Some(incident) = self.incident_mut() {
            incident.enter(Phase::Curing, format!("Trying a cure: {}.", cure.phrase()), None);
            incident.record.cures.push(record.clone());
            self.cut_off_probes("a cure was tried while it waited", canary);
        }
        let began = canary.now();
        let attempt = Attempt {
            record,
            in_incident,
            began,
            due: None,
            was_held: false,
            is_ours: true,
            request,
        };
        self.stored.ladder.attempt = Some(Box::new(attempt));
        canary.act(Action::Cure(self.order(cure, channel)));
    }

    /// A sibling's cure continues the process that they share, so only a new probe can show how it is.
    pub fn await_thaw(&mut self, canary: &mut Canary) {
        let is_in_question = self.is_failing() || self.open.is_some();
        self.cut_off_probes("its process was continued while it waited", canary);
        if is_in_question && !self.settings.passive {
            self.plan.cancel_all_but(&[Purpose::Manual]);
            self.plan.add(canary.now() + self.settings.retry.min(TAKES_EFFECT), Purpose::Retry);
        }
    }

    /// The order has returned, and may have worked. `doubt` is why it may not have.
    pub fn await_effect(&mut self, doubt: Option<String>, grace: Duration, clock: Clock) {
        let Some(attempt) = &mut self.stored.ladder.attempt else { return };
        // A mention sent before the bot is back is lost, and costs a whole `timeout`.
        let pause = self.settings.retry.min(grace / 2);
        let (first_probe, due) = match attempt.record.cure {
            Cure::First | Cure::Drain => (pause, grace),
            _ => (pause.min(TAKES_EFFECT), pause.min(TAKES_EFFECT)),
        };
        attempt.record.result = Verdict::Verifying;
        attempt.record.detail = doubt;
        self.allow_until(clock.now + due, clock);
        if self.rescue_attempt().is_some() {
            self.plan.cancel_all_but(&[Purpose::Manual]);
            self.plan.add(clock.now + first_probe, Purpose::Retry);
        }
    }

    /// Puts `news` in front of what the attempt's record says so far.
    pub fn note_on_cure(&mut self, news: &str) {
        if let Some(attempt) = &mut self.stored.ladder.attempt {
            let earlier = attempt.record.detail.take().map(|it| format!("; {it}"));
            attempt.record.detail = Some(format!("{news}{}", earlier.unwrap_or_default()));
        }
    }

    /// Gives the cure until `due` to show.
    fn allow_until(&mut self, due: Instant, clock: Clock) {
        let Some(attempt) = &mut self.stored.ladder.attempt else { return };
        let due = *attempt.due.insert(attempt.due.map_or(due, |earlier| earlier.max(due)));
        if attempt.in_incident {
            let record = attempt.record.clone();
            let text = format!("Tried {}. Waiting for it to answer.", record.cure.phrase());
            self.show_cure(
                record,
                Phase::Curing,
                text,
                Some(clock.time_of(due + self.settings.timeout)),
            );
        }
    }

    fn show_cure(&mut self, cure: CureRecord, phase: Phase, text: String, until: Option<Time>) {
        if let Some(incident) = self.incident_mut() {
            incident.enter(phase, text, until);
            incident.record.cures.pop();
            incident.record.cures.push(cure);
        }
    }

    /// It has missed again. Returns whether the cure still has time, and then plans the next probe.
    /// `is_held`: work keeps a drain waiting. The gateway restarts once that is done, and its grace
    /// runs from then.
    pub fn cure_has_time(&mut self, is_held: bool, policy: &Policy, clock: Clock) -> bool {
        let Some(attempt) = &mut self.stored.ladder.attempt else { return false };
        let (now, began) = (clock.now, attempt.began);
        if std::mem::replace(&mut attempt.was_held, is_held) || is_held {
            self.allow_until(now.min(began + policy.max_busy) + policy.grace, clock);
        }
        let Some(due) = self.attempt().and_then(|attempt| attempt.due) else { return true };
        if self.misses.latest().last().is_some_and(|miss| miss.sent_at >= due) {
            return false;
        }
        // A drain may take hours, so the probes thin out.
        let gap = self.settings.retry.max(now.since(began) / 8);
        self.plan.add((now + gap).min(due.max(now)), Purpose::Retry);
        true
    }

    /// It has answered a probe, and its incident is about to end.
    pub(super) fn answered_after_cure(&mut self, canary: &mut Canary) {
        let is_over = |cure| self.stored.ladder.today(cure, canary.now()) == 0;
        let over: Vec<_> = Cure::ALL.iter().copied().filter(|cure| is_over(*cure)).collect();
        canary.end_troubles(|trouble| {
            matches!(trouble, Trouble::Bot(id, BotTrouble::Recurring(it)) if *id == self.id && over.contains(it))
        });
        let Some(attempt) = self.rescue_attempt() else { return };
        if attempt.is_running() {
            self.end_cure(Verdict::Unverified, Some("it answered meanwhile"), canary);
        } else {
            self.stored.ladder.cured_by = Some(attempt.record.cure);
            self.end_cure(Verdict::Helped, None, canary);
        }
    }

    /// The cure that has just brought it back. It is given once.
    pub fn take_cured_by(&mut self) -> Option<Cure> {
        self.stored.ladder.cured_by?;
        self.stored.ladder.cured_by.take()
    }

    /// Records the verdict on the attempt, if there is one.
    pub fn end_cure(
        &mut self,
        result: Verdict,
        detail: Option<&str>,
        canary: &mut Canary,
    ) -> Option<CureRecord> {
        let Attempt { mut record, in_incident, began, request, .. } =
            *self.stored.ladder.attempt.take()?;
        record.result = result;
        record.ended_at = Some(canary.clock().wall());
        record.detail = detail.map(str::to_owned).or(record.detail);
        if record.cure != Cure::NewConversation && request.is_none() {
            let tries = &mut self.stored.ladder.tries;
            tries.retain(|it| began.since(it.at) < LATELY);
            push_bounded(
                tries,
                Try { cure: record.cure, at: began, result, in_incident },
                MOST_TRIES,
            );
        }
        if in_incident {
            self.show_cure(record.clone(), Phase::Watching, record.sentence(), None);
        }
        canary.act(Action::Judged { bot: self.name().clone(), cure: record.clone() });
        if let Some(request) = request {
            canary.reply(request, Reply::Cured(Box::new(record.clone())));
        }
        Some(record)
    }

    /// The store has refused the attempt, so it never happened, and may be made again.
    pub fn withdraw_cure(&mut self, why: &str, canary: &mut Canary) {
        let Some(attempt) = self.stored.ladder.attempt.take() else { return };
        let text = "It was not attempted, because it could not be recorded first";
        if let Some(request) = attempt.request {
            canary.reply(request, Reply::Refused(format!("{text}: {why}")));
        }
        if attempt.in_incident
            && let Some(incident) = self.incident_mut()
        {
            incident.record.cures.pop();
            incident.enter(Phase::Watching, format!("A cure was due. {text}."), None);
        }
    }

    /// Asks the guards again: at once if its last miss is still good evidence, else on a new one.
    pub fn ask_again(&mut self, now: Instant) {
        let is_fresh =
            self.last_miss().is_some_and(|it| now <= it.ended_at + self.settings.timeout);
        if self.is_confirmed() && is_fresh {
            self.ask_at = Some(now);
        } else {
            self.plan.add(now, Purpose::Retry);
        }
    }
}
