//! What people name by the clock stays where it is while the machine sleeps. Waits keep their length.

use crate::story::*;

#[test]
fn a_sleep_does_not_move_the_end_of_a_pause() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    let until = world.now + time("10h");
    world.ask(Command::Pause { whom: Whom::All, end: PauseEnd::At(until), reason: None });
    world.freeze_canary(time("8h"), true);
    world.pass("9h");
    assert_eq!(world.status("ceo").paused_until, Some(until));
    world.pass("90m");
    assert_eq!(world.state("ceo"), State::Healthy);
}

#[test]
fn a_sleep_does_not_move_the_reset_of_a_limit() {
    let mut world = zombie(UNIT, Says("You've hit your limit · resets 3pm (UTC)"));
    world.until_held("ceo", GuardName::Cause, "1h");
    let lapses = world.status("ceo").held_until;
    assert!(lapses.is_some_and(|at| at.since(world.now) > time("14h")), "{lapses:?}");
    world.freeze_canary(time("8h"), true);
    world.pass("10h");
    assert_eq!(world.status("ceo").held_until, lapses);
}

#[test]
fn a_step_of_the_clock_neither_ends_a_pause_nor_stretches_it() {
    for days in [3, -3] {
        let mut world = World::proven(&[("ceo", UNIT)]);
        world.pause("ceo", "2h");
        world.set_clock(days * 86_400_000);
        world.pass("110m");
        assert_eq!(world.state("ceo"), State::Paused, "{days}");
        world.pass("15m");
        assert_eq!(world.state("ceo"), State::Healthy, "{days}");
    }
}
