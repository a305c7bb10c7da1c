//! Failures of real bots, retold as timelines. Each comment names the public report.

use crate::story::*;

const GATEWAY: &str = "preset = 'openclaw'\n[restart]\nsystemd = 'openclaw-gateway'\n";

fn gateway() -> World {
    World::proven(&[("a", GATEWAY), ("b", GATEWAY), ("c", GATEWAY), ("d", GATEWAY)])
}

/// A Claude Code bot under systemd, whose context is full after 22 hours.
#[test]
fn a_decaying_agent_turns_slow_then_zombie_and_is_restarted_once() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    decays(&mut world, "ceo");
    world.within("19h", |world| world.state("ceo") == State::Slow);
    assert_eq!(world.alert_kinds(), [AlertKind::Trend]);
    world.within("6h", |world| world.state("ceo") == State::Zombie);
    world.is_rescued_within("15m");
}

#[test]
fn with_a_limit_the_same_agent_is_recycled_while_idle_and_never_a_zombie() {
    for (limit, trigger, recycles) in
        [("max_uptime = '6h'", Trigger::Uptime, 7), ("max_memory = '3G'", Trigger::Memory, 3)]
    {
        let mut world = World::proven(&[("ceo", format!("{UNIT}{limit}"))]);
        decays(&mut world, "ceo");
        world.every("25m", |world| world.works("ceo", "9m", true, true));
        world.pass("46h");
        let triggers: Vec<_> = world.restarts().iter().map(|it| (it.trigger, it.result)).collect();
        assert_eq!(triggers, vec![(trigger, Verdict::Helped); recycles]);
        let tally = &world.agent("ceo").tally;
        assert_eq!((tally.zombie_time, tally.tasks_killed), (Duration::ZERO, 0));
        assert_eq!(world.page_kinds(), []);
    }
}

/// The same bot exits 143 six times in 42 minutes.
#[test]
fn a_crash_loop_gets_one_page_and_no_restart() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    for run in ["1m", "2m", "20m", "5m", "12m", "3m"] {
        world.pass(run);
        world.crash_unit(0, "exit 143");
    }
    world.pass("3h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::CrashLoop]));
    assert_eq!(
        world.pages()[0].text,
        "It runs ceo. It was started 4 times in the last hour, and not by the canary. The runs before those \
         starts lasted 1h 2m, 2 min, 20 min and 5 min. The last one ended with exit 143."
    );
    assert_eq!(world.store.starts.len(), 6);
}

/// openclaw 54691.
#[test]
fn after_an_outage_three_deaf_bots_get_one_restart_though_the_fourth_chats() {
    let mut world = gateway();
    world.every("1m", |world| _ = world.says(3, GENERAL, "Lovely weather."));
    world.discord_outage(time("40m"));
    ["a", "b", "c"].into_iter().for_each(|name| world.turns(name, Deaf));
    world.pass("40m");
    assert_eq!(world.verdicts(), []);
    world.within("17m", |world| world.cures().contains(&(Rung::Drain, Verdict::Helped)));
    world.pass("3h");
    let drains = world.cures().into_iter().filter(|(cure, _)| *cure == Rung::Drain);
    assert_eq!((drains.count(), world.verdicts()), (1, vec![]));
    assert!(world.all_healthy());
}

/// openclaw 54667. The link's own tests close real sockets.
#[test]
fn reconnects_end_nothing_and_a_zombie_is_still_caught_between_them() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.every("70s", |world| world.blink(time("1s")));
    world.turns("ceo", Deaf);
    world.is_rescued_within("38m");
    assert!(!world.outcomes("ceo").contains(&Outcome::Void));
}

/// claude-code 39691.
#[test]
fn a_bot_muted_by_a_full_context_is_restarted_once() {
    let mut world =
        World::proven(&[("ceo", format!("preset = 'claude-code'\nevery = '30m'\n{UNIT}"))]);
    world.turns("ceo", Silent);
    world.is_rescued_within("51m");
}

/// hermes-agent 109521, claude-plugins-official 5382.
#[test]
fn a_dead_link_in_a_live_process_is_restarted_once() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Deaf);
    world.is_rescued_within("37m");
    let case = "ceo missed 3 probes in a row: it hangs, or no longer hears Discord (a guess).";
    assert!(world.restarts()[0].reason.starts_with(case));
}

/// hermes-agent 80598.
#[test]
fn sixteen_deaf_gateways_get_one_trial_and_then_the_rest() {
    let mut world = World::fleet(16, UNIT);
    world.discord_outage(time("1m"));
    world.all_turn(Deaf, Cure::Restart);
    world.until_restart("15m");
    world.within("15m", World::all_healthy);
    let restarts = world.restarts();
    assert_eq!(world.verdicts(), [Verdict::Helped; 16]);
    assert_eq!(restarts.iter().filter(|it| it.trigger == Trigger::Trial).count(), 1);
    assert!(restarts[1].started_at >= restarts[0].ended_at.unwrap() + time("2m"), "a newer miss");
    assert!(restarts.windows(2).all(|it| it[1].started_at >= it[0].started_at + time("30s")));
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Fleet], vec![]));
}

