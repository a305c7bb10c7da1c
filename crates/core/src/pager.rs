//! Follows each page to its end: when it pings, who has taken it, and when it is over.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Jump;
use super::context::Context;
use super::pages::{Page, Trouble};
use super::{Action, Alert, AlertKind, BotName, Core, PageId, Renames, Standing, Time};

pub(crate) const PAGER: &str = "pager";
const REPEAT_AFTER: Duration = Duration::from_mins(30);
/// Past this, the oldest page that will ping no more is forgotten. If all will, a new one pings
/// at once, whatever the hour, and is not followed.
const MOST_FOLLOWED: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pager {
    last: PageId,
    calls: Vec<Call>,
}

/// A page whose trouble goes on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Call {
    id: PageId,
    key: String,
    alert: Alert,
    /// It is over when all these are. One that never had any is over when it is taken.
    troubles: BTreeSet<Trouble>,
    standing: Standing,
    /// When it pings next, unless the hours are quiet then.
    due: Option<Time>,
}

impl Call {
    fn alert(&self) -> Alert {
        Alert { page: Some((self.id, self.standing.clone())), ..self.alert.clone() }
    }

    fn enter(&mut self, standing: Standing, due: Option<Time>) -> Action {
        (self.standing, self.due) = (standing, due);
        Action::Page { alert: self.alert(), pings: false }
    }
}

impl Context {
    /// Until when `alert` must not ping. While the canary cannot see or act, no rescue goes on.
    fn hushed_until(&self, alert: &Alert) -> Option<Time> {
        use AlertKind::{Blind, Store, Twin, Voids};
        let hours = self.quiet_hours.as_ref()?;
        let is_urgent = matches!(alert.kind, Blind | Voids | Store | Twin)
            || alert.bots.iter().any(|bot| self.urgent.contains(bot));
        hours.until(self.now).filter(|_| !is_urgent)
    }

    /// Sends a page, whether or not people know.
    pub fn call(&mut self, trouble: Option<Trouble>, page: Page) {
        if !self.draws_conclusions() {
            return;
        }
        let (key, now) = (page.key(), self.now);
        self.release(Standing::Replaced, |call, it| call == key && Some(it) == trouble.as_ref());
        let alert = Alert { at: now, ..page.alert };
        let calls = &mut self.pager.calls;
        if let Some(spent) = calls.iter().position(|it| it.due.is_none())
            && calls.len() >= MOST_FOLLOWED
        {
            calls.remove(spent);
        }
        let has_room = calls.len() < MOST_FOLLOWED;
        let (standing, due) = match self.hushed_until(&alert).filter(|_| has_room) {
            Some(until) => (Standing::Held(until), now),
            None => (Standing::Open, now + REPEAT_AFTER),
        };
        let pager = &mut *self.pager;
        pager.last = pager.last.saturating_add(1).max(now.millis().unsigned_abs());
        let troubles = trouble.into_iter().collect();
        let call = Call { id: pager.last, key, alert, troubles, standing, due: Some(due) };
        self.actions.push(Action::Alert(call.alert()));
        pager.calls.extend(has_room.then_some(call));
    }

    /// A page that was sent stands for `trouble` too, and names all its bots.
    pub(crate) fn join(&mut self, trouble: Trouble, page: Page) {
        let (key, alert, calls) = (page.key(), page.alert, &mut self.pager.calls);
        let own = calls.iter().rposition(|it| it.key == key && it.troubles.contains(&trouble));
        let Some(index) = own.or(calls.iter().rposition(|it| it.key == key)) else { return };
        let call = &mut calls[index];
        let newcomers = alert.bots.iter().filter(|bot| !call.alert.bots.contains(bot));
        let newcomers = Vec::from_iter(newcomers.cloned());
        // Whoever took or snoozed a page about one bot has seen to that bot alone.
        let is_seen_to = matches!(call.standing, Standing::Taken { .. } | Standing::Snoozed { .. });
        let is_news = |bot| is_seen_to && call.alert.bots.len() == 1 || self.urgent.contains(bot);
        let reopens = newcomers.iter().any(is_news);
        call.troubles.insert(trouble);
        // An incident stays on its page when its cause changes, but these list who has it now.
        let knows_all = matches!(alert.kind, AlertKind::Cause | AlertKind::Unreachable)
            || alert.bots.len() >= call.troubles.len();
        if knows_all && alert.bots != call.alert.bots {
            call.alert = Alert { at: call.alert.at, ..alert };
            self.actions.push(Action::Page { alert: call.alert(), pings: false });
        } else if !newcomers.is_empty() {
            call.alert.also_about(newcomers);
            self.actions.push(Action::Page { alert: call.alert(), pings: false });
        }
        if reopens {
            let pings_at = self.hushed_until(&self.pager.calls[index].alert).unwrap_or(self.now);
            let call = &mut self.pager.calls[index];
            self.actions.push(call.enter(Standing::Held(pings_at), Some(self.now)));
        }
    }

