//! The core on other platforms than Discord, and on two at once.

use std::sync::Arc;

use crate::story::*;

const ELSEWHERE: ChannelId = ChannelId((-1_001_234_567_890_i64).cast_unsigned());

/// Moves the bots that are named in `moved` to a link that has no echo, no history and no typing.
fn world(bots: &[&str], moved: &[&str]) -> World {
    let tells = LinkTells { echo: false, history: false, typing: false };
    let (apart, apart_in_a_channel) = (time("50ms"), time("3s"));
    let link = Arc::new(LinkSettings { name: "Bare".into(), tells, apart, apart_in_a_channel });
    let mut settings = settings("", &Vec::from_iter(bots.iter().map(|name| (name, UNIT))));
    for bot in settings.bots.iter_mut().filter(|bot| moved.contains(&bot.name.as_str())) {
        let bot = Arc::make_mut(bot);
        bot.mention = format!("@{}_bot", bot.name).into();
        (bot.link, bot.channel) = (link.clone(), ELSEWHERE);
    }
    settings.links.truncate(usize::from(bots != moved));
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

#[test]
fn an_id_with_a_minus_sign_is_written_and_read_with_it() {
    let json = serde_json::to_string(&ELSEWHERE).unwrap();
    assert_eq!(json, r#""-1001234567890""#);
    assert_eq!(serde_json::from_str::<ChannelId>(&json).unwrap(), ELSEWHERE);
}
