//! Restarts that bring the bots back, but not for long.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bot::Bot;
use crate::incident::Incident;
use crate::{Alert, AlertKind, GuardName, Step, span};

/// After this many rescues that did not last, the need for another pages.
const RELAPSES: u32 = 2;

/// The rescues since the service's health last lasted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rescues {
    count: u32,
    paged: bool,
    /// Whether health now would be thanks to a restart for a failure.
    under_way: bool,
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

    /// Whether the next failure would page.
    pub(super) fn are_untold(&self) -> bool {
        self.are_in_vain() && !self.paged
    }

    pub(super) fn set_under_way(&mut self, under_way: bool) {
        self.under_way = under_way;
    }

    /// The incident to page for: it is restarted yet again, or would be but for the restarts before.
    pub(super) fn relapse<'a>(&self, bots: &'a [Bot]) -> Option<&'a Incident> {
        bots.iter().filter(|_| self.are_untold()).filter_map(Bot::incident).find(|incident| {
            let is_held = |guard| incident.is_held_by(guard);
            self.under_way || is_held(GuardName::Backoff) || is_held(GuardName::Budget)
        })
    }

    pub(super) fn is_told(&self) -> bool {
        self.paged
    }

    pub(super) fn page(&mut self, incident: &Incident, lasting: Duration) -> Alert {
        self.paged = true;
        let (bot, count, lasting) = (&incident.record.bot, self.count, span(lasting));
        let text = format!(
            "Each of the last {count} restarts brought it back, but none was seen to last {lasting}."
        );
        let title = format!("{bot} fails again after each restart");
        let alert = Alert::new(AlertKind::Relapse, title, text).about([bot]).needing(
            "goes on restarting it, less and less often, and does not page for this again.",
            Step::Logs.told("Look in its log for what it runs into after a start."),
        );
        Alert { incident: Some(incident.record.id), ..alert }
    }
}
