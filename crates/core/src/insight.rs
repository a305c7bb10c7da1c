//! What one bot's agent is doing, by the evidence.
//!
//! The probe is the only proof, so whatever was recorded before a probe that the bot answered does
//! not explain a later miss. Doubt protects: it takes a fresh look, and a full view, to convict.

use std::fmt;
use std::time::Duration;

use crate::bot::Bot;
use crate::evidence::{Evidence, SLACK, SeenChild, SeenTurn};
use crate::{Activity, Cause, Doing, ErrorClass, FaultKind, Life, Time};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Insight {
    Unknown,
    Working(Work),
    /// In a turn that shows no progress, but where some would not be seen.
    Stalled {
        tool: Option<String>,
    },
    /// Its report said `working` at this time, and has run out.
    Lapsed(Time),
    /// In a turn that gets nowhere: `for_quiet`, or since a probe that it missed.
    Hung {
        for_quiet: bool,
    },
    Idle,
    Waiting,
    Failing(Failure),
    Offline,
    Dead(Life),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Work {
    pub sign: Sign,
    pub tool: Option<String>,
    /// Whether a probe would surely land in the middle of it.
    pub takes_it_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Records,
    Report,
    Children,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub class: ErrorClass,
    pub at: Time,
    /// When the limit resets, by its records.
    pub until: Option<Time>,
    /// The rest of its report's line.
    pub detail: Option<crate::Said>,
}

impl Insight {
    pub fn work(&self) -> Option<&Work> {
        if let Self::Working(work) = self { Some(work) } else { None }
    }

    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Working(Work { tool, .. }) | Self::Stalled { tool } => tool.as_deref(),
            _ => None,
        }
    }

    pub fn class(&self) -> Option<ErrorClass> {
        if let Self::Failing(failure) = self { Some(failure.class) } else { None }
    }

    pub fn doing(&self) -> Option<Doing> {
        Some(match self {
            Self::Unknown | Self::Stalled { .. } | Self::Lapsed(_) => return None,
            Self::Working(_) => Doing::Working,
            Self::Hung { .. } => Doing::Hung,
            Self::Idle => Doing::Idle,
            Self::Waiting => Doing::Waiting,
            Self::Failing(_) => Doing::Failing,
            Self::Offline => Doing::Offline,
            Self::Dead(_) => Doing::Dead,
        })
    }

    /// Whether a change to this is worth a probe at once.
    pub fn bodes_ill(&self) -> bool {
        !matches!(self, Self::Unknown | Self::Working(_) | Self::Stalled { .. } | Self::Idle)
    }

    /// How many misses without a word confirm a failure, where it takes `failures` by themselves.
    /// Any bot drops a message now and then, so one is enough only if it surely cannot answer.
    pub fn misses_needed(&self, failures: u32) -> u32 {
        match self {
            Self::Dead(_) | Self::Hung { for_quiet: true } => 1,
            Self::Hung { .. } | Self::Idle | Self::Offline if failures > 2 => failures - 1,
            _ => failures,
        }
    }
}

/// To follow "It is".
impl fmt::Display for Insight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.tool()) {
            (Self::Working(_), Some(tool)) => write!(f, "working in {tool}"),
            (Self::Stalled { .. }, Some(tool)) => write!(f, "in {tool}, with no sign of progress"),
            (Self::Failing(it), _) => write!(f, "failing: {}", Cause::from(it.class).phrase()),
            (other, _) => f.write_str(match other {
                Self::Working(Work { sign: Sign::Children, .. }) => "working in a child process",
                Self::Working(_) => "working",
                Self::Stalled { .. } | Self::Lapsed(_) => "in a task, with no sign of progress",
                Self::Hung { .. } => "hung in a turn",
                Self::Idle => "idle",
                Self::Waiting => "waiting for a person",
                Self::Offline => "cut off from Discord",
                Self::Dead(Life::Frozen) => "stopped by a signal",
                Self::Dead(_) => "no longer running",
                Self::Unknown | Self::Failing(_) => "out of sight",
            }),
        }
    }
}

/// The evidence as it bears on one bot.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub evidence: &'a Evidence,
    pub bot: &'a Bot,
    pub quiet: Duration,
    /// The processes that had started by then are its helpers.
    pub settled_at: Option<Time>,
}

impl<'a> View<'a> {
    pub fn insight(self) -> Insight {
        let told = self.by_its_own_signs();
        let types = self.bot.run.latest().iter().any(|miss| miss.cause == Cause::Silent);
        match self.evidence.life {
            None | Some((Life::Running, _)) => told,
            Some((_, since)) if !self.stands(since) || self.has_lived_since(since) => told,
            // What it left behind proves no life if it was seen to end, but it outranks a guess.
            Some(_) if !self.evidence.was_seen_running && (told.work().is_some() || types) => told,
            Some((life, _)) => Insight::Dead(life),
        }
    }

