//! Names the cause. It weighs all that is known of a failing bot, and changes nothing.
//!
//! What a supervisor or a process shows comes first, then the errors that the agent has recorded or
//! replied with, then requests that hang. Only silence is left to a guess.

mod advice;
mod config;
mod errors;
mod failure;
mod hang;
mod process;
mod silence;
mod work;

pub(crate) use self::advice::Remedy;
pub(crate) use self::work::Ailment;
use crate::base::{Clock, Instant};
use crate::bot::Bot;
use crate::edge::{Basis, Cause, Diagnosis, PostMortem, Problem};
use crate::fleet::Fleet;
use crate::inside::AgentState;
use crate::service::Service;

/// One bot, with all that bears on what is wrong with it.
pub(crate) struct Examination<'a> {
    bot: &'a Bot,
    service: &'a Service,
    fleet: &'a Fleet,
    clock: Clock,
    state: AgentState,
}

impl<'a> Examination<'a> {
    pub fn new(service: &'a Service, bot: &'a Bot, fleet: &'a Fleet, clock: Clock) -> Self {
        Self { bot, service, fleet, clock, state: service.agent_state(bot) }
    }

    /// Why it misses its probes, if it does.
    pub fn diagnosis(&self) -> Option<Diagnosis> {
        self.revision(false).or_else(|| self.bot.diagnosis().cloned())
    }

    /// What is to take the place of its incident's diagnosis, if the evidence has got better.
    /// `is_due`: a miss and a look have just come, so that what they do not show is gone.
    pub fn revision(&self, is_due: bool) -> Option<Diagnosis> {
        let began = self.bot.failing_since()?;
        let Some(standing) = self.bot.diagnosis() else { return Some(self.examine(began)) };
        if let Some(found) = self.cannot_start() {
            let found = self.with_its_config(found, began);
            return (found != *standing).then_some(found);
        }
        // After a start or a cure, nothing new is known until a probe has missed.
        if self.service.is_restarting() || self.bot.last_miss().is_none_or(|it| it.is_outdated) {
            return None;
        }
        let found = self.examine(began);
        let is_told = found.cause.is_error() || found.sure && found.problem != Problem::HungTurn;
        ((is_due || is_told) && self.is_better(&found, standing)).then_some(found)
    }

    fn examine(&self, began: Instant) -> Diagnosis {
        let seen = self.service.findings(self.bot, began, self.clock);
        let mut found = self
            .cannot_start()
            .or_else(|| self.process_is_down(&seen))
            .or_else(|| self.waits_for_a_person())
            .or_else(|| {
                // An agent that gives up on a hung request may only say that something went wrong.
                let told = self.told_error()?;
                self.provider_hangs().filter(|_| told.problem == Problem::Error).or(Some(told))
            })
            .unwrap_or_else(|| self.without_a_word(&seen));
        // Silence falls under the misses' own words, of which any may rule a restart out.
        if !found.cause.is_spoken() {
            let mute =
                self.bot.misses().latest().iter().map(|it| it.cause).filter(|it| !it.is_spoken());
            found.cause = mute.max_by_key(|it| self.rules_out_restart(*it)).unwrap_or(found.cause);
        }
        self.with_its_config(found, began)
    }

    fn without_a_word(&self, seen: &PostMortem) -> Diagnosis {
        self.provider_hangs()
            .or_else(|| self.lost_its_link(seen))
            .or_else(|| self.process_has_ended(seen))
            .unwrap_or_else(|| self.guess(seen))
    }

    /// A cause changes only on better evidence, or once its own evidence is gone.
    fn is_better(&self, found: &Diagnosis, standing: &Diagnosis) -> bool {
        let protects = |it: &Diagnosis| self.rules_out_restart(it.cause);
        if !self.bot.is_confirmed() && !protects(found) {
            // A service that is coming up looks ill in many ways.
            false
        } else if found.problem == standing.problem
            && found.suspects_config
            && !standing.suspects_config
        {
            true
        } else if !found.sure && !found.cause.is_spoken() && self.is_cured_of(standing) {
            false
        } else if !found.cause.is_error() || !standing.cause.is_error() {
            let is_treated = self.bot.incident().is_some_and(|it| it.is_treated());
            (found.problem, found.cause) != (standing.problem, standing.cause)
                || !is_treated && found.headline != standing.headline
        } else if protects(found) && !protects(standing) {
            found.problem != standing.problem || found.resets > standing.resets
        } else if is_vague(found) && !is_vague(standing) {
            // Some frameworks name the cause once, and then only say that something went wrong.
            false
        } else if found.basis < standing.basis {
            is_vague(standing) && !is_vague(found) || found.sure && found.cause != standing.cause
        } else {
            let facts = |it: &Diagnosis| (it.problem, it.basis, it.status, it.provider.clone());
            let ends_later =
                |end| standing.resets.is_none_or(|it| end > it + self.bot.settings().retry);
            facts(found) != facts(standing) || found.resets.is_some_and(ends_later)
        }
    }

    /// Whether a smaller cure has wiped out what showed `standing`, which is no reason to doubt that.
    fn is_cured_of(&self, standing: &Diagnosis) -> bool {
        let record = self.bot.incident().map(|incident| &incident.record);
        standing.sure
            && matches!(
                standing.problem,
                Problem::HungTurn | Problem::Frozen | Problem::Disconnected
            )
            && record.is_some_and(|it| !it.cures.is_empty() && it.restarts.is_empty())
    }

    /// Whether `cause` forbids a restart. An error about a limit does so only until that has ended.
    pub fn rules_out_restart(&self, cause: Cause) -> bool {
        let is_over = cause == Cause::Quota
            && self.limit_lapses().is_some_and(|lapses| lapses <= self.clock.now);
        !self.service.policy().on.contains(&cause) && !is_over
    }

    /// From when an error about a limit no longer protects it. It has `grace` to notice the end.
    /// One that its provider is seen to send is no leftover, and protects for as long as it comes.
    pub fn limit_lapses(&self) -> Option<Instant> {
        let is_sent = |it: &Diagnosis| it.basis == Basis::Records && it.status.is_some();
        let due =
            self.bot.stored().quota.due().filter(|_| !self.bot.diagnosis().is_some_and(is_sent))?;
        Some(self.clock.instant_of(due) + self.service.policy().grace)
    }

    fn waits_for_a_person(&self) -> Option<Diagnosis> {
        (self.state == AgentState::Waiting).then(|| {
            let report = self.service.supervision().evidence.report();
            Diagnosis {
                quote: report.and_then(|it| Some(it.detail.as_ref()?.quote())),
                ..Diagnosis::new(Problem::Waiting, Basis::Records, "it is waiting for a person", "")
            }
        })
    }

    fn lost_its_link(&self, seen: &PostMortem) -> Option<Diagnosis> {
        let AgentState::Offline(link) = &self.state else { return None };
        let headline = format!("its account has lost {link}");
        let elsewhere = self.well_elsewhere(seen).map(|(_, sentence)| format!(" {sentence}"));
        let evidence = format!("Its own records say so.{}", elsewhere.unwrap_or_default());
        Some(Diagnosis::new(Problem::Disconnected, Basis::Records, headline, evidence))
    }
}

/// Whether it tells of an error, and not of which.
fn is_vague(diagnosis: &Diagnosis) -> bool {
    matches!(diagnosis.problem, Problem::Error | Problem::ProviderError)
        && diagnosis.status.is_none()
}
