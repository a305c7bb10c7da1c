use std::time::Duration;

use botcanary::core::HOUR;
use fake_discord::{FakeDiscord, Interaction, Invocation, Limits};
use serde_json::{Value, json};

use super::{Socket, WITH_CONTENT, call};

/// A fake Discord whose interactions wait for as long as a test takes.
async fn connected() -> (FakeDiscord, Socket) {
    let discord = FakeDiscord::start().unwrap();
    discord.set_limits(Limits { acknowledge_within: HOUR, ..Limits::REHEARSAL });
    let (socket, _) = Socket::ready(&discord, WITH_CONTENT).await;
    (discord, socket)
}

async fn receive(socket: &mut Socket, invocation: Invocation) -> (Interaction, Value) {
    (invocation.send(), socket.event("INTERACTION_CREATE").await)
}

async fn call_back(discord: &FakeDiscord, event: &Value, body: Value) -> Value {
    let [id, token] = ["id", "token"].map(|key| event[key].as_str().unwrap());
    call(discord, &format!("POST /interactions/{id}/{token}/callback"), body).await.1
}

#[tokio::test]
async fn a_command_is_registered_used_deferred_and_answered_in_private() {
    let (discord, mut socket) = connected().await;
    let FakeDiscord { canary, guild, owner, .. } = discord;
    let option = json!({"type": 6, "name": "bot", "description": "Which"});
    let add = json!({"type": 1, "name": "add", "description": "Watch", "options": [option]});
    let commands = json!([{"name": "canary", "description": "Bots", "options": [add]}]);
    call(&discord, &format!("PUT /applications/{canary}/guilds/{guild}/commands"), commands).await;

    let command = discord.slash(owner, "canary add", json!({"bot": canary}));
    let (used, event) = receive(&mut socket, command).await;
    assert_eq!(event["data"]["options"][0]["options"][0]["type"], 6);
    assert_eq!(event["data"]["resolved"]["users"][canary.to_string()]["bot"], true);
    call_back(&discord, &event, json!({"type": 5, "data": {"flags": 64}})).await;
    assert!(used.original().unwrap().is_loading());
    assert_eq!(call_back(&discord, &event, json!({"type": 5})).await["code"], 40060);

    let token = event["token"].as_str().unwrap();
    let edit = format!("PATCH /webhooks/{canary}/{token}/messages/@original");
    call(&discord, &edit, json!({"content": "done"})).await;
    assert_eq!(used.reply().await.content, "done");
    assert_eq!(discord.messages(discord.general), []);

    discord.set_limits(Limits { token_life: Duration::ZERO, ..Limits::REHEARSAL });
    assert_eq!(call(&discord, &edit, json!({"content": "late"})).await.1["code"], 50027);
}

#[tokio::test]
async fn a_late_acknowledgement_is_refused() {
    let (discord, mut socket) = connected().await;
    discord.set_limits(Limits { acknowledge_within: Duration::ZERO, ..Limits::REHEARSAL });
    let (used, event) =
        receive(&mut socket, discord.slash(discord.owner, "canary", json!({}))).await;
    assert_eq!(call_back(&discord, &event, json!({"type": 5})).await["code"], 10062);
    assert_eq!(used.callback(), None);
}

#[tokio::test]
async fn a_button_can_update_its_message() {
    let (discord, mut socket) = connected().await;
    let button = json!({"type": 2, "style": 1, "label": "Why?", "custom_id": "why:ceo"});
    let body = json!({"content": "stuck", "components": [{"type": 1, "components": [button]}]});
    let card = discord.post(discord.canary, discord.alerts, body).unwrap();
    socket.event("MESSAGE_CREATE").await;

    let (used, event) = receive(&mut socket, discord.press(discord.owner, &card, "Why?")).await;
    assert_eq!(event["data"]["custom_id"], "why:ceo");
    call_back(&discord, &event, json!({"type": 7, "data": {"content": "because"}})).await;
    let reply = used.reply().await;
    assert_eq!(
        (reply.id, reply.text().as_str(), reply.buttons()),
        (card.id, "because", vec!["Why?"])
    );
}

#[tokio::test]
async fn autocomplete_offers_25_choices_at_most() {
    let (discord, mut socket) = connected().await;
    let typing = discord.autocomplete(discord.owner, "canary why", "bot", "c");
    let (used, event) = receive(&mut socket, typing).await;
    let offer = |count| json!({"type": 8, "data": {"choices": vec![json!({"name": "ceo", "value": "ceo"}); count]}});
    assert_eq!(call_back(&discord, &event, offer(26)).await["code"], 50035);
    call_back(&discord, &event, offer(25)).await;
    assert_eq!(used.choices().await.len(), 25);
}
