//! The posts that its file says it makes by the clock, and a page for one that does not come.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::base::{ChannelId, Clock, Instant, MINUTE, Time, span};
use crate::canary::Canary;
use crate::edge::{Action, Alert, AlertKind, Duty, ExpectedPost, Message, Overdue, Search, Step};
use crate::page::{BotTrouble, Page, Topic};
use crate::probe::Words;

/// How often a history that cannot be read is asked for, before people are told.
const TRIES: u32 = 3;

/// What survives of one channel. Any post there serves all the cron lines that name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Owed {
    /// Each post that was due by then has been made, excused or paged for.
    settled: Time,
    /// When the first post was due that it has missed, until it posts again.
    missed: Option<Time>,
}

#[derive(Debug, Default)]
pub(super) struct Watch {
    /// Since when the canary has watched under the present settings.
    since: Option<Time>,
    /// Whether a post that ends a page may have gone unheard.
    is_in_doubt: bool,
    searches: BTreeMap<ChannelId, Searching>,
}

#[derive(Debug)]
struct Searching {
    order: Search,
    /// The post that is missed if nothing is found: when it was due, and its `within`.
    decides: Option<(Time, Duration)>,
    failures: u32,
    again_at: Option<Instant>,
}

impl ExpectedPost {
    /// A post may come this much too soon, since two machines' clocks differ.
    fn leeway(&self) -> Duration {
        MINUTE.min(self.cron.shortest_gap() / 4)
    }
}

impl Bot {
    pub fn overdue(&self) -> impl Iterator<Item = Overdue> {
        let posts = self.stored.posts.iter();
        posts.filter_map(|(channel, owed)| Some(overdue(*channel, owed.missed?)))
    }

    /// The first time that `post` is still owed for. One whose `within` ran out before the canary
    /// began to watch is excused. So is any from before then, if no history can show it.
    fn next_due(&self, post: &ExpectedPost) -> Option<Time> {
        let reach = if self.settings.link.tells.history { post.within } else { Duration::ZERO };
        let settled = self.stored.posts.get(&post.channel)?.settled;
        post.cron.next_after(settled.max(self.posts.since? - reach))
    }

    /// Whether a restart that takes `grace` could cost it a post. As with a job, one that comes round
    /// sooner than that leaves no gap to wait for.
    pub fn is_about_to_post(&self, grace: Duration, clock: Clock) -> bool {
        self.settings.posts.iter().any(|post| {
            let gap = post.cron.shortest_gap();
            let is_near = |due| due <= clock.wall() + grace.min(gap / 2);
            gap >= grace
                && self.next_due(post).is_some_and(is_near)
                && !self.has_missed(post.channel)
        })
    }

    fn has_missed(&self, channel: ChannelId) -> bool {
        self.stored.posts.get(&channel).is_some_and(|owed| owed.missed.is_some())
    }

    /// The canary could not see, or the bot could not post: nothing that is due by now is owed.
    pub(super) fn excuse_posts(&mut self, now: Time) {
        self.posts.is_in_doubt = true;
        if !self.stored.posts.is_empty() {
            self.stored.posts.values_mut().for_each(|owed| owed.settled = now);
        }
    }

    /// The bot has written `message`, anywhere. What its framework posts by itself does not count.
    pub(super) fn note_post(&mut self, message: &Message, canary: &mut Canary) {
        let (settings, now) = (self.settings.clone(), canary.clock().wall());
        let is_there = |post: &&ExpectedPost| {
            [Some(message.channel), message.parent].contains(&Some(post.channel))
                && settings.read(message.text.unmasked()) != Words::Notice
        };
        for post in settings.posts.iter().filter(is_there) {
            let serves_until = message.written().min(now) + post.leeway();
            let Some(owed) = self.stored.posts.get_mut(&post.channel) else { continue };
            if post.cron.next_after(owed.settled).is_some_and(|due| due <= serves_until) {
                owed.settled = serves_until;
            }
            if let Some(missed) = owed.missed.take_if(|missed| *missed <= serves_until) {
                self.end_missed_post(post.channel, missed, canary);
            }
        }
    }

    pub fn watch_posts(&mut self, canary: &mut Canary) {
        let (settings, clock) = (self.settings.clone(), canary.clock());
        if settings.posts.is_empty() && self.stored.posts.is_empty() {
            return;
        }
        if let Some(loss) = canary.loss(&settings) {
            if clock.now.since(loss.since) > canary.ready_timeout() {
                self.excuse_posts(clock.wall());
            }
            return;
        }
        if self.posts.since.is_none() {
            self.begin_watching_posts(canary);
        }
        if std::mem::take(&mut self.posts.is_in_doubt) {
            for (channel, owed) in self.stored.posts.clone() {
                owed.missed.inspect(|missed| self.search(channel, *missed, None, canary));
            }
        }
        for post in &settings.posts {
            // It is looked at when the post comes due, too, in case it is excused then.
            while let Some(due) = self.next_due(post)
                && canary.reached(clock.instant_of(due))
            {
                let rested = settings.maintenance.iter().any(|window| {
                    window
                        .opens
                        .next_after(due - window.length)
                        .is_some_and(|at| at <= clock.wall())
                });
                if rested || self.is_excused(clock) {
                    self.settle(post.channel, clock.wall());
                } else if !canary.reached(clock.instant_of(due + post.within)) {
                    break;
                } else if settings.link.tells.history {
                    self.search(
                        post.channel,
                        due - post.leeway(),
                        Some((due, post.within)),
                        canary,
                    );
                    break;
                } else {
                    self.miss_post(post.channel, (due, post.within), None, canary);
                }
            }
        }
        for searching in self.posts.searches.values_mut() {
            if searching.again_at.take_if(|at| canary.reached(*at)).is_some() {
                canary.act(Action::Search(searching.order.clone()));
            }
        }
    }

