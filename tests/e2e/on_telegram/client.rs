//! The client by itself.

use botcanary::config::parse_telegram_token;
use botcanary::telegram::{Api, Error, Priority, Sent, Upload, identify};
use fake_telegram::{FakeTelegram, Refusal};
use serde_json::json;

use crate::support::Server;

fn api(root: &str, token: &str) -> Api {
    Api::new(&root.parse().unwrap(), &parse_telegram_token(token).unwrap()).unwrap()
}

#[tokio::test]
async fn a_429_is_waited_out_unless_it_is_too_long_and_an_upload_is_sent_whole_again() {
    let telegram = FakeTelegram::start().unwrap();
    let api = api(&telegram.api_url(), &telegram.token());
    let bold = json!([{"type": "bold", "offset": 0, "length": 1}]);
    let params = json!({"chat_id": telegram.alerts, "caption": "7 days", "caption_entities": bold});
    let upload = || {
        let file =
            Upload { field: "photo", name: "chart.png".into(), bytes: b"\x89PNG\r\n\x1a\n".into() };
        api.upload::<Sent>("sendPhoto", &params, file, Priority::Urgent)
    };
    telegram.fail_next("sendPhoto", 1, Refusal::retry_after(1));
    upload().await.unwrap();
    let (calls, message) =
        (telegram.requests("sendPhoto"), telegram.messages(telegram.alerts).pop().unwrap());
    assert!(calls.len() == 2 && (calls[1].at - calls[0].at).as_secs() >= 1);
    assert_eq!(
        (&*message.text, message.entities.len(), message.photo.unwrap().len()),
        ("7 days", 1, 8)
    );

    telegram.fail_next("sendPhoto", 1, Refusal::retry_after(3_600));
    assert!(matches!(upload().await, Err(Error::Refused { code: 429, .. })));
    assert_eq!(upload().await.unwrap_err(), Error::Crowded);
}

#[tokio::test]
async fn what_is_not_the_bot_api_is_a_passing_fault_and_no_error_holds_the_token() {
    let token = "1234567:not-in-any-error";
    let echo = async |uri: axum::http::Uri| (axum::http::StatusCode::NOT_FOUND, uri.to_string());
    let huge = async || vec![b' '; 33 << 20];
    let proxy = Server::start(axum::Router::new().fallback(echo));
    let flood = Server::start(axum::Router::new().fallback(huge));
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (url, words) in
        [(&proxy.url, "404"), (&flood.url, "larger"), (&format!("http://{closed}"), "connect")]
    {
        let error = identify(&api(url, token)).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(
            error.is_passing() && shown.contains(words) && !shown.contains("any-error"),
            "{shown}"
        );
    }
}
