//! The alerts that have not been posted yet, which of them go next, and where the pages went.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::core::{Alert, AlertKind, Level, MessageRef, PageId, Standing, Time};

/// The most alerts that are kept.
const KEPT: usize = 200;
/// More than this at once are summarised.
const SEPARATE: usize = 5;
/// The most messages of one kind in a window. The rest wait for its end, and are summarised.
const PER_WINDOW: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    /// It stays as it is until it is posted, so that a retry under its nonce hides nothing.
    sending: Option<Batch>,
    waiting: Vec<Alert>,
    dropped: usize,
    batches: u64,
    /// Whatever was raised up to this time was held up.
    held_up_to: Option<Time>,
    /// The messages that hold a page which may yet change.
    #[serde(default)]
    followed: Vec<Posted>,
    /// The open pages that the alerts channel has not taken whole.
    #[serde(default)]
    owed: Vec<Alert>,
    #[serde(skip)]
    windows: BTreeMap<AlertKind, Window>,
}

/// What goes into one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// Tells it from another with the same words.
    pub number: u64,
    pub alerts: Vec<Alert>,
    /// How many more there was no room to keep.
    pub dropped: usize,
    pub late: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posted {
    pub at: MessageRef,
    pub batch: Batch,
    /// Whether its channel took only the headline.
    pub is_bare: bool,
    stale: bool,
}

