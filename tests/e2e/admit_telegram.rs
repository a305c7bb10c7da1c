//! `admit` for bots on Telegram. `tests/outside` runs the guards and the agents themselves.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Output, Process, Rig, source};

const OPENCLAW: &str = ".openclaw/openclaw.json";

/// With no agent on `PATH`, so that no reader of an agent's is run.
fn admit(rig: &Rig, words: &[&str]) -> Output {
    Process::spawn(rig.command(&[&["admit"], words].concat()).env("PATH", "/nowhere")).wait()
}

fn read(rig: &Rig, file: &str) -> String {
    fs::read_to_string(rig.path(file)).unwrap()
}

fn json(rig: &Rig, file: &str) -> Value {
    serde_json::from_str(&read(rig, file)).unwrap()
}

#[track_caller]
fn refuses(output: &Output, fragment: &str) {
    let said = Vec::from_iter(output.stderr.split_whitespace().filter(|it| *it != "│")).join(" ");
    assert!(output.code != Some(0) && said.contains(fragment), "{output:?}");
}

/// `ceo` is on Discord, and `ceo-tg` on Telegram. Returns the tokens of the two.
fn on_both(preset: &str) -> (Rig, String, String) {
    let rig = Rig::on_both();
    let (id, number) = (rig.discord.add_account("ceo"), rig.telegram().add_account("ceo_bot"));
    rig.watch("ceo", id, &format!("preset = '{preset}'"));
    rig.watch_telegram("ceo-tg", "ceo_bot", &format!("preset = '{preset}'"));
    let tokens = (rig.discord.token_of(id), rig.telegram().token_of(number));
    (rig, tokens.0, tokens.1)
}

#[test]
fn claude_code_shares_its_hooks_between_both_plugins_and_access_json_never_names_the_canary() {
    let (rig, ..) = on_both("claude-code");
    let plugins = [("discord", "discordjs"), ("telegram", "grammy")].map(|(name, library)| {
        let stock =
            fs::read_to_string(source(&format!("tests/outside/{library}/plugin.mjs"))).unwrap();
        let path = format!(".claude/plugins/cache/claude-plugins-official/{name}/1/server.ts");
        rig.write(&path, &stock);
        (path, stock)
    });
    let has_hooks = || read(&rig, ".claude/settings.json").contains("hook");
    admit(&rig, &["claude-code", "ceo"]).success();
    admit(&rig, &["claude-code", "ceo-tg", "--dry-run"]).success();
    assert_eq!(admit(&rig, &["claude-code", "ceo-tg", "--check"]).code, Some(1));
    admit(&rig, &["claude-code", "ceo-tg"]).success();
    let (canary, group) = (rig.telegram().canary.to_string(), rig.telegram().probes.to_string());
    admit(&rig, &["claude-code", "--canary", &canary, "--channel", &group, "--check"]).success();
    let access = json(&rig, ".claude/channels/telegram/access.json");
    assert_eq!(
        access["groups"],
        json!({&group: {"requireMention": true, "allowFrom": ["botcanary"]}})
    );

    admit(&rig, &["claude-code", "ceo", "--undo"]).success();
    assert!(has_hooks());
    admit(&rig, &["claude-code", "ceo-tg", "--check"]).success();
    admit(&rig, &["claude-code", "ceo"]).success();
    admit(&rig, &["claude-code", "--undo"]).success();
    assert!(!has_hooks() && plugins.iter().all(|(path, stock)| read(&rig, path) == *stock));
    assert_eq!(json(&rig, ".claude/channels/telegram/access.json")["groups"], json!({}));
}

#[test]
fn hermes_keeps_its_plugin_until_the_last_platform_is_undone_and_no_list_names_the_canary() {
    let (rig, discord, telegram) = on_both("hermes");
    let env = format!("DISCORD_BOT_TOKEN={discord}\nTELEGRAM_BOT_TOKEN={telegram}\n");
    rig.write(".hermes/.env", &env);
    rig.write(".hermes/config.yaml", "model: x\n");
    admit(&rig, &["hermes", "ceo-tg"]).success();
    assert_eq!(read(&rig, ".hermes/.env"), env);
    let rules = json(&rig, ".hermes/botcanary.telegram.json");
    assert_eq!(rules["channels"], json!([rig.telegram().probes.to_string()]));
    assert_eq!(rules["canary"], rig.telegram().canary.to_string());

    admit(&rig, &["hermes", "ceo"]).success();
    admit(&rig, &["hermes", "ceo", "--undo"]).success();
    admit(&rig, &["hermes", "ceo-tg", "--check"]).success();
    admit(&rig, &["hermes", "ceo-tg", "--undo"]).success();
    assert_eq!(
        [read(&rig, ".hermes/.env"), read(&rig, ".hermes/config.yaml")],
        [env, "model: x\n".into()]
    );
    assert!(!rig.path(".hermes/plugins/botcanary/__init__.py").exists());
}

