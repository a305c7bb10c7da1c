//! One mention, from its post to its outcome.

use std::time::Duration;

use super::challenge::{Code, Words};
use super::transcript::{Heard, Transcript};
use super::{
    BotSettings, ChannelId, ErrorClass, Message, MessageId, MessageRef, Outcome, ProbeId,
    ProbeRecord, Purpose, Receipt, Said, Time, millis,
};

/// The most echoes or reactions that one probe keeps. The oldest give way.
const MOST_KEPT: usize = 16;
/// What is recorded in place of a quote, where there is none that would explain the miss.
const TAKEN_BACK: &str = "[the right answer, which it then deleted or rewrote]";
const ONLY_MEDIA: &str = "[a picture or a file, with no text]";

/// Collects evidence in any order, even before the post's id is known, and is judged on all of it.
#[derive(Debug)]
pub(crate) struct Probe {
    pub id: ProbeId,
    pub purpose: Purpose,
    pub code: Option<Code>,
    pub channel: ChannelId,
    pub sent_at: Time,
    pub stage: Stage,
    /// Why a miss would be void. A right answer counts all the same.
    pub doubt: Option<String>,
    /// Whether the right answer has stood there at some time, even if it was taken back.
    pub was_answered: bool,
    /// Whether the probe itself was deleted. Then somebody tidies the channel, and a deleted answer
    /// was not taken back.
    is_deleted: bool,
    echoes: Vec<MessageId>,
    receipts: Vec<(Receipt, Time)>,
    heard: Transcript,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    Posting,
    Waiting {
        message: MessageId,
        since: Time,
    },
    /// `timeout` has passed, and the history is being read.
    Auditing {
        message: MessageId,
        since: Time,
    },
}

fn keep<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MOST_KEPT {
        list.remove(0);
    }
    list.push(item);
}

/// What is recorded of a bot's words. A passive bot is talking to a person, so nothing.
pub(crate) fn quote(bot: &BotSettings, text: &Said) -> Option<String> {
    (!bot.passive).then(|| text.quote())
}

impl Probe {
    pub fn new(id: ProbeId, purpose: Purpose, channel: ChannelId, now: Time) -> Self {
        Self {
            id,
            purpose,
            code: None,
            channel,
            sent_at: now,
            stage: Stage::Posting,
            doubt: None,
            was_answered: false,
            is_deleted: false,
            echoes: Vec::new(),
            receipts: Vec::new(),
            heard: Transcript::default(),
        }
    }

    /// The mention's id, and when we learned it.
    pub fn posted(&self) -> Option<(MessageId, Time)> {
        match self.stage {
            Stage::Posting => None,
            Stage::Waiting { message, since } | Stage::Auditing { message, since } => {
                Some((message, since))
            }
        }
    }

    pub fn mark_posted(&mut self, message: MessageId, now: Time) {
        if self.stage == Stage::Posting {
            self.stage = Stage::Waiting { message, since: now };
        }
    }

    /// Notes a message that may be this probe, coming back over the gateway.
    pub fn echo(&mut self, message: MessageId) {
        if self.posted().is_none_or(|(posted, _)| posted == message) {
            keep(&mut self.echoes, message);
        }
    }

    pub fn was_echoed(&self) -> bool {
        self.posted().is_some_and(|(message, _)| self.echoes.contains(&message))
    }

    pub fn note(&mut self, receipt: &Receipt, now: Time) {
        if !self.receipts.iter().any(|(known, _)| known == receipt) {
            keep(&mut self.receipts, (receipt.clone(), now));
        }
    }

    pub fn hear(&mut self, message: &Message, words: Words, bot: &BotSettings) {
        // A passive bot's other conversations are no answer. Any other is heard only where probed.
        if self.purpose != Purpose::Passive || self.is_here(message.channel) {
            self.heard.add(message, words);
        }
        self.was_answered |=
            self.code.is_some() && bot.accepts(self.code, &[message.text.unmasked()]);
    }

