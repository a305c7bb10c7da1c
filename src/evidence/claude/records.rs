//! What its status and the ends of its transcripts amount to.

use std::time::Duration;

use super::ClaudeCode;
use super::session::Status;
use super::transcript::Ending;
use crate::core::{Fault, FaultKind, Records, Time, Turn};
use crate::evidence::source::Source;
use crate::host::steps;

/// All that one look has read.
pub(super) struct Seen {
    pub status: Status,
    /// Since the status was set.
    pub age: Duration,
    pub main: Ending,
    /// None are read unless it is busy.
    pub subagents: Vec<Ending>,
    /// Where its requests go.
    pub url: Option<String>,
}

/// What its connections show of the model's stream.
#[derive(Default)]
pub(super) struct Flow {
    pub is_seen: bool,
    /// Since a piece last came in.
    pub last: Option<Duration>,
}

impl Seen {
    pub fn records(&self, flow: &Flow, now: Time) -> Records {
        let turn = match self.status {
            Status::Waiting => Some(Turn {
                bot: None,
                channel: None,
                age: self.age,
                progress: None,
                tool: self.main.calls.first().map(|(tool, _)| tool.clone()),
                is_in_full_view: false,
                awaits: None,
            }),
            Status::Busy => Some(self.turn(flow, now)),
            Status::Idle | Status::Shell => None,
        };
        let waiting = Fault { bot: None, kind: FaultKind::Waiting, age: self.age };
        let is_busy = self.status == Status::Busy;
        let requests = self.all().filter_map(|it| it.request(self.url.as_deref(), is_busy, now));
        Records {
            heard: Vec::new(),
            is_online: None,
            source: ClaudeCode.name().to_owned(),
            requests: Vec::from_iter(requests.min_by_key(|it| it.age)),
            turns: Some(Vec::from_iter(turn)),
            is_concurrent: false,
            has_background_work: self.status == Status::Shell,
            faults: Vec::from_iter((self.status == Status::Waiting).then_some(waiting)),
            context: self.main.context,
            probes: Vec::new(),
            scheduler: None,
        }
    }

    /// The time of the newest message.
    pub fn newest(&self) -> Option<Time> {
        self.all().filter_map(|ending| ending.newest).max()
    }

    /// The tool that it waits for. What a subagent does is in view, and what any other does is not.
    pub fn opaque_tool(&self) -> Option<&String> {
        let is_opaque = |tool: &str| self.subagents.is_empty() || !matches!(tool, "Agent" | "Task");
        self.calls().map(|(tool, _)| tool).find(|tool| is_opaque(tool))
    }

    fn all(&self) -> impl Iterator<Item = &Ending> {
        self.subagents.iter().chain([&self.main])
    }

    fn calls(&self) -> impl Iterator<Item = &(String, Time)> {
        self.all().flat_map(|ending| &ending.calls)
    }

    fn turn(&self, flow: &Flow, now: Time) -> Turn {
        let age = |time| steps::since(now, time);
        let recorded = self.all().filter_map(|ending| ending.progress).max().map(age);
        Turn {
            bot: None,
            channel: None,
            age: self.calls().map(|(_, at)| age(*at)).fold(self.age, Duration::max),
            progress: recorded.into_iter().chain(flow.last).min(),
            tool: self.opaque_tool().or_else(|| Some(&self.calls().next()?.0)).cloned(),
            is_in_full_view: flow.is_seen && self.newest().is_some(),
            awaits: self.main.awaits(self.url.as_deref(), now),
        }
    }
}
