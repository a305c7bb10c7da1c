//! Reads a message, from the gateway or from history, into the core's [`Message`].

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use snowflake::{GuildId, RoleId, Snowflake};

use super::members::{Glimpse, Members};
use super::model::{Channel, User, lenient};
use crate::core::{ChannelId, Message, MessageId, Time, UserId};
use crate::mask;

/// Discord's own limits on content, embeds and components add up to 14,000 characters.
const LONGEST_TEXT: usize = 64 << 10;
/// The keys of embeds and components that hold their words, in the order in which they are shown.
const WORDS: [&str; 7] = ["title", "description", "content", "label", "name", "value", "text"];
/// The keys that hold more of them.
const PARTS: [&str; 6] = ["author", "fields", "footer", "components", "component", "accessory"];
/// The keys of an embed that hold a picture.
const PICTURES: [&str; 3] = ["image", "thumbnail", "video"];
/// The types of the components that show a gallery and a file.
const MEDIA_COMPONENTS: [u64; 2] = [12, 13];

/// An edit may carry no more than the two ids and what has changed.
#[derive(Debug, Deserialize)]
pub(super) struct WireMessage {
    pub id: MessageId,
    pub channel_id: ChannelId,
    #[serde(default, deserialize_with = "lenient")]
    pub guild_id: Option<GuildId>,
    #[serde(default, deserialize_with = "lenient")]
    pub author: Option<User>,
    #[serde(default, rename = "type")]
    kind: Option<u32>,
    #[serde(default, deserialize_with = "lenient")]
    webhook_id: Option<UserId>,
    #[serde(default, deserialize_with = "lenient")]
    application_id: Option<UserId>,
    /// The thread that was opened on it.
    #[serde(default, deserialize_with = "lenient")]
    pub thread: Option<Channel>,
    #[serde(default, deserialize_with = "lenient")]
    content: String,
    #[serde(default, deserialize_with = "lenient")]
    embeds: Value,
    #[serde(default, deserialize_with = "lenient")]
    components: Value,
    #[serde(default, deserialize_with = "lenient")]
    attachments: Vec<IgnoredAny>,
    #[serde(default, deserialize_with = "lenient")]
    sticker_items: Vec<IgnoredAny>,
    #[serde(default, deserialize_with = "lenient")]
    pub edited_timestamp: Option<Time>,
    #[serde(default, deserialize_with = "lenient")]
    mentions: Vec<Mentioned>,
    #[serde(default, deserialize_with = "lenient")]
    mention_roles: Vec<RoleId>,
    #[serde(default, deserialize_with = "lenient")]
    nonce: Value,
}

#[derive(Debug, Deserialize)]
struct Mentioned {
    id: UserId,
    #[serde(default, deserialize_with = "lenient")]
    bot: bool,
    /// Only on the gateway.
    #[serde(default, deserialize_with = "lenient")]
    member: Option<Glimpse>,
}

impl WireMessage {
    /// Its author. A webhook that an application owns speaks for that application's bot, which has
    /// the same id.
    pub fn speaker(&self) -> Option<UserId> {
        let author = self.author.as_ref()?.id;
        Some(self.application_id.filter(|_| self.webhook_id == Some(author)).unwrap_or(author))
    }

    pub fn is_reply(&self) -> bool {
        self.kind == Some(19)
    }

    fn has_media(&self) -> bool {
        !self.attachments.is_empty()
            || !self.sticker_items.is_empty()
            || items(&self.embeds).iter().any(is_only_a_picture)
            || items(&self.components).iter().any(holds_media)
    }

    /// Hands over what it says of the bots that it mentions.
    pub fn tell(&mut self, guild: GuildId, members: &Members) {
        for user in self.mentions.iter_mut().filter(|user| user.bot) {
            if let Some(glimpse) = user.member.take() {
                members.note((guild, user.id), self.id, glimpse);
            }
        }
    }

    /// `None` unless it is a plain message or a reply, with an author. The other types are
    /// Discord's own notices, which carry a bot as their author and may repeat a probe's text.
    pub fn into_speech(
        self,
        parent: Option<ChannelId>,
        bot_of: impl Fn(RoleId) -> Option<UserId>,
    ) -> Option<Message> {
        let speaker = self.speaker()?;
        let has_media = self.has_media();
        let author = self.author.filter(|_| matches!(self.kind, None | Some(0 | 19)))?;
        let mut text = self.content;
        append_words(&self.embeds, &mut text);
        append_words(&self.components, &mut text);
        text.truncate(mask::head(&text, LONGEST_TEXT).len());
        let users = self.mentions.into_iter().map(|user| user.id);
        let bots = self.mention_roles.into_iter().filter_map(bot_of);
        let mut mentions: Vec<_> = users.chain(bots).collect();
        mentions.sort_unstable();
        mentions.dedup();
        Some(Message {
            id: self.id,
            channel: self.channel_id,
            parent,
            thread_of: Some(snowflake::start_of(self.channel_id)),
            author: speaker,
            automated: author.bot || self.webhook_id.is_some(),
            text: mask::said(text),
            has_media,
            created: self.id.created(),
            edited: self.edited_timestamp,
            mentions,
            nonce: match self.nonce {
                Value::String(nonce) => Some(nonce),
                Value::Number(nonce) => Some(nonce.to_string()),
                _ => None,
            },
        })
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// An embed of any other type than `rich` is Discord's preview of a link, in a web page's words.
fn is_preview(embed: &Value) -> bool {
    embed["type"].as_str().is_some_and(|kind| kind != "rich")
}

/// A picture beside words does not count, since errors often come with an icon.
fn is_only_a_picture(embed: &Value) -> bool {
    if is_preview(embed) || !PICTURES.iter().any(|key| embed[*key].is_object()) {
        return false;
    }
    let mut words = String::new();
    append_words(embed, &mut words);
    words.is_empty()
}

fn holds_media(component: &Value) -> bool {
    component["type"].as_u64().is_some_and(|kind| MEDIA_COMPONENTS.contains(&kind))
        || items(&component["components"]).iter().any(holds_media)
}

/// The JSON parser refuses more than 128 levels, which bounds this recursion.
fn append_words(part: &Value, text: &mut String) {
    match part {
        Value::Array(parts) => parts.iter().for_each(|part| append_words(part, text)),
        Value::Object(_) if is_preview(part) => {}
        Value::Object(fields) => {
            let words = WORDS.iter().filter_map(|key| fields.get(*key)?.as_str());
            for words in words.filter(|words| !words.is_empty()) {
                if !text.is_empty() {
                    text.push('\n');
                }
                text.push_str(words);
            }
            let parts = PARTS.iter().filter_map(|key| fields.get(*key));
            parts.for_each(|part| append_words(part, text));
        }
        _ => {}
    }
}
