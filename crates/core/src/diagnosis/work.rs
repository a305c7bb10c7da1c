//! Real work is health too. A probe has no tools and a short conversation, so it can pass while every
//! person's turn fails or hangs.

use std::time::Duration;

use super::Examination;
use crate::base::words::count;
use crate::base::{ChannelId, HOUR, Instant, span};
use crate::bot::FailedWork;
use crate::edge::{Basis, Cure, Diagnosis, Problem};

/// One failed turn keeps a bot from being green for this long, unless another works.
const SUSPECT_FOR: Duration = HOUR;

/// What is wrong with the work of a bot that misses no probe.
pub(crate) struct Ailment {
    pub diagnosis: Diagnosis,
    pub channel: Option<ChannelId>,
    pub since: Instant,
    /// Whether it has lasted, so that a person is needed.
    pub is_lasting: bool,
}

impl Examination<'_> {
    pub fn ailment(&self) -> Option<Ailment> {
        self.failed_work().or_else(|| self.hung_work())
    }

    /// Turns that fail both before and after a probe that passed are no passing outage. Nor is a
    /// request that is refused twice.
    pub fn failed_work(&self) -> Option<Ailment> {
        let work @ FailedWork { first, last, channel, recorded, said, .. } =
            &**self.bot.stored().failed_work.as_ref()?;
        let mut diagnosis = match &work.request {
            Some((provider, failure, at)) => self.failed_request(provider, failure, *at),
            None => {
                let (class, status) = (*said)?;
                let status = status.map(|status| format!("HTTP {status}"));
                let what = status.as_deref().unwrap_or("the same error");
                let evidence = format!("It answers one mention after another with {what}.");
                Diagnosis { evidence, quote: None, ..self.replied_error(class, status) }
            }
        };
        // The rule for a stuck conversation has a cure for this.
        if diagnosis.problem == Problem::ContextFull && self.service.offers(Cure::Compact) {
            return None;
        }
        let mut answers = self.bot.past().iter().filter(|it| it.record.outcome.is_answer());
        let is_final = matches!(diagnosis.problem, Problem::Refused | Problem::ContextFull);
        let is_lasting = work.is_told
            || (*recorded > 1 || work.repeats > 1)
                && answers.any(|it| it.sent_at > *first && (is_final || it.sent_at < *last));
        if *recorded > 1 {
            let turns = count(*recorded as usize, "turn");
            diagnosis.evidence += &format!(" {turns} in a row have failed.");
        }
        let is_recent = self.clock.now.since(*last) < SUSPECT_FOR;
        (is_lasting || is_recent).then_some(Ailment {
            diagnosis,
            channel: *channel,
            since: *first,
            is_lasting,
        })
    }

    /// A model may think unseen for long, so this is a guess until `patience` has passed.
    pub fn hung_work(&self) -> Option<Ailment> {
        let (bot, policy) = (self.bot, self.service.policy());
        let has_many = self.service.supervision().evidence.records()?.is_concurrent;
        let limit = policy.quiet.max(bot.settings().timeout);
        let hung = self.service.work_turns(bot).filter(|(channel, seen)| {
            (seen.turn.awaits.is_some() || seen.turn.is_in_full_view)
                && seen.still_for >= limit
                && !bot.has_spoken_in(*channel, self.clock.now - limit)
        });
        let (channel, seen) = hung.max_by_key(|(_, it)| it.still_for).filter(|_| has_many)?;
        let is_lasting = seen.still_for >= policy.patience;
        let basis =
            if is_lasting || seen.turn.is_in_full_view { Basis::Records } else { Basis::Guess };
        let evidence = format!("It has waited {} for its model.", span(seen.still_for));
        let diagnosis = Diagnosis::new(Problem::HungTurn, basis, "a person's turn hangs", evidence);
        Some(Ailment {
            diagnosis,
            channel: Some(channel),
            since: seen.progress.unwrap_or(seen.began),
            is_lasting,
        })
    }
}
