//! All that the fake Discord knows, behind one lock.

use std::collections::{BTreeMap, BTreeSet, HashMap};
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
    pub guild: Guild,
    pub history: History,
    pub sessions: Sessions,
    /// Each application's slash commands.
    pub commands: HashMap<UserId, Vec<Value>>,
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
        let everyone =
            Role { name: "@everyone".into(), permissions: permission::EVERYONE, bot: None };
        let guild = Guild {
            id,
            owner,
            accounts: BTreeMap::from([
                (owner, account("owner", false, 0)),
                (canary, account("canary", true, intent::MESSAGE_CONTENT)),
            ]),
            members: BTreeMap::from([(owner, BTreeSet::new())]),
            roles: BTreeMap::from([(RoleId(id.0), everyone)]),
            channels: BTreeMap::new(),
        };
        let mut world = Self {
            gateway_url: format!("ws://{address}"),
            canary,
            clock,
            guild,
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

#[derive(Clone)]
pub struct Shared {
    world: Arc<Mutex<World>>,
    changed: watch::Sender<()>,
}

impl Shared {
    pub fn new(world: World) -> Self {
        Self { world: Arc::new(Mutex::new(world)), changed: watch::Sender::new(()) }
    }

    fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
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
