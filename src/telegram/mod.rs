//! The link to Telegram: the Bot API, the poller, and the way of a probe to a bot. It decides nothing.

mod anchors;
mod api;
mod audit;
mod courier;
mod error;
mod identity;
mod link;
mod pace;
mod poller;
mod stamps;
pub(crate) mod update;

pub use anchors::Anchors;
pub use api::{Api, Sent, Upload};
pub use courier::Courier;
pub use error::Error;
pub use identity::{Identity, identify};
pub use link::{LINK, MESSAGE_URL, chat, fill_missed, is_group, is_on, message_url, number, user};
pub use pace::Priority;
pub(crate) use pace::{IN_A_GROUP_A_MINUTE, IN_ALL_A_SECOND};
pub use poller::{Incoming, listen};
