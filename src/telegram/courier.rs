//! Takes probes and pings to the bots, in a form that Telegram delivers from one bot to another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use frankenstein::methods::{DeleteMessageParams, SendMessageParams};
use frankenstein::types::{LinkPreviewOptions, ReplyParameters};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::anchors::Anchors;
use super::audit::Hearing;
use super::stamps::{Stamps, within};
use super::update::{self, Written};
use super::{Api, Error, Identity, Priority, Sent, is_on, number};
use crate::clock;
use crate::core::{
    BotSettings, ChannelId, HOUR, MINUTE, Mention, Message, MessageId, MessageRef, PONG, PingOrder,
    Stamp, Time, UserId,
};

/// What reaches a bot that has no message to reply to, before its `@name`.
pub(super) const COMMAND: &str = "/canary";
/// OpenClaw notes that it has heard this, and starts no turn.
const NUDGE: &str = "/whoami";

/// Its clones share what they know.
#[derive(Clone)]
pub struct Courier {
    pub api: Api,
    state: Arc<Mutex<State>>,
    pub(super) hearing: watch::Sender<Hearing>,
}

#[derive(Default)]
pub(super) struct State {
    pub me: Option<Identity>,
    pub bots: BTreeMap<UserId, Watched>,
    /// Every group that the settings name.
    pub named: BTreeSet<ChannelId>,
    pub anchors: Anchors,
    /// By bot and probe group, the latest probe, if it went as a command.
    pub commanded: BTreeMap<(UserId, ChannelId), Commanded>,
    /// Those whose ping still stands. What they write now is about to be erased.
    pinged: BTreeMap<(UserId, ChannelId), Option<MessageId>>,
    /// The anchors as they were last handed to the store, and when they are due there again.
    saved: Anchors,
    save_at: Option<Instant>,
    stamps: Stamps,
}

pub(super) struct Watched {
    name: Arc<str>,
    pub account: Option<UserId>,
    groups: BTreeSet<ChannelId>,
}

pub(super) struct Commanded {
    probe: Mention,
    /// Until when what the bot writes is taken to respond to the command.
    open_until: Instant,
    /// Whether the bot has said that it knows no such command.
    pub was_refused: bool,
}

/// What follows from a message.
pub(super) enum Taken {
    Message(Message),
    /// It only refuses the command, so this is to be sent again, as a reply to it.
    Again(Mention),
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Probe,
    Ping,
    Other,
}

