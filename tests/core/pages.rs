//! Who is paged, how often, and in what words.

use crate::story::*;

#[test]
fn the_same_cause_pages_again_once_it_has_been_over() {
    let mut world = zombie(UNIT, Says(QUOTA));
    for (length, condition) in [("50m", Healthy), ("7h", Says(QUOTA)), ("50m", Healthy)] {
        world.pass(length);
        world.turns("ceo", condition);
    }
    assert_eq!(world.page_kinds(), [AlertKind::Cause; 2]);
}

#[test]
fn a_bot_that_has_been_broken_for_long_hides_no_other_with_its_cause() {
    let mut world = World::fleet(2, UNIT);
    world.turns("bot0", Says(AUTH));
    world.pass("2d");
    world.turns("bot1", Says(AUTH));
    world.pass("2d");
    assert_eq!(world.page_kinds(), [AlertKind::Cause; 2]);
}

#[test]
fn a_bot_that_a_shared_page_did_not_name_is_paged_for_once_the_named_one_is_mended() {
    let mut world = World::fleet(2, UNIT);
    for (name, condition) in [("bot0", Says(AUTH)), ("bot1", Says(AUTH)), ("bot0", Healthy)] {
        world.turns(name, condition);
        world.pass("70m");
    }
    let named: Vec<_> = world.pages().iter().map(|page| page.bots[0].to_string()).collect();
    assert_eq!(named, ["bot0", "bot1"]);
}

#[test]
fn a_host_out_of_reach_gets_one_page_for_its_bots_and_holds_up_no_other() {
    let mut world = World::fleet(8, UNIT);
    ["bot0", "bot1"].into_iter().for_each(|name| world.unit(name).unreachable = true);
    ["bot0", "bot1", "bot2"].into_iter().for_each(|name| world.turns(name, Deaf));
    world.pass("5h");
    assert_eq!(
        (world.verdicts(), world.page_kinds()),
        (vec![Verdict::Helped], vec![AlertKind::Unreachable])
    );
    assert_eq!(world.pages()[0].bots, ["bot0".into(), "bot1".into()]);
}

#[test]
fn a_host_out_of_reach_whose_bots_answer_gets_one_notice() {
    let mut world = World::fleet(3, UNIT);
    world.units.iter_mut().for_each(|unit| unit.unreachable = true);
    world.pass("5h");
    assert_eq!((world.alert_kinds(), world.page_kinds()), (vec![AlertKind::Unreachable], vec![]));
}

#[test]
fn a_page_calls_a_webhooks_service_by_its_bot() {
    let mut world = zombie("[restart]\nwebhook = 'https://deploy.example/hook'", Deaf);
    world.agent("ceo").cure = Cure::Nothing;
    world.within("1h", |world| !world.pages().is_empty());
    assert_eq!(
        world.pages()[0].title,
        "Restarting ceo did not help: it hangs, or no longer hears Discord (a guess)"
    );
}
