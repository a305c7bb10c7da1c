//! Who is told of what.

use fake_telegram::{Behaviour, Commands, FakeTelegram};
use serde_json::json;

use super::heard;

const ADDRESSED: [&str; 2] = ["a reply", "/canary@ceo_bot x"];
const ALL: [&str; 5] =
    ["a reply", "/canary@ceo_bot x", "@ceo_bot x", "@ceo_bot /canary@ceo_bot", "/canary@other_bot"];

fn say_all(telegram: &FakeTelegram, from: i64, ceo: i64) -> Vec<String> {
    let earlier = telegram.say(ceo, telegram.probes, "mine").unwrap();
    telegram.reply(from, &earlier, ALL[0]).unwrap();
    for text in &ALL[1..] {
        telegram.say(from, telegram.probes, text).unwrap();
    }
    heard(telegram, ceo)
}

#[test]
fn one_bot_hears_another_only_as_the_modes_and_rights_allow() {
    for (sender_mode, receiver_mode, is_admin, expected) in [
        (false, false, true, &[][..]),
        (true, false, false, &ADDRESSED),
        (true, false, true, &ADDRESSED),
        (false, true, false, &ADDRESSED),
        (false, true, true, &ALL),
    ] {
        let telegram = FakeTelegram::start().unwrap();
        let ceo = telegram.add_account("ceo_bot");
        telegram.set_bot_to_bot(telegram.canary, sender_mode);
        telegram.set_bot_to_bot(ceo, receiver_mode);
        if is_admin {
            telegram.promote(telegram.probes, ceo);
        }
        let case = (sender_mode, receiver_mode, is_admin);
        assert_eq!(say_all(&telegram, telegram.canary, ceo), expected, "{case:?}");
    }
}

#[test]
fn privacy_mode_counts_as_it_was_when_the_bot_joined() {
    let telegram = FakeTelegram::start().unwrap();
    let ceo = telegram.add_account("ceo_bot");
    telegram.set_privacy(ceo, false);
    assert_eq!(say_all(&telegram, telegram.owner, ceo), ADDRESSED);
    telegram.kick(telegram.probes, ceo);
    telegram.join(telegram.probes, ceo);
    assert_eq!(say_all(&telegram, telegram.owner, ceo), ALL);
}

#[test]
fn a_bot_gets_no_echo_and_sees_no_typing_reaction_or_deletion() {
    let telegram = FakeTelegram::start().unwrap();
    let (ceo, chat) = (telegram.add_account("ceo_bot"), telegram.probes);
    telegram.lose_updates(telegram.canary);
    let ours = telegram.say(telegram.canary, chat, "ours").unwrap();
    let params = json!({"chat_id": chat, "message_id": ours.id, "action": "typing"});
    telegram.call(ceo, "sendChatAction", params.clone()).unwrap();
    telegram.call(ceo, "setMessageReaction", params).unwrap();
    telegram.delete(&ours).unwrap();
    assert!(telegram.updates(telegram.canary).is_empty());
}

#[test]
fn a_bot_may_write_to_a_person_only_once_they_have_written_to_it() {
    let telegram = FakeTelegram::start().unwrap();
    let FakeTelegram { canary, owner, .. } = telegram;
    telegram.whisper(owner, telegram.add_account("ceo_bot"), "/start").unwrap();
    assert_eq!(telegram.say(canary, owner, "hello").unwrap_err().status, 403);
    telegram.whisper(owner, canary, "/start").unwrap();
    assert_eq!(telegram.say(canary, owner, "hello").unwrap().id, 2, "ids count for each chat");
}

#[test]
fn a_group_that_becomes_a_supergroup_tells_its_new_id() {
    let telegram = FakeTelegram::start().unwrap();
    let old = telegram.add_basic_group("old");
    telegram.join(old, telegram.canary);
    let new = telegram.migrate(old);
    let refusal = telegram.say(telegram.canary, old, "hello").unwrap_err();
    assert_eq!(refusal.parameter, Some(("migrate_to_chat_id", new)));
    let updates = telegram.updates(telegram.canary);
    assert_eq!(updates[0]["my_chat_member"]["chat"]["id"], old);
    assert_eq!(updates[2]["message"]["migrate_to_chat_id"], new);
}

#[tokio::test]
async fn a_scripted_bot_answers_what_needs_no_model_unless_it_is_deaf() {
    let telegram = FakeTelegram::start().unwrap();
    let (ceo, chat) = (telegram.add_bot("ceo_bot"), telegram.probes);
    ceo.set(Behaviour::Silent).set_commands(Commands::Unknown).set_guarded(true);
    telegram.say(telegram.canary, chat, "/canary@ceo_bot ABC-123").unwrap();
    let anchor = telegram.wait_for_message(chat, "Unknown command").await;
    let ask = |text| telegram.reply(telegram.canary, &anchor, text).unwrap();
    ask("ABC-456");
    ask("@ceo_bot botcanary-ping");
    telegram.wait_for_message(chat, "🐤").await;
    ceo.set(Behaviour::Deaf);
    ask("@ceo_bot botcanary-ping");
    ceo.restart();
    ask("ABC-789");
    telegram.wait_for_message(chat, "ABC789").await;
    let said = telegram.messages(chat).into_iter().filter(|it| it.from == ceo.id).skip(1);
    assert_eq!(Vec::from_iter(said.map(|it| it.text)), ["🐤", "ABC789"]);
}
