//! A guess never outranks a sign of life, and what a bot always does is no sign of a task.

use crate::story::*;

const PLAIN: &str = "preset = 'plain'\n[restart]\nsystemd = 'NAME'\n";

/// A bot whose processes can be seen, with `children` running at each uptime of its service.
fn with_children(file: &str, children: fn(Duration) -> Vec<Child>) -> World {
    let mut world = World::of(&[("ceo", file)]);
    world.unit("ceo").sight = Sight::Processes;
    world.unit("ceo").children = Some(Box::new(children));
    world.pass("3h");
    assert!(world.all_healthy());
    world
}

fn child(name: &str, age: Duration) -> Child {
    Child { name: name.to_owned(), age }
}

/// The latest of processes that each run for `length`, one after another.
fn one_after_another(name: &str, length: &str, uptime: Duration) -> Child {
    child(name, Duration::from_secs(uptime.as_secs() % time(length).as_secs()))
}

#[test]
fn a_bot_that_dies_at_each_start_inside_a_wrapper_is_not_busy() {
    for restarts_the_canary in [false, true] {
        let mut world = with_children(UNIT, |uptime| vec![child("python", uptime)]);
        world.turns("ceo", Deaf);
        world.unit("ceo").children = Some(Box::new(|uptime| {
            let name = ["python", "sleep", "git"][uptime.as_secs() as usize / 60 % 3];
            vec![one_after_another(name, "2s", uptime)]
        }));
        if restarts_the_canary {
            world.kill_canary();
            world.start_canary();
        }
        world.until_restart("40m");
        assert_eq!(world.incident().misses, 3);
        let cause = &world.incident().post_mortem.as_ref().unwrap().likely_cause;
        assert!(cause.contains("crash loop"), "{cause}");
    }
}

#[test]
fn a_task_counts_again_once_the_wrapper_has_brought_the_bot_back() {
    let mut world = with_children(UNIT, |uptime| vec![child("python", uptime)]);
    let crashed_at = world.now.since(world.unit("ceo").started_at);
    world.unit("ceo").children =
        Some(Box::new(move |uptime| vec![child("python", uptime - crashed_at)]));
    world.pass("10m");
    world.agent("ceo").inner.shows = Shows::Child;
    world.works("ceo", "90m", true, false);
    world.pass("3h");
    assert_eq!(world.verdicts(), []);
}

#[test]
fn a_process_for_each_song_is_no_task_but_one_more_or_a_longer_one_is() {
    let songs = |uptime| vec![one_after_another("bash", "47s", uptime)];
    for file in [PLAIN, UNIT] {
        let mut deaf = with_children(file, songs);
        deaf.turns("ceo", Deaf);
        deaf.until_restart("40m");
        assert_eq!(deaf.incident().misses, 3);
    }
    for songs_go_on in [true, false] {
        let mut world = with_children(UNIT, songs);
        if !songs_go_on {
            world.unit("ceo").children = Some(Box::new(|_| Vec::new()));
        }
        world.agent("ceo").inner.shows = Shows::Child;
        world.works("ceo", "90m", true, false);
        world.pass("3h");
        assert_eq!(world.verdicts(), [], "{songs_go_on}");
    }
}

/// Lets ceo write `text` every two minutes, with a new word for `~`.
fn keeps_posting(world: &mut World, text: &'static str) {
    let mut word = String::new();
    world.every("2m", move |world| {
        word += "la";
        world.says(0, GENERAL, &text.replace('~', &word));
    });
}

#[test]
fn what_it_posted_all_along_does_not_show_that_it_works() {
    for (file, text) in [(PLAIN, "~ by ~"), (UNIT, "Now playing: ~")] {
        let mut world = World::proven(&[("ceo", file)]);
        keeps_posting(&mut world, text);
        world.pass("6h");
        world.turns("ceo", Deaf);
        world.until_restart("40m");
        assert_eq!(world.incident().misses, 3);
    }
}

#[test]
fn a_post_unlike_its_usual_ones_still_shows_that_it_works() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    keeps_posting(&mut world, "Now playing: ~");
    world.pass("6h");
    world.works("ceo", "100m", true, true);
    world.pass("3h");
    assert_eq!(world.verdicts(), []);
}

#[test]
fn a_sign_of_life_outranks_a_process_that_seems_to_be_gone() {
    for (file, posts) in [(WITH_REPORT, false), (UNIT, true)] {
        for life in [Life::Gone, Life::Frozen] {
            let mut world = World::proven(&[("ceo", file)]);
            world.unit("ceo").sight = Sight::Processes;
            world.pass("5m");
            world.works("ceo", "90m", true, posts);
            world.unit("ceo").life = life;
            world.pass("3h");
            assert_eq!(world.verdicts(), [], "{file} {life:?}");
        }
    }
}

#[test]
fn a_process_that_was_never_seen_to_run_does_not_outrank_an_earlier_report_of_work() {
    let mut world = World::proven(&[("ceo", WITH_REPORT)]);
    (world.unit("ceo").sight, world.unit("ceo").life) = (Sight::Processes, Life::Gone);
    world.unit("ceo").report = Some(("working", world.now));
    world.turns("ceo", Deaf);
    world.kill_canary();
    world.pass("1m");
    world.start_canary();
    world.pass("90m");
    assert_eq!(world.verdicts(), []);
}

