//! A real API server, etcd and the workloads' controllers, on loopback. There is no kubelet: the test
//! writes the pods' statuses.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use botcanary::core::Time;
use serde_json::{Value, json};

use crate::support::{Output, Process, Rig, installed, wait_until, wait_within};

const ADMIN_TOKEN: &str = "admin-of-a-test-cluster";

pub struct Cluster<'a> {
    rig: &'a Rig,
    port: u16,
    processes: Vec<Process>,
}

impl<'a> Cluster<'a> {
    pub fn start(rig: &'a Rig) -> Self {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, clients, peers] =
            listeners.map(|listener| listener.local_addr().unwrap().port());
        let [clients, peers] = [clients, peers].map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = rig.program(installed("kubernetes/bin/etcd"));
        etcd.args(["--data-dir=etcd", &format!("--initial-cluster=default={peers}")]);
        etcd.args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients]);
        etcd.args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers]);

        let key = rcgen::KeyPair::generate().unwrap();
        rig.write("accounts.key", key.serialize_pem());
        rig.write("accounts.pub", key.public_key_pem());
        rig.write("tokens.csv", format!("{ADMIN_TOKEN},admin,1,system:masters\n"));
        let mut server = rig.program(installed("kubernetes/bin/kube-apiserver"));
        server.args([&format!("--etcd-servers={clients}"), &format!("--secure-port={port}")]).args(
            [
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=127.1.0.0/24",
                "--cert-dir=certificates",
                "--token-auth-file=tokens.csv",
                "--authorization-mode=RBAC",
                "--service-account-issuer=https://127.0.0.1",
                "--service-account-key-file=accounts.pub",
                "--service-account-signing-key-file=accounts.key",
            ],
        );

        let processes = vec![Process::spawn(&mut etcd), Process::spawn(&mut server)];
        let mut cluster = Self { rig, port, processes };
        cluster.kubeconfig("admin.json", ADMIN_TOKEN);
        wait_within(Duration::from_secs(240), "the API server", || {
            let Output { stdout, stderr, .. } =
                cluster.try_kubectl("admin.json", &["get", "--raw=/readyz"]);
            if stdout == "ok" { Ok(()) } else { Err(stderr) }
        });
        let mut controllers = rig.program(installed("kubernetes/bin/kube-controller-manager"));
        controllers.args(["--kubeconfig=admin.json", "--secure-port=0", "--leader-elect=false"]);
        controllers.arg("--controllers=deployment,replicaset,statefulset");
        cluster.processes.push(Process::spawn(&mut controllers));
        cluster
    }

    pub fn kubeconfig(&self, file: &str, token: &str) -> PathBuf {
        let server = format!("https://127.0.0.1:{}", self.port);
        let authority = self.rig.path("certificates/apiserver.crt");
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{ "name": "it", "cluster": { "server": server, "certificate-authority": authority } }],
            "users": [{ "name": "it", "user": { "token": token } }],
            "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it", "namespace": "bots" } }],
            "current-context": "it",
        });
        self.rig.write(file, config.to_string())
    }

    pub fn try_kubectl(&self, kubeconfig: &str, args: &[&str]) -> Output {
        let mut kubectl = self.rig.program(installed("kubernetes/bin/kubectl"));
        Process::spawn(kubectl.env("KUBECONFIG", self.rig.path(kubeconfig)).args(args)).wait()
    }

    /// As the administrator, in the namespace `bots`.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        self.try_kubectl("admin.json", args).success()
    }

    #[track_caller]
    pub fn get(&self, args: &[&str]) -> Value {
        self.try_kubectl("admin.json", &[&["get", "--output=json"], args].concat()).json()
    }

    /// `botcanary ARGS`, with `kubectl` and that file.
    pub fn botcanary(&self, kubeconfig: &str, args: &[&str]) -> Command {
        let mut command = self.rig.command(args);
        command
            .env("PATH", installed("kubernetes/bin"))
            .env("KUBECONFIG", self.rig.path(kubeconfig));
        command
    }

    /// A workload such as `deployment/ceo`, rolled out, with one pod that has run for two hours.
    pub fn add_workload(&self, workload: &str) {
        let (kind, name) = workload.split_once('/').unwrap();
        let kind = if kind == "deployment" { "Deployment" } else { "StatefulSet" };
        self.create(&json!({
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": { "name": name },
            "spec": { "selector": { "matchLabels": { "app": name } }, "template": template(name) },
        }));
        self.finish_rollout(workload, Duration::from_hours(2));
    }

    /// A pod that has just started, with the labels of the workload `name` and nothing else of it.
    pub fn add_stranger(&self, name: &str) {
        let mut pod = template(name);
        (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
        self.create(&pod);
        self.run_pod(name, Duration::ZERO, "True");
    }

    /// Starts the pods that the controller makes, as of `age` ago, until it is content.
    pub fn finish_rollout(&self, workload: &str, age: Duration) {
        wait_until(&format!("the rollout of {workload}"), || {
            if let Some(pod) = self.pending_pod(workload) {
                self.run_pod(&pod, age, "True");
            }
            let status = self.kubectl(&["rollout", "status", workload, "--watch=false"]);
            !status.contains("Waiting")
        });
    }

    pub fn pending_pod(&self, workload: &str) -> Option<String> {
        let label = format!("--selector=app={}", workload.split_once('/').unwrap().1);
        let pods = self.get(&["pods", &label, "--field-selector=status.phase=Pending"]);
        pods["items"][0]["metadata"]["name"].as_str().map(String::from)
    }

    /// `ready` is `True` or `False`.
    pub fn run_pod(&self, pod: &str, age: Duration, ready: &str) {
        let started: Time = botcanary::clock::wall() - age;
        self.set_pod(pod, ready, json!({ "state": { "running": { "startedAt": started } } }));
    }

    pub fn set_pod(&self, pod: &str, ready: &str, mut container: Value) {
        container["name"] = json!("bot");
        let conditions = json!([{ "type": "Ready", "status": ready }]);
        let status = json!({ "phase": "Running", "conditions": conditions, "containerStatuses": [container] });
        let patch = format!("--patch={}", json!({ "status": status }));
        self.kubectl(&["patch", "pod", pod, "--subresource=status", "--type=merge", &patch]);
    }

    fn create(&self, object: &Value) {
        self.rig.write("object.json", object.to_string());
        self.kubectl(&["create", "--filename=object.json"]);
    }
}

fn template(name: &str) -> Value {
    json!({
        "metadata": { "name": name, "labels": { "app": name } },
        "spec": { "containers": [{ "name": "bot", "image": "never-pulled" }] },
    })
}
