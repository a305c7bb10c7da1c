//! The guard that `admit claude-code` writes, under Node and discord.js, in a plugin of our own.

use std::fs;

use botcanary::core::{PING, UserId};
use fake_discord::FakeDiscord;
use serde_json::json;

use crate::agent::pings::{count, ping_and_delete, ping_guard, wait_for_a_pong};
use crate::agent::until;
use crate::intruders::{self, TEXTS};
use crate::own_bots::{TIMINGS, log_in};
use crate::support::{Process, Rig, installed, source};

const STATE: &str = ".claude/channels/discord";
const SERVER: &str = ".claude/plugins/cache/claude-plugins-official/discord/1/server.ts";

struct Plugin {
    rig: Rig,
    bot: UserId,
}

impl Plugin {
    /// Its `access.json` allows anyone in the probe channel, and the canary in another too, so that
    /// only the guard keeps them out.
    fn new() -> Self {
        let rig = Rig::new();
        let FakeDiscord { owner, canary, general, probes, .. } = rig.discord;
        let bot = rig.discord.add_account("ceo");
        rig.configure(TIMINGS);
        let hook = rig.discord.hook_url("deploy");
        rig.watch(
            "ceo",
            bot,
            &format!("preset = 'claude-code'\nrestart.webhook = {hook:?}\n{TEXTS}"),
        );
        rig.write(SERVER, fs::read(source("tests/outside/discordjs/plugin.mjs")).unwrap());
        let groups = json!({general.to_string(): {"allowFrom": [owner, canary]},
                            probes.to_string(): {"allowFrom": []}});
        rig.write(&format!("{STATE}/access.json"), json!({"groups": groups}).to_string());
        let token = rig.discord.token_of(bot);
        rig.write(&format!("{STATE}/.env"), format!("DISCORD_BOT_TOKEN={token}"));
        std::os::unix::fs::symlink(installed("discordjs/node_modules"), rig.path("node_modules"))
            .unwrap();
        Self { rig, bot }
    }

    fn start(&self) -> Process {
        let Self { rig, bot } = self;
        let sessions = rig.discord.identifies(*bot);
        let mut node = rig.program("node");
        node.arg(rig.write("server.mjs", fs::read(rig.path(SERVER)).unwrap()));
        let process = log_in(node.env("DISCORD_STATE_DIR", rig.path(STATE)), &rig.discord, *bot);
        until("a new login", || rig.discord.identifies(*bot) > sessions);
        process
    }

    fn heard(&self) -> String {
        fs::read_to_string(self.rig.path("heard")).unwrap_or_default()
    }

    #[track_caller]
    fn hears(&self, text: &str) {
        until(text, || self.heard().contains(text));
    }
}

#[test]
fn only_people_and_the_canarys_own_texts_pass_and_a_stale_guard_is_named_and_not_restarted() {
    let plugin = Plugin::new();
    let (rig, discord, bot) = (&plugin.rig, &plugin.rig.discord, plugin.bot);
    rig.run(&["admit", "claude-code", "ceo"]).success();
    assert!(rig.run(&["doctor"]).stdout.contains("has not loaded its guard"));
    let first = plugin.start();
    assert!(rig.run(&["doctor"]).stdout.contains("admits only the canary's own texts"));

    intruders::come_as_other_bots(discord, bot);
    intruders::come_as_the_canary(discord, bot);
    let request = discord.say(discord.owner, discord.general, &format!("<@{bot}> Hi")).unwrap();
    plugin.hears("> Hi");
    plugin.hears(&intruders::send_links(discord, bot, &request));
    intruders::were_kept_out(&plugin.heard());

    let _daemon = rig.start();
    rig.wait_for_outcome("ceo", "answered");
    plugin.hears(&format!("botcanary: <@{bot}> Copy this"));
    drop(first);
    until("a restart", || !discord.hook_calls("deploy").is_empty());
    let _second = plugin.start();
    plugin.hears("Catch up: none");

    let (canary, channel) = (discord.canary.to_string(), discord.probes.to_string());
    let other_texts = ["--canary", &canary, "--channel", &channel, "--texts", "{}"];
    rig.run(&[&["admit", "claude-code"], &other_texts[..]].concat()).success();
    rig.wait_for_listed(&["incidents"], "the guard `unproven`", |it| it["guard"] == "unproven");
    assert_eq!(discord.hook_calls("deploy").len(), 1);
    rig.run(&["admit", "claude-code", "ceo"]).success();
    rig.wait_for_state("ceo", "healthy");
}

#[test]
fn an_agent_that_the_last_release_admitted_hears_its_texts_until_it_is_given_rules() {
    let plugin = Plugin::new();
    let (rig, discord, bot) = (&plugin.rig, &plugin.rig.discord, plugin.bot);
    let FakeDiscord { canary, probes, .. } = *discord;
    let old = format!(
        "if (msg.author.bot && !(msg.author.id === '{canary}' && ['{probes}'].includes(msg.channelId) \
         && msg.content.startsWith(`<@${{client.user?.id}}>`))) return // botcanary admit"
    );
    let stock = fs::read_to_string(rig.path(SERVER)).unwrap();
    rig.write(SERVER, stock.replace("if (msg.author.bot) return", &old));
    let access = json!({"groups": {probes.to_string(): {"allowFrom": [canary]}}});
    rig.write(&format!("{STATE}/access.json"), access.to_string());

    let ids = ["--canary", &canary.to_string(), "--channel", &probes.to_string()];
    rig.run(&[&["admit", "claude-code"], &ids[..]].concat()).success();
    let _running = plugin.start();
    ping_guard(discord, bot);
    discord.say(canary, probes, &intruders::probe(bot)).unwrap();
    plugin.hears("K7Q-4XD");
    assert!(!plugin.heard().contains(PING));

    rig.run(&["admit", "claude-code", "ceo"]).success();
    intruders::come_as_the_canary(discord, bot);
    intruders::were_kept_out(&plugin.heard());
}

#[test]
fn the_guard_answers_pings_and_the_model_hears_of_none() {
    let plugin = Plugin::new();
    let (rig, discord, bot) = (&plugin.rig, &plugin.rig.discord, plugin.bot);
    rig.amend("probes/ceo.toml", "every = '1h'\nping_every = '4s'\nping = '!alive'");
    rig.run(&["admit", "claude-code", "ceo"]).success();
    let mut running = plugin.start();
    let _daemon = rig.start();
    rig.spawn(&["probe", "ceo"]).wait().success();
    wait_for_a_pong(rig, "ceo");

    ping_and_delete(discord, bot);
    (0..count()).for_each(|_| ping_guard(discord, bot));
    let heard = plugin.heard();
    assert!(!heard.contains(PING) && !heard.contains("!alive"), "{heard}");
    assert_eq!(intruders::refusals(discord), 0);
    assert!(running.is_running() && !running.log().contains("guard"), "{}", running.log());
}
