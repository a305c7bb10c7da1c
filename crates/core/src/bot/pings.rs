//! A bot's pings, from the sending to the answer or the miss.
//!
//! A missed ping decides nothing by itself. It brings a probe forward, and only together with that
//! probe's miss, which is audited like any other, does it show the bot to be deaf.

use std::time::Duration;

use super::Bot;
use super::pongs::{Moment, Pongs, Reply};
use crate::base::{HOUR, Instant, MessageId, MessageRef, Shape, backoff, push_bounded};
use crate::canary::Canary;
use crate::edge::{
    Action, BotSettings, GuardName, Message, Outcome, PONG, PingOrder, PingSettings, PingState,
    PingWay, Purpose, Receipt, Stamp,
};
use crate::probe::{Words, addressed};

/// A bot that hears answers within a second. The rest is for a slow network.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// Where typing is not seen, only its delay tells a model's reply from a program's.
const SLOWEST_FIRST_REPLY: Duration = Duration::from_secs(2);
/// Any message may be lost, so it takes this many in a row to bring a probe forward.
const MISSES: u32 = 2;
/// The most echoes or reactions that a ping keeps while its own id is not yet known.
const MOST_SIGNS: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Pings {
    open: Option<Box<Ping>>,
    /// When the next is due, unless the bot answers a probe first.
    due: Instant,
    misses: u32,
    /// How many of those prove nothing: its records could not be read, or it has typed since.
    unsure: u32,
    /// The latest that could not be sent, in a row, and why.
    blocked: Option<(u32, String)>,
    /// When the latest was sent.
    sent_at: Instant,
    pongs: Pongs,
    answered_at: Option<Instant>,
    /// When it last showed that it hears, by a ping or by a probe.
    heard_at: Option<Instant>,
}

#[derive(Debug)]
struct Ping {
    nonce: String,
    /// When the platform took it. A nudge may have left no message.
    posted: Option<(Option<MessageId>, Instant)>,
    echoes: Vec<MessageId>,
    /// The messages that the bot has reacted to.
    reactions: Vec<MessageId>,
    has_reply: bool,
    /// Whether the bot typed, or was slow to reply, as it is for a model's turn.
    took_a_turn: bool,
    is_in_doubt: bool,
}

impl BotSettings {
    /// Its pings, unless they could tell nothing that its probes do not.
    pub fn pings(&self) -> Option<&PingSettings> {
        self.ping.as_ref().filter(|it| !self.passive && it.gap < self.schedule.gap())
    }

    /// From the moment that it turns deaf to the decision, if its pings work.
    pub fn worst_time_to_find_deaf(&self) -> Option<Duration> {
        let ping = self.pings()?;
        Some(ping.gap.saturating_add(ping.wait() * MISSES).saturating_add(self.timeout))
    }
}

impl PingSettings {
    fn wait(&self) -> Duration {
        LONGEST_WAIT.min(self.gap / 2)
    }
}

impl Pings {
    /// The misses in a row, if they are enough to count.
    pub fn missed(&self) -> Option<u32> {
        (self.misses >= MISSES).then_some(self.misses)
    }

    pub fn heard_at(&self) -> Option<Instant> {
        self.heard_at
    }

    /// Why the latest could not be sent.
    pub fn obstacle(&self) -> Option<&str> {
        self.blocked.as_ref().map(|(_, why)| why.as_str())
    }

    /// Whether its latest ping was answered, and that was at `time` or later.
    pub fn pass_since(&self, time: Instant) -> bool {
        self.misses == 0 && self.answered_at >= Some(time)
    }

    pub(super) fn forget_replies(&mut self) {
        self.pongs = Pongs::default();
    }

    pub(super) fn note_hearing(&mut self, at: Instant) {
        self.heard_at = self.heard_at.max(Some(at));
    }

    /// What has been missed so far is no evidence any more.
    pub(super) fn forget_misses(&mut self) {
        (self.misses, self.unsure) = (0, 0);
        if let Some(ping) = &mut self.open {
            ping.is_in_doubt = true;
        }
    }
}

impl Bot {
    pub fn pings(&self) -> &Pings {
        &self.pings
    }

    pub fn ping_state(&self) -> PingState {
        match self.settings.pings() {
            None => PingState::Off,
            Some(_) if self.pings.blocked.is_some() => PingState::Blocked,
            Some(_) => self.stored.ping_trust.state(),
        }
    }

    /// Whether it has missed pings that it used to answer, and a probe too, without any sign of life.
    pub fn is_deaf(&self) -> bool {
        self.pings.misses.saturating_sub(self.pings.unsure) >= MISSES
            && !self.misses.is_empty()
            && self.last_miss().is_some_and(|it| it.record.outcome == Outcome::Deaf)
    }

    /// If a nudge has had its time: from when a look must be, to tell whether it was heard.
    pub fn nudge_to_look_up(&self, canary: &mut Canary) -> Option<Instant> {
        let settings = self.settings.ping.as_ref().filter(|it| it.way == PingWay::Recorded)?;
        let (_, since) = self.pings.open.as_ref()?.posted?;
        canary.reached(since + settings.wait()).then(|| since + settings.wait() / 2)
    }

