//! One bot's stretch of trouble, from its confirmation to a right answer.

use serde::{Deserialize, Serialize};

use super::Bot;
use super::lost::Owed;
use super::traffic::Waiting;
use crate::base::{Instant, Shape, Time};
use crate::canary::{Canary, News};
use crate::edge::{Cause, Cure, Diagnosis, IncidentRecord, Phase, Record, Verdict};
use crate::page::{Spell, Trouble};

/// The most missed mentions that an incident links to.
const MOST_LINKS: usize = 25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Incident {
    pub record: IncidentRecord,
    /// When its first miss was sent.
    pub began: Instant,
    /// The first of the misses without a word since the bot last spoke, or we last restarted it.
    /// `patience` runs from it. Unlike the misses in a row, it outlasts a cut and our own restart.
    #[serde(default)]
    pub mute_since: Option<Instant>,
    /// Whether one of those misses was `silent`, as a long task would be.
    #[serde(default)]
    pub looks_busy: bool,
    /// When a person wrote the latest mention that it has answered since its first miss, unless it
    /// has let a familiar person down since.
    #[serde(default)]
    pub served: Option<Instant>,
    /// Whether an answer now would be thanks to a restart of ours.
    #[serde(default)]
    pub(super) just_restarted: bool,
    /// The canned replies that it gave before a restart.
    #[serde(default)]
    pub(super) restarted_for: Vec<Shape>,
    /// The missed mentions of people whom it has answered there before. Only these are passed on to
    /// it: an agent trusts the canary, and may be ignoring a stranger on purpose.
    #[serde(default)]
    pub(super) owed: Owed,
}

impl Incident {
    pub(super) fn new(record: IncidentRecord, began: Instant) -> Self {
        Self {
            record,
            began,
            mute_since: None,
            looks_busy: false,
            served: None,
            just_restarted: false,
            restarted_for: Vec::new(),
            owed: Owed::default(),
        }
    }

    pub(super) fn missed(&mut self, sent_at: Instant, cause: Cause) {
        self.record.misses = self.record.misses.saturating_add(1);
        self.mute_since = if cause.is_spoken() { None } else { self.mute_since.or(Some(sent_at)) };
        self.looks_busy = !cause.is_spoken() && (self.looks_busy || cause == Cause::Silent);
        self.just_restarted = false;
    }

    /// It has answered a person who wrote at `mentioned`.
    pub(super) fn serves(&mut self, mentioned: Option<Instant>) {
        self.served = mentioned.filter(|at| *at > self.began).or(self.served);
    }

    pub(super) fn link(&mut self, mention: &Waiting) {
        let links = &mut self.record.missed_mentions;
        if links.len() < MOST_LINKS && !links.contains(&mention.place) {
            links.push(mention.place);
        }
        self.owed.add(mention);
    }

    pub(super) fn enter(&mut self, phase: Phase, reason: impl Into<String>, until: Option<Time>) {
        self.record.phase = phase;
        self.record.reason = reason.into();
        self.record.until = until;
        self.record.guard = None;
        self.record.advice = None;
    }

    /// Whether a cure or a restart has changed what there is to see.
    pub fn is_treated(&self) -> bool {
        !self.record.cures.is_empty() || !self.record.restarts.is_empty()
    }

    /// The cure that has brought the bot back.
    fn cure(&self) -> Option<Cure> {
        self.record.cures.last().filter(|it| it.result == Verdict::Helped).map(|it| it.cure)
    }

    /// Whether an answer now is our doing.
    fn is_rescued(&self) -> bool {
        self.just_restarted || self.cure().is_some()
    }

    pub(super) fn end(mut self, phase: Phase, reason: &str, canary: &mut Canary) {
        let now = canary.clock().wall();
        self.enter(phase, reason, None);
        self.record.ended_at = Some(now.max(self.record.confirmed_at));
        for cure in self.record.cures.iter_mut().filter(|cure| cure.ended_at.is_none()) {
            cure.result = Verdict::Unverified;
            cure.ended_at = Some(now);
        }
        canary.end_trouble(&Trouble::Incident(self.record.id));
        canary.save(Record::Incident(self.record));
        canary.announce(News::IncidentEnded);
    }
}

