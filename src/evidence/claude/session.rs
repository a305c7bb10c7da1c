//! Finds the agent among a service's processes, by the status file that it keeps, and from there
//! its transcripts.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::core::Time;
use crate::evidence::SLACK;
use crate::evidence::member::{Member, Surroundings};
use crate::host::file::{self, MOST_ENTRIES, entries};
use crate::host::steps;

const MOST_BYTES: u64 = 64 << 10;
const MOST_SUBAGENTS: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatusFile {
    status: Status,
    session_id: Option<String>,
    proc_start: Option<Value>,
    started_at: Option<Value>,
    status_updated_at: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Idle,
    /// Idle, with a command left running in the background.
    Shell,
    Busy,
    Waiting,
}

pub(super) struct Session {
    pub status: Status,
    /// Since the status was set.
    pub age: Duration,
    pub start: Option<Time>,
    id: Option<String>,
    folder: PathBuf,
}

impl Session {
    /// `NotFound` if the process keeps no status file, or an earlier one with its pid has left it.
    pub(super) fn of(process: &Member) -> io::Result<Self> {
        let folder = config_folder(&process.surroundings()?).ok_or(ErrorKind::NotFound)?;
        let path = folder.join(format!("sessions/{}.json", process.pid));
        let (file, written): (StatusFile, _) = file::json(&path, MOST_BYTES)?;

        let time = |millis: Option<Value>| Some(Time::from_millis(millis?.as_f64()? as i64));
        let age = |time: Option<Time>| time.map_or(written, steps::age);
        let start = time(file.started_at);
        let ticks =
            file.proc_start.and_then(|it| it.as_u64().or_else(|| it.as_str()?.parse().ok()));
        let is_own = match ticks.zip(process.start_ticks()) {
            Some((recorded, real)) => recorded == real,
            None => age(start) <= process.age.saturating_add(SLACK),
        };
        if !is_own {
            return Err(ErrorKind::NotFound.into());
        }
        let is_plain = |id: &String| id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        Ok(Self {
            status: file.status,
            age: age(time(file.status_updated_at)),
            start,
            id: file.session_id.filter(is_plain),
            folder,
        })
    }

    /// There is none before the first prompt. `last` is where it was at the last look.
    pub(super) fn transcript(&self, last: Option<&Path>) -> Option<PathBuf> {
        let name = format!("{}.jsonl", self.id.as_ref()?);
        let last = last.filter(|path| path.ends_with(&name) && path.exists());
        last.map(Path::to_owned).or_else(|| {
            let projects = entries(&self.folder.join("projects"));
            projects.map(|project| project.join(&name)).find(|path| path.exists())
        })
    }
}

pub(super) fn config_folder(around: &Surroundings) -> Option<PathBuf> {
    around.path("CLAUDE_CONFIG_DIR").or_else(|| Some(around.home()?.join(".claude")))
}

/// The transcripts of the subagents that wrote last. A workflow's lie two folders further down.
pub(super) fn subagents(transcript: &Path) -> Vec<PathBuf> {
    let folder = transcript.with_extension("").join("subagents");
    let of_workflows = entries(&folder.join("workflows")).flat_map(|run| entries(&run));
    let paths = entries(&folder).chain(of_workflows).take(MOST_ENTRIES);
    let mut dated: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"))
        .filter_map(|path| Some((Reverse(path.metadata().ok()?.modified().ok()?), path)))
        .collect();
    dated.sort();
    dated.into_iter().take(MOST_SUBAGENTS).map(|(_, path)| path).collect()
}
