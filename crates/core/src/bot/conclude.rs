//! What follows from a probe's outcome.

use std::time::Duration;

use super::answer::Replies;
use super::history::Past;
use super::misses::Miss;
use super::quota::Quota;
use super::{Bot, RightAnswer};
use crate::base::Instant;
use crate::canary::{Canary, News};
use crate::edge::{Cause, Message, Outcome, ProbeRecord, Purpose, Record, Reply};
use crate::probe::{Transcript, Void};

impl Bot {
    /// Closes the open probe if its right answer has come, and can be trusted to stay.
    pub(super) fn close_if_answered(&mut self, canary: &mut Canary) {
        let Some(probe) = &self.open else { return };
        let will_stay = !self.takes_answers_back || probe.is_deleted();
        if will_stay && probe.latency(&self.settings).is_some() {
            self.conclude(None, canary);
        }
    }

    /// Judges the open probe by its audit. A miss counts only if nothing is in doubt.
    pub fn audited(&mut self, history: Result<Vec<Message>, String>, canary: &mut Canary) {
        let (id, user) = (self.open().map(|probe| probe.id), self.settings.user);
        let mut own: Vec<_> = history.iter().flatten().filter(|it| it.author == user).collect();
        own.sort_by_key(|message| message.stamp());
        for message in own {
            self.weigh(message, self.read(message), canary);
        }
        if let Some(probe) = self.open().filter(|probe| Some(probe.id) == id) {
            self.conclude(probe.void(&history, &self.settings, canary), canary);
        }
    }

    /// Closes the open probe, and draws the consequences.
    pub(super) fn conclude(&mut self, void: Option<Void>, canary: &mut Canary) {
        // Starts that come often enough to hide anything page as a crash loop.
        let counts_as_void = void != Some(Void::Restarted);
        let Some(record) = self.close(void, canary) else { return };
        if record.outcome.is_answer() {
            self.note_answer_in_time(canary);
            self.answered(self.past.len() - 1, canary);
        } else if !canary.draws_conclusions() {
        } else if let Some(cause) = record.cause() {
            self.missed(&record, cause, canary);
        } else if counts_as_void {
            self.note_void(record.detail.as_deref().unwrap_or_default(), canary);
        }
    }

    /// Closes the open probe and records it, with no consequences.
    pub(super) fn close(&mut self, void: Option<Void>, canary: &mut Canary) -> Option<ProbeRecord> {
        let probe = self.open.take()?;
        let mut record = probe.judge(&self.settings, void);
        let shape = self.recognise(&probe, &mut record, canary);
        canary.save(Record::Probe(record.clone()));
        for request in self.requests.drain(..) {
            canary.reply(request, Reply::Probed(Box::new(record.clone())));
        }
        self.past.add(record.clone(), &probe, shape, canary.now());
        self.doubt_answer();
        if let Some(receipt) = record.receipt_ms {
            self.pings.note_hearing(probe.sent_at + Duration::from_millis(receipt));
        }
        if record.outcome != Outcome::Void {
            self.takes_answers_back = record.outcome.is_miss() && probe.was_answered();
        }
        self.answered = (probe.code.is_some() && record.outcome.is_answer()).then_some(probe);
        Some(record)
    }

    /// It has answered the probe at `index` of its history.
    pub(super) fn answered(&mut self, index: usize, canary: &mut Canary) {
        let Past { record, sent_at, .. } = &self.past[index];
        let latency = Duration::from_millis(record.latency_ms.unwrap_or_default());
        // The first answer after a start includes the start, and a late one includes a task.
        let is_typical = record.outcome == Outcome::Answered && record.purpose != Purpose::Verify;
        let is_late = record.outcome == Outcome::Late;
        self.answer =
            Some(RightAnswer { sent_at: *sent_at, at: canary.now(), latency, is_current: true });
        self.costs.has_litter = true;
        self.pings.note_hearing(canary.now());
        self.weigh_pings_against_answer(is_late, canary);
        self.said = Transcript::default();
        let stored = &mut *self.stored;
        stored.proven = Some((self.settings.user, self.settings.channel));
        stored.is_reworded = false;
        stored.refuses_probes = false;
        stored.replies = Replies::default();
        stored.quota = Quota::default();
        stored.hung_requests = None;
        // Whatever made it miss has failed its real work too, unless that failed beside passing probes.
        if !self.misses.is_empty() || stored.incident.is_some() {
            stored.failed_work.take_if(|work| !work.is_told);
            stored.recovered_at = Some(canary.now());
        }
        self.forget_misses();
        if !canary.draws_conclusions() {
            return;
        }
        self.plan.cancel_all_but(&[Purpose::Manual, Purpose::Idle, Purpose::Change]);
        self.forget_voids(canary);
        if is_typical {
            self.trend.add(latency);
        }
        self.answered_after_cure(canary);
        self.end_incident(canary);
        self.tell_if_unreliable(canary);
    }

    fn missed(&mut self, record: &ProbeRecord, cause: Cause, canary: &mut Canary) {
        let (now, failures) = (canary.now(), self.settings.failures);
        self.plan.cancel_all_but(&[]);
        self.traffic.excuse();
        if record.purpose == Purpose::Verify {
            return;
        }
        if let Some(until) = self.rests_until(canary.clock()) {
            return self.rest(until);
        }
        let is_first = self.misses.is_empty();
        if self.settings.passive
            && let Some(miss) = self.past.take_back_answer(canary)
        {
            self.misses.add(miss, failures, now);
        }
        let Some(&Past { sent_at, shape, .. }) = self.past.last() else { return };
        self.misses.add(Miss { probe: record.id, sent_at, cause, shape }, failures, now);
        if self.is_deaf() {
            self.misses.corroborate();
        }
        if is_first && self.lags() && !self.is_confirmed() {
            return;
        }

        if let Some(incident) = self.incident_mut() {
            incident.missed(sent_at, cause);
        } else {
            if is_first && self.is_proven() {
                let since = self.misses.since().unwrap_or(sent_at);
                let (service, link) =
                    (self.settings.service.clone(), self.settings.link.name.clone());
                canary.announce(News::Suspect { service, link, since });
            }
            self.past.count_last_as_dropped();
        }
        if self.is_confirmed() {
            self.confirm(canary);
        } else {
            self.plan.add(now + self.settings.retry, Purpose::Retry);
        }
    }

    /// When its last miss was judged, if a look inside could yet confirm the failure.
    pub fn fresh_miss(&self, now: Instant) -> Option<Instant> {
        let missed_at = self.misses.ended_at()?;
        let is_open = !self.is_confirmed() && self.open.is_none() && !self.lags();
        let is_fresh = self.last_miss().is_some() && now <= missed_at + self.settings.timeout;
        (is_open && is_fresh && self.is_proven()).then_some(missed_at)
    }

    /// A look inside, or its pings, have made up for the misses that are lacking.
    pub fn corroborate(&mut self, canary: &mut Canary) {
        self.misses.corroborate();
        self.plan.cancel(&[Purpose::Retry]);
        self.confirm(canary);
    }

    fn confirm(&mut self, canary: &mut Canary) {
        self.open_incident(canary);
        self.forget_voids(canary);
        self.ask_at = Some(canary.now());
    }
}
