//! What clients have asked of the fake Telegram, and what its chats hold.

use std::time::Instant;

use serde_json::{Value, json};

use crate::methods::Call;
use crate::world::{Key, World};
use crate::{FakeTelegram, Message, Refusal};

/// How many requests are kept.
const DEPTH: usize = 5_000;

/// A request with a valid token, which was answered.
#[derive(Clone, Debug)]
pub struct Request {
    /// When it was answered.
    pub at: Instant,
    pub bot: i64,
    pub method: String,
    /// However they were sent. An upload shows as `attach://NAME`.
    pub params: Value,
    pub status: u16,
    /// The whole body, with its `ok`.
    pub response: Value,
}

impl World {
    pub fn note(&mut self, call: Call, result: &Result<Value, Refusal>) {
        let Call { bot, method, mut params, files } = call;
        for name in ["photo", "document"].into_iter().filter(|name| files.contains_key(*name)) {
            params[name] = format!("attach://{name}").into();
        }
        let (status, response) = match result {
            Ok(result) => (200, json!({"ok": true, "result": result})),
            Err(refusal) => (refusal.status, refusal.body()),
        };
        if self.log.len() == DEPTH {
            self.log.pop_front();
        }
        self.log.push_back(Request { at: Instant::now(), bot, method, params, status, response });
    }
}

impl FakeTelegram {
    /// A person's id stands for their chat with the canary.
    pub(crate) fn key(&self, chat: i64) -> Key {
        Key::new(chat, self.canary)
    }

    /// The latest calls of `method`, oldest first. The method `*` is all.
    pub fn requests(&self, method: &str) -> Vec<Request> {
        self.world.read(|world| {
            world.log.iter().filter(|it| method == "*" || it.method == method).cloned().collect()
        })
    }

    /// What is in `chat` now, without service messages. A person's id stands for their chat with
    /// the canary.
    pub fn messages(&self, chat: i64) -> Vec<Message> {
        self.transcript(chat).into_iter().filter(|message| !message.deleted).collect()
    }

    /// Like [`messages`](Self::messages), with those that were deleted.
    pub fn transcript(&self, chat: i64) -> Vec<Message> {
        self.transcript_with(chat, self.canary)
    }

    /// All that was ever in the private chat of `person` and `bot`.
    pub fn transcript_with(&self, person: i64, bot: i64) -> Vec<Message> {
        self.world.read(|world| {
            let chat = world.chats.get(&Key::new(person, bot));
            chat.into_iter().flat_map(|chat| chat.messages.values().cloned()).collect()
        })
    }

    /// The message as it is now, unless it was deleted.
    pub fn message(&self, chat: i64, id: i64) -> Option<Message> {
        self.world.read(|world| world.chats.get(&self.key(chat))?.message(id).cloned())
    }

    pub fn pinned(&self, chat: i64) -> Vec<Message> {
        let ids = self.world.read(|it| it.chats.get(&self.key(chat)).map(|it| it.pinned.clone()));
        ids.into_iter().flatten().filter_map(|id| self.message(chat, id)).collect()
    }

    /// The names of the commands in the bot's menus, over all scopes, each once.
    pub fn commands(&self, bot: i64) -> Vec<String> {
        self.world.read(|world| {
            let mut names = Vec::new();
            for command in world.bots[&bot].commands.values().flatten() {
                let name = command["command"].as_str().unwrap_or_default().to_owned();
                if !names.contains(&name) {
                    names.push(name);
                }
            }
            names
        })
    }

    /// The last few requests, to show beside a failure.
    pub fn recap(&self) -> String {
        self.world.read(|world| {
            let lines = world.log.iter().skip(world.log.len().saturating_sub(20)).map(|request| {
                let Request { bot, method, status, params, response, .. } = request;
                let shown = if *status < 400 { params } else { response }.to_string();
                format!("  {status} @{} {method} {shown:.200}\n", world.name(*bot))
            });
            format!("the fake Telegram's latest requests:\n{}", lines.collect::<String>())
        })
    }
}
