//! What the guards, the fleet and a restart of its service do to a bot in an incident.

use std::time::Duration;

use super::Bot;
use super::incident::Incident;
use super::lost::Owed;
use crate::base::words::count;
use crate::base::{Clock, IncidentId, Instant, RestartId, Time};
use crate::canary::Canary;
use crate::edge::{
    Action, Advice, Cause, Cure, Diagnosis, GuardName, Phase, PostMortem, Problem, Purpose, Verdict,
};
use crate::probe::Void;

impl Bot {
    /// When the guards are to be asked.
    pub fn ask_at(&self) -> Option<Instant> {
        self.ask_at
    }

    pub fn ask_guards_at(&mut self, time: Option<Instant>) {
        self.ask_at = time;
    }

    /// Leaves the next word to a miss that ends at `deadline` or later.
    pub fn await_new_miss(&mut self, deadline: Instant) {
        self.ask_at = None;
        self.plan.add(deadline - self.settings.timeout, Purpose::Deadline);
    }

    /// Sees to it that the guards are asked again at `deadline`, on a new miss. A passive bot can be
    /// given no probe, so for it the old misses must do.
    pub fn await_deadline(&mut self, deadline: Instant) {
        if !self.settings.passive {
            self.plan.add(deadline - self.settings.timeout, Purpose::Deadline);
        } else if self.is_confirmed() {
            self.ask_at = Some(deadline);
        }
    }

    pub fn forget_deadline(&mut self) {
        self.plan.cancel(&[Purpose::Deadline]);
    }

    /// Shows on its incident that `guard` holds its restart.
    pub fn hold(
        &mut self,
        guard: GuardName,
        reason: &str,
        until: Option<Time>,
        advice: Option<Advice>,
    ) {
        if let Some(incident) = self.incident_mut() {
            incident.enter(Phase::Held, reason, until);
            incident.record.guard = Some(guard);
            incident.record.advice = advice;
        }
    }

    /// Shows on its incident that the next miss decides.
    pub fn watch(&mut self, reason: &str, until: Option<Time>) {
        if let Some(incident) = self.incident_mut() {
            incident.enter(Phase::Watching, reason, until);
        }
    }

    pub fn note_post_mortem(&mut self, post_mortem: PostMortem) {
        let Some(Incident { record, .. }) = self.incident_mut() else { return };
        record.post_mortem = Some(Box::new(post_mortem));
        if let Some(diagnosis) = record.diagnosis.take() {
            record.adopt(*diagnosis);
        }
    }

    /// Puts its incident down to `diagnosis`.
    pub fn adopt(&mut self, mut diagnosis: Diagnosis) {
        if diagnosis.cause == Cause::Quota {
            self.stored.quota.resets_at(diagnosis.resets);
            diagnosis.resets = self.stored.quota.named();
        }
        if let Some(incident) = self.incident_mut() {
            incident.record.adopt(diagnosis);
        }
    }

    /// Ends the turn of a probe that hangs at its provider, so that the next probe gets a fresh one.
    pub fn end_probes_turn(&self, canary: &mut Canary) {
        canary.act(Action::Tidy(self.order(Cure::Abort, self.settings.channel)));
    }

    /// A bot that ran out of quota at `since` answers again. If this one's incident began at about
    /// that time, they most likely share it. Returns whether that is news.
    pub fn sibling_served(&mut self, since: Instant, clock: Clock) -> bool {
        let near =
            self.settings.schedule.gap().saturating_add(self.settings.timeout).saturating_mul(2);
        let is_alike =
            |it: &Incident| it.record.cause == Cause::Quota && it.began.apart_from(since) <= near;
        let is_news = self.incident().is_some_and(is_alike)
            && self.is_held_by(GuardName::Cause)
            && self.stored.quota.sibling_served(clock.wall());
        if is_news {
            self.await_deadline(clock.now);
        }
        is_news
    }

    pub fn is_really_out_of_quota(&self) -> bool {
        let cause = self.past.last().and_then(|past| past.record.cause());
        self.stored.quota.is_really_out() && cause == Some(Cause::Quota)
    }

    /// Whether its last reply is a canned one that it also gave before the canary restarted it.
    pub fn repeats_after_restart(&self) -> bool {
        let canned = self.incident().zip(self.past.canned());
        canned.is_some_and(|(incident, shape)| incident.restarted_for.contains(&shape))
    }

