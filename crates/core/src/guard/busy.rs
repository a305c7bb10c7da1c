//! It is at work, and a restart would kill the work.

use super::{Answer, Case};
use crate::bot::Bot;
use crate::{Alert, AlertKind, span};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service, now) = (case.bot, case.service, case.now);
    let policy = service.policy();
    if bot.incident().is_some_and(|incident| incident.served.is_some()) {
        let hint =
            bot.settings.deaf_hint.as_deref().unwrap_or("Check that it still hears the canary.");
        let text =
            format!("It works, so it is not restarted unless it lets a person down too. {hint}");
        let title = format!("{} answers people, but not the canary", bot.name());
        let page =
            Alert::new(AlertKind::IgnoresProbes, title, text).about([bot.name()]).page(bot.name());
        return Answer::page("It has answered a person since its first miss.", None, page);
    }

    let since = service.memory.busy_since.unwrap_or(now);
    let limit = since + policy.max_busy;
    if let Some(until) = service.working_until(now) {
        return Answer::wait("Its report says that it is working.", Some(until));
    }
    let recent_output = |bot: &Bot| bot.traffic.last_output.filter(|at| now < *at + policy.quiet);
    if let Some(output) = recent_output(bot).filter(|_| now < limit) {
        let reason = format!("It gave real output {} ago.", span(now.since(output)));
        return Answer::wait(reason, Some(limit.min(output + policy.quiet)));
    }
    // A sibling that never falls silent must not keep a zombie waiting for hours.
    let until = limit.min(since + policy.quiet);
    match service.bots.iter().find(|sibling| now < until && recent_output(sibling).is_some()) {
        Some(sibling) => {
            let reason = format!("{}, which shares its service, is at work.", sibling.name());
            Answer::wait(reason, Some(until))
        }
        None if service.memory.busy_since.is_some() && now >= limit => Answer::clear(format!(
            "Work has held it for all of max_busy, {}.",
            span(policy.max_busy)
        )),
        None => {
            Answer::clear(format!("It shows no sign of work in the last {}.", span(policy.quiet)))
        }
    }
}
