//! What follows from a probe's outcome.

use std::time::Duration;

use super::{Bot, Miss, RESTARTED, RightAnswer};
use crate::context::{Context, News};
use crate::incident::Incident;
use crate::pages::Trouble;
use crate::probe::Probe;
use crate::words::count;
use crate::{
    Alert, AlertKind, Cause, DAY, Message, Outcome, ProbeRecord, Purpose, Record, Reply, Step,
    Time, span,
};

impl Bot {
    /// Closes the open probe if its right answer has come.
    pub fn close_if_answered(&mut self, cx: &mut Context) {
        let Some(probe) = &self.open else { return };
        if probe.latency(&self.settings).is_some()
            && (!self.takes_answers_back || probe.is_deleted())
        {
            self.conclude(None, cx);
        }
    }

    /// Judges the open probe by the channel's history. A miss counts only if nothing is in doubt.
    pub fn audited(&mut self, history: Result<Vec<Message>, String>, cx: &mut Context) {
        let Some((posted, _)) = self.open.as_ref().and_then(|probe| probe.posted()) else { return };
        let mut messages = history.iter().flatten().collect::<Vec<_>>();
        messages.sort_by_key(|message| message.id);
        let (id, user) = (self.open.as_ref().map(|probe| probe.id), self.settings.user);
        for message in messages.iter().filter(|message| message.author == user) {
            self.weigh(message, self.read(message), cx);
        }
        let Some(probe) = self.open.as_ref().filter(|probe| Some(probe.id) == id) else { return };

        let void = if let Some(doubt) = &probe.doubt {
            Some(doubt.clone())
        } else if let Some(loss) = cx.link.loss() {
            Some(format!("the canary had lost Discord: {}", loss.reason))
        } else if let Err(reason) = &history {
            Some(reason.clone())
        } else if !probe.was_echoed() {
            Some(
                "the probe never came back over the gateway, so the bot may not have got it".into(),
            )
        } else if !messages.iter().any(|message| message.id == posted) {
            let cure = "it was deleted, or the canary lacks Read Message History";
            Some(format!("the probe is not in the channel's history: {cure}"))
        } else {
            None
        };
        self.conclude(void, cx);
    }

    /// Closes the open probe, and draws the consequences.
    pub fn conclude(&mut self, void: Option<String>, cx: &mut Context) {
        let Some(record) = self.close(void, cx) else { return };
        match record.cause() {
            None if record.outcome.is_answer() => {
                self.lag.answered_in_time(&self.settings, cx);
                self.answered(&record, cx);
            }
            _ if !cx.draws_conclusions() => {}
            // Starts that come often enough to hide anything page as a crash loop.
            None if record.detail.as_deref() == Some(RESTARTED) => {}
            None => {
                let wait = self.voids.add(&self.settings, &record, cx);
                if let Some(wait) = wait.filter(|_| !self.is_confirmed()) {
                    self.plan.add(cx.now + wait, Purpose::Retry);
                }
            }
            Some(cause) => self.missed(&record, cause, cx),
        }
    }

    /// Records a probe that could not go out. The alert about the link covers it.
    pub fn withhold(&mut self, purpose: Purpose, reason: String, cx: &mut Context) {
        let probe = Probe::new(cx.last_probe.advance(), purpose, self.settings.channel, cx.now);
        self.open = Some(Box::new(probe));
        self.plan.pass(&self.settings, purpose, cx.now);
        self.close(Some(reason), cx);
    }

    /// Closes the open probe and records it, with no consequences.
    pub fn close(&mut self, void: Option<String>, cx: &mut Context) -> Option<ProbeRecord> {
        let probe = self.open.take()?;
        let mut record = probe.judge(&self.settings, void);
        let shape = self.recognise(&probe, &mut record, cx);
        cx.save(Record::Probe(record.clone()));
        for request in self.requests.drain(..) {
            cx.reply(request, Reply::Probed(Box::new(record.clone())));
        }
        self.past.add(record.clone(), probe.code, shape, cx.now);
        self.doubt_answer();
        if record.outcome != Outcome::Void {
            self.takes_answers_back = record.outcome.is_miss() && probe.was_answered;
        }
        self.answered = Some(probe).filter(|it| it.code.is_some() && record.outcome.is_answer());
        Some(record)
    }

    pub(super) fn answered(&mut self, record: &ProbeRecord, cx: &mut Context) {
        let latency = Duration::from_millis(record.latency_ms.unwrap_or_default());
        self.answer =
            Some(RightAnswer { sent_at: record.sent_at, at: cx.now, latency, current: true });
        self.answers_kept = self.answers_kept.saturating_add(1);
        self.memory.proven = Some((self.settings.user, self.settings.channel));
        self.memory.is_reworded = false;
        (self.memory.replies, self.memory.quota, self.said) = Default::default();
        self.forget_misses();
        if !cx.draws_conclusions() {
            return;
        }
        self.plan.extra.take_if(|(_, purpose)| !matches!(purpose, Purpose::Manual | Purpose::Idle));
        self.voids.forget(&self.settings, cx);
        // The first answer after a start includes the start, and a late one includes a task.
        if record.outcome == Outcome::Answered && record.purpose != Purpose::Verify {
            self.trend.add(latency);
        }
        self.answered_after_cure(cx);
        if let Some(mut incident) = self.memory.incident.take() {
            self.link_missed_mentions(&mut incident, cx.now);
            if incident.is_rescued() {
                self.memory.ladder.missed.clone_from(&incident.owed);
            }
            self.traffic.excuse();
            self.memory.flap.recovered(&incident, cx.now);
            incident.answered(cx);
        }
        if self.memory.called_unreliable.is_none_or(|at| cx.now.since(at) >= DAY)
            && let Some(alert) = self.past.unreliability(&self.settings)
        {
            cx.alert(alert);
            self.memory.called_unreliable = Some(cx.now);
        }
        self.warn_if_wedged(record.sent_at, cx);
    }

