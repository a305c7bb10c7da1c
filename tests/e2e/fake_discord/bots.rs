use fake_discord::{Behaviour, Bot, FakeDiscord, Message, Shape};

use super::{Socket, WITH_CONTENT};

fn probe(sandbox: &FakeDiscord, bot: &Bot, code: &str) -> Message {
    sandbox.say(sandbox.canary, sandbox.probes, &format!("<@{}> say {code}", bot.id)).unwrap()
}

#[tokio::test]
async fn a_healthy_bot_drops_the_dash_in_every_shape() {
    for shape in Shape::ALL {
        let sandbox = FakeDiscord::start().unwrap();
        let probe = probe(&sandbox, sandbox.add_bot("ceo").set_shape(shape), "K7Q-4XD");
        let place = if shape == Shape::Thread { probe.id.thread() } else { probe.channel };
        let answer = sandbox.wait_for_message(place, "K7Q4XD").await;
        assert_eq!(answer.content.is_empty(), matches!(shape, Shape::Embed | Shape::Components));
        assert_eq!(answer.edited.is_some(), shape == Shape::Edits);
        assert_eq!(answer.reply_to.is_some(), shape == Shape::Reply);
    }
}

#[tokio::test]
async fn a_thread_has_the_id_of_its_message_and_a_notice_that_repeats_the_probe() {
    let sandbox = FakeDiscord::start().unwrap();
    let ceo = sandbox.add_bot("ceo");
    let probe = probe(&sandbox, ceo.set_shape(Shape::Thread), "K7Q-4XD");
    sandbox.wait_for_message(probe.id.thread(), "K7Q4XD").await;
    let [_, notice] = sandbox.messages(sandbox.probes).try_into().unwrap();
    assert_eq!((notice.kind, notice.author, notice.content), (18, ceo.id, probe.content));
}

#[tokio::test]
async fn a_zombie_only_types_until_its_webhook_restarts_it() {
    let sandbox = FakeDiscord::start().unwrap();
    let ceo = sandbox.add_bot("ceo");
    let (mut socket, _) = Socket::ready(&sandbox, WITH_CONTENT).await;
    probe(&sandbox, ceo.set(Behaviour::Silent), "AAA-111");
    socket.event("MESSAGE_CREATE").await;
    socket.event("TYPING_START").await;

    let url = ceo.restart_url().parse().unwrap();
    botcanary::http::client(&url).unwrap().post(url).body("now").send().await.unwrap();
    probe(&sandbox, &ceo, "BBB-222");
    sandbox.wait_for_message(sandbox.probes, "BBB222").await;
    assert_eq!(sandbox.messages(sandbox.probes).len(), 3);
    assert_eq!((ceo.restarts(), ceo.restart_calls()[0].text().as_str()), (1, "now"));
}

#[tokio::test]
async fn a_bot_that_ignores_bots_answers_a_person_who_mentions_its_role() {
    let sandbox = FakeDiscord::start().unwrap();
    let ceo = sandbox.add_bot("ceo");
    probe(&sandbox, ceo.set(Behaviour::IgnoresBots), "AAA-111");
    let role = sandbox.managed_role(ceo.id).unwrap();
    sandbox.say(sandbox.owner, sandbox.probes, &format!("<@&{role}> hello")).unwrap();
    sandbox.wait_for_message(sandbox.probes, "pong").await;
    assert_eq!(sandbox.messages(sandbox.probes).len(), 3);
}
