//! One of a service's processes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::core::Life;

/// How many of a service's processes are asked whether they are the agent.
pub(super) const MOST_CANDIDATES: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub pid: u32,
    pub parent: Option<u32>,
    pub session: Option<u32>,
    /// Of its program. Linux keeps 15 bytes of it.
    pub name: String,
    pub life: Life,
    pub age: Duration,
    /// Resident, in bytes.
    pub memory: u64,
}

/// What a process was started with. It holds secrets, so it cannot be printed.
pub(super) struct Surroundings {
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub folder: Option<PathBuf>,
    /// The file that it runs, and the first word of its command line.
    pub program: Option<PathBuf>,
    pub started_as: Option<PathBuf>,
    variables: HashMap<String, String>,
}

impl Member {
    /// On Linux, its start in clock ticks since the boot, by which programs tell a reused pid. Blocks.
    pub(super) fn start_ticks(&self) -> Option<u64> {
        stat(self.pid, 19)
    }

    pub(super) fn may_have_started_at(&self, ticks: Option<u64>) -> bool {
        ticks.zip(self.start_ticks()).is_none_or(|(recorded, real)| recorded == real)
    }

    /// Blocks. Only the process's own user and root may read them.
    pub(super) fn surroundings(&self) -> io::Result<Surroundings> {
        let (pid, always) = (Pid::from_u32(self.pid), UpdateKind::Always);
        let kind = ProcessRefreshKind::nothing().without_tasks();
        let kind = kind.with_environ(always).with_cwd(always).with_user(always);
        let kind = kind.with_exe(always).with_cmd(always);
        let mut system = System::new().map_err(io::Error::other)?;
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
        let process = system.process(pid).ok_or(ErrorKind::NotFound)?;
        if process.environ().is_empty() && process.cwd().is_none() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let pair = |entry: &OsString| {
            let (name, value) = entry.to_str()?.split_once('=')?;
            Some((name.to_owned(), value.to_owned()))
        };
        Ok(Surroundings {
            user: process.user_id().map(|user| **user),
            group: process.group_id().map(|group| *group),
            program: process.exe().map(Into::into),
            started_as: process.cmd().first().map(Into::into),
            folder: process.cwd().map(Into::into),
            variables: process.environ().iter().filter_map(pair).collect(),
        })
    }
}

/// A field of `/proc/PID/stat`, counted from the one after the program's name. Blocks.
pub(super) fn stat<T: std::str::FromStr>(pid: u32, field: usize) -> Option<T> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(field)?.parse().ok()
}

/// The oldest process for which `records` finds some: a younger one is a command that the agent runs.
/// The error is that of the oldest whose records are there, but unreadable.
pub(super) fn first_that_keeps<T>(
    processes: &[Member],
    records: impl Fn(&Member) -> io::Result<T>,
) -> io::Result<(&Member, T)> {
    let mut error = io::Error::from(ErrorKind::NotFound);
    for process in processes.iter().take(MOST_CANDIDATES) {
        match records(process) {
            Ok(found) => return Ok((process, found)),
            Err(other) if error.kind() == ErrorKind::NotFound => error = other,
            Err(_) => {}
        }
    }
    Err(error)
}

impl Surroundings {
    /// `None` if it is not set, or empty.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variable as a path, which starts in the process's folder if it is relative.
    pub(super) fn path(&self, name: &str) -> Option<PathBuf> {
        let path = self.folder.clone().unwrap_or_default().join(self.variable(name)?);
        path.is_absolute().then_some(path)
    }

    /// `HOME`, which a system unit without `User=` does not get, or else its user's.
    pub(super) fn home(&self) -> Option<PathBuf> {
        self.path("HOME").or_else(|| std::env::home_dir().filter(|_| self.is_ours()))
    }

    pub(super) fn is_ours(&self) -> bool {
        self.user == Some(rustix::process::getuid().as_raw())
    }

    pub(super) fn into_variables(self) -> HashMap<String, String> {
        self.variables
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.variables.values().map(String::as_str)
    }
}
