//! A page's life: the quiet hours, being taken or snoozed, its one repeat, and its end.

use crate::story::*;

/// It is midnight in UTC, and so one in Berlin, where the quiet hours last until six in UTC.
fn night(bots: &[(&str, &str)]) -> World {
    let mut settings = settings("[notify]\nquiet_hours = '23:00-07:00'", bots);
    settings.quiet_hours = QuietHours::parse("23:00-07:00", chrono_tz::Europe::Berlin).ok();
    let mut world = World::new(settings, 1);
    world.start_canary();
    world.pass("1m");
    world
}

fn pinged_at(world: &World) -> Vec<String> {
    world.pings.iter().map(|it| it.at.utc().format("%R").to_string()).collect()
}

fn paged() -> World {
    let mut world = zombie(UNIT, Says(AUTH));
    world.within("1h", |world| world.pings.len() == 1);
    world
}

fn take(world: &mut World, snooze: Option<&str>) -> Reply {
    let (id, _) = world.pages()[0].page.clone().unwrap();
    world.ask(Command::Take { pages: vec![id], snooze: snooze.map(time) })
}

#[test]
fn a_page_that_nobody_takes_is_repeated_once_and_says_when_it_is_over() {
    let mut world = paged();
    assert!(about(world.within("1h", |world| world.pings.len() == 2), "30m"));
    world.pass("2d");
    assert_eq!((world.pings.len(), world.standings()), (2, vec![&Standing::Repeated]));
    world.turns("ceo", Healthy);
    world.within("40m", World::all_healthy);
    assert_eq!(world.standings(), [&Standing::Over(world.incident().ended_at.unwrap())]);
    assert_eq!(take(&mut world, Some("1h")), Reply::Taken(0));
}

#[test]
fn a_page_that_is_taken_stays_so_across_a_restart_of_the_canary() {
    let mut world = paged();
    let at = world.now;
    assert_eq!(take(&mut world, None), Reply::Taken(1));
    world.kill_canary();
    world.start_canary();
    world.pass("1d");
    assert_eq!(
        (world.pings.len(), world.standings()),
        (1, vec![&Standing::Taken { by: "sam".into(), at }])
    );
}

#[test]
fn a_pause_puts_off_a_pages_ping_and_does_not_take_the_page() {
    let mut world = paged();
    world.pause("ceo", "2h");
    assert!(about(world.within("3h", |world| world.pings.len() == 2), "2h"));
}

#[test]
fn a_script_that_pauses_or_restarts_a_bot_at_night_does_not_silence_its_page() {
    let mut world = night(&[("a", UNIT)]);
    world.agent("a").cure = Cure::Nothing;
    world.turns("a", Says(AUTH));
    world.pass("1h");
    world.pause("a", "3s");
    world.ask(Command::Restart { bot: "a".into() });
    world.pass("9h");
    assert_eq!(pinged_at(&world), ["06:00", "06:30"]);
}

#[test]
fn an_urgent_bot_pings_when_it_joins_a_page_that_has_pinged_or_is_snoozed() {
    for (snooze, wait) in [(Some("5h"), "0s"), (None, "1h")] {
        let urgent = format!("urgent = true\n{UNIT}");
        let mut world = World::proven(&[("a", UNIT), ("pay", &urgent)]);
        world.turns("a", Says(AUTH));
        world.within("1h", |world| world.pings.len() == 1);
        if snooze.is_some() {
            take(&mut world, snooze);
        }
        world.pass(wait);
        world.turns("pay", Says(AUTH));
        world.within("40m", |world| world.pings.iter().any(|it| it.bots.contains(&"pay".into())));
    }
}

#[test]
fn a_snoozed_page_comes_back_unless_it_is_over() {
    let mut world = paged();
    take(&mut world, Some("1h"));
    world.kill_canary();
    world.start_canary();
    assert!(about(world.within("2h", |world| world.pings.len() == 2), "1h"));
    take(&mut world, Some("1h"));
    world.turns("ceo", Healthy);
    world.pass("5h");
    assert_eq!(world.pings.len(), 2);
}

#[test]
fn the_quiet_hours_hold_pings_and_no_rescue_and_what_is_over_by_morning_wakes_nobody() {
    let mut world =
        night(&[("a", UNIT), ("b", UNIT), ("c", UNIT), ("d", UNIT), ("e", UNIT), ("f", UNIT)]);
    for (bot, condition) in [("a", Says(AUTH)), ("b", Says(QUOTA)), ("c", Deaf)] {
        world.turns(bot, condition);
        world.pass("1h");
    }
    world.turns("b", Healthy);
    world.pass("9h");
    assert_eq!((world.pages().len(), world.verdicts()), (2, vec![Verdict::Helped]));
    assert_eq!(pinged_at(&world), ["06:00", "06:30"]);
    assert!(world.pings.iter().all(|it| it.bots == ["a".into()]));
}

#[test]
fn an_urgent_bot_pings_at_night_even_under_a_page_that_is_held() {
    let urgent = format!("urgent = true\n{UNIT}");
    let mut world = night(&[("a", UNIT), ("pay", &urgent)]);
    world.turns("a", Says(AUTH));
    world.pass("1h");
    assert!(world.pings.is_empty());
    world.turns("pay", Says(AUTH));
    world.within("40m", |world| world.pings.len() == 1);
    assert_eq!(world.pings[0].title, "a and pay are failing: the provider rejects the login");
}

#[test]
fn the_canarys_blindness_pings_at_night_and_ends_when_it_sees() {
    let mut world = night(&[("a", UNIT)]);
    world.discord_outage(time("20m"));
    world.pass("25m");
    assert_eq!(pinged_at(&world), ["00:03"]);
    assert!(matches!(world.standings()[..], [Standing::Over(_)]));
}

