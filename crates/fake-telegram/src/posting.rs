//! Sending, editing, deleting and pinning.

use axum::body::Bytes;
use serde_json::Value;

use crate::text::{Text, units};
use crate::world::{Key, World, now};
use crate::{Button, Message, Refusal};

const LONGEST_TEXT: usize = 4_096;
const LONGEST_CAPTION: usize = 1_024;
const LONGEST_RICH: usize = 32_768;
const LARGEST_PHOTO: usize = 10 << 20;
const DELETABLE_SECONDS: u64 = 48 * 3_600;
/// How many messages are kept for each chat.
const DEPTH: usize = 20_000;

/// What a message holds.
#[derive(Default)]
pub struct Content {
    pub text: Text,
    pub buttons: Vec<Vec<Button>>,
    pub photo: Option<Bytes>,
    pub document: Option<Bytes>,
    pub rich: bool,
}

impl Content {
    pub fn words(text: &str) -> Self {
        Self { text: Text::plain(text), ..Self::default() }
    }

    pub fn of(message: &Message) -> Self {
        let Message { text: plain, entities, buttons, photo, document, rich, .. } = message.clone();
        Self { text: Text { plain, entities }, buttons, photo, document, rich }
    }

    fn check(&self) -> Result<(), Refusal> {
        let length = units(&self.text.plain);
        Err(Refusal::bad(match self.photo.as_ref().or(self.document.as_ref()) {
            Some(file) if file.is_empty() => "file must be non-empty",
            Some(file) if self.photo.is_some() && file.len() > LARGEST_PHOTO => {
                "file is too big for a photo"
            }
            Some(_) if length > LONGEST_CAPTION => "message caption is too long",
            None if length == 0 => "message text is empty",
            None if length > if self.rich { LONGEST_RICH } else { LONGEST_TEXT } => {
                "message is too long"
            }
            _ => return Ok(()),
        }))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub reply_to: Option<i64>,
    /// It is sent even if the message that it replies to is gone.
    pub reply_is_optional: bool,
    pub silent: bool,
}

impl Manner {
    pub fn reply(to: i64) -> Self {
        Self { reply_to: Some(to), ..Self::default() }
    }
}

impl World {
    pub fn post(
        &mut self,
        from: i64,
        key: Key,
        content: Content,
        manner: Manner,
    ) -> Result<Message, Refusal> {
        let chat = self.enter(from, key)?;
        let reply_to = manner.reply_to.filter(|id| chat.message(*id).is_some());
        if reply_to != manner.reply_to && !manner.reply_is_optional {
            return Err(Refusal::bad("message to be replied not found"));
        }
        content.check()?;
        let Content { text: Text { plain: text, entities }, buttons, photo, document, rich } =
            content;
        let chat = self.chat(key);
        let message = Message {
            chat: key.id,
            id: chat.next_id(),
            from,
            text,
            entities,
            reply_to,
            buttons,
            photo,
            document,
            rich,
            silent: manner.silent,
            edits: 0,
            deleted: false,
            date: now(),
            edit_date: None,
            key,
        };
        chat.messages.insert(message.id, message.clone());
        if chat.messages.len() > DEPTH {
            chat.messages.pop_first();
        }
        self.deliver("message", &message);
        Ok(message)
    }

    /// `change` is given the message as it is, and says what it is to hold.
    pub fn edit(
        &mut self,
        user: i64,
        key: Key,
        id: i64,
        change: impl FnOnce(&Message) -> Result<Content, Refusal>,
    ) -> Result<Message, Refusal> {
        let chat = self.enter(user, key)?;
        let old = chat.message(id).ok_or(Refusal::bad("message to edit not found"))?;
        if old.from != user {
            return Err(Refusal::bad("message can't be edited"));
        }
        let content = change(old)?;
        content.check()?;
        let Content { text: Text { plain: text, entities }, buttons, photo, document, rich } =
            content;
        let mut new = Message { text, entities, buttons, photo, document, rich, ..old.clone() };
        if new == *old {
            return Err(Refusal::bad(
                "message is not modified: specified new message content and reply markup are \
                 exactly the same as a current content and reply markup of the message",
            ));
        }
        new.edits += 1;
        new.edit_date = Some(now());
        self.chat(key).messages.insert(id, new.clone());
        self.deliver("edited_message", &new);
        Ok(new)
    }

    /// No bot is told of it.
    pub fn delete(&mut self, user: i64, key: Key, id: i64) -> Result<(), Refusal> {
        let chat = self.enter(user, key)?;
        let message = chat.message(id).ok_or(Refusal::bad("message to delete not found"))?;
        let may = message.from == user || key.is_private() || chat.may(user, "can_delete_messages");
        let is_old = self.is_bot(user) && message.date + DELETABLE_SECONDS <= now();
        if !may || is_old {
            return Err(Refusal::bad("message can't be deleted"));
        }
        let chat = self.chat(key);
        chat.messages.entry(id).and_modify(|message| message.deleted = true);
        chat.pinned.retain(|pinned| *pinned != id);
        Ok(())
    }

    pub fn pin(&mut self, user: i64, key: Key, id: i64) -> Result<(), Refusal> {
        self.may_pin(user, key)?;
        let message = self.chats[&key].message(id);
        let json = self.bare_json(message.ok_or(Refusal::bad("message to pin not found"))?);
        if !self.chats[&key].pinned.contains(&id) {
            self.chat(key).pinned.push(id);
            self.announce(key, user, "pinned_message", json);
        }
        Ok(())
    }

    /// Without an id, it unpins the latest message that is pinned.
    pub fn unpin(&mut self, user: i64, key: Key, id: &Value) -> Result<(), Refusal> {
        self.may_pin(user, key)?;
        let pinned = &mut self.chat(key).pinned;
        let id = id.as_i64().or(pinned.iter().max().copied());
        pinned.retain(|pinned| Some(*pinned) != id);
        Ok(())
    }

    fn may_pin(&self, user: i64, key: Key) -> Result<(), Refusal> {
        if self.enter(user, key)?.may(user, "can_pin_messages") || key.is_private() {
            return Ok(());
        }
        Err(Refusal::bad("not enough rights to manage pinned messages in the chat"))
    }
}
