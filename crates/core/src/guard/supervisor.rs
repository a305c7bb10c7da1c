//! Somebody else is already at work on it, or wants it as it is.

use super::{Answer, Case};
use crate::words::list;
use crate::{Alert, AlertKind, ProcessState, Unreachable, span};

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (service, now) = (case.service, case.now);
    let (name, policy, supervision) = (service.name(), service.policy(), &service.supervision);
    let page = |title: String, text: &str| {
        Alert::new(AlertKind::Stopped, title, text).about(service.bot_names()).page(name)
    };
    if service.memory.restart.is_some() {
        return Answer::wait("A restart is under way.", None);
    }
    if let Some(unreachable) = supervision.unreachable() {
        return out_of_reach(case, unreachable);
    }
    if supervision.state() == Some(ProcessState::Stopped) {
        let text = "Somebody seems to have stopped it on purpose, so the canary leaves it so. \
                    Start it again, or pause it here.";
        return Answer::page(
            "It was stopped on purpose.",
            None,
            page(format!("{name} is stopped"), text),
        );
    }
    if let Some(process) =
        supervision.process().filter(|it| it.state == ProcessState::Misconfigured)
    {
        return misconfigured(case, process.last_exit.as_deref().unwrap_or("a status"));
    }
    // The loop has pages of its own, which do not end with this incident.
    if let Some(until) =
        service.memory.starts.crash_loop_holds(supervision.state(), policy.grace, now)
    {
        return Answer::wait("It is in a crash loop, which one more start would not end.", until);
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
        let text = "The canary does not cut in on its supervisor. Look at what holds it up.";
        return Answer::page(reason, None, page(title, text));
    }
    match service.memory.starts.latest() {
        Some(start) if now < start + policy.grace => {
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

fn misconfigured(case: &Case<'_>, exit: &str) -> Answer {
    let (service, name) = (case.service, case.service.name());
    let reason = format!(
        "It ended with {exit}, which its unit lists in RestartPreventExitStatus: a fault of its \
         config, which no restart mends."
    );
    let text = format!("{reason} Its log should name the fault. Mend that, and start it again.");
    let alert = Alert::new(AlertKind::Misconfigured, format!("{name} refuses to run"), text);
    Answer::page(reason, None, alert.about(service.bot_names()).page(name))
}

fn out_of_reach(case: &Case<'_>, unreachable: &Unreachable) -> Answer {
    let what = &unreachable.what;
    let there = case.fleet.bots().filter(|(service, _)| {
        service.supervision.unreachable().is_some_and(|other| other.what == *what)
    });
    let bots: Vec<_> = there.map(|(_, bot)| bot.name()).collect();
    let text = format!(
        "{} does not answer, and nothing there can be restarted: {}.",
        case.bot.name(),
        list(&bots, 8)
    );
    let alert = Alert::new(AlertKind::Unreachable, format!("{what} cannot be reached"), text);
    let page = alert.about(bots).quoting(Some(&unreachable.reason)).page(what);
    Answer::page(format!("{what} cannot be reached: {}", unreachable.reason), None, page)
}
