//! What a bot's everyday conversations show: who is waiting, and when it last did real work.
//!
//! Only times, ids and shapes are kept, never text.

use std::time::Duration;

use super::clock::Jump;
use super::shape::Shape;
use super::{ChannelId, Message, MessageId, MessageRef, Time, UserId};

/// The most mentions that are tracked for one bot. The oldest that counts for nothing gives way.
const MOST_MENTIONS: usize = 32;
const MOST_UNASKED: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Traffic {
    pub last_output: Option<Time>,
    /// The last that did not look like an error.
    pub last_calm: Option<Time>,
    /// The last output's shape, and when the last of another shape came.
    last_shape: Option<(Shape, Option<Time>)>,
    /// By Discord's clock: it tells a repeated event from new work.
    last_written: Time,
    /// When a person wrote the latest mention that got an answer.
    pub last_served: Option<Time>,
    mentions: Vec<Waiting>,
    /// The kinds of its latest posts that no mention had asked for, and when each last came.
    unasked: Vec<(Shape, Time)>,
    /// Channels that have been reported as wedged, and have had no output since.
    wedged: Vec<ChannelId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    pub place: MessageRef,
    pub at: Time,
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
pub(crate) struct Output {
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
        let MessageRef { channel, message: mention } = self.place;
        [channel, mention.thread()].contains(&message.channel)
    }
}

impl Traffic {
    /// Notes a mention, and returns whether it is new. `familiar`: the bot has answered this person
    /// in this channel before.
    pub fn mentioned(&mut self, message: &Message, familiar: bool, now: Time) -> bool {
        if self.mentions.iter().any(|known| known.place.message == message.id) {
            return false;
        }
        if self.mentions.len() == MOST_MENTIONS {
            self.mentions.remove(self.mentions.iter().position(|m| !m.counts).unwrap_or(0));
        }
        let is_open_here = |m: &Waiting| m.counts && m.fate == Fate::Open && m.is_near(message);
        self.mentions.push(Waiting {
            place: MessageRef { channel: message.channel, message: message.id },
            at: now,
            person: (!message.automated).then_some(message.author),
            familiar,
            counts: familiar && !self.mentions.iter().any(is_open_here),
            fate: Fate::Open,
            reply: None,
            error: None,
        });
        true
    }

    /// Notes real output. Returns the mention that it answers, if there is no doubt whose it is: a
    /// stranger must not become familiar by writing while the bot talks to somebody else.
    pub fn output(
        &mut self,
        message: &Message,
        Output { shape, is_error }: Output,
        timeout: Duration,
        now: Time,
    ) -> Option<Waiting> {
        if message.written() > self.last_written {
            let same = self.last_shape.filter(|(last, _)| *last == shape);
            self.last_shape = same.or(Some((shape, self.last_output)));
            self.last_calm = if is_error { self.last_calm } else { Some(now) };
            (self.last_written, self.last_output) = (message.written(), Some(now));
        }
        self.wedged.retain(|channel| *channel != message.channel);
        self.mentions.retain(|m| {
            let may_repeat = m.error.is_some() && (is_error || !m.is_near(message));
            m.fate != Fate::Answered || now.since(m.at) <= timeout || may_repeat
        });

        let precedes = |m: &Waiting| m.is_near(message) && m.place.message < message.id;
        let recent = || self.mentions.iter().filter(|m| precedes(m) && m.fate != Fate::Overdue);
        let served = recent().rfind(|m| {
            let named = m.person.is_some_and(|person| message.mentions.contains(&person));
            let alone = recent().all(|other| other.person == m.person);
            let in_its_thread = m.place.message.thread() == message.channel;
            m.fate == Fate::Open && m.person.is_some() && (named || alone || in_its_thread)
        });
        let served = served.copied();
        for mention in self.mentions.iter_mut().filter(|m| precedes(m)) {
            if mention.person.is_some() && mention.fate == Fate::Open && !is_error {
                self.last_served = self.last_served.max(Some(mention.at));
            }
            mention.reply.get_or_insert(message.id);
            mention.error.take_if(|_| !is_error);
            (mention.fate, mention.counts) = (Fate::Answered, false);
        }
        served
    }

