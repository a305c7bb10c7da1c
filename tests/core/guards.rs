//! Each guard: when it objects, and how its objection ends. The fleet guard has a file of its own.

use crate::story::*;

// Paused.

#[test]
fn a_pause_in_an_incident_holds_the_restart_until_the_moment_that_it_ends() {
    let mut world = zombie(UNIT, Silent);
    world.until_held("ceo", GuardName::Patience, "40m");
    world.pause("ceo", "1h");
    assert!(about(world.until_restart("2h"), "1h"));
}

#[test]
fn a_pause_of_one_bot_protects_its_whole_service() {
    let shared = "[restart]\nsystemd = 'gateway'";
    let mut world = World::proven(&[("a", shared), ("b", shared)]);
    world.pause("a", "3h");
    world.turns("b", Deaf);
    world.until_held("b", GuardName::Paused, "40m");
    world.ask(Command::Resume { whom: Whom::Bot("a".into()) });
    assert!(about(world.until_restart("5m"), "2m"));
}

#[test]
fn a_maintenance_window_costs_no_probes_and_is_followed_by_one() {
    let mut world =
        zombie(format!("maintenance = [{{ cron = '10 0 * * MON', for = '2h' }}]\n{UNIT}"), Deaf);
    world.pass("2h 8m");
    assert_eq!((world.state("ceo"), world.probes("ceo").len()), (State::Paused, 1));
    assert!(about(world.until_restart("9m"), "8m"));
}

// Cause.

#[test]
fn one_miss_of_the_last_three_that_no_restart_mends_is_enough_to_object() {
    let mut world = zombie(UNIT, Says(QUOTA));
    world.within("35m", |world| world.status("ceo").misses == 1);
    world.turns("ceo", Deaf);
    world.until_held("ceo", GuardName::Cause, "6m");
    assert!(world.until_restart("35m") > time("25m"), "on schedule, once that miss is three back");
}

#[test]
fn a_vague_error_after_a_specific_one_keeps_the_specific_cause() {
    let mut world = zombie(UNIT, Says(AUTH));
    world.within("35m", |world| world.status("ceo").misses == 1);
    world.turns("ceo", Says("Something went wrong while processing your request"));
    world.pass("3h");
    assert_eq!((world.incident().cause, world.state("ceo")), (Cause::Auth, State::Erroring));
    assert_eq!(
        world.pages().iter().map(|page| &*page.title).collect::<Vec<_>>(),
        ["ceo is failing: the provider rejects the login"]
    );
}

#[test]
fn a_full_context_is_restarted_only_where_that_clears_it() {
    zombie(UNIT, Says(CONTEXT)).is_rescued_within("40m");

    let mut world = zombie(format!("preset = 'hermes'\n{UNIT}"), Says(CONTEXT));
    world.pass("5h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));

    let mut world = zombie(format!("preset = 'hermes'\n{UNIT}fresh = ['archive']"), Says(CONTEXT));
    world.agent("ceo").cure = Cure::Fresh;
    world.within("3h", |world| world.verdicts() == [Verdict::DidNotHelp, Verdict::Helped]);
}

#[test]
fn a_report_from_before_the_start_or_past_its_ttl_is_ignored() {
    for (report, age) in [("waiting", "2h"), ("working ttl=10m", "0s")] {
        let mut world = zombie(WITH_REPORT, Deaf);
        world.unit("ceo").report = Some((report, world.now - time(age)));
        world.is_rescued_within("40m");
    }
}

// Supervisor.

#[test]
fn a_service_that_somebody_else_has_just_started_gets_its_grace() {
    let mut world = zombie(format!("{UNIT}grace = '20m'"), Deaf);
    world.agent("ceo").cure = Cure::Nothing;
    world.restart_unit(0, false);
    world.until_held("ceo", GuardName::Supervisor, "10m");
    assert_eq!(world.state("ceo"), State::Starting);
    world.until_restart("15m");
    assert!(about(world.now.since(world.store.starts[0].at), "20m"));
}

#[test]
fn a_unit_that_has_crashed_for_good_is_started_again() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.stop_unit(0, ProcessState::Crashed);
    world.is_rescued_within("9m");
}

