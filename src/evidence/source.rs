//! What a reader of one program's records is given, and what it gives back.

use std::any::Any;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use super::file::Late;
use super::member::{Member, Surroundings};
use crate::core::{BotSettings, Cure, CureOrder, Records, ReportFile, span};

pub(crate) type Places = Vec<(&'static str, Option<PathBuf>)>;

/// Reads what one program records of itself, and carries out the cures that it offers. It is asked
/// only about a service that has live processes where this code runs. The caller keeps the deadlines.
pub(super) trait Source: Sync {
    fn preset(&self) -> &'static str;

    /// The program, as people call it.
    fn name(&self) -> &'static str;

    /// For a preset that names no program. It is asked at each look, so it reads nothing.
    fn recognises(&self, process: &Member) -> bool;

    /// For `init`: whether the program's lock or state file names `process`. On macOS a gateway has
    /// only the name of its interpreter. Blocks.
    fn has_left_its_mark(&self, _process: &Member) -> bool {
        false
    }

    /// For `init`: where the program, run as `process`, keeps its tokens. Blocks.
    fn token_files(&self, process: &Member, around: &Surroundings) -> Vec<PathBuf>;

    /// For `init`: the variables that lead `admit` to its files, or must be unset for that. Blocks.
    fn places(&self, process: &Member, around: &Surroundings) -> Places;

    fn read<'a>(&'a self, look: &'a Look) -> BoxFuture<'a, Result<Reading, Blind>>;

    fn cures(&self) -> &'static [Cure] {
        &[]
    }

    /// The error is shown and stored, so it quotes nothing that the program said.
    fn cure<'a>(
        &'a self,
        _look: &'a Look,
        order: &'a CureOrder,
    ) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async move { Err(format!("{} offers no {}", self.name(), order.cure.word())) })
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Look {
    /// The main process, then the other live ones, oldest first.
    pub processes: Vec<Member>,
    pub bots: Vec<Arc<BotSettings>>,
    pub quiet: Duration,
    pub notes: Notes,
}

/// One value that a source keeps from look to look, for as long as the main process lives. On the
/// far side each look is a new process, which gets only what serde carries over.
#[derive(Clone, Debug, Default)]
pub(super) struct Notes(Arc<Mutex<Option<Note>>>);

#[derive(Debug)]
enum Note {
    /// With the way to write it down.
    Live(Box<dyn Any + Send>, fn(&dyn Any) -> Option<Value>),
    Carried(Value),
}

impl Notes {
    pub(super) fn get<T: Any + Clone + DeserializeOwned>(&self) -> Option<T> {
        match self.0.lock().unwrap_or_else(PoisonError::into_inner).as_ref()? {
            Note::Live(value, _) => value.downcast_ref().cloned(),
            Note::Carried(value) => T::deserialize(value).ok(),
        }
    }

    pub(super) fn put<T: Any + Send + Serialize>(&self, value: T) {
        let write = |it: &dyn Any| serde_json::to_value(it.downcast_ref::<T>()?).ok();
        let note = Note::Live(Box::new(value), write);
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(note);
    }

    pub(super) fn carried(value: Value) -> Self {
        Self(Arc::new(Mutex::new(Some(Note::Carried(value)))))
    }

    pub(super) fn to_carry(&self) -> Value {
        match &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(Note::Live(value, write)) => write(&**value).unwrap_or_default(),
            Some(Note::Carried(value)) => value.clone(),
            None => Value::Null,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Reading {
    pub records: Records,
    /// What its hooks have left for us, where its records cannot be read.
    pub report: Option<ReportFile>,
    /// The agent's own process, which need not be the main one.
    pub agent: Option<u32>,
    /// The processes that are known not to belong to a task.
    pub helpers: Vec<u32>,
    /// What would let it see more than it did.
    pub short_of: Option<Blind>,
}

/// Why something cannot be seen, for `doctor`. It quotes nothing that the program wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Blind {
    /// A clause, such as "its heartbeat is stale".
    pub why: String,
    /// A sentence with the one step that would mend it. `None` for the usual one.
    pub step: Option<String>,
    /// Whether the canary's user lacks the right.
    pub is_denied: bool,
    /// Whether only the answer is missing, so that what was asked for may have been done.
    pub is_lost: bool,
}

impl Blind {
    pub(super) fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), step: None, is_denied: false, is_lost: false }
    }

    pub(super) fn late(limit: Duration) -> Self {
        Self { is_lost: true, ..Self::new(format!("it had not finished after {}", span(limit))) }
    }

    pub(super) fn step(self, step: impl Into<String>) -> Self {
        Self { step: Some(step.into()), ..self }
    }

    /// `what` is a noun, such as "its status file".
    pub(super) fn unreadable(what: impl Display, error: &io::Error) -> Self {
        let why = match error.kind() {
            ErrorKind::NotFound => format!("{what} is missing"),
            ErrorKind::PermissionDenied => format!("the canary's user may not read {what}"),
            ErrorKind::InvalidData => format!("{what} is in an unknown format"),
            _ => format!("{what} cannot be read: {error}"),
        };
        Self { is_denied: error.kind() == ErrorKind::PermissionDenied, ..Self::new(why) }
    }
}

impl From<Late> for Blind {
    fn from(_: Late) -> Self {
        Self::new("reading its files takes too long")
    }
}

/// The name of a tool or an error, as one short word. A model can make one up, or put a key there.
pub(crate) fn tool_name(name: &str) -> String {
    let in_a_name = |c: &char| c.is_ascii_alphanumeric() || "_-".contains(*c);
    let name = crate::mask::mask(crate::mask::head(name, 1_024));
    let word: String = name.chars().take_while(in_a_name).take(64).collect();
    if word.is_empty() { "unknown".into() } else { word }
}
