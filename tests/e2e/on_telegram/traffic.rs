//! People's conversations with a bot, and its posts.

use fake_telegram::{Behaviour, Bot};

use super::{CALM, probe};
use crate::support::{Rig, wait_until};

/// A group in which the bot works, and the canary listens.
pub fn work_group(rig: &Rig, bot: &Bot) -> i64 {
    let telegram = rig.telegram();
    let group = telegram.add_group("work");
    for member in [telegram.canary, bot.id] {
        telegram.join(group, member);
        telegram.promote(group, member);
    }
    group
}

#[test]
fn an_ignored_mention_brings_a_probe_and_its_writer_is_told_once_the_bot_is_back() {
    let rig = Rig::on_telegram();
    let telegram = rig.telegram();
    let settings = "every = '1h'\ntimeout = '3s'\nslow = '2s'\nfailures = 2\n\
                    restart = { grace = '1m', after_restart = 'You missed {missed}' }";
    let ceo = rig.add_telegram_bot("ceo", settings);
    let work = work_group(&rig, &ceo);
    let _daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    telegram.say(telegram.owner, work, "@ceo_bot a private matter").unwrap();
    wait_until("its answer", || telegram.messages(work).last().unwrap().from == ceo.id);
    assert_eq!(probe(&rig, "ceo"), "answered");

    ceo.set(Behaviour::Deaf);
    let answer = telegram.messages(work).pop().unwrap();
    let lost = telegram.reply(telegram.owner, &answer, "another private matter").unwrap();
    rig.wait_for_incident("ceo", "rescued");
    wait_until("the reply to the lost mention", || {
        let mut all = telegram.messages(work).into_iter();
        all.any(|it| {
            it.reply_to == Some(lost.id) && it.text.contains("please ask again") && !it.silent
        })
    });
    let link = format!("You missed https://t.me/c/{}/{}", -1_000_000_000_000 - work, lost.id);
    assert!(ceo.heard().iter().any(|it| it.text.ends_with(&link)), "{:?}", ceo.heard());
    assert!(!rig.stored().contains("private matter"));
}

#[test]
fn a_missed_post_pages_and_the_next_post_ends_that() {
    let rig = Rig::on_telegram();
    rig.notify_by_webhook();
    let ceo = rig.add_telegram_bot("ceo", CALM);
    let work = work_group(&rig, &ceo);
    let post = format!("posts = [{{ cron = '* * * * * *', channel = {work}, within = '1s' }}]");
    rig.amend("probes/ceo.toml", &post);
    let _daemon = rig.start();
    rig.wait_for_notification("no_post");
    ceo.say(work, "The digest").unwrap();
    assert_eq!(rig.wait_for_notification("over")["was"], "no_post");
}
