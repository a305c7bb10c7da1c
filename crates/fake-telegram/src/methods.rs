//! The methods of the Bot API, but for `getUpdates`.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Bytes;
use serde_json::{Value, json};

use crate::message::keyboard;
use crate::posting::{Content, Manner};
use crate::text::{Text, units};
use crate::world::{Key, World};
use crate::{Message, Refusal};

const MOST_COMMANDS: usize = 100;
const MOST_DELETIONS: usize = 100;
const LONGEST_ANSWER: usize = 200;
/// How long a press waits for its answer. Telegram does not document this.
const QUERY_LIFE: Duration = Duration::from_secs(15);

pub struct Call {
    pub bot: i64,
    pub method: String,
    pub params: Value,
    pub files: BTreeMap<String, Bytes>,
}

impl Call {
    fn chat(&self) -> Result<Key, Refusal> {
        match &self.params["chat_id"] {
            Value::Null => Err(Refusal::bad("chat_id is empty")),
            id => Ok(Key::new(id.as_i64().ok_or(Refusal::bad("chat not found"))?, self.bot)),
        }
    }

    fn message(&self) -> Result<i64, Refusal> {
        let id = self.params["message_id"].as_i64();
        id.ok_or(Refusal::bad("message identifier is not specified"))
    }

    fn manner(&self) -> Manner {
        let (params, reply) = (&self.params, &self.params["reply_parameters"]);
        let optional = "allow_sending_without_reply";
        Manner {
            reply_to: reply["message_id"].as_i64().or(params["reply_to_message_id"].as_i64()),
            reply_is_optional: reply[optional] == true || params[optional] == true,
            silent: params["disable_notification"] == true,
        }
    }

    /// A text or a rich message. A rich message is taken as one paragraph, with its markup unread.
    fn words(&self) -> Result<Content, Refusal> {
        let (params, rich) = (&self.params, &self.params["rich_message"]);
        let text = match rich["markdown"].as_str().or(rich["html"].as_str()) {
            Some(source) => Text::plain(source),
            None => text(params, "text", "entities")?,
        };
        let buttons = keyboard(&params["reply_markup"])?;
        Ok(Content { text, buttons, rich: rich.is_object(), ..Content::default() })
    }

    /// `holder` has the caption, and in `field` the name of an upload.
    fn upload(&self, holder: &Value, field: &str) -> Result<Content, Refusal> {
        let name = holder[field].as_str().map_or(field, |it| it.trim_start_matches("attach://"));
        let missing = || Refusal::bad(format!("there is no {field} in the request"));
        let file = self.files.get(name).ok_or_else(missing)?;
        let is_document = field == "document" || holder["type"] == "document";
        Ok(Content {
            text: text(holder, "caption", "caption_entities")?,
            buttons: keyboard(&self.params["reply_markup"])?,
            photo: (!is_document).then(|| file.clone()),
            document: is_document.then(|| file.clone()),
            rich: false,
        })
    }

    fn scope(&self) -> String {
        let scope = &self.params["scope"];
        let kind = scope["type"].as_str().unwrap_or("default");
        let language = self.params["language_code"].as_str().unwrap_or_default();
        format!("{kind} {} {} {language}", scope["chat_id"], scope["user_id"])
    }
}

fn text(holder: &Value, field: &str, entities: &str) -> Result<Text, Refusal> {
    Text::read(holder[field].as_str().unwrap_or_default(), &holder["parse_mode"], &holder[entities])
}

impl World {
    pub fn call(&mut self, call: &Call) -> Result<Value, Refusal> {
        let Call { bot, params, .. } = call;
        let bot = *bot;
        match call.method.to_lowercase().as_str() {
            "getme" => return Ok(self.me_json(bot)),
            "sendmessage" | "sendrichmessage" => return self.send(call, call.words()?),
            "sendphoto" => return self.send(call, call.upload(params, "photo")?),
            "senddocument" => return self.send(call, call.upload(params, "document")?),
            "editmessagetext" => {
                return self.change(call, |old| match old.file() {
                    Some(_) => Err(Refusal::bad("there is no text in the message to edit")),
                    None => call.words(),
                });
            }
            "editmessagecaption" => {
                return self.change(call, |old| {
                    if old.file().is_none() {
                        return Err(Refusal::bad("there is no caption in the message to edit"));
                    }
                    let text = text(params, "caption", "caption_entities")?;
                    let buttons = keyboard(&params["reply_markup"])?;
                    Ok(Content { text, buttons, ..Content::of(old) })
                });
            }
            "editmessagemedia" => {
                return self.change(call, |_| call.upload(&params["media"], "media"));
            }
            "editmessagereplymarkup" => {
                let buttons = keyboard(&params["reply_markup"])?;
                return self.change(call, |old| Ok(Content { buttons, ..Content::of(old) }));
            }
            "deletemessage" => self.delete(bot, call.chat()?, call.message()?)?,
            "deletemessages" => self.delete_several(call)?,
            "pinchatmessage" => self.pin(bot, call.chat()?, call.message()?)?,
            "unpinchatmessage" => self.unpin(bot, call.chat()?, &params["message_id"])?,
            // People see these, and no bot does.
            "sendchataction" | "setmessagereaction" | "sendmessagedraft" => {
                self.enter(bot, call.chat()?)?;
            }
            "answercallbackquery" => self.answer_query(call)?,
            "getchat" | "getchatmember" | "getchatadministrators" | "getchatmembercount" => {
                return self.about_chat(call);
            }
            "setmycommands" => self.set_commands(call)?,
            "deletemycommands" => drop(self.bot(bot).commands.remove(&call.scope())),
            "getmycommands" => {
                return Ok(self
                    .bot(bot)
                    .commands
                    .get(&call.scope())
                    .cloned()
                    .unwrap_or_default()
                    .into());
            }
            "setmydescription" | "setmyshortdescription" | "setchatmenubutton" => {}
            // The address is only noted. Nothing is ever sent to it.
            "setwebhook" | "deletewebhook" => {
                let account = self.bot(bot);
                account.webhook = params["url"].as_str().unwrap_or_default().into();
                if params["drop_pending_updates"] == true {
                    account.updates.clear();
                }
            }
            "getwebhookinfo" => {
                let account = self.bot(bot);
                let mut info = json!({
                    "url": account.webhook,
                    "has_custom_certificate": false,
                    "pending_update_count": account.updates.len(),
                });
                if !account.allowed_updates.is_empty() {
                    info["allowed_updates"] = account.allowed_updates.clone().into();
                }
                return Ok(info);
            }
            _ => return Err(Refusal::new(404, "Not Found")),
        }
        Ok(true.into())
    }

