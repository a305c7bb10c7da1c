//! The core on other platforms than Discord, and on two at once.

use std::sync::Arc;

use crate::story::*;

const ELSEWHERE: ChannelId = ChannelId((-1_001_234_567_890_i64).cast_unsigned());

/// Moves the bots that are named in `moved` to a link that has no echo, no history and no typing.
fn world(bots: &[&str], moved: &[&str]) -> World {
    let settings = settings("", &Vec::from_iter(bots.iter().map(|name| (name, UNIT))));
    start(settings, |name| moved.contains(&name))
}

fn start(settings: Settings, is_moved: impl Fn(&str) -> bool) -> World {
    start_with(None, settings, is_moved)
}

fn start_with(
    hidden_switch: Option<&'static str>,
    mut settings: Settings,
    is_moved: impl Fn(&str) -> bool,
) -> World {
    let tells = LinkTells { echo: false, history: false, typing: false };
    let (apart, apart_in_a_channel) = (time("50ms"), time("3s"));
    let link = Arc::new(LinkSettings {
        name: "Bare".into(),
        tells,
        apart,
        apart_in_a_channel,
        hidden_switch,
    });
    for bot in settings.bots.iter_mut().filter(|bot| is_moved(bot.name.as_str())) {
        let bot = Arc::make_mut(bot);
        bot.mention = format!("@{}_bot", bot.name).into();
        (bot.link, bot.channel) = (link.clone(), ELSEWHERE);
    }
    settings.links.truncate(usize::from(settings.bots.iter().any(|bot| bot.link != link)));
    settings.links.push(link);
    let mut world = World::new(settings, 1);
    world.start_canary();
    world.pass("1m");
    assert!(world.all_healthy());
    world
}

#[test]
fn a_zombie_is_rescued_on_a_link_that_has_no_echo_history_or_typing() {
    let mut world = world(&["ceo"], &["ceo"]);
    world.until_probed("ceo");
    assert!(world.discord.last_message().text.unmasked().contains("@ceo_bot"));
    world.pass("1m");
    world.turns("ceo", Deaf);
    world.is_rescued_within("70m");
}

#[test]
fn without_typing_a_long_task_still_gets_its_patience() {
    let mut world = world(&["ceo"], &["ceo"]);
    world.pass("28m");
    world.works("ceo", "15m", true, false);
    world.pass("2h");
    assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![]));
    assert!(world.all_healthy());
}

#[test]
fn the_outage_of_one_link_blinds_only_its_own_bots() {
    for (lost, seen, unseen) in [("Bare", "ceo", "ops"), ("Discord", "ops", "ceo")] {
        let mut world = world(&["ceo", "ops"], &["ops"]);
        world.cut_link(lost.into(), time("3h"));
        world.all_turn(Deaf, Cure::Restart);
        world.pass("170m");
        let restarted = Vec::from_iter(world.restarts().iter().map(|it| it.bots[0].to_string()));
        assert_eq!((restarted, world.verdicts()), (vec![seen.to_owned()], vec![Verdict::Helped]));
        assert_eq!(world.page_kinds(), [AlertKind::Blind]);
        assert!(world.pages()[0].title.contains(lost), "{}", world.pages()[0].title);
        assert!(world.outcomes(unseen).iter().all(|outcome| !outcome.is_miss()));

        world.within("90m", |world| world.verdicts() == [Verdict::Helped; 2]);
        assert_eq!(world.store.blind.last().unwrap().link, Some(lost.into()));
    }
}

/// Bots with a unit each. Those whose names begin with `t` are on the other link.
fn mixed(bots: &str) -> World {
    mixed_with(None, bots)
}

fn mixed_with(hidden_switch: Option<&'static str>, bots: &str) -> World {
    let file = format!("{UNIT}patience = '0s'");
    start_with(
        hidden_switch,
        settings("", &Vec::from_iter(bots.split(' ').map(|it| (it, &file)))),
        |it| it.starts_with('t'),
    )
}

fn cut_off(world: &mut World, bots: &str) {
    for name in bots.split(' ') {
        world.agent(name).cure = Cure::Nothing;
        world.turns(name, Deaf);
    }
}

fn triggers(world: &World) -> Vec<(&str, Trigger)> {
    world.restarts().iter().map(|it| (it.bots[0].as_str(), it.trigger)).collect()
}

