//! Whether a service's health has lasted since its restarts, or each brings it back only for a while.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use crate::base::{HOUR, span};
use crate::bot::{Bot, Incident};
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, GuardName, Purpose, Step, Trigger};
use crate::page::ServiceTrouble;

/// After this many rescues that did not last, the need for another pages.
const RELAPSES: u32 = 2;

/// The rescues since the service's health last lasted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rescues {
    count: u32,
    /// Whether health now would be thanks to a restart for a failure.
    pub under_way: bool,
}

impl Service {
    /// Whether a failure now is a relapse that people are told of.
    pub fn relapses(&self) -> bool {
        self.stored.rescues.count >= RELAPSES
    }

    fn relapses_untold(&self, canary: &Canary) -> bool {
        self.relapses() && !canary.pages().covers(&self.trouble(ServiceTrouble::Relapse))
    }

    /// How long its bots must go on answering for a restart to have lasted: an hour, or less for a
    /// service that is both probed and restarted at a quicker pace.
    fn lasting(&self) -> Duration {
        self.gap().saturating_mul(2).max(self.policy().backoff.saturating_mul(6)).min(HOUR)
    }

    /// Once all its bots are well, the trouble is over, and once that has lasted so is the backoff.
    pub(super) fn note_health(&mut self, canary: &mut Canary) {
        if self.stored.restart.is_some() || self.proven().any(|bot| bot.incident().is_some()) {
            self.stored.healthy_since = None;
            return;
        }
        let answers = self.proven().filter_map(Bot::current_answer);
        let Some(answered_at) = answers.map(|answer| answer.at).max() else { return };
        if self.proven().any(Bot::is_failing) {
            return;
        }
        let (now, lasting) = (canary.now(), self.lasting());
        canary.end_trouble(&self.trouble(ServiceTrouble::Restarts));
        self.queued_since = None;
        self.note_life(answered_at, now);
        let works = self.work().is_some();
        // Time past `max_memory` is no health, or a limit set too low would recycle it all day.
        let is_bloated = matches!(self.past_its_limit(now), Some((Trigger::Memory, _)));
        let since =
            if is_bloated { answered_at } else { self.stored.healthy_since.unwrap_or(answered_at) };
        let has_lasted = answered_at.since(since) >= lasting;

        let stored = &mut **self.stored;
        stored.waived_at = None;
        stored.unverified = None;
        stored.busy_since.take_if(|since| !works || answered_at > *since);
        stored.healthy_since = (!is_bloated).then_some(since);
        stored.budget.recovered(has_lasted);
        let was_rescued = std::mem::take(&mut stored.rescues.under_way);
        stored.rescues.count = stored.rescues.count.saturating_add(was_rescued.into());
        if has_lasted {
            stored.rescues = Rescues::default();
            canary.end_trouble(&self.trouble(ServiceTrouble::Relapse));
        }
        // On a sparse schedule, a bot that was well for a day looks like one that hung at once. One
        // probe tells them apart, before anybody is woken.
        if self.relapses_untold(canary)
            && self.gap() > lasting
            && since + lasting > now
            && let Some(bot) = self.bots.iter_mut().find(|bot| bot.can_vouch())
        {
            bot.plan_probe(since + lasting, Purpose::Recheck);
        }
    }

    /// Pages if it is restarted yet again, or would be but for the restarts before.
    pub(super) fn page_if_relapsing(&self, canary: &mut Canary) {
        let Rescues { count, under_way } = self.stored.rescues;
        let is_due = |bot: &&Bot| {
            under_way || bot.is_held_by(GuardName::Backoff) || bot.is_held_by(GuardName::Budget)
        };
        if self.relapses_untold(canary)
            && let Some(Incident { record, .. }) =
                self.bots.iter().filter(is_due).find_map(Bot::incident)
        {
            let lasting = span(self.lasting());
            let text = format!(
                "Each of the last {count} restarts brought it back, but none was seen to last {lasting}."
            );
            let title = format!("{} fails again after each restart", record.bot);
            let alert = Alert::new(AlertKind::Relapse, title, text).about([&record.bot]).needing(
                "goes on restarting it, less and less often, and does not page for this again.",
                Step::Logs.told("Look in its log for what it runs into after a start."),
            );
            let page = self.own_page(Alert { incident: Some(record.id), ..alert });
            canary.page(self.trouble(ServiceTrouble::Relapse), page);
        }
    }
}
