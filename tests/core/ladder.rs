//! The smallest cure that fits comes first, and the restart only if none has helped.

use botcanary::core::Verdict::{DidNotHelp, Failed, Helped, Unverified};

use crate::story::*;

/// One proven bot, ceo, with `first` and these keys.
fn with_first(keys: &str) -> World {
    let settings = settings("", &[("ceo", format!("{UNIT}{keys}"))]);
    let mut world = World::new(offering(settings, &[Rung::First]), 1);
    world.start_canary();
    world.pass("1m");
    world
}

fn until_well(world: &mut World, limit: &str) -> Duration {
    world.within(limit, |world| {
        let has_ended = world.store.incidents.values().all(|it| it.ended_at.is_some());
        has_ended && world.agents.iter().all(|it| it.zombie_since.is_none()) && world.all_healthy()
    })
}

#[test]
fn one_deaf_account_is_reconnected_while_its_sibling_works_on() {
    let mut world = gateway(&GATEWAY, "");
    world.works("ops", "100m", true, true);
    world.needs("ceo", Deaf, Rung::Reconnect);
    world.until_cure("45m");
    assert_eq!(
        (world.incident().phase, world.store.orders[0].1.name.as_str()),
        (Phase::Curing, "ceo")
    );
    let took = world.within("1m", |world| world.incident().phase == Phase::Cured);
    assert!(about(took, "30s"), "{took:?}");
    assert_eq!(world.incident().reason, "It answered after reconnecting its account.");
    assert_eq!(world.incident().cures, world.store.cures);

    world.pass("3h");
    assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::Reconnect, Helped)], vec![]));
    assert_eq!((world.agent("ops").tally.tasks_killed, world.alert_kinds()), (0, vec![]));
    assert_eq!(world.status("ceo").restarts_24h, 0);
}

#[test]
fn a_rung_that_does_not_help_costs_one_probe_before_the_restart() {
    let mut world = gateway(&GATEWAY, "");
    world.needs("ceo", Deaf, None);
    world.until_cure("45m");
    assert_eq!(world.why("ceo").next, "It is probed. If it still misses, it is restarted.");
    let took = world.until_restart("5m");
    assert!(about(took, "3m 25s"), "{took:?}");
    assert!(world.restarts()[0].reason.ends_with(" Reconnecting its account did not help."));
    assert!(world.why("ceo").facts.contains(&"Reconnecting its account did not help.".to_owned()));
    world.is_rescued_within("10m");
    assert_eq!(world.cures(), [(Rung::Reconnect, DidNotHelp)]);
}

#[test]
fn a_gateway_whose_bots_all_miss_is_restarted_at_once() {
    let mut world = gateway(&GATEWAY, "");
    world.until_probed("ops");
    world.pass("10m");
    world.all_turn(Deaf, Cure::Restart);
    world.owner_mentions("ceo", GENERAL);
    world.until_restart("15m");
    assert!(world.probes("ops").iter().any(|probe| probe.purpose == Purpose::Witness));
    assert_eq!(world.store.orders, []);
}

#[test]
fn a_hung_turn_is_aborted_and_its_error_line_does_not_stop_the_restart() {
    let mut world = gateway(&GATEWAY, "");
    world.needs("ceo", Silent, Rung::Abort);
    until_well(&mut world, "45m");
    assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::Abort, Helped)], vec![]));

    world.needs("ceo", Silent, None);
    world.is_rescued_within("50m");
    assert_eq!(world.cures()[1..], [(Rung::Abort, DidNotHelp)]);
}

#[test]
fn a_full_context_is_compacted_and_only_a_person_discards_it() {
    let mut world = gateway(&GATEWAY, "");
    world.needs("ceo", Says("Context overflow"), Rung::Compact);
    until_well(&mut world, "45m");
    assert_eq!((world.cures(), world.page_kinds()), (vec![(Rung::Compact, Helped)], vec![]));

    world.needs("ceo", Says("Context overflow"), None);
    world.pass("12h");
    assert_eq!(world.cures()[1..], [(Rung::Compact, DidNotHelp)]);
    assert_eq!((world.page_kinds(), world.verdicts()), (vec![AlertKind::Conversation], vec![]));
    let page = world.pages()[0];
    assert_eq!((page.channel, page.incident), (Some(PROBES), Some(world.incident().id)));

    let reply = world.ask(Command::NewConversation { bot: "ceo".into(), channel: None });
    assert!(
        matches!(reply, Reply::Cured(it) if it.result == Helped && it.reason == "sam asked for it.")
    );
    assert_eq!(world.incident().phase, Phase::Cured);
}

