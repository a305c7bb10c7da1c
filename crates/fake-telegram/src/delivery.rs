//! Which bots are told of a message. Where Telegram's docs leave it open, a bot is not told.

use serde_json::{Value, json};

use crate::Message;
use crate::world::{Key, World, now};

/// The kinds of update that a bot gets only if it names them.
const ON_REQUEST: [&str; 3] = ["chat_member", "message_reaction", "message_reaction_count"];
/// How many updates wait for a bot that does not poll.
const BACKLOG: usize = 10_000;

impl World {
    /// Tells each bot that may hear `message`. `kind` is `message` or `edited_message`.
    pub fn deliver(&mut self, kind: &str, message: &Message) {
        let json = self.message_json(message);
        for bot in self.bots_in(message.key) {
            if !self.hears(bot, message) {
                continue;
            }
            if !self.scripts.contains_key(&bot) {
                self.push(bot, kind, json.clone());
            } else if kind == "message" {
                self.cue(bot, message);
            }
        }
    }

    /// A service message, which takes an id, and reaches each bot whatever its modes.
    pub fn announce(&mut self, key: Key, from: i64, field: &str, value: Value) {
        let id = self.chat(key).next_id();
        let message = json!({
            "message_id": id,
            "from": self.user_json(from),
            "chat": self.chat_json(key),
            "date": now(),
            field: value,
        });
        for bot in self.bots_in(key) {
            self.push(bot, "message", message.clone());
        }
    }

    /// Queues an update for `bot`, if it wants that kind now.
    pub fn push(&mut self, bot: i64, kind: &str, content: Value) {
        let Some(account) = self.bots.get_mut(&bot) else { return };
        let is_wanted = match account.allowed_updates.as_slice() {
            [] => !ON_REQUEST.contains(&kind),
            allowed => allowed.iter().any(|it| it == kind),
        };
        if is_wanted {
            account.last_update += 1;
            account.updates.push_back(json!({"update_id": account.last_update, kind: content}));
            if account.updates.len() > BACKLOG {
                account.updates.pop_front();
            }
        }
    }

    pub fn replied_to(&self, message: &Message) -> Option<&Message> {
        self.chats[&message.key].message(message.reply_to?)
    }

    /// Whether `message` replies to `bot`, or begins with a command that names it.
    pub fn is_addressed(&self, bot: i64, message: &Message) -> bool {
        let named = message.command().and_then(|(_, named)| named);
        named.is_some_and(|name| name.eq_ignore_ascii_case(self.name(bot)))
            || self.replied_to(message).is_some_and(|earlier| earlier.from == bot)
    }

    fn hears(&self, bot: i64, message: &Message) -> bool {
        if message.from == bot || message.key.is_private() {
            return message.from != bot;
        }
        let chat = &self.chats[&message.key];
        let hears_all = chat.status(bot).is_admin() || chat.members[&bot].privacy_off;
        let is_addressed = self.is_addressed(bot, message);
        if let Some(sender) = self.bots.get(&message.from) {
            let mode = self.bots[&bot].bot_to_bot;
            return (is_addressed && (mode || sender.bot_to_bot)) || (mode && hears_all);
        }
        // A command that names no bot goes to the one that spoke last.
        let last_bot = chat.messages.values().rev().find(|it| self.is_bot(it.from));
        let is_for_last = matches!(message.command(), Some((_, None)));
        hears_all || is_addressed || (is_for_last && last_bot.is_some_and(|it| it.from == bot))
    }
}
