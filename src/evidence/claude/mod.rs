//! Claude Code: what its status file, its transcripts and its connections show.

mod endpoint;
mod failure;
mod records;
mod session;
pub(crate) mod shared;
pub(crate) mod transcript;
pub(crate) mod usage;
pub(crate) mod words;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;
use serde_json::Value;

use self::records::{Flow, Seen};
use self::session::{Session, Status};
use self::transcript::Ending;
use super::file;
use super::member::{MOST_CANDIDATES, Member, Surroundings};
use super::source::{Blind, Look, Places, Reading, Source};
use super::stream::{self, Stream};
use crate::core::{BotSettings, ProbeUse, Records, Time};
use crate::platform::Platform;

const HOOKS: &str = "As the agent's user, run `botcanary admit claude-code` and restart the agent. \
    Its hooks then leave a report that the canary finds by itself.";
const SAME_USER: &str = "To see its context and its hangs too, run the canary as the agent's user.";

pub(super) struct ClaudeCode;

/// What is kept from look to look.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct Known {
    agent: Option<Member>,
    #[serde(skip)]
    transcript: Option<Transcript>,
    /// What has come in since the newest message, with that message's time.
    stream: (Option<Time>, Stream),
}

#[derive(Clone)]
struct Transcript {
    path: PathBuf,
    /// While its length, its time and the agent's start stay the same, it is not read again.
    stamp: (u64, SystemTime, Option<Time>),
    ending: Ending,
}

impl Source for ClaudeCode {
    fn preset(&self) -> &'static str {
        "claude-code"
    }

    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn recognises(&self, process: &Member) -> bool {
        matches!(process.name.as_str(), "claude" | "claude.exe")
    }

    fn token_files(&self, _: &Member, around: &Surroundings) -> Vec<PathBuf> {
        let file = |platform: Platform| {
            let usual =
                || Some(session::config_folder(around)?.join("channels").join(platform.key()));
            Some(around.path(platform.state_variable()).or_else(usual)?.join(".env"))
        };
        Platform::ALL.into_iter().filter_map(file).collect()
    }

    fn places(&self, _: &Member, around: &Surroundings) -> Places {
        let states = Platform::ALL.map(Platform::state_variable).map(|it| (it, around.path(it)));
        [("CLAUDE_CONFIG_DIR", session::config_folder(around))].into_iter().chain(states).collect()
    }

    fn read<'a>(&'a self, look: &'a Look) -> BoxFuture<'a, Result<Reading, Blind>> {
        let look = look.clone();
        Box::pin(async move {
            let work = move || {
                let mut known: Known = look.notes.get().unwrap_or_default();
                let mut reading = known.read(&look.processes);
                reading.records.probes.extend(known.probe(&look.bots));
                look.notes.put(known);
                reading
            };
            Ok(file::blocking(work).await?)
        })
    }
}

impl Known {
    fn read(&mut self, processes: &[Member]) -> Reading {
        let (agent, records) = match find(processes) {
            Ok((agent, session)) => {
                let records = self.records(agent, &session);
                (Some(agent), records.map_err(|it| Blind::unreadable("its transcript", &it)))
            }
            Err(error) => (
                processes.iter().find(|process| ClaudeCode.recognises(process)),
                Err(Blind::unreadable("its status file", &error)),
            ),
        };
        let mut candidates = processes.iter().take(MOST_CANDIDATES).filter(|_| records.is_err());
        let report = candidates.find_map(|process| shared::read(process.pid).ok());
        let short_of = records.as_ref().err().cloned().map(|blind| match &report {
            Some(_) if blind.is_denied => blind.step(SAME_USER),
            Some(_) => blind.step("The hooks' report stands in. A newer botcanary may read more."),
            None if agent.is_some() || blind.is_denied => blind.step(HOOKS),
            None => blind.step("See that Claude Code runs in this service."),
        });
        let records = records.unwrap_or_default();
        let Some(agent) = agent else {
            // What started it, such as tmux or a script, may outlive it.
            let is_gone = |old: &&Member| processes.iter().all(|process| process.name != old.name);
            let agent = self.agent.as_ref().filter(is_gone).map(|old| old.pid);
            return Reading { report, agent, short_of, ..Reading::default() };
        };
        self.agent = Some(agent.clone());

        // An MCP server may be started at any time, but in the agent's session. A command gets one
        // of its own.
        let call = records.turns.iter().flatten().find(|turn| turn.tool.is_some());
        let helpers = processes.iter().filter(|process| {
            process.session == agent.session && call.is_none_or(|turn| process.age > turn.age)
        });
        let helpers = helpers.map(|process| process.pid).collect();
        Reading { records, report, agent: Some(agent.pid), helpers, short_of }
    }

