//! Where an agent's files are.

use std::path::{Path, PathBuf};

use miette::{Result, WrapErr, bail};
use serde_json::Value;

use super::{files, guard, json, report};
use crate::platform::Platform;

const MARKET: &str = "claude-plugins-official";

/// What the user has said about one agent's files. The rest follows from `folder`.
pub(crate) struct Hints {
    pub platform: Platform,
    /// Claude Code's config folder, such as `~/.claude`.
    pub folder: PathBuf,
    pub plugin: Option<PathBuf>,
    pub state_dir: Option<PathBuf>,
    pub settings: Option<PathBuf>,
}

/// The files of one Claude Code agent, for one platform.
pub(crate) struct Agent {
    pub(super) platform: Platform,
    pub(super) folder: PathBuf,
    /// Each installed copy of `server.ts`: projects may use different versions.
    pub(super) plugins: Vec<PathBuf>,
    /// The plugin's folder for this agent, which holds `access` and the guard's rules.
    pub(super) state: PathBuf,
    pub(super) access: PathBuf,
    pub(super) settings: PathBuf,
}

impl Agent {
    pub fn locate(Hints { platform, folder, plugin, state_dir, settings }: Hints) -> Result<Self> {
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
            None => copies(&folder, platform)?,
        };
        let state_dir = state_dir.map_or_else(|| usual_state_dir(&folder, platform), Ok)?;
        Ok(Self {
            platform,
            plugins,
            access: state_dir.join("access.json"),
            state: state_dir,
            settings: settings.unwrap_or_else(|| folder.join("settings.json")),
            folder: files::resolve(&folder),
        })
    }

    /// `plugins`, for a job that cannot be done without them.
    pub(super) fn installed_plugins(&self) -> Result<&[PathBuf]> {
        let (platform, name) = (self.platform, self.platform.key());
        let help =
            format!("Run `/plugin install {name}@{MARKET}` in Claude Code, or give --plugin.");
        if let Some(missing) = self.plugins.iter().find(|path| !path.exists()) {
            bail!(help = help, "the {platform} plugin is not at {}", missing.display());
        }
        if self.plugins.is_empty() {
            bail!(
                help = help,
                "the {platform} plugin is not installed in {}",
                self.folder.display()
            );
        }
        Ok(&self.plugins)
    }

    pub fn has_plugin(&self) -> bool {
        !self.plugins.is_empty()
    }

    /// Whether the same agent has a guard on the other platform, and so needs the same hooks.
    pub(super) fn is_admitted_elsewhere(&self) -> bool {
        let beside = self.state.with_file_name(self.platform.other().key());
        self.state.ends_with(self.platform.key()) && beside.join(guard::RULES).exists()
    }

    pub(super) fn default_report_file(&self) -> PathBuf {
        self.folder.join(report::DEFAULT_NAME)
    }
}

/// The copies that Claude Code lists as installed or, if it has no list, all that are in its cache.
/// With them comes the marketplace's.
fn copies(folder: &Path, platform: Platform) -> Result<Vec<PathBuf>> {
    let name = platform.key();
    let list = folder.join("plugins/installed_plugins.json");
    let unreadable = || format!("cannot tell from {} where the plugin is", list.display());
    let mut copies: Vec<PathBuf> = match files::read(&list).wrap_err_with(unreadable)? {
        Some(text) => {
            let installed = Value::Object(json::parse(Some(&text)).wrap_err_with(unreadable)?);
            // One entry for each scope, or in older versions just the one.
            let entries = match &installed["plugins"][format!("{name}@{MARKET}")] {
                Value::Array(entries) => entries.as_slice(),
                entry => std::slice::from_ref(entry),
            };
            let paths = entries.iter().filter_map(|entry| entry["installPath"].as_str());
            paths.map(|path| folder.join(path).join("server.ts")).collect()
        }
        None => {
            let cache = folder.join(format!("plugins/cache/{MARKET}/{name}"));
            let versions = std::fs::read_dir(cache).into_iter().flatten().flatten();
            versions.map(|version| version.path().join("server.ts")).collect()
        }
    };
    copies.retain(|path| path.exists());
    // The marketplace has the plugin whether or not it is installed. Claude Code has been seen to
    // run that copy in place of the installed one.
    let source =
        folder.join(format!("plugins/marketplaces/{MARKET}/external_plugins/{name}/server.ts"));
    if !copies.is_empty() && source.exists() {
        copies.push(source);
    }
    copies.sort();
    Ok(copies)
}

/// The plugin looks in `~/.claude` even when Claude Code has another config folder, so for any
/// other we go only by what is there.
fn usual_state_dir(folder: &Path, platform: Platform) -> Result<PathBuf> {
    let (name, variable) = (platform.key(), platform.state_variable());
    let state_dir = folder.join("channels").join(name);
    if !folder.ends_with(".claude") && !state_dir.is_dir() {
        bail!(
            help = format!(
                "Give --state-dir: the agent's {variable}, or if it sets none, \
                 ~/.claude/channels/{name}."
            ),
            "cannot tell which access.json the agent of {} reads",
            folder.display()
        );
    }
    Ok(state_dir)
}
