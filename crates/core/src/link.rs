//! How far the canary can trust its own eyes: the gateway, its clocks, and other canaries.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{BotSettings, Now, Time};

/// The longest gap in the canary's attention that spoils no probe.
pub(crate) const BLINK: Duration = Duration::from_secs(5);

/// The clocks are not read at the same instant, so they may disagree by this much.
const CLOCK_NOISE: Duration = Duration::from_secs(1);

impl BotSettings {
    /// The longest resume, or delay of a timer, after which a miss by this bot still counts.
    pub(crate) fn tolerance(&self) -> Duration {
        BLINK.min(self.timeout / 2)
    }
}

/// A stretch without the gateway, which has not ended.
#[derive(Debug)]
pub(crate) struct Loss {
    pub since: Time,
    pub reason: String,
    /// Whether people have been told that the canary is blind.
    pub announced: bool,
}

/// A step of the wall clock. Every time that the core holds moves with it, so that each wait keeps
/// its length, and a wrong clock refills no budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Jump(i64);

impl Jump {
    pub fn between(before: Now, after: Now) -> Option<Self> {
        let expected = before.wall + after.monotonic.saturating_sub(before.monotonic);
        let jump = Self::from_to(expected, after.wall);
        (jump.size() > CLOCK_NOISE).then_some(jump)
    }

    pub fn from_to(from: Time, to: Time) -> Self {
        Self(to.millis() - from.millis())
    }

    pub fn size(self) -> Duration {
        Duration::from_millis(self.0.unsigned_abs())
    }

    pub fn is_forward(self) -> bool {
        self.0 > 0
    }

    pub fn then(self, next: Self) -> Self {
        Self(self.0.saturating_add(next.0))
    }

    pub fn moved(self, time: Time) -> Time {
        Time::from_millis(time.millis().saturating_add(self.0))
    }

    pub fn carry<'a>(self, times: impl IntoIterator<Item = &'a mut Time>) {
        for time in times {
            *time = self.moved(*time);
        }
    }
}

/// Another canary that uses our token, and would double every restart.
#[derive(Debug)]
pub(crate) struct Twin {
    pub last_seen: Time,
    /// How long it must be quiet before we take it to be gone.
    pub quiet: Duration,
}

/// A nonce reads `TAG-SERIAL`. The tag is new in each process, and starts with this only in one
/// that may restart things: a canary that observes doubles nothing.
const ARMED: &str = "bcw";

pub(crate) fn nonce_tag(armed: bool, rng: &mut fastrand::Rng) -> String {
    format!("{}{:08x}", if armed { ARMED } else { "bco" }, rng.u32(..))
}

/// The tag of a probe's nonce, if its sender may restart things.
pub(crate) fn armed_tag(nonce: &str) -> Option<&str> {
    let (tag, serial) = nonce.split_once('-')?;
    (tag.starts_with(ARMED) && serial.parse::<u64>().is_ok()).then_some(tag)
}
