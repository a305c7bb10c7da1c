//! What must hold of every page and every card.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use botcanary::core::{Alert, AlertKind, IncidentRecord, Level, PageId, Standing};
use regex::Regex;

use super::World;

/// The names of keys and guards, and the like.
static JARGON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"restart\.on|\[restart\]|\bguards?\b|\b(max|warn|report)_|`(fresh|first|message|expect)`|--observe").unwrap()
});

/// How each page last stood.
#[derive(Default)]
pub(super) struct Paging(BTreeMap<PageId, Standing>);

pub(super) fn card_speaks_plainly(incident: &IncidentRecord) {
    let advice = incident.advice.as_ref().map_or("", |it| &it.text);
    let cause = incident.post_mortem.as_ref().map_or("", |it| &it.likely_cause);
    let words = format!("{} {advice} {cause}", incident.reason);
    assert!(!JARGON.is_match(&words), "{words}");
}

impl World {
    pub(super) fn check_page(&mut self, alert: &Alert, is_sent: bool) {
        if alert.level != Level::Page {
            return;
        }
        let words = format!("{} {}", alert.title, alert.body());
        assert!(
            !JARGON.is_match(&words) && !alert.doing.is_empty() && alert.advice.is_some(),
            "{words}"
        );
        let (id, standing) = alert.page.clone().expect("a page that is not followed");
        let before = self.paging.0.insert(id, standing);
        if !is_sent || !alert.pings() {
            return;
        }
        self.pings.push(Alert { at: self.now, ..alert.clone() });
        // A store that was full may have lost what became of it.
        let may_ping = |it: &Standing| {
            matches!(it, Standing::Held(_) | Standing::Open | Standing::Snoozed { .. })
        };
        assert!(
            before.as_ref().is_none_or(may_ping) || self.store.was_ever_full,
            "{words} pings after {before:?}"
        );

        use AlertKind::{Blind, Store, Twin, Voids};
        let is_urgent = matches!(alert.kind, Blind | Store | Twin | Voids)
            || self.settings.bots.iter().any(|bot| bot.urgent && alert.bots.contains(&bot.name));
        let quiet = self.settings.quiet_hours.as_ref().and_then(|it| it.until(self.clocks().wall));
        let is_followed = self.paging.0.values().filter(|it| !it.has_ended()).count() <= 200;
        assert!(is_urgent || quiet.is_none() || !is_followed, "{words} pings in the quiet hours");
    }

    /// Oldest first.
    pub fn standings(&self) -> Vec<&Standing> {
        self.paging.0.values().collect()
    }

    /// No page waits past the quiet hours, or past its snooze.
    pub fn no_page_is_overdue(&self) {
        let (now, hours) = (self.clocks().wall, self.settings.quiet_hours.as_ref());
        if hours.is_none_or(|it| it.until(now).is_none())
            && !self.store.was_ever_full
            && self.skew == 0
            && self.statuses().iter().all(|bot| bot.paused_until.is_none())
        {
            for standing in self.standings() {
                let is_due = matches!(standing, Standing::Held(until) | Standing::Snoozed { until, .. } if *until < now);
                assert!(
                    !is_due || self.last_blind() >= Some(now),
                    "{standing:?} is overdue at {now}"
                );
            }
        }
    }
}
