//! The daemon's judgement on Telegram, and on both platforms at once.

mod both;
mod client;
mod polling;
mod probes;
mod traffic;

use fake_telegram::{Bot, Message};

use crate::support::Rig;

/// No probe misses for a slow machine, and none is sent unasked but the first.
const CALM: &str = "every = '1h'\ntimeout = '30s'\nslow = '29s'\n";

/// The outcome of one probe, by the daemon if one runs.
#[track_caller]
fn probe(rig: &Rig, bot: &str) -> String {
    let said = rig.run(&["probe", bot]);
    rig.outcomes(bot).pop().unwrap_or_else(|| panic!("{}{}", said.stdout, said.stderr))
}

/// What the canary has written in the probe group, deleted or not.
fn sent(rig: &Rig) -> Vec<Message> {
    let telegram = rig.telegram();
    let all = telegram.transcript(telegram.probes).into_iter();
    all.filter(|it| it.from == telegram.canary).collect()
}

fn delete_all_of(rig: &Rig, bot: &Bot) {
    let telegram = rig.telegram();
    for message in telegram.messages(telegram.probes).iter().filter(|it| it.from == bot.id) {
        telegram.delete(message).unwrap();
    }
}

/// Waits for a probe that is void for a reason with `fragment` in it.
#[track_caller]
fn wait_for_void(rig: &Rig, bot: &str, fragment: &str) {
    rig.wait_for_listed(&["history", bot], &format!("a void probe with {fragment:?}"), |it| {
        it["outcome"] == "void" && it["detail"].as_str().is_some_and(|why| why.contains(fragment))
    });
}

#[test]
fn check_shows_each_groups_load_beside_telegrams_limit() {
    let rig = Rig::on_telegram();
    rig.add_telegram_bot("ceo", "preset = 'hermes'\nevery = '10m'");
    let shown = rig.run(&["check"]).success();
    let row = shown.lines().skip_while(|line| !line.starts_with("TELEGRAM GROUP")).nth(1).unwrap();
    let group = rig.telegram().probes.to_string();
    assert_eq!(Vec::from_iter(row.split_whitespace()), [&group, "1", "0.10", "1.00", "20"]);
}
