//! What is known from inside an agent is for operators, and for those who can see the alerts
//! channel, where the board and the cards show it anyway.
//!
//! Any reason may tell of the inside: that it waits, hangs or has filled its context. So the others
//! get no reasons, only states and figures.

use crate::core::words::count;
use crate::core::{BotStatus, IncidentRecord, ProbeCost, State};
use crate::view::millis;

/// For a channel that bots read. An agent can make up a tool's name, so that is withheld like the
/// rest of what it says.
pub fn unname_tools(fleet: &mut [BotStatus]) {
    for BotStatus { agent, reason, .. } in fleet {
        let Some(agent) = agent else { continue };
        for text in agent.summary.iter_mut().chain([reason]) {
            unname(text, agent.tool.as_deref());
        }
    }
}

pub fn unname(text: &mut String, tool: Option<&str>) {
    if let Some(tool) = tool {
        *text = text.replace(tool, "a tool");
    }
}

pub fn withhold_from_status(bot: &mut BotStatus) {
    bot.reason = match (bot.state, bot.latency_ms, bot.misses) {
        (_, _, misses @ 1..) => format!("{} in a row", count(misses as usize, "miss")),
        (State::Healthy | State::Slow, Some(latency), _) => {
            format!("answered in {}", millis(latency))
        }
        _ => String::new(),
    };
    bot.config = None;
    (bot.agent, bot.memory_bytes, bot.probe_cost) = (None, None, ProbeCost::default());
    bot.diagnosis = None;
}

pub fn withhold_from_incident(incident: &mut IncidentRecord) {
    (incident.reason, incident.advice, incident.post_mortem) = (String::new(), None, None);
    incident.diagnosis = None;
}
