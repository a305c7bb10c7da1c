//! The parts of the `botcanary` program. This is no library API: it is public for `main` and the
//! tests alone, and may change in any release. `docs/architecture.md` is the map.

mod admit;
mod bug;
mod chat;
pub mod cli;
pub mod clock;
pub mod config;
pub mod core;
mod daemon;
mod demo;
pub mod discord;
mod encode;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod http;
mod replace;
pub mod restarter;
pub mod sandbox;
mod secret;
mod setup;
pub mod store;
mod user;
mod view;
