//! Follows a service's config: which version is on disk, and under which its bots have answered.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Service;
use super::rollback::Rollback;
use crate::base::words::list;
use crate::base::{DAY, Instant, span};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{
    Advice, Alert, AlertKind, Change, ConfigChange, ConfigLook, ConfigSight, GuardName, Purpose,
    Record, Refusal, Step, Version, Versions,
};
use crate::page::ServiceTrouble;

/// So many changes a day are probed at once, and so many are put in the history. A file that keeps
/// changing must not use up the probes that a rescue needs.
const MOST_PROBED: u32 = 20;
const MOST_RECORDED: u32 = 100;
const MOST_ANSWERED: usize = 3;
/// A slow writer has this long to finish, and an agent to load the file, before the next look.
const SECOND_LOOK: Duration = Duration::from_secs(10);
/// An agent may drop a probe that comes closer than this behind the last.
const PROBES_APART: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    pub present: Option<Present>,
    /// Oldest first.
    answered: Vec<Answered>,
    /// The latest change, and when it was made.
    pub latest: Option<(Instant, Vec<Change>)>,
    pub rollback: Option<Rollback>,
    /// When the present day of changes began, and how many it has had.
    today: (Instant, u32),
}

/// The version on disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Present {
    pub version: Version,
    pub written: Instant,
    /// When the files first differed from a version that was answered under.
    pub departed: Instant,
    /// A probe that was sent earlier says nothing of it.
    pub counts_from: Instant,
    /// Since the version that a rollback would put back.
    pub changes: Vec<Change>,
    refusal: Option<Refusal>,
    is_pending: bool,
    pub rereads: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Answered {
    version: Version,
    /// Whether the run that answered began with it. Otherwise the process may never have read it.
    from_the_start: bool,
}

impl Config {
    pub fn versions(&self) -> Versions {
        Versions {
            seen: self.present.as_ref().map(|it| it.version.clone()),
            answered: self.answered.iter().map(|it| it.version.clone()).collect(),
        }
    }

    /// Set if the present version has been answered under.
    fn answer(&self) -> Option<&Answered> {
        let present = self.present.as_ref()?;
        self.answered.iter().find(|it| it.version == present.version)
    }

    pub fn is_answered(&self) -> bool {
        self.answer().is_some()
    }

    /// Whether a run that began with the present version has answered.
    pub fn is_proven(&self) -> bool {
        self.answer().is_some_and(|it| it.from_the_start)
    }

    /// The oldest stays, since it is the one that a run is known to start with.
    fn credit(&mut self, answered: Answered) {
        self.answered.retain(|it| !answered.from_the_start && it.version != answered.version);
        self.answered.push(answered);
        if self.answered.len() > MOST_ANSWERED {
            self.answered.remove(1);
        }
    }
}

impl Service {
    pub fn config(&self) -> &Config {
        &self.stored.config
    }

    /// Whether the latest run, which may have ended, began with the version on disk.
    pub fn began_with_its_config(&self) -> bool {
        let present = self.config().present.as_ref();
        let started =
            self.stored.starts.latest().max(self.stored.exit.as_ref().map(|it| it.started));
        present.is_some_and(|it| started > Some(it.written))
    }

    /// Why its agent would not take the version on disk.
    pub fn refusal(&self) -> Option<&Refusal> {
        let is_disproved = self.config().is_proven();
        self.config().present.as_ref()?.refusal.as_ref().filter(|it| it.is_certain || !is_disproved)
    }

    /// The version on disk, if it has changed and nothing shows that it works. An answer beside it
    /// shows that only until a run that begins with it fails to answer.
    pub fn unproven_config(&self) -> Option<&Present> {
        let fails_from_its_start = self.began_with_its_config()
            && self.supervision.first_answer.is_none()
            && (self.is_failing() || self.exit().is_some());
        let is_proven = self.refusal().is_none()
            && self.config().answer().is_some_and(|it| it.from_the_start || !fails_from_its_start);
        self.config().present.as_ref().filter(|it| !is_proven && !it.changes.is_empty())
    }

    /// Takes in what the look that was `asked` for then has found.
    pub(super) fn see_config(&mut self, look: ConfigLook, asked: Instant, canary: &mut Canary) {
        let (now, since) = (canary.now(), self.supervision.config_unsettled_since.take());
        let sight = match look {
            ConfigLook::Seen(sight) => sight,
            ConfigLook::Unsettled => {
                return self.supervision.config_unsettled_since = since.or(Some(now));
            }
            ConfigLook::Unwatched if self.config().present.is_some() => {
                return self.stored.config = Config::default();
            }
            ConfigLook::Unwatched | ConfigLook::Unknown => return,
        };
        let ConfigSight { version, age, news, changes, refusal, is_pending, rereads } = sight;
        let (before, earlier) =
            (self.config().present.clone(), self.supervision.config_seen_at.replace(asked));
        // A file that has gone has no age.
        let written = (now - age)
            .max(before.as_ref().map(|it| earlier.unwrap_or(it.written)).unwrap_or_default());
        let (written, departed, mut counts_from) = match &before {
            Some(it) if it.version == version => (it.written, it.departed, it.counts_from),
            Some(it) if !self.config().is_answered() => (written, it.departed, now),
            Some(_) => (written, written, now),
            None => (written, written, written),
        };
        if before.as_ref().is_some_and(|it| it.is_pending && !is_pending && news.is_empty()) {
            counts_from = now;
            self.probe_after_config(now);
        }
        if before.as_ref().is_some_and(|it| it.refusal.is_some() && it.refusal != refusal) {
            canary.outdate_page(&self.trouble(ServiceTrouble::Config));
        }
        if !news.is_empty() {
            self.note_change(written, news, refusal.clone(), canary);
        }
        let present = Present {
            version,
            written,
            departed,
            counts_from,
            changes,
            refusal,
            is_pending,
            rereads,
        };
        if before.as_ref() != Some(&present) {
            self.supervision.config_answered_at = None;
            self.stored.config.present = Some(present);
        }
    }

