//! The one table of what people have been told, and are not to be told again.
//!
//! A row stands for one page, or for one notice that is not to be repeated. It is raised for a
//! [`Trouble`], and lasts until that is over. Other troubles with the same [`Topic`] join it.

mod flap;
mod row;
mod trouble;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub(crate) use self::flap::{Flap, Spell};
pub(crate) use self::row::Row;
pub(crate) use self::trouble::{BotTrouble, Page, ServiceTrouble, Topic, Trouble, read_its_log};
use crate::base::{BotId, BotName, Clock, Instant, Time, millis};
use crate::edge::{Action, Advice, Alert, AlertKind, Kept, PageId, QuietHours, Settings, Standing};

/// An older page covers no newcomer: a bot that has been broken for a week must not hide the next.
const SHARED_FOR: Duration = Duration::from_hours(6);

/// The keys under which the store keeps the rows, and the troubles that come and go.
pub(crate) const ROW_KEYS: &str = "page/";
pub(crate) const FLAPS: &str = "flaps";

#[derive(Debug)]
pub(crate) struct Pages {
    /// Oldest first.
    rows: Vec<Kept<Row>>,
    flaps: Kept<BTreeMap<BotId, Flap>>,
    last: PageId,
    quiet_hours: Option<QuietHours>,
    /// The bots whose pages ping in the quiet hours too.
    urgent: BTreeSet<BotName>,
}

impl Pages {
    pub fn new(saved: &mut BTreeMap<String, String>) -> Self {
        let keys: Vec<_> = saved.keys().filter(|it| it.starts_with(ROW_KEYS)).cloned().collect();
        let mut rows: Vec<Kept<Row>> = keys.iter().filter_map(|it| Kept::find(saved, it)).collect();
        rows.sort_by_key(|row| row.id);
        Self {
            last: rows.last().map_or(0, |row| row.id),
            rows,
            flaps: Kept::claim(saved, FLAPS),
            quiet_hours: None,
            urgent: BTreeSet::new(),
        }
    }

    pub fn configure(&mut self, settings: &Settings, new_names: &BTreeMap<BotName, BotName>) {
        let urgent = settings.bots.iter().filter(|bot| bot.urgent);
        self.urgent = urgent.map(|bot| bot.name.clone()).collect();
        self.quiet_hours.clone_from(&settings.quiet_hours);
        for row in &mut self.rows {
            row.follow_names(new_names);
        }
    }

    /// The one way in. It sends `page`, unless people have been told of that already.
    pub fn raise(&mut self, trouble: Trouble, page: Page, clock: Clock, out: &mut Vec<Action>) {
        let Some(page) = self.damp(page, clock.now) else { return };
        let key = page.key();
        let is_outdated =
            |row: &Row| row.key == key && row.raised_for.is_none() || row.key.contradicts(&key);
        let mut outdated = self.rows.iter().filter(|row| is_outdated(row));
        let earlier =
            outdated.find(|row| row.troubles.contains(&trouble)).map(|row| Row::clone(row));
        self.release(|row, it| is_outdated(row) && *it == trouble, &Standing::Replaced, out);
        let current = || self.rows.iter().enumerate().rev().filter(|(_, it)| it.is_current(&key));
        let own = current().find(|(_, row)| row.troubles.contains(&trouble));
        let shared = current().find(|(_, row)| clock.now.since(row.raised) < SHARED_FOR);
        match own.or(shared).map(|(index, _)| index) {
            Some(index) => self.join(index, trouble, page.alert, clock, out),
            None => self.open(trouble, page, earlier.as_ref(), clock, out),
        }
    }

    /// `earlier` is the page that this one replaces.
    fn open(
        &mut self,
        trouble: Trouble,
        page: Page,
        earlier: Option<&Row>,
        clock: Clock,
        out: &mut Vec<Action>,
    ) {
        // The timeline never runs back, so no id comes again, even once its row has been forgotten.
        self.last = self.last.saturating_add(1).max(millis(clock.now.since(Instant::default())));
        let quiet_until = self.quiet_until(&page.alert, clock);
        let mut row = Row::new(self.last, trouble, page, quiet_until, clock);
        if let Some(earlier) = earlier {
            row.stay_taken(earlier);
        }
        out.push(Action::Alert(row.alert()));
        self.rows.push(Kept::new(&format!("{ROW_KEYS}{}", row.id), row));
    }

    /// The row at `index` stands for `trouble` too, and names the bots of `alert`.
    fn join(
        &mut self,
        index: usize,
        trouble: Trouble,
        alert: Alert,
        clock: Clock,
        out: &mut Vec<Action>,
    ) {
        let row = &self.rows[index];
        // Whoever took or snoozed a page about one bot has seen to that bot alone.
        let is_news =
            |bot| row.is_seen_to() && row.alert.bots.len() == 1 || self.urgent.contains(bot);
        let pings = row.is_a_page() && row.newcomers(&alert).any(is_news);
        out.extend(self.rows[index].join(trouble, alert));
        if pings {
            let until = self.quiet_until(&self.rows[index].alert, clock).unwrap_or(clock.wall());
            out.push(self.rows[index].enter(Standing::Held(until), Some(clock.now)));
        }
    }

    /// The troubles that `is_over` picks have ended. Their pages say so, and the same again is news.
    pub fn end(&mut self, is_over: impl Fn(&Trouble) -> bool, clock: Clock, out: &mut Vec<Action>) {
        self.release(|_, trouble| is_over(trouble), &Standing::Over(clock.wall()), out);
    }

