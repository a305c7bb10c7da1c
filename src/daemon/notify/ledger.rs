//! What one route has been told, and what it has yet to hear. It does no I/O.
//!
//! A route hears each ping of a page, and then one all-clear, provided that a ping has reached it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::core::{Alert, AlertKind, PageId, Standing, Time};

const MOST_WAITING: usize = 64;
/// Past this, the oldest is forgotten. The end of a page that the core has lost never comes.
const MOST_ALARMS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    last: u64,
    alarms: Vec<Alarm>,
    waiting: VecDeque<Post>,
}

/// A page that has pinged, with any that have replaced it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Alarm {
    /// Alarms are numbered in the order in which they came.
    number: u64,
    page: PageId,
    /// The latest that was heard of it.
    alert: Alert,
    /// A digest of the address that has taken a ping of it.
    heard_at: Option<String>,
}

/// One message to a route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Post {
    /// That of its alarm.
    pub number: u64,
    /// The same for each ping of a page, and for its all-clear. `botcanary take` knows it by this.
    pub page: PageId,
    pub alert: Alert,
    pub queued_at: Time,
}

impl Post {
    pub fn is_all_clear(&self) -> bool {
        is_over(&self.alert)
    }
}

fn is_over(alert: &Alert) -> bool {
    matches!(alert.standing(), Some(Standing::Over(_)))
}

fn id(alert: &Alert) -> Option<PageId> {
    alert.page.as_ref().map(|(id, _)| *id)
}

impl Alarm {
    fn post(&self, alert: Alert, now: Time) -> Post {
        Post { number: self.number, page: self.page, alert, queued_at: now }
    }

    /// The page that replaces one may be held and never ping, and its end is still this alarm's.
    fn passes_to(&self, page: &Alert) -> bool {
        let shares_a_bot = self.alert.bots.iter().any(|bot| page.bots.contains(bot));
        self.alert.standing() == Some(&Standing::Replaced)
            && self.alert.kind == page.kind
            && (shares_a_bot || page.bots.is_empty())
    }
}

impl Ledger {
    /// Takes the news of a page. Returns `false` if it `pings`, and there is no room for that.
    pub fn follow(&mut self, page: &Alert, pings: bool, now: Time) -> bool {
        let is_its =
            |it: &Alarm| id(page).is_some() && id(&it.alert) == id(page) || it.passes_to(page);
        let known: Vec<_> = (0..self.alarms.len()).filter(|at| is_its(&self.alarms[*at])).collect();
        for at in &known {
            self.update(*at, page.clone(), now);
        }
        if !pings {
            return true;
        }
        if self.waiting.len() >= MOST_WAITING {
            return false;
        }
        let at = known.first().copied().unwrap_or_else(|| self.raise(page, now));
        self.waiting.push_back(self.alarms[at].post(page.clone(), now));
        true
    }

    /// Returns the index of the new alarm.
    fn raise(&mut self, page: &Alert, now: Time) -> usize {
        if self.alarms.len() >= MOST_ALARMS {
            self.alarms.remove(0);
        }
        // The time keeps the numbers rising even if this ledger is lost.
        self.last = self.last.saturating_add(1).max(now.millis().unsigned_abs());
        let (number, first) = (self.last, id(page).unwrap_or(self.last));
        self.alarms.push(Alarm { number, page: first, alert: page.clone(), heard_at: None });
        self.alarms.len() - 1
    }

    fn update(&mut self, at: usize, alert: Alert, now: Time) {
        let alarm = &mut self.alarms[at];
        if is_over(&alarm.alert) {
            return;
        }
        if is_over(&alert) {
            self.waiting.push_back(alarm.post(alert.clone(), now));
        }
        alarm.alert = alert;
    }

    /// The number of the newest alarm so far.
    pub fn last(&self) -> u64 {
        self.last
    }

    /// Ends the alarms of these `kinds`, up to the number `last`.
    pub fn end(&mut self, kinds: &[AlertKind], last: u64, now: Time) {
        for at in 0..self.alarms.len() {
            let Alarm { number, alert, .. } = &self.alarms[at];
            if *number <= last && kinds.contains(&alert.kind) {
                let page = Some((id(alert).unwrap_or_default(), Standing::Over(now)));
                self.update(at, Alert { page, ..alert.clone() }, now);
            }
        }
    }

    pub fn next(&self) -> Option<&Post> {
        self.waiting.front()
    }

    /// Whether `post` is for the receiver at `address`. An all-clear is only for one that heard.
    pub fn is_for(&self, post: &Post, address: &str) -> bool {
        let has_heard =
            |it: &Alarm| it.number == post.number && it.heard_at.as_deref() == Some(address);
        !post.is_all_clear() || self.alarms.iter().any(has_heard)
    }

