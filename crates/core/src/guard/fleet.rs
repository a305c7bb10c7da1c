//! When many fail together, the cause is most likely outside them: a provider, or the network.

use super::{Answer, Case};
use crate::GuardName;
use crate::bot::Bot;
use crate::fleet::{Census, WAIVED};
use crate::insight::Insight;
use crate::service::Service;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (fleet, now) = (case.fleet, case.now);
    if matches!(case.service.insight(case.bot), Insight::Dead(_)) {
        return Answer::clear("Its own process is down, whatever ails the others.");
    }
    if let Some(waived_at) = case.service.memory.waived_at {
        return match case.bot.run.latest().last() {
            Some(miss) if miss.sent_at < waived_at => Answer::wait(WAIVED, Some(now)),
            _ => Answer::clear("A trial restart helped another service with the same trouble."),
        };
    }
    let census = case.census();
    if !census.is_widespread() {
        return match census
            .witnesses_due
            .filter(|_| case.bot.run.length() <= case.bot.settings.failures)
        {
            Some(due) => {
                Answer::wait("Other services are being probed, to see if they fail too.", Some(due))
            }
            None => Answer::clear(format!("{census}, which is no fleet-wide outage.")),
        };
    }
    if let Some(trial) = fleet.trial() {
        return Answer::wait(
            format!("{census}. {} is being restarted as a trial.", trial.label()),
            None,
        );
    }
    let until = fleet.hold.map_or(now + fleet.first_hold, |hold| hold.until);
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
        self.fleet.census(self.bot.failing_since().unwrap_or(self.now), self.now)
    }

    /// For the trial: the least recently restarted service that no other guard protects.
    pub fn candidate(&self) -> Option<(&'a Service, &'a Bot)> {
        let mut confirmed: Vec<_> = self
            .fleet
            .bots()
            .filter(|(_, bot)| {
                bot.is_confirmed() && bot.last().is_some_and(|last| last.record.outcome.is_miss())
            })
            .collect();
        confirmed.sort_by_key(|(service, _)| service.memory.budget.last());
        confirmed.into_iter().find(|&(service, bot)| {
            Case { service, bot, ..*self }.objection(|guard| guard != GuardName::Fleet).is_none()
        })
    }
}
