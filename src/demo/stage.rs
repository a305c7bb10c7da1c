//! The demo's set: a venue, a folder of config files, and the daemon.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use miette::{IntoDiagnostic, Report, Result, WrapErr, miette};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::venue::{Act, Role, Venue};
use crate::control::Client;
use crate::core::{BotStatus, IncidentRecord, PING, ProbeRecord, RestartRecord, State};
use crate::store::{self, Reader};

/// The file in which docs says what it is doing.
const REPORT: &str = "report";
/// The file that ceo's recovery command makes, and on which ceo reconnects.
const RECONNECT: &str = "reconnect";

pub struct Stage {
    pub venue: Box<dyn Venue>,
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
    /// Its latest.
    pub fn incident_of(&self, name: &str) -> Option<&IncidentRecord> {
        self.incidents.iter().filter(|it| it.bot.as_str() == name).max_by_key(|it| it.id)
    }

    pub fn all_are(&self, state: State) -> bool {
        self.bots.iter().all(|bot| bot.state == state)
    }

    pub fn probes_of(&self, name: &str) -> impl Iterator<Item = &ProbeRecord> {
        self.probes.iter().filter(move |probe| probe.bot.as_str() == name)
    }
}

impl Stage {
    pub fn set(venue: Box<dyn Venue>) -> Result<Self> {
        Role::ALL.into_iter().for_each(|role| venue.direct(role, Act::Healthy));
        let folder = tempfile::Builder::new().prefix("botcanary-demo-").tempdir();
        let folder = folder
            .and_then(|folder| write_files(folder.path(), &*venue).map(|()| folder))
            .map_err(|error| {
                let help = "set TMPDIR to a folder that you may write in";
                miette!(help = help, "cannot write the demo's files: {error}")
            })?;
        let daemon = start_daemon(folder.path(), &*venue);
        let daemon = daemon.into_diagnostic().wrap_err("cannot start the demo's canary")?;
        Ok(Self { venue, daemon, folder })
    }

    /// `None` while the daemon is not answering yet.
    pub async fn look(&mut self) -> Result<Option<Scene>> {
        if let Ok(Some(status)) = self.daemon.try_wait() {
            return Err(self.failure(&format!("the demo's canary ended early ({status})")));
        }
        if fs::remove_file(self.folder.path().join(RECONNECT)).is_ok() {
            self.venue.direct(Role::Ceo, Act::Healthy);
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

    /// What docs says of itself.
    pub fn report(&self, line: &str) -> Result<()> {
        let written = crate::replace::file(&self.folder.path().join(REPORT), line, 0o600);
        written.into_diagnostic().wrap_err("cannot write the demo's files")
    }

    /// Ends the daemon before its folder goes.
    pub async fn strike(mut self) {
        let _ = self.daemon.kill().await;
    }
}

fn write_files(folder: &Path, venue: &dyn Venue) -> std::io::Result<()> {
    let section = venue.section();
    let config = format!(
        r#"
        probes = "probes"
        state = "state"

        {section}
        ready_timeout = "6s"

        [defaults]
        message = "Health check. Reply with {{code}}, without its dash."
        every = "1s"
        slow = "1900ms"
        timeout = "2s"
        retry = "200ms"
        failures = 2
        restart.quiet = "0s"
        "#
    );
    fs::write(folder.join("botcanary.toml"), config)?;
    fs::create_dir(folder.join("probes"))?;
    let quoted = |path: &Path| toml::Value::from(&*path.to_string_lossy());
    let (program, reconnect) = (quoted(&std::env::current_exe()?), quoted(&folder.join(RECONNECT)));
    Role::ALL.into_iter().try_for_each(|role| {
        let own = match role {
            // An image has no program but this one.
            Role::Ceo => format!(
                "every = '1h'\nping = '{PING}'\nping_every = '1500ms'\n\
                 restart.first = [{program}, 'demo', '--touch', {reconnect}]"
            ),
            Role::Docs => format!("restart.report_file = {}", quoted(&folder.join(REPORT))),
            Role::Ops => String::new(),
        };
        let file = folder.join(format!("probes/{}.toml", role.name()));
        fs::write(file, format!("{}\n{own}\n", venue.bot_lines(role)))
    })
}

/// The daemon gets none of our environment, so it cannot find the user's own token or config.
fn start_daemon(folder: &Path, venue: &dyn Venue) -> std::io::Result<Child> {
    Command::new(std::env::current_exe()?)
        .args(["run", "--until-input-ends", "--config", "botcanary.toml"])
        .current_dir(folder)
        .env_clear()
        .envs([venue.token()])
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
