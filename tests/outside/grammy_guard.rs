//! The guard that `admit claude-code` writes for Telegram, under Node and grammY, in a plugin of our own.

use std::fs;

use serde_json::json;

use crate::agent::pings::wait_for_a_pong;
use crate::agent::telegram::USERNAME;
use crate::agent::until;
use crate::intruders::{TEXTS, were_kept_out};
use crate::intruders_on_telegram::{self as intruders, PROBE};
use crate::own_bots::TIMINGS;
use crate::support::{Process, Rig, installed, source};

const STATE: &str = ".claude/channels/telegram";
const SERVER: &str = ".claude/plugins/cache/claude-plugins-official/telegram/1/server.ts";

fn start(rig: &Rig, bot: i64) -> Process {
    let (telegram, mut node) = (rig.telegram(), rig.program("node"));
    let polls = telegram.polls(bot);
    node.arg(rig.write("server.mjs", fs::read(rig.path(SERVER)).unwrap()));
    node.env("API_URL", telegram.api_url()).env("BOT_TOKEN", telegram.token_of(bot));
    let process = Process::spawn(node.env("TELEGRAM_STATE_DIR", rig.path(STATE)));
    until("a new poll", || telegram.polls(bot) > polls);
    process
}

#[test]
fn only_people_and_the_canarys_own_texts_pass_and_a_plugin_without_its_guard_hears_no_canary() {
    let rig = Rig::on_telegram();
    let (telegram, hook) = (rig.telegram(), rig.discord.hook_url("deploy"));
    let (bot, work) = (telegram.add_account(USERNAME), telegram.add_group("work"));
    telegram.join(work, bot);
    rig.configure(TIMINGS);
    let file = format!("preset = 'claude-code'\nrestart.webhook = {hook:?}\n{TEXTS}");
    rig.watch_telegram("ceo", USERNAME, &file);
    let stock = fs::read(source("tests/outside/grammy/plugin.mjs")).unwrap();
    rig.write(SERVER, &stock);
    // Only the guard keeps the canary out of the second.
    let groups = json!({work.to_string(): {"allowFrom": [telegram.owner.to_string()]},
                        telegram.alerts.to_string(): {"allowFrom": []}});
    rig.write(&format!("{STATE}/access.json"), json!({"groups": groups}).to_string());
    rig.write(&format!("{STATE}/.env"), format!("TELEGRAM_BOT_TOKEN={}", telegram.token_of(bot)));
    std::os::unix::fs::symlink(installed("grammy/node_modules"), rig.path("node_modules")).unwrap();
    let heard = || fs::read_to_string(rig.path("heard")).unwrap_or_default();
    let hears_its_owner = |text: &str| {
        let own = telegram.say(bot, work, "Ask me.").unwrap();
        telegram.reply(telegram.owner, &own, text).unwrap();
        until(text, || heard().contains(text));
    };

    rig.run(&["admit", "claude-code", "ceo"]).success();
    assert!(rig.run(&["doctor"]).stdout.contains("has not loaded its guard"));
    let first = start(&rig, bot);
    assert!(rig.run(&["doctor"]).stdout.contains("admits only the canary's own texts"));
    intruders::come(&rig, bot);
    intruders::smuggle(&rig);
    hears_its_owner("Good morning");
    were_kept_out(&heard());
    assert!(!heard().contains("abcde") && !heard().contains("canary_bot"), "{}", heard());

    rig.amend("probes/ceo.toml", "every = '1h'\nping_every = '2s'");
    let mut daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    wait_for_a_pong(&rig, "ceo");
    drop(first);
    until("a restart", || !rig.discord.hook_calls("deploy").is_empty());
    let second = start(&rig, bot);
    until("`after_restart`", || heard().contains("Catch up: none"));
    rig.wait_for_incident("ceo", "rescued");
    assert!(!heard().contains("botcanary-ping"));
    daemon.stop();

    drop(second);
    rig.write(SERVER, &stock);
    let _updated = start(&rig, bot);
    let own = telegram.say(bot, telegram.probes, "Ask me.").unwrap();
    telegram.reply(telegram.canary, &own, &PROBE.replace("K7Q-4XD", "B2B-2BB")).unwrap();
    hears_its_owner("Good evening");
    were_kept_out(&heard());
}
