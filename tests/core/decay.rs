//! Recycling, and the warnings that come before the silence.

use crate::story::*;
use crate::world::log_normal;

#[test]
fn a_worn_service_is_recycled_when_its_task_is_done_and_makes_no_noise() {
    for (file, blocks, posts) in
        [(WITH_REPORT, false, false), (UNIT, false, true), (UNIT, true, false)]
    {
        let mut world = World::proven(&[("ceo", format!("{file}max_uptime = '70m'"))]);
        world.works("ceo", "15m", blocks, posts);
        world.until_restart("30m");
        world.pass("30m");
        assert_eq!(
            (world.verdicts(), world.agents[0].tally.tasks_killed),
            (vec![Verdict::Helped], 0)
        );
        assert!(
            world.alerts.is_empty()
                && world.store.incidents.is_empty()
                && world.store.starts.is_empty()
        );
        assert_eq!(world.status("ceo").restarts_24h, 0, "it spends no budget");
    }
}

#[test]
fn an_open_mention_is_not_an_idle_moment() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '65m'"))]);
    world.agent("ceo").wedged_in = Some(GENERAL);
    world.owner_mentions("ceo", GENERAL);
    assert!(world.until_restart("30m") >= time("20m"));
}

#[test]
fn a_service_that_is_never_idle_is_recycled_at_max_busy() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '71m'"))]);
    world.works("ceo", "9h", false, true);
    assert!(about(world.until_restart("3h"), "2h 10m"));
}

#[test]
fn services_that_wear_out_together_are_recycled_one_by_one() {
    let mut world = World::fleet(6, &format!("{UNIT}max_uptime = '6h'"));
    world.pass("6h");
    assert_eq!(world.verdicts(), [Verdict::Helped; 6]);
    assert!(world.restarts().windows(2).all(|it| it[0].ended_at <= Some(it[1].started_at)));
}

#[test]
fn recycling_obeys_a_pause_a_stop_by_hand_and_observe() {
    let file = format!("{UNIT}max_uptime = '2h'");
    let holds: [fn(&mut World); 3] = [
        |world| world.pause("ceo", "24h"),
        |world| world.stop_unit(0, ProcessState::Stopped),
        |world| world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() }),
    ];
    for (hold, pages) in
        holds.into_iter().zip([vec![], vec![AlertKind::Stopped], vec![AlertKind::WouldRestart]])
    {
        let mut world = World::proven(&[("ceo", &file)]);
        hold(&mut world);
        world.pass("20h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], pages));
    }
}

#[test]
fn a_service_that_starts_above_its_memory_limit_is_not_recycled_in_a_loop() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}max_memory = '100M'"))]);
    world.pass("24h");
    assert!((3..=24).contains(&world.restarts().len()), "{}", world.restarts().len());
}

#[test]
fn without_a_supervisor_uptime_counts_from_the_last_start_that_we_know_of() {
    let mut world =
        World::proven(&[("ceo", "[restart]\ncommand = ['restart-ceo']\nmax_uptime = '6h'")]);
    assert_eq!(world.status("ceo").uptime_ms, None);
    assert!(about(world.until_restart("7h"), "5h 59m 5s"));
    world.pass("1h");
    world.ask(Command::Restart { bot: "ceo".into() });
    assert!(world.until_restart("7h") > time("5h 59m"));
}

#[test]
fn a_recycle_after_which_the_bot_stays_away_pages() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '2h'"))]);
    world.unit("ceo").start_takes = time("3d");
    world.pass("75m");
    assert_eq!(
        (world.verdicts()[0], world.page_kinds()),
        (Verdict::DidNotHelp, vec![AlertKind::DidNotHelp])
    );
}

#[test]
fn a_leak_gets_one_early_warning_that_tells_when_the_limit_is_reached() {
    let mut world =
        World::proven(&[("ceo", format!("{UNIT}warn_memory = '2G'\nmax_memory = '3G'"))]);
    world.unit("ceo").memory = Box::new(leak);
    world.within("5h", |world| !world.alerts.is_empty());
    insta::assert_snapshot!(world.alerts[0].text);
    world.until_restart("10h");
    assert_eq!(
        (world.alert_kinds(), world.page_kinds()),
        (vec![AlertKind::Trend, AlertKind::Memory], vec![])
    );
}

