use std::sync::Arc;
use std::time::Duration;

use botcanary::core::{ChannelId, HOUR, LinkEvent, Message, MessageId, Receipt};
use botcanary::discord::{Fatal, Incoming, Rest, listen};
use fake_discord::{
    Behaviour, Disconnect, FakeDiscord, Handshake, HttpFault, Knock, Limits, PATIENCE, Shape,
};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::sync::mpsc::Receiver;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::{connect, mention};

/// Whether it is about the link itself.
fn is_news(event: &LinkEvent) -> bool {
    !matches!(event, LinkEvent::Message(_) | LinkEvent::Deleted { .. } | LinkEvent::Receipt(_))
}

/// A `ready_timeout` for the tests that wait for it.
const SHORT: Duration = Duration::from_secs(1);

pub(super) struct Link(Receiver<Incoming>);

impl Link {
    fn open(discord: &FakeDiscord, rest: &Rest, ready_timeout: Duration) -> Self {
        Self(listen(rest.clone(), discord.guild, ready_timeout))
    }

    pub async fn ready(discord: &FakeDiscord, rest: &Rest, ready_timeout: Duration) -> Self {
        let mut link = Self::open(discord, rest, ready_timeout);
        link.until(LinkEvent::Ready { canary: discord.canary }).await;
        link
    }

    /// Skips what comes until `pick` takes something.
    async fn find<T>(&mut self, mut pick: impl FnMut(Incoming) -> Option<T>) -> T {
        let found = async {
            loop {
                if let Some(found) = pick(self.0.recv().await.expect("the link ended")) {
                    return found;
                }
            }
        };
        tokio::time::timeout(PATIENCE, found).await.expect("it never came")
    }

    async fn event<T>(&mut self, mut pick: impl FnMut(LinkEvent) -> Option<T>) -> T {
        self.find(|it| if let Incoming::Link(event) = it { pick(event) } else { None }).await
    }

    async fn news(&mut self) -> LinkEvent {
        self.event(|it| is_news(&it).then_some(it)).await
    }

    pub async fn message(&mut self) -> Message {
        self.event(|it| if let LinkEvent::Message(message) = it { Some(message) } else { None })
            .await
    }

    async fn deletion(&mut self) -> (ChannelId, MessageId) {
        self.event(|it| match it {
            LinkEvent::Deleted { channel, message } => Some((channel, message)),
            _ => None,
        })
        .await
    }

    pub async fn interaction(&mut self) -> Value {
        self.find(|it| if let Incoming::Interaction(data) = it { Some(data) } else { None }).await
    }

    async fn fatal(&mut self) -> Fatal {
        self.find(|it| if let Incoming::Fatal(fatal) = it { Some(fatal) } else { None }).await
    }

    async fn until(&mut self, awaited: LinkEvent) {
        self.event(|it| (it == awaited).then_some(())).await;
    }

    async fn until_lost(&mut self, why: &str) {
        self.event(|it| match it {
            LinkEvent::Lost { reason } => reason.contains(why).then_some(()),
            _ => None,
        })
        .await;
    }

    /// Waits for a session, new or resumed, and sees that it carries messages.
    async fn recovers(&mut self, discord: &FakeDiscord) {
        loop {
            while let LinkEvent::Lost { .. } = self.news().await {}
            let said = discord.say(discord.owner, discord.general, "back").unwrap();
            let heard = self.event(|it| match it {
                LinkEvent::Message(message) => (message.id == said.id).then_some(true),
                other => is_news(&other).then_some(false),
            });
            if heard.await {
                return;
            }
        }
    }
}

fn knocks(discord: &FakeDiscord, is_wanted: impl Fn(Knock) -> bool) -> usize {
    discord.knocks().into_iter().filter(|(_, knock)| is_wanted(*knock)).count()
}

fn identifies(discord: &FakeDiscord) -> usize {
    knocks(discord, |knock| matches!(knock, Knock::Identify { .. }))
}

