//! The link that adds the canary to a server.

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
