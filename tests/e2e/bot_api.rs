//! Our calls and the fake Telegram's answers, against the published description of the Bot API.
//!
//! Besides these tests, each `Rig` checks all that its canary has sent.

use fake_telegram::{FakeTelegram, Refusal, Shape};
use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::fake_telegram::{call, post, send};
use crate::support::bot_api::BotApi;

fn description() -> &'static BotApi {
    BotApi::get().expect("set BOTCANARY_BOT_API to a copy of the Bot API's api.json")
}

#[tokio::test]
#[ignore = "needs the Bot API's api.json in BOTCANARY_BOT_API"]
async fn every_method_and_update_of_the_fake_is_as_described() {
    let telegram = FakeTelegram::start().unwrap();
    let FakeTelegram { canary, owner, probes: chat, .. } = telegram;
    let ask = async |method, params| {
        let answer = call(&telegram, canary, method, params).await;
        assert_eq!(answer["ok"], true, "{method}: {answer}");
        answer["result"].clone()
    };
    let kinds = ["message", "edited_message", "callback_query", "my_chat_member", "chat_member"];
    ask("getUpdates", json!({"allowed_updates": kinds})).await;
    for shape in Shape::ALL {
        let (name, code) = (format!("{shape:?}_bot"), shape as u8);
        telegram.add_bot(&name).set_shape(shape);
        ask("sendMessage", json!({"chat_id": chat, "text": format!("/x@{name} ABC-{code}00")}))
            .await;
        telegram.wait_for_message(chat, &format!("ABC{code}00")).await;
    }
    let old = telegram.add_basic_group("old");
    telegram.join(old, canary);
    telegram.kick(telegram.migrate(old), canary);
    telegram.whisper(owner, canary, "/start").unwrap();

    let buttons = json!([{"text": "Why?", "callback_data": "why"}, {"text": "a", "url": "https://a.invalid"}]);
    let text = "<a href='tg://user?id=501'>you</a> <pre><code class='language-sh'>ls</code></pre>";
    let card = json!({
        "chat_id": chat, "text": text, "parse_mode": "HTML", "reply_markup": {"inline_keyboard": [buttons]},
    });
    let id = ask("sendMessage", card).await["message_id"].as_i64().unwrap();
    telegram.press(owner, &telegram.message(chat, id).unwrap(), "Why?").unwrap();
    let query = telegram.updates(canary).pop().unwrap()["callback_query"]["id"].take();
    for (method, field) in [("sendPhoto", "photo"), ("sendDocument", "document")] {
        let form = Form::new().text("chat_id", chat.to_string()).text("caption", "@ceo_bot");
        let form = form.part(field, Part::bytes(b"PNG").file_name("a.png"));
        assert_eq!(send(post(&telegram, canary, method).multipart(form)).await["ok"], true);
    }
    let message = json!({"chat_id": chat, "message_id": id});
    for (method, params) in [
        ("getMe", json!({})),
        ("answerCallbackQuery", json!({"callback_query_id": query})),
        ("editMessageReplyMarkup", message.clone()),
        ("editMessageText", json!({"chat_id": chat, "message_id": id, "text": "edited"})),
        ("editMessageCaption", json!({"chat_id": chat, "message_id": id + 1, "caption": "edited"})),
        ("sendRichMessage", json!({"chat_id": chat, "rich_message": {"markdown": "rich"}})),
        ("sendChatAction", json!({"chat_id": owner, "action": "typing"})),
        ("pinChatMessage", message.clone()),
        ("getChat", json!({"chat_id": chat})),
        ("getChat", json!({"chat_id": owner})),
        ("getChatMember", json!({"chat_id": chat, "user_id": canary})),
        ("getChatAdministrators", json!({"chat_id": chat, "return_bots": true})),
        ("getChatMemberCount", json!({"chat_id": chat})),
        ("unpinChatMessage", message.clone()),
        ("deleteMessage", message),
        ("deleteMessages", json!({"chat_id": chat, "message_ids": [id, id + 1]})),
        ("setMyCommands", json!({"commands": [{"command": "why", "description": "Why"}]})),
        ("getMyCommands", json!({})),
        ("deleteMyCommands", json!({})),
        ("getWebhookInfo", json!({})),
        ("deleteWebhook", json!({})),
    ] {
        ask(method, params).await;
    }
    let updates = ask("getUpdates", json!({})).await;
    for kind in kinds {
        assert!(updates.as_array().unwrap().iter().any(|it| it.get(kind).is_some()), "no {kind}");
    }
    telegram.fail_next("getMe", 1, Refusal::retry_after(3));
    call(&telegram, canary, "getMe", json!({})).await;
    call(&telegram, canary, "getChat", json!({"chat_id": old})).await;

    description().assert_allows_our_requests(&telegram);
    for request in telegram.requests("*") {
        assert_eq!(description().check_response(&request), Ok(()), "{}", request.method);
    }
}

#[tokio::test]
#[ignore = "needs the Bot API's api.json in BOTCANARY_BOT_API"]
async fn a_call_that_the_description_does_not_allow_is_caught() {
    let telegram = FakeTelegram::start().unwrap();
    for (method, params, fault) in [
        ("sendMessage", json!({"chat_id": 1}), "lacks text"),
        ("sendMessage", json!({"chat_id": 1, "text": "a", "silent": true}), "no field silent"),
        ("sendMessage", json!({"chat_id": 1, "text": "a", "entities": [{"type": "b"}]}), "offset"),
        ("getUpdates", json!({"limit": true}), "is no Integer"),
        ("getMyCommands", json!({"scope": {"type": "everyone"}}), "cannot be \"everyone\""),
        ("getChats", json!({}), "no such method"),
    ] {
        call(&telegram, telegram.canary, method, params).await;
        let found = description().check_request(&telegram.requests("*").pop().unwrap());
        assert!(found.as_ref().is_err_and(|it| it.contains(fault)), "{fault}: {found:?}");
    }
}
