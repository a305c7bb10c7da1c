//! Takes down what a bot's probes cost, and keeps their conversation from growing.

use super::Bot;
use crate::base::Instant;
use crate::canary::Canary;
use crate::edge::{Action, Cure, ProbeCost, ProbeUse};

/// So many probes add about a quarter to what the next one costs.
const MOST_KEPT: u32 = 24;

impl Bot {
    pub fn probe_cost(&self) -> ProbeCost {
        let measured = |tokens| ProbeCost { tokens, is_measured: true };
        self.probe_tokens.map_or(self.settings.estimate(), measured)
    }

    /// When its agent's records will tell of its latest probe, if that is worth a look of its own.
    pub fn cost_is_due(&self) -> Option<Instant> {
        let is_telling = self.answers_kept == 1 || self.answers_kept.is_multiple_of(MOST_KEPT);
        let answered_at = self.current_answer()?.at;
        is_telling.then(|| answered_at + self.settings.schedule.gap() / 4)
    }

    /// `is_calm`: nothing is being done to its service, and the canary may act.
    pub fn note_cost(&mut self, used: &ProbeUse, is_calm: bool, canary: &mut Canary) {
        self.probe_tokens = Some(used.tokens);
        // A probe that came in the middle of the emptying would be lost.
        let next = self.plan.next(&self.settings).map(|(at, _)| at.since(canary.now()));
        let has_time = self.open.is_none() && next >= Some(self.settings.schedule.gap() / 4);
        let is_well = self.current_answer().is_some()
            && self.attempt().is_none()
            && self.pause(canary.clock()).is_none();
        if used.is_disposable && self.answers_kept >= MOST_KEPT && is_calm && has_time && is_well {
            self.answers_kept = 0;
            canary.act(Action::Tidy(self.order(Cure::NewConversation, used.channel)));
        }
    }
}
