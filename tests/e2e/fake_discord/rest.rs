use std::time::Duration;

use botcanary::core::HOUR;
use fake_discord::permission::{PIN, READ_HISTORY, SEND};
use fake_discord::{FakeDiscord, HttpFault, Limits, Rate};
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::{call, get, post, request};

#[tokio::test]
async fn only_allowed_mentions_ping_and_no_edit_does() {
    let discord = FakeDiscord::start().unwrap();
    let [ann, bob] = ["ann", "bob"].map(|name| discord.add_person(name));
    let role = discord.add_role("ops", 0);
    let content = format!("<@{ann}> <@!{bob}> <@&{role}> @everyone");
    post(&discord, json!({"content": content, "allowed_mentions": {"parse": [], "users": [ann]}}))
        .await;
    post(&discord, json!({"content": content})).await;
    let [careful, careless] = discord.messages(discord.probes).try_into().unwrap();
    let edited = discord.edit(&careful, json!({"content": content})).unwrap();

    assert_eq!(careful.pinged.users, [ann].into());
    assert!(careful.pinged.roles.is_empty() && !careful.pinged.everyone);
    assert_eq!((careless.pinged.users, careless.pinged.roles), ([ann, bob].into(), [role].into()));
    assert!(careless.pinged.everyone);
    assert_eq!(edited.pinged, careful.pinged);
}

#[tokio::test]
async fn a_retry_after_a_lost_response_posts_twice_unless_the_nonce_is_enforced() {
    for (enforced, posts) in [(true, 1), (false, 2)] {
        let discord = FakeDiscord::start().unwrap();
        let body = json!({"content": "hello", "nonce": "n1", "enforce_nonce": enforced});
        discord.fail("POST /channels/*/messages", HttpFault::ResponseLost, 1);
        let first = request(&discord, &format!("POST /channels/{}/messages", discord.probes));
        assert!(async { first.json(&body).send().await?.bytes().await }.await.is_err());
        assert_eq!(post(&discord, body).await["content"], "hello");
        assert_eq!(discord.messages(discord.probes).len(), posts);
    }
}

#[tokio::test]
async fn history_is_newest_first_and_empty_without_the_permission() {
    let discord = FakeDiscord::start().unwrap();
    let FakeDiscord { owner, canary, general, .. } = discord;
    let ids = ["a", "b", "c", "d", "e"].map(|text| discord.say(owner, general, text).unwrap().id);
    let page = async |query: String| -> String {
        let page = get(&discord, &format!("/channels/{general}/messages?{query}")).await;
        page.as_array().unwrap().iter().map(|one| one["content"].as_str().unwrap()).collect()
    };
    assert_eq!(page("limit=2".into()).await, "ed");
    assert_eq!(page(format!("limit=2&after={}", ids[0])).await, "cb");
    assert_eq!(page(format!("limit=2&before={}", ids[3])).await, "cb");
    assert_eq!(page(format!("limit=3&around={}", ids[2])).await, "dcb");
    discord.overwrite(general, canary.0, 0, READ_HISTORY);
    assert_eq!(page(String::new()).await, "");
}

#[test]
fn a_member_overwrite_beats_a_role_overwrite_which_beats_everyone() {
    let discord = FakeDiscord::start().unwrap();
    let (ann, role) = (discord.add_person("ann"), discord.add_role("ops", 0));
    discord.give_role(ann, role);
    let steps = [(discord.everyone().0, 0, SEND), (role.0, SEND, 0), (ann.0, 0, SEND)];
    let codes = steps.map(|(who, allow, deny)| {
        discord.overwrite(discord.general, who, allow, deny);
        discord.say(ann, discord.general, "hello").err().map(|refusal| refusal.code)
    });
    assert_eq!(codes, [Some(50013), None, Some(50013)]);
}

#[tokio::test]
async fn pinning_needs_its_own_permission() {
    let discord = FakeDiscord::start().unwrap();
    let board = discord.say(discord.canary, discord.alerts, "board").unwrap();
    let pin = format!("PUT /channels/{}/messages/pins/{}", board.channel, board.id);
    discord.overwrite(discord.alerts, discord.canary.0, 0, PIN);
    assert_eq!(call(&discord, &pin, Value::Null).await.1["code"], 50013);
    discord.overwrite(discord.alerts, discord.canary.0, 0, 0);
    assert_eq!(call(&discord, &pin, Value::Null).await.0, 204);
    assert!(discord.message(board.channel, board.id).unwrap().pinned);
}

