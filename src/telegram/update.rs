//! Reads one update. Only the fields that are needed are read, so an odd one beside them spoils nothing.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::courier::COMMAND;
use super::{chat, user};
use crate::core::{ChannelId, Message, MessageId, Time, UserId};
use crate::mask;

/// In bytes.
const LONGEST_TEXT: usize = 32 << 10;
const MOST_MENTIONS: usize = 100;
const MEDIA: [&str; 12] = [
    "photo",
    "document",
    "sticker",
    "animation",
    "audio",
    "video",
    "voice",
    "video_note",
    "poll",
    "dice",
    "location",
    "contact",
];

#[derive(Debug)]
pub(crate) enum Update {
    Written(Written),
    /// A button was pressed.
    Press,
    Migration {
        old: ChannelId,
        new: ChannelId,
    },
}

/// A message, new or edited.
#[derive(Debug)]
pub(crate) struct Written {
    /// Its times are whole seconds.
    pub message: Message,
    /// Telegram's number for its author.
    pub account: UserId,
    /// Whether it is in a topic other than General.
    pub is_in_a_topic: bool,
    /// Whether a person has just typed it as a command that may be the canary's.
    pub is_command: bool,
    /// Whether it replies to the [`COMMAND`] with which the canary reaches a bot.
    pub replies_to_command: bool,
}

#[derive(Deserialize)]
struct Account {
    id: u64,
    is_bot: bool,
    username: Option<String>,
}

impl Account {
    fn of(json: &Value) -> Option<Self> {
        Self::deserialize(json).ok()
    }

    fn user(&self) -> UserId {
        self.username.as_deref().filter(|_| self.is_bot).map_or(UserId(self.id), user)
    }
}

/// The core's id for the author of a message.
pub(super) fn author(message: &Value) -> Option<UserId> {
    Some(Account::of(&message["from"])?.user())
}

pub(super) fn time(seconds: u64) -> Time {
    Time::default() + Duration::from_secs(seconds)
}

impl Update {
    /// `None` for one that does not concern the canary, whose username is `own_name`.
    pub fn read(json: &Value, own_name: &str) -> Option<Self> {
        if json["callback_query"].is_object() {
            return Some(Self::Press);
        }
        let message = json.get("message").or(json.get("edited_message"))?;
        let here = chat(message["chat"]["id"].as_i64()?);
        let named = |key: &str| message[key].as_i64().map(chat);
        match (named("migrate_from_chat_id"), named("migrate_to_chat_id")) {
            (Some(old), _) => Some(Self::Migration { old, new: here }),
            (_, Some(new)) => Some(Self::Migration { old: here, new }),
            _ => written(message, here, json.get("message").is_none(), own_name).map(Self::Written),
        }
    }
}

fn written(json: &Value, channel: ChannelId, is_edit: bool, own_name: &str) -> Option<Written> {
    // A message that only one member sees has no id.
    let id = MessageId(json["message_id"].as_u64().filter(|id| *id > 0)?);
    let (from, date) = (Account::of(&json["from"])?, json["date"].as_u64()?);
    let plain = json["text"].as_str().or(json["caption"].as_str());
    let (has_media, rich) = (
        MEDIA.iter().any(|key| json[key].is_object() || json[key].is_array()),
        json.get("rich_message"),
    );
    if plain.is_none() && rich.is_none() && !has_media {
        return None;
    }
    let mut text = plain.unwrap_or_default().to_owned();
    let (mut mentions, mut is_command) = (Vec::new(), false);
    let units = Vec::from_iter(text.encode_utf16());
    let entities = json["entities"].as_array().or(json["caption_entities"].as_array());
    for entity in entities.into_iter().flatten().take(MOST_MENTIONS) {
        let marked = || marked(&units, entity).unwrap_or_default();
        match entity["type"].as_str() {
            Some("mention") => mentions.push(user(&marked())),
            Some("text_mention") => {
                mentions.extend(Account::of(&entity["user"]).map(|it| it.user()))
            }
            Some("bot_command") => {
                let command = marked();
                let target = command.split_once('@').map(|(_, name)| name);
                mentions.extend(target.map(user));
                is_command |= entity["offset"] == 0
                    && target.is_none_or(|name| name.eq_ignore_ascii_case(own_name));
            }
            _ => {}
        }
    }
    if let Some(rich) = rich.filter(|_| plain.is_none()) {
        blocks(rich, &mut text, &mut mentions);
    }
    // Each message of a topic counts as a reply to the notice that opened it.
    let replied = &json["reply_to_message"];
    mentions.extend(author(replied).filter(|_| replied.get("forum_topic_created").is_none()));
    mentions.sort_unstable();
    mentions.dedup();
    mentions.truncate(MOST_MENTIONS);
    text.truncate(mask::head(&text, LONGEST_TEXT).len());
    let message = Message {
        id,
        channel,
        parent: None,
        thread_of: None,
        author: from.user(),
        automated: from.is_bot,
        text: mask::said(text),
        has_media,
        created: time(date),
        edited: is_edit.then(|| time(json["edit_date"].as_u64().unwrap_or(date))),
        mentions,
        nonce: None,
    };
    let is_typed = !from.is_bot && !is_edit && json.get("forward_origin").is_none();
    Some(Written {
        message,
        account: UserId(from.id),
        is_in_a_topic: json["is_topic_message"] == true,
        is_command: is_command && is_typed,
        replies_to_command: author(replied) == Some(user(own_name))
            && replied["text"].as_str().is_some_and(|text| text.starts_with(COMMAND)),
    })
}

