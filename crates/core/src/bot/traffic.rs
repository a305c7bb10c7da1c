//! What a bot's everyday conversations show: who is waiting, and when it last did real work.
//!
//! Only times, ids and shapes are kept, never text.

use std::time::Duration;

use crate::base::{ChannelId, Instant, MessageId, MessageRef, Shape, Time, UserId, push_bounded};
use crate::canary::Canary;
use crate::edge::{Message, Stamp};

/// The most mentions that are tracked for one bot. The oldest that counts for nothing gives way.
const MOST_MENTIONS: usize = 32;
const MOST_UNASKED: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Traffic {
    last_output: Option<Instant>,
    /// The last output that did not look like an error.
    last_calm: Option<Instant>,
    /// The last output's shape, and when the last of another shape came.
    last_shape: Option<(Shape, Option<Instant>)>,
    /// By the platform's clock, which tells a repeated event from new work.
    last_written: Time,
    /// When a person wrote the latest mention that got an answer.
    last_served: Option<Instant>,
    mentions: Vec<Waiting>,
    /// The kinds of its latest posts that no mention had asked for, and when each last came.
    unasked: Vec<(Shape, Instant)>,
}

/// A mention of the bot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    pub place: MessageRef,
    pub stamp: Stamp,
    pub at: Instant,
    /// `None` if a bot wrote it.
    pub person: Option<UserId>,
    /// Whether the bot has answered this person in this channel before.
    pub familiar: bool,
    /// Whether leaving it unanswered tells against its channel.
    counts: bool,
    fate: Fate,
    /// The bot's first message after it, and its shape if it looks like an error.
    reply: Option<MessageId>,
    error: Option<Shape>,
}

/// One message of the bot's, without its text.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub shape: Shape,
    /// Whether it looks like an error. Then it shows that the bot works, but not that it is well.
    pub is_error: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Open,
    Overdue,
    Answered,
}

impl Waiting {
    fn is_near(&self, message: &Message) -> bool {
        self.place.channel == message.channel || message.thread_of == Some(self.stamp.id)
    }

    fn precedes(&self, message: &Message) -> bool {
        self.is_near(message) && self.stamp < message.stamp()
    }
}

impl Traffic {
    pub fn last_output(&self) -> Option<Instant> {
        self.last_output
    }

    pub fn last_calm(&self) -> Option<Instant> {
        self.last_calm
    }

    pub(super) fn last_served(&self) -> Option<Instant> {
        self.last_served
    }

    /// Notes a mention, and returns it if it is new.
    pub(super) fn mentioned(
        &mut self,
        message: &Message,
        familiar: bool,
        now: Instant,
    ) -> Option<Waiting> {
        if self.mentions.iter().any(|known| known.place == message.place()) {
            return None;
        }
        if self.mentions.len() == MOST_MENTIONS {
            self.mentions.remove(self.mentions.iter().position(|it| !it.counts).unwrap_or(0));
        }
        let is_open_here = |it: &Waiting| it.counts && it.fate == Fate::Open && it.is_near(message);
        self.mentions.push(Waiting {
            place: message.place(),
            stamp: message.stamp(),
            at: now,
            person: (!message.automated).then_some(message.author),
            familiar,
            counts: familiar && !self.mentions.iter().any(is_open_here),
            fate: Fate::Open,
            reply: None,
            error: None,
        });
        self.mentions.last().copied()
    }

    /// Notes real output. Returns the mention that it answers, if there is no doubt whose it is: a
    /// stranger must not become familiar by writing while the bot talks to somebody else.
    pub(super) fn output(
        &mut self,
        message: &Message,
        output: Output,
        timeout: Duration,
        now: Instant,
    ) -> Option<Waiting> {
        let Output { shape, is_error } = output;
        if message.written() > self.last_written {
            let same = self.last_shape.filter(|(last, _)| *last == shape);
            self.last_shape = same.or(Some((shape, self.last_output)));
            self.last_calm = if is_error { self.last_calm } else { Some(now) };
            self.last_written = message.written();
            self.last_output = Some(now);
        }
        self.mentions.retain(|it| {
            let may_repeat = it.error.is_some() && (is_error || !it.is_near(message));
            it.fate != Fate::Answered || now.since(it.at) <= timeout || may_repeat
        });

        let recent =
            || self.mentions.iter().filter(|it| it.precedes(message) && it.fate != Fate::Overdue);
        let served = recent().copied().rfind(|it| {
            let is_named = it.person.is_some_and(|person| message.mentions.contains(&person));
            let is_alone = recent().all(|other| other.person == it.person);
            let in_its_thread = message.thread_of == Some(it.stamp.id);
            it.fate == Fate::Open && it.person.is_some() && (is_named || is_alone || in_its_thread)
        });
        for mention in self.mentions.iter_mut().filter(|it| it.precedes(message)) {
            if mention.person.is_some() && mention.fate == Fate::Open && !is_error {
                self.last_served = self.last_served.max(Some(mention.at));
            }
            if !is_error {
                mention.error = None;
            }
            mention.reply.get_or_insert(message.id);
            mention.fate = Fate::Answered;
            mention.counts = false;
        }
        served
    }

