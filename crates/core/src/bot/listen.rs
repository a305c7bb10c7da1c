//! Sorts what is said by and to a bot: replies to probes, real output, mentions and chatter.

use super::Bot;
use super::traffic::{Output, Waiting};
use crate::base::{ChannelId, Instant, Shape, push_bounded};
use crate::canary::Canary;
use crate::edge::{ErrorClass, Message, Purpose, Receipt};
use crate::probe::{Probe, REFUSAL, Words, status_in};

/// The most people, counted once for each channel, whom a bot is remembered to have answered.
const MOST_FAMILIAR: usize = 64;

impl Bot {
    /// Whether `message` is in the probe channel or one of its threads. A passive bot has none.
    pub fn is_in_probe_channel(&self, message: &Message) -> bool {
        let home = self.settings.channel;
        let is_ours = |id| {
            self.said.has(id) || self.open().and_then(Probe::stamp).is_some_and(|it| it.id == id)
        };
        !self.settings.passive
            && (message.channel == home
                || message.parent == Some(home)
                || message.thread_of.is_some_and(is_ours)
                || self.past.iter().any(|past| past.has_thread_of(message)))
    }

    fn watches(&self, message: &Message) -> bool {
        let is_it =
            |channel: &ChannelId| *channel == message.channel || Some(*channel) == message.parent;
        self.settings.watch.as_ref().is_none_or(|channels| channels.iter().any(is_it))
    }

    /// It has typed or reacted. Returns whether that may answer a ping.
    pub fn received(&mut self, receipt: &Receipt, now: Instant) -> bool {
        if let Some(probe) = &mut self.open {
            probe.note(receipt, now);
        }
        self.note_for_ping(receipt)
    }

    /// The bot wrote `message`. `after_a_bot`: the one before it there was a third bot's.
    pub fn wrote(&mut self, message: &Message, after_a_bot: bool, canary: &mut Canary) {
        self.note_post(message, canary);
        if !self.is_in_probe_channel(message) {
            return self.wrote_to_others(message, canary);
        }
        if self.take_as_pong(message, canary) {
            return;
        }
        if message.text.unmasked() == REFUSAL {
            if self.is_pinged_alone() {
                return;
            }
            self.was_refused(canary);
        }
        let words = self.read(message);
        if !self.weigh(message, words, canary) && after_a_bot && words == Words::Speech {
            self.note_chatter(canary);
        }
    }

    /// Its words decide nothing here, since an agent that talks about an error is working. An error
    /// that it gives to one mention after another is no work, nor is what it gives to probes.
    fn wrote_to_others(&mut self, message: &Message, canary: &mut Canary) {
        let (words, shape) =
            (self.settings.read(message.text.unmasked()), Shape::of(message.text.unmasked()));
        let class = words.error(message.text.unmasked()).filter(|_| self.watches(message));
        let is_error = class.is_some();
        let given_to = if is_error { self.traffic.erred(message, shape) } else { None };
        if words == Words::Error(ErrorClass::Context) && given_to.is_some() {
            self.conversations.overflowed = Some(message.channel);
        } else if words == Words::Speech && !is_error && self.watches(message) {
            self.sound_in(message.channel, canary);
            self.settle_owed(message);
        }
        let is_repeated = is_error && self.traffic.repeats(shape);
        // A stranger's mention may get an error with good reason, as may any to a bot without a model.
        if let (true, Some(class), Some(Waiting { familiar: true, .. })) =
            (is_repeated, class, given_to)
            && let Some(first) = self.traffic.earlier_to_get(shape)
            && self.settings.has_model
            && !self.settings.passive
        {
            let error = (class, status_in(message.text.unmasked()));
            self.note_repeated_error(error, message.channel, (first, canary.now()));
        }
        let is_judged = self.settings.passive && self.weigh(message, self.read(message), canary);

        let is_work =
            words != Words::Notice && !self.stored.replies.has(shape) && self.watches(message);
        let mention = if is_repeated {
            self.discount(shape);
            given_to
        } else if is_work && !self.is_routine(message, canary.now()) {
            self.worked(message, Output { shape, is_error }, canary.now())
        } else {
            None
        };
        // A newcomer's mention may be ignored with good reason, so it is judged only by its reply.
        if let Some(mention) = mention.filter(|mention| mention.person.is_some())
            && self.settings.passive
            && self.open.is_none()
            && !is_judged
            && (!is_repeated || self.past.iter().all(|it| it.record.posted != Some(mention.place)))
        {
            self.open_passive(&mention, canary);
            self.weigh(message, self.read(message), canary);
        }
        if is_error && self.is_proven() && self.misses.is_empty() && self.open.is_none() {
            self.plan.add_sparingly(&self.settings, canary.now(), Purpose::Symptom);
        }
    }