    /// The page about `trouble` is out of date, so the next one takes its place.
    pub fn outdate(&mut self, trouble: &Trouble) {
        for row in self.rows.iter_mut().filter(|row| row.troubles.contains(trouble)) {
            row.raised_for = None;
        }
    }

    /// Takes troubles off their rows, and ends each row that then has none.
    fn release(
        &mut self,
        is_gone: impl Fn(&Row, &Trouble) -> bool,
        end: &Standing,
        out: &mut Vec<Action>,
    ) {
        self.rows.retain_mut(|row| {
            let gone: Vec<_> = row.troubles.iter().filter(|it| is_gone(row, it)).cloned().collect();
            for trouble in &gone {
                row.troubles.remove(trouble);
                row.raised_for.take_if(|first| first == trouble);
            }
            if row.troubles.is_empty() {
                out.extend(row.is_a_page().then(|| row.enter(end.clone(), None)));
                out.push(Action::Save(row.forget()));
            }
            !row.troubles.is_empty()
        });
    }

    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        self.rows.iter().flat_map(|row| &row.troubles)
    }

    pub fn covers(&self, trouble: &Trouble) -> bool {
        self.troubles().any(|it| it == trouble)
    }

    pub fn open_alerts(&self) -> Vec<Alert> {
        self.rows.iter().filter(|row| row.is_a_page()).map(|row| row.alert()).collect()
    }

    /// The open pages that name `bot`.
    pub fn naming(&self, bot: &BotName) -> Vec<PageId> {
        let rows = self.rows.iter().filter(|row| row.is_a_page() && row.alert.bots.contains(bot));
        rows.map(|row| row.id).collect()
    }

    /// What the newest open page that names `bot` asks of a person.
    pub fn advice_for(&self, bot: &BotName) -> Option<Advice> {
        let rows = self.rows.iter().rev().filter(|row| row.alert.bots.contains(bot));
        rows.filter_map(|row| row.alert.advice.clone()).next()
    }

    /// A person sees to the pages with these `ids`. Returns those that were still open.
    pub fn take(
        &mut self,
        ids: &[PageId],
        by: &str,
        snooze: Option<Duration>,
        clock: Clock,
        out: &mut Vec<Action>,
    ) -> Vec<Alert> {
        let mut taken = Vec::new();
        for row in self.rows.iter_mut().filter(|row| row.is_a_page() && ids.contains(&row.id)) {
            let standing = match snooze {
                Some(length) => {
                    Standing::Snoozed { by: by.to_owned(), until: clock.wall() + length }
                }
                None => Standing::Taken { by: by.to_owned(), at: clock.wall() },
            };
            row.taken_for = row.alert.bots.clone();
            out.push(row.enter(standing, snooze.map(|length| clock.now + length)));
            taken.push(row.alert());
        }
        let is_read = |row: &Row, it: &Trouble| {
            *it == Trouble::Damage && matches!(row.standing, Standing::Taken { .. })
        };
        self.release(is_read, &Standing::Over(clock.wall()), out);
        taken
    }

    /// Pings the pages that are due, and returns when the next one is. A page whose bots are all
    /// paused waits for the end of that.
    pub fn ping(
        &mut self,
        paused_until: impl Fn(&BotName) -> Option<Instant>,
        clock: Clock,
        out: &mut Vec<Action>,
    ) -> Option<Instant> {
        let has_lapsed = |row: &Row, _: &Trouble| {
            !row.is_a_page() && row.due(clock).is_some_and(|due| due <= clock.now)
        };
        self.release(has_lapsed, &Standing::Over(clock.wall()), out);
        let next = (0..self.rows.len()).filter_map(|index| {
            let row = &self.rows[index];
            let due = row.due(clock)?;
            if due > clock.now {
                return Some(due);
            }
            let quiet = self.quiet_until(&row.alert, clock).map(|until| clock.instant_of(until));
            let held = quiet.or_else(|| row.alert.bots.iter().map(&paused_until).min().flatten());
            held.or_else(|| {
                out.push(self.rows[index].ping(clock.now));
                self.rows[index].due(clock)
            })
        });
        next.min()
    }

    /// Until when the quiet hours hold `alert`. They hold nothing that keeps rescues from going on.
    fn quiet_until(&self, alert: &Alert, clock: Clock) -> Option<Time> {
        use AlertKind::{Blind, Store, Twin, Voids};
        let is_urgent = matches!(alert.kind, Blind | Voids | Store | Twin)
            || alert.bots.iter().any(|bot| self.urgent.contains(bot));
        if is_urgent { None } else { self.quiet_hours.as_ref()?.until(clock.wall()) }
    }

    pub fn save(&mut self, out: &mut Vec<Action>) {
        out.extend(self.rows.iter_mut().filter_map(Kept::change).chain(self.flaps.change()));
    }

    pub fn save_again(&mut self) {
        self.rows.iter_mut().for_each(Kept::save_again);
        self.flaps.save_again();
    }
}

/// Gives each of `bots` the name that it has now.
pub(crate) fn follow_names(bots: &mut [BotName], new_names: &BTreeMap<BotName, BotName>) {
    for bot in bots {
        *bot = new_names.get(bot).unwrap_or(bot).clone();
    }
}
