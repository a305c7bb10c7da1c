//! A mock of Anthropic's API. For a person at the terminal, the latest `do:WORD` in the prompts tells
//! it what to do. For messages from Discord, it follows the [model](crate::agent::model)'s mood.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use fake_discord::solve;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::REPLY;
use crate::agent::model::{self, FINISH, FINISHED, Purpose, Shared, TASK, messages};
use crate::agent::refusal::{self, in_anthropics_form as refuse};
use crate::support::Server;

/// What it says that each request has cost.
pub const TOKENS: u64 = 50_000;
/// Its commands run for as long as this file is in the agent's home, so they end with the test.
pub const GO_ON: &str = "go-on";
/// They make this one first.
pub const STARTED: &str = "started";

pub fn start() -> Server {
    Server::start(Router::new().route("/v1/messages", routing::post(respond)))
}

async fn respond(Json(request): Json<Value>) -> Response {
    let command = format!("touch {STARTED}; while [ -e {GO_ON} ]; do sleep 0.2; done");
    let call = |tool, input| call(&request, tool, &input);
    let say = |end| say(&request, end);
    let delegate = |prompt| call("Agent", json!({"description": "Help", "prompt": prompt}));
    let (word, step) = order(&request).unwrap_or_default();
    match (word.as_str(), step) {
        ("tool" | "long", 0) => call("Bash", json!({"command": command, "timeout": 600_000})),
        ("background", 0) => call("Bash", json!({"command": command, "run_in_background": true})),
        ("subagent", 0) => delegate("do:tool"),
        ("both", 0) => delegate("do:toil"),
        ("toil", 0) => call("Bash", json!({"command": command})),
        ("toil", 1) => call("Bash", json!({"command": format!("touch {STARTED}")})),
        ("ask", 0) | ("both", 1) => call("Write", json!({"file_path": "new", "content": ""})),
        ("stall", 0) => call("Bash", json!({"command": "true"})),
        ("hang", _) | ("stall", 1) => std::future::pending().await,
        ("stream", 0) | ("long", 1) => say(None),
        ("limit", 0) => refuse(429, "rate_limit_error", "You have exceeded your rate limit"),
        ("cap", 0) => {
            refuse(400, "invalid_request_error", "You have reached your specified API usage limits")
        }
        ("login", 0) => refuse(401, "authentication_error", "OAuth token has expired"),
        ("full", 0) => refuse(
            400,
            "invalid_request_error",
            "prompt is too long: 210000 tokens > 200000 maximum",
        ),
        _ => say(Some("end_turn")),
    }
}

/// The word, and how often the model has spoken since.
fn order(request: &Value) -> Option<(String, usize)> {
    let mut steps = 0;
    for message in request["messages"].as_array()?.iter().rev() {
        let content = &message["content"];
        let blocks = content.as_array().into_iter().flatten().map(|block| &block["text"]);
        let mut texts = blocks.chain([content]).rev().filter_map(Value::as_str);
        if message["role"] == "assistant" {
            steps += 1;
        } else if let Some((_, rest)) = texts.find_map(|text| text.rsplit_once("do:")) {
            return Some((rest.chars().take_while(char::is_ascii_lowercase).collect(), steps));
        }
    }
    None
}

/// Answers the newest message from Discord by the plugin's tool, as a model would.
pub(in crate::agent) async fn chat(
    State(shared): State<Arc<Mutex<Shared>>>,
    Json(request): Json<Value>,
) -> Response {
    let by = |role: &'static str| messages(&request).filter(move |one| one["role"] == role);
    let heard: String = messages(&request).map(|one| one["content"].to_string()).collect();
    let tags = heard.split("<channel ").skip(1).filter_map(|it| it.split_once("</channel>"));
    let blocks = by("assistant").flat_map(|one| one["content"].as_array().into_iter().flatten());
    let calls: Vec<_> = blocks.filter(|block| block["type"] == "tool_use").collect();
    let has_worked = calls.last().is_some_and(|call| call["name"] == "Bash");
    let tag = tags.map(|(tag, _)| tag).filter(|tag| !has_worked || tag.contains(TASK)).last();
    let tag = tag.unwrap_or_default();
    let id = |name: &str| {
        let rest = tag.split_once(&format!("{name}=\\\""))?.1;
        Some(rest.chars().take_while(char::is_ascii_digit).collect::<String>())
    };
    let is_open = |id: &String| calls.iter().all(|call| call["input"]["reply_to"] != **id);
    let open = id("message_id").filter(is_open);

    let code = solve(tag);
    let purpose = match (request["tools"].to_string().contains(REPLY), &code) {
        (false, _) => Purpose::Aside,
        (true, Some(_)) => Purpose::Probe,
        (true, None) => Purpose::Work,
    };
    let mood = model::receive(&shared, &request, tag, purpose).await;
    if let Some(refusal) = refusal::of_anthropic(mood, &request) {
        return refusal;
    }
    if open.is_none() || purpose == Purpose::Aside {
        return say(&request, Some("end_turn"));
    }
    if tag.contains(TASK) && !has_worked {
        let command = format!("for i in $(seq 3000); do [ -e {FINISH} ] && break; sleep 1; done");
        return call(&request, "Bash", &json!({"command": command, "timeout": 600_000}));
    }
    let text = if has_worked { FINISHED } else { code.as_deref().unwrap_or("Hello.") };
    call(&request, REPLY, &json!({"chat_id": id("chat_id"), "reply_to": open, "text": text}))
}

fn call(request: &Value, tool: &str, input: &Value) -> Response {
    let id = format!("toolu_{}", fastrand::Rng::new().u64(..));
    let block = json!({"type": "tool_use", "id": id, "name": tool, "input": {}});
    let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
    answer(request, block, delta, Some("tool_use"))
}

fn say(request: &Value, end: Option<&str>) -> Response {
    let delta = json!({"type": "text_delta", "text": "Hello. "});
    answer(request, json!({"type": "text", "text": ""}), delta, end)
}

/// Without an `end`, it repeats `delta` for ever, at the pace of a slow model.
fn answer(request: &Value, block: Value, delta: Value, end: Option<&str>) -> Response {
    let event = |it: Value| format!("event: {}\ndata: {it}\n\n", it["type"].as_str().unwrap());
    let usage =
        json!({"input_tokens": 9, "cache_read_input_tokens": TOKENS - 9, "output_tokens": 1});
    let id = format!("msg_{}", fastrand::Rng::new().u64(..));
    let message = json!({"id": id, "type": "message", "role": "assistant", "content": [],
                         "model": request["model"], "usage": usage});
    let delta = event(json!({"type": "content_block_delta", "index": 0, "delta": delta}));
    let start = event(json!({"type": "message_start", "message": message}))
        + &event(json!({"type": "content_block_start", "index": 0, "content_block": block}))
        + &delta;
    let body = if let Some(reason) = end {
        let last = [
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ];
        Body::from(start + &last.map(event).concat())
    } else {
        let more = stream::repeat(delta).then(async |delta| {
            tokio::time::sleep(Duration::from_millis(250)).await;
            delta
        });
        Body::from_stream(stream::iter([start]).chain(more).map(Ok::<_, Infallible>))
    };
    ([("content-type", "text/event-stream")], body).into_response()
}
