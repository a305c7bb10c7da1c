//! What the supervisor and `report_file` say of a service, and when they are asked.

use std::ops::Range;
use std::time::Duration;

use super::Service;
use crate::clock::Jump;
use crate::context::Context;
use crate::pages::{Page, Trouble};
use crate::trend::MemoryTrend;
use crate::{
    Action, Activity, Alert, AlertKind, Bytes, Control, HOUR, Inspection, MINUTE, Process,
    ProcessState, Purpose, Record, Report, ReportFile, Sample, Time, Unreachable, millis,
};

/// Between probes, a supervisor is asked this often, and its answer is stored every fifth time.
const INSPECT_EVERY: Duration = MINUTE;
const SAMPLE_EVERY: Duration = Duration::from_mins(5);
/// The most sleeps that are taken off the age of one report.
const MOST_SLEEPS: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Supervision {
    /// `None` if there is none, or it is too old to count.
    pub report: Option<Report>,
    pub report_written: Time,
    /// When it wrote a `working` that has since outlived its `ttl`: its last sign of work.
    pub lapsed: Option<Time>,
    /// Since when the process has been in its present state, or out of reach, as far as we saw.
    pub state_since: Time,
    pub memory_trend: MemoryTrend,
    supervisor: Option<Result<Process, Unreachable>>,
    asking: Asking,
    /// When the latest inspection that has come back was asked for.
    known_at: Option<Time>,
    sampled_at: Option<Time>,
    /// Where the clock leapt forward, as it does when the machine sleeps.
    sleeps: Vec<Range<Time>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Asking {
    #[default]
    No,
    Since(Time),
    /// The answer that is on its way may describe the run that we have just ended.
    InVain,
}

impl Supervision {
    pub fn process(&self) -> Option<&Process> {
        self.supervisor.as_ref()?.as_ref().ok()
    }

    pub fn unreachable(&self) -> Option<&Unreachable> {
        self.supervisor.as_ref()?.as_ref().err()
    }

    pub fn state(&self) -> Option<ProcessState> {
        Some(self.process()?.state)
    }

    pub fn memory(&self) -> Option<Bytes> {
        self.process()?.memory
    }

    pub fn activity(&self) -> Option<Activity> {
        self.report.as_ref().map(|report| report.activity)
    }

    pub fn is_working(&self) -> bool {
        self.activity() == Some(Activity::Working)
    }

    /// Our restart makes nonsense of what we knew.
    pub(super) fn forget(&mut self) {
        let asking = if self.asking == Asking::No { Asking::No } else { Asking::InVain };
        *self = Self { asking, ..Self::default() };
    }

    /// An agent that slept with the machine could not renew its report, so that time does not count.
    fn age_awake(&self, file: &ReportFile, now: Time) -> Duration {
        let later = self.sleeps.iter().filter(|sleep| now - file.age <= sleep.start);
        later.fold(file.age, |age, sleep| age.saturating_sub(sleep.end.since(sleep.start)))
    }

    pub(super) fn shift(&mut self, jump: Jump, now: Time) {
        if jump.is_forward() {
            self.sleeps.push(now - jump.size()..now);
            self.sleeps.drain(..self.sleeps.len().saturating_sub(MOST_SLEEPS));
        } else {
            self.sleeps.retain(|sleep| sleep.end <= now);
        }
        if let Asking::Since(at) = &mut self.asking {
            jump.carry([at]);
        }
        jump.carry(self.known_at.iter_mut().chain(&mut self.sampled_at).chain(&mut self.lapsed));
        jump.carry([&mut self.state_since]);
        self.memory_trend = MemoryTrend::default();
    }
}

impl Service {
    fn is_supervised(&self) -> bool {
        self.settings.control == Control::Supervisor
    }

    /// Whether what we know is from `time` or later. If not, it is being asked for.
    pub fn inspected_since(&mut self, time: Time, cx: &mut Context) -> bool {
        let inspectable = self.is_supervised() || self.settings.reports;
        let known = !inspectable || self.supervision.known_at >= Some(time);
        if !known && self.supervision.asking == Asking::No && !self.is_restarting() {
            self.supervision.asking = Asking::Since(cx.now);
            cx.act(Action::Inspect { service: self.name().clone(), thorough: self.is_failing() });
        }
        known
    }

    pub(super) fn inspect_beside_probe(&mut self, cx: &mut Context) {
        if self.is_supervised() && cx.draws_conclusions() {
            self.supervision.sampled_at = None;
            self.inspected_since(cx.now, cx);
        }
    }

    pub(super) fn inspect_every(&self) -> Duration {
        INSPECT_EVERY.min(self.gap())
    }

    /// A report alone is read when a decision needs it, and then for as long as it holds us back.
    pub(super) fn inspect_if_due(&mut self, cx: &mut Context) {
        let holds_back = self.supervision.activity().is_some_and(|it| it != Activity::Idle);
        let due = self.supervision.known_at.map_or(cx.now, |at| at + self.inspect_every());
        if (self.is_supervised() || holds_back) && cx.reached(due) {
            self.inspected_since(due, cx);
        }
    }

    pub fn inspected(&mut self, inspection: Inspection, cx: &mut Context) {
        let Asking::Since(asked) = std::mem::take(&mut self.supervision.asking) else { return };
        if self.is_restarting() {
            return;
        }
        let (state, activity) = (self.supervision.state(), self.supervision.activity());
        let is_first = self.supervision.known_at.is_none();
        if let Some(Ok(process)) = &inspection.process {
            self.sample(process, cx);
        }
        self.read_report(inspection.report, cx.now);
        (self.supervision.supervisor, self.supervision.known_at) =
            (inspection.process, Some(asked));

        let new_state = Some(self.supervision.state()).filter(|new| *new != state);
        if new_state.is_some() || is_first {
            self.supervision.state_since = cx.now;
        }
        let report_changed = activity.is_some() && self.supervision.activity() != activity;
        self.recheck_after(new_state.flatten(), report_changed, cx.now);
        // Time spent waiting for a person or a quota is not work, and uses up none of `max_busy`.
        let blocked =
            matches!(self.supervision.activity(), Some(Activity::Waiting | Activity::Failing(_)));
        if blocked || !self.supervision.is_working() && !self.is_failing() {
            self.memory.busy_since = None;
        }
        self.page_if_crash_looping(cx);
        self.warn_if_out_of_reach(cx);
        self.warn_of_memory(cx);
    }

    /// A report counts unless an earlier run wrote it, or it has outlived its own `ttl`.
    /// A `working` that lapses is what a hang in mid-task looks like, so it is worth a probe.
    fn read_report(&mut self, file: Option<ReportFile>, now: Time) {
        let start = self.memory.starts.earliest_date();
        let file = file.filter(|file| start.is_none_or(|start| file.age <= now.since(start)));
        self.supervision.report_written = file.as_ref().map_or(now, |file| now - file.age);
        let (report, lapsed) = match file.and_then(|file| {
            Some((Report::parse(&file.text)?, self.supervision.age_awake(&file, now)))
        }) {
            Some((report, age)) if report.ttl.is_none_or(|ttl| age < ttl) => (Some(report), None),
            Some((report, age)) if report.activity == Activity::Working => (None, Some(now - age)),
            _ => (None, None),
        };
        if lapsed.is_some() && self.supervision.is_working() {
            for bot in self.bots.iter_mut().filter(|bot| bot.run.is_empty()) {
                bot.plan.add_sparingly(&bot.settings, now, Purpose::Recheck);
            }
        }
        (self.supervision.report, self.supervision.lapsed) = (report, lapsed);
    }

    /// A change that bears on a decision is worth a probe, since decisions need a new miss.
    fn recheck_after(&mut self, new_state: Option<ProcessState>, report_changed: bool, now: Time) {
        use ProcessState::{Changing, Running};
        let went_down = !matches!(new_state, None | Some(Running | Changing));
        let may_be_freed = report_changed || new_state == Some(Running);
        for bot in &mut self.bots {
            if went_down && bot.run.is_empty() || may_be_freed && bot.is_confirmed() {
                bot.plan.add_sparingly(&bot.settings, now, Purpose::Recheck);
            }
        }
    }

    /// While its bots answer, this wakes nobody. But it should not first come out in an outage.
    fn warn_if_out_of_reach(&self, cx: &mut Context) {
        let trouble = Trouble::OutOfReach(self.name().clone());
        let Some(Unreachable { what, reason }) = self.supervision.unreachable() else {
            return cx.pages.settle(&trouble);
        };
        let lasts = cx.now.since(self.supervision.state_since) >= self.policy().timeout;
        if lasts && self.bots.iter().all(|bot| bot.current_answer().is_some()) {
            let text = "Its bots answer, but none could be restarted if it stopped. \
                        `botcanary doctor` says how to mend that.";
            let alert =
                Alert::new(AlertKind::Unreachable, format!("{what} cannot be reached"), text);
            let alert = alert.about(self.bot_names()).quoting(Some(reason));
            cx.page(trouble, Page { topic: format!("notice {what}"), alert });
        }
    }

    fn sample(&mut self, process: &Process, cx: &mut Context) {
        let now = cx.now;
        let watched = self.supervision.known_at.is_some_and(|at| now.since(at) < HOUR);
        let new_run = self.follow_starts(process, watched, cx);
        if let Some(memory) = process.memory {
            self.supervision.memory_trend.add(memory, now);
        }
        if new_run || self.supervision.sampled_at.is_none_or(|at| now.since(at) >= SAMPLE_EVERY) {
            self.supervision.sampled_at = Some(now);
            let uptime = process.uptime.filter(|_| process.state == ProcessState::Running);
            cx.save(Record::Sample(Sample {
                service: self.name().clone(),
                at: now,
                uptime_ms: uptime.map(millis),
                memory_bytes: process.memory,
                restarts: process.restarts,
                last_exit: process.last_exit.clone(),
            }));
        }
    }
}
