//! A mock of a model, which solves probes, works on a task, or fails on demand. It speaks OpenAI's API
//! here, and Anthropic's in [`claude::api`].

use std::convert::Infallible;
use std::future::ready;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use fake_discord::solve;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};

use super::{claude, refusal};
use crate::support::{Server, wait_for};

/// A message that the model meets with a command, which runs until [`FINISH`] exists.
pub const TASK: &str = "Do the long task";
/// One that it hands to a subagent, as [`TASK`].
pub const DELEGATE: &str = "Have it done";
/// One that it meets with a command that needs a person's leave.
pub const RISK: &str = "Clear the scratch folder";
/// One whose answer streams for as long as the mood is [`Mood::Talkative`].
pub const ESSAY: &str = "Write an essay";
/// One that it never answers.
pub const POISON: &str = "Think for ever";
/// A file in the agent's home.
pub const FINISH: &str = "finish";
/// What the model says once a command or an essay has ended by itself.
pub const FINISHED: &str = "The task is finished.";
/// What it says that each request has cost.
pub const TOKENS: u64 = 32_000;
/// How many of those it says came from its cache.
pub const CACHED: u64 = 20_000;

const EVENT_STREAM: [(&str, &str); 1] = [("content-type", "text/event-stream")];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mood {
    #[default]
    Healthy,
    Talkative,
    Hung,
    /// It hangs on the next probe, and is healthy for the rest.
    HungOnce,
    /// A 429 that names no time.
    RateLimited,
    /// A 429 that asks for 50 minutes of rest.
    LimitedForLong,
    OutOfCredit,
    Unauthorized,
    UnknownModel,
    /// A 400 for each request.
    Refusing,
    /// A 400 for each request that has tools, but for probes.
    RefusingWork,
    Overloaded,
    /// Nothing listens on its port.
    Unreachable,
    /// A status and words that no provider uses.
    Outlandish,
    /// Each request is too long.
    ContextFull,
    /// A request is too long if it holds the last answer to a probe from before this mood. So a new
    /// conversation fits.
    ConversationFull,
}

/// What a request is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Probe,
    Work,
    /// A title or a summary.
    Aside,
}

#[derive(Default)]
pub(super) struct Shared {
    mood: Mood,
    latest_request: Value,
    latest_chat: Value,
    latest_code: String,
    heard: String,
    requests: usize,
    hangs: usize,
    /// The hangs up to this number have been let go.
    released: usize,
    essays: usize,
}

pub struct Model {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    server: Mutex<Option<Server>>,
    /// Keeps the port from other programs while nothing listens on it.
    port: Socket,
}

impl Model {
    pub fn start() -> Self {
        let port = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        port.set_reuse_address(true).unwrap();
        port.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        let url = format!("http://{}/v1", address(&port));
        let model = Self { url, shared: Arc::default(), server: Mutex::default(), port };
        model.set(Mood::Healthy);
        model
    }

    pub fn set(&self, mood: Mood) {
        self.shared.lock().unwrap().mood = mood;
        let mut server = self.server.lock().unwrap();
        if mood == Mood::Unreachable {
            *server = None;
        } else if server.is_none() {
            let app = Router::new()
                .route("/v1/chat/completions", routing::post(complete))
                .route("/v1/messages", routing::post(claude::api::chat))
                .with_state(Arc::clone(&self.shared));
            let listener = wait_for("the port", || TcpListener::bind(address(&self.port)).ok());
            *server = Some(Server::on(listener, app));
        }
    }

    /// It is healthy again, and answers the requests that it has left hanging.
    pub fn recover(&self) {
        self.set(Mood::Healthy);
        let mut shared = self.shared.lock().unwrap();
        shared.released = shared.hangs;
    }

    /// The messages of all its requests.
    pub fn heard(&self) -> String {
        self.shared.lock().unwrap().heard.clone()
    }

