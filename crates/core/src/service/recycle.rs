//! Finds the idle moment at which a worn service can be restarted without killing any work.

use std::time::Duration;

use super::Service;
use crate::bot::Bot;
use crate::context::Context;
use crate::guard::Objection;
use crate::pages::Trouble;
use crate::{Alert, AlertKind, Control, Policy, Purpose, Time, Trigger};

/// How soon a service that has proved idle is looked at again, while something else holds it.
const GLANCE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(crate) struct Recycling {
    next_try: Time,
    /// Since when only work has stood in the way. `max_busy` runs from it, so time in which a
    /// recycle was forbidden is no excuse for killing work afterwards.
    seeking_since: Option<Time>,
    /// When its bots were asked whether they are idle.
    asked_at: Option<Time>,
    /// Why it has not been recycled yet.
    waits_for: Option<String>,
}

impl Service {
    /// Whether a recycle is to be considered in this step, with all that it needs freshly known.
    pub fn recycle_is_due(&mut self, cx: &mut Context) -> Option<(Trigger, String)> {
        let now = cx.now;
        if let Some(limit) =
            self.policy().max_uptime.or(self.memory.ageing.max_uptime(self.policy()))
        {
            cx.reached(self.memory.starts.up_since()? + limit);
        }
        let proven = || self.bots.iter().filter(|bot| bot.is_proven());
        // Nothing could verify the restart of a service that has never answered.
        let verifiable = proven().next().is_some() && cx.link.loss().is_none();
        let possible = self.settings.control != Control::None && cx.store_fault.is_none();
        if self.memory.restart.is_some() || !verifiable || !possible {
            return None;
        }
        // A confirmed failure is for the guards to judge. Only `max_memory` cannot wait for its end.
        let in_incident = proven().any(|bot| bot.incident().is_some());
        let Some(worn) = (match in_incident {
            true => self.past_its_limit(now).filter(|(trigger, _)| *trigger == Trigger::Memory),
            false => self.worn(now),
        }) else {
            *self.recycling = Recycling::default();
            // Memory that only dips under its limit ends no page.
            if now.since(self.memory.starts.up_since()?) < self.policy().grace {
                cx.settle(&Trouble::Recycle(self.name().clone()));
            }
            return None;
        };
        let known_by = self.recycling.next_look(&self.bots, cx)?;
        self.inspected_since(known_by, cx).then_some(worn)
    }

    /// Restarts it if it is idle, and nothing hinders that.
    pub fn recycle(
        &mut self,
        (trigger, worn): (Trigger, String),
        hindrances: Hindrances,
        cx: &mut Context,
    ) {
        let (policy, pace) = (&self.settings.policy, self.inspect_every());
        let is_set = self.past_its_limit(cx.now).is_some();
        let urge = Urge { is_set, doubt: self.may_be_at_work(is_set, cx.now) };
        match self.recycling.idle_moment(hindrances, urge, &mut self.bots, policy, cx.now) {
            Ok(Some(moment)) => {
                let first = self.bots.iter().position(Bot::is_proven).unwrap_or_default();
                if trigger == Trigger::Context {
                    let title =
                        format!("{} is restarted for the size of its conversation", self.label());
                    let text =
                        format!("{worn} Unless it resumes that conversation, it begins a new one.");
                    cx.alert(Alert::new(AlertKind::Learned, title, text).about(self.bot_names()));
                }
                self.restart(first, trigger, format!("{worn} {moment}"), cx);
            }
            Ok(None) => {}
            Err(objection) => self.recycling.put_off(objection, &self.bots, pace, cx.now),
        }
    }
}

/// What the guards and the fleet have against a recycle now.
pub(crate) struct Hindrances {
    pub forbidden: Option<Objection>,
    pub busy: Option<Objection>,
    pub queue: Option<Objection>,
}

/// How hard a recycle may press.
struct Urge {
    /// Whether a person has set the limit. One that the canary chose is no reason to kill work.
    is_set: bool,
    /// A weak sign of work, such as a job in the background.
    doubt: Option<&'static str>,
}

impl Recycling {
    pub fn waits_for(&self) -> Option<&str> {
        self.waits_for.as_deref()
    }

