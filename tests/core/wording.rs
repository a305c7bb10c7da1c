//! Wording is a hint, never the proof: these bots' presets know no pattern at all.

use std::sync::Arc;

use crate::story::*;

const CAP: &str = "This plan's usage cap is used up. Back in 35 min.";
const PASSIVE: &str = "passive = true\n[restart]\nsystemd = 'NAME'";

/// A proven bot of which no text is known.
fn unknown(file: &str) -> World {
    let mut settings = settings("", &[("ceo", file)]);
    Arc::make_mut(&mut settings.bots[0]).patterns.clear();
    let mut world = World::new(settings, 1);
    world.start_canary();
    world.pass("10s");
    world.owner_mentions("ceo", GENERAL);
    world.pass("1m");
    assert!(world.all_healthy());
    world
}

fn turned(file: &str, condition: Condition) -> World {
    let mut world = unknown(file);
    world.turns("ceo", condition);
    world
}

fn people_ask(world: &mut World, times: u32) {
    for _ in 0..times {
        world.owner_mentions("ceo", GENERAL);
        world.pass("3m");
    }
}

#[test]
fn a_canned_reply_is_silence_so_it_gets_patience_and_then_a_restart() {
    for text in [
        "⌛ On it, # min so far",
        "Pondering",
        "502",
        "Oops: ModuleNotFoundError (ref #f3)",
        "Einen Moment, läuft seit # Minuten",
        "处理中（#秒）",
        CONTEXT,
    ] {
        let mut world = turned(UNIT, Says(text));
        world.until_held("ceo", GuardName::Patience, "40m");
        assert_eq!(world.outcomes("ceo")[1..], [Outcome::Silent; 3], "{text}");
        assert!(world.status("ceo").reason.starts_with("it gives the same canned reply"));
        world.is_rescued_within("20m");
    }
}

#[test]
fn a_small_model_that_rambles_in_the_same_way_each_time_is_not_restarted() {
    for text in ["This is a health check.", "0#-06-26-06-02-08-00-", "F56666"] {
        let mut world = turned(UNIT, Says(text));
        world.pass("1d");
        assert_eq!((world.incident().cause, world.verdicts()), (Cause::Wrong, vec![]), "{text}");
    }
}

#[test]
fn a_canned_reply_that_survives_its_restart_pages_and_gets_no_other() {
    let mut world = turned(UNIT, Says("Oops (ref #)"));
    world.agent("ceo").cure = Cure::Nothing;
    world.pass("2d");
    assert_eq!(world.verdicts(), [Verdict::DidNotHelp]);
    assert_eq!(world.page_kinds(), [AlertKind::DidNotHelp]);
    assert!(world.pages()[0].doing.contains("not restart it for that again"));

    world.turns("ceo", Deaf);
    world.until_restart("3h");
}

#[test]
fn fresh_is_still_tried_on_a_canned_reply_that_survives_a_restart() {
    let mut world = turned(&format!("{UNIT}fresh = ['true']"), Says("Oops (ref #)"));
    world.agent("ceo").cure = Cure::Fresh;
    world.pass("5h");
    assert_eq!(world.verdicts(), [Verdict::DidNotHelp, Verdict::Helped]);
}

#[test]
fn a_canned_reply_about_a_limit_or_a_login_pages_once_however_late_it_comes() {
    for (text, cause, latency) in [
        (CAP, Cause::Quota, "5s"),
        (QUOTA, Cause::Quota, "130s"),
        ("Dein Guthaben ist aufgebraucht (#)", Cause::Quota, "160s"),
        ("Veuillez vous reconnecter.", Cause::Auth, "5s"),
    ] {
        let mut world = turned(UNIT, Says(text));
        world.agent("ceo").latency = time(latency);
        world.pass("65m");
        assert_eq!((world.incident().cause, world.state("ceo")), (cause, State::Erroring));
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
    }
}

#[test]
fn free_speech_and_an_echo_stay_wrong_even_if_one_miss_confirms() {
    for file in [UNIT.to_owned(), format!("failures = 1\n{UNIT}")] {
        for condition in [Says("I hit my limit, tra~"), Echoes] {
            let mut world = turned(&file, condition);
            world.pass("1d");
            assert!(world.outcomes("ceo")[1..].iter().all(|it| *it == Outcome::Wrong));
            assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
        }
    }
    turned(&format!("failures = 1\n{UNIT}"), Says("Pondering")).is_rescued_within("1h");
}

