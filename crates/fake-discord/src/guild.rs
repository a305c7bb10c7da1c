//! A server: its members, roles and channels, and who may do what.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use snowflake::{GuildId, RoleId};

use super::{Refusal, permission};
use botcanary_core::{ChannelId, UserId};

pub struct Guild {
    pub id: GuildId,
    pub name: String,
    pub owner: UserId,
    /// Off during an outage of this server alone.
    pub is_available: bool,
    /// All of Discord's. Only the server that is [entered](super::world::World::enter) holds them.
    pub accounts: BTreeMap<UserId, Account>,
    /// Those accounts that have joined, with their roles.
    pub members: BTreeMap<UserId, BTreeSet<RoleId>>,
    pub roles: BTreeMap<RoleId, Role>,
    pub channels: BTreeMap<ChannelId, Channel>,
}

pub struct Account {
    pub name: String,
    pub is_bot: bool,
    /// The privileged intents that are switched on in the developer portal.
    pub privileged: u64,
}

pub struct Role {
    pub name: String,
    pub permissions: u64,
    /// The bot that Discord made this role for.
    pub bot: Option<UserId>,
}

pub struct Channel {
    pub name: String,
    /// Allowed and denied bits, by the id of a role or a member.
    pub overwrites: BTreeMap<u64, (u64, u64)>,
    pub thread: Option<Thread>,
    pub is_voice: bool,
    /// Who has been added to it, if it is a private thread.
    pub invited: Option<BTreeSet<UserId>>,
}

impl Channel {
    pub fn named(name: &str) -> Self {
        let (name, overwrites) = (name.into(), BTreeMap::new());
        Self { name, overwrites, thread: None, is_voice: false, invited: None }
    }
}

#[derive(Clone, Copy)]
pub struct Thread {
    pub parent: ChannelId,
    pub owner: UserId,
}

impl Guild {
    pub fn new(id: GuildId, name: &str, owner: UserId) -> Self {
        let everyone =
            Role { name: "@everyone".into(), permissions: permission::EVERYONE, bot: None };
        Self {
            id,
            name: name.into(),
            owner,
            is_available: true,
            accounts: BTreeMap::new(),
            members: BTreeMap::from([(owner, BTreeSet::new())]),
            roles: BTreeMap::from([(RoleId(id.0), everyone)]),
            channels: BTreeMap::new(),
        }
    }

    /// The role of `@everyone` has the server's id.
    pub fn everyone(&self) -> RoleId {
        RoleId(self.id.0)
    }

    pub fn is_bot(&self, user: UserId) -> bool {
        self.accounts.get(&user).is_some_and(|account| account.is_bot)
    }

    pub fn has_intent(&self, user: UserId, intent: u64) -> bool {
        self.accounts.get(&user).is_some_and(|account| account.privileged & intent == intent)
    }

    pub fn thread(&self, channel: ChannelId) -> Option<Thread> {
        self.channels.get(&channel)?.thread
    }

    /// The bot whose token this is.
    pub fn bearer(&self, presented: &str) -> Option<UserId> {
        let user = UserId(presented.rsplit('_').next()?.parse().ok()?);
        (self.is_bot(user) && token(user) == presented).then_some(user)
    }

    /// What `user` may do on the server, before any channel's overwrites.
    pub fn base_permissions(&self, user: UserId) -> u64 {
        let Some(roles) = self.members.get(&user) else { return 0 };
        let everyone = self.everyone();
        let held = roles.iter().chain([&everyone]).filter_map(|role| self.roles.get(role));
        let bits = held.fold(0, |bits, role| bits | role.permissions);
        if user == self.owner || bits & permission::ADMINISTRATOR != 0 {
            return permission::ALL;
        }
        bits
    }

    /// Overwrites apply in three steps: `@everyone`, all the member's roles together, the member.
    pub fn permissions(&self, user: UserId, channel: ChannelId) -> u64 {
        let channel = self.thread(channel).map_or(channel, |thread| thread.parent);
        let (Some(channel), Some(roles)) = (self.channels.get(&channel), self.members.get(&user))
        else {
            return 0;
        };
        let base = self.base_permissions(user);
        if base == permission::ALL {
            return base;
        }
        let overwrite = |id: u64| channel.overwrites.get(&id).copied().unwrap_or_default();
        let of_roles = roles
            .iter()
            .map(|role| overwrite(role.0))
            .fold((0, 0), |all, one| (all.0 | one.0, all.1 | one.1));
        [overwrite(self.id.0), of_roles, overwrite(user.0)]
            .into_iter()
            .fold(base, |bits, (allow, deny)| bits & !deny | allow)
    }

    pub fn may(&self, user: UserId, channel: ChannelId, bits: u64) -> bool {
        let mut needed = bits | permission::VIEW;
        if let Some(Channel { is_voice, invited, .. }) = self.channels.get(&channel) {
            if *is_voice && bits != 0 {
                needed |= permission::CONNECT;
            }
            if invited.as_ref().is_some_and(|invited| !invited.contains(&user)) {
                needed |= permission::MANAGE_THREADS;
            }
        }
        self.permissions(user, channel) & needed == needed
    }

    pub fn require(&self, user: UserId, channel: ChannelId, bits: u64) -> Result<(), Refusal> {
        if !self.channels.contains_key(&channel) {
            Err(Refusal::unknown(10003, "Channel"))
        } else if !self.is_available {
            Err(Refusal::unavailable())
        } else if !self.may(user, channel, 0) {
            Err(Refusal::no_access())
        } else if !self.may(user, channel, bits) {
            Err(Refusal::no_permission())
        } else {
            Ok(())
        }
    }

    pub fn require_send(&self, user: UserId, channel: ChannelId) -> Result<(), Refusal> {
        let in_thread = self.thread(channel).is_some();
        let bit = if in_thread { permission::SEND_IN_THREADS } else { permission::SEND };
        self.require(user, channel, bit)
    }
}

/// A token of the real shape. Some libraries read the bot's id from its first part, in base64.
pub fn token(bot: UserId) -> String {
    let id = BASE64_URL_SAFE_NO_PAD.encode(bot.to_string());
    format!("{id}.unreal.only_good_on_the_fake_one_{bot}")
}
