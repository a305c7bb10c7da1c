//! Who can see the alerts channel.

use std::time::Duration;

use snowflake::RoleId;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Desk;
use crate::clock;
use crate::core::{ChannelId, UserId};
use crate::discord::model::{Channel, Guild, Member};
use crate::discord::permissions::{self, Permissions};
use crate::discord::{Error, manner};

/// How long the server's roles and the channel's overwrites are believed. Anyone may ask, and must
/// not be able to spend the rate limits that the audits of misses need.
const FRESH_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Viewers(Mutex<Option<Seen>>);

struct Seen {
    at: Instant,
    channel: ChannelId,
    /// `None` if Discord would not say.
    alerts: Option<(Guild, Channel)>,
}

impl Desk {
    /// `None` if Discord would not say.
    pub(super) async fn sees(
        &self,
        alerts: ChannelId,
        id: UserId,
        roles: &[RoleId],
    ) -> Option<bool> {
        let (server, alerts) = self.alerts(alerts).await?;
        let member = Member { roles: roles.to_vec(), ..Member::default() };
        let granted = permissions::granted(&server, &alerts, (id, &member), clock::wall());
        if !granted.contains(Permissions::VIEW_CHANNEL) {
            return Some(false);
        }
        manner::is_shut_out(&self.rest, &alerts, (id, granted)).await.ok().map(|is_out| !is_out)
    }

    /// Whether a member with no role cannot see it. `None` if Discord would not say.
    pub(super) async fn is_private(&self, alerts: ChannelId) -> Option<bool> {
        let (server, alerts) = self.alerts(alerts).await?;
        let anybody = (UserId(0), &Member::default());
        let granted = permissions::granted(&server, &alerts, anybody, clock::wall());
        Some(alerts.is_private_thread() || !granted.contains(Permissions::VIEW_CHANNEL))
    }

    async fn alerts(&self, channel: ChannelId) -> Option<(Guild, Channel)> {
        let mut seen = self.viewers.0.lock().await;
        if seen.as_ref().is_none_or(|it| it.at.elapsed() > FRESH_FOR || it.channel != channel) {
            let alerts =
                tokio::try_join!(self.rest.guild(self.identity.guild), self.rest.channel(channel));
            let warn = |error: &Error| tracing::warn!(%error, "cannot tell who sees the alerts");
            *seen =
                Some(Seen { at: Instant::now(), channel, alerts: alerts.inspect_err(warn).ok() });
        }
        seen.as_ref()?.alerts.clone()
    }
}