    /// Whether it has posted, reported work or got somewhere in a turn after `time`.
    pub fn has_lived_since(self, time: Time) -> bool {
        let report = self.evidence.report.as_ref();
        let reported = report.filter(|(it, _)| it.activity == Activity::Working).map(|(_, at)| *at);
        let progress = self.turns().filter_map(|it| it.progress).max();
        let signs = [self.bot.traffic.last_output, reported, progress];
        signs.into_iter().flatten().any(|sign| sign >= time)
    }

    fn by_its_own_signs(self) -> Insight {
        match (self.by_records(), self.by_report()) {
            // A report may tell of work that the agent does not know of, or be left over.
            (Some(Insight::Idle), Some(Insight::Working(work))) => {
                Insight::Working(Work { takes_it_all: false, ..work })
            }
            (Some(Insight::Idle), Some(Insight::Lapsed(_))) => Insight::Idle,
            (Some(Insight::Idle | Insight::Stalled { .. }), Some(it)) if it != Insight::Idle => it,
            (Some(it), _) => it,
            (None, Some(Insight::Lapsed(_)) | None) if self.has_task_children() => {
                Insight::Working(Work { sign: Sign::Children, tool: None, takes_it_all: false })
            }
            (None, report) => report.unwrap_or(Insight::Unknown),
        }
    }

    /// Whether what was recorded at `time` has not been shown to be over.
    fn stands(self, time: Time) -> bool {
        self.bot.answer.is_none_or(|answer| answer.sent_at < time)
    }

    fn by_report(self) -> Option<Insight> {
        let Some((report, at)) = &self.evidence.report else {
            return self.evidence.lapsed.map(Insight::Lapsed);
        };
        Some(match report.activity {
            Activity::Working => {
                Insight::Working(Work { sign: Sign::Report, tool: None, takes_it_all: true })
            }
            Activity::Idle => Insight::Idle,
            Activity::Waiting => Insight::Waiting,
            Activity::Failing(_) if !self.stands(*at) => return None,
            Activity::Failing(class) => {
                let detail = report.detail.clone();
                Insight::Failing(Failure { class, at: *at, until: None, detail })
            }
        })
    }

