//! What a restart restarts, with the bots that live in it.

mod ageing;
mod budget;
mod config;
mod configure;
mod conversation;
mod cures;
mod exit;
mod health;
mod jobs;
mod looking;
mod pin;
mod pings;
mod post_mortem;
mod probing;
mod recycle;
mod requests;
mod restart;
mod restarting;
mod rollback;
mod starts;
mod supervision;
mod trend;
mod warnings;
mod wear;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::ageing::Ageing;
use self::budget::Budget;
use self::config::Config;
use self::exit::Exit;
use self::health::Rescues;
use self::pin::Pinned;
use self::recycle::Recycling;
pub(crate) use self::recycle::{Hindrances, Wait};
use self::restart::Restart;
use self::starts::Starts;
use self::supervision::Supervision;
use crate::base::{BotName, Clock, HOUR, Instant, ServiceId, ServiceName, UserId};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Alert, Control, Kept, Policy, ProcessState, RestartRecord, ServiceSettings};
use crate::page::{Page, ServiceTrouble, Topic, Trouble};

/// Each event reads every service's `wake`. The large parts are boxed to keep those close together.
#[derive(Debug)]
pub(crate) struct Service {
    id: ServiceId,
    settings: Arc<ServiceSettings>,
    bots: Vec<Bot>,
    stored: Box<Kept<StoredService>>,
    supervision: Box<Supervision>,
    recycling: Box<Recycling>,
    /// Since when it has been due for a restart, and waits only for `fleet.spacing`.
    queued_since: Option<Instant>,
    /// When it next needs attention, if no event concerns it first.
    wake: Option<Instant>,
}

/// What survives a restart of the canary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredService {
    #[serde(rename = "spent")]
    pub budget: Budget,
    rescues: Rescues,
    /// The restart that is running, or being verified.
    restart: Option<Box<Restart>>,
    /// The last restart, if nobody could tell whether it helped.
    unverified: Option<Box<RestartRecord>>,
    pub starts: Starts,
    pub ageing: Ageing,
    pub config: Config,
    /// Its latest start that failed, until a later one has worked.
    exit: Option<Exit>,
    /// When work first put off a probe or a restart. `max_busy` runs from it.
    pub busy_since: Option<Instant>,
    /// When a trial restart showed that restarts mend what the fleet has.
    pub waived_at: Option<Instant>,
    healthy_since: Option<Instant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pinned: Option<Pinned>,
    /// The accounts whose tokens its processes held when one of them was its bot's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    accounts: BTreeSet<UserId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    overdue: jobs::OverdueJobs,
}

/// Each service's state is stored under this and its id.
pub(crate) const SERVICE_KEYS: &str = "service/";

impl Service {
    pub fn new(
        id: ServiceId,
        settings: Arc<ServiceSettings>,
        saved: &mut BTreeMap<String, String>,
    ) -> Self {
        Self {
            stored: Box::new(Kept::claim(saved, &format!("{SERVICE_KEYS}{id}"))),
            id,
            settings,
            bots: Vec::new(),
            supervision: Box::default(),
            recycling: Box::default(),
            queued_since: None,
            wake: None,
        }
    }

    pub fn id(&self) -> &ServiceId {
        &self.id
    }

    pub fn name(&self) -> &ServiceName {
        &self.settings.name
    }

    pub fn settings(&self) -> &ServiceSettings {
        &self.settings
    }

    pub fn policy(&self) -> &Policy {
        &self.settings.policy
    }

    pub fn stored(&self) -> &StoredService {
        &self.stored
    }

    pub fn supervision(&self) -> &Supervision {
        &self.supervision
    }

    pub fn bots(&self) -> &[Bot] {
        &self.bots
    }

    pub fn bots_mut(&mut self) -> &mut [Bot] {
        &mut self.bots
    }

    pub fn bot_names(&self) -> impl Iterator<Item = &BotName> {
        self.bots.iter().map(Bot::name)
    }

    fn proven(&self) -> impl Iterator<Item = &Bot> {
        self.bots.iter().filter(|bot| bot.is_proven())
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
        let failing =
            self.bots.iter().filter(|it| it.incident().is_some() || it.last_miss().is_some());
        let names: Vec<_> = failing.map(Bot::name).collect();
        if names.is_empty() { self.bot_names().collect() } else { names }
    }