impl Courier {
    pub fn new(api: Api, anchors: Anchors) -> Self {
        let state = State { saved: anchors.clone(), anchors, ..State::default() };
        Self { api, state: Arc::new(Mutex::new(state)), hearing: watch::Sender::default() }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the bots that are watched from now on.
    pub fn name(&self, bots: &[Arc<BotSettings>]) {
        let mut state = self.state();
        let before = std::mem::take(&mut state.bots);
        state.named.clear();
        for bot in bots.iter().filter(|bot| is_on(bot)) {
            let account = bot.account.or(before.get(&bot.user).and_then(|it| it.account));
            let new = Watched { name: bot.mention.clone(), account, groups: BTreeSet::new() };
            state.bots.entry(bot.user).or_insert(new).groups.insert(bot.channel);
            let posts = bot.posts.iter().map(|post| post.channel);
            state.named.extend(bot.watch.iter().flatten().copied().chain(posts));
            state.named.insert(bot.channel);
        }
    }

    /// The anchors, if the store should have them now. Old ones serve as well as new ones, so each
    /// answer need not cost a write.
    pub fn anchors_to_save(&self, is_last_chance: bool) -> Option<Anchors> {
        let (mut state, now) = (self.state(), Instant::now());
        let is_due = is_last_chance || state.save_at.is_none_or(|at| at <= now);
        (is_due && state.anchors != state.saved).then(|| {
            (state.saved, state.save_at) = (state.anchors.clone(), Some(now + HOUR));
            state.saved.clone()
        })
    }

    pub async fn probe(&self, probe: &Mention) -> Result<Stamp, Error> {
        self.address(probe, Kind::Probe).await
    }

    pub async fn say(&self, mention: &Mention) -> Result<Stamp, Error> {
        self.address(mention, Kind::Other).await
    }

    pub async fn ping(&self, order: &PingOrder) -> Result<Stamp, Error> {
        let Mention { bot, channel, .. } = order.mention;
        self.state().pinged.insert((bot, channel), None);
        let sent = if order.nudge.is_some() {
            let text = format!("{NUDGE}{}", self.name_of(bot));
            self.send(quiet(channel, text, None), Priority::Idle).await.map(|(stamp, _)| stamp)
        } else {
            self.address(&order.mention, Kind::Ping).await
        };
        match &sent {
            Ok(stamp) => self.state().pinged.insert((bot, channel), Some(stamp.id)),
            Err(_) => self.state().pinged.remove(&(bot, channel)),
        };
        sent
    }

    pub async fn erase(&self, MessageRef { channel, message }: MessageRef) -> Result<(), Error> {
        self.forget(channel, message);
        self.state().pinged.retain(|(_, group), ping| (*group, *ping) != (channel, Some(message)));
        let params =
            DeleteMessageParams::builder().chat_id(number(channel)).message_id(id(message)).build();
        self.api.call::<Value>("deleteMessage", &params, Priority::Idle).await.map(drop)
    }

    /// Replies to a person, whom Telegram notifies of that.
    pub async fn reply(&self, to: MessageRef, text: &str) -> Result<(), Error> {
        // A bot's name may look like a link or a mention, and must not become one.
        let text = text.replace('@', "@\u{200b}");
        let params = quiet(to.channel, text, Some(to.message));
        let params = SendMessageParams { disable_notification: None, ..params };
        self.send(params, Priority::Normal).await.map(drop)
    }

    fn name_of(&self, bot: UserId) -> Arc<str> {
        self.state().bots.get(&bot).map(|it| it.name.clone()).unwrap_or_default()
    }

    fn forget(&self, group: ChannelId, message: MessageId) {
        let (group, mut state) = (self.api.current(group), self.state());
        if state.anchors.forget(group, message) {
            state.save_at = None;
        }
    }

    /// Each text holds the bot's `@name`, so none can pass for a verdict such as `no abcde`.
    async fn address(&self, mention: &Mention, kind: Kind) -> Result<Stamp, Error> {
        let Mention { bot, channel, ref text, .. } = *mention;
        let priority = if kind == Kind::Ping { Priority::Idle } else { Priority::Urgent };
        if kind == Kind::Probe {
            self.state().commanded.remove(&(bot, channel));
            self.state().pinged.remove(&(bot, channel));
        }
        loop {
            let group = self.api.current(channel);
            let Some(anchor) = self.state().anchors.latest(bot, group) else { break };
            match self.send(quiet(channel, text.clone(), Some(anchor)), priority).await {
                Ok((stamp, replied)) if replied.is_none_or(|it| it == bot) => return Ok(stamp),
                // The id now stands for somebody else's message.
                Ok((stray, _)) => drop(self.erase(MessageRef { channel, message: stray.id }).await),
                Err(error) if error.says("repl") && !error.is_passing() => {}
                Err(error) => return Err(error),
            }
            self.forget(channel, anchor);
            self.migrated(group);
        }
        // A bot that answers pings may well drop one in this form, and would seem deaf.
        if kind == Kind::Ping {
            return Err(Error::NoAnchor);
        }
        if kind == Kind::Probe {
            let (probe, open_until) = (mention.clone(), Instant::now() + MINUTE);
            let commanded = Commanded { probe, open_until, was_refused: false };
            self.state().commanded.insert((bot, channel), commanded);
        }
        let name = self.name_of(bot);
        let rest = text.strip_prefix(&format!("{name} ")).unwrap_or(text);
        let command = quiet(channel, format!("{COMMAND}{name} {rest}"), None);
        Ok(self.send(command, priority).await?.0)
    }

    /// Moves what is known of `group` to its new id, if it has one.
    pub(super) fn migrated(&self, group: ChannelId) {
        let new = self.api.current(group);
        if new != group {
            self.state().anchors.migrate(group, new);
        }
    }

    /// Also returns the author of the message that it replies to.
    async fn send(
        &self,
        params: SendMessageParams,
        priority: Priority,
    ) -> Result<(Stamp, Option<UserId>), Error> {
        let json: Value = self.api.call("sendMessage", &params, priority).await?;
        let sent = Sent::deserialize(&json).ok().zip(json["chat"]["id"].as_i64());
        let (sent, group) = sent.ok_or_else(|| Error::Odd("it is no message".to_owned()))?;
        let (id, second) = (MessageId(sent.message_id), update::time(sent.date));
        let created = self.state().stamps.created((super::chat(group), id), second, clock::wall());
        Ok((Stamp { created, id }, update::author(&json["reply_to_message"])))
    }

    /// Learns from any message, however old. Returns the author's number, if that is news.
    pub(super) fn learn(&self, written: &Written) -> Option<UserId> {
        let Message { author, channel, id, ref text, .. } = written.message;
        let mut state = self.state();
        let group = self.as_named(&state, channel);
        let bot = state.bots.get_mut(&author)?;
        let news = (bot.account.replace(written.account) != Some(written.account))
            .then_some(written.account);
        // A reply goes to its anchor's topic, and probes stay out of people's topics.
        if bot.groups.contains(&group)
            && !written.is_in_a_topic
            && !state.pinged.contains_key(&(author, group))
            && text.unmasked().trim() != PONG
        {
            if state.anchors.latest(author, channel).is_none() {
                state.save_at = None;
            }
            state.anchors.add(author, channel, id);
        }
        if written.replies_to_command
            && let Some(seat) = state.anchors.seat(author, channel)
            && !std::mem::replace(&mut seat.takes_commands, true)
        {
            state.save_at = None;
        }
        news
    }

    /// The id by which the settings name a group.
    fn as_named(&self, state: &State, group: ChannelId) -> ChannelId {
        let former = self.api.former(group).filter(|old| state.named.contains(old));
        former.filter(|_| !state.named.contains(&group)).unwrap_or(group)
    }

    /// Takes a fresh message, which `arrived` by our clock.
    pub(super) fn take(&self, mut message: Message, arrived: Time) -> Taken {
        let (state, now) = (&mut *self.state(), Instant::now());
        let group = message.channel;
        message.created = state.stamps.created((group, message.id), message.created, arrived);
        message.edited = message.edited.map(|second| within(second, arrived).max(message.created));
        message.channel = self.as_named(state, group);
        // What a bot writes after somebody else has addressed it is no response to the canary.
        for bot in &message.mentions {
            state.commanded.entry((*bot, message.channel)).and_modify(|it| it.open_until = now);
        }
        if let Some(commanded) = state.commanded.get_mut(&(message.author, message.channel))
            && now < commanded.open_until
            && state.anchors.seat(message.author, group).is_some()
        {
            let words = message.text.unmasked().to_lowercase();
            if words.contains("command") || words.contains(COMMAND) {
                (commanded.was_refused, commanded.open_until) = (true, now);
                return Taken::Again(commanded.probe.clone());
            }
        }
        Taken::Message(message)
    }
}

fn id(message: MessageId) -> i32 {
    message.0.try_into().unwrap_or_default()
}

/// Plain text that notifies nobody.
fn quiet(group: ChannelId, text: String, reply_to: Option<MessageId>) -> SendMessageParams {
    let reply = reply_to.map(|it| ReplyParameters::builder().message_id(id(it)).build());
    SendMessageParams::builder()
        .chat_id(number(group))
        .text(text)
        .maybe_reply_parameters(reply)
        .link_preview_options(LinkPreviewOptions::builder().is_disabled(true).build())
        .disable_notification(true)
        .build()
}
