//! What the core can be asked between its steps. No question changes anything.

use super::{Core, running};
use crate::base::{BotName, RestartId, ServiceName, Time};
use crate::edge::{Alert, CureOrder, Pin, RestartRecord, Roster, Saved, Version, Versions};
use crate::rescue::Case;
use crate::service::{SERVICE_KEYS, StoredService};
use crate::status::{BotStatus, Condition, Why};

impl Core {
    /// Every bot, by name.
    pub fn status(&self, now: Time) -> Vec<BotStatus> {
        let mut all: Vec<_> = self.cases(now).map(|case| case.status()).collect();
        all.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub fn why(&self, name: &BotName, now: Time) -> Option<Why> {
        self.cases(now).find(|case| case.bot.name() == name).map(|case| case.why())
    }

    /// The bots that have never answered in their present channels.
    pub fn unproven(&self) -> Vec<BotName> {
        let bots = self.fleet.bots().map(|(_, bot)| bot);
        bots.filter(|bot| !bot.is_proven()).map(|bot| bot.name().clone()).collect()
    }

    /// The pages whose trouble goes on, oldest first.
    pub fn open_pages(&self) -> Vec<Alert> {
        self.canary.pages().open_alerts()
    }

    pub fn condition(&self) -> Condition {
        Condition::of(&self.fleet, &self.canary)
    }

    fn cases(&self, now: Time) -> impl Iterator<Item = Case<'_>> {
        let clock = self.canary.clock();
        let clock = clock.at(clock.instant_of(now).max(clock.now));
        self.fleet
            .bots()
            .map(move |(service, bot)| Case::new(service, bot, &self.fleet, &self.canary, clock))
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// What to hand the service's supervisor with each look, cure and restart.
    pub fn pin(&self, name: &ServiceName) -> Option<&Pin> {
        self.fleet.service(name)?.stored().pin_of(name)
    }

    /// What the next look is to compare the service's config with.
    pub fn versions(&self, name: &ServiceName) -> Versions {
        self.fleet.service(name).map(|it| it.config().versions()).unwrap_or_default()
    }

    /// The version that the service's rollback is to undo.
    pub fn undoing(&self, name: &ServiceName) -> Option<Version> {
        Some(self.fleet.service(name)?.config().rollback.as_ref()?.from.clone())
    }

    /// A restart that was ordered, under the names that its service and its bots have now.
    pub fn running_restart(&self, id: RestartId) -> Option<&RestartRecord> {
        self.fleet.services().iter().find_map(|service| running(service, id))
    }

    /// Why `order` should no longer be carried out, if it should not. It may have waited for its turn.
    pub fn withdrawal(&self, order: &CureOrder, now: Time) -> Option<&'static str> {
        let Some(case) = self.cases(now).find(|case| case.bot.attempt_for(order).is_some()) else {
            return Some("it was no longer needed when its turn came");
        };
        let is_asked_for = case.bot.attempt().is_some_and(|attempt| attempt.request.is_some());
        (case.bot.pause(case.clock).is_some() && !is_asked_for)
            .then_some("the bot was paused before its turn came")
    }
}

impl Saved {
    pub fn pin(&self, name: &ServiceName) -> Option<Pin> {
        self.service(name).pin_of(name).cloned()
    }

    pub fn versions(&self, name: &ServiceName) -> Versions {
        self.service(name).config.versions()
    }

    fn service(&self, name: &ServiceName) -> StoredService {
        self.recall(&format!("{SERVICE_KEYS}{}", self.roster().service_id(name)))
    }
}