    fn send(&mut self, call: &Call, content: Content) -> Result<Value, Refusal> {
        self.limiter.admit(call.bot, call.chat()?)?;
        let message = self.post(call.bot, call.chat()?, content, call.manner())?;
        Ok(self.message_json(&message))
    }

    fn change(
        &mut self,
        call: &Call,
        change: impl FnOnce(&Message) -> Result<Content, Refusal>,
    ) -> Result<Value, Refusal> {
        self.limiter.admit(call.bot, call.chat()?)?;
        let message = self.edit(call.bot, call.chat()?, call.message()?, change)?;
        Ok(self.message_json(&message))
    }

    /// Those that are not found are skipped.
    fn delete_several(&mut self, call: &Call) -> Result<(), Refusal> {
        let key = call.chat()?;
        let ids = call.params["message_ids"].as_array();
        let ids = ids.filter(|ids| (1..=MOST_DELETIONS).contains(&ids.len()));
        for id in ids.ok_or(Refusal::bad("message identifiers are not specified"))? {
            let id = id.as_i64().ok_or(Refusal::bad("invalid message identifier specified"))?;
            if self.enter(call.bot, key)?.message(id).is_some() {
                self.delete(call.bot, key, id)?;
            }
        }
        Ok(())
    }

    fn answer_query(&mut self, call: &Call) -> Result<(), Refusal> {
        let text = call.params["text"].as_str().unwrap_or_default();
        if units(text) > LONGEST_ANSWER {
            return Err(Refusal::bad("MESSAGE_TOO_LONG"));
        }
        let id = call.params["callback_query_id"].as_str().unwrap_or_default();
        let query = self
            .queries
            .get_mut(id)
            .filter(|it| it.bot == call.bot && it.answer.is_none() && it.at.elapsed() < QUERY_LIFE);
        let why = "query is too old and response timeout expired or query ID is invalid";
        query.ok_or(Refusal::bad(why))?.answer = Some(text.into());
        Ok(())
    }

    fn about_chat(&self, call: &Call) -> Result<Value, Refusal> {
        let key = call.chat()?;
        let members = &self.enter(call.bot, key)?.members;
        Ok(match call.method.to_lowercase().as_str() {
            "getchat" => self.full_chat_json(key),
            "getchatmember" => {
                let user = call.params["user_id"].as_i64().filter(|id| self.names.contains_key(id));
                self.member_json(key, user.ok_or(Refusal::bad("member not found"))?)
            }
            "getchatmembercount" => members.values().filter(|it| it.status.is_in()).count().into(),
            _ if key.is_private() => {
                return Err(Refusal::bad("there are no administrators in the private chat"));
            }
            _ => {
                let with_bots = call.params["return_bots"] == true;
                let is_shown = |id: i64| with_bots || id == call.bot || !self.is_bot(id);
                let admins =
                    members.iter().filter(|(id, it)| it.status.is_admin() && is_shown(**id));
                admins.map(|(id, _)| self.member_json(key, *id)).collect()
            }
        })
    }

    fn set_commands(&mut self, call: &Call) -> Result<(), Refusal> {
        let commands = call.params["commands"].as_array().cloned().unwrap_or_default();
        if commands.len() > MOST_COMMANDS {
            return Err(Refusal::bad("BOT_COMMANDS_TOO_MUCH"));
        }
        for command in &commands {
            let [name, description] =
                ["command", "description"].map(|it| command[it].as_str().unwrap_or_default());
            let is_plain = |it: u8| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_');
            if !(1..=32).contains(&name.len()) || !name.bytes().all(is_plain) {
                return Err(Refusal::bad("BOT_COMMAND_INVALID"));
            }
            if !(1..=256).contains(&description.chars().count()) {
                return Err(Refusal::bad("BOT_COMMAND_DESCRIPTION_INVALID"));
            }
        }
        if let Some(group) = call.params["scope"]["chat_id"].as_i64().filter(|id| *id < 0) {
            self.enter(call.bot, Key::group(group))?;
        }
        self.bot(call.bot).commands.insert(call.scope(), commands);
        Ok(())
    }
}
