//! Finds the bots that a message or a receipt concerns. Most concern none, and cost one look-up.

use std::collections::BTreeMap;

use super::bot::Bot;
use super::context::Context;
use super::fleet::Fleet;
use super::link::armed_tag;
use super::pages::Trouble;
use super::plan::MOST_SKIPPED;
use super::probe::Probe;
use super::{Alert, AlertKind, ChannelId, Message, MessageId, Receipt, Step, UserId};

/// A service's place in the fleet, and a bot's in the service.
type Place = (usize, usize);

#[derive(Debug, Default)]
pub(crate) struct Routes {
    /// Where each watched account is in the fleet. One may be watched in several channels.
    places: BTreeMap<UserId, Vec<Place>>,
    channels: BTreeMap<ChannelId, ProbeChannel>,
}

#[derive(Debug, Default)]
struct ProbeChannel {
    bots: Vec<Place>,
    /// The latest message, and its author if that is another bot.
    last: Option<(MessageId, Option<UserId>)>,
}

impl Routes {
    pub fn of(fleet: &Fleet) -> Self {
        let mut routes = Self::default();
        for (at, service) in fleet.services.iter().enumerate() {
            for (index, bot) in service.bots.iter().enumerate() {
                routes.places.entry(bot.settings.user).or_default().push((at, index));
                routes.channels.entry(bot.settings.channel).or_default().bots.push((at, index));
            }
        }
        routes
    }

    fn places(&self, user: UserId) -> impl Iterator<Item = Place> {
        self.places.get(&user).into_iter().flatten().copied()
    }

    /// The bot of this account whose open probe `is_it` picks, with its service marked for attention.
    pub fn waiting<'a>(
        &self,
        fleet: &'a mut Fleet,
        user: UserId,
        is_it: impl Fn(&Probe) -> bool,
    ) -> Option<&'a mut Bot> {
        let waits = |(at, index): &Place| {
            fleet.services[*at].bots[*index].open.as_deref().is_some_and(&is_it)
        };
        let (at, index) = self.places(user).find(waits)?;
        Some(&mut fleet.services[at].touch().bots[index])
    }

    /// Notes who spoke last, and returns whether this message follows one by a different bot.
    fn follows_a_bot(&mut self, message: &Message) -> bool {
        let channel = message.parent.unwrap_or(message.channel);
        let is_behind = |it: &&mut ProbeChannel| it.last.is_none_or(|(id, _)| id < message.id);
        let Some(channel) = self.channels.get_mut(&channel).filter(is_behind) else { return false };
        let before =
            channel.last.replace((message.id, message.automated.then_some(message.author)));
        before.and_then(|(_, bot)| bot).is_some_and(|bot| bot != message.author)
    }

    pub fn message(&mut self, message: &Message, fleet: &mut Fleet, cx: &mut Context) {
        if Some(message.author) == cx.link.user() {
            return self.heard_ourselves(message, fleet, cx);
        }
        let after_a_bot = self.follows_a_bot(message);
        for (at, index) in self.places(message.author) {
            // Its answers to the probes of another channel are no real output.
            let elsewhere = self.places(message.author).any(|(other, other_index)| {
                (other, other_index) != (at, index)
                    && fleet.services[other].bots[other_index].is_in_probe_channel(message)
            });
            if !elsewhere {
                fleet.services[at].touch().bots[index].wrote(message, after_a_bot, cx);
            }
        }
        let mentioned = message.mentions.iter().filter(|user| **user != message.author);
        for (at, index) in mentioned.flat_map(|user| self.places(*user)) {
            let service = fleet.services[at].touch();
            let in_grace = service.memory.restart.is_some();
            service.bots[index].mentioned(message, in_grace, cx);
        }
    }

    /// A deletion names no author, and no parent if it is in a thread, so each bot is asked.
    pub fn deleted(
        &self,
        channel: ChannelId,
        message: MessageId,
        fleet: &mut Fleet,
        cx: &mut Context,
    ) {
        for service in &mut fleet.services {
            for index in 0..service.bots.len() {
                if service.bots[index].deleted(channel, message, cx) {
                    service.touch();
                }
            }
        }
    }

    pub fn receipt(&self, receipt: &Receipt, fleet: &mut Fleet, cx: &Context) {
        for (at, index) in self.places(receipt.user) {
            if let Some(probe) = &mut fleet.services[at].bots[index].open {
                probe.note(receipt, cx.now);
            }
        }
    }

    /// A message from our own account: the echo of a probe, or a probe that we did not send.
    fn heard_ourselves(&self, message: &Message, fleet: &mut Fleet, cx: &mut Context) {
        if message.edited.is_some() {
            return;
        }
        if let Some(tag) = message.nonce.as_deref().and_then(armed_tag).filter(|tag| *tag != cx.tag)
        {
            return self.heard_rival(tag, message, fleet, cx);
        }
        let ours = message.nonce.as_deref().and_then(|nonce| nonce.strip_prefix(&cx.tag));
        let serial = ours.and_then(|rest| rest.strip_prefix('-')?.parse::<u64>().ok());
        let Some(channel) = self.channels.get(&message.channel) else { return };
        for &(at, index) in &channel.bots {
            let service = &mut fleet.services[at];
            let Some(probe) = &mut service.bots[index].open else { continue };
            // The echo may outrun the response to the post, or be all that we get of it.
            if serial == Some(probe.id.0) {
                probe.mark_posted(message.id, cx.now);
                probe.echo(message.id);
                service.touch().bots[index].close_if_answered(cx);
            } else if serial.is_none() {
                probe.echo(message.id);
            }
        }
    }

    /// One stray probe may be the last of our own previous process. Two for one bot are a twin's.
    fn heard_rival(&self, tag: &str, message: &Message, fleet: &mut Fleet, cx: &mut Context) {
        for (at, index) in message.mentions.iter().flat_map(|user| self.places(*user)) {
            let bot = &mut fleet.services[at].bots[index];
            let earlier = bot.rival_probe.replace((tag.into(), message.id));
            if earlier.is_none_or(|(earlier, id)| *earlier != *tag || id == message.id) {
                continue;
            }
            let settings = &bot.settings;
            let longest_gap = settings.schedule.gap().saturating_mul(MOST_SKIPPED + 1);
            let quiet = longest_gap.saturating_add(settings.timeout).saturating_add(settings.retry);
            cx.link.hear_twin(quiet, cx.now);

            let text = "Probes that this canary did not send keep coming from its account.";
            let mut alert = Alert::new(AlertKind::Twin, "Another canary uses the same token", text).needing(
                "restarts nothing until they stop, since two canaries would double every restart.",
                Step::Elsewhere.told("Stop one of the two, or give each a bot account of its own."),
            );
            alert.channel = Some(message.channel);
            cx.page(Trouble::Twin, alert.page(""));
        }
    }
}