    fn note_change(
        &mut self,
        at: Instant,
        changes: Vec<Change>,
        refusal: Option<Refusal>,
        canary: &mut Canary,
    ) {
        let (now, config) = (canary.now(), &mut self.stored.config);
        let (day, number) =
            Some(config.today).filter(|it| now.since(it.0) < DAY).unwrap_or((now, 0));
        (config.today, config.latest) =
            ((day, number.saturating_add(1)), Some((at, changes.clone())));
        if number < MOST_RECORDED {
            let (service, at) = (self.name().clone(), canary.clock().time_of(at));
            canary.save(Record::Config(ConfigChange { service, at, changes, refusal }));
        }
        self.probe_after_config(now);
    }

    fn probe_after_config(&mut self, now: Instant) {
        if self.config().today.1 > MOST_PROBED {
            return;
        }
        for bot in &mut self.bots {
            let last = bot.open().map(|it| it.sent_at).or(bot.past().last().map(|it| it.sent_at));
            let free = last.map(|at| at + PROBES_APART.min(bot.settings().retry));
            bot.plan_probe(free.map_or(now, |at| at.max(now)), Purpose::Change);
        }
    }

    pub(super) fn follow_config(&mut self, canary: &mut Canary) {
        self.credit_config(canary);
        let trouble = self.trouble(ServiceTrouble::Config);
        let Some(present) =
            self.config().present.as_ref().filter(|it| it.is_pending || self.refusal().is_some())
        else {
            return canary.end_trouble(&trouble);
        };
        let second_look = present.counts_from + SECOND_LOOK.min(self.gap());
        if !canary.reached(second_look) || !self.inspected_since(second_look, canary) {
            return;
        }
        // A run that has taken the file may yet prove its validator wrong.
        let may_be_wrong = self.began_with_its_config() && !self.is_failing();
        let Some(refusal) = self.refusal() else { return canary.end_trouble(&trouble) };
        // The page about a restart that it holds says all this too.
        let is_told = self.bots.iter().any(|bot| bot.is_held_by(GuardName::Config));
        if !is_told && (refusal.is_certain || !may_be_wrong) {
            let title = format!("The config of {} is broken", list(self.bot_names(), 3));
            let alert = self.refusal_alert(title, refusal, canary.now());
            canary.page(trouble, self.own_page(alert));
        }
    }

    /// Notes that the version on disk has been answered under, once each bot that can tell has
    /// answered, and a later look has shown the same version.
    fn credit_config(&mut self, canary: &mut Canary) {
        let Some(present) = &self.config().present else { return };
        let (from_the_start, known) = (self.began_with_its_config(), self.config().answer());
        let is_loaded = match &present.refusal {
            Some(refusal) => from_the_start && !refusal.is_certain,
            None => from_the_start || !present.is_pending,
        };
        if !is_loaded || known.is_some_and(|it| it.from_the_start || !from_the_start) {
            return;
        }
        let from = present.counts_from.max(self.stored.starts.latest().unwrap_or_default());
        let answer = |bot: &Bot| Some(bot.answer().filter(|it| it.sent_at >= from)?.at);
        let is_excused = |bot: &Bot| {
            !bot.can_vouch()
                || bot.pause(canary.clock()).is_some()
                || bot.failing_since().is_some_and(|since| since < present.departed)
        };
        let is_complete = self.bots.iter().all(|bot| answer(bot).is_some() || is_excused(bot));
        let Some(at) = self.bots.iter().filter_map(answer).min().filter(|_| is_complete) else {
            return;
        };
        // Newer answers must not keep the look from catching up.
        let (version, at) =
            (present.version.clone(), self.supervision.config_answered_at.unwrap_or(at));
        self.supervision.config_answered_at = Some(at);
        if self.inspected_since(at, canary) && self.supervision.config_seen_at >= Some(at) {
            self.stored.config.credit(Answered { version, from_the_start });
        }
    }

    /// What has changed since the last version that was answered under, as a sentence.
    pub fn config_change(&self, now: Instant) -> Option<String> {
        let present = self.unproven_config()?;
        let ago = span(now.since(present.written));
        Some(format!("Its config changed {ago} ago: {}.", Change::clause(&present.changes)))
    }

    /// The page about a config that its agent would refuse.
    pub fn refusal_alert(&self, title: String, refusal: &Refusal, now: Instant) -> Alert {
        let text = format!("{refusal}. {}", self.config_change(now).unwrap_or_default());
        let doing = "neither restarts nor recycles it into that config.";
        let alert = Alert::new(AlertKind::Config, title, text.trim_end());
        alert.about(self.bot_names()).needing(doing, self.config_advice())
    }

    pub fn config_advice(&self) -> Advice {
        match self.rollback_offer() {
            Some(_) => Step::Rollback.told("Roll its config back, or mend it."),
            None => Step::Elsewhere.told("Mend its config. The canary notices within a minute."),
        }
    }
}
