//! A restart buys no quota and renews no login.

use super::{Answer, Case};
use crate::bot::{Bot, Miss};
use crate::insight::Insight;
use crate::pages::WAITING;
use crate::service::Service;
use crate::words::list;
use crate::{Alert, AlertKind, Cause, Time};

/// It takes this many replies, each unlike the others, to show that a model writes them.
const FREE_SPEECH: u32 = 3;

/// What stands in the way that a restart would not move.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Waiting,
    Cause(Cause),
}

/// From when a quota error no longer protects it. It has `grace` to notice that its quota is back.
fn quota_lapses(bot: &Bot, service: &Service) -> Option<Time> {
    bot.memory.quota.due().map(|due| due + service.policy().grace)
}

fn obstacle(bot: &Bot, service: &Service, now: Time) -> Option<Obstacle> {
    let reported = match service.insight(bot) {
        Insight::Waiting => return Some(Obstacle::Waiting),
        insight => insight.class().map(Cause::from),
    };
    let on = &service.policy().on;
    let is_stale = quota_lapses(bot, service).is_some_and(|at| at <= now);
    let is_asked_for = |miss: &&Miss| miss.is_canned() && on.contains(&Cause::Wrong);
    let missed = bot.run.latest().iter().rev().filter(|miss| !is_asked_for(miss));
    let causes = reported.into_iter().chain(missed.map(|miss| miss.cause));
    let protects = |cause: &Cause| !(on.contains(cause) || is_stale && *cause == Cause::Quota);
    let cause = causes.filter(protects).min_by_key(|cause| *cause == Cause::Wrong)?;
    // The incident remembers the specific error behind a vague one.
    let named = bot.incident().map(|incident| incident.record.cause);
    let specific = named.filter(|named| {
        cause == Cause::Other && named.is_error() && !service.policy().on.contains(named)
    });
    Some(Obstacle::Cause(specific.unwrap_or(cause)))
}

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, service, now) = (case.bot, case.service, case.now);
    let lapses = quota_lapses(bot, service);
    let Some(found) = obstacle(bot, service, now) else {
        return if service.is_restarted_in_vain(bot) {
            restarted_in_vain(case)
        } else if lapses.is_some_and(|at| at <= now) {
            Answer::clear("Its quota should be back by now, so that error no longer protects it.")
        } else {
            let causes = list(&service.policy().on, Cause::ALL.len());
            Answer::clear(format!("Nothing was seen but what a restart can mend: {causes}."))
        };
    };
    if found == Obstacle::Cause(Cause::Wrong) && bot.run.wrong() < FREE_SPEECH {
        let reason = "It spoke, but not the answer. The next probe shows whether that was canned.";
        return Answer::wait(reason, Some(now + bot.settings.retry + bot.settings.timeout));
    }
    let (topic, problem, advice) = match found {
        Obstacle::Waiting => (
            WAITING,
            "waiting for a person",
            "Answer the prompt in its terminal: a restart would only lose its work.",
        ),
        Obstacle::Cause(cause) => (cause.word(), cause.phrase(), advice(cause)),
    };
    let alike = case.fleet.bots().filter(|(service, bot)| {
        bot.failing_since().is_some() && obstacle(bot, service, now) == Some(found)
    });
    let bots: Vec<_> = alike.map(|(_, bot)| bot.name()).collect();
    let needs = if bots.len() == 1 { "needs" } else { "need" };
    let title = format!("{} {needs} you: {problem}", list(&bots, 5));
    let reported =
        service.supervision.evidence.report.as_ref().and_then(|(it, _)| it.detail.as_deref());
    let said = case.bot.incident().and_then(|incident| incident.record.quote.as_deref());
    let alert = Alert::new(AlertKind::Cause, title, advice).about(bots).quoting(said.or(reported));
    let reason = match found {
        Obstacle::Waiting => "It says that it waits for a person.".to_owned(),
        Obstacle::Cause(cause) => {
            format!("The cause is `{cause}` ({problem}), which is not in restart.on.")
        }
    };
    let until = lapses.filter(|_| found == Obstacle::Cause(Cause::Quota));
    Answer::page(reason, until, alert.page(topic))
}

/// The verdict on that restart has the same topic, so only one of the two pages is sent.
fn restarted_in_vain(case: &Case<'_>) -> Answer {
    let reason = "It gives the same reply as before its restart, so another would not help.";
    let title = format!("Restarting {} did not help", case.service.label());
    let quote = case.bot.incident().and_then(|incident| incident.record.quote.as_deref());
    let alert = Alert::new(AlertKind::DidNotHelp, title, reason).about([case.bot.name()]);
    Answer::page(reason, None, alert.quoting(quote).page(case.service.name()))
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Quota => {
            "A restart buys no quota. Top it up, or wait for it to reset. If it flaps, this stays \
             the only page."
        }
        Cause::Auth => "A restart renews no login. Log in again, or replace the key.",
        Cause::Context => {
            "A restart would reload the same conversation. Reset that, or set `fresh` and have \
             `context` in restart.on."
        }
        Cause::Wrong => {
            "It is running, so it is not restarted. Check that `message` and `expect` suit it."
        }
        Cause::Other => {
            "Its provider may be down, which no restart mends. Add `other` to restart.on to try all the same."
        }
        Cause::Deaf | Cause::Silent | Cause::Stuck => {
            "That is not in its restart.on, so it is not restarted."
        }
    }
}
