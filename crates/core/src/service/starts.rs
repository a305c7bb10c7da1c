//! Who started a service and when, and whether that makes a crash loop.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bot::Bot;
use crate::clock::Jump;
use crate::context::Context;
use crate::guard::read_its_log;
use crate::pages::Trouble;
use crate::words::{count, list};
use crate::{
    Alert, AlertKind, DAY, GuardName, HOUR, MINUTE, Process, ProcessState, ServiceSettings, Start,
    Time, millis, span,
};

/// The most starts that are remembered, and that are counted between two looks.
const MOST_STARTS: usize = 100;
const MOST_UNSEEN: u32 = 10;
/// This many starts in an hour, neither ours nor in a pause, are a crash loop.
const CRASH_LOOP: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Starts {
    latest: Option<Time>,
    /// What the clock said at our latest restart, until a supervisor tells the start.
    stamped: Option<Time>,
    /// When its present crash loop was first paged for.
    looping_since: Option<Time>,
    /// When we began to watch it. It is at least that old.
    watched_since: Option<Time>,
    /// Whether the next start that we see is the work of our restart.
    expected: bool,
    /// Those of the last day that were neither ours nor in a pause.
    others: Vec<Start>,
    /// The supervisor's name for the present run, and its count of restarts.
    run: Option<(String, u32)>,
}

/// A run that has begun since the last look.
pub(super) enum NewRun {
    Ours,
    /// The latest of `number` starts, and how long each run before lasted.
    Other {
        at: Time,
        number: u32,
        previous_run_ms: Option<u64>,
    },
}

impl Starts {
    pub fn latest(&self) -> Option<Time> {
        self.latest
    }

    /// The present run is at least as old as this.
    pub fn up_since(&self) -> Option<Time> {
        self.latest.or(self.watched_since)
    }

    pub(super) fn watch(&mut self, now: Time) {
        self.watched_since.get_or_insert(now);
    }

    pub(super) fn expect_ours(&mut self, expected: bool) {
        self.expected = expected;
    }

    pub(super) fn restarted(&mut self, at: Time) {
        (self.latest, self.stamped) = (Some(at), Some(at));
    }

    /// The earliest date that a file of the present run can bear. A file's date does not move
    /// with a jump of the clock, as `latest` does.
    pub(super) fn earliest_date(&self) -> Option<Time> {
        self.latest.into_iter().chain(self.stamped).min()
    }

    pub fn others_within(&self, length: Duration, now: Time) -> &[Start] {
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

    /// Catches up with `process`.
    pub(super) fn follow(&mut self, process: &Process, watched: bool, now: Time) -> Option<NewRun> {
        let started = process.uptime.map(|uptime| now - uptime);
        let (at, number) = (started.unwrap_or(now), self.unseen(process, watched));
        let new_run = (number > 0).then(|| {
            let previous_run_ms = self.latest.map(|before| millis(at.since(before) / number));
            let is_ours = std::mem::take(&mut self.expected);
            if is_ours { NewRun::Ours } else { NewRun::Other { at, number, previous_run_ms } }
        });
        let is_news = number > 0 || self.run.is_none();
        match &mut self.run {
            // The count goes up before the start that it counts, but may be reset at any time.
            Some((_, restarts)) if !is_news => *restarts = process.restarts.min(*restarts),
            run => *run = Some((process.run.clone(), process.restarts)),
        }
        // Each look puts the start at a slightly different time, which is not worth a write.
        let agrees = |(known, seen)| Jump::from_to(known, seen).size() < MINUTE;
        if is_news || !self.latest.zip(started).is_some_and(agrees) {
            self.latest = started.or(self.latest);
        }
        self.stamped.take_if(|_| started.is_some());
        new_run
    }

    pub(super) fn add_others(&mut self, start: Start, number: u32, now: Time) {
        self.others.extend(std::iter::repeat_n(start, number as usize));
        self.others.retain(|start| now.since(start.at) < DAY);
        self.others.drain(..self.others.len().saturating_sub(MOST_STARTS));
    }

    /// The first and the last of the latest starts, if they make a crash loop.
    fn looping_starts(&self, now: Time) -> Option<(&Start, &Start)> {
        let starts = self.others_within(HOUR, now);
        starts.iter().rev().nth(CRASH_LOOP - 1).zip(starts.last())
    }

    /// If a crash loop makes a restart useless: until when, where that is known. A run that has
    /// outlasted its grace, and the runs of the loop put together, is no longer part of it.
    pub fn crash_loop_holds(
        &self,
        state: Option<ProcessState>,
        grace: Duration,
        now: Time,
    ) -> Option<Option<Time>> {
        if state == Some(ProcessState::CrashLoop) {
            return Some(self.looping_starts(now).map(|(first, _)| first.at + HOUR));
        }
        let (first, last) = self.looping_starts(now)?;
        let mut until = first.at + HOUR;
        if state == Some(ProcessState::Running) {
            until = until.min(last.at + last.at.since(first.at).max(grace));
        }
        (now < until).then_some(Some(until))
    }

    /// A crash loop pages even while probes pass, and is over after an hour without a start.
    pub(super) fn page_if_crash_looping(
        &mut self,
        settings: &ServiceSettings,
        bots: &[Bot],
        process: Option<&Process>,
        cx: &mut Context,
    ) {
        let (now, name) = (cx.now, &settings.name);
        let trouble = Trouble::CrashLoop(name.clone());
        let Some(text) = self.describe_crash_loop(process, now) else {
            if self.others_within(HOUR, now).is_empty() {
                cx.settle(&trouble);
                self.looping_since = None;
            }
            return;
        };
        if bots.iter().any(|bot| bot.pause(now).is_some()) {
            return;
        }
        let since = *self.looping_since.get_or_insert(now);
        // People who saw it answer after the first page have no reason to think that it is down.
        let has_fallen = |bot: &Bot| {
            bot.answer.is_some_and(|answer| answer.sent_at > since)
                && bot.incident().is_some_and(|it| it.is_held_by(GuardName::Supervisor))
        };
        let holds = self.crash_loop_holds(process.map(|it| it.state), settings.policy.grace, now);
        let is_worse = holds.is_some() && bots.iter().any(has_fallen);
        let more = if is_worse { ", and no longer answers" } else { "" };
        let title = format!("{name} is in a crash loop{more}");
        let text = format!("It runs {}. {text}", list(bots.iter().map(Bot::name), 5));
        let alert = Alert::new(AlertKind::CrashLoop, title, text)
            .about(bots.iter().map(Bot::name))
            .needing("does not restart it, since one more start would not help.", read_its_log());
        cx.page(trouble, alert.page(format!("{name}{more}")));
    }

    fn describe_crash_loop(&self, process: Option<&Process>, now: Time) -> Option<String> {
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

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.latest.iter_mut().chain(&mut self.watched_since));
        jump.carry(&mut self.looping_since);
        jump.carry(self.others.iter_mut().map(|start| &mut start.at));
    }
}
