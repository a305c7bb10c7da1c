//! What survives a crash of the canary, a reload, a broken store and a wrong clock.

use crate::story::*;

fn crash(world: &mut World) {
    world.kill_canary();
    world.pass("5s");
    world.start_canary();
}

#[test]
fn an_open_incident_keeps_its_deadline_and_needs_new_misses() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Silent);
    world.until_held("ceo", GuardName::Patience, "40m");
    let before = world.incident().clone();
    crash(&mut world);
    world.until_restart("15m");
    assert_eq!(world.incident().id, before.id);
    assert!(about(world.now.since(before.started_at), "20m"));
}

#[test]
fn a_pause_and_the_proof_that_it_has_answered_survive() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.pause("ceo", "1h");
    world.turns("ceo", Deaf);
    crash(&mut world);
    assert!(world.until_restart("70m") > time("1h"));
}

#[test]
fn no_page_is_sent_twice() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Says(AUTH));
    world.every("1h", crash);
    world.pass("12h");
    assert_eq!(world.page_kinds(), [AlertKind::Cause]);
}

#[test]
fn a_crash_at_any_moment_of_a_rescue_leaves_it_one_restart_with_a_verdict() {
    for seconds in (0..600).step_by(7) {
        let mut world = World::proven(&[("ceo", UNIT)]);
        world.unit("ceo").stop_takes = time("1m");
        world.turns("ceo", Deaf);
        world.pass("29m");
        world.run(Duration::from_secs(seconds));
        crash(&mut world);
        world.pass("30m");
        assert_eq!(
            (world.verdicts(), world.incident().phase),
            (vec![Verdict::Helped], Phase::Rescued),
            "at {seconds} s"
        );
        assert_eq!(world.store.starts, [], "at {seconds} s");
    }
}

#[test]
fn a_grace_that_the_canary_could_not_watch_blames_no_restart() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.unit("ceo").start_takes = time("4m");
    world.turns("ceo", Deaf);
    world.until_restart("40m");
    world.pass("170s");
    world.discord_outage(time("1h"));
    world.pass("2h");
    assert_eq!(world.verdicts(), [Verdict::Helped]);
}

#[test]
fn a_store_that_cannot_be_written_pages_and_restarts_nothing_until_it_can() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}budget = 1"))]);
    world.store.full = true;
    world.turns("ceo", Deaf);
    world.pass("5h");
    assert_eq!((world.units[0].run, world.page_kinds()), (1, vec![AlertKind::Store]));
    world.store.full = false;
    world.within("40m", World::all_healthy);
    assert_eq!(world.incident().phase, Phase::Rescued);
}

#[test]
fn a_clock_jump_neither_refills_the_budget_nor_stretches_a_wait() {
    for jump in [3 * 86_400_000, -3 * 86_400_000] {
        let mut world = World::proven(&[("ceo", format!("{UNIT}budget = 1"))]);
        world.turns("ceo", Deaf);
        world.until_restart("40m");
        world.pass("1h");
        world.set_clock(jump);
        world.turns("ceo", Deaf);
        assert!(about(world.until_restart("24h"), "23h"));
    }
}

#[test]
fn a_clock_set_back_in_a_grace_does_not_pass_old_misses_off_as_the_verdict() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.unit("ceo").start_takes = time("4m");
    world.turns("ceo", Deaf);
    world.until_restart("40m");
    world.pass("170s");
    world.set_clock(-86_400_000);
    world.is_rescued_within("10m");
}

#[test]
fn a_clock_set_back_while_the_restart_runs_does_not_stretch_the_grace() {
    let mut world = zombie("[restart]\ncommand = ['restart-ceo']", Deaf);
    world.until_restart("40m");
    world.set_clock(-86_400_000);
    world.pass("2h");
    world.turns("ceo", Deaf);
    world.until_restart("40m");
}

#[test]
fn a_clock_that_leaps_and_is_corrected_leaves_a_restart_on_record_at_its_true_time() {
    let mut world = zombie(UNIT, Deaf);
    world.until_restart("40m");
    let started_at = world.restarts()[0].started_at;
    for step in [86_400_000, -86_400_000] {
        world.set_clock(step);
        world.pass("10s");
    }
    world.pass("10m");
    assert_eq!(world.restarts()[0].started_at, started_at);
}

#[test]
fn a_reload_keeps_incidents_and_budgets_and_closes_those_of_bots_that_are_gone() {
    let file = format!("{UNIT}budget = 1");
    let mut world = World::proven(&[("ceo", &file), ("ops", &file)]);
    for _ in 0..2 {
        world.all_turn(Deaf, Cure::Restart);
        world.pass("2h");
    }
    let incident = world.status("ceo").incident;
    world.reload(settings("", &[("ceo", format!("every = '10m'\n{file}"))]));
    world.pass("1h");
    assert_eq!(
        (world.status("ceo").incident, world.status("ceo").guard),
        (incident, Some(GuardName::Budget))
    );
    assert!(
        world
            .store
            .incidents
            .values()
            .any(|it| it.bot.as_str() == "ops" && it.phase == Phase::Dropped)
    );

    world.reload(settings("", &[("ceo", &file), ("ops", &file)]));
    world.until_held("ops", GuardName::Budget, "10m");
}

#[test]
fn a_bot_that_moves_to_another_channel_must_prove_itself_there() {
    let mut world = zombie(UNIT, Deaf);
    world.reload(settings("", &[("ceo", format!("channel = {GENERAL}\n{UNIT}"))]));
    world.pass("3h");
    assert_eq!((world.verdicts(), world.state("ceo")), (vec![], State::Unproven));
}
