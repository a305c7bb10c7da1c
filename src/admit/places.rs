//! Where an agent's files are.

use std::path::{Path, PathBuf};

use miette::{Result, WrapErr, bail};
use serde_json::Value;

use super::{files, json, report};

const PLUGIN: &str = "discord@claude-plugins-official";
const CACHE: &str = "plugins/cache/claude-plugins-official/discord";
/// Claude Code has been seen to run this copy in place of the installed one.
const MARKETPLACE: &str =
    "plugins/marketplaces/claude-plugins-official/external_plugins/discord/server.ts";

/// What the user has said about one agent's files. The rest follows from `folder`.
pub(crate) struct Hints {
    /// Claude Code's config folder, such as `~/.claude`.
    pub folder: PathBuf,
    pub plugin: Option<PathBuf>,
    pub state_dir: Option<PathBuf>,
    pub settings: Option<PathBuf>,
}

/// The files of one Claude Code agent.
pub(crate) struct Agent {
    pub(super) folder: PathBuf,
    /// Each installed copy of `server.ts`: projects may use different versions.
    pub(super) plugins: Vec<PathBuf>,
    /// The plugin's folder for this agent, which holds `access` and the guard's rules.
    pub(super) state: PathBuf,
    pub(super) access: PathBuf,
    pub(super) settings: PathBuf,
}

impl Agent {
    pub fn locate(Hints { folder, plugin, state_dir, settings }: Hints) -> Result<Self> {
        if !folder.is_dir() {
            bail!(
                help = "Run this on the agent's machine, as its user, or give --claude-dir.",
                "there is no Claude Code config folder at {}",
                folder.display()
            );
        }
        let plugins = match plugin {
            Some(path) if path.is_dir() => vec![path.join("server.ts")],
            Some(path) => vec![path],
            None => copies(&folder)?,
        };
        let state_dir = state_dir.map_or_else(|| usual_state_dir(&folder), Ok)?;
        Ok(Self {
            plugins,
            access: state_dir.join("access.json"),
            state: state_dir,
            settings: settings.unwrap_or_else(|| folder.join("settings.json")),
            folder: files::resolve(&folder),
        })
    }

    /// `plugins`, for a job that cannot be done without them.
    pub(super) fn installed_plugins(&self) -> Result<&[PathBuf]> {
        let help = format!("Run `/plugin install {PLUGIN}` in Claude Code, or give --plugin.");
        if let Some(missing) = self.plugins.iter().find(|path| !path.exists()) {
            bail!(help = help, "the Discord plugin is not at {}", missing.display());
        }
        if self.plugins.is_empty() {
            bail!(help = help, "the Discord plugin is not installed in {}", self.folder.display());
        }
        Ok(&self.plugins)
    }

    pub(super) fn default_report_file(&self) -> PathBuf {
        self.folder.join(report::DEFAULT_NAME)
    }
}

/// The copies that Claude Code lists as installed or, if it has no list, all that are in its cache.
/// With them comes the marketplace's.
fn copies(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = folder.join("plugins/installed_plugins.json");
    let unreadable = || format!("cannot tell from {} where the plugin is", list.display());
    let mut copies: Vec<PathBuf> = match files::read(&list).wrap_err_with(unreadable)? {
        Some(text) => {
            let installed = Value::Object(json::parse(Some(&text)).wrap_err_with(unreadable)?);
            // One entry for each scope, or in older versions just the one.
            let entries = match &installed["plugins"][PLUGIN] {
                Value::Array(entries) => entries.as_slice(),
                entry => std::slice::from_ref(entry),
            };
            let paths = entries.iter().filter_map(|entry| entry["installPath"].as_str());
            paths.map(|path| folder.join(path).join("server.ts")).collect()
        }
        None => {
            let versions = std::fs::read_dir(folder.join(CACHE)).into_iter().flatten().flatten();
            versions.map(|version| version.path().join("server.ts")).collect()
        }
    };
    copies.retain(|path| path.exists());
    // The marketplace has the plugin whether or not it is installed.
    let source = folder.join(MARKETPLACE);
    if !copies.is_empty() && source.exists() {
        copies.push(source);
    }
    copies.sort();
    Ok(copies)
}

/// The plugin looks in `~/.claude` even when Claude Code has another config folder, so for any
/// other we go only by what is there.
fn usual_state_dir(folder: &Path) -> Result<PathBuf> {
    let state_dir = folder.join("channels/discord");
    if !folder.ends_with(".claude") && !state_dir.is_dir() {
        bail!(
            help = "Give --state-dir: the agent's DISCORD_STATE_DIR, or if it sets none, \
                    ~/.claude/channels/discord.",
            "cannot tell which access.json the agent of {} reads",
            folder.display()
        );
    }
    Ok(state_dir)
}
