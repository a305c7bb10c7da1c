//! The parts of the `botcanary` program. This is no library API: it is public for `main` and the
//! tests alone, and may change in any release. `docs/architecture.md` is the map.

mod admit;
mod bug;
mod chat;
pub mod cli;
pub mod clock;
pub mod config;
mod control;
mod daemon;
mod demo;
pub mod discord;
mod encode;
pub mod evidence;
pub mod finding;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod host;
pub mod http;
mod mask;
mod platform;
mod replace;
mod secret;
mod setup;
pub mod store;
pub mod supervisor;
pub mod telegram;
mod user;
mod view;

pub use botcanary_core as core;
