//! Restarts that bring the bots back, but not for long.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use crate::bot::Bot;
use crate::context::Context;
use crate::{Alert, AlertKind, GuardName, HOUR, Purpose, Time, span};

/// After this many rescues that did not last, the need for another pages.
const RELAPSES: u32 = 2;

/// The rescues since the service's health last lasted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rescues {
    count: u32,
    paged: bool,
    /// Whether health now would be thanks to a restart for a failure.
    pub under_way: bool,
}

impl Rescues {
    /// Whether a failure now is a relapse that people are told of.
    pub fn are_in_vain(&self) -> bool {
        self.count >= RELAPSES
    }

    pub(super) fn recovered(&mut self, has_lasted: bool) {
        self.count = self.count.saturating_add(std::mem::take(&mut self.under_way).into());
        if has_lasted {
            *self = Self::default();
        }
    }
}

impl Service {
    /// How long its bots must go on answering for a restart to have lasted: an hour, or less for a
    /// service that is both probed and restarted at a quicker pace.
    pub(super) fn lasting(&self) -> Duration {
        self.gap().saturating_mul(2).max(self.policy().backoff.saturating_mul(6)).min(HOUR)
    }

    /// On a sparse schedule, a bot that was well for a day looks like one that hung at once. One
    /// probe tells them apart, before anybody is woken.
    pub(super) fn see_whether_it_lasts(&mut self, healthy_since: Time, now: Time) {
        let (rescues, lasting) = (&self.memory.rescues, self.lasting());
        let at = healthy_since + lasting;
        if rescues.are_in_vain() && !rescues.paged && self.gap() > lasting && at > now {
            let probed = self.bots.iter_mut().find(|bot| bot.is_proven() && !bot.settings.passive);
            probed.into_iter().for_each(|bot| bot.plan.add(at, Purpose::Recheck));
        }
    }

    /// Pages once it is restarted yet again, or would be but for the restarts before.
    pub(super) fn page_if_relapsing(&mut self, cx: &mut Context) {
        let rescues = &self.memory.rescues;
        if !rescues.are_in_vain() || rescues.paged {
            return;
        }
        let Some(incident) = self.bots.iter().filter_map(Bot::incident).find(|incident| {
            let is_held = |guard| incident.is_held_by(guard);
            rescues.under_way || is_held(GuardName::Backoff) || is_held(GuardName::Budget)
        }) else {
            return;
        };
        let text = format!(
            "Each of the last {} restarts brought it back, but none was seen to last {}, and {} \
             has failed again. Its log may say what it runs into after a start. The canary goes \
             on restarting it, less and less often and within its budget, and does not page for \
             this again.",
            rescues.count,
            span(self.lasting()),
            incident.record.bot,
        );
        let title = format!("{} fails again after each restart", self.label());
        let mut alert = Alert::new(AlertKind::Relapse, title, text).about(self.bot_names());
        alert.incident = Some(incident.record.id);
        cx.alert(alert.page(self.name()).alert);
        self.memory.rescues.paged = true;
    }
}
