//! Whether a restart helped, and who is told.

use super::Service;
use super::restart::Restart;
use crate::bot::Bot;
use crate::challenge::addressed;
use crate::context::{Context, News};
use crate::pages::Trouble;
use crate::words::list;
use crate::{
    Action, Alert, AlertKind, Cause, IncidentId, Mention, Phase, ProcessState, Purpose, Record,
    Reply, RestartRecord, Trigger, Verdict, span,
};

impl Service {
    /// Gives the verdict once all have answered, or grace has ended and their last probes with it.
    pub(super) fn judge_restart(&mut self, cx: &mut Context) {
        let Some(restart) = self.memory.restart.as_deref() else { return };
        let Some(returned_at) = restart.returned_at else { return };
        let awaited = || self.bots.iter().filter(|bot| restart.awaited.contains(bot.name()));
        if restart.awaited.is_empty() {
            let verdict = if restart.cut_short { Verdict::Unverified } else { Verdict::Helped };
            return self.end_restart(verdict, None, cx);
        }
        let grace = self.policy().grace;
        let pending = |bot: &Bot| {
            bot.open.is_some() || !bot.settings.passive && !restart.has_had_its_chance(bot, grace)
        };
        if !cx.reached(returned_at + grace) || awaited().any(pending) {
            return;
        }
        let missed = |bot: &&Bot| {
            bot.last()
                .is_some_and(|last| last.sent_at >= returned_at && last.record.outcome.is_miss())
        };
        let (verdict, detail) = match list(awaited().filter(missed).map(Bot::name), 5) {
            none if none.is_empty() => {
                (Verdict::Unverified, "no probe after it could be judged".to_owned())
            }
            names => {
                (Verdict::DidNotHelp, format!("{names} did not answer within {}", span(grace)))
            }
        };
        if verdict == Verdict::DidNotHelp && restart.cut_short {
            return self.fail_restart(detail, cx);
        }
        self.end_restart(verdict, Some(detail), cx);
    }

    pub fn end_restart(&mut self, verdict: Verdict, detail: Option<String>, cx: &mut Context) {
        let Some(mut restart) = self.memory.restart.take() else { return };
        detail.into_iter().for_each(|detail| restart.note(detail));
        let Restart { mut record, awaited, requests, cut_short, .. } = *restart;
        (record.result, record.ended_at) = (verdict, Some(cx.now));
        self.memory.starts.expected = false;
        self.memory.rescues.under_way &= !matches!(verdict, Verdict::Failed | Verdict::DidNotHelp);
        if verdict == Verdict::DidNotHelp {
            self.memory.budget.did_not_help();
        }
        for bot in &mut self.bots {
            bot.plan.extra.take_if(|(_, purpose)| *purpose == Purpose::Verify);
            if awaited.contains(bot.name()) || bot.incident().is_some() {
                bot.plan.add(cx.now + bot.settings.retry, Purpose::Retry);
            }
            if let Some(incident) = bot.incident_mut() {
                let text = match verdict {
                    Verdict::Failed => "The restart failed.",
                    Verdict::DidNotHelp => "The restart did not help.",
                    _ => "It has not answered since the restart.",
                };
                incident.enter(Phase::Watching, text, None);
                incident.just_restarted &=
                    !matches!(verdict, Verdict::Failed | Verdict::DidNotHelp);
            }
        }
        cx.save(Record::Restart(record.clone()));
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
        self.memory.unverified = in_doubt.then(|| Box::new(record.clone()));
        for request in requests {
            cx.reply(request, Reply::Restarted(Box::new(record.clone())));
        }
        self.touch();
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
        self.memory.budget.did_not_help();
        self.memory.rescues.under_way = false;
        self.page_verdict(&record, cx);
        cx.save(Record::Restart(*record));
    }

    /// Pages, if the restart failed or did not help.
    pub fn page_verdict(&self, record: &RestartRecord, cx: &mut Context) {
        let name = self.label();
        let alert = match record.result {
            // The supervisor guard pages with the reason.
            _ if self.supervision.state() == Some(ProcessState::Misconfigured) => return,
            // The page about the store covers a restart that it refused.
            Verdict::Failed if cx.store_fault.is_none() => {
                let advice = "`botcanary doctor` checks whether its restarter can work.";
                let title = format!("{name} could not be restarted");
                Alert::new(AlertKind::RestartFailed, title, format!("{} {advice}", record.reason))
            }
            // The page about its quota stands.
            Verdict::DidNotHelp if self.bots.iter().any(Bot::is_really_out_of_quota) => return,
            Verdict::DidNotHelp => {
                let title = format!("Restarting {name} did not help");
                Alert::new(AlertKind::DidNotHelp, title, self.advice(record))
            }
            _ => return,
        };
        let mut alert = alert.about(&record.bots).quoting(record.detail.as_deref());
        alert.incident = record.incidents.first().copied();
        cx.page(Trouble::Restarts(self.name().clone()), alert.page(self.name()));
    }

    /// Whether `bot` gives the canned reply that it was restarted for, with no `fresh` left to try.
    pub fn is_restarted_in_vain(&self, bot: &Bot) -> bool {
        let has_more = self.settings.fresh && self.memory.budget.is_fresh_due();
        bot.repeats_after_restart() && !has_more
    }

    fn advice(&self, record: &RestartRecord) -> String {
        let wait = span(self.memory.budget.backoff(self.policy()));
        let is_deaf =
            |bot: &&Bot| bot.last().and_then(|last| last.record.cause()) == Some(Cause::Deaf);
        let deaf_hint =
            self.bots.iter().filter(is_deaf).find_map(|bot| bot.settings.deaf_hint.as_deref());
        let hint = deaf_hint.unwrap_or(match (self.settings.fresh, record.fresh) {
            (false, _) => {
                "If it reloads the conversation that hung, set `fresh` to put that aside."
            }
            (true, false) => "`fresh` runs before that one.",
            (true, true) => "Its log may say what holds it.",
        });
        let reason = &record.reason;
        if self.bots.iter().any(|bot| self.is_restarted_in_vain(bot)) {
            return format!(
                "{reason} It gives the same reply after the restart, so it is not restarted for \
                 that again. {hint}"
            );
        }
        format!("{reason} The next restart comes {wait} after this one at the earliest. {hint}")
    }

    fn say_after_restart(&self, record: &RestartRecord, cx: &mut Context) {
        let Some(text) = &self.policy().after_restart else { return };
        let answered =
            self.bots.iter().filter(|bot| !bot.settings.passive && bot.current_answer().is_some());
        for (index, bot) in answered.enumerate() {
            let (name, bot, channel) =
                (bot.name().clone(), bot.settings.user, bot.settings.channel);
            let nonce = cx.nonce(format_args!("r{}.{index}", record.id));
            let text = addressed(text, bot);
            cx.act(Action::Say(Mention { name, bot, channel, text, nonce }));
        }
    }
}
