//! Discord, as far as the core can tell: messages, history, and a gateway that may misbehave. It
//! plays any other link of the settings too, and then tells only what that link can.

use std::collections::VecDeque;
use std::time::Duration;

use botcanary::core::{
    ChannelId, Event, LinkEvent, LinkName, LinkSettings, Message, MessageId, Receipt, Said, Search,
    UserId,
};
use snowflake::Snowflake;

use super::{CANARY, OWNER, World, time};

/// A text that is posted as a picture.
pub(super) const PICTURE: &str = "[picture]";

#[derive(Default)]
pub struct Discord {
    /// Nothing works, for the canary or the bots.
    pub down: bool,
    /// The shares of gateway events that are lost, repeated and delayed past others.
    pub lost: f64,
    pub repeated: f64,
    pub delayed: f64,
    /// Bots that may not write in their probe channel.
    pub barred: Vec<UserId>,
    /// The canary lacks Read Message History.
    pub hides_history: bool,
    /// A link that the canary has lost, while the others work.
    cut_off: Option<LinkName>,
    connected: bool,
    /// While the canary resumes: the events to be replayed.
    missed: Option<Vec<Event>>,
    history: VecDeque<Message>,
    serial: u64,
}

impl Discord {
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.history.iter()
    }

    pub fn last_message(&self) -> &Message {
        self.history.back().unwrap()
    }
}

impl World {
    /// Creates a message, and sends it to the canary and to the bot that it mentions.
    pub fn post(
        &mut self,
        author: UserId,
        channel: ChannelId,
        text: &str,
        mention: Option<UserId>,
        nonce: Option<String>,
    ) -> Message {
        self.discord.serial += 1;
        let message = Message {
            id: MessageId(MessageId::first_at(self.now).0 + self.discord.serial % (1 << 22)),
            channel,
            parent: None,
            thread_of: Some(snowflake::start_of(channel)),
            author,
            automated: author == CANARY || self.agents.iter().any(|agent| agent.user == author),
            text: Said::harmless(&text.replace(PICTURE, "")),
            has_media: text == PICTURE,
            created: self.now,
            edited: None,
            mentions: mention.into_iter().collect(),
            nonce,
        };
        if self.discord.down {
            return message;
        }
        if self.discord.history.len() == 500 {
            self.discord.history.pop_front();
        }
        self.discord.history.push_back(message.clone());
        if author != CANARY || self.link_of(channel).tells.echo {
            self.dispatch(channel, LinkEvent::Message(message.clone()));
        }
        let heard_by = mention.filter(|user| !self.discord.barred.contains(user));
        if let Some(index) = self.agents.iter().position(|agent| Some(agent.user) == heard_by) {
            let message = message.clone();
            self.after(time("100ms"), move |world| world.hear(index, &message));
        }
        message
    }

    pub fn delete(&mut self, channel: ChannelId, message: MessageId) {
        if let Some(at) = self.discord.history.iter().rposition(|it| it.id == message) {
            self.discord.history.remove(at);
        }
        self.dispatch(channel, LinkEvent::Deleted { channel, message });
    }

    pub fn owner_mentions(&mut self, name: &str, channel: ChannelId) -> MessageId {
        let bot = self.agents[self.index(name)].user;
        self.post(OWNER, channel, "a secret question", Some(bot), None).id
    }

    pub fn types(&mut self, user: UserId, channel: ChannelId) {
        if self.link_of(channel).tells.typing {
            let thread_of = Some(snowflake::start_of(channel));
            self.dispatch(
                channel,
                LinkEvent::Receipt(Receipt {
                    user,
                    channel,
                    thread_of,
                    message: None,
                    is_pong: false,
                }),
            );
        }
    }

    /// A channel belongs to the link of the bots that are probed in it, or else to the first.
    fn link_of(&self, channel: ChannelId) -> &LinkSettings {
        let first = &self.settings.links[0];
        let others = self.settings.bots.iter().filter(|bot| bot.link.name != first.name);
        others.into_iter().find(|bot| bot.channel == channel).map_or(first, |bot| &bot.link)
    }

    pub fn tell_of_each_link(&mut self, event: LinkEvent) {
        for link in self.settings.links.clone() {
            self.tell(Event::Link(link.name.clone(), event.clone()));
        }
    }

