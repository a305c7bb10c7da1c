//! What the supervisor and `report_file` say of a service, and who started it when.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use crate::core::canary::Canary;
use crate::core::link::Jump;
use crate::core::pages::{Page, Trouble};
use crate::core::probe::millis;
use crate::core::trend::MemoryTrend;
use crate::core::words::{count, list};
use crate::core::{
    Action, Activity, Alert, AlertKind, Bytes, Control, DAY, HOUR, Inspection, MINUTE, Process,
    ProcessState, Purpose, Record, Report, Sample, Start, Time, Unreachable, Verdict, span,
};

/// This many starts in an hour, neither ours nor in a pause, are a crash loop.
const CRASH_LOOP: usize = 4;
/// The most starts that are remembered.
const MOST_STARTS: usize = 100;
/// Between probes, a supervisor is asked this often, and its answer is stored every fifth time.
const INSPECT_EVERY: Duration = MINUTE;
const SAMPLE_EVERY: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub(in crate::core) struct Supervision {
    pub process: Option<Result<Process, Unreachable>>,
    /// `None` if there is none, or it is older than the service's start.
    pub report: Option<Report>,
    /// Since when the process has been in its present state, as far as we saw.
    pub state_since: Time,
    pub memory_trend: MemoryTrend,
    /// When the inspection that is under way was asked for.
    asking: Option<Time>,
    /// When the latest one that has come back was asked for.
    known_at: Option<Time>,
    sampled_at: Option<Time>,
}

/// The starts that we know of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::core) struct Starts {
    pub latest: Option<Time>,
    /// When we began to watch it. It is at least that old.
    pub watched_since: Option<Time>,
    /// Those of the last day that were neither ours nor in a pause.
    pub others: Vec<Start>,
    /// Whether the next start that we see is the work of our restart.
    pub expected: bool,
    /// The supervisor's name for the present run, and its count of restarts.
    run: Option<(String, u32)>,
}

impl Supervision {
    pub fn state(&self) -> Option<ProcessState> {
        Some(self.process.as_ref()?.as_ref().ok()?.state)
    }

    pub fn memory(&self) -> Option<Bytes> {
        self.process.as_ref()?.as_ref().ok()?.memory
    }

    pub fn activity(&self) -> Option<Activity> {
        self.report.as_ref().map(|report| report.activity)
    }

    pub fn is_working(&self) -> bool {
        self.activity() == Some(Activity::Working)
    }

    /// Our restart makes nonsense of what we knew, and of any answer that is on its way.
    pub(super) fn forget(&mut self) {
        *self = Self { asking: self.asking.map(|_| Time::default()), ..Self::default() };
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(
            [&mut self.asking, &mut self.known_at, &mut self.sampled_at].into_iter().flatten(),
        );
        jump.carry([&mut self.state_since]);
        self.memory_trend = MemoryTrend::default();
    }
}

impl Starts {
    pub fn others_within(&self, length: Duration, now: Time) -> &[Start] {
        let first = self.others.iter().position(|start| now.since(start.at) < length);
        &self.others[first.unwrap_or(self.others.len())..]
    }

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.latest.iter_mut().chain(&mut self.watched_since));
        jump.carry(self.others.iter_mut().map(|start| &mut start.at));
    }
}

impl Service {
    fn is_supervised(&self) -> bool {
        self.settings.control == Control::Supervisor
    }

    /// Whether what we know is from `time` or later. If not, it is being asked for.
    pub fn inspected_since(&mut self, time: Time, canary: &mut Canary) -> bool {
        let inspectable = self.is_supervised() || self.settings.reports;
        let known = !inspectable || self.supervision.known_at >= Some(time);
        if !known && self.supervision.asking.is_none() && !self.is_restarting() {
            self.supervision.asking = Some(canary.now);
            canary.act(Action::Inspect(self.name().clone()));
        }
        known
    }

    fn is_restarting(&self) -> bool {
        self.memory
            .restart
            .as_ref()
            .is_some_and(|restart| restart.record.result == Verdict::Running)
    }

    pub(super) fn inspect_beside_probe(&mut self, canary: &mut Canary) {
        if self.is_supervised() && canary.draws_conclusions() {
            self.supervision.sampled_at = None;
            self.inspected_since(canary.now, canary);
        }
    }

