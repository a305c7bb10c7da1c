//! What the canary makes of a service's processes and its agent's own records.

use crate::story::*;

/// A proven bot of which this much can be read. Its next probe is due in 29 minutes.
fn seen(sight: Sight) -> World {
    let mut world = World::of(&[("ceo", UNIT)]);
    world.unit("ceo").sight = sight;
    world.pass("61s");
    world
}

fn quiet_task(sight: Sight, shows: Shows, length: &str) -> World {
    let mut world = seen(sight);
    world.agent("ceo").inner.shows = shows;
    world.works("ceo", length, true, false);
    world
}

fn doing(world: &World) -> Option<Doing> {
    world.status("ceo").agent?.doing
}

#[test]
fn a_long_quiet_task_is_not_killed() {
    for (sight, shows) in [
        (Sight::Records, Shows::Steps),
        (Sight::Records, Shows::Child),
        (Sight::Processes, Shows::Child),
    ] {
        let mut world = quiet_task(sight, shows, "110m");
        world.pass("100m");
        assert_eq!((world.state("ceo"), doing(&world)), (State::Busy, Some(Doing::Working)));
        world.pass("1h");
        assert_eq!((world.verdicts(), world.alert_kinds()), (vec![], vec![]), "{sight:?}");
        assert!(world.all_healthy());
    }
}

#[test]
fn the_tool_of_a_task_that_began_right_after_a_start_is_no_helper() {
    let mut world = seen(Sight::Records);
    world.restart_unit(0, false);
    world.pass("40s");
    world.agent("ceo").inner.shows = Shows::Child;
    world.works("ceo", "110m", true, false);
    world.pass("3h");
    assert_eq!((world.verdicts(), world.agents[0].tally.tasks_killed), (vec![], 0));
}

#[test]
fn an_agent_that_says_it_works_is_not_probed_and_names_its_tool() {
    let mut world = quiet_task(Sight::Records, Shows::Child, "110m");
    world.pass("100m");
    assert_eq!(world.probes("ceo").len(), 1);
    assert_eq!(world.status("ceo").agent.unwrap().summary.unwrap(), "working in Bash");
}

#[test]
fn work_holds_a_restart_for_max_busy_and_no_longer() {
    for sight in [Sight::Records, Sight::Processes] {
        let took = quiet_task(sight, Shows::Child, "9h").until_restart("5h");
        assert!((time("2h")..time("170m")).contains(&took), "{took:?}");
    }
}

#[test]
fn looks_that_fail_now_and_then_kill_no_task() {
    let mut world = quiet_task(Sight::Records, Shows::Steps, "110m");
    world.unit("ceo").looks_fail = 0.3;
    world.pass("3h");
    assert_eq!(world.verdicts(), []);
}

#[test]
fn a_hang_in_mid_task_is_probed_at_once_and_one_miss_restarts_it() {
    let mut world = quiet_task(Sight::Records, Shows::Steps, "2h");
    world.pass("5m");
    world.turns("ceo", Silent);
    assert!(world.until_restart("1h") < time("9m"));
    assert_eq!(world.outcomes("ceo"), [Outcome::Answered, Outcome::Silent]);
    world.is_rescued_within("5m");
}

#[test]
fn an_idle_zombie_needs_two_misses_and_no_patience_though_the_probe_starts_a_turn() {
    for condition in [Silent, Deaf] {
        let mut world = seen(Sight::Records);
        world.turns("ceo", condition);
        assert!(about(world.until_restart("1h"), "33m 30s"), "{condition:?}");
        assert_eq!(world.incident().misses, 2);
    }
}

#[test]
fn one_dropped_probe_restarts_no_idle_agent() {
    let mut world = seen(Sight::Records);
    world.turns("ceo", Deaf);
    world.until_probed("ceo");
    world.turns("ceo", Healthy);
    world.pass("2h");
    assert!(world.store.incidents.is_empty());
}

