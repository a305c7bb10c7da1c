//! What people do in Telegram's apps, and in BotFather.
//!
//! A user or a group that this stand-in does not have is a mistake in the test, and panics.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::{Value, json};

use crate::methods::Call;
use crate::posting::{Content, Manner};
use crate::world::{Chat, Key, Member, OWNER, Query, Status};
use crate::{FakeTelegram, Message, Refusal};

/// A press of a button.
#[derive(Clone, Debug)]
pub struct Press(String);

impl FakeTelegram {
    /// Adds a person to both groups.
    pub fn add_person(&self, name: &str) -> i64 {
        let person = self.add_stranger(name);
        self.join(self.probes, person);
        self.join(self.alerts, person);
        person
    }

    /// A person who is in no group.
    pub fn add_stranger(&self, name: &str) -> i64 {
        self.world.write(|world| world.add_person(name))
    }

    /// A bot for a real client, in `probes`, with privacy mode on and the bot-to-bot mode off.
    pub fn add_account(&self, username: &str) -> i64 {
        let bot = self.new_bot(username);
        self.join(self.probes, bot);
        bot
    }

    /// A bot as BotFather has just made it, which is in no group.
    pub fn new_bot(&self, username: &str) -> i64 {
        self.world.write(|world| world.add_bot(username))
    }

    /// Without its `@`.
    pub fn username(&self, user: i64) -> String {
        self.world.read(|world| world.name(user).into())
    }

    /// Gives `user` another username. A scripted bot's restart URL holds the old one, and stops working.
    pub fn rename(&self, user: i64, username: &str) {
        self.world.write(|world| world.names.insert(user, username.into()));
    }

    /// A supergroup, which only the owner is in.
    pub fn add_group(&self, title: &str) -> i64 {
        self.world.write(|world| world.add_group(title, true))
    }

    pub fn add_basic_group(&self, title: &str) -> i64 {
        self.world.write(|world| world.add_group(title, false))
    }

    /// Makes a supergroup of a basic group, with a new id, the same members and no messages.
    pub fn migrate(&self, group: i64) -> i64 {
        self.world.write(|world| {
            let old = world.chat(Key::group(group));
            let (title, members) = (old.title.clone(), old.members.clone());
            let new = world.add_group(&title, true);
            world.chat(Key::group(new)).members = members;
            world.chat(Key::group(group)).migrated_to = Some(new);
            world.announce(Key::group(group), OWNER, "migrate_to_chat_id", new.into());
            world.announce(Key::group(new), OWNER, "migrate_from_chat_id", group.into());
            new
        })
    }

    pub fn join(&self, group: i64, user: i64) {
        self.world.write(|world| world.set_status(group, user, Status::Member));
    }

    /// Makes `user` an admin, and adds them if need be.
    pub fn promote(&self, group: i64, user: i64) {
        self.world.write(|world| world.set_status(group, user, Status::Admin));
    }

    pub fn demote(&self, group: i64, user: i64) {
        self.join(group, user);
    }

    pub fn kick(&self, group: i64, user: i64) {
        self.world.write(|world| world.set_status(group, user, Status::Kicked));
    }

    /// Takes one right from an admin, such as `can_pin_messages` or `can_delete_messages`.
    pub fn withhold(&self, group: i64, admin: i64, right: &str) {
        self.world.write(|world| {
            let members = &mut world.chat(Key::group(group)).members;
            members.entry(admin).or_default().withheld.push(right.into());
        });
    }

    pub fn set_bot_to_bot(&self, bot: i64, on: bool) {
        self.world.write(|world| world.bot(bot).bot_to_bot = on);
    }

    /// It counts only in the groups that the bot joins afterwards.
    pub fn set_privacy(&self, bot: i64, on: bool) {
        self.world.write(|world| world.bot(bot).privacy_off = !on);
    }

    /// An empty `url` deletes the webhook. Nothing is ever sent to it.
    pub fn set_webhook(&self, bot: i64, url: &str) {
        self.world.write(|world| world.bot(bot).webhook = url.into());
    }

    pub fn say(&self, user: i64, chat: i64, text: &str) -> Result<Message, Refusal> {
        if chat == user {
            return self.whisper(user, self.canary, text);
        }
        let key = Key::new(chat, user);
        self.world.write(|world| world.post(user, key, Content::words(text), Manner::default()))
    }

    pub fn reply(&self, user: i64, to: &Message, text: &str) -> Result<Message, Refusal> {
        self.world
            .write(|world| world.post(user, to.key, Content::words(text), Manner::reply(to.id)))
    }

    /// Writes to a bot in private, which lets the bot write back from then on.
    pub fn whisper(&self, person: i64, bot: i64, text: &str) -> Result<Message, Refusal> {
        let key = Key::new(person, bot);
        let member = |id| (id, Member { status: Status::Member, ..Member::default() });
        self.world.write(|world| {
            let members = [person, bot].map(member).into();
            world.chats.entry(key).or_insert(Chat { members, ..Chat::default() });
            world.post(person, key, Content::words(text), Manner::default())
        })
    }

    /// Its author edits `message`.
    pub fn edit(&self, message: &Message, text: &str) -> Result<Message, Refusal> {
        let Message { from, key, id, .. } = *message;
        self.world.write(|world| world.edit(from, key, id, |_| Ok(Content::words(text))))
    }

    /// The owner deletes `message`; in a private chat, the person does.
    pub fn delete(&self, message: &Message) -> Result<(), Refusal> {
        let user = if message.key.is_private() { message.chat } else { OWNER };
        self.world.write(|world| world.delete(user, message.key, message.id))
    }

    /// Presses the button whose label holds `fragment`, as the message is now.
    pub fn press(&self, person: i64, message: &Message, fragment: &str) -> Result<Press, Refusal> {
        let data = self.world.read(|world| {
            world.chats[&message.key].message(message.id)?.button(fragment)?.data.clone()
        });
        let data = data.ok_or_else(|| Refusal::bad(format!("no button says {fragment:?}")))?;
        self.press_with(person, message, &data)
    }

    /// A press that carries `data`. An app may send any, whatever the buttons are.
    pub fn press_with(&self, person: i64, message: &Message, data: &str) -> Result<Press, Refusal> {
        self.world.write(|world| {
            let message = world.enter(person, message.key)?.message(message.id);
            let message = message.ok_or(Refusal::bad("message not found"))?;
            let (bot, id) =
                (message.from, (4_000_000_000_000 + world.queries.len() as u64).to_string());
            let query = json!({
                "id": id,
                "from": world.user_json(person),
                "message": world.message_json(message),
                "chat_instance": message.chat.to_string(),
                "data": data,
            });
            world.queries.insert(id.clone(), Query { bot, at: Instant::now(), answer: None });
            world.push(bot, "callback_query", query);
            Ok(Press(id))
        })
    }

    /// What the bot said to a press, which may be empty, once it has answered.
    pub fn answer_to(&self, press: &Press) -> Option<String> {
        self.world.read(|world| world.queries.get(&press.0)?.answer.clone())
    }

    /// Calls a method as `bot`, with no request, fault or line in the log. It cannot poll.
    pub fn call(&self, bot: i64, method: &str, params: Value) -> Result<Value, Refusal> {
        let call = Call { bot, method: method.into(), params, files: BTreeMap::new() };
        self.world.write(|world| world.call(&call))
    }
}
