//! Each guard: when it objects, and how its objection ends.

use crate::story::*;

fn zombie(file: impl AsRef<str>, condition: Condition) -> World {
    let mut world = World::proven(&[("ceo", file)]);
    world.turns("ceo", condition);
    world
}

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
    world.ask(Command::Resume { bot: Some("a".into()) });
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
        ["ceo needs you: its login is not accepted"]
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
fn the_same_cause_pages_again_once_it_has_been_over() {
    let mut world = zombie(UNIT, Says(QUOTA));
    for condition in [Healthy, Says(QUOTA), Healthy] {
        world.pass("50m");
        world.turns("ceo", condition);
    }
    assert_eq!(world.page_kinds(), [AlertKind::Cause; 2]);
}

#[test]
fn a_bot_that_has_been_broken_for_long_hides_no_other_with_its_cause() {
    let mut world = World::fleet(2, UNIT);
    world.turns("bot0", Says(AUTH));
    world.pass("2d");
    world.turns("bot1", Says(AUTH));
    world.pass("2d");
    assert_eq!(world.page_kinds(), [AlertKind::Cause; 2]);
}

#[test]
fn a_report_from_before_the_start_or_past_its_ttl_is_ignored() {
    for (report, age) in [("waiting", "2h"), ("working ttl=10m", "0s")] {
        let mut world = zombie(WITH_REPORT, Deaf);
        world.unit("ceo").report = Some((report, world.now - time(age)));
        world.is_rescued_within("40m");
    }
}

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
fn a_unit_at_its_start_limit_pages_and_is_tried_again_after_an_hour() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    (0..5).for_each(|_| world.crash_unit(0, "exit 1"));
    world.pass("4s");
    world.stop_unit(0, ProcessState::StartLimit);
    assert!(about(world.until_restart("2h"), "1h"));
    assert_eq!(world.page_kinds(), [AlertKind::CrashLoop]);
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
fn a_supervisor_that_never_finishes_starting_it_pages() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.stop_unit(0, ProcessState::Changing);
    world.pass("5h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Stopped]));
}

#[test]
fn a_host_out_of_reach_gets_one_page_for_its_bots_and_holds_up_no_other() {
    let mut world = World::fleet(8, UNIT);
    ["bot0", "bot1"].into_iter().for_each(|name| world.unit(name).unreachable = true);
    ["bot0", "bot1", "bot2"].into_iter().for_each(|name| world.turns(name, Deaf));
    world.pass("5h");
    assert_eq!(
        (world.verdicts(), world.page_kinds()),
        (vec![Verdict::Helped], vec![AlertKind::Unreachable])
    );
    assert_eq!(world.pages()[0].bots, ["bot0".into(), "bot1".into()]);
}

