use super::*;

/// The status, the code, the seconds that it lasts and the line, with `-` for what is unknown.
fn read(error: &str) -> String {
    let it = failure(error, Time::from_millis(1_767_571_200_000));
    let facts =
        [it.status.map(|it| it.to_string()), it.code, it.lasts.map(|it| it.as_secs().to_string())];
    format!("{} {}", facts.map(|it| it.unwrap_or("-".into())).join(" "), it.line)
}

#[test]
fn an_error_is_read_in_each_form_that_agents_write() {
    for (error, facts) in [
        ("HTTP 402: Insufficient credits", "402 - - Insufficient credits"),
        ("HTTP 502 — Bad Gateway", "502 - - Bad Gateway"),
        ("502 <html><head><title>Bad Gateway</title></head>nginx", "502 - - Bad Gateway"),
        ("API Error: Request rejected (429) · Slow down", "429 - - Slow down"),
        ("Connection error.", "- - - Connection error."),
        ("4096 tokens are too many", "- - - 4096 tokens are too many"),
        (
            r#"Error code: 404 - {'error': {'message': "The model `m-1` isn't there.", 'type': 'invalid_request_error', 'param': None, 'code': 'model_not_found'}}"#,
            "404 model_not_found - The model `m-1` isn't there.",
        ),
        (
            r#"529 {"type":"error","error":{"type":"overloaded_error","message":"Over\u006coaded"}}"#,
            "529 overloaded_error - Overloaded",
        ),
        (
            "Error code: 429 - [{'error': {'code': 429, 'message': 'Please retry in 41.2s.', 'status': 'RESOURCE_EXHAUSTED'}}]",
            "429 RESOURCE_EXHAUSTED 41 Please retry in 41.2s.",
        ),
        (
            r#"429: {"error":{"message":"Slow down","type":"rate_limit_error"}}; Retry-After: 3000 seconds"#,
            "429 rate_limit_error 3000 Slow down",
        ),
        (
            r#"429 {"error":{"type":"usage_limit_reached","message":"No more","resets_in_seconds":900}}"#,
            "429 usage_limit_reached 900 No more",
        ),
        (
            r#"400 {"error":{"message":"proxy.BadRequest - {\"error\":{\"code\":\"too_long\",\"message\":\"Too long\"}}","code":"400"}}"#,
            "400 too_long - Too long",
        ),
        (r#"404 {"error":"model 'llama' not found"}"#, "404 - - model 'llama' not found"),
        (r#"401 {"error":{"message":"The key is wrong: abcd"#, "401 - - The key is wrong:"),
        ("Your limit resets 3am (UTC)", "- - 10800 Your limit resets 3am (UTC)"),
        ("Timed out after 30 seconds", "- - - Timed out after 30 seconds"),
    ] {
        assert_eq!(read(error), facts, "{error}");
    }
}

#[test]
fn what_an_error_quotes_of_the_request_is_left_out() {
    for error in [
        r#"400 Cannot parse {"messages":[{"role":"user","content":"hush"}]}"#,
        r#"400 Cannot parse {"message":"hush","type":"hush"}"#,
        r#"400 Cannot parse ["hush"]"#,
        "400 Cannot parse 'it's hush, isn't it'",
        "400 Cannot parse \"say \"hush\" now\"",
        "400 Cannot parse “a hush”",
        "400 Cannot parse 'hush and so on",
        "400 Cannot parse the prompt: hush now",
        "400 Cannot parse [type=string_type, input_value='hush']",
        "400 Cannot parse\nhush",
        r#"400 {"request":{"message":"hush"},"error":{"metadata":{"message":"hush"},"message":"Cannot parse"}}"#,
    ] {
        let read = read(error);
        assert!(read.starts_with("400 - - Cannot parse") && !read.contains("hush"), "{read}");
    }
}

#[test]
fn a_line_is_masked_and_then_cut_at_a_word() {
    let key = "sk-Zq7Xw2Lm9Rt4Vb8Kd3Hs6Jp1Nc5Yf0Ga";
    let line = failure(&format!("401 Bad key {key} {}", "again ".repeat(99)), Time::default()).line;
    assert!(line.starts_with("Bad key [masked] again") && line.ends_with(" again…"), "{line}");
    assert!(line.chars().count() <= LONGEST_LINE);
}

#[test]
fn a_host_keeps_its_port_and_nothing_else_and_a_model_its_name() {
    let host = |url| named(Some(url), None).host;
    assert_eq!(host("http://sam:hush@10.0.0.5:8080/v1/hush?key=hush").unwrap(), "10.0.0.5:8080");
    assert_eq!(host("https://API.example.com:443/v1").unwrap(), "api.example.com");
    assert_eq!(host("http://[::1]:11434").unwrap(), "[::1]:11434");
    assert_eq!([host("sam:hush@host"), host("")], [None, None]);
    for model in [
        "claude-sonnet-4-5-20250929",
        "meta-llama/Llama-3.3-70B-Instruct-Turbo",
        "us.anthropic.claude-3-7-sonnet-20250219-v1:0",
        "Qwen/Qwen3-235B-A22B-Instruct-2507",
    ] {
        assert_eq!(named(None, Some(model)).model.unwrap(), model);
    }
}
