//! Watches a service's config: finds its files, tells what has changed in them, asks the agent
//! whether it would take them, keeps a few copies, and puts one back.
//!
//! `door` leads to the files. `site`, `validator` and `put_back` run behind it, and the rest where the canary is.

mod agent;
mod difference;
mod door;
mod file;
mod format;
mod put_back;
mod shelf;
mod site;
#[cfg(test)]
mod tests;
mod validator;
mod watch;

pub(super) use self::door::Ask;
pub(crate) use self::format::yaml;
pub(super) use self::validator::Issue;
pub use self::watch::{Configs, Watched};
