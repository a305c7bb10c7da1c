//! It is at work, and a restart would kill the work.

use super::{Answer, Case};
use crate::bot::Bot;
use crate::insight::{Insight, Sign};
use crate::{Alert, AlertKind, Step, span};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service, now) = (case.bot, case.service, case.now);
    let (policy, insight) = (service.policy(), service.insight(bot));
    if matches!(insight, Insight::Dead(_)) {
        return Answer::clear(format!("It is {insight}, so it does no work."));
    }
    if bot.incident().is_some_and(|incident| incident.served.is_some()) {
        let hint =
            bot.settings.deaf_hint.as_deref().unwrap_or("Check that it still hears the canary.");
        let title = format!("{} answers people, but not the canary", bot.name());
        let alert =
            Alert::new(AlertKind::IgnoresProbes, title, "It works, but it cannot be watched.")
                .needing(
                    "does not restart it, unless it lets a person down too.",
                    Step::Check.told(hint),
                );
        let page = alert.about([bot.name()]).page(bot.name());
        return Answer::page("It has answered a person since its first miss.", None, page);
    }

    let since = service.memory.busy_since.unwrap_or(now);
    let limit = since + policy.max_busy;
    let work = insight
        .work()
        .map(|work| (bot, work.clone()))
        .or_else(|| service.work().filter(|_| case.cure.is_none()));
    if let Some(((worker, work), until)) = work.zip(service.busy_until(now)) {
        let reason = match work.sign {
            _ if worker.name() != bot.name() => sibling_works(worker),
            Sign::Records => "Its own records show that it is working.".to_owned(),
            Sign::Report => "Its report says that it is working.".to_owned(),
            Sign::Children => "It has started a process for the task in hand.".to_owned(),
        };
        return Answer::wait(reason, Some(until));
    }
    if case.cure.is_none() && now < limit && service.a_stranger_works() {
        return Answer::wait("Another agent of its gateway is at work.", Some(limit));
    }
    let recent_output = |bot: &Bot| bot.traffic.last_output.filter(|at| now < *at + policy.quiet);
    if let Some(output) = recent_output(bot).filter(|_| now < limit) {
        let reason = format!("It gave real output {} ago.", span(now.since(output)));
        return Answer::wait(reason, Some(limit.min(output + policy.quiet)));
    }
    // A sibling that never falls silent must not keep a zombie waiting for hours.
    let until = limit.min(since + policy.quiet);
    let holds = |sibling: &&Bot| now < until && recent_output(sibling).is_some();
    match service.bots.iter().find(holds).filter(|_| case.cure.is_none()) {
        Some(sibling) => Answer::wait(sibling_works(sibling), Some(until)),
        None if service.memory.busy_since.is_some() && now >= limit => Answer::clear(format!(
            "Work has held it for all of max_busy, {}.",
            span(policy.max_busy)
        )),
        None => {
            Answer::clear(format!("It shows no sign of work in the last {}.", span(policy.quiet)))
        }
    }
}

fn sibling_works(sibling: &Bot) -> String {
    format!("{}, which shares its service, is at work.", sibling.name())
}
