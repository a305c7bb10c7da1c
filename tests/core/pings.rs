//! Pings: how soon they find a deaf bot, and that they do no harm.

use crate::story::*;
use crate::world::{Pongs, settings};

const OWN: &str = "ping = '!alive'\n[restart]\nsystemd = 'NAME'\n";
const GUARDED: &str = "preset = 'hermes'\nevery = '30m'\n[restart]\nsystemd = 'NAME'\n";

/// One proven bot with a model, ceo, of whose work nothing can be seen.
fn pinged(file: &str, pongs: Pongs) -> World {
    let mut world = World::new(settings("", &[("ceo", file)]), 1);
    world.agent("ceo").pongs = pongs;
    world.start_canary();
    world.pass("3m");
    world
}

fn pings(world: &mut World) -> u32 {
    world.agent("ceo").tally.pings
}

fn ping_state(world: &World) -> PingState {
    world.status("ceo").ping.state
}

#[test]
fn a_deaf_bot_is_back_within_five_minutes_whenever_it_turns() {
    for (file, pongs) in
        [(OWN, Pongs::Reacts), (OWN, Pongs::Replies("here")), (GUARDED, Pongs::Reacts)]
    {
        // The last of these fall around the scheduled probe.
        for seconds in (0..60).step_by(7).chain((1_560..1_680).step_by(9)) {
            let mut world = pinged(file, pongs);
            world.run(Duration::from_secs(seconds));
            world.turns("ceo", Deaf);
            world.is_rescued_within("5m");
            let found = world.incident().diagnosis.clone().unwrap();
            assert_eq!((&*found.headline, found.sure), ("it no longer hears Discord", true));
            assert_eq!(world.incident().misses, 1);
        }
    }
}

#[test]
fn an_account_whose_records_show_no_nudge_is_reconnected_within_five_minutes() {
    let mut world = gateway(&GATEWAY, "");
    world.agents.iter_mut().for_each(|agent| agent.pongs = Pongs::Reacts);
    world.pass("3m");
    assert_eq!(ping_state(&world), PingState::Works);
    world.needs("ceo", Deaf, Rung::Reconnect);
    world.within("5m", |world| world.cures() == [(Rung::Reconnect, Verdict::Helped)]);
    assert_eq!(world.verdicts(), []);
}

#[test]
fn records_that_cannot_be_read_bring_a_probe_forward_but_prove_no_deafness() {
    let mut world = gateway(&GATEWAY, "");
    world.agents.iter_mut().for_each(|agent| agent.pongs = Pongs::Reacts);
    world.pass("3m");
    world.units[0].looks_fail = 1.0;
    world.turns("ceo", Deaf);
    world.pass("5m");
    assert_eq!(world.outcomes("ceo"), [Outcome::Answered, Outcome::Deaf]);
    assert!(world.store.incidents.is_empty());
}

#[test]
fn an_answered_ping_is_never_health() {
    let mut world = pinged(OWN, Pongs::Reacts);
    world.turns("ceo", Silent);
    world.until_held("ceo", GuardName::Patience, "40m");
    assert_eq!(world.state("ceo"), State::Zombie);
    assert!(world.now.since(world.status("ceo").last_heard_at.unwrap()) < time("3m"));
    world.is_rescued_within("45m");
}

#[test]
fn a_reply_to_a_ping_answers_no_probe_of_a_bot_for_which_any_reply_will_do() {
    let file = "preset = 'plain'\nevery = '10m'\nping = '!alive'\n[restart]\nsystemd = 'NAME'";
    let mut world = pinged(file, Pongs::Replies("here"));
    world.turns("ceo", Silent);
    world.until_restart("35m");
    assert!(world.outcomes("ceo")[1..].iter().all(|it| *it == Outcome::Silent));
}

#[test]
fn pings_leave_nothing_in_the_channel_or_the_store_and_cost_no_turn() {
    for pongs in [Pongs::Reacts, Pongs::Replies("here")] {
        let mut world = pinged(OWN, pongs);
        world.pass("1h 40m 30s");
        assert!((95..=104).contains(&pings(&mut world)), "{}", pings(&mut world));
        assert_eq!((world.probes("ceo").len(), world.agent("ceo").tally.turns), (4, 4));
        assert_eq!(world.discord.messages().count(), 8, "four probes and their answers");
    }
}

