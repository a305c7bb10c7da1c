//! What a restart restarts, with the bots that live in it.

mod after_restart;
mod ageing;
mod autopsy;
mod budget;
mod decay;
mod probing;
mod recycle;
mod rescues;
mod restart;
mod restarting;
mod seeing;
mod starts;
mod supervision;
mod thrift;
mod wear;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::ageing::Ageing;
use self::budget::Budget;
pub(super) use self::recycle::Hindrances;
use self::recycle::Recycling;
use self::rescues::Rescues;
use self::restart::Restart;
use self::starts::{NewRun, Starts};
use self::supervision::Supervision;
use super::bot::Bot;
use super::clock::Jump;
use super::context::Context;
use super::memory::Kept;
use super::pages::Trouble;
use super::pin::Pinned;
use super::{
    BotName, Control, HOUR, Policy, Process, ProcessState, Purpose, Record, Renames, RestartRecord,
    ServiceName, ServiceSettings, Start, Time, Trigger,
};

/// Each event reads every service's `wake`. The large parts are boxed to keep those close together.
#[derive(Debug)]
pub(super) struct Service {
    pub settings: Arc<ServiceSettings>,
    pub bots: Vec<Bot>,
    pub memory: Box<Kept<ServiceMemory>>,
    pub supervision: Box<Supervision>,
    pub recycling: Box<Recycling>,
    /// Since when it has been due for a restart, and waits only for `fleet.spacing`.
    pub queued_since: Option<Time>,
    /// When it next needs attention, if no event concerns it first.
    pub wake: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ServiceMemory {
    #[serde(rename = "spent")]
    pub budget: Budget,
    pub rescues: Rescues,
    /// The restart that is running, or being verified.
    pub restart: Option<Box<Restart>>,
    /// The last restart, if nobody could tell whether it helped.
    unverified: Option<Box<RestartRecord>>,
    pub starts: Starts,
    pub ageing: Ageing,
    /// When work first put off a probe or a restart. `max_busy` runs from it.
    pub busy_since: Option<Time>,
    /// When a trial restart showed that restarts mend what the fleet has.
    pub waived_at: Option<Time>,
    healthy_since: Option<Time>,
    warned: decay::Warned,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Pinned>,
}

pub(super) fn memory_key(name: &ServiceName) -> String {
    format!("service/{name}")
}

/// The shortest gap in the schedules: the pace at which the owner wants their service watched.
fn gap(bots: &[Bot]) -> Duration {
    bots.iter().map(|bot| bot.settings.schedule.gap()).min().unwrap_or(HOUR)
}

impl Service {
    pub fn new(settings: Arc<ServiceSettings>, saved: &mut BTreeMap<String, String>) -> Self {
        Self {
            memory: Box::new(Kept::claim(saved, &memory_key(&settings.name))),
            settings,
            bots: Vec::new(),
            supervision: Box::default(),
            recycling: Box::default(),
            queued_since: None,
            wake: None,
        }
    }

    pub fn name(&self) -> &ServiceName {
        &self.settings.name
    }

    /// What to call it in a sentence. A webhook or a command has no name that people know it by.
    pub fn label(&self) -> String {
        match self.settings.control {
            Control::Supervisor => self.name().to_string(),
            Control::Restart | Control::None => {
                self.ailing().first().map(ToString::to_string).unwrap_or_default()
                    + if self.bots.len() > 1 { "'s service" } else { "" }
            }
        }
    }

    /// The bots that fail, or all of them if none does.
    pub fn ailing(&self) -> Vec<&BotName> {
        let missed = |bot: &Bot| bot.last().is_some_and(|last| last.record.outcome.is_miss());
        let failing = self.bots.iter().filter(|bot| bot.incident().is_some() || missed(bot));
        let names: Vec<_> = failing.map(Bot::name).collect();
        if names.is_empty() { self.bot_names().collect() } else { names }
    }

    pub fn policy(&self) -> &Policy {
        &self.settings.policy
    }

    pub fn bot_names(&self) -> impl Iterator<Item = &BotName> {
        self.bots.iter().map(Bot::name)
    }

    /// Something has happened to it: look at it in this step.
    pub fn touch(&mut self) -> &mut Self {
        self.wake = Some(Time::default());
        self
    }

    pub fn is_failing(&self) -> bool {
        self.bots.iter().any(|bot| bot.failing_since().is_some())
    }

