//! Which bots have a working ping. Only a running canary knows that.

use crate::core::words::list;
use crate::core::{BotSettings, BotStatus, PingState, PingWay, Settings};
use crate::supervisor::Finding;

pub(super) fn examine_pings(settings: &Settings, running: &[BotStatus]) -> Vec<Finding> {
    let (mut working, mut untried, mut without) = (Vec::new(), Vec::new(), Vec::new());
    let mut findings = Vec::new();
    for bot in settings.bots.iter().filter(|bot| !bot.passive) {
        let name = &bot.name;
        let status = running.iter().find(|it| it.name == *name).map(|it| &it.ping);
        let again = format!("To try it again at once: botcanary probe {name}");
        match status.map_or(PingState::Untried, |it| it.state) {
            _ if bot.ping.is_none() && bot.has_model => without.push(name),
            _ if bot.pings().is_none() => {}
            PingState::Off => {}
            PingState::Works => working.push(name),
            PingState::Untried => untried.push(name),
            PingState::Unanswered => findings.push(Finding::advice(
                format!("{name} has never answered a ping, so it gets only one a day"),
                format!("{} {again}", cure(bot)),
            )),
            PingState::Unreliable => findings.push(Finding::advice(
                format!("{name} misses pings while it answers probes, so they count for nothing"),
                format!("{} {again}", cure(bot)),
            )),
            PingState::Blocked => findings.push(Finding::advice(
                format!(
                    "{name} cannot be pinged: {}",
                    status.and_then(|it| it.obstacle.as_deref()).unwrap_or_default()
                ),
                "The canary tries again by itself, within an hour.",
            )),
        }
    }
    if !working.is_empty() {
        findings.insert(0, Finding::Fine(format!("the ping works for {}", list(&working, 10))));
    }
    if !untried.is_empty() {
        findings.push(Finding::Fine(format!(
            "a ping is set up for {}, but has not been seen to work yet. It is tried after an \
             answered probe, within the hours of the schedule. OpenClaw's needs its records",
            list(&untried, 10)
        )));
    }
    if !without.is_empty() {
        findings.push(Finding::Fine(format!(
            "there is no ping for {}, so only a probe shows deafness. docs/own-bots.md says how to \
             add one",
            list(&without, 10)
        )));
    }
    findings
}

fn cure(bot: &BotSettings) -> String {
    match bot.ping.as_ref().map(|it| &it.way) {
        Some(PingWay::Guard) => format!(
            "Run `botcanary admit {} {}` and restart it. On Discord it needs Add Reactions and Read \
             Message History in its probe channel.",
            bot.preset, bot.name
        ),
        Some(PingWay::Recorded) => {
            "Its answer stands in its records, so mend what \"Inside the bots\" says of it.".into()
        }
        _ => "It must answer `ping` at once, without its model and without typing, also in the \
              middle of a task. To answer with a reaction, it needs Add Reactions."
            .into(),
    }
}
