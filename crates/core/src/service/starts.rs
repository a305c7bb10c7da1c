//! Who started a service and when, and whether that makes a crash loop.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use super::recycle::Wait;
use crate::base::words::{count, list};
use crate::base::{Clock, DAY, HOUR, Instant, MINUTE, Time, millis, push_bounded, span};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, GuardName, Process, ProcessState, Record, Start};
use crate::page::{Page, ServiceTrouble, Topic, read_its_log};

/// The most starts that are remembered, and that are counted between two looks.
const MOST_STARTS: usize = 100;
const MOST_UNSEEN: u32 = 10;
/// This many starts in an hour, neither ours nor in a pause, are a crash loop.
const CRASH_LOOP: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Starts {
    latest: Option<Instant>,
    /// What the wall clock said at our latest restart, until a supervisor tells the start.
    stamped: Option<Time>,
    /// When its present crash loop was first paged for.
    looping_since: Option<Instant>,
    /// When we began to watch it. It is at least that old.
    watched_since: Option<Instant>,
    /// Whether the next start that we see is the work of our restart.
    expected: bool,
    /// The starts of the last day that were neither ours nor in a pause.
    others: Vec<OtherStart>,
    /// The supervisor's name for the present run, and its count of restarts.
    run: Option<(String, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OtherStart {
    pub at: Instant,
    /// How long the run before it lasted, and how that one ended, where known.
    pub previous_run_ms: Option<u64>,
    pub previous_exit: Option<String>,
}

impl Starts {
    pub fn latest(&self) -> Option<Instant> {
        self.latest
    }

    /// The present run is at least as old as this.
    pub(super) fn up_since(&self) -> Option<Instant> {
        self.latest.or(self.watched_since)
    }

    pub(super) fn watch(&mut self, now: Instant) {
        self.watched_since.get_or_insert(now);
    }

    /// Whether the start that our restart should bring has yet to be seen.
    pub(super) fn is_awaited(&self) -> bool {
        self.expected
    }

    pub(super) fn expect_ours(&mut self, expected: bool) {
        self.expected = expected;
    }

    /// We restarted it at `time`, by a clock that may have been set back since.
    pub(super) fn restarted(&mut self, time: Time, clock: Clock) {
        let time = time.min(clock.wall());
        self.latest = Some(clock.instant_of(time));
        self.stamped = Some(time);
    }

    /// The earliest date that a file of the present run can bear. Such a date is by the wall clock.
    pub(super) fn earliest_date(&self, clock: Clock) -> Option<Instant> {
        self.latest.into_iter().chain(self.stamped.map(|time| clock.instant_of(time))).min()
    }

    pub fn others_within(&self, length: Duration, now: Instant) -> &[OtherStart] {
        let first = self.others.iter().position(|start| now.since(start.at) < length);
        &self.others[first.unwrap_or(self.others.len())..]
    }

    /// How many starts `process` shows that we have not seen. `watched`: we looked not long ago.
    fn unseen(&self, process: &Process, watched: bool) -> u32 {
        let counted = match &self.run {
            // A supervisor gives up only after a burst of starts, so those were all about then.
            None if process.state == ProcessState::StartLimit => process.restarts,
            None => return 0,
            Some((run, _)) if process.run.is_empty() || *run == process.run => return 0,
            Some((_, restarts)) if watched => process.restarts.saturating_sub(*restarts),
            // After a long absence, nobody can say when the ones in between were.
            Some(_) => 1,
        };
        counted.clamp(1, MOST_UNSEEN)
    }

    /// Catches up with `process`, which shows `number` new starts.
    fn follow(&mut self, process: &Process, number: u32, now: Instant) {
        let started = process.uptime.map(|uptime| now - uptime);
        let is_news = number > 0 || self.run.is_none();
        match &mut self.run {
            // The count goes up before the start that it counts, but may be reset at any time.
            Some((_, restarts)) if !is_news => *restarts = process.restarts.min(*restarts),
            run => *run = Some((process.run.clone(), process.restarts)),
        }
        let Some(started) = started else { return };
        // Each look puts the start at a slightly different time, which is not worth a write.
        if is_news || self.latest.is_none_or(|known| known.apart_from(started) >= MINUTE) {
            self.latest = Some(started);
        }
        self.stamped = None;
    }

    /// The first and the last of the latest starts, if they make a crash loop.
    fn looping_starts(&self, now: Instant) -> Option<(&OtherStart, &OtherStart)> {
        let starts = self.others_within(HOUR, now);
        starts.iter().rev().nth(CRASH_LOOP - 1).zip(starts.last())
    }

    fn describe_crash_loop(&self, process: Option<&Process>, now: Instant) -> Option<String> {
        let starts = self.others_within(HOUR, now);
        let mut text = if self.looping_starts(now).is_some() {
            let times = count(starts.len(), "time");
            format!("It was started {times} in the last hour, and not by the canary.")
        } else if process.is_some_and(|it| it.state == ProcessState::CrashLoop) {
            "Its supervisor keeps starting it, and it keeps ending.".to_owned()
        } else {
            return None;
        };
        let runs = starts.iter().filter_map(|start| start.previous_run_ms);
        let runs = list(runs.map(|millis| span(Duration::from_millis(millis))), 8);
        if !runs.is_empty() {
            text += &format!(" The runs before those starts lasted {runs}.");
        }
        let latest_exit = process.and_then(|process| process.last_exit.as_ref());
        let exits = starts.iter().rev().filter_map(|start| start.previous_exit.as_ref());
        if let Some(exit) = latest_exit.into_iter().chain(exits).next() {
            text += &format!(" The last one ended with {exit}.");
        }
        Some(text)
    }
}

impl Service {
    /// Brings the starts up to date with `process`, and returns whether a new run has begun.
    /// `watched`: we looked not long ago.
    pub(super) fn follow_starts(
        &mut self,
        process: &Process,
        watched: bool,
        canary: &mut Canary,
    ) -> bool {
        let (clock, stored) = (canary.clock(), &mut **self.stored);
        let (number, before) = (stored.starts.unseen(process, watched), stored.starts.latest);
        let is_ours = stored.starts.expected;
        stored.starts.follow(process, number, clock.now);
        stored.starts.expected &= number == 0 && stored.restart.is_some();
        if number == 0 {
            return false;
        }
        if is_ours {
            if let Some(restart) = &mut stored.restart {
                restart.took_place(&mut self.bots, self.settings.policy.grace, canary);
            }
            return true;
        }
        let at = clock.now - process.uptime.unwrap_or_default();
        let previous_run_ms = before.map(|before| millis(at.since(before) / number));
        let ended = self.supervision.process().filter(|it| it.state != ProcessState::Running);
        let previous_exit = process.last_exit.clone().or_else(|| ended?.last_exit.clone());
        let start = OtherStart { at, previous_run_ms, previous_exit: previous_exit.clone() };
        let (service, time) = (self.name().clone(), clock.time_of(at));
        canary.save(Record::Start(Start { service, at: time, previous_run_ms, previous_exit }));
        if !self.is_paused(clock.at(at)) {
            let others = &mut self.stored.starts.others;
            (0..number).for_each(|_| push_bounded(others, start.clone(), MOST_STARTS));
            others.retain(|start| clock.now.since(start.at) < DAY);
        }
        self.begin_run(at, canary);
        for bot in self.bots.iter_mut().filter(|bot| bot.current_answer().is_none()) {
            bot.recheck(clock.now.max(at + bot.settings().retry));
        }
        true
    }

    /// Set while a crash loop makes a restart useless. A run that has outlasted its grace, and the
    /// runs of the loop put together, is no longer part of it.
    pub fn crash_loop(&self, now: Instant) -> Option<Wait> {
        let wait =
            |until| Wait::new("It is in a crash loop, which one more start would not end.", until);
        let (state, looping) = (self.supervision.state(), self.stored.starts.looping_starts(now));
        if state == Some(ProcessState::CrashLoop) {
            return Some(wait(looping.map(|(first, _)| first.at + HOUR)));
        }
        let (first, last) = looping?;
        let mut until = first.at + HOUR;
        if state == Some(ProcessState::Running) {
            until = until.min(last.at + last.at.since(first.at).max(self.policy().grace));
        }
        (now < until).then(|| wait(Some(until)))
    }

    /// A crash loop pages even while probes pass, and is over after an hour without a start.
    pub(super) fn page_if_crash_looping(&mut self, canary: &mut Canary) {
        let (now, trouble) = (canary.now(), self.trouble(ServiceTrouble::CrashLoop));
        let Some(text) = self.stored.starts.describe_crash_loop(self.supervision.process(), now)
        else {
            if self.stored.starts.others_within(HOUR, now).is_empty() {
                canary.end_trouble(&trouble);
                self.stored.starts.looping_since = None;
            }
            return;
        };
        // The page about its exit says more.
        if self.is_paused(canary.clock())
            || canary.pages().covers(&self.trouble(ServiceTrouble::Exit))
        {
            return;
        }
        let since = *self.stored.starts.looping_since.get_or_insert(now);
        // People who saw it answer after the first page have no reason to think that it is down.
        let has_fallen = |bot: &Bot| {
            bot.answer().is_some_and(|it| it.sent_at > since)
                && bot.is_held_by(GuardName::Supervisor)
        };
        let (topic, more) = match self.crash_loop(now).is_some() && self.bots.iter().any(has_fallen)
        {
            true => (Topic::Fallen(self.id.clone()), ", and no longer answers"),
            false => (Topic::Service(self.id.clone()), ""),
        };
        let title = format!("{} is in a crash loop{more}", self.name());
        let text = format!("It runs {}. {text}", list(self.bot_names(), 5));
        let text =
            self.config_change(now).map_or(text.clone(), |change| format!("{text} {change}"));
        let alert = Alert::new(AlertKind::CrashLoop, title, text)
            .about(self.bot_names())
            .quoting(self.supervision.ending.as_ref().and_then(|it| it.line.as_deref()))
            .needing(
                "does not restart it, since one more start would not help.",
                self.rollback_offer().map_or_else(read_its_log, |_| self.config_advice()),
            );
        canary.page(trouble, Page::new(alert, topic));
    }
}
