//! When a bot's quota should be back. After that, the error may be all that is left of it.

use std::time::Duration;

use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::base::{Shape, Time, push_bounded};
use crate::probe::reset_time;

const MOST_TEXTS: usize = 4;
/// A limit on the rate names a shorter wait than this each time, and lasts for as long as it is met.
const SHORTEST_WAIT: Duration = Duration::from_mins(5);

/// What is known since its last answer. A provider resets a limit by the wall clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quota {
    /// The texts that have named a time. "In 35 min" counts from the first time that it is said.
    texts: Vec<Shape>,
    named: Option<Time>,
    /// When a bot that ran out with it was served again.
    sibling_served: Option<Time>,
    /// Whether a restart has left the error in place, which shows it to be real.
    outlasted_restart: bool,
}

impl Quota {
    /// When it should be back, unless the error has proved real.
    pub fn due(&self) -> Option<Time> {
        if self.outlasted_restart {
            None
        } else {
            self.named.into_iter().chain(self.sibling_served).min()
        }
    }

    /// When the limit is said to end.
    pub fn named(&self) -> Option<Time> {
        self.named
    }

    /// The bot said `text` of its quota, at `said`.
    pub(super) fn note(&mut self, text: &str, said: Time, zone: Tz) {
        let exact = Shape::exactly(text);
        if !self.texts.contains(&exact)
            && let Some(end) = reset_time(text, said, zone)
            && (end <= said || end.since(said) >= SHORTEST_WAIT)
        {
            self.named = Some(end);
            push_bounded(&mut self.texts, exact, MOST_TEXTS);
        }
    }

    /// Its records may name the time.
    pub(super) fn resets_at(&mut self, time: Option<Time>) {
        self.named = time.or(self.named);
    }

    /// What was due before a restart has now been tried.
    pub(super) fn restarted(&mut self, now: Time) {
        self.outlasted_restart |= self.due().is_some_and(|due| due <= now);
    }

    pub(super) fn is_really_out(&self) -> bool {
        self.outlasted_restart
    }

    /// Returns whether that is news.
    pub(super) fn sibling_served(&mut self, now: Time) -> bool {
        let is_news = self.sibling_served.is_none();
        self.sibling_served.get_or_insert(now);
        is_news
    }
}