    pub fn dispatch(&mut self, channel: ChannelId, event: LinkEvent) {
        let link = self.link_of(channel).name.clone();
        if self.discord.cut_off.as_ref() == Some(&link)
            || self.discord.down
            || self.rng.f64() < self.discord.lost
        {
            return;
        }
        if self.rng.f64() < self.discord.repeated {
            self.dispatch(channel, event.clone());
        }
        let event = Event::Link(link, event);
        let delay = if self.rng.f64() < self.discord.delayed { self.rng.u64(..8_000) } else { 40 };
        self.after(Duration::from_millis(delay), |world| match &mut world.discord.missed {
            Some(missed) => missed.push(event),
            None if world.discord.connected => world.tell(event),
            None => {}
        });
    }

    pub(super) fn audit(
        &self,
        bot: UserId,
        channel: ChannelId,
        probe: MessageId,
    ) -> Result<Vec<Message>, String> {
        if self.discord.down {
            return Err("the history could not be read: HTTP 520".to_owned());
        }
        if self.discord.barred.contains(&bot) {
            return Err("the bot may not write in the channel".to_owned());
        }
        if !self.link_of(channel).tells.history {
            return Ok(Vec::new());
        }
        let here =
            |it: &&Message| it.id >= probe && [channel, probe.thread()].contains(&it.channel);
        Ok(self
            .discord
            .history
            .iter()
            .filter(here)
            .filter(|_| !self.discord.hides_history)
            .cloned()
            .collect())
    }

    pub(super) fn search(&self, order: &Search) -> Result<Vec<Message>, String> {
        assert!(self.link_of(order.channel).tells.history, "a search on a link without a history");
        if self.discord.down || self.discord.hides_history {
            return Err("the history could not be read".to_owned());
        }
        let is_asked_for = |it: &&Message| {
            (it.author, it.channel) == (order.bot, order.channel) && it.created >= order.since
        };
        Ok(self.discord.history.iter().filter(is_asked_for).cloned().collect())
    }

    /// The canary tries to begin a session, until it can.
    pub(super) fn connect(&mut self) {
        let process = self.process;
        self.after(time("1s"), move |world| {
            if world.process != process || world.discord.connected || world.core.is_none() {
            } else if world.discord.down {
                world.tell_of_each_link(LinkEvent::Lost { reason: "HTTP 520".to_owned() });
                world.after(time("30s"), World::connect);
            } else {
                (world.discord.connected, world.discord.missed) = (true, None);
                world.truth.sighted(world.now);
                world.tell_of_each_link(LinkEvent::Ready { canary: CANARY });
            }
        });
    }

    pub(super) fn disconnect(&mut self) {
        (self.discord.connected, self.discord.missed) = (false, None);
        self.truth.blinded(self.now);
    }

    /// The session ends, and a new one begins after `length`.
    pub fn cut(&mut self, length: Duration) {
        self.disconnect();
        self.note("the canary loses its session");
        self.tell_of_each_link(LinkEvent::Lost { reason: "close 1006".to_owned() });
        self.after(length, World::connect);
    }

    /// The canary loses this link alone, and begins a new session there after `length`.
    pub fn cut_link(&mut self, link: LinkName, length: Duration) {
        self.discord.cut_off = Some(link.clone());
        self.tell(Event::Link(link.clone(), LinkEvent::Lost { reason: "HTTP 502".to_owned() }));
        self.after(length, |world| {
            world.discord.cut_off = None;
            world.tell(Event::Link(link, LinkEvent::Ready { canary: CANARY }));
        });
    }

    /// The socket closes, and the session is resumed after `length`.
    pub fn blink(&mut self, length: Duration) {
        if !self.discord.connected || self.discord.missed.is_some() {
            return;
        }
        self.discord.missed = Some(Vec::new());
        self.tell_of_each_link(LinkEvent::Lost { reason: "close 1005".to_owned() });
        self.after(length, |world| {
            if let Some(missed) = world.discord.missed.take() {
                missed.into_iter().for_each(|event| world.tell(event));
                world.tell_of_each_link(LinkEvent::Resumed);
            }
        });
    }

    pub fn discord_outage(&mut self, length: Duration) {
        self.note("Discord goes down");
        self.discord.down = true;
        self.cut(Duration::ZERO);
        self.after(length, |world| {
            world.note("Discord is back");
            world.discord.down = false;
        });
    }
}
