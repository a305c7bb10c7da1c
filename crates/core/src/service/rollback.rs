//! Puts back the last config that was answered under, restarts if that is needed, and verifies it.
//!
//! It is one bot's cure, but unlike the others it lasts through the restart that it may need.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use super::config::Present;
use crate::base::words::{capital, list};
use crate::base::{Instant, RequestId};
use crate::bot::{Attempt, Bot, Rung};
use crate::canary::Canary;
use crate::edge::{
    Alert, AlertKind, Change, Cure, CureResult, Life, ProcessState, Purpose, Trigger, Verdict,
    Version,
};
use crate::inside::AgentState;

/// A gateway that reloads may drop its link meanwhile, so a miss within this long needs no restart.
const RELOADS_IN: Duration = Duration::from_secs(45);

/// The latest rollback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rollback {
    pub from: Version,
    /// What it undoes, as a clause.
    undoes: String,
    /// The person who asked for it.
    by: Option<String>,
    /// A service that was well still runs on the older version, and is not restarted.
    was_ailing: bool,
    written: Option<Instant>,
}

impl Service {
    /// The version on disk, if there is an earlier one to put in its place.
    pub fn rollback_offer(&self) -> Option<&Present> {
        self.unproven_config().filter(|it| it.changes.iter().any(Change::can_be_undone))
    }

    /// Whether the canary may by itself undo the version on disk, for the incident of `bot`.
    pub fn may_roll_back(&self, bot: &Bot, confirmed: Instant) -> bool {
        let Some(present) = self.rollback_offer().filter(|_| self.policy().rollback) else {
            return false;
        };
        let is_broken = self.refusal().is_some() || self.exit().is_some();
        // A bot that reads its config only as it starts was well until it did.
        let was_unread = !present.rereads
            && self.began_with_its_config()
            && bot.failing_since() >= self.stored.starts.latest()
            && self.supervision.first_answer.is_none();
        let has_answered = !was_unread
            && (self.config().is_answered()
                || bot.answer().is_some_and(|it| it.sent_at >= present.counts_from));
        // An update may have moved the config on to a form that the new version needs.
        let is_updated = present.changes.iter().any(|it| matches!(it, Change::Updated { .. }));
        // An edit in the middle of an incident is somebody's attempt to mend it.
        let first_missed = bot.failing_since().map(|since| since + bot.settings().timeout);
        let came_first = present.written
            <= first_missed.filter(|_| !is_broken).unwrap_or(confirmed)
            && (is_broken || bot.failing_since() >= Some(present.departed));
        came_first && !is_updated && (is_broken || !has_answered) && !bot.settings().passive
    }

    /// The bot whose rollback is under way, by its index.
    pub fn rolling_back(&self) -> Option<(usize, &Attempt)> {
        let attempts = self.bots.iter().map(Bot::attempt).enumerate();
        attempts
            .filter_map(|(index, it)| Some((index, it?)))
            .find(|(_, it)| it.record.cure == Cure::Rollback)
    }

    /// A person wants a rollback. `from` is the version that they were shown.
    pub fn roll_back_for(
        &mut self,
        index: usize,
        from: &Version,
        (request, by): (RequestId, &str),
        canary: &mut Canary,
    ) -> Result<(), String> {
        let name = self.bots[index].name();
        let is_at_work = |bot: &Bot| bot.attempt().is_some_and(Attempt::is_running);
        if self.is_restarting() || self.rolling_back().is_some() || self.bots.iter().any(is_at_work)
        {
            return Err(format!("A cure or a restart of {name} is under way. Try again after it."));
        }
        if self.rollback_offer().is_none_or(|it| it.version != *from) {
            return Err(format!("The config of {name} has changed again, so nothing was done."));
        }
        let detail = format!("{by} rolled its config back before it had answered");
        let was_ailing = self.latest_restart().is_some();
        self.end_restart(Verdict::Unverified, Some(detail), canary);
        self.roll_back(index, format!("{by} asked for it."), Some((request, by)), canary);
        self.stored.config.rollback.iter_mut().for_each(|it| it.was_ailing |= was_ailing);
        Ok(())
    }

