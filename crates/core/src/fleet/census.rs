//! Whether a failure is one service's own, or the fleet's.

use std::fmt;

use super::Fleet;
use crate::base::words::count;
use crate::base::{BotId, Clock, Instant, LinkName, ServiceName};
use crate::bot::Bot;
use crate::canary::Canary;
use crate::edge::Purpose;

/// A failure is fleet-wide when this many services fail, and they are this share of those probed.
pub(super) const MANY: usize = 3;
const SHARE_PERCENT: usize = 55;
/// How many other services are asked when one turns suspect.
const WITNESSES: usize = 2;

/// How the services have fared since some moment.
#[derive(Default)]
pub(crate) struct Census {
    /// Set if it counts this link alone, since the others fare otherwise.
    pub link: Option<LinkName>,
    failing: usize,
    probed: usize,
    /// When the witnesses that could still make the failure fleet-wide will have been heard.
    pub witnesses_due: Option<Instant>,
}

impl Census {
    pub fn is_widespread(&self) -> bool {
        self.failing >= MANY && self.is_most()
    }

    /// Whether any failure of many is another link's, and no concern of this one's.
    pub fn is_elsewhere(&self) -> bool {
        self.link.is_some() && !self.is_widespread()
    }

    fn is_most(&self) -> bool {
        self.failing * 100 >= self.probed * SHARE_PERCENT
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.failing == 1 { "is" } else { "are" };
        write!(f, "{} of {} probed {verb} failing", self.failing, count(self.probed, "service"))?;
        self.link.iter().try_for_each(|link| write!(f, " on {link}"))
    }
}

impl Fleet {
    /// For a bot on `link`. A platform may fail to deliver while the canary still reaches it, so the
    /// other links count only where they fare alike.
    pub fn census(&self, link: &LinkName, since: Instant, clock: Clock) -> Census {
        let is_here = |bot: &Bot| bot.settings().link.name == *link;
        let here = self.count(is_here, since, clock);
        if self.bots().all(|(_, bot)| is_here(bot)) {
            return here;
        }
        let (all, others) =
            (self.count(|_| true, since, clock), self.count(|bot| !is_here(bot), since, clock));
        // A trouble through which these bots went on answering is not the one that they have now.
        let failing = self.bots().map(|(_, bot)| bot).filter(|it| is_here(it) && it.is_failing());
        let well_at = failing.map(|bot| bot.answer().map(|it| it.sent_at)).min().flatten();
        let is_older = |bot: &Bot| bot.failing_since().is_none_or(|it| Some(it) < well_at);
        let older = self.count(|bot| !is_here(bot) && is_older(bot), since, clock);
        let is_its_own =
            here.is_widespread() && !others.is_most() || !here.is_most() || older.is_widespread();
        if is_its_own && others.probed > 0 {
            Census { link: Some(link.clone()), ..here }
        } else {
            Census { witnesses_due: all.witnesses_due.max(here.witnesses_due), ..all }
        }
    }

    fn count(&self, counts: impl Fn(&Bot) -> bool, since: Instant, clock: Clock) -> Census {
        let mut census = Census::default();
        let mut unheard = Vec::new();
        for service in &self.services {
            let witnesses = || service.witnesses(clock).filter(|bot| counts(bot));
            let is_failing = witnesses().any(Bot::is_failing);
            if witnesses().any(|bot| bot.past().was_judged_since(since)) {
                census.probed += 1;
                census.failing += usize::from(is_failing);
            } else if !is_failing {
                unheard.extend(witnesses().find_map(|bot| {
                    let sent = bot.open().map(|probe| (probe.sent_at, probe.purpose));
                    let (at, purpose) = sent.or(bot.plan().extra())?;
                    (purpose != Purpose::Verify && at <= clock.now)
                        .then_some(at + bot.settings().timeout)
                }));
            }
        }
        let (failing, probed) = (census.failing + unheard.len(), census.probed + unheard.len());
        if (Census { failing, probed, ..Census::default() }).is_widespread() {
            census.witnesses_due = unheard.into_iter().max();
        }
        census
    }

    /// With long gaps between probes, one bot would be confirmed before its neighbours were asked.
    /// Those on the suspect's own link are asked first.
    pub(super) fn call_witnesses(
        &mut self,
        suspect: &ServiceName,
        link: &LinkName,
        since: Instant,
        canary: &Canary,
    ) {
        let mut wanted = WITNESSES;
        for is_here in [true, false] {
            let counts = |bot: &Bot| (bot.settings().link.name == *link) == is_here;
            let (testified, free) = self.free_witnesses(suspect, counts, since, canary);
            wanted = wanted.saturating_sub(testified);
            for id in free.into_iter().take(wanted) {
                wanted -= 1;
                if let Some(bot) = self.unprobed(&id) {
                    bot.plan_probe(canary.now(), Purpose::Witness);
                }
            }
        }
    }

    /// How many services have testified by answering since the miss at `since`, and a bot of each
    /// that could, the longest unasked first.
    fn free_witnesses(
        &self,
        suspect: &ServiceName,
        counts: impl Fn(&Bot) -> bool,
        since: Instant,
        canary: &Canary,
    ) -> (usize, Vec<BotId>) {
        let clock = canary.clock();
        let (mut testified, mut free) = (0, Vec::new());
        let is_probed = |bot: &Bot| {
            bot.open().is_some() || bot.plan().extra().is_some_and(|(at, _)| at <= clock.now)
        };
        let can_testify =
            |bot: &&Bot| !bot.settings().passive && canary.loss(bot.settings()).is_none();
        // That another bot is not deaf too takes no model turn to show.
        let is_deaf = self.service(suspect).is_some_and(|it| it.bots().iter().any(Bot::is_deaf));
        let has_testified = |bot: &Bot| {
            bot.answer().is_some_and(|it| it.sent_at >= since)
                || is_deaf && bot.pings().pass_since(since)
        };
        for service in self.services.iter().filter(|it| it.name() != suspect) {
            let witnesses = || service.witnesses(clock).filter(|bot| counts(bot));
            if service.bots().iter().any(|bot| counts(bot) && bot.is_failing()) {
                continue;
            }
            if witnesses().any(has_testified) {
                testified += 1;
            } else if service.latest_restart().is_none()
                && !service.work().is_some_and(|(_, work)| work.takes_it_all)
                && !service.bots().iter().any(|bot| counts(bot) && is_probed(bot))
                && let Some(bot) = witnesses().find(can_testify)
            {
                free.push((bot.plan().last_turn(), bot.id().clone()));
            }
        }
        free.sort_unstable();
        (testified, free.into_iter().map(|(_, id)| id).collect())
    }
}
