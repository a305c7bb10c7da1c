//! How the rooms above tell people something.

use std::time::Duration;

use super::Canary;
use crate::base::{BotId, BotName, Instant};
use crate::edge::{Action, Alert, Overdue, OverdueRecord, PageId, Record};
use crate::page::{Page, Pages, Spell, Trouble};

impl Canary {
    /// Tells of something that has happened once. It is not followed, and pings nobody.
    pub fn notice(&mut self, alert: Alert) {
        if self.draws_conclusions() {
            self.act(Action::Alert(Alert { at: self.clock().wall(), ..alert }));
        }
    }

    /// Tells of `trouble`, unless people already know.
    pub fn page(&mut self, trouble: Trouble, page: Page) {
        if self.draws_conclusions() {
            self.pages.raise(trouble, page, self.timekeeper.clock(), &mut self.actions);
        }
    }

    /// Tells of `trouble` in the place of what people were told of it before.
    pub fn page_anew(&mut self, trouble: Trouble, page: Page) {
        self.pages.outdate(&trouble);
        self.page(trouble, page);
    }

    pub fn record_overdue<'a>(
        &mut self,
        bots: impl IntoIterator<Item = &'a BotName>,
        overdue: Overdue,
        is_over: bool,
    ) {
        let (at, bots) = (self.clock().wall(), bots.into_iter().cloned().collect());
        self.save(Record::Overdue(OverdueRecord { at, bots, overdue, is_over }));
    }

    /// What people were told of `trouble` is out of date, so its next page takes the place of that.
    pub fn outdate_page(&mut self, trouble: &Trouble) {
        self.pages.outdate(trouble);
    }

    pub fn pages(&self) -> &Pages {
        &self.pages
    }

    pub fn end_trouble(&mut self, trouble: &Trouble) {
        self.end_troubles(|it| it == trouble);
    }

    pub fn end_troubles(&mut self, is_over: impl Fn(&Trouble) -> bool) {
        self.pages.end(is_over, self.timekeeper.clock(), &mut self.actions);
    }

    pub fn end_spell(&mut self, spell: &Spell) {
        self.pages.recovered(spell, self.now());
    }

    pub fn forget_flap(&mut self, bot: &BotId) {
        self.pages.forget_flap(bot);
    }

    pub fn take_pages(&mut self, ids: &[PageId], by: &str, snooze: Option<Duration>) -> Vec<Alert> {
        self.pages.take(ids, by, snooze, self.timekeeper.clock(), &mut self.actions)
    }

    pub fn ping_pages(&mut self, paused_until: impl Fn(&BotName) -> Option<Instant>) {
        if self.draws_conclusions()
            && let Some(next) =
                self.pages.ping(paused_until, self.timekeeper.clock(), &mut self.actions)
        {
            self.reached(next);
        }
    }
}