/// openclaw 75660.
#[test]
fn a_bot_that_posts_but_hears_nothing_is_restarted_at_max_busy() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Deaf);
    world.every("3m", |world| _ = world.says(0, GENERAL, "The scheduled report."));
    world.until_held("ceo", GuardName::Busy, "2h 10m");
    let took = world.until_restart("2h 3m");
    assert!(took >= time("2h"), "{took:?}");
}

/// hermes-agent 15654.
#[test]
fn progress_notices_are_not_work() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Silent);
    world.every("3m", |world| _ = world.says(0, GENERAL, "⏳ Working — 12 min"));
    world.is_rescued_within("51m");
}

/// openclaw 107322.
#[test]
fn a_gateway_stuck_in_draining_is_restarted() {
    let mut world = World::proven(&[("ceo", GATEWAY)]);
    world.turns("ceo", Says("Gateway is restarting. Please wait."));
    world.is_rescued_within("41m");
    assert_eq!(world.incident().cause, Cause::Stuck);
}

/// hermes-agent 7536, claude-code 62811.
#[test]
fn a_restart_that_reloads_the_hung_session_pages_tries_fresh_once_and_backs_off() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}fresh = ['archive']"))]);
    world.all_turn(Deaf, Cure::Nothing);
    world.pass("6h");
    let restarts = world.restarts();
    assert_eq!(world.verdicts(), [Verdict::DidNotHelp; 6]);
    assert_eq!(
        restarts.iter().map(|it| it.fresh).collect::<Vec<_>>(),
        [false, true, false, false, false, false]
    );
    let gaps: Vec<_> = restarts
        .windows(2)
        .map(|it| it[1].started_at.since(it[0].started_at).as_secs() / 60)
        .collect();
    assert_eq!(gaps[1..], [20, 40, 80, 160]);
    assert_eq!(world.page_kinds(), [AlertKind::DidNotHelp]);
}

/// openclaw 53132.
#[test]
fn a_restart_is_judged_by_all_the_bots_of_its_service() {
    let mut world = gateway();
    world.turns("a", Deaf);
    world.until_restart("45m");
    world.pass("25s");
    world.turns("b", Deaf);
    world.within("11m", |world| world.verdicts() == [Verdict::DidNotHelp]);
    assert_eq!(world.restarts()[0].detail.as_deref(), Some("b did not answer within 5 min"));
    assert_eq!(world.state("a"), State::Healthy);
    world.within("15m", |world| world.verdicts() == [Verdict::DidNotHelp, Verdict::Helped]);
}

/// openclaw 88870, 27690.
#[test]
fn long_turns_are_left_alone_for_a_report_for_real_output_or_out_of_patience() {
    for (file, length, posts) in
        [(WITH_REPORT, "90m", false), (UNIT, "90m", true), (UNIT, "19m", false)]
    {
        let mut world = World::proven(&[("ceo", file)]);
        world.pass("28m");
        world.works("ceo", length, true, posts);
        world.command(Command::Probe { bot: "ceo".into() });
        world.pass("4h");
        assert!(!world.store.incidents.is_empty(), "the failure was confirmed");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![]));
        assert_eq!(
            (world.incident().phase, world.state("ceo")),
            (Phase::Recovered, State::Healthy)
        );
    }
}

/// openclaw 74281.
#[test]
fn a_gateway_that_needs_four_minutes_to_start_gets_them() {
    let mut world = World::proven(&[("ceo", GATEWAY)]);
    world.unit("ceo").start_takes = time("4m");
    world.turns("ceo", Deaf);
    world.is_rescued_within("48m");
}

/// openclaw 153899.
#[test]
fn a_slow_stop_gets_no_second_restart_and_grace_starts_after_it() {
    let mut world = World::proven(&[("ceo", GATEWAY)]);
    (world.unit("ceo").stop_takes, world.unit("ceo").start_takes) = (time("330s"), time("68s"));
    world.turns("ceo", Deaf);
    // One timeout of these goes to a reconnection that does not help.
    world.is_rescued_within("56m");
}

/// openclaw 27926.
#[test]
fn typing_proves_neither_life_nor_work() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Silent);
    world.every("6s", |world| {
        let user = world.agent("ceo").user;
        for channel in [GENERAL, PROBES] {
            world.types(user, channel);
        }
    });
    world.is_rescued_within("51m");
}

