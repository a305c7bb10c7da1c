//! A mock of an OpenAI-style model, which solves probes, works on a task, or fails on demand.

use std::convert::Infallible;
use std::future::ready;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use fake_discord::solve;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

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

const EVENT_STREAM: [(&str, &str); 1] = [("content-type", "text/event-stream")];

#[derive(Clone, Copy, Debug, Default)]
pub enum Mood {
    #[default]
    Healthy,
    Talkative,
    Hung,
    /// It hangs on the next probe, and is healthy for the rest.
    HungOnce,
    RateLimited,
    Unauthorized,
    ContextFull,
}

#[derive(Default)]
struct Shared {
    mood: Mood,
    latest_request: Value,
    latest_chat: Value,
    heard: String,
    hangs: usize,
    essays: usize,
}

pub struct Model {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _stop: oneshot::Sender<()>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let shared = Arc::default();
        let app = Router::new()
            .route("/v1/chat/completions", routing::post(complete))
            .with_state(Arc::clone(&shared));
        let (_stop, stopped) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || {
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, app).into_future());
                let _ = stopped.await;
            });
        });
        Self { url, shared, _stop }
    }

    pub fn set(&self, mood: Mood) {
        self.shared.lock().unwrap().mood = mood;
    }

    /// The messages of all its requests.
    pub fn heard(&self) -> String {
        self.shared.lock().unwrap().heard.clone()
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

async fn complete(
    State(shared): State<Arc<Mutex<Shared>>>,
    Json(request): Json<Value>,
) -> Response {
    let prompt = newest_prompt(&request);
    let code = solve(&prompt);
    // Frameworks also ask for titles and summaries, which they do not stream.
    let streams = request["stream"] == true;
    let mood = {
        let mut shared = shared.lock().unwrap();
        shared.heard += &request["messages"].to_string();
        let is_probe = code.is_some() && streams;
        if is_probe {
            shared.latest_request = request.clone();
        } else if streams {
            shared.latest_chat = request.clone();
        }
        let mood = match shared.mood {
            Mood::HungOnce if is_probe => std::mem::take(&mut shared.mood),
            _ if streams && prompt.contains(POISON) => Mood::Hung,
            Mood::HungOnce => Mood::Healthy,
            mood => mood,
        };
        shared.hangs += usize::from(matches!(mood, Mood::Hung | Mood::HungOnce));
        mood
    };
    let (status, code, message) = match mood {
        Mood::Talkative if streams && prompt.contains(ESSAY) => return essay(shared),
        Mood::Healthy | Mood::Talkative => {
            let step = next_step(&request, &prompt).filter(|_| streams && code.is_none());
            let text = code.as_deref().unwrap_or("Hello.");
            return answer(step.unwrap_or_else(|| say(text)), streams);
        }
        Mood::Hung | Mood::HungOnce => return std::future::pending().await,
        Mood::RateLimited => (429, "rate_limit_exceeded", "Rate limit reached for requests"),
        Mood::Unauthorized => (401, "invalid_api_key", "Incorrect API key provided"),
        Mood::ContextFull => (
            400,
            "context_length_exceeded",
            "This model's maximum context length is 128000 tokens. However, your messages resulted \
             in 140000 tokens.",
        ),
    };
    let body = json!({"error": {"message": message, "type": code, "code": code}});
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

fn newest_prompt(request: &Value) -> String {
    let newest = messages(request).rfind(|one| is_prompt(one));
    newest.map(|one| one["content"].to_string().replace("\\n", " ")).unwrap_or_default()
}

/// OpenClaw ends each request with a message of its own, which quotes older probes.
fn is_prompt(message: &Value) -> bool {
    message["role"] == "user"
        && !message["content"].to_string().contains("OPENCLAW_INTERNAL_CONTEXT")
}

fn messages(request: &Value) -> impl DoubleEndedIterator<Item = &Value> {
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
    let usage =
        json!({"prompt_tokens": TOKENS, "completion_tokens": 5, "total_tokens": TOKENS + 5});
    json!({"id": "1", "object": object, "created": 1, "model": "mock", "choices": [choice],
           "usage": usage})
}
