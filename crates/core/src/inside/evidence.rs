//! What the latest looks inside a service have found, with their ages turned into instants.

use std::time::Duration;

use super::report::{Activity, Report};
use crate::base::{Instant, Shape, UserId};
use crate::canary::Timekeeper;
use crate::edge::{
    ContextUse, Fault, Inside, Life, Processes, Records, ReportFile, Request, Scheduler, Turn,
};

/// How far two looks may disagree on when a process started.
pub(super) const SLACK: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    pub(super) looked_at: Instant,
    /// The report and when it was written, unless it is too old to count.
    pub(super) report: Option<(Report, Instant)>,
    /// When it wrote a `working` that has since outlived its `ttl`: its last sign of work.
    pub(super) lapsed: Option<Instant>,
    /// Since when we have seen its process so.
    pub(super) life: Option<(Life, Instant)>,
    /// Whether we have seen its process run. If not, a `pid_file` may never have named it.
    pub(super) was_seen_running: bool,
    /// Its other processes.
    pub(super) children: Vec<SeenChild>,
    /// Those that have ended within `quiet`, the latest of each kind, and when each was last seen.
    pub(super) ended_children: Vec<(SeenChild, Instant)>,
    /// A look that fails leaves these two standing for `quiet`.
    records: Option<(Records, Instant)>,
    turns: Option<(Vec<SeenTurn>, Instant)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SeenChild {
    /// The shape of its program's name.
    pub kind: Shape,
    pub started: Instant,
}

/// A turn under way.
#[derive(Clone, Debug)]
pub(crate) struct SeenTurn {
    pub turn: Turn,
    pub began: Instant,
    pub progress: Option<Instant>,
    /// For how long it had got nowhere when it was seen. An agent that slept with the machine could
    /// get nowhere, so that time does not count.
    pub still_for: Duration,
}

impl Evidence {
    /// Takes in a look. No file of the present run can be older than `run_began`.
    pub fn take(
        &mut self,
        inside: Inside,
        report: Option<ReportFile>,
        run_began: Option<Instant>,
        quiet: Duration,
        time: &Timekeeper,
    ) {
        let now = time.clock().now;
        let is_recent = |seen: Instant| now.since(seen) < quiet;
        let is_of_this_run =
            |file: &ReportFile| run_began.is_none_or(|start| file.age <= now.since(start));
        self.take_report(report.filter(is_of_this_run), time);
        self.take_processes(inside.processes, now);
        self.ended_children.retain(|(_, seen)| is_recent(*seen));
        self.records.take_if(|(_, seen)| !is_recent(*seen));
        self.turns.take_if(|(_, seen)| !is_recent(*seen));
        if let Some(mut records) = inside.records {
            if let Some(turns) = records.turns.take() {
                let seen = turns.into_iter().map(|turn| SeenTurn {
                    began: now - turn.age,
                    progress: turn.progress.map(|age| now - age),
                    still_for: time.awake(turn.progress.unwrap_or(turn.age)),
                    turn,
                });
                self.turns = Some((seen.collect(), now));
            }
            self.records = Some((records, now));
        }
        self.looked_at = now;
    }

    fn take_report(&mut self, file: Option<ReportFile>, time: &Timekeeper) {
        self.report = None;
        self.lapsed = None;
        let Some((report, age)) = file.and_then(|it| Some((Report::parse(&it.text)?, it.age)))
        else {
            return;
        };
        let (now, awake) = (time.clock().now, time.awake(age));
        if report.ttl.is_none_or(|ttl| awake < ttl) {
            self.report = Some((report, now - age));
        } else if report.activity == Activity::Working {
            self.lapsed = Some(now - awake);
        }
    }

    fn take_processes(&mut self, processes: Option<Processes>, now: Instant) {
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

    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref().map(|(report, _)| report)
    }

    pub fn shows_processes(&self) -> bool {
        self.life.is_some()
    }

    pub fn records(&self) -> Option<&Records> {
        self.records.as_ref().map(|(records, _)| records)
    }

    /// The records, if the latest look itself could read them.
    pub fn fresh_records(&self) -> Option<&Records> {
        self.records.as_ref().filter(|(_, seen)| *seen == self.looked_at).map(|(it, _)| it)
    }

    /// When the account last heard its chat, if the latest look tells that.
    pub fn heard(&self, account: UserId) -> Option<Instant> {
        let heard = self.fresh_records()?.heard.iter().find(|it| it.bot == account)?;
        Some(self.looked_at - heard.age)
    }

    /// With the time of the look that showed it.
    pub fn scheduler(&self) -> Option<(&Scheduler, Instant)> {
        let (records, seen) = self.records.as_ref()?;
        Some((records.scheduler.as_ref()?, *seen))
    }

    pub fn context(&self) -> Option<ContextUse> {
        self.records()?.context
    }

    /// The faults in the records, each with the time at which it was recorded.
    pub(super) fn faults(&self) -> impl Iterator<Item = (&Fault, Instant)> {
        self.records.iter().flat_map(|(it, seen)| it.faults.iter().map(|it| (it, *seen - it.age)))
    }

    /// The requests in the records, each with the time at which it ended.
    pub fn requests(&self) -> impl Iterator<Item = (&Request, Instant)> {
        let records = self.records.iter();
        records.flat_map(|(it, seen)| it.requests.iter().map(|it| (it, *seen - it.age)))
    }

    /// Whether the latest look itself has listed the turns, as it must for them to convict.
    pub fn has_fresh_turns(&self) -> bool {
        self.turns.as_ref().is_some_and(|(_, seen)| *seen == self.looked_at)
    }

    pub fn turns(&self) -> impl Iterator<Item = &SeenTurn> {
        self.turns.iter().flat_map(|(turns, _)| turns)
    }
}
