//! What the supervisor says of a service, and when it is looked at.

use std::time::Duration;

use super::Service;
use crate::clock::Jump;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::pages::{Page, Trouble};
use crate::trend::MemoryTrend;
use crate::{
    Action, Activity, Alert, AlertKind, Bytes, Control, HOUR, Inspection, MINUTE, Process,
    ProcessState, Purpose, Recognition, Record, Sample, Time, Unreachable, millis,
};

/// Between probes, a supervisor is asked this often, and its answer is stored every fifth time.
const INSPECT_EVERY: Duration = MINUTE;
/// After a restart, an agent that tells when it is online is looked at this often until it is probed.
const INSPECT_WHILE_STARTING: Duration = Duration::from_secs(2);
const SAMPLE_EVERY: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub(crate) struct Supervision {
    pub evidence: Evidence,
    /// When a bot of the present run was first seen to answer.
    pub first_answer: Option<Time>,
    /// Since when the process has been in its present state, or out of reach, as far as we saw.
    pub state_since: Time,
    pub memory_trend: MemoryTrend,
    pub recognition: Recognition,
    /// When the look was asked for that first showed the present candidate for the pin.
    pub candidate_since: Time,
    /// Whether its agent has recorded, in this run or an earlier one, if it is connected.
    tells_when_online: bool,
    supervisor: Option<Result<Process, Unreachable>>,
    asking: Asking,
    /// When the latest inspection that has come back was asked for.
    known_at: Option<Time>,
    sampled_at: Option<Time>,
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

    pub fn is_online(&self) -> Option<bool> {
        self.evidence.records()?.is_online
    }

    pub fn memory(&self) -> Option<Bytes> {
        self.process()?.memory
    }

    pub fn is_known_since(&self, time: Time) -> bool {
        self.known_at >= Some(time)
    }

    /// Our restart makes nonsense of what we knew.
    pub(super) fn forget(&mut self) {
        let asking = if self.asking == Asking::No { Asking::No } else { Asking::InVain };
        *self = Self { asking, tells_when_online: self.tells_when_online, ..Self::default() };
    }

    pub(super) fn shift(&mut self, jump: Jump, now: Time) {
        self.evidence.shift(jump, now);
        if let Asking::Since(at) = &mut self.asking {
            jump.carry([at]);
        }
        jump.carry(self.known_at.iter_mut().chain(&mut self.sampled_at));
        jump.carry(self.first_answer.iter_mut().chain([&mut self.state_since]));
        jump.carry([&mut self.candidate_since]);
        self.memory_trend = MemoryTrend::default();
    }
}

impl Service {
    pub(super) fn has_process(&self) -> bool {
        self.settings.control == Control::Supervisor || self.settings.has_processes
    }

    /// Whether what we know is from `time` or later. If not, it is being asked for.
    pub fn inspected_since(&mut self, time: Time, cx: &mut Context) -> bool {
        let inspectable = self.has_process() || self.settings.reports;
        let known = !inspectable || self.supervision.known_at >= Some(time);
        if !known && self.supervision.asking == Asking::No && !self.is_restarting() {
            self.supervision.asking = Asking::Since(cx.now);
            cx.act(Action::Inspect { service: self.name().clone() });
        }
        known
    }

    pub(super) fn inspect_beside_probe(&mut self, cx: &mut Context) {
        if self.has_process() && cx.draws_conclusions() {
            self.supervision.sampled_at = None;
            self.inspected_since(cx.now, cx);
        }
    }

    pub fn inspect_every(&self) -> Duration {
        INSPECT_EVERY.min(self.gap())
    }

    /// A report alone is read when a decision needs it, and then for as long as it holds us back.
    pub(super) fn inspect_if_due(&mut self, cx: &mut Context) {
        let holds_back =
            self.supervision.evidence.report.iter().any(|(it, _)| it.activity != Activity::Idle);
        let is_starting = self.supervision.tells_when_online
            && self.memory.restart.as_ref().is_some_and(|it| it.awaits_first_probe(&self.bots));
        let pace =
            self.inspect_every().min(if is_starting { INSPECT_WHILE_STARTING } else { MINUTE });
        let due = self.supervision.known_at.map_or(cx.now, |at| at + pace);
        if (self.has_process() || holds_back) && cx.reached(due) {
            self.inspected_since(due, cx);
        }
    }

    pub fn inspected(&mut self, inspection: Inspection, cx: &mut Context) {
        let Asking::Since(asked) = std::mem::take(&mut self.supervision.asking) else { return };
        if self.is_restarting() {
            return;
        }
        let (state, before) = (self.supervision.state(), self.insights());
        let is_first = self.supervision.known_at.is_none();
        if let Some(Ok(process)) = &inspection.process {
            self.sample(process, cx);
        }
        let (run_began, quiet) = (self.memory.starts.earliest_date(), self.policy().quiet);
        let found = (inspection.inside, inspection.report);
        self.supervision.evidence.take(found, run_began, quiet, cx.now);
        (self.supervision.supervisor, self.supervision.known_at) =
            (inspection.process, Some(asked));

        self.supervision.tells_when_online |= self.supervision.is_online().is_some();
        let new_state = Some(self.supervision.state()).filter(|new| *new != state);
        if new_state.is_some() || is_first {
            self.supervision.state_since = cx.now;
        }
        self.recognise(inspection.recognition, asked, cx);
        self.probe_after_new_state(new_state.flatten(), cx.now);
        self.probe_after_change(&before, cx.now);
        self.page_if_crash_looping(cx);
        self.warn_if_out_of_reach(cx);
        self.warn_of_memory(cx);
        self.count_costs(cx);
    }

    /// A change that bears on a decision is worth a probe, since decisions need a new miss.
    fn probe_after_new_state(&mut self, new_state: Option<ProcessState>, now: Time) {
        use ProcessState::{Changing, Running};
        let went_down = !matches!(new_state, None | Some(Running | Changing));
        let may_be_freed = new_state == Some(Running);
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
            return cx.settle(&trouble);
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