    /// Whether its restarter is at work.
    pub fn is_restarting(&self) -> bool {
        self.memory.restart.as_ref().is_some_and(|restart| restart.is_running())
    }

    /// Of the restart that is running, or being verified.
    pub fn trigger(&self) -> Option<Trigger> {
        self.memory.restart.as_ref().map(|restart| restart.record().trigger)
    }

    /// Forgets what belonged to the run that ended at `at`.
    fn begin_run(&mut self, at: Time) {
        let memory = &mut **self.memory;
        (memory.busy_since, memory.warned) = (None, Default::default());
        memory.ageing.begin_run();
        (self.supervision.memory_trend, self.supervision.evidence) = Default::default();
        self.supervision.first_answer = None;
        *self.recycling = Recycling::default();
        self.queued_since = None;
        self.bots.iter_mut().for_each(|bot| bot.start_anew(at));
    }

    /// Brings the starts up to date with `process`, and returns whether a new run has begun.
    fn follow_starts(&mut self, process: &Process, watched: bool, cx: &mut Context) -> bool {
        let run = self.memory.starts.follow(process, watched, cx.now);
        if self.memory.restart.is_none() {
            self.memory.starts.expect_ours(false);
        }
        let Some(run) = run else { return false };
        let NewRun::Other { at, number, previous_run_ms } = run else {
            if let Some(restart) = &mut self.memory.restart {
                restart.took_place(&mut self.bots, self.settings.policy.grace, cx);
            }
            return true;
        };
        let ended = self.supervision.process().filter(|it| it.state != ProcessState::Running);
        let previous_exit = process.last_exit.clone().or_else(|| ended?.last_exit.clone());
        let start = Start { service: self.name().clone(), at, previous_run_ms, previous_exit };
        cx.save(Record::Start(start.clone()));
        if !self.is_paused(at) {
            self.memory.starts.add_others(start, number, cx.now);
        }
        self.begin_run(at);
        for bot in self.bots.iter_mut().filter(|bot| bot.current_answer().is_none()) {
            let recheck = cx.now.max(at + bot.settings.retry);
            bot.plan.add_sparingly(&bot.settings, recheck, Purpose::Recheck);
        }
        true
    }

    fn page_if_crash_looping(&mut self, cx: &mut Context) {
        let process = self.supervision.process();
        self.memory.starts.page_if_crash_looping(&self.settings, &self.bots, process, cx);
    }

    fn warn_of_memory(&mut self, cx: &mut Context) {
        let Some(memory) = self.supervision.memory() else { return };
        let (label, trend) = (self.label(), &self.supervision.memory_trend);
        self.memory.warned.warn_of_memory(&label, &self.settings, &self.bots, (memory, trend), cx);
    }

    pub fn gap(&self) -> Duration {
        gap(&self.bots)
    }

    /// How long its bots must go on answering for a restart to have lasted: an hour, or less for a
    /// service that is both probed and restarted at a quicker pace.
    fn lasting(&self) -> Duration {
        self.gap().saturating_mul(2).max(self.policy().backoff.saturating_mul(6)).min(HOUR)
    }

    /// Whether any of its bots is paused at `time`. A restart would disturb them all.
    fn is_paused(&self, time: Time) -> bool {
        self.bots.iter().any(|bot| bot.pause(time).is_some())
    }

    /// Does all that is due.
    pub fn advance(&mut self, cx: &mut Context) {
        self.memory.restart.iter_mut().for_each(|restart| restart.note_answers(&self.bots));
        for index in 0..self.bots.len() {
            while self.advance_bot(index, cx) {}
        }
        if !cx.draws_conclusions() {
            return;
        }
        self.memory.starts.watch(cx.now);
        let answers = self.bots.iter().filter_map(Bot::current_answer).map(|answer| answer.at);
        self.supervision.first_answer = self.supervision.first_answer.or(answers.min());
        self.follow_answers(cx);
        self.note_habits();
        self.confirm_by_looking(cx);
        self.tend_cures(cx);
        let (restart, grace) = (self.memory.restart.as_ref(), self.policy().grace);
        if let Some((verdict, detail)) = restart.and_then(|it| it.verdict(&self.bots, grace, cx)) {
            self.judge_restart(verdict, detail, cx);
        }
        self.note_health(cx);
        if let Some(incident) = self.memory.rescues.relapse(&self.bots) {
            let lasting = self.lasting();
            let page = self.memory.rescues.page(incident, lasting).page(self.name());
            cx.call(Some(Trouble::Relapse(self.name().clone())), page);
        }
        self.memory.warned.warn_of_slowing(&self.settings.policy, &self.bots, cx);
        self.look_after_a_probe(cx);
        self.inspect_if_due(cx);
    }

