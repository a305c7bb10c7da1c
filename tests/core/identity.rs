//! What is a bot's or a service's stays with it, whatever happens to names and to stored memory.

use std::sync::Arc;

use crate::story::*;

const COMMAND: &str = "[restart]\ncommand = ['restart-NAME']\nbudget = 1";

/// Gives the world new settings, by a reload or while the canary is away.
fn change(world: &mut World, settings: Settings, by_reload: bool) {
    if by_reload {
        world.reload(settings);
    } else {
        world.kill_canary();
        world.settings = settings;
        world.pass("5s");
        world.start_canary();
    }
}

/// Renames files, all at once.
fn rename(world: &mut World, names: &[(&str, &str)], by_reload: bool) {
    let new_name = |name: &BotName| {
        let renamed = names.iter().find(|(old, _)| *old == name.as_str());
        renamed.map_or(name.clone(), |(_, new)| (*new).into())
    };
    let mut settings = world.settings.clone();
    for bot in &mut settings.bots {
        Arc::make_mut(bot).name = new_name(&bot.name);
    }
    world.agents.iter_mut().for_each(|agent| agent.name = new_name(&agent.name));
    change(world, settings, by_reload);
}

/// Its one restart of the day is spent, and it is a zombie again.
fn spend_budget(world: &mut World, name: &str) {
    world.turns(name, Deaf);
    world.until_restart("40m");
    world.pass("2h");
    world.turns(name, Deaf);
    world.until_held(name, GuardName::Budget, "40m");
}

#[test]
fn a_zombie_whose_file_is_renamed_is_still_rescued() {
    for by_reload in [true, false] {
        let mut world = zombie(UNIT, Deaf);
        rename(&mut world, &[("ceo", "chief")], by_reload);
        world.is_rescued_within("40m");
        assert_eq!(world.outcomes("chief")[0], Outcome::Answered);
    }
}

#[test]
fn two_bots_that_swap_names_keep_their_own_incident_budget_pause_and_page() {
    for by_reload in [true, false] {
        let mut world = World::proven(&[("ceo", COMMAND), ("ops", COMMAND)]);
        spend_budget(&mut world, "ceo");
        world.pause("ops", "7d");
        let (incident, pages) = (world.status("ceo").incident, world.pages().len());
        rename(&mut world, &[("ceo", "ops"), ("ops", "ceo")], by_reload);
        // What the first step wrote is enough for the next process.
        world.pass("10s");
        rename(&mut world, &[], false);
        world.pass("3h");

        let status = world.status("ops");
        assert_eq!((status.incident, status.guard), (incident, Some(GuardName::Budget)));
        assert_eq!((world.state("ceo"), world.status("ceo").incident), (State::Paused, None));
        assert_eq!((world.restarts().len(), world.pages().len()), (1, pages));
    }
}

#[test]
fn a_rename_at_any_moment_of_a_rescue_leaves_it_one_restart_that_helped() {
    for (seconds, by_reload) in (0..600).step_by(13).flat_map(|at| [(at, true), (at, false)]) {
        let mut world = zombie(UNIT, Deaf);
        world.unit("ceo").stop_takes = time("1m");
        world.pass("29m");
        world.run(Duration::from_secs(seconds));
        rename(&mut world, &[("ceo", "chief")], by_reload);
        world.is_rescued_within("30m");
        assert_eq!(world.incident().bot.as_str(), "chief");
    }
}

#[test]
fn a_renamed_service_is_not_paged_about_again() {
    for by_reload in [true, false] {
        let file = |unit| format!("[restart]\nsystemd = '{unit}'\nmax_uptime = '2h'");
        let observed =
            |unit| Settings { mode: Mode::Observe, ..settings("", &[("ceo", file(unit))]) };
        let mut world = World::new(observed("old"), 1);
        world.start_canary();
        world.within("2h", |world| world.pages().len() == 1);
        let renamed = observed("new");
        world.units[0].name = renamed.services[0].name.clone();
        change(&mut world, renamed, by_reload);
        world.pass("3h");
        assert_eq!(world.page_kinds(), [AlertKind::WouldRestart]);
    }
}