#[tokio::test]
async fn after_a_close_the_session_is_resumed_and_nothing_is_missed() {
    let closes = [
        (Disconnect::CloseWithoutCode, "the gateway closed with code 1005"),
        (Disconnect::Cut, "the gateway closed with code 1006"),
        (Disconnect::Close(4000), "the gateway closed with code 4000"),
        (Disconnect::Reconnect, "Discord asked us to reconnect"),
    ];
    for (how, reason) in closes {
        let (discord, rest) = connect();
        let mut link = Link::ready(&discord, &rest, HOUR).await;
        discord.disconnect(discord.canary, how);
        discord.say(discord.owner, discord.general, "meanwhile").unwrap();

        assert_eq!(link.news().await, LinkEvent::Lost { reason: reason.into() });
        assert_eq!(link.message().await.text.unmasked(), "meanwhile");
        assert_eq!(link.news().await, LinkEvent::Resumed);
        assert_eq!(knocks(&discord, |knock| knock == Knock::Resume { at_resume_url: true }), 1);
        assert_eq!(identifies(&discord), 1);
    }
}

#[tokio::test]
async fn a_520_from_the_api_or_the_gateway_is_tried_again() {
    let (discord, rest) = connect();
    discord.fail("GET /gateway/bot", HttpFault::Html(520), 3);
    discord.fail("GET /gateway/socket", HttpFault::Html(520), 1);
    let mut link = Link::open(&discord, &rest, HOUR);
    link.until_lost("Discord answered HTTP 520").await;
    link.until_lost("cannot open the gateway: it answered HTTP 520").await;
    link.recovers(&discord).await;
}

#[tokio::test]
async fn after_three_refused_resumes_a_new_session_starts() {
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, SHORT * 2).await;
    discord.set_handshake(Handshake::RefuseResumes(Disconnect::Close(4000)));
    discord.disconnect(discord.canary, Disconnect::Cut);
    link.until(LinkEvent::Ready { canary: discord.canary }).await;
    assert!((1..=3).contains(&knocks(&discord, |knock| matches!(knock, Knock::Resume { .. }))));
}

#[tokio::test]
async fn an_invalid_session_is_replaced_no_sooner_than_discord_allows() {
    let (discord, rest) = connect();
    let began = std::time::Instant::now();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    discord.disconnect(discord.canary, Disconnect::InvalidSession);
    link.recovers(&discord).await;
    assert_eq!(knocks(&discord, |knock| matches!(knock, Knock::Resume { .. })), 0);
    assert!(began.elapsed() >= Duration::from_secs(5));
}

#[tokio::test]
async fn a_session_that_a_close_code_calls_dead_is_not_resumed() {
    let sessions = [4003, 4007, 4009].map(async |code| {
        let (discord, rest) = connect();
        let mut link = Link::ready(&discord, &rest, HOUR).await;
        discord.disconnect(discord.canary, Disconnect::Close(code));
        link.recovers(&discord).await;
        assert_eq!(knocks(&discord, |knock| matches!(knock, Knock::Resume { .. })), 0, "{code}");
    });
    futures_util::future::join_all(sessions).await;
}

#[tokio::test]
async fn a_request_to_reconnect_is_obeyed_even_in_place_of_hello() {
    let (discord, rest) = connect();
    discord.set_handshake(Handshake::TurnAway(Disconnect::Reconnect));
    let mut link = Link::open(&discord, &rest, HOUR);
    let reason = "Discord asked us to reconnect".into();
    assert_eq!(link.news().await, LinkEvent::Lost { reason });
    discord.mend();
    link.recovers(&discord).await;
}

#[tokio::test]
async fn a_thread_on_an_old_mention_does_not_mention_the_bot_again() {
    let (discord, rest) = connect();
    let (bot, person) = (discord.add_account("ceo"), discord.owner);
    let old = discord.say(person, discord.general, &format!("<@{bot}> hello")).unwrap();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    discord.start_thread(person, &old).unwrap();
    discord.say(person, discord.general, "afterwards").unwrap();
    assert_eq!(link.message().await.text.unmasked(), "afterwards");
}

