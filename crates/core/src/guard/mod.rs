//! The named reasons not to restart now.
//!
//! A guard is a function of the [`Case`], and changes nothing. To add one, write its file and give
//! it a row in the table below. No guard may hide an
//! outage: an objection has a deadline, or a page, or a reason that ends by itself.

mod backoff;
mod budget;
mod busy;
mod cause;
mod fleet;
mod ladder;
mod observe;
mod patience;
mod paused;
mod supervisor;
mod unproven;

use super::bot::Bot;
use super::context::Context;
use super::fleet::Fleet;
use super::pages::Page;
use super::service::Service;
use super::words::worded;
use super::{Advice, Cure, Step, Time};

macro_rules! guards {
    ($($name:ident = $word:literal => $ask:path,)*) => {
        worded! {
            /// The guards, in the order in which they are asked. The first that objects is the
            /// reason that people see.
            GuardName { $($name = $word,)* }
        }

        impl GuardName {
            fn ask(self, case: &Case<'_>) -> Answer {
                match self { $(Self::$name => $ask(case),)* }
            }
        }
    };
}

guards! {
    Paused = "paused" => paused::ask,
    Unproven = "unproven" => unproven::ask,
    Ladder = "ladder" => ladder::ask,
    Cause = "cause" => cause::ask,
    Supervisor = "supervisor" => supervisor::ask,
    Busy = "busy" => busy::ask,
    Patience = "patience" => patience::ask,
    Fleet = "fleet" => fleet::ask,
    Backoff = "backoff" => backoff::ask,
    Budget = "budget" => budget::ask,
    Observe = "observe" => observe::ask,
}

/// The question: may `service` be restarted now, for the sake of `bot`?
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub now: Time,
    pub bot: &'a Bot,
    pub service: &'a Service,
    pub fleet: &'a Fleet,
    pub cx: &'a Context,
    /// Asks the same of a smaller cure, which spares the other bots.
    pub cure: Option<Cure>,
}

pub(super) enum Answer {
    /// No objection, and why not.
    Clear(String),
    Objects(Objection),
}

pub(super) struct Objection {
    /// In plain words, for the card.
    pub reason: String,
    /// The keys behind it, for `why`.
    pub keys: Option<String>,
    pub advice: Option<Advice>,
    /// When it ends by itself. A probe goes out in time to end then.
    pub until: Option<Time>,
    pub page: Option<Box<Page>>,
}

impl Objection {
    pub fn new(reason: impl Into<String>, until: Option<Time>) -> Self {
        Self { reason: reason.into(), keys: None, advice: None, until, page: None }
    }
}

impl Answer {
    fn clear(reason: impl Into<String>) -> Self {
        Self::Clear(reason.into())
    }

    fn wait(reason: impl Into<String>, until: Option<Time>) -> Self {
        Self::Objects(Objection::new(reason, until))
    }

    fn page(reason: impl Into<String>, until: Option<Time>, page: Page) -> Self {
        let advice = page.alert.advice.clone();
        Self::Objects(Objection {
            advice,
            page: Some(Box::new(page)),
            ..Objection::new(reason, until)
        })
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

impl Case<'_> {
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

/// For a bot that restarts have not kept alive.
pub(crate) fn read_its_log() -> Advice {
    Step::Logs.told("Look in its log for the cause. Once that is mended, restart it.")
}
