use fake_discord::{Behaviour, Bot, FakeDiscord, Message, Shape};
use snowflake::Snowflake;

use super::{Socket, WITH_CONTENT};

fn probe(discord: &FakeDiscord, bot: &Bot, code: &str) -> Message {
    discord.say(discord.canary, discord.probes, &format!("<@{}> say {code}", bot.id)).unwrap()
}

#[tokio::test]
async fn a_healthy_bot_drops_the_dash_in_every_shape() {
    for shape in Shape::ALL {
        let discord = FakeDiscord::start().unwrap();
        let probe = probe(&discord, discord.add_bot("ceo").set_shape(shape), "K7Q-4XD");
        let place = if shape == Shape::Thread { probe.id.thread() } else { probe.channel };
        let answer = discord.wait_for_message(place, "K7Q4XD").await;
        assert_eq!(answer.content.is_empty(), matches!(shape, Shape::Embed | Shape::Components));
        assert_eq!(answer.edited.is_some(), shape == Shape::Edits);
        assert_eq!(answer.reply_to.is_some(), shape == Shape::Reply);
    }
}

#[tokio::test]
async fn a_thread_has_the_id_of_its_message_and_a_notice_that_repeats_the_probe() {
    let discord = FakeDiscord::start().unwrap();
    let ceo = discord.add_bot("ceo");
    let probe = probe(&discord, ceo.set_shape(Shape::Thread), "K7Q-4XD");
    discord.wait_for_message(probe.id.thread(), "K7Q4XD").await;
    let [_, notice] = discord.messages(discord.probes).try_into().unwrap();
    assert_eq!((notice.kind, notice.author, notice.content), (18, ceo.id, probe.content));
}

#[tokio::test]
async fn a_zombie_only_types_until_its_webhook_restarts_it() {
    let discord = FakeDiscord::start().unwrap();
    let ceo = discord.add_bot("ceo");
    let (mut socket, _) = Socket::ready(&discord, WITH_CONTENT).await;
    probe(&discord, ceo.set(Behaviour::Silent), "AAA-111");
    socket.event("MESSAGE_CREATE").await;
    socket.event("TYPING_START").await;

    let url = ceo.restart_url().parse().unwrap();
    botcanary::http::client(&url).unwrap().post(url).body("now").send().await.unwrap();
    probe(&discord, &ceo, "BBB-222");
    discord.wait_for_message(discord.probes, "BBB222").await;
    assert_eq!(discord.messages(discord.probes).len(), 3);
    assert_eq!((ceo.restarts(), ceo.restart_calls()[0].text().as_str()), (1, "now"));
}

#[tokio::test]
async fn a_bot_that_ignores_bots_answers_a_person_who_mentions_its_role() {
    let discord = FakeDiscord::start().unwrap();
    let ceo = discord.add_bot("ceo");
    probe(&discord, ceo.set(Behaviour::IgnoresBots), "AAA-111");
    let role = discord.managed_role(ceo.id).unwrap();
    discord.say(discord.owner, discord.probes, &format!("<@&{role}> hello")).unwrap();
    discord.wait_for_message(discord.probes, "pong").await;
    assert_eq!(discord.messages(discord.probes).len(), 3);
}
