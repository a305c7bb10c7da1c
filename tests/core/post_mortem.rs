//! What is taken down before a rescue wipes it out, and the cause that it points to.

use crate::story::*;

fn post_mortem(world: &World) -> PostMortem {
    *world.incident().post_mortem.clone().expect("no post-mortem")
}

#[test]
fn a_full_context_at_a_like_age_is_named() {
    let mut world = World::of(&[("ceo", format!("{UNIT}learn = false"))]);
    world.units[0].sight = Sight::Records;
    let context = |age: Duration| 97_000.min(age.as_secs() * 97_000 / (20 * 3_600));
    world.units[0].context =
        Box::new(move |age| Some(ContextUse { tokens: context(age), window: Some(100_000) }));
    let mut lines = Vec::new();
    for _ in 0..3 {
        world.run((world.units[0].started_at + time("21h")).since(world.now));
        world.turns("ceo", Silent);
        world.until_restart("1h");
        world.within("10m", World::all_healthy);
        lines.push(post_mortem(&world).likely_cause);
    }
    let line = "Its context was 97% full. It had been up for 21h";
    assert!(
        lines.iter().all(|it| it.starts_with("A turn hangs. ") && it.contains(line)),
        "{lines:?}"
    );
    assert!(!lines[0].contains("This is"), "{lines:?}");
    assert!(lines[2].ends_with(". This is the third time near that age."), "{lines:?}");
    assert_eq!(post_mortem(&world).doing, Some(Doing::Hung));
}

#[test]
fn a_leak_is_taken_down_before_the_restart_wipes_it_out() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    decays(&mut world, "ceo");
    world.is_rescued_within("24h");
    let found = post_mortem(&world);
    assert!(
        found.memory_bytes > Some(Bytes(4 << 30)) && found.uptime_ms > Some(millis(time("21h")))
    );
    assert!(
        found.memory_growth_per_hour.is_some_and(|it| (180..230).contains(&(it.0 >> 20))),
        "{found:?}"
    );
    assert!(found.is_guess && found.likely_cause.contains("Its memory had climbed to 4."));
}

#[test]
fn what_was_said_outright_is_no_guess() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.units[0].last_exit = Some("killed by SIGKILL, out of memory".to_owned());
    world.stop_unit(0, ProcessState::Crashed);
    world.is_rescued_within("30m");
    let found = post_mortem(&world);
    assert!(found.out_of_memory && found.exit.is_some());
    assert!(
        !found.is_guess
            && found
                .likely_cause
                .starts_with("Its process was killed for lack of memory. It had been up for 1h")
    );

    // That exit belongs to an earlier run by now.
    world.turns("ceo", Says(QUOTA));
    world.until_held("ceo", GuardName::Cause, "1h");
    let found = post_mortem(&world);
    assert_eq!(found.likely_cause, "The credit at the provider is spent.");
    assert_eq!((found.exit, found.class), (None, Some(ErrorClass::Quota)));
}

#[test]
fn it_tells_one_account_from_the_whole_gateway_and_outlasts_the_rungs() {
    let mut world = gateway(&GATEWAY, "");
    world.needs("ceo", Deaf, None);
    world.until_cure("45m");
    let found = post_mortem(&world);
    assert_eq!(found.siblings_well, ["ops".into()]);
    let line = "It gives no sign of life, while ops, in the same service, is well.";
    assert!(found.likely_cause.contains(line), "{found:?}");
    world.is_rescued_within("15m");
    assert_eq!(post_mortem(&world), found);

    world.all_turn(Deaf, Cure::Restart);
    world.until_restart("45m");
    let found = post_mortem(&world);
    assert!(found.likely_cause.starts_with("Its whole service hangs"), "{found:?}");
    assert_eq!((found.siblings_well.len(), found.siblings_failing.len()), (0, 1));
}

#[test]
fn it_names_the_tool_that_a_task_hung_in() {
    let mut world = World::of(&[("ceo", UNIT)]);
    (world.units[0].sight, world.agents[0].inner.shows) = (Sight::Records, Shows::Nothing);
    world.pass("1m");
    world.works("ceo", "10m", true, false);
    world.turns("ceo", Silent);
    world.until_restart("3h");
    let found = post_mortem(&world);
    assert_eq!(found.tool.as_deref(), Some("mcp"));
    assert!(found.likely_cause.contains("It had got nowhere in mcp for "), "{found:?}");
}
