//! An agent's own scheduled jobs.

use crate::story::*;

/// A proven agent whose job `digest` is due in an hour, and then daily.
fn agent(keys: &str) -> World {
    let mut world = World::of(&[("ceo", format!("{UNIT}{keys}"))]);
    world.units[0].sight = Sight::Records;
    world.add_job("digest", "1h", "24h", "0s");
    world.pass("1m");
    world
}

fn until_paged(world: &mut World, limit: &str) -> Duration {
    let before = world.pages().len();
    world.within(limit, |world| world.pages().len() > before)
}

fn is_paged(world: &World) -> bool {
    world.open_pages().any(|(_, page)| page.kind == AlertKind::Overdue)
}

fn overdue(world: &World) -> Vec<String> {
    world.status("ceo").overdue.iter().map(|it| it.duty.to_string()).collect()
}

#[test]
fn a_job_that_does_not_start_pages_once_by_name_until_it_runs() {
    let mut world = agent("");
    world.timetable().is_stopped = true;
    let took = until_paged(&mut world, "68m");
    assert!(took > time("65m"), "{took:?}");
    assert_eq!(world.pages()[0].title, "A scheduled job of ceo is overdue");
    assert!(world.pages()[0].text.contains("\"digest\" is 7 min late"), "{:?}", world.pages());

    // Neither more jobs that come due nor a restart of the canary is news.
    world.add_job("backup", "10h", "24h", "0s");
    world.pass("5h");
    world.kill_canary();
    world.start_canary();
    world.pass("2d");
    assert_eq!(world.page_kinds(), [AlertKind::Overdue]);
    assert_eq!(overdue(&world), ["the job \"digest\"", "the job \"backup\""]);
    assert!(world.all_healthy() && world.restarts().is_empty());

    world.timetable().is_stopped = false;
    world.within("2m", |world| !is_paged(world));
    assert!(overdue(&world).is_empty());
    let history = Vec::from_iter(world.store.overdue.iter().map(|it| it.is_over));
    assert_eq!(history, [false, false, true, true]);
}

#[test]
fn a_scheduler_that_shows_its_stop_pages_before_any_job_is_late() {
    let mut world = agent("");
    (world.timetable().is_stopped, world.timetable().tells) = (true, true);
    until_paged(&mut world, "10m");
    assert_eq!(world.pages()[0].title, "The scheduler of ceo has stopped");
    assert!(world.pages()[0].text.contains("It is to run \"digest\""));
    world.pass("1d");
    assert_eq!(world.pages().len(), 1);
    world.timetable().is_stopped = false;
    world.within("2m", |world| !is_paged(world));
}

#[test]
fn a_second_job_that_a_working_scheduler_leaves_out_is_news() {
    let mut world = agent("");
    world.add_job("backup", "10m", "1h", "0s");
    world.timetable().jobs[0].is_left_out = true;
    until_paged(&mut world, "70m");
    world.pass("3h");
    world.timetable().jobs[1].is_left_out = true;
    until_paged(&mut world, "70m");
    assert_eq!(world.pages()[1].title, "2 scheduled jobs of ceo are overdue");
    assert_eq!(world.open_pages().count(), 1);
}

#[test]
fn the_page_outlasts_looks_that_fail_and_a_start_that_only_puts_the_job_off() {
    let mut world = agent("");
    world.timetable().is_stopped = true;
    until_paged(&mut world, "70m");
    world.units[0].looks_fail = 1.0;
    world.pass("1h");
    world.units[0].looks_fail = 0.0;
    world.timetable().jobs[0].next = world.now + time("2m");
    world.pass("1h");
    assert!(is_paged(&world) && world.pages().len() == 1);

    world.timetable().jobs.clear();
    world.within("2m", |world| !is_paged(world));
}

#[test]
fn the_page_ends_when_the_canary_is_no_longer_shown_the_agent() {
    let mut world = agent("");
    world.timetable().is_stopped = true;
    until_paged(&mut world, "70m");
    let mut blind = world.settings.clone();
    let service = std::sync::Arc::make_mut(&mut blind.services[0]);
    (service.control, service.has_processes) = (Control::Restart, false);
    world.reload(blind);
    assert!(!is_paged(&world) && overdue(&world).is_empty());
}

#[test]
fn a_long_run_pages_only_once_it_has_outlasted_max_busy_and_its_next_start() {
    let mut world = agent("");
    world.add_job("report", "1m", "24h", "5h");
    world.add_job("poll", "1m", "5m", "90m");
    world.pass("3d");
    assert_eq!(world.page_kinds(), []);
    world.timetable().jobs[2].takes = time("30d");
    until_paged(&mut world, "130m");
    assert!(world.pages()[0].text.contains("\"poll\" has been running for 2h"));
    world.timetable().jobs[2].takes = time("0s");
    world.within("3m", |world| !is_paged(world));
}

#[test]
fn an_agent_gets_time_to_catch_up_after_a_sleep_or_a_stop() {
    let mut world = agent("");
    // The canary wakes, and looks, some minutes before the scheduler does.
    world.timetable().is_stopped = true;
    world.freeze_canary(time("8h"), true);
    world.pass("8h 4m");
    world.timetable().is_stopped = false;
    world.pass("1h");

    world.units[0].state = ProcessState::Stopped;
    world.pass("2d");
    world.restart_unit(0, false);
    world.pass("1h");
    assert!(!world.page_kinds().contains(&AlertKind::Overdue) && world.store.overdue.is_empty());
}

#[test]
fn a_pause_or_an_incident_puts_the_page_off() {
    let mut world = agent("");
    world.timetable().is_stopped = true;
    world.pause("ceo", "3h");
    assert!(until_paged(&mut world, "182m") >= time("3h"));

    let mut world = agent("on = []\n");
    world.timetable().is_stopped = true;
    world.turns("ceo", Deaf);
    world.pass("5h");
    assert_eq!(world.page_kinds(), [AlertKind::Cause]);
}

#[test]
fn a_recycle_waits_for_a_job_that_is_about_to_run_and_then_for_its_end() {
    // The service has been up for an hour, so it is worn 3 minutes before the job is due.
    let mut world = agent("max_uptime = '117m'\n");
    world.timetable().jobs[0].takes = time("20m");
    let waits_for = |world: &World, what| world.why("ceo").facts.iter().any(|it| it.contains(what));
    world.pass("58m");
    assert!(waits_for(&world, "A scheduled job is about to run."));
    world.pass("10m");
    assert!(waits_for(&world, "A scheduled job is running."));
    assert!(world.until_restart("15m") > time("10m"));
    world.pass("10m");
    assert_eq!(world.timetable().killed, 0);
}

#[test]
fn frequent_or_overdue_jobs_hold_no_recycle() {
    let mut world = agent("max_uptime = '3h'\n");
    world.timetable().jobs[0].is_left_out = true;
    world.add_job("poll", "1m", "2m", "0s");
    world.add_job("mail", "1m", "5m", "0s");
    assert!(world.until_restart("125m") >= time("119m"));
}
