//! Takes down what a bot's probes cost, spaces them out if that is too much, and keeps their
//! conversation empty.

use std::sync::Arc;
use std::time::Duration;

use super::Bot;
use crate::base::{DAY, Instant};
use crate::canary::Canary;
use crate::edge::{Action, Alert, AlertKind, Cure, ProbeCost, ProbeUse};

/// A cache that has failed may have done so by chance, so the usual gap is tried again after this.
const TRY_CACHE_AFTER: Duration = DAY.saturating_mul(7);

/// What its agent has recorded of its probes. A provider's cache holds for minutes, or for an hour
/// at most, so a rarer probe may cost ten times as much. The share that came from the cache is
/// therefore kept apart for gaps that are near to the usual one, and for longer ones.
#[derive(Debug, Default)]
pub(super) struct Costs {
    latest: Option<ProbeCost>,
    near: Option<(f64, Instant)>,
    far: Option<f64>,
    /// Whether it has answered a probe since their conversation was last emptied.
    pub has_litter: bool,
}

impl Bot {
    /// The gap of its schedule, before any spacing out. The waits that follow a schedule go by this.
    pub fn usual_gap(&self) -> Duration {
        self.given.schedule.gap()
    }

    pub fn probe_cost(&self) -> ProbeCost {
        self.costs.latest.unwrap_or(self.settings.estimate())
    }

    /// When its agent's records will tell of its latest probe.
    pub fn cost_is_due(&self) -> Option<Instant> {
        Some(self.current_answer()?.at + self.settings.schedule.gap() / 4)
    }

    /// Takes in what a look, which was asked for at `seen`, shows of its latest probe. `is_calm`:
    /// nothing is being done to its service, and the canary may act.
    pub fn note_cost(
        &mut self,
        used: &ProbeUse,
        seen: Instant,
        is_calm: bool,
        canary: &mut Canary,
    ) {
        let Some(answer) = self.current_answer().filter(|it| it.at <= seen && self.open.is_none())
        else {
            return;
        };
        let cached = used.cached.min(used.tokens);
        self.costs.latest = Some(ProbeCost { tokens: used.tokens, cached, is_measured: true });
        let (share, usual) = (cached as f64 / used.tokens.max(1) as f64, self.usual_gap());
        let before = self.past.iter().rfind(|it| it.sent_at < answer.sent_at);
        match before.map(|it| answer.sent_at.since(it.sent_at)) {
            Some(gap) if gap < usual / 2 => {}
            Some(gap) if gap <= longest_near(usual) + usual / 12 => {
                self.costs.near = Some((share, answer.sent_at));
            }
            _ => self.costs.far = Some(share),
        }

        // A probe that came in the middle of the emptying would be lost.
        let next = self.plan.next(&self.settings).map(|(at, _)| at.since(canary.now()));
        let has_time = next >= Some(usual / 4);
        let is_free = is_calm && self.attempt().is_none() && self.pause(canary.clock()).is_none();
        if used.is_disposable && self.costs.has_litter && is_free && has_time {
            self.costs.has_litter = false;
            canary.act(Action::Tidy(self.order(Cure::NewConversation, used.channel)));
        }
    }

    /// The gap at which its probes stay within their budget, if its schedule's is too short for that.
    fn thrifty_gap(&self, now: Instant) -> Option<Duration> {
        let Some(cost) = self.costs.latest else {
            return self.given.gap_for(self.given.estimate());
        };
        let with = |share: f64| ProbeCost { cached: (cost.tokens as f64 * share) as u64, ..cost };
        let (near, _) = self.costs.near.filter(|(_, at)| now.since(*at) < TRY_CACHE_AFTER)?;
        let gap = self.given.gap_for(with(near))?;
        if gap <= longest_near(self.usual_gap()) {
            return Some(gap);
        }
        self.given.gap_for(with(self.costs.far.map_or(near, |far| far.min(near))))
    }

    /// Fits its schedule to what its probes cost. One that is in trouble is probed at the usual pace.
    pub fn space_probes(&mut self, canary: &mut Canary) {
        if self.given.token_budget.is_none()
            || self.given.probe_tokens == 0 && self.costs.latest.is_none()
        {
            return;
        }
        let is_well = self.is_proven() && !self.is_failing();
        let gap = self.thrifty_gap(canary.now()).filter(|_| is_well);
        if gap.unwrap_or(self.usual_gap()) == self.settings.schedule.gap() {
            return;
        }
        self.settings = gap.map_or(self.given.clone(), |gap| Arc::new(self.given.spaced(gap)));
        self.plan.follow_gap(&self.settings, canary.now());
        if gap.is_some() && self.costs.latest.is_some() && !self.stored.is_told_of_spacing {
            self.stored.is_told_of_spacing = true;
            let usual = self.probe_cost().times(self.given.probes_per_day());
            let title = format!("{} is probed less often, to save tokens", self.name());
            let text = format!(
                "Its usual schedule came to {usual}. It is now probed {}. An unanswered mention \
                 or ping still brings a probe at once. To choose for yourself, set `every` in its \
                 file.",
                self.settings.schedule_in_words(),
            );
            canary.notice(Alert::new(AlertKind::Cost, title, text).about([self.name()]));
        }
    }
}

fn longest_near(usual: Duration) -> Duration {
    usual.saturating_mul(2)
}