    /// Once all its bots are well, the trouble is over, and once that has lasted so is the backoff.
    fn note_health(&mut self, cx: &mut Context) {
        let proven = || self.bots.iter().filter(|bot| bot.is_proven());
        if self.memory.restart.is_some() || proven().any(|bot| bot.incident().is_some()) {
            self.memory.healthy_since = None;
            return;
        }
        let answers = proven().filter_map(Bot::current_answer);
        let Some(answered_at) = answers.map(|answer| answer.at).max() else { return };
        if proven().any(|bot| !bot.run.is_empty()) {
            return;
        }
        cx.settle(&Trouble::Restarts(self.name().clone()));
        self.queued_since = None;
        self.note_life(answered_at, cx.now);
        let working = self.work().is_some();
        let bloated = matches!(self.past_its_limit(cx.now), Some((Trigger::Memory, _)));
        let lasting = self.lasting();
        let memory = &mut **self.memory;
        (memory.waived_at, memory.unverified) = (None, None);
        memory.busy_since.take_if(|since| !working || answered_at > *since);
        // Time past `max_memory` is no health, or a limit set too low would recycle it all day.
        memory.healthy_since = memory.healthy_since.or(Some(answered_at)).filter(|_| !bloated);
        let since = memory.healthy_since.unwrap_or(answered_at);
        let has_lasted = answered_at.since(since) >= lasting;
        memory.budget.recovered(has_lasted);
        if has_lasted && memory.rescues.is_told() {
            cx.settle(&Trouble::Relapse(self.settings.name.clone()));
        }
        memory.rescues.recovered(has_lasted);
        // On a sparse schedule, a bot that was well for a day looks like one that hung at once. One
        // probe tells them apart, before anybody is woken.
        if memory.rescues.are_untold() && self.gap() > lasting && since + lasting > cx.now {
            let probed = self.bots.iter_mut().find(|bot| bot.can_vouch());
            probed.into_iter().for_each(|bot| bot.plan.add(since + lasting, Purpose::Recheck));
        }
    }

    /// Its bots whose fate says something of the fleet's.
    pub fn jurors(&self, now: Time) -> impl Iterator<Item = &Bot> {
        let stopped = matches!(
            self.supervision.state(),
            Some(ProcessState::Stopped | ProcessState::Misconfigured)
        );
        let counts =
            move |bot: &&Bot| bot.is_proven() && bot.is_on_duty(now) && bot.pause(now).is_none();
        self.bots.iter().filter(move |_| !stopped).filter(counts)
    }

    pub fn rename_records(&mut self, renames: &Renames) {
        self.memory.restart.iter_mut().for_each(|restart| restart.rename(renames));
        self.memory.unverified.iter_mut().for_each(|record| renames.restart(record));
    }

    pub fn rename(&mut self, renames: &Renames) {
        self.rename_records(renames);
        if let Some(name) = renames.services.get(self.name()) {
            Arc::make_mut(&mut self.settings).name = name.clone();
            // It is asked by another way now, and no answer to the old name will reach it.
            *self.supervision = Supervision::default();
            self.memory.save_again();
        }
        self.bots.iter_mut().for_each(|bot| bot.rename(renames));
    }

    pub fn save(&mut self, cx: &mut Context) {
        self.bots.iter_mut().for_each(|bot| bot.save(cx));
        if let Some(record) = self.memory.change(|| memory_key(&self.settings.name)) {
            cx.save(record);
        }
    }

    pub fn shift(&mut self, jump: Jump, now: Time) {
        let memory = &mut **self.memory;
        let times = [&mut memory.busy_since, &mut memory.waived_at, &mut memory.healthy_since];
        jump.carry(times.into_iter().flatten().chain(&mut self.queued_since));
        memory.budget.shift(jump);
        memory.starts.shift(jump);
        memory.restart.iter_mut().for_each(|restart| restart.shift(jump));
        self.supervision.shift(jump, now);
        *self.recycling = Recycling::default();
        self.bots.iter_mut().for_each(|bot| bot.shift(jump, now));
    }
}
