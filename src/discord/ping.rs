//! Pings on Discord, and how they are cleared away.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use serenity::all::MessageFlags;
use snowflake::Snowflake;
use tokio::time::Instant;
use twilight_http_ratelimiting::Method;

use super::draft::{once, pinging};
use super::transport::Request;
use super::{Error, Rest};
use crate::core::{ChannelId, HOUR, Mention, MessageId, MessageRef, PONG, PingOrder, Stamp};
use crate::encode::url_segment;

/// A ping gives up this soon, so it holds up no probe for longer.
const PATIENCE: Duration = Duration::from_secs(2);

impl Rest {
    /// Returns the message that the ping has left, or a clause that says why it was not sent.
    pub async fn ping(&self, order: &PingOrder) -> Result<Option<Stamp>, String> {
        match order.nudge {
            Some(message) => match self.nudge(order.mention.channel, message).await {
                Ok(()) => Ok(None),
                Err(error @ Error::Status { status: 403, .. }) => {
                    Err(format!("the canary needs Add Reactions in the probe channel ({error})"))
                }
                Err(error) => Err(error.to_string()),
            },
            None => self.post_ping(&order.mention).await.map(Some).map_err(|it| it.to_string()),
        }
    }

    async fn post_ping(&self, mention: &Mention) -> Result<Stamp, Error> {
        #[derive(Deserialize)]
        struct Posted {
            id: MessageId,
        }
        let body = json!(
            once(&mention.nonce)
                .content(&mention.text)
                .allowed_mentions(pinging(&[mention.bot], &[]))
                .flags(MessageFlags::SUPPRESS_NOTIFICATIONS | MessageFlags::SUPPRESS_EMBEDS)
        );
        let request = Request::new(Method::Post, format!("channels/{}/messages", mention.channel));
        let Posted { id } =
            self.fetch(Request { patience: PATIENCE, ..request.body(&body) }).await?;
        Ok(Stamp { created: id.created(), id })
    }

    /// Adds a reaction to a message of our own, and takes it away again. Each bot in the channel hears both.
    async fn nudge(&self, channel: ChannelId, message: MessageId) -> Result<(), Error> {
        let route = format!("channels/{channel}/messages/reactions");
        let emoji = url_segment(PONG);
        let path = format!("channels/{channel}/messages/{message}/reactions/{emoji}/@me");
        let request = |method| Request::new(method, path.clone()).route(route.clone());
        self.call(Request { patience: PATIENCE, ..request(Method::Put) }).await?;
        self.call(request(Method::Delete)).await
    }

    /// Deletes a ping or its reply.
    pub async fn erase(&self, MessageRef { channel, message }: MessageRef, is_ours: bool) {
        if !is_ours && self.forbidden.lock().get(&channel).is_some_and(|at| at.elapsed() < HOUR) {
            return;
        }
        match self.delete(channel, message).await {
            Err(Error::Status { status: 403, .. }) if !is_ours => {
                self.forbidden.lock().insert(channel, Instant::now());
                tracing::warn!(
                    "replies to pings stay in channel {channel}: give the canary Manage Messages \
                     there, or have the bots answer with a reaction"
                );
            }
            Err(error) => tracing::debug!(%error, "a ping or its reply stays in the channel"),
            Ok(()) => {}
        }
    }
}

/// The channels in which the canary may not delete others' messages, and when it last tried. Discord
/// bans an address that it refuses too often, so each is tried once an hour.
#[derive(Clone, Default)]
pub(super) struct Forbidden(Arc<Mutex<BTreeMap<ChannelId, Instant>>>);

impl Forbidden {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<ChannelId, Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
