//! What systemd says of a unit, and what that means.

use std::collections::HashMap;
use std::time::Duration;

use chrono::NaiveDateTime;

use crate::core::{Bytes, Process, ProcessState, parse_span};
use crate::host::local::{killed_by, signal_name};
use crate::host::{Host, Pids};

/// The properties that are read, separated by commas.
pub(super) const NAMES: &str = "Id,LoadState,ActiveState,Job,Result,InvocationID,NRestarts,Restart,\
    StartLimitBurst,InactiveExitTimestamp,ActiveExitTimestampMonotonic,ExecMainStartTimestamp,\
    ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic,ExecMainCode,ExecMainStatus,\
    ControlGroup,MemoryCurrent,MemoryHigh,MemoryMax,RuntimeMaxUSec,TimeoutStopUSec,RemainAfterExit,\
    SuccessExitStatus,RestartPreventExitStatus,MainPID";

/// The ways to end that systemd calls clean in any unit.
const CLEAN: &str = "0 HUP INT TERM PIPE";

/// A unit's properties as text, from D-Bus or from `systemctl show`, and what was read beside them.
#[derive(Debug, Default)]
pub(in crate::supervisor) struct Properties {
    pub values: HashMap<String, String>,
    /// Since 1970, by the clock of the unit's machine.
    pub now: Duration,
    /// Lines of the control group's `memory.stat`, or else of its processes' `status` files.
    pub memory_lines: String,
    /// Those of its processes that we can see.
    pub group: Vec<u32>,
    /// How an earlier run ended. systemd forgets that as soon as the next one starts.
    pub earlier_exit: Option<String>,
}

impl Properties {
    pub(super) fn text(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    /// `None` for what is not set, or has no limit.
    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.text(name).parse().ok().filter(|&number| number != u64::MAX)
    }

    /// D-Bus gives microseconds, and `systemctl` words such as `1min 30s`.
    pub(super) fn duration(&self, name: &str) -> Option<Duration> {
        let words = || parse_span(self.text(name)).ok();
        self.number(name).map(Duration::from_micros).or_else(words)
    }

    /// D-Bus gives microseconds since 1970, and `systemctl` a date, which we ask for in UTC.
    fn age(&self, name: &str) -> Option<Duration> {
        let date = || {
            let (_weekday, date) = self.text(name).split_once(' ')?;
            let date = NaiveDateTime::parse_from_str(date, "%F %T%.f UTC").ok()?;
            u64::try_from(date.and_utc().timestamp_micros()).ok()
        };
        let micros = self.number(name).or_else(date).filter(|&micros| micros > 0)?;
        Some(self.now.saturating_sub(Duration::from_micros(micros)))
    }

    pub(super) fn process(&self) -> Process {
        Process {
            state: self.state(),
            run: self.text("InvocationID").to_owned(),
            uptime: self
                .age("ExecMainStartTimestamp")
                .or_else(|| self.age("InactiveExitTimestamp")),
            memory: self.memory(),
            restarts: self.number("NRestarts").and_then(|count| count.try_into().ok()).unwrap_or(0),
            last_exit: self.exit().or_else(|| self.earlier_exit.clone()),
        }
    }

    pub(super) fn pids(&self, host: Option<&Host>) -> Option<Pids> {
        let main = self.text("MainPID").parse().ok().filter(|main| self.group.contains(main))?;
        Some(Pids { host: host.cloned(), main, group: self.group.clone(), written: None })
    }

    pub(super) fn state(&self) -> ProcessState {
        let has_job = self.number("Job").is_some_and(|id| id > 0);
        match self.text("ActiveState") {
            _ if has_job => ProcessState::Changing,
            "active" => ProcessState::Running,
            "inactive" | "failed" if self.refuses_to_run() => ProcessState::Misconfigured,
            "inactive" if self.has_quit() => ProcessState::Crashed,
            "inactive" => ProcessState::Stopped,
            "failed" => self.failure(),
            _ => ProcessState::Changing,
        }
    }

    /// Whether the main process ended in one of the ways in `list`, which is written as `systemctl
    /// show` does: exit statuses, and signals without their `SIG`.
    fn ended_as(&self, list: &str) -> bool {
        let status = self.text("ExecMainStatus");
        let word = match self.number("ExecMainCode") {
            Some(1) => Some(status),
            Some(2 | 3) => status.parse().ok().and_then(signal_name),
            _ => None,
        };
        list.split_whitespace().any(|listed| Some(listed) == word)
    }

