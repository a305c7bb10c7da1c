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
mod sandbox;
mod tls;
mod restarters;
