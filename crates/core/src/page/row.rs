//! One page or notice: whom it names, where it stands, and when it pings.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::follow_names;
use super::trouble::{Key, Page, Trouble};
use crate::base::words::list;
use crate::base::{BotName, Clock, Instant, Time};
use crate::edge::{Action, Alert, AlertKind, Level, PageId, Standing};

const REPEAT_AFTER: Duration = Duration::from_mins(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(super) id: PageId,
    pub(super) key: Key,
    pub(super) alert: Alert,
    pub(super) raised: Instant,
    /// The trouble that it was sent for, while that lasts. People take the page to be dealt with once
    /// that is mended, so those that have joined it then get a new one.
    pub(super) raised_for: Option<Trouble>,
    pub(super) troubles: BTreeSet<Trouble>,
    /// Whether bots have joined it that its own words do not name.
    #[serde(default)]
    is_shared: bool,
    /// Whether its words call a bot by a name that it no longer has.
    #[serde(default)]
    has_old_names: bool,
    pub(super) standing: Standing,
    /// The bots that it named when it was last taken or snoozed.
    #[serde(default)]
    pub(super) taken_for: Vec<BotName>,
    /// When a page pings next, unless something holds it then, or when a notice lapses.
    due: Option<Instant>,
}

impl Row {
    pub(super) fn new(
        id: PageId,
        trouble: Trouble,
        page: Page,
        quiet_until: Option<Time>,
        clock: Clock,
    ) -> Self {
        let wait = match page.alert.level {
            Level::Notice => page.lasts,
            Level::Page if quiet_until.is_some() => Some(Duration::ZERO),
            Level::Page => Some(REPEAT_AFTER),
        };
        Self {
            id,
            key: page.key(),
            alert: Alert { at: clock.wall(), ..page.alert },
            raised: clock.now,
            raised_for: Some(trouble.clone()),
            troubles: BTreeSet::from([trouble]),
            is_shared: false,
            has_old_names: false,
            taken_for: Vec::new(),
            standing: quiet_until.map_or(Standing::Open, Standing::Held),
            due: wait.map(|wait| clock.now + wait),
        }
    }

    /// Whoever took or snoozed `earlier` is not pinged again for the bots that it named then.
    pub(super) fn stay_taken(&mut self, earlier: &Self) {
        let bots = &self.alert.bots;
        if earlier.is_seen_to()
            && !bots.is_empty()
            && bots.iter().all(|bot| earlier.taken_for.contains(bot))
        {
            self.standing = earlier.standing.clone();
            self.due = earlier.due;
            self.taken_for = earlier.taken_for.clone();
        }
    }

    pub(super) fn is_seen_to(&self) -> bool {
        matches!(self.standing, Standing::Taken { .. } | Standing::Snoozed { .. })
    }

    /// Its words are renewed when its trouble is next raised. Until then a sentence gives the new name.
    pub(super) fn follow_names(&mut self, new_names: &BTreeMap<BotName, BotName>) {
        for (old, new) in new_names.iter().filter(|(old, _)| self.alert.bots.contains(old)) {
            self.alert.text =
                format!("{} {old} is now called {new}.", self.alert.text).trim().into();
            self.has_old_names = true;
        }
        follow_names(&mut self.alert.bots, new_names);
        follow_names(&mut self.taken_for, new_names);
    }

    pub(super) fn is_a_page(&self) -> bool {
        self.alert.level == Level::Page
    }

    /// Whether it still stands for what `key` names.
    pub(super) fn is_current(&self, key: &Key) -> bool {
        self.key == *key && self.raised_for.is_some()
    }

    /// A snooze ends by the wall clock too, as its message says.
    pub(super) fn due(&self, clock: Clock) -> Option<Instant> {
        match self.standing {
            Standing::Snoozed { until, .. } => self.due.min(Some(clock.instant_of(until))),
            _ => self.due,
        }
    }

    /// What people are shown of it.
    pub(super) fn alert(&self) -> Alert {
        let mut alert = self.alert.clone();
        alert.page = self.is_a_page().then(|| (self.id, self.standing.clone()));
        if self.is_shared {
            let others = list(alert.bots.iter().skip(1), 5);
            alert.text = format!("{} This page is also about {others}.", alert.text).trim().into();
        }
        alert
    }

    pub(super) fn newcomers<'a>(&'a self, alert: &'a Alert) -> impl Iterator<Item = &'a BotName> {
        alert.bots.iter().filter(|bot| !self.alert.bots.contains(bot))
    }

    /// Returns the update, if that changes what the page says.
    pub(super) fn join(&mut self, trouble: Trouble, alert: Alert) -> Option<Action> {
        self.troubles.insert(trouble);
        let newcomers: Vec<_> = self.newcomers(&alert).cloned().collect();
        // These kinds list who has the trouble now.
        let names_all = matches!(alert.kind, AlertKind::Cause | AlertKind::Unreachable)
            || alert.bots.len() >= self.troubles.len();
        let is_refined = matches!(alert.kind, AlertKind::Cause | AlertKind::Work)
            && alert.title != self.alert.title;
        if names_all && (alert.bots != self.alert.bots || self.has_old_names || is_refined) {
            self.alert = Alert { at: self.alert.at, ..alert };
            self.is_shared = false;
            self.has_old_names = false;
        } else if !newcomers.is_empty() {
            self.alert.bots.extend(newcomers);
            self.is_shared = true;
        } else {
            return None;
        }
        self.is_a_page().then(|| Action::Page { alert: self.alert(), pings: false })
    }

    pub(super) fn enter(&mut self, standing: Standing, due: Option<Instant>) -> Action {
        self.standing = standing;
        self.due = due;
        Action::Page { alert: self.alert(), pings: false }
    }

    pub(super) fn ping(&mut self, now: Instant) -> Action {
        match self.standing {
            Standing::Open => self.enter(Standing::Repeated, None),
            _ => self.enter(Standing::Open, Some(now + REPEAT_AFTER)),
        };
        Action::Page { alert: self.alert(), pings: true }
    }
}