    pub(super) fn inspect_every(&self) -> Duration {
        INSPECT_EVERY.min(self.gap())
    }

    /// A report alone is read when a decision needs it, and then for as long as it holds us back.
    pub(super) fn inspect_if_due(&mut self, canary: &mut Canary) {
        let holds_back = self.supervision.activity().is_some_and(|it| it != Activity::Idle);
        let due = self.supervision.known_at.map_or(canary.now, |at| at + self.inspect_every());
        if (self.is_supervised() || holds_back) && canary.reached(due) {
            self.inspected_since(due, canary);
        }
    }

    pub fn inspected(&mut self, inspection: Inspection, canary: &mut Canary) {
        let asked = self.supervision.asking.take();
        if asked.is_none_or(|at| at == Time::default()) || self.is_restarting() {
            return;
        }
        let before = (self.supervision.state(), self.supervision.activity());
        if let Some(Ok(process)) = &inspection.process {
            self.read_process(process, canary);
        }
        self.supervision.process = inspection.process;
        self.supervision.known_at = asked;
        let uptime = self.memory.starts.latest.map(|start| canary.now.since(start));
        let report = inspection.report.filter(|report| uptime.is_none_or(|up| report.age <= up));
        self.supervision.report = report.and_then(|file| {
            Report::parse(&file.text).filter(|report| report.ttl.is_none_or(|ttl| file.age < ttl))
        });
        self.react(before, canary);
    }

    /// A change that bears on a decision is worth a probe: decisions need a new miss.
    fn react(
        &mut self,
        (state, activity): (Option<ProcessState>, Option<Activity>),
        canary: &mut Canary,
    ) {
        use ProcessState::{Changing, Running};
        let state_changed = self.supervision.state() != state;
        if state_changed {
            self.supervision.state_since = canary.now;
        }
        let went_down =
            state_changed && !matches!(self.supervision.state(), None | Some(Running | Changing));
        let freed = activity.is_some() && self.supervision.activity() != activity
            || state_changed && self.supervision.state() == Some(Running);
        for bot in &mut self.bots {
            if went_down && bot.run.length == 0 || freed && bot.is_confirmed() {
                bot.plan.add_sparingly(&bot.settings, canary.now, Purpose::Recheck);
            }
        }
        if !self.supervision.is_working() && !self.is_failing() {
            self.memory.busy_since = None;
        }

        let trouble = Trouble::CrashLoop(self.name().clone());
        match self.crash_loop(canary.now) {
            Some(_) if self.pause(canary.now).is_some() => {}
            Some((_, page)) => canary.page(trouble, page),
            None if self.memory.starts.others_within(HOUR, canary.now).is_empty() => {
                canary.pages.settle(&trouble)
            }
            None => {}
        }
        self.warn_of_memory(canary);
    }

    fn read_process(&mut self, process: &Process, canary: &mut Canary) {
        let now = canary.now;
        let started = process.uptime.map(|uptime| now - uptime);
        let known = self.memory.starts.run.clone();
        let (new_run, unseen) = match &known {
            Some((run, restarts)) => {
                let differs = !process.run.is_empty() && *run != process.run;
                (differs, process.restarts.saturating_sub(*restarts))
            }
            // The supervisor stops only at a burst of starts, so these were all about then.
            None if process.state == ProcessState::StartLimit => (true, process.restarts),
            None => (false, 0),
        };
        if new_run {
            // After a long absence, nobody can say when the starts in between were.
            let watched =
                known.is_none() || self.supervision.known_at.is_some_and(|at| now.since(at) < HOUR);
            let number = if watched { unseen.clamp(1, 10) } else { 1 };
            self.started(started.unwrap_or(now), number, process, canary);
        }
        let starts = &mut self.memory.starts;
        if new_run || known.is_none() {
            starts.run = Some((process.run.clone(), process.restarts));
            starts.latest = started.or(starts.latest);
        } else if let Some((_, restarts)) = &mut starts.run {
            *restarts = process.restarts.min(*restarts);
            // The supervisor's clock is right if ours was set while we were away.
            starts.latest = started
                .filter(|it| {
                    it.since(starts.latest.unwrap_or_default())
                        .max(starts.latest.unwrap_or_default().since(*it))
                        > MINUTE
                })
                .or(starts.latest);
        }

        if let Some(memory) = process.memory {
            self.supervision.memory_trend.add(memory, now);
        }
        if new_run || self.supervision.sampled_at.is_none_or(|at| now.since(at) >= SAMPLE_EVERY) {
            self.supervision.sampled_at = Some(now);
            canary.save(Record::Sample(Sample {
                service: self.name().clone(),
                at: now,
                uptime_ms: process
                    .uptime
                    .filter(|_| process.state == ProcessState::Running)
                    .map(millis),
                memory_bytes: process.memory,
                restarts: process.restarts,
                last_exit: process.last_exit.clone(),
            }));
        }
    }

