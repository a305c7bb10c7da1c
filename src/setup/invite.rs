//! The links that add the canary to a server or a group.

use crate::core::UserId;
use crate::discord::permissions::{TO_ALERT, TO_REACT};

/// It leaves out Pin Messages, which is optional, and better given in one channel than in all.
pub(crate) fn invite_link(application: UserId) -> String {
    format!(
        "https://discord.com/oauth2/authorize?client_id={application}\
         &scope=bot+applications.commands&permissions={}",
        (TO_ALERT | TO_REACT).bits()
    )
}

/// It lets a person pick a group, and makes the canary an admin there. Telegram then sends
/// `/start CODE` in that group.
pub(crate) fn group_link(username: &str, code: &str) -> String {
    format!("https://t.me/{username}?startgroup={code}&admin=delete_messages+pin_messages")
}
