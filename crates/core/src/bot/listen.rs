//! Sorts what is said by and to a bot: replies to probes, real output, mentions and chatter.

use super::Bot;
use crate::challenge::Words;
use crate::context::Context;
use crate::probe::Probe;
use crate::shape::Shape;
use crate::traffic::{Output, Waiting};
use crate::{ChannelId, ErrorClass, Message, MessageRef, Purpose, REFUSAL, Time};

/// The most people, counted once for each channel, whom a bot is remembered to have answered.
const MOST_FAMILIAR: usize = 64;

impl Bot {
    /// Whether `message` is in the probe channel or one of its threads. A passive bot has none.
    pub fn is_in_probe_channel(&self, message: &Message) -> bool {
        let past =
            self.past.iter().filter_map(|past| past.record.posted).map(|place| place.message);
        let open = self.open.iter().filter_map(|probe| probe.posted()).map(|(message, _)| message);
        let home = self.settings.channel;
        !self.settings.passive
            && (message.channel == home
                || message.parent == Some(home)
                || self.said.opened(message.channel)
                || past.chain(open).any(|probe| probe.thread() == message.channel))
    }

    fn watches(&self, message: &Message) -> bool {
        let is_it =
            |channel: &ChannelId| *channel == message.channel || Some(*channel) == message.parent;
        self.settings.watch.as_ref().is_none_or(|channels| channels.iter().any(is_it))
    }

    /// The bot wrote `message`. `after_a_bot`: the one before it there was a third bot's.
    pub fn wrote(&mut self, message: &Message, after_a_bot: bool, cx: &mut Context) {
        if !self.is_in_probe_channel(message) {
            return self.wrote_to_others(message, cx);
        }
        if message.text.unmasked() == REFUSAL {
            self.was_refused(cx);
        }
        let words = self.read(message);
        if !self.weigh(message, words, cx) && after_a_bot && words == Words::Speech {
            self.chatter.add(&self.settings, cx);
        }
    }

    /// Wording decides nothing here, since an agent that talks about an error is working. An error
    /// that it gives to one mention after another is no work, nor is what it gives to probes.
    fn wrote_to_others(&mut self, message: &Message, cx: &mut Context) {
        let (words, shape) =
            (self.settings.read(message.text.unmasked()), Shape::of(message.text.unmasked()));
        let is_error = self.watches(message) && words.error(message.text.unmasked()).is_some();
        let given_to = is_error.then(|| self.traffic.erred(message, shape)).flatten();
        match words {
            Words::Error(ErrorClass::Context) if given_to.is_some() => {
                self.overflowed_in(message.channel)
            }
            Words::Speech if !is_error && self.watches(message) => {
                self.sound_in(message.channel, cx)
            }
            _ => {}
        }
        let is_repeated = is_error && self.traffic.repeats(shape);
        let judged = self.settings.passive && self.weigh(message, self.read(message), cx);

        let is_canned = self.memory.replies.has(shape);
        let is_work = words != Words::Notice && !is_canned && self.watches(message);
        let mention = if is_repeated {
            self.disown(shape);
            given_to
        } else if is_work && !self.is_routine(message, cx.now) {
            self.worked(message, Output { shape, is_error }, cx)
        } else {
            None
        };
        // A newcomer's mention may be ignored with good reason, so it is judged only by its reply.
        let is_new =
            |it: &Waiting| self.past.iter().all(|past| past.record.posted != Some(it.place));
        let mention = mention.filter(|it| it.person.is_some() && (!is_repeated || is_new(it)));
        if let Some(mention) = mention.filter(|_| self.settings.passive && self.open.is_none())
            && !judged
        {
            self.open_passive(mention.place, mention.at, cx);
            self.weigh(message, self.read(message), cx);
        }
        if is_error && self.is_proven() && self.run.is_empty() && self.open.is_none() {
            self.plan.add_sparingly(&self.settings, cx.now, Purpose::Symptom);
        }
    }

    /// Whether `message` is what it posts anyway, with nobody waiting for it. A model's posts are
    /// alike if they open alike. A bot without one posts what comes along, so its channel is enough.
    fn is_routine(&mut self, message: &Message, now: Time) -> bool {
        let words = if self.settings.takes_any_reply() { 0 } else { 2 };
        let kind = Shape::of_opening(message.channel, message.text.unmasked(), words);
        self.traffic.note_if_unasked(message, kind, now)
            && self.memory.usual_posts.of(kind).is_some()
    }

    /// Real output. Returns the mention that it answers.
    fn worked(&mut self, message: &Message, output: Output, cx: &Context) -> Option<Waiting> {
        let served_before = self.traffic.last_served;
        let served = self.traffic.output(message, output, self.settings.timeout, cx.now);
        let newly_served = self.traffic.last_served.filter(|at| Some(*at) != served_before);
        self.incident_mut().into_iter().for_each(|incident| incident.serves(newly_served));
        // A passive bot's old misses stand in for new ones only while it stays mute.
        self.ask_at.take_if(|at| self.settings.passive && *at > cx.now);
        if self.incident().is_some() && self.is_confirmed() {
            self.plan.add_sparingly(&self.settings, cx.now, Purpose::Recheck);
        }
        let mention = served?;
        let (familiar, pair) =
            (&mut self.memory.familiar, (mention.place.channel, mention.person?));
        if !familiar.contains(&pair) {
            if familiar.len() == MOST_FAMILIAR {
                familiar.remove(0);
            }
            familiar.push(pair);
        }
        served
    }

    /// Somebody other than the canary mentions the bot. `in_grace`: its service is starting.
    pub fn mentioned(&mut self, message: &Message, in_grace: bool, cx: &mut Context) {
        if self.is_in_probe_channel(message) || !self.watches(message) || message.edited.is_some() {
            return;
        }
        let familiar =
            !message.automated && self.memory.familiar.contains(&(message.channel, message.author));
        let is_new = self.traffic.mentioned(message, familiar, cx.now);
        if is_new && familiar && self.settings.passive && self.open.is_none() && !in_grace {
            let place = MessageRef { channel: message.channel, message: message.id };
            self.open_passive(place, cx.now, cx);
        }
    }

    fn open_passive(&mut self, mention: MessageRef, at: Time, cx: &mut Context) {
        let mut probe = Probe::new(cx.last_probe.advance(), Purpose::Passive, mention.channel, at);
        probe.mark_posted(mention.message, at);
        probe.echo(mention.message);
        self.open = Some(Box::new(probe));
    }

    /// Deals with one mention that has run out of time, if there is one. Returns whether there was.
    pub fn expire_mention(&mut self, cx: &mut Context) -> bool {
        let Some(mention) = self.traffic.oldest_open() else { return false };
        if !cx.reached(mention.at + self.settings.timeout) {
            return false;
        }
        self.traffic.expire_oldest();
        if let Some(incident) = self.incident_mut() {
            incident.link(&mention);
            incident.served.take_if(|served| mention.familiar && mention.at > *served);
            return true;
        }
        if let Some(answer) = self.current_answer() {
            self.warn_if_wedged(answer.sent_at, cx);
        }
        let probed = self.answer.map(|answer| answer.sent_at);
        let alive = self.traffic.last_output.max(probed) > Some(mention.at);
        let in_doubt = !alive || self.traffic.wedge(self.settings.failures).is_some();
        if in_doubt && self.is_proven() && self.run.is_empty() {
            self.plan.add_sparingly(&self.settings, cx.now, Purpose::Mention);
        }
        true
    }
}