#[test]
fn a_shared_page_is_not_over_while_one_of_its_bots_still_fails() {
    let mut world = World::fleet(2, UNIT);
    for (name, condition) in [("bot0", Says(AUTH)), ("bot1", Says(AUTH)), ("bot0", Healthy)] {
        world.turns(name, condition);
        world.pass("70m");
    }
    assert_eq!(world.standings(), [&Standing::Replaced, &Standing::Repeated]);
}

#[test]
fn a_shared_page_stays_taken_for_the_bots_that_it_named_when_it_was_taken() {
    for (takes_after, pings) in [("bot2", 0), ("bot1", 2)] {
        let mut world = World::fleet(3, UNIT);
        for name in ["bot0", "bot1", "bot2"] {
            world.turns(name, Says(AUTH));
            world.pass("70m");
            if name == takes_after {
                take(&mut world, None);
            }
        }
        let before = world.pings.len();
        world.turns("bot0", Healthy);
        world.pass("3h");
        assert_eq!(world.pings.len() - before, pings, "taken after {takes_after}");
    }
}

#[test]
fn a_page_names_the_bot_that_fails_and_not_its_healthy_sibling() {
    for restart in ["systemd = 'gateway'", "webhook = 'https://deploy.example/hook'"] {
        let file = format!("[restart]\n{restart}\nbudget = 1");
        let mut world = World::proven(&[("aaa", &file), ("zed", &file)]);
        world.agent("zed").cure = Cure::Nothing;
        world.turns("zed", Deaf);
        world.pass("3h");
        assert_eq!(world.page_kinds(), [AlertKind::DidNotHelp, AlertKind::Budget]);
        for page in world.pages() {
            assert!(
                page.bots == ["zed".into()]
                    && page.title.contains("zed")
                    && !page.title.contains("aaa"),
                "{page:?}"
            );
        }
    }
}

#[test]
fn a_page_that_was_taken_for_one_bot_pings_when_another_joins_it() {
    let urgent = format!("urgent = true\n{UNIT}");
    let mut world = night(&[("a", UNIT), ("pay", &urgent)]);
    world.turns("a", Says(AUTH));
    world.pass("1h");
    take(&mut world, None);
    world.turns("pay", Says(AUTH));
    world.within("40m", |world| world.pings.len() == 1);
    assert!(world.pings[0].bots.contains(&"pay".into()));
}

#[test]
fn a_page_about_one_bot_names_those_that_join_it() {
    let mut world = night(&[("a", UNIT), ("b", UNIT), ("c", UNIT)]);
    for bot in ["a", "b", "c"] {
        world.turns(bot, Behind);
        world.pass("100m");
    }
    world.within("4h", |world| !world.pings.is_empty());
    let page = &world.pings[0];
    assert_eq!((page.title.as_str(), page.bots.len()), ("a is one message behind", 3));
    assert!(page.text.ends_with("same way. This page is also about b and c."), "{page:?}");
}

#[test]
fn a_shared_page_stops_naming_a_bot_that_has_recovered_or_has_another_cause() {
    for (first, then) in [(Behind, Healthy), (Says(AUTH), Says(QUOTA))] {
        let mut world = night(&[("aaa", UNIT), ("zed", UNIT)]);
        for (bot, condition) in [("aaa", first), ("zed", first), ("zed", then)] {
            world.turns(bot, condition);
            world.pass("100m");
        }
        world.within("4h", |world| !world.pings.is_empty());
        let page = &world.pings[0];
        assert!(page.bots == ["aaa".into()] && !page.body().contains("zed"), "{page:?}");
    }
}

#[test]
fn a_page_about_a_stopped_gateway_names_both_its_bots() {
    let file = "restart.systemd = 'gateway'";
    let mut world = night(&[("aaa", file), ("zed", file)]);
    world.stop_unit(0, ProcessState::Stopped);
    world.within("7h", |world| !world.pings.is_empty());
    let told = format!("{} {}", world.pings[0].title, world.pings[0].text);
    assert!(told.contains("aaa") && told.contains("zed"), "{told}");
}

#[test]
fn the_quiet_hours_hold_any_number_of_pages() {
    let names = Vec::from_iter((0..201).map(|n| format!("bot{n}")));
    let mut world = night(&Vec::from_iter(names.iter().map(|it| (it.as_str(), UNIT))));
    world.pass("10m");
    (0..201).for_each(|unit| world.stop_unit(unit, ProcessState::Stopped));
    world.within("1h", |world| world.pages().len() == 201);
    assert_eq!(world.pings, []);
}

#[test]
fn a_refused_reload_is_over_when_the_files_load_and_not_at_a_change_from_chat() {
    let mut world = night(&[("a", UNIT)]);
    world.tell(Event::ReloadRefused("a typo".to_owned()));
    world.reload(world.settings.clone());
    assert!(!world.standings()[0].has_ended());
    world.tell(Event::Loaded);
    assert!(world.standings()[0].has_ended());
}

#[test]
fn a_page_for_a_recycle_is_over_when_somebody_restarts_the_service() {
    let mut settings = settings("", &[("a", format!("{UNIT}\nmax_uptime = '2h'"))]);
    settings.mode = botcanary::core::Mode::Observe;
    let mut world = World::new(settings, 1);
    world.start_canary();
    world.within("2h", |world| world.pings.len() == 1);
    world.restart_unit(0, false);
    world.within("10m", |world| world.standings()[0].has_ended());
}
