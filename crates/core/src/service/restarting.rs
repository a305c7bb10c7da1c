//! Sees a restart through: the order, what it costs, and who is told of the verdict.

use super::Service;
use super::restart::Restart;
use crate::base::words::list;
use crate::base::{RequestId, span};
use crate::bot::Bot;
use crate::canary::{Canary, News};
use crate::edge::{
    Action, Advice, Alert, AlertKind, Control, GuardName, Outcome, ProcessState, Record,
    RestartRecord, RestartResult, Step, Trigger, Verdict,
};
use crate::page::{ServiceTrouble, read_its_log};

impl Service {
    /// The restart that is running, or being verified.
    pub fn latest_restart(&self) -> Option<&Restart> {
        self.stored.restart.as_deref()
    }

    /// Whether its restarter is at work.
    pub fn is_restarting(&self) -> bool {
        self.latest_restart().is_some_and(Restart::is_running)
    }

    pub fn trigger(&self) -> Option<Trigger> {
        self.latest_restart().map(|restart| restart.record.trigger)
    }

    /// A person wants a restart. One that is running is joined. One in its grace is not, since the
    /// person knows better.
    pub fn restart_for(&mut self, index: usize, request: RequestId, by: &str, canary: &mut Canary) {
        if !self.is_restarting() {
            let detail = format!("{by} restarted it again before it had answered");
            self.end_restart(Verdict::Unverified, Some(detail), canary);
            self.restart(index, Trigger::Person, format!("{by} asked for it."), canary);
        }
        if let Some(restart) = &mut self.stored.restart {
            restart.requests.push(request);
        }
    }

    /// Orders a restart for the sake of the bot at `index`.
    pub fn restart(&mut self, index: usize, trigger: Trigger, reason: String, canary: &mut Canary) {
        let (id, now) = (canary.next_restart(), canary.now());
        self.note_ending(index, trigger, now);
        let before = self.stored.budget.clone();
        let fresh = self.settings.fresh && self.stored.budget.take_fresh();
        self.stored.budget.add(trigger, now);
        self.stored.rescues.under_way = trigger.is_failure();

        for index in 0..self.bots.len() {
            if self.bots[index].incident().is_some_and(|it| it.record.post_mortem.is_none()) {
                self.take_post_mortem(index, canary.clock());
            }
        }
        let mut bots: Vec<_> = self.bot_names().cloned().collect();
        bots[..=index].rotate_right(1);
        let patience = self.policy().patience;
        let at_once = self.settings.control == Control::Supervisor;
        let incidents = self
            .bots
            .iter_mut()
            .filter_map(|bot| bot.restarting(id, &reason, patience, at_once, canary));
        let record = RestartRecord {
            id,
            service: self.settings.name.clone(),
            bots,
            incidents: incidents.collect(),
            started_at: canary.clock().wall(),
            trigger,
            reason,
            fresh,
            result: Verdict::Running,
            detail: None,
            ended_at: None,
        };
        canary.save(Record::Restart(record.clone()));
        canary.act(Action::Restart(record.clone()));
        self.queued_since = None;
        self.stored.starts.expect_ours(true);
        self.stored.restart = Some(Box::new(Restart::new(record, &self.bots, before, now)));
    }

    /// The restarter has returned.
    pub fn restarted(&mut self, result: RestartResult, canary: &mut Canary) {
        let stored = &mut **self.stored;
        let Some(restart) = &mut stored.restart else { return };
        match result {
            RestartResult::Done => self.begin_grace(canary),
            RestartResult::Uncertain(detail) => {
                restart.note(detail);
                self.begin_grace(canary);
            }
            RestartResult::Failed(detail) => {
                self.judge_restart(Verdict::Failed, Some(detail), canary)
            }
            RestartResult::WithoutFresh { why, restart: result } => {
                restart.record.fresh = false;
                restart.note(format!("`fresh` failed, and is tried again next time: {why}"));
                stored.budget.return_fresh();
                self.restarted(*result, canary);
            }
            RestartResult::Unrecorded(detail) => {
                if let Some(before) = restart.before.take() {
                    stored.budget = before;
                }
                let detail =
                    format!("not attempted, because it could not be recorded first: {detail}");
                self.end_restart(Verdict::Failed, Some(detail), canary);
            }
        }
    }

    /// The canary has started, and finds a restart that its last process did not see to the end.
    /// One that was cut short gets its grace, since it may have happened, but no credit yet.
    pub fn resume_restart(&mut self, canary: &mut Canary) {
        let stored = &mut **self.stored;
        let Some(restart) = &mut stored.restart else { return };
        restart.look_again(canary.now());
        if restart.is_running() {
            if restart.record.fresh {
                stored.budget.return_fresh();
            }
            restart.mark_cut_short();
            self.begin_grace(canary);
        }
    }

