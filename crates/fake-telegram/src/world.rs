//! All that the fake Telegram knows: its accounts and its chats.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use crate::faults::Faults;
use crate::limits::Limiter;
use crate::log::Request;
use crate::script::{Cue, Script};
use crate::{Message, Refusal};

pub const OWNER: i64 = 501;
/// Real ids of bots and supergroups do not fit in 32 bits.
const FIRST_BOT: i64 = 7_000_000_001;
const FIRST_SUPERGROUP: i64 = -1_002_000_000_001;
const FIRST_GROUP: i64 = -4_000_000_001;

pub fn token(bot: i64) -> String {
    format!("{bot}:AAStandIn-{bot:x<25}")
}

/// Telegram's times are whole seconds.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// What Telegram keeps for a bot's token.
#[derive(Default)]
pub struct Account {
    pub bot_to_bot: bool,
    pub privacy_off: bool,
    pub webhook: String,
    /// Empty for the default.
    pub allowed_updates: Vec<String>,
    pub updates: VecDeque<Value>,
    pub last_update: i64,
    /// How many polls have begun. The latest ends those before it.
    pub polls: u64,
    pub waiting_polls: usize,
    /// The menu of commands, for each scope.
    pub commands: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    Creator,
    Admin,
    Member,
    #[default]
    Left,
    Kicked,
}

impl Status {
    pub fn is_admin(self) -> bool {
        matches!(self, Self::Creator | Self::Admin)
    }

    pub fn is_in(self) -> bool {
        !matches!(self, Self::Left | Self::Kicked)
    }
}

#[derive(Clone, Default)]
pub struct Member {
    pub status: Status,
    /// A bot's privacy mode counts as it was when the bot joined.
    pub privacy_off: bool,
    /// The rights that an admin was not given, such as `can_pin_messages`.
    pub withheld: Vec<String>,
}

/// Names a chat. A private chat has the person's id for every bot, so its key holds the bot too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub id: i64,
    bot: i64,
}

impl Key {
    pub fn new(id: i64, bot: i64) -> Self {
        Self { id, bot: if id > 0 { bot } else { 0 } }
    }

    pub fn group(id: i64) -> Self {
        Self::new(id, 0)
    }

    pub fn is_private(self) -> bool {
        self.id > 0
    }
}

#[derive(Default)]
pub struct Chat {
    pub title: String,
    pub is_supergroup: bool,
    pub migrated_to: Option<i64>,
    pub members: BTreeMap<i64, Member>,
    pub messages: BTreeMap<i64, Message>,
    pub last_message: i64,
    pub pinned: Vec<i64>,
}

impl Chat {
    pub fn status(&self, user: i64) -> Status {
        self.members.get(&user).map_or(Status::Left, |member| member.status)
    }

    pub fn may(&self, user: i64, right: &str) -> bool {
        let member = self.members.get(&user);
        member.is_some_and(|it| it.status.is_admin() && !it.withheld.iter().any(|it| it == right))
    }

    pub fn message(&self, id: i64) -> Option<&Message> {
        self.messages.get(&id).filter(|message| !message.deleted)
    }

    pub fn next_id(&mut self) -> i64 {
        self.last_message += 1;
        self.last_message
    }
}

/// A press of a button, and what the bot said to it.
pub struct Query {
    pub bot: i64,
    pub at: Instant,
    pub answer: Option<String>,
}

pub struct World {
    /// The username of each person and bot.
    pub names: BTreeMap<i64, String>,
    pub bots: BTreeMap<i64, Account>,
    pub chats: BTreeMap<Key, Chat>,
    pub queries: BTreeMap<String, Query>,
    pub scripts: BTreeMap<i64, Script>,
    pub cues: mpsc::UnboundedSender<Cue>,
    pub faults: Faults,
    pub limiter: Limiter,
    pub log: VecDeque<Request>,
}

impl World {
    pub fn new(cues: mpsc::UnboundedSender<Cue>) -> Self {
        Self {
            names: BTreeMap::from([(OWNER, "owner".into())]),
            bots: BTreeMap::new(),
            chats: BTreeMap::new(),
            queries: BTreeMap::new(),
            scripts: BTreeMap::new(),
            cues,
            faults: Faults::default(),
            limiter: Limiter::default(),
            log: VecDeque::new(),
        }
    }

    pub fn add_person(&mut self, name: &str) -> i64 {
        let id = OWNER + (self.names.len() - self.bots.len()) as i64;
        self.names.insert(id, name.into());
        id
    }

