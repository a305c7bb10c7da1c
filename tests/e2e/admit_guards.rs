//! The rules of the guards in Claude Code and Hermes, as `admit` writes them and `doctor` reads them.

use std::fs;

use serde_json::{Value, json};

use crate::admit::{SERVER, STOCK};
use crate::support::{Output, Rig};

const FILE: &str = "probes/ceo.toml";
const STATE: &str = ".claude/channels/discord";
const CUSTOM: &str =
    "message = \"It's {mention}'s turn:\\n{code}\"\nrestart.after_restart = 'Go on.'";

/// A bot named ceo with texts of its own, and its agent's files. Also gives the folder of its rules.
fn agent(preset: &str) -> (Rig, &'static str) {
    let rig = Rig::new();
    let bot = rig.add_bot("ceo", &format!("preset = '{preset}'\n{CUSTOM}"));
    let folder = if preset == "hermes" { ".hermes" } else { STATE };
    let token = rig.discord.token_of(bot.id);
    rig.write(&format!("{folder}/.env"), format!("DISCORD_BOT_TOKEN={token}\n"));
    rig.write(".hermes/config.yaml", "model: x\n");
    rig.write(&format!(".claude/{SERVER}"), STOCK);
    (rig, folder)
}

fn read(rig: &Rig, file: &str) -> String {
    fs::read_to_string(rig.path(file)).unwrap_or_default()
}

fn rules(rig: &Rig, folder: &str) -> String {
    read(rig, &format!("{folder}/botcanary.json"))
}

fn admit_by_ids(rig: &Rig, preset: &str, more: &[&str]) -> Output {
    let (canary, channel) = (rig.discord.canary.to_string(), rig.discord.probes.to_string());
    let mut command = rig.command(&["admit", preset, "--canary", &canary, "--channel", &channel]);
    command.args(more).env_remove("BOTCANARY_CONFIG").env_remove("DISCORD_TOKEN");
    crate::support::Process::spawn(&mut command).wait()
}

