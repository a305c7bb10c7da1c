//! Pauses and maintenance windows: the times at which a bot is left alone.

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::core::{GuardName, Phase, Purpose, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pause {
    pub from: Time,
    pub until: Time,
    by: String,
}

impl Bot {
    /// If it is paused at `time`: until when, and why.
    pub fn pause(&self, time: Time) -> Option<(Time, String)> {
        let pause =
            self.memory.pause.iter().filter(|pause| (pause.from..pause.until).contains(&time));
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

    /// A person pauses it. A pause that is running goes on without a gap, to the new end.
    pub fn begin_pause(&mut self, by: &str, now: Time, until: Time) {
        let running = self.memory.pause.as_ref().filter(|pause| pause.until >= now);
        let from = running.map_or(now, |pause| pause.from);
        self.memory.pause = Some(Pause { from, until, by: by.to_owned() });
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

    /// Returns whether a person's pause was running.
    pub fn end_pause(&mut self, now: Time) -> bool {
        let running = self.memory.pause.as_mut().filter(|pause| pause.until > now);
        running.map(|pause| pause.until = now).is_some()
    }
}
