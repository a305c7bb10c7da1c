//! Discord's two limits on all requests together: the global rate, and the ban for refusals.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// Discord allows 50 requests a second, in windows that need not begin when ours would. Even
/// spacing with a small burst keeps under that in any window.
const SPACING: Duration = Duration::from_millis(22);
const BURST: u32 = 4;

/// 10,000 refusals in this time ban the IP address, which the watched bots usually share.
const BAN_WINDOW: Duration = Duration::from_secs(600);
const MOST_REFUSALS: usize = 1_000;
/// Lower, so that one forbidden channel does not stop the probes in the others.
const MOST_REFUSALS_PER_ROUTE: usize = 100;

#[derive(Default)]
pub(super) struct Brake {
    next_turn: Option<Instant>,
    held_until: Option<Instant>,
    refusals: VecDeque<(Instant, String)>,
}

impl Brake {
    /// Takes a turn to send a request, or says when to ask again.
    pub fn take_turn(&mut self, now: Instant) -> Result<(), Instant> {
        let turn = self.next_turn.map_or(now, |turn| turn.max(now));
        if let Some(until) = self.held_until.filter(|until| *until > now) {
            return Err(until);
        }
        let early = (turn - now).saturating_sub(SPACING * (BURST - 1));
        if !early.is_zero() {
            return Err(now + early);
        }
        self.next_turn = Some(turn + SPACING);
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
    fn no_second_holds_more_than_fifty_requests() {
        let (mut brake, mut now, mut sent) = (Brake::default(), Instant::now(), Vec::new());
        while sent.len() < 500 {
            match brake.take_turn(now) {
                Ok(()) => sent.push(now),
                Err(later) => now = later,
            }
        }
        assert!(sent.windows(51).all(|run| run[50] - run[0] > Duration::from_secs(1)));
        assert!(sent[499] - sent[0] < Duration::from_secs(11), "it wastes little of the limit");
    }

    #[test]
    fn a_global_429_holds_every_request() {
        let (mut brake, now) = (Brake::default(), Instant::now());
        let until = now + Duration::from_secs(3);
        brake.hold(until);
        brake.hold(now + Duration::from_secs(1));
        assert_eq!(brake.take_turn(now), Err(until));
        assert_eq!(brake.take_turn(until), Ok(()));
    }

    #[test]
    fn a_forbidden_route_is_braked_alone_and_only_for_a_while() {
        let (mut brake, now) = (Brake::default(), Instant::now());
        (0..100).for_each(|_| brake.refused("forbidden", now));
        assert!(!brake.allows("forbidden", now));
        assert!(brake.allows("another", now));
        assert!(brake.allows("forbidden", now + BAN_WINDOW));
    }

    #[test]
    fn refusals_on_many_routes_stop_at_a_tenth_of_the_ban() {
        let (mut brake, now) = (Brake::default(), Instant::now());
        for route in (0..2_000).map(|route| route.to_string()) {
            if brake.allows(&route, now) {
                brake.refused(&route, now);
            }
        }
        assert_eq!(brake.refusals.len(), 1_000);
    }
}
