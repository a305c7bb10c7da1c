//! What to restart, and how: plain data that the config fills in.
//!
//! The `parse` functions take a value as a person wrote it. Their errors say what is wrong and how
//! to mend it, and leave the place to the caller.

mod unit;
mod webhook;
mod workload;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::unit::{Scope, Unit, UnitName};
pub use self::webhook::Webhook;
pub use self::workload::{Workload, WorkloadKind};
use super::How;
use crate::core::ServiceName;
use crate::encode::DIGEST_BYTES;
use crate::host::{Host, Program};

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub how: How,
    /// Where the service runs, and with it all the programs and files below.
    pub host: Option<Host>,
    /// For `fresh` and the restart together.
    pub timeout: Duration,
    pub fresh: Option<Program>,
    pub first: Option<Program>,
    /// On another host, a relative path starts in the user's home.
    pub pid_file: Option<PathBuf>,
    pub report_file: Option<PathBuf>,
}

impl Spec {
    pub fn new(how: impl Into<How>, timeout: Duration) -> Self {
        let (fresh, first, pid_file, report_file) = Default::default();
        let spec =
            Self { how: how.into(), host: None, timeout, fresh, first, pid_file, report_file };
        Self { host: spec.unit().and_then(|unit| unit.host.clone()), ..spec }
    }

    pub fn has_processes(&self) -> bool {
        self.unit().is_some() || self.pid_file.is_some()
    }

    pub fn unit(&self) -> Option<&Unit> {
        match &self.how {
            How::Systemd(unit) => Some(unit),
            _ => None,
        }
    }

    pub fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }

    /// `report_file`, unless it is on another machine.
    pub fn local_report_file(&self) -> Option<&Path> {
        self.report_file.as_deref().filter(|_| self.host().is_none())
    }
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
