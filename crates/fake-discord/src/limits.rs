//! Discord's limits on how much and how often.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use botcanary_core::{HOUR, MINUTE, Time, UserId};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub requests: u32,
    pub per: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For each bot, over all routes.
    pub global: Rate,
    /// For each bot, route and channel.
    pub route: Rate,
    /// How often a bot may identify before its token is reset.
    pub identifies: u32,
    /// An IDENTIFY this soon after another gets Invalid Session.
    pub identify_gap: Duration,
    pub heartbeat: Duration,
    /// How long an interaction waits for its acknowledgement, and how long its token lasts.
    pub acknowledge_within: Duration,
    pub token_life: Duration,
    /// A message of this age takes only so many more edits, then error 30046.
    pub old_after: Duration,
    pub edits_when_old: u32,
}

impl Limits {
    /// As Discord documents them. It leaves the limit of a route and the number of edits open.
    pub const DISCORD: Self = Self {
        global: Rate { requests: 50, per: SECOND },
        route: Rate { requests: 5, per: SECOND.saturating_mul(5) },
        identifies: 1_000,
        identify_gap: SECOND.saturating_mul(5),
        heartbeat: Duration::from_millis(41_250),
        acknowledge_within: SECOND.saturating_mul(3),
        token_life: MINUTE.saturating_mul(15),
        old_after: HOUR,
        edits_when_old: 3,
    };

    /// The default: loose enough to play a whole incident in seconds.
    pub const REHEARSAL: Self = Self {
        route: Rate { requests: 50, per: SECOND },
        identify_gap: Duration::ZERO,
        ..Self::DISCORD
    };
}

/// A bucket, after a request was counted against it.
#[derive(Clone, Copy)]
pub struct Allowance {
    limit: u32,
    used: u32,
    resets: Instant,
}

impl Allowance {
    /// How long to wait, if the request was one too many.
    pub fn wait(&self) -> Option<Duration> {
        (self.used > self.limit).then(|| self.reset_after())
    }

    /// Rounded up, so that a client that waits for just this long is not early.
    fn reset_after(&self) -> Duration {
        self.resets.saturating_duration_since(Instant::now()) + Duration::from_millis(1)
    }

    pub fn headers(&self, route: &str) -> Vec<(&'static str, String)> {
        let mut bucket = DefaultHasher::new();
        route.hash(&mut bucket);
        let after = self.reset_after();
        let reset = (Time::from(chrono::Utc::now()) + after).millis();
        vec![
            ("x-ratelimit-bucket", format!("{:016x}", bucket.finish())),
            ("x-ratelimit-limit", self.limit.to_string()),
            ("x-ratelimit-remaining", self.limit.saturating_sub(self.used).to_string()),
            ("x-ratelimit-reset", format!("{}.{:03}", reset / 1_000, reset % 1_000)),
            ("x-ratelimit-reset-after", format!("{:.3}", after.as_secs_f64())),
        ]
    }
}

#[derive(Default)]
pub struct Buckets(HashMap<(UserId, String), Allowance>);

impl Buckets {
    /// Counts a request. A window opens with its first request.
    pub fn take(&mut self, bot: UserId, bucket: String, rate: Rate) -> Allowance {
        let now = Instant::now();
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, allowance| allowance.resets > now);
        }
        let fresh = Allowance { limit: rate.requests, used: 0, resets: now + rate.per };
        let allowance = self.0.entry((bot, bucket)).or_insert(fresh);
        if allowance.resets <= now {
            *allowance = fresh;
        }
        allowance.used += 1;
        *allowance
    }
}
