//! A reply that comes again with the same shape is canned: no model wrote it.

use serde::{Deserialize, Serialize};

use super::{Bot, Miss};
use crate::challenge::Words;
use crate::context::Context;
use crate::probe::Probe;
use crate::shape::Shape;
use crate::{ErrorClass, Message, Outcome, ProbeId, ProbeRecord, Record, wording};

const MOST_REPLIES: usize = 6;

/// The shapes of what it has said to probes since it last answered one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replies(Vec<(Shape, ProbeId)>);

impl Replies {
    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.0.iter().map(|(shape, _)| *shape)
    }

    fn came_before(&self, shape: Shape, probe: ProbeId) -> bool {
        self.0.iter().any(|known| known.0 == shape && known.1 != probe)
    }

    fn add(&mut self, shape: Shape, probe: ProbeId) {
        if self.shapes().all(|known| known != shape) {
            self.0.push((shape, probe));
            self.0.drain(..self.0.len().saturating_sub(MOST_REPLIES));
        }
    }
}

impl Bot {
    /// What `message` amounts to, in the light of what this bot has said before.
    pub(super) fn read(&self, message: &Message) -> Words {
        let (words, text) = (self.settings.read(&message.text), &message.text);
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

    /// A bot for which any reply will do has given one. Its first stands as usual, whatever it says:
    /// many such bots answer a mention with "Error: unknown command".
    pub(super) fn note_usual(&mut self, text: &str) {
        self.memory.usual = Some(Shape::of(text));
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
            return said().last().map(|heard| Shape::of(&heard.text));
        }
        // No template holds a part of the probe, so a model that garbles the code is still a model.
        let is_free = said().any(|heard| self.settings.is_drawn_on(probe.code, &heard.text));
        if is_free || !matches!(record.outcome, Outcome::Wrong | Outcome::Error) {
            return None;
        }
        let shapes: Vec<_> = said().map(|heard| Shape::of(&heard.text)).collect();
        let canned = shapes.iter().all(|shape| self.memory.replies.came_before(*shape, probe.id));
        shapes.iter().for_each(|shape| self.remember(*shape, probe.id));
        if canned && record.outcome == Outcome::Wrong {
            record.class = said().find_map(|heard| wording::obstacle(&heard.text));
            record.outcome = if record.class.is_some() { Outcome::Error } else { Outcome::Silent };
            self.correct_earlier(&shapes, record, cx);
        }
        shapes.last().copied()
    }

    /// Speech that comes after its probe was judged names an obstacle only once it has come twice.
    pub(super) fn late_obstacle(&mut self, text: &str, probe: ProbeId) -> Option<ErrorClass> {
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

    /// The first reply of a shape could not be known as canned. Now it can.
    fn correct_earlier(&mut self, shapes: &[Shape], like: &ProbeRecord, cx: &mut Context) {
        let is_alike = |shape: Option<Shape>| shape.is_some_and(|shape| shapes.contains(&shape));
        let misses = self.past.iter_mut().rev().take_while(|past| !past.record.outcome.is_answer());
        for past in misses.filter(|it| it.record.outcome == Outcome::Wrong && is_alike(it.shape)) {
            (past.record.outcome, past.record.class) = (like.outcome, like.class);
            cx.save(Record::Probe(past.record.clone()));
        }
        if let Some(cause) = like.cause() {
            self.run.explain(|miss| !miss.cause.is_error() && is_alike(miss.shape), cause);
        }
    }

    /// Whether its last reply is a canned one that it also gave before the canary restarted it.
    pub fn repeats_after_restart(&self) -> bool {
        let last = self.past.iter().rfind(|past| past.record.outcome != Outcome::Void);
        let canned = last.filter(|past| past.record.outcome == Outcome::Silent);
        let shape = canned.and_then(|past| past.shape);
        self.incident().zip(shape).is_some_and(|(it, shape)| it.restarted_for.contains(&shape))
    }

    /// A passive bot has repeated an error, so the mention before, which got it too, was a miss.
    pub(super) fn take_back_answer(&mut self, cx: &mut Context) {
        let mut latest = self.past.iter_mut().rev();
        let (Some(last), Some(earlier)) = (latest.next(), latest.next()) else { return };
        let Some(cause) = last.record.cause().filter(|cause| cause.is_error()) else { return };
        if earlier.record.outcome.is_answer() && earlier.shape == last.shape && !earlier.outdated {
            let record = &mut earlier.record;
            (record.outcome, record.class) = (Outcome::Error, last.record.class);
            record.latency_ms = None;
            cx.save(Record::Probe(record.clone()));
            let miss =
                Miss { probe: record.id, sent_at: earlier.sent_at, cause, shape: last.shape };
            self.run.add(miss, self.settings.failures, cx.now);
        }
    }
}
