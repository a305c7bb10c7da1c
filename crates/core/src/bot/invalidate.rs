//! When what was seen of a bot stops being evidence: after a cut, a sleep, a new start or a cure.

use super::Bot;
use super::incident::Incident;
use super::misses::Misses;
use crate::base::Instant;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, Outcome, Phase, Purpose, Step};
use crate::page::Trouble;
use crate::probe::Void;

impl Bot {
    /// Its latest answer no longer shows green.
    pub(super) fn doubt_answer(&mut self) {
        if let Some(answer) = &mut self.answer {
            answer.is_current = false;
        }
    }

    /// The misses so far are no evidence any more.
    pub(super) fn forget_misses(&mut self) {
        self.misses = Misses::default();
        self.stored.misses = Misses::default();
        self.ask_at = None;
        self.plan.cancel(&[Purpose::Retry, Purpose::Deadline]);
    }

    /// The canary was cut off or asleep. It looks again at `recheck`: outages are when bots get stuck.
    pub fn interrupt(&mut self, reason: &str, recheck: Instant, canary: &mut Canary) {
        self.page_if_stranded(canary);
        self.excuse_posts(canary.clock().wall());
        let was_failing = self.is_failing();
        let is_unjudged = self.open.is_some()
            || self.past.last().is_some_and(|it| it.record.outcome == Outcome::Void);
        if let Some(probe) = &mut self.open {
            probe.doubt(reason.into());
        }
        self.forget_misses();
        self.pings.forget_misses();
        self.traffic.excuse();
        // A cron line names times of day, and the wall clock may have jumped.
        if let Some(scheduled) = self.plan.scheduled() {
            self.plan.start(&self.settings, scheduled, canary.clock());
        }
        if canary.draws_conclusions() && (was_failing || is_unjudged) {
            self.plan.add(recheck, Purpose::Recheck);
        } else if canary.draws_conclusions() {
            self.recheck(recheck);
        }
        if self
            .incident()
            .is_some_and(|it| it.record.phase == Phase::Held && it.record.until.is_some())
        {
            self.watch(
                "The canary could not see for a while, so it confirms the failure anew.",
                None,
            );
        }
    }

    /// A passive bot's failure cannot be confirmed anew until people mention it, so a wait that a
    /// cut has ended would otherwise be the last that anybody hears of it.
    pub fn page_if_stranded(&self, canary: &mut Canary) {
        let Some(Incident { record, .. }) = self.incident() else { return };
        let waits = record.phase == Phase::Watching
            || record.phase == Phase::Held && record.until.is_some();
        if waits && self.settings.passive && self.pause(canary.clock()).is_none() {
            let title = format!("{} was failing, and the canary lost sight of it", self.name());
            let text = "It gets no probes, so only people's mentions can show how it is.";
            let alert = Alert::new(AlertKind::Voids, title, text).needing(
                "does not restart it until it lets somebody down again.",
                Step::Restart.told("Mention it, and restart it if it does not answer."),
            );
            let page = self.own_page(Alert { incident: Some(record.id), ..alert });
            canary.page(Trouble::Incident(record.id), page);
        }
    }

    /// Its service started anew at `at`, so nothing from before says how it is now.
    pub fn start_anew(&mut self, at: Instant) {
        if self.answer.is_some_and(|answer| answer.sent_at <= at) {
            self.doubt_answer();
        }
        if let Some(probe) = self.open.as_mut().filter(|probe| probe.sent_at < at) {
            probe.doubt(Void::Restarted);
        }
        self.past.outdate(at);
        self.forget_misses();
        self.traffic.excuse();
        self.pings.forget_misses();
        self.stored.ping_trust.give_a_try();
        self.oddities.late_answers = 0;
        self.trend.begin_run();
    }

    /// Only a later probe can show how it is, and what it says of the earlier ones is our own doing.
    pub(super) fn cut_off_probes(&mut self, reason: &str, canary: &mut Canary) {
        self.close(Some(reason.into()), canary);
        self.past.outdate(canary.now());
        self.ask_at = None;
    }
}
