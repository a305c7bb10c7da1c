//! Reads the evidence as it bears on one bot.
//!
//! The probe is the only proof, so whatever was recorded before a probe that the bot answered does
//! not explain a later miss. Doubt protects: it takes a fresh look, and a full view, to convict.

use std::time::Duration;

use super::agent_state::{AgentState, RecordedError, Sign, Work};
use super::evidence::{Evidence, SLACK, SeenTurn};
use super::report::Activity;
use crate::base::{Instant, UserId};
use crate::bot::Bot;
use crate::edge::{FaultKind, Life, Provider, Request};

/// No agent waits longer between two tries of a request, unless its provider has named a time.
const LONGEST_RETRY: Duration = Duration::from_secs(90);

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub evidence: &'a Evidence,
    pub bot: &'a Bot,
    pub quiet: Duration,
    /// The processes that had started by then are its helpers.
    pub settled_at: Option<Instant>,
}

impl<'a> View<'a> {
    pub fn agent_state(self) -> AgentState {
        let told = self.by_its_own_signs();
        let is_active = told.work().is_some() || self.bot.misses().were_seen();
        match self.evidence.life {
            None | Some((Life::Running, _)) => told,
            Some((_, since)) if !self.stands(since) || self.has_lived_since(since) => told,
            // What it left behind proves no life if it was seen to end, but it outranks a guess.
            Some(_) if is_active && !self.evidence.was_seen_running => told,
            Some((life, _)) => AgentState::Dead(life),
        }
    }

    /// Whether it has posted, reported work or got somewhere in a turn after `time`.
    pub fn has_lived_since(self, time: Instant) -> bool {
        let report = self.evidence.report.as_ref();
        let reported = report.filter(|(it, _)| it.activity == Activity::Working).map(|(_, at)| *at);
        let progress = self.turns().filter_map(|it| it.progress).max();
        self.bot.traffic().last_output().max(reported).max(progress) >= Some(time)
    }

    fn by_its_own_signs(self) -> AgentState {
        use AgentState::{Idle, Lapsed, Stalled, Unknown, Working};
        match (self.by_records(), self.by_report()) {
            // A report may tell of work that the agent does not know of, or be left over.
            (Some(Idle), Some(Working(work))) => Working(Work { takes_it_all: false, ..work }),
            (Some(Idle), Some(Lapsed(_))) => Idle,
            (Some(Idle | Stalled { .. }), Some(reported)) if reported != Idle => reported,
            (Some(recorded), _) => recorded,
            (None, Some(Lapsed(_)) | None) if self.has_task_children() => {
                Working(Work { sign: Sign::Children, tool: None, takes_it_all: false })
            }
            (None, reported) => reported.unwrap_or(Unknown),
        }
    }

    /// Whether what was recorded at `time` has not been shown to be over.
    fn stands(self, time: Instant) -> bool {
        self.bot.answer().is_none_or(|answer| answer.sent_at < time)
    }

    fn by_report(self) -> Option<AgentState> {
        let Some((report, at)) = &self.evidence.report else {
            return self.evidence.lapsed.map(AgentState::Lapsed);
        };
        Some(match report.activity {
            Activity::Working => {
                AgentState::Working(Work { sign: Sign::Report, tool: None, takes_it_all: true })
            }
            Activity::Idle => AgentState::Idle,
            Activity::Waiting => AgentState::Waiting,
            Activity::Failing(_) if !self.stands(*at) => return None,
            Activity::Failing(class) => {
                AgentState::Failing(RecordedError::Report(class, report.detail.clone(), *at))
            }
        })
    }

    fn by_records(self) -> Option<AgentState> {
        if let Some(fault) = self.fault() {
            return Some(fault);
        }
        if let Some(SeenTurn { turn, .. }) = self.tasks().find(|it| self.gets_somewhere(it)) {
            let takes_it_all = self.evidence.records().is_none_or(|it| !it.is_concurrent);
            let tool = turn.tool.clone();
            return Some(AgentState::Working(Work { sign: Sign::Records, tool, takes_it_all }));
        }
        let is_hung = |it: &SeenTurn| {
            it.turn.is_in_full_view
                && it.still_for >= self.quiet
                && self.evidence.has_fresh_turns()
                && self.stands(it.progress.unwrap_or(it.began))
        };
        let hangs_in_a_probe =
            || !self.bot.misses().is_empty() && self.turns().any(|it| self.is_a_probes(it));
        match self.tasks().filter(|it| !is_hung(it)).max_by_key(|it| it.progress) {
            // Nothing but a prompt may have got there, which a zombie takes too.
            Some(SeenTurn { progress: None, .. }) => None,
            Some(it) => Some(AgentState::Stalled { tool: it.turn.tool.clone() }),
            None if !self.evidence.has_fresh_turns() => None,
            None if self.tasks().next().is_some() => Some(AgentState::Hung { for_quiet: true }),
            None if hangs_in_a_probe() => Some(AgentState::Hung { for_quiet: false }),
            None => Some(AgentState::Idle),
        }
    }