/// What `doctor` says under "Guards".
fn doctor(rig: &Rig) -> String {
    let all = rig.run(&["doctor"]).stdout;
    let lines = all.lines().skip_while(|line| *line != "Guards").skip(1);
    lines.take_while(|line| line.starts_with(' ')).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn says(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in:\n{text}");
}

#[test]
fn a_change_of_the_file_is_named_with_the_command_that_mends_it() {
    for preset in ["claude-code", "hermes"] {
        let (rig, _) = agent(preset);
        let (admit, command) = (["admit", preset, "ceo"], format!("botcanary admit {preset} ceo"));
        says(&doctor(&rig), &["FAULT", "is not admitted", &command]);
        rig.run(&admit).success();
        says(&doctor(&rig), &["FAULT", "has not loaded its guard"]);

        let channel = format!("channel = {}", rig.discord.add_channel("new"));
        for (change, named) in [
            ("message = 'Say {code}'", "`message`"),
            ("restart.after_restart = 'Read {missed}'", "`after_restart`"),
            ("restart.after_restart = false", "`after_restart`"),
            (&channel, "`channel`"),
        ] {
            rig.amend(FILE, change);
            says(&doctor(&rig), &["FAULT", &format!("does not fit {named}\n"), &command]);
            let check = rig.run(&["admit", preset, "ceo", "--check"]);
            assert!(check.code == Some(1) && check.stdout.contains(named), "{check:?}");
            rig.run(&admit).success();
            rig.run(&["admit", preset, "ceo", "--check"]).success();
        }
    }
}

#[test]
fn a_run_without_a_config_keeps_the_texts_and_doctor_gives_them_for_another_host() {
    for preset in ["claude-code", "hermes"] {
        let (rig, folder) = agent(preset);
        rig.run(&["admit", preset, "ceo"]).success();
        let (custom, plugin) = (rules(&rig, folder), read(&rig, &format!(".claude/{SERVER}")));

        rig.write(&format!(".claude/{SERVER}"), STOCK);
        admit_by_ids(&rig, preset, &[]).success();
        assert_eq!(rules(&rig, folder), custom);
        assert_eq!(read(&rig, &format!(".claude/{SERVER}")), plugin);

        says(&admit_by_ids(&rig, preset, &["--texts", "{}"]).success(), &["by itself"]);
        says(&doctor(&rig), &["does not fit `message` and `after_restart`"]);

        fs::remove_file(rig.path(&format!("{folder}/.env"))).unwrap();
        let advice = doctor(&rig);
        says(&advice, &["advice", "cannot be checked from here"]);
        let line = advice.lines().last().unwrap().replacen("botcanary", "\"$0\"", 1);
        let mut shell = rig.program("sh");
        shell.args(["-c", &line, crate::support::BINARY]);
        crate::support::Process::spawn(&mut shell).wait().success();
        assert_eq!(rules(&rig, folder), custom);
    }
}

#[test]
fn without_a_config_the_bots_id_tells_its_profile_in_hermes() {
    let (rig, folder) = agent("hermes");
    let (coder, profile) = (rig.discord.add_account("coder"), ".hermes/profiles/coder");
    let token = rig.discord.token_of(coder);
    rig.write(&format!("{profile}/.env"), format!("DISCORD_BOT_TOKEN={token}"));
    rig.write(&format!("{profile}/config.yaml"), "");

    says(&admit_by_ids(&rig, "hermes", &[]).stderr, &["--bot"]);
    admit_by_ids(&rig, "hermes", &["--bot", &coder.to_string()]).success();

    says(&rules(&rig, profile), &["health check"]);
    assert_eq!(rules(&rig, folder), "");
}

#[test]
fn texts_that_are_unclear_or_damaged_are_refused() {
    let (rig, folder) = agent("claude-code");
    rig.add_bot("qa", "preset = 'claude-code'");
    says(&rig.run(&["admit", "claude-code"]).stderr, &["have different texts"]);
    let misspelt = admit_by_ids(&rig, "claude-code", &["--texts", r#"{"mesage": "x"}"#]);
    says(&misspelt.stderr, &["unknown field `mesage`"]);

    rig.write(&format!("{folder}/botcanary.json"), "{");
    says(&admit_by_ids(&rig, "claude-code", &[]).stderr, &["damaged", "--texts"]);
    assert_eq!(read(&rig, &format!(".claude/{SERVER}")), STOCK);
    rig.run(&["admit", "claude-code", "ceo"]).success();
    says(&rules(&rig, folder), &["Go on"]);
}

#[test]
fn a_plugin_that_the_last_release_edited_is_narrowed_only_once_its_texts_are_known() {
    let (rig, folder) = agent("claude-code");
    let (canary, channel, server) =
        (rig.discord.canary, rig.discord.probes, format!(".claude/{SERVER}"));
    let old = format!(
        "if (msg.author.bot && !(msg.author.id === '{canary}' && ['{channel}'].includes(msg.channelId) \
         && msg.content.startsWith(`<@${{client.user?.id}}>`))) return // botcanary admit"
    );
    rig.write(&server, STOCK.replace("if (msg.author.bot) return", &old));
    let access = json!({"groups": {channel.to_string(): {"allowFrom": [canary]}}});
    rig.write(&format!("{STATE}/access.json"), access.to_string());

    // The second time, an update of the plugin has dropped the edit.
    for _ in 0..2 {
        says(&admit_by_ids(&rig, "claude-code", &[]).success(), &["still give it any prompt"]);
        assert_eq!(admit_by_ids(&rig, "claude-code", &["--check"]).code, Some(1));
        says(&doctor(&rig), &["FAULT", "any prompt", "botcanary admit claude-code ceo"]);
        assert_eq!(rules(&rig, folder), "");
        rig.write(&server, STOCK);
    }
    rig.write(&server, STOCK.replace("if (msg.author.bot) return", &old));
    rig.run(&["admit", "claude-code", "ceo"]).success();
    admit_by_ids(&rig, "claude-code", &["--check"]).success();
    rig.run(&["admit", "claude-code", "--undo"]).success();
    assert_eq!((read(&rig, &server), rules(&rig, folder)), (STOCK.into(), String::new()));
}

#[test]
fn hermes_loses_the_line_by_which_the_last_release_let_every_bot_in_and_keeps_its_owners() {
    for (own, is_theirs) in
        [("", false), ("DISCORD_ALLOW_BOTS=none\n", false), ("DISCORD_ALLOW_BOTS=mentions\n", true)]
    {
        let (rig, _) = agent("hermes");
        let own = read(&rig, ".hermes/.env") + own;
        let ours = if is_theirs { "" } else { "DISCORD_ALLOW_BOTS=mentions\n" };
        let threads = format!("DISCORD_NO_THREAD_CHANNELS=\"{}\"\n", rig.discord.probes);
        rig.write(".hermes/.env", format!("{own}\n# botcanary admit\n{ours}{threads}"));
        says(&doctor(&rig), &["FAULT", "every other bot", "botcanary admit hermes ceo"]);

        let output = rig.run(&["admit", "hermes", "ceo"]);

        assert_eq!(output.stderr.contains("other bot"), is_theirs, "{output:?}");
        assert_eq!(read(&rig, ".hermes/.env"), format!("{own}\n# botcanary admit\n{threads}"));
        rig.run(&["admit", "hermes", "ceo", "--check"]).success();
    }
}

#[test]
fn hermes_is_guarded_only_while_its_present_gateway_has_loaded_the_plugin() {
    let (rig, folder) = agent("hermes");
    rig.run(&["admit", "hermes", "ceo"]).success();
    let receipt = json!({"pid": 1, "start_time": 5, "digest": "", "hears_other_bots": false});
    rig.write(".hermes/botcanary.loaded", receipt.to_string());
    for start_time in [5, 6] {
        let state = json!({"pid": 1, "start_time": start_time});
        rig.write(".hermes/gateway_state.json", state.to_string());
        says(&doctor(&rig), &["FAULT", "has not loaded its guard"]);
        let check = rig.run(&["admit", "hermes", "ceo", "--check"]);
        assert!(check.code == Some(1) && check.stdout.contains("Restart"), "{check:?}");
    }

    let written: Value = serde_json::from_str(&rules(&rig, folder)).unwrap();
    assert_eq!(written["channels"], json!([rig.discord.probes]));
    rig.run(&["admit", "hermes", "ceo", "--undo"]).success();
    assert_eq!(read(&rig, ".hermes/config.yaml"), "model: x\n");
    assert_eq!(rules(&rig, folder) + &read(&rig, ".hermes/plugins/botcanary/__init__.py"), "");

    rig.write(".hermes/config.yaml", "plugins: {disabled: [botcanary]}\n");
    says(&rig.run(&["admit", "hermes", "ceo"]).stderr, &["plugins.disabled"]);
}
