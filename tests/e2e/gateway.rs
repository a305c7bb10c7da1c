//! What the canary makes of an OpenClaw gateway's answers, and the cures that it asks for. The real
//! one is too slow for CI, so a mock gives the answers of 2026.9.6.

use std::sync::{Arc, Mutex};

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::{Router, routing};
use botcanary::clock;
use fake_discord::{Behaviour, Bot};
use serde_json::{Value, json};

use crate::support::{Process, Rig, Server, wait_until};

/// The calls that order nothing, and need no answer here.
const READS: [&str; 5] = ["connect", "logs.tail", "config.get", "cron.status", "cron.list"];
const WORK: u64 = 777_000_000_000_000_001;

/// The answer to each method, and the calls that changed something.
#[derive(Clone, Default)]
struct Gateway(Arc<Mutex<(Value, Vec<String>)>>);

impl Gateway {
    fn set(&self, method: &str, answer: Value) {
        self.0.lock().unwrap().0[method] = answer;
    }

    fn set_account(&self, bot: &Bot, connected: bool) {
        let account = json!({"accountId": "ceo", "enabled": true, "connected": connected,
                             "bot": {"id": bot.id}});
        self.set("channels.status", json!({"channelAccounts": {"discord": [account]}}));
    }

    /// One conversation, in a work channel, with these further fields.
    fn set_session(&self, fields: Value) {
        let mut session = json!({"key": format!("agent:ceo:discord:channel:{WORK}"),
            "lastAccountId": "ceo", "totalTokens": 64_000, "contextTokens": 128_000,
            "startedAt": clock::wall().millis()});
        session.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.set("sessions.list", json!({"sessions": [session]}));
    }

    fn set_steps(&self, actions: &[&str]) {
        let at = clock::wall().millis();
        let event = |it| json!({"occurredAt": at, "action": it, "toolName": "exec; hush"});
        self.set(
            "audit.activity.list",
            json!({"events": Vec::from_iter(actions.iter().map(event))}),
        );
    }

    fn orders(&self) -> Vec<String> {
        self.0.lock().unwrap().1.clone()
    }

    async fn serve(self, mut socket: WebSocket) {
        let mut reply = json!({"type": "event", "event": "connect.challenge"});
        while socket.send(Message::text(reply.to_string())).await.is_ok() {
            let Some(Ok(Message::Text(text))) = socket.recv().await else { return };
            let request: Value = serde_json::from_str(&text).unwrap();
            let (method, params) = (request["method"].as_str().unwrap(), &request["params"]);
            let payload = self.0.lock().unwrap().0[method].clone();
            if payload == "streams" {
                let delta = json!({"sessionKey": params["key"], "state": "delta", "text": "hush"});
                let event = json!({"type": "event", "event": "chat", "payload": delta});
                let _ = socket.send(Message::text(event.to_string())).await;
            } else if payload.is_null() && !READS.contains(&method) {
                self.0.lock().unwrap().1.push(format!("{method} {params}"));
            }
            let ok = method != "connect" || params["auth"]["token"] == "hush-token";
            let payload = if payload.is_null() { json!({}) } else { payload };
            reply = json!({"type": "res", "id": request["id"], "ok": ok, "payload": payload});
        }
    }
}

fn watched(toml: &str) -> (Rig, Bot, Gateway, (Process, Server)) {
    let (rig, gateway) = (Rig::new(), Gateway::default());
    let ceo = rig.add_bot("ceo", "preset = 'openclaw'\nrestart.pid_file = '../pid'");
    rig.amend("probes/ceo.toml", toml);
    gateway.set_account(&ceo, true);
    gateway.set_session(json!({}));
    gateway.set_steps(&["agent.run.started"]);
    gateway.set("sessions.messages.subscribe", json!({}));

    let shared = gateway.clone();
    let upgrade = async move |it: WebSocketUpgrade| it.on_upgrade(|socket| shared.serve(socket));
    let server = Server::start(Router::new().route("/", routing::get(upgrade)));
    let process = Process::spawn(rig.program("sleep").arg("3600"));
    let port: u16 = server.url.rsplit(':').next().unwrap().parse().unwrap();
    let config = rig.write(".openclaw-work/openclaw.json", "{gateway: {auth: {token: '${KEY}'}}}");
    let lock = json!({"pid": process.id(), "port": port, "configPath": config});
    let user = rustix::process::getuid().as_raw();
    rig.write(&format!(".openclaw-work/tmp/openclaw-{user}/gateway.state.lock"), lock.to_string());
    rig.write(".openclaw-work/.env", "KEY=hush-token");
    rig.write("pid", process.id().to_string());
    (rig, ceo, gateway, (process, server))
}

