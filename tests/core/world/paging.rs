//! What must hold of every page and every card.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use botcanary::core::{Alert, AlertKind, BotStatus, IncidentRecord, Level, PageId, Standing};
use regex::Regex;

use super::World;

/// The names of keys and guards, and the like.
static JARGON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"restart\.on|\[restart\]|\bguards?\b|\b(max|warn|report)_|`(fresh|first|message|expect)`|--observe").unwrap()
});

/// How each page last stood.
#[derive(Default)]
pub(super) struct Paging(BTreeMap<PageId, Alert>);

pub(super) fn card_speaks_plainly(incident: &IncidentRecord) {
    let advice = incident.advice.as_ref().map_or("", |it| &it.text);
    let cause = format!("{} {}", incident.headline(), incident.evidence());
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
        let (id, _) = alert.page.clone().expect("a page that is not followed");
        let before = self.paging.0.insert(id, alert.clone()).and_then(|it| it.standing().cloned());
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
        assert!(is_urgent || quiet.is_none(), "{words} pings in the quiet hours");
    }

    /// Oldest first.
    pub fn standings(&self) -> Vec<&Standing> {
        self.paging.0.values().filter_map(Alert::standing).collect()
    }

    pub fn open_pages(&self) -> impl Iterator<Item = (&PageId, &Alert)> {
        self.paging.0.iter().filter(|(_, page)| page.standing().is_some_and(|it| !it.has_ended()))
    }

    /// Each open page that names an urgent bot has pinged with that name, unless a pause holds it.
    pub fn an_urgent_bot_that_needs_a_person_has_pinged(&self) {
        let is_paused = |bot: &BotStatus| bot.paused_until.is_some();
        for bot in self.statuses().iter().filter(|bot| !is_paused(bot)) {
            let is_urgent = self.settings.bots.iter().any(|it| it.name == bot.name && it.urgent);
            for (id, page) in
                self.open_pages().filter(|(_, it)| is_urgent && it.bots.contains(&bot.name))
            {
                let mut pings =
                    self.pings.iter().filter(|it| it.page.as_ref().is_some_and(|it| it.0 == *id));
                let is_seen_to = matches!(
                    page.standing(),
                    Some(Standing::Taken { .. } | Standing::Snoozed { .. })
                );
                assert!(
                    pings.any(|ping| ping.bots.contains(&bot.name))
                        || is_seen_to
                        || self.store.was_ever_full,
                    "{} has not pinged: {page:?}",
                    bot.name,
                );
            }
        }
    }

    pub fn no_conversation_has_two_pages(&self) {
        let mut seen = BTreeSet::new();
        for (_, page) in self.open_pages().filter(|_| !self.store.was_ever_full) {
            if matches!(page.kind, AlertKind::Conversation | AlertKind::Wedged) {
                assert!(seen.insert((&page.bots, page.channel)), "a second page: {page:?}");
            }
        }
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