#[test]
fn a_platform_that_stops_delivering_gets_only_trials_however_many_bots_answer_on_the_other() {
    let mut world = mixed("d1 d2 d3 d4 d5 d6 d7 d8 t1 t2 t3");
    world.pass("20m");
    cut_off(&mut world, "t1 t2 t3");
    world.pass("50m");
    let triggers = triggers(&world);
    assert!(
        !triggers.is_empty() && triggers.iter().all(|(_, it)| *it == Trigger::Trial),
        "{triggers:?}"
    );
    let notice = world.alerts.iter().find(|it| it.kind == AlertKind::Fleet).unwrap();
    assert_eq!(notice.title, "3 of 3 services probed are failing on Bare");
    let headlines = ["t1", "t2", "t3"].map(|it| world.status(it).diagnosis.unwrap().headline);
    assert!(
        headlines.iter().any(|it| it.starts_with("Bare, or the way to it, is down")),
        "{headlines:?}"
    );
}

#[test]
fn a_zombie_is_neither_held_for_the_other_platforms_outage_nor_taken_as_its_trial() {
    let mut world = mixed("d1 d2 t1 t2 t3 t4 t5 t6");
    cut_off(&mut world, "t1 t2 t3 t4 t5 t6");
    world.within("2h", |world| world.page_kinds() == [AlertKind::Fleet]);
    world.turns("d1", Deaf);
    world.command(Command::Probe { bot: "d1".into() });
    world.within("9m", |world| triggers(world).contains(&("d1", Trigger::Failure)));
    assert!(!world.status("d1").diagnosis.unwrap().headline.contains("is down"));
    world.pass("1h");
    let others = triggers(&world).into_iter().filter(|(bot, _)| *bot != "d1");
    assert!(others.into_iter().all(|(_, it)| it == Trigger::Trial), "{:?}", triggers(&world));
}

#[test]
fn a_platforms_only_bot_is_not_held_for_a_trouble_that_it_answered_through() {
    // Only bots that are probed during its misses count against it.
    let file = format!("every = '3m'\n{UNIT}patience = '0s'");
    let bots = ["t1", "t2", "t3", "t4", "z1"].map(|name| (name, &file));
    let mut world = start(settings("", &bots), |name| name != "z1");
    cut_off(&mut world, "t1 t2 t3 t4");
    world.within("2h", |world| world.page_kinds() == [AlertKind::Fleet]);
    world.until_probed("z1");
    world.pass("1m");
    world.turns("z1", Deaf);
    world.within("15m", |world| triggers(world).contains(&("z1", Trigger::Failure)));
    world.pass("1h");
    let others = triggers(&world).into_iter().filter(|(bot, _)| *bot != "z1");
    assert!(others.into_iter().all(|(_, it)| it == Trigger::Trial), "{:?}", triggers(&world));
}

#[test]
fn platforms_that_fail_at_once_take_turns_at_the_trials() {
    let mut world = mixed("t1 t2 t3 t4 z1");
    cut_off(&mut world, "t1 t2 t3 t4 z1");
    world.within("3h", |world| world.restarts().len() == 2);
    assert!(triggers(&world).contains(&("z1", Trigger::Trial)), "{:?}", triggers(&world));
}

const SWITCH: &str = "See that the switch is on.";

#[test]
fn while_no_bot_is_heard_a_hidden_switch_is_named_and_nobody_is_restarted_twice() {
    for bots in ["t1", "t1 t2", "t1 t2 t3 t4"] {
        let mut world = mixed_with(Some(SWITCH), &format!("d1 {bots}"));
        cut_off(&mut world, bots);
        world.pass("12h");
        let mut restarted = Vec::from_iter(triggers(&world).into_iter().map(|(bot, _)| bot));
        restarted.sort_unstable();
        assert_eq!(restarted.join(" "), bots);
        let pages = world.pages();
        let names_it = pages.iter().map(|it| it.advice.as_ref().unwrap().text.contains(SWITCH));
        assert!(!pages.is_empty() && names_it.into_iter().all(|it| it), "{pages:#?}");
    }
}

