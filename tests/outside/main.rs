//! The real binary with real outside programs. `.ci/outside` installs them and runs these tests;
//! `cargo test` leaves them out. A test's path holds the name of its script in `.ci/install`.

mod own_bots;
#[path = "../support/mod.rs"]
pub mod support;

mod kubernetes;
mod process_managers;
#[path = "../support/mod.rs"]
pub mod support;
mod systemd;

mod faults;
mod ntfy;
mod prometheus;
