//! One conversation is stuck in a work channel, while probes pass.

use botcanary::core::Verdict::{DidNotHelp, Failed, Helped, Unverified};

use crate::story::*;

fn hung(mended_by: Option<Rung>, is_in_full_view: bool) -> World {
    let mut world = gateway(&GATEWAY, "");
    world.agent("ceo").mended_by = mended_by;
    world.hang_in(world.index("ceo"), GENERAL, is_in_full_view);
    world
}

#[test]
fn a_hung_turn_is_aborted_with_a_notice_and_no_restart() {
    let mut world = hung(Some(Rung::Abort), true);
    let took = world.until_cure("15m");
    assert!(took >= time("5m"), "{took:?}");
    assert_eq!(world.store.orders[0].1.channel, GENERAL);
    world.pass("6h");
    assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::Abort, Helped)], vec![]));
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Cure], vec![]));
    assert!(world.store.incidents.is_empty());
}

#[test]
fn a_turn_that_is_not_in_full_view_has_max_busy() {
    let took = hung(Some(Rung::Abort), false).until_cure("3h");
    assert!((time("2h")..time("126m")).contains(&took), "{took:?}");
}

#[test]
fn a_turn_that_shows_progress_is_never_aborted() {
    for (shows, posts) in [(Shows::Steps, false), (Shows::Child, false), (Shows::Nothing, true)] {
        let mut world = gateway(&GATEWAY, "");
        world.pass("10m");
        world.agent("ceo").inner.shows = shows;
        world.works("ceo", "9h", false, posts);
        world.pass("10h");
        assert_eq!((world.store.orders.len(), world.alert_kinds()), (0, vec![]), "{shows:?}");
    }
}

#[test]
fn a_turn_that_outlives_its_abort_pages_once_even_across_a_restart_of_the_canary() {
    for (obeys, verdict) in
        [(Obeys::Yes, DidNotHelp), (Obeys::Refuses, Failed), (Obeys::Hangs, DidNotHelp)]
    {
        let mut world = hung(None, true);
        world.units[0].obeys = obeys;
        world.pass("1h");
        world.kill_canary();
        world.start_canary();
        world.pass("12h");
        assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::Abort, verdict)], vec![]));
        assert_eq!(world.page_kinds(), [AlertKind::Conversation]);
        assert_eq!(world.pages()[0].channel, Some(GENERAL));
    }
}

#[test]
fn a_conversation_that_hangs_again_pages_unless_it_worked_in_between() {
    for works in [true, false] {
        let mut world = hung(Some(Rung::Abort), true);
        world.pass("1h");
        if works {
            world.owner_mentions("ceo", GENERAL);
            world.pass("10m");
        }
        world.hang_in(world.index("ceo"), GENERAL, true);
        world.pass("1h");
        let counts = (world.cures().len(), world.pages().len());
        assert_eq!(counts, if works { (2, 0) } else { (1, 1) });
    }
}

#[test]
fn a_pause_and_observe_hold_an_abort() {
    let mut world = hung(Some(Rung::Abort), true);
    world.pause("ceo", "3h");
    assert!(world.until_cure("4h") >= time("3h"));

    let mut world = hung(Some(Rung::Abort), true);
    world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
    world.pass("3h");
    assert_eq!((world.store.orders.len(), world.pages().len()), (0, 1));
    assert!(world.pages()[0].text.contains("would try aborting the hung turn"));
}

#[test]
fn an_overflow_is_compacted_and_then_left_to_a_person() {
    let mut world = gateway(&GATEWAY, "");
    world.agent("ceo").overflows_in = Some(GENERAL);
    let asks = |world: &mut World| {
        world.owner_mentions("ceo", GENERAL);
        world.pass("10m");
    };
    asks(&mut world);
    assert_eq!(world.cures(), [(Rung::Compact, Unverified)]);
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Cure], vec![]));
    (0..5).for_each(|_| asks(&mut world));
    assert_eq!((world.cures().len(), world.page_kinds()), (1, vec![AlertKind::Conversation]));

    let reply = world.ask(Command::NewConversation { bot: "ceo".into(), channel: Some(GENERAL) });
    assert!(matches!(reply, Reply::Cured(it) if it.result == Unverified));
    assert_eq!((world.agent("ceo").overflows_in, world.verdicts()), (None, vec![]));
}

#[test]
fn talk_of_an_overflow_that_answers_no_mention_compacts_nothing() {
    let mut world = gateway(&GATEWAY, "");
    world.says(0, GENERAL, "Context overflow");
    world.pass("1h");
    assert_eq!(world.store.orders, []);
}

#[test]
fn a_conversation_that_ignores_its_mentions_and_then_hangs_gets_one_page() {
    let mut world = gateway(&GATEWAY, "");
    world.owner_mentions("ceo", GENERAL);
    world.pass("1m");
    world.agent("ceo").wedged_in = Some(GENERAL);
    world.every("10m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.within("2h", |world| world.pages().len() == 1);
    world.agent("ceo").mended_by = None;
    world.hang_in(world.index("ceo"), GENERAL, true);
    world.pass("5h");
    assert_eq!(world.cures(), [(Rung::Abort, DidNotHelp)]);
    assert_eq!(world.pages().len(), 1);
}

#[test]
fn an_agent_at_work_whose_mentions_queue_is_not_stuck() {
    let mut world = gateway(&GATEWAY, "");
    world.owner_mentions("ceo", GENERAL);
    world.pass("1m");
    world.agent("ceo").inner.shows = Shows::Steps;
    world.works("ceo", "4h", false, false);
    world.agent("ceo").wedged_in = Some(GENERAL);
    world.every("10m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.pass("3h");
    assert_eq!(world.page_kinds(), []);
}