    /// Units also list the ways of an ordinary shutdown there, so as to stay down after one.
    fn refuses_to_run(&self) -> bool {
        self.ended_as(self.text("RestartPreventExitStatus"))
            && !self.ended_as(CLEAN)
            && !self.ended_as("130 143")
            && !self.was_asked_to_stop()
    }

    /// Whether an inactive unit's process ended cleanly with nobody asking, under a `Restart=` that
    /// lets that pass. Once systemd has unloaded a unit it knows none of this, and this is false.
    fn has_quit(&self) -> bool {
        let (ended, stopping) = (self.moment("ExecMainExit"), self.moment("ActiveExit"));
        (self.ended_as(CLEAN) || self.ended_as(self.text("SuccessExitStatus")))
            && (1..=stopping).contains(&ended)
            && !matches!(self.text("Restart"), "always" | "on-success")
            && !self.ended_as(self.text("RestartPreventExitStatus"))
            // Such a unit outlives its process, and only a stop ends it.
            && self.text("RemainAfterExit") != "yes"
            && self.text("LoadState") != "masked"
    }

    /// In microseconds since the boot; 0 if it has not happened.
    fn moment(&self, name: &str) -> u64 {
        self.number(&format!("{name}TimestampMonotonic")).unwrap_or(0)
    }

    /// No property tells a stop from a crash: a bot that exits 143 when it is stopped has `failed`
    /// too. Nor does `Result` always tell the start limit, since it keeps the last run's failure.
    fn failure(&self) -> ProcessState {
        let result = self.text("Result");
        let would_restart = match self.text("Restart") {
            "always" | "on-failure" => true,
            "on-abnormal" => result != "exit-code",
            "on-abort" => matches!(result, "signal" | "core-dump"),
            "on-watchdog" => result == "watchdog",
            _ => false,
        };
        let starts = self.number("NRestarts").unwrap_or(0).saturating_add(1);
        let at_limit =
            self.number("StartLimitBurst").is_some_and(|burst| (1..=starts).contains(&burst));
        if result == "start-limit-hit" {
            ProcessState::StartLimit
        } else if self.was_asked_to_stop() {
            ProcessState::Stopped
        } else if would_restart && at_limit {
            ProcessState::StartLimit
        } else if would_restart || self.exit().as_deref() == Some("exit 143") {
            ProcessState::Stopped
        } else {
            ProcessState::Crashed
        }
    }

    /// On a stop, the unit ceases to be active and then its process ends. On a crash, it is the
    /// other way round. systemd's own limits also end a run with a stop, though nobody asked.
    fn was_asked_to_stop(&self) -> bool {
        let at = |name| self.moment(name);
        let (started, stopping, ended) =
            (at("ExecMainStart"), at("ActiveExit"), at("ExecMainExit"));
        let lasted = Duration::from_micros(stopping.saturating_sub(started));
        let outlived = self.duration("RuntimeMaxUSec").is_some_and(|most| lasted >= most);
        let by_limit = outlived || matches!(self.text("Result"), "watchdog" | "oom-kill");
        started < stopping && stopping < ended && !by_limit
    }

    /// How the main process ended, from `waitid`'s code and status.
    pub(super) fn exit(&self) -> Option<String> {
        let status = self.text("ExecMainStatus").parse().ok()?;
        let how = match self.number("ExecMainCode")? {
            1 => format!("exit {status}"),
            2 | 3 => killed_by(status),
            _ => return None,
        };
        Some(if self.text("Result") == "oom-kill" { format!("{how}, out of memory") } else { how })
    }

    /// Without the page cache, which the kernel takes back when it likes: a bot that reads many
    /// files is not leaking. Where accounting is off, the sum over its processes.
    pub(super) fn memory(&self) -> Option<Bytes> {
        let sum = |keys: &[&str]| {
            let amounts = self.memory_lines.lines().filter_map(|line| {
                let mut words = line.split_whitespace();
                words.next().filter(|key| keys.contains(key)).and(words.next())?.parse().ok()
            });
            amounts.reduce(u64::saturating_add)
        };
        let cache = sum(&["active_file", "inactive_file"]).unwrap_or(0);
        let accounted = self.number("MemoryCurrent").map(|bytes| bytes.saturating_sub(cache));
        accounted.or_else(|| Some(sum(&["VmRSS:"])?.saturating_mul(1024))).map(Bytes)
    }
}
