//! Restarts a container, or all those of a Compose service, through `docker` or else `podman`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{self, Client, was_told_to_end};
use super::pins::{Choice, pin};
use super::{
    Finding, Found, Host, Kind, LOG_LINES, Needs, Runs, Setting, Status, Supervisor, Tells, Tools,
};
use crate::clock;
use crate::core::{
    BotName, Bytes, HOUR, Process, ProcessState, RestartRecord, RestartResult, Time,
};
use crate::encode::digest;
use crate::host::{self, ssh::Error};
use crate::secret::token_owners;

const ENGINES: [&str; 2] = ["docker", "podman"];
const PROJECT: &str = "com.docker.compose.project";
const SERVICE: &str = "com.docker.compose.service";
/// An image that Compose has built hands the other two to any container, but not this one.
const NUMBER: &str = "com.docker.compose.container-number";
const MISSING: &str = "there is no such container";
/// Inspects the containers that `ps` lists for the filters.
const INSPECT: &str = r#"ids=$("$0" ps --all --quiet "$@") || exit
    [ -n "$ids" ] && exec "$0" container inspect $ids; echo []"#;
const CURE: &str = "Name a container of `docker ps --all`, or a Compose service as project/service. \
    The canary's user must be in the group docker, which amounts to root; a rootless container is \
    its own user's alone.";

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    name: String,
    host: Option<Host>,
}

/// The containers that a name stands for.
struct Replicas {
    engine: &'static str,
    /// The one that stands for them all.
    first: Inspected,
    others: Vec<Inspected>,
}