#[test]
fn a_bot_that_is_heard_again_clears_the_hidden_switch() {
    let mut world = mixed_with(Some(SWITCH), "t1 t2");
    cut_off(&mut world, "t1 t2");
    world.pass("4h");
    assert_eq!(world.restarts().len(), 2);
    world.turns("t2", Healthy);
    world.within("2h", |world| triggers(world).iter().filter(|it| it.0 == "t1").count() == 2);
}

#[test]
fn a_providers_outage_is_one_failure_across_both_platforms() {
    let mut world = mixed("d1 d2 t1 t2");
    cut_off(&mut world, "d1 d2 t1 t2");
    world.command(Command::Probe { bot: "d1".into() });
    world.until_held("d1", GuardName::Fleet, "8m");
    world.pass("30m");
    assert!(triggers(&world).iter().all(|(_, it)| *it == Trigger::Trial), "{:?}", triggers(&world));
}

#[test]
fn nobody_waits_for_a_trial_on_a_link_that_is_lost() {
    for is_under_way in [false, true] {
        let mut world = mixed("t1 t2 t3 z1 z2 z3");
        cut_off(&mut world, "t1 t2 t3");
        match is_under_way {
            true => drop(world.until_restart("1h")),
            false => world.until_held("t1", GuardName::Fleet, "1h"),
        }
        world.cut_link("Bare".into(), time("1day"));
        ["z1", "z2", "z3"].into_iter().for_each(|name| world.turns(name, Deaf));
        world.within("2h", |world| {
            world.verdicts().iter().filter(|it| **it == Verdict::Helped).count() == 3
        });
    }
}

/// One agent with a file for each platform.
fn on_both(cures: &[Rung]) -> World {
    let file = "[restart]\nsystemd = 'ceo'\npatience = '0s'";
    start(offering(settings("", &[("ceo", file), ("ceo-t", file)]), cures), |it| it == "ceo-t")
}

#[test]
fn an_agent_that_is_deaf_on_one_platform_is_told_as_such_and_gets_the_smallest_cure() {
    for cures in [&GATEWAY[..], &[]] {
        let mut world = on_both(cures);
        world.needs("ceo-t", Deaf, Rung::Reconnect);
        world.command(Command::Probe { bot: "ceo-t".into() });
        world.within("10m", |world| !world.store.incidents.is_empty());
        let diagnosis = world.status("ceo-t").diagnosis.unwrap();
        assert_eq!(diagnosis.headline, "it is deaf on Bare, and well on Discord (a guess)");
        assert!(diagnosis.evidence.contains("Its service still works on Discord, as ceo."));
        world.within("20m", |world| world.incident().ended_at.is_some());
        world.pass("5m");
        let cured =
            Vec::from_iter(world.store.orders.iter().map(|(_, it)| (it.name.as_str(), it.cure)));
        match cures.is_empty() {
            true => assert_eq!((cured, world.verdicts()), (vec![], vec![Verdict::Helped])),
            false => {
                assert_eq!((cured, world.verdicts()), (vec![("ceo-t", Rung::Reconnect)], vec![]))
            }
        }
    }
}

#[test]
fn an_agent_on_both_platforms_is_rescued_on_one_while_the_other_is_lost_and_nobody_is_woken_for_it()
{
    let mut world = on_both(&[]);
    world.cut_link("Bare".into(), time("1day"));
    world.turns("ceo", Deaf);
    world.pass("2h");
    assert_eq!((world.verdicts(), world.incident().phase), (vec![Verdict::Helped], Phase::Rescued));
    assert_eq!(world.page_kinds(), [AlertKind::Blind]);
}

#[test]
fn the_loss_of_a_platform_is_the_canarys_fault_only_if_it_hides_a_bot() {
    for (moved, is_a_fault) in [(&["ops"][..], true), (&[], false)] {
        let mut world = world(&["ceo", "ops"], moved);
        world.cut_link("Bare".into(), time("1h"));
        let condition = world.condition();
        assert_eq!((condition.without().as_str(), condition.fault.is_some()), ("Bare", is_a_fault));
    }
}

#[test]
fn an_id_with_a_minus_sign_is_written_and_read_with_it() {
    let json = serde_json::to_string(&ELSEWHERE).unwrap();
    assert_eq!(json, r#""-1001234567890""#);
    assert_eq!(serde_json::from_str::<ChannelId>(&json).unwrap(), ELSEWHERE);
}
