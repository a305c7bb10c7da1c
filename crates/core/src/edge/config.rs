//! What the core knows of a service's config: which version is on disk, how that differs from
//! others, and whether the agent would take it. Nothing here can hold a value.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::words::list;
use crate::base::{ServiceName, Time};

/// How many files, and how many keys of each, a sentence names.
const NAMED_FILES: usize = 3;
const NAMED_KEYS: usize = 5;

/// Stands for what all the files of a config mean, and for the agent's version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version(pub String);

/// The versions that a look compares the files with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Versions {
    pub seen: Option<Version>,
    /// Those under which the service's bots have answered, oldest first.
    pub answered: Vec<Version>,
}

impl Versions {
    /// The version that a rollback from `present` would put back.
    pub fn before(&self, present: &Version) -> Option<&Version> {
        self.answered.iter().take_while(|it| *it != present).last()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConfigLook {
    /// The files could not be read this time.
    #[default]
    Unknown,
    /// They changed while they were being read.
    Unsettled,
    /// No file is known to be its config.
    Unwatched,
    Seen(ConfigSight),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigSight {
    pub version: Version,
    /// Since the latest of its files was written.
    pub age: Duration,
    /// Since [`Versions::seen`].
    pub news: Vec<Change>,
    /// Since [`Versions::before`].
    pub changes: Vec<Change>,
    pub refusal: Option<Refusal>,
    /// Whether the agent says that it still runs on an earlier version.
    pub is_pending: bool,
    /// Whether the agent takes up most changes without a restart.
    pub rereads: bool,
}

/// Why the agent would not take its config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub file: String,
    /// A clause that names lines and keys: `line 7 is not valid YAML`.
    pub why: String,
    /// A validator may be stricter than a start. Unless this is set, a run that began with the
    /// version and answers shows the refusal to be wrong.
    pub is_certain: bool,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.file, self.why)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    /// `keys` is empty if they cannot be told.
    Edited {
        file: String,
        keys: Vec<String>,
    },
    Appeared {
        file: String,
    },
    Gone {
        file: String,
    },
    /// A file of which no copy is kept, such as one of secrets alone.
    Noted {
        file: String,
    },
    Updated {
        program: String,
        from: String,
        to: String,
    },
}

impl Change {
    pub fn can_be_undone(&self) -> bool {
        !matches!(self, Self::Noted { .. } | Self::Updated { .. })
    }

    /// One clause for several changes.
    pub fn clause<'a>(changes: impl IntoIterator<Item = &'a Self>) -> String {
        list(changes, NAMED_FILES)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited { file, keys } if !keys.is_empty() => {
                write!(f, "{file} changed ({})", list(keys, NAMED_KEYS))
            }
            Self::Edited { file, .. } | Self::Noted { file } => write!(f, "{file} changed"),
            Self::Appeared { file } => write!(f, "{file} was added"),
            Self::Gone { file } => write!(f, "{file} was taken out"),
            Self::Updated { program, from, to } => write!(f, "{program} went from {from} to {to}"),
        }
    }
}

/// A new version, for the history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigChange {
    pub service: ServiceName,
    pub at: Time,
    pub changes: Vec<Change>,
    pub refusal: Option<Refusal>,
}
