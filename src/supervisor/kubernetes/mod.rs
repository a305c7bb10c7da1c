//! Restarts a Deployment or a StatefulSet through `kubectl`.
//!
//! It needs `get` and `patch` on the workload, which a Role can limit by name. `list` on pods,
//! which it cannot, is optional: it adds the pods' age and `CrashLoopBackOff`. With `delete` on
//! them too, it can restart a StatefulSet whose pod is not ready. With `get` on them, and
//! `pods/exec`, it can ask a botcanary in the pod what the agent is doing.

mod context;
mod status;
mod workload;

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::status::{Object, Pods, Rollout};
pub use self::workload::Workload;
use super::pins::Choice;
use super::{Finding, Host, Kind, LOG_LINES, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::clock;
use crate::core::{BotName, Recognition, RestartRecord, RestartResult, Time, Unreachable};
use crate::host::Container;

const PLACE: &str = "Kubernetes";
const DRY_RUN: &str = "--dry-run=server";
const FOR_REAL: &str = "--dry-run=none";
const TO_DELETE: &str = "Give the Role `list` on pods, and `delete` on this StatefulSet's by name.";

#[derive(Debug, thiserror::Error)]
enum Error {
    /// The cluster, or `kubectl` itself, said no.
    #[error("{0}")]
    Refused(String),
    /// The request did not leave.
    #[error("{0}")]
    Unsent(String),
    #[error("{0}")]
    Lost(String),
}

impl Supervisor for Workload {
    const KIND: Kind = Kind {
        key: "kubernetes",
        public: &["kubernetes"],
        tells: Tells::State,
        runs: Runs::Clients,
        recalls: false,
        docs: ["the new pods are ready", "state, uptime, starts, last exit, logs"],
    };
    type Options = ();

    fn read(name: &dyn Setting, _: &(), _: Option<&Host>, _: &BotName) -> Result<Self, String> {
        Self::parse(&name.text()?)
    }

    fn service_name(&self) -> String {
        self.to_string()
    }

    fn settings(&self) -> Value {
        json!({ "kind": "kubernetes", "workload": self.to_string() })
    }

    async fn restart(&self, tools: &Tools, _record: &RestartRecord) -> RestartResult {
        let (before, unready) = match self.prepare(tools).await {
            Ok(found) => found,
            Err(why) => {
                return RestartResult::Failed(format!("{self} was not restarted: {why}"));
            }
        };
        match self.kubectl(tools, &["rollout", "restart", &self.resource()]).await {
            Ok(_) => {}
            Err(Error::Lost(why)) => return RestartResult::Uncertain(why),
            Err(error) => return RestartResult::Failed(error.to_string()),
        }
        // After the patch, so that the pods that replace them are not replaced in turn.
        match self.delete(tools, &unready, FOR_REAL).await {
            Ok(()) => self.await_rollout(tools, &before).await,
            Err(error) => RestartResult::Uncertain(error.to_string()),
        }
    }

    async fn check(&self, tools: &Tools) -> Finding {
        let role = format!(
            "In the namespace {}, give the canary's Role `get` and `patch` on {}s, with {} \
                 among its resourceNames.",
            self.namespace, self.kind, self.name
        );
        let object = match self.choose(tools).await {
            Ok(Choice { own: Some(object), .. }) => object,
            Ok(choice) => return choice.doubt_as_fault(&self.to_string()),
            Err(Error::Refused(why)) => {
                return Finding::fault(why, format!("Check the workload's name. {role}"));
            }
            Err(error) => {
                let cure = "See that `kubectl get` works for the canary's user, without a prompt.";
                return Finding::fault(error.to_string(), cure);
            }
        };
        let dry_run = ["patch", &self.resource(), DRY_RUN, "--patch={}"];
        if let Err(error) = self.kubectl(tools, &dry_run).await {
            Finding::fault(error.to_string(), role)
        } else if let Some(why) = object.obstacle() {
            Finding::fault(format!("{self} cannot be restarted now"), format!("Note that {why}."))
        } else {
            self.rehearse_pods(tools, &object).await
        }
    }

    /// A pod's lines go with it, so these are the present one's.
    async fn logs(&self, tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        let tail = format!("--tail={LOG_LINES}");
        match self.kubectl(tools, &["logs", &self.resource(), "--timestamps", &tail]).await {
            Ok(printed) => Ok(printed.lines().map(str::to_owned).collect()),
            Err(why) => Err(format!("{why}. The Role needs `list` on pods, and `get` on pods/log")),
        }
    }

    fn place(&self) -> &'static str {
        PLACE
    }

    async fn inspect(&self, tools: &Tools) -> Status {
        let (object, recognition) = match self.choose(tools).await {
            Ok(Choice { own: Some(object), recognition }) => (Ok(object), recognition),
            Ok(Choice { recognition, .. }) => return Status { recognition, ..Status::default() },
            Err(error) => (Err(error), Recognition::Unchanged),
        };
        let mut container = None;
        let process = async {
            let object = object?;
            let pods = match self.pods(tools, &object).await {
                Err(Error::Refused(_)) => Pods::default(),
                pods => pods?,
            };
            container = Container::of(&object.running(&pods), |pod| {
                let words = ["kubectl", "exec", "--stdin"].map(str::to_owned).into_iter();
                words
                    .chain(self.options(tools))
                    .chain([format!("pod/{pod}"), "--".into()])
                    .collect()
            });
            Ok(object.process(&pods, clock::wall()))
        };
        let process = process.await.map_err(|error| match error {
            Error::Refused(reason) => Unreachable { what: self.to_string(), reason },
            error => Unreachable { what: PLACE.to_owned(), reason: error.to_string() },
        });
        Status { process: Some(process), pids: None, container, recognition }
    }
}

