//! All that the fake Discord knows, behind one lock.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use snowflake::{GuildId, RoleId, Snowflake};
use tokio::sync::{mpsc, watch};

use super::faults::Faults;
use super::guild::{Account, Channel, Guild, Role};
use super::interactions::Exchange;
use super::limits::{Buckets, Limits};
use super::log::Log;
use super::message::History;
use super::script::{Cue, Script};
use super::sessions::{Sessions, intent};
use super::{permission, wire};
use botcanary_core::{ChannelId, MessageId, Time, UserId};

pub struct World {
    pub gateway_url: String,
    pub canary: UserId,
    pub clock: Clock,
    /// The server in which things happen just now.
    pub guild: Guild,
    pub others: Vec<Guild>,
    pub history: History,
    pub sessions: Sessions,
    /// Each application's slash commands in each server.
    pub commands: HashMap<(GuildId, UserId), Vec<Value>>,
    pub exchanges: BTreeMap<u64, Exchange>,
    pub scripts: HashMap<UserId, Script>,
    pub cues: mpsc::UnboundedSender<Cue>,
    pub faults: Faults,
    pub limits: Limits,
    pub buckets: Buckets,
    pub log: Log,
}

/// Discord's clock, which need not agree with ours, and the ids that are made from it.
#[derive(Default)]
pub struct Clock {
    pub ahead_ms: i64,
    last_id: u64,
}

impl Clock {
    pub fn now(&self) -> Time {
        Time::from_millis(Time::from(chrono::Utc::now()).millis().saturating_add(self.ahead_ms))
    }

    pub fn id(&mut self) -> u64 {
        // Real ids have low bits set, so that none looks as if a spreadsheet had rounded it.
        self.last_id = (MessageId::first_at(self.now()).0 + 1).max(self.last_id + 2);
        self.last_id
    }
}

impl World {
    pub fn new(address: SocketAddr, cues: mpsc::UnboundedSender<Cue>) -> Self {
        let mut clock = Clock::default();
        let (id, owner, canary) = (GuildId(clock.id()), UserId(clock.id()), UserId(clock.id()));
        let account =
            |name: &str, is_bot, privileged| Account { name: name.into(), is_bot, privileged };
        let mut guild = Guild::new(id, "Example", owner);
        guild.accounts = BTreeMap::from([
            (owner, account("owner", false, 0)),
            (canary, account("canary", true, intent::MESSAGE_CONTENT)),
        ]);
        let mut world = Self {
            gateway_url: format!("ws://{address}"),
            canary,
            clock,
            guild,
            others: Vec::new(),
            history: History::default(),
            sessions: Sessions::default(),
            commands: HashMap::new(),
            exchanges: BTreeMap::new(),
            scripts: HashMap::new(),
            cues,
            faults: Faults::default(),
            limits: Limits::REHEARSAL,
            buckets: Buckets::default(),
            log: Log::default(),
        };
        world.join(canary, permission::PIN);
        world
    }

    /// Turns to the server that `pick` accepts, if there is one.
    pub fn enter(&mut self, pick: impl Fn(&Guild) -> bool) {
        if let Some(other) = self.others.iter_mut().find(|other| pick(other)) {
            std::mem::swap(&mut self.guild, other);
            self.guild.accounts = std::mem::take(&mut other.accounts);
        }
    }

    pub fn enter_at(&mut self, channel: ChannelId) {
        self.enter(|guild| guild.channels.contains_key(&channel));
    }

    /// The servers that `user` is in, oldest first.
    pub fn guilds_of(&self, user: UserId) -> Vec<&Guild> {
        let all = self.others.iter().chain([&self.guild]);
        let mut joined: Vec<_> = all.filter(|guild| guild.members.contains_key(&user)).collect();
        joined.sort_by_key(|guild| guild.id);
        joined
    }

