//! Restarts a launch agent or daemon of macOS. It reads `launchctl print`, whose form Apple does not
//! promise: what is missing from that counts as unknown.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::client::{self, Client, was_told_to_end};
use super::{Finding, Found, Host, Kind, Needs, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::core::{BotName, Process, ProcessState, RestartRecord, RestartResult, Time};
use crate::host::local::killed_by;
use crate::host::ssh::Error;

/// Prints our user's id, and then the job from the first domain that has it.
const PRINT: &str = r#"command -v "$0" >/dev/null || exit 127
    user=$(id -u); echo "$user"
    for domain in "gui/$user" "user/$user" system; do "$0" print "$domain/$1" 2>/dev/null && break; done
    exit 0"#;
const CURE: &str = "Name a label of `launchctl list`, and load it with `launchctl bootstrap`. Run \
    the canary as the agent's user.";

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    label: String,
    host: Option<Host>,
}

struct Printed {
    /// Such as `gui/501/ai.openclaw.gateway`.
    target: String,
    is_root: bool,
    /// Of its top level alone: its environment lies further in.
    values: HashMap<String, String>,
}

impl Supervisor for Job {
    const KIND: Kind = Kind {
        key: "launchd",
        public: &["launchd"],
        tells: Tells::Processes,
        runs: Runs::Clients,
        recalls: false,
        docs: ["it runs again", "state, uptime, memory, processes, starts, last exit, logs"],
    };
    type Options = ();

    fn read(label: &dyn Setting, _: &(), host: Option<&Host>, _: &BotName) -> Result<Self, String> {
        let label =
            client::plain_name(&label.text()?, "@", "its label, such as `ai.openclaw.gateway`")?;
        Ok(Self { label: label.trim_end_matches(".plist").to_owned(), host: host.cloned() })
    }

    fn service_name(&self) -> String {
        self.name_for(&self.label)
    }

    fn settings(&self) -> Value {
        json!({ "kind": "launchd", "label": self.label, "host": self.host().map(Host::as_str) })
    }

    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult {
        let job = match self.loaded(tools).await {
            Ok(job) => job,
            Err(error) => return self.failed(error),
        };
        let words = ["launchctl", "kickstart", "-k", &job.target];
        self.unless_stopped((job.process().state, record), self.run(tools, &words)).await
    }

    async fn check(&self, tools: &Tools) -> Finding {
        match self.loaded(tools).await {
            Ok(job) if job.target.starts_with("system/") && !job.is_root => Finding::fault(
                format!("{} is a daemon, which only root may restart", self.service_name()),
                "Make it a launch agent, or use `command` with a sudoers line for `launchctl kickstart`.",
            ),
            found => self.finding(found, CURE),
        }
    }

    async fn audit(&self, tools: &Tools, needs: Needs<'_>) -> Vec<Finding> {
        let waits = self.loaded(tools).await.ok().and_then(|job| job.number("exit timeout"));
        let waits = waits.map(|seconds| Duration::from_secs(seconds.into()));
        let cure = |time: Duration| format!("Set ExitTimeOut to {} in its plist.", time.as_secs());
        Vec::from_iter(waits.and_then(|waits| self.short_stop(waits, needs, cure)))
    }

    /// `launchctl bootout` is how a job with `KeepAlive` is stopped, and leaves no trace of it.
    async fn inspect(&self, tools: &Tools) -> Status {
        let unloaded = (Process::in_state(ProcessState::Stopped), None);
        let found = self.look(tools).await;
        self.status(found.map(|job| job.map_or(unloaded, |it| (it.process(), it.number("pid")))))
    }

    /// Its files have no times, so these are their latest lines.
    async fn logs(&self, tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        let job = self.loaded(tools).await.map_err(|error| error.to_string())?;
        self.tails(tools, &["stdout path", "stderr path"].map(|name| job.text(name))).await
    }

    async fn discover(tools: &Tools) -> Vec<Found> {
        let any = Self { label: String::new(), host: None };
        let listed = any.run(tools, &["launchctl", "list"]).await.unwrap_or_default();
        let found = listed.lines().filter_map(|line| {
            let [pid, _, label] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
            let is_apples = label.starts_with("com.apple.") || label.starts_with("application.");
            let pid = pid.parse().ok().filter(|_| !is_apples)?;
            Some(Found::new(&Self::KIND, label.to_owned(), Some(pid)))
        });
        found.collect()
    }
}

impl Client for Job {
    fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }
}

impl Job {
    async fn look(&self, tools: &Tools) -> Result<Option<Printed>, Error> {
        Printed::parse(&self.sh(tools, PRINT, &["launchctl", &self.label]).await?, &self.label)
    }

    async fn loaded(&self, tools: &Tools) -> Result<Printed, Error> {
        self.look(tools).await?.ok_or(Error::Refused("no job of that label is loaded".to_owned()))
    }
}

#[cfg(any(test, fuzzing))]
pub(super) fn seen_in(printed: &str) -> Option<Process> {
    Printed::parse(printed, "bot").ok()?.map(|job| job.process())
}

impl Printed {
    /// `None` if no such job is loaded.
    fn parse(printed: &str, label: &str) -> Result<Option<Self>, Error> {
        let mut lines = printed.lines();
        let is_root = lines.next() == Some("0");
        let Some(head) = lines.next() else { return Ok(None) };
        let pairs = lines.filter_map(|line| line.strip_prefix('\t')?.split_once(" = "));
        let values = pairs.filter(|(name, _)| !name.starts_with('\t'));
        let job = Self {
            target: head.trim_end_matches(" = {").to_owned(),
            is_root,
            values: values.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        };
        if job.text("state").is_empty() || !job.target.ends_with(&format!("/{label}")) {
            return Err(Error::Refused(
                "`launchctl` printed something that the canary does not know".into(),
            ));
        }
        Ok(Some(job))
    }

    fn text(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    /// From `78`, `78: EX_CONFIG` or `Killed: 9`.
    fn number(&self, name: &str) -> Option<u32> {
        self.text(name).split(": ").find_map(|part| part.parse().ok())
    }

    fn process(&self) -> Process {
        let [signal, code] = ["last terminating signal", "last exit code"]
            .map(|name| self.number(name).and_then(|it| u8::try_from(it).ok()).map(i32::from));
        let status = signal.map(|it| 128 + it).or(code);
        let runs = self.number("runs").unwrap_or(0);
        Process {
            state: match self.text("state") {
                _ if self.number("pid").is_some() => ProcessState::Running,
                "not running" | "waiting" if status.is_none_or(was_told_to_end) => {
                    ProcessState::Stopped
                }
                "not running" | "waiting" => ProcessState::Crashed,
                _ => ProcessState::Changing,
            },
            run: self.text("pid").to_owned(),
            uptime: None,
            memory: None,
            restarts: runs.saturating_sub(1),
            last_exit: signal.map(killed_by).or(code.map(|code| format!("exit {code}"))),
        }
    }
}
