//! A bot's latest probes, and the corrections that later evidence makes to them.

use std::ops::Deref;

use super::misses::Miss;
use crate::base::{BotName, Instant, ProbeId, Shape, millis};
use crate::canary::Canary;
use crate::edge::{
    BotSettings, Cause, ErrorClass, Message, Outcome, ProbeRecord, Purpose, Record, Stamp,
};
use crate::probe::{Code, Probe};

const RECENT: usize = 10;

/// Oldest first.
#[derive(Debug, Default)]
pub(crate) struct History(Vec<Past>);

#[derive(Debug)]
pub(crate) struct Past {
    pub record: ProbeRecord,
    pub sent_at: Instant,
    pub ended_at: Instant,
    pub(super) stamp: Option<Stamp>,
    pub(super) code: Option<Code>,
    /// The shape of what the bot said, if that could be canned.
    pub(super) shape: Option<Shape>,
    /// The service has started anew since, so an answer would come from another process.
    pub is_outdated: bool,
    /// Whether a miss shows that it drops messages. One of an incident, a start or a pause does not.
    is_dropped: bool,
}

impl Past {
    pub(super) fn is_open_to_answer(&self) -> bool {
        self.record.outcome.is_miss() && !self.is_outdated
    }

    /// Whether `message` is in a thread on this probe.
    pub(super) fn has_thread_of(&self, message: &Message) -> bool {
        self.stamp.is_some_and(|stamp| message.thread_of == Some(stamp.id))
    }

    fn correct(&mut self, outcome: Outcome, class: Option<ErrorClass>, canary: &mut Canary) {
        self.record.outcome = outcome;
        self.record.class = class;
        canary.save(Record::Probe(self.record.clone()));
    }
}

impl Deref for History {
    type Target = [Past];
    fn deref(&self) -> &[Past] {
        &self.0
    }
}

impl History {
    pub(super) fn add(
        &mut self,
        record: ProbeRecord,
        probe: &Probe,
        shape: Option<Shape>,
        ended_at: Instant,
    ) {
        // A thousand bots hold one of these each, so it takes no spare room.
        self.0.drain(..self.len().saturating_sub(RECENT - 1));
        self.0.reserve_exact(1);
        let (sent_at, stamp, code) = (probe.sent_at, probe.stamp(), probe.code);
        self.0.push(Past {
            record,
            sent_at,
            ended_at,
            stamp,
            code,
            shape,
            is_outdated: false,
            is_dropped: false,
        });
    }

    pub(super) fn forget_last(&mut self) {
        self.0.pop();
    }

    pub fn was_judged_since(&self, time: Instant) -> bool {
        self.iter().any(|past| past.ended_at >= time && past.record.outcome != Outcome::Void)
    }

    /// The shape of the last reply, if that was canned.
    pub(super) fn canned(&self) -> Option<Shape> {
        let last = self.iter().rfind(|past| past.record.outcome != Outcome::Void)?;
        if last.record.outcome == Outcome::Silent { last.shape } else { None }
    }

    /// Replaces the miss at `index`.
    pub(super) fn answered_late(
        &mut self,
        index: usize,
        bot: &BotSettings,
        message: &Message,
        canary: &mut Canary,
    ) {
        let past = &mut self.0[index];
        let latency = past.stamp.map(|it| message.written().since(it.created)).unwrap_or_default();
        past.record.detail = None;
        past.record.latency_ms = Some(millis(latency));
        past.correct(
            if latency <= bot.timeout { Outcome::Answered } else { Outcome::Late },
            None,
            canary,
        );
    }

    /// Puts the miss at `index` down to an error, unless it has as good an explanation.
    pub(super) fn explain(
        &mut self,
        index: usize,
        class: ErrorClass,
        detail: Option<String>,
        canary: &mut Canary,
    ) -> Option<&ProbeRecord> {
        let past = &mut self.0[index];
        let is_news = past.record.class.is_none_or(|old| old == ErrorClass::Other && class != old);
        if !is_news || !past.is_open_to_answer() {
            return None;
        }
        past.record.detail = detail;
        past.correct(Outcome::Error, Some(class), canary);
        Some(&past.record)
    }

    /// The wrong replies since the last answer whose shapes are alike have turned out to be `like`.
    pub(super) fn correct(
        &mut self,
        is_alike: impl Fn(Option<Shape>) -> bool,
        like: &ProbeRecord,
        canary: &mut Canary,
    ) {
        let misses = self.0.iter_mut().rev().take_while(|past| !past.record.outcome.is_answer());
        for past in misses.filter(|it| it.record.outcome == Outcome::Wrong && is_alike(it.shape)) {
            past.correct(like.outcome, like.class, canary);
        }
    }

    /// If a passive bot has repeated an error, the mention before, which got it too, was a miss.
    pub(super) fn take_back_answer(&mut self, canary: &mut Canary) -> Option<Miss> {
        let [.., earlier, last] = &mut self.0[..] else { return None };
        let cause = last.record.cause().filter(|cause| cause.is_error())?;
        if !earlier.record.outcome.is_answer() || earlier.shape != last.shape || earlier.is_outdated
        {
            return None;
        }
        earlier.record.latency_ms = None;
        earlier.correct(Outcome::Error, last.record.class, canary);
        Some(Miss { probe: earlier.record.id, sent_at: earlier.sent_at, cause, shape: last.shape })
    }

    /// The last miss was a dropped message, unless the service may still be coming up.
    pub(super) fn count_last_as_dropped(&mut self) {
        let answer = self.iter().rposition(|past| past.record.outcome.is_answer());
        let has_started = self[answer.unwrap_or_default()..].iter().any(|past| past.is_outdated);
        if let Some(last) = self.0.last_mut() {
            last.is_dropped = !has_started;
        }
    }

    /// That miss belongs to an incident.
    pub(super) fn excuse(&mut self, probe: ProbeId) {
        if let Some(past) = self.0.iter_mut().find(|past| past.record.id == probe) {
            past.is_dropped = false;
        }
    }

    /// Whether a probe after its restart reached the bot, and failed all the same.
    pub(super) fn has_failed_in_grace(&self) -> bool {
        let is_heard = |cause| !matches!(cause, Cause::Deaf | Cause::Stuck);
        let in_grace = self.iter().filter(|it| it.record.purpose == Purpose::Verify);
        in_grace.filter(|it| !it.is_outdated).any(|it| it.record.cause().is_some_and(is_heard))
    }

    pub(super) fn dropped(&self) -> impl Iterator<Item = &Past> {
        self.iter().filter(|it| it.is_dropped && !it.is_outdated && it.record.outcome.is_miss())
    }

    /// The service started anew at `at`.
    pub(super) fn outdate(&mut self, at: Instant) {
        self.0.iter_mut().for_each(|past| past.is_outdated |= past.sent_at <= at);
    }

    pub(super) fn follow_name(&mut self, name: &BotName) {
        self.0.iter_mut().for_each(|past| past.record.bot = name.clone());
    }
}
