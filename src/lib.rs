//! The parts of the `botcanary` program. This is no library API: it is public for `main` and the
//! tests alone, and may change in any release. `docs/architecture.md` is the map.

mod admit;
mod chat;
pub mod cli;
pub mod clock;
pub mod config;
pub mod core;
pub mod daemon;
mod demo;
pub mod discord;
pub mod http;
pub mod restarter;
pub mod sandbox;
pub mod secret;
mod setup;
pub mod store;
pub mod view;