#[test]
fn fresh_lets_a_restart_discard_what_could_not_be_compacted() {
    let mut world = gateway(&GATEWAY, "fresh = ['archive']");
    world.agent("ceo").cure = Cure::Fresh;
    world.needs("ceo", Says("Context overflow"), None);
    until_well(&mut world, "3h");
    assert_eq!(world.cures(), [(Rung::Compact, DidNotHelp)]);
    assert!(world.restarts().last().unwrap().fresh);
}

#[test]
fn a_new_conversation_is_refused_where_the_service_offers_none() {
    let reply = with_first("").ask(Command::NewConversation { bot: "ceo".into(), channel: None });
    assert!(matches!(reply, Reply::Refused(why) if why.contains("knows no way")));
}

#[test]
fn a_gateway_drains_where_a_sibling_works() {
    let mut world = gateway(&[Rung::Drain], "");
    world.units[0].drain_waits = time("9h");
    world.works("ops", "90m", false, false);
    world.needs("ceo", Deaf, None);
    until_well(&mut world, "100m");
    assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::Drain, Helped)], vec![]));
    assert_eq!((world.agent("ops").tally.tasks_killed, world.page_kinds()), (0, vec![]));

    // With nobody at work there is nothing to wait for.
    world.pass("10m");
    world.needs("ceo", Deaf, None);
    world.is_rescued_within("50m");
    assert_eq!(world.cures().len(), 1);
}

#[test]
fn a_drain_that_does_not_end_gives_way_to_the_supervisor_after_max_busy() {
    let mut world = gateway(&[Rung::Drain], "");
    world.units[0].drain_waits = time("9h");
    world.works("ops", "9h", false, false);
    world.needs("ceo", Deaf, None);
    world.until_cure("45m");
    let took = world.until_restart("3h");
    assert!((time("2h")..time("135m")).contains(&took), "{took:?}");
    assert_eq!(world.cures(), [(Rung::Drain, DidNotHelp)]);
}

#[test]
fn first_has_all_of_grace_and_no_more() {
    let mut world = with_first("");
    world.needs("ceo", Deaf, None);
    world.until_cure("45m");
    world.after(time("290s"), |world| world.turns("ceo", Healthy));
    until_well(&mut world, "6m");
    assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::First, Helped)], vec![]));

    world.needs("ceo", Deaf, None);
    world.until_cure("45m");
    let took = world.until_restart("8m");
    assert!(about(took, "7m 10s"), "{took:?}");
}

#[test]
fn a_rung_that_fails_or_hangs_leads_on_to_the_restart() {
    for (obeys, verdict, limit) in
        [(Obeys::Refuses, Failed, "3s"), (Obeys::Hangs, DidNotHelp, "14m")]
    {
        let mut world = with_first("");
        world.units[0].obeys = obeys;
        world.needs("ceo", Deaf, Rung::First);
        world.until_cure("45m");
        world.until_restart(limit);
        world.is_rescued_within("10m");
        assert_eq!(world.cures(), [(Rung::First, verdict)]);
        assert!(world.incident().cures[0].detail.is_some());
    }
}

#[test]
fn the_guards_that_protect_a_bot_hold_a_rung_too() {
    type Setup = fn(&mut World);
    let cases: [(GuardName, Setup); 5] = [
        (GuardName::Cause, |world| world.turns("ceo", Says(QUOTA))),
        (GuardName::Patience, |world| world.turns("ceo", Silent)),
        (GuardName::Supervisor, |world| world.units[0].unreachable = true),
        (GuardName::Busy, |world| world.every("1m", |world| _ = world.says(0, GENERAL, "On it."))),
        (GuardName::Observe, |world| {
            world.reload(Settings { mode: Mode::Observe, ..world.settings.clone() });
        }),
    ];
    for (guard, setup) in cases {
        let mut world = with_first("");
        world.needs("ceo", Deaf, Rung::First);
        setup(&mut world);
        world.until_held("ceo", guard, "3h");
        assert_eq!(world.store.orders, [], "{guard}");
        if guard == GuardName::Observe {
            assert_eq!(
                world.pages()[0].title,
                "ceo is stuck: the canary would try its own recovery command"
            );
        } else if guard == GuardName::Patience {
            assert!(world.why("ceo").next.ends_with("the canary tries its own recovery command."));
        }
    }
}

