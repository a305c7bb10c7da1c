//! Restarts a launch agent or daemon of macOS. It reads `launchctl print`, whose form Apple does not
//! promise: what is missing from that counts as unknown.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{self, Client, was_told_to_end};
use super::pins::{Choice, only, pin};
use super::{Finding, Found, Host, Kind, Needs, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::core::{BotName, Pin, Process, ProcessState, RestartRecord, RestartResult, Time};
use crate::host::local::killed_by;
use crate::host::ssh::Error;

/// Prints our user's id, and then the job from each domain that has it.
const PRINT: &str = r#"command -v "$0" >/dev/null || exit 127
    user=$(id -u); echo "$user"
    for domain in "gui/$user" "user/$user" system; do "$0" print "$domain/$1" 2>/dev/null; done
    exit 0"#;
/// Loads the job `$1` from the plist `$2`, or else the usual one, and starts it, which `bootstrap`
/// alone may put off. Without a desktop session there is no domain `gui`.
const LOAD: &str = r#"domain=gui/$(id -u)
    "$0" print "$domain" >/dev/null 2>&1 || domain=user/$(id -u)
    [ "$3" = true ] && domain=system
    "$0" bootstrap "$domain" "${2:-$HOME/Library/LaunchAgents/$1.plist}" && exec "$0" kickstart "$domain/$1""#;
/// launchd cuts a longer `ExitTimeOut` to a minute, so agents hurry there: OpenClaw takes this long.
const LONGEST_STOP: Duration = Duration::from_secs(20);
const MISSING: &str = "no job of that label is loaded";
const CURE: &str = "Name a label of `launchctl list`, and load it with `launchctl bootstrap`. Run \
    the canary as the agent's user.";

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    label: String,
    host: Option<Host>,
}

#[derive(Serialize, Deserialize)]
struct Pinned {
    target: String,
    plist: String,
}

#[derive(Clone)]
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
        let job = match self.look(tools).await {
            Ok(Choice { own: None, recognition }) if recognition.doubt().is_none() => {
                return self
                    .unless_stopped((ProcessState::Stopped, record), self.load(tools))
                    .await;
            }
            found => found.and_then(|choice| choice.own_or(MISSING)),
        };
        let job = match job {
            Ok(job) => job,
            Err(error) => return self.failed(error),
        };
        let words = ["launchctl", "kickstart", "-k", &job.target];
        self.unless_stopped((job.process().state, record), self.run(tools, &words)).await
    }

    async fn check(&self, tools: &Tools) -> Finding {
        match self.look(tools).await {
            Ok(Choice { own: Some(job), .. })
                if job.target.starts_with("system/") && !job.is_root =>
            {
                Finding::fault(
                    format!("{} is a daemon, which only root may restart", self.service_name()),
                    "Make it a launch agent, or use `command` with a sudoers line for `launchctl kickstart`.",
                )
            }
            found => self.finding_of(found, MISSING, CURE),
        }
    }

    async fn audit(&self, tools: &Tools, needs: Needs<'_>) -> Vec<Finding> {
        let waits = self.loaded(tools).await.ok().and_then(|job| job.number("exit timeout"));
        let waits = waits.map(|seconds| Duration::from_secs(seconds.into()));
        let stop_time = needs.stop_time.map(|(time, preset)| (time.min(LONGEST_STOP), preset));
        let needs = Needs { stop_time, ..needs };
        let cure = |time: Duration| format!("Set ExitTimeOut to {} in its plist.", time.as_secs());
        Vec::from_iter(waits.and_then(|waits| self.short_stop(waits, needs, cure)))
    }

    /// `launchctl bootout` is how a job with `KeepAlive` is stopped, and leaves no trace of it.
    async fn inspect(&self, tools: &Tools) -> Status {
        let unloaded = (Process::in_state(ProcessState::Stopped), None);
        self.status(self.look(tools).await, |job| {
            Ok(job.map_or(unloaded, |it| (it.process(), it.number("pid"))))
        })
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
    async fn look(&self, tools: &Tools) -> Result<Choice<Printed>, Error> {
        let printed = self.sh(tools, PRINT, &["launchctl", &self.label]).await?;
        Ok(choose(&Printed::parse(&printed, &self.label)?, tools.pinned()))
    }

    async fn loaded(&self, tools: &Tools) -> Result<Printed, Error> {
        self.look(tools).await?.own_or(MISSING)
    }

    async fn load(&self, tools: &Tools) -> Result<String, Error> {
        let pinned = tools.pinned::<Pinned>();
        let is_daemon = pinned.as_ref().is_some_and(|it| it.target.starts_with("system/"));
        let plist = pinned.map(|it| it.plist).filter(|it| it.starts_with('/')).unwrap_or_default();
        self.sh(tools, LOAD, &["launchctl", &self.label, &plist, &is_daemon.to_string()]).await
    }
}

