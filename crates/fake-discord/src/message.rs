//! Messages, and each channel's history.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::RangeBounds;

use axum::body::Bytes;
use serde_json::Value;
use snowflake::{RoleId, Snowflake};

use super::Refusal;
use botcanary_core::{ChannelId, MessageId, Time, UserId};

pub mod kind {
    pub const PLAIN: u8 = 0;
    pub const PINNED: u8 = 6;
    pub const THREAD_STARTED: u8 = 18;
    pub const REPLY: u8 = 19;
    pub const COMMAND_REPLY: u8 = 20;
}

pub mod flag {
    pub const EPHEMERAL: u64 = 1 << 6;
    pub const LOADING: u64 = 1 << 7;
    pub const COMPONENTS_V2: u64 = 1 << 15;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: MessageId,
    pub channel: ChannelId,
    pub author: UserId,
    /// Set if it came through a webhook, whose id is then its `author`.
    pub webhook: Option<Webhook>,
    /// Discord's message type.
    pub kind: u8,
    pub content: String,
    pub embeds: Vec<Value>,
    pub components: Vec<Value>,
    pub attachments: Vec<Attachment>,
    pub flags: u64,
    pub nonce: Option<Value>,
    pub reply_to: Option<MessageId>,
    /// Whom it mentions now, as far as `allowed_mentions` lets it.
    pub mentions: Mentions,
    /// Who was notified when it was posted. No edit changes this.
    pub pinged: Mentions,
    pub pinned: bool,
    pub edited: Option<Time>,
    pub edits: u32,
    pub(super) edits_when_old: u32,
    pub reactions: BTreeMap<String, BTreeSet<UserId>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Webhook {
    pub application: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mentions {
    pub users: BTreeSet<UserId>,
    pub roles: BTreeSet<RoleId>,
    pub everyone: bool,
}

impl Mentions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attachment {
    pub id: u64,
    pub filename: String,
    pub bytes: Bytes,
}

impl Message {
    pub(super) fn blank(id: u64, channel: ChannelId, author: UserId, kind: u8) -> Self {
        Self {
            id: MessageId(id),
            channel,
            author,
            webhook: None,
            kind,
            content: String::new(),
            embeds: Vec::new(),
            components: Vec::new(),
            attachments: Vec::new(),
            flags: 0,
            nonce: None,
            reply_to: None,
            mentions: Mentions::default(),
            pinged: Mentions::default(),
            pinned: false,
            edited: None,
            edits: 0,
            edits_when_old: 0,
            reactions: BTreeMap::new(),
        }
    }

    /// Whether only the person who used the command can see it.
    pub fn is_ephemeral(&self) -> bool {
        self.flags & flag::EPHEMERAL != 0
    }

    /// Whether it is still Discord's "thinking…" placeholder.
    pub fn is_loading(&self) -> bool {
        self.flags & flag::LOADING != 0
    }

    /// All that a reader sees but buttons: the content, the embeds and the text components.
    pub fn text(&self) -> String {
        let embeds = self.embeds.iter().flat_map(embed_texts).map(|(text, _)| text);
        let parts = [self.content.as_str()].into_iter().chain(embeds).chain(self.displayed());
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// The labels of its buttons.
    pub fn buttons(&self) -> Vec<&str> {
        self.all_components().into_iter().filter_map(|part| part["label"].as_str()).collect()
    }

    /// The text of Components V2.
    pub(super) fn displayed(&self) -> impl Iterator<Item = &str> {
        self.all_components().into_iter().filter_map(|part| part["content"].as_str())
    }

    pub(super) fn all_components(&self) -> Vec<&Value> {
        let mut found = Vec::new();
        let mut waiting: Vec<_> = self.components.iter().rev().collect();
        while let Some(component) = waiting.pop() {
            found.push(component);
            waiting.extend(component.get("accessory"));
            waiting.extend(items(&component["components"]).iter().rev());
        }
        found
    }
}

/// The elements of a JSON array; none if it is anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each text of an embed, with the most characters that Discord allows it.
pub fn embed_texts(embed: &Value) -> impl Iterator<Item = (&str, usize)> {
    let head =
        [(&embed["author"]["name"], 256), (&embed["title"], 256), (&embed["description"], 4096)];
    let fields = items(&embed["fields"]).iter();
    head.into_iter()
        .chain(fields.flat_map(|field| [(&field["name"], 256), (&field["value"], 1024)]))
        .chain([(&embed["footer"]["text"], 2048)])
        .filter_map(|(text, most)| Some((text.as_str()?, most)))
}

#[derive(Default)]
pub struct History {
    channels: HashMap<ChannelId, BTreeMap<MessageId, Message>>,
    nonces: HashMap<(UserId, String), (ChannelId, MessageId)>,
    nonce_order: VecDeque<(UserId, String)>,
}

impl History {
    /// How many messages a channel keeps, and how many nonces are remembered.
    const DEPTH: usize = 5_000;

    /// Returns the id of the old message that made room for it, if one did.
    pub fn insert(&mut self, message: Message) -> Option<MessageId> {
        if let Some(nonce) = &message.nonce {
            let key = (message.author, nonce.to_string());
            self.nonces.insert(key.clone(), (message.channel, message.id));
            self.nonce_order.push_back(key);
            if self.nonce_order.len() > Self::DEPTH {
                self.nonce_order.pop_front().map(|oldest| self.nonces.remove(&oldest));
            }
        }
        let messages = self.channels.entry(message.channel).or_default();
        messages.insert(message.id, message);
        if messages.len() <= Self::DEPTH {
            return None;
        }
        let oldest = messages.values().find(|message| !message.pinned)?.id;
        messages.remove(&oldest);
        self.channels.remove(&oldest.thread());
        Some(oldest)
    }

    pub fn with_nonce(&self, author: UserId, nonce: &Value) -> Option<&Message> {
        let &(channel, id) = self.nonces.get(&(author, nonce.to_string()))?;
        self.get(channel, id).ok()
    }

    pub fn get(&self, channel: ChannelId, id: MessageId) -> Result<&Message, Refusal> {
        self.channels.get(&channel).and_then(|all| all.get(&id)).ok_or_else(unknown)
    }

    pub fn get_mut(&mut self, channel: ChannelId, id: MessageId) -> Result<&mut Message, Refusal> {
        self.channels.get_mut(&channel).and_then(|all| all.get_mut(&id)).ok_or_else(unknown)
    }

    pub fn remove(&mut self, channel: ChannelId, id: MessageId) -> Result<Message, Refusal> {
        self.channels.get_mut(&channel).and_then(|all| all.remove(&id)).ok_or_else(unknown)
    }

    /// The messages that everybody can see, oldest first.
    pub fn visible(
        &self,
        channel: ChannelId,
        ids: impl RangeBounds<MessageId>,
    ) -> impl DoubleEndedIterator<Item = &Message> {
        let range = self.channels.get(&channel).map(|all| all.range(ids));
        range.into_iter().flatten().map(|(_, message)| message).filter(|one| !one.is_ephemeral())
    }
}

fn unknown() -> Refusal {
    Refusal::unknown(10008, "Message")
}
