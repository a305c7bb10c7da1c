//! `posts`: what any bot is to post by the clock. Each story begins on a Monday, at midnight UTC.

use std::sync::Arc;

use crate::story::*;

fn file(keys: &str) -> String {
    format!("posts = [{{ cron = '0 9 * * *', channel = {GENERAL}, within = '30m' }}]\n{keys}")
}

fn bot(keys: &str) -> World {
    World::proven(&[("ceo", file(keys))])
}

/// Runs until the clock next says `hour` and `minute`.
fn until(world: &mut World, hour: u64, minute: u64) {
    let (now, then) = (world.now.millis().cast_unsigned(), (hour * 60 + minute) * 60_000);
    world.run(Duration::from_millis((then + 86_400_000 - now % 86_400_000) % 86_400_000));
}

fn says(world: &mut World, channel: ChannelId, text: &str) {
    let user = world.agent("ceo").user;
    world.post(user, channel, text, None, None);
}

fn misses(world: &World) -> usize {
    world.pages().iter().filter(|page| page.kind == AlertKind::NoPost).count()
}

/// Nothing has paged by noon, and the next day's post is expected all the same.
#[track_caller]
fn is_excused(mut world: World) {
    until(&mut world, 12, 0);
    assert_eq!(misses(&world), 0);
    until(&mut world, 9, 31);
    assert_eq!(misses(&world), 1);
}

#[test]
fn a_post_that_does_not_come_pages_once_until_one_does() {
    let mut world = bot(UNIT);
    until(&mut world, 9, 29);
    assert_eq!(world.page_kinds(), []);
    until(&mut world, 9, 31);
    assert_eq!(world.pages()[0].title, "ceo has not made its scheduled post");
    assert_eq!(world.pages()[0].channel, Some(GENERAL));
    world.kill_canary();
    world.start_canary();
    world.pass("3d");
    assert_eq!(world.page_kinds(), [AlertKind::NoPost]);
    assert!(world.all_healthy() && world.restarts().is_empty());
    let overdue = world.status("ceo").overdue;
    assert_eq!(overdue[0].since.to_string(), "2026-01-05T09:00:00.000Z");

    says(&mut world, GENERAL, "The digest");
    world.pass("1s");
    assert!(world.open_pages().next().is_none() && world.status("ceo").overdue.is_empty());
    assert_eq!(Vec::from_iter(world.store.overdue.iter().map(|it| it.is_over)), [false, true]);
    world.pass("1d");
    assert_eq!(misses(&world), 2);
}

#[test]
fn only_its_own_post_there_and_then_counts() {
    let mut world = bot("preset = 'hermes'");
    until(&mut world, 8, 58);
    says(&mut world, GENERAL, "Too soon");
    until(&mut world, 9, 5);
    says(&mut world, ChannelId(7), "Elsewhere");
    says(&mut world, GENERAL, "⏳ Working");
    world.post(OWNER, GENERAL, "Where is it?", None, None);
    until(&mut world, 9, 31);
    assert_eq!(misses(&world), 1);

    // Its clock is half a minute ahead of ours.
    let mut world = bot("");
    until(&mut world, 8, 59);
    world.pass("30s");
    says(&mut world, GENERAL, "The digest");
    is_excused(world);
}

#[test]
fn the_time_is_that_of_the_bots_zone_on_both_sides_of_a_clock_change() {
    let mut world = bot("timezone = 'Europe/Berlin'\nevery = '24h'");
    for day in 0..90 {
        // Summer time begins on 29 March.
        until(&mut world, if day < 83 { 8 } else { 7 }, 10);
        says(&mut world, GENERAL, "The digest");
        world.pass("2h");
    }
    assert_eq!(misses(&world), 0);
    until(&mut world, 7, 31);
    assert_eq!(misses(&world), 1);
}

#[test]
fn a_post_that_only_the_history_holds_counts() {
    let mut world = bot("");
    until(&mut world, 9, 5);
    world.discord.lost = 1.0;
    says(&mut world, GENERAL, "The digest");
    world.discord.lost = 0.0;
    is_excused(world);
}

