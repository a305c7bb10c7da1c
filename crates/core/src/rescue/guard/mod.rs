//! The named reasons not to restart now.
//!
//! A guard is a function of the [`Case`], and changes nothing. No guard may hide an outage: an
//! objection has a deadline, or a page, or a reason that ends by itself.

mod backoff;
mod budget;
mod busy;
mod cause;
mod config;
mod fleet;
mod ladder;
mod observe;
mod patience;
mod paused;
mod supervisor;
mod unproven;

use crate::base::{Clock, Instant};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::diagnosis::Examination;
use crate::edge::{Advice, Cure, GuardName};
use crate::fleet::Fleet;
use crate::page::Page;
use crate::service::{Service, Wait};

impl GuardName {
    fn ask(self, case: &Case<'_>) -> Answer {
        match self {
            Self::Paused => paused::ask(case),
            Self::Unproven => unproven::ask(case),
            Self::Ladder => ladder::ask(case),
            Self::Cause => cause::ask(case),
            Self::Supervisor => supervisor::ask(case),
            Self::Config => config::ask(case),
            Self::Busy => busy::ask(case),
            Self::Patience => patience::ask(case),
            Self::Fleet => fleet::ask(case),
            Self::Backoff => backoff::ask(case),
            Self::Budget => budget::ask(case),
            Self::Observe => observe::ask(case),
        }
    }
}

/// The question whether `service` may be restarted now, for the sake of `bot`.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub clock: Clock,
    pub now: Instant,
    pub bot: &'a Bot,
    pub service: &'a Service,
    pub fleet: &'a Fleet,
    pub canary: &'a Canary,
    /// Asks the same of a smaller cure, which spares the other bots.
    pub cure: Option<Cure>,
}

pub(crate) enum Answer {
    /// The guard has no objection, for this reason.
    Clear(String),
    Objects(Objection),
}

pub(crate) struct Objection {
    /// Its reason is in plain words, for the card. A probe goes out in time to end with it.
    pub wait: Wait,
    /// The keys behind it, for `why`.
    pub keys: Option<String>,
    pub advice: Option<Advice>,
    pub page: Option<Box<Page>>,
}

impl Answer {
    fn clear(reason: impl Into<String>) -> Self {
        Self::Clear(reason.into())
    }

    fn wait(reason: impl Into<String>, until: Option<Instant>) -> Self {
        Self::Objects(Objection {
            wait: Wait::new(reason, until),
            keys: None,
            advice: None,
            page: None,
        })
    }

    fn page(reason: impl Into<String>, until: Option<Instant>, page: Page) -> Self {
        let (wait, advice) = (Wait::new(reason, until), page.alert.advice.clone());
        Self::Objects(Objection { wait, keys: None, advice, page: Some(Box::new(page)) })
    }

    fn advising(mut self, advice: Advice) -> Self {
        if let Self::Objects(objection) = &mut self {
            objection.advice = Some(advice);
        }
        self
    }

    fn by_keys(mut self, keys: impl Into<String>) -> Self {
        if let Self::Objects(objection) = &mut self {
            objection.keys = Some(keys.into());
        }
        self
    }
}

impl<'a> Case<'a> {
    pub fn new(
        service: &'a Service,
        bot: &'a Bot,
        fleet: &'a Fleet,
        canary: &'a Canary,
        clock: Clock,
    ) -> Self {
        Self { clock, now: clock.now, bot, service, fleet, canary, cure: None }
    }

    pub fn examination(&self) -> Examination<'a> {
        Examination::new(self.service, self.bot, self.fleet, self.clock)
    }

    /// What each of the guards that `heeds` picks has to say. They are asked one by one, on demand.
    pub fn answers(
        &self,
        heeds: impl Fn(GuardName) -> bool,
    ) -> impl Iterator<Item = (GuardName, Answer)> {
        let has_a_say = move |guard| heeds(guard) && self.cure.is_none_or(|cure| cure.heeds(guard));
        let guards = GuardName::ALL.iter().copied().filter(move |guard| has_a_say(*guard));
        guards.map(|guard| (guard, guard.ask(self)))
    }

    pub fn objection(&self, heeds: impl Fn(GuardName) -> bool) -> Option<(GuardName, Objection)> {
        self.answers(heeds).find_map(|(name, answer)| match answer {
            Answer::Clear(_) => None,
            Answer::Objects(objection) => Some((name, objection)),
        })
    }
}