#[test]
fn its_answers_tell_each_state_and_no_word_of_them_is_kept() {
    let (rig, ceo, gateway, _alive) = watched("passive = true\nrestart.quiet = '1m'");
    let mut daemon = rig.start();
    let see = |fields| rig.wait_to_see("ceo", &fields);
    see(json!({"doing": "idle", "context": {"tokens": 64_000, "window": 128_000}}));

    gateway.set_session(json!({"hasActiveRun": true}));
    gateway.set_steps(&["tool.action.started", "agent.run.started"]);
    see(json!({"doing": "working", "tool": "exec"}));
    gateway.set_steps(&["tool.action.finished", "tool.action.started", "agent.run.started"]);
    see(json!({"doing": "working", "tool": null}));

    let error = "Authentication failed (provider returned HTTP 401). hush";
    gateway.set_session(json!({"endedAt": clock::wall().millis(), "lastRunError": error}));
    see(json!({"doing": "failing", "class": "auth"}));
    gateway.set_account(&ceo, false);
    see(json!({"doing": "offline"}));

    rig.write(".openclaw-work/.env", "KEY=hush-stale");
    let doctor = rig.run(&["doctor"]).stdout;
    assert!(doctor.contains("its gateway does not let the canary in"), "{doctor}");
    assert!(!(doctor + &daemon.stop().stderr + &rig.everything_kept()).contains("hush"));
}

#[test]
fn a_turn_is_aborted_only_once_it_has_stopped_streaming() {
    let (rig, ceo, gateway, _alive) = watched("restart.quiet = '1s'");
    gateway.set("sessions.messages.subscribe", "streams".into());
    gateway.set_session(json!({"hasActiveRun": true}));
    gateway.set_steps(&["agent.run.started"]);
    let _daemon = rig.start();
    rig.wait_to_see("ceo", &json!({"doing": "working"}));
    wait_until("twice the time for a thought", || rig.outcomes("ceo").len() > 16);
    assert_eq!(gateway.orders(), [""; 0]);

    gateway.set("sessions.messages.subscribe", json!({}));
    wait_until("an abort", || !gateway.orders().is_empty());
    let abort = format!(r#"sessions.abort {{"key":"agent:ceo:discord:channel:{WORK}"}}"#);
    assert_eq!((gateway.orders(), ceo.restarts()), (vec![abort], 0));
}

#[test]
fn a_turn_that_streams_in_a_passive_bots_own_channel_is_work() {
    let (rig, _ceo, gateway, _alive) = watched("passive = true\nrestart.quiet = '1s'");
    let key = format!("agent:ceo:discord:channel:{}", rig.discord.probes);
    let long_ago = clock::wall().millis() - 60_000;
    gateway.set("sessions.messages.subscribe", "streams".into());
    gateway.set_session(json!({"key": key, "hasActiveRun": true, "startedAt": long_ago}));
    let _daemon = rig.start();
    rig.wait_to_see("ceo", &json!({"doing": "working"}));
}

#[test]
fn a_deaf_account_is_reconnected_before_any_restart() {
    let (rig, ceo, gateway, _alive) = watched("");
    let _daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    ceo.set(Behaviour::Deaf);
    let incident = rig.wait_for_incident("ceo", "rescued");
    let which = r#"{"channel":"discord","accountId":"ceo"}"#;
    assert_eq!(gateway.orders(), ["stop", "start"].map(|it| format!("channels.{it} {which}")));
    assert_eq!(incident["cures"][0]["result"], "did_not_help");
}
