//! All that happens on the machine that holds a config's files.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent::{Agent, Kind};
use super::file::{Content, File, Place, Role, digest};
use super::format::Format;
use crate::evidence::member::Member;
use crate::evidence::source::{Blind, Source};
use crate::evidence::{far, openclaw};

/// Of one config. Further files are left out, and further text is not copied.
pub(super) const MOST_FILES: usize = 64;
const MOST_TEXT: usize = 512 << 10;

/// Which files to read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::evidence) struct Site {
    /// `config_files`.
    pub listed: Vec<PathBuf>,
    /// Files that an earlier version included.
    pub(super) earlier: Vec<Place>,
    /// The agent as it was last found.
    pub(super) agent: Option<Agent>,
    /// Whether the files were last found in a container, and whether this question goes into one.
    pub was_contained: bool,
    pub is_contained: bool,
    pub salt: String,
}

/// All the files of a config at one moment. It holds secrets, so it cannot be printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub agent: Option<Agent>,
    pub files: Vec<File>,
    pub is_contained: bool,
    /// A file whose includes cannot be followed, and why.
    pub broken_include: Option<(PathBuf, String)>,
    /// Since the latest of them was written.
    #[serde(default)]
    pub age: Duration,
}

impl Site {
    /// Blocks.
    pub(super) fn read(
        &self,
        source: Option<&dyn Source>,
        processes: &[Member],
    ) -> Result<Snapshot, Blind> {
        let is_contained = self.is_contained || far::entered_network().is_some();
        if self.was_contained && !is_contained && processes.is_empty() {
            return Err(Blind::new("its container is not running"));
        }
        let known = self.agent.clone().filter(|_| self.was_contained == is_contained);
        let mut snapshot = Snapshot {
            agent: agent(known, source, processes),
            is_contained,
            ..Snapshot::default()
        };
        if let Some(agent) = snapshot.agent.clone() {
            for place in &agent.places {
                snapshot.add(place.read(Some(agent.user), &self.salt), &self.salt);
            }
            if agent.kind == Kind::OpenClaw {
                self.follow_includes(&agent, &mut snapshot);
            }
            for place in &self.earlier {
                snapshot.add(place.read(Some(agent.user), &self.salt), &self.salt);
            }
        }
        for path in &self.listed {
            let place = Place::new(path.clone(), Format::of(path), Role::Listed);
            snapshot.add(place.read(None, &self.salt), &self.salt);
        }
        let ages = snapshot.files.iter().filter_map(|file| file.place.age());
        snapshot.age = ages.min().unwrap_or_default();
        Ok(snapshot)
    }

    fn follow_includes(&self, agent: &Agent, snapshot: &mut Snapshot) {
        let Some(main) = agent.places.first() else { return };
        let (growing, is_unread) = (RefCell::new(snapshot), RefCell::new(false));
        let read = |path: &Path| {
            let mut snapshot = growing.borrow_mut();
            let place = Place::new(path.to_owned(), Format::Json5, Role::Included);
            let known = snapshot.file(path).cloned();
            let file = known.unwrap_or_else(|| place.read(Some(agent.user), &self.salt));
            let text = match &file.content {
                Content::Text(text) => Ok(text.clone()),
                Content::Missing => Err(io::Error::new(ErrorKind::NotFound, "it is missing")),
                // What is not copied must parse all the same.
                Content::Noted(_) | Content::Closed(_) => {
                    let text = openclaw::config::read(path, Some(agent.user));
                    text.inspect_err(|_| *is_unread.borrow_mut() = true)
                }
            };
            snapshot.add(file, &self.salt);
            text
        };
        let fault = openclaw::config::load(&main.path, &read).err();
        let fault =
            fault.filter(|it| !*is_unread.borrow() && it.error.kind() != ErrorKind::NotFound);
        growing.borrow_mut().broken_include = fault.map(|it| (it.path, it.error.to_string()));
    }
}

/// An agent that is down, or still starting, is where it was.
fn agent(known: Option<Agent>, source: Option<&dyn Source>, processes: &[Member]) -> Option<Agent> {
    let known = known.filter(|it| source.is_none_or(|now| Kind::of(now) == Some(it.kind)));
    let Some((mut found, _)) = source.and_then(|it| Agent::find(it, processes)) else {
        return known;
    };
    // Its package is missing for a moment while it is being updated.
    found.version = found.version.or(known.and_then(|it| it.version));
    Some(found)
}

impl Snapshot {
    pub fn kind(&self) -> Option<Kind> {
        self.agent.as_ref().map(|it| it.kind)
    }

    pub fn file(&self, path: &Path) -> Option<&File> {
        self.files.iter().find(|file| file.place.path == path)
    }

    fn add(&mut self, mut file: File, salt: &str) {
        if self.files.len() >= MOST_FILES || self.file(&file.place.path).is_some() {
            return;
        }
        let length: usize =
            self.files.iter().chain([&file]).filter_map(File::text).map(str::len).sum();
        if let Some(text) = file.text().filter(|_| length > MOST_TEXT) {
            file.content = Content::Noted(digest(salt, [text.as_bytes()]));
        }
        self.files.push(file);
    }

    pub fn agent_version(&self) -> Option<&str> {
        self.agent.as_ref()?.version.as_deref()
    }

    /// Differs if any byte does.
    pub fn exact_digest(&self, salt: &str) -> String {
        self.digest(salt, |_| None)
    }

    /// Differs too if an owner, a mode or a link does.
    pub fn stamp(&self, salt: &str) -> String {
        let around = Vec::from_iter(self.files.iter().map(|it| (it.owner, &it.target)));
        format!("{} {around:?}", self.exact_digest(salt))
    }

    /// A clause on a path that has been pointed at another file since `earlier`, if one has.
    pub fn moved_link(&self, earlier: &Self) -> Option<String> {
        self.files.iter().find_map(|file| {
            let old = earlier.file(&file.place.path).filter(|old| old.content != file.content)?;
            let (then, now) = old.target.as_ref().zip(file.target.as_ref())?;
            let name = super::file::name;
            (then != now).then(|| {
                format!("{} leads to {}, and no longer to {}", file.name(), name(now), name(then))
            })
        })
    }

    /// Stays the same when a file is only laid out anew, or gets comments or volatile keys.
    pub fn digest_of_meaning(&self, salt: &str) -> String {
        self.digest(salt, File::value)
    }

    fn digest(&self, salt: &str, value: impl Fn(&File) -> Option<serde_json::Value>) -> String {
        let mut files = Vec::from_iter(&self.files);
        files.sort_by_key(|file| &file.place.path);
        let parts = files.into_iter().map(|file| {
            let path = file.place.path.to_string_lossy();
            match value(file) {
                Some(value) => serde_json::json!([path, "value", value]).to_string(),
                None => serde_json::json!([path, file.content]).to_string(),
            }
        });
        let parts = Vec::from_iter(parts.chain(self.agent_version().map(str::to_owned)));
        digest(salt, parts.iter().map(String::as_bytes))
    }
}