#[test]
fn a_report_that_says_working_for_ever_holds_for_max_busy_from_the_first_skipped_probe() {
    let mut world = zombie(WITH_REPORT, Silent);
    world.unit("ceo").report = Some(("working", world.now));
    world.pass("2h 28m");
    assert_eq!((world.state("ceo"), world.probes("ceo").len()), (State::Busy, 1));
    assert!(about(world.until_restart("10m"), "8m"));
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
fn a_report_that_says_idle_needs_no_patience() {
    zombie(WITH_REPORT, Silent).is_rescued_within("37m");
}

#[test]
fn a_lone_suspect_calls_two_witnesses_and_is_restarted_when_they_answer() {
    let mut world = World::fleet(12, UNIT);
    world.pass("10m");
    world.turns("bot0", Deaf);
    world.command(Command::Probe { bot: "bot0".into() });
    assert!(about(world.until_restart("8m"), "7m"));
    assert_eq!(
        world.store.probes.values().filter(|probe| probe.purpose == Purpose::Witness).count(),
        2
    );
}

#[test]
fn a_provider_outage_between_rare_probes_restarts_only_trials() {
    for failures in [1, 3] {
        let mut world = World::fleet(
            12,
            &format!("every = '6h'\nfailures = {failures}\n{UNIT}patience = '0s'"),
        );
        world.all_turn(Silent, Cure::Nothing);
        world.command(Command::Probe { bot: "bot0".into() });
        world.pass("45m");
        world.all_turn(Healthy, Cure::Nothing);
        world.within("1h", World::all_healthy);
        let triggers: Vec<_> = world.restarts().iter().map(|restart| restart.trigger).collect();
        assert_eq!(triggers, [Trigger::Trial; 2], "with failures = {failures}");
    }
}

#[test]
fn unproven_paused_and_stopped_services_make_no_fleet_outage() {
    let mut world = World::of(&["a", "b", "c", "d", "e"].map(|name| (name, UNIT)));
    ["a", "b"].into_iter().for_each(|name| world.turns(name, IgnoresBots));
    world.pass("1m");
    world.stop_unit(world.unit_of("c"), ProcessState::Stopped);
    ["d", "e"].into_iter().for_each(|name| world.turns(name, Deaf));
    world.pass("40m");
    let triggers: Vec<_> = world.restarts().iter().map(|restart| restart.trigger).collect();
    assert_eq!(triggers, [Trigger::Failure; 2]);
}

#[test]
fn a_fleet_outage_in_which_no_trial_is_allowed_pages() {
    let mut world = World::fleet(4, "");
    world.all_turn(Deaf, Cure::Nothing);
    world.within("45m", |world| world.page_kinds() == [AlertKind::Fleet]);
}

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
fn without_a_restarter_or_with_observe_it_pages_that_it_would_restart() {
    for (file, mode) in [("", Mode::Watch), (UNIT, Mode::Observe)] {
        let mut world = World::new(Settings { mode, ..settings("", &[("ceo", file)]) }, 1);
        world.start_canary();
        world.pass("1m");
        world.turns("ceo", Deaf);
        world.pass("24h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::WouldRestart]));
    }
}

#[test]
fn a_restarter_that_fails_pages_and_backs_off() {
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
fn a_restart_gets_its_verdict_even_if_a_scheduled_probe_is_always_due() {
    let file = format!("every = '1m'\n{UNIT}");
    let mut world =
        World::proven(&[("a", file.replace("NAME", "one")), ("b", file.replace("NAME", "one"))]);
    world.all_turn(Deaf, Cure::Nothing);
    world.within("18m", |world| world.verdicts() == [Verdict::DidNotHelp]);
}

#[test]
fn a_host_out_of_reach_whose_bots_answer_gets_one_notice() {
    let mut world = World::fleet(3, UNIT);
    world.units.iter_mut().for_each(|unit| unit.unreachable = true);
    world.pass("5h");
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Unreachable], vec![]));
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
fn a_bot_that_a_shared_page_did_not_name_is_paged_for_once_the_named_one_is_mended() {
    let mut world = World::fleet(2, UNIT);
    for (name, condition) in [("bot0", Says(AUTH)), ("bot1", Says(AUTH)), ("bot0", Healthy)] {
        world.turns(name, condition);
        world.pass("70m");
    }
    let named: Vec<_> = world.pages().iter().map(|page| page.bots[0].to_string()).collect();
    assert_eq!(named, ["bot0", "bot1"]);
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
fn witnesses_are_called_even_when_a_flapping_link_has_put_their_probes_off() {
    let mut world = World::fleet(6, UNIT);
    for _ in 0..2 {
        world.cut(time("10s"));
        world.pass("2m");
    }
    world.all_turn(Deaf, Cure::Nothing);
    world.command(Command::Probe { bot: "bot0".into() });
    world.until_held("bot0", GuardName::Fleet, "8m");
}

#[test]
fn a_trial_that_does_not_help_while_the_others_recover_pages_for_that_service_alone() {
    let mut world = World::fleet(4, UNIT);
    world.all_turn(Deaf, Cure::Nothing);
    world.until_restart("1h");
    for name in ["bot1", "bot2", "bot3"] {
        world.turns(name, Healthy);
        world.command(Command::Probe { bot: name.into() });
    }
    world.pass("10m");
    assert_eq!(world.page_kinds(), [AlertKind::DidNotHelp]);
}

#[test]
fn a_page_calls_a_webhooks_service_by_its_bot() {
    let mut world = zombie("[restart]\nwebhook = 'https://deploy.example/hook'", Deaf);
    world.agent("ceo").cure = Cure::Nothing;
    world.within("1h", |world| !world.pages().is_empty());
    assert_eq!(world.pages()[0].title, "Restarting ceo did not help");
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
fn an_agent_that_hangs_in_mid_task_is_probed_when_its_report_lapses_and_has_had_its_patience() {
    let mut world = World::proven(&[("ceo", WITH_REPORT)]);
    world.unit("ceo").report_lapses = true;
    world.works("ceo", "5h", true, false);
    world.pass("30m");
    world.turns("ceo", Silent);
    let took = world.until_restart("24m");
    assert!(took >= time("20m"), "{took:?}");
}
