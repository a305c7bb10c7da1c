//! Our requests and the fake Discord's responses, against Discord's own description of its API.
//!
//! Besides these tests, each `Rig` checks all that its canary has sent.

use std::collections::BTreeSet;

use botcanary::core::HOUR;
use fake_discord::{Behaviour, FakeDiscord, Limits, Rate, Shape};
use serde_json::{Value, json};
use snowflake::Snowflake;

use crate::fake_discord::call;
use crate::support::Rig;
use crate::support::openapi::Description;

fn description() -> &'static Description {
    Description::get().expect("set BOTCANARY_OPENAPI to a copy of Discord's openapi.json")
}

fn assert_all_conform(description: &Description, discord: &FakeDiscord) {
    description.assert_allows_our_requests(discord);
    let faults = discord.requests("*").into_iter().filter_map(|request| {
        Some(format!("{}: {}\n", request.route, description.check_response(&request).err()?))
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "the fake Discord does not answer as Discord does:\n{faults}");
}

#[tokio::test]
#[ignore = "needs Discord's openapi.json in BOTCANARY_OPENAPI"]
async fn every_endpoint_of_the_fake_answers_as_discord_describes() {
    let description = description();
    let discord = FakeDiscord::start().unwrap();
    let FakeDiscord { canary, guild, owner, probes, .. } = discord;
    discord.overwrite(probes, canary.0, 1 << 13, 0);
    for shape in Shape::ALL {
        let bot = discord.add_bot("bot").set_shape(shape).id;
        let probe =
            discord.say(canary, probes, &format!("<@{bot}> ABC-{}00", shape as u8)).unwrap();
        let place = if shape == Shape::Thread { probe.id.thread() } else { probes };
        discord.wait_for_message(place, &format!("ABC{}00", shape as u8)).await;
    }
    let den = discord.add_private_thread(probes, "den", &[canary]);
    let id = discord.say(canary, probes, "mine").unwrap().id;
    let channel = format!("/channels/{probes}");
    let message = format!("{channel}/messages/{id}");
    let button = json!({"type": 2, "style": 1, "label": "Why?", "custom_id": "why"});
    let card = json!({
        "embeds": [{"title": "ceo", "fields": [{"name": "a", "value": "b"}]}],
        "components": [{"type": 1, "components": [button]}],
    });
    let commands = json!([{"name": "canary", "description": "Bots"}]);
    let changes = [
        (format!("POST {channel}/messages"), card),
        (format!("PATCH {message}"), json!({"content": "edited"})),
        (format!("POST {message}/threads"), json!({"name": "thread"})),
        (format!("PUT {message}/reactions/👀/@me"), Value::Null),
        (format!("PUT {channel}/messages/pins/{id}"), Value::Null),
        (format!("POST {channel}/typing"), Value::Null),
        (format!("PUT /applications/{canary}/guilds/{guild}/commands"), commands),
    ];
    let reads = format!(
        "/gateway /gateway/bot /users/@me /users/{owner} /users/@me/guilds /applications/@me \
         /oauth2/applications/@me /applications/{canary}/commands /guilds/{guild} \
         /guilds/{guild}/roles /guilds/{guild}/channels /guilds/{guild}/members/{canary} \
         /guilds/{guild}/threads/active {channel} /channels/{id} {channel}/messages?limit=100 \
         {channel}/pins {channel}/messages/pins {message} /channels/{den} \
         /channels/{den}/thread-members/{canary}"
    );
    let reads = reads.split(' ').map(|path| (format!("GET {path}"), Value::Null));
    let delete = (format!("DELETE {message}"), Value::Null);
    for (line, body) in changes.into_iter().chain(reads).chain([delete]) {
        let (status, answer) = call(&discord, &line, body).await;
        assert!(status < 300, "{line}: {answer}");
    }
    assert_eq!(call(&discord, &format!("GET {message}"), Value::Null).await.0, 404);
    discord.set_limits(Limits { route: Rate { requests: 0, per: HOUR }, ..Limits::REHEARSAL });
    assert_eq!(call(&discord, &format!("GET /users/{canary}"), Value::Null).await.0, 429);

    assert_all_conform(description, &discord);
}

#[tokio::test]
#[ignore = "needs Discord's openapi.json in BOTCANARY_OPENAPI"]
async fn a_request_that_discord_would_refuse_is_caught() {
    let description = description();
    let discord = FakeDiscord::start().unwrap();
    let messages = format!("/channels/{}/messages", discord.probes);
    call(&discord, &format!("POST {messages}"), json!({"content": "a", "flags": "4096"})).await;
    call(&discord, &format!("GET {messages}?limit=101"), Value::Null).await;
    call(&discord, &format!("GET {messages}?since=1"), Value::Null).await;
    call(&discord, &format!("PUT {messages}"), Value::Null).await;
    let caught =
        discord.requests("*").into_iter().map(|one| description.check_request(&one).is_err());
    assert_eq!(caught.collect::<Vec<_>>(), [true; 4]);
}

#[tokio::test]
#[ignore = "needs Discord's openapi.json in BOTCANARY_OPENAPI"]
async fn an_incident_and_a_chat_about_it_use_the_api_as_discord_describes() {
    let description = description();
    let rig = Rig::new();
    let (discord, owner) = (&rig.discord, rig.discord.owner);
    discord.set_limits(Limits { acknowledge_within: HOUR, ..Limits::REHEARSAL });
    let ceo = rig.add_bot("ceo", "restart.patience = '1h'");
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    ceo.set(Behaviour::Silent);

    let card = discord
        .wait_for("a card with buttons", |_| {
            let mut alerts = discord.messages(discord.alerts).into_iter();
            alerts.find(|message| message.buttons().contains(&"Restart now"))
        })
        .await;
    discord.autocomplete(owner, "canary why", "bot", "c").send().choices().await;
    discord.press(owner, &card, "Why?").send().reply().await;
    let history =
        discord.slash(owner, "canary history", json!({"bot": "ceo"})).send().reply().await;
    assert_eq!(history.attachments.len(), 1, "the chart is an upload");
    discord.press(owner, &card, "Restart now").send().reply().await;
    discord.wait_for_message(discord.alerts, "is back").await;

    assert_all_conform(description, discord);
    let used: BTreeSet<_> =
        discord.requests("*").into_iter().map(|request| request.route).collect();
    for route in [
        "GET /gateway/bot",
        "GET /channels/*/messages",
        "PUT /applications/*/guilds/*/commands",
        "PUT /channels/*/messages/pins/*",
        "PATCH /channels/*/messages/*",
        "POST /interactions/*/*/callback",
        "PATCH /webhooks/*/*/messages/@original",
    ] {
        assert!(used.contains(route), "{route} is not among {used:#?}");
    }
}