    /// Fits what is stored to the settings. The clock may have been set back meanwhile.
    fn begin_watching_posts(&mut self, canary: &mut Canary) {
        let now = canary.clock().wall();
        let mut earlier = std::mem::take(&mut self.stored.posts);
        for post in &self.settings.posts {
            let mut owed =
                earlier.remove(&post.channel).unwrap_or(Owed { settled: now, missed: None });
            owed.settled = owed.settled.min(now + post.leeway());
            self.stored.posts.entry(post.channel).or_insert(owed);
        }
        for (channel, owed) in earlier {
            owed.missed.inspect(|missed| self.end_missed_post(channel, *missed, canary));
        }
        self.posts = Watch { since: Some(now), is_in_doubt: true, searches: BTreeMap::new() };
    }

    fn settle(&mut self, channel: ChannelId, until: Time) {
        self.stored.posts.entry(channel).and_modify(|owed| owed.settled = until);
    }

    /// One search of a channel runs at a time. Whoever is turned away asks again after it.
    fn search(
        &mut self,
        channel: ChannelId,
        since: Time,
        decides: Option<(Time, Duration)>,
        canary: &Canary,
    ) {
        let (link, bot) = (self.settings.link.name.clone(), self.settings.user);
        if self.settings.link.tells.history {
            let (order, again_at) = (Search { link, bot, channel, since }, Some(canary.now()));
            let searching = Searching { order, decides, failures: 0, again_at };
            self.posts.searches.entry(channel).or_insert(searching);
        }
    }

    pub fn awaits_search(&self, order: &Search) -> bool {
        let searching = self.posts.searches.get(&order.channel);
        searching.is_some_and(|it| it.order == *order && it.again_at.is_none())
    }

    pub fn searched(
        &mut self,
        channel: ChannelId,
        result: Result<Vec<Message>, String>,
        canary: &mut Canary,
    ) {
        let Some(mut searching) = self.posts.searches.remove(&channel) else { return };
        result.iter().flatten().for_each(|message| self.note_post(message, canary));
        let is_owed = |due| self.stored.posts.get(&channel).is_some_and(|it| it.settled < due);
        let Some(decides) = searching.decides.filter(|(due, _)| is_owed(*due)) else { return };
        searching.failures += 1;
        if result.is_err() && searching.failures < TRIES {
            searching.again_at = Some(canary.now() + self.settings.retry);
            self.posts.searches.insert(channel, searching);
        } else if canary.loss(&self.settings).is_none() {
            self.miss_post(channel, decides, result.err(), canary);
        }
    }

    /// `doubt` is why the history could not be read.
    fn miss_post(
        &mut self,
        channel: ChannelId,
        (due, within): (Time, Duration),
        doubt: Option<String>,
        canary: &mut Canary,
    ) {
        if !self.has_missed(channel) {
            self.stored.posts.entry(channel).and_modify(|owed| owed.missed = Some(due));
            canary.record_overdue([self.name()], overdue(channel, due), false);
        }
        self.settle(channel, due);
        let (name, within) = (self.name(), span(within));
        let (title, text, advice) = match doubt {
            None => (
                format!("{name} has not made its scheduled post"),
                format!("It is {within} late, and the channel does not hold it."),
                Step::Restart.told("Look in its log for the cause, or restart it when it is idle."),
            ),
            Some(doubt) => (
                format!("The canary cannot tell whether {name} has made its scheduled post"),
                format!("It has heard none within {within}, but {doubt}."),
                Step::Elsewhere.told("Look in the channel. `botcanary doctor` checks its rights."),
            ),
        };
        let alert = Alert::new(AlertKind::NoPost, title, text).about([name]);
        let alert = Alert { channel: Some(channel), ..alert };
        let alert = alert.needing("restarts nothing for this.", advice);
        let page = Page::new(alert, Topic::Conversation(self.id.clone(), channel));
        canary.page(self.trouble(BotTrouble::Post(channel)), page);
    }

    fn end_missed_post(&self, channel: ChannelId, missed: Time, canary: &mut Canary) {
        canary.end_trouble(&self.trouble(BotTrouble::Post(channel)));
        canary.record_overdue([self.name()], overdue(channel, missed), true);
    }
}

fn overdue(channel: ChannelId, since: Time) -> Overdue {
    Overdue { duty: Duty::Post { channel }, since }
}