    /// Notes a post of this `kind`, unless it may answer a mention. Returns whether it did.
    pub(super) fn note_if_unasked(&mut self, message: &Message, kind: Shape, now: Instant) -> bool {
        if self.unanswered().any(|mention| mention.is_near(message)) {
            return false;
        }
        self.unasked.retain(|(known, _)| *known != kind);
        push_bounded(&mut self.unasked, (kind, now), MOST_UNASKED);
        true
    }

    pub(super) fn unasked_since(&self, time: Instant) -> impl Iterator<Item = Shape> {
        self.unasked.iter().filter(move |(_, at)| *at >= time).map(|(kind, _)| *kind)
    }

    /// Notes what looks like an error. Returns the mention that it is the first reply to. If an
    /// earlier one got the same, then that one had no answer after all.
    pub(super) fn erred(&mut self, message: &Message, shape: Shape) -> Option<Waiting> {
        let mention = self.mentions.iter_mut().rfind(|it| it.precedes(message))?;
        if *mention.reply.get_or_insert(message.id) != message.id {
            return None;
        }
        mention.error = Some(shape);
        let mention = *mention;
        if self.repeats(shape) {
            let got_the_same =
                |it: &&mut Waiting| it.error == Some(shape) && it.fate == Fate::Answered;
            for earlier in self.mentions.iter_mut().filter(got_the_same) {
                earlier.fate = Fate::Overdue;
                earlier.counts = earlier.familiar;
            }
        }
        Some(mention)
    }

    /// Whether different mentions have got an error of this shape.
    pub(super) fn repeats(&self, shape: Shape) -> bool {
        self.mentions.iter().filter(|it| it.error == Some(shape)).count() > 1
    }

    /// When the mention came that got an error of this shape the time before.
    pub(super) fn earlier_to_get(&self, shape: Shape) -> Option<Instant> {
        self.mentions.iter().filter(|it| it.error == Some(shape)).nth_back(1).map(|it| it.at)
    }

    /// Text of this shape has turned out to be no work. Returns whether the last output had it.
    pub(super) fn discount(&mut self, shape: Shape) -> bool {
        let Some((_, before)) = self.last_shape.take_if(|(last, _)| *last == shape) else {
            return false;
        };
        self.last_output = before;
        self.last_calm = self.last_calm.min(before);
        self.last_served = self.last_served.min(before);
        true
    }

    /// Gives up on the oldest open mention, if its `timeout` has passed.
    pub(super) fn expire_oldest(
        &mut self,
        timeout: Duration,
        canary: &mut Canary,
    ) -> Option<Waiting> {
        let mention = self.mentions.iter_mut().find(|it| it.fate == Fate::Open)?;
        if !canary.reached(mention.at + timeout) {
            return None;
        }
        mention.fate = Fate::Overdue;
        Some(*mention)
    }

    /// The person whose fresh mention `message` most likely answers.
    pub(super) fn asker(&self, message: &Message) -> Option<UserId> {
        self.mentions.iter().rfind(|it| it.fate == Fate::Open && it.precedes(message))?.person
    }

    /// The mentions that have had no answer, oldest first.
    pub fn unanswered(&self) -> impl DoubleEndedIterator<Item = &Waiting> {
        self.mentions.iter().filter(|it| it.fate != Fate::Answered)
    }

    /// The mentions in `channel` that went unanswered, and tell against it.
    pub fn ignored_in(&self, channel: ChannelId) -> impl Iterator<Item = &Waiting> {
        let here = self.mentions.iter().filter(move |it| it.place.channel == channel);
        here.filter(|it| it.counts && it.fate == Fate::Overdue)
    }

    pub(super) fn ignored_channels(
        &self,
        failures: u32,
    ) -> impl Iterator<Item = (ChannelId, Instant)> {
        self.mentions.iter().filter_map(move |mention| {
            let mut ignored = self.ignored_in(mention.place.channel);
            let is_first = ignored.next()?.place == mention.place;
            (is_first && ignored.count() + 1 >= failures as usize)
                .then_some((mention.place.channel, mention.at))
        })
    }

    /// The mentions so far say nothing of their channels: the whole bot was down, or we were blind.
    pub(super) fn excuse(&mut self) {
        self.mentions.iter_mut().for_each(|mention| mention.counts = false);
    }

    /// The mentions so far in `channel` have been dealt with.
    pub(super) fn excuse_in(&mut self, channel: ChannelId) {
        self.mentions
            .iter_mut()
            .for_each(|mention| mention.counts &= mention.place.channel != channel);
    }
}
