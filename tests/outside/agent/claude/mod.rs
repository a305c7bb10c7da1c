//! Sets up and starts the real Claude Code. Its chat channels need an account, so a plugin of our
//! own types each mention into its terminal.

pub mod api;
pub mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{Agent, NAME};
use crate::support::{Process, Rig, installed, source};

/// The plugin's tool.
const REPLY: &str = "mcp__plugin_discord_discord__reply";

const FLAGS: &str = "--model claude-sonnet-4-6 --permission-mode default --allowedTools Bash Agent";

/// A shell stands between the two, or `script` would stop whenever Claude Code is stopped.
const SCRIPT: &str = r#"exec script -qfc \
'stty cols 120 rows 40; "$CLAUDE" $FLAGS $REPLY --mcp-config plugin.json; exit' /dev/null <> keys"#;

/// A bot that serves its owner and the canary, with the hooks of `admit`.
pub fn install(claude: &Agent) {
    let Agent { rig, id, .. } = claude;
    let token = rig.discord.token_of(*id);
    rig.write(".claude/channels/discord/.env", format!("DISCORD_BOT_TOKEN={token}\n"));
    let copy = |to, from| rig.write(to, fs::read(source(from)).unwrap());
    let stock = copy(".claude/server.ts", "tests/outside/discordjs/plugin.mjs");
    rig.run(&["admit", "claude-code", NAME, "--plugin", stock.to_str().unwrap()]).success();

    let plugin = copy("plugin.mjs", "tests/outside/discordjs/typist.mjs");
    std::os::unix::fs::symlink(installed("discordjs/node_modules"), rig.path("node_modules"))
        .unwrap();
    let env = json!({"API_URL": rig.discord.api_url(), "BOT_TOKEN": token});
    let server = json!({"command": "node", "args": [plugin], "env": env});
    rig.write("plugin.json", json!({"mcpServers": {"plugin_discord_discord": server}}).to_string());
}

pub fn command(claude: &Agent) -> Command {
    let mut command = shell(&claude.rig, claude.model.url.trim_end_matches("/v1"), SCRIPT);
    command.env("REPLY", REPLY).env("ENABLE_TOOL_SEARCH", "false");
    // It then gives up after 35 s, and not 3 minutes, as befits a canary with short waits.
    command.env("CLAUDE_CODE_MAX_RETRIES", "6");
    command
}

/// Runs `script`, which finds the program in `$CLAUDE`, and what is typed in the pipe `keys`.
fn shell(rig: &Rig, api_url: &str, script: &str) -> Command {
    let keys = rig.path("keys");
    if !keys.exists() {
        let home = keys.parent().unwrap().to_str().unwrap();
        let trust = json!({"projects": {home: {"hasTrustDialogAccepted": true}}});
        rig.write(".claude.json", trust.to_string());
        Process::spawn(rig.program("mkfifo").arg("keys")).wait().success();
    }
    let cpu = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let program = format!("claude/node_modules/@anthropic-ai/claude-code-linux-{cpu}/claude");
    let mut command = rig.program("sh");
    command.args(["-c", script]).env("CLAUDE", installed(&program)).envs([
        ("FLAGS", FLAGS),
        ("TERM", "xterm"),
        ("ANTHROPIC_BASE_URL", api_url),
        ("ANTHROPIC_AUTH_TOKEN", "hush-token"),
        ("IS_DEMO", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ]);
    command
}

/// One for each run in `home` that goes on or was killed. Each is named after its process.
fn status_files(home: &Path) -> impl Iterator<Item = PathBuf> {
    let files = home.join(".claude/sessions").read_dir().into_iter().flatten().flatten();
    files.map(|it| it.path()).filter(|it| it.extension() == Some("json".as_ref()))
}

/// That of its latest run.
pub fn status(home: &Path) -> Value {
    let latest =
        status_files(home).max_by_key(|it| it.metadata().and_then(|it| it.modified()).ok());
    latest.and_then(|it| serde_json::from_slice(&fs::read(it).ok()?).ok()).unwrap_or_default()
}

/// The hooks of a run that is killed leave a copy of their report outside its home.
pub(super) fn remove_reports(home: &Path) {
    for file in status_files(home) {
        let pid = file.file_stem().unwrap().display();
        let _ = fs::remove_file(format!("/dev/shm/botcanary-report-{pid}"));
    }
}
