//! The cause is named before anything is done, and only what a restart can mend is restarted.

use crate::story::*;
use crate::world::settings;

const HOST: &str = "api.example.com";
const VAGUE: &str = "⚠️ Something went wrong while processing your request";

/// Proven agents whose records name their provider, each in a unit of its own.
pub fn agents(names: &[&str], cures: &[Rung]) -> World {
    let bots = Vec::from_iter(names.iter().map(|name| (name, UNIT)));
    let mut world = World::new(offering(settings("", &bots), cures), 1);
    for (unit, agent) in world.units.iter_mut().zip(&mut world.agents) {
        (unit.sight, unit.is_gateway, agent.inner.host) = (Sight::Records, true, Some(HOST));
    }
    world.start_canary();
    world.pass("1m");
    assert!(world.all_healthy());
    world
}

fn diagnosis(world: &World) -> &Diagnosis {
    world.incident().diagnosis.as_deref().expect("no diagnosis")
}

fn until_paged(world: &mut World) -> Alert {
    let before = world.pages().len();
    world.within("1h", |world| world.pages().len() > before);
    world.pages()[before].clone()
}

#[test]
fn what_a_provider_fails_is_named_by_its_status_whatever_the_bot_says_and_is_never_restarted() {
    for (status, problem, headline) in [
        ("401", Problem::Login, "the provider api.example.com rejects the login"),
        ("402", Problem::Credit, "the credit at the provider api.example.com is spent"),
        ("404", Problem::UnknownModel, "the provider api.example.com knows no model m1"),
        ("400", Problem::Refused, "the provider api.example.com refuses the requests"),
        ("429", Problem::Limit, "a rate or usage limit at the provider api.example.com is reached"),
        ("529", Problem::Overload, "the provider api.example.com is overloaded or down"),
        ("418", Problem::ProviderError, "the requests to the provider api.example.com fail"),
        ("ECONNREFUSED", Problem::Unreachable, "the provider api.example.com cannot be reached"),
    ] {
        for symptom in [Silent, Says(VAGUE), Says("Kalla på en vuxen")] {
            let mut world = agents(&["ceo"], &GATEWAY);
            world.agents[0].outside.push((symptom, status));
            let page = until_paged(&mut world);
            assert_eq!(page.title, format!("ceo is failing: {headline}"));
            assert!(page.text.contains(status), "{page:?}");
            assert_eq!(page.quote.as_deref(), Some("The model could not be used."));
            world.pass("5h");
            assert_eq!((diagnosis(&world).problem, diagnosis(&world).sure), (problem, true));
            assert!(world.status("ceo").reason.starts_with(headline));
            assert_eq!((world.verdicts(), world.cures(), world.pages().len()), (vec![], vec![], 1));
        }
    }
}

#[test]
fn an_error_in_the_records_pages_after_two_misses_and_one_in_a_reply_alone_after_three() {
    let misses = |mut world: World| {
        until_paged(&mut world);
        world.outcomes("ceo").iter().filter(|it| it.is_miss()).count()
    };
    for symptom in [Silent, Says(VAGUE)] {
        let mut world = agents(&["ceo"], &GATEWAY);
        world.agents[0].outside.push((symptom, "529"));
        assert_eq!(misses(world), 2);
    }
    let mut world = agents(&["ceo"], &GATEWAY);
    world.turns("ceo", Says("Missing API key"));
    assert_eq!(misses(world), 3);
}

#[test]
fn a_reply_that_blames_the_provider_is_no_zombie_even_where_nothing_else_is_seen() {
    for (text, problem) in [
        ("The configured model is unavailable. Its config needs an update.", Problem::UnknownModel),
        ("Upstream returned 503, sorry", Problem::Overload),
        ("Error code: 500 - {'type': 'server_error'}", Problem::ProviderError),
        ("<html><head><title>502 Bad Gateway</title>", Problem::Overload),
        ("httpx.ConnectError: certificate verify failed", Problem::Unreachable),
        ("RateLimitError: Rate limit reached. Please try again in 1.2s", Problem::Limit),
        ("Der Anbieter meldet einen Fehler (#)", Problem::ProviderError),
    ] {
        let mut world = zombie(UNIT, Says(text));
        world.pass("5h");
        assert_eq!((diagnosis(&world).problem, world.verdicts()), (problem, vec![]), "{text}");
        assert_eq!(world.page_kinds(), [AlertKind::Cause]);
    }
}