    /// If it is time for another try: how new the evidence for it must be.
    fn next_look(&self, bots: &[Bot], cx: &mut Context) -> Option<Time> {
        let proven = || bots.iter().filter(|bot| bot.is_proven());
        let is_being_asked = |bot: &Bot| {
            let open = bot.open.as_ref().map(|probe| probe.purpose);
            [open, bot.plan.extra.map(|(_, purpose)| purpose)].contains(&Some(Purpose::Idle))
        };
        if proven().any(is_being_asked) || !cx.reached(self.next_try) {
            return None;
        }
        // The report must be newer than the answers: a task may have begun in between.
        let past = proven().flat_map(|bot| bot.past.iter());
        let asked = past.filter(|past| past.record.purpose == Purpose::Idle);
        Some(asked.map(|past| past.ended_at).fold(self.next_try, Time::max))
    }

    /// Why now is the moment, or `None` if the bots have been asked whether it is.
    fn idle_moment(
        &mut self,
        hindrances: Hindrances,
        urge: Urge,
        bots: &mut [Bot],
        policy: &Policy,
        now: Time,
    ) -> Result<Option<&'static str>, Objection> {
        if let Some(objection) = hindrances.forbidden {
            self.seeking_since = None;
            return Err(objection);
        }
        let deadline = *self.seeking_since.get_or_insert(now) + policy.max_busy;
        let is_forced = urge.is_set && now >= deadline;
        let doubt = urge.doubt.map(|it| Objection::new(it, None));
        let work = hindrances.busy.or_else(|| unrest(bots, policy, now)).or(doubt);
        if let Some(work) = work.filter(|_| !is_forced) {
            let until = work.until.into_iter().chain([deadline]).filter(|at| *at > now).min();
            return Err(Objection { until, ..work });
        }
        match hindrances.queue {
            Some(objection) => Err(objection),
            None if is_forced => Ok(Some("It has found no idle moment, and may wait no longer.")),
            None if self.proved_idle(bots, now) => Ok(Some("It is idle.")),
            None => self.ask_whether_idle(bots, policy, now).map(|()| None),
        }
    }

    /// Whether every bot has just answered a probe that was sent for the purpose.
    fn proved_idle(&self, bots: &[Bot], now: Time) -> bool {
        bots.iter().filter(|bot| bot.can_vouch()).all(|bot| {
            let answer = bot.current_answer().filter(|it| now <= it.at + bot.settings.timeout);
            answer.zip(self.asked_at).is_some_and(|(it, asked_at)| it.sent_at >= asked_at)
        })
    }

    /// Sends the probes that show whether it is idle. If they fail, it is not asked again at once.
    fn ask_whether_idle(
        &mut self,
        bots: &mut [Bot],
        policy: &Policy,
        now: Time,
    ) -> Result<(), Objection> {
        let retry = bots.iter().map(|bot| bot.settings.retry).max().unwrap_or_default();
        let again_at = self.asked_at.map(|at| at + policy.quiet.max(retry));
        if again_at > Some(now) {
            return Err(Objection::new("It was not idle when last asked.", again_at));
        }
        (self.asked_at, self.waits_for) = (Some(now), None);
        for bot in bots.iter_mut().filter(|bot| bot.can_vouch()) {
            bot.plan.extra = Some((now, Purpose::Idle));
        }
        Ok(())
    }

    /// Tries again when the objection ends, or sooner: what holds it may end before its time.
    fn put_off(&mut self, objection: Objection, bots: &[Bot], pace: Duration, now: Time) {
        // The probe's own turn leaves `working` in the report for a moment after the answer.
        let shortest_timeout = bots.iter().map(|bot| bot.settings.timeout).min().unwrap_or(GLANCE);
        let soon = if self.proved_idle(bots, now) && self.asked_at.is_some() {
            GLANCE.min(shortest_timeout / 4)
        } else {
            pace.min(shortest_timeout)
        };
        let soon = now + soon.max(Duration::from_millis(10));
        self.next_try = objection.until.filter(|at| *at > now).map_or(soon, |at| at.min(soon));
        self.waits_for = Some(objection.reason);
    }
}

/// Why the bots cannot be idle, whatever a probe would say.
fn unrest(bots: &[Bot], policy: &Policy, now: Time) -> Option<Objection> {
    if bots.iter().any(|bot| bot.is_proven() && bot.failing_since().is_some()) {
        return Some(Objection::new("It has missed a probe, and may be deep in a task.", None));
    }
    // A mention without an answer may have begun a task, for as long as `patience` allows one.
    let ends = bots.iter().filter_map(|bot| {
        let timeout = bot.settings.timeout;
        let task = policy.patience.clamp(timeout, timeout.saturating_mul(10));
        Some(bot.traffic.unanswered().next_back()?.at + task)
    });
    let until = ends.max().filter(|until| *until > now)?;
    Some(Objection::new("A mention is waiting for its answer.", Some(until)))
}