#[test]
fn a_rung_needs_no_budget_and_waits_for_no_backoff() {
    let mut world = with_first("budget = 1\nbackoff = '5h'");
    world.needs("ceo", Deaf, None);
    until_well(&mut world, "1h");
    world.needs("ceo", Deaf, Rung::First);
    until_well(&mut world, "45m");
    assert_eq!(world.cures(), [(Rung::First, DidNotHelp), (Rung::First, Helped)]);
    assert_eq!((world.status("ceo").restarts_24h, world.page_kinds()), (1, vec![]));
}

#[test]
fn a_rung_waits_for_the_store() {
    let mut world = with_first("");
    world.store.full = true;
    world.needs("ceo", Deaf, Rung::First);
    world.pass("2h");
    assert_eq!((world.store.orders.len(), world.cures()), (0, vec![]));
    world.store.full = false;
    until_well(&mut world, "45m");
    assert_eq!((world.cures(), world.verdicts()), (vec![(Rung::First, Helped)], vec![]));
}

#[test]
fn a_bot_that_needs_a_rung_again_and_again_pages_once_and_is_restarted() {
    let mut world = with_first("");
    let mut fails = |times, well| {
        for _ in 0..times {
            world.needs("ceo", Deaf, Rung::First);
            until_well(&mut world, "1h");
            world.pass(well);
        }
        (world.cures().len(), world.restarts().len(), world.page_kinds())
    };
    assert_eq!(fails(3, "3h"), (3, 0, vec![]));
    assert_eq!(fails(1, "3h"), (3, 1, vec![AlertKind::Recurring]));
    assert_eq!(fails(20, "3h").2, [AlertKind::Recurring]);
    fails(1, "2d");
    assert_eq!(fails(4, "3h").2, [AlertKind::Recurring; 2]);
}

#[test]
fn a_rung_that_has_not_helped_lately_is_skipped_for_a_while() {
    let mut world = with_first("learn = false");
    let mut fails = |well| {
        world.needs("ceo", Deaf, None);
        until_well(&mut world, "1h");
        world.pass(well);
        world.cures().len()
    };
    assert_eq!([fails("1d"), fails("1d"), fails("1d"), fails("7d"), fails("1d")], [1, 2, 2, 2, 3]);
}

#[test]
fn a_canary_that_is_killed_in_mid_rung_neither_repeats_it_nor_hangs() {
    for killed_after in ["1s", "20s"] {
        for (mended_by, verdict) in [(Some(Rung::First), Helped), (None, DidNotHelp)] {
            let mut world = with_first("");
            world.needs("ceo", Deaf, mended_by);
            world.until_cure("45m");
            world.pass(killed_after);
            world.kill_canary();
            world.start_canary();
            until_well(&mut world, "12m");
            assert_eq!(
                (world.store.orders.len(), world.cures()),
                (1, vec![(Rung::First, verdict)])
            );
            assert_eq!(world.restarts().len(), usize::from(mended_by.is_none()));
        }
    }
}

#[test]
fn a_harmless_cure_that_the_canarys_death_has_cut_off_is_tried_again_in_place_of_a_restart() {
    for (cure, life) in [(Rung::Continue, Life::Frozen), (Rung::Reconnect, Life::Running)] {
        let mut world = gateway(&[cure], "");
        (world.units[0].life, world.units[0].obeys) = (life, Obeys::Hangs);
        world.needs("ceo", Deaf, cure);
        world.until_cure("45m");
        world.kill_canary();
        world.units[0].obeys = Obeys::Yes;
        world.start_canary();
        until_well(&mut world, "12m");
        assert_eq!(world.restarts().len(), 0);
        assert!(world.cures().contains(&(cure, Helped)), "{:?}", world.cures());
    }
}

