//! One probe, from its post to its outcome: what it asks, and what a bot's words amount to.

mod challenge;
mod error_words;
mod form;
mod plan;
mod reset_time;
mod transcript;

use std::time::Duration;

pub(crate) use self::challenge::{Code, Words, addressed};
use self::error_words::before_any_echo;
pub(crate) use self::error_words::{
    blames_provider, error_in, is_ambiguous, obstacle_in, outside_cause_in, problem_in, status_in,
};
pub use self::form::{REFUSAL, after_restart_form, probe_form};
pub(crate) use self::plan::{Plan, stagger};
pub use self::reset_time::reset_time;
use self::transcript::Heard;
pub(crate) use self::transcript::Transcript;
use crate::base::{
    ChannelId, Clock, Instant, MessageId, MessageRef, ProbeId, Said, Time, millis, push_bounded,
};
use crate::canary::Canary;
use crate::edge::{
    Action, BotSettings, ErrorClass, Message, Outcome, ProbeRecord, Purpose, Receipt, Stamp,
};

/// The most echoes or reactions that one probe keeps. The oldest give way.
const MOST_SIGNS: usize = 16;
/// A person who waits for a probe learns of an error this soon after it. An answer may yet follow.
const AFTER_AN_ERROR: Duration = Duration::from_secs(5);
/// What is recorded in place of a quote, where there is none that would explain the miss.
const TAKEN_BACK: &str = "[the right answer, which it then deleted or rewrote]";
const ONLY_MEDIA: &str = "[a picture or a file, with no text]";

/// It collects evidence in any order, even before its post has returned, and is judged on all of it.
#[derive(Debug)]
pub(crate) struct Probe {
    pub id: ProbeId,
    pub purpose: Purpose,
    pub code: Option<Code>,
    pub channel: ChannelId,
    pub sent_at: Instant,
    /// What the wall clock said then.
    sent_on: Time,
    /// The mention, and when we learned of it.
    posted: Option<(Stamp, Instant)>,
    /// Whether `timeout` has passed, and the miss is being checked.
    is_audited: bool,
    /// Why a miss would be void. A right answer counts all the same.
    doubt: Option<Void>,
    /// Whether the right answer has stood there at some time, even if it was taken back.
    was_answered: bool,
    /// Whether the probe itself was deleted. Then somebody tidies the channel, and a deleted answer
    /// was not taken back.
    is_deleted: bool,
    echoes: Vec<MessageId>,
    receipts: Vec<(Receipt, Instant)>,
    heard: Transcript,
}

/// Why the canary cannot vouch for a miss.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Void {
    /// The bot's service started anew while the probe waited.
    Restarted,
    /// The reason is a clause.
    Because(String),
}

impl From<&str> for Void {
    fn from(reason: &str) -> Self {
        Self::Because(reason.to_owned())
    }
}

/// What is recorded of a bot's words. A passive bot is talking to a person, so nothing.
pub(crate) fn quote(bot: &BotSettings, text: &Said) -> Option<String> {
    (!bot.passive).then(|| before_any_echo(text.quote()))
}

impl Probe {
    /// One that is sent at `clock`.
    pub fn new(
        id: ProbeId,
        purpose: Purpose,
        code: Option<Code>,
        channel: ChannelId,
        clock: Clock,
    ) -> Self {
        Self {
            id,
            purpose,
            code,
            channel,
            sent_at: clock.now,
            sent_on: clock.wall(),
            posted: None,
            is_audited: false,
            doubt: None,
            was_answered: false,
            is_deleted: false,
            echoes: Vec::new(),
            receipts: Vec::new(),
            heard: Transcript::default(),
        }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.posted.map(|(stamp, _)| stamp)
    }

