//! Real work is health too, though every probe passes.

use crate::diagnosis::agents;
use crate::story::*;

fn people_ask(world: &mut World, times: u32) {
    for _ in 0..times {
        world.owner_mentions("ceo", GENERAL);
        world.pass("3m");
    }
}

#[test]
fn a_provider_that_refuses_every_real_turn_pages_with_its_error_until_one_works() {
    for sight in [Sight::Records, Sight::Nothing] {
        let mut world = agents(&["ceo"], &[]);
        world.units[0].sight = sight;
        people_ask(&mut world, 3);
        world.agents[0].inner.work_fails = failure("400");
        people_ask(&mut world, 5);
        world.pass("6h");
        assert_eq!(
            (world.state("ceo"), world.page_kinds()),
            (State::Erroring, vec![AlertKind::Work])
        );
        let page = world.pages()[0].clone();
        let (end, quote) = match sight {
            Sight::Records => {
                ("api.example.com refuses the requests", Some("The model could not be used."))
            }
            _ => ("it answers with an error", None),
        };
        assert!(page.title.ends_with(end) && page.quote.as_deref() == quote, "{page:?}");

        world.kill_canary();
        world.start_canary();
        world.pass("5m");
        assert_eq!((world.state("ceo"), world.pages().len()), (State::Erroring, 1));
        world.agents[0].inner.work_fails = None;
        people_ask(&mut world, 1);
        assert_eq!((world.state("ceo"), world.open_pages().count()), (State::Healthy, 0));
        assert_eq!(world.verdicts(), []);
    }
}

#[test]
fn one_failed_turn_shows_for_a_while_and_wakes_nobody() {
    let mut world = agents(&["ceo"], &[]);
    world.agents[0].inner.work_fails = failure("529");
    people_ask(&mut world, 1);
    assert_eq!(world.state("ceo"), State::Suspect);
    world.pass("1h");
    assert_eq!((world.state("ceo"), world.alert_kinds()), (State::Healthy, vec![]));

    // The next, on another day, is no second one in a row.
    world.pass("1d");
    people_ask(&mut world, 1);
    assert_eq!((world.state("ceo"), world.alert_kinds()), (State::Suspect, vec![]));
}

#[test]
fn turns_that_failed_in_an_outage_are_not_held_against_the_bot_afterwards() {
    let mut world = agents(&["ceo"], &[]);
    world.agents[0].outside.push((Says("LLM request timed out"), "529"));
    people_ask(&mut world, 5);
    world.agents[0].outside.clear();
    world.within("35m", World::all_healthy);
    world.kill_canary();
    world.start_canary();
    world.pass("2m");
    assert_eq!(world.state("ceo"), State::Healthy, "nor after a restart of the canary");
    world.pass("2h");
    assert_eq!((world.state("ceo"), world.page_kinds()), (State::Healthy, vec![AlertKind::Cause]));
}

#[test]
fn a_persons_hung_turn_is_named_and_pages_once_it_has_lasted() {
    let mut world = agents(&["ceo"], &[]);
    world.hang_in(0, GENERAL, false);
    world.pass("9m");
    let status = world.status("ceo");
    assert_eq!(
        (status.state, &*status.reason),
        (State::Suspect, "a person's turn hangs (a guess)")
    );
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Work], vec![]));
    world.pass("1h");
    assert_eq!((world.state("ceo"), world.page_kinds()), (State::Erroring, vec![AlertKind::Work]));
    (world.agents[0].inner.hung_in, world.agents[0].wedged_in) = (None, None);
    world.pass("2m");
    assert_eq!((world.state("ceo"), world.open_pages().count()), (State::Healthy, 0));
    assert_eq!(world.verdicts(), []);
}