#[test]
fn a_file_that_asks_for_a_restart_on_wrong_gets_it_without_patience() {
    for text in ["Pondering", "Tra~"] {
        let mut world = turned(&format!("{UNIT}on = ['wrong']"), Says(text));
        assert!(world.until_restart("1h") < time("37m"), "{text}");
    }
}

#[test]
fn a_canned_reply_to_people_is_no_work_and_no_answer() {
    let mut world = turned(UNIT, Says("⌛ On it, # min so far"));
    world.every("1m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.within("150m", |world| world.verdicts() == [Verdict::Helped]);
    assert_eq!(world.page_kinds(), []);
}

#[test]
fn an_agent_that_talks_about_an_error_is_working() {
    let mut world = World::proven(&[("ceo", format!("preset = 'openclaw'\n{UNIT}"))]);
    world.works("ceo", "90m", true, false);
    world.every("2m", |world| {
        if world.agents[0].is_working() {
            world.says(0, GENERAL, "The Context overflow case has a test now");
        }
    });
    world.pass("80m");
    assert_eq!(world.state("ceo"), State::Busy);
    world.pass("1h");
    assert_eq!((world.verdicts(), world.alert_kinds()), (vec![], vec![]));
}

#[test]
fn an_error_to_people_sends_a_probe_at_once_and_stands_in_for_none() {
    let mut world = turned(UNIT, Says("LLM call failed: RateLimitError"));
    world.owner_mentions("ceo", GENERAL);
    world.pass("3m");
    assert_eq!(world.probes("ceo").last().unwrap().purpose, Purpose::Symptom);

    let mut world = unknown(UNIT);
    world.every("1m", |world| _ = world.says(0, GENERAL, "Two tests still fail."));
    world.pass("5h");
    assert!((10..=12).contains(&world.probes("ceo").len()), "{}", world.probes("ceo").len());
}

#[test]
fn an_error_that_one_mention_after_another_gets_holds_no_restart() {
    let mut world = turned(UNIT, Deaf);
    world.every("1m", |world| {
        world.owner_mentions("ceo", GENERAL);
        world.after(time("5s"), |world| _ = world.says(0, GENERAL, "Something went wrong."));
    });
    assert!(world.until_restart("1h") < time("10m"));
}

#[test]
fn a_passive_bot_fails_on_an_error_that_it_repeats() {
    let mut world = turned(PASSIVE, Says("This plan's usage cap is used up. Back in # days."));
    people_ask(&mut world, 3);
    assert_eq!((world.state("ceo"), world.incident().cause), (State::Erroring, Cause::Quota));
    people_ask(&mut world, 20);
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
    assert!(world.probes("ceo").iter().all(|probe| probe.detail.is_none()));
}

#[test]
fn a_passive_bot_fails_on_an_error_that_it_gives_to_newcomers_only() {
    let mut world = turned(PASSIVE, Says(CAP));
    for person in 1..=4 {
        let bot = world.agent("ceo").user;
        world.post(UserId(OWNER.0 + person), GENERAL, "hello", Some(bot), None);
        world.pass("3m");
    }
    assert_eq!(world.state("ceo"), State::Erroring);
}

#[test]
fn a_passive_bot_that_explains_an_error_or_repeats_a_greeting_is_healthy() {
    for text in ["`Context length exceeded` means tra~", "Hello!"] {
        let mut world = World::of(&[("ceo", PASSIVE)]);
        world.pass("10s");
        people_ask(&mut world, 1);
        world.turns("ceo", Says(text));
        people_ask(&mut world, 10);
        assert_eq!(world.outcomes("ceo"), [Outcome::Answered; 11], "{text}");
    }
}

#[test]
fn a_plain_bot_fails_when_its_usual_reply_gives_way_to_an_error() {
    for (text, state) in [
        ("Something broke while I ran that command", State::Erroring),
        ("Es ist ein Fehler aufgetreten (#)", State::Erroring),
        ("Pong! # ms", State::Healthy),
    ] {
        let mut world = turned("preset = 'plain'", Says(text));
        world.pass("5m");
        world.kill_canary();
        world.start_canary();
        world.pass("10m");
        assert_eq!(world.state("ceo"), state, "{text}");
    }
}

#[test]
fn a_plain_bot_whose_usual_reply_is_an_error_is_healthy() {
    let mut world = World::of(&[("ceo", "preset = 'plain'")]);
    world.turns("ceo", Says("Error: unknown command"));
    world.pass("1h");
    assert!(world.outcomes("ceo").iter().all(|outcome| *outcome == Outcome::Answered));
    assert!(world.all_healthy());
}