    pub fn roll_back(
        &mut self,
        index: usize,
        reason: String,
        asked: Option<(RequestId, &str)>,
        canary: &mut Canary,
    ) {
        let Some(Present { version, changes, .. }) = self.rollback_offer() else { return };
        // A miss in a restart's grace does not count as failing.
        let has_missed = self.bots.iter().any(|bot| bot.last_miss().is_some());
        let rollback = Rollback {
            from: version.clone(),
            undoes: Change::clause(changes.iter().filter(|it| it.can_be_undone())),
            by: asked.map(|(_, by)| by.to_owned()),
            was_ailing: self.is_failing() || has_missed || self.is_down(),
            written: None,
        };
        self.stored.config.rollback = Some(rollback);
        let bot = &mut self.bots[index];
        let (channel, in_incident) = (bot.settings().channel, bot.incident().is_some());
        let rung = Rung { cure: Cure::Rollback, channel, in_incident };
        bot.begin_cure(rung, reason, asked.map(|(request, _)| request), canary);
    }

    /// Whether no process of it runs.
    pub fn is_down(&self) -> bool {
        self.supervision.state().is_some_and(|it| it != ProcessState::Running)
            || self.bots.iter().any(|bot| self.agent_state(bot) == AgentState::Dead(Life::Gone))
    }

    /// The order has returned.
    pub(super) fn rolled_back(&mut self, index: usize, result: CureResult, canary: &mut Canary) {
        let (now, grace) = (canary.now(), self.policy().grace);
        let (note, title) = match result {
            CureResult::Unrecorded(why) => return self.bots[index].withdraw_cure(&why, canary),
            CureResult::Failed(why) => {
                // The files may have changed again.
                self.inspected_since(now, canary);
                return self.end_rollback(Verdict::Failed, Some(&why), canary);
            }
            CureResult::Done => (None, "has rolled back"),
            CureResult::Replaced(folder) => (
                Some(format!("the version that it replaced is kept in {folder}")),
                "has rolled back",
            ),
            CureResult::Uncertain(why) => (Some(why), "may have rolled back"),
        };
        let title = format!("The canary {title} the config of {}", list(self.bot_names(), 3));
        let Some(rollback) = &mut self.stored.config.rollback else { return };
        rollback.written = Some(now);
        if rollback.by.is_none() {
            let note = note.iter().map(|it| format!(" {}.", capital(it)));
            let text = format!(
                "It has undone this: {}.{} If that change took away somebody's access, they have it again.",
                rollback.undoes,
                note.collect::<String>()
            );
            canary.notice(Alert::new(AlertKind::RolledBack, title, text).about(self.bot_names()));
        }
        self.bots[index].await_effect(note, grace, canary.clock());
        if self.bots[index].rescue_attempt().is_some() && self.rollback_needs_a_restart() {
            self.bots[index].ask_again(now);
        }
    }

    /// The bot, the rollback, when the files were put back and when the first probe is due, while that
    /// waits for its verdict and no restart is under way.
    fn awaiting_effect(&self) -> Option<(usize, &Rollback, Instant, Instant)> {
        let (index, attempt) = self.rolling_back().filter(|_| self.stored.restart.is_none())?;
        let rollback = self.config().rollback.as_ref()?;
        Some((index, rollback, rollback.written?, attempt.due?))
    }

    fn reloaded(&self, written: Instant, due: Instant) -> Instant {
        due.max(written + RELOADS_IN.min(self.policy().grace / 2))
    }

