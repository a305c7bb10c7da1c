//! What to restart, and how: plain data that the config fills in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{How, Runs, Tells, Unit};
use crate::core::{Pin, ServiceName};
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
    pub config_files: Vec<PathBuf>,
    /// What its name stood for while its bots answered. It comes from the core, not from a file.
    pub pin: Option<Pin>,
}

impl Spec {
    pub fn new(how: How, timeout: Duration) -> Self {
        let (host, fresh, first, pid_file, report_file, config_files) = Default::default();
        Self { how, host, timeout, fresh, first, pid_file, report_file, config_files, pin: None }
    }

    pub fn pinned(&self, pin: Option<&Pin>) -> Self {
        Self { pin: pin.cloned(), ..self.clone() }
    }

    pub fn has_processes(&self) -> bool {
        self.how.kind().tells == Tells::Processes || self.pid_file.is_some()
    }

    pub(crate) fn runs(&self) -> Runs {
        match self.host {
            Some(_) => Runs::Clients,
            None if self.fresh.is_some() || self.first.is_some() => Runs::Anything,
            None => self.how.kind().runs,
        }
    }

    pub fn unit(&self) -> Option<&Unit> {
        match &self.how {
            How::Unit(unit) => Some(unit),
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
