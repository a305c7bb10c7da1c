//! The demo's set: a fake Discord, three bots, a folder of config files, and the daemon.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use miette::{IntoDiagnostic, Report, Result, WrapErr, miette};
use regex::{Captures, Regex};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::control::Client;
use crate::core::{BotStatus, IncidentRecord, ProbeRecord, RestartRecord, State, Time};
use crate::store::{self, Reader};
use fake_discord::{Bot, FakeDiscord, Message, Request};

pub const TIMEOUT: Duration = Duration::from_secs(2);
pub const SLOW_MS: u64 = 750;
pub const FAILURES: u32 = 3;
/// The hook that stands for `notify.webhook`.
pub const NOTIFY: &str = "notify";

pub struct Stage {
    pub discord: FakeDiscord,
    pub bots: [Bot; 3],
    daemon: Child,
    folder: TempDir,
}

/// What the daemon says and has recorded, at one moment.
pub struct Scene {
    pub bots: Vec<BotStatus>,
    /// Oldest first.
    pub probes: Vec<ProbeRecord>,
    pub incidents: Vec<IncidentRecord>,
    pub restarts: Vec<RestartRecord>,
}

impl Scene {
    pub fn is(&self, name: &str, state: State) -> bool {
        self.bots.iter().any(|bot| bot.name.as_str() == name && bot.state == state)
    }

    pub fn all_are(&self, state: State) -> bool {
        self.bots.iter().all(|bot| bot.state == state)
    }

    pub fn probes_of(&self, name: &str) -> impl Iterator<Item = &ProbeRecord> {
        self.probes.iter().filter(move |probe| probe.bot.as_str() == name)
    }
}

impl Stage {
    pub fn set() -> Result<Self> {
        let discord =
            FakeDiscord::start().into_diagnostic().wrap_err("cannot listen on 127.0.0.1")?;
        let bots = ["ceo", "docs", "ops"].map(|name| discord.add_bot(name));
        let folder = tempfile::Builder::new().prefix("botcanary-demo-").tempdir();
        let folder = folder
            .and_then(|folder| write_files(folder.path(), &discord, &bots).map(|()| folder))
            .map_err(|error| {
                let help = "set TMPDIR to a folder that you may write in";
                miette!(help = help, "cannot write the demo's files: {error}")
            })?;
        let daemon = start_daemon(folder.path(), &discord);
        let daemon = daemon.into_diagnostic().wrap_err("cannot start the demo's canary")?;
        Ok(Self { discord, bots, daemon, folder })
    }

    /// `None` while the daemon is not answering yet.
    pub async fn look(&mut self) -> Result<Option<Scene>> {
        if let Ok(Some(status)) = self.daemon.try_wait() {
            return Err(self.failure(&format!("the demo's canary ended early ({status})")));
        }
        let state = self.folder.path().join("state");
        let overview = async { Client::connect(&state).await?.status().await }.await;
        Ok(overview.ok().and_then(|overview| read_scene(&state, overview.bots).ok()))
    }

    /// An error that carries the end of the daemon's log.
    pub fn failure(&self, what: &str) -> Report {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        let end = lines[lines.len().saturating_sub(15)..].join("\n");
        miette!(help = format!("please report this, with the end of its log:\n{end}"), "{what}")
    }

    /// A message without its markup, much as Discord's client would show it.
    pub fn as_shown(&self, message: &Message) -> String {
        let mut text = message.text();
        for bot in &self.bots {
            text = text.replace(&format!("<@{}>", bot.id), &format!("@{}", bot.name));
        }
        let markup =
            Regex::new(r" \(<t:\d+:R>\)|<t:(\d+)(?::\w)?>|\\(.)|\]\(<?http[^)]*\)|\*\*|-# |[`\[]");
        let plain = |found: &Captures| match (found.get(1), found.get(2)) {
            (Some(seconds), _) => {
                let time = Time::from_millis(seconds.as_str().parse().unwrap_or(0) * 1_000);
                time.utc().format("%R").to_string()
            }
            (_, escaped) => escaped.map_or("", |escaped| escaped.as_str()).to_owned(),
        };
        markup.map(|markup| markup.replace_all(&text, plain).into_owned()).unwrap_or(text)
    }

    /// Ends the daemon before its folder goes.
    pub async fn strike(mut self) {
        let _ = self.daemon.kill().await;
    }
}

/// The words of an alert that was sent to `notify.webhook`.
pub fn alert_text(call: &Request) -> String {
    let alert = call.json();
    ["title", "message"].map(|part| alert[part].as_str().unwrap_or_default()).join("\n")
}

fn write_files(folder: &Path, discord: &FakeDiscord, bots: &[Bot]) -> std::io::Result<()> {
    let FakeDiscord { probes, alerts, .. } = discord;
    let (api_url, notify) = (discord.api_url(), discord.hook_url(NOTIFY));
    let config = format!(
        r#"
        probes = "probes"
        state = "state"
        notify.webhook = "{notify}"

        [discord]
        api_url = "{api_url}"
        channel = {probes}
        alerts = {alerts}
        ready_timeout = "1500ms"

        [defaults]
        message = "Health check. Reply with {{code}}, without its dash."
        every = "1s"
        slow = "{SLOW_MS}ms"
        timeout = "{TIMEOUT:?}"
        retry = "200ms"
        failures = {FAILURES}
        restart = {{ quiet = "0s", patience = "0s" }}
        "#
    );
    fs::write(folder.join("botcanary.toml"), config)?;
    fs::create_dir(folder.join("probes"))?;
    bots.iter().try_for_each(|bot| {
        let file = format!("bot = {}\nrestart.webhook = {:?}\n", bot.id, bot.restart_url());
        fs::write(folder.join(format!("probes/{}.toml", bot.name)), file)
    })
}

/// The daemon gets none of our environment, so it cannot find the user's own token or config.
fn start_daemon(folder: &Path, discord: &FakeDiscord) -> std::io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .args(["run", "--until-input-ends", "--config", "botcanary.toml"])
        .current_dir(folder)
        .env_clear()
        .env("DISCORD_TOKEN", discord.token())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(File::create(folder.join("log"))?)
        .kill_on_drop(true)
        .spawn()
}

fn read_scene(state: &Path, bots: Vec<BotStatus>) -> Result<Scene, store::Error> {
    let (reader, ever) = (Reader::open(state)?, store::ever());
    // The probes are read last, so that none is missing that an incident or a restart rests on.
    let restarts = reader.restarts(None, &ever)?;
    let incidents = reader.incidents_since(ever.start)?;
    let mut probes = Vec::new();
    for bot in &bots {
        probes.extend(reader.latest_probes(&bot.name, &ever, u16::MAX)?);
    }
    probes.sort_by_key(|probe| probe.id);
    Ok(Scene { bots, probes, incidents, restarts })
}