    /// The latest fault or failed request that still stands.
    fn fault(self) -> Option<AgentState> {
        let faults =
            self.evidence.faults().filter(|(it, at)| self.is_its(it.bot) && self.stands(*at));
        let faults = faults.map(|(fault, at)| match fault.kind {
            FaultKind::Waiting => (AgentState::Waiting, at),
            FaultKind::Offline => (AgentState::Offline(self.bot.settings().link.name.clone()), at),
        });
        self.failed_request().into_iter().chain(faults).max_by_key(|(_, at)| *at).map(|it| it.0)
    }

    /// The failure that keeps probes from being answered. One in a person's conversation does so only
    /// if it names the end of a limit. Progress ends a failure, and so do probes that do not bring it
    /// again once it is due.
    fn failed_request(self) -> Option<(AgentState, Instant)> {
        let bears = |(request, _): &(&Request, Instant)| {
            !self.is_work(request) || request.failure.as_ref().is_none_or(|it| it.lasts.is_some())
        };
        let (request, at) = self.requests().filter(bears).max_by_key(|(_, at)| *at)?;
        let failure = request.failure.as_ref()?;
        let progress = self.tasks().filter_map(|it| it.progress).max();
        let mut missed = self.bot.past().iter().filter(|it| it.record.outcome.is_miss());
        let due = at + if failure.is_retried { LONGEST_RETRY } else { SLACK };
        let due = due + failure.lasts.unwrap_or_default();
        let is_unrenewed = missed.nth_back(1).is_some_and(|it| it.sent_at > due);
        let error = RecordedError::Request((request.provider.clone(), failure.clone()).into(), at);
        let stands = self.stands(at) && progress <= Some(at) && !is_unrenewed;
        stands.then_some((AgentState::Failing(error), at))
    }

    /// Its requests, each with the time at which it ended.
    pub fn requests(self) -> impl Iterator<Item = (&'a Request, Instant)> {
        self.evidence.requests().filter(move |(it, _)| self.is_its(it.bot))
    }

    /// Whether `request` is of a conversation that probes do not enter.
    pub fn is_work(self, request: &Request) -> bool {
        let settings = self.bot.settings();
        let has_many = self.evidence.records().is_some_and(|it| it.is_concurrent);
        has_many && !settings.passive && request.channel != Some(settings.channel)
    }

    fn is_its(self, owner: Option<UserId>) -> bool {
        owner.is_none_or(|owner| owner == self.bot.settings().user)
    }

    /// Its requests that have had no response for long: where they went, and when. A probe is
    /// answered quickly, but a model may think for long about a task.
    pub fn hung_requests(self) -> impl Iterator<Item = (&'a Provider, Instant)> {
        self.turns().filter(move |_| self.evidence.has_fresh_turns()).filter_map(move |seen| {
            let limit = self.bot.settings().timeout / 2;
            let limit = if self.is_a_probes(seen) { limit } else { limit.max(self.quiet) };
            let provider = seen.turn.awaits.as_ref().filter(|_| seen.still_for >= limit)?;
            Some((provider, seen.progress.unwrap_or(seen.began)))
        })
    }

    fn turns(self) -> impl Iterator<Item = &'a SeenTurn> {
        self.evidence.turns().filter(move |it| self.is_its(it.turn.bot))
    }

    /// Its turns that are not a probe's.
    pub fn tasks(self) -> impl Iterator<Item = &'a SeenTurn> {
        self.turns().filter(move |it| !self.is_a_probes(it))
    }

    fn is_a_probes(self, seen: &SeenTurn) -> bool {
        let settings = self.bot.settings();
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
    pub(super) fn probe_that_began(self, time: Instant) -> Option<Instant> {
        let missed = self.bot.past().iter().filter(|past| past.record.outcome.is_miss());
        let soon = SLACK + self.bot.settings().timeout / 8;
        let mut sent = missed.map(|past| past.sent_at).chain(self.bot.open().map(|it| it.sent_at));
        sent.rfind(|sent| (*sent - SLACK..=*sent + soon).contains(&time))
    }

    /// Whether a turn has made progress within `quiet`, or waits for a tool whose process still runs.
    /// That may be as old as a helper, since an agent can take up a task as soon as it has started.
    pub fn gets_somewhere(self, seen: &SeenTurn) -> bool {
        let runs = || self.evidence.children.iter().any(|it| it.started + SLACK >= seen.began);
        seen.progress.is_some() && seen.still_for < self.quiet || seen.turn.tool.is_some() && runs()
    }
}