    /// The next post has been taken at this address, or else has been given up.
    pub fn done(&mut self, taken_at: Option<String>) {
        let Some(post) = self.waiting.pop_front() else { return };
        let Some(at) = self.alarms.iter().position(|it| it.number == post.number) else { return };
        if post.is_all_clear() {
            self.alarms.remove(at);
        } else if taken_at.is_some() {
            self.alarms[at].heard_at = taken_at;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HERE: &str = "here";

    fn page(id: PageId, standing: Standing) -> Alert {
        Alert { page: Some((id, standing)), ..Alert::new(AlertKind::Cause, "qa is failing", "") }
    }

    fn over(id: PageId) -> Alert {
        page(id, Standing::Over(Time::default()))
    }

    fn follow(ledger: &mut Ledger, pages: impl IntoIterator<Item = Alert>) {
        for page in pages {
            let pings = matches!(page.standing(), None | Some(Standing::Open | Standing::Repeated));
            ledger.follow(&page, pings, Time::default());
        }
    }

    /// The number of each post that `address` gets, and whether it is an all-clear.
    fn deliver(ledger: &mut Ledger, address: &str) -> Vec<(u64, bool)> {
        let mut heard = Vec::new();
        while let Some(post) = ledger.next() {
            if ledger.is_for(post, address) {
                heard.push((post.page, post.is_all_clear()));
            }
            ledger.done(Some(address.to_owned()));
        }
        heard
    }

    #[test]
    fn a_page_that_pings_twice_ends_once_and_one_that_was_only_held_never() {
        let mut ledger = Ledger::default();
        follow(&mut ledger, [page(1, Standing::Held(Time::default())), page(2, Standing::Open)]);
        follow(&mut ledger, [over(1), page(2, Standing::Repeated), over(2), over(2)]);
        assert_eq!(deliver(&mut ledger, HERE), [(2, false), (2, false), (2, true)]);
        assert!(ledger.alarms.is_empty());
    }

    #[test]
    fn a_replaced_page_ends_with_its_successor_even_if_that_never_pinged() {
        let mut ledger = Ledger::default();
        follow(&mut ledger, [page(1, Standing::Open), page(1, Standing::Replaced)]);
        follow(&mut ledger, [page(2, Standing::Held(Time::default()))]);
        assert_eq!(deliver(&mut ledger, HERE), [(1, false)]);
        follow(&mut ledger, [over(2)]);
        assert_eq!(deliver(&mut ledger, HERE), [(1, true)]);
    }

    #[test]
    fn a_replaced_page_ends_with_an_older_page_that_its_trouble_has_joined() {
        let mut ledger = Ledger::default();
        follow(&mut ledger, [page(7, Standing::Open), page(8, Standing::Open)]);
        follow(&mut ledger, [page(8, Standing::Replaced), over(7)]);
        assert_eq!(deliver(&mut ledger, HERE), [(7, false), (8, false), (7, true), (8, true)]);
    }

    #[test]
    fn a_new_address_hears_no_end_of_what_went_to_the_old_one() {
        let mut ledger = Ledger::default();
        follow(&mut ledger, [page(1, Standing::Open)]);
        deliver(&mut ledger, HERE);
        follow(&mut ledger, [over(1)]);
        assert_eq!(deliver(&mut ledger, "elsewhere"), []);
    }

    #[test]
    fn a_full_queue_drops_pings_and_never_an_all_clear() {
        let mut ledger = Ledger::default();
        follow(&mut ledger, (1..=100).map(|id| page(id, Standing::Open)));
        follow(&mut ledger, (1..=100).map(over));
        let heard = deliver(&mut ledger, HERE);
        let ends = heard.iter().filter(|(_, is_all_clear)| *is_all_clear).count();
        assert_eq!((heard.len(), ends), (2 * MOST_WAITING, MOST_WAITING));
    }

    #[test]
    fn a_new_start_ends_only_what_the_last_one_said_of_itself() {
        let (mut ledger, stopped) = (Ledger::default(), Alert::new(AlertKind::Bug, "stopped", ""));
        follow(&mut ledger, [stopped.clone(), page(1, Standing::Open)]);
        let inherited = ledger.last();
        follow(&mut ledger, [stopped]);
        deliver(&mut ledger, HERE);
        ledger.end(&[AlertKind::Bug], inherited, Time::default());
        assert_eq!(deliver(&mut ledger, HERE), [(1, true)]);
    }
}
