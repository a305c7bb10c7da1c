//! Everything that the core can be told.

use std::collections::BTreeSet;
use std::time::Duration;

use super::command::Command;
use super::config::ConfigLook;
use super::cure::{CureOrder, CureResult};
use super::duty::Search;
use super::link::{LinkEvent, Message, Stamp};
use super::look::Inside;
use super::pin::Recognition;
use super::ping::PingOrder;
use crate::base::{Bytes, LinkName, ProbeId, RequestId, RestartId, Said, ServiceName, UserId};

#[derive(Clone, Debug)]
pub enum Event {
    /// The deadline that the core asked for has come.
    Tick,
    Link(LinkName, LinkEvent),
    /// The result of [`Action::Post`](super::Action::Post).
    Posted {
        probe: ProbeId,
        bot: UserId,
        result: Result<Stamp, String>,
    },
    /// The result of [`Action::Ping`](super::Action::Ping), with the message that it has left, if any.
    Pinged {
        order: PingOrder,
        result: Result<Option<Stamp>, String>,
    },
    /// The result of [`Action::Audit`](super::Action::Audit).
    Audited {
        probe: ProbeId,
        bot: UserId,
        result: Result<Vec<Message>, String>,
    },
    /// The result of [`Action::Search`](super::Action::Search).
    Searched {
        order: Search,
        result: Result<Vec<Message>, String>,
    },
    /// The result of [`Action::Inspect`](super::Action::Inspect).
    Inspected {
        service: ServiceName,
        inspection: Box<Inspection>,
    },
    /// The result of [`Action::Restart`](super::Action::Restart).
    Restarted {
        restart: RestartId,
        result: RestartResult,
    },
    /// The result of [`Action::Cure`](super::Action::Cure).
    Cured {
        order: CureOrder,
        result: CureResult,
    },
    /// A write to the store failed, or worked again after a failure.
    Stored(Result<(), String>),
    /// The files have these faults, and nobody waits to hear of them.
    ReloadRefused(String),
    /// The files were read, and have no faults.
    Loaded,
    /// A person asks for something. Exactly one [`Action::Reply`](super::Action::Reply) follows,
    /// at once or when the thing is done. `by` names the person, for the record.
    Command {
        request: RequestId,
        by: String,
        command: Command,
    },
}

/// A look at a service. Times are ages, so that another machine's clock does not matter.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    /// `None` if it has no supervisor to ask, nor a `pid_file` that names a live process.
    pub process: Option<Result<Process, Unreachable>>,
    /// `None` if there is no report, or it cannot be read.
    pub report: Option<ReportFile>,
    pub inside: Inside,
    pub recognition: Recognition,
    /// The accounts whose tokens its processes can be seen to hold.
    pub accounts: BTreeSet<UserId>,
    pub config: ConfigLook,
    /// Set if a run has ended by itself, and no later one has lasted.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ending {
    /// The masked line of its log that best says why.
    pub line: Option<String>,
    /// Where no supervisor tells when that run began, this does.
    pub age_of_pid_file: Option<Duration>,
}

/// What a supervisor says of a service.
#[derive(Clone, Debug, PartialEq)]
pub struct Process {
    pub state: ProcessState,
    /// Changes with every start, whoever caused it. Empty if it is not known.
    pub run: String,
    /// Time since the latest start, even if that run has ended.
    pub uptime: Option<Duration>,
    pub memory: Option<Bytes>,
    /// How often the supervisor has restarted it by itself. The count may be reset at any time.
    pub restarts: u32,
    /// How a run last ended, such as `exit 143` or `killed by SIGKILL`, while that is known.
    pub last_exit: Option<String>,
}

impl Process {
    /// One of which nothing else is known.
    pub fn in_state(state: ProcessState) -> Self {
        Self { state, run: String::new(), uptime: None, memory: None, restarts: 0, last_exit: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessState {
    Running,
    /// Starting, stopping, waiting to be restarted, or being rolled out.
    Changing,
    /// Down, and as far as can be told because somebody wanted it so.
    Stopped,
    /// Down by itself, and the supervisor will not start it again.
    Crashed,
    /// Down, with a status that tells its supervisor not to start it again: `RestartPreventExitStatus=`.
    Misconfigured,
    /// Down, because it was started too often: systemd's `start-limit-hit`.
    StartLimit,
    /// The supervisor itself calls it a crash loop: Kubernetes' `CrashLoopBackOff`.
    CrashLoop,
}

/// The supervisor could not be asked.
#[derive(Clone, Debug, PartialEq)]
pub struct Unreachable {
    /// What could not be reached, such as `ops@box2`. Services that name the same one share a page.
    pub what: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReportFile {
    /// The start of the file, as text.
    pub text: Said,
    /// Time since it was written.
    pub age: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RestartResult {
    Done,
    /// It may have happened: the restarter timed out, or its reply was lost.
    Uncertain(String),
    /// The restarter refused or failed.
    Failed(String),
    /// It was not attempted, because it could not be written to the store first.
    Unrecorded(String),
    /// `fresh` failed, and the restarter was run all the same.
    WithoutFresh {
        why: String,
        restart: Box<RestartResult>,
    },
}
