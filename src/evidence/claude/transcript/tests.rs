use serde_json::json;

use super::*;

fn prompt() -> Value {
    json!({"type": "user", "message": {"content": "hush"}})
}

fn asks(source: &str, model: &str) -> Value {
    json!({"type": "api-request", "querySource": source, "params": {"model": model}})
}

fn answer(content: Value, reason: &str) -> Value {
    json!({"type": "assistant", "message": {"model": "old", "content": [content], "stop_reason": reason}})
}

fn retry() -> Value {
    let message =
        r#"429 {"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}"#;
    let error = json!({"status": 429, "message": message, "rateLimits": {"resetsAt": 4_000}});
    json!({"type": "system", "subtype": "api_error", "error": error, "retryInMs": 30_000})
}

fn gives_up(mut fields: Value, text: &str) -> Value {
    fields["type"] = "assistant".into();
    fields["isApiErrorMessage"] = true.into();
    fields["message"] = json!({"model": OWN_WORDS, "content": [{"type": "text", "text": text}]});
    fields
}

/// The records are a second apart, from 1970 on.
fn ending(records: &[Value]) -> Ending {
    let lines = records.iter().cloned().zip(0..).map(|(mut record, second)| {
        record["timestamp"] = format!("1970-01-01T00:00:{second:02}Z").into();
        format!("{record}\n")
    });
    parse(lines.collect::<String>().as_bytes(), None, Time::default()).unwrap()
}

fn after(seconds: u64) -> Time {
    Time::default() + Duration::from_secs(seconds)
}

fn failure_of(records: &[Value]) -> Option<Failure> {
    ending(records).request(None, true, after(9)).unwrap().failure
}

#[test]
fn a_retry_tells_all_that_is_known_and_its_reset_time_outlasts_it() {
    let mut records =
        vec![prompt(), asks("repl_main_thread", "m"), asks("title", "small"), retry()];
    let request = ending(&records).request(Some("http://llm"), true, after(9)).unwrap();
    assert_eq!(request.provider, Provider { host: Some("llm".into()), model: Some("m".into()) });
    let expected = Failure {
        status: Some(429),
        code: Some("rate_limit_error".into()),
        line: "Slow down".into(),
        lasts: Some(Duration::from_secs(3_997)),
        is_retried: true,
    };
    assert_eq!((request.age.as_secs(), request.failure), (6, Some(expected.clone())));

    let fields =
        json!({"error": "rate_limit", "apiErrorStatus": 429, "apiErrorType": "rate_limit_error"});
    records.extend([gives_up(fields, "API Error: Request rejected (429) · Slow down"), prompt()]);
    let lasts = Some(Duration::from_secs(3_996));
    assert_eq!(failure_of(&records), Some(Failure { lasts, is_retried: false, ..expected }));

    records.push(answer(json!({"type": "text"}), "end_turn"));
    assert_eq!(failure_of(&records), None);
}

#[test]
fn the_code_that_says_most_is_taken() {
    for (fields, code) in [
        (
            json!({"error": "billing_error", "apiErrorType": "invalid_request_error"}),
            "billing_error",
        ),
        (
            json!({"error": "rate_limit", "apiErrorType": "insufficient_quota"}),
            "insufficient_quota",
        ),
        (json!({"error": "server_error", "apiError": "request_timeout"}), "request_timeout"),
        (json!({"error": "server_error", "apiErrorParams": {"connection_code": "EPIPE"}}), "EPIPE"),
    ] {
        assert_eq!(failure_of(&[prompt(), gives_up(fields, "No")]).unwrap().code.unwrap(), code);
    }
}

#[test]
fn a_turn_awaits_the_model_unless_it_calls_sleeps_or_has_ended() {
    let awaits = |records: &[Value], second| ending(records).awaits(None, after(second)).is_some();
    let call = json!({"type": "tool_use", "id": "c", "name": "mcp__discord__reply"});
    let result = json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}});
    let turn = [prompt(), answer(call, "tool_use"), result, answer(json!({}), "end_turn")];
    assert_eq!([1, 2, 3, 4].map(|length| awaits(&turn[..length], 9)), [true, false, true, false]);
    assert_eq!([9, 40].map(|second| awaits(&[prompt(), retry()], second)), [false, true]);
}

#[test]
fn a_request_that_is_sent_a_third_time_has_failed_as_the_one_before_it_did() {
    let sent = |before: &[Value], digests: &str| {
        let sendings = digests.chars().map(|digest| {
            let mut record = asks("repl_main_thread", "m");
            record["requestDigest"] = digest.to_string().into();
            record
        });
        let records = Vec::from_iter(before.iter().cloned().chain([prompt()]).chain(sendings));
        let request = ending(&records).request(None, true, after(9))?;
        request.failure.map(|it| (request.age.as_secs(), it.status, it.is_retried))
    };
    assert_eq!([sent(&[], "aa"), sent(&[], "aab")], [None, None]);
    assert_eq!(sent(&[], "baaa"), Some((5, None, true)));
    let before = [gives_up(json!({"apiErrorStatus": 529}), "No"), answer(json!({}), "end_turn")];
    assert_eq!(sent(&before[..1], "aaa"), Some((5, Some(529), true)));
    assert_eq!(sent(&before, "aaa"), Some((4, None, true)));
}
