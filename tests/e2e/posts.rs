//! `posts`, from the file to the page.

use fake_discord::{Bot, permission};
use serde_json::json;

use crate::support::Rig;

/// A bot that is to post in #general each second.
fn poster() -> (Rig, Bot) {
    let rig = Rig::new();
    let post = format!("cron = '* * * * * *', channel = {}, within = '1s'", rig.discord.general);
    let bot = rig.add_bot("ceo", &format!("timeout = '20s'\nposts = [{{ {post} }}]"));
    rig.configure(&format!("discord.operators = [{}]", rig.discord.owner));
    rig.notify_by_webhook();
    (rig, bot)
}

#[test]
fn a_missed_post_pages_and_one_that_only_the_history_holds_ends_that() {
    let (rig, bot) = poster();
    let general = rig.discord.general;
    let mut daemon = rig.start();
    let page = rig.wait_for_page("ceo has not made its scheduled post");
    assert!(page.contains(&format!("<#{general}>")), "{page}");
    rig.wait_for_notification("no_post");
    let overdue = rig.status("ceo")["overdue"][0].take();
    assert_eq!([&overdue["kind"], &overdue["channel"]], [&json!("post"), &json!(general)]);
    assert!(rig.run(&["status"]).stdout.contains("overdue: its post in the channel"));
    daemon.stop().success();

    bot.say(general, "A private digest").unwrap();
    let mut daemon = rig.start();
    assert_eq!(rig.wait_for_notification("over")["was"], "no_post");
    daemon.stop().success();
    assert!(rig.run(&["history", "ceo"]).success().contains("no longer overdue"));
    assert!(bot.restarts() == 0 && !rig.stored().contains("private digest"));
    assert!(rig.discord.requests("*").iter().all(|it| !it.text().contains("private digest")));
}

#[test]
fn a_history_that_is_hidden_is_not_taken_for_an_empty_one() {
    let (rig, bot) = poster();
    let (discord, general) = (&rig.discord, rig.discord.general);
    let doctor = || rig.run(&["doctor"]).stdout;
    assert!(doctor().contains("ceo may post in #general"));
    discord.overwrite(general, discord.canary.0, 0, permission::READ_HISTORY);
    discord.overwrite(general, bot.id.0, 0, permission::SEND);
    let found = doctor();
    assert!(found.contains("FAULT   the canary lacks Read Message History in #general"), "{found}");
    assert!(found.contains("ceo lacks Send Messages in #general, where it is to post"), "{found}");

    let _daemon = rig.start();
    let page = rig.wait_for_page("cannot tell whether ceo has made its scheduled post");
    assert!(page.contains("lacks Read Message History"), "{page}");
}

#[test]
fn check_shows_each_post_and_says_how_to_mend_a_wrong_one() {
    let rig = Rig::new();
    let (bot, general) = (rig.discord.add_account("ceo"), rig.discord.general);
    let check = |post: &str| {
        rig.watch("ceo", bot, &format!("timezone = 'Asia/Tokyo'\nposts = [{{ {post} }}]"));
        rig.run(&["check"])
    };
    let shown = check(&format!("cron = '0 9 * * *', channel = '<#{general}>'")).success();
    assert!(shown.contains("0 9 * * *") && shown.contains("Asia/Tokyo"), "{shown}");
    let post = json!({"cron": "0 9 * * *", "channel": general, "within_ms": 1_800_000});
    assert_eq!(rig.json(&["check"])["bots"][0]["posts"], json!([post]));

    for (post, cure) in [
        ("cron = '0 9 * * *'".to_owned(), "needs `channel`, as in"),
        (format!("channel = {general}"), "needs `cron`, as in"),
        (format!("cron = '9:00', channel = {general}"), "a cron line has 5 fields"),
        ("cron = '@daily', channel = 'general'".to_owned(), "Copy ID"),
        (format!("cron = '@daily', channel = {general}, for = '1h'"), "did you mean `within`?"),
        (format!("cron = '@daily', channel = {general}, within = 30"), "`within`:"),
        (format!("cron = '@daily', channel = {}", rig.discord.probes), "its answers would pass"),
    ] {
        let output = check(&post);
        assert!(output.code != Some(0) && output.stderr.contains(cure), "{post}: {output:?}");
    }
}
