//! Holds what a bot writes against its open probe and its earlier ones.

use super::{Bot, Past};
use crate::challenge::Words;
use crate::context::Context;
use crate::probe::quote;
use crate::{ErrorClass, Message, MessageRef, Outcome, ProbeRecord, Record, millis, wording};

impl Bot {
    /// Returns whether `message` answers any probe.
    pub(super) fn weigh(&mut self, message: &Message, words: Words, cx: &mut Context) -> bool {
        self.note_reply(message, words, cx);
        let holds_open_code =
            self.open.iter().filter_map(|probe| probe.code).any(|code| code.is_in(&message.text));
        let earlier: Vec<_> =
            (0..self.past.len()).filter(|at| self.has_code_of(&self.past[*at], message)).collect();
        let answered: Vec<_> =
            earlier.iter().filter(|at| self.is_answered(&self.past[**at], message)).collect();
        for index in answered {
            self.answered_late(*index, message, cx);
        }
        if !earlier.is_empty() && !holds_open_code {
            return true;
        }
        let is_thread_of = |place: MessageRef| message.channel == place.message.thread();
        let in_older_thread =
            self.past.iter().any(|past| past.record.posted.is_some_and(is_thread_of));
        if let Some(probe) = self.open.as_mut().filter(|_| holds_open_code || !in_older_thread) {
            probe.hear(message, words);
            self.close_if_answered(cx);
            if self.open.is_none() {
                return true;
            }
        }
        // Without a code, or as an error, it can only be meant for the latest probe that it follows.
        let follows = |place: MessageRef| {
            let is_here = message.channel == place.channel || !self.settings.passive;
            let is_next = is_here && message.id > place.message && self.open.is_none();
            if in_older_thread { is_thread_of(place) } else { is_next }
        };
        let index = self.past.iter().rposition(|past| past.record.posted.is_some_and(follows));
        index.is_some_and(|index| self.weigh_late(index, message, words, cx))
    }

    fn note_reply(&mut self, message: &Message, words: Words, cx: &Context) {
        if !self.settings.passive {
            self.said.add(message, words);
        }
        let class = match words {
            Words::Error(class) => Some(class),
            Words::Notice => None,
            Words::Speech if self.settings.takes_any_reply() => {
                return self.note_usual(&message.text);
            }
            // Nearly all speech is a right answer, and need not be read.
            Words::Speech if self.run.length == 0 || self.settings.passive => None,
            Words::Speech => wording::obstacle(&message.text),
        };
        if class == Some(ErrorClass::Quota) {
            self.memory.quota.note(&message.text, cx.now, cx);
        }
    }

    fn has_code_of(&self, past: &Past, message: &Message) -> bool {
        past.code.is_some_and(|code| code.is_in(&message.text) || self.is_answered(past, message))
    }

    /// Whether `message` is the right answer to a probe that missed, or the last piece of it.
    fn is_answered(&self, past: &Past, message: &Message) -> bool {
        let open_to_answer = past.record.outcome.is_miss() && !past.outdated;
        let Some(posted) = past.record.posted.filter(|_| open_to_answer) else { return false };
        let is_whole = past.code.is_none_or(|code| code.is_in(&message.text))
            && self.settings.accepts(past.code, &[&message.text]);
        let pieces = || self.said.pieces(message.channel, posted.message, message.id);
        is_whole || self.settings.accepts(past.code, &pieces())
    }

    /// `message` came after the probe at `index` was judged, and holds no code.
    fn weigh_late(
        &mut self,
        index: usize,
        message: &Message,
        words: Words,
        cx: &mut Context,
    ) -> bool {
        let past = &self.past[index];
        let class = match words {
            Words::Speech if past.code.is_none() && self.is_answered(past, message) => {
                self.answered_late(index, message, cx);
                return true;
            }
            Words::Speech if past.record.outcome.is_miss() && !past.outdated => {
                self.late_obstacle(&message.text, past.record.id)
            }
            Words::Error(class) => Some(class),
            Words::Speech | Words::Notice => None,
        };
        class.into_iter().for_each(|class| self.explain_miss(index, class, message, cx));
        false
    }

    /// Replaces the miss at `index`.
    fn answered_late(&mut self, index: usize, message: &Message, cx: &mut Context) {
        let past = &mut self.past[index];
        let Some(posted) = past.record.posted else { return };
        let latency = message.written().since(posted.message.created());
        let record = &mut past.record;
        record.outcome =
            if latency <= self.settings.timeout { Outcome::Answered } else { Outcome::Late };
        (record.class, record.detail, record.latency_ms) = (None, None, Some(millis(latency)));
        cx.save(Record::Probe(record.clone()));
        let record = ProbeRecord { sent_at: past.sent_at, ..record.clone() };
        // A backlog may be answered in any order, and the newest answer says how the bot is.
        if self.answer.is_none_or(|answer| !answer.current || answer.sent_at <= record.sent_at) {
            // After a long task, late answers are no sign of lag.
            if self.run.length == 1 {
                self.answered_after_timeout(cx);
            }
            self.answered(&record, cx);
        }
    }

    /// An error that comes after `timeout` still explains the miss at `index`.
    fn explain_miss(
        &mut self,
        index: usize,
        class: ErrorClass,
        message: &Message,
        cx: &mut Context,
    ) {
        let past = &mut self.past[index];
        let unexplained =
            past.record.class.is_none_or(|old| old == ErrorClass::Other && class != old);
        if past.outdated || !past.record.outcome.is_miss() || !unexplained {
            return;
        }
        let record = &mut past.record;
        (record.outcome, record.class) = (Outcome::Error, Some(class));
        record.detail = quote(&self.settings, &message.text);
        cx.save(Record::Probe(record.clone()));
        if self.run.explain(|miss| miss.probe == record.id, class.into())
            && let Some(incident) = &mut self.memory.incident
        {
            incident.explain(class.into(), record.detail.as_deref());
        }
    }
}
