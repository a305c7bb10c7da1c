//! The link to Telegram: the Bot API, the poller, and the way of a probe to a bot. It decides nothing.

mod api;
mod error;
mod identity;
mod link;
mod pace;

pub use api::{Api, Sent, Upload};
pub use error::Error;
pub use identity::{Identity, identify};
pub use link::{LINK, MESSAGE_URL, chat, fill_missed, is_group, is_on, message_url, number, user};
pub use pace::Priority;
pub(crate) use pace::{IN_A_GROUP_A_MINUTE, IN_ALL_A_SECOND};