/// Each domain may have a job of that label. One plist may be loaded into either of a user's two.
fn choose(all: &[Printed], pinned: Option<Pinned>) -> Choice<Printed> {
    let running = Vec::from_iter(all.iter().filter(|job| job.number("pid").is_some()));
    let likeliest = only(&running).copied().or(only(all));
    let Some(pinned) = pinned else {
        return match likeliest {
            Some(job) => Choice::for_now(job.clone(), Some(job.pin())),
            None if all.is_empty() => Choice::nothing(),
            None => Choice::doubtful("several domains have a job of that label", None),
        };
    };
    let same_plist = |job: &&Printed| !pinned.plist.is_empty() && job.text("path") == pinned.plist;
    let own = all.iter().find(|job| job.target == pinned.target).or(all.iter().find(same_plist));
    match own {
        Some(job) if job.number("pid").is_some() || running.is_empty() => {
            Choice::known(job.clone(), job.pin())
        }
        None if all.is_empty() => Choice::nothing(),
        _ => Choice::doubtful(
            format!("{} does not run, and another domain has a job of that label", pinned.target),
            likeliest.map(Printed::pin),
        ),
    }
}

#[cfg(any(test, fuzzing))]
pub(super) fn seen_in(printed: &str) -> Option<Process> {
    Printed::parse(printed, "bot").ok()?.first().map(Printed::process)
}

impl Printed {
    /// The jobs of that label that are loaded.
    fn parse(printed: &str, label: &str) -> Result<Vec<Self>, Error> {
        let unknown =
            || Error::Refused("`launchctl` printed something that the canary does not know".into());
        let mut lines = printed.lines();
        let is_root = lines.next() == Some("0");
        let mut all: Vec<Self> = Vec::new();
        for line in lines {
            let head = line.strip_suffix(" = {").filter(|it| !it.starts_with('\t'));
            if let Some(target) = head.filter(|it| it.ends_with(&format!("/{label}"))) {
                all.push(Self { target: target.to_owned(), is_root, values: HashMap::new() });
                continue;
            }
            let job = all.last_mut().ok_or_else(unknown)?;
            let pair = line.strip_prefix('\t').and_then(|line| line.split_once(" = "));
            if let Some((name, value)) = pair.filter(|(name, _)| !name.starts_with('\t')) {
                job.values.insert(name.to_owned(), value.to_owned());
            }
        }
        if all.iter().any(|job| job.text("state").is_empty()) {
            return Err(unknown());
        }
        // A user's two domains may both show the same job.
        all.dedup_by(|a, b| {
            a.target == b.target || a.number("pid").is_some_and(|it| Some(it) == b.number("pid"))
        });
        Ok(all)
    }

    fn pin(&self) -> Pin {
        pin(&Pinned { target: self.target.clone(), plist: self.text("path").to_owned() })
    }

    /// A job that is to be kept alive is stopped by `bootout`. If it is loaded and down, launchd is
    /// holding it back, whatever its last status was.
    fn may_have_been_stopped(&self) -> bool {
        let properties = self.text("properties");
        let is_wanted =
            ["pended nondemand spawn", "semaphores"].map(|it| self.values.contains_key(it));
        !properties.is_empty() && !properties.contains("keepalive") && is_wanted == [false; 2]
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
        let was_stopped = self.may_have_been_stopped() && status.is_some_and(was_told_to_end);
        let runs = self.number("runs").unwrap_or(0);
        Process {
            state: match self.text("state") {
                _ if self.number("pid").is_some() => ProcessState::Running,
                "not running" | "waiting" if was_stopped => ProcessState::Stopped,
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

#[cfg(test)]
mod tests {
    use super::*;

    fn job(domain: &str, lines: &str) -> String {
        format!("{domain}/bot = {{\n\t{}\n}}\n", lines.replace(", ", "\n\t"))
    }

    #[test]
    fn a_loaded_job_that_is_down_was_stopped_only_if_nothing_is_to_keep_it_alive() {
        use ProcessState::{Crashed, Stopped};
        for (lines, state) in [
            ("last exit code = 0, properties = runatload", Stopped),
            ("last terminating signal = Terminated: 15, properties = runatload", Stopped),
            ("last exit code = 1, properties = runatload", Crashed),
            ("last exit code = (never exited), properties = runatload", Crashed),
            ("last exit code = 0, properties = keepalive | runatload", Crashed),
            ("last exit code = 0, semaphores = {, }, properties = runatload", Crashed),
            ("last exit code = 0, pended nondemand spawn = inefficient, properties = x", Crashed),
        ] {
            let printed =
                format!("501\n{}", job("gui/501", &format!("state = not running, {lines}")));
            assert_eq!(seen_in(&printed).unwrap().state, state, "{lines}");
        }
    }

    #[test]
    fn a_job_of_the_same_label_in_another_domain_is_the_bot_only_if_it_has_its_plist() {
        let chosen = |jobs: &[(&str, &str, u32)]| {
            let jobs = jobs.iter().map(|(domain, path, pid)| {
                job(domain, &format!("state = running, path = {path}, pid = {pid}"))
            });
            let all = Printed::parse(&format!("0\n{}", jobs.collect::<String>()), "bot").unwrap();
            let pinned = Pinned { target: "user/0/bot".into(), plist: "/own".into() };
            choose(&all, Some(pinned)).own.map(|job| job.target)
        };
        assert_eq!(chosen(&[("gui/0", "/other", 7), ("user/0", "/own", 8)]).unwrap(), "user/0/bot");
        assert_eq!(chosen(&[("gui/0", "/own", 7)]).unwrap(), "gui/0/bot");
        assert_eq!(chosen(&[("system", "/other", 7)]), None);
    }
}