#[test]
fn one_hung_request_is_the_agents_and_a_fresh_one_is_the_providers() {
    // What it takes to get a fresh request: a new message, an abort, or one restart.
    for (is_interrupted, cures, restarts) in
        [(true, &[][..], 0), (false, &GATEWAY[..], 0), (false, &[][..], 1)]
    {
        let mut world = agents(&["ceo"], cures);
        world.agents[0].inner.is_interrupted = is_interrupted;
        world.agents[0].outside.push((Silent, HANGS));
        let page = until_paged(&mut world);
        assert_eq!(
            page.title,
            "ceo is failing: the provider api.example.com hangs on each request, or is very slow"
        );
        world.pass("5h");
        assert_eq!((world.verdicts().len(), world.pages().len()), (restarts, 1));
        world.agents[0].outside.clear();
        world.within("35m", World::all_healthy);
        assert_eq!((world.incident().phase, world.open_pages().count()), (Phase::Recovered, 0));
        assert_eq!(diagnosis(&world).problem, Problem::ProviderHangs);
    }
}

#[test]
fn a_provider_that_serves_another_bot_does_not_hang() {
    let mut world = agents(&["ceo", "ops"], &[]);
    world.agents[0].inner.is_interrupted = true;
    world.agents[0].outside.push((Silent, HANGS));
    world.every("20s", |world| _ = world.owner_mentions("ops", GENERAL));
    world.until_restart("2h");
    assert_eq!(diagnosis(&world).problem, Problem::HungTurn);
}

#[test]
fn bots_share_a_page_only_if_they_share_the_failing_provider() {
    let mut world = agents(&["a", "b", "c", "d"], &[]);
    world.agents[3].inner.host = Some("localhost:11434");
    for (agent, status) in world.agents.iter_mut().zip(["529", "503", "ECONNREFUSED", "529"]) {
        agent.outside.push((Silent, status));
    }
    world.pass("2h");
    let mut named = Vec::from_iter(world.open_pages().map(|(_, page)| page.bots.len()));
    named.sort_unstable();
    assert_eq!((named, world.pages().len(), world.verdicts()), (vec![1, 3], 2, vec![]));
}

#[test]
fn a_cause_changes_only_on_better_evidence() {
    const COOLING: &str = "Provider is in cooldown after an auth/billing failure";
    let mut world = agents(&["ceo"], &[]);
    world.agents[0].outside = vec![(Says(AUTH), "401")];
    until_paged(&mut world);
    for text in [COOLING, VAGUE] {
        world.agents[0].outside = vec![(Says(text), "")];
        world.pass("2h");
        assert_eq!((diagnosis(&world).problem, world.pages().len()), (Problem::Login, 1), "{text}");
    }

    // The provider itself now says something else, and the new page takes the place of the old.
    world.agents[0].outside = vec![(Says(VAGUE), "402")];
    assert!(until_paged(&mut world).title.ends_with("is spent"));
    assert_eq!((world.open_pages().count(), world.incident().cause), (1, Cause::Quota));
}

#[test]
fn an_error_stops_protecting_a_bot_that_has_since_gone_deaf_or_died() {
    for dies in [false, true] {
        let mut world = agents(&["ceo"], &[]);
        world.agents[0].outside = vec![(Says(AUTH), "401")];
        until_paged(&mut world);
        world.agents[0].outside.clear();
        if dies {
            world.stop_unit(0, ProcessState::Crashed)
        } else {
            world.turns("ceo", Deaf)
        }
        world.until_restart(if dies { "5m" } else { "2h" });
        assert_eq!(diagnosis(&world).problem, if dies { Problem::Dead } else { Problem::Deaf });
        assert!(
            diagnosis(&world).evidence.ends_with("rejects the login."),
            "{:?}",
            diagnosis(&world)
        );
    }
}

