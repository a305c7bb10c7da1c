//! A trouble that comes and goes is one trouble, and gets one page.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Jump;
use super::incident::Incident;
use super::pages::{Page, WAITING};
use super::{Alert, AlertKind, BotName, HOUR, IncidentId, Time, span};

/// After this long in health, the same trouble is a new one.
const OVER_AFTER: Duration = Duration::from_hours(6);

/// The trouble that a bot was last paged for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Flap {
    key: String,
    /// The incident that the page was sent for, and the latest with the same trouble.
    paged: IncidentId,
    latest: IncidentId,
    ended_at: Time,
    longest: Duration,
}

impl Flap {
    /// What is to be sent for `page`: itself, a notice when the trouble first comes back, or nothing.
    pub fn damp(&mut self, page: Page, incident: &Incident, now: Time) -> Option<Page> {
        if !may_flap(&page) {
            return Some(page);
        }
        let (key, id) = (page.key(), incident.record.id);
        let is_back = key == self.key
            && (self.latest == id || incident.began().since(self.ended_at) < OVER_AFTER);
        // A spell that is far longer than those before is no swing.
        let settles_after = HOUR.max(self.longest.saturating_mul(2));
        if self.paged == id && key == self.key {
            return Some(page);
        }
        if !is_back || now.since(incident.began()) >= settles_after {
            *self = Self { key, paged: id, latest: id, ..Self::default() };
            return Some(page);
        }
        let is_first_swing = std::mem::replace(&mut self.latest, id) == self.paged;
        is_first_swing.then(|| notice(page, &incident.record.bot, settles_after))
    }

    pub fn recovered(&mut self, incident: &Incident, now: Time) {
        if self.latest == incident.record.id {
            self.ended_at = now;
            self.longest = self.longest.max(now.since(incident.began()));
        }
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry((!self.key.is_empty()).then_some(&mut self.ended_at));
    }
}

/// Each prompt that waits needs a person anew, and the other pages are about a service.
fn may_flap(page: &Page) -> bool {
    use AlertKind::{Cause, IgnoresProbes, WouldRestart};
    matches!(page.alert.kind, Cause | IgnoresProbes | WouldRestart) && page.topic != WAITING
}

fn notice(page: Page, bot: &BotName, settles_after: Duration) -> Page {
    let text = format!(
        "It answered, and now the same trouble is back ({}). While that comes and goes nobody is \
         paged again, unless a spell lasts {}.",
        page.alert.title,
        span(settles_after),
    );
    let alert = Alert::new(AlertKind::Flapping, format!("{bot} fails on and off"), text);
    let Page { topic, alert: Alert { bots, quote, incident, .. } } = page;
    Page { topic, alert: Alert { bots, quote, incident, ..alert } }
}