impl Bot {
    /// Opens an incident for its misses, unless it has one.
    pub(super) fn open_incident(&mut self, canary: &mut Canary) {
        let (None, Some(began), Some(last)) =
            (self.incident(), self.misses.since(), self.misses.latest().last())
        else {
            return;
        };
        let record = IncidentRecord {
            id: canary.next_incident(),
            bot: self.name().clone(),
            service: self.settings.service.clone(),
            started_at: canary.clock().time_of(began),
            confirmed_at: canary.clock().wall(),
            ended_at: None,
            diagnosis: None,
            cause: last.cause,
            quote: None,
            misses: 0,
            phase: Phase::Watching,
            guard: None,
            reason: "The failure has just been confirmed.".to_owned(),
            advice: None,
            until: None,
            restarts: Vec::new(),
            missed_mentions: Vec::new(),
            cures: Vec::new(),
            post_mortem: None,
        };
        let mut incident = Incident::new(record, began);
        for miss in self.misses.latest() {
            self.past.excuse(miss.probe);
            incident.missed(miss.sent_at, miss.cause);
        }
        incident.serves(self.traffic.last_served());
        self.link_missed_mentions(&mut incident, canary.now());
        self.stored.incident = Some(Box::new(incident));
    }

    /// It has answered, which ends its incident if it has one.
    pub(super) fn end_incident(&mut self, canary: &mut Canary) {
        let (Some(spell), Some(mut incident)) = (self.spell(), self.stored.incident.take()) else {
            return;
        };
        self.link_missed_mentions(&mut incident, canary.now());
        if incident.is_rescued() {
            self.stored.ladder.missed = incident.owed.places().collect();
        }
        self.stored.lost.extend(&incident.owed);
        self.traffic.excuse();
        canary.end_spell(&spell);
        if incident.record.cause == Cause::Quota {
            canary.announce(News::QuotaBack(incident.began));
        }
        if let Some(cure) = incident.cure() {
            incident.end(Phase::Cured, &format!("It answered after {}.", cure.phrase()), canary);
        } else if incident.just_restarted && self.has_failed_since_restart() {
            let reason =
                "It answers again. It still failed after its restart, so that may not be why.";
            incident.end(Phase::Recovered, reason, canary);
        } else if incident.just_restarted {
            incident.end(Phase::Rescued, "It answered after its restart.", canary);
        } else {
            incident.end(Phase::Recovered, "It answers again.", canary);
        }
    }

    pub fn spell(&self) -> Option<Spell> {
        let Incident { record, began, .. } = self.incident()?;
        Some(Spell {
            bot: self.id.clone(),
            name: self.name().clone(),
            incident: record.id,
            began: *began,
        })
    }

    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.incident()?.record.diagnosis.as_deref()
    }

    /// Whether its incident lies with its provider.
    pub fn blames_provider(&self) -> bool {
        self.diagnosis().is_some_and(Diagnosis::blames_provider)
    }

    /// The line that shows what is wrong in its incident.
    pub fn quote(&self) -> Option<&str> {
        self.incident()?.record.quote.as_deref()
    }

    /// The trouble began at some time after the last answer, so mentions count from there.
    fn link_missed_mentions(&self, incident: &mut Incident, now: Instant) {
        let (began, timeout) = (incident.began, self.settings.timeout);
        let earlier =
            self.past.iter().rfind(|it| it.record.outcome.is_answer() && it.sent_at < began);
        let since = earlier.map_or(began, |past| past.sent_at).min(began - timeout * 2);
        for mention in self.traffic.unanswered().filter(|mention| mention.at >= since) {
            // One that was written a moment ago may yet be answered, unless a rescue lost it.
            if incident.is_rescued() || now.since(mention.at) >= timeout {
                incident.link(mention);
            }
        }
    }
}
