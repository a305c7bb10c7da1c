//! Turns the gateway's events into the core's, and remembers the little that this takes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Incoming;
use crate::core::{ChannelId, Event, GuildId, MessageId, Receipt, RoleId, UserId};
use crate::discord::message::WireMessage;
use crate::discord::model::{Channel, Role, User, lenient};

/// How many of each kind of thing are remembered. A server has at most 1,000 active threads.
const REMEMBERED: usize = 2_048;

pub(super) struct Decoder {
    guild: GuildId,
    thread_parents: Newest<ChannelId, ChannelId>,
    role_bots: Newest<RoleId, UserId>,
    /// The authors of bots' messages, for edits that do not name one.
    authors: Newest<MessageId, UserId>,
}

/// A map that forgets its lowest ids, which are the oldest.
struct Newest<K, V>(BTreeMap<K, V>);

impl<K: Ord, V: Copy> Newest<K, V> {
    fn insert(&mut self, key: K, value: V) {
        if self.0.len() >= REMEMBERED && !self.0.contains_key(&key) {
            self.0.pop_first();
        }
        self.0.insert(key, value);
    }

    fn get(&self, key: K) -> Option<V> {
        self.0.get(&key).copied()
    }
}

/// The events that list roles or threads. `GUILD_CREATE` names the server as `id`.
#[derive(Deserialize)]
struct Listing {
    id: Option<GuildId>,
    guild_id: Option<GuildId>,
    #[serde(default, deserialize_with = "lenient")]
    role: Option<Role>,
    #[serde(default, deserialize_with = "lenient")]
    roles: Vec<Role>,
    #[serde(default, deserialize_with = "lenient")]
    threads: Vec<Channel>,
}

#[derive(Deserialize)]
struct WireReceipt {
    guild_id: GuildId,
    user_id: UserId,
    channel_id: ChannelId,
    message_id: Option<MessageId>,
}

impl Decoder {
    pub fn new(guild: GuildId) -> Self {
        Self {
            guild,
            thread_parents: Newest(BTreeMap::new()),
            role_bots: Newest(BTreeMap::new()),
            authors: Newest(BTreeMap::new()),
        }
    }

    /// `None` for an event that is unreadable, of no use to the core, or not from our server.
    pub fn decode(&mut self, name: &str, data: &str) -> Option<Incoming> {
        match name {
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" => self.message(parse(name, data)?),
            "TYPING_START" | "MESSAGE_REACTION_ADD" => {
                let WireReceipt { guild_id, user_id, channel_id, message_id } = parse(name, data)?;
                let receipt = Receipt { user: user_id, channel: channel_id, message: message_id };
                (guild_id == self.guild).then_some(Incoming::Core(Event::Receipt(receipt)))
            }
            "INTERACTION_CREATE" => {
                let interaction: Value = parse(name, data)?;
                let guild = GuildId::deserialize(interaction.get("guild_id")?).ok()?;
                (guild == self.guild).then_some(Incoming::Interaction(interaction))
            }
            "THREAD_CREATE" | "THREAD_UPDATE" => {
                let thread: Channel = parse(name, data)?;
                if thread.guild_id == Some(self.guild) {
                    self.learn(&[], &[thread]);
                }
                None
            }
            "GUILD_CREATE" | "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" | "THREAD_LIST_SYNC" => {
                let mut listing: Listing = parse(name, data)?;
                if listing.guild_id.or(listing.id) == Some(self.guild) {
                    listing.roles.extend(listing.role);
                    self.learn(&listing.roles, &listing.threads);
                }
                None
            }
            _ => None,
        }
    }

    fn message(&mut self, mut wire: WireMessage) -> Option<Incoming> {
        if let Some(id) = self.authors.get(wire.id) {
            wire.author.get_or_insert(User { id, username: String::new(), bot: true });
        } else if wire.guild_id != Some(self.guild) {
            return None;
        }
        let parent = self.thread_parents.get(wire.channel_id);
        let message = wire.into_speech(parent, |role| self.role_bots.get(role))?;
        if message.automated {
            self.authors.insert(message.id, message.author);
        }
        Some(Incoming::Core(Event::Message(message)))
    }

    fn learn(&mut self, roles: &[Role], threads: &[Channel]) {
        for (role, bot) in roles.iter().filter_map(|role| Some((role.id, role.bot()?))) {
            self.role_bots.insert(role, bot);
        }
        for (thread, parent) in threads.iter().filter_map(|it| Some((it.id, it.thread_of()?))) {
            self.thread_parents.insert(thread, parent);
        }
    }
}

fn parse<'a, T: Deserialize<'a>>(name: &str, data: &'a str) -> Option<T> {
    // The parser's error may quote what somebody wrote, so it stays out of the log.
    let unreadable = |_: &_| tracing::debug!(event = name, "skipped an unreadable event");
    serde_json::from_str(data).inspect_err(unreadable).ok()
}
