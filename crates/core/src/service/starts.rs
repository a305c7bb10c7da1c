//! Who started a service, and when.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use crate::context::Context;
use crate::link::Jump;
use crate::{DAY, MINUTE, Process, ProcessState, Purpose, Record, Start, Time, millis};

/// The most starts that are remembered, and that are counted between two looks.
const MOST_STARTS: usize = 100;
const MOST_UNSEEN: u32 = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Starts {
    pub latest: Option<Time>,
    /// What the clock said at our latest restart, until a supervisor tells the start.
    stamped: Option<Time>,
    /// When its present crash loop was first paged for.
    pub(super) looping_since: Option<Time>,
    /// When we began to watch it. It is at least that old.
    pub watched_since: Option<Time>,
    /// Whether the next start that we see is the work of our restart.
    pub expected: bool,
    /// Those of the last day that were neither ours nor in a pause.
    others: Vec<Start>,
    /// The supervisor's name for the present run, and its count of restarts.
    run: Option<(String, u32)>,
}

impl Starts {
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

    pub(super) fn shift(&mut self, jump: Jump) {
        jump.carry(self.latest.iter_mut().chain(&mut self.watched_since));
        jump.carry(&mut self.looping_since);
        jump.carry(self.others.iter_mut().map(|start| &mut start.at));
    }
}

impl Service {
    /// Brings the starts up to date with `process`, and returns whether a new run has begun.
    pub(super) fn follow_starts(
        &mut self,
        process: &Process,
        watched: bool,
        cx: &mut Context,
    ) -> bool {
        let started = process.uptime.map(|uptime| cx.now - uptime);
        let unseen = self.memory.starts.unseen(process, watched);
        if unseen > 0 && std::mem::take(&mut self.memory.starts.expected) {
            self.restart_took_place(cx);
        } else if unseen > 0 {
            self.started_by_others(started.unwrap_or(cx.now), unseen, process, cx);
        }
        let starts = &mut self.memory.starts;
        let is_news = unseen > 0 || starts.run.is_none();
        match &mut starts.run {
            // The count goes up before the start that it counts, but may be reset at any time.
            Some((_, restarts)) if !is_news => *restarts = process.restarts.min(*restarts),
            run => *run = Some((process.run.clone(), process.restarts)),
        }
        // Each look puts the start at a slightly different time, which is not worth a write.
        let agrees = |(known, seen)| Jump::from_to(known, seen).size() < MINUTE;
        if is_news || !starts.latest.zip(started).is_some_and(agrees) {
            starts.latest = started.or(starts.latest);
        }
        starts.stamped.take_if(|_| started.is_some());
        unseen > 0
    }

    /// It has been started `number` times since we last looked, last at `at`.
    fn started_by_others(&mut self, at: Time, number: u32, process: &Process, cx: &mut Context) {
        let ended = self.supervision.process().filter(|it| it.state != ProcessState::Running);
        let start = Start {
            service: self.name().clone(),
            at,
            previous_run_ms: self
                .memory
                .starts
                .latest
                .map(|before| millis(at.since(before) / number)),
            previous_exit: process.last_exit.clone().or_else(|| ended?.last_exit.clone()),
        };
        cx.save(Record::Start(start.clone()));
        if !self.is_paused(at) {
            let others = &mut self.memory.starts.others;
            others.extend(std::iter::repeat_n(start, number as usize));
            others.retain(|start| cx.now.since(start.at) < DAY);
            others.drain(..others.len().saturating_sub(MOST_STARTS));
        }
        self.begin_run(at);
        for bot in self.bots.iter_mut().filter(|bot| bot.current_answer().is_none()) {
            let recheck = cx.now.max(at + bot.settings.retry);
            bot.plan.add_sparingly(&bot.settings, recheck, Purpose::Recheck);
        }
    }
}
