//! Saves what an agent wrote in a cell, as the raw material of fixtures. Times are in milliseconds
//! since 1970.

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use botcanary::clock;
use serde_json::{Map, Value, json};
use snowflake::Snowflake;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::score::Seen;
use super::subject::Subject;
use crate::agent::{Agent, claude, openclaw};

const LOOK_EVERY: Duration = Duration::from_secs(2);

pub struct Recorder {
    subject: Subject,
    began: i64,
    stop: Sender<()>,
    looks: JoinHandle<Vec<Value>>,
}

impl Recorder {
    /// Follows the records that the agent overwrites. The fault begins now.
    pub fn start(subject: Subject, agent: &Agent) -> Self {
        let (home, (stop, stopped)) = (agent.rig.path(""), mpsc::channel());
        let looks = std::thread::spawn(move || {
            let (mut looks, mut latest) = (Vec::new(), Value::Null);
            loop {
                let mut found = look(subject, &home).unwrap_or_else(|| json!({}));
                if found != std::mem::replace(&mut latest, found.clone()) {
                    found["at"] = clock::wall().millis().into();
                    looks.push(found);
                }
                if stopped.recv_timeout(LOOK_EVERY) != Err(RecvTimeoutError::Timeout) {
                    return looks;
                }
            }
        });
        Self { subject, began: clock::wall().millis(), stop, looks }
    }

    pub fn save(self, agent: &Agent, seen: &Seen, folder: &Path) {
        drop(self.stop);
        let looks = self.looks.join().unwrap();
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder).unwrap();
        let write = |name: &str, lines: &[Value]| {
            let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
            fs::write(folder.join(name), text).unwrap();
        };
        let Agent { rig, id, model, .. } = agent;
        let discord = &rig.discord;
        let at = |after: &Duration| self.began + after.as_millis() as i64;
        let cell = json!({
            "fault_at": self.began, "restarts_at": Vec::from_iter(seen.restarts.iter().map(at)),
            "fault_ended_at": seen.fault_ended.as_ref().map(at), "ended_at": clock::wall().millis(),
            "started_at": seen.agent_started.millis(), "bot": id, "probes": discord.probes,
            "work": discord.general, "url": model.url, "model": model.latest_request()["model"],
            "home": rig.path(""),
        });
        write("cell.json", &[cell]);
        write("looks.jsonl", &looks);
        write("incidents.jsonl", &seen.incidents);

        let channels = [discord.probes, discord.general];
        let mut chat = channels.map(|it| discord.messages_and_threads(it)).concat();
        chat.sort_by_key(|message| message.id);
        let chat = chat.iter().map(|message| {
            let author = match message.author {
                author if author == *id => "bot",
                author if author == discord.canary => "canary",
                _ => "person",
            };
            json!({"at": message.id.created().millis(), "author": author,
                   "channel": message.channel, "text": message.text()})
        });
        write("chat.jsonl", &Vec::from_iter(chat));

        for log in logs(self.subject, &rig.path(""), &looks).iter().filter(|it| it.exists()) {
            fs::copy(log, folder.join(log.file_name().unwrap())).unwrap();
        }
        if self.subject == Subject::Hermes {
            let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
            let store = rusqlite::Connection::open_with_flags(rig.path(".hermes/state.db"), flags);
            store.unwrap().execute("VACUUM INTO ?1", [folder.join("state.db").to_str()]).unwrap();
        }
    }
}

/// The files that only grow, and its config.
fn logs(subject: Subject, home: &Path, looks: &[Value]) -> Vec<PathBuf> {
    let within = |names: &[&str]| names.iter().map(|name| home.join(name)).collect();
    match subject {
        Subject::OpenClaw => within(&["openclaw.log", openclaw::CONFIG]),
        Subject::Hermes => within(&[".hermes/logs/errors.log", ".hermes/logs/agent.log"]),
        Subject::ClaudeCode => {
            let sessions = looks.iter().filter_map(|look| look["status"]["sessionId"].as_str());
            let names: Vec<_> = sessions.map(|id| format!("{id}.jsonl")).collect();
            let projects = home.join(".claude/projects").read_dir().unwrap().flatten();
            projects.flat_map(|it| names.iter().map(move |name| it.path().join(name))).collect()
        }
    }
}

fn look(subject: Subject, home: &Path) -> Option<Value> {
    let read = |name| serde_json::from_slice::<Value>(&fs::read(home.join(name)).ok()?).ok();
    match subject {
        Subject::OpenClaw => ask_the_gateway(&read(openclaw::CONFIG)?["gateway"]),
        Subject::Hermes => Some(json!({"state": read(".hermes/gateway_state.json")?})),
        Subject::ClaudeCode => Some(json!({"status": claude::status(home)})),
    }
}

/// The whole answers to the calls that the canary makes. `None` if the gateway does not answer.
fn ask_the_gateway(gateway: &Value) -> Option<Value> {
    let address = format!("127.0.0.1:{}", gateway["port"]);
    let stream = TcpStream::connect(&address).ok()?;
    stream.set_read_timeout(Some(Duration::from_secs(5))).ok()?;
    let socket = &mut tungstenite::client(format!("ws://{address}"), stream).ok()?.0;
    socket.read().ok()?;
    let client =
        json!({"id": "gateway-client", "version": "1", "platform": "linux", "mode": "backend"});
    let hello = json!({"minProtocol": 4, "maxProtocol": 4, "client": client, "role": "operator",
                       "scopes": ["operator.read"], "auth": {"token": gateway["auth"]["token"]}});
    call(socket, "connect", hello)?;

    let accounts = call(socket, "channels.status", json!({}))?;
    let sessions = call(socket, "sessions.list", json!({"limit": 16}))?;
    let mut audit = Map::new();
    for running in sessions["sessions"].as_array()?.iter().filter(|it| it["hasActiveRun"] == true) {
        let key = running["key"].as_str()?;
        let events = call(socket, "audit.activity.list", json!({"sessionKey": key, "limit": 32}));
        audit.insert(key.to_owned(), events?);
    }
    Some(json!({"accounts": accounts, "sessions": sessions, "audit": audit}))
}

fn call(socket: &mut WebSocket<TcpStream>, method: &str, params: Value) -> Option<Value> {
    let request = json!({"type": "req", "id": method, "method": method, "params": params});
    socket.send(Message::text(request.to_string())).ok()?;
    loop {
        let frame = socket.read().ok()?.into_data();
        let mut frame: Value = serde_json::from_slice(&frame).unwrap_or_default();
        if frame["id"] == method {
            return Some(frame["payload"].take());
        }
    }
}
