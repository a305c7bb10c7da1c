use botcanary::core::{Message, MessageId, UserId};
use botcanary::discord::{Auditor, Rest};
use fake_discord::{Behaviour, FakeDiscord, HttpFault, PATIENCE, Shape, permission};
use futures_util::future::select_all;

use super::gateway::Link;
use super::{connect, mention};

struct Scene {
    discord: FakeDiscord,
    rest: Rest,
    auditor: Auditor,
    bot: UserId,
}

impl Scene {
    fn new() -> Self {
        let (discord, rest) = connect();
        let (auditor, bot) = (Auditor::new(rest.clone()), discord.add_account("ceo"));
        Self { discord, rest, auditor, bot }
    }

    async fn probe(&self) -> MessageId {
        self.rest.mention(&mention(&self.discord, self.bot)).await.unwrap()
    }

    async fn echoed_probe(&self) -> MessageId {
        let mut link = Link::ready(&self.discord, &self.rest, PATIENCE).await;
        let probe = self.probe().await;
        while link.message().await.id != probe {}
        probe
    }

    fn mute(&self) {
        let muted = self.discord.add_role("muted", 0);
        self.discord.overwrite(self.discord.probes, muted.0, 0, permission::SEND);
        self.discord.give_role(self.bot, muted);
    }

    async fn audit(&self, probe: MessageId) -> Result<Vec<Message>, String> {
        self.auditor.audit(self.bot, self.discord.probes, probe).await
    }

    async fn doubt(&self) -> String {
        self.audit(self.probe().await).await.unwrap_err()
    }
}

#[tokio::test]
async fn an_answer_is_found_behind_pages_of_chatter_and_in_the_thread() {
    let scene @ Scene { discord, bot, .. } = &Scene::new();
    discord.say(*bot, discord.probes, "before").unwrap();
    let probe = scene.probe().await;
    for _ in 0..250 {
        discord.say(discord.owner, discord.probes, "chatter").unwrap();
    }
    discord.say(*bot, discord.probes, "in the channel").unwrap();
    let thread = discord.start_thread(*bot, &discord.message(discord.probes, probe).unwrap());
    discord.say(*bot, thread.unwrap(), "in the thread").unwrap();

    let found = scene.audit(probe).await.unwrap();
    assert_eq!((found[0].id, found.len()), (probe, 253));
    let spoken = found.iter().filter(|message| message.author == *bot);
    let spoken: Vec<_> = spoken.map(|message| (message.text.unmasked(), message.parent)).collect();
    assert_eq!(spoken, [("in the channel", None), ("in the thread", Some(discord.probes))]);

    discord.say(*bot, discord.probes, "bad key sk-hushhush").unwrap();
    let found = scene.audit(probe).await.unwrap();
    assert!(found.iter().any(|message| message.text.quote() == "bad key [masked]"));
}

#[tokio::test]
async fn probes_that_miss_together_cost_three_requests_each() {
    let scene = Scene::new();
    let probes = [scene.probe().await, scene.probe().await, scene.probe().await];
    for probe in probes {
        assert_eq!(scene.audit(probe).await.unwrap()[0].id, probe);
    }
    let reads = scene.discord.requests("*").into_iter().filter(|request| request.method == "GET");
    // With no gateway to tell it, the first also asks which server the channel is in.
    assert_eq!(reads.count(), 1 + 2 + 3 * 3);
}

#[tokio::test]
async fn a_bot_that_is_muted_while_it_writes_its_answer_is_not_blamed() {
    let scene @ Scene { discord, bot, .. } = &Scene::new();
    let probe = scene.echoed_probe().await;
    scene.mute();
    assert_eq!(scene.audit(probe).await.unwrap_err(), "the bot lacks Send Messages in #probes");
    discord.leave(*bot);
    assert_eq!(scene.audit(probe).await.unwrap_err(), "the bot is not in the server");
}