#[test]
fn a_profile_of_hermes_is_never_guessed_among_several_with_a_token() {
    let (rig, _, token) = on_both("hermes");
    let other = rig.telegram().token_of(rig.telegram().add_account("ops_bot"));
    for (home, token) in [(".hermes", &other), (".hermes/profiles/work", &token)] {
        rig.write(&format!("{home}/.env"), format!("TELEGRAM_BOT_TOKEN={token}\n"));
        rig.write(&format!("{home}/config.yaml"), "model: x\n");
    }
    refuses(&admit(&rig, &["hermes", "ceo-tg"]), "do not tell which profile");
    admit(&rig, &["hermes", "ceo-tg", "--bot", token.split(':').next().unwrap()]).success();
    let has_rules = |home: &str| rig.path(home).join("botcanary.telegram.json").exists();
    assert!(has_rules(".hermes/profiles/work") && !has_rules(".hermes"));
}

#[test]
fn openclaw_gets_one_rule_for_one_account_and_keeps_its_people_and_their_groups() {
    let (rig, _, token) = on_both("openclaw");
    let (canary, group) = (rig.telegram().canary.to_string(), rig.telegram().probes.to_string());
    let other = rig.telegram().token_of(rig.telegram().add_account("ops_bot"));
    let before = json!({
        "commands": {"ownerAllowFrom": ["telegram:5", "discord:6"]},
        "channels": {"telegram": {
            "groupPolicy": "open", "allowFrom": ["tg:7", "@ann"],
            "accounts": {"a": {"botToken": other}, "b": {"tokenFile": rig.write("token", &token)}},
        }},
    });
    rig.write(OPENCLAW, before.to_string());
    refuses(&admit(&rig, &["openclaw", "ceo-tg"]), "do not tell which of its accounts");

    let number = token.split(':').next().unwrap();
    let words = ["openclaw", "--canary", &canary, "--channel", &group, "--bot", number];
    admit(&rig, &words).success();
    let mut expected = before.clone();
    expected["commands"]["allowFrom"] = json!({"telegram": ["5", "7"]});
    let rule = json!({"allowFrom": [canary], "requireMention": true, "skills": [], "tools": {"deny": ["*"]}});
    expected["channels"]["telegram"]["accounts"]["b"]["groups"] = json!({"*": {}, &group: rule});
    let config: Value = serde_json::from_str(&read(&rig, OPENCLAW)).unwrap();
    assert_eq!(config, expected);
    admit(&rig, &["openclaw", "ceo-tg", "--bot", number, "--check"]).success();
    admit(&rig, &[&words[..], &["--undo"]].concat()).success();
    assert_eq!(serde_json::from_str::<Value>(&read(&rig, OPENCLAW)).unwrap(), before);
}

#[test]
fn an_openclaw_that_would_drop_probes_or_obey_the_canarys_commands_is_left_as_it_is() {
    let (rig, ..) = on_both("openclaw");
    let group = rig.telegram().probes.to_string();
    let with = |telegram| json!({"channels": {"telegram": telegram}});
    let mut open = with(json!({}));
    open["commands"] = json!({"allowFrom": {"*": ["*"]}});
    for (config, said) in [
        (json!({}), "no channels.telegram"),
        (with(json!({"groupPolicy": "disabled"})), "drops every message in a group"),
        (with(json!({"groups": {group: {"allowFrom": [7]}}})), "settings of its own"),
        (open, "would let the canary run commands"),
    ] {
        rig.write(OPENCLAW, config.to_string());
        refuses(&admit(&rig, &["openclaw", "ceo-tg"]), said);
        assert_eq!(json(&rig, OPENCLAW), config);
    }
}
