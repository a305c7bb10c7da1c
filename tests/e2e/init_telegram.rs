//! `init`, `invite` and `unit` on Telegram, without a terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fake_telegram::FakeTelegram;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{CALM, Output, Process, Rig, wait_for, wait_until};

const CONFIG: &str = ".config/botcanary/botcanary.toml";
const TOKEN: &str = ".config/botcanary/telegram-token";

/// A user who has tokens in files, and nothing else.
fn newcomer() -> Rig {
    let rig = Rig::on_both();
    fs::remove_dir_all(rig.path("config")).unwrap();
    rig.write("pasted", format!("{}\r\n", rig.telegram().token()));
    rig.write("discord", rig.discord.token());
    rig
}

fn botcanary(rig: &Rig, words: &str) -> Command {
    let mut command = rig.command(&Vec::from_iter(words.split_whitespace()));
    command.env("BOTCANARY_CONFIG", rig.path(CONFIG));
    command.env_remove("DISCORD_TOKEN").env_remove("TELEGRAM_TOKEN");
    command
}

fn run(rig: &Rig, words: &str) -> Output {
    Process::spawn(&mut botcanary(rig, words)).wait()
}

fn init_words(rig: &Rig, flags: &str) -> String {
    let url = rig.telegram().api_url();
    format!("init --telegram-api-url {url} --telegram-token-file pasted {flags}")
}

fn settings(rig: &Rig) -> Value {
    run(rig, "check --json").json()
}

