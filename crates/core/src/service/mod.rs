//! What a restart restarts, with the bots that live in it.

mod budget;
mod crash_loop;
mod decay;
mod probing;
mod records;
mod recycle;
mod relapse;
mod restart;
mod starts;
mod supervision;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::budget::Budget;
use self::recycle::Recycling;
use self::relapse::Rescues;
use self::restart::Restart;
use self::starts::Starts;
use self::supervision::Supervision;
use super::bot::Bot;
use super::context::Context;
use super::link::Jump;
use super::memory::Kept;
use super::pages::Trouble;
use super::{
    BotName, Control, HOUR, Policy, RestartRecord, ServiceName, ServiceSettings, Time, Trigger,
    Verdict,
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
    /// When work first put off a probe or a restart. `max_busy` runs from it.
    pub busy_since: Option<Time>,
    /// When a trial restart showed that restarts mend what the fleet has.
    pub waived_at: Option<Time>,
    healthy_since: Option<Time>,
    warned: decay::Warned,
}

pub(super) fn memory_key(name: &ServiceName) -> String {
    format!("service/{name}")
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
                self.bots.first().map(|bot| bot.name().to_string()).unwrap_or_default()
                    + if self.bots.len() > 1 { "'s service" } else { "" }
            }
        }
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
        self.memory
            .restart
            .as_ref()
            .is_some_and(|restart| restart.record.result == Verdict::Running)
    }

    /// Forgets what belonged to the run that ended at `at`.
    fn begin_run(&mut self, at: Time) {
        let memory = &mut **self.memory;
        (memory.busy_since, memory.warned) = (None, Default::default());
        self.supervision.memory_trend = Default::default();
        *self.recycling = Recycling::default();
        self.queued_since = None;
        self.bots.iter_mut().for_each(|bot| bot.start_anew(at));
    }

    /// The shortest gap in its bots' schedules: the pace at which its owner wants it watched.
    fn gap(&self) -> Duration {
        self.bots.iter().map(|bot| bot.settings.schedule.gap()).min().unwrap_or(HOUR)
    }

    /// Whether any of its bots is paused at `time`. A restart would disturb them all.
    fn is_paused(&self, time: Time) -> bool {
        self.bots.iter().any(|bot| bot.pause(time).is_some())
    }

    /// Does all that is due.
    pub fn advance(&mut self, cx: &mut Context) {
        self.note_verifications();
        for index in 0..self.bots.len() {
            while self.advance_bot(index, cx) {}
        }
        if cx.draws_conclusions() {
            self.judge_restart(cx);
            self.note_health(cx);
            self.page_if_relapsing(cx);
            self.warn_of_slowing(cx);
            self.inspect_if_due(cx);
        }
    }

    /// While its report says `working`: when that stops being an excuse.
    pub fn working_until(&self, now: Time) -> Option<Time> {
        let until = self.memory.busy_since.unwrap_or(now) + self.policy().max_busy;
        (self.supervision.is_working() && now < until).then_some(until)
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
        if proven().any(|bot| bot.run.length > 0) {
            return;
        }
        cx.pages.settle(&Trouble::Restarts(self.name().clone()));
        self.queued_since = None;
        let working = self.supervision.is_working();
        let bloated = matches!(self.worn(cx.now), Some((Trigger::Memory, _)));
        let lasting = self.lasting();
        let memory = &mut **self.memory;
        (memory.waived_at, memory.unverified) = (None, None);
        memory.busy_since.take_if(|since| !working || answered_at > *since);
        // Time past `max_memory` is no health, or a limit set too low would recycle it all day.
        memory.healthy_since = memory.healthy_since.or(Some(answered_at)).filter(|_| !bloated);
        let since = memory.healthy_since.unwrap_or(answered_at);
        let has_lasted = answered_at.since(since) >= lasting;
        memory.budget.recovered(has_lasted);
        memory.rescues.recovered(has_lasted);
        self.see_whether_it_lasts(since, cx.now);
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