    /// The supervisor has started it `number` times since we last looked, last at `at`.
    fn started(&mut self, at: Time, number: u32, process: &Process, canary: &mut Canary) {
        if std::mem::take(&mut self.memory.starts.expected) {
            return;
        }
        let before = self.supervision.process.as_ref().and_then(|process| process.as_ref().ok());
        let ended = before
            .filter(|it| it.state != ProcessState::Running)
            .and_then(|it| it.last_exit.clone());
        let start = Start {
            service: self.name().clone(),
            at,
            previous_run_ms: self
                .memory
                .starts
                .latest
                .map(|previous| millis(at.since(previous) / number)),
            previous_exit: process.last_exit.clone().or(ended),
        };
        canary.save(Record::Start(start.clone()));
        if self.pause(at).is_none() {
            let others = &mut self.memory.starts.others;
            others.extend(std::iter::repeat_n(start, number as usize));
            others.retain(|start| canary.now.since(start.at) < DAY);
            others.drain(..others.len().saturating_sub(MOST_STARTS));
        }
        self.begin_run(at);
        for bot in &mut self.bots {
            let recheck = (at + bot.settings.retry).max(canary.now);
            if bot.incident().is_some() || bot.answer.is_none_or(|answer| !answer.current) {
                bot.plan.add_sparingly(&bot.settings, recheck, Purpose::Recheck);
            }
        }
    }

    /// Forgets what belonged to the run that has ended.
    pub(super) fn begin_run(&mut self, at: Time) {
        let memory = &mut *self.memory;
        (memory.busy_since, memory.worn_since, memory.warned) = (None, None, Default::default());
        self.supervision.memory_trend = MemoryTrend::default();
        self.recycling = Default::default();
        self.queued_since = None;
        self.bots.iter_mut().for_each(|bot| bot.start_anew(at));
    }

    /// If it is in a crash loop: until when at the least, and the page that tells of it.
    pub fn crash_loop(&self, now: Time) -> Option<(Option<Time>, Page)> {
        let starts = self.memory.starts.others_within(HOUR, now);
        let until = starts.iter().rev().nth(CRASH_LOOP - 1).map(|start| start.at + HOUR);
        if until.is_none() && self.supervision.state() != Some(ProcessState::CrashLoop) {
            return None;
        }
        let mut text = match until {
            Some(_) => format!(
                "It was started {} in the last hour, and not by the canary.",
                count(starts.len(), "time")
            ),
            None => "Its supervisor keeps starting it, and it keeps ending.".to_owned(),
        };
        let runs = starts.iter().filter_map(|start| start.previous_run_ms);
        let runs = list(runs.map(|ms| span(Duration::from_millis(ms))), 8);
        if !runs.is_empty() {
            text += &format!(" The runs before those starts lasted {runs}.");
        }
        let process =
            self.supervision.process.iter().flatten().filter_map(|it| it.last_exit.as_ref());
        let exits = starts.iter().rev().filter_map(|start| start.previous_exit.as_ref());
        if let Some(exit) = process.chain(exits).next() {
            text += &format!(" The last one ended with {exit}.");
        }
        text += " Another restart would not help: its log should say why it ends.";
        let alert =
            Alert::new(AlertKind::CrashLoop, format!("{} is in a crash loop", self.name()), text);
        Some((until, alert.about(self.bot_names()).page(self.name())))
    }
}
