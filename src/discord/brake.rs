//! Discord's two limits on all requests together: the global rate, and the ban for refusals.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;

/// Discord's limit for one token, unless it has granted more.
pub(crate) const REQUESTS_PER_SECOND: u32 = 50;

/// Discord's seconds need not begin when ours would. Even spacing at this rate, with a
/// [burst](Brake::new) that is less than the rest, keeps within the limit in any second.
pub(crate) fn usable_rate(limit: u32) -> f64 {
    f64::from(limit.max(1)) / 1.1
}

/// 10,000 refusals in this time ban the IP address, which the watched bots usually share.
const BAN_WINDOW: Duration = Duration::from_secs(600);
const MOST_REFUSALS: usize = 1_000;
/// Lower, so that one forbidden channel does not stop the probes in the others.
const MOST_REFUSALS_PER_ROUTE: usize = 100;

/// The order in which requests take their turns: first come, first served, but only one read
/// stands in line at a time. So a flood of audits delays a probe or a page by two turns at most,
/// and is not starved itself.
#[derive(Default)]
pub(super) struct Line {
    all: Mutex<()>,
    reads: Mutex<()>,
}

impl Line {
    /// The next request reaches the front when the result is dropped.
    pub async fn reach_front(&self, is_read: bool) -> MutexGuard<'_, ()> {
        let _only_read = if is_read { Some(self.reads.lock().await) } else { None };
        self.all.lock().await
    }
}

pub(super) struct Brake {
    spacing: Duration,
    /// How far ahead of its turn a request may go.
    burst: Duration,
    next_turn: Option<Instant>,
    held_until: Option<Instant>,
    refusals: VecDeque<(Instant, String)>,
}

impl Brake {
    pub fn new(per_second: u32) -> Self {
        let spacing = Duration::from_secs(1).div_f64(usable_rate(per_second));
        let burst = spacing * (per_second / 12).saturating_sub(1);
        Self { spacing, burst, next_turn: None, held_until: None, refusals: VecDeque::new() }
    }

    /// Takes a turn to send a request, or says when to ask again.
    pub fn take_turn(&mut self, now: Instant) -> Result<(), Instant> {
        let turn = self.next_turn.map_or(now, |turn| turn.max(now));
        if let Some(until) = self.held_until.filter(|until| *until > now) {
            return Err(until);
        }
        let early = (turn - now).saturating_sub(self.burst);
        if !early.is_zero() {
            return Err(now + early);
        }
        self.next_turn = Some(turn + self.spacing);
        Ok(())
    }

    /// Gives no turns until then, after a global 429.
    pub fn hold(&mut self, until: Instant) {
        self.held_until = self.held_until.max(Some(until));
    }

    /// Counts a 401, 403 or 429.
    pub fn refused(&mut self, route: &str, now: Instant) {
        self.refusals.push_back((now, route.to_owned()));
    }

    pub fn allows(&mut self, route: &str, now: Instant) -> bool {
        while self.refusals.pop_front_if(|(at, _)| now - *at >= BAN_WINDOW).is_some() {}
        let on_route = self.refusals.iter().filter(|(_, refused)| refused == route);
        self.refusals.len() < MOST_REFUSALS && on_route.count() < MOST_REFUSALS_PER_ROUTE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_second_holds_more_requests_than_the_limit() {
        for limit in [1, 11, 24, 50, 1_200] {
            let (mut brake, mut now, mut sent) = (Brake::new(limit), Instant::now(), Vec::new());
            let limit = limit as usize;
            while sent.len() < 10 * limit {
                match brake.take_turn(now) {
                    Ok(()) => sent.push(now),
                    Err(later) => now = later,
                }
            }
            assert!(
                sent.windows(limit + 1).all(|run| run[limit] - run[0] > Duration::from_secs(1))
            );
            assert!(now - sent[0] < Duration::from_secs(11), "it wastes little of the limit");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_probe_does_not_wait_behind_a_flood_of_reads() {
        let (line, began) = (Line::default(), Instant::now());
        let turn = async |is_read| {
            let _first = line.reach_front(is_read).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
            began.elapsed().as_secs()
        };
        let reads = futures_util::future::join_all([true; 20].map(&turn));
        let (reads, probe) = tokio::join!(biased; reads, turn(false));
        assert_eq!((probe, reads.into_iter().max()), (3, Some(21)));
    }

    #[test]
    fn a_global_429_holds_every_request() {
        let (mut brake, now) = (Brake::new(50), Instant::now());
        let until = now + Duration::from_secs(3);
        brake.hold(until);
        brake.hold(now + Duration::from_secs(1));
        assert_eq!(brake.take_turn(now), Err(until));
        assert_eq!(brake.take_turn(until), Ok(()));
    }

    #[test]
    fn a_forbidden_route_is_braked_alone_and_only_for_a_while() {
        let (mut brake, now) = (Brake::new(50), Instant::now());
        (0..100).for_each(|_| brake.refused("forbidden", now));
        assert!(!brake.allows("forbidden", now));
        assert!(brake.allows("another", now));
        assert!(brake.allows("forbidden", now + BAN_WINDOW));
    }

    #[test]
    fn refusals_on_many_routes_stop_at_a_tenth_of_the_ban() {
        let (mut brake, now) = (Brake::new(50), Instant::now());
        for route in (0..2_000).map(|route| route.to_string()) {
            if brake.allows(&route, now) {
                brake.refused(&route, now);
            }
        }
        assert_eq!(brake.refusals.len(), 1_000);
    }
}