#[tokio::test]
async fn a_hello_or_a_ready_that_never_comes_is_not_waited_for_for_ever() {
    for (handshake, event) in [(Handshake::NoHello, "HELLO"), (Handshake::NoReady, "READY")] {
        let (discord, rest) = connect();
        discord.set_handshake(handshake);
        let mut link = Link::open(&discord, &rest, SHORT);
        link.until_lost(&format!("the gateway sent no {event} in 1 s")).await;
        discord.mend();
        link.recovers(&discord).await;
    }
}

#[tokio::test]
async fn a_late_ready_is_taken_since_its_login_is_spent() {
    let (discord, rest) = connect();
    discord.set_handshake(Handshake::SlowReady(SHORT * 2));
    let mut link = Link::open(&discord, &rest, SHORT);
    link.until_lost("the gateway sent no READY in 1 s").await;
    assert_eq!(link.news().await, LinkEvent::Ready { canary: discord.canary });
    assert_eq!(identifies(&discord), 1);
}

#[tokio::test]
async fn a_resumed_that_never_comes_is_not_waited_for_for_ever() {
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, SHORT).await;
    discord.set_handshake(Handshake::NoReady);
    discord.disconnect(discord.canary, Disconnect::Cut);
    link.until_lost("the gateway sent no RESUMED").await;
    discord.mend();
    link.recovers(&discord).await;
}

#[tokio::test]
async fn a_half_open_socket_is_found_by_its_missing_heartbeat_acks() {
    let (discord, rest) = connect();
    discord.set_limits(Limits { heartbeat: SHORT, ..Limits::REHEARSAL });
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    discord.disconnect(discord.canary, Disconnect::HalfOpen);
    link.until_lost("stopped answering heartbeats").await;
    link.until(LinkEvent::Resumed).await;
}

#[tokio::test]
async fn a_huge_frame_ends_the_connection_and_not_the_link() {
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, SHORT * 2).await;
    discord.inject_event("HUGE", &json!("x".repeat(8 << 20)));
    link.until_lost("a frame is larger than 8M").await;
    link.recovers(&discord).await;
}

#[tokio::test]
async fn a_fatal_close_ends_the_link_with_the_cure() {
    let cures = [
        (4004, "Reset Token"),
        (4010, "a bot account of its own"),
        (4011, "a bot account of its own"),
        (4012, "Update botcanary"),
        (4013, "Update botcanary"),
        (4014, "switch on Message Content Intent"),
    ];
    for (code, cure) in cures {
        let (discord, rest) = connect();
        discord.set_handshake(Handshake::RefuseAll(Disconnect::Close(code)));
        let mut link = Link::open(&discord, &rest, HOUR);
        assert!(link.fatal().await.to_string().contains(cure), "close {code}");
        assert!(link.0.recv().await.is_none());
        assert_eq!(identifies(&discord), 1);
    }
}

#[tokio::test]
async fn a_canary_that_keeps_being_restarted_stops_logging_in_before_the_token_is_reset() {
    let (discord, rest) = connect();
    discord.set_limits(Limits { identifies: 10, ..Limits::REHEARSAL });
    for _ in 0..5 {
        Link::ready(&discord, &rest, HOUR).await;
    }
    Link::open(&discord, &rest, HOUR).until_lost("only 5 of the day's 10 logins are left").await;
    assert_eq!(identifies(&discord), 5);
}

#[tokio::test]
async fn a_panic_in_the_connection_is_a_lost_link_like_any_other() {
    struct PanicsAtAnUnreadableEvent;
    impl<S: tracing::Subscriber> Layer<S> for PanicsAtAnUnreadableEvent {
        fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
            assert!(!event.metadata().target().ends_with("gateway::decode"), "a planted bug");
        }
    }
    let bug = tracing_subscriber::registry().with(PanicsAtAnUnreadableEvent);
    let _planted = tracing::subscriber::set_default(bug);
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    discord.inject_event("MESSAGE_CREATE", &json!([]));
    link.until_lost("a bug in botcanary").await;
    link.recovers(&discord).await;
}

