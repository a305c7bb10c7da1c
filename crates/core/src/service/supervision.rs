//! What the supervisor says of a service, and when it is looked at.

use std::time::Duration;

use super::Service;
use super::exit::Ended;
use super::jobs::Behind;
use super::trend::MemoryTrend;
use crate::base::{Bytes, HOUR, Instant, MINUTE, RequestId, millis};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{
    Action, Alert, AlertKind, Control, Inspection, Process, ProcessState, Recognition, Record,
    Reply, Sample, Unreachable,
};
use crate::inside::{Activity, Evidence};
use crate::page::{Page, ServiceTrouble, Topic};

/// Between probes, a supervisor is asked this often, and its answer is stored every fifth time.
const INSPECT_EVERY: Duration = MINUTE;
const SAMPLE_EVERY: Duration = Duration::from_mins(5);
/// After a restart, an agent that tells when it is online is looked at this often until it is probed.
const INSPECT_WHILE_STARTING: Duration = Duration::from_secs(2);
/// Any other service is looked at this often then, in case it exits as it starts.
const INSPECT_FOR_AN_EXIT: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(crate) struct Supervision {
    pub evidence: Evidence,
    /// When a bot of the present run was first seen to answer.
    pub(super) first_answer: Option<Instant>,
    /// Since when the process has been in its present state, or out of reach, as far as we saw.
    pub state_since: Instant,
    pub(super) memory_trend: MemoryTrend,
    pub(super) behind: Behind,
    pub recognition: Recognition,
    pub(super) ending: Option<Ended>,
    /// When the latest look that could read its config was asked for.
    pub(super) config_seen_at: Option<Instant>,
    /// When the bots were first seen to have answered under the version on disk.
    pub(super) config_answered_at: Option<Instant>,
    /// Since when each look has found its config in the middle of a change.
    pub config_unsettled_since: Option<Instant>,
    /// When the look was asked for that first showed the present candidate for the pin.
    pub(super) candidate_since: Instant,
    /// Whether its agent has recorded, in this run or an earlier one, if it is connected.
    tells_when_online: bool,
    supervisor: Option<Result<Process, Unreachable>>,
    asking: Asking,
    /// When the latest inspection that has come back was asked for.
    known_at: Option<Instant>,
    sampled_at: Option<Instant>,
    /// The people who wait for a look, and since when.
    onlookers: Vec<(RequestId, Instant)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Asking {
    #[default]
    No,
    Since(Instant),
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

    pub fn is_known_since(&self, time: Instant) -> bool {
        self.known_at >= Some(time)
    }

    /// Our restart makes nonsense of what we knew.
    pub(super) fn forget(&mut self) {
        let asking = if self.asking == Asking::No { Asking::No } else { Asking::InVain };
        let (tells_when_online, config_seen_at) = (self.tells_when_online, self.config_seen_at);
        let onlookers = std::mem::take(&mut self.onlookers);
        *self = Self { asking, onlookers, tells_when_online, config_seen_at, ..Self::default() };
    }

    pub(super) fn begin_run(&mut self) {
        self.memory_trend = MemoryTrend::default();
        self.evidence = Evidence::default();
        self.behind.clear();
        self.first_answer = None;
        self.ending = None;
        self.config_answered_at = None;
    }
}

impl Service {
    pub(super) fn has_process(&self) -> bool {
        self.settings.control == Control::Supervisor || self.settings.has_processes
    }

    pub(super) fn note_first_answer(&mut self) {
        let answers = self.bots.iter().filter_map(Bot::current_answer).map(|answer| answer.at);
        self.supervision.first_answer = self.supervision.first_answer.or(answers.min());
    }

    /// Whether what we know is from `time` or later. If not, it is being asked for.
    pub fn inspected_since(&mut self, time: Instant, canary: &mut Canary) -> bool {
        let is_inspectable =
            self.has_process() || self.settings.reports || self.settings.lists_configs;
        let is_known = !is_inspectable || self.supervision.is_known_since(time);
        if !is_known && self.supervision.asking == Asking::No && !self.is_restarting() {
            self.supervision.asking = Asking::Since(canary.now());
            canary.act(Action::Inspect { service: self.name().clone() });
        }
        is_known
    }

    /// A person is about to act on what is known of it, and may have edited its config a moment ago.
    pub fn look_for(&mut self, request: RequestId, now: Instant) {
        self.supervision.onlookers.push((request, now));
    }

    pub(super) fn reply_to_onlookers(&mut self, canary: &mut Canary) {
        for (request, since) in std::mem::take(&mut self.supervision.onlookers) {
            if self.is_restarting() || self.inspected_since(since, canary) {
                canary.reply(request, Reply::Looked);
            } else {
                self.supervision.onlookers.push((request, since));
            }
        }
    }

    pub(super) fn inspect_beside_probe(&mut self, canary: &mut Canary) {
        if self.has_process() && canary.draws_conclusions() {
            self.supervision.sampled_at = None;
            self.inspected_since(canary.now(), canary);
        }
    }

    pub(super) fn inspect_every(&self) -> Duration {
        INSPECT_EVERY.min(self.gap())
    }

    /// A report alone is read when a decision needs it, and then for as long as it holds us back.
    pub(super) fn inspect_if_due(&mut self, canary: &mut Canary) {
        // On a fast schedule each look comes with a probe, whose cost is not yet in the records.
        if self.gap() <= INSPECT_EVERY
            && self.supervision.evidence.records().is_some()
            && let Some(due) = self.bots.iter().filter_map(Bot::cost_is_due).max()
            && canary.reached(due)
        {
            self.inspected_since(due, canary);
        }
        let holds_back =
            self.supervision.evidence.report().is_some_and(|it| it.activity != Activity::Idle);
        let is_starting = self.latest_restart().is_some_and(|it| it.awaits_first_probe(&self.bots));
        let pace = self.gap().min(match is_starting {
            true if self.supervision.tells_when_online => INSPECT_WHILE_STARTING,
            true => INSPECT_FOR_AN_EXIT,
            false => INSPECT_EVERY,
        });
        let due = self.supervision.known_at.map_or(canary.now(), |at| at + pace);
        if (self.has_process() || self.settings.lists_configs || holds_back) && canary.reached(due)
        {
            self.inspected_since(due, canary);
        }
    }

    pub fn inspected(&mut self, inspection: Inspection, canary: &mut Canary) {
        let Asking::Since(asked) = std::mem::take(&mut self.supervision.asking) else { return };
        if self.is_restarting() {
            return;
        }
        let (now, state, before) = (canary.now(), self.supervision.state(), self.agent_states());
        let is_first = self.supervision.known_at.is_none();
        if let Some(Ok(process)) = &inspection.process {
            self.sample(process, canary);
        }
        let (run_began, quiet) =
            (self.stored.starts.earliest_date(canary.clock()), self.policy().quiet);
        let supervision = &mut *self.supervision;
        supervision.evidence.take(
            inspection.inside,
            inspection.report,
            run_began,
            quiet,
            canary.timekeeper(),
        );
        supervision.supervisor = inspection.process;
        supervision.known_at = Some(asked);
        supervision.tells_when_online |= supervision.is_online().is_some();
        let has_changed = supervision.state() != state;
        if has_changed || is_first {
            supervision.state_since = now;
        }
        let recognition = self.unless_a_stranger(inspection.recognition, inspection.accounts);
        self.recognise(recognition, asked, canary);
        if has_changed {
            self.probe_after_new_state(now);
        }
        self.probe_after_change(&before, now);
        self.note_requests(now);
        self.see_config(inspection.config, asked, canary);
        self.see_ending(inspection.ending, now);
        self.page_if_crash_looping(canary);
        self.warn_if_out_of_reach(canary);
        self.warn_of_memory(canary);
        self.watch_jobs(canary);
        self.note_costs(asked, canary);
    }

    /// A change that bears on a decision is worth a probe, since decisions need a new miss.
    fn probe_after_new_state(&mut self, now: Instant) {
        for bot in &mut self.bots {
            let is_worth_it = match self.supervision.state() {
                None | Some(ProcessState::Changing) => false,
                Some(ProcessState::Running) => bot.is_confirmed(),
                Some(_) => bot.misses().is_empty(),
            };
            if is_worth_it {
                bot.recheck(now);
            }
        }
    }

    /// While its bots answer, this wakes nobody. But it should not first come out in an outage.
    fn warn_if_out_of_reach(&self, canary: &mut Canary) {
        let trouble = self.trouble(ServiceTrouble::OutOfReach);
        let Some(Unreachable { what, reason }) = self.supervision.unreachable() else {
            return canary.end_trouble(&trouble);
        };
        let lasts = canary.now().since(self.supervision.state_since) >= self.policy().timeout;
        if lasts && self.bots.iter().all(|bot| bot.current_answer().is_some()) {
            let text = "Its bots answer, but none could be restarted if it stopped. \
                        `botcanary doctor` says how to mend that.";
            let alert =
                Alert::new(AlertKind::Unreachable, format!("{what} cannot be reached"), text);
            let alert = alert.about(self.bot_names()).quoting(Some(reason));
            canary.page(trouble, Page::new(alert, Topic::Named(what.clone())));
        }
    }

    fn note_costs(&mut self, asked: Instant, canary: &mut Canary) {
        let Some(records) = self.supervision.evidence.fresh_records() else { return };
        let is_calm = self.stored.restart.is_none()
            && canary.observing().is_none()
            && canary.store_fault().is_none();
        for used in &records.probes {
            let is_it = |bot: &&mut Bot| {
                (bot.settings().user, bot.settings().channel) == (used.bot, used.channel)
            };
            if let Some(bot) = self.bots.iter_mut().find(is_it) {
                bot.note_cost(used, asked, is_calm, canary);
            }
        }
    }

    fn sample(&mut self, process: &Process, canary: &mut Canary) {
        let now = canary.now();
        let watched = self.supervision.known_at.is_some_and(|at| now.since(at) < HOUR);
        let is_new_run = self.follow_starts(process, watched, canary);
        if let Some(memory) = process.memory {
            self.supervision.memory_trend.add(memory, now);
        }
        if is_new_run || self.supervision.sampled_at.is_none_or(|at| now.since(at) >= SAMPLE_EVERY)
        {
            self.supervision.sampled_at = Some(now);
            let uptime = if process.state == ProcessState::Running { process.uptime } else { None };
            canary.save(Record::Sample(Sample {
                service: self.name().clone(),
                at: canary.clock().wall(),
                uptime_ms: uptime.map(millis),
                memory_bytes: process.memory,
                restarts: process.restarts,
                last_exit: process.last_exit.clone(),
            }));
        }
    }
}
