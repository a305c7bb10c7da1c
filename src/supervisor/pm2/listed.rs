//! One process, as `pm2 jlist` and PM2's own log tell of it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::core::{Process, ProcessState, Time};
use crate::encode::digest;
use crate::host::local::{killed_by, signal_number};
use crate::host::steps;
use crate::secret::token_owners;
use crate::supervisor::client::was_told_to_end;

/// It has no `Debug`, since it holds the environment.
#[derive(Clone, Deserialize)]
pub(super) struct Listed {
    pub name: String,
    pub pm_id: u32,
    pub pid: Option<u32>,
    pub pm2_env: Settings,
    /// How its last run ended, if PM2's log was asked and tells.
    #[serde(skip)]
    pub ending: Option<Ending>,
}

/// PM2 mixes the process's environment into these, so any may come as text.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub status: String,
    /// When it started.
    pub pm_uptime: Option<i64>,
    pub restart_time: u32,
    pub exit_code: Option<i32>,
    pub autorestart: Value,
    pub kill_timeout: Value,
    pub max_memory_restart: Value,
    pub pm_out_log_path: String,
    pub pm_err_log_path: String,
    pub namespace: Value,
    pm_exec_path: Value,
    pm_cwd: Value,
    args: Value,
    /// The name of a variable that PM2 counts up for each instance.
    increment_var: Value,
    instance_var: Value,
    env: Value,
}

/// The list cannot tell these from an exit, since PM2 notes a death by signal as status 0.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ending {
    /// By `pm2 stop`.
    Stopped,
    /// By this signal, if its number is known.
    Killed(Option<i32>),
}

impl Listed {
    pub fn main_process(&self) -> Option<u32> {
        self.pid.filter(|_| self.pm2_env.status == "online")
    }

    /// Whether it is down, and PM2 would have left it so even if nobody had stopped it.
    pub fn stays_down(&self) -> bool {
        let it = &self.pm2_env;
        it.status == "stopped" && (it.autorestart == false || it.autorestart == "false")
    }

    /// The digest of what it runs, where, and as which of Discord's bots.
    pub fn program(&self) -> String {
        let it = &self.pm2_env;
        let values = self.variables().into_values().filter_map(Value::as_str);
        let bots = Vec::from_iter(values.flat_map(token_owners));
        digest(&json!([it.pm_exec_path, it.pm_cwd, it.args, it.namespace, bots]).to_string())
    }

    /// The digest of that and of its environment. An app's instances have the same.
    pub fn app(&self) -> String {
        digest(&json!([self.program(), self.variables()]).to_string())
    }

    fn variables(&self) -> BTreeMap<&str, &Value> {
        let it = &self.pm2_env;
        let all =
            it.env.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
        all.filter(|(name, _)| {
            *name != "unique_id" && it.increment_var != *name && it.instance_var != *name
        })
        .collect()
    }

    /// From the end of PM2's log, which says SIGINT where there was no signal.
    pub fn ending_in(&self, log: &str) -> Option<Ending> {
        let Self { name, pm_id, .. } = self;
        let (stop, own) =
            (format!("Stopping app:{name} id:{pm_id}"), format!("App [{name}:{pm_id}] "));
        let mut ending = None;
        for line in log.lines() {
            let said = line.split_once(&own).map_or("", |(_, said)| said);
            if line.ends_with(&stop) {
                ending = Some(Ending::Stopped);
            } else if said.starts_with("starting") {
                ending = None;
            } else if let Some((_, signal)) = said.split_once("via signal [SIG")
                && signal != "INT]"
            {
                ending.get_or_insert(Ending::Killed(signal_number(signal.trim_end_matches(']'))));
            }
        }
        ending
    }

    pub fn process(&self) -> Process {
        let it = &self.pm2_env;
        let exit = it.exit_code.map(|code| format!("exit {code}"));
        let (has_failed, last_exit) = match self.ending {
            Some(Ending::Stopped) => (false, exit),
            Some(Ending::Killed(Some(signal))) => {
                (!was_told_to_end(128 + signal), Some(killed_by(signal)))
            }
            Some(Ending::Killed(None)) => (true, Some("killed by a signal".to_owned())),
            None => (it.exit_code.is_some_and(|code| !was_told_to_end(code)), exit),
        };
        Process {
            state: match it.status.as_str() {
                "online" => ProcessState::Running,
                "errored" => ProcessState::StartLimit,
                "stopped" if self.stays_down() && has_failed => ProcessState::Crashed,
                "stopped" => ProcessState::Stopped,
                _ => ProcessState::Changing,
            },
            run: it.pm_uptime.map(|start| start.to_string()).unwrap_or_default(),
            uptime: it.pm_uptime.map(|start| steps::age(Time::from_millis(start))),
            memory: None,
            restarts: it.restart_time,
            last_exit,
        }
    }
}
