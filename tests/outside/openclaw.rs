//! Real OpenClaw, with a mock model.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use crate::agent::{Agent, Mood};
use crate::support::{Process, installed};

const CONFIG: &str = ".openclaw/openclaw.json";

fn command(openclaw: &Agent) -> Command {
    let discord = &openclaw.rig.discord;
    let mut command = openclaw.rig.program(installed("openclaw/bin/node"));
    command.arg(installed("openclaw/bin/openclaw")).args(["gateway", "run"]);
    command.env("DISCORD_API_URL", discord.api_url());
    command.env("DISCORD_BOT_TOKEN", discord.token_of(openclaw.id));
    for switch in [
        "OPENCLAW_NO_AUTO_UPDATE",
        "OPENCLAW_DISABLE_BONJOUR",
        "OPENCLAW_NO_RESPAWN",
        "DO_NOT_TRACK",
    ] {
        command.env(switch, "1");
    }
    command
}

/// A home with the Discord plugin, and the settings of a bot that serves its owner.
fn install(openclaw: &Agent) {
    let Agent { rig, model, .. } = openclaw;
    let home = installed("openclaw/home/.openclaw");
    Process::spawn(rig.program("cp").arg("-a").arg(home).arg(".")).wait().success();

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (guild, owner) = (rig.discord.guild.to_string(), rig.discord.owner);
    let config = json!({
        "update": {"checkOnStart": false},
        "telemetry": {"enabled": false},
        "logging": {"file": rig.path("openclaw.log")},
        "discovery": {"mdns": {"mode": "off"}},
        "gateway": {
            "mode": "local", "bind": "loopback", "port": port,
            "auth": {"mode": "token", "token": "test"},
        },
        "models": {"catalogRefresh": {"enabled": false}, "providers": {"mock": {
            "baseUrl": model.url, "apiKey": "mock", "api": "openai-completions",
            "models": [{"id": "m", "name": "m", "contextWindow": 128_000, "maxTokens": 4096}],
        }}},
        "agents": {"defaults": {"model": {"primary": "mock/m"}, "heartbeat": {"every": "0m"}}},
        "plugins": {"entries": {"discord": {"enabled": true}, "bonjour": {"enabled": false}}},
        "channels": {"discord": {
            "enabled": true, "joinIntro": false,
            "groupPolicy": "allowlist", "guilds": {guild: {"requireMention": true, "users": [owner]}},
        }},
    });
    rig.write(CONFIG, config.to_string());
}

fn follow_the_recipe(openclaw: &Agent) {
    let text = fs::read_to_string(openclaw.rig.path(CONFIG)).unwrap();
    let mut config: Value = serde_json::from_str(&text).unwrap();
    let recipe: serde_json::Map<_, _> = serde_json::from_str(&openclaw.recipe("json")).unwrap();
    config["channels"]["discord"].as_object_mut().unwrap().extend(recipe);
    openclaw.rig.write(CONFIG, config.to_string());
}

#[test]
fn openclaw_set_up_by_our_recipe_is_restarted_when_it_hangs_and_not_when_its_provider_fails() {
    let mut openclaw = Agent::new("openclaw", command);
    install(&openclaw);
    openclaw.start();
    openclaw.answers_its_owner();
    openclaw.reads_unproven_and_is_left_alone();

    follow_the_recipe(&openclaw);
    // It takes the change up by itself, which the first probe may be too early for.
    openclaw.watch("90s");
    openclaw.answers_a_probe();
    openclaw.answers_its_owner();
    let tools = &openclaw.model.latest_request()["tools"];
    assert!(tools.as_array().is_none_or(Vec::is_empty), "a probe is offered tools: {tools}");

    openclaw.is_restarted_and_verified_when_its_model_hangs();

    openclaw.gets_its_class_and_is_left_alone(Mood::ContextFull, "context");
    openclaw.answers_a_probe();

    // It retries a 429 for so long that only the preset's own timeout will do.
    assert_eq!(openclaw.watch("3m")["outcome"], "answered");
    openclaw.gets_its_class_and_is_left_alone(Mood::RateLimited, "quota");

    openclaw.answers_a_probe();

    // Last, because after a 401 it leaves its provider alone for minutes.
    assert_eq!(openclaw.watch("60s")["outcome"], "answered");
    openclaw.gets_its_class_and_is_left_alone(Mood::Unauthorized, "auth");
}
