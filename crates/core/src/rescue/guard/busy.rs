//! The bot or a sibling is at work, and a restart would kill the work.

use super::{Answer, Case};
use crate::base::span;
use crate::bot::Bot;
use crate::edge::{Alert, AlertKind, Step};
use crate::inside::Sign;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service, now) = (case.bot, case.service, case.now);
    let (policy, state) = (service.policy(), service.agent_state(bot));
    if state.is_dead() {
        return Answer::clear(format!("It is {state}, so it does no work."));
    }
    if bot.incident().is_some_and(|incident| incident.served.is_some()) {
        let hint =
            bot.settings().deaf_hint.as_deref().unwrap_or("Check that it still hears the canary.");
        let title = format!("{} answers people, but not the canary", bot.name());
        let alert =
            Alert::new(AlertKind::IgnoresProbes, title, "It works, but it cannot be watched.")
                .needing(
                    "does not restart it, unless it lets a person down too.",
                    Step::Check.told(hint),
                );
        return Answer::page(
            "It has answered a person since its first miss.",
            None,
            bot.own_page(alert),
        );
    }

    let busy_since = service.stored().busy_since;
    let limit = busy_since.unwrap_or(now) + policy.max_busy;
    if now >= limit && busy_since.is_some() {
        return Answer::clear(format!(
            "Work has held it for all of max_busy, {}.",
            span(policy.max_busy)
        ));
    }
    // A smaller cure spares the siblings, so their work does not hold it.
    let siblings = if case.cure.is_none() { service.bots() } else { &[] };
    let works =
        |sibling: &Bot| format!("{}, which shares its service, is at work.", sibling.name());
    let output = |bot: &Bot| bot.traffic().last_output().filter(|at| now < *at + policy.quiet);
    let (reason, until) = if let Some(work) = state.work() {
        let reason = match work.sign {
            Sign::Records => "Its own records show that it is working.",
            Sign::Report => "Its report says that it is working.",
            Sign::Children => "It has started a process for the task in hand.",
        };
        (reason.to_owned(), limit)
    } else if let Some(sibling) =
        siblings.iter().find(|it| service.agent_state(it).work().is_some())
    {
        (works(sibling), limit)
    } else if case.cure.is_none() && service.a_stranger_works() {
        ("Another agent of its gateway is at work.".to_owned(), limit)
    } else if let Some(output) = output(bot) {
        (format!("It gave real output {} ago.", span(now.since(output))), output + policy.quiet)
    } else if let Some(sibling) = siblings.iter().find(|it| output(it).is_some()) {
        // A sibling that never falls silent must not keep a zombie waiting for hours.
        (works(sibling), busy_since.unwrap_or(now) + policy.quiet)
    } else {
        (String::new(), now)
    };
    if now < until.min(limit) {
        Answer::wait(reason, Some(until.min(limit)))
    } else {
        Answer::clear(format!("It shows no sign of work in the last {}.", span(policy.quiet)))
    }
}