    pub fn add_bot(&mut self, username: &str) -> i64 {
        let id = FIRST_BOT + self.bots.len() as i64;
        self.names.insert(id, username.trim_start_matches('@').into());
        self.bots.insert(id, Account { last_update: 800_000_000, ..Account::default() });
        id
    }

    pub fn add_group(&mut self, title: &str, is_supergroup: bool) -> i64 {
        let first = if is_supergroup { FIRST_SUPERGROUP } else { FIRST_GROUP };
        let id = first - self.chats.len() as i64;
        let members = [(OWNER, Member { status: Status::Creator, ..Member::default() })].into();
        let chat = Chat { title: title.into(), is_supergroup, members, ..Chat::default() };
        self.chats.insert(Key::group(id), chat);
        id
    }

    pub fn name(&self, user: i64) -> &str {
        self.names.get(&user).map_or("", String::as_str)
    }

    pub fn is_bot(&self, user: i64) -> bool {
        self.bots.contains_key(&user)
    }

    pub fn bot(&mut self, id: i64) -> &mut Account {
        self.bots.get_mut(&id).expect("a bot of this stand-in")
    }

    pub fn chat(&mut self, key: Key) -> &mut Chat {
        self.chats.get_mut(&key).expect("a chat of this stand-in")
    }

    /// The chat, if `user` is in it.
    pub fn enter(&self, user: i64, key: Key) -> Result<&Chat, Refusal> {
        let Some(chat) = self.chats.get(&key).filter(|chat| chat.members.contains_key(&user))
        else {
            let shares_a_group = self
                .chats
                .values()
                .any(|chat| chat.status(user).is_in() && chat.status(key.id).is_in());
            return Err(match (shares_a_group, self.is_bot(key.id)) {
                (true, true) => Refusal::forbidden("bots can't send messages to bots"),
                (true, false) => Refusal::forbidden("bot can't initiate conversation with a user"),
                (false, _) => Refusal::bad("chat not found"),
            });
        };
        if let Some(supergroup) = chat.migrated_to {
            return Err(Refusal::migrated(supergroup));
        }
        let kind = if chat.is_supergroup { "supergroup" } else { "group" };
        match chat.status(user) {
            Status::Kicked => {
                Err(Refusal::forbidden(format!("bot was kicked from the {kind} chat")))
            }
            Status::Left => {
                Err(Refusal::forbidden(format!("bot is not a member of the {kind} chat")))
            }
            _ => Ok(chat),
        }
    }

    /// The owner adds, promotes, demotes or removes `user`.
    pub fn set_status(&mut self, group: i64, user: i64, status: Status) {
        let key = Key::group(group);
        let privacy_off = self.bots.get(&user).is_some_and(|bot| bot.privacy_off);
        let old = self.member_json(key, user);
        let member = self.chat(key).members.entry(user).or_default();
        let joins = status.is_in() && !member.status.is_in();
        member.status = status;
        member.withheld.clear();
        if joins {
            member.privacy_off = privacy_off;
        }
        let change = json!({
            "chat": self.chat_json(key),
            "from": self.user_json(OWNER),
            "date": now(),
            "old_chat_member": old,
            "new_chat_member": self.member_json(key, user),
        });
        for bot in self.bots_in(key) {
            if bot != user && self.chats[&key].status(bot).is_admin() {
                self.push(bot, "chat_member", change.clone());
            }
        }
        self.push(user, "my_chat_member", change);
        if joins {
            self.announce(key, OWNER, "new_chat_members", json!([self.user_json(user)]));
        }
    }

    pub fn bots_in(&self, key: Key) -> Vec<i64> {
        let chat = &self.chats[&key];
        self.bots.keys().copied().filter(|bot| chat.status(*bot).is_in()).collect()
    }
}

/// The world, for all threads, with a signal after each change.
#[derive(Clone)]
pub struct Shared(Arc<(Mutex<World>, watch::Sender<()>)>);

impl Shared {
    pub fn new(world: World) -> Self {
        Self(Arc::new((Mutex::new(world), watch::Sender::new(()))))
    }

    pub fn read<T>(&self, look: impl FnOnce(&World) -> T) -> T {
        look(&self.0.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn write<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.0.0.lock().unwrap_or_else(PoisonError::into_inner));
        self.0.1.send_replace(());
        result
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.1.subscribe()
    }
}
