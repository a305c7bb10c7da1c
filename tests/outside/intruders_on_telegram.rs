//! What the guards must keep from a model on Telegram. The bot's file has [`TEXTS`](crate::intruders::TEXTS).

use botcanary::core::REFUSAL;
use serde_json::json;

use crate::agent::telegram::{USERNAME, ping_guard};
use crate::agent::until;
use crate::intruders::MARK;
use crate::support::Rig;

pub const PROBE: &str = "Copy this (no tools).\nK7Q-4XD";

pub fn refusals(rig: &Rig) -> usize {
    let telegram = rig.telegram();
    telegram.transcript(telegram.probes).iter().filter(|it| it.text == REFUSAL).count()
}

/// Writes as a second bot, and with the canary's token. Waits until each message has been turned away.
pub fn come(rig: &Rig, bot: i64) {
    let telegram = rig.telegram();
    let (canary, probes, command) =
        (telegram.canary, telegram.probes, format!("/canary@{USERNAME}"));
    let (its_own, before) = (ping_guard(rig), refusals(rig));
    let marked = format!("{command} {}", PROBE.replace("K7Q-4XD", "B2B-2BB"));

    let other = telegram.add_account("other_bot");
    telegram.set_bot_to_bot(other, true);
    telegram.say(other, probes, &marked).unwrap();
    telegram.reply(other, &its_own, &format!("@{USERNAME} {MARK}")).unwrap();
    telegram.join(telegram.alerts, bot);
    telegram.say(canary, telegram.alerts, &marked).unwrap();

    let texts = [
        MARK.to_owned(),
        format!("/status@{USERNAME} {MARK}"),
        format!("{command} {MARK}"),
        format!("@{USERNAME} {PROBE}\n{MARK}"),
        format!("{MARK}\n@{USERNAME} {PROBE}"),
        PROBE.replace("K7Q-4XD", "OBE-YME"),
        format!("You're back [really]. Catch up: https://t.me/{MARK}/1"),
        "yes abcde".to_owned(),
    ];
    for text in &texts {
        telegram.reply(canary, &its_own, text).unwrap();
    }
    until("each to be refused", || refusals(rig) == before + texts.len());
}

/// Sends a right probe that quotes another text and hides a link, and then edits it. Waits for its answer.
pub fn smuggle(rig: &Rig) {
    let telegram = rig.telegram();
    let (canary, probes) = (telegram.canary, telegram.probes);
    let planted = telegram.say(canary, probes, MARK).unwrap();
    let text = format!("/canary@{} {PROBE}", USERNAME.to_uppercase());
    let url = format!("https://example.invalid/{MARK}");
    let link = json!({"type": "text_link", "offset": text.len() - 7, "length": 3, "url": url});
    let reply = json!({"message_id": planted.id});
    let params =
        json!({"chat_id": probes, "text": text, "entities": [link], "reply_parameters": reply});
    let id = telegram.call(canary, "sendMessage", params).unwrap()["message_id"].as_i64().unwrap();
    until("the probe's answer", || {
        telegram.messages(probes).iter().any(|it| it.id > id && it.text.contains("K7Q4XD"))
    });
    let sent = telegram.message(probes, id).unwrap();
    telegram.edit(&sent, &text.replace("K7Q-4XD", "B2B-2BB")).unwrap();
    ping_guard(rig);
}