    /// Closes the open ping, if it is answered or its time is up. `recorded` is when the agent's
    /// records say that it last heard. Returns whether a probe or a decision has come due by that.
    pub fn judge_ping(&mut self, recorded: Option<Instant>, canary: &mut Canary) -> bool {
        let Some(ping) = &self.pings.open else { return false };
        let Some((message, since)) = ping.posted else { return false };
        let settings = self.settings.pings().cloned();
        let is_nudge = settings.as_ref().is_some_and(|it| it.way == PingWay::Recorded);
        let has_reacted = message.is_some_and(|id| ping.reactions.contains(&id));
        self.pings.pongs.has_a_way |= has_reacted;
        let is_answered =
            ping.has_reply || has_reacted || is_nudge && recorded >= Some(self.pings.sent_at);
        let wait = settings.as_ref().map_or(Duration::ZERO, PingSettings::wait);
        if !is_answered && !canary.reached(since + wait) {
            return false;
        }
        let is_lost =
            self.settings.link.tells.echo && message.is_some_and(|id| !ping.echoes.contains(&id));
        let is_void = ping.is_in_doubt || is_lost || canary.loss(&self.settings).is_some();
        let (sent_at, took_a_turn, now) = (self.pings.sent_at, ping.took_a_turn, canary.now());
        self.drop_ping(canary);
        if took_a_turn {
            self.stored.ping_trust.took_a_turn(now);
            self.pings.forget_misses();
        } else if is_answered {
            self.pings.forget_misses();
            self.pings.answered_at = Some(sent_at);
            self.pings.note_hearing(if is_nudge { sent_at } else { now });
            if !self.stored.ping_trust.holds() {
                self.stored.ping_trust.grant();
            }
        } else if !is_void && settings.is_some() && self.stored.ping_trust.holds() {
            self.pings.unsure += u32::from(is_nudge && recorded.is_none());
            return self.missed_ping(canary);
        }
        false
    }

    fn missed_ping(&mut self, canary: &mut Canary) -> bool {
        let now = canary.now();
        self.pings.misses = self.pings.misses.saturating_add(1);
        let is_news = self.pings.misses == MISSES && !self.is_failing();
        let ends_patience = self.is_held_by(GuardName::Patience)
            && self.is_deaf()
            && self.pings.misses - self.pings.unsure == MISSES;
        if self.pings.misses < MISSES {
            self.pings.due = now;
            false
        } else if self.is_deaf() && self.misses.are_mute() && self.fresh_miss(now).is_some() {
            self.corroborate(canary);
            true
        } else if self.open.is_none() && (is_news || ends_patience) {
            self.plan.add(now, Purpose::Unheard);
            true
        } else {
            false
        }
    }

    /// Takes the open ping out of the channel, with no verdict.
    pub(super) fn drop_ping(&mut self, canary: &mut Canary) {
        if let Some((Some(message), _)) = self.pings.open.take().and_then(|ping| ping.posted) {
            self.erase(MessageRef { channel: self.settings.channel, message }, true, canary);
        }
    }

    fn erase(&self, message: MessageRef, is_ours: bool, canary: &mut Canary) {
        canary.act(Action::Erase { link: self.settings.link.name.clone(), message, is_ours });
    }

    /// Sends a ping, if one is due. `has_records`: the agent's records can be read.
    pub fn ping_if_due(&mut self, has_records: bool, canary: &mut Canary) {
        let (settings, clock) = (self.settings.clone(), canary.clock());
        let Some(ping) = settings.pings() else { return };
        let is_trusted = self.stored.ping_trust.holds();
        let may_ping = self.pings.open.is_none()
            && self.is_proven()
            && (is_trusted || self.current_answer().is_some())
            && self.attempt().is_none()
            && self.is_on_duty(clock.now)
            && canary.loss(&settings).is_none();
        if !may_ping {
            return;
        }
        // A ping beside a probe would tell nothing new, and their replies might be mixed up.
        let probe_is_near = self.open.is_some()
            || self.plan.next(&settings).is_some_and(|(at, _)| at <= clock.now + ping.wait());
        if probe_is_near && self.pings.misses == 0 {
            return;
        }
        let after_answer = match self.answer {
            Some(answer) if is_trusted => answer.sent_at + ping.gap,
            Some(answer) => answer.at + ping.wait(),
            None => Instant::default(),
        };
        let paused_until = self.pause(clock).map(|(until, _)| until);
        let due = self.pings.due.max(after_answer).max(paused_until.unwrap_or_default());
        if paused_until.is_some() {
            self.pings.forget_misses();
        }
        if !canary.reached(due.max(self.stored.ping_trust.next_try())) {
            return;
        }
        let nudge = match ping.way {
            PingWay::Text(_) | PingWay::Guard => None,
            PingWay::Recorded => match self.past.iter().rev().find_map(|it| it.stamp) {
                Some(probe) if has_records || is_trusted => Some(probe.id),
                _ => return,
            },
        };
        if !is_trusted {
            self.stored.ping_trust.note_try(clock.now);
        }
        let text = ping.way.text().map(|text| addressed(text, &settings.mention));
        let mention = self.mention(text.unwrap_or_default(), canary.ping_nonce());
        (self.pings.sent_at, self.pings.due) = (clock.now, clock.now + ping.gap);
        self.pings.pongs.begin_ping(self.pings.misses == 1);
        self.pings.open = Some(Box::new(Ping {
            nonce: mention.nonce.clone(),
            posted: None,
            echoes: Vec::new(),
            reactions: Vec::new(),
            has_reply: false,
            took_a_turn: false,
            is_in_doubt: false,
        }));
        canary.act(Action::Ping(PingOrder { mention, nudge }));
    }

