//! Sees a restart through: the order, what it costs, and who is told of the verdict.

use super::Service;
use super::restart::Restart;
use crate::bot::{Bot, RESTARTED};
use crate::context::{Context, News};
use crate::guard::read_its_log;
use crate::pages::Trouble;
use crate::words::list;
use crate::{
    Action, Advice, Alert, AlertKind, Cause, IncidentId, Phase, ProcessState, Record,
    RestartRecord, RestartResult, Step, Trigger, Verdict, span,
};

impl Service {
    /// Orders a restart for the sake of the bot at `index`.
    pub fn restart(&mut self, index: usize, trigger: Trigger, reason: String, cx: &mut Context) {
        let (id, now) = (cx.last_restart.advance(), cx.now);
        self.note_ending(index, trigger, now);
        let before = self.memory.budget.clone();
        let fresh = self.settings.fresh && self.memory.budget.take_fresh();
        self.memory.budget.add(trigger, now);
        self.memory.rescues.set_under_way(trigger.is_failure());

        let mut bots: Vec<_> = self.bot_names().cloned().collect();
        bots[..=index].rotate_right(1);
        let mut incidents = Vec::new();
        for index in 0..self.bots.len() {
            if self.bots[index].incident().is_some_and(|it| it.record.post_mortem.is_none()) {
                self.take_post_mortem(index, trigger == Trigger::Trial, now);
            }
        }
        for bot in &mut self.bots {
            bot.end_cure(Verdict::Unverified, Some("a restart came first".to_owned()), cx);
            bot.memory.ladder.missed = bot.left_hanging(&self.settings.policy, now);
            bot.close(Some(RESTARTED.to_owned()), cx);
            bot.forget_misses();
            if let Some(incident) = bot.incident_mut() {
                incident.enter(Phase::Restarting, &reason, None);
                incident.record.restarts.push(id);
                incidents.push(incident.record.id);
            }
        }
        let record = RestartRecord {
            id,
            service: self.name().clone(),
            bots,
            incidents,
            started_at: now,
            trigger,
            reason,
            fresh,
            result: Verdict::Running,
            detail: None,
            ended_at: None,
        };
        cx.save(Record::Restart(record.clone()));
        cx.act(Action::Restart(record.clone()));
        self.queued_since = None;
        self.memory.starts.expect_ours(true);
        self.memory.restart = Some(Box::new(Restart::new(record, &self.bots, before)));
    }

    /// The restarter has returned.
    pub fn restarted(&mut self, result: RestartResult, cx: &mut Context) {
        let memory = &mut **self.memory;
        let Some(restart) = &mut memory.restart else { return };
        match result {
            RestartResult::Done => self.begin_grace(cx),
            RestartResult::Uncertain(detail) => {
                restart.note(detail);
                self.begin_grace(cx);
            }
            RestartResult::Failed(detail) => self.judge_restart(Verdict::Failed, Some(detail), cx),
            RestartResult::WithoutFresh { why, restart: result } => {
                restart.fresh_failed(&why);
                memory.budget.return_fresh();
                self.restarted(*result, cx);
            }
            RestartResult::Unrecorded(detail) => {
                restart.refund(&mut memory.budget);
                let detail =
                    format!("not attempted, because it could not be recorded first: {detail}");
                self.end_restart(Verdict::Failed, Some(detail), cx);
            }
        }
    }

    /// The canary has started, and finds a restart that its last process did not see to the end.
    /// One that was cut short gets its grace, since it may have happened, but no credit yet.
    pub fn resume_restart(&mut self, cx: &mut Context) {
        let memory = &mut **self.memory;
        let Some(restart) = &mut memory.restart else { return };
        restart.look_again(cx.now);
        if restart.is_running() {
            if restart.record().fresh {
                memory.budget.return_fresh();
            }
            restart.cut_short();
            self.begin_grace(cx);
        }
    }

    fn begin_grace(&mut self, cx: &mut Context) {
        let memory = &mut **self.memory;
        let Some(restart) = &mut memory.restart else { return };
        restart.begin_grace(&mut self.bots, self.settings.policy.grace, cx);
        if !restart.is_cut_short() {
            // The record keeps what the clock said, which may have been set back since.
            memory.starts.restarted(restart.record().started_at.min(cx.now));
        }
        memory.waived_at = None;
        self.supervision.forget();
        self.begin_run(cx.now);
    }

    /// Ends a restart that was tried. One that failed counts too, or it would be tried for ever.
    pub(super) fn judge_restart(
        &mut self,
        verdict: Verdict,
        detail: Option<String>,
        cx: &mut Context,
    ) {
        if verdict == Verdict::Failed && self.trigger().is_some_and(Trigger::is_failure) {
            self.memory.budget.fail();
        }
        self.end_restart(verdict, detail, cx);
    }

