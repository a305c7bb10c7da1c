//! The canary's trust in its own eyes: what voids a miss, and what keeps a void from hiding anything.

use crate::story::*;

type Fault = fn(&mut World);

/// Turns the bot deaf, lets `fault` strike while its second probe is open, and returns that probe.
fn second_miss_under(fault: impl FnOnce(&mut World)) -> (ProbeRecord, u32) {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Deaf);
    world.within("32m", |world| world.status("ceo").misses == 1);
    world.until_probed("ceo");
    fault(&mut world);
    world.within("20m", |world| world.probes("ceo").len() == 3);
    (world.probes("ceo")[2].clone(), world.status("ceo").misses)
}

#[test]
fn a_cut_a_sleep_or_a_clock_jump_voids_the_open_probe_and_zeroes_the_run() {
    let faults: [(Fault, &str); 7] = [
        (|world| world.cut(time("1s")), "had lost Discord: close 1006"),
        (|world| world.blink(time("6s")), "had lost Discord: close 1005"),
        (|world| world.freeze_canary(time("3m"), false), "asleep or stalled"),
        (|world| world.freeze_canary(time("20s"), true), "slept"),
        (|world| world.set_clock(3_600_000), "clock jumped, by 1h"),
        (|world| world.set_clock(-3_600_000), "clock jumped, by 1h"),
        (|world| world.tell_of_each_link(LinkEvent::Overflow), "dropped events"),
    ];
    for (fault, reason) in faults {
        let (probe, misses) = second_miss_under(fault);
        assert_eq!((probe.outcome, misses), (Outcome::Void, 0), "{reason}");
        assert!(probe.detail.as_ref().unwrap().contains(reason), "{:?}", probe.detail);
    }
}

#[test]
fn a_miss_that_history_does_not_bear_out_is_void_but_breaks_no_run() {
    let faults: [(Fault, &str); 2] = [
        (|world| world.discord.hides_history = true, "Read Message History"),
        (|world| world.discord.barred = vec![world.agents[0].user], "may not write"),
    ];
    for (fault, reason) in faults {
        let (probe, misses) = second_miss_under(fault);
        assert_eq!((probe.outcome, misses), (Outcome::Void, 1), "{reason}");
        assert!(probe.detail.as_ref().unwrap().contains(reason), "{:?}", probe.detail);
    }
}

#[test]
fn a_prompt_resume_is_no_disconnection_even_at_the_timeout() {
    let (probe, misses) = second_miss_under(|world| {
        world.pass("118s");
        world.blink(time("3s"));
    });
    assert_eq!((probe.outcome, misses), (Outcome::Deaf, 2));
}

#[test]
fn probes_without_an_echo_are_void_go_back_to_their_schedule_and_page_once() {
    let mut world = World::fleet(3, UNIT);
    world.discord.lost = 1.0;
    world.all_turn(Deaf, Cure::Restart);
    world.pass("2h");
    let before = world.probes("bot0").len();
    world.pass("3h");
    assert_eq!(world.outcomes("bot0")[before..], [Outcome::Void; 6]);
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Voids]));
    assert!(world.pages()[0].text.contains("never came back over the gateway"));
    assert_eq!(world.state("bot0"), State::Unknown);
}

#[test]
fn a_discord_outage_restarts_nothing() {
    let mut world = World::fleet(12, UNIT);
    world.until_probed("bot0");
    world.discord_outage(time("3h"));
    let took = world.within("3m", |world| !world.alerts.is_empty());
    assert!(about(took, "2m"), "four times ready_timeout, not {took:?}");
    assert_eq!(world.state("bot5"), State::Unknown);
    world.within("3h 2m", World::all_healthy);
    assert_eq!(
        (world.verdicts(), world.alert_kinds()),
        (vec![], vec![AlertKind::Blind, AlertKind::Sighted])
    );
    assert!(world.store.probes.values().all(|probe| !probe.outcome.is_miss()));
    assert!(world.store.blind[0].to.since(world.store.blind[0].from) >= time("3h"));
}

#[test]
fn a_flapping_link_costs_at_most_one_more_probe_in_each_gap() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.every("3m", |world| world.cut(time("10s")));
    world.pass("24h");
    assert!((48..=96).contains(&world.probes("ceo").len()), "{}", world.probes("ceo").len());
}

#[test]
fn a_zombie_that_a_flapping_link_hides_is_paged_for() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.every("4m", |world| world.cut(time("10s")));
    world.turns("ceo", Deaf);
    world.within("2h", |world| world.page_kinds() == [AlertKind::Voids]);
    assert_eq!(world.verdicts(), []);
}

#[test]
fn a_second_canary_with_our_token_makes_us_observe_until_it_stops() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    let rival_probes = |world: &mut World, serial: u32| {
        let (bot, nonce) = (world.agents[0].user, format!("bcw0badcafe-{serial}"));
        world.post(CANARY, PROBES, "Health check: B2B-2BB", Some(bot), Some(nonce));
        world.pass("30m");
    };
    rival_probes(&mut world, 1);
    assert_eq!(world.page_kinds(), [], "one may be the last of our own previous process");
    world.turns("ceo", Deaf);
    (2..6).for_each(|serial| rival_probes(&mut world, serial));
    assert_eq!(
        (world.verdicts(), world.page_kinds()),
        (vec![], vec![AlertKind::Twin, AlertKind::WouldRestart])
    );
    world.within("3h", World::all_healthy);
    assert_eq!(world.verdicts(), [Verdict::Helped]);
}

#[test]
fn a_sleep_moves_neither_the_start_of_an_incident_nor_its_confirmation() {
    let mut world = zombie(UNIT, Says(AUTH));
    world.until_held("ceo", GuardName::Cause, "40m");
    let before = (world.incident().started_at, world.incident().confirmed_at);
    world.freeze_canary(time("8h"), true);
    world.pass("9h");
    assert_eq!((world.incident().started_at, world.incident().confirmed_at), before);
}

#[test]
fn a_report_stands_after_a_sleep_unless_an_earlier_run_wrote_it() {
    for supervisor in ["command = ['restart-ceo']", "systemd = 'ceo'"] {
        for (report, age, stands) in
            [("waiting", "1m", true), ("working ttl=1h", "1m", true), ("waiting", "1h", false)]
        {
            let file = format!("[restart]\n{supervisor}\nreport_file = '/run/report'");
            let mut world = World::proven(&[("ceo", file)]);
            world.ask(Command::Restart { bot: "ceo".into() });
            world.pass("10m");
            world.unit("ceo").report = Some((report, world.now - time(age)));
            world.turns("ceo", Deaf);
            world.freeze_canary(time("8h"), true);
            world.pass("8h 30m");
            assert_eq!(world.restarts().len() == 1, stands, "{supervisor}: {report}, {age}");
            world.pass("1h");
            let lapses = report.contains("ttl");
            assert_eq!(world.restarts().len() == 1, stands && !lapses, "{supervisor}: {report}");
        }
    }
}

#[test]
fn a_probe_that_an_outage_voids_is_made_up_for_though_it_followed_another_outage() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.agent("ceo").latency = time("20s");
    world.discord_outage(time("1m"));
    world.within("5m", |world| world.discord.last_message().author == CANARY);
    world.discord_outage(time("3m"));
    world.pass("6m");
    assert_eq!(world.outcomes("ceo")[1..], [Outcome::Void, Outcome::Answered]);
}
