//! The named reasons not to restart now.
//!
//! A guard is a function of the [`Case`], and changes nothing. To add one, write its file, name it
//! in [`GuardName`], and give it its place in [`GUARDS`]. No guard may hide an outage: an objection
//! has a deadline, or a page, or a reason that ends by itself.

mod backoff;
mod budget;
mod busy;
mod cause;
mod fleet;
mod observe;
mod patience;
mod paused;
mod supervisor;
mod unproven;

use super::bot::Bot;
use super::canary::Canary;
use super::fleet::Fleet;
use super::pages::Page;
use super::service::Service;
use super::{GuardName, Time};

type Guard = fn(&Case<'_>) -> Answer;

/// In the order in which they are asked. The first that objects is the reason that people see.
const GUARDS: [(GuardName, Guard); 10] = [
    (GuardName::Paused, paused::ask),
    (GuardName::Unproven, unproven::ask),
    (GuardName::Cause, cause::ask),
    (GuardName::Supervisor, supervisor::ask),
    (GuardName::Busy, busy::ask),
    (GuardName::Patience, patience::ask),
    (GuardName::Fleet, fleet::ask),
    (GuardName::Backoff, backoff::ask),
    (GuardName::Budget, budget::ask),
    (GuardName::Observe, observe::ask),
];

/// The question: may `service` be restarted now, for the sake of `bot`?
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub now: Time,
    pub bot: &'a Bot,
    pub service: &'a Service,
    pub fleet: &'a Fleet,
    pub canary: &'a Canary,
}

pub(super) enum Answer {
    /// No objection, and why not.
    Clear(String),
    Objects(Objection),
}

pub(super) struct Objection {
    pub reason: String,
    /// When it ends by itself. A probe goes out in time to end then.
    pub until: Option<Time>,
    pub page: Option<Box<Page>>,
}

impl Answer {
    fn clear(reason: impl Into<String>) -> Self {
        Self::Clear(reason.into())
    }

    fn wait(reason: impl Into<String>, until: Option<Time>) -> Self {
        Self::Objects(Objection { reason: reason.into(), until, page: None })
    }

    fn page(reason: impl Into<String>, until: Option<Time>, page: Page) -> Self {
        Self::Objects(Objection { reason: reason.into(), until, page: Some(Box::new(page)) })
    }
}

impl Case<'_> {
    /// What each of the guards that `heeds` picks has to say. They are asked one by one, on demand.
    pub fn answers(
        &self,
        heeds: impl Fn(GuardName) -> bool,
    ) -> impl Iterator<Item = (GuardName, Answer)> {
        GUARDS
            .into_iter()
            .filter(move |(name, _)| heeds(*name))
            .map(|(name, ask)| (name, ask(self)))
    }

    pub fn objection(&self, heeds: impl Fn(GuardName) -> bool) -> Option<(GuardName, Objection)> {
        self.answers(heeds).find_map(|(name, answer)| match answer {
            Answer::Clear(_) => None,
            Answer::Objects(objection) => Some((name, objection)),
        })
    }
}
