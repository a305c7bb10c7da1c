//! What `init` and `doctor` ask of Telegram. Only [`inbox`] polls.

pub(crate) mod inbox;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::config::parse_username;
use crate::core::words::excerpt;
use crate::core::{ChannelId, UserId};
use crate::telegram::{self, Api, Error, Priority, number};

pub(crate) const SWITCH_MODE_ON: &str =
    "In @BotFather, open the canary's settings, and switch on Bot-to-Bot Communication Mode.";

#[derive(Clone, Deserialize)]
pub(crate) struct User {
    pub id: UserId,
    is_bot: bool,
    #[serde(default)]
    first_name: String,
    username: Option<String>,
}

impl User {
    /// Its username with the `@`, if it is a bot.
    pub fn as_bot(&self) -> Option<String> {
        parse_username(self.username.as_ref().filter(|_| self.is_bot)?).ok()
    }

    pub fn name(&self) -> String {
        excerpt(self.username.as_ref().unwrap_or(&self.first_name), 40)
    }
}

#[derive(Clone, Deserialize)]
pub(crate) struct Chat {
    id: i64,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    title: String,
    /// A group that has one is public.
    pub username: Option<String>,
}

impl Chat {
    pub fn id(&self) -> ChannelId {
        telegram::chat(self.id)
    }

    pub fn is_basic_group(&self) -> bool {
        self.kind == "group"
    }

    /// A channel's id is below zero too.
    pub fn is_group(&self) -> bool {
        self.kind.ends_with("group")
    }

    pub fn title(&self) -> String {
        excerpt(&self.title, 100)
    }
}

#[derive(Deserialize)]
pub(crate) struct Member {
    pub user: User,
    status: String,
    /// Of one who is restricted.
    is_member: Option<bool>,
    can_send_messages: Option<bool>,
    /// Of an admin.
    pub can_delete_messages: Option<bool>,
    pub can_pin_messages: Option<bool>,
}

impl Member {
    pub fn is_owner(&self) -> bool {
        self.status == "creator"
    }

    pub fn is_admin(&self) -> bool {
        self.is_owner() || self.status == "administrator"
    }

    pub fn is_in(&self) -> bool {
        !matches!(self.status.as_str(), "left" | "kicked") && self.is_member != Some(false)
    }

    pub fn is_muted(&self) -> bool {
        self.can_send_messages == Some(false)
    }
}

#[derive(Deserialize)]
pub(crate) struct Delivery {
    /// Of its webhook. It may hold a secret.
    url: String,
    /// How many updates nobody has fetched.
    #[serde(rename = "pending_update_count")]
    pub waiting: u64,
}

impl Delivery {
    pub fn has_webhook(&self) -> bool {
        !self.url.is_empty()
    }
}

async fn ask<T: DeserializeOwned>(api: &Api, method: &str, params: Value) -> Result<T, Error> {
    api.call(method, &params, Priority::Urgent).await
}

/// `None` if Telegram refuses, as it does for a chat that the canary is not in.
fn unless_refused<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Refused { code: 400 | 403, .. }) => Ok(None),
        result => result.map(Some),
    }
}

/// A group that has become a supergroup comes with its new id.
pub(crate) async fn chat(api: &Api, id: ChannelId) -> Result<Option<Chat>, Error> {
    unless_refused(ask(api, "getChat", json!({"chat_id": number(id)})).await)
}

/// `None` unless `user` is in the group now.
pub(crate) async fn member(
    api: &Api,
    group: ChannelId,
    user: UserId,
) -> Result<Option<Member>, Error> {
    let params = json!({"chat_id": number(group), "user_id": user.0});
    Ok(unless_refused(ask(api, "getChatMember", params).await)?.filter(Member::is_in))
}

pub(crate) async fn admins(api: &Api, group: ChannelId) -> Result<Vec<Member>, Error> {
    let params = json!({"chat_id": number(group), "return_bots": true});
    Ok(unless_refused(ask(api, "getChatAdministrators", params).await)?.unwrap_or_default())
}

/// A bot may write to a person only once they have written to it. They see it type for a moment.
pub(crate) async fn may_write_to(api: &Api, person: ChannelId) -> Result<bool, Error> {
    let params = json!({"chat_id": number(person), "action": "typing"});
    Ok(unless_refused(ask::<Value>(api, "sendChatAction", params).await)?.is_some())
}

pub(crate) async fn delivery(api: &Api) -> Result<Delivery, Error> {
    ask(api, "getWebhookInfo", json!({})).await
}

/// Whether the bot has a menu of commands that is not ours. Each agent sets one as it starts, so this
/// tells an agent's token without a poll, which would end the agent's own.
pub(crate) async fn has_foreign_menu(api: &Api) -> Result<bool, Error> {
    let mut commands = Vec::new();
    for scope in ["default", "all_private_chats", "all_group_chats"] {
        let params = json!({"scope": {"type": scope}});
        commands.extend(ask::<Vec<Value>>(api, "getMyCommands", params).await?);
    }
    Ok(!commands.is_empty() && commands.iter().all(|it| it["command"] != "incidents"))
}
