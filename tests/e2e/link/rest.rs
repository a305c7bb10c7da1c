use std::time::Duration;

use botcanary::core::{Bytes, ChannelId, HOUR, Mention, MessageId};
use botcanary::discord::{Error, Fatal, File, IdentifyError, Identity, identify};
use botcanary::http;
use fake_discord::{HttpFault, Limits, Rate, Refusal, permission};
use futures_util::future::try_join_all;
use serde_json::json;

use super::{connect, mention};

const POST: &str = "POST /channels/*/messages";

#[tokio::test]
async fn a_probe_pings_its_bot_and_nobody_else() {
    let (discord, rest) = connect();
    let bot = discord.add_account("ceo");
    let text = format!("<@{bot}> <@{}> @everyone", discord.owner);
    let id = rest.mention(&Mention { text, ..mention(&discord, bot) }).await.unwrap();

    let probe = discord.message(discord.probes, id).unwrap();
    assert_eq!((probe.pinged.users, probe.pinged.everyone), ([bot].into(), false));
    assert_eq!(probe.flags, 1 << 12 | 1 << 2, "it sends no push, and gets no embed");
    assert!(discord.requests(POST)[0].header("user-agent").unwrap().starts_with("DiscordBot ("));
}

#[tokio::test]
async fn a_probe_outlives_a_520_and_a_lost_response_and_is_posted_once() {
    let (discord, rest) = connect();
    discord.fail(POST, HttpFault::Html(520), 1);
    discord.fail(POST, HttpFault::ResponseLost, 1);
    let id = rest.mention(&mention(&discord, discord.owner)).await.unwrap();
    let posted: Vec<_> = discord.messages(discord.probes).iter().map(|probe| probe.id).collect();
    assert_eq!(posted, [id]);
}

#[tokio::test]
async fn a_post_without_a_nonce_is_not_repeated_when_it_may_have_arrived() {
    let (discord, rest) = connect();
    discord.fail(POST, HttpFault::ResponseLost, 1);
    let error = rest.post(discord.alerts, &json!({"content": "once"})).await.unwrap_err();
    assert!(error.is_passing(), "{error}");
    assert_eq!(discord.messages(discord.alerts).len(), 1);
}

#[tokio::test]
async fn an_error_page_that_lasts_is_a_short_passing_error() {
    let (discord, rest) = connect();
    discord.fail(POST, HttpFault::Html(520), usize::MAX);
    let error = rest.mention(&mention(&discord, discord.owner)).await.unwrap_err();
    assert_eq!(error.to_string(), "Discord answered HTTP 520: an error page");
    assert!(error.is_passing());
    assert_eq!(discord.requests(POST).len(), 3);
}

#[tokio::test]
async fn a_429_is_waited_out() {
    let wait = Duration::from_millis(400);
    for fault in [HttpFault::RateLimited(wait), HttpFault::GloballyLimited(wait)] {
        let (discord, rest) = connect();
        discord.fail(POST, fault, 1);
        let probes = [(); 2].map(|()| mention(&discord, discord.owner));
        try_join_all(probes.iter().map(|probe| rest.mention(probe))).await.unwrap();
        let posts = discord.requests(POST);
        assert_eq!(posts.iter().map(|post| post.status).collect::<Vec<_>>(), [429, 200, 200]);
        assert!(posts[1].at - posts[0].at >= wait, "the probe behind it waits too");
    }
}

#[tokio::test]
async fn a_429_that_would_outlast_the_probe_fails_at_once() {
    let (discord, rest) = connect();
    discord.fail(POST, HttpFault::RateLimited(HOUR), 1);
    let error = rest.mention(&mention(&discord, discord.owner)).await.unwrap_err();
    assert_eq!(error, Error::RateLimited(HOUR));
}

#[tokio::test]
async fn a_burst_of_probes_keeps_within_the_bucket() {
    let (discord, rest) = connect();
    let route = Rate { requests: 2, per: Duration::from_secs(2) };
    discord.set_limits(Limits { route, ..Limits::REHEARSAL });
    let probes = [(); 5].map(|()| mention(&discord, discord.owner));
    try_join_all(probes.iter().map(|probe| rest.mention(probe))).await.unwrap();
    assert_eq!(discord.statuses(), [(200, 5)].into());
}

#[tokio::test]
async fn a_forbidden_channel_is_given_up_long_before_the_ban_and_the_others_go_on() {
    let (discord, rest) = connect();
    discord.overwrite(discord.alerts, discord.canary.0, 0, permission::SEND);
    let body = json!({"content": "hello"});
    for _ in 0..110 {
        rest.post(discord.alerts, &body).await.unwrap_err();
    }
    assert_eq!(rest.post(discord.alerts, &body).await, Err(Error::Braked));
    assert!(discord.statuses()[&403] <= 100);
    rest.post(discord.probes, &body).await.unwrap();
}