    /// Makes a server with an owner of its own, enters it, and invites the canary.
    pub fn add_server(&mut self) {
        let (id, owner) = (GuildId(self.clock.id()), UserId(self.clock.id()));
        let number = self.others.len() + 2;
        let account = Account { name: format!("owner{number}"), is_bot: false, privileged: 0 };
        self.guild.accounts.insert(owner, account);
        self.others.push(Guild::new(id, &format!("Example {number}"), owner));
        self.enter(|guild| guild.id == id);
        self.join(self.canary, permission::PIN);
    }

    pub fn set_available(&mut self, is_available: bool) {
        self.guild.is_available = true;
        if is_available {
            self.broadcast("GUILD_CREATE", intent::GUILDS, |guild, viewer| {
                Some(wire::guild_create(guild, viewer.user))
            });
        } else {
            self.broadcast("GUILD_DELETE", intent::GUILDS, |guild, _| {
                Some(json!({"id": guild.id, "unavailable": true}))
            });
        }
        self.guild.is_available = is_available;
    }

    pub fn add_usual_channels(&mut self) -> [ChannelId; 3] {
        ["probes", "alerts", "general"].map(|name| self.add_channel(Channel::named(name)))
    }

    /// Makes an account, which joins the server.
    pub fn add_account(&mut self, name: &str, is_bot: bool) -> UserId {
        let user = UserId(self.clock.id());
        let account = Account { name: name.into(), is_bot, privileged: intent::PRIVILEGED };
        self.guild.accounts.insert(user, account);
        self.join(user, 0);
        user
    }

    /// A bot that joins gets a managed role, with the permissions of its invite link.
    pub fn join(&mut self, user: UserId, permissions: u64) {
        let bot = self.guild.accounts.get(&user).filter(|account| account.is_bot);
        let role = bot.map(|bot| Role { name: bot.name.clone(), permissions, bot: Some(user) });
        let roles = role.map(|role| self.add_role(role)).into_iter().collect();
        self.guild.members.insert(user, roles);
        self.tell(user, "GUILD_CREATE", |guild| wire::guild_create(guild, user));
    }

    pub fn leave(&mut self, user: UserId) {
        self.guild.members.remove(&user);
        self.guild.roles.retain(|_, role| role.bot != Some(user));
        self.tell(user, "GUILD_DELETE", |guild| json!({"id": guild.id}));
    }

    pub fn add_role(&mut self, role: Role) -> RoleId {
        let id = RoleId(self.clock.id());
        self.guild.roles.insert(id, role);
        self.announce_role("GUILD_ROLE_CREATE", id);
        id
    }

    pub fn announce_role(&mut self, event: &str, id: RoleId) {
        self.broadcast(event, intent::GUILDS, |guild, _| {
            Some(json!({"guild_id": guild.id, "role": wire::role(id, guild.roles.get(&id)?)}))
        });
    }

    pub fn add_channel(&mut self, channel: Channel) -> ChannelId {
        let id = ChannelId(self.clock.id());
        let event = if channel.thread.is_some() { "THREAD_CREATE" } else { "CHANNEL_CREATE" };
        self.guild.channels.insert(id, channel);
        self.announce_channel(event, id);
        id
    }

    pub fn announce_channel(&mut self, event: &str, id: ChannelId) {
        self.broadcast(event, intent::GUILDS, |guild, viewer| {
            wire::channel(guild, id, viewer.user)
        });
    }
}

/// The world, as seen from one of its servers.
#[derive(Clone)]
pub struct Shared {
    guild: GuildId,
    world: Arc<Mutex<World>>,
    changed: watch::Sender<()>,
}

impl Shared {
    pub fn new(world: World) -> Self {
        Self {
            guild: world.guild.id,
            world: Arc::new(Mutex::new(world)),
            changed: watch::Sender::new(()),
        }
    }

    pub fn within(&self, guild: GuildId) -> Self {
        Self { guild, ..self.clone() }
    }

    fn lock(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
        world.enter(|guild| guild.id == self.guild);
        world
    }

    pub fn read<T>(&self, look: impl FnOnce(&World) -> T) -> T {
        look(&self.lock())
    }

    /// Changes the world, and wakes those who wait for a condition.
    pub fn write<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.send_replace(());
        result
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }
}
