//! A supervisor's name that passes to something else.

use crate::story::*;

/// A proven bot, whose supervisor's name stands for the first thing.
fn pinned() -> World {
    let mut world = World::new(settings("", &[("ceo", UNIT)]), 1);
    world.units[0].stands_for = Some(Pin("first".into()));
    world.start_canary();
    world.pass("1m");
    world
}

#[test]
fn a_zombie_whose_name_still_stands_for_it_is_restarted() {
    let mut world = pinned();
    world.turns("ceo", Deaf);
    world.is_rescued_within("40m");
}

#[test]
fn a_name_that_has_passed_to_another_is_paged_for_even_after_a_restart_of_the_canary() {
    let mut world = pinned();
    world.kill_canary();
    world.turns("ceo", Deaf);
    world.units[0].stands_for = Some(Pin("second".into()));
    world.start_canary();
    world.pass("24h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Unrecognised]));
    assert!(world.pages()[0].text.contains("it means another"), "{}", world.pages()[0].text);
    assert_eq!(world.store.saved.pin(&world.units[0].name), Some(Pin("first".into())));
}

#[test]
fn an_answer_from_before_the_name_passed_does_not_move_the_pin() {
    let mut world = pinned();
    world.turns("ceo", Deaf);
    world.units[0].stands_for = Some(Pin("second".into()));
    world.pass("24h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Unrecognised]));
}

#[test]
fn the_pin_follows_within_minutes_once_the_bot_answers_again() {
    let mut world = pinned();
    world.units[0].stands_for = Some(Pin("second".into()));
    world.pass("5m");
    world.turns("ceo", Deaf);
    world.is_rescued_within("40m");
}

#[test]
fn a_doubt_that_no_answer_can_end_is_told_once_while_the_bot_answers() {
    let mut world = pinned();
    world.units[0].is_ambiguous = true;
    world.pass("3h");
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Unrecognised], vec![]));
}

#[test]
fn another_name_in_the_file_starts_without_a_pin() {
    let mut world = pinned();
    world.kill_canary();
    world.turns("ceo", Deaf);
    world.settings = settings("", &[("ceo", "[restart]\nsystemd = 'other'")]);
    world.units[0].name = world.settings.services[0].name.clone();
    world.start_canary();
    world.pass("1m");
    assert_eq!(world.store.saved.pin(&world.units[0].name), None);
}
