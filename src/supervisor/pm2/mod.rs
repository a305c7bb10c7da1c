//! Restarts a PM2 process, with all its instances.

mod choice;
mod listed;

use std::time::Duration;

use serde_json::{Value, json};

use self::choice::{App, choose};
use self::listed::Listed;
use super::client::{self, Client};
use super::pins::Choice;
use super::{Finding, Found, Host, Kind, Needs, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::core::{BotName, Bytes, RestartRecord, RestartResult, Time};
use crate::host::ssh::Error;

/// Any command of PM2's would start its daemon, as our child and without its processes.
const LIST: &str = r#"kill -0 "$(cat "${PM2_HOME:-$HOME/.pm2}/pm2.pid")" && exec "$0" jlist"#;
const LOG_END: &str = r#"exec "$0" -c 262144 "${PM2_HOME:-$HOME/.pm2}/pm2.log""#;
const MISSING: &str = "PM2 has no process of that name";
const CURE: &str = "Name a process of `pm2 list`. Run the canary as PM2's user, with `pm2` and \
    `node` on its PATH, and with PM2_HOME if you have set that.";

#[derive(Clone, Debug, PartialEq)]
pub struct Pm2 {
    name: String,
    host: Option<Host>,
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
        let App { first, others, .. } = match self.own(tools).await {
            Ok(App { mistaken_id: Some(id), .. }) => return self.failed(mistaken(id)),
            Ok(app) => app,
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
        match self.look(tools).await {
            Ok(Choice { own: Some(App { mistaken_id: Some(id), .. }), .. }) => Finding::fault(
                format!("{}: {}", self.service_name(), mistaken(id)),
                "Give the other app a name and a namespace that are no numbers.",
            ),
            found => self.finding_of(found, MISSING, CURE),
        }
    }

    async fn audit(&self, tools: &Tools, needs: Needs<'_>) -> Vec<Finding> {
        let Ok(app) = self.own(tools).await else { return Vec::new() };
        let it = app.first.pm2_env;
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
        self.status(self.look(tools).await, |app| {
            let App { first, .. } = app.ok_or(Error::Refused(MISSING.to_owned()))?;
            Ok((first.process(), first.main_process()))
        })
    }

    /// Its lines have no times, so they are the latest.
    async fn logs(&self, tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        let it = self.own(tools).await.map_err(|error| error.to_string())?.first.pm2_env;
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

    async fn look(&self, tools: &Tools) -> Result<Choice<App>, Error> {
        let mut all = self.list(tools).await?;
        if all.iter().any(|it| it.name == self.name && it.stays_down()) {
            let log = self.sh(tools, LOG_END, &["tail"]).await.unwrap_or_default();
            for it in all.iter_mut().filter(|it| it.stays_down()) {
                it.ending = it.ending_in(&log);
            }
        }
        Ok(choose(&all, &self.name, tools.pinned()))
    }

    async fn own(&self, tools: &Tools) -> Result<App, Error> {
        self.look(tools).await?.own_or(MISSING)
    }
}

/// PM2 looks a number up as a name and as a namespace, before it takes it for an id.
fn mistaken(id: u32) -> String {
    format!("PM2 would take its id {id} for another app's name or namespace")
}
