//! Finds the idle moment at which a worn service can be restarted without killing any work.

use std::time::Duration;

use super::Service;
use crate::bot::Bot;
use crate::context::Context;
use crate::{Control, Purpose, Time, Trigger, span};

/// How soon a service that has proved idle is looked at again, while something else holds it.
const GLANCE: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(crate) struct Recycling {
    pub next_try: Time,
    /// Since when only work has stood in the way. `max_busy` runs from it, so time in which a
    /// recycle was forbidden is no excuse for killing work afterwards.
    pub seeking_since: Option<Time>,
    /// When its bots were asked whether they are idle.
    asked_at: Option<Time>,
    /// Why it has not been recycled yet.
    pub waits_for: Option<String>,
}

impl Bot {
    fn is_asked_whether_idle(&self) -> bool {
        let open = self.open.as_ref().map(|probe| probe.purpose);
        [open, self.plan.extra.map(|(_, purpose)| purpose)].contains(&Some(Purpose::Idle))
    }
}

impl Service {
    /// If it is past a limit: which, and the sentence that says so.
    pub fn worn(&self, now: Time) -> Option<(Trigger, String)> {
        let policy = self.policy();
        let memory = self.supervision.memory().zip(policy.max_memory);
        if let Some((memory, limit)) = memory.filter(|(memory, limit)| memory > limit) {
            return Some((
                Trigger::Memory,
                format!("It uses {memory}, past its max_memory of {limit}."),
            ));
        }
        let (start, limit) = (self.up_since()?, policy.max_uptime?);
        let text = || {
            format!(
                "It has run for {}, past its max_uptime of {}.",
                span(now.since(start)),
                span(limit)
            )
        };
        (now >= start + limit).then(|| (Trigger::Uptime, text()))
    }

    fn up_since(&self) -> Option<Time> {
        self.memory.starts.latest.or(self.memory.starts.watched_since)
    }

    /// Whether a recycle is to be considered in this step, with all that it needs freshly known.
    pub fn recycle_is_due(&mut self, cx: &mut Context) -> Option<(Trigger, String)> {
        let now = cx.now;
        if let Some(limit) = self.policy().max_uptime {
            self.memory.starts.watched_since.get_or_insert(now);
            cx.reached(self.up_since()? + limit);
        }
        let proven = || self.bots.iter().filter(|bot| bot.is_proven());
        // Nothing could verify the restart of a service that has never answered.
        let verifiable = proven().next().is_some() && cx.loss.is_none();
        let possible = self.settings.control != Control::None && cx.store_fault.is_none();
        if self.memory.restart.is_some() || !verifiable || !possible {
            return None;
        }
        // A confirmed failure is for the guards to judge. Only a leak cannot wait for it to end.
        let in_incident = proven().any(|bot| bot.incident().is_some());
        let Some(worn) = self.worn(now).filter(|(it, _)| *it == Trigger::Memory || !in_incident)
        else {
            *self.recycling = Recycling::default();
            return None;
        };
        if proven().any(Bot::is_asked_whether_idle) || !cx.reached(self.recycling.next_try) {
            return None;
        }
        // The report must be newer than the answers: a task may have begun in between.
        let asked =
            proven().flat_map(|bot| &bot.past).filter(|past| past.record.purpose == Purpose::Idle);
        let known_by = asked.map(|past| past.ended_at).fold(self.recycling.next_try, Time::max);
        self.inspected_since(known_by, cx).then_some(worn)
    }

    /// Whether every bot has just answered a probe that was sent for the purpose.
    pub fn proved_idle(&self, now: Time) -> bool {
        let mut probed = self.bots.iter().filter(|bot| bot.is_proven() && !bot.settings.passive);
        probed.all(|bot| {
            let answer = bot.current_answer().filter(|it| now <= it.at + bot.settings.timeout);
            answer.zip(self.recycling.asked_at).is_some_and(|(it, asked_at)| it.sent_at >= asked_at)
        })
    }

    /// Why it cannot be idle, whatever a probe would say, and until when that holds.
    pub fn unrest(&self, now: Time) -> Option<(String, Option<Time>)> {
        if self.bots.iter().any(|bot| bot.is_proven() && bot.failing_since().is_some()) {
            return Some(("It has missed a probe, and may be deep in a task.".to_owned(), None));
        }
        // A mention without an answer may have begun a task, for as long as `patience` allows one.
        let ends = self.bots.iter().filter_map(|bot| {
            let timeout = bot.settings.timeout;
            let task = self.policy().patience.clamp(timeout, timeout.saturating_mul(10));
            Some(bot.traffic.unanswered().next_back()?.at + task)
        });
        let until = ends.max().filter(|until| *until > now)?;
        Some(("A mention is waiting for its answer.".to_owned(), Some(until)))
    }

    /// Sends the probes that show whether it is idle. If they fail, it is not asked again at once.
    pub fn ask_whether_idle(&mut self, now: Time) {
        let retry = self.bots.iter().map(|bot| bot.settings.retry).max().unwrap_or_default();
        let again_at = self.recycling.asked_at.map(|at| at + self.policy().quiet.max(retry));
        if let Some(at) = again_at.filter(|at| *at > now) {
            return self.put_off_recycle(
                "It was not idle when last asked.".to_owned(),
                Some(at),
                now,
            );
        }
        (self.recycling.asked_at, self.recycling.waits_for) = (Some(now), None);
        for bot in self.bots.iter_mut().filter(|bot| bot.is_proven() && !bot.settings.passive) {
            bot.plan.extra = Some((now, Purpose::Idle));
        }
    }

    /// Tries again at `until`, or sooner: what holds it may end before its time.
    pub fn put_off_recycle(&mut self, reason: String, until: Option<Time>, now: Time) {
        // The probe's own turn leaves `working` in the report for a moment after the answer.
        let shortest_timeout =
            self.bots.iter().map(|bot| bot.settings.timeout).min().unwrap_or(GLANCE);
        let soon = if self.proved_idle(now) && self.recycling.asked_at.is_some() {
            GLANCE.min(shortest_timeout / 4)
        } else {
            self.inspect_every().min(shortest_timeout)
        };
        let soon = now + soon.max(Duration::from_millis(10));
        self.recycling.next_try =
            until.filter(|until| *until > now).map_or(soon, |until| until.min(soon));
        self.recycling.waits_for = Some(reason);
    }
}
