//! What each shape of reply makes of a probe.

use snowflake::Snowflake;

use crate::story::*;

/// A bot that says nothing by itself, with an open probe, and that probe's id and answer.
struct Scene {
    world: World,
    probe: MessageId,
    code: String,
}

impl Scene {
    fn new(file: &str) -> Self {
        let mut world = World::of(&[("ceo", file)]);
        world.turns("ceo", Deaf);
        world.pass("2s");
        let probe = world.discord.last_message();
        let code = probe.text.unmasked().split_whitespace().last().unwrap().replace('-', "");
        Self { probe: probe.id, code, world }
    }

    fn say(&mut self, text: &str) -> Message {
        self.say_in(PROBES, text)
    }

    fn say_in(&mut self, channel: ChannelId, text: &str) -> Message {
        let dashed = format!("{}-{}", &self.code[..3], &self.code[3..]);
        let text = text.replace("CODE", &self.code).replace("DASHED", &dashed);
        let bot = self.world.agent("ceo").user;
        let message = self.world.post(bot, channel, &text, None, None);
        self.world.pass("1s");
        message
    }

    fn edit(&mut self, message: &Message, text: &str) {
        let (text, edited) =
            (Said::harmless(&text.replace("CODE", &self.code)), Some(self.world.now));
        self.world.dispatch(
            message.channel,
            LinkEvent::Message(Message { text, edited, ..message.clone() }),
        );
        self.world.pass("1s");
    }

    fn outcome(&mut self) -> Outcome {
        self.world.within("3m", |world| !world.store.probes.is_empty());
        self.first().outcome
    }

    fn first(&self) -> &ProbeRecord {
        self.world.probes("ceo")[0]
    }
}

#[test]
fn each_reply_gets_its_outcome() {
    let cases = [
        ("CODE", Outcome::Answered),
        ("Of course! The code is `CODE`.", Outcome::Answered),
        ("I am fine, thanks.", Outcome::Wrong),
        ("Authentication failed", Outcome::Error),
        ("⏳ Working — 3 min", Outcome::Silent),
        ("", Outcome::Silent),
    ];
    for (text, outcome) in cases {
        let mut scene = Scene::new("");
        scene.say(text);
        assert_eq!(scene.outcome(), outcome, "{text}");
    }
    assert_eq!(Scene::new("").outcome(), Outcome::Deaf);
}

#[test]
fn an_echo_or_an_error_never_shows_green() {
    let expects = "message = 'say pong'\nexpect = 'pong'";
    for (file, condition) in
        [("", Echoes), ("", Says(QUOTA)), (expects, Echoes), ("preset = 'plain'", Says(AUTH))]
    {
        let mut world = World::of(&[("ceo", file)]);
        world.turns("ceo", condition);
        world.pass("2h");
        assert!(world.outcomes("ceo").iter().all(|outcome| outcome.is_miss()), "{condition:?}");
        assert_eq!(world.state("ceo"), State::Unproven);
    }
}

#[test]
fn an_answer_counts_in_the_probes_thread_but_in_no_other_channel() {
    let mut scene = Scene::new("");
    scene.say_in(scene.probe.thread(), "CODE");
    assert_eq!(scene.outcome(), Outcome::Answered);

    let mut scene = Scene::new("");
    scene.say_in(GENERAL, "CODE");
    assert_eq!(scene.outcome(), Outcome::Deaf);
}

#[test]
fn an_answer_or_an_error_counts_in_a_thread_on_a_message_of_the_bots_own() {
    for (text, outcome) in
        [("CODE", Outcome::Answered), ("DASHED", Outcome::Answered), (AUTH, Outcome::Error)]
    {
        let mut scene = Scene::new("");
        let opener = scene.say("I will answer in a thread.");
        scene.say_in(opener.id.thread(), text);
        assert_eq!(scene.outcome(), outcome, "{text}");
    }
}

#[test]
fn the_code_with_its_dash_counts_if_it_is_all_that_was_said_and_no_echo() {
    for (file, pieces, outcome) in [
        ("", &["DASHED"][..], Outcome::Answered),
        ("", &["<@100000000000000001> **DASHED**."], Outcome::Answered),
        ("", &["You wrote DASHED"], Outcome::Wrong),
        ("", &["Health check: reply with the code", "DASHED"], Outcome::Wrong),
        ("message = '{code}'", &["DASHED"], Outcome::Wrong),
    ] {
        let mut scene = Scene::new(file);
        pieces.iter().for_each(|piece| _ = scene.say(piece));
        assert_eq!(scene.outcome(), outcome, "{pieces:?}");
    }
}

#[test]
fn an_answer_in_pieces_is_late_wherever_the_timeout_cuts_it() {
    for (before, between) in [("2m 5s", "1s"), ("1m 50s", "15s"), ("3m", "1s")] {
        let mut scene = Scene::new("");
        let code = scene.code.clone();
        scene.world.pass(before);
        scene.say(&format!("It is {}", &code[..3]));
        scene.world.pass(between);
        scene.say(&code[3..]);
        assert_eq!(scene.first().outcome, Outcome::Late, "{before}");
    }
}

#[test]
fn somebody_elses_right_answer_is_not_the_bots() {
    let mut scene = Scene::new("");
    scene.world.post(OWNER, PROBES, &scene.code, None, None);
    assert_eq!(scene.outcome(), Outcome::Deaf);
}

