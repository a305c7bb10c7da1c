//! A restart buys no quota and renews no login.

use super::{Answer, Case};
use crate::base::words::{capital, list};
use crate::base::{Clock, Instant, Said};
use crate::bot::{Bot, Miss};
use crate::edge::{Advice, Alert, AlertKind, Cause, Step};
use crate::inside::AgentState;
use crate::page::{Page, Topic, read_its_log};
use crate::service::Service;

/// It takes this many replies, each unlike the others, to show that a model writes them.
const FREE_SPEECH: u32 = 3;

/// What stands in the way that a restart would not move.
#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    Waiting,
    Cause(Cause),
}

/// From when a quota error no longer protects it. It has `grace` to notice that its quota is back.
fn quota_lapses(bot: &Bot, service: &Service, clock: Clock) -> Option<Instant> {
    bot.stored().quota.due().map(|due| clock.instant_of(due) + service.policy().grace)
}

fn obstacle(bot: &Bot, service: &Service, clock: Clock) -> Option<Obstacle> {
    let reported = match service.agent_state(bot) {
        AgentState::Waiting => return Some(Obstacle::Waiting),
        state => state.class().map(Cause::from),
    };
    let on = &service.policy().on;
    let is_stale = quota_lapses(bot, service, clock).is_some_and(|at| at <= clock.now);
    let is_asked_for = |miss: &&Miss| miss.is_canned() && on.contains(&Cause::Wrong);
    let missed = bot.misses().latest().iter().rev().filter(|miss| !is_asked_for(miss));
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
    let lapses = quota_lapses(bot, service, case.clock);
    let Some(found) = obstacle(bot, service, case.clock) else {
        return if service.is_restarted_in_vain(bot) {
            restarted_in_vain(case)
        } else if lapses.is_some_and(|at| at <= now) {
            Answer::clear("Its quota should be back by now, so that error no longer protects it.")
        } else {
            let causes = list(&service.policy().on, Cause::ALL.len());
            Answer::clear(format!("Nothing was seen but what a restart can mend: {causes}."))
        };
    };
    if found == Obstacle::Cause(Cause::Wrong) && bot.misses().wrong() < FREE_SPEECH {
        let reason = "It spoke, but not the answer. The next probe shows whether that was canned.";
        return Answer::wait(reason, Some(now + bot.settings().retry + bot.settings().timeout));
    }
    let (topic, problem, (because, advice)) = match found {
        Obstacle::Waiting => (
            Topic::Waiting,
            "waiting for a person",
            (
                "a restart would lose its work",
                Step::Check.told("Answer the question in its terminal, then check it."),
            ),
        ),
        Obstacle::Cause(cause) => (Topic::Cause(cause), cause.phrase(), advice(cause)),
    };
    let alike = case.fleet.bots().filter(|(service, bot)| {
        bot.is_failing() && obstacle(bot, service, case.clock) == Some(found)
    });
    let bots: Vec<_> = alike.map(|(_, bot)| bot.name()).collect();
    let (names, are) = (list(&bots, 5), if bots.len() == 1 { "is" } else { "are" });
    let title = match found {
        Obstacle::Waiting => format!("{names} {are} {problem}"),
        Obstacle::Cause(_) => format!("{names} {are} failing: {problem}"),
    };
    let reported = service.supervision().evidence.report().and_then(|it| it.detail.as_ref());
    let reported = reported.map(Said::quote);
    let said = case.bot.quote();
    let alert =
        Alert::new(AlertKind::Cause, title, "").about(bots).quoting(said.or(reported.as_deref()));
    let page =
        Page::new(alert.needing(format!("restarts nothing for this: {because}."), advice), topic);
    let Obstacle::Cause(cause) = found else {
        return Answer::page(
            "It waits for a person, and a restart would lose its work.",
            None,
            page,
        );
    };
    let more = match cause {
        Cause::Context => " Add it there once `fresh` is set.",
        Cause::Wrong => " See that `message` and `expect` suit it.",
        _ => "",
    };
    Answer::page(
        format!("{}.", capital(because)),
        if cause == Cause::Quota { lapses } else { None },
        page,
    )
    .by_keys(format!("The cause is `{cause}`, which is not in restart.on.{more}"))
}

/// The verdict on that restart has the same topic, so only one of the two pages is sent.
fn restarted_in_vain(case: &Case<'_>) -> Answer {
    let reason = "It gives the same reply as before its restart, so another would not help.";
    let title = format!("Restarting {} did not help", case.bot.name());
    let quote = case.bot.quote();
    let alert = Alert::new(AlertKind::DidNotHelp, title, "It gives the same reply as before.")
        .needing("does not restart it for that again.", read_its_log());
    Answer::page(reason, None, case.service.own_page(alert.about([case.bot.name()]).quoting(quote)))
}

/// Why it is not restarted, and what to do.
fn advice(cause: Cause) -> (&'static str, Advice) {
    let (because, step, text) = match cause {
        Cause::Quota => (
            "a restart buys no quota",
            Step::Check,
            "Top up its plan and check it, or wait for the limit to reset.",
        ),
        Cause::Auth => (
            "a restart renews no login",
            Step::Check,
            "Log it in to its model again, or replace its key. Then check it.",
        ),
        Cause::Context => (
            "a restart would load the same conversation again",
            Step::Check,
            "Reset that conversation, then check it.",
        ),
        Cause::Wrong => (
            "a restart is no use while its model speaks",
            Step::Check,
            "Read its reply, and mend what keeps it from giving the answer. Then check it.",
        ),
        Cause::Other => (
            "a restart mends no provider, and its provider may be down",
            Step::Logs,
            "Look in its log, and at its provider's status.",
        ),
        Cause::Deaf | Cause::Silent | Cause::Stuck => (
            "its settings rule out a restart",
            Step::Restart,
            "Restart it yourself, if that is safe.",
        ),
    };
    (because, step.told(text))
}
