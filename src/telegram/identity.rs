//! Whose token it is.

use serde::Deserialize;
use serde_json::json;

use super::{Api, Error, Priority};
use crate::core::UserId;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Identity {
    /// Telegram's own number for it.
    pub id: UserId,
    /// Without the `@`.
    pub username: String,
    /// Whether its privacy mode is off.
    #[serde(default, rename = "can_read_all_group_messages")]
    pub reads_all: bool,
}

pub async fn identify(api: &Api) -> Result<Identity, Error> {
    let me: Identity = api.call("getMe", &json!({}), Priority::Urgent).await?;
    if !is_username(&me.username) {
        return Err(Error::Odd("the canary's username is none".to_owned()));
    }
    Ok(me)
}

pub(super) fn is_username(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
