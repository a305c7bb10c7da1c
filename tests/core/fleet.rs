//! Many services fail together: witnesses, the hold and the trial.

use crate::story::*;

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