    pub fn end_restart(&mut self, verdict: Verdict, detail: Option<String>, cx: &mut Context) {
        let Some(mut restart) = self.memory.restart.take() else { return };
        detail.into_iter().for_each(|detail| restart.note(detail));
        let cut_short = restart.is_cut_short();
        let record = restart.end(verdict, &mut self.bots, cx);
        // A bot can answer before its supervisor does, so otherwise the next look settles this.
        if verdict == Verdict::Failed {
            self.memory.starts.expect_ours(false);
        }
        self.learn_from(verdict);
        if verdict == Verdict::Helped {
            self.note_rescue(cx);
        }
        match (verdict, record.trigger) {
            (Verdict::Helped, _) => self.say_after_restart(&record, cx),
            // The person has the verdict, and the fleet has one page for all its trials.
            (_, Trigger::Person) | (Verdict::DidNotHelp, Trigger::Trial) => {}
            _ => self.page_verdict(&record, cx),
        }
        if record.trigger == Trigger::Trial {
            cx.news.push(News::TrialEnded(Box::new(record.clone())));
        }
        let in_doubt =
            verdict == Verdict::Unverified && record.trigger != Trigger::Person && !cut_short;
        self.memory.unverified = in_doubt.then(|| Box::new(record));
        self.touch();
    }

    fn learn_from(&mut self, verdict: Verdict) {
        if verdict.is_bad() {
            self.memory.rescues.set_under_way(false);
        }
        if verdict == Verdict::DidNotHelp {
            self.memory.budget.did_not_help();
        }
    }

    /// The same failure has been confirmed again, so a restart that nobody could verify at the time
    /// has not helped.
    pub fn settle_doubt(&mut self, incident: IncidentId, cx: &mut Context) {
        let Some(mut record) =
            self.memory.unverified.take_if(|it| it.incidents.contains(&incident))
        else {
            return;
        };
        record.result = Verdict::DidNotHelp;
        record.detail = Some("it went on missing afterwards".to_owned());
        self.learn_from(record.result);
        self.page_verdict(&record, cx);
        cx.save(Record::Restart(*record));
    }

    /// Pages, if the restart failed or did not help.
    pub fn page_verdict(&self, record: &RestartRecord, cx: &mut Context) {
        let name = list(self.ailing(), 3);
        let alert = match record.result {
            // The supervisor guard pages with the reason.
            _ if self.supervision.state() == Some(ProcessState::Misconfigured) => return,
            // The page about the store covers a restart that it refused.
            Verdict::Failed if cx.store_fault.is_none() => {
                let title = format!("{name} could not be restarted");
                Alert::new(AlertKind::RestartFailed, title, &record.reason)
                    .needing(self.next_try(), by_hand())
            }
            // The page about its quota stands.
            Verdict::DidNotHelp if self.bots.iter().any(Bot::is_really_out_of_quota) => return,
            Verdict::DidNotHelp => {
                let title = format!("Restarting {name} did not help");
                Alert::new(AlertKind::DidNotHelp, title, &record.reason)
                    .needing(self.next_try(), self.advice())
            }
            _ => return,
        };
        let mut alert = alert.about(self.ailing()).quoting(record.detail.as_deref());
        alert.incident = record.incidents.first().copied();
        cx.page(Trouble::Restarts(self.name().clone()), alert.page(self.name()));
    }

    /// Whether `bot` gives the canned reply that it was restarted for, with no `fresh` left to try.
    pub fn is_restarted_in_vain(&self, bot: &Bot) -> bool {
        let has_more = self.settings.fresh && self.memory.budget.is_fresh_due();
        bot.repeats_after_restart() && !has_more
    }

    fn next_try(&self) -> String {
        if self.bots.iter().any(|bot| self.is_restarted_in_vain(bot)) {
            return "does not restart it for that again, since it gives the same reply as before."
                .to_owned();
        }
        let wait = span(self.memory.budget.backoff(self.policy()));
        let anew = self.settings.fresh && self.memory.budget.is_fresh_due();
        let how = if anew { ", with its conversation put aside" } else { "" };
        format!("tries again {wait} after this restart at the earliest{how}.")
    }

    /// For when its restarts have not brought it back.
    pub fn advice(&self) -> Advice {
        if self.memory.budget.last_has_failed() {
            return by_hand();
        }
        let is_deaf =
            |bot: &&Bot| bot.last().and_then(|last| last.record.cause()) == Some(Cause::Deaf);
        let hint =
            self.bots.iter().filter(is_deaf).find_map(|bot| bot.settings.deaf_hint.as_deref());
        let Advice { text, step } = read_its_log();
        step.told(hint.iter().fold(text, |text, hint| format!("{text} {hint}")))
    }
}

fn by_hand() -> Advice {
    Step::Check.told("Restart it where it runs, then check it. `botcanary doctor` tells why the canary could not.")
}