    /// Whether the process that runs, if any does, will not come right without a restart.
    pub fn rollback_needs_a_restart(&self) -> bool {
        let Some((index, rollback, written, due)) = self.awaiting_effect() else { return false };
        let bot = &self.bots[index];
        let rereads = self.config().present.as_ref().is_some_and(|it| it.rereads);
        let has_missed =
            bot.last_miss().is_some_and(|it| it.sent_at >= self.reloaded(written, due));
        rollback.was_ailing
            && self.stored.starts.latest() <= Some(written)
            && (self.is_down() || !rereads || has_missed || bot.settings().passive)
    }

    pub fn restart_after_rollback(&mut self, trigger: Trigger, canary: &mut Canary) {
        let Some((index, rollback, ..)) = self.awaiting_effect() else { return };
        let who = rollback.by.as_deref().unwrap_or("The canary");
        let reason = format!("{who} has rolled its config back, and that needs a restart.");
        self.bots[index].note_on_cure("it was restarted");
        self.restart(index, trigger, reason, canary);
    }

    /// A restart that the canary needs is for the guards to allow. All else is decided here.
    pub(super) fn follow_rollback(&mut self, canary: &mut Canary) {
        let Some((index, rollback, written, due)) = self.awaiting_effect() else { return };
        let (is_asked_for, was_ailing) = (rollback.by.is_some(), rollback.was_ailing);
        if !self.inspected_since(written, canary) {
            return;
        }
        let (bot, grace) = (&self.bots[index], self.policy().grace);
        let started = self.stored.starts.latest().filter(|at| *at > written);
        let judged_from = started.map_or(self.reloaded(written, due), |at| at + grace);
        let has_missed = bot.last_miss().is_some_and(|it| it.sent_at >= judged_from);
        let (verdict, why) = match () {
            () if self.refusal().is_some() => (Verdict::DidNotHelp, "its config is still broken"),
            () if bot.current_answer().is_some_and(|it| it.sent_at >= written) => {
                (Verdict::Helped, "")
            }
            () if self.supervision.state() == Some(ProcessState::Stopped) => {
                (Verdict::Unverified, "its service is stopped, and was left so")
            }
            () if self.exit().is_some_and(|it| it.started > written) => {
                (Verdict::DidNotHelp, "it still exits as it starts")
            }
            () if self.rollback_needs_a_restart() => {
                if is_asked_for {
                    self.restart_after_rollback(Trigger::Person, canary);
                }
                return;
            }
            () if has_missed && was_ailing => (Verdict::DidNotHelp, ""),
            () if has_missed => (Verdict::Unverified, "it has missed a probe, and may be at work"),
            () if bot.settings().passive => (Verdict::Unverified, "a passive bot gets no probe"),
            () if canary.reached(judged_from + grace + bot.settings().timeout * 2) => {
                (Verdict::Unverified, "no probe after it could be judged")
            }
            () => {
                let last = bot.past().last().filter(|it| it.sent_at >= written);
                let at = last.map_or(due, |it| due.max(it.ended_at + bot.settings().retry));
                let purpose = if is_asked_for { Purpose::Manual } else { Purpose::Retry };
                if bot.open().is_none() && bot.plan().extra().is_none_or(|it| it != (at, purpose)) {
                    self.touch().bots[index].replan_probe(at, purpose);
                }
                return;
            }
        };
        self.end_rollback(verdict, Some(why).filter(|it| !it.is_empty()), canary);
    }

    /// Gives the rollback that is under way, if one is, its verdict.
    pub(super) fn end_rollback(
        &mut self,
        verdict: Verdict,
        why: Option<&str>,
        canary: &mut Canary,
    ) {
        let Some((index, _)) = self.rolling_back() else { return };
        why.into_iter().for_each(|why| self.bots[index].note_on_cure(why));
        self.bots[index].end_cure(verdict, None, canary);
        for bot in self.touch().bots.iter_mut().filter(|bot| bot.incident().is_some()) {
            bot.await_new_miss(canary.now());
        }
    }
}
