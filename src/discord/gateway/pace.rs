//! When to connect again, and when a new session may start. It reads no clock.

use std::time::Duration;

use tokio::time::Instant;

use crate::core::{DAY, backoff};
use crate::discord::model::SessionStarts;

/// Discord allows one IDENTIFY in 5 s. The rest is for the time that each spends on its way.
const IDENTIFY_GAP: Duration = Duration::from_millis(5_100);
const MOST_REFUSED_RESUMES: u32 = 3;

pub(super) struct Pace {
    ready_timeout: Duration,
    established: Option<Instant>,
    /// Attempts in a row that reached neither READY nor RESUMED.
    failures: u32,
    /// Connections in a row that were lost soon after they did.
    flaps: u32,
    identified: Option<Instant>,
}

impl Pace {
    pub fn new(ready_timeout: Duration) -> Self {
        Self { ready_timeout, established: None, failures: 0, flaps: 0, identified: None }
    }

    pub fn established(&mut self, now: Instant) {
        self.established = Some(now);
        self.failures = 0;
    }

    /// How long to wait before the next attempt. `jitter` is between 0 and 1.
    pub fn lost(&mut self, now: Instant, jitter: f64) -> Duration {
        match self.established.take() {
            Some(since) if now - since >= self.ready_timeout => self.flaps = 0,
            Some(_) => self.flaps = self.flaps.saturating_add(1),
            None => self.failures = self.failures.saturating_add(1),
        }
        // One drop is routine, and a prompt resume loses nothing.
        let setbacks = self.failures.saturating_add(self.flaps.saturating_sub(1));
        let Some(doublings) = setbacks.checked_sub(1) else { return Duration::ZERO };
        let first = (self.ready_timeout / 4).min(Duration::from_secs(1));
        backoff(first, doublings, self.ready_timeout * 2).mul_f64(0.5 + jitter / 2.0)
    }

    /// Whether the session is not worth another resume.
    pub fn should_start_afresh(&self) -> bool {
        self.failures >= MOST_REFUSED_RESUMES
    }

    pub fn identified(&mut self, now: Instant) {
        self.identified = Some(now);
    }

    pub fn until_identify(&self, now: Instant) -> Duration {
        self.identified.map_or(Duration::ZERO, |last| last + IDENTIFY_GAP - now)
    }
}

/// How long to wait so that the day's IDENTIFYs never run out. The first half is free, the next
/// four tenths are spread over the rest of the day, and the last tenth is never used. It rests on
/// Discord's own count, so it holds across our restarts.
pub(super) fn ration(starts: SessionStarts) -> Option<Duration> {
    let until_reset = Duration::from_millis(starts.reset_after).min(DAY);
    let spare = starts.remaining.saturating_sub(starts.total / 10);
    starts.are_scarce().then(|| until_reset / spare.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::{HOUR, MINUTE};

    const READY_TIMEOUT: Duration = Duration::from_secs(30);

    #[test]
    fn the_first_resume_is_immediate_and_the_backoff_stops_at_twice_the_timeout() {
        let (mut pace, now) = (Pace::new(READY_TIMEOUT), Instant::now());
        pace.established(now);
        let waits: Vec<_> = (0..9).map(|_| pace.lost(now + HOUR, 1.0).as_secs()).collect();
        assert_eq!(waits, [0, 1, 2, 4, 8, 16, 32, 60, 60]);
        assert_eq!(pace.lost(now + HOUR, 0.0), READY_TIMEOUT, "jitter takes off up to half");
    }

    #[test]
    fn sessions_that_die_at_once_are_no_busy_loop() {
        let (mut pace, now) = (Pace::new(READY_TIMEOUT), Instant::now());
        let mut session = |lasts| {
            pace.established(now);
            pace.lost(now + lasts, 1.0).as_secs()
        };
        assert_eq!([Duration::ZERO; 4].map(&mut session), [0, 1, 2, 4]);
        assert_eq!(session(MINUTE), 0, "a healthy session wipes the slate");
    }

    #[test]
    fn the_third_refused_resume_gives_up_the_session() {
        let (mut pace, now) = (Pace::new(READY_TIMEOUT), Instant::now());
        pace.established(now);
        let afresh = [(); 4].map(|()| {
            pace.lost(now, 1.0);
            pace.should_start_afresh()
        });
        assert_eq!(afresh, [false, false, false, true], "the drop, then three refusals");
    }

    #[test]
    fn a_day_of_refused_logins_leaves_a_tenth_of_them_even_if_we_restart_each_time() {
        let (mut elapsed, mut remaining, mut longest) = (Duration::ZERO, 1_000, Duration::ZERO);
        loop {
            let reset_after = (DAY - elapsed).as_millis() as u64;
            let starts = SessionStarts { total: 1_000, remaining, reset_after };
            let wait = ration(starts).unwrap_or_default() + Duration::from_secs(1);
            (elapsed, longest) = (elapsed + wait, longest.max(wait));
            if elapsed >= DAY {
                break;
            }
            remaining -= 1;
        }
        assert!((100..110).contains(&remaining), "{remaining} left");
        assert!(longest < 4 * MINUTE, "and yet it never stopped trying: {longest:?}");
    }
}