    fn begin_grace(&mut self, canary: &mut Canary) {
        let stored = &mut **self.stored;
        let Some(restart) = &mut stored.restart else { return };
        restart.begin_grace(&mut self.bots, self.settings.policy.grace, canary);
        if !restart.cut_short {
            stored.starts.restarted(restart.record.started_at, canary.clock());
        }
        stored.waived_at = None;
        self.supervision.forget();
        self.begin_run(canary.now(), canary);
    }

    pub(super) fn note_answers(&mut self) {
        if self.stored.restart.is_some()
            && let Some(restart) = &mut self.stored.restart
        {
            restart.note_answers(&self.bots);
        }
    }

    pub(super) fn judge_restart_if_due(&mut self, canary: &mut Canary) {
        if self.latest_restart().is_some_and(|it| !it.is_running())
            && let Some(exit) = self.exit()
        {
            let line = exit.line.as_ref().map(|line| format!(": {line}")).unwrap_or_default();
            let detail = format!("it {}{line}", exit.clause());
            self.judge_restart(Verdict::DidNotHelp, Some(detail), canary);
        } else if let Some(restart) = self.latest_restart()
            && let Some((verdict, detail)) =
                restart.verdict(&self.bots, self.policy().grace, canary)
        {
            self.judge_restart(verdict, detail, canary);
        }
    }

    /// Ends a restart that was tried. One that failed counts too, or it would be tried for ever.
    fn judge_restart(&mut self, verdict: Verdict, detail: Option<String>, canary: &mut Canary) {
        if verdict == Verdict::Failed && self.trigger().is_some_and(Trigger::is_failure) {
            self.stored.budget.fail();
        }
        self.end_restart(verdict, detail, canary);
    }

    pub(super) fn end_restart(
        &mut self,
        verdict: Verdict,
        detail: Option<String>,
        canary: &mut Canary,
    ) {
        let Some(mut restart) = self.stored.restart.take() else { return };
        if let Some(detail) = detail {
            restart.note(detail);
        }
        let (cut_short, have_answered) = (restart.cut_short, restart.is_answered());
        let record = restart.end(verdict, &mut self.bots, canary);
        // A bot can answer before its supervisor does, so otherwise the next look settles this.
        if verdict == Verdict::Failed {
            self.stored.starts.expect_ours(false);
        }
        self.learn_from(verdict);
        if self.rolling_back().is_some_and(|(_, it)| !it.is_running()) {
            self.end_rollback(verdict, record.detail.as_deref(), canary);
        }
        if have_answered && !cut_short {
            let text = self.settings.policy.after_restart.as_deref();
            for (index, bot) in self.bots.iter_mut().enumerate() {
                bot.say_after_restart(text, format_args!("r{}.{index}", record.id), canary);
            }
        }
        match (verdict, record.trigger) {
            (Verdict::Helped, _) => self.note_rescue(canary),
            // The person has the verdict, and the fleet has one page for all its trials.
            (_, Trigger::Person) | (Verdict::DidNotHelp, Trigger::Trial) => {}
            _ => self.page_verdict(&record, canary),
        }
        if record.trigger == Trigger::Trial {
            canary.announce(News::TrialEnded(Box::new(record.clone())));
        }
        let in_doubt =
            verdict == Verdict::Unverified && record.trigger != Trigger::Person && !cut_short;
        self.touch().stored.unverified = in_doubt.then(|| Box::new(record));
    }

    fn learn_from(&mut self, verdict: Verdict) {
        self.stored.rescues.under_way &= !verdict.is_bad();
        // What a provider fails says nothing against the conversation, which `fresh` would discard.
        if verdict == Verdict::DidNotHelp && !self.bots.iter().any(Bot::blames_provider) {
            self.stored.budget.did_not_help();
        }
    }

    /// The bot at `index` has been confirmed again in the same incident, so a restart that nobody
    /// could verify at the time has not helped.
    pub fn settle_doubt(&mut self, index: usize, canary: &mut Canary) {
        let Some(incident) = self.bots[index].incident().map(|it| it.record.id) else { return };
        let Some(mut record) =
            self.stored.unverified.take_if(|it| it.incidents.contains(&incident))
        else {
            return;
        };
        record.result = Verdict::DidNotHelp;
        record.detail = Some("it went on missing afterwards".to_owned());
        self.learn_from(record.result);
        self.page_verdict(&record, canary);
        canary.save(Record::Restart(*record));
    }

