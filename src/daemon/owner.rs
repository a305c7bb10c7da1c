//! A state folder belongs to one fleet. Every config has the same folder by default, and a command
//! that is meant for one fleet must not act on another's bot of the same name.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::core::{BotName, ChannelId, ServiceName, UserId};

/// A file in the state folder. It is not in the store, which may be locked or corrupt.
const FILE: &str = "owner.json";

/// The config that last ran on the folder.
#[derive(Serialize, Deserialize)]
struct Owner {
    config: PathBuf,
    bots: BTreeMap<BotName, (UserId, ChannelId, ServiceName)>,
}

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("the state folder {} belongs to another fleet, that of {}", state.display(), owner.display())]
#[diagnostic(help(
    "give this fleet a folder of its own: set `state` in {}. If it replaces the other fleet, stop \
     that one's canary and delete {}",
    config.display(),
    state.join(FILE).display()
))]
pub struct Foreign {
    state: PathBuf,
    owner: PathBuf,
    config: PathBuf,
}

impl Owner {
    fn of(config: &Config) -> Self {
        let bots = (config.bots.iter())
            .map(|bot| (bot.name.clone(), (bot.user, bot.channel, bot.service.clone())));
        Self { config: config.path.clone(), bots: bots.collect() }
    }

    /// Whether `other`, another file, is this config. While this file is there, only a copy with
    /// the very same bots is. Once it is gone, they must have a bot in common, if both have any.
    fn is_same_fleet(&self, other: Option<Self>) -> bool {
        let theirs = other.map(|other| other.bots).unwrap_or_default();
        if self.config.exists() {
            return !theirs.is_empty() && theirs == self.bots;
        }
        let is_ours = |user: &UserId| self.bots.values().any(|(ours, ..)| ours == user);
        theirs.is_empty() || self.bots.is_empty() || theirs.values().any(|(it, ..)| is_ours(it))
    }
}

/// Refuses the config file at `config` if `state` is another fleet's. A folder that names no owner
/// is anybody's.
pub(crate) fn check(state: &Path, config: &Path) -> Result<(), Foreign> {
    let text = fs::read(state.join(FILE)).unwrap_or_default();
    let Ok(owner) = serde_json::from_slice::<Owner>(&text) else { return Ok(()) };
    let is_its_file = config
        .canonicalize()
        .is_ok_and(|ours| owner.config.canonicalize().is_ok_and(|theirs| theirs == ours));
    if is_its_file || owner.is_same_fleet(Config::load(config).ok().as_ref().map(Owner::of)) {
        return Ok(());
    }
    Err(Foreign { state: state.to_owned(), owner: owner.config, config: config.to_owned() })
}

/// The caller holds the folder's lock. A disk that refuses this refuses the store too, which pages.
pub(super) fn claim(config: &Config) {
    let file = config.state.join(FILE);
    let written = serde_json::to_string(&Owner::of(config))
        .map_err(std::io::Error::from)
        .and_then(|text| crate::replace::file(&file, &text, 0o600));
    if let Err(error) = written {
        tracing::warn!("cannot write {}: {error}", file.display());
    }
}
