//! The stand-in for Telegram is as strict as Telegram's docs, since other tests prove nothing else.

mod delivery;
mod messages;
mod polling;

use fake_telegram::FakeTelegram;
use serde_json::Value;

pub fn post(telegram: &FakeTelegram, bot: i64, method: &str) -> reqwest::RequestBuilder {
    let url = format!("{}/bot{}/{method}", telegram.api_url(), telegram.token_of(bot));
    let url = url.parse().unwrap();
    botcanary::http::client(&url).unwrap().post(url)
}

/// The whole answer, with its `ok`.
pub async fn send(request: reqwest::RequestBuilder) -> Value {
    request.send().await.unwrap().json().await.unwrap()
}

pub async fn call(telegram: &FakeTelegram, bot: i64, method: &str, params: Value) -> Value {
    send(post(telegram, bot, method).json(&params)).await
}

/// The texts of the messages that wait for `bot`, which it then forgets.
fn heard(telegram: &FakeTelegram, bot: i64) -> Vec<String> {
    let updates = telegram.updates(bot);
    telegram.lose_updates(bot);
    updates.iter().filter_map(|it| Some(it["message"]["text"].as_str()?.to_owned())).collect()
}