    pub fn delete(&mut self, message: MessageId) {
        self.is_deleted |= self.posted().is_some_and(|(posted, _)| posted == message);
        self.heard.delete(message);
    }

    pub fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    pub fn is_here(&self, channel: ChannelId) -> bool {
        channel == self.channel
            || self.posted().is_some_and(|(id, _)| id.thread() == channel)
            || self.heard.opened(channel)
            || self.heard.iter().any(|heard| heard.channel == channel)
    }

    /// What the bot wrote in response. An older message counts only if it is edited to hold the code.
    pub fn responses(&self) -> impl Iterator<Item = &Heard> {
        self.heard.iter().filter(|heard| {
            self.posted().is_some_and(|(message, _)| heard.id > message) || self.has_code(heard)
        })
    }

    fn has_code(&self, heard: &Heard) -> bool {
        self.code.is_some_and(|code| code.is_in(heard.text.unmasked()))
    }

    /// How long the right answer took, if it has come. It may be spread over several messages.
    pub fn latency(&self, bot: &BotSettings) -> Option<Duration> {
        let (message, _) = self.posted()?;
        let completes = |heard: &&Heard| {
            self.has_code(heard) && bot.accepts(self.code, &[heard.text.unmasked()])
                || heard.words == Words::Speech
                    && bot.accepts(self.code, &self.heard.pieces(heard.channel, message, heard.id))
        };
        let mut standing = self.responses().filter(|heard| !heard.is_deleted || self.is_deleted);
        standing.find(completes).map(|heard| heard.written.since(message.created()))
    }

    fn first_receipt(&self) -> Option<Duration> {
        let (message, since) = self.posted()?;
        let signs = self.receipts.iter().filter(|(receipt, _)| {
            receipt.message.map_or(self.is_here(receipt.channel), |target| target == message)
        });
        let messages = self.responses().map(|heard| heard.id.created().since(message.created()));
        signs.map(|(_, at)| at.since(since)).chain(messages).min()
    }

    /// The record of this probe, if it ended now. `void` is why a miss cannot be trusted.
    pub fn judge(&self, bot: &BotSettings, void: Option<String>) -> ProbeRecord {
        let (latency, receipt) = (self.latency(bot), self.first_receipt());
        let errors = self.responses().filter_map(|heard| match heard.words {
            Words::Error(class) => Some((class, heard)),
            Words::Notice | Words::Speech => None,
        });
        let error = errors.min_by_key(|(class, _)| *class == ErrorClass::Other);
        let speech = self
            .responses()
            .find(|it| it.words == Words::Speech && !it.text.unmasked().trim().is_empty());
        let has_media = self.responses().any(|it| it.words == Words::Speech && it.has_media);

        let (outcome, class, detail) = match (latency, void, error, speech) {
            (Some(latency), ..) if latency <= bot.timeout => (Outcome::Answered, None, None),
            (Some(_), ..) => (Outcome::Late, None, None),
            (_, Some(reason), ..) => (Outcome::Void, None, Some(reason)),
            (_, _, Some((class, said)), _) => (Outcome::Error, Some(class), quote(bot, &said.text)),
            _ if self.was_answered => {
                (Outcome::Wrong, None, quote(bot, &Said::harmless(TAKEN_BACK)))
            }
            (.., Some(said)) => (Outcome::Wrong, None, quote(bot, &said.text)),
            _ if has_media => (Outcome::Wrong, None, quote(bot, &Said::harmless(ONLY_MEDIA))),
            _ if receipt.is_some() => (Outcome::Silent, None, None),
            _ => (Outcome::Deaf, None, None),
        };
        ProbeRecord {
            id: self.id,
            bot: bot.name.clone(),
            sent_at: self.sent_at,
            purpose: self.purpose,
            outcome,
            class,
            latency_ms: latency.map(millis),
            receipt_ms: receipt.map(millis),
            detail,
            posted: self.posted().map(|(message, _)| MessageRef { channel: self.channel, message }),
        }
    }
}
