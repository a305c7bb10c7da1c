//! The errors that a provider answers with, in the forms of OpenAI's API and Anthropic's.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Mood;

const OUTLANDISH: &str = "Der Teekessel ist heute leider unpässlich";

pub fn of_openai(mood: Mood, request: &Value) -> Option<Response> {
    let unknown = format!("The model `{}` does not exist", model(request));
    let (status, code, message) = match mood {
        Mood::RateLimited | Mood::LimitedForLong => {
            (429, "rate_limit_exceeded", "Rate limit reached for requests")
        }
        Mood::OutOfCredit => (
            429,
            "insufficient_quota",
            "You exceeded your current quota, please check your plan and billing details.",
        ),
        Mood::Unauthorized => (401, "invalid_api_key", "Incorrect API key provided"),
        Mood::UnknownModel => (404, "model_not_found", &*unknown),
        Mood::Refusing => (400, "invalid_request_error", "Unknown role 'developer' in messages[0]"),
        Mood::RefusingWork => {
            (400, "invalid_request_error", "Invalid schema for tools[3].function")
        }
        Mood::Overloaded => {
            (503, "server_error", "The server is overloaded, please try again later")
        }
        Mood::Outlandish => (418, "teekessel", OUTLANDISH),
        Mood::ContextFull => (
            400,
            "context_length_exceeded",
            "This model's maximum context length is 128000 tokens. However, your messages resulted \
             in 140000 tokens.",
        ),
        _ => return None,
    };
    let body = json!({"error": {"message": message, "type": code, "code": code}});
    Some(with_its_headers(mood, respond(status, body)))
}

pub fn of_anthropic(mood: Mood, request: &Value) -> Option<Response> {
    let (unknown, invalid) = (format!("model: {}", model(request)), "invalid_request_error");
    let (status, kind, message) = match mood {
        Mood::RateLimited | Mood::LimitedForLong => {
            (429, "rate_limit_error", "You have exceeded your rate limit")
        }
        Mood::OutOfCredit => {
            (400, invalid, "Your credit balance is too low to access the Anthropic API.")
        }
        Mood::Unauthorized => (401, "authentication_error", "Invalid bearer token"),
        Mood::UnknownModel => (404, "not_found_error", &*unknown),
        Mood::Refusing => (400, invalid, "system.2: this block is not supported"),
        Mood::RefusingWork => (400, invalid, "tools.3.input_schema: the schema is invalid"),
        Mood::Overloaded => (529, "overloaded_error", "Overloaded"),
        Mood::Outlandish => (418, "teekessel", OUTLANDISH),
        Mood::ContextFull => (400, invalid, "prompt is too long: 210000 tokens > 200000 maximum"),
        _ => return None,
    };
    Some(with_its_headers(mood, in_anthropics_form(status, kind, message)))
}

pub fn in_anthropics_form(status: u16, kind: &str, message: &str) -> Response {
    respond(status, json!({"type": "error", "error": {"type": kind, "message": message}}))
}

fn model(request: &Value) -> &str {
    request["model"].as_str().unwrap_or_default()
}

fn respond(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

fn with_its_headers(mood: Mood, mut response: Response) -> Response {
    if mood == Mood::LimitedForLong {
        response.headers_mut().insert("retry-after", 3000.into());
    }
    response
}
