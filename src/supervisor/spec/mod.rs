//! What to restart, and how: plain data that the config fills in.
//!
//! The `parse` functions take a value as a person wrote it. Their errors say what is wrong and how
//! to mend it, and leave the place to the caller.

mod program;
mod unit;
mod webhook;
mod workload;

use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

pub use self::program::Program;
pub use self::unit::{Host, Scope, Unit, UnitName};
pub use self::webhook::Webhook;
pub use self::workload::{Workload, WorkloadKind};
use super::How;
use crate::core::ServiceName;
use crate::encode::hex;

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub how: How,
    /// For `fresh` and the restart together.
    pub timeout: Duration,
    /// Runs where the service does: on its host, if it has one.
    pub fresh: Option<Program>,
    /// On the service's host, if it has one. There, a relative path starts in the user's home.
    pub report_file: Option<PathBuf>,
}

impl Spec {
    /// Whether `warn_memory` and `max_memory` have a figure to go by.
    pub fn reads_memory(&self) -> bool {
        self.unit().is_some()
    }

    pub fn unit(&self) -> Option<&Unit> {
        match &self.how {
            How::Systemd(unit) => Some(unit),
            _ => None,
        }
    }

    pub fn host(&self) -> Option<&Host> {
        self.unit()?.host.as_ref()
    }

    /// `report_file`, unless it is on another machine.
    pub fn local_report_file(&self) -> Option<&Path> {
        self.report_file.as_deref().filter(|_| self.host().is_none())
    }
}

const DIGEST_BYTES: usize = 5;

/// Stands in a service's name for a URL or for arguments, which may hold secrets.
pub(super) fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..DIGEST_BYTES])
}

/// Ends "a restart …" for people, to whom a digest says nothing: `of ceo.service`, `via docker`.
pub(crate) fn of_service(name: &ServiceName) -> String {
    let is_digest =
        |end: &str| end.len() == 2 * DIGEST_BYTES && end.bytes().all(|it| it.is_ascii_hexdigit());
    match name.as_str().rsplit_once('-') {
        // The names of workloads and of hosts may end alike.
        Some((means, end)) if is_digest(end) && !means.contains(['/', ' ']) => {
            format!("via {means}")
        }
        _ => format!("of {name}"),
    }
}

#[cfg(test)]
mod tests;
