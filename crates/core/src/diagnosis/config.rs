//! What a service's config has to do with a failure.

use super::Examination;
use crate::base::{HOUR, Instant, span};
use crate::edge::{Basis, Change, Diagnosis, Problem, ProcessState};

impl Examination<'_> {
    /// For a service that is down, and that a start would not bring back.
    pub(super) fn cannot_start(&self) -> Option<Diagnosis> {
        let (refusal, exit) = (self.service.refusal(), self.service.exit());
        let is_stopped = self.service.supervision().state() == Some(ProcessState::Stopped);
        let (problem, headline) = match exit {
            Some(exit) if refusal.is_some() => {
                (Problem::BrokenConfig, format!("its config is broken, and it {}", exit.clause()))
            }
            Some(exit) => (Problem::ExitsAtStart, format!("it {}", exit.clause())),
            None if refusal.is_some() && self.service.is_down() && !is_stopped => {
                (Problem::BrokenConfig, "it is not running, and its config is broken".to_owned())
            }
            None => return None,
        };
        let evidence = refusal.map(|it| format!("{it}.")).unwrap_or_default();
        let quote = exit.and_then(|it| it.line.clone());
        Some(Diagnosis { quote, ..Diagnosis::new(problem, Basis::Records, headline, evidence) })
    }

    /// Adds a change of config that came before the failure, which `began` then. One that has been
    /// answered under is told for an hour, and is not blamed.
    pub(super) fn with_its_config(&self, mut found: Diagnosis, began: Instant) -> Diagnosis {
        let is_broken = self.service.refusal().is_some() || self.service.exit().is_some();
        let first_missed = began + self.bot.settings().timeout;
        let suspect =
            self.service.unproven_config().filter(|it| is_broken || it.departed <= first_missed);
        let latest = self.service.config().latest.as_ref();
        let lately = latest.filter(|(at, _)| *at <= first_missed && began.since(*at) < HOUR);
        let changed = suspect.map(|it| (it.written, &it.changes));
        let Some((at, changes)) = changed.or(lately.map(|(at, changes)| (*at, changes))) else {
            return found;
        };
        let when = match at <= began {
            true => format!("{} before the first miss", span(began.since(at))),
            false => format!("{} after the first miss", span(at.since(began))),
        };
        let change = format!("Its config changed {when}: {}.", Change::clause(changes));
        found.evidence = format!("{} {change}", found.evidence).trim_start().to_owned();
        found.suspects_config = suspect.is_some()
            && !matches!(
                found.problem,
                Problem::Limit
                    | Problem::Credit
                    | Problem::Overload
                    | Problem::ContextFull
                    | Problem::Waiting
                    | Problem::Frozen
            );
        found
    }
}