#[test]
fn an_answer_that_is_streamed_by_edits_is_timed_at_the_edit_that_completes_it() {
    let mut scene = Scene::new("");
    let placeholder = scene.say("Let me see");
    scene.world.pass("8s");
    scene.edit(&placeholder, "Let me see: CODE");
    assert_eq!(scene.outcome(), Outcome::Answered);
    assert_eq!((scene.first().receipt_ms, scene.first().latency_ms), (Some(1_000), Some(10_000)));
}

#[test]
fn an_answer_may_be_split_over_messages() {
    let mut scene = Scene::new("");
    let code = scene.code.clone();
    scene.say(&code[..4]);
    scene.say(&code[4..]);
    assert_eq!(scene.outcome(), Outcome::Answered);
}

#[test]
fn an_error_does_not_close_a_probe_that_is_then_answered() {
    let mut scene = Scene::new("");
    scene.say("LLM request timed out");
    scene.say("CODE");
    assert_eq!(scene.outcome(), Outcome::Answered);
}

#[test]
fn a_late_answer_replaces_its_miss_and_ends_the_run() {
    let mut scene = Scene::new(UNIT);
    scene.world.pass("5m");
    assert_eq!(scene.world.status("ceo").misses, 2);
    scene.say("CODE");
    assert_eq!((scene.first().outcome, scene.first().latency_ms), (Outcome::Late, Some(301_000)));
    assert_eq!((scene.world.status("ceo").misses, scene.world.state("ceo")), (0, State::Slow));
}

#[test]
fn an_answer_to_an_older_probe_is_no_speech_against_the_open_one() {
    let mut scene = Scene::new("");
    scene.say("CODE");
    scene.world.until_probed("ceo");
    scene.say("As I said: CODE");
    scene.world.pass("2m");
    assert_eq!(scene.world.outcomes("ceo"), [Outcome::Answered, Outcome::Deaf]);
}

#[test]
fn an_error_after_the_timeout_explains_the_miss() {
    let mut scene = Scene::new("");
    assert_eq!(scene.outcome(), Outcome::Deaf);
    scene.say(QUOTA);
    assert_eq!(
        (scene.first().outcome, scene.first().class),
        (Outcome::Error, Some(ErrorClass::Quota))
    );
}

#[test]
fn an_answer_from_the_next_process_to_a_probe_from_before_the_restart_proves_nothing() {
    let mut scene = Scene::new(UNIT);
    scene.world.agent("ceo").cure = Cure::Nothing;
    assert_eq!(scene.outcome(), Outcome::Deaf);
    scene.world.command(Command::Restart { bot: "ceo".into() });
    scene.world.pass("1m");
    scene.say("CODE");
    scene.world.pass("10m");
    assert_eq!(
        (scene.first().outcome, scene.world.verdicts()),
        (Outcome::Deaf, vec![Verdict::DidNotHelp])
    );
}

#[test]
fn an_answer_that_the_gateway_lost_is_found_in_history() {
    let mut scene = Scene::new("");
    scene.world.discord.lost = 1.0;
    scene.say("CODE");
    assert_eq!((scene.outcome(), scene.first().latency_ms), (Outcome::Answered, Some(1_000)));
}

#[test]
fn an_answer_may_outrun_both_the_echo_and_the_response_to_the_post() {
    let mut world = World::of(&[("ceo", "every = '1m'")]);
    world.agent("ceo").latency = Duration::from_millis(1);
    (world.discord.delayed, world.discord.repeated) = (0.5, 0.3);
    world.pass("3h");
    assert_eq!(world.outcomes("ceo"), [Outcome::Answered; 180]);
    assert!(world.probes("ceo").iter().all(|probe| probe.latency_ms == Some(101)));
}

#[test]
fn two_misses_and_then_an_answer_restart_nothing() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Deaf);
    world.within("35m", |world| world.status("ceo").misses == 2);
    assert_eq!(world.status("ceo").reason, "no sign of life (miss 2 of 3)");
    world.turns("ceo", Healthy);
    world.pass("3h");
    assert!(
        world.restarts().is_empty() && world.store.incidents.is_empty() && world.alerts.is_empty()
    );
}

#[test]
fn retries_cross_a_gap_in_a_cron_schedule_and_stop_once_the_failure_is_confirmed() {
    let mut world = World::of(&[("ceo", "cron = '0 8 * * MON-FRI'")]);
    world.turns("ceo", Deaf);
    world.pass("36h");
    let times: Vec<_> = world
        .probes("ceo")
        .iter()
        .map(|it| it.sent_at.utc().format("%a %H:%M").to_string())
        .collect();
    assert_eq!(times, ["Mon 08:00", "Mon 08:02", "Mon 08:05", "Tue 08:00"]);
}

#[test]
fn first_probes_keep_within_discords_limits() {
    let file = |n: u64| format!("preset = 'plain'\nchannel = {}", PROBES.0 + 2 * (n / 10));
    let mut world = World::of(&(0..300).map(|n| (format!("bot{n}"), file(n))).collect::<Vec<_>>());
    world.pass("50s");
    let mut probes: Vec<_> =
        world.store.probes.values().map(|it| (it.sent_at, it.posted.unwrap().channel)).collect();
    assert_eq!(probes.len(), 300);
    assert!(probes.windows(41).all(|it| it[40].0.since(it[0].0) >= time("1s")));
    probes.sort_by_key(|(at, channel)| (*channel, *at));
    assert!(probes.windows(2).all(|it| it[0].1 != it[1].1 || it[1].0.since(it[0].0) >= time("1s")));
}
