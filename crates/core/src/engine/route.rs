//! Finds the bots that a message or a receipt concerns. Most concern none, and cost one look-up.

use std::collections::BTreeMap;

use crate::base::{ChannelId, LinkName, MessageId, ProbeId, UserId};
use crate::bot::Bot;
use crate::canary::{Canary, Sender};
use crate::edge::{BotSettings, Message, PingOrder, Receipt, Stamp};
use crate::fleet::Fleet;

/// A service's place in the fleet, and a bot's in the service.
type Place = (usize, usize);

#[derive(Debug, Default)]
pub(super) struct Routes {
    /// Where each watched account is in the fleet. One may be watched in several channels, and its
    /// id may be another account's on another link.
    places: BTreeMap<UserId, Vec<(LinkName, Place)>>,
    channels: BTreeMap<(ChannelId, LinkName), ProbeChannel>,
}

#[derive(Debug, Default)]
struct ProbeChannel {
    bots: Vec<Place>,
    /// The latest message, and its author if that is another bot.
    last: Option<(Stamp, Option<UserId>)>,
}

fn bot_at(fleet: &mut Fleet, (at, index): Place) -> &mut Bot {
    &mut fleet.services_mut()[at].bots_mut()[index]
}

/// The same, with its service marked for attention.
fn touch(fleet: &mut Fleet, (at, index): Place) -> &mut Bot {
    &mut fleet.services_mut()[at].touch().bots_mut()[index]
}

impl Routes {
    pub fn of(fleet: &Fleet) -> Self {
        let mut routes = Self::default();
        for (at, service) in fleet.services().iter().enumerate() {
            for (index, bot) in service.bots().iter().enumerate() {
                let BotSettings { user, channel, link, .. } = bot.settings();
                routes.places.entry(*user).or_default().push((link.name.clone(), (at, index)));
                routes
                    .channels
                    .entry((*channel, link.name.clone()))
                    .or_default()
                    .bots
                    .push((at, index));
            }
        }
        routes
    }

    fn places(&self, link: &LinkName, user: UserId) -> impl Iterator<Item = Place> {
        let all = self.places.get(&user).into_iter().flatten();
        all.filter(move |(it, _)| it == link).map(|(_, place)| *place)
    }

    /// The bot of this account whose open probe has this id.
    pub fn waiting_for<'a>(
        &self,
        probe: ProbeId,
        user: UserId,
        fleet: &'a mut Fleet,
    ) -> Option<&'a mut Bot> {
        let mut places = self.places.get(&user)?.iter().map(|(_, place)| *place);
        let place =
            places.find(|place| bot_at(fleet, *place).open().is_some_and(|it| it.id == probe))?;
        Some(touch(fleet, place))
    }

    /// The bot that has sent this ping, if it is still open.
    pub fn pinged<'a>(&self, order: &PingOrder, fleet: &'a mut Fleet) -> Option<&'a mut Bot> {
        let mut places = self.places(&order.mention.link, order.mention.bot);
        let place = places.find(|place| bot_at(fleet, *place).awaits_ping(order))?;
        Some(touch(fleet, place))
    }

    /// Notes who spoke last, and returns whether this message follows one by a different bot.
    fn follows_a_bot(&mut self, link: &LinkName, message: &Message) -> bool {
        let key = (message.parent.unwrap_or(message.channel), link.clone());
        let is_behind =
            |it: &&mut ProbeChannel| it.last.is_none_or(|(last, _)| last < message.stamp());
        let Some(channel) = self.channels.get_mut(&key).filter(is_behind) else { return false };
        let before =
            channel.last.replace((message.stamp(), message.automated.then_some(message.author)));
        before.and_then(|(_, bot)| bot).is_some_and(|bot| bot != message.author)
    }

    pub fn message(
        &mut self,
        link: &LinkName,
        message: &Message,
        fleet: &mut Fleet,
        canary: &mut Canary,
    ) {
        if Some(message.author) == canary.account(link) {
            return self.heard_ourselves(link, message, fleet, canary);
        }
        let after_a_bot = self.follows_a_bot(link, message);
        for place in self.places(link, message.author) {
            canary.hear_a_bot(link);
            // Its answers to the probes of another channel are no real output.
            let mut others = self.places(link, message.author).filter(|other| *other != place);
            if !others.any(|other| bot_at(fleet, other).is_in_probe_channel(message)) {
                touch(fleet, place).wrote(message, after_a_bot, canary);
            }
        }
        let mentioned = message.mentions.iter().filter(|user| **user != message.author);
        for place in mentioned.flat_map(|user| self.places(link, *user)) {
            let in_grace = fleet.services()[place.0].latest_restart().is_some();
            touch(fleet, place).mentioned(message, in_grace, canary);
        }
    }

    pub fn receipt(&self, link: &LinkName, receipt: &Receipt, fleet: &mut Fleet, canary: &Canary) {
        for place in self.places(link, receipt.user) {
            if bot_at(fleet, place).received(receipt, canary.now()) {
                touch(fleet, place);
            }
        }
    }

    /// A message from our own account is the echo of a probe, or a probe that we did not send.
    fn heard_ourselves(
        &self,
        link: &LinkName,
        message: &Message,
        fleet: &mut Fleet,
        canary: &mut Canary,
    ) {
        let probe = match canary.sender(message) {
            _ if message.edited.is_some() => return,
            Sender::Us(probe) => Some(probe),
            Sender::Unknown => None,
            Sender::Rival(tag) => {
                for place in message.mentions.iter().flat_map(|user| self.places(link, *user)) {
                    bot_at(fleet, place).probed_by_rival(tag, message, canary);
                }
                return;
            }
        };
        let Some(channel) = self.channels.get(&(message.channel, link.clone())) else { return };
        for place in &channel.bots {
            if bot_at(fleet, *place).echoed(message, probe, canary) {
                touch(fleet, *place);
            }
        }
    }
}

/// A deletion names no author, and no parent if it is in a thread, so each bot of the link is asked.
pub(super) fn deleted(
    link: &LinkName,
    channel: ChannelId,
    message: MessageId,
    fleet: &mut Fleet,
    canary: &mut Canary,
) {
    for service in fleet.services_mut() {
        let bots = service.bots_mut().iter_mut().filter(|bot| bot.settings().link.name == *link);
        if bots.fold(false, |any, bot| bot.deleted(channel, message, canary) | any) {
            service.touch();
        }
    }
}