    fn missed(&mut self, record: &ProbeRecord, cause: Cause, cx: &mut Context) {
        self.plan.extra = None;
        self.traffic.excuse();
        if record.purpose == Purpose::Verify {
            return;
        }
        if let Some(until) = self.rests_until(cx.now) {
            return self.rest(until);
        }
        let is_first = self.run.is_empty();
        if self.settings.passive
            && let Some(miss) = self.past.take_back_answer(cx)
        {
            self.run.add(miss, self.settings.failures, cx.now);
        }
        let shape = self.last().and_then(|past| past.shape);
        let miss = Miss { probe: record.id, sent_at: record.sent_at, cause, shape };
        self.run.add(miss, self.settings.failures, cx.now);
        let since = self.run.since().unwrap_or(miss.sent_at);
        if is_first && self.lag.explains_a_miss() && !self.is_confirmed() {
            return;
        }

        if let Some(incident) = self.incident_mut() {
            incident.missed(miss.sent_at, cause);
            incident.explain(cause, record.detail.as_deref());
        } else {
            if is_first && self.is_proven() {
                cx.news.push(News::Suspect { service: self.settings.service.clone(), since });
            }
            self.past.set_excused(record.id, self.past.has_started_since_answer());
        }
        if self.is_confirmed() {
            self.confirm(cx);
        } else {
            self.plan.add(cx.now + self.settings.retry, Purpose::Retry);
        }
    }

    /// When its last miss was judged, if a look inside could yet confirm the failure.
    pub fn fresh_mute_miss(&self, now: Time) -> Option<Time> {
        let is_open = !self.is_confirmed() && self.open.is_none() && !self.lag.explains_a_miss();
        let is_last = self.last().is_some_and(|last| last.record.outcome.is_miss());
        let missed_at = self.run.mute_at().filter(|_| is_open && is_last && self.is_proven())?;
        (now <= missed_at + self.settings.timeout).then_some(missed_at)
    }

    /// A look inside has made up for the misses that are lacking.
    pub fn corroborate(&mut self, cx: &mut Context) {
        self.run.corroborate();
        self.plan.extra.take_if(|(_, purpose)| *purpose == Purpose::Retry);
        self.confirm(cx);
    }

    fn confirm(&mut self, cx: &mut Context) {
        if let (None, Some(since), Some(last)) =
            (self.incident(), self.run.since(), self.run.latest().last())
        {
            self.open_incident(since, last.cause, cx);
        }
        self.voids.forget(&self.settings, cx);
        self.ask_at = Some(cx.now);
    }

    fn open_incident(&mut self, since: Time, cause: Cause, cx: &mut Context) {
        let mut incident = Incident::open(&self.settings, since, cause, cx);
        for miss in self.run.latest() {
            self.past.set_excused(miss.probe, true);
            let past = self.past.iter().find(|past| past.record.id == miss.probe);
            incident.missed(miss.sent_at, miss.cause);
            incident.explain(miss.cause, past.and_then(|past| past.record.detail.as_deref()));
        }
        incident.serves(self.traffic.last_served);
        self.link_missed_mentions(&mut incident, cx.now);
        self.memory.incident = Some(Box::new(incident));
    }

    /// The trouble began at some time after the last answer, so mentions count from there.
    fn link_missed_mentions(&self, incident: &mut Incident, now: Time) {
        let began = incident.began();
        let earlier =
            self.past.iter().rfind(|past| past.record.outcome.is_answer() && past.sent_at < began);
        let since =
            earlier.map_or(began, |past| past.sent_at).min(began - self.settings.timeout * 2);
        // One that was written a moment ago may yet be answered, unless a rescue lost it.
        let is_rescued = incident.is_rescued();
        let lost = |at: Time| is_rescued || now.since(at) >= self.settings.timeout;
        let missed =
            self.traffic.unanswered().filter(|mention| mention.at >= since && lost(mention.at));
        for mention in missed {
            incident.link(mention);
        }
    }

    /// `passed`: when the latest probe was sent, which the bot answered.
    pub(super) fn warn_if_wedged(&mut self, passed: Time, cx: &mut Context) {
        let Some(run) = self.traffic.wedge(self.settings.failures) else { return };
        let Some(first) = run.first().filter(|first| first.at <= passed && !self.settings.passive)
        else {
            return;
        };
        let text = format!(
            "It answers probes, but {} in a row there got nothing within {}.",
            count(run.len(), "mention"),
            span(self.settings.timeout),
        );
        let title = format!("{} is stuck in one channel", self.name());
        let mut alert = Alert::new(AlertKind::Wedged, title, text).about([self.name()]).needing(
            "restarts nothing, since its other conversations work.",
            Step::Elsewhere.told("Reset its conversation in that channel."),
        );
        alert.channel = Some(first.place.channel);
        alert.links = run.iter().map(|mention| mention.place).collect();
        let (user, channel) = (self.settings.user, first.place.channel);
        cx.call(
            Some(Trouble::Conversation(user, channel)),
            alert.page(format!("{user} {channel}")),
        );
        self.traffic.mark_wedged(first.place.channel);
    }
}
