//! What probes cost, and the fleet's cap on them.

use crate::story::*;

fn capped(cap: u32, bots: &[(&str, &str)]) -> World {
    let mut world = World::new(settings(&format!("[fleet]\nprobes_per_day = {cap}"), bots), 1);
    world.start_canary();
    world.pass("1d");
    world
}

#[test]
fn the_cap_thins_the_fastest_schedules_evenly_and_spares_the_slow_one() {
    let mut world = capped(
        100,
        &[("cron", "cron = '*/10 * * * *'"), ("fast", "every = '5m'"), ("slow", "every = '6h'")],
    );
    world.store.probes.clear();
    world.pass("10d");
    assert_eq!(["cron", "fast", "slow"].map(|bot| world.probes(bot).len()), [480, 480, 40]);
    assert_eq!(world.status("fast").schedule, "every 30 min, under the fleet's cap");
    assert_eq!(world.status("slow").schedule, "every 6h");
}

#[test]
fn the_cap_holds_back_no_confirmation_and_no_probe_for_a_mention() {
    let mut world = capped(1, &[("ceo", UNIT)]);
    for _ in 0..3 {
        world.pass("3h");
        world.turns("ceo", Deaf);
        let ceo = world.agent("ceo").user;
        world.post(OWNER, GENERAL, "a question", Some(ceo), None);
        world.until_restart("12m");
    }
}

#[test]
fn tokens_are_an_estimate_until_the_agent_records_them() {
    let mut world = gateway(&GATEWAY, "");
    assert_eq!(
        world.status("ceo").cost().to_string(),
        "48 probes a day, ~384k tokens (an estimate)"
    );
    world.agent("ceo").inner.probe = Some((25_000, false));
    world.pass("2m");
    assert_eq!(world.status("ceo").cost().to_string(), "48 probes a day, 1.2M tokens (measured)");
    let fleet: Cost = world.statuses().iter().map(BotStatus::cost).sum();
    assert_eq!(fleet.to_string(), "96 probes a day, ~1.6M tokens (in part an estimate)");
}

#[test]
fn only_a_conversation_of_probes_alone_is_emptied_and_never_under_observe() {
    let mut world = gateway(&GATEWAY, "");
    world.agent("ceo").inner.probe = Some((9_000, true));
    world.agent("ops").inner.probe = Some((9_000, false));
    world.pass("25h");
    world.pass("5m");
    let probes = world.probes("ceo").len();
    assert_eq!(world.store.tidied, vec![BotName::from("ceo"); probes], "once after each probe");
    world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
    world.pass("25h");
    assert_eq!(world.store.tidied.len(), probes);
}

/// An idle agent whose probes read `tokens`, nearly all from a cache that holds for `cache`.
/// Returns what they cost in an average day of ten, with a cached token as a tenth.
fn spends(keys: &str, tokens: u64, cache: &str) -> (World, f64) {
    let file = format!("preset = 'claude-code'\n{keys}\n{UNIT}");
    let mut world = World::new(settings("", &[("ceo", file)]), 1);
    world.units[0].sight = Sight::Records;
    world.start_canary();
    let (mut seen, mut last, mut spent) = (0, None, 0.0);
    let end = world.now + time("10d");
    while world.now < end {
        world.pass("2s");
        if world.agents[0].tally.turns > seen {
            seen += 1;
            let is_warm =
                last.replace(world.now).is_some_and(|at| world.now.since(at) < time(cache));
            let cached = if is_warm { tokens / 100 * 99 } else { 0 };
            let inner = &mut world.agents[0].inner;
            (inner.probe, inner.cached) = (Some((tokens, false)), cached);
            spent += (tokens - cached) as f64 + cached as f64 / 10.0;
        }
    }
    (world, spent / 10.0)
}

#[test]
fn probes_are_spaced_to_cost_500k_tokens_a_day_by_what_the_cache_is_measured_to_do() {
    for (tokens, cache, schedule) in [
        (80_000, "1h", "every 30 min"),
        (120_000, "1h", "every 40 min, to stay under 500k tokens a day"),
        (120_000, "5m", "every 5h 50m, to stay under 500k tokens a day"),
        (300_000, "1h", "every 14h 25m, to stay under 500k tokens a day"),
    ] {
        let (world, a_day) = spends("", tokens, cache);
        assert_eq!(world.status("ceo").schedule, schedule);
        assert!(a_day < 550_000.0, "{a_day} a day for {tokens}, with the tries of the cache");
        let notices = world.alert_kinds().into_iter().filter(|it| *it == AlertKind::Cost);
        assert_eq!(notices.count(), usize::from(schedule.contains("stay")));
    }
}

#[test]
fn a_schedule_that_the_file_sets_stands_whatever_it_costs() {
    let (world, _) = spends("every = '30m'", 120_000, "5m");
    assert_eq!(world.status("ceo").cost().to_string(), "48 probes a day, 5.8M tokens (measured)");
}

#[test]
fn a_bot_in_trouble_is_probed_at_the_usual_pace_though_its_probes_are_spaced() {
    let (mut world, _) = spends("", 120_000, "5m");
    world.turns("ceo", Says(AUTH));
    world.within("7h", |world| !world.pages().is_empty());
    world.turns("ceo", Healthy);
    world.within("31m", World::all_healthy);
}

#[test]
fn spaced_probes_that_cannot_be_judged_page_as_soon_as_any() {
    let (mut world, _) = spends("", 120_000, "5m");
    world.until_probed("ceo");
    world.pass("5h");
    let ceo = world.agent("ceo").user;
    world.discord.barred.push(ceo);
    world.until_probed("ceo");
    world.within("1h", |world| world.page_kinds() == [AlertKind::Voids]);
}
