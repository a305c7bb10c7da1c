//! The real binary, or one of its edges, against the fake Discord. They need only Rust and `sh`,
//! and on Linux the right to make a user namespace.

#[path = "../support/mod.rs"]
pub mod support;

mod acting;
mod admit;
mod admit_gateways;
mod admit_guards;
mod admit_telegram;
mod bot_api;
mod chat;
mod check;
mod configs;
mod demo;
mod doctor;
mod doctor_telegram;
mod fake_discord;
mod fake_telegram;
mod far;
mod faults;
mod gateway;
mod identity;
mod init;
mod init_telegram;
mod jobs;
mod judging;
mod layers;
mod lifecycle;
mod limits;
mod link;
mod looking;
mod on_telegram;
mod openapi;
#[cfg(debug_assertions)]
mod panics;
mod pings;
mod posts;
mod processes;
mod rescue;
mod secrets;
mod servers;
mod stores;
mod supervisors;
mod tls;
mod watcher;
