//! Each start is a login, and Discord resets the token of a bot that logs in 1,000 times a day.

use super::{Answer, Case};
use crate::core::words::count;
use crate::core::{Alert, AlertKind, DAY};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let service = case.service;
    let (today, budget) = (service.memory.spent.today(case.now), service.policy().budget as usize);
    let reason =
        format!("It has had {} of its {} in 24 hours.", today.len(), count(budget, "restart"));
    let Some(too_many) = today.len().checked_sub(budget) else {
        return Answer::clear(reason);
    };
    let text = format!(
        "{reason} {} is failing again, and stays so until the budget allows, or you restart it.",
        case.bot.name()
    );
    let alert = Alert::new(
        AlertKind::Budget,
        format!("{} has used up its restarts", service.label()),
        text,
    );
    let until = today.get(too_many).map(|oldest| *oldest + DAY);
    Answer::page(reason, until, alert.about(service.bot_names()).page(service.name()))
}