#[test]
fn an_open_page_follows_a_swap_of_names_and_is_not_sent_again() {
    for by_reload in [true, false] {
        let mut world = World::proven(&[("cat", ""), ("dog", "")]);
        world.turns("cat", Deaf);
        world.within("1h", |world| world.pages().len() == 1);
        // A bot that nothing restarts is a service of its own, which is called after it.
        let mut swapped = world.settings.clone();
        let [cat, dog] = &mut swapped.bots[..] else { panic!() };
        std::mem::swap(&mut Arc::make_mut(cat).user, &mut Arc::make_mut(dog).user);
        (world.agents[0].name, world.agents[1].name) = ("dog".into(), "cat".into());
        change(&mut world, swapped, by_reload);
        world.pass("3h");

        assert_eq!(world.pages().len(), 1);
        let repeat = world.pings.last().unwrap();
        assert!(repeat.text.starts_with("dog ") || repeat.text.ends_with("is now called dog."));
        assert!(world.open_pages().all(|(_, page)| page.title.starts_with("dog is stuck")));
    }
}

#[test]
fn a_broken_bot_that_is_removed_and_put_back_pages_anew_for_a_new_incident() {
    for by_reload in [true, false] {
        let mut world = World::proven(&[("cat", UNIT), ("dog", UNIT)]);
        world.turns("cat", Says(AUTH));
        world.within("1h", |world| world.pages().len() == 1);
        let (both, left_at) = (world.settings.clone(), world.now);
        change(&mut world, settings("", &[("dog", UNIT)]), by_reload);
        world.pass("10s");
        change(&mut world, both, by_reload);
        world.pass("10m");

        assert_eq!(world.alert_kinds(), [AlertKind::Cause; 2]);
        assert!(world.incident().started_at > left_at);
    }
}

#[test]
fn a_command_that_is_respelled_in_its_grace_keeps_the_grace_and_the_budget() {
    for by_reload in [true, false] {
        let mut world = zombie(COMMAND, Deaf);
        world.unit("ceo").start_takes = time("150s");
        world.until_restart("40m");
        world.pass("10s");
        let respelled = settings("", &[("ceo", COMMAND.replace("restart-", "/bin/restart-"))]);
        world.units[0].name = respelled.services[0].name.clone();
        change(&mut world, respelled, by_reload);
        world.is_rescued_within("15m");
        world.turns("ceo", Deaf);
        world.until_held("ceo", GuardName::Budget, "40m");
    }
}

#[test]
fn damaged_memory_of_any_kind_is_kept_and_told_once_and_refills_no_budget() {
    let damages: [fn(&str) -> String; 3] = [
        |json| json[..json.len() / 2].to_owned(),
        |_| "7".to_owned(),
        |json| json.replace(r#""streak":"#, r#""streak":"x","was":"#),
    ];
    for (prefix, damage) in [("service/", 0), ("service/", 2), ("bot/", 0), ("", 0), ("", 1)] {
        let mut world = World::proven(&[("ceo", COMMAND)]);
        spend_budget(&mut world, "ceo");
        let incident = world.status("ceo").incident;
        world.kill_canary();
        let mut spoiled = world.store.saved.memory.clone();
        spoiled.retain(|key, _| key.starts_with(prefix));
        spoiled.values_mut().for_each(|json| *json = damages[damage](json));
        world.store.saved.memory.extend(spoiled.clone());
        for _ in 0..2 {
            rename(&mut world, &[], false);
            world.pass("2h");
        }

        assert_eq!((world.restarts().len(), world.status("ceo").incident), (1, incident));
        assert_eq!(world.status("ceo").restarts_24h, 1);
        assert_eq!(world.page_kinds().iter().filter(|it| **it == AlertKind::Store).count(), 1);
        for (key, json) in spoiled {
            assert_eq!(world.store.saved.memory[&format!("damaged/{key}")], json);
        }
    }
}

#[test]
fn a_start_that_never_reaches_discord_does_not_hide_the_time_before_it() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    let stopped = world.now;
    world.kill_canary();
    world.pass("5h");
    world.discord.down = true;
    world.start_canary();
    world.pass("5m");
    world.kill_canary();
    world.pass("1h");
    world.discord.down = false;
    world.start_canary();
    world.pass("1m");
    let [blind] = &world.store.blind[..] else { panic!("{:?}", world.store.blind) };
    assert!(blind.from <= stopped && blind.to.since(stopped) > time("6h"), "{blind:?}");
}
