//! Sorts what is said by and to a bot: answers, real output, mentions and chatter.

use super::Bot;
use crate::core::canary::Canary;
use crate::core::challenge::{Code, Words};
use crate::core::pages::Trouble;
use crate::core::probe::{Probe, quote};
use crate::core::{
    Alert, AlertKind, ChannelId, ErrorClass, Message, MessageRef, Outcome, ProbeRecord, Purpose,
    Record, Time, millis,
};

/// The most people, counted once for each channel, whom a bot is remembered to have answered.
const MOST_FAMILIAR: usize = 64;
/// This many messages in answer to other bots, beyond what probes explain, are a loop.
const LOOP: u32 = 10;
/// How many such messages one probe explains.
const PER_PROBE: u32 = 2;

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
                || past.chain(open).any(|probe| probe.thread() == message.channel))
    }

    fn watches(&self, message: &Message) -> bool {
        let is_it =
            |channel: &ChannelId| *channel == message.channel || Some(*channel) == message.parent;
        self.settings.watch.as_ref().is_none_or(|channels| channels.iter().any(is_it))
    }

    /// The bot wrote `message`. `after_a_bot`: the one before it there was a third bot's.
    pub fn wrote(&mut self, message: &Message, after_a_bot: bool, canary: &mut Canary) {
        let words = self.settings.read(&message.text);
        if self.is_in_probe_channel(message) {
            let answers = self.weigh(message, words, canary);
            if after_a_bot && !answers && words == Words::Speech {
                self.chattered(canary);
            }
            return;
        }
        let judged = self.settings.passive && self.weigh(message, words, canary);
        if words == Words::Speech && self.watches(message) {
            self.worked(message, judged, canary);
        }
    }

    /// Holds a message against the open probe and the earlier ones. Returns whether it answers any.
    pub(super) fn weigh(&mut self, message: &Message, words: Words, canary: &mut Canary) -> bool {
        let holds = |code: Option<Code>| code.is_some_and(|code| code.is_in(&message.text));
        let for_open = self.open.as_ref().is_some_and(|probe| holds(probe.code));
        let earlier: Vec<_> =
            (0..self.past.len()).filter(|at| holds(self.past[*at].code)).collect();
        for index in &earlier {
            self.answered_late(*index, message, canary);
        }
        if !earlier.is_empty() && !for_open {
            return true;
        }
        if let Some(probe) = &mut self.open {
            probe.hear(message, words);
            self.close_if_answered(canary);
            if self.open.is_none() {
                return true;
            }
        }
        // Without a code, or as an error, it can only be meant for the latest probe that it follows.
        let follows = |place: MessageRef| {
            let in_channel = message.channel == place.channel && message.id > place.message;
            in_channel && self.open.is_none() || message.channel == place.message.thread()
        };
        let Some(index) =
            self.past.iter().rposition(|past| past.record.posted.is_some_and(follows))
        else {
            return false;
        };
        match words {
            Words::Speech if self.past[index].code.is_none() => {
                self.answered_late(index, message, canary)
            }
            Words::Error(class) => {
                self.explain_miss(index, class, message, canary);
                false
            }
            Words::Speech | Words::Notice => false,
        }
    }

    /// Replaces the miss at `index`, if `message` is its right answer.
    fn answered_late(&mut self, index: usize, message: &Message, canary: &mut Canary) -> bool {
        let past = &mut self.past[index];
        let (Some(posted), true) = (past.record.posted, past.record.outcome.is_miss()) else {
            return false;
        };
        if past.outdated || !self.settings.accepts(past.code, &message.text) {
            return false;
        }
        let latency = message.written().since(posted.message.created());
        let record = &mut past.record;
        record.outcome =
            if latency <= self.settings.timeout { Outcome::Answered } else { Outcome::Late };
        (record.class, record.detail, record.latency_ms) = (None, None, Some(millis(latency)));
        canary.save(Record::Probe(record.clone()));
        let record = ProbeRecord { sent_at: past.sent_at, ..record.clone() };
        // A backlog may be answered in any order, and the newest answer says how the bot is.
        if self.answer.is_none_or(|answer| !answer.current || answer.sent_at <= record.sent_at) {
            self.answered(&record, canary);
        }
        true
    }

    /// An error that comes after `timeout` still explains the miss at `index`.
    fn explain_miss(
        &mut self,
        index: usize,
        class: ErrorClass,
        message: &Message,
        canary: &mut Canary,
    ) {
        let past = &mut self.past[index];
        let unexplained =
            past.record.class.is_none_or(|old| old == ErrorClass::Other && class != old);
        if past.outdated || !past.record.outcome.is_miss() || !unexplained {
            return;
        }
        let record = &mut past.record;
        (record.outcome, record.class) = (Outcome::Error, Some(class));
        record.detail = quote(&self.settings, &message.text);
        canary.save(Record::Probe(record.clone()));
        if let Some(miss) = self.run.latest.iter_mut().find(|miss| miss.probe == record.id) {
            miss.cause = class.into();
            if let Some(incident) = &mut self.memory.incident {
                incident.explain(class.into(), record.detail.as_deref());
            }
        }
    }

    /// Real output. `judged`: it has just been taken as a passive bot's answer.
    fn worked(&mut self, message: &Message, judged: bool, canary: &mut Canary) {
        let served_before = self.traffic.last_served;
        let served = self.traffic.output(message, self.settings.timeout, canary.now);
        let newly_served = self.traffic.last_served.filter(|at| Some(*at) != served_before);
        self.incident_mut().into_iter().for_each(|incident| incident.serves(newly_served));
        // A passive bot's old misses stand in for new ones only while it stays mute.
        self.ask_at.take_if(|at| self.settings.passive && *at > canary.now);
        if self.incident().is_some() && self.is_confirmed() {
            self.plan.add_sparingly(&self.settings, canary.now, Purpose::Recheck);
        }
        let Some((mention, person)) = served.and_then(|mention| Some((mention, mention.person?)))
        else {
            return;
        };
        let (familiar, pair) = (&mut self.memory.familiar, (mention.place.channel, person));
        if !familiar.contains(&pair) {
            if familiar.len() == MOST_FAMILIAR {
                familiar.remove(0);
            }
            familiar.push(pair);
        }
        // A newcomer's mention cannot count against a passive bot, but its answer counts for it.
        if self.settings.passive && !judged && self.open.is_none() {
            self.open_passive(mention.place, mention.at, canary);
            self.weigh(message, Words::Speech, canary);
        }
    }

    /// Somebody other than the canary mentions the bot. `in_grace`: its service is starting.
    pub fn mentioned(&mut self, message: &Message, in_grace: bool, canary: &mut Canary) {
        if self.is_in_probe_channel(message) || !self.watches(message) || message.edited.is_some() {
            return;
        }
        let familiar =
            !message.automated && self.memory.familiar.contains(&(message.channel, message.author));
        let is_new = self.traffic.mentioned(message, familiar, canary.now);
        if is_new && familiar && self.settings.passive && self.open.is_none() && !in_grace {
            let place = MessageRef { channel: message.channel, message: message.id };
            self.open_passive(place, canary.now, canary);
        }
    }

    fn open_passive(&mut self, mention: MessageRef, at: Time, canary: &mut Canary) {
        let mut probe =
            Probe::new(canary.last_probe.advance(), Purpose::Passive, mention.channel, at);
        probe.mark_posted(mention.message, at);
        probe.echo(mention.message);
        self.open = Some(Box::new(probe));
    }

    /// Deals with one mention that has run out of time, if there is one. Returns whether there was.
    pub fn expire_mention(&mut self, canary: &mut Canary) -> bool {
        let Some(mention) = self.traffic.oldest_open() else { return false };
        if !canary.reached(mention.at + self.settings.timeout) {
            return false;
        }
        self.traffic.expire_oldest();
        if let Some(incident) = self.incident_mut() {
            incident.link(mention.place);
            incident.served.take_if(|served| mention.familiar && mention.at > *served);
            return true;
        }
        if let Some(answer) = self.current_answer() {
            self.warn_if_wedged(answer.sent_at, canary);
        }
        let probed = self.answer.map(|answer| answer.sent_at);
        let alive = self.traffic.last_output.max(probed) > Some(mention.at);
        let in_doubt = !alive || self.traffic.wedge(self.settings.failures).is_some();
        if in_doubt && self.is_proven() && self.run.length == 0 {
            self.plan.add_sparingly(&self.settings, canary.now, Purpose::Mention);
        }
        true
    }

    fn chattered(&mut self, canary: &mut Canary) {
        self.chatter = (self.chatter + 1).min(2 * LOOP);
        if self.chatter >= LOOP {
            let text = "It keeps answering another bot in its probe channel, and each message \
                        costs a model turn. Give each bot a probe channel of its own, or let it \
                        hear no bot but the canary. Nothing is restarted.";
            let title = format!("{} is in a loop with another bot", self.name());
            let mut alert = Alert::new(AlertKind::Chatter, title, text).about([self.name()]);
            alert.channel = Some(self.settings.channel);
            canary.page(Trouble::Chatter(self.name().clone()), alert.page(self.settings.channel));
        }
    }

    pub(super) fn forgive_chatter(&mut self, canary: &mut Canary) {
        self.chatter = self.chatter.saturating_sub(PER_PROBE);
        if self.chatter == 0 {
            canary.pages.settle(&Trouble::Chatter(self.name().clone()));
        }
    }
}
