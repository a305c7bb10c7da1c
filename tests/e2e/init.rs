//! `init` without a terminal, and `invite`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fake_discord::{Behaviour, permission};

use crate::support::{BINARY, CALM, Output, Process, Rig, source, wait_until};

const CONFIG: &str = ".config/botcanary/botcanary.toml";
const TOKEN: &str = ".config/botcanary/discord-token";

/// A user who has a token in a file, and nothing else.
fn newcomer() -> Rig {
    let rig = Rig::new();
    fs::remove_dir_all(rig.path("config")).unwrap();
    rig.write("pasted", format!("Bot {}\r\n", rig.discord.token()));
    rig
}

/// It names the config, so that one elsewhere on this machine is never found.
fn botcanary(rig: &Rig, words: &str) -> Command {
    let mut command = rig.program(BINARY);
    command.args(words.split_whitespace()).env("BOTCANARY_CONFIG", rig.path(CONFIG));
    command
}

fn start_init(rig: &Rig, flags: &str) -> Process {
    let words = format!("init --api-url {} {flags}", rig.discord.api_url());
    Process::spawn(&mut botcanary(rig, &words))
}

fn init(rig: &Rig, flags: &str) -> Output {
    start_init(rig, flags).wait()
}

fn read(rig: &Rig, file: &str) -> String {
    fs::read_to_string(rig.path(file)).unwrap()
}

#[test]
fn a_newcomer_gets_from_a_token_to_an_answered_probe() {
    let rig = newcomer();
    let discord = &rig.discord;
    discord.add_bot("CEO Bot");
    discord.add_bot("music");
    discord.allow_message_content(discord.canary, false);
    discord.leave(discord.canary);

    let mut init =
        start_init(&rig, "--token-file pasted --channel probes --alerts #alerts --bot ceo-bot");
    wait_until("the word on the intent", || init.stdout().contains("switch on Message Content"));
    discord.allow_message_content(discord.canary, true);
    wait_until("the invite link", || init.stdout().contains("permissions=117824"));
    discord.join(discord.canary, 117_760);
    let said = init.wait().success();

    assert!(said.contains("ceo-bot answered in") && !said.contains(&discord.token()), "{said}");
    assert_eq!(read(&rig, TOKEN), discord.token() + "\n");
    assert_eq!(rig.path(TOKEN).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!rig.path(".config/botcanary/probes/music.toml").exists());
    Process::spawn(&mut botcanary(&rig, "doctor")).wait().success();
}

#[test]
fn a_second_run_needs_no_answers_and_adds_only_what_is_new() {
    let rig = newcomer();
    rig.discord.add_bot("ceo");
    let first = "--token-file pasted --channel probes --bot ceo:hermes:user/ceo --no-probe";
    init(&rig, first).success();
    let files =
        || [CONFIG, TOKEN, ".config/botcanary/probes/ceo.toml"].map(|file| read(&rig, file));
    let before = files();
    assert!(before[2].contains("systemd = \"ceo.service\"\nuser = true"), "{}", before[2]);
    assert!(!init(&rig, first).success().contains("Wrote"));

    let namesake = rig.discord.add_bot("CEO!");
    init(&rig, "--all-bots --no-probe").success();
    assert_eq!(files(), before);
    assert!(read(&rig, ".config/botcanary/probes/ceo-2.toml").contains(&namesake.id.to_string()));
}

#[test]
fn nothing_is_overwritten_unasked_and_what_is_overwritten_is_kept() {
    let rig = newcomer();
    rig.discord.add_bot("ceo");
    init(&rig, "--token-file pasted --channel probes --bot ceo --no-probe").success();
    let mine = format!("retention = '30d' # mine\n{}", read(&rig, CONFIG));
    rig.write(CONFIG, &mine);

    let refused = init(&rig, "--channel general --no-probe");
    assert_eq!((refused.code, read(&rig, CONFIG)), (Some(1), mine.clone()));
    assert!(init(&rig, "--bot ceo:plain --no-probe").success().contains("--force would change it"));
    assert!(read(&rig, ".config/botcanary/probes/ceo.toml").contains("preset = \"llm\""));

    init(&rig, "--channel general --no-probe --force").success();
    let [old, new] = [rig.discord.probes, rig.discord.general].map(|id| id.to_string());
    assert_eq!(read(&rig, CONFIG), mine.replace(&old, &new));
    assert_eq!(read(&rig, &format!("{CONFIG}.bak")), mine);
}

