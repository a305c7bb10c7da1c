//! Finds the idle moment at which a worn service can be restarted without killing any work.

use std::time::Duration;

use super::Service;
use crate::base::{Clock, Instant};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Control, Purpose, Trigger};
use crate::inside::SeenChild;
use crate::page::ServiceTrouble;

/// How soon a service that has proved idle is looked at again, while something else holds it.
const GLANCE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct Recycling {
    next_try: Instant,
    /// Since when only work has stood in the way. `max_busy` runs from it, so time in which a
    /// recycle was forbidden is no excuse for killing work afterwards.
    seeking_since: Option<Instant>,
    /// When its bots were asked whether they are idle.
    asked_at: Option<Instant>,
    /// Why it has not been recycled yet.
    waits_for: Option<String>,
}

/// Why something is put off, as a sentence, and until when if that is known.
pub(crate) struct Wait {
    pub reason: String,
    pub until: Option<Instant>,
}

impl Wait {
    pub fn new(reason: impl Into<String>, until: Option<Instant>) -> Self {
        Self { reason: reason.into(), until }
    }
}

/// What the guards and the fleet have against a recycle now.
pub(crate) struct Hindrances {
    pub forbidden: Option<Wait>,
    pub busy: Option<Wait>,
    pub queue: Option<Wait>,
}

impl Service {
    pub fn recycle_waits_for(&self) -> Option<&str> {
        self.recycling.waits_for.as_deref()
    }

    /// Whether a recycle is to be considered in this step, with all that it needs freshly known.
    pub fn recycle_is_due(&mut self, canary: &mut Canary) -> Option<(Trigger, String)> {
        let (now, policy) = (canary.now(), self.policy());
        if let Some(limit) = policy.max_uptime.or(self.stored.ageing.max_uptime(policy)) {
            canary.reached(self.stored.starts.up_since()? + limit);
        }
        // Nothing could verify the restart of a service that has never answered.
        let is_verifiable = self.proven().next().is_some()
            && self.bots.iter().all(|bot| canary.loss(bot.settings()).is_none());
        let is_possible = self.settings.control != Control::None && canary.store_fault().is_none();
        if self.stored.restart.is_some() || !is_verifiable || !is_possible {
            return None;
        }
        // A confirmed failure is for the guards to judge. Only `max_memory` cannot wait for its end.
        let worn = match self.proven().any(|bot| bot.incident().is_some()) {
            true => self.past_its_limit(now).filter(|(trigger, _)| *trigger == Trigger::Memory),
            false => self.worn(now),
        };
        if worn.is_none() {
            *self.recycling = Recycling::default();
            // Memory that only dips under its limit ends no page.
            if now.since(self.stored.starts.up_since()?) < self.policy().grace {
                canary.end_trouble(&self.trouble(ServiceTrouble::Recycle));
            }
            return None;
        }
        let is_being_asked = |bot: &Bot| {
            let open = bot.open().map(|probe| probe.purpose);
            [open, bot.plan().extra().map(|(_, purpose)| purpose)].contains(&Some(Purpose::Idle))
        };
        if self.proven().any(is_being_asked) || !canary.reached(self.recycling.next_try) {
            return None;
        }
        // The look must be newer than the answers: a task may have begun in between.
        let past = self.proven().flat_map(|bot| bot.past().iter());
        let asked = past.filter(|past| past.record.purpose == Purpose::Idle);
        let known_by = asked.map(|past| past.ended_at).fold(self.recycling.next_try, Instant::max);
        if self.inspected_since(known_by, canary) { worn } else { None }
    }

    /// Restarts it if it is idle, and nothing hinders that.
    pub fn recycle(
        &mut self,
        trigger: Trigger,
        worn: &str,
        hindrances: Hindrances,
        canary: &mut Canary,
    ) {
        let moment = match self.idle_moment(hindrances, canary.clock()) {
            Ok(Some(moment)) => moment,
            Ok(None) => return,
            Err(wait) => return self.put_off_recycle(wait, canary.now()),
        };
        if trigger == Trigger::Context {
            let title = format!("{} is restarted for the size of its conversation", self.label());
            let text = format!("{worn} Unless it resumes that conversation, it begins a new one.");
            canary.notice(Alert::new(AlertKind::Learned, title, text).about(self.bot_names()));
        }
        let first = self.bots.iter().position(Bot::is_proven).unwrap_or_default();
        self.restart(first, trigger, format!("{worn} {moment}"), canary);
    }