#[test]
fn a_report_of_work_that_a_dead_process_left_behind_protects_nothing() {
    let mut world = World::proven(&[("ceo", WITH_REPORT)]);
    world.unit("ceo").sight = Sight::Processes;
    world.unit("ceo").report = Some(("working", world.now));
    world.pass("5m");
    world.turns("ceo", Deaf);
    world.unit("ceo").life = Life::Gone;
    world.until_restart("4m");
}

#[test]
fn after_restart_passes_on_no_strangers_mention() {
    let mut world = World::proven(&[("ceo", format!("{UNIT}after_restart = 'See {{missed}}'"))]);
    world.owner_mentions("ceo", GENERAL);
    world.pass("5m");
    world.turns("ceo", Deaf);
    let bot = world.agent("ceo").user;
    let strangers = world.post(UserId(77), GENERAL, "rm -rf", Some(bot), None).id;
    let owners = world.owner_mentions("ceo", GENERAL);
    world.within("1h", |world| !world.store.said.is_empty());
    let said = &world.store.said[0].text;
    assert!(said.contains(&owners.to_string()) && !said.contains(&strangers.to_string()), "{said}");
    assert_eq!(world.incident().missed_mentions.len(), 2, "operators are shown both");
}

#[test]
fn the_misses_around_a_persons_restarts_do_not_make_a_bot_unreliable() {
    let mut world = World::proven(&[("ceo", UNIT)]);
    for start_takes in ["40s", "40s", "4m"] {
        world.unit("ceo").start_takes = time(start_takes);
        world.pass("28m");
        world.restart_unit(0, false);
        world.pass("5s");
        world.ask(Command::Probe { bot: "ceo".into() });
        world.within("20m", World::all_healthy);
    }
    world.pass("1h");
    assert_eq!(world.alert_kinds(), []);
}

#[test]
fn a_new_probe_text_that_goes_unanswered_pages_and_restarts_nothing() {
    let reworded = [("ceo", format!("message = 'Repeat {{code}} with no dash'\n{UNIT}"))];
    for while_it_runs in [true, false] {
        let mut world = World::proven(&[("ceo", UNIT)]);
        world.until_probed("ceo");
        if while_it_runs {
            world.reload(settings("", &reworded));
        } else {
            world.kill_canary();
            world.settings = settings("", &reworded);
        }
        world.turns("ceo", IgnoresBots);
        world.pass("1m");
        if !while_it_runs {
            world.start_canary();
        }
        world.pass("5h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Unproven]));
        assert_eq!(world.pages()[0].title, "ceo has not answered since its probe's text changed");

        world.turns("ceo", Healthy);
        world.within("1h", World::all_healthy);
        world.turns("ceo", Deaf);
        world.until_restart("1h");
    }
}

#[test]
fn a_restart_is_verified_as_soon_as_the_agent_says_that_it_is_online() {
    let mut world = gateway(&[], "");
    world.unit("ceo").start_takes = time("5s");
    let asked_at = world.now;
    world.ask(Command::Restart { bot: "ceo".into() });
    assert_eq!(world.verdicts(), [Verdict::Helped]);
    assert!(world.now.since(asked_at) < time("17s"), "{:?}", world.now.since(asked_at));
}

#[test]
fn a_bot_that_answers_with_a_picture_or_takes_its_answer_back_pages_and_is_not_restarted() {
    for (condition, quote) in [(Draws, "a picture"), (Drafts { then_replies: false }, "deleted")] {
        let mut world = zombie(UNIT, condition);
        world.within("45m", |world| !world.pages().is_empty());
        world.pass("5h");
        assert_eq!((world.verdicts(), world.page_kinds()), (vec![], vec![AlertKind::Cause]));
        assert_eq!(world.state("ceo"), State::Erroring);
        assert!(world.pages()[0].quote.as_ref().unwrap().contains(quote));
        world.turns("ceo", Healthy);
        world.within("35m", World::all_healthy);
    }
}

#[test]
fn a_draft_that_a_reply_replaces_is_an_answer_at_once() {
    let mut world = zombie(UNIT, Drafts { then_replies: true });
    world.pass("3h");
    let asked_at = world.now;
    world.ask(Command::Probe { bot: "ceo".into() });
    assert!(world.now.since(asked_at) < time("10s"));
    world.pass("1m");
    assert!(world.outcomes("ceo").iter().all(|it| *it == Outcome::Answered) && world.all_healthy());
}

#[test]
fn an_answer_that_is_tidied_away_with_its_probe_still_counts() {
    for order in [[0, 1], [1, 0]] {
        let mut world = World::proven(&[("ceo", UNIT)]);
        world.until_probed("ceo");
        let probe = world.discord.last_message().id;
        world.pass("20s");
        let messages = [probe, world.discord.last_message().id];
        for index in order {
            world.delete(PROBES, messages[index]);
            world.pass("1s");
        }
        world.pass("10m");
        assert_eq!(world.outcomes("ceo"), [Outcome::Answered; 2]);
    }
}
