//! What the canary finds when it looks inside a service, with the faults of the real programs.

use std::collections::BTreeMap;
use std::time::Duration;

use botcanary::core::{
    ChannelId, Child, Failure, Fault, FaultKind, Inside, Life, ProcessState, Processes, Provider,
    Records, Request, Time, Turn, UserId,
};

use super::{Agent, Condition, GENERAL, PROBES, World, time};

/// How much of a service the canary may read.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Sight {
    Nothing,
    Processes,
    Records,
}

/// What a task shows of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shows {
    /// The model and its tools take turns, in the agent's own process.
    #[default]
    Steps,
    /// One tool call, which runs a child process.
    Child,
    /// One call with no child and no step: a remote tool, or a stream that cannot be seen.
    Nothing,
}

/// An agent's own records.
#[derive(Default)]
pub struct Inner {
    /// The tokens that it records for a probe, and whether it hears nothing else in that channel.
    pub probe: Option<(u64, bool)>,
    /// How many of those tokens came from the cache.
    pub cached: u64,
    /// For its present task, and those after it.
    pub shows: Shows,
    /// It stays after its cause has ended, until the next turn.
    pub fault: Option<(FaultKind, Time)>,
    /// The latest request of each conversation, and when it ended.
    pub requests: BTreeMap<ChannelId, (Option<Failure>, Time)>,
    /// Its provider's host, if its records name one. Then they also tell which turns wait for it.
    pub host: Option<&'static str>,
    /// What it records for each person's request, while probes pass.
    pub work_fails: Option<Failure>,
    /// Whether a new message ends the turn that hangs, as in Hermes.
    pub is_interrupted: bool,
    /// When the turn began that it hangs in, apart from any task.
    pub stuck_since: Option<Time>,
    /// Since when a turn hangs in the channel that it is wedged in, and whether that is in full view.
    pub hung_in: Option<(Time, bool)>,
    pub(super) task_began: Time,
}

/// In the place of a report's word: the provider takes each request, and never responds.
pub const HANGS: &str = "hangs";

/// What an agent records for a report's word, or for an HTTP status.
pub fn failure(word: &str) -> Option<Failure> {
    let (status, code) = match word {
        "quota" => (Some(429), None),
        "auth" => (Some(401), None),
        "context" => (Some(400), Some("context_length_exceeded")),
        "other" => (Some(500), None),
        "ECONNREFUSED" => (None, Some(word)),
        status => (Some(status.parse().ok()?), None),
    };
    let line = "The model could not be used.".to_owned();
    Some(Failure { status, code: code.map(str::to_owned), line, ..Failure::default() })
}

impl Agent {
    /// A mention has reached it. A deaf agent records nothing of that, so it reads as idle.
    pub(super) fn record_mention(&mut self, channel: ChannelId, now: Time) {
        let outside = self.outside.last().map(|(_, word)| *word);
        match self.condition {
            _ if matches!(self.inner.fault, Some((FaultKind::Waiting, _))) => {}
            Condition::Healthy if outside == Some(HANGS) => {
                self.inner.stuck_since.take_if(|_| self.inner.is_interrupted);
                self.inner.stuck_since.get_or_insert(now);
            }
            Condition::Healthy => {
                let in_work = self.inner.work_fails.clone().filter(|_| channel != PROBES);
                self.inner.requests.insert(channel, (outside.and_then(failure).or(in_work), now));
                (self.inner.fault, self.inner.stuck_since) = (None, None);
            }
            Condition::Silent if !self.is_working() => {
                self.inner.stuck_since.get_or_insert(now);
                self.inner.fault = None;
                self.inner.requests.remove(&channel);
            }
            _ => {}
        }
    }

    fn provider(&self) -> Provider {
        Provider { host: self.inner.host.map(str::to_owned), model: Some("m1".to_owned()) }
    }

    fn turn(&self, now: Time) -> Option<Turn> {
        let turn = |began: Time, progress, tool: Option<&str>| Turn {
            bot: Some(self.user),
            channel: None,
            age: now.since(began),
            progress,
            tool: tool.map(str::to_owned),
            is_in_full_view: tool.is_none(),
            awaits: None,
        };
        if !self.is_working() {
            // A zombie hangs before its request goes out.
            let awaits = (self.condition == Condition::Healthy).then(|| self.provider());
            return self.inner.stuck_since.map(|since| Turn { awaits, ..turn(since, None, None) });
        }
        let began = self.inner.task_began;
        let last_step = self.zombie_since.unwrap_or(now - time("20s")).max(began);
        Some(match self.inner.shows {
            Shows::Steps => turn(began, Some(now.since(last_step)), None),
            Shows::Child => turn(began, Some(now.since(began)), Some("Bash")),
            Shows::Nothing => turn(began, Some(now.since(began)), Some("mcp")),
        })
    }