#[derive(Serialize, Deserialize)]
struct Pinned {
    engine: String,
    id: String,
    /// A container that is made anew from the same is the same bot.
    definition: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Inspected {
    id: String,
    name: String,
    state: State,
    #[serde(default)]
    restart_count: u32,
    config: Config,
    host_config: HostConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct State {
    status: String,
    pid: u32,
    exit_code: i32,
    #[serde(rename = "OOMKilled", default)]
    oom_killed: bool,
    started_at: DateTime<Utc>,
    /// Why its last start failed. No restart policy tries that again.
    #[serde(default)]
    error: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Config {
    image: Option<String>,
    cmd: Option<Value>,
    labels: Option<HashMap<String, String>>,
    env: Option<Vec<String>>,
    stop_timeout: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HostConfig {
    #[serde(default)]
    memory: u64,
    restart_policy: Option<RestartPolicy>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RestartPolicy {
    name: String,
}

impl Supervisor for Container {
    const KIND: Kind = Kind {
        key: "docker",
        public: &["docker"],
        tells: Tells::Processes,
        runs: Runs::Anything,
        recalls: true,
        docs: ["it runs again", "state, uptime, memory, processes, starts, last exit, logs"],
    };
    type Options = ();

    fn read(name: &dyn Setting, _: &(), host: Option<&Host>, _: &BotName) -> Result<Self, String> {
        let example = "a container's name, or a Compose service as `project/service`";
        let name = name.text()?;
        let parts = name.trim().splitn(2, '/').map(|part| client::plain_name(part, "", example));
        Ok(Self { name: parts.collect::<Result<Vec<_>, _>>()?.join("/"), host: host.cloned() })
    }

    fn service_name(&self) -> String {
        self.name_for(&self.name)
    }

    fn settings(&self) -> Value {
        json!({ "kind": "docker", "container": self.name, "host": self.host().map(Host::as_str) })
    }

    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult {
        let Replicas { engine, first, others } = match self.own(tools).await {
            Ok(found) => found,
            Err(error) => return self.failed(error),
        };
        let others = others.iter().filter(|it| client::goes_with(&first.process(), &it.process()));
        let ids = [&first].into_iter().chain(others).map(|it| it.id.as_str());
        let words = Vec::from_iter([engine, "restart"].into_iter().chain(ids));
        self.unless_stopped((first.process().state, record), self.run(tools, &words)).await
    }

    async fn check(&self, tools: &Tools) -> Finding {
        self.finding_of(self.choose(tools).await, MISSING, CURE)
    }

    async fn audit(&self, tools: &Tools, needs: Needs<'_>) -> Vec<Finding> {
        let Ok(Replicas { first: it, .. }) = self.own(tools).await else { return Vec::new() };
        let (name, limit) = (self.service_name(), Bytes(it.host_config.memory));
        let kills_first =
            needs.policy.max_memory.filter(|max| limit.0 > 0 && limit <= *max).map(|max| {
                let what = format!("{name} is killed at {limit}, before its max_memory of {max}");
                Finding::advice(what, "Lower `max_memory`, or raise the container's limit.")
            });
        // A negative one is for ever.
        let waits = Duration::from_secs(it.config.stop_timeout.unwrap_or(10).cast_unsigned());
        let hurries = self.short_stop(waits, needs, |time| {
            format!("Set `stop_grace_period: {0}s`, or `--stop-timeout {0}`.", time.as_secs())
        });
        kills_first.into_iter().chain(hurries).collect()
    }

    async fn inspect(&self, tools: &Tools) -> Status {
        let mut container = None;
        let found = async {
            let Choice { own, recognition } = self.choose(tools).await?;
            let Some(Replicas { engine, first, others }) = own else {
                return Ok(Choice { own: None, recognition });
            };
            let running =
                [&first].into_iter().chain(&others).filter(|it| it.state.status == "running");
            container = host::Container::of(&Vec::from_iter(running.map(|it| &*it.id)), |id| {
                [engine, "exec", "--interactive", id].map(str::to_owned).into()
            });
            let (mut process, main) = (first.process(), self.main_process(tools, &first).await);
            if main.is_none() && process.state == ProcessState::Running {
                let words = [engine, "stats", "--no-stream", "--format={{.MemUsage}}", &first.id];
                process.memory = self.run(tools, &words).await.ok().and_then(|it| memory(&it));
            }
            Ok(Choice { own: Some((process, main)), recognition })
        };
        let status =
            self.status(found.await, |found| found.ok_or(Error::Refused(MISSING.to_owned())));
        Status { container, ..status }
    }

    async fn logs(&self, tools: &Tools, until: Time) -> Result<Vec<String>, String> {
        let fetch = async {
            let Replicas { engine, first, .. } = self.own(tools).await?;
            let until_option = format!("--until={until}");
            // `--tail` counts back from now, whatever `--until` says.
            for range in [format!("--since={}", until - HOUR), format!("--tail={LOG_LINES}")] {
                let words = [engine, "logs", "--timestamps", &range, &until_option, &first.id];
                let printed = self.sh(tools, r#"exec "$0" "$@" 2>&1"#, &words).await?;
                if !printed.is_empty() {
                    return Ok(printed.lines().map(str::to_owned).collect());
                }
            }
            Err(Error::Refused("it has logged nothing in the hour before".to_owned()))
        };
        fetch.await.map_err(|error| error.to_string())
    }

    async fn discover(tools: &Tools) -> Vec<Found> {
        let (any, mut found) = (Self { name: String::new(), host: None }, Vec::new());
        for engine in ENGINES {
            for it in
                any.list(tools, engine, &["--filter=status=running"]).await.unwrap_or_default()
            {
                let name = match [PROJECT, SERVICE, NUMBER].map(|name| it.label(name)) {
                    [Some(project), Some(service), Some(_)] => format!("{project}/{service}"),
                    _ => it.name.trim_start_matches('/').to_owned(),
                };
                let bots =
                    it.config.env.iter().flatten().flat_map(|pair| token_owners(pair)).collect();
                found.push(Found {
                    bots,
                    ..Found::new(&Self::KIND, name, any.main_process(tools, &it).await)
                });
            }
        }
        found
    }
}

impl Client for Container {
    fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }
}

impl Container {
    async fn own(&self, tools: &Tools) -> Result<Replicas, Error> {
        self.choose(tools).await?.own_or(MISSING)
    }

    async fn choose(&self, tools: &Tools) -> Result<Choice<Replicas>, Error> {
        let pinned = tools.pinned::<Pinned>();
        let found = self.look(tools, pinned.as_ref().map(|it| it.engine.as_str())).await?;
        let Replicas { engine, first, others } = &found;
        let now = Pinned {
            engine: (*engine).into(),
            id: first.id.clone(),
            definition: first.definition(),
        };
        let Some(pinned) = pinned else { return Ok(Choice::for_now(found, Some(pin(&now)))) };
        if first.id == pinned.id || others.iter().any(|it| it.id == pinned.id) {
            return Ok(Choice::known(found, pin(&now)));
        }
        if let Some(engine) = ENGINES.into_iter().find(|it| *it == pinned.engine) {
            let filters = [&format!("--filter=id={}", pinned.id), "--filter=status=running"];
            if self.list(tools, engine, &filters).await.is_ok_and(|all| !all.is_empty()) {
                return Ok(Choice::doubtful("its container still runs, under another name", None));
            }
        }
        if now.definition == pinned.definition {
            return Ok(Choice::known(found, pin(&now)));
        }
        let why =
            "its container is gone, and the one of that name has another image or other settings";
        Ok(Choice::doubtful(why, Some(pin(&now))))
    }

    /// `pinned_engine` is asked first, and no other stands in for it while it is out of reach.
    async fn look(&self, tools: &Tools, pinned_engine: Option<&str>) -> Result<Replicas, Error> {
        let filters = match self.name.split_once('/') {
            Some((project, service)) => vec![
                format!("--filter=label={PROJECT}={project}"),
                format!("--filter=label={SERVICE}={service}"),
            ],
            None => vec![format!("--filter=name=^/?{}$", self.name.replace('.', r"\."))],
        };
        let filters = Vec::from_iter(filters.iter().map(String::as_str));
        let (mut engines, mut errors) = (ENGINES, Vec::new());
        engines.sort_by_key(|engine| Some(*engine) != pinned_engine);
        for engine in engines {
            let mut listed = self.list(tools, engine, &filters).await;
            if let Ok(all) = &mut listed
                && self.name.contains('/')
            {
                all.retain(|it| it.label(NUMBER).is_some());
            }
            match listed {
                Ok(all) if all.is_empty() => {
                    errors.push(Error::Refused(format!("{engine} has no such container")))
                }
                Ok(mut all) => return Ok(Replicas { engine, first: all.remove(0), others: all }),
                Err(Error::Refused(why)) if why.contains("exit 127") => {}
                Err(Error::Refused(why)) if Some(engine) == pinned_engine => {
                    return Err(Error::Unreachable(why));
                }
                Err(Error::Refused(why)) => errors.push(Error::Unreachable(why)),
                Err(other) => return Err(other),
            }
        }
        let none = || Error::Unreachable("neither `docker` nor `podman` is on the PATH".to_owned());
        Err(errors.into_iter().next().unwrap_or_else(none))
    }

    /// Those that run come first. What `compose run` has started is left out.
    async fn list(
        &self,
        tools: &Tools,
        engine: &str,
        filters: &[&str],
    ) -> Result<Vec<Inspected>, Error> {
        let printed = self.sh(tools, INSPECT, &[&[engine], filters].concat()).await?;
        let mut all: Vec<Inspected> = client::json(&printed, engine)?;
        all.retain(|it| it.label("com.docker.compose.oneoff") != Some("True"));
        all.sort_by_key(|it| (client::rank(it.process().state), it.name.clone()));
        Ok(all)
    }

    /// The engine may run in a virtual machine or elsewhere, where its ids mean other processes.
    async fn main_process(&self, tools: &Tools, it: &Inspected) -> Option<u32> {
        let pid = Some(it.state.pid).filter(|_| it.state.status == "running")?;
        let groups = PathBuf::from(format!("/proc/{pid}/cgroup"));
        let (groups, _) = tools.hosts.read(self.host(), &groups, 4 << 10).await.ok()?;
        groups.contains(&it.id).then_some(pid)
    }
}

impl Inspected {
    fn definition(&self) -> String {
        let Config { image, cmd, env, .. } = &self.config;
        // Podman names the host after the container's id.
        let mut env =
            Vec::from_iter(env.iter().flatten().filter(|it| !it.starts_with("HOSTNAME=")));
        env.sort();
        digest(&json!([image, cmd, env]).to_string())
    }

    fn label(&self, name: &str) -> Option<&str> {
        self.config.labels.as_ref()?.get(name).map(String::as_str)
    }

    fn process(&self) -> Process {
        let State { ref status, exit_code, oom_killed, started_at, .. } = self.state;
        let policy = self.host_config.restart_policy.as_ref().map_or("", |it| &it.name);
        // `stop` ends with SIGKILL if the program takes too long.
        let was_stopped = matches!(policy, "always" | "unless-stopped")
            || !oom_killed && (was_told_to_end(exit_code) || exit_code == 137);
        let has_ended = matches!(status.as_str(), "exited" | "stopped" | "dead" | "restarting");
        let has_begun = started_at.timestamp() > 0;
        Process {
            state: match status.as_str() {
                "running" => ProcessState::Running,
                "restarting" | "stopping" | "removing" => ProcessState::Changing,
                _ if status != "paused" && !self.state.error.is_empty() => ProcessState::Crashed,
                _ if has_ended && !was_stopped => ProcessState::Crashed,
                _ => ProcessState::Stopped,
            },
            run: if has_begun { started_at.to_rfc3339() } else { String::new() },
            uptime: has_begun.then(|| clock::wall().since(started_at.into())),
            memory: None,
            restarts: self.restart_count,
            last_exit: has_ended.then(|| {
                format!("exit {exit_code}{}", if oom_killed { " (OOMKilled)" } else { "" })
            }),
        }
    }
}

/// From `123.4MiB / 7.6GiB`. Podman's units are decimal.
fn memory(usage: &str) -> Option<Bytes> {
    let (amount, unit) = usage.split_at(usage.find(char::is_alphabetic)?);
    let base: f64 = if unit.get(1..2) == Some("i") { 1_024.0 } else { 1_000.0 };
    let power = "BKMGT".find(unit.chars().next()?.to_ascii_uppercase())?;
    Some(Bytes((amount.trim().parse::<f64>().ok()? * base.powi(power as i32)) as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_that_is_down_was_stopped_unless_it_failed_and_nothing_would_start_it() {
        use ProcessState::{Changing, Crashed, Stopped};
        for (status, code, out_of_memory, policy, state) in [
            ("exited", 1, false, "no", Crashed),
            ("exited", 137, true, "on-failure", Crashed),
            ("exited", 137, false, "no", Stopped),
            ("exited", 0, false, "", Stopped),
            ("exited", 1, false, "unless-stopped", Stopped),
            ("paused", 0, false, "always", Stopped),
            ("restarting", 1, false, "always", Changing),
        ] {
            let it = json!({"Id": "a", "Name": "/ceo", "Config": {"Labels": null},
                "HostConfig": {"RestartPolicy": {"Name": policy}},
                "State": {"Status": status, "Pid": 0, "ExitCode": code, "OOMKilled": out_of_memory,
                          "StartedAt": "2026-01-01T00:00:00.123456789Z"}});
            let process = serde_json::from_value::<Inspected>(it).unwrap().process();
            assert_eq!(process.state, state, "{status} {code} {policy}");
            assert_eq!(process.last_exit.is_some_and(|it| it.contains("OOMKilled")), out_of_memory);
        }
    }

    #[test]
    fn memory_is_read_in_either_engines_units() {
        let read = ["1.5GiB / 7GiB", "20kB / 1GB", "0B / 0B", "--"].map(memory);
        assert_eq!(read, [Some(Bytes(3 << 29)), Some(Bytes(20_000)), Some(Bytes(0)), None]);
    }
}
