//! One-line accounts, which the log and the commands share.

use super::millis;
use crate::core::words::{excerpt, list};
use crate::core::{Outcome, ProbeRecord, RestartRecord, Verdict, span};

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