    fn by_records(self) -> Option<Insight> {
        if let Some(fault) = self.fault() {
            return Some(fault);
        }
        if let Some(SeenTurn { turn, .. }) = self.tasks().find(|it| self.gets_somewhere(it)) {
            let takes_it_all = self.evidence.records().is_none_or(|it| !it.is_concurrent);
            let tool = turn.tool.clone();
            return Some(Insight::Working(Work { sign: Sign::Records, tool, takes_it_all }));
        }
        let is_hung = |it: &SeenTurn<'_>| {
            it.turn.is_in_full_view
                && it.still_for >= self.quiet
                && self.evidence.has_fresh_turns()
                && self.stands(it.progress.unwrap_or(it.began))
        };
        let doubtful = self.tasks().filter(|it| !is_hung(it)).max_by_key(|it| it.progress);
        match doubtful {
            // Nothing but a prompt may have got there, which a zombie takes too.
            Some(SeenTurn { progress: None, .. }) => None,
            Some(it) => Some(Insight::Stalled { tool: it.turn.tool.clone() }),
            None if !self.evidence.has_fresh_turns() => None,
            None if self.tasks().next().is_some() => Some(Insight::Hung { for_quiet: true }),
            None if self.hangs_in_a_probe() => Some(Insight::Hung { for_quiet: false }),
            None => Some(Insight::Idle),
        }
    }

    /// The latest that still stands. Progress ends an error too, and so do probes that do not
    /// bring it again, unless the agent is waiting for a limit to reset.
    fn fault(self) -> Option<Insight> {
        let (run, user) = (self.bot.run.latest(), self.bot.settings.user);
        let progress = self.tasks().filter_map(|it| it.progress).max();
        let unrenewed = run.first().filter(|_| run.len() > 1).map(|miss| miss.sent_at - SLACK);
        let faults = self.evidence.faults().filter(|(fault, at)| {
            let is_over = matches!(fault.kind, FaultKind::Error(_))
                && (progress > Some(*at) || fault.lasts.is_none() && unrenewed > Some(*at));
            fault.bot.is_none_or(|bot| bot == user) && self.stands(*at) && !is_over
        });
        let (fault, at) = faults.max_by_key(|(_, at)| *at)?;
        Some(match fault.kind {
            FaultKind::Waiting => Insight::Waiting,
            FaultKind::Offline => Insight::Offline,
            FaultKind::Error(class) => {
                let until = fault.lasts.map(|lasts| at + lasts);
                Insight::Failing(Failure { class, at, until, detail: None })
            }
        })
    }

    fn turns(self) -> impl Iterator<Item = SeenTurn<'a>> {
        let user = self.bot.settings.user;
        self.evidence.turns().filter(move |it| it.turn.bot.is_none_or(|bot| bot == user))
    }

    /// Its turns that are not a probe's.
    pub fn tasks(self) -> impl Iterator<Item = SeenTurn<'a>> {
        self.turns().filter(move |it| !self.is_a_probes(it))
    }

    /// Whether it has missed a probe whose turn is still under way.
    pub fn hangs_in_a_probe(self) -> bool {
        !self.bot.run.is_empty() && self.turns().any(|it| self.is_a_probes(&it))
    }

    fn is_a_probes(self, seen: &SeenTurn<'_>) -> bool {
        let settings = &self.bot.settings;
        match seen.turn.channel {
            _ if settings.passive => false,
            Some(channel) => channel == settings.channel,
            None => {
                let is_empty = seen.progress.is_none() && seen.turn.is_in_full_view;
                is_empty && self.probe_that_began(seen.began).is_some()
            }
        }
    }

    /// When the unanswered probe was sent that most likely set off what began at `time`.
    fn probe_that_began(self, time: Time) -> Option<Time> {
        let missed = self.bot.past.iter().filter(|past| past.record.outcome.is_miss());
        let open = self.bot.open.iter().map(|probe| probe.sent_at);
        let soon = SLACK + self.bot.settings.timeout / 8;
        let mut sent = missed.map(|past| past.sent_at).chain(open);
        sent.rfind(|sent| (*sent - SLACK..=*sent + soon).contains(&time))
    }

    /// By progress within `quiet`, or by a tool whose process still runs. That may be as old as a
    /// helper, since an agent can take up a task as soon as it has started.
    pub fn gets_somewhere(self, seen: &SeenTurn<'_>) -> bool {
        let runs = || self.evidence.children.iter().any(|it| it.started + SLACK >= seen.began);
        seen.progress.is_some() && seen.still_for < self.quiet || seen.turn.tool.is_some() && runs()
    }

    /// Its processes that are no helpers, and run or ran within `quiet`.
    pub fn late_children(self) -> impl Iterator<Item = &'a SeenChild> {
        let ended = self.evidence.ended_children.iter().map(|(child, _)| child);
        self.evidence.children.iter().chain(ended).filter(move |it| self.is_late(it.started))
    }

    /// Whether `child` differs from what the bot runs while it answers: by its program, by their
    /// number, or by running for far longer.
    fn is_unusual(self, child: &SeenChild) -> bool {
        let Some(habit) = self.bot.memory.usual_children.of(child.kind) else { return true };
        let alike = || self.evidence.children.iter().filter(|it| it.kind == child.kind);
        let age = self.evidence.looked_at.since(child.started + SLACK);
        let runs = alike().any(|it| it.started == child.started);
        alike().count() > habit.count || runs && habit.is_outlasted_by(age)
    }

    /// Whether all the processes that ran beside each of its answers have ended, and none has come
    /// back to stay. That is how a bot looks that keeps dying inside a wrapper, and then the
    /// wrapper's other processes are no work of the bot's.
    pub fn keeps_dying(self) -> bool {
        let constant: Vec<_> = self.bot.memory.usual_children.constant().collect();
        let stays = |child: &SeenChild| {
            let has_lasted = self.evidence.looked_at.since(child.started) >= self.quiet;
            constant.contains(&child.kind) && (has_lasted || !self.is_late(child.started))
        };
        !constant.is_empty()
            && self.evidence.life.is_some()
            && !self.evidence.children.iter().any(stays)
    }

    pub fn is_late(self, start: Time) -> bool {
        self.settled_at.is_some_and(|settled| start > settled)
    }

    /// Whether a process runs, or ran within `quiet`, that could be why it does not answer. One that
    /// it has long answered beside is not, nor are those that probe after probe leaves behind.
    fn has_task_children(self) -> bool {
        let is_news = |start: &Time| {
            self.bot.answer.is_none_or(|answer| {
                *start > answer.at || (answer.sent_at - self.quiet..answer.sent_at).contains(start)
            })
        };
        if self.keeps_dying() {
            return false;
        }
        let starts = self.late_children().filter(|it| self.is_unusual(it)).map(|it| it.started);
        let mut causes = starts.filter(is_news).map(|start| self.probe_that_began(start));
        let Some(first) = causes.next() else { return false };
        let (mut all_probes, mut several) = (first.is_some(), false);
        for cause in causes {
            (all_probes, several) = (all_probes && cause.is_some(), several || cause != first);
        }
        !(all_probes && several)
    }
}