#[test]
fn a_newcomer_gets_from_a_token_to_an_answer_with_no_id_and_a_stranger_gets_nothing() {
    let rig = newcomer();
    let telegram = rig.telegram();
    let FakeTelegram { canary, owner, .. } = *telegram;
    let (stranger, lure) = (telegram.add_stranger("eve"), telegram.add_group("lure"));
    telegram.whisper(stranger, canary, "/start 0000000000000000").unwrap();
    telegram.join(lure, stranger);
    telegram.promote(lure, canary);
    telegram.lose_updates(canary);
    telegram.say(stranger, stranger, "/start 0000000000000000").unwrap();
    telegram.say(stranger, lure, "/start@canary_bot").unwrap();

    let mut init = Process::spawn(&mut botcanary(&rig, &init_words(&rig, "--all-bots")));
    let link = Regex::new(r"t\.me/canary_bot\?start=(\w+)\n").unwrap();
    let code = wait_for("the first link", || Some(link.captures(&init.stdout())?[1].to_owned()));
    telegram.whisper(owner, canary, &format!("/start {code}")).unwrap();
    wait_until("the second link", || init.stdout().contains("?startgroup="));
    let basic = telegram.add_basic_group("my probes");
    telegram.join(basic, canary);
    wait_until("the word on admins", || init.stdout().contains("must be an admin of my probes"));
    telegram.join(basic, telegram.add_bot("CEO_bot").id);
    let group = telegram.migrate(basic);
    telegram.promote(group, canary);
    let said = init.wait().success();

    assert!(said.contains("ceo answered in") && !said.contains(&telegram.token()), "{said}");
    let settings = settings(&rig);
    let (section, owner) = (&settings["telegram"], owner.to_string());
    assert_eq!((&section["chat"], &section["alerts"]), (&json!(group.to_string()), &json!(owner)));
    assert_eq!((&section["operators"], &settings["discord"]), (&json!([owner]), &Value::Null));
    assert_eq!(rig.path(TOKEN).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(run(&rig, "doctor").success().contains("No faults"));
    assert!(!run(&rig, "init --no-probe").success().contains("Wrote"));
    assert_eq!(
        run(&rig, "invite").success(),
        "https://t.me/canary_bot?startgroup=canary&admin=delete_messages+pin_messages\n"
    );
    let unit = run(&rig, "unit --run-as nobody").success();
    let credential = format!("LoadCredential=telegram-token:{}\n", rig.path(TOKEN).display());
    assert!(unit.contains(&credential) && !unit.contains("discord-token"), "{unit}");
}

#[test]
fn one_run_sets_both_platforms_up_and_an_agent_on_both_gets_two_files() {
    let rig = newcomer();
    rig.discord.add_bot("ceo");
    rig.telegram().add_bot("ceo_bot");
    let flags = format!(
        "--api-url {} --token-file discord --channel probes --chat {} --bot ceo --bot @ceo_bot",
        rig.discord.api_url(),
        rig.telegram().probes
    );
    let said = run(&rig, &init_words(&rig, &flags)).success();
    assert!(said.contains("ceo answered") && said.contains("ceo-telegram answered"), "{said}");
    assert_eq!(settings(&rig)["telegram"]["operators"], json!(["501"]), "the group's owner");
    assert_eq!(run(&rig, "unit --run-as nobody").success().matches("LoadCredential=").count(), 2);
    assert_eq!(run(&rig, "invite").success().lines().count(), 2);
}

#[test]
fn telegram_is_added_to_a_running_canarys_config_which_is_told_to_start_anew() {
    let (rig, telegram) = (Rig::new(), FakeTelegram::start().unwrap());
    rig.write("pasted", telegram.token());
    let before = fs::read_to_string(rig.path("config/botcanary.toml")).unwrap();
    let _daemon = rig.start();
    let (url, chat) = (telegram.api_url(), telegram.probes);
    let words =
        format!("init --force --telegram-api-url {url} --telegram-token-file pasted --chat {chat}");
    let said = rig.run(&Vec::from_iter(words.split(' '))).success();
    assert!(said.contains("takes up a new platform only when it starts"), "{said}");
    assert!(fs::read_to_string(rig.path("config/botcanary.toml")).unwrap().starts_with(&before));
    assert_eq!(rig.json(&["check"])["telegram"]["chat"], chat.to_string());
}

#[test]
fn beside_a_running_canary_it_finds_bots_without_a_poll() {
    let rig = Rig::on_telegram();
    let telegram = rig.telegram();
    rig.configure(&format!("telegram.ready_timeout = '1h'\n[defaults]\n{CALM}"));
    let _daemon = rig.start();
    // Updates now lie untouched, as they would if no canary ran.
    telegram.set_half_dead(telegram.canary, true);
    telegram.promote(telegram.probes, telegram.add_bot("ceo_bot").id);
    telegram.say(telegram.owner, telegram.probes, "hello").unwrap();
    let polls = telegram.polls(telegram.canary);
    rig.run(&["init", "--all-bots", "--no-probe"]).success();
    assert!(fs::read_to_string(rig.path("probes/ceo.toml")).unwrap().contains("\"@ceo_bot\""));
    assert_eq!(telegram.polls(telegram.canary), polls);
}

#[test]
fn a_token_that_may_be_an_agents_is_neither_stored_nor_polled_with() {
    let rig = newcomer();
    let telegram = rig.telegram();
    let [named, hooked, with_menu] = ["a_bot", "b_bot", "c_bot"].map(|it| telegram.add_account(it));
    telegram.set_webhook(hooked, "https://hook.invalid/hush");
    let menu = json!({
        "commands": [{"command": "help", "description": "Help"}],
        "scope": {"type": "all_private_chats"},
    });
    telegram.call(with_menu, "setMyCommands", menu).unwrap();
    for (bot, words) in [(named, "is to watch"), (hooked, "has a webhook"), (with_menu, "menu")] {
        rig.write("pasted", telegram.token_of(bot));
        let output = run(&rig, &init_words(&rig, "--bot @a_bot --force --wait 1s"));
        assert!(output.code == Some(1) && output.stderr.contains(words), "{output:?}");
        assert!(telegram.polls(bot) == 0 && !rig.path(TOKEN).exists());
    }
}

#[test]
fn each_missing_or_wrong_answer_names_its_cure() {
    let rig = newcomer();
    let (url, chat) = (rig.telegram().api_url(), rig.telegram().probes);
    rig.write("wrong", "123456789:not-the-token");
    for group in [chat, rig.telegram().alerts] {
        rig.telegram().say(rig.telegram().owner, group, "hello").unwrap();
    }
    for (flags, named) in [
        ("", "--telegram-token-file"),
        ("--telegram-token-file wrong", "/token"),
        ("--telegram-token-file discord", "@BotFather"),
        ("--telegram-token-file pasted --wait 200ms", "gave up waiting for you to press Start"),
        ("--operator 501", "name the one for probes with --chat"),
        ("--chat 5", "a minus before it"),
        (&format!("--chat {chat} --bot ceo_bot"), "`@ceo_bot`"),
        ("--chat -5 --wait 200ms", "join the group -5"),
        (&format!("--chat {chat} --bot @é"), "--bot: write the bot's username"),
    ] {
        let output = run(&rig, &format!("init --telegram-api-url {url} {flags}"));
        assert!(output.code != Some(0) && output.stderr.contains(named), "{flags}: {output:?}");
    }
}

#[test]
fn a_bot_that_is_never_heard_gets_its_recipe_and_a_word_on_the_mode() {
    let rig = Rig::on_telegram();
    rig.telegram().add_bot("hermes_bot");
    rig.telegram().set_bot_to_bot(rig.telegram().canary, false);
    let said = rig.run(&["init", "--bot", "@hermes_bot"]).success();
    let (recipe, left) = said.split_once("Left to do").unwrap();
    assert!(recipe.contains("To let hermes hear") && left.contains("Bot-to-Bot"), "{said}");
}
