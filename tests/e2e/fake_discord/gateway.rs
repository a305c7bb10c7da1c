use fake_discord::permission::VIEW;
use fake_discord::{Disconnect, EventFault, FakeDiscord, Handshake, Knock, Limits};
use serde_json::{Value, json};

use super::{Socket, UNPRIVILEGED, WITH_CONTENT, call, get, post};

fn chat(discord: &FakeDiscord, text: &str) {
    discord.say(discord.owner, discord.general, text).unwrap();
}

#[tokio::test]
async fn without_the_intent_content_is_empty_unless_it_mentions_us() {
    let discord = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&discord, UNPRIVILEGED).await;
    let mention = format!("<@{}> hello", discord.canary);
    chat(&discord, "private");
    chat(&discord, &mention);
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "");
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], mention);
}

#[tokio::test]
async fn an_event_needs_its_intent() {
    let discord = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&discord, WITH_CONTENT & !(1 << 11)).await;
    discord.start_typing(discord.owner, discord.general).unwrap();
    chat(&discord, "typed");
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "typed");
}

#[tokio::test]
async fn an_intent_that_is_off_closes_with_4014_and_a_bad_token_with_4004() {
    let discord = FakeDiscord::start().unwrap();
    assert_eq!(get(&discord, "/applications/@me").await["flags"], 1 << 19);
    discord.allow_message_content(discord.canary, false);
    assert_eq!(get(&discord, "/applications/@me").await["flags"], 0);
    assert_eq!(Socket::identify(&discord, WITH_CONTENT).await.next().await["closed"], 4014);
    discord.revoke_token(discord.canary);
    assert_eq!(Socket::identify(&discord, UNPRIVILEGED).await.next().await["closed"], 4004);
}

#[tokio::test]
async fn identifying_too_soon_is_refused_and_too_often_resets_the_token() {
    let discord = FakeDiscord::start().unwrap();
    discord.set_limits(Limits {
        identifies: 2,
        identify_gap: botcanary::core::HOUR,
        ..Limits::DISCORD
    });
    Socket::ready(&discord, WITH_CONTENT).await;
    assert_eq!(get(&discord, "/gateway/bot").await["session_start_limit"]["remaining"], 1);
    assert_eq!(Socket::identify(&discord, WITH_CONTENT).await.next().await["op"], 9);
    assert_eq!(Socket::identify(&discord, WITH_CONTENT).await.next().await["closed"], 4004);
    assert_eq!(call(&discord, "GET /users/@me", Value::Null).await.0, 401);
}

#[tokio::test]
async fn a_resume_replays_what_was_missed_however_the_socket_ended() {
    for (how, seen) in [
        (Disconnect::Close(4000), json!({"closed": 4000})),
        (Disconnect::CloseWithoutCode, json!({"closed": 1005})),
        (Disconnect::Cut, json!({"closed": 1006})),
        (Disconnect::Reconnect, json!({"t": null, "s": null, "op": 7, "d": null})),
    ] {
        let discord = FakeDiscord::start().unwrap();
        let (mut socket, ready) = Socket::ready(&discord, WITH_CONTENT).await;
        discord.disconnect(discord.canary, how);
        chat(&discord, "missed");
        assert_eq!(socket.next().await, seen);

        let mut socket = Socket::resume(&discord, &ready, 2).await;
        assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "missed");
        socket.event("RESUMED").await;
        assert_eq!(discord.knocks().last().unwrap().1, Knock::Resume { at_resume_url: true });
    }
}

#[tokio::test]
async fn an_outage_loses_the_session_and_a_new_one_replays_nothing() {
    let discord = FakeDiscord::start().unwrap();
    let (mut socket, ready) = Socket::ready(&discord, WITH_CONTENT).await;
    discord.begin_outage();
    chat(&discord, "missed");
    assert_eq!(socket.next().await["closed"], 1006);
    assert_eq!(call(&discord, "GET /users/@me", Value::Null).await, (503, Value::Null));

    discord.mend();
    assert_eq!(Socket::resume(&discord, &ready, 2).await.next().await["op"], 9);
    let (mut socket, _) = Socket::ready(&discord, WITH_CONTENT).await;
    chat(&discord, "new");
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "new");
}

#[tokio::test]
async fn when_ready_never_comes_heartbeats_are_still_acknowledged() {
    let discord = FakeDiscord::start().unwrap();
    discord.set_handshake(Handshake::NoReady);
    let mut socket = Socket::identify(&discord, WITH_CONTENT).await;
    socket.send(1, Value::Null).await;
    assert_eq!(socket.next().await["op"], 11);
}

#[tokio::test]
async fn events_can_be_lost_repeated_and_reordered() {
    let discord = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&discord, WITH_CONTENT).await;
    for (fault, text) in
        [(EventFault::Lose, "a"), (EventFault::Repeat, "b"), (EventFault::Reorder, "c")]
    {
        discord.spoil_events(fault, move |_, data| data["content"] == text);
        chat(&discord, text);
    }
    chat(&discord, "d");
    for text in ["b", "b", "d", "c"] {
        assert_eq!(socket.event("MESSAGE_CREATE").await["content"], text);
    }
}

#[tokio::test]
async fn a_channel_that_we_may_not_view_is_hidden_and_silent() {
    let discord = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&discord, WITH_CONTENT).await;
    discord.overwrite(discord.general, discord.everyone().0, 0, VIEW);
    chat(&discord, "unseen");
    post(&discord, json!({"content": "seen", "nonce": "n1"})).await;

    assert_eq!(socket.event("CHANNEL_UPDATE").await["name"], "___hidden___");
    assert_eq!(socket.event("MESSAGE_CREATE").await["nonce"], "n1");
    let listed = get(&discord, &format!("/guilds/{}/channels", discord.guild)).await;
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|one| &one["name"]).collect();
    assert_eq!(names, ["probes", "alerts"]);
}

#[tokio::test]
async fn a_bot_that_is_invited_later_sees_the_server_arrive() {
    let discord = FakeDiscord::start().unwrap();
    discord.leave(discord.canary);
    let mut socket = Socket::identify(&discord, WITH_CONTENT).await;
    assert_eq!(socket.event("READY").await["guilds"], json!([]));
    assert_eq!(get(&discord, "/users/@me/guilds").await, json!([]));

    discord.join(discord.canary, VIEW);
    let guild = socket.event("GUILD_CREATE").await;
    assert_eq!(guild["roles"][1]["tags"]["bot_id"], json!(discord.canary));
    assert_eq!(get(&discord, "/users/@me/guilds").await[0]["id"], guild["id"]);
}
