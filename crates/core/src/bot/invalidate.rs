//! When what was seen of a bot stops being evidence: after a cut, a sleep, a new start or a pause.

use super::lag::Lag;
use super::{Bot, RESTARTED, Run};
use crate::context::Context;
use crate::pages::Trouble;
use crate::shape::Shape;
use crate::{Alert, AlertKind, BotSettings, GuardName, Phase, Purpose, Step, Time};

impl Bot {
    /// If the open probe misses, it is void for this reason.
    fn doubt_probe(&mut self, reason: &str) {
        if let Some(probe) = &mut self.open {
            probe.doubt.get_or_insert_with(|| reason.to_owned());
        }
    }

    /// Its latest answer no longer shows green.
    pub fn doubt_answer(&mut self) {
        if let Some(answer) = &mut self.answer {
            answer.current = false;
        }
    }

    /// The misses so far are no evidence any more.
    pub fn forget_misses(&mut self) {
        (self.run, self.memory.run) = (Run::default(), Run::default());
        self.ask_at = None;
        self.plan
            .extra
            .take_if(|(_, purpose)| matches!(purpose, Purpose::Retry | Purpose::Deadline));
    }

    /// The canary was cut off or asleep. It looks again at `recheck`: outages are when bots get stuck.
    pub fn interrupt(&mut self, reason: &str, recheck: Option<Time>) {
        let failing = self.failing_since().is_some();
        self.doubt_probe(reason);
        self.forget_misses();
        self.traffic.excuse();
        match recheck {
            Some(at) if failing => self.plan.add(at, Purpose::Recheck),
            Some(at) => self.plan.add_sparingly(&self.settings, at, Purpose::Recheck),
            None => {}
        }
        if let Some(incident) = self.incident_mut().filter(|it| it.record.until.is_some())
            && incident.record.phase == Phase::Held
        {
            let text = "The canary could not see for a while, so it confirms the failure anew.";
            incident.enter(Phase::Watching, text, None);
        }
    }

    /// A passive bot's failure cannot be confirmed anew until people mention it, so a wait that a
    /// cut has ended would otherwise be the last that anybody hears of it.
    pub fn page_if_stranded(&self, cx: &mut Context) {
        let waiting = self.incident().map(|incident| &incident.record).filter(|it| {
            it.phase == Phase::Watching || it.phase == Phase::Held && it.until.is_some()
        });
        if let Some(record) =
            waiting.filter(|_| self.settings.passive && self.pause(cx.now).is_none())
        {
            let title = format!("{} was failing, and the canary lost sight of it", self.name());
            let text = "It gets no probes, so only people's mentions can show how it is.";
            let mut alert = Alert::new(AlertKind::Voids, title, text).about([self.name()]).needing(
                "does not restart it until it lets somebody down again.",
                Step::Restart.told("Mention it, and restart it if it does not answer."),
            );
            alert.incident = Some(record.id);
            cx.page(Trouble::Incident(record.id), alert.page(self.name()));
        }
    }

    /// The canary has restarted it. What it says again afterwards, a restart does not mend.
    pub fn restarted(&mut self, now: Time, grace_ends: Time) {
        let memory = &mut *self.memory;
        memory.quota.restarted(now);
        if let Some(incident) = &mut memory.incident {
            incident.restarted(grace_ends);
            incident.restarted_for = memory.replies.shapes().collect();
        }
    }

    /// Its service started anew at `at`, so nothing from before says how it is now.
    pub fn start_anew(&mut self, at: Time) {
        if self.answer.is_some_and(|answer| answer.sent_at <= at) {
            self.doubt_answer();
        }
        if self.open.as_ref().is_some_and(|probe| probe.sent_at < at) {
            self.doubt_probe(RESTARTED);
        }
        self.past.outdate(at);
        self.forget_misses();
        self.traffic.excuse();
        self.lag = Lag::default();
        self.trend.begin_run();
    }

    /// A cure is about to end its turns. Only a later probe can verify that, and what it says of
    /// the earlier ones is our own doing.
    pub fn cut_off_probes(&mut self, cx: &mut Context) {
        self.close(Some("a cure was tried while it waited".to_owned()), cx);
        self.past.outdate(cx.now);
        self.ask_at = None;
    }

    /// Its answers to one text do not show that it would hear another.
    pub fn follow_text(&mut self, settings: &BotSettings, cx: &mut Context) {
        let text = Shape::exactly(&settings.message);
        if self.memory.text == Some(text) || settings.passive {
            return;
        }
        if self.memory.text.replace(text).is_some() && self.memory.proven.is_some() {
            self.memory.is_reworded = true;
            self.close(Some("its probe's text changed while it waited".to_owned()), cx);
            self.past.outdate(cx.now);
            self.doubt_answer();
            self.forget_misses();
            if cx.draws_conclusions() {
                self.plan.add(cx.now + settings.retry, Purpose::Recheck);
            }
        }
    }

    /// Until when it is left alone. In an incident probes go on, to see it recover.
    pub fn rests_until(&self, now: Time) -> Option<Time> {
        self.pause(now).filter(|_| self.incident().is_none()).map(|(until, _)| until)
    }

    /// Forgets what was seen before a pause, and looks again when it ends.
    pub fn rest(&mut self, until: Time) {
        self.forget_misses();
        self.doubt_answer();
        self.plan.extra = Some((until, Purpose::Recheck));
    }

    /// Its pause has begun, or has a new end.
    pub fn heed_pause(&mut self, now: Time) {
        let Some((until, why)) = self.pause(now) else { return };
        self.plan
            .extra
            .take_if(|(_, purpose)| matches!(purpose, Purpose::Deadline | Purpose::Recheck));
        let reason = format!("{} is {why}.", self.name());
        match &mut self.memory.incident {
            Some(incident) if matches!(incident.record.phase, Phase::Held | Phase::Watching) => {
                incident.hold(GuardName::Paused, reason, Some(until));
                self.await_new_miss(until);
            }
            None if self.requests.is_empty() => self.rest(until),
            // A restart that is under way, or a probe that a person waits for, runs to its end.
            Some(_) | None => {}
        }
    }
}
