//! Reads a workload's state out of the API's JSON.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::core::{Process, ProcessState, Time};

/// A Deployment or a StatefulSet. It has no place for the pod template, which may hold secrets.
#[derive(Deserialize)]
pub(super) struct Object {
    kind: String,
    metadata: Metadata,
    spec: Wish,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    generation: u64,
    deletion_timestamp: Option<String>,
    owner_references: Vec<Owner>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    kind: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wish {
    replicas: Option<u64>,
    paused: bool,
    selector: Selector,
    update_strategy: Value,
    pod_management_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    values: Vec<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Pods {
    items: Vec<Pod>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Metadata,
    status: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rollout {
    Complete,
    Underway,
    /// Every pod is of the latest version, but not every pod is ready.
    Unready,
    /// It passed its `progressDeadlineSeconds`.
    Stalled,
}

impl Object {
    pub(super) fn uid(&self) -> &str {
        &self.metadata.uid
    }

    fn replicas(&self) -> u64 {
        self.spec.replicas.unwrap_or(1)
    }

    fn count(&self, field: &str) -> u64 {
        self.status[field].as_u64().unwrap_or(0)
    }

    /// How many pods a rollout leaves as they are.
    fn held_back(&self) -> u64 {
        self.spec.update_strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0)
    }

    pub(super) fn is_stateful(&self) -> bool {
        self.kind == "StatefulSet"
    }

    /// A StatefulSet starts no rollout until all its pods are ready, which a zombie may never be.
    pub(super) fn waits_for_a_pod(&self) -> bool {
        self.is_stateful() && self.count("readyReplicas") < self.count("replicas")
    }

    /// Such a StatefulSet waits only if its cluster has the feature `MaxUnavailableStatefulSet`.
    pub(super) fn is_parallel(&self) -> bool {
        self.spec.pod_management_policy == "Parallel"
    }

    /// The selector may also match the pods of a Job, or of another workload.
    fn own<'a>(&self, pods: &'a Pods) -> impl Iterator<Item = &'a Pod> {
        let is_ours = |owner: &Owner| {
            let workload = match owner.kind.as_str() {
                "StatefulSet" if self.is_stateful() => Some(owner.name.as_str()),
                // It is named after its Deployment and a hash.
                "ReplicaSet" if !self.is_stateful() => owner.name.rsplit_once('-').map(|it| it.0),
                _ => None,
            };
            workload == Some(&self.metadata.name)
        };
        let current = pods.items.iter().filter(|pod| pod.is_current());
        current.filter(move |pod| pod.metadata.owner_references.iter().any(is_ours))
    }

    pub(super) fn names(&self, pods: &Pods) -> Vec<String> {
        self.own(pods).map(|pod| pod.metadata.name.clone()).collect()
    }

