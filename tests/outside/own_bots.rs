//! Real discord.py, discord.js and serenity bots, written as `docs/own-bots.md` says.

use std::fs;
use std::process::Command;

use botcanary::core::UserId;
use fake_discord::FakeDiscord;

use crate::agent::pings::wait_for_a_pong;
use crate::support::{Process, Rig, installed, source, wait_until};

const PYTHON_BOT: &str = "tests/outside/discordpy/bot.py";
const RUST_BOT: &str = "tests/outside/serenity/bot.rs";
pub const JS_BOT: &str = "tests/outside/discordjs/bot.cjs";

/// Real libraries on a busy machine need more time than scripted bots.
pub const TIMINGS: &str = "[defaults]\ntimeout = '3s'\nslow = '2900ms'\nrestart.grace = '80s'";

pub fn log_in(command: &mut Command, discord: &FakeDiscord, bot: UserId) -> Process {
    command.env("API_URL", discord.api_url()).env("GATEWAY_URL", discord.gateway_url());
    command.env("CANARY", discord.canary.to_string()).env("PROBES", discord.probes.to_string());
    let process = Process::spawn(command.env("BOT_TOKEN", discord.token_of(bot)));
    wait_until("the bot to log in", || discord.is_online(bot));
    process
}

/// Has a person say `words` to a bot that has answered a probe.
pub fn break_with(rig: &Rig, bot: UserId, words: &str) {
    let FakeDiscord { owner, general, .. } = rig.discord;
    rig.wait_for_outcome("bot", "answered");
    rig.discord.say(owner, general, &format!("<@{bot}> {words}")).unwrap();
}

pub fn assert_rescued_once(rig: &Rig, bot: UserId) {
    let incident = rig.wait_for_incident("bot", "rescued");
    assert_eq!(incident["cause"], "silent", "a zombie types, and never answers");
    assert_eq!(incident["restarts"].as_array().map(Vec::len), Some(1));
    assert_eq!(rig.discord.identifies(bot), 2, "the answer came from a second process");
    rig.wait_for_state("bot", "healthy");
}

fn assert_follows_the_recipe(language: &str, bot: &str) {
    let docs = fs::read_to_string(source("docs/own-bots.md")).unwrap();
    let (_, rest) = docs.split_once(&format!("```{language}\n")).unwrap();
    let (recipe, _) = rest.split_once("```").unwrap();
    assert!(fs::read_to_string(source(bot)).unwrap().contains(recipe), "{bot} lacks:\n{recipe}");
}

#[test]
fn a_deadlocked_discordpy_bot_is_restarted_by_webhook_and_verified() {
    assert_follows_the_recipe("python", PYTHON_BOT);
    let rig = Rig::new();
    let bot = rig.discord.add_account("bot");
    let hook = rig.discord.hook_url("deploy");
    rig.configure(TIMINGS);
    rig.watch("bot", bot, &format!("preset = 'plain'\nrestart.webhook = {hook:?}"));
    let mut python = rig.program(installed("discordpy/bin/python"));
    python.arg(source(PYTHON_BOT));
    let mut first = log_in(&mut python, &rig.discord, bot);
    let _daemon = rig.start();

    break_with(&rig, bot, "jam");
    wait_until("the webhook", || !rig.discord.hook_calls("deploy").is_empty());
    assert!(first.is_running() && rig.discord.is_online(bot), "a zombie looks alive");
    first.kill();
    let _second = log_in(&mut python, &rig.discord, bot);

    assert_rescued_once(&rig, bot);
    assert_eq!(rig.discord.hook_calls("deploy").len(), 1);
}

#[test]
fn a_hung_discordjs_bot_is_restarted_by_command_and_verified() {
    assert_follows_the_recipe("js", JS_BOT);
    let rig = Rig::new();
    let bot = rig.discord.add_account("bot");
    let pid_file = rig.path("bot.pid");
    rig.configure(TIMINGS);
    rig.watch(
        "bot",
        bot,
        &format!("restart.command = ['sh', '-c', 'kill $(cat \"$0\")', {pid_file:?}]"),
    );
    let mut supervisor = rig.program("sh");
    supervisor.args(["-c", r#"while :; do node "$0" & echo $! >"$1"; wait; done"#]);
    supervisor
        .args([source(JS_BOT), pid_file])
        .env("NODE_PATH", installed("discordjs/node_modules"));
    let _supervisor = log_in(&mut supervisor, &rig.discord, bot);
    let _daemon = rig.start();

    break_with(&rig, bot, "hang");

    assert_rescued_once(&rig, bot);
}

/// `words` jam the queue of the bot that `command` starts.
fn answers_pings_beside_its_queue(rig: &Rig, command: &mut Command, preset: &str, words: &str) {
    let bot = rig.discord.add_account("bot");
    rig.configure(TIMINGS);
    let pings = "every = '1h'\nping = '!alive'\nping_every = '4s'";
    rig.watch("bot", bot, &format!("preset = {preset:?}\n{pings}"));
    let _bot = log_in(command, &rig.discord, bot);
    let _daemon = rig.start();
    rig.spawn(&["probe", "bot"]).wait().success();

    break_with(rig, bot, words);
    wait_for_a_pong(rig, "bot");
    rig.spawn(&["probe", "bot"]).wait();
    rig.wait_for_outcome("bot", "silent");
}

#[test]
fn a_deadlocked_discordpy_bot_answers_pings_and_no_probe() {
    let rig = Rig::new();
    let mut python = rig.program(installed("discordpy/bin/python"));
    answers_pings_beside_its_queue(&rig, python.arg(source(PYTHON_BOT)), "plain", "jam");
}

#[test]
fn a_hung_discordjs_bot_answers_pings_and_no_probe() {
    let rig = Rig::new();
    let mut node = rig.program("node");
    node.arg(source(JS_BOT)).env("NODE_PATH", installed("discordjs/node_modules"));
    answers_pings_beside_its_queue(&rig, &mut node, "llm", "hang");
}

#[test]
fn a_hung_serenity_bot_answers_pings_and_no_probe() {
    assert_follows_the_recipe("rust", RUST_BOT);
    let rig = Rig::new();
    let mut bot = rig.program(installed("serenity/debug/bot"));
    answers_pings_beside_its_queue(&rig, &mut bot, "plain", "hang");
}