    /// How many requests it has had, of any kind.
    pub fn requests(&self) -> usize {
        self.shared.lock().unwrap().requests
    }

    /// How many requests it has left unanswered.
    pub fn hangs(&self) -> usize {
        self.shared.lock().unwrap().hangs
    }

    /// How many essays it has begun.
    pub fn essays(&self) -> usize {
        self.shared.lock().unwrap().essays
    }

    /// The body of the latest request for a turn that held a probe.
    pub fn latest_request(&self) -> Value {
        self.shared.lock().unwrap().latest_request.clone()
    }

    /// The same for any other turn.
    pub fn latest_chat(&self) -> Value {
        self.shared.lock().unwrap().latest_chat.clone()
    }
}

fn address(socket: &Socket) -> SocketAddr {
    socket.local_addr().unwrap().as_socket().unwrap()
}

impl Shared {
    /// Notes a request, and gives the mood that it meets.
    fn meet(&mut self, request: &Value, prompt: &str, purpose: Purpose) -> Mood {
        self.requests += 1;
        self.heard += &request["messages"].to_string();
        match purpose {
            Purpose::Probe => self.latest_request = request.clone(),
            Purpose::Work => self.latest_chat = request.clone(),
            Purpose::Aside => {}
        }
        let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let is_old = |one: &Value| !is_internal(one) && one.to_string().contains(&self.latest_code);
        let mood = match self.mood {
            Mood::HungOnce if purpose == Purpose::Probe => {
                self.mood = Mood::Healthy;
                Mood::Hung
            }
            _ if purpose != Purpose::Aside && prompt.contains(POISON) => Mood::Hung,
            Mood::RefusingWork if purpose == Purpose::Work && has_tools => Mood::RefusingWork,
            Mood::ConversationFull if messages(request).any(is_old) => Mood::ContextFull,
            Mood::HungOnce | Mood::RefusingWork | Mood::ConversationFull => Mood::Healthy,
            mood => mood,
        };
        if let (Mood::Healthy, Purpose::Probe, Some(code)) = (self.mood, purpose, solve(prompt)) {
            self.latest_code = code;
        }
        self.hangs += usize::from(mood == Mood::Hung);
        mood
    }
}