#[test]
fn what_else_a_bot_writes_in_its_probe_channel_is_neither_erased_nor_an_answer() {
    for pongs in [Pongs::Reacts, Pongs::Replies("here")] {
        let mut world = pinged(OWN, pongs);
        world.turns("ceo", Deaf);
        let (ceo, mut posts) = (world.agent("ceo").user, 0);
        world.every("7s", move |world| {
            posts += 1;
            world.post(ceo, PROBES, "Done, sam.", Some(OWNER), None);
            world.says(0, PROBES, &format!("Now playing song {posts}"));
        });
        world.pass("10m");
        let kept = |words| {
            world.discord.messages().filter(|it| it.text.unmasked().starts_with(words)).count()
        };
        assert_eq!([kept("Done"), kept("Now playing")], [85, 85]);
        assert_eq!(world.probes("ceo")[1].purpose, Purpose::Unheard);
    }
}

#[test]
fn a_bot_that_types_elsewhere_is_not_deaf_though_it_misses_pings_and_probes() {
    let mut world = pinged(OWN, Pongs::Reacts);
    world.turns("ceo", Deaf);
    world.every("9s", |world| world.types(world.agents[0].user, GENERAL));
    assert!(world.until_restart("30m") > time("20m"));
}

#[test]
fn pings_that_are_missed_only_after_the_probes_end_the_wait_for_patience() {
    let mut world = pinged(&format!("retry = '1s'\n{OWN}"), Pongs::Reacts);
    world.kill_canary();
    world.turns("ceo", Deaf);
    world.start_canary();
    world.until_restart("10m");
}

#[test]
fn a_ping_that_a_model_may_be_answering_is_tried_three_times_and_then_daily() {
    for (file, pongs) in [
        (OWN, Pongs::Never),
        (OWN, Pongs::ByItsModel),
        (OWN, Pongs::ByItsModelUnseen),
        (GUARDED, Pongs::ByItsModel),
    ] {
        let mut world = pinged(file, pongs);
        world.pass("10h");
        world.kill_canary();
        world.start_canary();
        world.pass("10h");
        assert_eq!((pings(&mut world), ping_state(&world)), (3, PingState::Unanswered));
        world.pass("2d");
        assert_eq!(pings(&mut world), 5);
        assert_eq!(world.alert_kinds(), []);
    }
}

#[test]
fn a_ping_is_tried_again_once_the_bot_has_been_started_anew_or_a_person_has_probed_it() {
    let mut world = pinged(GUARDED, Pongs::Never);
    world.pass("1h");
    world.ask(Command::Probe { bot: "ceo".into() });
    world.pass("5m");
    assert_eq!(pings(&mut world), 4);
    world.agent("ceo").pongs = Pongs::Reacts;
    world.restart_unit(0, false);
    world.within("35m", |world| ping_state(world) == PingState::Works);
}

#[test]
fn pings_that_fail_while_probes_pass_are_told_of_once_and_no_longer_relied_on() {
    for pongs in [Pongs::Never, Pongs::Drops(0.5)] {
        let mut world = pinged(OWN, Pongs::Reacts);
        world.agent("ceo").pongs = pongs;
        world.pass("5d");
        assert_eq!(world.alert_kinds(), [AlertKind::Pings]);
        let forward = world.probes("ceo").into_iter().filter(|it| it.purpose == Purpose::Unheard);
        assert!((3..=15).contains(&forward.count()));
        assert!(world.store.incidents.is_empty());
    }
    let mut world = pinged(OWN, Pongs::Reacts);
    world.agent("ceo").pongs = Pongs::Never;
    world.pass("1h");
    assert_eq!(ping_state(&world), PingState::Unreliable);
    world.turns("ceo", Deaf);
    assert!(world.until_restart("1h") > time("20m"), "it gets its patience again");
}

#[test]
fn one_lost_ping_costs_no_probe() {
    let mut world = pinged(OWN, Pongs::Reacts);
    let before = pings(&mut world);
    world.agent("ceo").pongs = Pongs::Never;
    world.within("2m", |world| world.agents[0].tally.pings > before);
    world.pass("1s");
    world.agent("ceo").pongs = Pongs::Reacts;
    world.pass("20m");
    assert_eq!(world.probes("ceo").len(), 1);
}

#[test]
fn a_task_that_keeps_pings_waiting_is_spared_since_it_takes_the_probe() {
    let mut world = pinged(OWN, Pongs::WhenFree);
    world.works("ceo", "30m", true, false);
    world.pass("1h");
    assert_eq!(world.verdicts(), []);
    assert!(world.all_healthy());
}