#[test]
fn a_unit_that_refuses_its_config_is_not_restarted_and_pages_once_with_that_reason() {
    for after_our_restart in [false, true] {
        let mut world = zombie(UNIT, Deaf);
        if after_our_restart {
            world.until_restart("40m");
            world.pass("5s");
        }
        world.stop_unit(0, ProcessState::Misconfigured);
        world.unit("ceo").last_exit = Some("exit 78".to_owned());
        world.pass("24h");
        assert_eq!(world.restarts().len(), usize::from(after_our_restart));
        assert_eq!(world.page_kinds(), [AlertKind::Misconfigured]);
        let page = world.pages()[0];
        assert!(format!("{} {}", page.title, page.text).contains("exit 78"));
    }
}

#[test]
fn a_unit_at_its_start_limit_pages_and_is_tried_again_after_an_hour() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    (0..5).for_each(|_| world.crash_unit(0, "exit 1"));
    world.pass("4s");
    world.stop_unit(0, ProcessState::StartLimit);
    assert!(about(world.until_restart("2h"), "1h"));
    assert_eq!(world.page_kinds(), [AlertKind::CrashLoop]);
}

#[test]
fn a_zombie_whose_run_has_outlived_a_crash_loop_is_restarted() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    for _ in 0..4 {
        world.crash_unit(0, "exit 1");
        world.pass("90s");
    }
    world.ask(Command::Probe { bot: "ceo".into() });
    assert_eq!(
        (world.page_kinds(), world.state("ceo")),
        (vec![AlertKind::CrashLoop], State::Healthy)
    );
    world.turns("ceo", Deaf);
    world.until_restart("38m");
}

#[test]
fn a_bot_that_answered_through_a_crash_loop_pages_once_more_when_it_stops() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.every("10m", |world| world.crash_unit(0, "exit 1"));
    world.pass("2h");
    assert_eq!(world.page_kinds(), [AlertKind::CrashLoop]);
    for _ in 0..3 {
        world.all_turn(Deaf, Cure::Nothing);
        world.pass("1h");
        assert_eq!(world.page_kinds(), [AlertKind::CrashLoop; 2]);
        world.pass("7h");
        world.all_turn(Healthy, Cure::Restart);
        world.pass("1h");
    }
    assert!(world.pages()[1].title.contains("no longer answers"));
    assert_eq!((world.verdicts(), world.pages().len()), (vec![], 2));
}

#[test]
fn starts_in_a_pause_are_no_crash_loop() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.pause("ceo", "20m");
    for _ in 0..6 {
        world.restart_unit(0, false);
        world.pass("3m");
    }
    world.pass("2h");
    assert_eq!((world.alert_kinds(), world.store.starts.len()), (vec![], 6));
}

#[test]
fn our_start_is_ours_though_the_bot_answers_before_the_supervisor_does() {
    let mut world = zombie(UNIT, Deaf);
    world.until_restart("40m");
    world.unit("ceo").unreachable = true;
    world.pass("3m");
    assert_eq!(world.verdicts(), [Verdict::Helped]);
    world.unit("ceo").unreachable = false;
    world.pass("3m");
    assert_eq!(world.status("ceo").other_starts_24h, 0);

    world.restart_unit(0, false);
    world.pass("3m");
    assert_eq!(world.status("ceo").other_starts_24h, 1);
}

#[test]
fn a_supervisor_that_never_finishes_starting_it_pages() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.stop_unit(0, ProcessState::Changing);
    world.pass("5h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Stopped]));
}

// Busy.

#[test]
fn a_report_that_says_working_for_ever_holds_for_max_busy_from_the_first_skipped_probe() {
    let mut world = zombie(WITH_REPORT, Silent);
    world.unit("ceo").report = Some(("working", world.now));
    world.pass("2h 28m");
    assert_eq!((world.state("ceo"), world.probes("ceo").len()), (State::Busy, 1));
    assert!(about(world.until_restart("10m"), "8m"));
}

#[test]
fn a_night_spent_at_a_permission_prompt_uses_up_none_of_max_busy() {
    let mut world = zombie(WITH_REPORT, Silent);
    for (report, lasts) in [("working", "1h"), ("waiting", "10h"), ("working", "90m")] {
        world.unit("ceo").report = Some((report, world.now));
        world.pass(lasts);
    }
    assert_eq!(world.verdicts(), []);
}

