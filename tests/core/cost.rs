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
    assert_eq!(world.store.tidied, ["ceo", "ceo"].map(BotName::from));
    world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
    world.pass("25h");
    assert_eq!(world.store.tidied.len(), 2);
}
