//! Holds what a bot writes against its open probe, its earlier ones, and its earlier replies.

use super::Bot;
use super::history::Past;
use crate::challenge::Words;
use crate::context::Context;
use crate::probe::{Probe, quote};
use crate::shape::Shape;
use crate::{ErrorClass, Message, MessageRef, Outcome, ProbeId, ProbeRecord, wording};

impl Bot {
    /// Returns whether `message` answers any probe.
    pub(super) fn weigh(&mut self, message: &Message, words: Words, cx: &mut Context) -> bool {
        self.note_reply(message, words, cx);
        if let Some(probe) = &mut self.answered {
            probe.hear(message, words, &self.settings);
            self.reopen_if_taken_back(cx);
        }
        let holds_open_code = self
            .open
            .iter()
            .filter_map(|probe| probe.code)
            .any(|code| code.is_in(message.text.unmasked()));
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
            probe.hear(message, words, &self.settings);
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
                // Its first stands as usual, whatever it says: many such bots answer a mention
                // with "Error: unknown command".
                self.memory.usual = Some(Shape::of(message.text.unmasked()));
                None
            }
            // Nearly all speech is a right answer, and need not be read.
            Words::Speech if self.run.is_empty() || self.settings.passive => None,
            Words::Speech => wording::obstacle(message.text.unmasked()),
        };
        if class == Some(ErrorClass::Quota) {
            self.memory.quota.note(message.text.unmasked(), cx.now, self.settings.timezone);
        }
    }

    fn has_code_of(&self, past: &Past, message: &Message) -> bool {
        past.code.is_some_and(|code| {
            code.is_in(message.text.unmasked()) || self.is_answered(past, message)
        })
    }

    /// Whether `message` is the right answer to a probe that missed, or the last piece of it.
    fn is_answered(&self, past: &Past, message: &Message) -> bool {
        let Some(posted) = past.record.posted.filter(|_| past.is_open_to_answer()) else {
            return false;
        };
        let is_whole = past.code.is_none_or(|code| code.is_in(message.text.unmasked()))
            && self.settings.accepts(past.code, &[message.text.unmasked()]);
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
            Words::Speech if past.is_open_to_answer() => {
                self.late_obstacle(message.text.unmasked(), past.record.id)
            }
            Words::Error(class) => Some(class),
            Words::Speech | Words::Notice => None,
        };
        class.into_iter().for_each(|class| self.explain_miss(index, class, message, cx));
        false
    }

    /// Replaces the miss at `index`.
    fn answered_late(&mut self, index: usize, message: &Message, cx: &mut Context) {
        let Some(record) = self.past.answered_late(index, &self.settings, message, cx) else {
            return;
        };
        // A backlog may be answered in any order, and the newest answer says how the bot is.
        if self.answer.is_none_or(|answer| !answer.current || answer.sent_at <= record.sent_at) {
            // After a long task, late answers are no sign of lag.
            if self.run.length() == 1 {
                self.lag.answered_late(&self.settings, self.open.is_some(), cx);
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
        let detail = quote(&self.settings, &message.text);
        let Some(record) = self.past.explain(index, class, detail, cx) else { return };
        if self.run.explain(|miss| miss.probe == record.id, class.into())
            && let Some(incident) = &mut self.memory.incident
        {
            incident.explain(class.into(), record.detail.as_deref());
        }
    }

    /// What `message` amounts to, in the light of what this bot has said before.
    pub(super) fn read(&self, message: &Message) -> Words {
        let (words, text) = (self.settings.read(message.text.unmasked()), message.text.unmasked());
        let class = match words {
            Words::Notice => None,
            _ if self.settings.passive => {
                words.error(text).filter(|_| self.traffic.repeats(Shape::of(text)))
            }
            Words::Error(class) => Some(class),
            Words::Speech if self.settings.takes_any_reply() && self.is_proven() => {
                let is_new = self.memory.usual.is_some_and(|usual| usual != Shape::of(text));
                is_new.then(|| wording::error(text)).flatten()
            }
            Words::Speech => None,
        };
        class.map_or(if words == Words::Notice { words } else { Words::Speech }, Words::Error)
    }

    /// Notes what the bot said to a probe that it missed, and corrects `record` if all of that has
    /// come before. Returns the reply's shape.
    pub(super) fn recognise(
        &mut self,
        probe: &Probe,
        record: &mut ProbeRecord,
        cx: &mut Context,
    ) -> Option<Shape> {
        let said = || probe.responses().filter(|heard| heard.words != Words::Notice);
        if self.settings.passive {
            return said().last().map(|heard| Shape::of(heard.text.unmasked()));
        }
        // No template holds a part of the probe, so a model that garbles the code is still a model.
        // Nor can pictures be told apart by their captions.
        let is_free = probe.was_answered
            || said().any(|it| {
                it.has_media || self.settings.is_drawn_on(probe.code, it.text.unmasked())
            });
        if is_free || !matches!(record.outcome, Outcome::Wrong | Outcome::Error) {
            return None;
        }
        let shapes: Vec<_> = said().map(|heard| Shape::of(heard.text.unmasked())).collect();
        let canned = shapes.iter().all(|shape| self.memory.replies.came_before(*shape, probe.id));
        shapes.iter().for_each(|shape| self.remember(*shape, probe.id));
        if canned && record.outcome == Outcome::Wrong {
            record.class = said().find_map(|heard| wording::obstacle(heard.text.unmasked()));
            record.outcome = if record.class.is_some() { Outcome::Error } else { Outcome::Silent };
            // The first reply of a shape could not be known as canned. Now it can.
            let is_alike = |shape: Option<Shape>| shape.is_some_and(|it| shapes.contains(&it));
            self.past.correct(is_alike, record, cx);
            if let Some(cause) = record.cause() {
                self.run.explain(|miss| !miss.cause.is_error() && is_alike(miss.shape), cause);
            }
        }
        shapes.last().copied()
    }

    /// Speech that comes after its probe was judged names an obstacle only once it has come twice.
    fn late_obstacle(&mut self, text: &str, probe: ProbeId) -> Option<ErrorClass> {
        let (class, shape) = (wording::obstacle(text)?, Shape::of(text));
        self.remember(shape, probe);
        self.memory.replies.came_before(shape, probe).then_some(class)
    }

    /// What it says in place of an answer is no work when it says that to people, either.
    fn remember(&mut self, shape: Shape, probe: ProbeId) {
        self.memory.replies.add(shape, probe);
        self.disown(shape);
    }

    pub(super) fn disown(&mut self, shape: Shape) {
        if self.traffic.disown(shape) {
            self.incident_mut().into_iter().for_each(|incident| incident.served = None);
        }
    }
}
