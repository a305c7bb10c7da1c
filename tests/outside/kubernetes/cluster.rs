//! A real API server and etcd on loopback. There is no kubelet and no controller: the test writes
//! the statuses that they would.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use botcanary::core::Time;
use serde_json::{Value, json};

use crate::support::{Output, Process, Rig, installed, wait_within};

const ADMIN_TOKEN: &str = "admin-of-a-test-cluster";

pub struct Cluster<'a> {
    rig: &'a Rig,
    port: u16,
    _processes: [Process; 2],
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

        let _processes = [Process::spawn(&mut etcd), Process::spawn(&mut server)];
        let cluster = Self { rig, port, _processes };
        cluster.kubeconfig("admin.json", ADMIN_TOKEN);
        wait_within(Duration::from_secs(240), "the API server", || {
            let Output { stdout, stderr, .. } =
                cluster.try_kubectl("admin.json", &["get", "--raw=/readyz"]);
            if stdout == "ok" { Ok(()) } else { Err(stderr) }
        });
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
        self.start_pod(name, Duration::from_hours(2));
        self.finish_rollout(workload);
    }

    /// Replaces the pod of the workload with that name.
    pub fn start_pod(&self, name: &str, age: Duration) {
        self.kubectl(&["delete", "pod", name, "--ignore-not-found"]);
        let mut pod = template(name);
        (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
        self.create(&pod);
        let started: Time = botcanary::clock::wall() - age;
        self.set_container(
            name,
            &json!({ "ready": true, "state": { "running": { "startedAt": started } } }),
        );
    }

    pub fn set_container(&self, pod: &str, status: &Value) {
        let mut status = status.clone();
        status["name"] = json!("bot");
        self.set_status(
            &format!("pod/{pod}"),
            &json!({ "phase": "Running", "containerStatuses": [status] }),
        );
    }

    pub fn finish_rollout(&self, workload: &str) {
        let status = json!({
            "observedGeneration": self.get(&[workload])["metadata"]["generation"],
            "replicas": 1,
            "updatedReplicas": 1,
            "readyReplicas": 1,
            "availableReplicas": 1,
        });
        self.set_status(workload, &status);
    }

    fn set_status(&self, object: &str, status: &Value) {
        let patch = format!("--patch={}", json!({ "status": status }));
        self.kubectl(&["patch", object, "--subresource=status", "--type=merge", &patch]);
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
