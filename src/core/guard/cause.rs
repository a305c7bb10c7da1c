//! A restart buys no quota and renews no login.

use super::{Answer, Case};
use crate::core::bot::Bot;
use crate::core::service::Service;
use crate::core::words::list;
use crate::core::{Activity, Alert, AlertKind, Cause};

/// What stands in the way that a restart would not move.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Waiting,
    Cause(Cause),
}

fn obstacle(bot: &Bot, service: &Service) -> Option<Obstacle> {
    let reported = match service.supervision.activity() {
        Some(Activity::Waiting) => return Some(Obstacle::Waiting),
        Some(Activity::Failing(class)) => Some(Cause::from(class)),
        Some(Activity::Working | Activity::Idle) | None => None,
    };
    let missed = bot.run.latest.iter().rev().map(|miss| miss.cause);
    let mut causes = reported.into_iter().chain(missed);
    let cause = causes.find(|cause| !service.policy().on.contains(cause))?;
    // The incident remembers the specific error behind a vague one.
    let named = bot.incident().map(|incident| incident.record.cause);
    let specific = named.filter(|named| {
        cause == Cause::Other && named.is_spoken() && !service.policy().on.contains(named)
    });
    Some(Obstacle::Cause(specific.unwrap_or(cause)))
}

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let Some(found) = obstacle(case.bot, case.service) else {
        let causes = list(&case.service.policy().on, Cause::ALL.len());
        return Answer::clear(format!("Nothing was seen but what a restart can mend: {causes}."));
    };
    let (topic, problem, advice) = match found {
        Obstacle::Waiting => (
            "waiting",
            "waiting for a person",
            "Answer the prompt in its terminal: a restart would only lose its work.",
        ),
        Obstacle::Cause(cause) => (cause.word(), cause.phrase(), advice(cause)),
    };
    let alike = case.fleet.bots().filter(|(service, bot)| {
        bot.failing_since().is_some() && obstacle(bot, service) == Some(found)
    });
    let bots: Vec<_> = alike.map(|(_, bot)| bot.name()).collect();
    let needs = if bots.len() == 1 { "needs" } else { "need" };
    let title = format!("{} {needs} you: {problem}", list(&bots, 5));
    let reported =
        case.service.supervision.report.as_ref().and_then(|report| report.detail.as_deref());
    let said = case.bot.incident().and_then(|incident| incident.record.quote.as_deref());
    let alert = Alert::new(AlertKind::Cause, title, advice).about(bots).quoting(said.or(reported));
    let reason = match found {
        Obstacle::Waiting => "Its report says that it waits for a person.".to_owned(),
        Obstacle::Cause(cause) => {
            format!("The cause is `{cause}` ({problem}), which is not in restart.on.")
        }
    };
    Answer::page(reason, None, alert.page(topic))
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Quota => "A restart buys no quota. Top it up, or wait for it to reset.",
        Cause::Auth => "A restart renews no login. Log in again, or replace the key.",
        Cause::Context => {
            "A restart would reload the same conversation. Reset that, or set `fresh` and have \
             `context` in restart.on."
        }
        Cause::Wrong => {
            "It is running, so it is not restarted. Check that `message` and `expect` suit it, or \
             teach the canary this text through `errors` or `notices`."
        }
        Cause::Other => {
            "Its provider may be down, which no restart mends. Add `other` to restart.on to try all the same."
        }
        Cause::Deaf | Cause::Silent | Cause::Stuck => {
            "That is not in its restart.on, so it is not restarted."
        }
    }
}
