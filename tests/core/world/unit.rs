//! A service's process, and the supervisor's and the report's view of it.

use std::time::Duration;

use botcanary::core::{
    Bytes, Child, ContextUse, Control, Inspection, Life, Pin, Process, ProcessState, Recognition,
    ReportFile, Said, ServiceName, ServiceSettings, Time, Unreachable, UserId,
};

use super::{Cure, Files, Obeys, Sight, World, time};

pub struct Unit {
    pub name: ServiceName,
    pub state: ProcessState,
    pub started_at: Time,
    pub run: u32,
    /// The restarts that found none of its bots a zombie.
    pub useless_restarts: u32,
    pub stop_takes: Duration,
    /// From the start of the process until its bots hear mentions.
    pub start_takes: Duration,
    /// Its memory at a given uptime.
    pub memory: Box<dyn FnMut(Duration) -> Bytes>,
    /// A line in `report_file` that stands until it is removed, and when it was written. Without
    /// one, the file follows what the agents do, as their hooks would make it.
    pub report: Option<(&'static str, Time)>,
    /// Whether its `working` lapses 15 minutes after its agent hangs, as our hook's does.
    pub report_lapses: bool,
    pub sight: Sight,
    /// The share of looks that its agent's records give no answer to.
    pub looks_fail: f64,
    /// How old a look is when the canary gets it.
    pub looks_lag: Duration,
    /// What its pid leads to. A start mends that.
    pub life: Life,
    /// When it started helpers, beside the one that it starts with.
    pub helpers: Vec<Time>,
    /// Its other processes at a given uptime, in place of those helpers.
    pub children: Option<Box<dyn FnMut(Duration) -> Vec<Child>>>,
    pub context: Box<dyn FnMut(Duration) -> Option<ContextUse>>,
    /// A gateway names the channel of each turn.
    pub is_gateway: bool,
    pub has_a_stranger_at_work: bool,
    pub scheduler: Option<super::Timetable>,
    pub obeys: Obeys,
    /// For how long its draining restart waits for work.
    pub drain_waits: Duration,
    pub unreachable: bool,
    /// What its name stands for, if its supervisor's names can pass to something else.
    pub stands_for: Option<Pin>,
    /// The accounts whose tokens its processes can be seen to hold.
    pub holds: Vec<UserId>,
    pub is_ambiguous: bool,
    pub refuses_restarts: bool,
    pub fresh_fails: bool,
    pub files: Option<Files>,
    pub last_exit: Option<String>,
    /// The starts that its supervisor made by itself.
    restarts: u32,
    listening: bool,
    supervised: bool,
    reports: bool,
}

impl Unit {
    pub(super) fn new(service: &ServiceSettings, started_at: Time) -> Self {
        Self {
            name: service.name.clone(),
            state: ProcessState::Running,
            started_at,
            run: 1,
            useless_restarts: 0,
            stop_takes: time("3s"),
            start_takes: time("20s"),
            memory: Box::new(|_| Bytes(270 << 20)),
            report: None,
            report_lapses: false,
            sight: Sight::Nothing,
            looks_fail: 0.0,
            looks_lag: Duration::ZERO,
            life: Life::Running,
            helpers: Vec::new(),
            children: None,
            context: Box::new(|_| None),
            is_gateway: false,
            has_a_stranger_at_work: false,
            scheduler: None,
            obeys: Obeys::Yes,
            drain_waits: time("5m"),
            unreachable: false,
            stands_for: None,
            holds: Vec::new(),
            is_ambiguous: false,
            refuses_restarts: false,
            fresh_fails: false,
            files: None,
            restarts: 0,
            last_exit: None,
            listening: true,
            supervised: service.control == Control::Supervisor,
            reports: service.reports,
        }
    }

    pub fn is_up(&self) -> bool {
        self.state == ProcessState::Running && self.listening
    }
}

impl World {
    pub fn stop_unit(&mut self, index: usize, state: ProcessState) {
        (self.units[index].state, self.units[index].listening) = (state, false);
        self.agents.iter_mut().filter(|agent| agent.unit == index).for_each(super::Agent::stop);
    }