    pub fn is_failing(&self) -> bool {
        self.bots.iter().any(Bot::is_failing)
    }

    /// The shortest gap in its bots' schedules: the pace at which the owner wants it watched.
    fn gap(&self) -> Duration {
        self.bots.iter().map(Bot::usual_gap).min().unwrap_or(HOUR)
    }

    /// Whether any of its bots is paused. A restart would disturb them all.
    fn is_paused(&self, clock: Clock) -> bool {
        self.bots.iter().any(|bot| bot.pause(clock).is_some())
    }

    /// Its bots whose fate says something of the fleet's.
    pub fn witnesses(&self, clock: Clock) -> impl Iterator<Item = &Bot> {
        use ProcessState::{Misconfigured, Stopped};
        let is_off = matches!(self.supervision.state(), Some(Stopped | Misconfigured));
        self.proven()
            .filter(move |bot| !is_off && bot.is_on_duty(clock.now) && bot.pause(clock).is_none())
    }

    pub fn trouble(&self, trouble: ServiceTrouble) -> Trouble {
        Trouble::Service(self.id.clone(), trouble)
    }

    /// A page that no other service shares.
    pub fn own_page(&self, alert: Alert) -> Page {
        Page::new(alert, Topic::Service(self.id.clone()))
    }

    pub fn queued_since(&self) -> Option<Instant> {
        self.queued_since
    }

    /// It waits for its turn at a restart from `now` on, or with `None`, no longer.
    pub fn queue(&mut self, now: Option<Instant>) {
        self.queued_since = now.map(|now| self.queued_since.unwrap_or(now));
    }

    /// Work holds something back, so `max_busy` runs from `now` unless it does already.
    pub fn note_busy(&mut self, now: Instant) {
        self.stored.busy_since.get_or_insert(now);
    }

    /// A trial restart has shown that restarts mend what the fleet has.
    pub fn waive(&mut self, now: Instant) {
        self.touch().stored.waived_at = Some(now);
    }

    pub fn wake(&self) -> Option<Instant> {
        self.wake
    }

    /// Something has happened to it, so it is attended to in this step.
    pub fn touch(&mut self) -> &mut Self {
        self.wake = Some(Instant::default());
        self
    }

    /// Begins its turn in a step: does all that is due, short of asking the guards.
    pub fn advance(&mut self, canary: &mut Canary) {
        self.wake = None;
        self.note_answers();
        self.reply_to_onlookers(canary);
        for index in 0..self.bots.len() {
            self.bots[index].space_probes(canary);
            while self.advance_bot(index, canary) {}
        }
        if !canary.draws_conclusions() {
            return;
        }
        self.stored.starts.watch(canary.now());
        self.note_first_answer();
        self.follow_answers(canary);
        self.follow_exit(canary);
        self.follow_config(canary);
        self.note_habits();
        self.follow_work(canary);
        self.confirm_by_looking(canary);
        self.tend_cures(canary);
        self.judge_restart_if_due(canary);
        self.follow_rollback(canary);
        self.note_health(canary);
        self.page_if_relapsing(canary);
        self.warn_of_slowing(canary);
        self.forget_jobs_out_of_sight(canary);
        self.bots.iter_mut().for_each(|bot| bot.watch_posts(canary));
        self.tend_pings(canary);
        self.inspect_if_due(canary);
    }

    /// Ends its turn: saves what has changed, and waits for the alarm that was set meanwhile.
    pub fn finish(&mut self, canary: &mut Canary) {
        self.bots.iter_mut().for_each(|bot| bot.save(canary));
        canary.keep(&mut self.stored);
        self.wake = self.wake.or(canary.take_alarm());
    }

    pub fn save_again(&mut self) {
        self.touch().stored.save_again();
        self.bots.iter_mut().for_each(Bot::save_again);
    }

    /// Forgets what belonged to the run that ended at `at`.
    fn begin_run(&mut self, at: Instant, canary: &mut Canary) {
        canary.end_trouble(&self.trouble(ServiceTrouble::Memory));
        canary.end_trouble(&self.trouble(ServiceTrouble::Trend));
        self.stored.busy_since = None;
        self.stored.ageing.begin_run();
        self.supervision.begin_run();
        *self.recycling = Recycling::default();
        self.queued_since = None;
        self.bots.iter_mut().for_each(|bot| bot.start_anew(at));
    }
}
