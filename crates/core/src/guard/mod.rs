//! The named reasons not to restart now.
//!
//! A guard is a function of the [`Case`], and changes nothing. To add one, write its file and give
//! it its place in [`GuardName`]; the compiler then asks for its arm in `ask`. No guard may hide an
//! outage: an objection has a deadline, or a page, or a reason that ends by itself.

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

use super::Time;
use super::bot::Bot;
use super::context::Context;
use super::fleet::Fleet;
use super::pages::Page;
use super::service::Service;
use super::words::worded;

worded! {
    /// The guards, in the order in which they are asked. The first that objects is the reason that
    /// people see.
    GuardName {
        Paused = "paused",
        Unproven = "unproven",
        Cause = "cause",
        Supervisor = "supervisor",
        Busy = "busy",
        Patience = "patience",
        Fleet = "fleet",
        Backoff = "backoff",
        Budget = "budget",
        Observe = "observe",
    }
}

impl GuardName {
    fn ask(self, case: &Case<'_>) -> Answer {
        match self {
            Self::Paused => paused::ask(case),
            Self::Unproven => unproven::ask(case),
            Self::Cause => cause::ask(case),
            Self::Supervisor => supervisor::ask(case),
            Self::Busy => busy::ask(case),
            Self::Patience => patience::ask(case),
            Self::Fleet => fleet::ask(case),
            Self::Backoff => backoff::ask(case),
            Self::Budget => budget::ask(case),
            Self::Observe => observe::ask(case),
        }
    }
}

/// The question: may `service` be restarted now, for the sake of `bot`?
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub now: Time,
    pub bot: &'a Bot,
    pub service: &'a Service,
    pub fleet: &'a Fleet,
    pub cx: &'a Context,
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
        let guards = GuardName::ALL.iter().copied().filter(move |guard| heeds(*guard));
        guards.map(|guard| (guard, guard.ask(self)))
    }

    pub fn objection(&self, heeds: impl Fn(GuardName) -> bool) -> Option<(GuardName, Objection)> {
        self.answers(heeds).find_map(|(name, answer)| match answer {
            Answer::Clear(_) => None,
            Answer::Objects(objection) => Some((name, objection)),
        })
    }
}
