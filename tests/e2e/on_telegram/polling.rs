//! One poller for the token, and what follows when it cannot poll.

use fake_telegram::Refusal;
use rustix::process::Signal;
use serde_json::json;

use super::{CALM, probe, wait_for_void};
use crate::support::{Rig, wait_until};

#[test]
fn no_miss_counts_while_polls_hang_though_probes_go_out() {
    let rig = Rig::on_telegram();
    let (telegram, ceo) = (rig.telegram(), rig.add_telegram_bot("ceo", CALM));
    let daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");
    rig.amend("probes/ceo.toml", "timeout = '500ms'\nslow = '400ms'\nfailures = 1");
    rig.run(&["reload"]).success();

    telegram.set_half_dead(telegram.canary, true);
    assert_eq!(probe(&rig, "ceo"), "void");
    wait_for_void(&rig, "ceo", "lost Telegram");
    rig.amend("probes/ceo.toml", CALM);
    rig.run(&["reload"]).success();
    telegram.set_half_dead(telegram.canary, false);
    wait_until("a new session", || daemon.log().matches("connected to Telegram").count() > 1);
    assert_eq!((probe(&rig, "ceo").as_str(), ceo.restarts()), ("answered", 0));
}

#[test]
fn a_webhook_and_a_second_poller_are_named_and_outlasted() {
    let rig = Rig::on_telegram();
    rig.configure("telegram.ready_timeout = '500ms'");
    rig.notify_by_webhook();
    let (telegram, _ceo) = (rig.telegram(), rig.add_telegram_bot("ceo", CALM));
    let daemon = rig.start();
    rig.wait_for_state("ceo", "healthy");

    telegram.set_webhook(telegram.canary, "https://example.invalid/hook");
    let page = rig.wait_for_notification("blind").to_string();
    assert!(page.contains("Stop the program"), "{page}");
    assert!(!page.contains("network"), "{page}");
    telegram.set_webhook(telegram.canary, "");
    daemon.wait_for_log("can see again");

    let conflict = Refusal::new(409, "Conflict: terminated by other getUpdates request");
    telegram.fail_next("getUpdates", 2, conflict);
    daemon.wait_for_log("had lost Telegram: another program polls");
    assert!(!daemon.log().contains("with nothing lost"), "the other may have taken updates");
}

#[test]
fn what_waited_through_a_downtime_is_neither_obeyed_nor_judged() {
    let rig = Rig::on_telegram();
    let (telegram, owner) = (rig.telegram(), rig.telegram().owner);
    let ceo = rig.add_telegram_bot("ceo", "passive = true\ntimeout = '30s'\nslow = '29s'");
    let work = super::traffic::work_group(&rig, &ceo);
    let converse = || {
        let before = ceo.heard().len();
        telegram.say(owner, work, "@ceo_bot hello").unwrap();
        wait_until("its answer", || {
            ceo.heard().len() > before && telegram.messages(work).last().unwrap().from == ceo.id
        });
    };
    // More than one poll brings.
    (0..60).for_each(|_| drop(telegram.say(owner, work, "chatter")));
    converse();
    telegram.say(owner, telegram.alerts, "/restart ceo").unwrap();
    let daemon = rig.start();

    daemon.signal(Signal::STOP);
    let stopped = std::time::Instant::now();
    converse();
    telegram.say(owner, telegram.alerts, "/restart ceo").unwrap();
    wait_until("more than a poll's limit to pass", || stopped.elapsed().as_secs() >= 5);
    daemon.signal(Signal::CONT);
    wait_until("it to catch up", || {
        telegram.updates(telegram.canary).is_empty() && telegram.is_polling(telegram.canary)
    });

    converse();
    rig.wait_for_outcome("ceo", "answered");
    assert_eq!((rig.outcomes("ceo").len(), ceo.restarts()), (1, 0));
    let replies = telegram.messages(telegram.alerts).into_iter().filter(|it| it.reply_to.is_some());
    assert_eq!(replies.count(), 0);
    let kinds = json!(["message", "edited_message", "callback_query"]);
    assert!(telegram.requests("getUpdates").iter().all(|it| it.params["allowed_updates"] == kinds));
}

#[test]
fn the_canary_never_polls_with_the_token_of_a_bot_that_it_watches() {
    let rig = Rig::on_telegram();
    let (telegram, ceo) = (rig.telegram(), rig.add_telegram_bot("ceo", CALM));
    for (token, cure) in [
        (telegram.token_of(ceo.id), "a bot that it watches"),
        (telegram.token() + "x", "@BotFather"),
    ] {
        let mut command = rig.command(&["run"]);
        let ended = crate::support::Process::spawn(command.env("TELEGRAM_TOKEN", &token)).wait();
        assert!(ended.code == Some(1) && ended.stderr.contains(cure), "{}", ended.stderr);
        assert!(!ended.stderr.contains(token.split_once(':').unwrap().1));
    }
    assert_eq!(telegram.polls(ceo.id), 0);
}
