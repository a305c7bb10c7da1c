//! Restarts a PM2 process, with all its instances.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{self, Client, was_told_to_end};
use super::{Finding, Found, Host, Kind, Needs, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::clock;
use crate::core::{BotName, Bytes, Process, ProcessState, RestartRecord, RestartResult, Time};
use crate::host::ssh::Error;

/// Any command of PM2's would start its daemon, as our child and without its processes.
const LIST: &str = r#"kill -0 "$(cat "${PM2_HOME:-$HOME/.pm2}/pm2.pid")" && exec "$0" jlist"#;
const CURE: &str = "Name a process of `pm2 list`. Run the canary as PM2's user, with `pm2` and \
    `node` on its PATH, and with PM2_HOME if you have set that.";

#[derive(Clone, Debug, PartialEq)]
pub struct Pm2 {
    name: String,
    host: Option<Host>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    pm_id: u32,
    pid: Option<u32>,
    pm2_env: Settings,
}

/// PM2 mixes the process's environment into these, so any may come as text.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    status: String,
    /// When it started.
    pm_uptime: Option<i64>,
    restart_time: u32,
    exit_code: Option<i32>,
    autorestart: Value,
    kill_timeout: Value,
    max_memory_restart: Value,
    pm_out_log_path: String,
    pm_err_log_path: String,
}

impl Supervisor for Pm2 {
    const KIND: Kind = Kind {
        key: "pm2",
        public: &["pm2"],
        tells: Tells::Processes,
        runs: Runs::Anything,
        recalls: false,
        docs: ["it runs again", "state, uptime, memory, processes, starts, last exit, logs"],
    };
    type Options = ();

    fn read(name: &dyn Setting, _: &(), host: Option<&Host>, _: &BotName) -> Result<Self, String> {
        let name = client::plain_name(&name.text()?, " :@/", "the name that `pm2 list` shows")?;
        Ok(Self { name, host: host.cloned() })
    }

    fn service_name(&self) -> String {
        self.name_for(&self.name)
    }

    fn settings(&self) -> Value {
        json!({ "kind": "pm2", "process": self.name, "host": self.host().map(Host::as_str) })
    }

    /// By id, since to PM2 a name may also be a namespace, or `all`.
    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult {
        let (first, others) = match self.look(tools).await {
            Ok(found) => found,
            Err(error) => return self.failed(error),
        };
        let others = others.iter().filter(|it| client::goes_with(&first.process(), &it.process()));
        let ids: Vec<_> =
            [&first].into_iter().chain(others).map(|it| it.pm_id.to_string()).collect();
        let words =
            Vec::from_iter(["pm2", "restart"].into_iter().chain(ids.iter().map(String::as_str)));
        self.unless_stopped((first.process().state, record), self.run(tools, &words)).await
    }

    async fn check(&self, tools: &Tools) -> Finding {
        self.finding(self.look(tools).await, CURE)
    }

    async fn audit(&self, tools: &Tools, needs: Needs<'_>) -> Vec<Finding> {
        let Ok((Listed { pm2_env: it, .. }, _)) = self.look(tools).await else { return Vec::new() };
        let name = self.service_name();
        let kills_work = it.max_memory_restart.as_u64().map(|limit| {
            let what =
                format!("PM2 restarts {name} at {}, even in the middle of a task", Bytes(limit));
            Finding::advice(what, "Set `max_memory` below that: it waits for an idle moment.")
        });
        let is_preempted =
            needs.policy.max_memory.is_some_and(|max| Some(max.0) < it.max_memory_restart.as_u64());
        let waits = Duration::from_millis(it.kill_timeout.as_u64().unwrap_or(1_600));
        let hurries = self.short_stop(waits, needs, |time| {
            format!("Start it with `--kill-timeout {}`.", time.as_millis())
        });
        kills_work.filter(|_| !is_preempted).into_iter().chain(hurries).collect()
    }

    async fn inspect(&self, tools: &Tools) -> Status {
        self.status(
            self.look(tools).await.map(|(first, _)| (first.process(), first.main_process())),
        )
    }

    /// Its lines have no times, so they are the latest.
    async fn logs(&self, tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        let it = self.look(tools).await.map_err(|error| error.to_string())?.0.pm2_env;
        self.tails(tools, &[&it.pm_out_log_path, &it.pm_err_log_path]).await
    }

    async fn discover(tools: &Tools) -> Vec<Found> {
        let all = Self { name: String::new(), host: None }.list(tools).await.unwrap_or_default();
        let running = all.iter().filter_map(|it| Some((it, it.main_process()?)));
        running.map(|(it, main)| Found::new(&Self::KIND, it.name.clone(), Some(main))).collect()
    }
}

impl Client for Pm2 {
    fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }
}

impl Pm2 {
    async fn list(&self, tools: &Tools) -> Result<Vec<Listed>, Error> {
        let printed = self.sh(tools, LIST, &["pm2"]).await.map_err(|error| match error {
            Error::Refused(why) => {
                Error::Unreachable(format!("PM2 does not run for this user: {why}"))
            }
            other => other,
        })?;
        // It may warn first that its daemon is older than it.
        client::json(printed.lines().next_back().unwrap_or_default(), "pm2")
    }

    /// The instance that stands for it, and the others.
    async fn look(&self, tools: &Tools) -> Result<(Listed, Vec<Listed>), Error> {
        let mut all = self.list(tools).await?;
        all.sort_by_key(|it| client::rank(it.process().state));
        let mut own = all.into_iter().filter(|it| it.name == self.name);
        let first =
            own.next().ok_or(Error::Refused("PM2 has no process of that name".to_owned()))?;
        Ok((first, own.collect()))
    }
}

impl Listed {
    fn main_process(&self) -> Option<u32> {
        self.pid.filter(|_| self.pm2_env.status == "online")
    }

    fn process(&self) -> Process {
        let it = &self.pm2_env;
        let stays_down = it.autorestart == false || it.autorestart == "false";
        let has_failed = it.exit_code.is_some_and(|code| !was_told_to_end(code));
        Process {
            state: match it.status.as_str() {
                "online" => ProcessState::Running,
                "errored" => ProcessState::StartLimit,
                "stopped" if stays_down && has_failed => ProcessState::Crashed,
                "stopped" => ProcessState::Stopped,
                _ => ProcessState::Changing,
            },
            run: it.pm_uptime.map(|start| start.to_string()).unwrap_or_default(),
            uptime: it.pm_uptime.map(|start| clock::wall().since(Time::from_millis(start))),
            memory: None,
            restarts: it.restart_time,
            last_exit: it.exit_code.map(|code| format!("exit {code}")),
        }
    }
}
