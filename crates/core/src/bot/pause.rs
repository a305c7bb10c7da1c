//! Pauses and maintenance windows: the times at which a bot is left alone.

use serde::{Deserialize, Serialize};

use super::{Bot, BotMemory};
use crate::link::Jump;
use crate::{GuardName, Phase, Purpose, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pause {
    from: Time,
    until: Time,
    by: String,
}

/// Whom a command was for. A bot has a pause of each kind, so that a deploy's `pause --all` and
/// `resume --all` leave alone one that was parked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Named,
    All,
}

impl BotMemory {
    fn pauses(&self) -> impl Iterator<Item = &Pause> {
        self.pause.iter().chain(&self.pause_of_all)
    }

    pub(super) fn shift_pauses(&mut self, jump: Jump) {
        let pauses = self.pause.iter_mut().chain(&mut self.pause_of_all);
        jump.carry(pauses.flat_map(|pause| [&mut pause.from, &mut pause.until]));
    }
}

impl Bot {
    /// Whether a person's pause lasts beyond `time`.
    pub fn is_paused_beyond(&self, time: Time) -> bool {
        self.memory.pauses().any(|pause| pause.until > time)
    }

    /// If it is paused at `time`: until when, and why.
    pub fn pause(&self, time: Time) -> Option<(Time, String)> {
        let pause = self.memory.pauses().filter(|pause| (pause.from..pause.until).contains(&time));
        let by_hand = pause.map(|pause| (pause.until, format!("paused by {}", pause.by)));
        let windows = self.settings.maintenance.iter().filter_map(|window| window.open_until(time));
        by_hand.chain(windows.map(|until| (until, "in a maintenance window".to_owned()))).max()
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

    /// A person pauses it. A running pause of the same kind goes on without a gap, to the new end.
    pub fn begin_pause(&mut self, scope: Scope, by: &str, now: Time, until: Time) {
        let pause = match scope {
            Scope::Named => &mut self.memory.pause,
            Scope::All => &mut self.memory.pause_of_all,
        };
        let from = pause.as_ref().filter(|it| it.until >= now).map_or(now, |it| it.from);
        *pause = Some(Pause { from, until, by: by.to_owned() });
        let until = self.memory.pauses().map(|pause| pause.until).fold(until, Time::max);
        self.plan
            .extra
            .take_if(|(_, purpose)| matches!(purpose, Purpose::Deadline | Purpose::Recheck));
        let reason = format!("{} is paused by {by}.", self.name());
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

    /// Its name ends both kinds of pause. Returns whether one was ended.
    pub fn end_pause(&mut self, scope: Scope, now: Time) -> bool {
        let memory = &mut *self.memory;
        let named = memory.pause.iter_mut().filter(|_| scope == Scope::Named);
        let running = named.chain(&mut memory.pause_of_all).filter(|pause| pause.until > now);
        running.map(|pause| pause.until = now).count() > 0
    }
}