#[test]
fn a_rung_gets_no_credit_for_a_start() {
    type Start = fn(&mut World);
    let by_person: Start = |world| _ = world.command(Command::Restart { bot: "ceo".into() });
    for start in [by_person, |world| world.crash_unit(0, "exit 1")] {
        let mut world = gateway(&GATEWAY, "");
        world.needs("ceo", Deaf, None);
        world.until_cure("45m");
        world.pass("12s");
        start(&mut world);
        until_well(&mut world, "45m");
        assert_eq!(world.cures(), [(Rung::Reconnect, Unverified)]);
    }
}

#[test]
fn after_restart_passes_on_the_mentions_that_were_missed() {
    for mended_by in [Some(Rung::First), None] {
        let mut world = with_first("after_restart = 'Catch up: {missed}'");
        world.owner_mentions("ceo", GENERAL);
        world.pass("1m");
        world.needs("ceo", Deaf, mended_by);
        let ids = [world.owner_mentions("ceo", GENERAL), world.owner_mentions("ceo", GENERAL)];
        until_well(&mut world, "1h");
        let links =
            ids.map(|id| format!("https://discord.com/channels/1/{GENERAL}/{id}")).join(" ");
        let [said] = &world.store.said[..] else { panic!("{:?}", world.store.said) };
        assert!(said.text.ends_with(&format!("Catch up: {links}")), "{}", said.text);

        // With nothing to pass on, only a restart is worth a model's turn.
        world.pass("3h");
        world.needs("ceo", Deaf, mended_by);
        until_well(&mut world, "1h");
        let later: Vec<_> =
            world.store.said[1..].iter().map(|it| it.text.ends_with(": none")).collect();
        assert_eq!(later, if mended_by.is_some() { vec![] } else { vec![true] });
    }
}

#[test]
fn a_sibling_whose_task_a_restart_kills_is_told_what_it_was_asked() {
    let mut world = gateway(&[], "after_restart = '{missed}'");
    world.owner_mentions("ops", GENERAL);
    world.pass("1m");
    world.works("ops", "1h", true, false);
    let asked = world.owner_mentions("ops", GENERAL);
    world.pass("1m");
    world.ask(Command::Restart { bot: "ceo".into() });
    let endings: Vec<_> =
        world.store.said.iter().map(|it| it.text.rsplit([' ', '/']).next()).collect();
    assert_eq!(endings, [Some("none"), Some(asked.to_string().as_str())]);
}

#[test]
fn the_newest_links_that_fit_in_a_message_are_kept() {
    let (channel, text) = (PROBES, "x".repeat(1_800) + MISSED);
    let missed: Vec<_> =
        (1..=25).map(|id| MessageRef { channel, message: MessageId(id) }).collect();
    let text = botcanary::discord::fill_missed(&text, &missed, |_| Some(snowflake::GuildId(1)));
    assert_eq!((text.matches("https").count(), text.ends_with("/25")), (3, true));
}

#[test]
fn the_work_of_an_agent_that_is_not_watched_holds_a_restart_but_no_smaller_cure() {
    let mut world = gateway(&[Rung::Reconnect], "");
    world.units[0].has_a_stranger_at_work = true;
    world.needs("ceo", Deaf, None);
    world.until_cure("45m");
    world.until_held("ceo", GuardName::Busy, "15m");
    assert_eq!(world.incident().reason, "Another agent of its gateway is at work.");
    world.units[0].has_a_stranger_at_work = false;
    world.is_rescued_within("45m");
}

#[test]
fn what_a_sibling_missed_while_the_process_was_frozen_counts_for_nothing_once_it_is_continued() {
    let mut world = gateway(&[Rung::Continue], "");
    world.units[0].life = Life::Frozen;
    world.needs("ceo", Deaf, None);
    world.needs("ops", Deaf, None);
    world.until_cure("6m");
    world.pass("7s");
    let now = world.now;
    world.agents.iter_mut().for_each(|agent| agent.recover(now));
    until_well(&mut world, "5m");
    assert_eq!((world.store.orders.len(), world.restarts().len()), (1, 0));
}

#[test]
fn a_frozen_process_is_continued_at_once_though_it_is_younger_than_its_grace() {
    let mut world = gateway(&[Rung::Continue], "grace = '30m'");
    world.restart_unit(0, false);
    world.pass("3m");
    world.units[0].life = Life::Frozen;
    world.needs("ceo", Deaf, Rung::Continue);
    world.until_cure("6m");
}
