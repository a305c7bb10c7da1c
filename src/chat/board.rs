//! How the board reads: the whole fleet at a glance, worst first.

use std::collections::BTreeSet;
use std::time::Duration;

use super::outgoing::{Outgoing, Tone};
use super::text::{self, dotted, moment, name, plain, relative, state_mark};
use super::{button, week};
use crate::control::Overview;
use crate::core::words::{count, list};
use crate::core::{BotStatus, Condition, State, Time, span};
use crate::view::Period;

/// How often the board's time is renewed when nothing else changes.
pub const REFRESH: Duration = Duration::from_secs(5 * 60);

/// Worst first.
const ORDER: [State; 11] = [
    State::Down,
    State::Zombie,
    State::Erroring,
    State::Unproven,
    State::Suspect,
    State::Starting,
    State::Unknown,
    State::Slow,
    State::Busy,
    State::Paused,
    State::Healthy,
];
/// Bots in one state share a line if there are more than this, or the board is getting long.
const OWN_LINES: usize = 3;
const LONG: usize = 7;
/// A person wrote the reason for a pause, so it is shown whole, after their name.
const PAUSE_CHARS: usize = 170;

pub fn board(fleet: &Overview, week: Option<&Period>) -> Outgoing {
    let mut lines = Vec::new();
    for state in ORDER {
        let bots: Vec<_> = fleet.bots.iter().filter(|bot| bot.state == state).collect();
        let names = list(bots.iter().map(|bot| name(&bot.name)), 3);
        match bots.len() {
            0 => {}
            _ if state == State::Healthy => lines.push(format!("{} {names}", state_mark(state))),
            few if few <= OWN_LINES && lines.len() + few <= LONG => {
                let most = if state == State::Paused { PAUSE_CHARS } else { 110 };
                lines.extend(bots.into_iter().map(|bot| bot_line(bot, most)));
            }
            many if state == State::Paused => {
                let reasons = BTreeSet::from_iter(bots.iter().map(|bot| &bot.reason));
                let reasons = list(reasons.into_iter().map(|it| plain(it, PAUSE_CHARS)), 2);
                lines.push(format!("{} {many} {state}: {names} · {reasons}", state_mark(state)));
            }
            many => lines.push(format!("{} {many} {state}: {names}", state_mark(state))),
        }
    }
    // The time comes first: all that follows is worth only as much as it is fresh.
    headed(fleet)
        .line(format!("Updated {}", relative(fleet.at)))
        .lines(condition(&fleet.condition))
        .lines(lines)
        .lines(week.map(week::brief))
        .footer(format!(
            "Not updated for {}? Then the canary is down or cut off, and nothing is watched.",
            span(REFRESH * 2)
        ))
        .buttons([button::all_bots(), button::incidents()])
}

pub fn stopped(at: Time) -> Outgoing {
    Outgoing::embed(Tone::Neutral, "⏹️ The canary is stopped")
        .line(format!("Since {}. Nothing is watched until it runs again.", moment(at)))
}

/// An embed whose title and colour sum up the fleet.
pub fn headed(fleet: &Overview) -> Outgoing {
    let fine = fleet.bots.iter().filter(|bot| bot.state.is_fine()).count();
    let Some(worst) = fleet.bots.iter().map(|bot| bot.state).min_by_key(|state| rank(*state))
    else {
        return Outgoing::embed(Tone::Neutral, "No bot is watched yet")
            .line("Add one with `/canary add`, or with a file in the probes folder.");
    };
    let title = format!("{fine} of {} fine", count(fleet.bots.len(), "bot"));
    Outgoing::embed(tone(worst), title)
}

pub fn tone(state: State) -> Tone {
    match state {
        State::Down | State::Zombie | State::Erroring => Tone::Bad,
        State::Unproven | State::Suspect | State::Starting | State::Slow => Tone::Warning,
        State::Unknown | State::Paused => Tone::Neutral,
        State::Busy | State::Healthy => Tone::Good,
    }
}

/// The lower, the sooner a person should see it.
pub fn rank(state: State) -> usize {
    ORDER.iter().position(|other| *other == state).unwrap_or(0)
}

/// `🔴 qa · erroring: its login is not accepted`, with at most `most` characters of the reason.
pub fn bot_line(bot: &BotStatus, most: usize) -> String {
    let BotStatus { state, reason, .. } = bot;
    let what = if bot.paused_until.is_some() { "ends" } else { "the wait ends" };
    let until =
        bot.paused_until.or(bot.held_until).map(|time| format!("{what} {}", relative(time)));
    let label = match reason.as_str() {
        "" => state.to_string(),
        reason if reason.starts_with(state.word()) => String::new(),
        _ => format!("{state}: "),
    };
    let bot = format!("{} **{}**", state_mark(*state), name(&bot.name));
    // One whole sentence reads better than a sentence and a half.
    let first = reason.split_once(". ").filter(|_| reason.chars().count() > most);
    let reason = first.map_or(reason.as_str(), |(sentence, _)| sentence);
    dotted([bot, label + &plain(reason, most), until.unwrap_or_default()])
}

/// What is wrong with the canary itself, if anything.
pub fn condition(condition: &Condition) -> impl Iterator<Item = String> {
    let trouble = match (&condition.blind, &condition.fault) {
        (Some((since, why)), _) => Some(format!(
            "⚠️ Cut off from {} since {}: {}",
            condition.without(),
            text::clock(*since),
            plain(why, 120)
        )),
        (None, Some(fault)) if condition.observing.as_ref() != Some(fault) => {
            Some(format!("⚠️ {}", plain(fault, 120)))
        }
        (None, _) => None,
    };
    let observing = condition.observing.as_ref();
    trouble
        .into_iter()
        .chain(observing.map(|why| format!("👀 Restarts nothing: {}", plain(why, 120))))
}
