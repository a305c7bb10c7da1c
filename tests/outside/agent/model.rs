//! A mock of an OpenAI-style model, which solves probes or fails on demand.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use fake_discord::solve;
use serde_json::{Value, json};
use tokio::sync::oneshot;

#[derive(Clone, Copy, Debug, Default)]
pub enum Mood {
    #[default]
    Healthy,
    Hung,
    RateLimited,
    Unauthorized,
    ContextFull,
}

#[derive(Default)]
struct Shared {
    mood: Mood,
    latest_request: Value,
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

    /// The body of the latest request for a turn that held a probe.
    pub fn latest_request(&self) -> Value {
        self.shared.lock().unwrap().latest_request.clone()
    }
}

async fn complete(
    State(shared): State<Arc<Mutex<Shared>>>,
    Json(request): Json<Value>,
) -> Response {
    let code = newest_code(&request);
    let streams = request["stream"] == true;
    let mood = {
        let mut shared = shared.lock().unwrap();
        // Frameworks also ask for titles and summaries, which they do not stream.
        if code.is_some() && streams {
            shared.latest_request = request;
        }
        shared.mood
    };
    let (status, code, message) = match mood {
        Mood::Healthy => return answer(code.as_deref().unwrap_or("Hello."), streams),
        Mood::Hung => return std::future::pending().await,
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

/// OpenClaw ends each request with a message of its own, which quotes older probes.
fn newest_code(request: &Value) -> Option<String> {
    let messages = request["messages"].as_array()?.iter().rev();
    let mut texts =
        messages.filter(|one| one["role"] == "user").map(|one| one["content"].to_string());
    solve(&texts.find(|text| !text.contains("OPENCLAW_INTERNAL_CONTEXT"))?)
}

fn answer(text: &str, streams: bool) -> Response {
    let message = json!({"role": "assistant", "content": text});
    let body = |object: &str, choice: Value| {
        json!({"id": "1", "object": object, "created": 1, "model": "mock", "choices": [choice],
               "usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}})
    };
    if !streams {
        let choice = json!({"index": 0, "message": message, "finish_reason": "stop"});
        return Json(body("chat.completion", choice)).into_response();
    }
    let [first, last] = [
        json!({"index": 0, "delta": message, "finish_reason": null}),
        json!({"index": 0, "delta": {}, "finish_reason": "stop"}),
    ]
    .map(|choice| body("chat.completion.chunk", choice));
    let events = format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n");
    ([("content-type", "text/event-stream")], events).into_response()
}
