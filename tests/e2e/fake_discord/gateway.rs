use fake_discord::permission::VIEW;
use fake_discord::{Disconnect, EventFault, FakeDiscord, Handshake, Knock, Limits};
use serde_json::{Value, json};

use super::{Socket, UNPRIVILEGED, WITH_CONTENT, call, get, post};

fn chat(sandbox: &FakeDiscord, text: &str) {
    sandbox.say(sandbox.owner, sandbox.general, text).unwrap();
}

#[tokio::test]
async fn without_the_intent_content_is_empty_unless_it_mentions_us() {
    let sandbox = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&sandbox, UNPRIVILEGED).await;
    let mention = format!("<@{}> hello", sandbox.canary);
    chat(&sandbox, "private");
    chat(&sandbox, &mention);
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "");
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], mention);
}

#[tokio::test]
async fn an_event_needs_its_intent() {
    let sandbox = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&sandbox, WITH_CONTENT & !(1 << 11)).await;
    sandbox.start_typing(sandbox.owner, sandbox.general).unwrap();
    chat(&sandbox, "typed");
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "typed");
}

#[tokio::test]
async fn an_intent_that_is_off_closes_with_4014_and_a_bad_token_with_4004() {
    let sandbox = FakeDiscord::start().unwrap();
    assert_eq!(get(&sandbox, "/applications/@me").await["flags"], 1 << 19);
    sandbox.allow_message_content(sandbox.canary, false);
    assert_eq!(get(&sandbox, "/applications/@me").await["flags"], 0);
    assert_eq!(Socket::identify(&sandbox, WITH_CONTENT).await.next().await["closed"], 4014);
    sandbox.revoke_token(sandbox.canary);
    assert_eq!(Socket::identify(&sandbox, UNPRIVILEGED).await.next().await["closed"], 4004);
}

#[tokio::test]
async fn identifying_too_soon_is_refused_and_too_often_resets_the_token() {
    let sandbox = FakeDiscord::start().unwrap();
    sandbox.set_limits(Limits {
        identifies: 2,
        identify_gap: botcanary::core::HOUR,
        ..Limits::DISCORD
    });
    Socket::ready(&sandbox, WITH_CONTENT).await;
    assert_eq!(get(&sandbox, "/gateway/bot").await["session_start_limit"]["remaining"], 1);
    assert_eq!(Socket::identify(&sandbox, WITH_CONTENT).await.next().await["op"], 9);
    assert_eq!(Socket::identify(&sandbox, WITH_CONTENT).await.next().await["closed"], 4004);
    assert_eq!(call(&sandbox, "GET /users/@me", Value::Null).await.0, 401);
}

#[tokio::test]
async fn a_resume_replays_what_was_missed_however_the_socket_ended() {
    for (how, seen) in [
        (Disconnect::Close(4000), json!({"closed": 4000})),
        (Disconnect::CloseWithoutCode, json!({"closed": 1005})),
        (Disconnect::Cut, json!({"closed": 1006})),
        (Disconnect::Reconnect, json!({"t": null, "s": null, "op": 7, "d": null})),
    ] {
        let sandbox = FakeDiscord::start().unwrap();
        let (mut socket, ready) = Socket::ready(&sandbox, WITH_CONTENT).await;
        sandbox.disconnect(sandbox.canary, how);
        chat(&sandbox, "missed");
        assert_eq!(socket.next().await, seen);

        let mut socket = Socket::resume(&sandbox, &ready, 2).await;
        assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "missed");
        socket.event("RESUMED").await;
        assert_eq!(sandbox.knocks().last().unwrap().1, Knock::Resume { at_resume_url: true });
    }
}

#[tokio::test]
async fn an_outage_loses_the_session_and_a_new_one_replays_nothing() {
    let sandbox = FakeDiscord::start().unwrap();
    let (mut socket, ready) = Socket::ready(&sandbox, WITH_CONTENT).await;
    sandbox.begin_outage();
    chat(&sandbox, "missed");
    assert_eq!(socket.next().await["closed"], 1006);
    assert_eq!(call(&sandbox, "GET /users/@me", Value::Null).await, (503, Value::Null));

    sandbox.mend();
    assert_eq!(Socket::resume(&sandbox, &ready, 2).await.next().await["op"], 9);
    let (mut socket, _) = Socket::ready(&sandbox, WITH_CONTENT).await;
    chat(&sandbox, "new");
    assert_eq!(socket.event("MESSAGE_CREATE").await["content"], "new");
}

#[tokio::test]
async fn when_ready_never_comes_heartbeats_are_still_acknowledged() {
    let sandbox = FakeDiscord::start().unwrap();
    sandbox.set_handshake(Handshake::NoReady);
    let mut socket = Socket::identify(&sandbox, WITH_CONTENT).await;
    socket.send(1, Value::Null).await;
    assert_eq!(socket.next().await["op"], 11);
}

#[tokio::test]
async fn events_can_be_lost_repeated_and_reordered() {
    let sandbox = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&sandbox, WITH_CONTENT).await;
    for (fault, text) in
        [(EventFault::Lose, "a"), (EventFault::Repeat, "b"), (EventFault::Reorder, "c")]
    {
        sandbox.spoil_events(fault, move |_, data| data["content"] == text);
        chat(&sandbox, text);
    }
    chat(&sandbox, "d");
    for text in ["b", "b", "d", "c"] {
        assert_eq!(socket.event("MESSAGE_CREATE").await["content"], text);
    }
}

#[tokio::test]
async fn a_channel_that_we_may_not_view_is_hidden_and_silent() {
    let sandbox = FakeDiscord::start().unwrap();
    let (mut socket, _) = Socket::ready(&sandbox, WITH_CONTENT).await;
    sandbox.overwrite(sandbox.general, sandbox.everyone().0, 0, VIEW);
    chat(&sandbox, "unseen");
    post(&sandbox, json!({"content": "seen", "nonce": "n1"})).await;

    assert_eq!(socket.event("CHANNEL_UPDATE").await["name"], "___hidden___");
    assert_eq!(socket.event("MESSAGE_CREATE").await["nonce"], "n1");
    let listed = get(&sandbox, &format!("/guilds/{}/channels", sandbox.guild)).await;
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|one| &one["name"]).collect();
    assert_eq!(names, ["probes", "alerts"]);
}

#[tokio::test]
async fn a_bot_that_is_invited_later_sees_the_server_arrive() {
    let sandbox = FakeDiscord::start().unwrap();
    sandbox.leave(sandbox.canary);
    let mut socket = Socket::identify(&sandbox, WITH_CONTENT).await;
    assert_eq!(socket.event("READY").await["guilds"], json!([]));
    assert_eq!(get(&sandbox, "/users/@me/guilds").await, json!([]));

    sandbox.join(sandbox.canary, VIEW);
    let guild = socket.event("GUILD_CREATE").await;
    assert_eq!(guild["roles"][1]["tags"]["bot_id"], json!(sandbox.canary));
    assert_eq!(get(&sandbox, "/users/@me/guilds").await[0]["id"], guild["id"]);
}
