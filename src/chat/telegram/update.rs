//! Reads the few fields of an update that we need, and only if a person stands behind it.

use serde_json::Value;

use super::callback;
use crate::chat::request::{Account, Request};
use crate::core::{MessageId, MessageRef, UserId};
use crate::telegram;

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    /// The message with the command, or with the button.
    pub at: MessageRef,
    /// A typed command has no options yet.
    pub request: Request,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Typed {
        /// What follows the command.
        line: String,
        /// Whether the command has the canary's name after it.
        is_addressed: bool,
    },
    Press {
        query: String,
        /// Whether the message has that button. An app can claim any.
        is_genuine: bool,
    },
}

impl Update {
    /// `me` is the canary's username.
    pub fn read(raw: &Value, me: &str) -> Option<Self> {
        match raw.get("callback_query") {
            Some(query) => press(query),
            None => typed(&raw["message"], me),
        }
    }
}

fn typed(message: &Value, me: &str) -> Option<Update> {
    // Who speaks in a chat's name is not known. The others are words that its sender did not type.
    let is_second_hand = ["sender_chat", "forward_origin", "via_bot", "edit_date"];
    if is_second_hand.iter().any(|field| !message[field].is_null()) {
        return None;
    }
    // Without the entity it is only shown, as in a quote of code.
    let is_command = |it: &Value| it["type"] == "bot_command" && it["offset"] == 0;
    message["entities"].as_array()?.iter().find(|it| is_command(it))?;
    let text = message["text"].as_str()?.strip_prefix('/')?;
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let (command, to) = word.split_once('@').unwrap_or((word, me));
    let command = command.to_lowercase().replace('_', "-");
    let request = Request { from: person(&message["from"])?, command, options: Default::default() };
    let kind = Kind::Typed { line: rest.trim().to_owned(), is_addressed: word.contains('@') };
    to.eq_ignore_ascii_case(me).then_some(Update { at: place(message)?, request, kind })
}

fn press(query: &Value) -> Option<Update> {
    let (message, data) = (&query["message"], query["data"].as_str()?);
    let rows = message["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let is_genuine =
        rows.filter_map(Value::as_array).flatten().any(|it| it["callback_data"] == data);
    let (command, options) = callback::read(data);
    Some(Update {
        at: place(message)?,
        request: Request { from: person(&query["from"])?, command, options },
        kind: Kind::Press { query: query["id"].as_str()?.to_owned(), is_genuine },
    })
}

fn place(message: &Value) -> Option<MessageRef> {
    let channel = telegram::chat(message["chat"]["id"].as_i64()?);
    Some(MessageRef { channel, message: MessageId(message["message_id"].as_u64()?) })
}

fn person(user: &Value) -> Option<Account> {
    let name = user["username"].as_str().or(user["first_name"].as_str()).unwrap_or("somebody");
    let account = Account { id: UserId(user["id"].as_u64()?), name: name.to_owned() };
    (user["is_bot"] == false).then_some(account)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str, (field, value): (&str, Value)) -> Option<(String, Kind)> {
        let mut message = json!({
            "message_id": 7, "chat": { "id": -5 }, "from": { "id": 501, "is_bot": false },
            "text": text, "entities": [{ "type": "bot_command", "offset": 0 }],
        });
        message[field] = value;
        let update = Update::read(&json!({ "message": message }), "canary_bot")?;
        Some((update.request.command, update.kind))
    }

    #[test]
    fn a_command_is_ours_with_our_name_or_none() {
        let typed = |text| read(text, ("novelty", json!([{}])));
        let ours = |is_addressed| {
            Some(("new-conversation".to_owned(), Kind::Typed { line: "ceo".into(), is_addressed }))
        };
        assert_eq!(typed("/New_Conversation@Canary_Bot\nceo "), ours(true));
        assert_eq!(typed("/new_conversation ceo"), ours(false));
        assert_eq!(typed("/new_conversation@canary_bot2 ceo"), None);
    }

    #[test]
    fn only_what_a_known_person_has_just_typed_counts() {
        for oddity in [
            ("sender_chat", json!({ "id": -5 })),
            ("forward_origin", json!({ "type": "hidden_user" })),
            ("via_bot", json!({ "id": 9 })),
            ("edit_date", json!(1)),
            ("from", json!({ "id": 501, "is_bot": true })),
            ("entities", json!([{ "type": "code", "offset": 0 }])),
        ] {
            assert_eq!(read("/restart ceo", oddity.clone()), None, "{oddity:?}");
        }
    }
}