/// openclaw 21574, 26322.
#[test]
fn a_lock_out_of_many_bots_gets_one_page_that_names_the_cause() {
    for (text, cause) in
        [(QUOTA, "the credit at the provider is spent"), (AUTH, "the provider rejects the login")]
    {
        let mut world = World::fleet(6, UNIT);
        world.all_turn(Says(text), Cure::Nothing);
        world.pass("12h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
        assert_eq!(
            world.pages()[0].title,
            format!("bot0, bot1, bot2, bot3, bot4 and 1 more are failing: {cause}")
        );
    }
}

/// claude-code 37797, claude-auto-retry 19.
#[test]
fn a_prompt_or_a_limit_that_only_the_report_shows_gets_one_page() {
    for (report, title) in
        [("waiting Bash", "waiting for a person"), ("quota resets 15:00", "is reached")]
    {
        let mut world = World::proven(&[("ceo", WITH_REPORT)]);
        world.turns("ceo", Silent);
        world.unit("ceo").report = Some((report, world.now));
        world.pass("12h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
        assert!(
            world.pages()[0].title.starts_with("ceo is ")
                && world.pages()[0].title.ends_with(title)
        );
        assert!(report.ends_with(world.pages()[0].quote.as_deref().unwrap()));
    }
}

/// openclaw 36404.
#[test]
fn six_bots_that_no_restart_helps_get_few_restarts_in_a_night_and_one_page() {
    let mut world = World::fleet(6, UNIT);
    world.all_turn(Deaf, Cure::Nothing);
    world.pass("8h");
    let restarts = world.restarts();
    assert!((5..=10).contains(&restarts.len()), "{} restarts", restarts.len());
    assert!(restarts.windows(2).all(|it| it[1].started_at >= it[0].started_at + time("15m")));
    assert!(
        restarts[..6]
            .iter()
            .enumerate()
            .all(|(n, it)| restarts[..n].iter().all(|other| other.service != it.service))
    );
    assert_eq!(world.page_kinds(), [AlertKind::Fleet]);
}

/// claude-plugins-official 1965.
#[test]
fn the_budget_holds_across_our_own_crashes() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}backoff = '0s'"))]);
    world.all_turn(Deaf, Cure::Nothing);
    world.every("23m", |world| {
        world.kill_canary();
        world.start_canary();
    });
    world.pass("24h");
    assert_eq!(world.restarts().len(), 10);
    assert_eq!(world.page_kinds(), [AlertKind::DidNotHelp, AlertKind::Budget]);
}

/// clawbox 284.
#[test]
fn a_crash_loop_too_slow_for_the_start_limit_gets_one_page() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.all_turn(Deaf, Cure::Nothing);
    for _ in 0..84 {
        world.crash_unit(0, "exit 1");
        world.pass("150s");
    }
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::CrashLoop]));
}

/// openclaw 84404.
#[test]
fn a_unit_that_an_update_left_stopped_is_not_revived_but_pages() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.stop_unit(0, ProcessState::Stopped);
    world.within("9m", |world| !world.pages().is_empty());
    world.pass("24h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Stopped]));
    assert_eq!(world.state("ceo"), State::Down);
}

/// claude-plugins-official 5468.
#[test]
fn a_bot_that_drops_all_bots_messages_stays_unproven() {
    let mut world = World::of(&[("ceo", UNIT)]);
    world.turns("ceo", IgnoresBots);
    world.pass("3d");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Unproven]));
    assert_eq!(world.state("ceo"), State::Unproven);
}

/// openclaw 72421, 90496.
#[test]
fn one_stuck_conversation_gets_an_alert_that_links_its_channel() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.owner_mentions("ceo", GENERAL);
    world.pass("1m");
    world.agent("ceo").wedged_in = Some(GENERAL);
    world.every("10m", |world| _ = world.owner_mentions("ceo", GENERAL));
    world.pass("5h");
    assert_eq!((world.verdicts(), world.alert_kinds()), (vec![], vec![AlertKind::Wedged]));
    assert_eq!((world.alerts[0].channel, world.alerts[0].links.len()), (Some(GENERAL), 3));
}

/// claude-plugins-official 3569, openclaw 39288.
#[test]
fn a_bot_that_answers_some_of_the_time_is_called_unreliable() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    for _ in 0..8 {
        world.turns("ceo", Deaf);
        world.until_probed("ceo");
        world.turns("ceo", Healthy);
        world.pass("5m");
    }
    assert_eq!((world.verdicts(), world.alert_kinds()), (vec![], vec![AlertKind::Unreliable]));
    assert_eq!(world.page_kinds(), []);
}

/// hermes-agent 32791.
#[test]
fn two_bots_that_acknowledge_each_other_get_one_page_and_no_word_from_us() {
    let mut world = World::fleet(2, UNIT);
    for turn in 0..200 {
        world.says(turn % 2, PROBES, "Acknowledged.");
        world.pass("5s");
    }
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Chatter]));
    assert_eq!(world.store.probes.len(), 2, "only the first probes went out");
}

/// openclaw 98556.
#[test]
fn twelve_days_cost_48_probes_a_day_and_status_says_so() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.pass("12d");
    assert_eq!(world.probes("ceo").len(), 1 + 12 * 48);
    assert_eq!(world.status("ceo").probes_per_day, 48.0);
}
