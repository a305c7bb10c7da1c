//! The REST endpoints that the product uses.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serenity::all::MessageFlags;
use snowflake::GuildId;
use twilight_http_ratelimiting::Method;
use url::Url;

use super::draft::{once, pinging};
use super::members::Members;
use super::message::WireMessage;
use super::model::{Application, Channel, GatewayInfo, Guild, Member, User};
use super::permissions::Permissions;
use super::transport::{File, Lane, Request, Transport};
use super::{Error, REQUESTS_PER_SECOND, Servers};
use crate::core::words::excerpt;
use crate::core::{ChannelId, Mention, MessageId, MessageRef, UserId};
use crate::encode::url_segment;
use crate::secret::Secret;

pub(super) const PAGE: usize = 100;

/// Discord's REST API. Clones share their rate limits. Every request ends within 40 s.
#[derive(Clone)]
pub struct Rest {
    pub(super) transport: Arc<Transport>,
    /// Filled by the gateway that listens with this token.
    pub(super) members: Members,
    pub servers: Servers,
    pub(super) forbidden: super::ping::Forbidden,
    latest_mention: Arc<AtomicU64>,
}

impl Rest {
    pub fn new(api_url: &Url, token: &Secret) -> Result<Self, Error> {
        Self::paced(api_url, token, REQUESTS_PER_SECOND)
    }

    /// For a token whose global limit is not the usual one.
    pub(crate) fn paced(api_url: &Url, token: &Secret, per_second: u32) -> Result<Self, Error> {
        let transport = Arc::new(Transport::new(api_url, token, per_second)?);
        let (members, servers, forbidden) = Default::default();
        Ok(Self { transport, members, servers, forbidden, latest_mention: Arc::default() })
    }

    /// Posts a message that pings one bot, and sends no push to the people in the channel.
    pub async fn mention(&self, mention: &Mention) -> Result<MessageId, Error> {
        let message = once(&mention.nonce)
            .content(&mention.text)
            .allowed_mentions(pinging(&[mention.bot], &[]))
            // The agents' guards admit no embed, and Discord would make one of a link.
            .flags(MessageFlags::SUPPRESS_NOTIFICATIONS | MessageFlags::SUPPRESS_EMBEDS);
        let id = self.post(mention.channel, &json!(message)).await?;
        self.latest_mention.fetch_max(id.0, Ordering::Relaxed);
        Ok(id)
    }

    /// Replies to a person's message. It pings that person alone, and so wakes no bot.
    pub async fn reply(&self, to: MessageRef, text: &str) -> Result<MessageId, Error> {
        let message = once(&format!("lost{}", to.message))
            .content(text)
            .allowed_mentions(pinging(&[], &[]).replied_user(true));
        let mut body = json!(message);
        // If the person has deleted it, the reply is refused.
        body["message_reference"] = json!({ "message_id": to.message, "fail_if_not_exists": true });
        self.post(to.channel, &body).await
    }

    /// Whatever is asked from now on is asked after this message was posted.
    pub(super) fn latest_mention(&self) -> MessageId {
        MessageId(self.latest_mention.load(Ordering::Relaxed))
    }

    /// Posts a message. Only one with `enforce_nonce` is sent again when its fate is unknown.
    pub async fn post(&self, channel: ChannelId, body: &Value) -> Result<MessageId, Error> {
        self.post_with(channel, body, None).await
    }

    pub async fn post_with(
        &self,
        channel: ChannelId,
        body: &Value,
        file: Option<&File>,
    ) -> Result<MessageId, Error> {
        #[derive(Deserialize)]
        struct Posted {
            id: MessageId,
        }
        let request = Request::new(Method::Post, format!("channels/{channel}/messages"));
        self.fetch::<Posted>(Request { file, ..request.body(body) }).await.map(|posted| posted.id)
    }

    pub async fn edit(&self, channel: ChannelId, id: MessageId, body: &Value) -> Result<(), Error> {
        self.call(one_of(Method::Patch, format!("channels/{channel}/messages"), id.0).body(body))
            .await
    }

    pub async fn delete(&self, channel: ChannelId, id: MessageId) -> Result<(), Error> {
        self.call(one_of(Method::Delete, format!("channels/{channel}/messages"), id.0)).await
    }

    pub async fn pin(&self, channel: ChannelId, id: MessageId) -> Result<(), Error> {
        self.call(one_of(Method::Put, format!("channels/{channel}/messages/pins"), id.0)).await
    }

    /// Replaces all our commands in the server.
    pub async fn register_commands(
        &self,
        application: u64,
        guild: GuildId,
        commands: &Value,
    ) -> Result<(), Error> {
        let path = format!("applications/{application}/guilds/{guild}/commands");
        self.call(Request::new(Method::Put, path).body(commands)).await
    }

    /// Acknowledges an interaction. Like the call below, it waits behind no other request.
    pub async fn callback(&self, id: u64, token: &str, body: &Value) -> Result<(), Error> {
        self.call(interaction(Method::Post, ("interactions", id, token, "/callback")).body(body))
            .await
    }

    pub async fn edit_original(
        &self,
        application: u64,
        token: &str,
        body: &Value,
        file: Option<&File>,
    ) -> Result<(), Error> {
        let path = ("webhooks", application, token, "/messages/@original");
        self.call(Request { file, ..interaction(Method::Patch, path).body(body) }).await
    }

    pub(crate) async fn me(&self) -> Result<User, Error> {
        self.get("users/@me".to_owned()).await
    }

    pub(crate) async fn application(&self) -> Result<Application, Error> {
        self.get("applications/@me".to_owned()).await
    }