    pub fn start_unit(&mut self, index: usize, fresh: bool) {
        let unit = &mut self.units[index];
        (unit.state, unit.started_at, unit.listening) = (ProcessState::Running, self.now, false);
        (unit.life, unit.helpers) = (Life::Running, Vec::new());
        unit.run += 1;
        self.load_config(index);
        self.come_up(index, fresh);
    }

    /// Its bots go down and come up again, and its supervisor sees nothing of that.
    pub(super) fn restart_in_process(&mut self, index: usize) {
        self.stop_unit(index, ProcessState::Running);
        self.come_up(index, false);
    }

    fn come_up(&mut self, index: usize, fresh: bool) {
        let (run, start_takes) = (self.units[index].run, self.units[index].start_takes);
        self.after(start_takes, move |world| {
            if world.units[index].run != run || world.units[index].state != ProcessState::Running {
                return;
            }
            world.units[index].listening = true;
            for agent in world.agents.iter_mut().filter(|agent| agent.unit == index) {
                if agent.cure == Cure::Restart || agent.cure == Cure::Fresh && fresh {
                    agent.recover(world.now);
                }
            }
        });
    }

    /// Stops the unit, and starts it once it has stopped.
    pub fn restart_unit(&mut self, index: usize, fresh: bool) {
        let mends = self.agents.iter().any(|it| it.unit == index && it.zombie_since.is_some());
        self.units[index].useless_restarts += u32::from(!mends);
        self.stop_unit(index, ProcessState::Changing);
        self.after(self.units[index].stop_takes, move |world| world.start_unit(index, fresh));
    }

    /// The process ends by itself, and its supervisor starts it again.
    pub fn crash_unit(&mut self, index: usize, exit: &str) {
        self.note(format!("{} crashes", self.units[index].name));
        self.units[index].restarts += 1;
        self.units[index].last_exit = Some(exit.to_owned());
        self.restart_unit(index, false);
    }

    pub(super) fn inspect(&mut self, index: usize) -> Inspection {
        let unit = &mut self.units[index];
        let uptime = self.now.since(unit.started_at);
        let process = unit.supervised.then(|| match unit.unreachable {
            true => Err(Unreachable {
                what: "ops@box2".to_owned(),
                reason: "no route to host".to_owned(),
            }),
            false => Ok(Process {
                state: unit.state,
                run: unit.run.to_string(),
                uptime: Some(uptime),
                memory: (unit.state == ProcessState::Running).then(|| (unit.memory)(uptime)),
                restarts: unit.restarts,
                last_exit: unit.last_exit.clone(),
            }),
        });
        let report = (unit.reports && !unit.unreachable).then(|| {
            let agents = || self.agents.iter().filter(|agent| agent.unit == index);
            let trouble = agents().find_map(|agent| Some(agent.outside.last()?.1));
            let (activity, written) = match agents().find(|agent| agent.is_working()) {
                None => ("idle", self.now),
                Some(_) if !unit.report_lapses => ("working", self.now),
                Some(agent) => ("working ttl=15m", agent.zombie_since.unwrap_or(self.now)),
            };
            let by_itself = trouble.map_or((activity, written), |trouble| (trouble, self.now));
            let (text, written) = unit.report.unwrap_or(by_itself);
            ReportFile { text: Said::harmless(text), age: self.now.since(written) }
        });
        let recognition = self.recognise(index);
        let accounts = self.units[index].holds.iter().copied().collect();
        let (config, ending) = (self.look_at_config(index), self.ending(index));
        Inspection {
            process,
            report,
            accounts,
            config,
            ending,
            inside: self.look_inside(index),
            recognition,
        }
    }

    fn recognise(&self, index: usize) -> Recognition {
        let unit = &self.units[index];
        let Some(now) = unit.stands_for.clone() else { return Recognition::Unchanged };
        if unit.is_ambiguous {
            Recognition::Doubtful { why: "it means two".to_owned(), candidate: None }
        } else if self.core.as_ref().and_then(|core| core.pin(&unit.name)) == Some(&now) {
            Recognition::Known(now)
        } else {
            Recognition::Doubtful { why: "it means another".to_owned(), candidate: Some(now) }
        }
    }
}
