//! Holds what a bot writes against its open probe, its earlier ones, and its earlier replies.

use serde::{Deserialize, Serialize};

use super::Bot;
use super::history::Past;
use crate::base::{ChannelId, Instant, MessageId, ProbeId, Shape, push_bounded};
use crate::canary::Canary;
use crate::edge::{ErrorClass, Message, Outcome, ProbeRecord};
use crate::probe::{Probe, Words, error_in, obstacle_in, outside_cause_in, quote, status_in};

impl Bot {
    /// Returns whether `message` answers any probe.
    pub(super) fn weigh(&mut self, message: &Message, words: Words, canary: &mut Canary) -> bool {
        self.note_reply(message, words, canary);
        if let Some(probe) = &mut self.answered {
            probe.hear(message, words, &self.settings);
            self.reopen_if_taken_back(canary.now());
        }
        let holds_open_code = self
            .open()
            .and_then(|probe| probe.code)
            .is_some_and(|code| code.is_in(message.text.unmasked()));
        let earlier: Vec<_> =
            (0..self.past.len()).filter(|at| self.has_code_of(&self.past[*at], message)).collect();
        let answered: Vec<_> =
            earlier.iter().filter(|at| self.is_answered(&self.past[**at], message)).collect();
        for index in answered {
            self.answered_late(*index, message, canary);
        }
        if !earlier.is_empty() && !holds_open_code {
            return true;
        }
        let in_older_thread = self.past.iter().any(|past| past.has_thread_of(message));
        if let Some(probe) = &mut self.open
            && (holds_open_code || !in_older_thread)
        {
            probe.hear(message, words, &self.settings);
            self.close_if_answered(canary);
            if self.open.is_none() {
                return true;
            }
        }
        // Without a code, or as an error, it can only be meant for the latest probe that it follows.
        let follows = |past: &Past| {
            let is_here = past.record.posted.is_some_and(|it| it.channel == message.channel);
            let is_later = past.stamp.is_some_and(|stamp| message.stamp() > stamp);
            let is_next = (is_here || !self.settings.passive) && is_later && self.open.is_none();
            if in_older_thread { past.has_thread_of(message) } else { is_next }
        };
        let index = self.past.iter().rposition(follows);
        index.is_some_and(|index| self.weigh_late(index, message, words, canary))
    }

    fn note_reply(&mut self, message: &Message, words: Words, canary: &Canary) {
        if !self.settings.passive {
            self.said.add(message, words);
        }
        let class = match words {
            Words::Error(class) => Some(class),
            Words::Notice => None,
            Words::Speech if self.settings.takes_any_reply() => {
                // Its first reply stands as usual, whatever it says: many such bots answer a mention
                // with "Error: unknown command".
                self.stored.usual = Some(Shape::of(message.text.unmasked()));
                None
            }
            // Nearly all speech is a right answer, and need not be read.
            Words::Speech if self.misses.is_empty() || self.settings.passive => None,
            Words::Speech => obstacle_in(message.text.unmasked()),
        };
        if class == Some(ErrorClass::Quota) {
            self.stored.quota.note(
                message.text.unmasked(),
                canary.clock().wall(),
                self.settings.timezone,
            );
        }
    }

    /// Whether `message` has the code of its open probe, or of an earlier one.
    pub(super) fn holds_a_code(&self, message: &Message) -> bool {
        let open = self.open().and_then(|probe| probe.code);
        let mut codes = self.past.iter().filter_map(|past| past.code).chain(open);
        codes.any(|code| code.is_in(message.text.unmasked()))
    }

    fn has_code_of(&self, past: &Past, message: &Message) -> bool {
        past.code.is_some_and(|code| {
            code.is_in(message.text.unmasked()) || self.is_answered(past, message)
        })
    }

    /// Whether `message` is the right answer to a probe that missed, or the last piece of it.
    fn is_answered(&self, past: &Past, message: &Message) -> bool {
        let (Some(stamp), true) = (past.stamp, past.is_open_to_answer()) else { return false };
        let is_whole = past.code.is_none_or(|code| code.is_in(message.text.unmasked()))
            && self.settings.accepts(past.code, &[message.text.unmasked()]);
        let pieces = || self.said.pieces(message.channel, stamp, message.stamp());
        is_whole || self.settings.accepts(past.code, &pieces())
    }

    /// `message` came after the probe at `index` was judged, and holds no code.
    fn weigh_late(
        &mut self,
        index: usize,
        message: &Message,
        words: Words,
        canary: &mut Canary,
    ) -> bool {
        let past = &self.past[index];
        let class = match words {
            Words::Speech if past.code.is_none() && self.is_answered(past, message) => {
                self.answered_late(index, message, canary);
                return true;
            }
            Words::Speech if past.is_open_to_answer() => {
                self.late_obstacle(message.text.unmasked(), past.record.id)
            }
            Words::Error(class) => Some(class),
            Words::Speech | Words::Notice => None,
        };
        // An error that comes after `timeout` still explains the miss.
        if let Some(class) = class
            && let Some(record) =
                self.past.explain(index, class, quote(&self.settings, &message.text), canary)
        {
            self.misses.explain(|miss| miss.probe == record.id, class.into());
        }
        false
    }

    /// Replaces the miss at `index`.
    fn answered_late(&mut self, index: usize, message: &Message, canary: &mut Canary) {
        self.past.answered_late(index, &self.settings, message, canary);
        // A backlog may be answered in any order, and the newest answer says how the bot is.
        if self.current_answer().is_none_or(|answer| answer.sent_at <= self.past[index].sent_at) {
            // After a long task, late answers are no sign of lag.
            if self.misses.length() == 1 {
                self.note_late_answer(canary);
            }
            self.answered(index, canary);
        }
    }

