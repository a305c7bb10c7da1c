//! The desk in Discord.

pub(super) mod access;
pub(crate) mod interaction;
mod menu;
pub(super) mod render;
mod respond;
mod territory;
mod viewers;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use snowflake::{GuildId, RoleId};
use tokio::time::timeout;

pub use self::respond::respond;
use self::territory::Territory;
use self::viewers::Viewers;
use super::Parts;
use super::desk::{Fate, Keys, Rooms};
use super::outgoing::{Audience, Outgoing};
use super::scope::Scope;
use super::tasks::Retry;
use crate::clock;
use crate::core::{BotStatus, ChannelId, MessageId, MessageRef};
use crate::discord::{Error, Identity, Rest, permissions};
use crate::store::Store;

pub const KEYS: Keys =
    Keys { outbox: "chat.outbox", cards: "chat.cards", board: "chat.board", digest: "chat.digest" };
/// How long a page may wait to learn which of the operators are roles, or who will see it.
const ASKED_WITHIN: Duration = Duration::from_secs(3);

pub struct Desk {
    pub(super) rest: Rest,
    identity: Identity,
    pub(super) territory: Territory,
    viewers: Viewers,
    /// These two are what Discord last said.
    roles: Mutex<Option<Vec<RoleId>>>,
    private_channel: Mutex<Option<ChannelId>>,
}

pub fn fate(error: &Error) -> Fate {
    match (error.code(), error.status()) {
        (Some(Error::UNKNOWN_MESSAGE), _) => Fate::Gone,
        (Some(Error::TOO_MANY_OLD_EDITS), _) => Fate::Aged,
        (Some(Error::ARCHIVED), _) => Fate::Frozen,
        _ if error.is_passing() => Fate::Passing,
        (_, Some(400)) => Fate::Malformed,
        _ => Fate::Refused,
    }
}

impl Desk {
    pub fn new(rest: Rest, identity: Identity, store: Store) -> Self {
        let territory = Territory::new(rest.clone(), identity.guild, store);
        let (viewers, roles, private_channel) = Default::default();
        Self { rest, identity, territory, viewers, roles, private_channel }
    }

    pub async fn post(
        &self,
        channel: ChannelId,
        draft: &Outgoing,
        nonce: &str,
    ) -> Result<MessageId, Error> {
        self.rest
            .post_with(channel, &render::post(draft, nonce), render::file(draft).as_ref())
            .await
    }

    pub async fn edit(&self, at: MessageRef, draft: &Outgoing) -> Result<(), Error> {
        self.rest.edit(at.channel, at.message, &render::edit(draft)).await
    }

    /// It is in the home server, whose members must not learn of other servers' bots. So it tells
    /// of those only if somebody has chosen it for alerts, and has chosen who may read it.
    pub async fn scope_of_alerts(&self, rooms: &Rooms, fleet: &[BotStatus]) -> Scope {
        let home = self.territory.scope(self.identity.guild, fleet).await;
        let Some(alerts) = rooms.alerts.filter(|_| home != Scope::default()) else { return home };
        let is_private = timeout(ASKED_WITHIN, self.is_private(alerts)).await.ok().flatten();
        let mut known = self.private_channel.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(is_private) = is_private {
            *known = is_private.then_some(alerts);
        }
        if *known == Some(alerts) { Scope::default() } else { home }
    }

    /// In each server that is served, and again whenever one joins them or is back.
    pub async fn register(&self, parts: &Parts) {
        let mut changes = self.rest.servers.changes();
        loop {
            changes.mark_unchanged();
            parts.unsettled.notify_one();
            let mut servers = self.rest.servers.served();
            servers.insert(self.identity.guild);
            let registering = async {
                join_all(servers.into_iter().map(|server| self.register_in(parts, server))).await;
                std::future::pending().await
            };
            tokio::select! {
                () = registering => {}
                _ = changes.changed() => {}
            }
        }
    }

    async fn register_in(&self, parts: &Parts, server: GuildId) {
        let commands = json!([menu::definition()]);
        let mut retry =
            Retry::new("register /canary (was the canary invited with `botcanary invite`?)");
        while let Err(error) =
            self.rest.register_commands(self.identity.application, server, &commands).await
        {
            retry.wait(parts, &error.into()).await;
        }
    }

    pub async fn audience(&self, parts: &Parts) -> Audience {
        let (rooms, server) = (parts.rooms(), &self.identity);
        let roles = || self.roles.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bots = Vec::new();
        if !rooms.operators.is_empty() {
            bots.extend(parts.daemon.status().await.bots.iter().map(|bot| bot.bot));
            if let Ok(Ok(found)) = timeout(ASKED_WITHIN, self.rest.guild(server.guild)).await {
                *roles() = Some(found.roles.iter().map(|role| role.id).collect());
            }
        }
        let strangers =
            timeout(ASKED_WITHIN, self.ids_of_other_servers()).await.unwrap_or_default();
        let mut operators = rooms.operators.clone();
        operators.retain(|id| !strangers.contains(id));
        let mut audience = access::audience(&operators, roles().as_deref(), &bots, server);
        if audience.users.is_empty()
            && let Ok(Ok(false)) =
                timeout(ASKED_WITHIN, self.reaches_a_role(rooms.alerts(), &audience)).await
        {
            tracing::warn!(
                "no operator's role can be pinged, so the owner is: run `botcanary doctor`"
            );
            audience.users.push(server.owner);
        }
        audience
    }

    /// Their roles would pass for people, and a page that pings only those would reach nobody.
    async fn ids_of_other_servers(&self) -> Vec<u64> {
        let mut others = self.rest.servers.served();
        others.remove(&self.identity.guild);
        let others = join_all(others.into_iter().map(|server| self.rest.guild(server))).await;
        others.into_iter().flatten().flat_map(|server| server.roles).map(|role| role.id.0).collect()
    }

    async fn reaches_a_role(&self, alerts: ChannelId, audience: &Audience) -> Result<bool, Error> {
        let Self { rest, identity, .. } = self;
        let (server, channel, member) = tokio::try_join!(
            rest.guild(identity.guild),
            rest.channel(alerts),
            rest.member(identity.guild, identity.canary),
        )?;
        let canary = (identity.canary, &member.unwrap_or_default());
        let granted = permissions::granted(&server, &channel, canary, clock::wall());
        let mut roles = server.roles.iter().filter(|role| audience.roles.contains(&role.id));
        Ok(roles.any(|role| permissions::may_ping(role, granted)))
    }
}
