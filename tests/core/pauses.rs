//! A pause is ended or shortened only by someone who meant to.

use crate::story::*;

fn several(word: &str, bots: &[&str]) -> Whom {
    Whom::Several { word: word.to_owned(), bots: bots.iter().map(|&bot| bot.into()).collect() }
}

fn pause(whom: &Whom, length: &str) -> Command {
    Command::Pause { whom: whom.clone(), end: PauseEnd::After(time(length)), reason: None }
}

fn resume(whom: &Whom) -> Command {
    Command::Resume { whom: whom.clone() }
}

#[test]
fn no_pause_or_resume_of_several_bots_touches_a_pause_that_was_made_otherwise() {
    let both = ["ceo", "parked"];
    let deploys = [several("night", &both), several("*", &both), Whom::All];
    let parkings = [
        (Whom::Bot("parked".into()), Hold::Name),
        (several("old", &["parked"]), Hold::Several("old".to_owned())),
    ];
    for (parking, hold) in &parkings {
        let mut world = World::proven(&[("ceo", UNIT), ("parked", UNIT)]);
        world.ask(pause(parking, "30d"));
        let until = world.status("parked").paused_until;
        world.turns("parked", Deaf);
        for deploy in &deploys {
            let Reply::Paused { longer, .. } = world.ask(pause(deploy, "3s")) else { panic!() };
            assert_eq!(longer, ["parked".into()]);
            world.pass("1h");
            world.ask(pause(deploy, "20m"));
            world.kill_canary();
            world.start_canary();
            let standing = vec![("parked".into(), hold.clone())];
            let resumed = Reply::Resumed { bots: vec!["ceo".into()], standing };
            assert_eq!(world.ask(resume(deploy)), resumed);
        }
        world.pass("6d");
        assert_eq!((world.status("parked").paused_until, world.verdicts()), (until, vec![]));

        world.ask(pause(&Whom::All, "20m"));
        world.ask(resume(&Whom::Bot("parked".into())));
        world.until_restart("15m");
    }
}

#[test]
fn a_groups_resume_leaves_the_pause_of_all_and_reaches_a_bot_that_has_left_the_group() {
    let mut world = World::proven(&[("ceo", UNIT), ("ops", UNIT)]);
    world.ask(pause(&several("night", &["ceo", "ops"]), "7d"));
    world.ask(pause(&Whom::All, "20m"));
    let standing = vec![("ceo".into(), Hold::All), ("ops".into(), Hold::All)];
    let reply = world.ask(resume(&several("night", &["ceo"])));
    assert_eq!(reply, Reply::Resumed { bots: vec![], standing });
    world.pass("25m");
    assert!(world.all_healthy());
}

#[test]
fn only_an_end_that_is_named_shortens_a_pause_and_the_reply_says_so() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    let (ceo, reason) = (Whom::Bot("ceo".into()), Some("no key".to_owned()));
    world.ask(Command::Pause { whom: ceo.clone(), end: PauseEnd::After(time("30d")), reason });
    let parked = world.status("ceo");
    assert_eq!(parked.reason, "paused by sam: no key");

    world.ask(Command::Pause { whom: ceo.clone(), end: PauseEnd::Usual, reason: None });
    assert_eq!(world.status("ceo").paused_until, parked.paused_until);

    let Reply::Paused { until, shortened, .. } = world.ask(pause(&ceo, "2h")) else { panic!() };
    let status = world.status("ceo");
    assert_eq!((status.paused_until, shortened), (Some(until), vec!["ceo".into()]));
    assert_eq!(status.reason, parked.reason);
}

#[test]
fn a_zombie_waits_only_for_the_pause_that_is_left() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    world.turns("ceo", Silent);
    world.until_held("ceo", GuardName::Patience, "1h");
    world.ask(pause(&Whom::All, "30d"));
    world.pause("ceo", "1h");
    world.ask(resume(&Whom::All));
    assert_eq!(world.status("ceo").held_until, world.status("ceo").paused_until);
    world.until_restart("90m");
}