    pub(crate) async fn gateway(&self) -> Result<GatewayInfo, Error> {
        self.get("gateway/bot".to_owned()).await
    }

    /// The servers that the canary is in, without their roles and owners.
    pub(crate) async fn guilds(&self) -> Result<Vec<Guild>, Error> {
        self.get("users/@me/guilds".to_owned()).await
    }

    pub(crate) async fn guild(&self, id: GuildId) -> Result<Guild, Error> {
        let mut guild: Guild = self.get(format!("guilds/{id}")).await?;
        if guild.roles.is_empty() {
            guild.roles = self.get(format!("guilds/{id}/roles")).await?;
        }
        Ok(guild)
    }

    /// The channels that the canary may view, without threads.
    pub(crate) async fn channels(&self, guild: GuildId) -> Result<Vec<Channel>, Error> {
        self.get(format!("guilds/{guild}/channels")).await
    }

    /// A text channel that only `members` may view, each with those permissions.
    pub(crate) async fn make_private_channel(
        &self,
        guild: GuildId,
        name: &str,
        members: &[(UserId, Permissions)],
    ) -> Result<ChannelId, Error> {
        // serenity writes these bits as strings, where Discord's description asks for numbers.
        let hidden = json!({ "id": guild, "type": 0, "deny": Permissions::VIEW_CHANNEL.bits() });
        let shown =
            members.iter().map(|(id, allow)| json!({ "id": id, "type": 1, "allow": allow.bits() }));
        let overwrites = Vec::from_iter([hidden].into_iter().chain(shown));
        let body = json!({ "name": name, "type": 0, "permission_overwrites": overwrites });
        let request = Request::new(Method::Post, format!("guilds/{guild}/channels"));
        Ok(self.fetch::<Channel>(request.body(&body)).await?.id)
    }

    /// A channel. A thread comes with its parent's overwrites, which are the ones that govern it.
    pub(crate) async fn channel(&self, id: ChannelId) -> Result<Channel, Error> {
        let mut channel: Channel = self.get(format!("channels/{id}")).await?;
        if let Some(guild) = channel.guild_id {
            self.servers.note(id, guild);
        }
        if let Some(parent) = channel.thread_of() {
            let parent: Channel = self.get(format!("channels/{parent}")).await?;
            channel.permission_overwrites = parent.permission_overwrites;
        }
        Ok(channel)
    }

    /// The server that `channel` is in. Only one that is not known yet costs a request.
    pub async fn server_of(&self, channel: ChannelId) -> Result<GuildId, Error> {
        match self.servers.of(channel) {
            Some(guild) => Ok(guild),
            None => self.channel(channel).await?.guild_id.ok_or(Error::NotInServer(channel)),
        }
    }

    /// `None` if the user is not in the server.
    pub(crate) async fn member(
        &self,
        guild: GuildId,
        user: UserId,
    ) -> Result<Option<Member>, Error> {
        match self.fetch(one_of(Method::Get, format!("guilds/{guild}/members"), user.0)).await {
            Err(Error::Status {
                code: Some(Error::UNKNOWN_MEMBER | Error::UNKNOWN_USER), ..
            }) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Whether `user` has been added to a thread.
    pub(super) async fn is_in_thread(
        &self,
        thread: ChannelId,
        user: UserId,
    ) -> Result<bool, Error> {
        let members = format!("channels/{thread}/thread-members");
        match self.call(one_of(Method::Get, members, user.0)).await {
            Err(Error::Status { status: 404, .. }) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// The page of messages before `before`, or else the latest.
    pub(super) async fn earlier(
        &self,
        channel: ChannelId,
        before: Option<MessageId>,
    ) -> Result<Vec<WireMessage>, Error> {
        let before = before.map(|id| format!("&before={id}")).unwrap_or_default();
        self.get(format!("channels/{channel}/messages?limit={PAGE}{before}")).await
    }

    /// The page of messages that follows `after`.
    pub(super) async fn history(
        &self,
        channel: ChannelId,
        after: MessageId,
        is_thread: bool,
    ) -> Result<Vec<WireMessage>, Error> {
        let path = format!("channels/{channel}/messages?after={after}&limit={PAGE}");
        let request = Request::new(Method::Get, path);
        // The limiter never forgets a route, and every probe has a thread id of its own.
        let route = "channels/thread/messages".to_owned();
        self.fetch(if is_thread { request.route(route) } else { request }).await
    }

    async fn get<T: DeserializeOwned>(&self, path: String) -> Result<T, Error> {
        self.fetch(Request::new(Method::Get, path)).await
    }

    pub(super) async fn fetch<T: DeserializeOwned>(
        &self,
        request: Request<'_>,
    ) -> Result<T, Error> {
        serde_json::from_slice(&self.transport.send(request).await?).map_err(|error| {
            // serde quotes the values that it cannot place, and those may be what people wrote.
            let text = error.to_string();
            Error::Unreadable(excerpt(text.split('"').next().unwrap_or_default(), 100))
        })
    }

    pub(super) async fn call(&self, request: Request<'_>) -> Result<(), Error> {
        self.transport.send(request).await.map(drop)
    }
}

/// A request for one item of a collection, all of whose items share a rate limit.
fn one_of<'a>(method: Method, collection: String, id: u64) -> Request<'a> {
    Request::new(method, format!("{collection}/{id}")).route(collection + "/id")
}

fn interaction<'a>(method: Method, path: (&str, u64, &'a str, &str)) -> Request<'a> {
    let (kind, id, token, rest) = path;
    let path = format!("{kind}/{id}/{}{rest}", url_segment(token));
    Request { lane: Lane::Interaction(token), ..Request::new(method, path) }
}
