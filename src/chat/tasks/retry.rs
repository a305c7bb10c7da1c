//! The wait before a platform is asked again.

use std::time::Duration;

use super::Parts;
use crate::chat::desk::Error;
use crate::core::{MINUTE, backoff};

const FIRST: Duration = Duration::from_millis(250);

pub struct Retry {
    what: &'static str,
    failures: u32,
}

impl Retry {
    /// `what` follows "cannot" in the log.
    pub fn new(what: &'static str) -> Self {
        Self { what, failures: 0 }
    }

    pub fn worked(&mut self) {
        self.failures = 0;
    }

    /// Logs the first failure of a run, and waits twice as long after each.
    pub async fn wait(&mut self, parts: &Parts, error: &Error) {
        if self.failures == 0 {
            tracing::warn!(%error, "cannot {}; trying on", self.what);
        }
        // After an outage we are back as soon as the link is. Refusals, though, count towards a
        // ban of the address that the watched bots share.
        let reconnect = parts.daemon.config().ready_timeout().saturating_mul(2);
        let longest = if error.is_passing() { reconnect.clamp(FIRST, MINUTE) } else { 2 * MINUTE };
        let wait = backoff(FIRST, self.failures, longest);
        self.failures = self.failures.saturating_add(1);
        tokio::time::sleep(wait).await;
    }
}
