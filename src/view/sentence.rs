//! One-line accounts, which the log and the commands share.

use super::millis;
use crate::core::words::{excerpt, list};
use crate::core::{CureRecord, Outcome, PostMortem, ProbeRecord, RestartRecord, Verdict, span};

/// Text from outside, as one line that cannot steer a terminal.
pub fn line(text: &str) -> String {
    excerpt(text, 1_000)
}

/// What came of a probe, to follow the bot's name.
pub fn outcome(probe: &ProbeRecord) -> String {
    let latency = millis(probe.latency_ms.unwrap_or(0));
    match (probe.outcome, probe.phrase()) {
        (outcome, Some(phrase)) => format!("missed ({outcome}): {phrase}"),
        (Outcome::Void, _) => {
            format!("void: {}", line(probe.detail.as_deref().unwrap_or_default()))
        }
        (Outcome::Late, _) => format!("answered late, after {latency}"),
        _ => format!("answered in {latency}"),
    }
}

/// What came of a restart.
pub fn verdict(restart: &RestartRecord) -> String {
    let bots = list(&restart.bots, 3);
    let verdict = match restart.result {
        Verdict::Running => "the restart is under way".to_owned(),
        // A detail tells of some doubt or fault, so it may not have been restarted.
        Verdict::Verifying if restart.detail.is_some() => format!("waiting for {bots} to answer"),
        Verdict::Verifying => format!("restarted, and waiting for {bots} to answer"),
        Verdict::Helped => {
            let took = restart.ended_at.unwrap_or(restart.started_at).since(restart.started_at);
            format!("the restart helped, and was verified by an answer after {}", span(took))
        }
        Verdict::DidNotHelp => "the restart did not help".to_owned(),
        Verdict::Failed => "the restart failed".to_owned(),
        Verdict::Unverified => "the restart could not be verified".to_owned(),
    };
    match &restart.detail {
        Some(detail) => format!("{verdict}: {}", line(detail)),
        None => verdict,
    }
}

/// What came of a new conversation, to follow the bot's name.
pub fn new_conversation(cure: &CureRecord) -> &'static str {
    match cure.result {
        Verdict::Helped => "has a new conversation, and answers",
        Verdict::DidNotHelp => "was given a new conversation, but does not answer",
        Verdict::Failed => "could not be given a new conversation",
        Verdict::Unverified | Verdict::Running | Verdict::Verifying => {
            "was told to start a new conversation"
        }
    }
}

/// What a post-mortem took down, a few words each.
pub fn findings(seen: &PostMortem) -> Vec<String> {
    let growth = seen.memory_growth_per_hour.map(|growth| format!(", growing {growth} an hour"));
    let siblings = |bots: &[_], how| (!bots.is_empty()).then(|| format!("{} {how}", list(bots, 3)));
    let known = [
        seen.uptime_ms.map(|uptime| format!("up {}", millis(uptime))),
        seen.memory_bytes.map(|memory| format!("{memory}{}", growth.unwrap_or_default())),
        seen.context.map(|context| format!("context {context}")),
        seen.doing.map(|doing| doing.to_string()),
        seen.tool.as_ref().map(|tool| format!("last tool {tool}")),
        seen.class.map(|class| format!("error: {class}")),
        seen.exit.clone(),
        siblings(&seen.siblings_well, "well"),
        siblings(&seen.siblings_failing, "failing too"),
    ];
    known.into_iter().flatten().collect()
}
