//! The canary with a real systemd, polkit, sshd, Docker and Podman, in a qemu guest.

mod containers;
mod ending;
pub mod guest;
mod local;
mod service;
mod ssh;

use crate::machine::passes_in_the_guest;
use crate::support::BINARY;

#[test]
fn every_case_passes_in_the_guest() {
    passes_in_the_guest("systemd", &[("botcanary", BINARY.into())]);
}
