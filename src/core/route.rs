//! Finds the bots that a message or a receipt concerns. Most concern none, and cost one look-up.

use std::collections::BTreeMap;

use super::fleet::Fleet;
use super::link::{Twin, armed_tag};
use super::pages::Trouble;
use super::plan::MOST_SKIPPED;
use super::{Alert, AlertKind, ChannelId, Core, Message, MessageId, Receipt, UserId};

#[derive(Debug, Default)]
pub(super) struct Routes {
    /// Where each watched account is in the fleet. One may be watched in several channels.
    places: BTreeMap<UserId, Vec<(usize, usize)>>,
    /// In each probe channel, the latest message, and its author if that is another bot.
    speakers: BTreeMap<ChannelId, (MessageId, Option<UserId>)>,
}

impl Routes {
    pub fn of(fleet: &Fleet) -> Self {
        let mut routes = Self::default();
        for (at, service) in fleet.services.iter().enumerate() {
            for (index, bot) in service.bots.iter().enumerate() {
                routes.places.entry(bot.settings.user).or_default().push((at, index));
                routes.speakers.insert(bot.settings.channel, (MessageId(0), None));
            }
        }
        routes
    }

    fn places(&self, user: UserId) -> impl Iterator<Item = (usize, usize)> {
        self.places.get(&user).into_iter().flatten().copied()
    }

    /// Notes who spoke last, and returns whether this message follows one by a different bot.
    fn follows_a_bot(&mut self, message: &Message) -> bool {
        let channel = message.parent.unwrap_or(message.channel);
        let Some(last) = self.speakers.get_mut(&channel).filter(|(id, _)| *id < message.id) else {
            return false;
        };
        let (_, before) =
            std::mem::replace(last, (message.id, message.automated.then_some(message.author)));
        before.is_some_and(|before| before != message.author)
    }
}

impl Core {
    pub(super) fn route_message(&mut self, message: &Message) {
        if Some(message.author) == self.canary.user {
            return self.heard_ourselves(message);
        }
        let after_a_bot = self.routes.follows_a_bot(message);
        for (at, index) in self.routes.places(message.author) {
            // Its answers to the probes of another channel are no real output.
            let elsewhere = self.routes.places(message.author).any(|(other, other_index)| {
                (other, other_index) != (at, index)
                    && self.fleet.services[other].bots[other_index].is_in_probe_channel(message)
            });
            if !elsewhere {
                self.fleet.services[at].touch().bots[index].wrote(
                    message,
                    after_a_bot,
                    &mut self.canary,
                );
            }
        }
        let mentioned = message.mentions.iter().filter(|user| **user != message.author);
        for (at, index) in mentioned.flat_map(|user| self.routes.places(*user)) {
            let service = self.fleet.services[at].touch();
            let in_grace = service.memory.restart.is_some();
            service.bots[index].mentioned(message, in_grace, &mut self.canary);
        }
    }

    pub(super) fn route_receipt(&mut self, receipt: &Receipt) {
        for (at, index) in self.routes.places(receipt.user) {
            if let Some(probe) = &mut self.fleet.services[at].bots[index].open {
                probe.note(receipt, self.canary.now);
            }
        }
    }

    /// A message from our own account: the echo of a probe, or a probe that we did not send.
    fn heard_ourselves(&mut self, message: &Message) {
        if message.edited.is_some() {
            return;
        }
        if let Some(tag) =
            message.nonce.as_deref().and_then(armed_tag).filter(|tag| *tag != self.canary.tag)
        {
            return self.heard_rival(tag, message);
        }
        let ours = message.nonce.as_deref().and_then(|nonce| nonce.strip_prefix(&self.canary.tag));
        let serial = ours.and_then(|rest| rest.strip_prefix('-')?.parse::<u64>().ok());
        for service in &mut self.fleet.services {
            let mut recognised = false;
            for bot in &mut service.bots {
                let Some(probe) = bot.open.as_mut().filter(|it| it.channel == message.channel)
                else {
                    continue;
                };
                // The echo may outrun the response to the post, or be all that we get of it.
                if serial == Some(probe.id.0) {
                    probe.mark_posted(message.id, self.canary.now);
                    probe.echo(message.id);
                    bot.close_if_answered(&mut self.canary);
                    recognised = true;
                } else if serial.is_none() {
                    probe.echo(message.id);
                }
            }
            if recognised {
                service.touch();
            }
        }
    }

    /// One stray probe may be the last of our own previous process. Two for one bot are a twin's.
    fn heard_rival(&mut self, tag: &str, message: &Message) {
        for (at, index) in message.mentions.iter().flat_map(|user| self.routes.places(*user)) {
            let bot = &mut self.fleet.services[at].bots[index];
            let earlier = bot.rival_probe.replace((tag.into(), message.id));
            if earlier.is_none_or(|(earlier, id)| *earlier != *tag || id == message.id) {
                continue;
            }
            let settings = &bot.settings;
            let longest_gap = settings.schedule.gap().saturating_mul(MOST_SKIPPED + 1);
            let quiet = longest_gap.saturating_add(settings.timeout).saturating_add(settings.retry);
            let quiet = self.canary.twin.as_ref().map_or(quiet, |twin| twin.quiet.min(quiet));
            self.canary.twin = Some(Twin { last_seen: self.canary.now, quiet });

            let text = "Probes that this canary did not send keep coming from its account. Two \
                        canaries would double every restart, so this one only observes until they \
                        stop. Stop one of the two, or give each a bot account of its own.";
            let mut alert = Alert::new(AlertKind::Twin, "Another canary uses the same token", text);
            alert.channel = Some(message.channel);
            self.canary.page(Trouble::Twin, alert.page(""));
        }
    }
}