#[test]
fn in_a_fresh_clone_the_examples_give_way_to_the_real_server() {
    let rig = newcomer();
    for file in ["config/botcanary.toml", "probes/ceo.toml"] {
        rig.write(file, fs::read(source(file)).unwrap());
    }
    let ceo = rig.discord.add_bot("ceo");
    let flags = "--config config/botcanary.toml --token-file pasted --channel probes --all-bots";
    init(&rig, &format!("{flags} --no-probe --force")).success();

    assert!(read(&rig, "probes/ceo.toml").contains(&ceo.id.to_string()));
    assert!(read(&rig, "probes/ceo.toml.bak").contains("An example"));
    assert!(read(&rig, "config/botcanary.toml").contains(&rig.discord.api_url()));
    Process::spawn(&mut botcanary(&rig, "doctor --config config/botcanary.toml")).wait().success();
}

#[test]
fn a_bot_that_ignores_bots_gets_its_recipe_with_the_real_ids() {
    let rig = Rig::new();
    rig.configure("discord.ready_timeout = '20s'\ndefaults.timeout = '3s'");
    rig.discord.add_bot("hermes").set(Behaviour::IgnoresBots);
    let said = rig.run(&["init", "--all-bots"]).success();
    assert!(said.contains(&format!("--channel {}", rig.discord.probes)), "{said}");
}

#[test]
fn it_ends_with_what_is_left_and_with_nothing_once_all_have_answered() {
    let rig = Rig::new();
    rig.configure("discord.ready_timeout = '20s'\ndefaults.timeout = '3s'");
    let (_ceo, dice) = (rig.discord.add_bot("ceo"), rig.discord.add_bot("dice"));
    dice.set(Behaviour::IgnoresBots);
    let left = |flags: &[&str]| {
        let said = rig.run(&[&["init", "--all-bots"], flags].concat()).success();
        let (_, end) = said.split_once("\nLeft to do\n")?;
        Some(end.split_once("\nNext\n").unwrap().0.to_owned())
    };
    assert!(left(&["--no-probe"]).unwrap().contains("no answer from ceo and dice"));
    let deaf = left(&[]).unwrap();
    assert!(deaf.contains("then: botcanary probe dice") && !deaf.contains("ceo"), "{deaf}");
    dice.set(Behaviour::Healthy);
    assert_eq!(left(&[]), None);
}

#[test]
fn a_running_canary_is_told_of_the_new_bot_which_then_answers() {
    let rig = Rig::new();
    rig.configure(&format!("discord.ready_timeout = '20s'\n[defaults]\n{CALM}"));
    let _daemon = rig.start();
    rig.discord.add_bot("ceo");
    let said = rig.run(&["init", "--all-bots"]).success();
    assert!(said.contains("ceo answered in") && said.contains("botcanary status"), "{said}");
}

#[test]
fn each_bot_gets_a_private_channel_of_its_own_and_keeps_it() {
    let rig = newcomer();
    let discord = &rig.discord;
    discord.give_role(discord.canary, discord.add_role("builder", permission::MANAGE_CHANNELS));
    let _bots = ["ceo", "ops"].map(|name| discord.add_bot(name));
    let said = init(&rig, "--token-file pasted --make-channels --all-bots").success();
    assert!(said.contains("Probes go to #probe-ceo and #probe-ops,"), "{said}");
    assert_eq!(said.matches(" answered in ").count(), 2, "{said}");

    discord.add_bot("dice");
    let said = init(&rig, "--make-channels --bot dice --bot ceo:plain --force").success();
    assert!(said.contains("Probes go to #probe-ceo, #probe-ops and #probe-dice,"), "{said}");
    let doctor = Process::spawn(&mut botcanary(&rig, "doctor")).wait().success();
    for name in ["ceo", "ops", "dice"] {
        let private = format!("#probe-{name} is private. Besides its bots, the owner can read it");
        assert!(doctor.contains(&private), "{doctor}");
    }
    assert!(doctor.contains("No faults"), "{doctor}");
    assert_eq!(discord.requests("POST /guilds/*/channels").len(), 5);
}

