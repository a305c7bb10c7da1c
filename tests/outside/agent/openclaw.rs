//! Sets up and starts the real OpenClaw.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use super::{Agent, NAME};
use crate::support::{Process, installed};

pub const CONFIG: &str = ".openclaw/openclaw.json";

pub fn command(openclaw: &Agent) -> Command {
    let discord = &openclaw.rig.discord;
    let mut command = openclaw.rig.program(installed("openclaw/bin/node"));
    command.arg(installed("openclaw/bin/openclaw")).args(["gateway", "run"]);
    command.env("DISCORD_API_URL", discord.api_url());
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
pub fn install(openclaw: &Agent) {
    let Agent { rig, model, .. } = openclaw;
    let home = installed("openclaw/home/.openclaw");
    Process::spawn(rig.program("cp").arg("-a").arg(home).arg(".")).wait().success();

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (guild, owner) = (rig.discord.guild.to_string(), rig.discord.owner);
    let mut config = json!({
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
            "accounts": {NAME: {"token": rig.discord.token_of(openclaw.id)}},
            "groupPolicy": "allowlist", "guilds": {guild: {"requireMention": true, "users": [owner]}},
        }},
    });
    if let Some(id) = openclaw.telegram_id {
        let telegram = rig.telegram();
        config["plugins"]["entries"]["telegram"] = json!({"enabled": true});
        config["channels"]["telegram"] = json!({
            "enabled": true, "joinIntro": false, "apiRoot": telegram.api_url(),
            "accounts": {NAME: {"botToken": telegram.token_of(id)}},
            "dmPolicy": "allowlist", "allowFrom": [telegram.owner.to_string()],
        });
    }
    rig.write(CONFIG, config.to_string());
}

pub fn amend(openclaw: &Agent, change: impl FnOnce(&mut Value)) {
    let text = fs::read_to_string(openclaw.rig.path(CONFIG)).unwrap();
    let mut config: Value = serde_json::from_str(&text).unwrap();
    change(&mut config);
    openclaw.rig.write(CONFIG, config.to_string());
}