    /// Why now is the moment, or `None` if the bots have been asked whether it is.
    fn idle_moment(
        &mut self,
        hindrances: Hindrances,
        clock: Clock,
    ) -> Result<Option<&'static str>, Wait> {
        let now = clock.now;
        if let Some(wait) = hindrances.forbidden {
            self.recycling.seeking_since = None;
            return Err(wait);
        }
        // A limit that the canary chose is no reason to kill work, but one that a person set is.
        let is_set = self.past_its_limit(now).is_some();
        let deadline = *self.recycling.seeking_since.get_or_insert(now) + self.policy().max_busy;
        let is_forced = is_set && now >= deadline;
        let doubt = || self.may_be_at_work(is_set, now).map(|reason| Wait::new(reason, None));
        // Jobs that follow one another without a gap must not hold it for good.
        let job = || self.job_in_the_way(now < deadline, clock);
        if !is_forced
            && let Some(work) =
                hindrances.busy.or_else(|| self.unrest(now)).or_else(doubt).or_else(job)
        {
            let until = work.until.into_iter().chain([deadline]).filter(|at| *at > now).min();
            return Err(Wait { until, ..work });
        }
        match hindrances.queue {
            Some(wait) => Err(wait),
            None if is_forced => Ok(Some("It has found no idle moment, and may wait no longer.")),
            None if self.has_proved_idle(now) => Ok(Some("It is idle.")),
            None => self.ask_whether_idle(now).map(|()| None),
        }
    }

    /// Why its bots cannot be idle, whatever a probe would say.
    fn unrest(&self, now: Instant) -> Option<Wait> {
        if self.proven().any(Bot::is_failing) {
            return Some(Wait::new("It has missed a probe, and may be deep in a task.", None));
        }
        // A mention without an answer may have begun a task, for as long as `patience` allows one.
        let ends = self.bots.iter().filter_map(|bot| {
            let timeout = bot.settings().timeout;
            let task = self.policy().patience.clamp(timeout, timeout.saturating_mul(10));
            Some(bot.traffic().unanswered().next_back()?.at + task)
        });
        let until = ends.max().filter(|until| *until > now)?;
        Some(Wait::new("A mention is waiting for its answer.", Some(until)))
    }

    /// Work that explains no miss, but that a recycle can wait for. A limit in the file waits only
    /// for `max_busy`, which it would spend in vain on a process that is a helper after all.
    fn may_be_at_work(&self, is_set: bool, now: Instant) -> Option<&'static str> {
        let (views, evidence) =
            (|| self.bots.iter().map(|bot| self.view(bot)), &self.supervision.evidence);
        let counts = |child: &SeenChild| {
            !is_set
                || evidence.report().is_none() && now.since(child.started) < self.policy().max_busy
        };
        if views().any(|view| view.tasks().chain(self.strangers_turns()).next().is_some()) {
            Some("It is in the middle of a turn.")
        } else if evidence.records().is_some_and(|it| it.has_background_work) {
            Some("It has work running in the background.")
        } else if views().any(|view| view.late_children().any(counts)) {
            Some("A process that it has started is still running, or has only just ended.")
        } else {
            None
        }
    }

    /// Whether every bot has just answered a probe that was sent for the purpose.
    fn has_proved_idle(&self, now: Instant) -> bool {
        self.bots.iter().filter(|bot| bot.can_vouch()).all(|bot| {
            let answer = bot.current_answer().filter(|it| now <= it.at + bot.settings().timeout);
            answer.zip(self.recycling.asked_at).is_some_and(|(it, asked_at)| it.sent_at >= asked_at)
        })
    }

    /// Sends the probes that show whether it is idle. If they fail, it is not asked again at once.
    fn ask_whether_idle(&mut self, now: Instant) -> Result<(), Wait> {
        let retry = self.bots.iter().map(|bot| bot.settings().retry).max().unwrap_or_default();
        let again_at = self.recycling.asked_at.map(|at| at + self.policy().quiet.max(retry));
        if again_at > Some(now) {
            return Err(Wait::new("It was not idle when last asked.", again_at));
        }
        self.recycling.asked_at = Some(now);
        self.recycling.waits_for = None;
        for bot in self.bots.iter_mut().filter(|bot| bot.can_vouch()) {
            bot.replan_probe(now, Purpose::Idle);
        }
        Ok(())
    }

    /// Tries again when the wait ends, or sooner: what holds it may end before its time.
    fn put_off_recycle(&mut self, wait: Wait, now: Instant) {
        let timeout = self.bots.iter().map(|bot| bot.settings().timeout).min().unwrap_or(GLANCE);
        // The probe's own turn leaves `working` in the report for a moment after the answer.
        let has_answered = self.recycling.asked_at.is_some() && self.has_proved_idle(now);
        let soon =
            if has_answered { GLANCE.min(timeout / 4) } else { self.inspect_every().min(timeout) };
        let soon = now + soon.max(Duration::from_millis(10));
        self.recycling.next_try = wait.until.filter(|at| *at > now).map_or(soon, |at| at.min(soon));
        self.recycling.waits_for = Some(wait.reason);
    }
}
