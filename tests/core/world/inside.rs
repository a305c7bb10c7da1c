//! What the canary finds when it looks inside a service, with the faults of the real programs.

use std::time::Duration;

use botcanary::core::{
    Child, ErrorClass, Fault, FaultKind, Inside, Life, ProcessState, Processes, Records, Time,
    Turn, UserId,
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
    /// For its present task, and those after it.
    pub shows: Shows,
    /// It stays after its cause has ended, until the next turn.
    pub fault: Option<(FaultKind, Time)>,
    /// When the turn began that it hangs in, apart from any task.
    pub(super) stuck_since: Option<Time>,
    /// Since when a turn hangs in the channel that it is wedged in, and whether that is in full view.
    pub(super) hung_in: Option<(Time, bool)>,
    pub(super) task_began: Time,
}

impl Agent {
    /// A mention has reached it. A deaf agent records nothing of that, so it reads as idle.
    pub(super) fn record_mention(&mut self, now: Time) {
        let class = self.outside.last().and_then(|(_, report)| ErrorClass::from_word(report));
        match self.condition {
            _ if matches!(self.inner.fault, Some((FaultKind::Waiting, _))) => {}
            Condition::Healthy => self.inner.fault = class.map(|it| (FaultKind::Error(it), now)),
            Condition::Silent if !self.is_working() => {
                self.inner.stuck_since.get_or_insert(now);
                self.inner.fault = None;
            }
            _ => {}
        }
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
            return self.inner.stuck_since.map(|since| turn(since, None, None));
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
            awaits: None,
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
            Some(Fault { bot: Some(agent.user), kind, age: now.since(at), lasts: None })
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
            requests: Vec::new(),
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
            probes: Vec::from_iter(agents().filter_map(|agent| {
                let (tokens, is_disposable) = agent.inner.probe?;
                Some(botcanary::core::ProbeUse {
                    bot: agent.user,
                    channel: super::PROBES,
                    tokens,
                    is_disposable,
                })
            })),
        });
        Inside { processes: Some(Processes { life, children }), records }
    }
}