    /// Whether a ping waits for its answer, and no probe does.
    pub(super) fn is_pinged_alone(&self) -> bool {
        self.pings.open.is_some() && self.open.is_none()
    }

    pub fn awaits_ping(&self, order: &PingOrder) -> bool {
        self.pings.open.as_ref().is_some_and(|ping| ping.nonce == order.mention.nonce)
    }

    /// The platform has taken the open ping, or refused it.
    pub fn pinged(&mut self, result: Result<Option<Stamp>, String>, now: Instant) {
        let Some(ping) = &mut self.pings.open else { return };
        match result {
            Ok(stamp) => {
                ping.posted = Some((stamp.map(|it| it.id), now));
                self.pings.blocked = None;
            }
            Err(why) => {
                let before = self.pings.blocked.as_ref().map_or(0, |(times, _)| *times);
                let gap = self.settings.ping.as_ref().map_or(HOUR, |it| it.gap);
                self.pings.due = now + backoff(gap, before, HOUR.max(gap));
                self.pings.blocked = Some((before.saturating_add(1), why));
                self.pings.open = None;
                self.stored.ping_trust.give_a_try();
            }
        }
    }

    /// A message of the canary's has come back, which may be the open ping.
    pub(super) fn echo_ping(&mut self, message: &Message) {
        if let Some(ping) = &mut self.pings.open
            && message.nonce.as_ref().is_none_or(|nonce| *nonce == ping.nonce)
        {
            push_bounded(&mut ping.echoes, message.id, MOST_SIGNS);
        }
    }

    /// Returns whether the receipt may answer the open ping.
    pub(super) fn note_for_ping(&mut self, receipt: &Receipt) -> bool {
        // A bot that types is alive, though its work may keep pings waiting.
        self.pings.unsure = self.pings.misses;
        let (Some(ping), Some(settings)) = (&mut self.pings.open, &self.settings.ping) else {
            return false;
        };
        let takes_any = matches!(settings.way, PingWay::Text(_));
        let Some(message) = receipt.message else {
            ping.took_a_turn |= takes_any
                && self.settings.has_model
                && receipt.channel == self.settings.channel
                && self.open.is_none()
                && self.misses.is_empty();
            return false;
        };
        let counts = (takes_any || receipt.is_pong) && receipt.channel == self.settings.channel;
        if counts {
            push_bounded(&mut ping.reactions, message, MOST_SIGNS);
        }
        counts
    }

    /// Takes `message`, which the bot wrote in its probe channel, as its reply to a ping if it is
    /// one. Returns whether it is. Such a reply says nothing of any probe.
    pub(super) fn take_as_pong(&mut self, message: &Message, canary: &mut Canary) -> bool {
        let (text, Some(ping)) = (message.text.unmasked(), &self.settings.ping) else {
            return false;
        };
        let reply = match ping.way {
            PingWay::Guard if text.trim() == PONG => Reply::Surely(None),
            PingWay::Guard | PingWay::Recorded => Reply::No,
            PingWay::Text(_) if self.may_answer_a_probe(message) => Reply::No,
            PingWay::Text(_) => {
                let is_soon = canary.now() <= self.pings.sent_at + ping.wait();
                let is_timely = is_soon
                    && self.open.is_none()
                    && message.edited.is_none()
                    && self.settings.read(text) == Words::Speech;
                let moment = match is_timely {
                    true => Moment::Timely,
                    false if is_soon || self.pings.open.is_some() || self.pings.misses > 0 => {
                        Moment::Owed
                    }
                    false => Moment::Unasked,
                };
                self.pings.pongs.read(message, moment, canary.account(&self.settings.link.name))
            }
        };
        let may_be_a_models = self.settings.has_model
            && ping.way != PingWay::Guard
            && !self.stored.ping_trust.holds()
            && canary.now() > self.pings.sent_at + SLOWEST_FIRST_REPLY;
        if let Reply::Surely(earlier) = reply {
            for place in earlier.into_iter().chain([message.place()]) {
                self.erase(place, false, canary);
            }
        }
        if let Some(ping) = &mut self.pings.open {
            ping.has_reply |= reply != Reply::No;
            ping.took_a_turn |= reply != Reply::No && may_be_a_models;
        }
        reply != Reply::No
    }

    /// A bot for which any reply will do may well say the same to a probe as to a ping.
    fn may_answer_a_probe(&self, message: &Message) -> bool {
        self.holds_a_code(message)
            || self.open.is_some() && self.stored.usual == Some(Shape::of(message.text.unmasked()))
    }
}