    /// Notes a post of this `kind`, unless it may answer a mention. Returns whether it did.
    pub fn note_if_unasked(&mut self, message: &Message, kind: Shape, now: Time) -> bool {
        if self.unanswered().any(|mention| mention.is_near(message)) {
            return false;
        }
        self.unasked.retain(|(known, _)| *known != kind);
        self.unasked.push((kind, now));
        self.unasked.drain(..self.unasked.len().saturating_sub(MOST_UNASKED));
        true
    }

    pub fn unasked_since(&self, time: Time) -> impl Iterator<Item = Shape> {
        self.unasked.iter().filter(move |(_, at)| *at >= time).map(|(kind, _)| *kind)
    }

    /// Notes what looks like an error. Returns the mention that it is the first reply to. If an
    /// earlier one got the same, then that one had no answer after all.
    pub fn erred(&mut self, message: &Message, shape: Shape) -> Option<Waiting> {
        let precedes = |m: &&mut Waiting| m.is_near(message) && m.place.message < message.id;
        let mention = self.mentions.iter_mut().rfind(precedes)?;
        if *mention.reply.get_or_insert(message.id) != message.id {
            return None;
        }
        mention.error = Some(shape);
        let mention = *mention;
        if self.repeats(shape) {
            let fobbed_off = |m: &&mut Waiting| m.error == Some(shape) && m.fate == Fate::Answered;
            for earlier in self.mentions.iter_mut().filter(fobbed_off) {
                (earlier.fate, earlier.counts) = (Fate::Overdue, earlier.familiar);
            }
        }
        Some(mention)
    }

    /// Whether different mentions have got an error of this shape.
    pub fn repeats(&self, shape: Shape) -> bool {
        self.mentions.iter().filter(|m| m.error == Some(shape)).count() > 1
    }

    /// Text of this shape has turned out to be no work. Returns whether the last output had it.
    pub fn disown(&mut self, shape: Shape) -> bool {
        let Some((_, before)) = self.last_shape.take_if(|(last, _)| *last == shape) else {
            return false;
        };
        (self.last_output, self.last_calm) = (before, self.last_calm.min(before));
        self.last_served = self.last_served.min(before);
        true
    }

    /// The oldest mention whose `timeout` is still running.
    pub fn oldest_open(&self) -> Option<Waiting> {
        self.mentions.iter().find(|m| m.fate == Fate::Open).copied()
    }

    pub fn expire_oldest(&mut self) {
        if let Some(mention) = self.mentions.iter_mut().find(|m| m.fate == Fate::Open) {
            mention.fate = Fate::Overdue;
        }
    }

    /// Mentions that have had no answer, oldest first.
    pub fn unanswered(&self) -> impl DoubleEndedIterator<Item = &Waiting> {
        self.mentions.iter().filter(|m| m.fate != Fate::Answered)
    }

    /// A channel, not yet reported, in which `failures` mentions in a row went unanswered.
    pub fn wedge(&self, failures: u32) -> Option<Vec<Waiting>> {
        let ignored = || self.mentions.iter().filter(|m| m.counts && m.fate == Fate::Overdue);
        ignored()
            .filter(|m| !self.wedged.contains(&m.place.channel))
            .map(|m| ignored().filter(|o| o.place.channel == m.place.channel).copied().collect())
            .find(|run: &Vec<_>| run.len() >= failures as usize)
    }

    pub fn mark_wedged(&mut self, channel: ChannelId) {
        self.wedged.push(channel);
    }

    /// The mentions so far say nothing of their channels: the whole bot was down, or we were blind.
    pub fn excuse(&mut self) {
        self.mentions.iter_mut().for_each(|mention| mention.counts = false);
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.last_output.iter_mut().chain(&mut self.last_served));
        let before = self.last_shape.iter_mut().flat_map(|(_, before)| before);
        jump.carry(before.chain(&mut self.last_calm));
        jump.carry(self.unasked.iter_mut().map(|(_, at)| at));
        jump.carry(self.mentions.iter_mut().map(|mention| &mut mention.at));
    }
}
