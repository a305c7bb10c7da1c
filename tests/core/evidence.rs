//! What everyday traffic saves, finds and explains.

use crate::story::*;

const STRANGER: UserId = UserId(100_000_000_000_000_009);

fn purposes(world: &World, purpose: Purpose) -> usize {
    world.store.probes.values().filter(|probe| probe.purpose == purpose).count()
}

#[test]
fn a_busy_bot_gets_12_probes_a_day_and_no_extra_ones() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.every("7m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.pass("10d");
    assert_eq!((purposes(&world, Purpose::Scheduled), world.store.probes.len()), (121, 121));
    assert!(world.all_healthy());
}

#[test]
fn output_in_the_probe_channel_outside_watch_or_that_is_an_error_saves_no_probe() {
    let elsewhere = ChannelId(GENERAL.0 + 2);
    for (channel, text) in [(PROBES, "Hello"), (elsewhere, "Hello"), (GENERAL, QUOTA)] {
        let mut world = World::proven(&[("ceo", format!("watch = [{GENERAL}]"))]);
        world.every("7m", move |world| _ = world.says(0, channel, text));
        world.pass("24h");
        assert_eq!(world.store.probes.len(), 49, "{text} in {channel}");
    }
}

#[test]
fn an_idle_zombie_is_confirmed_within_ten_minutes_of_its_first_mention() {
    let mut world = World::proven(&[("ceo", format!("every = '24h'\n{UNIT}"))]);
    world.turns("ceo", Deaf);
    world.pass("3h");
    let first = world.owner_mentions("ceo", GENERAL);
    world.pass("4m");
    let second = world.owner_mentions("ceo", GENERAL);
    world.within("6m", |world| !world.store.incidents.is_empty());
    world.is_rescued_within("1m");
    let missed: Vec<_> =
        world.incident().missed_mentions.iter().map(|place| place.message).collect();
    assert_eq!(missed, [first, second]);
}

#[test]
fn a_flood_of_ignored_mentions_costs_one_probe_in_each_gap() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.agent("ceo").wedged_in = Some(GENERAL);
    world.every("10s", |world| {
        _ = world.post(STRANGER, GENERAL, "hey", Some(world.agents[0].user), None)
    });
    world.pass("24h");
    assert!(world.store.probes.len() <= 2 * 48 + 1, "{}", world.store.probes.len());
    assert_eq!(world.alert_kinds(), [], "a stranger's mentions wedge no channel");
}

#[test]
fn a_passive_bot_is_sent_nothing_and_is_judged_by_the_people_it_knows() {
    let mut world = World::of(&[("ceo", format!("passive = true\n{UNIT}"))]);
    world.pass("1h");
    world.owner_mentions("ceo", GENERAL);
    world.within("1m", World::all_healthy);
    world.turns("ceo", Deaf);
    world.every("45s", |world| _ = world.owner_mentions("ceo", GENERAL));
    assert!(world.until_restart("10m") > time("6m"), "one mention is open at a time");
    world.within("5m", |world| world.verdicts() == [Verdict::Helped]);
    assert_eq!(purposes(&world, Purpose::Passive), world.store.probes.len());
    assert_eq!(world.agents[0].last_reply, None);
}

