//! The real binary and `kubectl` against a real control plane, with the Role that we ship.

mod cluster;

use std::time::Duration;

use fake_discord::{Behaviour, Bot};
use serde_json::{Value, json};

use self::cluster::Cluster;
use crate::support::{Process, Rig, source, wait_for, wait_until};

const CEO: &str = "deployment/ceo";
const ARCHIVIST: &str = "statefulset/archivist";
/// The Role does not name this one.
const PAYROLL: &str = "deployment/payroll";
/// The kubeconfig of the canary's service account.
const CANARY: &str = "canary.json";

/// One story, because an API server is slow to start.
#[test]
fn the_shipped_manifests_restart_the_named_workloads_and_no_other() {
    let rig = Rig::new();
    let cluster = Cluster::start(&rig);
    apply_the_manifests(&cluster);
    the_shipped_settings_pass_check(&cluster);
    [CEO, ARCHIVIST, PAYROLL].into_iter().for_each(|workload| cluster.add_workload(workload));
    cluster.add_stranger("ceo");

    rig.configure("defaults.restart = { timeout = '2m', grace = '15s' }");
    let watch = |workload: &str| {
        let bot = rig.discord.add_bot(workload.split_once('/').unwrap().1);
        rig.watch(
            &bot.name,
            bot.id,
            &format!("every = '3s'\nrestart.kubernetes = 'bots/{workload}'"),
        );
        bot
    };
    let [ceo, archivist, _] = [CEO, ARCHIVIST, PAYROLL].map(watch);
    let _daemon = rig.start_with(&mut cluster.botcanary(CANARY, &["run"]));

    a_zombie_gets_a_rolling_restart(&rig, &cluster, &ceo, CEO);
    // The controller would wait for this pod for ever.
    cluster.run_pod("archivist-0", Duration::from_hours(2), "False");
    a_zombie_gets_a_rolling_restart(&rig, &cluster, &archivist, ARCHIVIST);
    a_ready_statefulset_is_restarted_by_its_controller(&cluster);
    any_other_workload_is_refused(&cluster);
    a_rollout_and_then_a_crash_loop_hold_a_restart_back(&rig, &cluster, &ceo);
    zero_replicas_stay_zero(&rig, &cluster, &archivist);
}

fn apply_the_manifests(cluster: &Cluster) {
    cluster.kubectl(&["create", "namespace", "bots"]);
    cluster.kubectl(&["create", "serviceaccount", "default"]);
    let manifests = source("docs/deploy/kubernetes.yaml");
    // A pod that is less than `restricted` would be a warning. Each object names its own namespace.
    cluster.kubectl(&[
        "apply",
        "--validate=strict",
        "--warnings-as-errors",
        "-f",
        manifests.to_str().unwrap(),
    ]);
    let token = cluster.kubectl(&["create", "token", "botcanary", "--namespace=botcanary"]);
    cluster.kubeconfig(CANARY, token.trim());
}

fn the_shipped_settings_pass_check(cluster: &Cluster) {
    let files = cluster.get(&["configmap/botcanary", "--namespace=botcanary"]);
    let mount = Rig::new();
    for (name, text) in files["data"].as_object().unwrap() {
        mount.write(&format!("mount/{name}"), text.as_str().unwrap());
    }
    let checked = mount.run(&["check", "--config=mount/botcanary.toml"]).success();
    assert!(checked.contains("ceo") && checked.contains("archivist"), "{checked}");
}

fn restarted_at(cluster: &Cluster, workload: &str) -> Value {
    let object = cluster.get(&[workload]);
    object["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"]
        .clone()
}

