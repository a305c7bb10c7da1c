//! Restarts that help, but not for long.

use crate::story::*;

const COMMAND: &str = "[restart]\ncommand = ['restart-ceo']\n";
const QUICK: &str = "every = '1s'\ntimeout = '500ms'\nretry = '100ms'\n[restart]\nsystemd = 'ceo'\n\
                     grace = '1s'\npatience = '2s'\nbackoff = '300ms'\n";

fn quick() -> World {
    let mut world = World::of(&[("ceo", QUICK)]);
    world.agent("ceo").latency = time("10ms");
    (world.unit("ceo").stop_takes, world.unit("ceo").start_takes) =
        (Duration::ZERO, Duration::ZERO);
    world.within("2s", World::all_healthy);
    world
}

/// It hangs, is rescued, and is then well for `well`, so many times.
fn hangs(world: &mut World, times: usize, well: &str) {
    for _ in 0..times {
        world.turns("ceo", Silent);
        world.until_restart("50h");
        world.within("10m", World::all_healthy);
        world.pass(well);
    }
}

fn pages(world: &World) -> Vec<&'static str> {
    world.page_kinds().iter().map(|kind| kind.word()).collect()
}

#[test]
fn a_bot_that_hangs_again_after_each_restart_pages_by_the_third_and_never_again() {
    let files = [UNIT, COMMAND, &format!("{UNIT}budget = 2"), &format!("every = '1d'\n{UNIT}")];
    let worlds = files.map(|file| World::proven(&[("ceo", file)]));
    for mut world in worlds.into_iter().chain([quick()]) {
        hangs(&mut world, 3, "0s");
        assert_eq!(pages(&world), ["relapse"]);
        world.kill_canary();
        world.start_canary();
        hangs(&mut world, 12, "0s");
        assert_eq!(pages(&world), ["relapse"]);
    }
}

#[test]
fn relapses_page_anew_once_a_restart_has_lasted() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    hangs(&mut world, 3, "35m");
    world.pass("2h");
    hangs(&mut world, 2, "0s");
    assert_eq!(pages(&world), ["relapse"]);
    hangs(&mut world, 1, "0s");
    assert_eq!(pages(&world), ["relapse"; 2]);
}

#[test]
fn a_bot_that_hangs_once_a_day_is_rescued_without_a_page_however_rarely_it_is_probed() {
    for every in ["30m", "12h", "1d"] {
        let mut world = World::proven(&[("ceo", format!("every = '{every}'\n{UNIT}"))]);
        hangs(&mut world, 10, "20h");
        assert_eq!(world.page_kinds(), [], "every {every}");
    }
    let mut world = quick();
    hangs(&mut world, 8, "40s");
    assert_eq!(world.page_kinds(), []);
}