#[test]
fn a_bot_that_answers_people_but_not_us_is_restarted_only_once_it_lets_one_down() {
    let mut world = zombie(UNIT, IgnoresBots);
    world.until_probed("ceo");
    world.owner_mentions("ceo", GENERAL);
    world.pass("12h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::IgnoresProbes]));
    world.turns("ceo", Deaf);
    world.owner_mentions("ceo", GENERAL);
    world.until_restart("35m");
}

#[test]
fn neither_a_stranger_nor_our_own_restart_ends_the_wait_for_a_bot_that_answers_people() {
    let mut world = zombie(UNIT, IgnoresBots);
    world.until_probed("ceo");
    world.owner_mentions("ceo", GENERAL);
    world.pass("1h");
    world.kill_canary();
    world.start_canary();
    world.pass("1m");
    world.agent("ceo").wedged_in = Some(GENERAL);
    world.post(UserId(OWNER.0 + 5), GENERAL, "hey", Some(world.agents[0].user), None);
    world.pass("5h");
    assert_eq!(world.verdicts(), []);
}

// Patience.

#[test]
fn patience_announces_its_deadline_and_keeps_it() {
    let mut world = zombie(UNIT, Silent);
    world.until_held("ceo", GuardName::Patience, "40m");
    let deadline = world.incident().until.unwrap();
    assert_eq!(deadline, world.incident().started_at + time("20m"));
    world.until_restart("20m");
    assert!(world.now >= deadline && world.now < deadline + time("1s"));
    assert_eq!(
        world.probes("ceo").len(),
        1 + 3 + 1,
        "one more probe, timed to end at the deadline"
    );
}

#[test]
fn patience_outlasts_a_cut_even_if_the_bot_then_stops_typing() {
    let mut world = zombie(UNIT, Silent);
    world.until_held("ceo", GuardName::Patience, "40m");
    world.turns("ceo", Deaf);
    world.cut(time("6s"));
    world.until_restart("15m");
    assert!(about(world.now.since(world.incident().started_at), "20m"));
}

#[test]
fn a_report_that_says_idle_needs_no_patience() {
    zombie(WITH_REPORT, Silent).is_rescued_within("37m");
}

#[test]
fn an_agent_that_hangs_in_mid_task_is_probed_when_its_report_lapses_and_has_had_its_patience() {
    let mut world = World::proven(&[("ceo", WITH_REPORT)]);
    world.unit("ceo").report_lapses = true;
    world.works("ceo", "5h", true, false);
    world.pass("30m");
    world.turns("ceo", Silent);
    let took = world.until_restart("24m");
    assert!(took >= time("20m"), "{took:?}");
}

// Backoff, budget and observe.

#[test]
fn the_backoff_resets_after_an_hour_of_health_and_not_before() {
    for (healthy_for, fourth_waits) in [("10m", true), ("2h", false)] {
        let mut world = World::proven(&[("ceo", format!("every = '5m'\n{UNIT}backoff = '1h'"))]);
        for _ in 0..3 {
            world.turns("ceo", Deaf);
            world.until_restart("3h");
            world.within("5m", World::all_healthy);
        }
        world.pass(healthy_for);
        world.turns("ceo", Deaf);
        assert_eq!(world.until_restart("5h") > time("3h"), fourth_waits);
    }
}

#[test]
fn a_spent_budget_pages_and_comes_back_a_day_after_its_oldest_restart() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}budget = 2"))]);
    for _ in 0..2 {
        world.turns("ceo", Deaf);
        world.until_restart("1h");
        world.pass("2h");
    }
    world.turns("ceo", Deaf);
    world.until_restart("24h");
    assert!(about(world.now.since(world.restarts()[0].started_at), "24h"));
    assert_eq!(world.page_kinds(), [AlertKind::Budget]);
}

#[test]
fn without_a_supervisor_or_with_observe_it_pages_that_it_would_restart() {
    for (file, mode) in [("", Mode::Watch), (UNIT, Mode::Observe)] {
        let mut world = World::new(Settings { mode, ..settings("", &[("ceo", file)]) }, 1);
        world.start_canary();
        world.pass("1m");
        world.turns("ceo", Deaf);
        world.pass("24h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::WouldRestart]));
    }
}
