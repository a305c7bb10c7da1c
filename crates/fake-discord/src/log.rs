//! What clients have asked of the fake Discord.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::Value;

use super::FakeDiscord;
use botcanary_core::UserId;

/// How many requests, hook calls and knocks are kept, each.
const DEPTH: usize = 2_000;

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    /// The bot whose token it carried.
    pub bot: Option<UserId>,
    pub method: String,
    /// Without `/api/v10` and the query.
    pub path: String,
    /// The method and the path, with `*` for each id, token and emoji: `POST /channels/*/messages`.
    pub route: String,
    pub query: BTreeMap<String, String>,
    pub headers: HeaderMap,
    /// The body, or the `payload_json` of an upload.
    pub body: Bytes,
    /// 0 if it was never answered.
    pub status: u16,
    pub response: Bytes,
}

impl Request {
    /// The body; null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// An attempt on the gateway, whether or not it was let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knock {
    Connect,
    Identify { intents: u64 },
    Resume { at_resume_url: bool },
}

#[derive(Default)]
pub struct Log {
    requests: VecDeque<Request>,
    hooks: VecDeque<Request>,
    knocks: VecDeque<(Instant, Knock)>,
    statuses: BTreeMap<u16, u64>,
}

fn keep<T>(latest: &mut VecDeque<T>, entry: T) {
    if latest.len() == DEPTH {
        latest.pop_front();
    }
    latest.push_back(entry);
}

impl Log {
    pub fn request(&mut self, request: Request) {
        *self.statuses.entry(request.status).or_default() += 1;
        keep(&mut self.requests, request);
    }

    pub fn hook(&mut self, request: Request) {
        keep(&mut self.hooks, request);
    }

    pub fn knock(&mut self, knock: Knock) {
        keep(&mut self.knocks, (Instant::now(), knock));
    }
}

impl FakeDiscord {
    /// The latest requests to Discord's REST API on `route`, oldest first. The route `*` is all.
    pub fn requests(&self, route: &str) -> Vec<Request> {
        self.world.read(|world| {
            let all = world.log.requests.iter();
            all.filter(|request| route == "*" || request.route == route).cloned().collect()
        })
    }

    /// How many REST responses have had each status, since the start.
    pub fn statuses(&self) -> BTreeMap<u16, u64> {
        self.world.read(|world| world.log.statuses.clone())
    }

    pub fn knocks(&self) -> Vec<(Instant, Knock)> {
        self.world.read(|world| world.log.knocks.iter().copied().collect())
    }

    /// A URL that accepts any request and records it, as for `notify.webhook`.
    pub fn hook_url(&self, name: &str) -> String {
        format!("http://{}/hooks/{name}", self.address)
    }

    /// The latest requests to [`hook_url`](Self::hook_url), oldest first.
    pub fn hook_calls(&self, name: &str) -> Vec<Request> {
        let path = format!("/hooks/{name}");
        self.world.read(|world| {
            world.log.hooks.iter().filter(|call| call.path == path).cloned().collect()
        })
    }

    /// The last few requests, to show beside a failure.
    pub fn recap(&self) -> String {
        self.world.read(|world| {
            let requests = &world.log.requests;
            let lines = requests.iter().skip(requests.len().saturating_sub(15)).map(|request| {
                let Request { method, path, status, .. } = request;
                let shown = if *status < 400 { &request.body } else { &request.response };
                let shown = botcanary_core::words::excerpt(&String::from_utf8_lossy(shown), 200);
                format!("  {status} {method} {path} {shown}\n")
            });
            format!("the fake Discord's latest requests:\n{}", lines.collect::<String>())
        })
    }
}