/// Telegram counts in UTF-16.
fn marked(units: &[u16], entity: &Value) -> Option<String> {
    let count = |key: &str| usize::try_from(entity[key].as_u64()?).ok();
    String::from_utf16(units.get(count("offset")?..)?.get(..count("length")?)?).ok()
}

/// Gathers the words of a rich message, a line for each block. A model's thinking is no answer.
fn blocks(json: &Value, text: &mut String, mentions: &mut Vec<UserId>) {
    match json {
        Value::Array(all) => all.iter().for_each(|it| blocks(it, text, mentions)),
        Value::Object(fields) if json["type"] != "thinking" => {
            for (key, value) in fields {
                if ["text", "summary", "expression", "credit"].contains(&key.as_str()) {
                    if !text.is_empty() {
                        text.push('\n');
                    }
                    inline(value, text, mentions);
                } else {
                    blocks(value, text, mentions);
                }
            }
        }
        _ => {}
    }
}

fn inline(json: &Value, text: &mut String, mentions: &mut Vec<UserId>) {
    match json {
        Value::String(words) => text.push_str(words),
        Value::Array(all) => all.iter().for_each(|it| inline(it, text, mentions)),
        Value::Object(fields) => {
            mentions.extend(json["username"].as_str().map(user));
            mentions.extend(Account::of(&json["user"]).map(|it| it.user()));
            if let Some(inner) = fields.get("text").or(fields.get("expression")) {
                inline(inner, text, mentions);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A message by a person, with `fields` laid over it.
    fn read(fields: Value) -> Option<Written> {
        let mut message = json!({
            "message_id": 7, "date": 1_000, "chat": {"id": -5}, "from": {"id": 501, "is_bot": false},
        });
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        match Update::read(&json!({"update_id": 1, "message": message}), "canary_bot")? {
            Update::Written(written) => Some(written),
            other => panic!("{other:?}"),
        }
    }

    fn entity(kind: &str, offset: u64, length: u64) -> Value {
        json!([{"type": kind, "offset": offset, "length": length}])
    }

    #[test]
    fn a_bot_is_addressed_by_its_name_by_a_command_or_by_a_reply_but_not_by_its_topic() {
        let ceo = json!({"id": 9, "is_bot": true, "username": "CEO_bot"});
        for fields in [
            json!({"text": "🐤 @ceo_bot hi", "entities": entity("mention", 3, 8)}),
            json!({"photo": [], "caption": "@Ceo_Bot", "caption_entities": entity("mention", 0, 8)}),
            json!({"text": "/new@ceo_bot", "entities": entity("bot_command", 0, 12)}),
            json!({"text": "and?", "reply_to_message": {"from": ceo}}),
        ] {
            let written = read(fields.clone()).unwrap();
            assert_eq!(written.message.mentions, [user("ceo_bot")], "{fields}");
            assert!(!written.is_command);
        }
        let opening = json!({"from": ceo, "forum_topic_created": {}});
        assert_eq!(
            read(json!({"text": "hi", "reply_to_message": opening})).unwrap().message.mentions,
            []
        );
    }

    #[test]
    fn only_what_a_person_types_at_the_start_is_a_command() {
        let command = |text: &str, offset, more: Value| {
            let length = text.len() as u64 - offset;
            let mut fields =
                json!({"text": text, "entities": entity("bot_command", offset, length)});
            fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            read(fields).unwrap().is_command
        };
        assert!(command("/status", 0, json!({})) && command("/status@Canary_bot", 0, json!({})));
        assert!(!command("try /restart", 4, json!({})));
        assert!(!command("/restart", 0, json!({"forward_origin": {}})));
        assert!(!command("/restart", 0, json!({"from": {"id": 9, "is_bot": true}})));
    }

    #[test]
    fn a_rich_message_is_read_as_it_shows() {
        let code = json!(["K7", {"type": "bold", "text": {"type": "code", "text": "Q4XD"}}]);
        let rich = json!({"blocks": [
            {"type": "thinking", "text": "hm"},
            {"type": "paragraph", "text": code},
            {"type": "list", "items": [{"blocks": [{"type": "pre", "text": "two", "language": "sh"}]}]},
        ]});
        assert_eq!(
            read(json!({"rich_message": rich})).unwrap().message.text.unmasked(),
            "K7Q4XD\ntwo"
        );
    }

    #[test]
    fn telegrams_own_notices_are_no_messages() {
        assert!(read(json!({"new_chat_members": [{"id": 9}]})).is_none());
        assert!(read(json!({"sticker": {}})).unwrap().message.has_media);
    }
}
