//! A service that turns zombie at a like point is recycled before it.

use std::cell::Cell;
use std::rc::Rc;

use crate::story::*;

/// A bot that falls deaf once its run is as old as the cell says.
fn mortal(file: &str, life: &str) -> (World, Rc<Cell<Duration>>) {
    let mut world = World::proven(&[("ceo", file)]);
    let life = Rc::new(Cell::new(time(life)));
    let span = life.clone();
    world.every("1m", move |world| {
        let unit = &world.units[0];
        let is_old = unit.is_up() && world.now.since(unit.started_at) > span.get();
        if is_old && world.agents[0].condition == Healthy {
            world.turns("ceo", Deaf);
        }
    });
    (world, life)
}

fn triggers(world: &World) -> Vec<Trigger> {
    world.restarts().iter().map(|restart| restart.trigger).collect()
}

fn learned(world: &World) -> Vec<&str> {
    let notices = world.alerts.iter().filter(|alert| alert.kind == AlertKind::Learned);
    notices.map(|alert| alert.text.as_str()).collect()
}

#[test]
fn three_deaths_at_a_like_age_teach_a_limit_that_outlives_the_canary() {
    for file in [UNIT, "[restart]\ncommand = ['restart', 'NAME']"] {
        let (mut world, _) = mortal(file, "10h");
        world.within("2d", |world| world.verdicts() == [Verdict::Helped; 3]);
        world.kill_canary();
        world.start_canary();
        world.pass("2d");
        let triggers = triggers(&world);
        assert!(triggers.len() > 7 && triggers[3..].iter().all(|it| *it == Trigger::Uptime));
        assert_eq!((learned(&world).len(), world.page_kinds()), (1, vec![]));
        assert!(world.why("ceo").facts.iter().any(|fact| fact.contains("turned zombie three")));
    }
}

#[test]
fn memory_or_context_that_grows_is_a_surer_sign_than_age() {
    let (mut leaky, _) = mortal(UNIT, "22h");
    leaky.unit("ceo").memory = Box::new(leak);
    let (mut talkative, _) = mortal(UNIT, "22h");
    talkative.unit("ceo").sight = Sight::Records;
    talkative.unit("ceo").context =
        Box::new(|uptime| Some(ContextUse { tokens: 9_000 + uptime.as_secs(), window: None }));
    for (mut world, trigger) in [(leaky, Trigger::Memory), (talkative, Trigger::Context)] {
        world.pass("5d");
        assert_eq!(triggers(&world)[2..], [Trigger::Failure, trigger, trigger, trigger]);
    }
}

#[test]
fn a_limit_in_the_file_learn_false_or_a_relapse_teaches_nothing() {
    for (key, life) in [("max_uptime = '9d'", "10h"), ("learn = false", "10h"), ("", "70m")] {
        let (mut world, _) = mortal(&format!("{UNIT}{key}"), life);
        world.pass("3d");
        assert!(triggers(&world).len() > 5, "{key}");
        assert!(triggers(&world).iter().all(|it| *it == Trigger::Failure), "{key}");
    }
}

#[test]
fn deaths_at_unlike_ages_teach_nothing() {
    let (mut world, life) = mortal(UNIT, "5h");
    for next in ["20h", "6h", "40h", "5h", "12h"] {
        world.until_restart("3d");
        life.set(time(next));
        world.pass("10m");
    }
    assert_eq!(learned(&world), [""; 0]);
}

#[test]
fn the_limit_follows_a_bot_that_ages_sooner() {
    let (mut world, life) = mortal(UNIT, "20h");
    world.pass("5d");
    life.set(time("6h"));
    world.pass("2d");
    assert_eq!(learned(&world).len(), 2);
    assert_eq!(triggers(&world).last(), Some(&Trigger::Uptime));
}

#[test]
fn the_limit_is_dropped_once_the_bot_no_longer_ages() {
    let (mut world, life) = mortal(UNIT, "10h");
    world.pass("2d");
    life.set(time("1year"));
    world.pass("10d");
    assert_eq!(triggers(&world).len(), 3 + 10);
    assert!(world.why("ceo").facts.iter().all(|fact| !fact.contains("turned zombie")));
}

#[test]
fn a_bot_that_still_ages_is_tested_less_and_less_often() {
    let (mut world, _) = mortal(UNIT, "10h");
    world.pass("16d");
    let deaths = triggers(&world).iter().filter(|it| **it == Trigger::Failure).count();
    assert_eq!((deaths, learned(&world).len()), (4, 1));
}

#[test]
fn a_bot_that_answers_keeps_its_conversation_however_full_that_seems() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.unit("ceo").sight = Sight::Records;
    world.unit("ceo").context =
        Box::new(|_| Some(ContextUse { tokens: 185_000, window: Some(200_000) }));
    world.pass("20h");
    assert_eq!(triggers(&world), []);
}

#[test]
fn each_conversation_that_a_learned_limit_gives_up_is_told() {
    let (mut world, _) = mortal(UNIT, "22h");
    world.unit("ceo").sight = Sight::Records;
    world.unit("ceo").context =
        Box::new(|uptime| Some(ContextUse { tokens: 9_000 + uptime.as_secs(), window: None }));
    world.pass("5d");
    let told =
        world.alerts.iter().filter(|it| it.title.contains("for the size of its conversation"));
    assert_eq!((told.count(), triggers(&world).len()), (3, 6));
}

#[test]
fn a_learned_recycle_waits_for_a_job_in_the_background_however_old_it_is() {
    for file in [UNIT, WITH_REPORT] {
        let (mut world, life) = mortal(file, "10h");
        world.unit("ceo").sight = Sight::Processes;
        world.within("2d", |world| world.verdicts() == [Verdict::Helped; 3]);
        life.set(time("30d"));
        world.pass("1h");
        let now = world.now;
        world.unit("ceo").helpers.push(now);
        world.pass("12h");
        assert_eq!(triggers(&world).len(), 3);
        world.unit("ceo").helpers.clear();
        world.until_restart("15m");
    }
}

#[test]
fn a_learned_recycle_waits_for_a_task_that_shows_nothing_however_long_it_takes() {
    let (mut world, life) = mortal(UNIT, "10h");
    world.unit("ceo").sight = Sight::Records;
    world.within("2d", |world| world.verdicts() == [Verdict::Helped; 3]);
    life.set(time("30d"));
    world.pass("7h");
    world.agent("ceo").inner.shows = Shows::Nothing;
    world.start_task(0, Task { length: time("5h"), blocks: false, posts_progress: false });
    world.until_restart("8h");
    assert_eq!((triggers(&world)[3], world.agent("ceo").tally.tasks_killed), (Trigger::Uptime, 0));
}
