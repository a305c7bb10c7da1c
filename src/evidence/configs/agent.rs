//! Where each known agent keeps its config, and which version of it is installed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::{MOST_BYTES, Place, Role};
use super::format::Format;
use crate::evidence::file;
use crate::evidence::member::{MOST_CANDIDATES, Member, Surroundings};
use crate::evidence::source::Source;
use crate::platform::Platform;

/// What was found of a running agent. It is remembered for when the agent is down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Agent {
    pub kind: Kind,
    pub version: Option<String>,
    pub user: u32,
    pub group: u32,
    /// Without what they include.
    pub places: Vec<Place>,
    /// The words that start its program, or for Hermes its Python. Empty if that was not found.
    pub program: Vec<PathBuf>,
    /// The variables that lead that program to the agent's files. None of them is a secret.
    pub variables: Vec<(String, PathBuf)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    ClaudeCode,
    OpenClaw,
    Hermes,
}

impl Kind {
    pub fn of(source: &dyn Source) -> Option<Self> {
        [Self::ClaudeCode, Self::OpenClaw, Self::Hermes]
            .into_iter()
            .find(|it| it.name() == source.name())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::OpenClaw => "OpenClaw",
            Self::Hermes => "Hermes",
        }
    }
}

impl Agent {
    /// With the process that it runs as. Blocks.
    pub fn find<'a>(source: &dyn Source, processes: &'a [Member]) -> Option<(Self, &'a Member)> {
        let mut candidates = processes.iter().take(MOST_CANDIDATES);
        candidates.find_map(|process| Some((Self::run_as(source, process)?, process)))
    }

    /// `None` unless the agent's own lock, state or status file names `process`.
    fn run_as(source: &dyn Source, process: &Member) -> Option<Self> {
        let around = process.surroundings().ok()?;
        let places = source.places(process, &around).into_iter();
        let usual = ["HOME", "PATH", "OPENCLAW_HOME", "OPENCLAW_INCLUDE_ROOTS"];
        let usual = usual.map(|name| (name, around.variable(name).map(PathBuf::from)));
        let variables = places.chain(usual).filter_map(|(name, it)| Some((name.to_owned(), it?)));
        let kind = Kind::of(source)?;
        let mut agent = Self {
            kind,
            version: None,
            user: around.user?,
            group: around.group?,
            places: Vec::new(),
            program: Vec::new(),
            variables: variables.collect(),
        };
        match kind {
            Kind::ClaudeCode => agent.claude_code(process, &around),
            Kind::OpenClaw => agent.openclaw(&around),
            Kind::Hermes => agent.hermes(&source.token_files(process, &around), &around),
        }?;
        Some(agent)
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        self.variables.iter().find(|(it, _)| it == name).map(|(_, path)| path.clone())
    }

    /// `.claude.json` is left out: it is the agent's notebook, and changes with each turn.
    fn claude_code(&mut self, process: &Member, around: &Surroundings) -> Option<()> {
        let folder = self.variable("CLAUDE_CONFIG_DIR")?;
        let status =
            Some(folder.join(format!("sessions/{}.json", process.pid))).filter(|it| it.exists())?;
        let json = |path| Place::new(path, Format::Json, Role::Optional);
        self.places = vec![json(folder.join("settings.json")).ignoring(&["feedbackSurveyState"])];
        for platform in Platform::ALL {
            let usual = || folder.join("channels").join(platform.key());
            let plugin = self.variable(platform.state_variable()).unwrap_or_else(usual);
            if platform == Platform::Discord || plugin.is_dir() {
                // Any stranger who writes to the bot gets an entry under `pending`.
                self.places.push(json(plugin.join("access.json")).ignoring(&["pending"]));
                self.places.push(Place::secrets(plugin.join(".env")));
            }
        }
        for name in [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"] {
            self.places.extend(around.folder.iter().map(|project| json(project.join(name))));
        }
        self.version = version_in(&status);
        Some(())
    }

    fn openclaw(&mut self, around: &Surroundings) -> Option<()> {
        let main = Place::new(self.variable("OPENCLAW_CONFIG_PATH")?, Format::Json5, Role::Main);
        let secrets = Place::secrets(self.variable("OPENCLAW_STATE_DIR")?.join(".env"));
        self.places = vec![main.ignoring(&["meta", "wizard"]), secrets];
        // It overwrites its command line with a title, which leaves only its Node.js to go by.
        let beside = around.program.iter().map(|node| node.with_file_name("openclaw"));
        let installed = beside.chain(on_path("openclaw", around)).find_map(|link| {
            let script = link.canonicalize().ok()?;
            Some((version_in(&script.with_file_name("package.json"))?, script))
        });
        if let Some(((version, script), node)) = installed.zip(around.program.clone()) {
            (self.version, self.program) = (Some(version), vec![node, script]);
        }
        Some(())
    }

    /// `secrets` is the `.env` of each profile that it serves.
    fn hermes(&mut self, secrets: &[PathBuf], around: &Surroundings) -> Option<()> {
        for path in secrets {
            let main = Place::new(path.with_file_name("config.yaml"), Format::Yaml, Role::Main);
            self.places.push(main.ignoring(&["onboarding", "_config_version"]));
            self.places.push(Place::secrets(path.clone()));
        }
        let home = self.variable("HERMES_HOME")?;
        let installers = home.ancestors().take(3).map(|it| it.join("hermes-agent/venv/bin/python"));
        let beside = on_path("hermes", around).filter_map(|it| it.canonicalize().ok());
        let mut pythons = (around.started_as.clone().into_iter().chain(installers))
            .chain(beside.map(|it| it.with_file_name("python3")));
        if let Some((version, python)) = pythons.find_map(|it| Some((hermes_beside(&it)?, it))) {
            (self.version, self.program) = (Some(version), vec![python]);
        }
        Some(())
    }
}

fn on_path(name: &str, around: &Surroundings) -> impl Iterator<Item = PathBuf> {
    let folders = std::env::split_paths(around.variable("PATH").unwrap_or_default());
    folders.filter(|folder| folder.is_absolute()).map(move |folder| folder.join(name))
}

fn version_in(path: &Path) -> Option<String> {
    Some(file::json::<Value>(path, MOST_BYTES).ok()?.0["version"].as_str()?.to_owned())
}

/// The version of Hermes that is installed in this Python's environment.
fn hermes_beside(python: &Path) -> Option<String> {
    if !python.is_absolute() || !python.file_name()?.as_encoded_bytes().starts_with(b"python") {
        return None;
    }
    let libraries = file::entries(&python.parent()?.with_file_name("lib"));
    libraries.flat_map(|it| file::entries(&it.join("site-packages"))).find_map(|path| {
        let name = path.file_name()?.to_str()?;
        Some(name.strip_prefix("hermes_agent-")?.strip_suffix(".dist-info")?.to_owned())
    })
}

pub(super) fn is_a_version(text: &str) -> bool {
    text.len() <= 24
        && text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c))
}