#[test]
fn a_history_that_cannot_be_read_is_asked_for_again_and_then_pages_as_unknown() {
    let mut world = bot("");
    until(&mut world, 9, 29);
    world.discord.hides_history = true;
    world.pass("90s");
    assert_eq!(misses(&world), 0);
    world.pass("1m");
    assert!(world.pages()[0].title.starts_with("The canary cannot tell whether ceo"));
}

#[test]
fn a_pause_a_maintenance_window_or_an_incident_excuses_it() {
    for (hour, minute) in [(8, 58), (9, 10)] {
        let mut world = bot("");
        until(&mut world, hour, minute);
        world.pause("ceo", "5m");
        is_excused(world);
    }
    is_excused(bot("every = '24h'\nmaintenance = { cron = '10 9 * * MON', for = '5m' }"));

    let mut world = bot("");
    until(&mut world, 7, 0);
    world.turns("ceo", Deaf);
    until(&mut world, 10, 0);
    world.turns("ceo", Healthy);
    is_excused(world);
}

#[test]
fn the_canarys_own_blindness_excuses_it() {
    let blindings: [fn(&mut World); 4] = [
        |world| world.discord_outage(time("10m")),
        |world| world.freeze_canary(time("10m"), true),
        |world| {
            world.kill_canary();
            world.after(time("1h"), World::start_canary);
        },
        |world| {
            world.kill_canary();
            world.discord_outage(time("10m"));
            world.start_canary();
        },
    ];
    for blind in blindings {
        let mut world = bot("");
        until(&mut world, 8, 55);
        blind(&mut world);
        is_excused(world);
    }
}

#[test]
fn a_restart_of_the_canary_loses_no_post_that_is_owed_and_none_that_was_made() {
    let away = |world: &mut World, posts: bool| {
        world.kill_canary();
        world.pass("10m");
        if posts {
            says(world, GENERAL, "The digest");
        }
        world.start_canary();
        world.pass("30m");
    };
    let mut world = bot("");
    until(&mut world, 8, 55);
    away(&mut world, true);
    assert_eq!(misses(&world), 0);
    until(&mut world, 8, 55);
    away(&mut world, false);
    assert_eq!(world.open_pages().count(), 1);
    away(&mut world, true);
    assert_eq!(world.open_pages().count(), 0);
}

#[test]
fn a_reload_owes_nothing_for_the_past_and_ends_the_page_of_a_post_that_it_removes() {
    let mut world = World::proven(&[("ceo", "")]);
    until(&mut world, 9, 10);
    world.reload(settings("", &[("ceo", file(""))]));
    until(&mut world, 12, 0);
    world.reload(settings("", &[("ceo", file("").replace("0 9", "0 10"))]));
    until(&mut world, 10, 29);
    assert_eq!(misses(&world), 0);
    until(&mut world, 10, 31);
    assert_eq!(world.open_pages().count(), 1);
    world.reload(settings("", &[("ceo", "")]));
    assert!(world.open_pages().next().is_none() && world.status("ceo").overdue.is_empty());
}

#[test]
fn a_clock_that_was_set_back_stops_no_watch() {
    let mut world = bot("");
    world.set_clock(30 * 86_400_000);
    until(&mut world, 3, 0);
    world.set_clock(-30 * 86_400_000);
    until(&mut world, 9, 31);
    assert_eq!(misses(&world), 1);
}

#[test]
fn a_link_without_a_history_is_judged_by_what_was_heard() {
    let mut settings = settings("", &[("ceo", file(""))]);
    Arc::make_mut(&mut settings.links[0]).tells.history = false;
    Arc::make_mut(&mut settings.bots[0]).link = settings.links[0].clone();
    let mut world = World::new(settings, 1);
    world.start_canary();
    until(&mut world, 9, 5);
    world.kill_canary();
    world.start_canary();
    is_excused(world);
}

#[test]
fn a_recycle_waits_for_a_post_that_is_about_to_come() {
    // The service has been up for an hour, so it is worn at 08:57.
    let mut world = bot(&format!("{UNIT}max_uptime = '597m'"));
    until(&mut world, 9, 20);
    assert!(world.restarts().is_empty());
    says(&mut world, GENERAL, "The digest");
    world.until_restart("7m");
}