#[test]
fn slowing_alone_is_warned_of_hours_before_the_silence() {
    let warned_at = |seed| {
        let mut world = World::new(settings("", &[("ceo", "")]), seed);
        world.start_canary();
        decays(&mut world, "ceo");
        world.agent("ceo").noise = 0.5;
        world.within("21h", |world| world.alert_kinds().contains(&AlertKind::Trend))
    };
    let mut leads: Vec<_> = (0..21).map(|seed| time("21h") - warned_at(seed)).collect();
    leads.sort();
    println!(
        "hours before the silence: {:?}",
        leads.iter().map(|it| span(*it)).collect::<Vec<_>>()
    );
    assert!(leads[2] >= time("3h") && leads[10] >= time("6h"));
}

#[test]
fn healthy_bots_with_wild_latency_and_spiky_memory_get_under_one_warning_a_month() {
    let bots = [
        ("a", UNIT.to_owned()),
        ("b", format!("{UNIT}max_uptime = '12h'")),
        ("c", format!("{UNIT}max_uptime = '3d'")),
    ];
    let mut world = World::new(settings("", &bots), 7);
    for (index, agent) in world.agents.iter_mut().enumerate() {
        (agent.latency, agent.noise) = (time("8s"), 1.0);
        let mut rng = fastrand::Rng::with_seed(index as u64);
        world.units[agent.unit].memory = Box::new(move |uptime| {
            let warm = 1.0 - 0.6 * (-uptime.as_secs_f64() / 3_600.0).exp();
            Bytes((log_normal(&mut rng, time("700s"), 0.4).as_secs_f64() * warm) as u64 * (1 << 20))
        });
    }
    world.start_canary();
    world.pass("60d");
    for name in ["a", "b", "c"] {
        let warnings = world
            .alerts
            .iter()
            .filter(|it| it.kind == AlertKind::Trend && it.bots == [name.into()]);
        let warnings: Vec<_> = warnings.map(|warning| &warning.text).collect();
        println!("{name}: {} warnings in 60 days", warnings.len());
        assert!(warnings.len() < 2, "{name}: {warnings:#?}");
    }
}

#[test]
fn probes_that_follow_each_other_without_a_gap_do_not_keep_a_service_from_being_idle() {
    let mut world = World::proven(&[("ceo", format!("every = '2s'\n{UNIT}max_uptime = '65m'"))]);
    world.until_restart("5m");
}

#[test]
fn a_long_pause_or_a_week_of_observing_is_no_excuse_to_recycle_in_the_middle_of_a_task() {
    for mode in [Mode::Watch, Mode::Observe] {
        let mut world = World::proven(&[("ceo", format!("{WITH_REPORT}max_uptime = '2h'"))]);
        world.reload(Settings { mode, ..world.settings.clone() });
        world.pause("ceo", if mode == Mode::Watch { "10h" } else { "1m" });
        world.pass("9h 50m");
        world.works("ceo", "30m", false, false);
        world.reload(Settings { mode: Mode::Watch, ..world.settings.clone() });
        assert!(world.until_restart("40m") >= time("30m"));
    }
}

#[test]
fn a_page_that_it_would_recycle_does_not_cover_one_about_a_zombie() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '2h'"))]);
    world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
    world.pass("90m");
    world.turns("ceo", Deaf);
    world.pass("1h");
    assert_eq!(world.page_kinds(), [AlertKind::WouldRestart; 2]);
}

#[test]
fn a_broken_store_puts_recycling_off() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}max_uptime = '2h'"))]);
    world.store.full = true;
    world.pass("5h");
    world.store.full = false;
    world.until_restart("10m");
    assert_eq!(world.restarts()[0].id, RestartId(1), "none was ordered in vain");
}