#[test]
fn a_restart_gets_no_credit_when_the_provider_comes_back_during_its_grace() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}after_restart = 'Carry on.'"))]);
    world.agents[0].outside.push((Silent, ""));
    world.until_restart("1h");
    world.pass("3m");
    world.agents[0].outside.clear();
    world.within("10m", World::all_healthy);
    assert_eq!(
        (world.verdicts(), world.incident().phase),
        (vec![Verdict::Unverified], Phase::Recovered)
    );
    assert_eq!((world.store.said.len(), world.page_kinds()), (1, vec![]));
}

#[test]
fn a_bot_is_not_green_once_its_probe_has_met_an_error_and_a_person_then_gets_a_fresh_probe() {
    for symptom in [Says(QUOTA), Silent] {
        let mut world = agents(&["ceo"], &[]);
        world.agents[0].outside.push((symptom, "402"));
        world.until_probed("ceo");
        world.pass("70s");
        let status = world.status("ceo");
        assert_eq!((status.state, status.misses), (State::Suspect, 0));
        assert!(status.reason.starts_with("the credit at"), "{status:?}");

        world.agents[0].outside.clear();
        let asked = world.now;
        let Reply::Probed(probe) = world.ask(Command::Probe { bot: "ceo".into() }) else {
            panic!()
        };
        assert!(probe.outcome == Outcome::Answered && probe.sent_at >= asked, "{probe:?}");
    }
}

#[test]
fn a_person_who_asks_for_a_probe_does_not_wait_out_its_timeout_for_an_error() {
    let mut world = zombie(UNIT, Says(AUTH));
    let asked = world.now;
    let Reply::Probed(probe) = world.ask(Command::Probe { bot: "ceo".into() }) else { panic!() };
    assert!(probe.outcome == Outcome::Error && world.now.since(asked) < time("15s"));
}

#[test]
fn a_hung_turn_is_told_by_its_own_age() {
    let mut world = agents(&["ceo"], &[]);
    world.units[0].is_gateway = false;
    world.works("ceo", "1h", true, false);
    world.pass("1m");
    world.turns("ceo", Silent);
    world.until_restart("30m");
    let evidence = &diagnosis(&world).evidence;
    assert!(
        evidence.starts_with("It had got nowhere for 7 min")
            || evidence.starts_with("It had got nowhere for 8 min"),
        "{evidence}"
    );
}

#[test]
fn a_process_that_a_signal_has_stopped_is_let_continue_and_keeps_its_task() {
    let mut world = agents(&["ceo"], &[Rung::Continue, Rung::First]);
    world.units[0].life = Life::Frozen;
    world.needs("ceo", Deaf, Rung::Continue);
    world.within("10m", |world| !world.cures().is_empty());
    assert_eq!(
        (world.cures(), world.verdicts()),
        (vec![(Rung::Continue, Verdict::Helped)], vec![])
    );
    assert_eq!(diagnosis(&world).problem, Problem::Frozen);
}

#[test]
fn a_bot_with_a_model_gets_patience_where_nothing_is_seen_and_twice_that_if_it_types() {
    for (preset, symptom, wait) in
        [("llm", Deaf, "20m"), ("llm", Silent, "40m"), ("plain", Deaf, "7m")]
    {
        let file = format!("preset = '{preset}'\ntimeout = '2m'\nretry = '30s'\n{UNIT}");
        let mut world = World::new(settings("", &[("ceo", file)]), 1);
        world.start_canary();
        world.pass("1m");
        world.turns("ceo", symptom);
        world.until_restart("2h");
        let waited = world.now.since(world.incident().started_at);
        assert!(about(waited, wait), "{preset}, {symptom:?}: {waited:?}");
    }
}

#[test]
fn a_full_context_that_a_bot_passes_on_from_its_provider_is_no_fault_of_the_providers() {
    let text = "Error code: 400 - This model's maximum context length is 8192 tokens.";
    let mut world = zombie(UNIT, Says(text));
    world.is_rescued_within("45m");
    assert_eq!(diagnosis(&world).problem, Problem::ContextFull);
}