/// The mood in which a request is answered, once any hang is over.
pub(super) async fn receive(
    shared: &Mutex<Shared>,
    request: &Value,
    prompt: &str,
    purpose: Purpose,
) -> Mood {
    let (mood, number) = {
        let mut shared = shared.lock().unwrap();
        (shared.meet(request, prompt, purpose), shared.hangs)
    };
    while mood == Mood::Hung && shared.lock().unwrap().released < number {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    mood
}

async fn complete(
    State(shared): State<Arc<Mutex<Shared>>>,
    Json(request): Json<Value>,
) -> Response {
    let prompt = newest_prompt(&request);
    let code = solve(&prompt);
    // Frameworks also ask for titles and summaries, which they do not stream.
    let streams = request["stream"] == true;
    let purpose = match (streams, &code) {
        (false, _) => Purpose::Aside,
        (true, Some(_)) => Purpose::Probe,
        (true, None) => Purpose::Work,
    };
    let mood = receive(&shared, &request, &prompt, purpose).await;
    if let Some(refusal) = refusal::of_openai(mood, &request) {
        return refusal;
    }
    if mood == Mood::Talkative && streams && prompt.contains(ESSAY) {
        return essay(shared);
    }
    let step = next_step(&request, &prompt).filter(|_| purpose == Purpose::Work);
    answer(step.unwrap_or_else(|| say(code.as_deref().unwrap_or("Hello."))), streams)
}

fn newest_prompt(request: &Value) -> String {
    let newest = messages(request).rfind(|one| is_prompt(one));
    newest.map(|one| one["content"].to_string().replace("\\n", " ")).unwrap_or_default()
}

fn is_prompt(message: &Value) -> bool {
    message["role"] == "user" && !is_internal(message)
}

/// OpenClaw ends each request with a message of its own, which quotes older probes.
fn is_internal(message: &Value) -> bool {
    message["content"].to_string().contains("OPENCLAW_INTERNAL_CONTEXT")
}

pub(super) fn messages(request: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    request["messages"].as_array().into_iter().flatten()
}

fn say(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

/// The call that `prompt` asks for, or the last word once that has ended.
fn next_step(request: &Value, prompt: &str) -> Option<Value> {
    let is_hermes = request["tools"].to_string().contains(r#""name":"terminal""#);
    let step = messages(request).count();
    let run = |command: &str| match is_hermes {
        true => ("terminal", json!({"command": command})),
        // OpenClaw puts a command in the background after two minutes at most.
        false => ("exec", json!({"command": command, "yieldMs": 120_000})),
    };
    let wait = format!(
        "for i in $(seq 100); do [ -e ~/{FINISH} ] && echo ended=$((6*7)) && break; sleep 1; done; \
         echo step {step}"
    );
    // A prompt may quote older messages before the new one.
    let asked = [TASK, DELEGATE, RISK].into_iter().filter(|it| prompt.contains(it));
    let asked = asked.max_by_key(|it| prompt.rfind(it))?;
    let (name, arguments) = match (asked, is_hermes) {
        (TASK, _) => run(&wait),
        (DELEGATE, true) => ("delegate_task", json!({"goal": TASK})),
        (DELEGATE, false) => ("sessions_spawn", json!({"task": TASK})),
        (_, true) => run("rm -rf ./scratch"),
        (_, false) => ("exec", json!({"command": "rm -rf ./scratch", "ask": "always"})),
    };
    let steps = messages(request).rev().take_while(|one| !is_prompt(one));
    let mut results = steps.filter(|one| one["role"] == "tool");
    if results.any(|one| asked != TASK || one["content"].to_string().contains("ended=42")) {
        return Some(say(if asked == TASK { FINISHED } else { "It is seen to." }));
    }
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call =
        json!({"index": 0, "id": format!("call{step}"), "type": "function", "function": function});
    Some(json!({"role": "assistant", "content": null, "tool_calls": [call]}))
}

/// It grows by a letter at a time, so that it fits one message, and its end is not split.
fn essay(shared: Arc<Mutex<Shared>>) -> Response {
    shared.lock().unwrap().essays += 1;
    let words = stream::repeat(())
        .take_while(move |()| ready(matches!(shared.lock().unwrap().mood, Mood::Talkative)))
        .then(|()| async {
            tokio::time::sleep(Duration::from_millis(250)).await;
            event(json!({"index": 0, "delta": say("a"), "finish_reason": null}))
        });
    let events = words.chain(stream::iter([last_events(say(FINISHED))]));
    (EVENT_STREAM, Body::from_stream(events.map(Ok::<_, Infallible>))).into_response()
}

fn answer(message: Value, streams: bool) -> Response {
    if streams {
        return (EVENT_STREAM, last_events(message)).into_response();
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": "stop"});
    Json(completion("chat.completion", choice)).into_response()
}

fn last_events(message: Value) -> String {
    let reason = if message["tool_calls"].is_null() { "stop" } else { "tool_calls" };
    event(json!({"index": 0, "delta": message, "finish_reason": null}))
        + &event(json!({"index": 0, "delta": {}, "finish_reason": reason}))
        + "data: [DONE]\n\n"
}

fn event(choice: Value) -> String {
    format!("data: {}\n\n", completion("chat.completion.chunk", choice))
}

fn completion(object: &str, choice: Value) -> Value {
    let usage = json!({"prompt_tokens": TOKENS, "completion_tokens": 5, "total_tokens": TOKENS + 5,
                       "prompt_tokens_details": {"cached_tokens": CACHED}});
    json!({"id": "1", "object": object, "created": 1, "model": "mock", "choices": [choice],
           "usage": usage})
}
