//! `doctor` on Telegram.

use fake_telegram::FakeTelegram;
use serde_json::json;

use crate::fake_telegram::call;
use crate::support::{CALM, Rig, wait_until};

/// Asserts that doctor has a finding of this level that holds `what`, and returns its cure.
#[track_caller]
fn finds(rig: &Rig, level: &str, what: &str) -> String {
    let output = rig.run(&["doctor", "--json"]);
    let all: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let mut findings = all["findings"].as_array().unwrap().iter();
    let found =
        findings.find(|it| it["level"] == level && it["what"].as_str().unwrap().contains(what));
    assert!(level != "fault" || output.code == Some(1), "{all:#}");
    assert!(!output.stdout.contains(&rig.telegram().token()));
    found.unwrap_or_else(|| panic!("no {level} says {what:?}: {all:#}"))["cure"].to_string()
}

/// Polls as the canary, again and again.
async fn rival(telegram: FakeTelegram) {
    loop {
        call(&telegram, telegram.canary, "getUpdates", json!({"timeout": 50, "offset": i64::MAX}))
            .await;
    }
}

#[test]
fn a_sound_set_up_has_no_faults_and_a_post_leaves_nothing() {
    let rig = Rig::on_telegram();
    rig.add_telegram_bot("ceo", CALM);
    finds(&rig, "advice", "whether the bot-to-bot mode is on");
    rig.run(&["probe", "ceo"]).success();
    let before = rig.telegram().messages(rig.telegram().probes);
    let said = rig.run(&["doctor", "--post"]).success();
    for line in ["mode is on", "ceo may write", "has posted", "no other poller", "No faults"] {
        assert!(said.contains(line), "{line}: {said}");
    }
    assert_eq!(rig.telegram().messages(rig.telegram().probes), before);
    assert!(!said.contains("Discord") && rig.discord.requests("*").is_empty(), "{said}");
}

#[test]
fn a_missing_mode_is_named_once_a_probe_has_gone_unheard() {
    let rig = Rig::on_telegram();
    rig.add_telegram_bot("ceo", "");
    rig.telegram().set_bot_to_bot(rig.telegram().canary, false);
    rig.run(&["probe", "ceo"]);
    assert_eq!(rig.outcomes("ceo"), ["deaf"]);
    assert!(finds(&rig, "fault", "mode seems off").contains("@BotFather"));
}

#[test]
fn each_missing_right_or_member_is_named_and_a_report_has_no_id() {
    let rig = Rig::on_telegram();
    let telegram = rig.telegram();
    let FakeTelegram { canary, probes, alerts, .. } = *telegram;
    let ceo = rig.add_telegram_bot("ceo", CALM);
    rig.run(&["probe", "ceo"]).success();
    let absent = telegram.add_stranger("eve");
    rig.configure(&format!("telegram.operators = [{absent}]"));
    telegram.withhold(probes, canary, "can_delete_messages");
    telegram.withhold(alerts, canary, "can_pin_messages");
    telegram.kick(probes, ceo.id);
    let said = rig.run(&["doctor"]).stdout;
    for line in ["cannot clear away", "cannot pin", "ceo is not in the group", "no page reaches"] {
        assert!(said.contains(line), "{line}: {said}");
    }

    let old = telegram.add_basic_group("old");
    telegram.promote(old, canary);
    let new = telegram.migrate(old);
    rig.add_telegram_bot("ops", &format!("channel = {old}"));
    rig.add_telegram_bot("docs", "channel = -1009999999999");
    rig.configure(&format!("telegram.alerts = {}\ntelegram.operators = []", telegram.owner));
    telegram.demote(probes, canary);
    let said = rig.run(&["doctor"]).stdout;
    let moved = format!("Write {new} in its place");
    for line in ["cannot hear answers", &moved, "is in no group", "press Start", "no operators"] {
        assert!(said.contains(line), "{line}: {said}");
    }
    let report = rig.run(&["doctor", "--report"]).success();
    assert!(report.contains("cannot hear answers") && !report.contains("-100"), "{report}");
}

#[test]
fn it_never_polls_with_a_token_that_may_be_another_programs() {
    let rig = Rig::on_telegram();
    let (telegram, canary) = (rig.telegram(), rig.telegram().canary);
    let menu = json!({"commands": [{"command": "help", "description": "Help"}]});
    telegram.call(canary, "setMyCommands", menu).unwrap();
    finds(&rig, "advice", "may be an agent's token");
    telegram.set_webhook(canary, "https://hook.invalid/hush");
    let cure = finds(&rig, "fault", "has a webhook");
    assert!(cure.contains("deleteWebhook") && !cure.contains("hush"), "{cure}");
    telegram.set_webhook(canary, "");
    telegram.call(canary, "deleteMyCommands", json!({})).unwrap();
    rig.watch_telegram("itself", "canary_bot", "");
    finds(&rig, "fault", "the token is that of itself");
    assert_eq!(telegram.polls(canary), 0);
}

#[tokio::test]
async fn a_second_poller_is_found_with_or_without_a_running_canary() {
    let rig = Rig::on_telegram();
    rig.configure("telegram.ready_timeout = '5s'");
    let daemon = rig.start();
    let telegram = rig.telegram().clone();
    let rival = tokio::spawn(rival(telegram.clone()));
    let looks = tokio::task::spawn_blocking(move || {
        wait_until("doctor to tell of it", || rig.run(&["doctor"]).stdout.contains("/revoke"));
        let polls = telegram.requests("getUpdates");
        assert!(polls.iter().all(|poll| poll.params["limit"] != 1), "doctor has polled");
        drop(daemon);
        assert!(finds(&rig, "fault", "another program polls").contains("/revoke"));
    });
    let looked = looks.await;
    rival.abort();
    looked.unwrap();
}
