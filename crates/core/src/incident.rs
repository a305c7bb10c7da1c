//! One bot's stretch of trouble, from its confirmation to a right answer.

use serde::{Deserialize, Serialize};

use super::clock::Jump;
use super::context::{Context, News};
use super::pages::Trouble;
use super::shape::Shape;
use super::traffic::Waiting;
use super::{
    BotSettings, Cause, Cure, CureRecord, GuardName, IncidentRecord, MessageRef, Phase, Record,
    Time, Verdict,
};

/// The most missed mentions that an incident links to.
const MOST_LINKS: usize = 25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Incident {
    pub record: IncidentRecord,
    /// The first of the misses without a word since the bot last spoke, or we last restarted it.
    /// `patience` runs from it. Unlike the run of misses, it outlasts a cut and our own restart.
    #[serde(default)]
    pub mute_since: Option<Time>,
    /// Whether one of those misses was `silent`, as a long task would be.
    #[serde(default)]
    pub looks_busy: bool,
    /// When a person wrote the latest mention that it has answered since its first miss, unless it
    /// has let a familiar person down since.
    #[serde(default)]
    pub served: Option<Time>,
    /// Whether an answer now would be thanks to a restart of ours.
    #[serde(default)]
    pub just_restarted: bool,
    /// The canned replies that it gave before a restart.
    #[serde(default)]
    pub restarted_for: Vec<Shape>,
    /// The missed mentions of people whom it has answered there before. Only these are passed on to
    /// it: an agent trusts the canary, and may be ignoring a stranger on purpose.
    #[serde(default)]
    pub owed: Vec<MessageRef>,
    /// The clock's jumps since it opened. The record keeps what the clock said.
    #[serde(default)]
    jumped: Jump,
}

impl Incident {
    pub fn open(bot: &BotSettings, first_miss: Time, cause: Cause, cx: &mut Context) -> Self {
        let record = IncidentRecord {
            id: cx.last_incident.advance(),
            bot: bot.name.clone(),
            service: bot.service.clone(),
            started_at: first_miss,
            confirmed_at: cx.now,
            ended_at: None,
            cause,
            quote: None,
            misses: 0,
            phase: Phase::Watching,
            guard: None,
            reason: "It is checking whether a restart is safe.".to_owned(),
            advice: None,
            until: None,
            restarts: Vec::new(),
            missed_mentions: Vec::new(),
            cures: Vec::new(),
            post_mortem: None,
        };
        Self {
            record,
            mute_since: None,
            looks_busy: false,
            served: None,
            just_restarted: false,
            restarted_for: Vec::new(),
            owed: Vec::new(),
            jumped: Jump::default(),
        }
    }

    /// Its first miss, for comparing with the times that move with the clock.
    pub fn began(&self) -> Time {
        self.jumped.moved(self.record.started_at)
    }

    pub fn missed(&mut self, sent_at: Time, cause: Cause) {
        self.record.misses = self.record.misses.saturating_add(1);
        self.mute_since = if cause.is_spoken() { None } else { self.mute_since.or(Some(sent_at)) };
        self.looks_busy = !cause.is_spoken() && (self.looks_busy || cause == Cause::Silent);
        self.just_restarted = false;
    }

    /// It has answered a person who wrote at `mentioned`.
    pub fn serves(&mut self, mentioned: Option<Time>) {
        self.served = mentioned.filter(|at| *at > self.began()).or(self.served);
    }

    /// What spoke for the old process does not speak for the new one.
    pub fn restarted(&mut self, grace_ends: Time) {
        self.enter(Phase::Verifying, "Restarted. Waiting for it to answer.", Some(grace_ends));
        (self.mute_since, self.looks_busy, self.served) = (None, false, None);
        self.just_restarted = true;
    }

    /// Some frameworks name the cause once and then only say that something went wrong, so a vague
    /// error replaces no specific one.
    pub fn explain(&mut self, cause: Cause, quote: Option<&str>) {
        let specific = self.record.cause.is_error();
        if !(cause == Cause::Other && specific && self.record.quote.is_some()) {
            self.record.cause = cause;
            self.record.quote = quote.map(str::to_owned);
        }
    }

    pub fn link(&mut self, mention: &Waiting) {
        let add = |links: &mut Vec<MessageRef>| {
            if links.len() < MOST_LINKS && !links.contains(&mention.place) {
                links.push(mention.place);
            }
        };
        add(&mut self.record.missed_mentions);
        if mention.familiar {
            add(&mut self.owed);
        }
    }

    pub fn enter(&mut self, phase: Phase, reason: impl Into<String>, until: Option<Time>) {
        let record = &mut self.record;
        (record.phase, record.guard, record.reason, record.until) =
            (phase, None, reason.into(), until);
        record.advice = None;
    }

    pub fn hold(&mut self, guard: GuardName, reason: impl Into<String>, until: Option<Time>) {
        self.enter(Phase::Held, reason, until);
        self.record.guard = Some(guard);
    }

    /// Brings the record of the latest cure up to date.
    pub fn update_cure(&mut self, cure: &CureRecord) {
        self.record.cures.last_mut().into_iter().for_each(|last| last.clone_from(cure));
    }

    /// The cure that has brought the bot back.
    fn cure(&self) -> Option<Cure> {
        self.record.cures.last().filter(|it| it.result == Verdict::Helped).map(|it| it.cure)
    }

    /// Whether an answer now is our doing.
    pub fn is_rescued(&self) -> bool {
        self.just_restarted || self.cure().is_some()
    }

    pub fn is_held_by(&self, guard: GuardName) -> bool {
        self.record.guard == Some(guard)
    }

    pub fn answered(self, cx: &mut Context) {
        if self.record.cause == Cause::Quota {
            cx.news.push(News::QuotaBack(self.began()));
        }
        if let Some(cure) = self.cure() {
            self.end(Phase::Cured, &format!("It answered after {}.", cure.phrase()), cx);
        } else if self.just_restarted {
            self.end(Phase::Rescued, "It answered after its restart.", cx);
        } else {
            self.end(Phase::Recovered, "It answers again.", cx);
        }
    }

    pub fn dropped(self, cx: &mut Context) {
        self.end(Phase::Dropped, "The bot is no longer watched.", cx);
    }

    fn end(mut self, phase: Phase, reason: &str, cx: &mut Context) {
        self.enter(phase, reason, None);
        self.record.ended_at = Some(cx.now.max(self.record.confirmed_at));
        for cure in self.record.cures.iter_mut().filter(|cure| cure.ended_at.is_none()) {
            (cure.result, cure.ended_at) = (Verdict::Unverified, Some(cx.now));
        }
        cx.settle(&Trouble::Incident(self.record.id));
        cx.save(Record::Incident(self.record));
        cx.news.push(News::IncidentEnded);
    }

    pub fn shift(&mut self, jump: Jump) {
        let record = &mut self.record;
        self.jumped = self.jumped.then(jump);
        jump.carry(record.until.iter_mut().chain(&mut self.mute_since).chain(&mut self.served));
    }
}