fn a_zombie_gets_a_rolling_restart(rig: &Rig, cluster: &Cluster, bot: &Bot, workload: &str) {
    rig.wait_for_outcome(&bot.name, "answered");
    let uptime = wait_for("the pod's age", || rig.status(&bot.name)["uptime_ms"].as_u64());
    assert!(uptime >= 2 * 3_600_000);

    bot.set(Behaviour::Silent);
    wait_until("the patch", || restarted_at(cluster, workload).is_string());
    bot.set(Behaviour::Healthy);
    let incident = rig.list(&["incidents", &bot.name]).remove(0);
    assert_eq!(incident["restarts"][0]["result"], "running", "the rollout is waited for");

    cluster.finish_rollout(workload, Duration::ZERO);
    let restarts = &rig.wait_for_incident(&bot.name, "rescued")["restarts"];
    assert_eq!((&restarts[0]["helped"], &restarts[1]), (&json!(true), &Value::Null));
}

fn a_ready_statefulset_is_restarted_by_its_controller(cluster: &Cluster) {
    let uid = || cluster.get(&["pod/archivist-0"])["metadata"]["uid"].clone();
    let before = uid();
    let doctor = Process::spawn(&mut cluster.botcanary(CANARY, &["doctor"])).wait().stdout;
    assert!(doctor.contains("archivist may be restarted\n") && uid() == before, "{doctor}");

    let mut restart = Process::spawn(&mut cluster.botcanary(CANARY, &["restart", "archivist"]));
    wait_for("a new pod", || cluster.pending_pod(ARCHIVIST));
    cluster.finish_rollout(ARCHIVIST, Duration::ZERO);
    restart.wait().success();
}

fn any_other_workload_is_refused(cluster: &Cluster) {
    let restart = Process::spawn(&mut cluster.botcanary(CANARY, &["restart", "payroll"])).wait();
    assert_ne!(restart.code, Some(0));
    assert!((restart.stdout + &restart.stderr).to_lowercase().contains("forbidden"));
    assert_eq!(restarted_at(cluster, PAYROLL), Value::Null);

    let may =
        |verb, what| cluster.try_kubectl(CANARY, &["auth", "can-i", verb, what]).stdout == "yes\n";
    assert!(may("patch", CEO));
    for (verb, what) in [
        ("patch", PAYROLL),
        ("patch", "statefulset/ceo"),
        ("delete", CEO),
        ("delete", "pod/ceo"),
        ("get", "secrets"),
    ] {
        assert!(!may(verb, what), "the Role allows {verb} {what}");
    }
}

fn wait_until_the_supervisor_guard_holds(rig: &Rig, bot: &Bot) {
    rig.wait_for_listed(&["incidents", &bot.name], "the supervisor guard", |incident| {
        incident["ended_at"].is_null() && incident["guard"] == "supervisor"
    });
}

fn wait_for_page(rig: &Rig, words: &str) {
    wait_until(&format!("a page that says {words:?}"), || {
        let pages = rig.discord.pings(rig.discord.alerts, rig.discord.owner);
        pages.iter().any(|page| page.text().contains(words))
    });
}

fn a_rollout_and_then_a_crash_loop_hold_a_restart_back(rig: &Rig, cluster: &Cluster, bot: &Bot) {
    let before = restarted_at(cluster, CEO);
    cluster.kubectl(&["set", "image", CEO, "bot=a-newer-image"]);
    bot.set(Behaviour::Deaf);
    wait_until_the_supervisor_guard_holds(rig, bot);

    let crashing = json!({
        "restartCount": 1,
        "state": { "waiting": { "reason": "CrashLoopBackOff" } },
        "lastState": { "terminated": { "exitCode": 143, "reason": "Error" } },
    });
    cluster.set_pod(&wait_for("a new pod", || cluster.pending_pod(CEO)), "False", crashing);
    wait_for_page(rig, "exit 143");
    assert_eq!(restarted_at(cluster, CEO), before);
}

fn zero_replicas_stay_zero(rig: &Rig, cluster: &Cluster, bot: &Bot) {
    let before = restarted_at(cluster, ARCHIVIST);
    cluster.kubectl(&["scale", ARCHIVIST, "--replicas=0"]);
    bot.set(Behaviour::Deaf);
    rig.wait_for_state(&bot.name, "down");
    wait_for_page(rig, "stopped");
    assert_eq!(restarted_at(cluster, ARCHIVIST), before);
    assert_eq!(cluster.get(&[ARCHIVIST])["spec"]["replicas"], 0);
}
