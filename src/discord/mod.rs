//! The link to Discord: REST, the gateway, and the audit of a miss. It decides nothing.

pub(crate) mod assumptions;
mod audit;
mod brake;
pub(crate) mod draft;
mod error;
mod gateway;
mod identity;
mod link;
pub(crate) mod manner;
mod members;
mod message;
pub(crate) mod model;
pub(crate) mod permissions;
mod ping;
mod rest;
mod search;
mod servers;
mod transport;

pub use audit::Auditor;
pub(crate) use brake::{REQUESTS_PER_SECOND, usable_rate};
pub use error::{Error, Fatal};
pub use gateway::{Incoming, listen};
#[cfg(any(test, fuzzing))]
pub(crate) use gateway::{decode::Decoder, frame, socket::http_url};
pub use identity::{IdentifyError, Identity, identify};
pub(crate) use link::mention_of;
pub use link::{LINK, MESSAGE_URL, fill_missed};
pub use rest::Rest;
pub use search::search;
pub use servers::Servers;
pub(crate) use servers::channels_of;
pub use transport::File;
