//! The objects of the Bot API, as JSON.

use serde_json::{Value, json};

use crate::world::{Key, Status, World};
use crate::{Button, Message};

/// The rights that the owner gives an admin, unless they are withheld.
const GIVEN: [&str; 7] = [
    "can_manage_chat",
    "can_delete_messages",
    "can_manage_video_chats",
    "can_restrict_members",
    "can_change_info",
    "can_invite_users",
    "can_pin_messages",
];
const NEVER_GIVEN: [&str; 6] = [
    "can_be_edited",
    "is_anonymous",
    "can_promote_members",
    "can_post_stories",
    "can_edit_stories",
    "can_delete_stories",
];

impl World {
    pub fn user_json(&self, id: i64) -> Value {
        let name = self.name(id);
        json!({"id": id, "is_bot": self.is_bot(id), "first_name": name, "username": name})
    }

    /// It does not tell of the bot-to-bot mode.
    pub fn me_json(&self, bot: i64) -> Value {
        let mut me = self.user_json(bot);
        me["can_join_groups"] = true.into();
        me["can_read_all_group_messages"] = self.bots[&bot].privacy_off.into();
        me["supports_inline_queries"] = false.into();
        me
    }

    pub fn chat_json(&self, key: Key) -> Value {
        if key.is_private() {
            let name = self.name(key.id);
            return json!({"id": key.id, "type": "private", "first_name": name, "username": name});
        }
        let chat = &self.chats[&key];
        let kind = if chat.is_supergroup { "supergroup" } else { "group" };
        json!({"id": key.id, "type": kind, "title": chat.title})
    }

    pub fn full_chat_json(&self, key: Key) -> Value {
        let (chat, mut json) = (&self.chats[&key], self.chat_json(key));
        json["accent_color_id"] = 0.into();
        json["max_reaction_count"] = 11.into();
        json["accepted_gift_types"] = json!({
            "unlimited_gifts": false,
            "limited_gifts": false,
            "unique_gifts": false,
            "premium_subscription": false,
            "gifts_from_channels": false,
        });
        if let Some(pinned) = chat.pinned.iter().max().and_then(|id| chat.message(*id)) {
            json["pinned_message"] = self.bare_json(pinned);
        }
        json
    }

    pub fn member_json(&self, key: Key, id: i64) -> Value {
        let (chat, user) = (&self.chats[&key], self.user_json(id));
        match chat.status(id) {
            Status::Creator => json!({"status": "creator", "user": user, "is_anonymous": false}),
            Status::Member => json!({"status": "member", "user": user}),
            Status::Left => json!({"status": "left", "user": user}),
            Status::Kicked => json!({"status": "kicked", "user": user, "until_date": 0}),
            Status::Admin => {
                let mut admin = json!({"status": "administrator", "user": user});
                for right in GIVEN.into_iter().chain(NEVER_GIVEN) {
                    admin[right] = (GIVEN.contains(&right) && chat.may(id, right)).into();
                }
                admin
            }
        }
    }

    pub fn message_json(&self, message: &Message) -> Value {
        let mut json = self.bare_json(message);
        if let Some(earlier) = self.replied_to(message) {
            json["reply_to_message"] = self.bare_json(earlier);
        }
        json
    }

    /// A message inside another does not show what it replies to.
    pub fn bare_json(&self, message: &Message) -> Value {
        let mut json = json!({
            "message_id": message.id,
            "from": self.user_json(message.from),
            "chat": self.chat_json(message.key),
            "date": message.date,
        });
        if let Some(date) = message.edit_date {
            json["edit_date"] = date.into();
        }
        let mut fields = ("text", "entities");
        if message.file().is_some() {
            fields = ("caption", "caption_entities");
        }
        let id = format!("file{}_{}", message.chat, message.id);
        if let Some(document) = &message.document {
            json["document"] =
                json!({"file_id": id, "file_unique_id": id, "file_size": document.len()});
        }
        if let Some(photo) = &message.photo {
            json["photo"] = json!([{
                "file_id": id,
                "file_unique_id": id,
                "width": 800,
                "height": 400,
                "file_size": photo.len(),
            }]);
        }
        if message.rich {
            json["rich_message"] = json!({"blocks": [{"type": "paragraph", "text": message.text}]});
        } else if !message.text.is_empty() {
            json[fields.0] = message.text.as_str().into();
            if !message.entities.is_empty() {
                json[fields.1] = message.entities.clone().into();
            }
        }
        if !message.buttons.is_empty() {
            let rows = message.buttons.iter().map(|row| row.iter().map(button_json).collect());
            json["reply_markup"] = json!({"inline_keyboard": rows.collect::<Vec<Value>>()});
        }
        json
    }
}

fn button_json(Button { label, data, url }: &Button) -> Value {
    match data {
        Some(data) => json!({"text": label, "callback_data": data}),
        None => json!({"text": label, "url": url}),
    }
}
