//! Each start is a login, and a platform may reset the token of a bot that logs in too often.

use super::{Answer, Case};
use crate::base::words::{count, list};
use crate::base::{DAY, span};
use crate::bot::Bot;
use crate::edge::{Alert, AlertKind};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let service = case.service;
    let (today, budget) =
        (service.stored().budget.today(case.now), service.policy().budget as usize);
    let failed = match service.stored().budget.failed_today(case.now) {
        0 => String::new(),
        failed => format!(", counting {failed} that failed"),
    };
    let (had, budgeted) = (today.len(), count(budget, "restart"));
    let reason = format!("It has had {had} of its {budgeted} in 24 hours{failed}.");
    let Some(too_many) = today.len().checked_sub(budget) else {
        return Answer::clear(reason);
    };
    let until = today.get(too_many).map(|oldest| *oldest + DAY);
    // The page about its relapses covers this.
    if service.relapses() {
        return Answer::wait(reason, until).advising(service.advice());
    }
    let failing = service.bots().iter().filter(|bot| bot.incident().is_some());
    let failing = Vec::from_iter(failing.map(Bot::name));
    let title = match failing[..] {
        [bot] => format!("{bot} has used up its restarts, and is failing again"),
        ref bots => format!("{} have used up their restarts, and are failing again", list(bots, 3)),
    };
    let doing = match until {
        Some(until) => format!("restarts it next in {}.", span(until.since(case.now))),
        None => "does not restart it.".to_owned(),
    };
    let alert = Alert::new(AlertKind::Budget, title, &reason).needing(doing, service.advice());
    Answer::page(reason, until, service.own_page(alert.about(failing)))
}
