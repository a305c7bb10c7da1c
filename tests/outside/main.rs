//! The real binary with real outside programs. `.ci/outside` installs them and runs these tests;
//! `cargo test` leaves them out. A test's path holds the name of its script in `.ci/install`.

#[path = "../support/mod.rs"]
pub mod support;

pub mod agent;
mod claude;
mod configs;
mod crabline;
mod discordjs_guard;
mod faults;
mod grammy_guard;
mod hermes;
mod hermes_init;
mod hermes_reader;
mod intruders;
mod intruders_on_telegram;
mod kills;
mod kubernetes;
mod machine;
pub mod matrix;
mod ntfy;
mod openclaw;
mod own_bots;
mod packages;
mod pm2;
mod process_managers;
mod prometheus;
mod systemd;
mod tmux;
mod twin;