#[test]
fn weak_evidence_waives_no_patience() {
    let mut idle = seen(Sight::Processes);
    let mut in_a_tool = quiet_task(Sight::Records, Shows::Nothing, "9h");
    for world in [&mut idle, &mut in_a_tool] {
        world.turns("ceo", Silent);
        assert!(about(world.until_restart("1h"), "49m"));
    }
}

#[test]
fn a_process_that_is_gone_or_frozen_is_probed_at_once_and_one_miss_is_enough() {
    for life in [Life::Gone, Life::Frozen] {
        let mut world = seen(Sight::Processes);
        world.turns("ceo", Deaf);
        world.unit("ceo").life = life;
        let is_treated = |world: &World| world.restarts().len() + world.store.orders.len() == 1;
        assert!(world.within("1h", is_treated) < time("190s"));
        world.is_rescued_within("15m");
    }
}

#[test]
fn evidence_that_an_answer_contradicts_counts_no_more() {
    let mut world = seen(Sight::Processes);
    world.unit("ceo").life = Life::Gone;
    world.pass("5h");
    assert_eq!((doing(&world), world.probes("ceo").len()), (None, 11));
    world.turns("ceo", Deaf);
    world.until_restart("1h");
    assert_eq!(world.incident().misses, 3);
}

#[test]
fn a_helper_that_was_started_later_is_no_work_once_the_bot_answers_beside_it() {
    let mut world = seen(Sight::Processes);
    let now = world.now;
    world.unit("ceo").helpers.push(now);
    world.pass("30m");
    world.turns("ceo", Deaf);
    assert!(world.until_restart("3h") < time("40m"));
}

#[test]
fn the_processes_that_missed_probes_have_started_are_no_work() {
    let mut world = seen(Sight::Processes);
    world.turns("ceo", Deaf);
    for misses in 1..3 {
        world.until_probed("ceo");
        let now = world.now;
        world.unit("ceo").helpers.push(now);
        world.within("3m", |world| world.status("ceo").misses == misses);
    }
    world.until_restart("3m");
}

#[test]
fn an_error_or_a_prompt_in_its_records_pages_and_restarts_nothing() {
    let mut limited = seen(Sight::Records);
    limited.agent("ceo").outside.push((Silent, "quota"));
    limited.owner_mentions("ceo", GENERAL);
    let mut asking = seen(Sight::Records);
    asking.agent("ceo").inner.fault = Some((FaultKind::Waiting, asking.now));
    asking.turns("ceo", Silent);
    for (mut world, problem) in [(limited, "is reached"), (asking, "waiting for a person")] {
        world.within("9m", |world| !world.pages().is_empty());
        world.pass("5h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
        assert!(world.pages()[0].title.ends_with(problem));
    }
}

#[test]
fn an_error_in_a_report_from_before_the_last_answer_protects_no_zombie() {
    let mut world = World::proven(&[("ceo", WITH_REPORT)]);
    world.unit("ceo").report = Some(("quota", world.now));
    world.pass("1h");
    world.turns("ceo", Deaf);
    world.is_rescued_within("1h");
}

#[test]
fn a_siblings_progress_holds_the_restart_of_their_gateway_until_it_ends() {
    let file = "[restart]\nsystemd = 'gateway'";
    let mut world = World::proven(&[("ceo", file), ("qa", file)]);
    world.unit("ceo").sight = Sight::Records;
    world.works("qa", "80m", false, false);
    world.turns("ceo", Deaf);
    let took = world.until_restart("3h");
    assert!((time("80m")..time("90m")).contains(&took), "{took:?}");
    assert_eq!(world.agent("qa").tally.tasks_killed, 0);
}

#[test]
fn a_recycle_waits_for_a_task_that_neither_blocks_nor_posts() {
    for (sight, shows) in [(Sight::Records, Shows::Nothing), (Sight::Processes, Shows::Child)] {
        let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '90m'"))]);
        (world.unit("ceo").sight, world.agent("ceo").inner.shows) = (sight, shows);
        world.works("ceo", "70m", false, false);
        world.until_restart("2h");
        assert_eq!(world.agent("ceo").tally.tasks_killed, 0, "{sight:?}");
    }
}
