//! A bot's latest probes, and the corrections that later evidence makes to them.

use std::ops::Deref;

use super::Miss;
use crate::challenge::Code;
use crate::clock::Jump;
use crate::context::Context;
use crate::shape::Shape;
use crate::words::count;
use crate::{
    Alert, AlertKind, BotName, BotSettings, ErrorClass, Message, Outcome, ProbeId, ProbeRecord,
    Record, Time, millis,
};

/// A bot is unreliable when this many of its last [`RECENT`] probes missed.
const UNRELIABLE: usize = 3;
const RECENT: usize = 10;

/// Oldest first.
#[derive(Debug, Default)]
pub(crate) struct History(Vec<Past>);

#[derive(Debug)]
pub(crate) struct Past {
    pub record: ProbeRecord,
    pub(super) code: Option<Code>,
    /// Of what the bot said, if that could be canned.
    pub(super) shape: Option<Shape>,
    /// These two move with a jump of the clock. The record keeps what the clock said.
    pub sent_at: Time,
    pub ended_at: Time,
    /// The service has started anew since, so an answer would come from another process.
    outdated: bool,
    /// A miss that is no sign of unreliability: it belongs to an incident, a start or a pause.
    excused: bool,
}

impl Past {
    pub(super) fn is_open_to_answer(&self) -> bool {
        self.record.outcome.is_miss() && !self.outdated
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.outdated
    }

    fn correct(&mut self, outcome: Outcome, class: Option<ErrorClass>, cx: &mut Context) {
        (self.record.outcome, self.record.class) = (outcome, class);
        cx.save(Record::Probe(self.record.clone()));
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
        code: Option<Code>,
        shape: Option<Shape>,
        ended_at: Time,
    ) {
        self.0.drain(..self.len().saturating_sub(RECENT - 1));
        self.0.reserve_exact(1);
        let (sent_at, outdated, excused) = (record.sent_at, false, true);
        self.0.push(Past { record, code, shape, sent_at, ended_at, outdated, excused });
    }

    pub(super) fn forget_last(&mut self) {
        self.0.pop();
    }

    /// Whether the service has started anew since the latest answer, and so may still be coming up.
    pub(super) fn has_started_since_answer(&self) -> bool {
        let answer = self.iter().rposition(|past| past.record.outcome.is_answer());
        self[answer.unwrap_or_default()..].iter().any(|past| past.outdated)
    }

    pub fn was_judged_since(&self, time: Time) -> bool {
        self.iter().any(|past| past.ended_at >= time && past.record.outcome != Outcome::Void)
    }

    /// The shape of the last reply, if that was canned.
    pub(super) fn canned(&self) -> Option<Shape> {
        let last = self.iter().rfind(|past| past.record.outcome != Outcome::Void)?;
        last.shape.filter(|_| last.record.outcome == Outcome::Silent)
    }

    /// Replaces the miss at `index`. The record that it returns has moved with the clock.
    pub(super) fn answered_late(
        &mut self,
        index: usize,
        bot: &BotSettings,
        message: &Message,
        cx: &mut Context,
    ) -> Option<ProbeRecord> {
        let past = &mut self.0[index];
        let latency = message.written().since(past.record.posted?.message.created());
        (past.record.detail, past.record.latency_ms) = (None, Some(millis(latency)));
        let outcome = if latency <= bot.timeout { Outcome::Answered } else { Outcome::Late };
        past.correct(outcome, None, cx);
        Some(ProbeRecord { sent_at: past.sent_at, ..past.record.clone() })
    }

    /// Puts the miss at `index` down to an error, unless it has as good an explanation.
    pub(super) fn explain(
        &mut self,
        index: usize,
        class: ErrorClass,
        detail: Option<String>,
        cx: &mut Context,
    ) -> Option<&ProbeRecord> {
        let past = &mut self.0[index];
        let is_news = past.record.class.is_none_or(|old| old == ErrorClass::Other && class != old);
        (is_news && past.is_open_to_answer()).then(|| {
            past.record.detail = detail;
            past.correct(Outcome::Error, Some(class), cx);
            &past.record
        })
    }

    /// The wrong replies since the last answer whose shapes are alike have turned out to be `like`.
    pub(super) fn correct(
        &mut self,
        is_alike: impl Fn(Option<Shape>) -> bool,
        like: &ProbeRecord,
        cx: &mut Context,
    ) {
        let misses = self.0.iter_mut().rev().take_while(|past| !past.record.outcome.is_answer());
        for past in misses.filter(|it| it.record.outcome == Outcome::Wrong && is_alike(it.shape)) {
            past.correct(like.outcome, like.class, cx);
        }
    }

    /// If a passive bot has repeated an error, the mention before, which got it too, was a miss.
    pub(super) fn take_back_answer(&mut self, cx: &mut Context) -> Option<Miss> {
        let [.., earlier, last] = &mut self.0[..] else { return None };
        let cause = last.record.cause().filter(|cause| cause.is_error())?;
        let is_alike = earlier.record.outcome.is_answer() && earlier.shape == last.shape;
        (is_alike && !earlier.outdated).then(|| {
            earlier.record.latency_ms = None;
            earlier.correct(Outcome::Error, last.record.class, cx);
            Miss { probe: earlier.record.id, sent_at: earlier.sent_at, cause, shape: last.shape }
        })
    }

    pub(super) fn set_excused(&mut self, probe: ProbeId, excused: bool) {
        self.0.iter_mut().filter(|it| it.record.id == probe).for_each(|it| it.excused = excused);
    }

    /// The notice for a bot that misses often, though never enough in a row.
    pub(super) fn unreliability(&self, bot: &BotSettings) -> Option<Alert> {
        let misses = || self.iter().filter(|past| !past.excused && past.record.outcome.is_miss());
        let missed = Some(misses().count()).filter(|missed| *missed >= UNRELIABLE)?;
        let text = format!(
            "It missed {missed} of its last {}, but never {} in a row, so it is not restarted. \
             Its log may say why it drops messages.",
            count(self.len(), "probe"),
            bot.failures,
        );
        let alert = Alert::new(AlertKind::Unreliable, format!("{} is unreliable", bot.name), text);
        let links = misses().filter_map(|past| past.record.posted).collect();
        Some(Alert { links, ..alert.about([&bot.name]) })
    }

    /// The service started anew at `at`.
    pub(super) fn outdate(&mut self, at: Time) {
        for past in self.0.iter_mut().filter(|past| past.sent_at <= at) {
            past.outdated = true;
            past.excused = true;
        }
    }

    pub(super) fn rename(&mut self, name: &BotName) {
        self.0.iter_mut().for_each(|past| past.record.bot = name.clone());
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.0.iter_mut().flat_map(|past| [&mut past.sent_at, &mut past.ended_at]));
    }
}
