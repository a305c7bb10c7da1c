//! How far a bot's pings are relied on. One that has never been answered may be costing a model turn,
//! and one that fails while probes pass costs a probe each time, so both become rare.

use serde::{Deserialize, Serialize};

use super::Bot;
use crate::base::{DAY, Instant, Shape};
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, PingState};

/// After this many tries without an answer, a ping is tried once a day.
const TRIES: u32 = 3;
/// Pings are no longer relied on once they have raised this many false alarms in a day.
const FALSE_ALARMS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PingTrust {
    /// The shape of the ping that all this holds for.
    ping: Option<Shape>,
    holds: bool,
    /// The pings that were sent since it last held, and when the latest was.
    tries: u32,
    tried_at: Instant,
    false_alarms: Vec<Instant>,
    /// Whether people have been told that these pings fail while probes pass.
    was_withdrawn: bool,
}

impl PingTrust {
    pub fn holds(&self) -> bool {
        self.holds
    }

    pub(super) fn state(&self) -> PingState {
        match self {
            Self { holds: true, .. } => PingState::Works,
            Self { was_withdrawn: true, .. } => PingState::Unreliable,
            Self { tries: ..TRIES, .. } => PingState::Untried,
            Self { .. } => PingState::Unanswered,
        }
    }

    pub(super) fn next_try(&self) -> Instant {
        if self.tries < TRIES { Instant::default() } else { self.tried_at + DAY }
    }

    pub(super) fn note_try(&mut self, now: Instant) {
        (self.tries, self.tried_at) = (TRIES.min(self.tries + 1), now);
    }

    /// Somebody may have mended the ping, so it gets one try at once.
    pub(super) fn give_a_try(&mut self) {
        self.tries = self.tries.min(TRIES - 1);
    }

    pub(super) fn grant(&mut self) {
        (self.holds, self.tries) = (true, 0);
    }

    /// The bot's model has answered a ping.
    pub(super) fn took_a_turn(&mut self, now: Instant) {
        if std::mem::take(&mut self.holds) {
            self.note_try(now);
        }
    }
}

impl Bot {
    /// What one ping has shown does not hold for another.
    pub(super) fn follow_ping(&mut self, canary: &mut Canary) {
        let way = self.settings.ping.as_ref().map(|it| it.way.text().unwrap_or_default());
        let ping = way.map(Shape::exactly);
        if self.stored.ping_trust.ping != ping {
            self.stored.ping_trust = PingTrust { ping, ..PingTrust::default() };
            self.drop_ping(canary);
            self.pings.forget_misses();
            self.pings.forget_replies();
        }
    }

    /// It has answered a probe. If it missed pings before that, and nothing has mended it since, they
    /// raised a false alarm.
    pub(super) fn weigh_pings_against_answer(&mut self, is_late: bool, canary: &mut Canary) {
        let was_false = self.pings.missed().is_some() && (is_late || self.incident().is_none());
        self.pings.forget_misses();
        if !was_false {
            return;
        }
        let (now, trust) = (canary.now(), &mut self.stored.ping_trust);
        trust.false_alarms.retain(|at| now.since(*at) < DAY);
        trust.false_alarms.push(now);
        if trust.false_alarms.len() < FALSE_ALARMS {
            return;
        }
        (trust.holds, trust.tries, trust.tried_at) = (false, TRIES, now);
        trust.false_alarms.clear();
        if !std::mem::replace(&mut trust.was_withdrawn, true) {
            let title = format!("{} misses pings, though it answers probes", self.name());
            let text = "The canary no longer relies on its pings, so it takes longer to notice if \
                        this bot turns deaf. It tries one ping a day, and after each start of the \
                        bot. `botcanary doctor` says what the ping needs.";
            canary.notice(Alert::new(AlertKind::Pings, title, text).about([self.name()]));
        }
    }
}