    /// What to check, in sentences, if it only seems deaf and a switch may be hiding all bots.
    pub fn hidden_switch(&self, canary: &Canary) -> Option<String> {
        let (link, since) = (&self.settings.link, self.failing_since()?);
        let check = link.hidden_switch?;
        (self.diagnosis()?.problem == Problem::Deaf && !canary.has_heard_a_bot(&link.name, since))
            .then(|| {
                format!("No bot has been heard on {} since the first miss. {check}", link.name)
            })
    }

    /// Whether it still failed after its restart. Then a later answer may be thanks to something else,
    /// such as a provider that has come back.
    pub fn has_failed_since_restart(&self) -> bool {
        self.stored.hangs_after_restart
            || self.stored.is_restarted_at_once && self.past.has_failed_in_grace()
    }

    /// The case against it, in sentences.
    pub fn case(&self) -> String {
        let noun = if self.settings.passive { "mention" } else { "probe" };
        let misses = count(self.misses.length() as usize, noun);
        let cause = self.incident().map(|incident| format!(": {}", incident.record.headline()));
        let is_stale = self.incident().is_some_and(|it| it.record.cause == Cause::Quota)
            && self.stored.quota.due().is_some();
        let stale = if is_stale { ", though that should be over by now" } else { "" };
        let evidence = self.incident().map_or("", |incident| incident.record.evidence());
        let cause = cause.unwrap_or_default();
        format!("{} missed {misses} in a row{cause}{stale}. {evidence}", self.name())
            .trim_end()
            .into()
    }

    /// Its service is about to be restarted. Returns its incident, if it has one. `at_once`: its old
    /// process will be gone when the restarter returns.
    pub fn restarting(
        &mut self,
        restart: RestartId,
        reason: &str,
        patience: Duration,
        at_once: bool,
        canary: &mut Canary,
    ) -> Option<IncidentId> {
        if self.attempt().is_some_and(|it| it.record.cure != Cure::Rollback) {
            self.end_cure(Verdict::Unverified, Some("a restart came first"), canary);
        }
        // It may be working on these, and would forget them. A bot that is well may be ignoring a
        // stranger on purpose.
        let since = canary.now() - patience.max(self.settings.timeout);
        let hanging = self.traffic.unanswered().filter(|it| it.familiar && it.at >= since);
        let owed = Owed::from_iter(hanging);
        self.stored.ladder.missed = owed.places().collect();
        self.stored.lost.extend(&owed);
        self.stored.hangs_after_restart = false;
        self.stored.is_restarted_at_once = at_once;
        self.close(Some(Void::Restarted), canary);
        self.forget_misses();
        let incident = self.incident_mut()?;
        incident.enter(Phase::Restarting, reason, None);
        incident.record.restarts.push(restart);
        Some(incident.record.id)
    }

    /// The restarter has returned, or the canary finds that it was `cut_short`.
    pub fn begin_grace(&mut self, is_cut_short: bool, ends: Time, clock: Clock) {
        self.plan.cancel_all_but(&[Purpose::Manual]);
        if is_cut_short && self.incident().is_some() {
            return self.watch("Its restart was cut short, and may not have happened.", Some(ends));
        }
        let stored = &mut *self.stored;
        stored.quota.restarted(clock.wall());
        // What it says again afterwards, a restart does not mend.
        if let Some(incident) = &mut stored.incident {
            incident.restarted_for = stored.replies.shapes().collect();
        }
        self.restarted(ends);
    }

    /// What spoke for the old process does not speak for the new one.
    pub fn restarted(&mut self, grace_ends: Time) {
        let Some(incident) = self.incident_mut() else { return };
        incident.enter(Phase::Verifying, "Restarted. Waiting for it to answer.", Some(grace_ends));
        incident.mute_since = None;
        incident.looks_busy = false;
        incident.served = None;
        incident.just_restarted = true;
    }

    /// The restart has its verdict. If the bot has not answered, its next miss decides.
    pub fn end_grace(&mut self, verdict: Verdict, is_awaited: bool, now: Instant) {
        self.plan.cancel(&[Purpose::Verify]);
        if is_awaited || self.incident().is_some() {
            self.plan.add(now + self.settings.retry, Purpose::Retry);
        }
        let is_explained = self.is_held_by(GuardName::Cause);
        let Some(incident) = self.incident_mut() else { return };
        incident.just_restarted &= !verdict.is_bad();
        let text = match verdict {
            _ if is_explained => return,
            Verdict::Failed => "The restart failed.",
            Verdict::DidNotHelp => "The restart did not help.",
            _ => "It has not answered since the restart.",
        };
        incident.enter(Phase::Watching, text, None);
    }
}