    /// What `message` amounts to, in the light of what this bot has said before.
    pub(super) fn read(&self, message: &Message) -> Words {
        let (words, text) = (self.settings.read(message.text.unmasked()), message.text.unmasked());
        let is_unusual = || self.stored.usual.is_some_and(|usual| usual != Shape::of(text));
        let class = match words {
            Words::Notice => return words,
            _ if self.settings.passive && self.traffic.repeats(Shape::of(text)) => {
                words.error(text)
            }
            _ if self.settings.passive => None,
            Words::Error(class) => Some(class),
            _ if self.settings.takes_any_reply() && self.is_proven() && is_unusual() => {
                error_in(text)
            }
            Words::Speech => None,
        };
        class.map_or(Words::Speech, Words::Error)
    }

    /// Notes what the bot said to a probe that it missed, and corrects `record` if all of that has
    /// come before. Returns the reply's shape.
    pub(super) fn recognise(
        &mut self,
        probe: &Probe,
        record: &mut ProbeRecord,
        canary: &mut Canary,
    ) -> Option<Shape> {
        let said = || probe.responses().filter(|heard| heard.words != Words::Notice);
        if self.settings.passive {
            return said().last().map(|heard| Shape::of(heard.text.unmasked()));
        }
        // No template holds a part of the probe, so a model that garbles the code is still a model.
        // Nor can pictures be told apart by their captions.
        let is_free = probe.was_answered()
            || said().any(|it| {
                it.has_media || self.settings.is_drawn_on(probe.code, it.text.unmasked())
            });
        if is_free || !matches!(record.outcome, Outcome::Wrong | Outcome::Error) {
            return None;
        }
        let shapes: Vec<_> = said().map(|heard| Shape::of(heard.text.unmasked())).collect();
        let canned = shapes.iter().all(|shape| self.stored.replies.came_before(*shape, probe.id));
        for shape in &shapes {
            self.remember(*shape, probe.id);
        }
        // An HTTP status in reply to a probe needs no second time to be known as an error.
        let has_status = said().any(|heard| status_in(heard.text.unmasked()).is_some());
        if (canned || has_status) && record.outcome == Outcome::Wrong {
            record.class = said().find_map(|heard| outside_cause_in(heard.text.unmasked()));
            record.outcome = if record.class.is_some() { Outcome::Error } else { Outcome::Silent };
            // The first reply of a shape could not be known as canned. Now it can.
            let is_alike = |shape: Option<Shape>| shape.is_some_and(|it| shapes.contains(&it));
            self.past.correct(is_alike, record, canary);
            if let Some(cause) = record.cause() {
                self.misses.explain(|miss| !miss.cause.is_error() && is_alike(miss.shape), cause);
            }
        }
        shapes.last().copied()
    }

    /// Speech that comes after its probe was judged names an obstacle only once it has come twice.
    fn late_obstacle(&mut self, text: &str, probe: ProbeId) -> Option<ErrorClass> {
        let (class, shape) = (outside_cause_in(text)?, Shape::of(text));
        self.remember(shape, probe);
        self.stored.replies.came_before(shape, probe).then_some(class)
    }

    /// What it says in place of an answer is no work when it says that to people, either.
    fn remember(&mut self, shape: Shape, probe: ProbeId) {
        self.stored.replies.add(shape, probe);
        self.discount(shape);
    }

    /// Output of this shape has turned out to be no work, and no answer to a person.
    pub(super) fn discount(&mut self, shape: Shape) {
        if self.traffic.discount(shape)
            && let Some(incident) = self.incident_mut()
        {
            incident.served = None;
        }
    }

    /// A message was deleted. Returns whether that bears on a probe.
    pub fn deleted(&mut self, channel: ChannelId, message: MessageId, canary: &mut Canary) -> bool {
        // Without a code there are no drafts, and many such bots tidy their replies away.
        if !self.settings.asks_for_code() {
            return false;
        }
        self.said.delete(channel, message);
        let probe = self.open.as_mut().or(self.answered.as_mut());
        let bears = probe.is_some_and(|probe| probe.delete(channel, message));
        if bears {
            self.reopen_if_taken_back(canary.now());
            self.close_if_answered(canary);
        }
        bears
    }

    /// A draft may hold the code, and then be deleted or rewritten. Agents often replace a draft by
    /// their reply, so the probe is only opened again, and misses if none has come by `timeout`.
    fn reopen_if_taken_back(&mut self, now: Instant) {
        let Some(probe) = &self.answered else { return };
        let is_latest =
            self.past.last().is_some_and(|it| it.record.id == probe.id && !it.is_outdated);
        if now > probe.sent_at + self.settings.timeout || !is_latest || self.open.is_some() {
            self.answered = None;
        } else if probe.latency(&self.settings).is_none() {
            self.past.forget_last();
            self.open = self.answered.take();
        }
    }
}

const MOST_REPLIES: usize = 6;

/// The shapes of what a bot has said to probes since it last answered one. A reply that comes again
/// with the same shape is canned: no model wrote it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Replies(Vec<(Shape, ProbeId)>);

impl Replies {
    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.0.iter().map(|(shape, _)| *shape)
    }

    pub fn has(&self, shape: Shape) -> bool {
        self.shapes().any(|known| known == shape)
    }

    fn came_before(&self, shape: Shape, probe: ProbeId) -> bool {
        self.0.iter().any(|known| known.0 == shape && known.1 != probe)
    }

    fn add(&mut self, shape: Shape, probe: ProbeId) {
        if !self.has(shape) {
            push_bounded(&mut self.0, (shape, probe), MOST_REPLIES);
        }
    }
}