impl Workload {
    fn resource(&self) -> String {
        format!("{}.apps/{}", self.kind, self.name)
    }

    async fn get(&self, tools: &Tools) -> Result<Object, Error> {
        parse(&self.kubectl(tools, &["get", &self.resource(), "--output=json"]).await?)
    }

    async fn pods(&self, tools: &Tools, object: &Object) -> Result<Pods, Error> {
        let selector = format!("--selector={}", object.selector());
        parse(&self.kubectl(tools, &["get", "pods", &selector, "--output=json"]).await?)
    }

    /// The workload as it is, and the pods that would hold up its rollout. Nothing is changed.
    async fn prepare(&self, tools: &Tools) -> Result<(Object, Vec<String>), String> {
        let choice = self.choose(tools).await.map_err(|error| error.to_string())?;
        let object = choice.own_or("it is not there").map_err(|error| error.to_string())?;
        if let Some(why) = object.obstacle() {
            return Err(why.to_owned());
        }
        if !object.waits_for_a_pod() {
            return Ok((object, Vec::new()));
        }
        let unready = async {
            let names = object.unready(&self.pods(tools, &object).await?);
            self.delete(tools, &names, DRY_RUN).await.map(|()| names)
        };
        match unready.await {
            Ok(names) => Ok((object, names)),
            Err(_) if object.is_parallel() => Ok((object, Vec::new())),
            Err(Error::Refused(why)) => {
                Err(format!("its pod is not ready, so it must be deleted, but {why}. {TO_DELETE}"))
            }
            Err(error) => Err(error.to_string()),
        }
    }

    async fn delete(&self, tools: &Tools, pods: &[String], mode: &str) -> Result<(), Error> {
        if pods.is_empty() {
            return Ok(());
        }
        let mut arguments = vec!["delete", "pod", mode, "--wait=false", "--ignore-not-found"];
        arguments.extend(pods.iter().map(String::as_str));
        self.kubectl(tools, &arguments).await.map(drop)
    }

    async fn rehearse_pods(&self, tools: &Tools, object: &Object) -> Finding {
        let replaceable = match self.pods(tools, object).await {
            Ok(pods) if object.is_stateful() => object.names(&pods),
            Ok(_) => Vec::new(),
            Err(error) => {
                return Finding::advice(
                    format!("{self} may be restarted, but its pods cannot be read: {error}"),
                    "Give the Role `list` on pods, to show uptime and to notice CrashLoopBackOff.",
                );
            }
        };
        match self.delete(tools, &replaceable, DRY_RUN).await {
            Ok(()) => Finding::Fine(format!("{self} may be restarted")),
            Err(error) => Finding::advice(
                format!("{self} may be restarted, but only while its pods are ready: {error}"),
                TO_DELETE,
            ),
        }
    }

    /// `kubectl rollout status` would need `list` and `watch` too, and gives up at the first
    /// hiccup of the API server.
    async fn await_rollout(&self, tools: &Tools, before: &Object) -> RestartResult {
        let mut pause = Duration::from_millis(100);
        loop {
            match self.get(tools).await.map(|object| object.rollout()) {
                Ok(Rollout::Complete) => return RestartResult::Done,
                // An earlier rollout's verdict stands until the old pods have begun to go.
                Ok(Rollout::Stalled) if before.rollout() != Rollout::Stalled => {
                    return RestartResult::Failed(format!(
                        "the rollout of {self} passed its progress deadline: see `kubectl describe`"
                    ));
                }
                Err(Error::Refused(why)) => return RestartResult::Uncertain(why),
                Ok(_) | Err(_) => {}
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 3 / 2).min(Duration::from_secs(5));
        }
    }

    fn options(&self, tools: &Tools) -> impl Iterator<Item = String> {
        [format!("--namespace={}", self.namespace)].into_iter().chain(context::option(tools))
    }

    /// It passes no `--request-timeout`, which stops `kubectl` from using a pod's own account.
    async fn kubectl(&self, tools: &Tools, arguments: &[&str]) -> Result<String, Error> {
        let mut command = tools.hosts.command("kubectl");
        command.args(arguments).args(self.options(tools));
        let output = tools.hosts.output(&mut command, "").await.map_err(|error| {
            Error::Unsent(format!(
                "`kubectl` cannot be run: {error}. Install it on the canary's PATH"
            ))
        })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let why = tools.hosts.failures.note(self.service_name(), "kubectl", &output);
        let says = |words: &[&str]| words.iter().any(|word| output.stderr.contains(word));
        Err(if says(&["(Forbidden)", "is forbidden", "(NotFound)", "denied the request"]) {
            Error::Refused(why)
        } else if says(&["refused", "no such host", "must be logged in", "failed to create patch"])
        {
            Error::Unsent(why)
        } else {
            Error::Lost(why)
        })
    }
}

/// The error leaves out serde's words, which may quote a pod's environment.
fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|_| {
        Error::Refused(
            "kubectl printed something other than the JSON that was asked for".to_owned(),
        )
    })
}

#[cfg(test)]
mod tests;