#[tokio::test]
async fn past_five_waiting_audits_a_probes_echo_tells_the_bots_roles() {
    let scene = &Scene::new();
    scene.mute();
    let probe = scene.echoed_probe().await;
    scene.discord.fail("GET /guilds/*/members/*", HttpFault::Hang, 100);
    let (first, which, _) = select_all([(); 6].map(|()| Box::pin(scene.audit(probe)))).await;
    assert_eq!((first.unwrap_err().as_str(), which), ("the bot lacks Send Messages in #probes", 5));
}

#[tokio::test]
async fn a_bot_that_could_not_have_answered_is_not_blamed() {
    let scene @ Scene { discord, bot, .. } = &Scene::new();
    scene.audit(scene.probe().await).await.unwrap();

    discord.overwrite(discord.probes, bot.0, 0, permission::SEND);
    assert_eq!(scene.doubt().await, "the bot lacks Send Messages in #probes");
    discord.overwrite(discord.probes, bot.0, 0, permission::VIEW);
    assert_eq!(scene.doubt().await, "the bot lacks View Channel in #probes");
    discord.leave(*bot);
    assert_eq!(scene.doubt().await, "the bot is not in the server");
    assert!(!discord.statuses().contains_key(&403));
}

#[tokio::test]
async fn a_history_that_cannot_be_read_vouches_for_nothing() {
    let scene @ Scene { discord, .. } = &Scene::new();
    discord.fail("GET /channels/*/messages", HttpFault::Html(502), 3);
    assert!(scene.doubt().await.contains("could not be checked: Discord answered HTTP 502"));
    discord.overwrite(discord.probes, discord.canary.0, 0, permission::READ_HISTORY);
    assert_eq!(scene.audit(scene.probe().await).await, Ok(Vec::new()), "not even the probe");
}

#[tokio::test]
async fn in_a_thread_the_parents_overwrites_govern() {
    let Scene { discord, rest, auditor, bot } = Scene::new();
    let start = discord.say(discord.owner, discord.general, "probes go here").unwrap();
    let channel = discord.start_thread(discord.owner, &start).unwrap();
    let audit = async || {
        let probe = botcanary::core::Mention { channel, ..mention(&discord, bot) };
        auditor.audit(bot, channel, rest.mention(&probe).await.unwrap()).await
    };
    discord.overwrite(discord.general, bot.0, 0, permission::SEND);
    assert_eq!(audit().await.unwrap()[0].parent, Some(discord.general));
    discord.overwrite(discord.general, bot.0, 0, permission::SEND_IN_THREADS);
    assert_eq!(audit().await.unwrap_err(), "the bot lacks Send Messages in Threads in #thread");
}

#[tokio::test]
async fn an_answer_is_found_in_a_thread_on_the_bots_own_message() {
    let scene @ Scene { discord, bot, .. } = &Scene::new();
    let probe = scene.probe().await;
    let own = discord.say(*bot, discord.probes, "See the thread.").unwrap();
    discord.say(*bot, discord.start_thread(*bot, &own).unwrap(), "K7Q4XD").unwrap();

    let answer = scene.audit(probe).await.unwrap().pop().unwrap();
    assert_eq!((answer.text.unmasked(), answer.parent), ("K7Q4XD", Some(discord.probes)));
}

#[tokio::test]
async fn a_webhook_speaks_for_the_bot_of_its_application_and_for_no_other() {
    let scene @ Scene { discord, bot, .. } = &Scene::new();
    let (probe, stranger) = (scene.probe().await, discord.add_account("stranger"));
    for (maker, text) in [(discord.owner, "person"), (stranger, "stranger"), (*bot, "own")] {
        discord.say_by_webhook(maker, discord.probes, text).unwrap();
    }
    let found = scene.audit(probe).await.unwrap();
    let spoken = found.iter().filter(|it| it.author == *bot).map(|it| it.text.unmasked());
    assert_eq!(spoken.collect::<Vec<_>>(), ["own"]);

    let mut link = Link::ready(discord, &scene.rest, PATIENCE).await;
    discord.say_by_webhook(*bot, discord.probes, "live").unwrap();
    assert_eq!(link.message().await.author, *bot);
}

