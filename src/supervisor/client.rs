//! What the supervisors that are asked through a program of their own have in common.

use std::time::Duration;

use super::pins::Choice;
use super::{Finding, Needs, Status, Supervisor, Tools};
use crate::core::{
    Process, ProcessState, Recognition, RestartRecord, RestartResult, Trigger, Unreachable, span,
};
use crate::host::ssh::{self, Error};
use crate::host::{Host, Pids, on};

pub(super) const LEFT_STOPPED: &str = "somebody has just stopped it, so it was left stopped";

/// A restart starts what is stopped. Only a person may want that, or a `fresh` that has stopped it to
/// do its work.
pub(super) fn may_start(record: &RestartRecord) -> bool {
    record.trigger == Trigger::Person || record.fresh
}

pub(super) trait Client: Supervisor {
    fn host(&self) -> Option<&Host>;

    /// Runs `script` in `sh` on the service's machine, with `words` as `$0`, `$1` and so on. The
    /// first is the program that a failure is put down to.
    async fn sh(&self, tools: &Tools, script: &str, words: &[&str]) -> Result<String, Error> {
        let (program, words) = (words[0], [&["sh", "-c", script], words].concat());
        tools.hosts.printed(self.host(), program, &words, self.service_name()).await
    }

    async fn run(&self, tools: &Tools, words: &[&str]) -> Result<String, Error> {
        self.sh(tools, r#"exec "$0" "$@""#, words).await
    }

    /// `describe` gives what was chosen, and its main process if it has one on that machine. Of what
    /// may be a stranger, nothing is told.
    fn status<T>(
        &self,
        choice: Result<Choice<T>, Error>,
        describe: impl FnOnce(Option<T>) -> Result<(Process, Option<u32>), Error>,
    ) -> Status {
        let (found, recognition) = match choice {
            Ok(Choice { own: None, recognition }) if recognition.doubt().is_some() => {
                return Status { recognition, ..Status::default() };
            }
            Ok(Choice { own, recognition }) => (describe(own), recognition),
            Err(error) => (Err(error), Recognition::Unchanged),
        };
        let main = found.as_ref().ok().and_then(|(_, main)| main.filter(|pid| *pid > 0));
        let host = self.host().cloned();
        let pids = main.map(|main| Pids { host, main, group: Vec::new(), written: None });
        let process = found.map(|(mut process, _)| {
            // Another host's dates are by its own clock, so the age of its process counts instead.
            if self.host().is_some() && pids.is_some() {
                process.uptime = None;
            }
            process
        });
        let process = process.map_err(|error| {
            let what = match (&error, self.host()) {
                (Error::Refused(_), _) => self.service_name(),
                (_, Some(host)) => host.to_string(),
                (_, None) => self.place().to_owned(),
            };
            Unreachable { what, reason: error.to_string() }
        });
        Status { process: Some(process), pids, recognition, container: None }
    }

    /// Awaits `restart`, unless the service, which is in `state`, is meant to be down.
    async fn unless_stopped(
        &self,
        (state, record): (ProcessState, &RestartRecord),
        restart: impl Future<Output = Result<String, Error>>,
    ) -> RestartResult {
        if state == ProcessState::Stopped && !may_start(record) {
            return self.failed(LEFT_STOPPED);
        }
        match restart.await {
            Ok(_) => RestartResult::Done,
            Err(Error::Lost(why)) => RestartResult::Uncertain(why),
            Err(error) => self.failed(error),
        }
    }

    fn failed(&self, why: impl std::fmt::Display) -> RestartResult {
        RestartResult::Failed(format!("{}: {why}", self.service_name()))
    }

    /// `cure` is for a supervisor that does not know the service, or cannot be asked.
    fn finding<T>(&self, found: Result<T, Error>, cure: &str) -> Finding {
        let name = self.service_name();
        match found {
            Ok(_) => Finding::Fine(format!("{name} may be restarted")),
            Err(Error::Refused(why)) => Finding::fault(format!("{name}: {why}"), cure),
            Err(error) if self.host().is_some() => {
                Finding::fault(format!("{name}: {error}"), format!("{cure}\n{}", ssh::CURE))
            }
            Err(error) => Finding::fault(format!("{name}: {error}"), cure),
        }
    }

    /// The same, of a look that may be in doubt. `missing` says that the name stands for nothing.
    fn finding_of<T>(
        &self,
        choice: Result<Choice<T>, Error>,
        missing: &str,
        cure: &str,
    ) -> Finding {
        let fault = choice.as_ref().ok().and_then(|it| it.fault(&self.service_name()));
        fault.unwrap_or_else(|| self.finding(choice.and_then(|it| it.own_or(missing)), cure))
    }

    /// If it `waits` less for a stop than its bots may need. `cure` is given that need.
    fn short_stop(
        &self,
        waits: Duration,
        needs: Needs<'_>,
        cure: fn(Duration) -> String,
    ) -> Option<Finding> {
        let (time, preset) = needs.stop_time.filter(|(time, _)| waits < *time)?;
        let (name, has, needs) = (self.service_name(), span(waits), span(time));
        let what = format!("{name} gets {has} to stop, and {preset} may need {needs}");
        Some(Finding::advice(what, cure(time)))
    }

    /// The end of each of these files.
    async fn tails(&self, tools: &Tools, files: &[&str]) -> Result<Vec<String>, String> {
        let mut files = Vec::from_iter(files.iter().copied().filter(|it| it.starts_with('/')));
        files.dedup();
        files.retain(|file| !file.starts_with("/dev/"));
        if files.is_empty() {
            return Err(format!("{} writes its log to no file", self.service_name()));
        }
        // Each file gets a heading of two lines.
        let lines = (super::LOG_LINES / files.len() - 2).to_string();
        let printed = self.run(tools, &[&["tail", "-n", &lines], &files[..]].concat()).await;
        Ok(printed.map_err(|error| error.to_string())?.lines().map(str::to_owned).collect())
    }

    /// Such as `pm2 ceo on box2`.
    fn name_for(&self, target: impl std::fmt::Display) -> String {
        on(format!("{} {target}", Self::KIND.key), self.host())
    }
}

/// The first of a service's replicas in this order stands for it.
pub(super) fn rank(state: ProcessState) -> impl Ord {
    (state != ProcessState::Running, state == ProcessState::Stopped)
}

/// Whether a restart takes in `other`. A replica that was stopped while others run stays so.
pub(super) fn goes_with(first: &Process, other: &Process) -> bool {
    other.state != ProcessState::Stopped || first.state == ProcessState::Stopped
}

/// Whether a run that ended so was most likely told to: by a hang-up, Ctrl-C or a request to end.
/// A program that is told may also exit with 0.
pub(super) fn was_told_to_end(status: i32) -> bool {
    matches!(status, 0 | 129 | 130 | 143)
}

/// A name that no program can take for an option.
pub(super) fn plain_name(text: &str, more: &str, example: &str) -> Result<String, String> {
    let text = text.trim();
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c) || more.contains(c);
    if (1..=200).contains(&text.len()) && !text.starts_with('-') && text.chars().all(is_plain) {
        return Ok(text.to_owned());
    }
    Err(format!("`{}` is no name: write {example}", crate::core::words::excerpt(text, 80)))
}

/// serde's own words are left out, since they may quote an environment.
pub(super) fn json<T: serde::de::DeserializeOwned>(text: &str, program: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|_| {
        Error::Refused(format!("`{program}` printed something that the canary does not know"))
    })
}
