//! What people can ask for, and what they are told.

use crate::story::*;

#[test]
fn a_persons_restart_asks_no_guard_spends_no_budget_and_reports_the_verdict() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}budget = 1"))]);
    world.pause("ceo", "1h");
    for _ in 0..3 {
        let Reply::Restarted(restart) = world.ask(Command::Restart { bot: "ceo".into() }) else {
            panic!()
        };
        assert_eq!((restart.result, &*restart.reason), (Verdict::Helped, "sam asked for it."));
    }
    assert_eq!(world.status("ceo").restarts_24h, 0);
    assert!(world.store.starts.is_empty(), "those starts were ours");
    assert_eq!(world.store.actions.len(), 4);
}

#[test]
fn two_people_who_ask_at_once_share_one_restart() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    let first = world.command(Command::Restart { bot: "ceo".into() });
    let reply = world.ask(Command::Restart { bot: "ceo".into() });
    assert_eq!((&world.replies[&first], world.verdicts()), (&reply, vec![Verdict::Helped]));
}

#[test]
fn what_cannot_be_done_is_refused_with_the_reason_and_leaves_no_trace() {
    let mut world = World::of(&[("ceo", ""), ("shy", "passive = true")]);
    let cases = [
        (Command::Probe { bot: "cfo".into() }, "No bot is named cfo"),
        (Command::Probe { bot: "shy".into() }, "is passive"),
        (Command::Restart { bot: "ceo".into() }, "no [restart] section"),
        (
            Command::Pause { whom: Whom::All, end: PauseEnd::After(Duration::MAX), reason: None },
            "90d at the most",
        ),
        (Command::Resume { whom: Whom::Bot("cfo".into()) }, "No bot is named cfo"),
    ];
    for (command, reason) in cases {
        let reply = world.ask(command);
        assert!(matches!(&reply, Reply::Refused(text) if text.contains(reason)), "{reply:?}");
    }
    assert_eq!(world.store.actions, []);
}

#[test]
fn a_probe_that_is_asked_for_while_discord_is_down_comes_back_void() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.discord_outage(time("5h"));
    let Reply::Probed(probe) = world.ask(Command::Probe { bot: "ceo".into() }) else { panic!() };
    assert_eq!((probe.outcome, probe.posted), (Outcome::Void, None));
}

#[test]
fn a_one_off_probe_sends_nothing_else_and_concludes_nothing() {
    let settings =
        settings("", &[("ceo", format!("failures = 1\n{UNIT}")), ("ops", String::new())]);
    let mut world = World::new(Settings { mode: Mode::OnRequest, ..settings }, 1);
    world.turns("ceo", Deaf);
    world.start_canary();
    world.ask(Command::Probe { bot: "ceo".into() });
    world.pass("2h");
    assert_eq!(
        (world.store.probes.len(), world.store.incidents.len(), world.alerts.len()),
        (1, 0, 0)
    );
}

#[test]
fn why_gives_the_evidence_every_guards_answer_and_what_comes_next() {
    let mut world = World::fleet(4, UNIT);
    world.turns("bot0", Silent);
    world.owner_mentions("bot0", GENERAL);
    world.until_held("bot0", GuardName::Patience, "10m");
    let why = world.why("bot0");
    let guards = why
        .guards
        .iter()
        .map(|it| format!("{} {}: {}", if it.objects { '!' } else { ' ' }, it.guard, it.reason));
    let lines: Vec<_> =
        [why.status.reason].into_iter().chain(why.facts).chain(guards).chain([why.next]).collect();
    insta::assert_snapshot!(lines.join("\n"));
    assert_eq!(why.next_at, world.incident().until);
}