#[tokio::test]
async fn each_size_limit_takes_its_last_character_and_refuses_the_next() {
    let discord = FakeDiscord::start().unwrap();
    let text = |length| "é".repeat(length);
    let bodies = |over: usize| {
        let field = json!({"name": "a", "value": "b"});
        [
            json!({"content": text(2_000 + over)}),
            json!({"content": "a", "nonce": "n".repeat(25 + over)}),
            json!({"embeds": [{"description": text(4_096 + over)}]}),
            json!({"embeds": [{"fields": vec![field; 25 + over]}]}),
            json!({"embeds": [{"fields": [{"name": "a", "value": text(1_024 + over)}]}]}),
            json!({"embeds": [{"description": text(3_000)}, {"description": text(3_000 + over)}]}),
            json!({"flags": 1 << 15, "components": [{"type": 10, "content": text(4_000 + over)}]}),
        ]
    };
    for (fits, too_large) in bodies(0).into_iter().zip(bodies(1)) {
        assert_eq!(post(&discord, fits).await["code"], Value::Null);
        assert_eq!(post(&discord, too_large).await["code"], 50035);
    }
}

#[test]
fn edits_are_capped_once_a_message_is_an_hour_old() {
    let discord = FakeDiscord::start().unwrap();
    let board = discord.say(discord.canary, discord.alerts, "board").unwrap();
    let edit = |_| discord.edit(&board, json!({"content": "new"})).err().map(|error| error.code);
    assert_eq!([(); 4].map(edit), [None; 4]);
    discord.set_clock_ahead(3_600_000);
    assert_eq!([(); 4].map(edit), [None, None, None, Some(30046)]);
}

#[tokio::test]
async fn a_route_is_limited_for_each_channel_and_all_routes_together() {
    let discord = FakeDiscord::start().unwrap();
    let [route, global] = [1, 3].map(|requests| Rate { requests, per: HOUR });
    discord.set_limits(Limits { route, global, ..Limits::DISCORD });
    let mut seen = Vec::new();
    for channel in [discord.probes, discord.probes, discord.alerts, discord.general] {
        let response = request(&discord, &format!("GET /channels/{channel}")).send().await.unwrap();
        let header = |name| response.headers().get(name).map_or("-", |it| it.to_str().unwrap());
        let [left, scope] = ["x-ratelimit-remaining", "x-ratelimit-scope"].map(header);
        seen.push(format!("{} {left} {scope}", response.status().as_u16()));
    }
    assert_eq!(seen, ["200 0 -", "429 0 user", "200 0 -", "429 - global"]);
    let wait = get(&discord, "/users/@me").await["retry_after"].as_f64().unwrap();
    assert!(Duration::from_secs_f64(wait) > HOUR / 2);
}

#[tokio::test]
async fn an_upload_is_kept_with_its_message() {
    let discord = FakeDiscord::start().unwrap();
    let form = Form::new()
        .text("payload_json", r#"{"content": "chart", "attachments": [{"id": 0}]}"#)
        .part("files[0]", Part::bytes(&b"\x89PNG"[..]).file_name("chart.png"));
    let upload = request(&discord, &format!("POST /channels/{}/messages", discord.alerts));
    upload.multipart(form).send().await.unwrap();
    let file = &discord.wait_for_message(discord.alerts, "chart").await.attachments[0];
    assert_eq!((file.filename.as_str(), &file.bytes[..]), ("chart.png", &b"\x89PNG"[..]));
}

#[tokio::test]
async fn a_request_without_a_bots_user_agent_is_blocked() {
    let discord = FakeDiscord::start().unwrap();
    let response = request(&discord, "GET /users/@me").header("user-agent", "curl").send().await;
    assert_eq!(response.unwrap().status(), 403);
}

#[test]
fn a_busy_channel_forgets_its_oldest_messages() {
    let discord = FakeDiscord::start().unwrap();
    for number in 0..5_010 {
        discord.say(discord.owner, discord.general, &number.to_string()).unwrap();
    }
    let kept = discord.messages(discord.general);
    assert_eq!((kept.len(), kept[0].content.as_str()), (5_000, "10"));
}
