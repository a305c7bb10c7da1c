//! Somebody else is already at work on it, or wants it as it is.

use super::{Answer, Case};
use crate::base::span;
use crate::base::words::list;
use crate::edge::{Alert, AlertKind, Cure, ProcessState, Step, Unreachable};
use crate::page::{Page, Topic, read_its_log};
use crate::service::Wait;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (service, now) = (case.service, case.now);
    let (name, policy, supervision) = (service.name(), service.policy(), service.supervision());
    let page = |title: String, text: &str, doing: &str, advice| {
        let alert = Alert::new(AlertKind::Stopped, down(case, &title), text);
        service.own_page(alert.needing(doing, advice).about(service.bot_names()))
    };
    if service.latest_restart().is_some() {
        return Answer::wait("A restart is under way.", None);
    }
    if let Some(unreachable) = supervision.unreachable() {
        return out_of_reach(case, unreachable);
    }
    if supervision.state() == Some(ProcessState::Stopped) {
        let page = page(
            format!("{name} is stopped"),
            "Somebody seems to have stopped it on purpose.",
            "leaves it stopped.",
            Step::Restart.told("Restart it, unless it is meant to be off. Then pause it."),
        );
        return Answer::page("It was stopped on purpose.", None, page);
    }
    if let Some(why) = service.doubt() {
        return unrecognised(case, why);
    }
    let is_tried_again =
        matches!(supervision.state(), Some(ProcessState::Changing | ProcessState::CrashLoop));
    if case.cure == Some(Cure::Rollback) {
        return Answer::clear("A rollback does not cut in on its supervisor.");
    }
    if (service.is_mended() || service.rollback_needs_a_restart()) && !is_tried_again {
        return Answer::clear("Its config has changed since it was last started.");
    }
    if let Some(process) =
        supervision.process().filter(|it| it.state == ProcessState::Misconfigured)
    {
        return misconfigured(case, process.last_exit.as_deref().unwrap_or("a status"));
    }
    // The loop has pages of its own, which do not end with this incident.
    if let Some(Wait { reason, until }) = service.crash_loop(now) {
        return Answer::wait(reason, until).advising(read_its_log());
    }
    if supervision.state() == Some(ProcessState::Changing) {
        let until = supervision.state_since + policy.timeout;
        let reason = "Its supervisor is starting or stopping it.";
        if now < until {
            return Answer::wait(reason, Some(until));
        }
        let title = format!(
            "{name} has been starting or stopping for {}",
            span(now.since(supervision.state_since))
        );
        let advice = Step::Logs.told("Look in its log for what holds it up.");
        return Answer::page(
            reason,
            None,
            page(title, "", "does not cut in on its supervisor.", advice),
        );
    }
    match service.stored().starts.latest() {
        // A process that a signal has stopped does not come up by waiting.
        Some(start) if now < start + policy.grace && case.cure != Some(Cure::Continue) => {
            let reason = format!(
                "It was started {} ago, and has {} to come up.",
                span(now.since(start)),
                span(policy.grace)
            );
            Answer::wait(reason, Some(start + policy.grace))
        }
        Some(start) => {
            Answer::clear(format!("It was last started {} ago.", span(now.since(start))))
        }
        None => Answer::clear("No recent start is known."),
    }
}

fn down(case: &Case<'_>, why: &str) -> String {
    let bots = Vec::from_iter(case.service.bot_names());
    format!("{} {} down: {why}", list(&bots, 3), if bots.len() == 1 { "is" } else { "are" })
}

fn misconfigured(case: &Case<'_>, exit: &str) -> Answer {
    let (service, name) = (case.service, case.service.name());
    let reason = format!("It ended with {exit}, by which it tells of a fault in its own config.");
    // The page about its exit says so too.
    if service.exit().is_some() {
        return Answer::wait(reason, None).advising(service.config_advice());
    }
    let title = down(case, &format!("{name} refuses to run"));
    let alert = Alert::new(AlertKind::Misconfigured, title, &reason)
        .needing("does not restart it, since it would end again.", read_its_log());
    Answer::page(reason, None, service.own_page(alert.about(service.bot_names())))
        .by_keys("Its unit lists that in RestartPreventExitStatus.")
}

fn unrecognised(case: &Case<'_>, why: &str) -> Answer {
    let (service, name) = (case.service, case.service.name());
    let reason = format!("A restart might do harm: {why}.");
    let title = down(case, &format!("{name} is not known to be the bot"));
    let alert = Alert::new(AlertKind::Unrecognised, title, &reason).needing(
        "ends nothing there until the bot has answered again.",
        Step::Check.told(
            "End any other copy of the bot, and start it where its file says. Then check again.",
        ),
    );
    Answer::page(reason, None, service.own_page(alert.about(service.bot_names())))
}

fn out_of_reach(case: &Case<'_>, unreachable: &Unreachable) -> Answer {
    let what = &unreachable.what;
    let there = case.fleet.bots().filter(|(service, bot)| {
        bot.is_failing()
            && service.supervision().unreachable().is_some_and(|other| other.what == *what)
    });
    let bots: Vec<_> = there.map(|(_, bot)| bot.name()).collect();
    let does = if bots.len() == 1 { "does" } else { "do" };
    let title = format!("{} {does} not answer, and {what} cannot be reached", list(&bots, 5));
    let alert = Alert::new(AlertKind::Unreachable, title, "").needing(
        "can restart nothing there, and keeps trying to reach it.",
        Step::Check
            .told(format!("See that {what} is up, and lets the canary in. Then check again.")),
    );
    let page =
        Page::new(alert.about(bots).quoting(Some(&unreachable.reason)), Topic::Named(what.clone()));
    Answer::page(format!("{what} cannot be reached: {}", unreachable.reason), None, page)
}
