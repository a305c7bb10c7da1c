//! What may be sent, and in which form.

use fake_telegram::{FakeTelegram, Limits};
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::{post, send};

/// The result, or the refusal's description.
fn call(telegram: &FakeTelegram, method: &str, mut params: Value) -> Result<Value, String> {
    params["chat_id"] = telegram.probes.into();
    telegram.call(telegram.canary, method, params).map_err(|refusal| refusal.description)
}

#[test]
fn markup_becomes_entities_that_count_utf16_units() {
    let telegram = FakeTelegram::start().unwrap();
    let entities = json!([
        {"type": "bold", "offset": 3, "length": 3},
        {"type": "code", "offset": 7, "length": 5},
        {"type": "bot_command", "offset": 13, "length": 4},
    ]);
    for (mode, text) in [
        ("HTML", " 🐤 <b>a&lt;b</b> <code>/help</code> /why"),
        ("MarkdownV2", "🐤 *a<b* `/help` /why"),
    ] {
        let sent =
            call(&telegram, "sendMessage", json!({"text": text, "parse_mode": mode})).unwrap();
        assert_eq!((&sent["text"], &sent["entities"]), (&json!("🐤 a<b /help /why"), &entities));
    }
}

#[test]
fn what_telegram_refuses_is_refused_in_its_words() {
    let telegram = FakeTelegram::start().unwrap();
    let ours = call(&telegram, "sendMessage", json!({"text": "🐤".repeat(2_048)})).unwrap();
    let theirs = telegram.say(telegram.owner, telegram.probes, "theirs").unwrap().id;
    let gone = telegram.say(telegram.owner, telegram.probes, "gone").unwrap();
    telegram.delete(&gone).unwrap();
    telegram.demote(telegram.probes, telegram.canary);
    telegram.age(telegram.probes, 48 * 3_600);
    let html = |text| json!({"text": text, "parse_mode": "HTML"});
    let keyboard = json!({"inline_keyboard": [[{"text": "a", "callback_data": "é".repeat(33)}]]});
    let (id, send, edit) = (&ours["message_id"], "sendMessage", "editMessageText");
    for (method, params, words) in [
        (send, html("1 < 2"), "Unsupported start tag \"\""),
        (send, html("<br>"), "Unsupported start tag \"br\""),
        (send, html("<b>a"), "Can't find end tag"),
        (send, html("<b><i>a</b></i>"), "Unmatched end tag"),
        (send, html("<b> </b>"), "text is empty"),
        (send, json!({"text": "Done.", "parse_mode": "MarkdownV2"}), "'.' is reserved"),
        (send, json!({"text": "🐤".repeat(2_049)}), "too long"),
        (send, json!({"text": "a", "reply_markup": keyboard}), "BUTTON_DATA_INVALID"),
        (
            send,
            json!({"text": "a", "reply_parameters": {"message_id": gone.id}}),
            "replied not found",
        ),
        (edit, json!({"message_id": id, "text": ours["text"]}), "not modified"),
        (edit, json!({"message_id": theirs, "text": "a"}), "can't be edited"),
        ("deleteMessage", json!({"message_id": id}), "can't be deleted"),
        ("pinChatMessage", json!({"message_id": id}), "not enough rights"),
        ("setMyCommands", json!({"commands": [{"command": "a-b", "description": "c"}]}), "INVALID"),
    ] {
        let refusal = call(&telegram, method, params).expect_err(words);
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_burst_gets_a_time_to_wait_and_another_chat_does_not() {
    let telegram = FakeTelegram::start().unwrap();
    telegram.set_limits(Limits { chat: None, ..Limits::REAL });
    let say =
        |chat| telegram.call(telegram.canary, "sendMessage", json!({"chat_id": chat, "text": "a"}));
    assert!((0..20).all(|_| say(telegram.probes).is_ok()));
    assert!(matches!(say(telegram.probes).unwrap_err().parameter, Some(("retry_after", 1..=60))));
    assert!(say(telegram.alerts).is_ok());
}

#[tokio::test]
async fn parameters_may_come_as_a_query_a_form_or_multipart() {
    let telegram = FakeTelegram::start().unwrap();
    let (chat, to) = (telegram.probes, |method| post(&telegram, telegram.canary, method));
    send(to("sendMessage").query(&json!({"chat_id": chat, "text": "123"}))).await;
    let form = format!("chat_id={chat}&text=a+%26+b&reply_parameters=%7B%22message_id%22%3A2%7D");
    send(to("sendMessage").header("content-type", "application/x-www-form-urlencoded").body(form))
        .await;
    let form = Form::new().text("chat_id", chat.to_string()).text("photo", "attach://x");
    send(to("sendPhoto").multipart(form.part("x", Part::bytes(b"PNG").file_name("x.png")))).await;

    let [query, form, photo] = telegram.messages(chat).try_into().unwrap();
    assert_eq!((&*query.text, &*form.text, form.reply_to), ("123", "a & b", Some(query.id)));
    assert_eq!(photo.photo.unwrap(), "PNG");
}
