//! The few fields of Discord's objects that we read.
//!
//! serenity's models reject a whole object for one unexpected field, so these are our own.
//! Their kinds and flags are serenity's, which take unknown values.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serenity::all::{ApplicationFlags, ChannelType};
use snowflake::{GuildId, RoleId};

use super::permissions::{self, Permissions};
use crate::core::{ChannelId, Time, UserId};

/// Reads a field that may be null or of an unforeseen shape as its default.
pub(super) fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    let raw = <&RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(raw.get()).unwrap_or_default())
}

fn bits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Permissions, D::Error> {
    Ok(permissions::parse(<&RawValue>::deserialize(deserializer)?.get().trim_matches('"')))
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct User {
    pub id: UserId,
    #[serde(default, deserialize_with = "lenient")]
    pub username: String,
    #[serde(default, deserialize_with = "lenient")]
    pub bot: bool,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Application {
    /// An application's id is written like a user's, and is usually that of its bot.
    pub id: UserId,
    #[serde(default, deserialize_with = "lenient")]
    flags: Option<ApplicationFlags>,
    #[serde(default, deserialize_with = "lenient")]
    pub bot_public: bool,
    #[serde(default, deserialize_with = "lenient")]
    pub interactions_endpoint_url: Option<String>,
}

impl Application {
    /// Whether the Message Content intent is switched on, if Discord says.
    pub fn reads_content(&self) -> Option<bool> {
        // One flag is for applications that passed a review, and the other for those that need none.
        let either = ApplicationFlags::GATEWAY_MESSAGE_CONTENT
            | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
        self.flags.map(|flags| flags.intersects(either))
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct GatewayInfo {
    pub url: String,
    #[serde(default, deserialize_with = "lenient")]
    pub session_start_limit: Option<SessionStarts>,
}

/// How many IDENTIFYs are left of the day's.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct SessionStarts {
    pub total: u32,
    pub remaining: u32,
    /// In milliseconds.
    pub reset_after: u64,
}

impl SessionStarts {
    pub fn are_scarce(self) -> bool {
        self.remaining <= self.total / 2
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Guild {
    pub id: GuildId,
    #[serde(default, deserialize_with = "lenient")]
    pub name: String,
    #[serde(default, deserialize_with = "lenient")]
    pub owner_id: Option<UserId>,
    #[serde(default)]
    pub roles: Vec<Role>,
    /// The canary's own, and only in the list of its servers.
    #[serde(default, deserialize_with = "bits")]
    pub permissions: Permissions,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Role {
    pub id: RoleId,
    #[serde(default, deserialize_with = "lenient")]
    pub name: String,
    #[serde(default, deserialize_with = "bits")]
    pub permissions: Permissions,
    #[serde(default, deserialize_with = "lenient")]
    pub mentionable: bool,
    #[serde(default, deserialize_with = "lenient")]
    tags: RoleTags,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct RoleTags {
    bot_id: Option<UserId>,
}

impl Role {
    /// The bot whose managed role this is.
    pub fn bot(&self) -> Option<UserId> {
        self.tags.bot_id
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Channel {
    pub id: ChannelId,
    #[serde(default, rename = "type", deserialize_with = "lenient")]
    kind: ChannelType,
    #[serde(default, deserialize_with = "lenient")]
    pub guild_id: Option<GuildId>,
    #[serde(default, deserialize_with = "lenient")]
    pub name: String,
    #[serde(default, deserialize_with = "lenient")]
    parent_id: Option<ChannelId>,
    #[serde(default, deserialize_with = "lenient")]
    pub permission_overwrites: Vec<Overwrite>,
    /// Who opened it, if it is a thread.
    #[serde(default, deserialize_with = "lenient")]
    pub owner_id: Option<UserId>,
    #[serde(default, deserialize_with = "lenient")]
    thread_metadata: ThreadMetadata,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct ThreadMetadata {
    locked: bool,
}

impl Channel {
    /// Its parent, if it is a thread. Any other channel's parent is only a category.
    pub fn thread_of(&self) -> Option<ChannelId> {
        use ChannelType::{NewsThread, PrivateThread, PublicThread};
        if matches!(self.kind, NewsThread | PublicThread | PrivateThread) {
            self.parent_id
        } else {
            None
        }
    }

    pub fn is_private_thread(&self) -> bool {
        self.kind == ChannelType::PrivateThread
    }

    /// Whether it is a voice or stage channel.
    pub fn is_voice(&self) -> bool {
        matches!(self.kind, ChannelType::Voice | ChannelType::Stage)
    }

    pub fn is_locked(&self) -> bool {
        self.thread_metadata.locked
    }

    /// Whether it is a plain text or announcement channel.
    pub fn is_text(&self) -> bool {
        matches!(self.kind, ChannelType::Text | ChannelType::News)
    }

    /// Categories, directories, forums and media channels hold no messages of their own.
    pub fn holds_messages(&self) -> bool {
        const MEDIA: ChannelType = ChannelType::Unknown(16);
        !matches!(
            self.kind,
            ChannelType::Category | ChannelType::Directory | ChannelType::Forum | MEDIA
        )
    }
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Overwrite {
    /// A role's id, or a member's. Ids are unique across kinds.
    pub id: RoleId,
    #[serde(default, deserialize_with = "bits")]
    pub allow: Permissions,
    #[serde(default, deserialize_with = "bits")]
    pub deny: Permissions,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Member {
    #[serde(default, deserialize_with = "lenient")]
    pub user: Option<User>,
    #[serde(default, deserialize_with = "lenient")]
    pub roles: Vec<RoleId>,
    #[serde(default, deserialize_with = "lenient")]
    pub communication_disabled_until: Option<Time>,
}
