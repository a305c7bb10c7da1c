use std::time::Duration;

use serde_json::{Value, json};

use super::status::{Object, Rollout};
use crate::core::{Process, ProcessState, Time};

/// A healthy Deployment of one replica, with `changes` set by JSON pointer.
fn workload(changes: &[(&str, Value)]) -> Object {
    let mut json = json!({
        "kind": "Deployment",
        "metadata": {"name": "ceo", "generation": 2},
        "spec": {"replicas": 1, "paused": false, "selector": {}, "updateStrategy": null},
        "status": {
            "observedGeneration": 2, "replicas": 1, "updatedReplicas": 1,
            "availableReplicas": 1, "readyReplicas": 1,
            "conditions": [{"type": "Progressing", "reason": "NewReplicaSetAvailable"}],
        },
    });
    for (pointer, value) in changes {
        *json.pointer_mut(pointer).unwrap() = value.clone();
    }
    serde_json::from_value(json).unwrap()
}

fn pod(uid: &str, container: Value) -> Value {
    let pod = json!({"metadata": {"uid": uid, "name": uid}, "status": {"containerStatuses": [container]}});
    owned_by("ReplicaSet", "ceo-5d8f7c9b64", pod)
}

fn owned_by(kind: &str, name: &str, mut pod: Value) -> Value {
    pod["metadata"]["ownerReferences"] = json!([{"kind": kind, "name": name}]);
    pod
}

fn running(uid: &str, since: &str) -> Value {
    pod(uid, json!({"restartCount": 0, "state": {"running": {"startedAt": since}}}))
}

/// An hour into 1970.
fn look(object: &Object, pods: &[Value]) -> Process {
    let pods = serde_json::from_value(json!({"items": pods})).unwrap();
    object.process(&pods, Time::from_millis(3_600_000))
}

#[test]
fn a_rollout_is_complete_only_when_the_controller_has_seen_it_and_the_old_pods_are_gone() {
    assert_eq!(workload(&[]).rollout(), Rollout::Complete);
    for change in [
        ("/metadata/generation", json!(3)),
        ("/status/updatedReplicas", json!(0)),
        ("/status/replicas", json!(2)),
    ] {
        assert_eq!(look(&workload(&[change]), &[]).state, ProcessState::Changing);
    }
    let stalled = [("/status/conditions/0/reason", json!("ProgressDeadlineExceeded"))];
    assert_eq!(workload(&stalled).rollout(), Rollout::Stalled);
    assert_eq!(look(&workload(&stalled), &[]).state, ProcessState::Running, "the old pod serves");
}

#[test]
fn a_partitioned_statefulset_is_complete_without_the_pods_that_it_holds_back() {
    let object = workload(&[
        ("/kind", json!("StatefulSet")),
        ("/spec/replicas", json!(3)),
        ("/spec/updateStrategy", json!({"rollingUpdate": {"partition": 2}})),
        ("/status/readyReplicas", json!(3)),
    ]);
    assert_eq!(object.rollout(), Rollout::Complete);
}

#[test]
fn a_partition_that_holds_back_every_pod_is_an_obstacle() {
    let all = ("/spec/updateStrategy", json!({"rollingUpdate": {"partition": 1}}));
    assert!(workload(&[all]).obstacle().unwrap().contains("partition"));
}

#[test]
fn a_statefulset_waits_for_its_own_pods_that_are_not_ready_and_a_deployment_for_none() {
    let unready = ("/status/readyReplicas", json!(0));
    let stateful = ("/kind", json!("StatefulSet"));
    assert!(!workload(std::slice::from_ref(&unready)).waits_for_a_pod());
    assert!(!workload(std::slice::from_ref(&stateful)).waits_for_a_pod());
    let object = workload(&[stateful, unready]);
    assert!(object.waits_for_a_pod());

    let pods = [("ceo", 0, "True"), ("ceo", 1, "False"), ("db", 0, "False")];
    let pods = pods.map(|(owner, number, ready)| {
        let mut pod = owned_by("StatefulSet", owner, pod(&format!("{owner}-{number}"), json!({})));
        pod["status"]["conditions"] = json!([{"type": "Ready", "status": ready}]);
        pod
    });
    assert_eq!(object.unready(&serde_json::from_value(json!({"items": pods})).unwrap()), ["ceo-1"]);
}

#[test]
fn a_pod_of_a_job_or_another_workload_with_the_same_labels_is_no_start() {
    for (kind, name) in
        [("Job", "ceo-29118240"), ("ReplicaSet", "ceo-cache-7b6d5f"), ("StatefulSet", "ceo")]
    {
        let other = owned_by(kind, name, running("b", "1970-01-01T00:59:00Z"));
        let process = look(&workload(&[]), &[running("a", "1970-01-01T00:00:00Z"), other]);
        assert_eq!(process.run, "a/0", "{kind} {name}");
    }
}

#[test]
fn a_pod_that_runs_but_is_not_ready_is_no_rollout() {
    let object = workload(&[("/status/availableReplicas", json!(0))]);
    assert_eq!(look(&object, &[running("a", "1970-01-01T00:00:00Z")]).state, ProcessState::Running);
}

#[test]
fn zero_replicas_is_a_stop_on_purpose() {
    let object = workload(&[("/spec/replicas", json!(0))]);
    assert_eq!(look(&object, &[]).state, ProcessState::Stopped);
    assert!(object.obstacle().unwrap().contains("kubectl scale"));
}

#[test]
fn uptime_is_that_of_the_youngest_pod_that_is_staying() {
    let mut leaving = running("c", "1970-01-01T00:59:00Z");
    leaving["metadata"]["deletionTimestamp"] = json!("1970-01-01T01:00:00Z");
    let pods =
        [running("a", "1970-01-01T00:00:00Z"), running("b", "1970-01-01T00:50:00Z"), leaving];
    let process = look(&workload(&[]), &pods);
    assert_eq!((process.run.as_str(), process.uptime), ("b/0", Some(Duration::from_mins(10))));
}

#[test]
fn crash_loop_back_off_comes_with_the_count_and_the_last_exit() {
    let container = json!({
        "restartCount": 7,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
    });
    let process = look(&workload(&[]), &[pod("a", container)]);
    assert_eq!((process.state, process.restarts), (ProcessState::CrashLoop, 7));
    assert_eq!(process.last_exit.unwrap(), "exit 137 (OOMKilled)");
}

#[test]
fn pods_are_chosen_by_labels_and_expressions() {
    let selector = json!({"matchLabels": {"app": "ceo"}, "matchExpressions": [
        {"key": "tier", "operator": "In", "values": ["a", "b"]},
        {"key": "old", "operator": "DoesNotExist"},
    ]});
    assert_eq!(workload(&[("/spec/selector", selector)]).selector(), "app=ceo,tier in (a,b),!old");
}
