//! Claude Code: what its status file, its transcripts and its connections show.

mod endpoint;
mod failure;
mod session;
pub(crate) mod shared;
pub(crate) mod transcript;
pub(crate) mod usage;
pub(crate) mod words;

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;

use self::session::{Session, Status};
use self::transcript::Ending;
use super::file;
use super::member::{MOST_CANDIDATES, Member, Surroundings};
use super::source::{Blind, Look, Places, Reading, Source};
use super::stream::{self, Stream};
use crate::core::{BotSettings, Fault, FaultKind, ProbeUse, Records, Time, Turn};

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
        let usual = || Some(session::config_folder(around)?.join("channels/discord"));
        Vec::from_iter(around.path("DISCORD_STATE_DIR").or_else(usual).map(|it| it.join(".env")))
    }

    fn places(&self, _: &Member, around: &Surroundings) -> Places {
        let state = around.path("DISCORD_STATE_DIR");
        vec![("CLAUDE_CONFIG_DIR", session::config_folder(around)), ("DISCORD_STATE_DIR", state)]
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
        let ending = self.ending(session)?;
        let is_busy = session.status == Status::Busy;
        let url = agent.surroundings().ok().and_then(|it| endpoint::url(&it));
        let (url, now) = (url.as_deref(), crate::clock::wall());
        let paths =
            self.transcript.iter().filter(|_| is_busy).flat_map(|it| session::subagents(&it.path));
        let subagents: Vec<_> =
            paths.filter_map(|path| transcript::read(&path, session.start).ok()).collect();
        let requests =
            subagents.iter().chain([&ending]).filter_map(|it| it.request(url, is_busy, now));
        let request = requests.min_by_key(|it| it.age);
        let (turn, fault) = match session.status {
            Status::Waiting => {
                let turn = Turn {
                    bot: None,
                    channel: None,
                    age: session.age,
                    progress: None,
                    tool: ending.calls.first().map(|(tool, _)| tool.clone()),
                    is_in_full_view: false,
                    awaits: None,
                };
                (
                    Some(turn),
                    Some(Fault {
                        bot: None,
                        kind: FaultKind::Waiting,
                        age: session.age,
                        lasts: None,
                    }),
                )
            }
            Status::Busy => {
                let turn = self.turn(agent, session, &ending, &subagents);
                (Some(Turn { awaits: ending.awaits(url, now), ..turn }), None)
            }
            Status::Idle | Status::Shell => (None, None),
        };
        Ok(Records {
            is_online: None,
            source: ClaudeCode.name().to_owned(),
            requests: Vec::from_iter(request),
            turns: Some(Vec::from_iter(turn)),
            is_concurrent: false,
            has_background_work: session.status == Status::Shell,
            faults: Vec::from_iter(fault),
            context: ending.context,
            probes: Vec::new(),
        })
    }

    /// If its latest turn was one.
    fn probe(&self, bots: &[Arc<BotSettings>]) -> Option<ProbeUse> {
        let (channel, tokens) = self.transcript.as_ref()?.ending.reply?;
        let bot = bots.iter().find(|bot| bot.channel == channel)?.user;
        Some(ProbeUse { bot, channel, tokens, is_disposable: false })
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

    fn turn(
        &mut self,
        agent: &Member,
        session: &Session,
        main: &Ending,
        subagents: &[Ending],
    ) -> Turn {
        let all = || subagents.iter().chain([main]);
        let calls = || all().flat_map(|ending| &ending.calls);
        // What a subagent does is in view. What any other tool does is not.
        let is_opaque = |tool: &str| subagents.is_empty() || !matches!(tool, "Agent" | "Task");
        let opaque = calls().find(|(tool, _)| is_opaque(tool));

        let newest = all().filter_map(|ending| ending.newest).max();
        if self.stream.0 != newest {
            self.stream = (newest, Stream::default());
        }
        let sees_stream = opaque.is_none()
            && stream::connections(agent.pid).is_ok_and(|all| self.stream.1.follow(all));
        let recorded = all().filter_map(|ending| ending.progress).max().map(age);
        Turn {
            bot: None,
            channel: None,
            age: calls().map(|(_, at)| age(*at)).fold(session.age, Duration::max),
            progress: recorded.into_iter().chain(self.stream.1.last_flow()).min(),
            tool: opaque.or_else(|| calls().next()).map(|(tool, _)| tool.clone()),
            is_in_full_view: sees_stream && newest.is_some(),
            awaits: None,
        }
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

fn age(time: Time) -> Duration {
    crate::host::steps::age(time)
}
