//! When many fail together, the cause is most likely outside them: a provider, or the network.

use std::collections::BTreeMap;

use super::{Answer, Case};
use crate::bot::Bot;
use crate::edge::GuardName;
use crate::fleet::{Census, WAIVED};
use crate::service::Service;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (fleet, now) = (case.fleet, case.now);
    if case.service.agent_state(case.bot).is_dead() {
        return Answer::clear("Its own process is down, whatever ails the others.");
    }
    if let Some(waived_at) = case.service.stored().waived_at {
        return match case.bot.misses().latest().last() {
            Some(miss) if miss.sent_at < waived_at => Answer::wait(WAIVED, Some(now)),
            _ => Answer::clear("A trial restart helped another service with the same trouble."),
        };
    }
    let census = case.census();
    if !census.is_widespread() {
        return match census.witnesses_due {
            Some(due) if case.bot.misses().length() <= case.bot.settings().failures => {
                Answer::wait("Other services are being probed, to see if they fail too.", Some(due))
            }
            _ => Answer::clear(format!("{census}, which is no fleet-wide outage.")),
        };
    }
    if let Some(trial) = fleet.trial(case.canary) {
        return Answer::wait(
            format!("{census}. {} is being restarted as a trial.", trial.label()),
            None,
        );
    }
    let until = fleet.hold_ends(now);
    if now < until {
        return Answer::wait(
            format!("{census}, so the cause is probably outside them."),
            Some(until),
        );
    }
    match case.candidate() {
        Some((service, _)) if service.name() == case.service.name() => {
            Answer::clear(format!("{census}, and this one is the trial."))
        }
        Some((service, _)) => Answer::wait(
            format!("{census}. {} is to be restarted as a trial.", service.label()),
            None,
        ),
        None => Answer::wait(format!("{census}, and none can be restarted as a trial."), None),
    }
}

impl<'a> Case<'a> {
    /// How the services have fared since this bot's first miss.
    pub fn census(&self) -> Census {
        let since = self.bot.failing_since().unwrap_or(self.now);
        self.fleet.census(&self.bot.settings().link.name, since, self.clock)
    }

    /// For the trial: the least recently restarted service that no other guard protects. Links take
    /// turns, since a trial on one says little of another.
    pub fn candidate(&self) -> Option<(&'a Service, &'a Bot)> {
        let mut confirmed: Vec<_> = self
            .fleet
            .bots()
            .filter(|(_, bot)| bot.is_confirmed() && bot.last_miss().is_some())
            .collect();
        let mut tried = BTreeMap::new();
        for (service, bot) in &confirmed {
            let last = tried.entry(&bot.settings().link.name).or_insert(None);
            *last = service.stored().budget.last().max(*last);
        }
        confirmed.sort_by_key(|(service, bot)| {
            (tried[&bot.settings().link.name], service.stored().budget.last())
        });
        confirmed.into_iter().find(|&(service, bot)| {
            let case = Case { service, bot, ..*self };
            self.canary.loss(bot.settings()).is_none()
                && case.objection(|guard| guard != GuardName::Fleet).is_none()
                && !case.census().is_elsewhere()
        })
    }
}
