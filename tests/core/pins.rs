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

#[test]
fn what_holds_another_bots_token_is_never_the_bot_even_while_the_bot_answers() {
    for stands_for in ["first", "second"] {
        let mut world = pinned();
        world.units[0].holds = vec![world.agents[0].user];
        world.pass("5m");
        world.units[0].stands_for = Some(Pin(stands_for.into()));
        world.units[0].holds = vec![UserId(9)];
        world.pass("1h");
        world.turns("ceo", Deaf);
        world.pass("24h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Unrecognised]));
        assert!(world.pages()[0].text.contains("another bot's token"), "{}", world.pages()[0].text);

        world.units[0].holds = vec![world.agents[0].user];
        world.turns("ceo", Healthy);
        world.pass("1h");
        world.turns("ceo", Deaf);
        world.until_restart("40m");
    }
}

#[test]
fn a_token_that_was_always_lying_about_makes_no_stranger() {
    for had_its_own in [true, false] {
        let mut world = pinned();
        let own = had_its_own.then_some(world.agents[0].user);
        world.units[0].holds = own.into_iter().chain([CANARY]).collect();
        world.pass("5m");
        world.units[0].holds = vec![CANARY];
        world.turns("ceo", Deaf);
        world.is_rescued_within("40m");
    }
}

#[test]
fn a_bot_that_has_answered_while_its_service_was_down_gets_no_second_copy() {
    let mut world = pinned();
    world.pause("ceo", "10m");
    world.stop_unit(0, ProcessState::Crashed);
    world.pass("5m");
    world.command(Command::Probe { bot: "ceo".into() });
    world.pass("1s");
    let answer = fake_discord::solve(world.discord.last_message().text.unmasked()).unwrap();
    world.says(0, PROBES, &answer);
    world.pass("24h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Unrecognised]));
    assert!(world.pages()[0].text.contains("somewhere else"), "{}", world.pages()[0].text);
}
