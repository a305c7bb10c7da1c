//! A fleet-wide failure is left alone for a while, and then one service is restarted as a trial.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Fleet;
use super::census::{Census, MANY};
use crate::base::words::{count, list};
use crate::base::{BotName, Clock, HOUR, Instant, backoff, span};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::{Alert, AlertKind, GuardName, Phase, RestartRecord, Step, Trigger, Verdict};
use crate::page::{Page, Topic, Trouble};
use crate::service::Service;

/// `fleet.hold` may be zero, but a hold that is renewed at once would be renewed without end.
const SHORTEST_HOLD: Duration = Duration::from_millis(100);
/// Why a bot still waits once a trial has helped.
pub(crate) const WAIVED: &str = "A trial restart helped. It is next, if it misses once more.";
/// The key under which the store keeps the hold.
pub(crate) const HOLD: &str = "fleet";

/// A wait before a trial restart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FleetHold {
    until: Instant,
    length: Duration,
}

impl Fleet {
    pub fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    /// When the present hold ends, or one that began `now` would.
    pub fn hold_ends(&self, now: Instant) -> Instant {
        self.hold.map_or(now + self.first_hold, |hold| hold.until)
    }

    /// One that the canary has lost sight of gets no verdict, so nobody waits for it.
    pub fn trial(&self, canary: &Canary) -> Option<&Service> {
        let is_in_sight = |service: &Service| {
            canary.is_wholly_blind()
                || service.bots().iter().any(|bot| canary.loss(bot.settings()).is_none())
        };
        self.services.iter().find(|it| it.trigger() == Some(Trigger::Trial) && is_in_sight(it))
    }

    fn failing_bots(&self, clock: Clock) -> Vec<&BotName> {
        let witnesses = self.services.iter().flat_map(|service| service.witnesses(clock));
        witnesses.filter(|bot| bot.is_failing()).map(Bot::name).collect()
    }

    /// The fleet guard has objected for the first time.
    pub fn begin_hold(&mut self, census: &Census, canary: &mut Canary) {
        *self.hold =
            Some(FleetHold { until: canary.now() + self.first_hold, length: self.first_hold });
        let bots = self.failing_bots(canary.clock());
        let cause = match &census.link {
            Some(link) => format!("{link}, or their way to it"),
            None => "a model provider, or their network".to_owned(),
        };
        let text = format!(
            "{} stopped answering together, so the cause is probably outside them: {cause}. In {} \
             one service is restarted as a trial, and the rest only if that helps.",
            list(&bots, 8),
            span(self.first_hold),
        );
        canary.notice(Alert::new(AlertKind::Fleet, census.to_string(), text).about(bots));
    }

    /// No trial has helped, so a longer hold begins. `why` is a sentence.
    pub fn hold_longer(&mut self, why: &str, canary: &mut Canary) {
        let before = self.hold.map_or(self.first_hold, |hold| hold.length);
        let length = backoff(before, 1, HOUR).max(SHORTEST_HOLD);
        let until = canary.now() + length;
        *self.hold = Some(FleetHold { until, length });
        let reason = format!("{why} The cause is probably outside the fleet.");
        self.replan_held(&reason, Some(until), canary.clock());

        let bots = self.failing_bots(canary.clock());
        let title = format!("{} are down together", count(bots.len(), "bot"));
        let text = format!("{why} Failing: {}.", list(&bots, 8));
        let mut advice =
            "Look at what they share: a model provider, a login, or their network.".to_owned();
        if let Some(check) = self.bots().find_map(|(_, bot)| bot.hidden_switch(canary)) {
            advice += &format!(" {check}");
        }
        let alert = Alert::new(AlertKind::Fleet, title, text).needing(
            format!("tries one restart again in {}, then less often.", span(length)),
            Step::Elsewhere.told(advice),
        );
        canary.page(Trouble::Fleet, Page::new(alert.about(bots), Topic::Any));
    }

    /// A trial restart has its verdict.
    pub(super) fn judge_trial(&mut self, trial: &RestartRecord, canary: &mut Canary) {
        if trial.result == Verdict::Helped {
            // Each of the others is restarted once it has missed a newer probe.
            for service in self.services.iter_mut().filter(|service| service.is_failing()) {
                service.waive(canary.now());
            }
            return self.end_hold(WAIVED, canary);
        }
        self.review_hold(canary);
        let Some(service) = self.service(&trial.service) else { return };
        let outcome = match trial.result {
            // A person has cut in, so this trial tells nothing.
            _ if service.is_restarting() => return,
            // The others are back, so the trouble is this service's own.
            Verdict::DidNotHelp if !self.is_held() => return service.page_verdict(trial, canary),
            _ if !self.is_held() => return,
            Verdict::DidNotHelp => "did not help",
            Verdict::Failed => "failed",
            _ => "could not be verified",
        };
        self.hold_longer(&format!("A trial restart of {} {outcome}.", service.label()), canary);
    }

    /// Ends the hold once it holds nobody, or too few are failing for it to.
    pub(super) fn review_hold(&mut self, canary: &mut Canary) {
        if !self.is_held() {
            return;
        }
        let failing =
            self.services.iter().filter(|it| it.witnesses(canary.clock()).any(Bot::is_failing));
        let is_in_play = |(_, bot): (_, &Bot)| {
            bot.is_held_by(GuardName::Fleet)
                || bot.incident().is_some_and(|it| it.record.phase != Phase::Held)
        };
        if failing.count() < MANY || !self.bots().any(is_in_play) {
            self.end_hold("The others are back. It is restarted if it misses once more.", canary);
        }
    }

    fn end_hold(&mut self, reason: &str, canary: &mut Canary) {
        *self.hold = None;
        canary.end_trouble(&Trouble::Fleet);
        self.replan_held(reason, None, canary.clock());
    }

    /// Tells the held bots of a new deadline, or without one, asks each for a new miss now.
    fn replan_held(&mut self, reason: &str, until: Option<Instant>, clock: Clock) {
        for bot in self.bots_mut().filter(|bot| bot.is_held_by(GuardName::Fleet)) {
            bot.hold(GuardName::Fleet, reason, until.map(|it| clock.time_of(it)), None);
            bot.forget_deadline();
            match until {
                Some(until) => bot.await_deadline(until),
                None => bot.await_new_miss(clock.now),
            }
        }
    }
}
