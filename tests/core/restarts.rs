//! A restart, from its order to its verdict.

use crate::story::*;

#[test]
fn a_whole_incident_can_be_rehearsed_in_seconds() {
    let file = "every = '300ms'\ntimeout = '500ms'\nretry = '100ms'\n[restart]\nsystemd = 'ceo'\n\
                grace = '1s'\npatience = '2s'\nbackoff = '100ms'";
    let mut world = World::of(&[("ceo", file)]);
    world.agent("ceo").latency = Duration::from_millis(10);
    (world.unit("ceo").stop_takes, world.unit("ceo").start_takes) =
        (Duration::ZERO, Duration::ZERO);
    world.within("2s", World::all_healthy);
    world.turns("ceo", Silent);
    world.within("5s", |world| world.verdicts() == [Verdict::Helped]);
}

#[test]
fn a_restart_that_fails_pages_and_backs_off() {
    let mut world = zombie(UNIT, Deaf);
    world.unit("ceo").refuses_restarts = true;
    world.pass("2h");
    assert_eq!(
        (world.verdicts(), world.page_kinds()),
        (vec![Verdict::Failed; 4], vec![AlertKind::RestartFailed])
    );
    assert_eq!(world.pages()[0].quote.as_deref(), Some("access denied"));
}

#[test]
fn a_restart_gets_its_verdict_even_if_a_scheduled_probe_is_always_due() {
    let file = format!("every = '1m'\n{UNIT}");
    let mut world =
        World::proven(&[("a", file.replace("NAME", "one")), ("b", file.replace("NAME", "one"))]);
    world.all_turn(Deaf, Cure::Nothing);
    world.within("18m", |world| world.verdicts() == [Verdict::DidNotHelp]);
}

#[test]
fn a_late_answer_in_grace_verifies_the_restart_though_the_next_probe_is_open() {
    let mut world = zombie(UNIT, Deaf);
    world.until_restart("40m");
    world.agent("ceo").latency = time("160s");
    world.within("4m", |world| world.incident().phase == Phase::Rescued);
    assert_eq!(world.verdicts(), [Verdict::Helped]);
}

#[test]
fn after_restart_is_sent_once_the_restart_has_helped_and_only_then() {
    let mut world = zombie(format!("{UNIT}after_restart = 'Read HANDOFF.md.'"), Deaf);
    world.agent("ceo").cure = Cure::Nothing;
    world.within("1h", |world| world.verdicts() == [Verdict::DidNotHelp]);
    assert!(world.store.said.is_empty());
    world.agent("ceo").cure = Cure::Restart;
    world.pass("3h");
    let said: Vec<_> = world.store.said.iter().map(|mention| mention.text.clone()).collect();
    assert_eq!(said, [format!("<@{}> Read HANDOFF.md.", world.agents[0].user)]);
}

#[test]
fn restarts_that_fail_are_counted_apart_and_still_use_up_the_budget() {
    let mut world = zombie(format!("{UNIT}budget = 2"), Deaf);
    world.unit("ceo").refuses_restarts = true;
    world.pass("12h");
    assert_eq!(world.verdicts(), [Verdict::Failed; 2]);
    let status = serde_json::json!(world.status("ceo"));
    assert_eq!((&status["restarts_24h"], &status["failed_restarts_24h"]), (&0.into(), &2.into()));
    assert_eq!(world.status("ceo").guard, Some(GuardName::Budget));
}

/// Kills the canary as it orders a restart, which then never happens.
fn cut_a_restart_short(world: &mut World) {
    world.unit("ceo").refuses_restarts = true;
    world.until_restart("3h");
    world.kill_canary();
    world.unit("ceo").refuses_restarts = false;
    world.start_canary();
}

#[test]
fn a_restart_that_the_canarys_death_cut_short_is_not_blamed_and_is_made_again_without_fresh() {
    for file in [UNIT, "[restart]\ncommand = ['restart-ceo']\n"] {
        let mut world = zombie(format!("{file}fresh = ['archive']"), Deaf);
        cut_a_restart_short(&mut world);
        world.pass("1m");
        assert_eq!(world.incident().phase, Phase::Watching);
        assert!(world.status("ceo").reason.contains("cut short"));
        world.pass("1h");
        assert_eq!(world.verdicts(), [Verdict::Failed, Verdict::Helped]);
        assert!(!world.restarts()[1].fresh);
    }
}

#[test]
fn a_restart_that_was_cut_short_gets_no_credit_for_an_answer() {
    let mut world = zombie(UNIT, Deaf);
    cut_a_restart_short(&mut world);
    world.turns("ceo", Healthy);
    world.pass("1h");
    assert_eq!(
        (world.verdicts(), world.incident().phase),
        (vec![Verdict::Unverified], Phase::Recovered)
    );
    world.restart_unit(0, false);
    world.pass("3m");
    assert_eq!(world.status("ceo").other_starts_24h, 1, "nor for a later start");

    let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '3h'"))]);
    cut_a_restart_short(&mut world);
    world.pass("1h");
    assert_eq!(world.verdicts(), [Verdict::Unverified, Verdict::Helped]);
}

#[test]
fn a_fresh_that_fails_is_on_record_and_is_tried_again_until_it_has_worked_once() {
    let mut world = zombie(format!("{UNIT}fresh = ['archive']"), Deaf);
    (world.agent("ceo").cure, world.unit("ceo").fresh_fails) = (Cure::Fresh, true);
    world.within("3h", |world| world.verdicts() == [Verdict::DidNotHelp; 3]);
    for restart in &world.restarts()[1..] {
        assert!(!restart.fresh && restart.detail.as_ref().unwrap().contains("`fresh` failed"));
    }
    world.unit("ceo").fresh_fails = false;
    world.within("3h", World::all_healthy);
    assert!(world.restarts()[3].fresh);
}