/// Where a batch went.
#[derive(Debug)]
pub enum Delivery {
    /// To the alerts channel, with all its parts.
    Whole(MessageRef),
    /// Only its headline was taken.
    Bare(MessageRef),
    /// To these private chats, which are none if the platform will never take it.
    Aside(Vec<MessageRef>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Window {
    ends: Time,
    posted: usize,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Post(Batch),
    WaitUntil(Time),
    Nothing,
}

impl Outbox {
    pub fn push(&mut self, alert: Alert) {
        self.waiting.push(lean(alert));
        if self.waiting.len() > KEPT {
            let notice = self.waiting.iter().position(|old| old.level == Level::Notice);
            self.waiting.remove(notice.unwrap_or(0));
            self.dropped += 1;
        }
    }

    /// A page stands otherwise now. So nobody is woken for one that ends before it could be posted.
    pub fn revise(&mut self, alert: Alert, pings: bool) {
        let alert = lean(alert);
        let revise = |alerts: &mut Vec<Alert>| {
            let same = alerts.iter_mut().filter(|old| id(old) == id(&alert));
            same.map(|old| old.clone_from(&alert)).count() > 0
        };
        for posted in &mut self.followed {
            posted.stale |= revise(&mut posted.batch.alerts);
        }
        revise(&mut self.owed);
        // One that is being posted may have gone out already, as it was.
        let is_retried = self.sending.as_mut().is_some_and(|it| revise(&mut it.alerts) && it.late);
        if !revise(&mut self.waiting) && !is_retried && pings {
            self.push(alert);
        }
    }

    /// The pages of the latest message that holds both. A button has room for only two ids.
    pub fn pages_between(&self, first: PageId, last: PageId) -> Vec<PageId> {
        let ids = |posted: &Posted| -> Vec<_> {
            let pages = posted.batch.alerts.iter().filter_map(|it| Some(it.page.as_ref()?.0));
            pages.filter(|id| (first..=last).contains(id)).collect()
        };
        let holds_both = |ids: &Vec<_>| ids.contains(&first) && ids.contains(&last);
        self.followed.iter().map(ids).rfind(holds_both).unwrap_or_else(|| vec![first, last])
    }

    /// The messages that no longer say how their pages stand.
    pub fn stale(&self) -> impl Iterator<Item = &Posted> {
        self.followed.iter().filter(|posted| posted.stale)
    }

    pub fn edited(&mut self, shown: &Posted) {
        let same = self.followed.iter_mut().filter(|it| it.at == shown.at);
        same.for_each(|it| it.stale = it.batch != shown.batch);
        self.forget_ended();
    }

    fn forget_ended(&mut self) {
        self.followed.retain(|it| it.stale || it.batch.alerts.iter().any(is_open));
        self.followed.drain(..self.followed.len().saturating_sub(KEPT));
    }

    /// What an earlier run left is late.
    pub fn restored(&mut self, now: Time) {
        if !self.is_empty() {
            self.failed(now);
        }
    }

    /// Whether an alert waits that no window holds back.
    pub fn has_news(&self) -> bool {
        self.waiting.iter().any(|alert| self.shut_until(alert).is_none())
    }

    pub fn is_empty(&self) -> bool {
        self.sending.is_none() && self.waiting.is_empty()
    }

    /// Follow a `Post` with [`Self::posted`] or [`Self::failed`].
    pub fn next(&mut self, now: Time, window: Duration) -> Next {
        self.windows.retain(|_, open| now < open.ends && open.ends <= now + window);
        if self.sending.is_none() {
            self.sending = self.take(now, window);
        }
        let reopens = self.waiting.iter().filter_map(|alert| self.shut_until(alert)).min();
        match (&self.sending, reopens) {
            (Some(batch), _) => Next::Post(batch.clone()),
            (None, Some(time)) => Next::WaitUntil(time),
            (None, None) => Next::Nothing,
        }
    }

    fn shut_until(&self, alert: &Alert) -> Option<Time> {
        self.windows.get(&alert.kind).filter(|open| open.posted >= PER_WINDOW).map(|open| open.ends)
    }

    fn take(&mut self, now: Time, window: Duration) -> Option<Batch> {
        let waiting = std::mem::take(&mut self.waiting).into_iter();
        let (mut alerts, shut): (Vec<_>, _) = waiting.partition(|a| self.shut_until(a).is_none());
        self.waiting = shut;
        let first = alerts.first()?;
        let (kind, late) = (first.kind, self.held_up_to.is_some_and(|time| first.at <= time));
        if !late && alerts.len() <= SEPARATE {
            self.waiting.splice(..0, alerts.split_off(1));
        }
        self.windows.entry(kind).or_insert(Window { ends: now + window, posted: 0 }).posted += 1;
        self.batches += 1;
        Some(Batch {
            number: self.batches,
            alerts,
            dropped: std::mem::take(&mut self.dropped),
            late,
        })
    }

    pub fn posted(&mut self, shown: &Batch, delivery: Delivery) {
        if let Some(batch) = self.sending.take() {
            self.delivered(batch, shown, delivery);
        }
    }

    fn delivered(&mut self, batch: Batch, shown: &Batch, delivery: Delivery) {
        self.owed.retain(|old| batch.alerts.iter().all(|new| id(new) != id(old)));
        if !matches!(delivery, Delivery::Whole(_)) {
            self.owed.extend(batch.alerts.iter().filter(|it| is_open(it)).cloned());
            self.owed.drain(..self.owed.len().saturating_sub(KEPT));
        }
        let (places, is_bare) = match delivery {
            Delivery::Whole(at) => (vec![at], false),
            Delivery::Bare(at) => (vec![at], true),
            Delivery::Aside(places) => (places, false),
        };
        // Under a nonce that it has seen, Discord hands back the message with its older text.
        let has_pages = batch.alerts.iter().any(|alert| alert.page.is_some());
        let stale = has_pages && (batch.late || batch != *shown);
        let posted = |at| Posted { at, batch: batch.clone(), is_bare, stale };
        self.followed.extend(places.into_iter().map(posted));
        self.forget_ended();
    }

    /// What to offer the alerts channel again. Follow it with [`Self::repaid`] if that takes it.
    pub fn owed(&self) -> Option<Batch> {
        let mut alerts = Vec::from_iter(self.owed.iter().filter(|it| is_open(it)).cloned());
        if alerts.len() <= SEPARATE {
            alerts.truncate(1);
        }
        (!alerts.is_empty()).then_some(Batch { number: 0, alerts, dropped: 0, late: true })
    }

    pub fn repaid(&mut self, shown: &Batch, at: MessageRef) {
        let latest = |old| self.owed.iter().find(|it| id(it) == id(old)).unwrap_or(old).clone();
        let batch = Batch { alerts: shown.alerts.iter().map(latest).collect(), ..shown.clone() };
        self.delivered(batch, shown, Delivery::Whole(at));
        self.owed.retain(is_open);
    }

    pub fn failed(&mut self, now: Time) {
        self.held_up_to = Some(now);
        if let Some(batch) = &mut self.sending {
            batch.late = true;
        }
    }
}

fn id(alert: &Alert) -> Option<PageId> {
    alert.page.as_ref().map(|(id, _)| *id)
}

fn is_open(alert: &Alert) -> bool {
    alert.standing().is_some_and(|it| !Standing::has_ended(it))
}

/// The title names the bots. All that matters here is whether there is just one.
fn lean(mut alert: Alert) -> Alert {
    alert.bots.truncate(2);
    alert.bots.shrink_to_fit();
    alert
}

#[cfg(test)]
mod tests {
    use super::super::samples::{NOW, alert, message};
    use super::*;
    use crate::core::MINUTE;

    /// Posts all that may go at `now`, and tells how many alerts each message held.
    fn drain(outbox: &mut Outbox, now: Time) -> Vec<usize> {
        let mut sizes = Vec::new();
        while let Next::Post(batch) = outbox.next(now, MINUTE) {
            sizes.push(batch.alerts.len());
            outbox.posted(&batch, Delivery::Whole(message(batch.number)));
        }
        sizes
    }

    fn holding(alerts: usize) -> Outbox {
        let mut outbox = Outbox::default();
        (0..alerts).for_each(|_| outbox.push(alert(AlertKind::Cause, Level::Page)));
        outbox
    }

    #[test]
    fn a_few_alerts_go_singly_and_many_as_one() {
        assert_eq!(drain(&mut holding(3), *NOW), [1, 1, 1]);
        assert_eq!(drain(&mut holding(40), *NOW), [40]);
    }

    #[test]
    fn a_summary_stands_for_its_own_pages_and_not_those_in_between() {
        let mut outbox = Outbox::default();
        for ids in [&[2][..], &[1, 3, 4, 5, 6, 9]] {
            for id in ids {
                let page = Some((*id, Standing::Open));
                outbox.push(Alert { page, ..alert(AlertKind::Cause, Level::Page) });
            }
            drain(&mut outbox, *NOW);
        }
        assert_eq!(outbox.pages_between(1, 9), [1, 3, 4, 5, 6, 9]);
    }

    #[test]
    fn a_retry_holds_the_same_alert_and_the_backlog_follows_as_one() {
        let mut outbox = holding(1);
        assert!(matches!(outbox.next(*NOW, MINUTE), Next::Post(_)));
        (0..3).for_each(|_| outbox.push(alert(AlertKind::Budget, Level::Page)));
        outbox.failed(*NOW);
        assert_eq!(drain(&mut outbox, *NOW), [1, 3]);
    }

    #[test]
    fn a_trickle_of_one_kind_is_gathered_and_holds_up_no_other_kind() {
        let mut outbox = Outbox::default();
        let mut messages = 0;
        for _ in 0..50 {
            outbox.push(alert(AlertKind::Unproven, Level::Page));
            messages += drain(&mut outbox, *NOW).len();
        }
        assert_eq!(messages, PER_WINDOW);
        outbox.push(alert(AlertKind::Budget, Level::Page));
        assert_eq!(drain(&mut outbox, *NOW), [1]);
        assert_eq!(outbox.next(*NOW, MINUTE), Next::WaitUntil(*NOW + MINUTE));
        assert_eq!(drain(&mut outbox, *NOW + MINUTE), [40]);
    }

    #[test]
    fn a_full_outbox_gives_up_notices_before_pages_and_counts_them() {
        let mut outbox = holding(1);
        (0..KEPT + 9).for_each(|_| outbox.push(alert(AlertKind::Trend, Level::Notice)));
        let Next::Post(batch) = outbox.next(*NOW, MINUTE) else { panic!("nothing to post") };
        assert_eq!((batch.alerts.len(), batch.dropped), (KEPT, 10));
        assert_eq!(batch.alerts[0].level, Level::Page);
    }

    fn page(standing: Standing) -> Alert {
        Alert { page: Some((7, standing)), ..alert(AlertKind::Cause, Level::Page) }
    }

    #[test]
    fn a_page_whose_trouble_ended_in_the_meantime_wakes_nobody() {
        let mut outbox = Outbox::default();
        outbox.push(page(Standing::Open));
        outbox.failed(*NOW);
        outbox.revise(page(Standing::Repeated), true);
        outbox.revise(page(Standing::Over(*NOW)), false);
        let Next::Post(batch) = outbox.next(*NOW, MINUTE) else { panic!("nothing to post") };
        assert_eq!(Vec::from_iter(batch.alerts.iter().map(Alert::pings)), [false]);
    }

    #[test]
    fn a_refused_page_is_owed_once_and_only_while_it_is_open() {
        let mut outbox = Outbox::default();
        for standing in [Standing::Open, Standing::Repeated] {
            outbox.revise(page(standing), true);
            let Next::Post(batch) = outbox.next(*NOW, MINUTE) else { panic!("nothing to post") };
            outbox.posted(&batch, Delivery::Aside(Vec::new()));
        }
        let (owed, mut ended) = (outbox.owed().unwrap(), outbox.clone());
        outbox.repaid(&owed, message(1));
        ended.revise(page(Standing::Over(*NOW)), false);
        assert_eq!([outbox.owed(), ended.owed()], [None, None]);
    }

    #[test]
    fn each_message_of_a_page_is_edited_until_it_shows_the_end() {
        let mut outbox = Outbox::default();
        outbox.push(page(Standing::Open));
        drain(&mut outbox, *NOW);
        outbox.revise(page(Standing::Repeated), true);
        assert_eq!(drain(&mut outbox, *NOW), [1]);
        let overtaken = outbox.stale().next().unwrap().clone();
        outbox.revise(page(Standing::Over(*NOW)), false);
        outbox.edited(&overtaken);
        let stale = Vec::from_iter(outbox.stale().cloned());
        assert_eq!(stale.len(), 2);
        stale.iter().for_each(|shown| outbox.edited(shown));
        assert!(outbox.followed.is_empty());
    }
}