    /// When we learned that it was posted. `timeout` runs from then.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.posted.map(|(_, since)| since)
    }

    fn is(&self, message: MessageId) -> bool {
        self.stamp().is_some_and(|stamp| stamp.id == message)
    }

    pub fn was_answered(&self) -> bool {
        self.was_answered
    }

    pub fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    pub fn mark_posted(&mut self, stamp: Stamp, now: Instant) {
        self.posted.get_or_insert((stamp, now));
    }

    /// Notes a message that may be this probe, coming back over the link.
    pub fn echo(&mut self, message: MessageId) {
        if self.posted.is_none() || self.is(message) {
            push_bounded(&mut self.echoes, message, MOST_SIGNS);
        }
    }

    pub fn note(&mut self, receipt: &Receipt, now: Instant) {
        if !self.receipts.iter().any(|(known, _)| known == receipt) {
            push_bounded(&mut self.receipts, (receipt.clone(), now), MOST_SIGNS);
        }
    }

    pub fn hear(&mut self, message: &Message, words: Words, bot: &BotSettings) {
        // A passive bot's other conversations are no answer. Any other is heard only where probed.
        if self.purpose != Purpose::Passive || self.is_here(message.channel, message.thread_of) {
            self.heard.add(message, words);
        }
        self.was_answered |=
            self.code.is_some() && bot.accepts(self.code, &[message.text.unmasked()]);
    }

    /// Returns whether the deleted message was the probe, or a response to it.
    pub fn delete(&mut self, channel: ChannelId, message: MessageId) -> bool {
        let is_the_probe = channel == self.channel && self.is(message);
        self.is_deleted |= is_the_probe;
        self.heard.delete(channel, message) || is_the_probe
    }

    /// If it misses, it is void for this reason.
    pub fn doubt(&mut self, void: Void) {
        self.doubt.get_or_insert(void);
    }

    /// Whether `channel` is its own, or a thread on it or on a response.
    fn is_here(&self, channel: ChannelId, thread_of: Option<MessageId>) -> bool {
        channel == self.channel || thread_of.is_some_and(|id| self.is(id) || self.heard.has(id))
    }

    /// What the bot wrote in response. An older message counts only if it is edited to hold the code.
    pub fn responses(&self) -> impl Iterator<Item = &Heard> {
        self.heard
            .iter()
            .filter(|it| self.stamp().is_some_and(|stamp| it.stamp > stamp) || self.has_code(it))
    }

    /// The error that the bot has replied with so far, the most specific first.
    pub fn error(&self) -> Option<(ErrorClass, &Heard)> {
        let errors = self.responses().filter_map(|heard| match heard.words {
            Words::Error(class) => Some((class, heard)),
            Words::Notice | Words::Speech => None,
        });
        errors.min_by_key(|(class, _)| *class == ErrorClass::Other)
    }

    fn has_code(&self, heard: &Heard) -> bool {
        self.code.is_some_and(|code| code.is_in(heard.text.unmasked()))
    }

    /// How long the right answer took, if it has come. It may be spread over several messages.
    pub fn latency(&self, bot: &BotSettings) -> Option<Duration> {
        let stamp = self.stamp()?;
        let completes = |heard: &&Heard| {
            self.has_code(heard) && bot.accepts(self.code, &[heard.text.unmasked()])
                || heard.words == Words::Speech
                    && bot.accepts(self.code, &self.heard.pieces(heard.channel, stamp, heard.stamp))
        };
        let mut standing = self.responses().filter(|heard| !heard.is_deleted || self.is_deleted);
        standing.find(completes).map(|heard| heard.written.since(stamp.created))
    }

    fn first_receipt(&self) -> Option<Duration> {
        let (stamp, since) = self.posted?;
        let signs = self.receipts.iter().filter(|(it, _)| {
            it.message.map_or(self.is_here(it.channel, it.thread_of), |target| target == stamp.id)
        });
        let messages = self.responses().map(|heard| heard.stamp.created.since(stamp.created));
        signs.map(|(_, at)| at.since(since)).chain(messages).min()
    }

    /// At `timeout`, asks the platform whether the miss is sure. Returns whether it did.
    pub fn audit_if_due(&mut self, bot: &BotSettings, canary: &mut Canary) -> bool {
        let (Some((stamp, since)), false) = (self.posted, self.is_audited) else { return false };
        // A resume may be under way, and would leave the probe as good as any.
        let resumed_by = canary.loss(bot).map(|loss| loss.since + bot.tolerance());
        let wait = match self.error().filter(|_| self.purpose == Purpose::Manual) {
            Some((_, heard)) => {
                (heard.written.since(stamp.created) + AFTER_AN_ERROR).min(bot.timeout)
            }
            None => bot.timeout,
        };
        self.is_audited = canary.reached((since + wait).max(resumed_by.unwrap_or_default()));
        if self.is_audited {
            let (link, channel) = (bot.link.name.clone(), self.channel);
            canary.act(Action::Audit {
                probe: self.id,
                link,
                bot: bot.user,
                channel,
                message: stamp.id,
            });
        }
        self.is_audited
    }

    /// Why a miss does not count, given the result of its audit.
    pub fn void(
        &self,
        history: &Result<Vec<Message>, String>,
        bot: &BotSettings,
        canary: &Canary,
    ) -> Option<Void> {
        let tells = bot.link.tells;
        let was_echoed =
            self.purpose == Purpose::Passive || self.echoes.iter().any(|id| self.is(*id));
        let doubt = self.doubt.clone().or_else(|| Some(Void::Because(canary.loss(bot)?.clause())));
        doubt.or(match history {
            Err(reason) => Some(reason.as_str().into()),
            Ok(_) if tells.echo && !was_echoed => Some(
                "the probe never came back over the gateway, so the bot may not have got it".into(),
            ),
            Ok(messages) if tells.history && !messages.iter().any(|it| self.is(it.id)) => Some(
                "the probe is not in the channel's history: it was deleted, or the canary lacks \
                 Read Message History"
                    .into(),
            ),
            Ok(_) => None,
        })
    }

    /// The record of this probe, if it ended now.
    pub fn judge(&self, bot: &BotSettings, void: Option<Void>) -> ProbeRecord {
        let (latency, receipt) = (self.latency(bot), self.first_receipt());
        let error = self.error();
        let speech = || self.responses().filter(|heard| heard.words == Words::Speech);
        let spoken = match speech().find(|heard| !heard.text.unmasked().trim().is_empty()) {
            _ if self.was_answered => Some(Said::harmless(TAKEN_BACK)),
            Some(heard) => Some(heard.text.clone()),
            None => speech().any(|heard| heard.has_media).then(|| Said::harmless(ONLY_MEDIA)),
        };
        let void = void.map(|void| match void {
            Void::Restarted => "its service was restarted while it waited".to_owned(),
            Void::Because(reason) => reason,
        });

        let (outcome, class, detail) = match (latency, void, error, spoken) {
            (Some(latency), ..) if latency <= bot.timeout => (Outcome::Answered, None, None),
            (Some(_), ..) => (Outcome::Late, None, None),
            (_, Some(reason), ..) => (Outcome::Void, None, Some(reason)),
            (_, _, Some((class, said)), _) => (Outcome::Error, Some(class), quote(bot, &said.text)),
            (.., Some(text)) => (Outcome::Wrong, None, quote(bot, &text)),
            _ if receipt.is_some() => (Outcome::Silent, None, None),
            _ => (Outcome::Deaf, None, None),
        };
        ProbeRecord {
            id: self.id,
            bot: bot.name.clone(),
            sent_at: self.sent_on,
            purpose: self.purpose,
            outcome,
            class,
            latency_ms: latency.map(millis),
            receipt_ms: receipt.map(millis),
            detail,
            posted: self.stamp().map(|it| MessageRef { channel: self.channel, message: it.id }),
        }
    }
}
