//! Names that pass to something else, with scripts that stand in for `docker` and `kubectl`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use fake_discord::{Behaviour, Bot};
use serde_json::{Value, json};

use crate::support::{Process, Rig, wait_for, wait_until};

/// The file `containers` is what any filter finds, and `by-id` what a filter by id does.
const DOCKER: &str = r#"#!/bin/sh
case $* in
"ps "*=id=*) [ ! -e "$HOME/by-id" ] || echo by-id ;;
"ps "*) echo containers ;;
"container inspect "*) cat "$HOME/$3" ;;
"restart "*) echo "$*" >>"$HOME/orders" ;;
stats*) echo '5MiB / 1GiB' ;;
esac"#;

/// Both of its contexts have the workload, and the file `context` names the current one.
const KUBECTL: &str = r#"#!/bin/sh
context=$(cat "$HOME/context")
for word; do case $word in --context=*) context=${word#*=} ;; esac; done
case $* in
"config current-context"*) cat "$HOME/context" ;;
"config get-contexts"*) printf 'staging\nproduction\n' ;;
"get pods"*) echo '{"items": []}' ;;
"get "*) cat "$HOME/workload" ;;
"rollout restart"*) echo "$context" >>"$HOME/orders" ;;
esac"#;

fn start(rig: &Rig, (name, script): (&str, &str), restart: &str) -> (Bot, Process) {
    let script = rig.write(&format!("bin/{name}"), script);
    fs::set_permissions(script, Permissions::from_mode(0o755)).unwrap();
    let ceo = rig.discord.add_bot("ceo");
    rig.watch("ceo", ceo.id, &format!("[restart]\n{restart}\ngrace = '1s'"));
    let path = format!("{}:/usr/bin:/bin", rig.path("bin").display());
    let daemon = rig.start_with(rig.command(&["run"]).env("PATH", path));
    wait_for_answers(rig);
    (ceo, daemon)
}

fn wait_for_answers(rig: &Rig) {
    let answers = || rig.outcomes("ceo").iter().filter(|it| *it == "answered").count();
    let before = answers();
    wait_until("some answers", || answers() >= before + 4);
}

/// The first restart's line, or the first page.
fn decision(rig: &Rig) -> String {
    wait_for("a restart or a page", || {
        let orders = fs::read_to_string(rig.path("orders")).unwrap_or_default();
        let pages = rig.discord.pings(rig.discord.alerts, rig.discord.owner);
        orders.lines().next().map(str::to_owned).or(pages.first().map(|page| page.text()))
    })
}

fn container(id: &str, image: &str) -> Value {
    json!({
        "Id": id, "Name": format!("/{id}"), "HostConfig": {"RestartPolicy": {"Name": "always"}},
        "Config": {"Image": image, "Env": ["KEY=hush"], "Labels": {
            "com.docker.compose.project": "bots", "com.docker.compose.service": "ceo",
            "com.docker.compose.container-number": "1"}},
        "State": {"Status": "running", "Pid": 0, "ExitCode": 0, "StartedAt": "2020-01-01T00:00:00Z"},
    })
}

fn list(rig: &Rig, file: &str, containers: &[Value]) {
    fs::rename(rig.write("next", json!(containers).to_string()), rig.path(file)).unwrap();
}

#[test]
fn a_container_that_is_made_anew_is_the_bot_only_if_it_is_made_alike_or_the_bot_answers() {
    for (image, answers, expected) in [
        ("ceo", false, "restart second"),
        ("shop", false, "docker ceo is not known to be the bot"),
        ("ceo:2", true, "restart second"),
    ] {
        let rig = Rig::new();
        list(&rig, "containers", &[container("first", "ceo")]);
        let (ceo, _daemon) = start(&rig, ("docker", DOCKER), "docker = 'ceo'");
        if !answers {
            ceo.set(Behaviour::Deaf);
            rig.wait_for_state("ceo", "suspect");
        }
        list(&rig, "containers", &[container("second", image)]);
        if answers {
            wait_for_answers(&rig);
            ceo.set(Behaviour::Deaf);
        }
        let decision = decision(&rig);
        assert!(decision.contains(expected) && !rig.stored().contains("hush"), "{decision}");
    }
}

#[test]
fn a_container_that_takes_the_name_of_one_that_runs_on_is_never_the_bot() {
    let rig = Rig::new();
    list(&rig, "containers", &[container("first", "ceo")]);
    let (ceo, _daemon) = start(&rig, ("docker", DOCKER), "docker = 'ceo'");
    list(&rig, "by-id", &[container("first", "ceo")]);
    list(&rig, "containers", &[container("second", "ceo")]);
    wait_for_answers(&rig);
    ceo.set(Behaviour::Deaf);
    assert!(decision(&rig).contains("still runs, under another name"));
}

#[test]
fn a_container_that_only_has_the_image_of_a_compose_service_is_no_replica() {
    let rig = Rig::new();
    let mut by_hand = container("by-hand", "ceo");
    let labels = by_hand["Config"]["Labels"].as_object_mut().unwrap();
    labels.remove("com.docker.compose.container-number");
    list(&rig, "containers", &[by_hand, container("first", "ceo")]);
    let (ceo, _daemon) = start(&rig, ("docker", DOCKER), "docker = 'bots/ceo'");
    ceo.set(Behaviour::Deaf);
    assert_eq!(decision(&rig), "restart first");
}

#[test]
fn a_container_whose_start_has_failed_was_not_stopped_on_purpose() {
    let rig = Rig::new();
    let mut it = container("first", "ceo");
    list(&rig, "containers", &[it.clone()]);
    let (ceo, _daemon) = start(&rig, ("docker", DOCKER), "docker = 'ceo'");
    it["State"]["Status"] = "exited".into();
    it["State"]["ExitCode"] = 128.into();
    it["State"]["Error"] = "a mount is missing".into();
    list(&rig, "containers", &[it]);
    ceo.set(Behaviour::Deaf);
    assert_eq!(decision(&rig), "restart first");
}

#[test]
fn a_workload_is_restarted_in_the_context_in_which_it_answered() {
    let rig = Rig::new();
    let workload = json!({
        "kind": "Deployment", "metadata": {"name": "ceo", "generation": 1}, "spec": {"replicas": 1},
        "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1,
                   "readyReplicas": 1, "availableReplicas": 1},
    });
    rig.write("workload", workload.to_string());
    rig.write("context", "staging\n");
    let (ceo, _daemon) = start(&rig, ("kubectl", KUBECTL), "kubernetes = 'bots/deployment/ceo'");
    rig.write("context", "production\n");
    wait_for_answers(&rig);
    ceo.set(Behaviour::Deaf);
    assert_eq!(decision(&rig), "staging");
}
