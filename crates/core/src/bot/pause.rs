//! Pauses and maintenance windows: the times at which a bot is left alone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::base::{Clock, HOUR, Instant, Time};
use crate::edge::{BotSettings, GuardName, Hold, Phase, Purpose};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pause {
    pub from: Instant,
    /// People are told this time of day, so a sleep of the machine does not move it.
    pub until: Time,
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Pause {
    fn why(&self) -> String {
        match &self.reason {
            Some(reason) => format!("paused by {}: {reason}", self.by),
            None => format!("paused by {}", self.by),
        }
    }
}

/// A bot has one pause for each way in which it can be named, so that a deploy which pauses and
/// resumes a group leaves alone a bot that was parked. Any of them may have ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pauses {
    /// The pause by the bot's own name.
    pause: Option<Pause>,
    pause_of_all: Option<Pause>,
    /// The key is the group or the pattern.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pauses_of_several: BTreeMap<String, Pause>,
}

impl Pauses {
    fn iter(&self) -> impl Iterator<Item = &Pause> {
        self.pause.iter().chain(&self.pause_of_all).chain(self.pauses_of_several.values())
    }

    fn iter_mut(&mut self) -> impl Iterator<Item = &mut Pause> {
        let of_several = self.pauses_of_several.values_mut();
        self.pause.iter_mut().chain(&mut self.pause_of_all).chain(of_several)
    }

    fn get_mut(&mut self, hold: &Hold) -> Option<&mut Pause> {
        match hold {
            Hold::Name => self.pause.as_mut(),
            Hold::All => self.pause_of_all.as_mut(),
            Hold::Several(word) => self.pauses_of_several.get_mut(word),
            Hold::Maintenance => None,
        }
    }

    /// When the last that a person asked for ends.
    pub fn end_of_all(&self) -> Option<Time> {
        self.iter().map(|pause| pause.until).max()
    }

    /// If `bot` is paused at `clock`: until when, and why.
    fn at(&self, bot: &BotSettings, clock: Clock) -> Option<(Time, String)> {
        let running = self.iter().filter(|it| it.from <= clock.now && clock.wall() < it.until);
        let by_hand = running.map(|pause| (pause.until, pause.why()));
        let windows = bot.maintenance.iter().filter_map(|window| window.open_until(clock.wall()));
        by_hand.chain(windows.map(|until| (until, "in a maintenance window".to_owned()))).max()
    }

    /// What keeps `bot` paused for longest, if it is paused.
    pub fn hold(&self, bot: &BotSettings, clock: Clock) -> Option<Hold> {
        let (until, _) = self.at(bot, clock)?;
        let lasts = |pause: &Pause| pause.until == until;
        if self.pause.as_ref().is_some_and(lasts) {
            return Some(Hold::Name);
        }
        if self.pause_of_all.as_ref().is_some_and(lasts) {
            return Some(Hold::All);
        }
        match self.pauses_of_several.iter().find(|(_, pause)| lasts(pause)) {
            Some((word, _)) => Some(Hold::Several(word.clone())),
            None => Some(Hold::Maintenance),
        }
    }

    /// A running pause of the same `hold` goes on without a gap, to the new end. If that is sooner,
    /// it takes `may_shorten`. Returns whether it was shortened.
    fn begin(&mut self, hold: &Hold, mut pause: Pause, may_shorten: bool, now: Time) -> bool {
        // A pause that has just ended still excuses a start that the canary sees late.
        self.pauses_of_several.retain(|_, old| old.until + HOUR > now);
        let mut is_shortened = false;
        if let Some(old) = self.get_mut(hold).filter(|old| old.until >= now) {
            is_shortened = pause.until < old.until;
            if is_shortened && !may_shorten {
                return false;
            }
            pause.from = old.from;
            pause.reason = pause.reason.or(old.reason.take());
        }
        match hold {
            Hold::Name => self.pause = Some(pause),
            Hold::All => self.pause_of_all = Some(pause),
            Hold::Several(word) => drop(self.pauses_of_several.insert(word.clone(), pause)),
            Hold::Maintenance => {}
        }
        is_shortened
    }

    /// A bot's name ends all its pauses, and anything else only its own. Returns whether one ended.
    fn end(&mut self, hold: &Hold, now: Time) -> bool {
        let meant = match hold {
            Hold::Name => Vec::from_iter(self.iter_mut()),
            _ => Vec::from_iter(self.get_mut(hold)),
        };
        let mut has_ended_one = false;
        for pause in meant.into_iter().filter(|pause| pause.until > now) {
            pause.until = now;
            has_ended_one = true;
        }
        has_ended_one
    }
}

impl Bot {
    /// If it is paused at `clock`: until when, and why.
    pub fn pause(&self, clock: Clock) -> Option<(Instant, String)> {
        self.stored
            .pauses
            .at(&self.settings, clock)
            .map(|(until, why)| (clock.instant_of(until), why))
    }

    /// Whether nothing is expected of it by the clock: it is paused, or known to be failing.
    pub fn is_excused(&self, clock: Clock) -> bool {
        self.pause(clock).is_some() || self.incident().is_some()
    }

    /// Until when it gets no probes. In an incident they go on, to see it recover.
    pub fn rests_until(&self, clock: Clock) -> Option<Instant> {
        if self.incident().is_some() { None } else { Some(self.pause(clock)?.0) }
    }

    /// Returns whether that has shortened an earlier pause.
    pub fn begin_pause(
        &mut self,
        hold: &Hold,
        pause: Pause,
        may_shorten: bool,
        clock: Clock,
    ) -> bool {
        let is_shortened = self.stored.pauses.begin(hold, pause, may_shorten, clock.wall());
        self.heed_pause(clock);
        is_shortened
    }

    /// The wall clock has been set ahead by `millis`. That is no time passed, so it ends no pause.
    pub fn move_pauses(&mut self, millis: i64) {
        for pause in self.stored.pauses.iter_mut() {
            pause.until = Time::from_millis(pause.until.millis().saturating_add(millis));
        }
    }

    /// Returns whether it had such a pause.
    pub fn end_pause(&mut self, hold: &Hold, clock: Clock) -> bool {
        self.stored.pauses.end(hold, clock.wall())
    }

    /// A pause in its service has ended, or ends sooner. `is_own`: it was this bot's.
    pub fn pause_was_cut(&mut self, is_own: bool, clock: Clock) {
        if self.pause(clock).is_some() {
            self.heed_pause(clock);
        } else if self.is_held_by(GuardName::Paused) {
            self.watch("The pause was ended. The next miss decides.", None);
            self.await_new_miss(clock.now);
        } else if is_own {
            self.plan.add(clock.now, Purpose::Recheck);
        }
    }

    /// Forgets what was seen before a pause, and looks again when it ends.
    pub(super) fn rest(&mut self, until: Instant) {
        self.forget_misses();
        self.doubt_answer();
        self.plan.replace(until, Purpose::Recheck);
    }

    fn heed_pause(&mut self, clock: Clock) {
        let Some((until, why)) = self.pause(clock) else { return };
        self.plan.cancel(&[Purpose::Deadline, Purpose::Recheck]);
        match self.incident().map(|incident| incident.record.phase) {
            Some(Phase::Held | Phase::Watching) => {
                let reason = format!("{} is {why}.", self.name());
                self.hold(GuardName::Paused, &reason, Some(clock.time_of(until)), None);
                self.await_new_miss(until);
            }
            None if self.requests.is_empty() => self.rest(until),
            // A restart that is under way, or a probe that a person waits for, runs to its end.
            Some(_) | None => {}
        }
    }
}
