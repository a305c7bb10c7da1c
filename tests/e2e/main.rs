//! The real binary, or one of its edges, against the sandbox. These tests need only Rust and `sh`.

#[path = "../support/mod.rs"]
pub mod support;

mod admit;
mod check;
mod demo;
mod doctor;
mod init;
mod link;
mod looking;
mod openapi;
mod restarters;
mod sandbox;
mod tls;

mod acting;
mod faults;
mod judging;
mod lifecycle;
mod rescue;
mod secrets;
mod watcher;