#[test]
fn a_limit_that_the_provider_is_seen_to_send_protects_past_the_time_that_it_names() {
    let mut world = agents(&["ceo"], &[]);
    world.agents[0].outside.push((Says("Rate-limited. Try again in 10 min."), "429"));
    world.pass("6h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
}

#[test]
fn a_slow_start_is_not_put_down_to_the_provider() {
    let mut world = agents(&["ceo"], &[]);
    world.agents[0].inner.is_interrupted = true;
    world.turns("ceo", Deaf);
    world.until_restart("1h");
    world.agents[0].outside.push((Silent, HANGS));
    world.pass("4m 50s");
    world.agents[0].outside.clear();
    world.within("10m", World::all_healthy);
    assert_eq!((diagnosis(&world).problem, world.page_kinds()), (Problem::Deaf, vec![]));
}

#[test]
fn a_sibling_that_its_provider_fails_neither_spoils_a_restart_nor_hides_one_that_did_not_help() {
    for (cure, verdict, pages) in [
        (Cure::Restart, Verdict::Helped, vec![AlertKind::Cause]),
        (Cure::Nothing, Verdict::DidNotHelp, vec![AlertKind::Cause, AlertKind::DidNotHelp]),
    ] {
        let mut world = gateway(&[], "");
        world.agent("ops").outside.push((Silent, "401"));
        until_paged(&mut world);
        world.agent("ceo").cure = cure;
        world.turns("ceo", Deaf);
        world.within("1h", |world| world.verdicts() == [verdict]);
        assert_eq!(world.page_kinds(), pages);
        assert!(world.pages().iter().skip(1).all(|page| page.title.contains("no longer hears")));
    }
}

#[test]
fn bots_whose_provider_is_not_known_share_a_page_only_for_the_same_problem() {
    let mut world = World::fleet(3, UNIT);
    for (index, text) in
        ["Error code: 503", "Error code: 529", "API connection error."].into_iter().enumerate()
    {
        world.afflict(index, Says(text));
    }
    world.pass("2h");
    let mut named = Vec::from_iter(world.open_pages().map(|(_, page)| page.bots.len()));
    named.sort_unstable();
    assert_eq!((named, world.verdicts()), (vec![1, 2], vec![]));
}

#[test]
fn a_request_that_an_error_echoes_is_neither_shown_nor_stored() {
    let text = "Error code: 422 - {'msg': 'Field required', 'input': {'content': 'my secret'}}";
    let mut world = zombie(UNIT, Says(text));
    let page = until_paged(&mut world);
    assert_eq!(page.quote.as_deref(), Some("Error code: 422 - {'msg': 'Field required', …"));
    assert!(!format!("{:?}{:?}", world.store.probes, world.store.incidents).contains("secret"));
}

#[test]
fn the_error_of_a_turn_that_the_canary_has_aborted_is_no_new_cause() {
    let mut world = agents(&["ceo"], &GATEWAY);
    world.turns("ceo", Silent);
    world.until_cure("45m");
    world.pass("40s");
    world.says(0, PROBES, VAGUE);
    world.is_rescued_within("15m");
    assert_eq!(diagnosis(&world).problem, Problem::HungTurn);
}

#[test]
fn a_cure_that_wipes_out_the_evidence_does_not_turn_the_cause_into_a_guess() {
    let mut world = agents(&["ceo"], &GATEWAY);
    world.turns("ceo", Silent);
    world.until_cure("45m");
    world.turns("ceo", Deaf);
    world.until_restart("30m");
    assert_eq!((diagnosis(&world).problem, diagnosis(&world).sure), (Problem::HungTurn, true));
}

#[test]
fn a_status_in_a_reply_names_the_cause_the_first_time() {
    let mut world = zombie(UNIT, Says("Error code: 401"));
    until_paged(&mut world);
    world.turns("ceo", Says("Error code: 402 - Insufficient credits"));
    world.ask(Command::Probe { bot: "ceo".into() });
    assert_eq!(diagnosis(&world).problem, Problem::Credit);
}

#[test]
fn a_probe_that_the_old_process_took_after_a_webhook_costs_the_restart_no_credit() {
    let mut world = zombie("[restart]\nwebhook = 'https://deploy.example/hook'", Silent);
    world.agent("ceo").cure = Cure::Nothing;
    world.until_restart("1h");
    world.after(time("1m"), |world| world.turns("ceo", Healthy));
    world.is_rescued_within("10m");
}
