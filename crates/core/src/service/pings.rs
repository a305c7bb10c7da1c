//! When a service's bots are pinged, and the look that tells whether a nudge was heard.

use super::Service;
use crate::canary::Canary;
use crate::edge::ProcessState;

impl Service {
    pub(super) fn tend_pings(&mut self, canary: &mut Canary) {
        // One that is down or starting misses pings with good reason.
        let is_steady = self.stored.restart.is_none()
            && self.supervision.state().is_none_or(|it| it == ProcessState::Running);
        for index in 0..self.bots.len() {
            if self.bots[index].settings().ping.is_none() {
                continue;
            }
            let nudged = self.bots[index].nudge_to_look_up(canary);
            if nudged.is_some_and(|since| !self.inspected_since(since, canary)) {
                continue;
            }
            let (bot, evidence) = (&mut self.bots[index], &self.supervision.evidence);
            let has_news = bot.judge_ping(evidence.heard(bot.settings().user), canary);
            if is_steady {
                bot.ping_if_due(evidence.records().is_some(), canary);
            }
            if has_news {
                self.touch();
            }
        }
    }
}
