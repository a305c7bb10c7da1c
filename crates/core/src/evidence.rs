//! What the latest looks inside a service have found, with its ages turned into times.

use std::ops::Range;
use std::time::Duration;

use crate::clock::Jump;
use crate::shape::Shape;
use crate::{
    Activity, ContextUse, Fault, Inside, Life, Processes, Records, Report, ReportFile, Time, Turn,
};

/// The most sleeps that are taken off one age.
const MOST_SLEEPS: usize = 16;
/// How far two looks may disagree on when a process started.
pub(crate) const SLACK: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    pub looked_at: Time,
    /// The report and when it was written, unless it is too old to count.
    pub report: Option<(Report, Time)>,
    /// When it wrote a `working` that has since outlived its `ttl`: its last sign of work.
    pub lapsed: Option<Time>,
    /// Since when we have seen its process so.
    pub life: Option<(Life, Time)>,
    /// Whether we have seen its process run. If not, a `pid_file` may never have named it.
    pub was_seen_running: bool,
    /// Its other processes.
    pub children: Vec<SeenChild>,
    /// Those that have ended within `quiet`, the latest of each kind, and when each was last seen.
    pub ended_children: Vec<(SeenChild, Time)>,
    /// A look that fails leaves these two standing for `quiet`.
    records: Option<(Records, Time)>,
    turns: Option<(Vec<Turn>, Time)>,
    /// Where the clock leapt forward, as it does when the machine sleeps.
    sleeps: Vec<Range<Time>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SeenChild {
    /// The shape of its program's name.
    pub kind: Shape,
    pub started: Time,
}

/// A turn under way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SeenTurn<'a> {
    pub turn: &'a Turn,
    pub began: Time,
    pub progress: Option<Time>,
    /// For how long it had got nowhere when it was seen.
    pub still_for: Duration,
}

impl Evidence {
    /// `run_began`: no file of the present run can be older.
    pub fn take(
        &mut self,
        (inside, report): (Inside, Option<ReportFile>),
        run_began: Option<Time>,
        quiet: Duration,
        now: Time,
    ) {
        let is_recent = |seen: Time| now.since(seen) < quiet;
        self.take_report(
            report.filter(|file| run_began.is_none_or(|start| file.age <= now.since(start))),
            now,
        );
        self.take_processes(inside.processes, now);
        self.ended_children.retain(|(_, seen)| is_recent(*seen));
        self.records.take_if(|(_, seen)| !is_recent(*seen));
        self.turns.take_if(|(_, seen)| !is_recent(*seen));
        if let Some(mut records) = inside.records {
            self.turns = records.turns.take().map(|turns| (turns, now)).or(self.turns.take());
            self.records = Some((records, now));
        }
        self.looked_at = now;
    }

    fn take_report(&mut self, file: Option<ReportFile>, now: Time) {
        (self.report, self.lapsed) = (None, None);
        let Some((report, age)) = file.and_then(|it| Some((Report::parse(&it.text)?, it.age)))
        else {
            return;
        };
        let awake = self.awake(age, now);
        if report.ttl.is_none_or(|ttl| awake < ttl) {
            self.report = Some((report, now - age));
        } else if report.activity == Activity::Working {
            self.lapsed = Some(now - awake);
        }
    }

    fn take_processes(&mut self, processes: Option<Processes>, now: Time) {
        self.life = processes.as_ref().map(|processes| {
            self.life.filter(|(life, _)| *life == processes.life).unwrap_or((processes.life, now))
        });
        self.was_seen_running |= matches!(self.life, Some((Life::Running, _)));
        let children = processes.iter().flat_map(|it| &it.children);
        let children =
            children.map(|it| SeenChild { kind: Shape::exactly(&it.name), started: now - it.age });
        let earlier = std::mem::replace(&mut self.children, children.collect());
        for child in earlier.into_iter().rev() {
            let goes_on =
                |it: &SeenChild| it.kind == child.kind && it.started + SLACK >= child.started;
            if !self.children.iter().any(goes_on) {
                self.ended_children.retain(|(it, _)| it.kind != child.kind);
                self.ended_children.push((child, self.looked_at));
            }
        }
    }

    /// An agent that slept with the machine could get nowhere, so that time does not count.
    fn awake(&self, age: Duration, seen: Time) -> Duration {
        let later = self.sleeps.iter().filter(|sleep| seen - age <= sleep.start);
        later.fold(age, |age, sleep| age.saturating_sub(sleep.end.since(sleep.start)))
    }

    pub fn records(&self) -> Option<&Records> {
        self.records.as_ref().map(|(records, _)| records)
    }

    pub fn context(&self) -> Option<ContextUse> {
        self.records()?.context
    }

    /// Each with the time at which it was recorded.
    pub fn faults(&self) -> impl Iterator<Item = (&Fault, Time)> {
        self.records.iter().flat_map(|(it, seen)| it.faults.iter().map(|it| (it, *seen - it.age)))
    }

    /// Whether the latest look itself has listed the turns, as it must for them to convict.
    pub fn has_fresh_turns(&self) -> bool {
        self.turns.as_ref().is_some_and(|(_, seen)| *seen == self.looked_at)
    }

    pub fn turns(&self) -> impl Iterator<Item = SeenTurn<'_>> {
        self.turns.iter().flat_map(move |&(ref turns, seen)| {
            turns.iter().map(move |turn| SeenTurn {
                turn,
                began: seen - turn.age,
                progress: turn.progress.map(|age| seen - age),
                still_for: self.awake(turn.progress.unwrap_or(turn.age), seen),
            })
        })
    }

    pub fn shift(&mut self, jump: Jump, now: Time) {
        if jump.is_forward() {
            self.sleeps.push(now - jump.size()..now);
            self.sleeps.drain(..self.sleeps.len().saturating_sub(MOST_SLEEPS));
        } else {
            self.sleeps.retain(|sleep| sleep.end <= now);
        }
        jump.carry(self.children.iter_mut().map(|child| &mut child.started));
        jump.carry(self.lapsed.iter_mut().chain([&mut self.looked_at]));
        jump.carry(self.ended_children.iter_mut().flat_map(|(it, seen)| [&mut it.started, seen]));
        jump.carry(self.life.iter_mut().map(|(_, since)| since));
        jump.carry(self.records.iter_mut().map(|(_, seen)| seen));
        jump.carry(self.turns.iter_mut().map(|(_, seen)| seen));
    }
}