    pub(super) fn running<'a>(&self, pods: &'a Pods) -> Vec<&'a str> {
        let runs = |pod: &&Pod| pod.containers().any(|it| it["state"]["running"].is_object());
        self.own(pods).filter(runs).map(|pod| pod.metadata.name.as_str()).collect()
    }

    pub(super) fn unready(&self, pods: &Pods) -> Vec<String> {
        self.own(pods).filter(|pod| !pod.is_ready()).map(|pod| pod.metadata.name.clone()).collect()
    }

    fn rolls(&self) -> bool {
        !self.spec.paused && self.spec.update_strategy["type"] != "OnDelete"
    }

    /// Why a rolling restart would replace no pod.
    pub(super) fn obstacle(&self) -> Option<&'static str> {
        if self.replicas() == 0 {
            Some("it has zero replicas: start it with `kubectl scale`")
        } else if self.spec.paused {
            Some("its rollouts are paused: run `kubectl rollout resume`")
        } else if !self.rolls() {
            Some("its updateStrategy is OnDelete: change it to RollingUpdate")
        } else if self.held_back() >= self.replicas() {
            Some("its partition holds back every pod: lower it")
        } else {
            None
        }
    }

    pub(super) fn selector(&self) -> String {
        let Selector { match_labels, match_expressions } = &self.spec.selector;
        let labels = match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = match_expressions.iter().map(|Expression { key, operator, values }| {
            match operator.as_str() {
                "In" => format!("{key} in ({})", values.join(",")),
                "NotIn" => format!("{key} notin ({})", values.join(",")),
                "DoesNotExist" => format!("!{key}"),
                _ => key.clone(),
            }
        });
        labels.chain(expressions).collect::<Vec<_>>().join(",")
    }

    pub(super) fn rollout(&self) -> Rollout {
        let progress = items(&self.status["conditions"])
            .find(|condition| condition["type"] == "Progressing")
            .and_then(|condition| condition["reason"].as_str());
        let ready = if self.is_stateful() { "readyReplicas" } else { "availableReplicas" };
        if self.count("observedGeneration") < self.metadata.generation {
            Rollout::Underway
        } else if progress == Some("ProgressDeadlineExceeded") {
            Rollout::Stalled
        } else if self.count("updatedReplicas") < self.replicas().saturating_sub(self.held_back())
            || self.count("replicas") > self.replicas()
        {
            Rollout::Underway
        } else if self.count(ready) >= self.replicas() {
            Rollout::Complete
        } else if progress.is_some_and(|reason| reason != "NewReplicaSetAvailable") && self.rolls()
        {
            Rollout::Underway
        } else {
            Rollout::Unready
        }
    }

    pub(super) fn process(&self, pods: &Pods, now: Time) -> Process {
        let pods: Vec<_> = self.own(pods).collect();
        let containers = || pods.iter().flat_map(|pod| pod.containers());
        let is_looping =
            containers().any(|it| it["state"]["waiting"]["reason"] == "CrashLoopBackOff");
        let is_running = containers().any(|container| container["state"]["running"].is_object());
        let state = match self.rollout() {
            _ if self.replicas() == 0 => ProcessState::Stopped,
            _ if is_looping => ProcessState::CrashLoop,
            Rollout::Underway if self.rolls() => ProcessState::Changing,
            Rollout::Stalled if !is_running && self.count("availableReplicas") == 0 => {
                ProcessState::Crashed
            }
            // A pod that runs but is not ready may be just the zombie that we look for.
            Rollout::Unready if !is_running && !pods.is_empty() => ProcessState::Changing,
            _ => ProcessState::Running,
        };
        let youngest = pods.iter().max_by_key(|pod| pod.started());
        let ends =
            containers().flat_map(|it| ["state", "lastState"].map(|key| &it[key]["terminated"]));
        let last_end =
            ends.filter(|end| end.is_object()).max_by_key(|end| time(&end["finishedAt"]));
        Process {
            state,
            run: youngest
                .map(|pod| format!("{}/{}", pod.metadata.uid, pod.restarts()))
                .unwrap_or_default(),
            uptime: youngest.and_then(|pod| pod.started()).map(|start| now.since(start)),
            memory: None,
            restarts: pods.iter().map(|pod| pod.restarts()).fold(0, u32::saturating_add),
            last_exit: last_end.map(|end| match end["reason"].as_str() {
                Some("Error" | "Completed") | None => format!("exit {}", end["exitCode"]),
                Some(reason) => {
                    format!("exit {} ({})", end["exitCode"], crate::mask::line(reason, 40))
                }
            }),
        }
    }
}

impl Pod {
    /// Not on its way out, and not what an eviction left behind.
    fn is_current(&self) -> bool {
        self.metadata.deletion_timestamp.is_none()
            && !matches!(self.status["phase"].as_str(), Some("Failed" | "Succeeded"))
    }

    fn is_ready(&self) -> bool {
        items(&self.status["conditions"]).any(|it| it["type"] == "Ready" && it["status"] == "True")
    }

    /// With the init containers, but for those that have done their job.
    fn containers(&self) -> impl Iterator<Item = &Value> {
        items(&self.status["initContainerStatuses"])
            .filter(|container| container["state"]["terminated"]["exitCode"] != 0)
            .chain(items(&self.status["containerStatuses"]))
    }

    /// The latest start of any of its containers, or else of the pod.
    fn started(&self) -> Option<Time> {
        let starts = self.containers().flat_map(|container| {
            [("state", "running"), ("state", "terminated"), ("lastState", "terminated")]
                .map(|(which, kind)| time(&container[which][kind]["startedAt"]))
        });
        starts.flatten().max().or_else(|| time(&self.status["startTime"]))
    }

    fn restarts(&self) -> u32 {
        let counts = self.containers().filter_map(|container| container["restartCount"].as_u64());
        counts.fold(0, u64::saturating_add).try_into().unwrap_or(u32::MAX)
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn time(value: &Value) -> Option<Time> {
    Time::deserialize(value).ok()
}
