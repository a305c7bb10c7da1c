use axum::Router;
use axum::response::Redirect;
use botcanary::core::RestartResult::{self, Done, Failed, Uncertain};
use botcanary::supervisor::{Finding, How, Webhook};
use fake_discord::{FakeDiscord, HttpFault, Request};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};

use super::{hasty, restart, spec, supervisors};

fn webhook(url: String) -> Webhook {
    Webhook { name: "hook".into(), url: url.into(), options: Default::default() }
}

async fn call(webhook: Webhook) -> RestartResult {
    restart(&spec(How::Webhook(webhook))).await
}

/// The one request that a webhook makes, once `adjust` has had its way with it.
async fn request(adjust: impl FnOnce(&mut Webhook)) -> Request {
    let discord = FakeDiscord::start().unwrap();
    let mut webhook = webhook(discord.hook_url("ceo"));
    adjust(&mut webhook);
    assert_eq!(call(webhook).await, Done);
    let [request] = discord.hook_calls("ceo").try_into().unwrap();
    request
}

#[tokio::test]
async fn the_default_body_is_json_that_tells_the_whole_restart() {
    let request = request(|_| ()).await;
    assert_eq!(request.header("content-type"), Some("application/json"));
    assert_eq!(request.header("x-hub-signature-256"), None);
    let whole = json!({
        "bot": "ceo", "bots": ["ceo", "ops"], "service": "fleet", "reason": r#"<"a"> & {bot}\"#,
        "trigger": "person", "restart_id": 7, "time": "1970-01-01T00:00:00.000Z",
    });
    assert_eq!(request.json(), whole);
}

#[tokio::test]
async fn placeholders_are_filled_once_and_escaped_for_the_type_of_the_body() {
    for (kind, body, sent) in [
        (None, r#"{"n":{restart_id},"r":"{reason}"}"#, r#"{"n":7,"r":"<\"a\"> & {bot}\\"}"#),
        (None, "b={bots}&r={reason}", "b=ceo%2Cops&r=%3C%22a%22%3E+%26+%7Bbot%7D%5C"),
        (None, "<r>{reason}</r>", r"<r>&#60;&#34;a&#34;&#62; &#38; {bot}\</r>"),
        (None, "{bot} { x }: {reason}", r#"ceo { x }: <"a"> & {bot}\"#),
        (Some("application/vnd.x+JSON"), r#""{reason}""#, r#""<\"a\"> & {bot}\\""#),
    ] {
        let request = request(|webhook| {
            webhook.options.body = Some(body.into());
            webhook.options.headers.extend(kind.map(|kind| (CONTENT_TYPE, kind.into())));
        });
        assert_eq!(request.await.text(), sent);
    }
}

#[tokio::test]
async fn the_signature_is_the_hmac_of_the_body() {
    // The second test case of RFC 4231.
    let request = request(|webhook| {
        webhook.options.method = Method::PUT;
        webhook.options.headers.push((AUTHORIZATION, "Bearer abc".into()));
        webhook.options.secret = Some("Jefe".into());
        webhook.options.body = Some("what do ya want for nothing?".into());
    });
    let request = request.await;
    let signature = "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    assert_eq!(request.header("x-hub-signature-256"), Some(signature));
    assert_eq!(
        (request.method.as_str(), request.header("authorization")),
        ("PUT", Some("Bearer abc"))
    );
}

#[tokio::test]
async fn what_may_have_arrived_is_uncertain_and_is_never_sent_again() {
    for (fault, may_have_arrived) in [
        (HttpFault::ResponseLost, true),
        (HttpFault::Html(504), true),
        (HttpFault::Html(500), false),
    ] {
        let discord = FakeDiscord::start().unwrap();
        discord.fail("POST /hooks/hunter2", fault, 1);
        let result = call(webhook(discord.hook_url("hunter2"))).await;
        let (Uncertain(why) | Failed(why)) = &result else { panic!("{result:?}") };
        assert_eq!(matches!(result, Uncertain(_)), may_have_arrived, "{why}");
        assert!(!why.contains("hunter2") && !why.contains("127.0.0.1"), "{why}");
        assert_eq!(discord.hook_calls("hunter2").len(), 1);
    }
}

#[tokio::test]
async fn a_receiver_that_hangs_is_uncertain_and_an_endless_body_is_not_read() {
    let discord = FakeDiscord::start().unwrap();
    discord.fail("POST /hooks/hang", HttpFault::Hang, 1);
    let hanging = hasty(spec(How::Webhook(webhook(discord.hook_url("hang")))));
    assert!(matches!(restart(&hanging).await, Uncertain(_)));
    discord.fail("POST /hooks/endless", HttpFault::Endless, 1);
    assert_eq!(call(webhook(discord.hook_url("endless"))).await, Done);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let discord = FakeDiscord::start().unwrap();
    let (redirect, listener) = (
        Redirect::temporary(&discord.hook_url("ceo")),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(async || redirect)).into_future());
    assert!(matches!(call(webhook(url)).await, Failed(why) if why.contains("use the final URL")));
    assert_eq!(discord.hook_calls("ceo").len(), 0);
}

#[tokio::test]
async fn a_receiver_that_is_down_fails_and_a_check_finds_that_without_a_request() {
    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let down = webhook(format!("http://{}/hunter2", not_listening.local_addr().unwrap()));
    assert!(matches!(call(down.clone()).await, Failed(why) if !why.contains("hunter2")));
    assert!(matches!(
        supervisors().check(&spec(How::Webhook(down))).await[..],
        [Finding::Fault { .. }]
    ));

    let discord = FakeDiscord::start().unwrap();
    let up = spec(How::Webhook(webhook(discord.hook_url("ceo"))));
    assert!(matches!(supervisors().check(&up).await[..], [Finding::Fine(_)]));
    assert_eq!(discord.hook_calls("ceo").len(), 0);
}