#[tokio::test]
async fn a_missing_permission_excuses_only_a_bot_whose_answers_take_it() {
    use permission::{READ_HISTORY, SEND_IN_THREADS, START_THREADS};
    for (shape, denied, lacks) in [
        (Shape::Reply, READ_HISTORY, Some("Read Message History")),
        (Shape::Thread, SEND_IN_THREADS, Some("Send Messages in Threads")),
        (Shape::OwnThread, SEND_IN_THREADS, Some("Send Messages in Threads")),
        (Shape::OwnThread, START_THREADS, Some("Create Public Threads")),
        (Shape::Reply, SEND_IN_THREADS | START_THREADS, None),
        (Shape::Plain, READ_HISTORY | SEND_IN_THREADS | START_THREADS, None),
        (Shape::Webhook, READ_HISTORY | SEND_IN_THREADS | START_THREADS, None),
    ] {
        let scene = Scene::new();
        let bot = scene.discord.add_bot("qa");
        let scene @ Scene { discord, .. } = &Scene { bot: bot.set_shape(shape).id, ..scene };
        scene.probe().await;
        discord.wait_for_message(discord.probes, "K7Q4XD").await;
        bot.set(Behaviour::Silent);
        discord.overwrite(discord.probes, bot.id.0, 0, denied);
        // Neither a preamble nor a page of other talk hides how it last answered.
        scene.probe().await;
        bot.say(discord.probes, "Let me see.").unwrap();
        for _ in 0..120 {
            discord.say(discord.owner, discord.probes, "chatter").unwrap();
        }

        let doubt = scene.audit(scene.probe().await).await.err();
        let cure = |lacks| format!("the bot lacks {lacks} in #probes, which its answers may need");
        assert_eq!(doubt, lacks.map(cure), "{shape:?}");
    }
}

#[tokio::test]
async fn a_bot_whose_way_of_answering_is_unknown_has_the_benefit_of_the_doubt() {
    let scene @ Scene { discord, bot, .. } = &Scene::new();
    discord.overwrite(discord.probes, bot.0, 0, permission::READ_HISTORY);
    assert!(scene.doubt().await.contains("lacks Read Message History"));

    discord.overwrite(discord.probes, bot.0, 0, permission::SEND_IN_THREADS);
    assert!(scene.audit(scene.probe().await).await.is_ok(), "it has never used a thread here");
    for _ in 0..300 {
        discord.say(discord.owner, discord.probes, "chatter").unwrap();
    }
    assert!(scene.doubt().await.contains("lacks Send Messages in Threads"));
}

#[tokio::test]
async fn a_bot_outside_a_private_thread_or_a_voice_channel_is_not_blamed() {
    let Scene { discord, rest, auditor, bot } = Scene::new();
    let audit = async |channel| {
        let nonce = format!("{channel}");
        let probe = botcanary::core::Mention { channel, nonce, ..mention(&discord, bot) };
        auditor.audit(bot, channel, rest.mention(&probe).await.unwrap()).await
    };
    let thread = |members| discord.add_private_thread(discord.probes, "den", members);
    let both = [discord.canary, bot];
    assert_eq!(audit(thread(&both)).await.unwrap().len(), 1);
    let doubt = audit(thread(&both[..1])).await.unwrap_err();
    assert_eq!(doubt, "the bot has not been added to the private thread #den");

    let voice = discord.add_voice_channel("lounge");
    discord.overwrite(voice, bot.0, 0, permission::CONNECT);
    assert_eq!(audit(voice).await.unwrap_err(), "the bot lacks Connect in #lounge");
}