    /// Whether `message` is what it posts anyway, with nobody waiting for it. A model's posts are
    /// alike if they open alike. A bot without one posts what comes along, so its channel is enough.
    fn is_routine(&mut self, message: &Message, now: Instant) -> bool {
        let words = if self.settings.takes_any_reply() { 0 } else { 2 };
        let kind = Shape::of_opening(message.channel, message.text.unmasked(), words);
        self.traffic.note_if_unasked(message, kind, now)
            && self.stored.usual_posts.of(kind).is_some()
    }

    /// Notes real output. Returns the mention that it answers.
    fn worked(&mut self, message: &Message, output: Output, now: Instant) -> Option<Waiting> {
        let served_before = self.traffic.last_served();
        let mention = self.traffic.output(message, output, self.settings.timeout, now);
        let newly_served = self.traffic.last_served().filter(|at| Some(*at) != served_before);
        // A passive bot's old misses stand in for new ones only while it stays mute.
        self.ask_at.take_if(|at| self.settings.passive && *at > now);
        if let Some(incident) = self.incident_mut() {
            incident.serves(newly_served);
            if self.is_confirmed() {
                self.recheck(now);
            }
        }
        let pair = (mention?.place.channel, mention?.person?);
        if !self.stored.familiar.contains(&pair) {
            push_bounded(&mut self.stored.familiar, pair, MOST_FAMILIAR);
        }
        mention
    }

    /// Somebody other than the canary mentions the bot. `in_grace`: its service is starting.
    pub fn mentioned(&mut self, message: &Message, in_grace: bool, canary: &mut Canary) {
        if self.is_in_probe_channel(message) || !self.watches(message) || message.edited.is_some() {
            return;
        }
        let familiar =
            !message.automated && self.stored.familiar.contains(&(message.channel, message.author));
        let Some(mention) = self.traffic.mentioned(message, familiar, canary.now()) else { return };
        if familiar && self.settings.passive && self.open.is_none() && !in_grace {
            self.open_passive(&mention, canary);
        }
    }

    fn open_passive(&mut self, mention: &Waiting, canary: &mut Canary) {
        let (id, then) = (canary.next_probe(), canary.clock().at(mention.at));
        let mut probe = Probe::new(id, Purpose::Passive, None, mention.place.channel, then);
        probe.mark_posted(mention.stamp, mention.at);
        self.open = Some(Box::new(probe));
    }

    /// Deals with one mention that has run out of time, if there is one. Returns whether there was.
    pub fn expire_mention(&mut self, canary: &mut Canary) -> bool {
        let Some(mention) = self.traffic.expire_oldest(self.settings.timeout, canary) else {
            return false;
        };
        if let Some(incident) = self.incident_mut() {
            incident.link(&mention);
            incident.served.take_if(|served| mention.familiar && mention.at > *served);
            return true;
        }
        let probed = self.answer.map(|answer| answer.sent_at);
        let is_alive = self.traffic.last_output().max(probed) > Some(mention.at);
        // One more probe tells whether the whole bot is stuck, or one of its conversations.
        let is_unclear = self.ignored_channels().any(|(_, first)| Some(first) > probed);
        if (!is_alive || is_unclear) && self.is_proven() && self.misses.is_empty() {
            self.plan.add_sparingly(&self.settings, canary.now(), Purpose::Mention);
        }
        true
    }
}
