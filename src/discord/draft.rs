//! What all our messages have in common.

use std::num::NonZeroU64;

use serenity::all::{CreateAllowedMentions, CreateMessage, Nonce};
use snowflake::RoleId;

use crate::core::UserId;

/// A new message, which Discord posts only once however often it is sent.
pub(crate) fn once(nonce: &str) -> CreateMessage {
    CreateMessage::new().nonce(Nonce::String(nonce.to_owned())).enforce_nonce(true)
}

/// Lets a message ping these, and nobody else that its text may name.
pub(crate) fn pinging(users: &[UserId], roles: &[RoleId]) -> CreateAllowedMentions {
    // serenity panics at the id 0, which is nobody's.
    CreateAllowedMentions::new()
        .users(users.iter().filter_map(|user| NonZeroU64::new(user.0)))
        .roles(roles.iter().filter_map(|role| NonZeroU64::new(role.0)))
}
