//! Whether each bot has ever answered. Until it has, all else may be in order and nothing works.

use crate::core::words::list;
use crate::core::{BotName, BotStatus, Outcome, Settings};
use crate::setup::answers::Unproven;
use crate::supervisor::Finding;
use crate::view::sentence;

pub(super) fn examine_answers(
    settings: &Settings,
    unproven: &[Unproven],
    running: &[BotStatus],
) -> Vec<Finding> {
    let is_unproven = |name: &BotName| unproven.iter().any(|it| it.bot.name == *name);
    let proven = settings.bots.iter().map(|bot| &bot.name).filter(|name| !is_unproven(name));
    let (proven, mut findings) = (list(proven, 10), Vec::new());
    if !proven.is_empty() {
        findings.push(Finding::Fine(format!("the canary has had an answer from {proven}")));
    }
    let failing = running.iter().filter(|it| it.incident.is_some() && !is_unproven(&it.name));
    let failing = Vec::from_iter(failing.map(|it| &it.name));
    if let Some(first) = failing.first() {
        findings.push(Finding::advice(
            format!("an incident is open for {}", list(&failing, 10)),
            format!("This checks only the set-up. For the cause, run: botcanary why {first}"),
        ));
    }
    let (mut unprobed, mut passive) = (Vec::new(), Vec::new());
    for Unproven { bot, miss } in unproven {
        let name = &bot.name;
        match miss {
            _ if bot.passive => passive.push(name),
            None => unprobed.push(name),
            Some(miss) => {
                let what = format!(
                    "{name} has never answered, so it is never restarted. Its latest probe {}",
                    sentence::outcome(miss)
                );
                let step = match miss.outcome {
                    Outcome::Deaf => {
                        "Let the canary through its filter on bots, with `botcanary admit` or the \
                         recipe that `botcanary why` prints, and restart it."
                    }
                    _ => "It hears the canary, so see in its own log why it does not answer.",
                };
                findings.push(Finding::fault(what, format!("{step} Then: botcanary probe {name}")));
            }
        }
    }
    if let Some(first) = unprobed.first() {
        let whom = if unprobed.len() == 1 { first.as_str() } else { "all" };
        findings.push(Finding::advice(
            format!("no probe has yet shown whether {} can hear the canary", list(&unprobed, 10)),
            format!(
                "A bot that has never answered is never restarted. Try: botcanary probe {whom}"
            ),
        ));
    }
    if !passive.is_empty() {
        findings.push(Finding::advice(
            format!("the canary has yet to see {} answer a person", list(&passive, 10)),
            "While the canary runs, mention each in a channel that the canary can see.",
        ));
    }
    findings
}
