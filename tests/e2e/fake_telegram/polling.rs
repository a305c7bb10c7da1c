//! `getUpdates`.

use fake_telegram::FakeTelegram;
use serde_json::{Value, json};

use super::{call, heard};

async fn poll(telegram: &FakeTelegram, params: Value) -> Value {
    call(telegram, telegram.canary, "getUpdates", params).await
}

async fn once_polling(telegram: &FakeTelegram) {
    telegram.wait_until("a poll", |it| it.is_polling(it.canary)).await;
}

#[tokio::test]
async fn an_update_ends_a_waiting_poll_and_comes_again_until_an_offset_confirms_it() {
    let telegram = FakeTelegram::start().unwrap();
    let (first, ()) = tokio::join!(poll(&telegram, json!({"timeout": 50})), async {
        once_polling(&telegram).await;
        telegram.say(telegram.owner, telegram.probes, "hello").unwrap();
    });
    let id = first["result"][0]["update_id"].as_i64().unwrap();
    assert_eq!(poll(&telegram, json!({"offset": id})).await, first);
    assert_eq!(poll(&telegram, json!({"offset": id + 1})).await["result"], json!([]));
    assert_eq!(poll(&telegram, json!({})).await["result"], json!([]));
}

#[tokio::test]
async fn a_new_poll_ends_the_waiting_one_and_a_webhook_bars_all() {
    let telegram = FakeTelegram::start().unwrap();
    let (old, new) = tokio::join!(poll(&telegram, json!({"timeout": 50})), async {
        once_polling(&telegram).await;
        poll(&telegram, json!({})).await
    });
    assert_eq!((&old["error_code"], &new["ok"]), (&json!(409), &json!(true)));
    telegram.set_webhook(telegram.canary, "https://hook.invalid");
    assert_eq!(poll(&telegram, json!({})).await["error_code"], 409);
}

#[tokio::test]
async fn the_kinds_of_update_that_a_poll_names_hold_for_later_polls() {
    let telegram = FakeTelegram::start().unwrap();
    let hears = async |params| {
        poll(&telegram, params).await;
        telegram.say(telegram.owner, telegram.probes, "hello").unwrap();
        !heard(&telegram, telegram.canary).is_empty()
    };
    assert!(!hears(json!({"allowed_updates": ["callback_query"]})).await);
    assert!(!hears(json!({})).await);
    assert!(hears(json!({"allowed_updates": []})).await);
}

#[tokio::test]
async fn a_half_dead_token_can_write_and_its_poll_hangs() {
    let telegram = FakeTelegram::start().unwrap();
    telegram.set_half_dead(telegram.canary, true);
    let (answer, ()) = tokio::join!(poll(&telegram, json!({})), async {
        once_polling(&telegram).await;
        telegram.say(telegram.owner, telegram.probes, "hello").unwrap();
        let params = json!({"chat_id": telegram.probes, "text": "alive"});
        assert_eq!(call(&telegram, telegram.canary, "sendMessage", params).await["ok"], true);
        assert!(telegram.is_polling(telegram.canary));
        telegram.set_half_dead(telegram.canary, false);
    });
    assert_eq!(answer["result"][0]["message"]["text"], "hello");
}
