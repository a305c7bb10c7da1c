//! From the chat, an agent in a long tool call looks just like a zombie. Only a look inside can tell.

use super::{Answer, Case};
use crate::base::span;
use crate::edge::{Cause, ProcessState};
use crate::inside::AgentState;

pub(super) fn ask(case: &Case<'_>) -> Answer {
    let (bot, patience) = (case.bot, case.service.policy().patience);
    let state = case.service.agent_state(bot);
    if state.doing().is_some() {
        return Answer::clear(
            "A look inside tells whether it works, so there is no need to guess.",
        );
    }
    if case.service.supervision().state().is_some_and(|it| it != ProcessState::Running) {
        return Answer::clear("Its service does not run, so it has no task.");
    }
    // A bot may lose its chat in the middle of a task, so any sign of one still counts.
    if bot.is_deaf() && state == AgentState::Unknown {
        return Answer::clear("It misses its pings too, which a bot that is only busy answers.");
    }
    let is_mute = bot.diagnosis().is_none_or(|it| !it.cause.is_spoken());
    // An agent at work need not type, and where typing cannot be seen its absence shows nothing.
    let may_work = bot.settings().has_model && is_mute && !case.service.view(bot).keeps_dying()
        || !bot.settings().link.tells.typing
        || bot.misses().were_seen()
        || matches!(state, AgentState::Stalled { .. })
        || bot.incident().is_some_and(|incident| incident.looks_busy);
    if !may_work {
        return Answer::clear(
            "No miss looks like a long task, which would show typing or a reaction.",
        );
    }
    let is_canned = bot.misses().latest().last().is_some_and(|miss| miss.is_canned());
    if is_canned && case.service.policy().on.contains(&Cause::Wrong) {
        return Answer::clear("It gives a wrong reply, and restart.on asks for a restart then.");
    }
    // A lapsed report tells when the silence began, unless the bot has answered since.
    let answered_at = bot.answer().map(|answer| answer.at);
    let lapsed = match state {
        AgentState::Lapsed(at) if answered_at.is_some_and(|it| it < at) => Some(at),
        _ => None,
    };
    // An agent that takes probes is in a turn. With nothing to show a hang, that may well be a task.
    let takes_probes = bot.misses().were_seen() || bot.incident().is_some_and(|it| it.looks_busy);
    let is_unseen_turn = bot.settings().has_model && takes_probes && state == AgentState::Unknown;
    let patience = patience.saturating_mul(if is_unseen_turn { 2 } else { 1 });
    let since =
        lapsed.or(bot.incident().and_then(|incident| incident.mute_since)).or(bot.misses().since());
    match since.map(|since| since + patience).filter(|until| case.now < *until) {
        Some(until) => {
            let reason =
                format!("It may be deep in a task, so it has {} to come back.", span(patience));
            Answer::wait(reason, Some(until))
        }
        None => Answer::clear(format!("It has had {} to finish a task.", span(patience))),
    }
}
