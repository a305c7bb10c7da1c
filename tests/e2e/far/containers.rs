//! The agent has its own users, mounts, processes and network. Its home, `inner`, is empty outside.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::Site;
use crate::support::{Process, wait_for};

const BY_PID_FILE: &str = "command = ['touch', '../restarted'], pid_file = '../main.pid'";
/// Its folder `outer` hides the machine's.
const MOUNTS: &str = "mkdir -p inner outer; mount --bind volume inner; mount -t tmpfs none outer";

/// `in-box` runs a program in the container, as an engine would.
const IN_BOX: &str = r#"exec nsenter --target "$(cat "$HOME/box.pid")" --user --mount --pid --net \
    --preserve-credentials env PATH="$HOME/far:$PATH" "$@""#;
const DOCKER: &str = r#"case $* in
"ps "*) echo any ;;
"container inspect "*) cat "$HOME/containers" ;;
"exec --interactive "*) shift 3; exec in-box "$@" ;;
"restart "*) touch "$HOME/restarted" ;;
esac"#;
const KUBECTL: &str = r#"case $* in
"config current-context"*) echo staging ;;
"get pods"*) cat "$HOME/pods" ;;
"get "*) cat "$HOME/workload" ;;
"exec --stdin --namespace=bots "*"pod/ceo-0 -- botcanary answer")
    echo 'Defaulted container "ceo" out of: ceo, proxy' >&2
    exec in-box botcanary answer ;;
"rollout restart"*) touch "$HOME/restarted" ;;
esac"#;

/// With the id of the container's main process on this machine.
fn contained(restart: &str) -> (Site, Process, u32) {
    let site = Site::new(restart);
    let mut unshare = site.rig.program("unshare");
    unshare.args(["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh"]);
    let starter = site.start_agent(unshare.env("HOME", site.rig.path("inner")), MOUNTS);
    let main = child(&site, starter.id(), "sh");
    site.rig.write("box.pid", main.to_string());
    for (name, script) in [("in-box", IN_BOX), ("docker", DOCKER), ("kubectl", KUBECTL)] {
        site.script(&format!("bin/{name}"), script);
    }
    (site, starter, main)
}

fn child(site: &Site, parent: u32, name: &str) -> u32 {
    let mut pgrep = site.rig.program("pgrep");
    pgrep.args(["-P", &parent.to_string(), "-x", name]);
    wait_for(name, || Process::spawn(&mut pgrep).wait().stdout.trim().parse().ok())
}

/// An engine in a virtual machine has no `pid` on this one. The id is in any control group's line.
fn list_containers(site: &Site, pid: u32, replicas: usize) {
    let container = json!({
        "Id": ":", "Name": "/ceo", "HostConfig": {}, "Config": {},
        "State": {"Status": "running", "Pid": pid, "ExitCode": 0, "StartedAt": "2020-01-01T00:00:00Z"},
    });
    site.rig.write("containers", json!(vec![container; replicas]).to_string());
}

fn list_pod(site: &Site) {
    let workload = json!({
        "kind": "StatefulSet", "metadata": {"name": "ceo", "generation": 1}, "spec": {"replicas": 1},
        "status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1},
    });
    let pod = json!({
        "metadata": {"name": "ceo-0", "ownerReferences": [{"kind": "StatefulSet", "name": "ceo"}]},
        "status": {"containerStatuses": [{"state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}}}]},
    });
    site.rig.write("workload", workload.to_string());
    site.rig.write("pods", json!({"items": [pod]}).to_string());
}

#[test]
fn a_task_in_a_container_on_this_machine_is_kept_with_nothing_set_up() {
    let (site, _starter, main) = contained("docker = 'ceo'");
    list_containers(&site, main, 1);
    site.far_side("exit 127");
    site.keeps_its_task_and_is_restarted_once_it_is_idle();
}

#[test]
fn a_task_in_a_pod_is_kept() {
    let (site, _starter, _) = contained("kubernetes = 'bots/statefulset/ceo'");
    list_pod(&site);
    site.keeps_its_task_and_is_restarted_once_it_is_idle();
    site.script("bin/in-box", "echo 'Error from server (Forbidden): hush' >&2; exit 1");
    site.doctor_says(&["the canary may run nothing in its pod", "`create` on pods/exec"]);
}

#[test]
fn a_stopped_agent_continues_in_a_pod() {
    let (site, _starter, main) = contained("kubernetes = 'bots/statefulset/ceo'");
    list_pod(&site);
    site.continues_once_it_is_stopped(child(&site, main, "sleep"));
}

#[test]
fn a_container_out_of_reach_is_asked_through_its_engine_unless_it_has_replicas() {
    let (site, _starter, _) = contained("docker = 'ceo'");
    list_containers(&site, 0, 1);
    site.doctor_says(&["ok      ceo: the canary sees 3 processes", "and Claude Code's records"]);
    site.far_side("exit 126");
    site.doctor_says(&["botcanary in its container is missing", "on the container's PATH"]);
    list_containers(&site, 0, 2);
    site.doctor_says(&["it has several replicas"]);
}

#[test]
fn no_link_in_a_container_leads_to_the_machines_files() {
    let (site, _starter, _) = contained(BY_PID_FILE);
    site.doctor_says(&["and Claude Code's records"]);
    let outer = site.rig.write("outer/status.json", r#"{"status": "idle"}"#);
    let link = site.rig.path("volume/.claude/status.json");
    let (outer, up) = (outer.display(), "../".repeat(32));
    for target in [format!("{outer}"), format!("{up}{outer}"), format!("/proc/self/root{outer}")] {
        fs::remove_file(&link).unwrap();
        symlink(&target, &link).unwrap();
        assert!(link.is_file(), "{target}");
        site.doctor_says(&["its status file is missing"]);
    }
}

#[test]
fn the_port_of_a_gateway_in_a_container_is_not_the_machines() {
    let (site, _starter, _) = contained(BY_PID_FILE);
    site.rig.amend("probes/ceo.toml", "preset = 'openclaw'");
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, config) =
        (bystander.local_addr().unwrap().port(), site.rig.write("openclaw.json", "{}"));
    let lock = json!({"pid": site.agent(), "port": port, "configPath": config});
    site.rig.write("volume/.openclaw/tmp/openclaw-0/gateway.state.lock", lock.to_string());
    site.doctor_says(&[&format!("takes no plain connection on 127.0.0.1:{port}")]);
    bystander.set_nonblocking(true).unwrap();
    assert_eq!(bystander.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_config_in_a_container_is_watched_and_rolled_back() {
    let (site, _starter, main) = contained("docker = 'ceo'");
    list_containers(&site, main, 1);
    site.has_its_config_watched_and_rolled_back();
}