#[test]
fn a_silent_passive_bot_is_restarted_when_patience_ends_without_a_further_mention() {
    let mut world = World::of(&[("ceo", format!("passive = true\n{UNIT}"))]);
    for condition in [Healthy, Silent, Silent, Silent] {
        world.turns("ceo", condition);
        world.pass("3m");
        world.owner_mentions("ceo", GENERAL);
        world.pass("10s");
    }
    world.until_restart("20m");
    world.pass("1h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![Verdict::Unverified], vec![]));
}

#[test]
fn a_stranger_cannot_get_a_bot_restarted_even_by_cutting_in_on_an_answer() {
    let mut world = World::of(&[("ceo", format!("passive = true\n{UNIT}"))]);
    let stranger_writes = |world: &mut World| {
        let condition = std::mem::replace(&mut world.agents[0].condition, Deaf);
        world.post(STRANGER, GENERAL, "hey", Some(world.agents[0].user), None);
        world.pass("1s");
        world.agents[0].condition = condition;
    };
    for _ in 0..2 {
        world.pass("5m");
        world.owner_mentions("ceo", GENERAL);
        world.pass("1s");
        stranger_writes(&mut world);
        world.pass("5m");
        world.owner_mentions("ceo", GENERAL);
    }
    for _ in 0..20 {
        world.pass("5m");
        stranger_writes(&mut world);
    }
    assert_eq!((world.verdicts(), world.state("ceo")), (vec![], State::Healthy));
}

#[test]
fn nothing_that_people_or_a_passive_bot_wrote_is_stored_or_alerted() {
    let mut world = World::of(&[("ceo", "passive = true")]);
    world.every("3m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.pass("10m");
    world.turns("ceo", Says("Authentication failed for: a secret question"));
    world.pass("1h");
    assert_eq!(world.page_kinds(), [AlertKind::Cause]);
    let store = &world.store;
    let all =
        format!("{:?}", (&store.probes, &store.incidents, &store.saved.memory, &world.alerts));
    assert!(!all.contains("secret"));
}

#[test]
fn bots_that_share_a_probe_channel_are_no_loop() {
    let mut world = World::fleet(12, "preset = 'plain'");
    world.pass("6h");
    assert_eq!(world.alert_kinds(), []);
}

#[test]
fn whatever_goes_wrong_a_days_probes_have_a_ceiling() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}quiet = '1m'\nmax_busy = '3d'"))]);
    world.turns("ceo", Deaf);
    world.every("30s", |world| _ = world.says(0, GENERAL, "The scheduled report."));
    world.pass("23h");
    let ceiling = world.settings.bots[0].most_probes_per_day(&world.settings.services[0]);
    assert!((196.0..=ceiling).contains(&(world.store.probes.len() as f64)) && ceiling == 254.0);
}

/// Passive bots that have each answered the owner, and then left three mentions unanswered.
fn failing_passively(main: &str, names: &[&str], condition: Condition) -> World {
    let file = "passive = true\n[restart]\ncommand = ['restart', 'NAME']";
    let files: Vec<_> = names.iter().map(|name| (name, file)).collect();
    let mut world = World::new(settings(main, &files), 1);
    world.start_canary();
    for condition in [Healthy, condition, condition, condition] {
        world.all_turn(condition, Cure::Nothing);
        world.pass("10s");
        names.iter().for_each(|name| _ = world.owner_mentions(name, GENERAL));
        world.pass("130s");
    }
    world
}

#[test]
fn after_a_pause_a_passive_bot_is_restarted_only_on_a_new_miss() {
    let mut world = failing_passively("", &["ceo"], Silent);
    world.pause("ceo", "1h");
    world.pass("3h");
    assert_eq!(world.verdicts(), []);
    world.owner_mentions("ceo", GENERAL);
    world.until_restart("3m");
}

#[test]
fn a_restart_of_a_passive_bot_that_goes_on_missing_did_not_help() {
    let mut world = failing_passively("", &["ceo"], Deaf);
    world.pass("10m");
    assert_eq!(world.verdicts(), [Verdict::Unverified]);
    world.every("3m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.within("12m", |world| world.page_kinds() == [AlertKind::DidNotHelp]);
    assert_eq!(world.verdicts()[0], Verdict::DidNotHelp);
}

#[test]
fn a_passive_bots_incident_that_a_cut_leaves_without_evidence_pages() {
    let mut world = failing_passively("", &["ceo"], Silent);
    world.cut(time("1m"));
    world.pass("3h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Voids]));
}

#[test]
fn a_hold_of_no_length_with_no_trial_to_make_comes_to_rest() {
    let mut world = failing_passively("[fleet]\nhold = '0s'", &["a", "b", "c"], Silent);
    world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
    world.pass("3h");
    assert_eq!(world.page_kinds(), [AlertKind::Fleet]);
}

#[test]
fn a_bot_that_has_spoken_is_probed_one_gap_after_it_did() {
    let mut world = World::proven(&[("ceo", "")]);
    world.pass("4m");
    world.says(0, GENERAL, "Done.");
    assert!(about(world.within("1h", |world| world.store.probes.len() == 2), "30m 5s"));
}
