//! What the environment adds to the files: variables, and the usual folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::remark::{Fault, Faults, Place};
use crate::core::words::list;

/// Environment variables as data, so that `demo` and the tests can bring their own.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        // Without `HOME`, as under some supervisors, this finds the home in the user database.
        let home = std::env::home_dir().map(|home| ("HOME".into(), home.into_os_string()));
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().chain(home).filter_map(text).collect())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.0.insert(name.to_owned(), value.to_owned());
        self
    }

    /// An empty variable counts as not set, and a stray newline is no part of a value.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Our folder under an XDG base folder.
    fn xdg(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        let set = self.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        Some(set.or_else(|| Some(Path::new(self.get("HOME")?).join(in_home)))?.join("botcanary"))
    }

    /// The config file in the user's config folder, whether or not it exists.
    pub fn user_config(&self) -> Option<PathBuf> {
        Some(self.xdg("XDG_CONFIG_HOME", ".config")?.join("botcanary.toml"))
    }

    pub(super) fn default_state(&self) -> Option<PathBuf> {
        // systemd lists several folders with colons between them.
        let of_unit = self.get("STATE_DIRECTORY").and_then(|folders| folders.split(':').next());
        of_unit.map(PathBuf::from).or_else(|| self.xdg("XDG_STATE_HOME", ".local/state"))
    }

    /// A path as written in a file that lies in `folder`.
    pub(super) fn resolve(&self, path: &Path, folder: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.get("HOME")) {
            (Ok(in_home), Some(home)) => Path::new(home).join(in_home),
            _ => folder.join(path),
        }
    }
}

/// Finds the config file. `given` is `--config`, or else `BOTCANARY_CONFIG`.
pub fn locate(given: Option<&Path>) -> Result<PathBuf, Faults> {
    if let Some(given) = given {
        return Ok(given.to_owned());
    }
    let usual = [
        Some("config/botcanary.toml".into()),
        Environment::of_process().user_config(),
        Some("/etc/botcanary/botcanary.toml".into()),
    ];
    let usual = usual.iter().flatten();
    usual.clone().find(|path| path.exists()).cloned().ok_or_else(|| {
        let text = format!(
            "not found; the usual places are {}. Run `botcanary init` to write one, or name yours \
             with --config",
            list(usual.map(|path| path.display()), 3)
        );
        Fault::new(&Place::named("botcanary.toml"), text).into()
    })
}