    /// Pages, if the restart failed or did not help.
    pub fn page_verdict(&self, record: &RestartRecord, canary: &mut Canary) {
        let (name, found) = (
            list(self.ailing(), 3),
            self.bots
                .iter()
                .filter(|it| record.bots.first() == Some(it.name()))
                .find_map(Bot::diagnosis),
        );
        let mut failing = self.bots.iter().filter(|it| it.last_miss().is_some()).peekable();
        let is_explained =
            failing.peek().is_some() && failing.all(|it| it.is_held_by(GuardName::Cause));
        let (kind, title, advice) = match record.result {
            // The supervisor guard pages with the reason.
            _ if self.supervision.state() == Some(ProcessState::Misconfigured) => return,
            // So does the page about its exit.
            _ if self.exit().is_some() => return,
            // The page about the store covers a restart that it refused.
            Verdict::Failed if canary.store_fault().is_none() => {
                (AlertKind::RestartFailed, format!("{name} could not be restarted"), by_hand())
            }
            // The page that names the cause stands.
            Verdict::DidNotHelp if self.bots.iter().any(Bot::is_really_out_of_quota) => return,
            Verdict::DidNotHelp if is_explained => return,
            Verdict::DidNotHelp => {
                let found = found.map(|it| format!(": {}", it.headline)).unwrap_or_default();
                let title = format!("Restarting {name} did not help{found}");
                (AlertKind::DidNotHelp, title, self.advice())
            }
            _ => return,
        };
        let (text, quote) = match found.filter(|_| kind == AlertKind::DidNotHelp) {
            Some(found) => {
                let after = record.detail.as_ref().map(|it| format!(" After the restart, {it}."));
                (found.evidence.clone() + &after.unwrap_or_default(), &found.quote)
            }
            None => (record.reason.clone(), &record.detail),
        };
        let doubt = self.bots.iter().find_map(|bot| self.doubt_of_hearing(bot, canary));
        let (next, advice) = doubt.unwrap_or_else(|| (self.next_try(), advice));
        let alert = Alert::new(kind, title, text.trim()).needing(next, advice);
        let alert = alert.about(self.ailing()).quoting(quote.as_deref());
        let page = self.own_page(Alert { incident: record.incidents.first().copied(), ..alert });
        canary.page(self.trouble(ServiceTrouble::Restarts), page);
    }

    /// Whether the next restart puts its conversation aside.
    fn starts_afresh(&self) -> bool {
        self.settings.fresh && self.stored.budget.is_fresh_due()
    }

    /// Whether `bot` gives the canned reply that it was restarted for, with no `fresh` left to try.
    pub fn is_restarted_in_vain(&self, bot: &Bot) -> bool {
        bot.repeats_after_restart() && !self.starts_afresh()
    }

    /// Set if `bot` has been restarted in vain, and the deafness may be the canary's own: what the
    /// canary does about it, and what a person should.
    pub fn doubt_of_hearing(&self, bot: &Bot, canary: &Canary) -> Option<(String, Advice)> {
        let check = bot.hidden_switch(canary)?;
        if bot.incident()?.record.restarts.is_empty() || self.stored.budget.last_has_failed() {
            return None;
        }
        let (link, mut advice) = (&bot.settings().link.name, self.advice());
        advice.text = format!("{check} If it is, the fault is the bot's. {}", advice.text);
        Some((format!("does not restart it again until it hears some bot on {link}."), advice))
    }

    fn next_try(&self) -> String {
        if self.bots.iter().any(|bot| self.is_restarted_in_vain(bot)) {
            return "does not restart it for that again, since it gives the same reply as before."
                .to_owned();
        }
        let wait = span(self.stored.budget.backoff(self.policy()));
        let how = if self.starts_afresh() { ", with its conversation put aside" } else { "" };
        format!("tries again {wait} after this restart at the earliest{how}.")
    }

    /// What a person should do when its restarts have not brought it back.
    pub fn advice(&self) -> Advice {
        if self.stored.budget.last_has_failed() {
            return by_hand();
        }
        if self.rollback_offer().is_some() {
            return self.config_advice();
        }
        let is_deaf =
            |bot: &&Bot| bot.last_miss().is_some_and(|it| it.record.outcome == Outcome::Deaf);
        let mut advice = read_its_log();
        if let Some(hint) =
            self.bots.iter().filter(is_deaf).find_map(|it| it.settings().deaf_hint.as_ref())
        {
            advice.text += &format!(" {hint}");
        }
        advice
    }
}

fn by_hand() -> Advice {
    Step::Check.told("Restart it where it runs, then check it. `botcanary doctor` tells why the canary could not.")
}