    /// The trouble is over, so its pages say that, and the same again is news.
    pub fn settle(&mut self, trouble: &Trouble) {
        self.settle_all(|it| it == trouble);
    }

    pub fn settle_all(&mut self, is_over: impl Fn(&Trouble) -> bool) {
        // Each answer settles troubles that it seldom has, and a change would copy all the pages.
        if self.pages.troubles().any(&is_over) {
            self.pages.retain(|it| !is_over(it));
        }
        if self.pager.calls.iter().flat_map(|call| &call.troubles).any(&is_over) {
            self.release(Standing::Over(self.now), |_, it| is_over(it));
        }
    }

    /// Takes troubles off their pages, and ends each page that then has none.
    fn release(&mut self, end: Standing, is_gone: impl Fn(&str, &Trouble) -> bool) {
        self.pager.calls.retain_mut(|call| {
            let had_any = !call.troubles.is_empty();
            call.troubles.retain(|it| !is_gone(&call.key, it));
            let ends = had_any && call.troubles.is_empty();
            self.actions.extend(ends.then(|| call.enter(end.clone(), None)));
            !ends
        });
    }

    /// Returns the pages that were still open.
    pub fn take(&mut self, ids: &[PageId], by: &str, snooze: Option<Duration>) -> Vec<Alert> {
        let (now, mut taken) = (self.now, Vec::new());
        self.pager.calls.retain_mut(|call| {
            let (by, until) = (by.to_owned(), snooze.map(|length| now + length));
            let standing = match until {
                _ if !ids.contains(&call.id) => return true,
                Some(until) => Standing::Snoozed { by, until },
                None if call.troubles.is_empty() => Standing::Over(now),
                None => Standing::Taken { by, at: now },
            };
            self.actions.push(call.enter(standing, until));
            taken.push(call.alert());
            !call.standing.has_ended()
        });
        taken
    }

    /// The open pages that name `bot`.
    pub fn pages_of(&self, bot: &BotName) -> Vec<PageId> {
        let calls = self.pager.calls.iter().filter(|call| call.alert.bots.contains(bot));
        calls.map(|call| call.id).collect()
    }

    /// A page whose bots are all paused waits for the end of that, and is not taken by it.
    pub fn ping_those_due(&mut self, paused_until: impl Fn(&BotName) -> Option<Time>) {
        for index in 0..self.pager.calls.len() {
            let due = self.pager.calls[index].due.filter(|_| self.draws_conclusions());
            if !due.is_some_and(|due| self.reached(due)) {
                continue;
            }
            let alert = &self.pager.calls[index].alert;
            let paused = alert.bots.iter().map(&paused_until).min().flatten();
            if self.hushed_until(alert).or(paused).is_some_and(|it| !self.reached(it)) {
                continue;
            }
            let call = &mut self.pager.calls[index];
            (call.standing, call.due) = match call.standing {
                Standing::Open => (Standing::Repeated, None),
                _ => (Standing::Open, Some(self.now + REPEAT_AFTER)),
            };
            self.actions.push(Action::Page { alert: call.alert(), pings: true });
        }
    }
}

impl Core {
    /// The pages whose trouble goes on, oldest first.
    pub fn open_pages(&self) -> Vec<Alert> {
        self.cx.pager.calls.iter().map(Call::alert).collect()
    }
}

impl Pager {
    pub fn rename(&mut self, renames: &Renames) {
        for call in &mut self.calls {
            call.key = super::pages::renamed_key(&call.key, renames);
            call.troubles = call.troubles.iter().map(|it| it.clone().renamed(renames)).collect();
            call.alert.bots.iter_mut().for_each(|bot| *bot = renames.bot(bot));
        }
    }

    pub fn shift(&mut self, jump: Jump) {
        jump.carry(self.calls.iter_mut().flat_map(|call| &mut call.due));
    }
}
