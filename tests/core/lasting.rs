//! Every lasting fault pages once, and none pages twice.

use crate::story::*;

#[test]
fn a_bot_that_is_one_message_behind_pages_once_and_is_probed_on_schedule() {
    let mut world = zombie(UNIT, Behind);
    world.within("90m", |world| !world.pages().is_empty());
    let before = world.probes("ceo").len();
    world.pass("10h");
    assert_eq!(world.probes("ceo").len() - before, 20);
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Behind]));

    world.turns("ceo", Deaf);
    world.until_restart("2h");
}

#[test]
fn a_bot_that_is_only_slow_is_probed_on_schedule_and_pages_nobody() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.agent("ceo").latency = time("3m");
    world.pass("10h");
    assert!(world.probes("ceo").len() < 26, "{}", world.probes("ceo").len());
    assert_eq!(world.page_kinds(), []);
}

fn swing(world: &mut World, times: u32) {
    for _ in 0..times {
        world.turns("ceo", Says(QUOTA));
        world.pass("50m");
        world.turns("ceo", Healthy);
        world.pass("40m");
    }
}

#[test]
fn a_bot_that_flaps_pages_once_and_is_said_to_flap() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    swing(&mut world, 4);
    assert_eq!(world.store.incidents.len(), 4);
    assert_eq!(world.alert_kinds(), [AlertKind::Cause, AlertKind::Flapping]);
    assert_eq!(world.page_kinds(), [AlertKind::Cause]);
}

#[test]
fn flapping_hides_neither_a_spell_that_lasts_nor_another_trouble() {
    for (text, length) in [(QUOTA, "3h"), (AUTH, "40m")] {
        let mut world = World::proven(&[("ceo", UNIT)]);
        swing(&mut world, 2);
        world.turns("ceo", Says(text));
        world.pass(length);
        assert_eq!(world.page_kinds(), [AlertKind::Cause; 2], "{text}");
    }
}

#[test]
fn a_quota_error_protects_a_bot_only_until_the_time_that_it_names() {
    for text in ["Usage cap reached. Back in 3 hours.", "Limit reached, resets 3:30am (UTC)"] {
        let mut world = zombie(UNIT, Says(text));
        let took = world.until_restart("5h");
        assert!((time("210m")..time("225m")).contains(&took), "{text}: {took:?}");
        assert!(world.restarts()[0].reason.ends_with("though that should be over by now."));
        world.pass("1h");
        assert_eq!(world.verdicts(), [Verdict::Helped]);
    }
}

#[test]
fn a_quota_error_that_outlasts_that_restart_is_real_and_pages_no_more() {
    let mut world = zombie(UNIT, Says("This plan's usage cap is used up. Back in 35 min."));
    world.agent("ceo").cure = Cure::Nothing;
    world.pass("2d");
    assert_eq!(world.verdicts(), [Verdict::DidNotHelp]);
    assert_eq!(world.page_kinds(), [AlertKind::Cause]);
}

#[test]
fn a_report_of_quota_lapses_at_the_time_that_it_names() {
    let mut world = zombie(WITH_REPORT, Silent);
    world.unit("ceo").report = Some(("quota resets 2am", world.now));
    let took = world.until_restart("3h");
    assert!((time("2h")..time("130m")).contains(&took), "{took:?}");
}

#[test]
fn a_quota_error_lapses_once_those_that_ran_out_with_it_are_served_again() {
    let mut world = World::fleet(3, UNIT);
    world.turns("bot2", Says(QUOTA));
    world.pass("5h");
    ["bot0", "bot1"].into_iter().for_each(|name| world.turns(name, Says(QUOTA)));
    world.pass("5h");
    assert_eq!(world.verdicts(), []);
    world.turns("bot0", Healthy);
    world.pass("5h");
    let restarted: Vec<_> = world.restarts().iter().map(|it| it.bots[0].to_string()).collect();
    assert_eq!(restarted, ["bot1"]);
}

fn restart_canary(world: &mut World, away: &str) {
    world.kill_canary();
    world.pass(away);
    world.start_canary();
}

#[test]
fn a_run_of_misses_outlives_a_canary_that_keeps_being_restarted() {
    let mut world = zombie(UNIT, Deaf);
    for _ in 0..4 {
        restart_canary(&mut world, "5s");
        world.pass("140s");
    }
    assert_eq!(world.restarts().len(), 1);
}

#[test]
fn a_run_of_misses_from_long_ago_counts_for_nothing() {
    let mut world = zombie(UNIT, Deaf);
    world.within("40m", |world| world.status("ceo").misses == 2);
    restart_canary(&mut world, "15m");
    world.pass("130s");
    assert_eq!((world.status("ceo").misses, world.verdicts()), (1, vec![]));
}

#[test]
fn a_void_probe_is_followed_by_another_once_its_cause_has_ended() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    let bot = world.agent("ceo").user;
    world.discord.barred.push(bot);
    world.within("35m", |world| world.outcomes("ceo").contains(&Outcome::Void));
    world.discord.barred.clear();
    world.within("1m", World::all_healthy);
    assert_eq!(world.alert_kinds(), []);
}