#[tokio::test]
async fn a_reader_that_stalls_is_told_that_it_missed_events() {
    struct NotesDropping(Arc<Notify>);
    impl<S: tracing::Subscriber> Layer<S> for NotesDropping {
        fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
            if event.metadata().target().ends_with("gateway::outbox") {
                self.0.notify_one();
            }
        }
    }
    let dropping = Arc::new(Notify::new());
    let log = tracing_subscriber::registry().with(NotesDropping(Arc::clone(&dropping)));
    let _log = tracing::subscriber::set_default(log);
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    for _ in 0..=link.0.max_capacity() {
        discord.start_typing(discord.owner, discord.general).unwrap();
    }
    tokio::time::timeout(PATIENCE, dropping.notified()).await.expect("no event was dropped");
    assert_eq!(link.news().await, LinkEvent::Overflow);
    discord.say(discord.owner, discord.general, "afterwards").unwrap();
    assert_eq!(link.message().await.text.unmasked(), "afterwards");
}

#[tokio::test]
async fn an_answer_that_is_only_a_picture_is_heard_as_media() {
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    let bot = discord.add_bot("ceo");
    for shape in [Shape::Plain, Shape::Embed, Shape::Components] {
        bot.set(Behaviour::Picture).set_shape(shape);
        rest.mention(&mention(&discord, bot.id)).await.unwrap();
        assert!(!link.message().await.has_media);
        let answer = link.message().await;
        assert_eq!((answer.author, answer.text.unmasked(), answer.has_media), (bot.id, "", true));
    }
}

#[tokio::test]
async fn a_deleted_draft_and_each_message_of_a_purge_are_heard_to_be_deleted() {
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    let bot = discord.add_bot("ceo");
    bot.set(Behaviour::DeletesDraft);
    rest.mention(&mention(&discord, bot.id)).await.unwrap();
    link.message().await;
    let draft = link.message().await;
    assert_eq!(draft.text.unmasked(), "K7Q4XD");
    assert_eq!(link.deletion().await, (discord.probes, draft.id));

    let ids = ["one", "two"].map(|text| bot.say(discord.general, text).unwrap().id);
    discord.delete_in_bulk(discord.general, &ids).unwrap();
    for id in ids {
        assert_eq!(link.deletion().await, (discord.general, id));
    }
}

#[tokio::test]
async fn every_shape_of_answer_is_heard_and_a_thread_notice_is_not() {
    let (discord, rest) = connect();
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    let bot = discord.add_bot("ceo");
    for shape in Shape::ALL {
        bot.set_shape(shape);
        let probe = mention(&discord, bot.id);
        let id = rest.mention(&probe).await.unwrap();
        let echo = link.message().await;
        assert_eq!((echo.id, echo.nonce, echo.mentions), (id, Some(probe.nonce), vec![bot.id]));

        let answer = loop {
            let message = link.message().await;
            assert!(
                message.author != bot.id || !message.text.unmasked().contains("K7Q-4XD"),
                "a notice"
            );
            if message.text.unmasked().contains("K7Q4XD") {
                break message;
            }
        };
        assert_eq!((answer.author, answer.automated), (bot.id, true));
        assert_eq!(
            answer.parent,
            matches!(shape, Shape::Thread | Shape::OwnThread).then_some(discord.probes)
        );
        assert_eq!(answer.edited.is_some(), shape == Shape::Edits);
    }
}

#[tokio::test]
async fn typing_and_reactions_are_receipts_and_a_managed_role_stands_for_its_bot() {
    let (discord, rest) = connect();
    let early = discord.add_account("early");
    let mut link = Link::ready(&discord, &rest, HOUR).await;
    let (late, channel) = (discord.add_account("late"), discord.general);
    let [one, other] = [early, late].map(|bot| discord.managed_role(bot).unwrap());
    let asked = discord.say(discord.owner, channel, &format!("<@&{one}> <@&{other}>")).unwrap();
    let heard = link.message().await;
    assert_eq!((heard.mentions, heard.automated), (vec![early, late], false));

    discord.start_typing(late, channel).unwrap();
    discord.react(late, &asked, "👀").unwrap();
    for message in [None, Some(asked.id)] {
        let receipt =
            link.event(|it| if let LinkEvent::Receipt(it) = it { Some(it) } else { None });
        assert_eq!(
            receipt.await,
            Receipt {
                user: late,
                channel,
                thread_of: Some(MessageId(channel.0)),
                message,
                is_pong: false
            }
        );
    }
}