#[test]
fn the_values_in_a_files_comments_are_the_ones_in_force() {
    let commented = regex::Regex::new("(?m)^# ((?:every|cron|timeout|failures) = )").unwrap();
    for defaults in
        ["", "[defaults]\ncron = ['0 9 * * *', '0 21 * * *']\ntimeout = '90s'\nfailures = 4"]
    {
        let rig = newcomer();
        init(&rig, "--token-file pasted --channel probes --no-probe").success();
        rig.write(CONFIG, read(&rig, CONFIG) + defaults);
        let presets = ["llm", "claude-code", "openclaw", "hermes", "plain"];
        let _bots = presets.map(|name| rig.discord.add_bot(name));
        let flags = presets.map(|it| format!(" --bot {it}:{it}")).concat();
        init(&rig, &format!("--no-probe{flags}")).success();
        // An `every` that is set is no longer spaced out to save tokens, as its comment says.
        let settings = || {
            let mut all = Process::spawn(&mut botcanary(&rig, "check --json")).wait().json();
            for bot in all["bots"].as_array_mut().unwrap() {
                bot.as_object_mut().unwrap().retain(|key, _| {
                    !key.ends_with("probes_per_day") && key != "worst_time_to_restart_ms"
                });
            }
            all
        };
        let before = settings();
        for file in presets.map(|name| format!(".config/botcanary/probes/{name}.toml")) {
            let text = read(&rig, &file);
            assert_eq!(commented.find_iter(&text).count(), 3, "{text}");
            rig.write(&file, &*commented.replace_all(&text, "$1"));
        }
        assert_eq!(settings(), before);
    }
}

#[test]
fn each_missing_or_wrong_answer_names_its_flag() {
    let rig = newcomer();
    rig.write("wrong", "not.the.token");
    let refusals = [
        ("", "--token-file"),
        ("--token-file wrong", "Reset Token"),
        ("--token-file /dev/zero", "the token file"),
        ("--token-file pasted", "--channel"),
        ("--server elsewhere", "--server: `elsewhere`"),
        ("--channel lobby", "--channel: `lobby` is not among probes, alerts and general"),
        ("--channel probes --bot nobody", "--bot: there is no `nobody`"),
        ("--bot ceo:hermez", "hermes"),
    ];
    for (flags, named) in refusals {
        let output = init(&rig, flags);
        assert!(output.code != Some(0) && output.stderr.contains(named), "{flags}: {output:?}");
    }
    rig.discord.leave(rig.discord.canary);
    assert!(init(&rig, "--wait 200ms").stderr.contains("gave up waiting for the canary to join"));
}

#[test]
fn the_invite_link_needs_no_config_and_no_network() {
    let rig = newcomer();
    let mut command = botcanary(&rig, "invite");
    let link = Process::spawn(command.env("DISCORD_TOKEN", rig.discord.token())).wait().success();
    let right = format!(
        "https://discord.com/oauth2/authorize?client_id={}&scope=bot+applications.commands\
         &permissions=117824\n",
        rig.discord.canary
    );
    assert_eq!(link, right);
    assert!(rig.discord.requests("*").is_empty());
}

#[test]
fn a_second_fleet_shares_no_bots_no_token_and_no_state_with_the_first() {
    let rig = newcomer();
    let [_, ops] = ["ceo", "ops"].map(|name| rig.discord.add_bot(name));
    init(&rig, "--token-file pasted --channel probes --bot ceo").success();
    let work = "--config .config/botcanary/work.toml";
    init(&rig, &format!("{work} --token-file pasted --channel general --bot {}", ops.id)).success();

    let run = |words: &str| Process::spawn(&mut botcanary(&rig, words)).wait();
    assert_eq!(run(&format!("check --json {work}")).json()["bots"].as_array().unwrap().len(), 1);
    run(&format!("history ops {work}")).success();
    assert!(run("history ops").stderr.contains("no bot named"));
    assert!(rig.path(".config/botcanary/discord-token-work").exists());
    assert!(run(&format!("unit --user {work}")).success().contains("edit botcanary-work"));
}
