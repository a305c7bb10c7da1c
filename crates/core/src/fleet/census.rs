//! Whether a failure is one service's own, or the fleet's.

use std::fmt;

use super::Fleet;
use crate::base::words::count;
use crate::base::{Clock, Instant, ServiceName};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::Purpose;

/// A failure is fleet-wide when this many services fail, and they are this share of those probed.
pub(super) const MANY: usize = 3;
const SHARE_PERCENT: usize = 55;
/// How many other services are asked when one turns suspect.
const WITNESSES: usize = 2;

/// How the services have fared since some moment.
pub(crate) struct Census {
    failing: usize,
    probed: usize,
    /// When the witnesses that could still make the failure fleet-wide will have been heard.
    pub witnesses_due: Option<Instant>,
}

impl Census {
    pub fn is_widespread(&self) -> bool {
        self.failing >= MANY && self.failing * 100 >= self.probed * SHARE_PERCENT
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.failing == 1 { "is" } else { "are" };
        write!(f, "{} of {} probed {verb} failing", self.failing, count(self.probed, "service"))
    }
}

impl Fleet {
    pub fn census(&self, since: Instant, clock: Clock) -> Census {
        let mut census = Census { failing: 0, probed: 0, witnesses_due: None };
        let mut unheard = Vec::new();
        for service in &self.services {
            let is_failing = service.witnesses(clock).any(Bot::is_failing);
            if service.witnesses(clock).any(|bot| bot.past().was_judged_since(since)) {
                census.probed += 1;
                census.failing += usize::from(is_failing);
            } else if !is_failing {
                unheard.extend(service.witnesses(clock).find_map(|bot| {
                    let sent = bot.open().map(|probe| (probe.sent_at, probe.purpose));
                    let (at, purpose) = sent.or(bot.plan().extra())?;
                    (purpose != Purpose::Verify && at <= clock.now)
                        .then_some(at + bot.settings().timeout)
                }));
            }
        }
        let (failing, probed) = (census.failing + unheard.len(), census.probed + unheard.len());
        if (Census { failing, probed, witnesses_due: None }).is_widespread() {
            census.witnesses_due = unheard.into_iter().max();
        }
        census
    }

    /// With long gaps between probes, one bot would be confirmed before its neighbours were asked.
    /// Those that have answered since the miss at `since` have already testified.
    pub(super) fn call_witnesses(
        &mut self,
        suspect: &ServiceName,
        since: Instant,
        canary: &Canary,
    ) {
        let clock = canary.clock();
        let (mut testified, mut free) = (0, Vec::new());
        let is_probed = |bot: &Bot| {
            bot.open().is_some() || bot.plan().extra().is_some_and(|(at, _)| at <= clock.now)
        };
        let can_testify =
            |bot: &&Bot| !bot.settings().passive && canary.loss(bot.settings()).is_none();
        for service in self.services.iter().filter(|it| it.name() != suspect && !it.is_failing()) {
            if service
                .witnesses(clock)
                .any(|bot| bot.answer().is_some_and(|it| it.sent_at >= since))
            {
                testified += 1;
            } else if service.latest_restart().is_none()
                && !service.work().is_some_and(|(_, work)| work.takes_it_all)
                && !service.bots().iter().any(is_probed)
                && let Some(bot) = service.witnesses(clock).find(can_testify)
            {
                free.push((bot.plan().last_turn(), bot.id().clone()));
            }
        }
        free.sort_unstable();
        for (_, id) in free.into_iter().take(WITNESSES.saturating_sub(testified)) {
            if let Some(bot) = self.unprobed(&id) {
                bot.plan_probe(clock.now, Purpose::Witness);
            }
        }
    }
}