#[tokio::test]
async fn a_huge_response_is_refused() {
    let (discord, rest) = connect();
    discord.fail(POST, HttpFault::Huge, 1);
    let error = rest.mention(&mention(&discord, discord.owner)).await.unwrap_err();
    assert_eq!(error, Error::Http(http::Error::TooLarge(Bytes(8 << 20))));
}

#[tokio::test]
async fn a_response_that_never_starts_or_never_ends_times_out() {
    let fails = async |fault| {
        let (discord, rest) = connect();
        discord.fail(POST, fault, 1);
        rest.post(discord.alerts, &json!({"content": "hello"})).await.unwrap_err()
    };
    let errors = tokio::join!(fails(HttpFault::Hang), fails(HttpFault::Endless));
    assert_eq!(errors, (http::Error::Timeout.into(), http::Error::Timeout.into()));
}

#[tokio::test]
async fn errors_carry_discords_code() {
    let (discord, rest) = connect();
    let body = json!({"content": "hello"});
    let gone = rest.edit(discord.alerts, MessageId(1), &body).await.unwrap_err();
    assert_eq!((gone.code(), gone.is_passing()), (Some(Error::UNKNOWN_MESSAGE), false));

    let limits = Limits { old_after: Duration::ZERO, edits_when_old: 0, ..Limits::REHEARSAL };
    discord.set_limits(limits);
    let old = rest.post(discord.alerts, &body).await.unwrap();
    let capped = rest.edit(discord.alerts, old, &body).await.unwrap_err();
    assert_eq!(capped.code(), Some(Error::TOO_MANY_OLD_EDITS));
}

#[tokio::test]
async fn no_error_holds_a_token_even_if_the_server_quotes_it() {
    let (discord, rest) = connect();
    let quoting = |token: &str| HttpFault::Refuse(Refusal::new(400, 0, format!("bad: {token}")));
    let body = json!({"content": "hello"});
    discord.fail("*", quoting(&discord.token()), 1);
    discord.fail("*", quoting("hunter2"), 1);
    discord.fail("*", HttpFault::ResponseLost, 1);
    let errors = [
        rest.post(discord.alerts, &body).await.unwrap_err(),
        rest.callback(1, "hunter2", &body).await.unwrap_err(),
        rest.callback(1, "hunter2", &body).await.unwrap_err(),
    ];
    let shown = format!("{errors:?}");
    assert!(!shown.contains("hunter2") && !shown.contains(&discord.token()), "{shown}");
    assert_eq!(shown.matches("bad: <token>").count(), 2);
}

#[tokio::test]
async fn an_interaction_is_answered_while_every_probe_is_held() {
    let (discord, rest) = connect();
    discord.set_limits(Limits { acknowledge_within: HOUR, ..Limits::REHEARSAL });
    let command = json!([{"name": "canary", "description": "Ask"}]);
    rest.register_commands(discord.canary.0, discord.guild, &command).await.unwrap();
    let mut link = super::gateway::Link::ready(&discord, &rest, HOUR).await;
    discord.fail(POST, HttpFault::GloballyLimited(HOUR), 1);
    rest.mention(&mention(&discord, discord.owner)).await.unwrap_err();

    let asked = discord.slash(discord.owner, "canary", json!({})).send();
    let interaction = link.interaction().await;
    let id = interaction["id"].as_str().unwrap().parse().unwrap();
    let token = interaction["token"].as_str().unwrap();
    rest.callback(id, token, &json!({"type": 5})).await.unwrap();
    let chart = File { name: "chart.png".into(), content_type: "image/png", bytes: vec![1, 2, 3] };
    let body = json!({"content": "Here"});
    rest.edit_original(discord.canary.0, token, &body, Some(&chart)).await.unwrap();
    assert_eq!(asked.reply().await.attachments[0].bytes, chart.bytes);
}

#[tokio::test]
async fn identifying_tells_what_must_be_mended_from_what_will_pass() {
    let (discord, rest) = connect();
    let (canary, guild, owner) = (discord.canary, discord.guild, discord.owner);
    let identity = Identity { canary, application: canary.0, guild, owner };
    assert_eq!(identify(&rest, discord.probes).await, Ok(identity));

    let fatal = |fatal| Err(IdentifyError::Fatal(fatal));
    assert_eq!(identify(&rest, ChannelId(7)).await, fatal(Fatal::Channel(ChannelId(7))));
    discord.begin_outage();
    assert!(matches!(identify(&rest, discord.probes).await, Err(IdentifyError::Passing(_))));
    discord.mend();
    discord.revoke_token(canary);
    assert_eq!(identify(&rest, discord.probes).await, fatal(Fatal::Token));
}