    /// As a gateway lists them.
    fn turns_by_channel(&self, now: Time) -> impl Iterator<Item = Turn> {
        let channel = Some(if self.is_working() { GENERAL } else { PROBES });
        let hung = self.inner.hung_in.map(|(since, is_in_full_view)| Turn {
            bot: Some(self.user),
            channel: self.wedged_in,
            age: now.since(since),
            progress: None,
            tool: None,
            is_in_full_view,
            awaits: self.inner.host.map(|_| self.provider()),
        });
        self.turn(now).map(|turn| Turn { channel, ..turn }).into_iter().chain(hung)
    }

    /// A child runs to its end, even if its agent has hung meanwhile.
    fn child(&self, now: Time) -> Option<Duration> {
        let (age, length) = (now.since(self.inner.task_began), self.task_length()?);
        (self.inner.shows == Shows::Child && age < length).then_some(age)
    }
}

impl World {
    pub(super) fn look_inside(&mut self, index: usize) -> Inside {
        let script =
            self.agents.iter().find(|it| it.unit == index).and_then(|it| it.script.as_ref());
        let scripted = script.map(|it| it.records(self).filter(|_| self.units[index].is_up()));
        let (unit, now) = (&mut self.units[index], self.now);
        if unit.sight == Sight::Nothing || unit.unreachable {
            return Inside::default();
        }
        let (uptime, agents) = (now.since(unit.started_at), &self.agents);
        let agents = || agents.iter().filter(|agent| agent.unit == index);
        let life = if unit.state == ProcessState::Running { unit.life } else { Life::Gone };
        let named = |name: &str, age| Child { name: name.to_owned(), age };
        let mut children = match &mut unit.children {
            Some(children) => children(uptime),
            None => {
                let ages = unit.helpers.iter().map(|start| now.since(*start)).chain([uptime]);
                ages.map(|age| named("node", age)).collect()
            }
        };
        children.extend(agents().filter_map(|agent| Some(named("bash", agent.child(now)?))));

        let faults = agents().filter_map(|agent| {
            let (kind, at) = agent.inner.fault?;
            Some(Fault { bot: Some(agent.user), kind, age: now.since(at) })
        });
        let is_gateway = unit.is_gateway;
        let requests = agents().flat_map(|agent| {
            agent.inner.requests.iter().map(move |(channel, (failure, at))| Request {
                bot: Some(agent.user),
                channel: is_gateway.then_some(*channel),
                age: now.since(*at),
                provider: agent.provider(),
                failure: failure.clone(),
            })
        });
        let stranger = unit.has_a_stranger_at_work.then_some(Turn {
            bot: Some(UserId(0)),
            channel: None,
            age: uptime,
            progress: Some(Duration::ZERO),
            tool: None,
            is_in_full_view: false,
            awaits: None,
        });
        let is_read = unit.sight == Sight::Records && self.rng.f64() >= unit.looks_fail;
        let records = (is_read && unit.is_up()).then(|| Records {
            source: "the agent".to_owned(),
            requests: requests.collect(),
            turns: match unit.is_gateway {
                true => {
                    Some(agents().flat_map(|it| it.turns_by_channel(now)).chain(stranger).collect())
                }
                false => Some(agents().filter_map(|agent| agent.turn(now)).collect()),
            },
            is_concurrent: unit.is_gateway,
            is_online: unit.is_gateway.then_some(true),
            has_background_work: false,
            scheduler: unit.scheduler.as_ref().map(|it| it.seen(now)),
            faults: faults.collect(),
            context: (unit.context)(uptime),
            heard: Vec::from_iter(agents().filter_map(|agent| {
                Some(botcanary::core::Heard { bot: agent.user, age: now.since(agent.heard?) })
            })),
            probes: Vec::from_iter(agents().filter_map(|agent| {
                let (tokens, is_disposable) = agent.inner.probe?;
                Some(botcanary::core::ProbeUse {
                    bot: agent.user,
                    channel: super::PROBES,
                    tokens,
                    cached: agent.inner.cached,
                    is_disposable,
                })
            })),
        });
        Inside {
            processes: Some(Processes { life, children }),
            records: scripted.unwrap_or(records),
        }
    }
}