    fn records(&mut self, agent: &Member, session: &Session) -> io::Result<Records> {
        let (main, is_busy) = (self.ending(session)?, session.status == Status::Busy);
        let paths =
            self.transcript.iter().filter(|_| is_busy).flat_map(|it| session::subagents(&it.path));
        let seen = Seen {
            status: session.status,
            age: session.age,
            main,
            subagents: paths.filter_map(|it| transcript::read(&it, session.start).ok()).collect(),
            url: agent.surroundings().ok().and_then(|it| endpoint::url(&it)),
        };
        let flow = if is_busy { self.flow(agent, &seen) } else { Flow::default() };
        Ok(seen.records(&flow, crate::clock::wall()))
    }

    /// If its latest turn was one.
    fn probe(&self, bots: &[Arc<BotSettings>]) -> Option<ProbeUse> {
        let usage::Reply { channel, tokens, cached } = self.transcript.as_ref()?.ending.reply?;
        let bot = bots.iter().find(|bot| bot.channel == channel)?.user;
        Some(ProbeUse { bot, channel, tokens, cached, is_disposable: false })
    }

    fn ending(&mut self, session: &Session) -> io::Result<Ending> {
        let last = self.transcript.take();
        let Some(path) = session.transcript(last.as_ref().map(|last| &*last.path)) else {
            return Ok(Ending::default());
        };
        let metadata = path.metadata()?;
        let stamp = (metadata.len(), metadata.modified()?, session.start);
        let ending = match last.filter(|last| last.path == path && last.stamp == stamp) {
            Some(last) => last.ending,
            None => transcript::read(&path, session.start)?,
        };
        self.transcript = Some(Transcript { path, stamp, ending: ending.clone() });
        Ok(ending)
    }

    fn flow(&mut self, agent: &Member, seen: &Seen) -> Flow {
        if self.stream.0 != seen.newest() {
            self.stream = (seen.newest(), Stream::default());
        }
        let is_seen = seen.opaque_tool().is_none()
            && stream::connections(agent.pid).is_ok_and(|all| self.stream.1.follow(all));
        Flow { is_seen, last: self.stream.1.last_flow() }
    }
}

/// The oldest process that keeps a status file: a younger one is a command that the agent runs.
fn find(processes: &[Member]) -> io::Result<(&Member, Session)> {
    let mut error = io::Error::from(ErrorKind::NotFound);
    for process in processes.iter().take(MOST_CANDIDATES) {
        match Session::of(process) {
            Ok(session) => return Ok((process, session)),
            Err(missing) if missing.kind() == ErrorKind::NotFound => {}
            Err(other) if ClaudeCode.recognises(process) => return Err(other),
            Err(other) => error = other,
        }
    }
    Err(error)
}

/// What this status file and this transcript show at `now`, while no stream comes in.
pub fn replay(status: &Value, transcript: &str, url: &str, now: Time) -> Option<Records> {
    let time = |field: &str| status[field].as_i64().map(Time::from_millis);
    let seen = Seen {
        status: serde_json::from_value(status["status"].clone()).ok()?,
        age: now.since(time("statusUpdatedAt")?),
        main: transcript::parse(transcript.as_bytes(), time("startedAt"), now)?,
        subagents: Vec::new(),
        url: Some(url.to_owned()),
    };
    Some(seen.records(&Flow { is_seen: seen.opaque_tool().is_none(), last: None }, now))
}