#[test]
fn an_agent_at_work_that_misses_its_guards_pings_is_told_as_deaf_and_spared() {
    let mut world = World::new(settings("", &[("ceo", GUARDED)]), 1);
    (world.agents[0].pongs, world.units[0].sight) = (Pongs::Reacts, Sight::Records);
    world.units[0].is_gateway = true;
    world.start_canary();
    world.pass("3m");
    world.works("ceo", "90m", false, false);
    world.pass("2m");
    world.agent("ceo").condition = Deaf;
    world.pass("40m");
    assert_eq!(world.status("ceo").diagnosis.unwrap().headline, "it no longer hears Discord");
    assert_eq!((world.status("ceo").guard, world.verdicts()), (Some(GuardName::Busy), vec![]));
}

#[test]
fn a_bot_that_turns_deaf_in_the_middle_of_its_work_may_finish_it() {
    let mut world = pinged(OWN, Pongs::Reacts);
    world.turns("ceo", Deaf);
    let until = world.now + time("40m");
    world.every("2m", move |world| {
        if world.now < until {
            world.says(
                0,
                GENERAL,
                &format!("Step {}.", "x".repeat(world.agents[0].tally.pings as usize)),
            );
        }
    });
    assert!(world.until_restart("1h") > time("40m"));
}

#[test]
fn pings_stop_during_a_pause_and_with_ping_off() {
    let mut world = pinged(OWN, Pongs::Reacts);
    world.pause("ceo", "2h");
    let before = pings(&mut world);
    world.pass("119m");
    assert_eq!(pings(&mut world), before);
    world.pass("5m");
    assert!(pings(&mut world) > before);

    let mut world = pinged(&format!("ping = 'off'\n{GUARDED}"), Pongs::Reacts);
    assert_eq!((pings(&mut world), ping_state(&world)), (0, PingState::Off));
}

#[test]
fn a_canary_that_cannot_hear_blames_no_bot_for_its_pings() {
    let mut world = pinged(OWN, Pongs::Reacts);
    world.discord.lost = 1.0;
    world.pass("20m");
    world.discord.lost = 0.0;
    assert_eq!(world.probes("ceo").len(), 1, "no probe was brought forward");
    world.discord_outage(time("1h"));
    world.pass("2h");
    assert_eq!((world.verdicts(), ping_state(&world)), (vec![], PingState::Works));
}

#[test]
fn a_fleet_that_turns_deaf_together_gets_one_trial_and_no_storm_of_restarts() {
    let bots = ["a", "b", "c", "d"].map(|name| (name, OWN));
    let mut world = World::new(settings("", &bots), 1);
    world.agents.iter_mut().for_each(|agent| agent.pongs = Pongs::Reacts);
    world.start_canary();
    world.pass("3m");
    world.all_turn(Deaf, Cure::Nothing);
    world.pass("12m");
    let triggers = Vec::from_iter(world.restarts().iter().map(|it| it.trigger));
    assert_eq!(triggers, [Trigger::Trial]);
}

#[test]
fn bots_that_answer_pings_need_no_probe_to_show_that_one_is_deaf_alone() {
    let mut world = World::new(settings("", &["a", "b", "c"].map(|name| (name, OWN))), 1);
    world.agents.iter_mut().for_each(|agent| agent.pongs = Pongs::Reacts);
    world.start_canary();
    world.pass("3m");
    world.turns("a", Deaf);
    world.until_restart("4m");
    assert_eq!([world.probes("b").len(), world.probes("c").len()], [1, 1]);
}

#[test]
fn a_bot_that_answers_pings_and_no_probe_is_not_called_deaf() {
    let mut world = pinged(OWN, Pongs::Reacts);
    world.turns("ceo", Drops(1.0));
    world.until_held("ceo", GuardName::Patience, "40m");
    assert_eq!(world.incident().headline(), "it hears, but no longer answers (a guess)");
}

#[test]
fn a_known_agent_that_misses_its_pings_at_work_is_called_deaf_and_left_to_finish() {
    let mut world = gateway(&GATEWAY, "");
    world.agents.iter_mut().for_each(|agent| agent.pongs = Pongs::Reacts);
    world.pass("3m");
    world.works("ceo", "1h", false, false);
    world.agent("ceo").outside.push((Deaf, "idle"));
    world.agent("ceo").pongs = Pongs::Never;
    world.until_held("ceo", GuardName::Busy, "6m");
    assert_eq!(world.incident().headline(), "it no longer hears Discord");
}

#[test]
fn many_bots_in_one_channel_are_pinged_less_often_to_leave_room_for_probes() {
    let bots = Vec::from_iter((0..100).map(|n| (format!("bot{n}"), OWN)));
    let settings = settings("", &bots);
    assert_eq!(settings.bots[0].pings().unwrap().gap, time("220s"));
}
