//! One-line accounts, which the log and the commands share.

use std::time::Duration;

use super::millis;
use crate::core::words::{excerpt, list};
use crate::core::{
    BotStatus, Cost, CureRecord, LONGEST_PAUSE, Origin, Outcome, PostMortem, ProbeRecord,
    RestartRecord, Verdict, span,
};

pub const NEVER_RESTARTED: &str =
    "It is never restarted: that takes a file in the probes folder, with [restart].";
pub const TEN_TIMES_THE_PROBES: &str = "Probe ten times as often, or more?";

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

/// What a bot's first probe shows.
pub fn hearing(probe: &ProbeRecord) -> &'static str {
    match probe.outcome {
        Outcome::Answered | Outcome::Late => "It can hear the canary.",
        Outcome::Error | Outcome::Wrong | Outcome::Silent => {
            "It can hear the canary, but did not answer."
        }
        Outcome::Deaf => "It does not seem to hear the canary: most bots ignore other bots.",
        Outcome::Void => "The canary cannot tell yet whether it is heard.",
    }
}

/// What came of `remove`. `named` lists `bots`, which are as they were before it.
pub fn removed(bots: &[BotStatus], named: &str) -> String {
    match bots {
        [bot] if bot.origin != Origin::Added => {
            format!("What `add` had stored is gone. {named} is still watched, from its file.")
        }
        [_] => format!("{named} is no longer watched. Its history is kept."),
        _ => format!("{named} are no longer watched. Their history is kept."),
    }
}

/// The lines that go with [`TEN_TIMES_THE_PROBES`].
pub fn dear_schedule(now: Cost, then: Cost, cap: Option<u32>) -> Vec<String> {
    let mut lines = vec![format!("Now: {now}"), format!("Then: {then}")];
    if let Some(cap) = cap {
        lines.push(format!(
            "The fleet's cap of {cap} a day would thin that, and other bots' probes too."
        ));
    }
    lines
}

/// Where a bot or its schedule comes from, unless that is its file.
pub fn origin(origin: Origin) -> &'static str {
    match origin {
        Origin::File => "",
        Origin::Rescheduled => "override, set by a command",
        Origin::Added => "override, added by a command",
    }
}

/// What came of taking or snoozing pages, of which `open` had not ended.
pub fn taken(open: usize, snooze: Option<Duration>) -> String {
    match snooze {
        _ if open == 0 => "That page will not ping again anyway.".to_owned(),
        None => "It is yours, and will not ping again.".to_owned(),
        Some(length) => format!(
            "It pings again in {}, unless it is over by then or the hours are quiet.",
            span(length.min(LONGEST_PAUSE))
        ),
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
        seen.uptime_ms.map(|uptime| format!("failed at an age of {}", millis(uptime))),
        seen.memory_bytes.map(|memory| format!("{memory}{}", growth.unwrap_or_default())),
        seen.context.map(|context| format!("context {context}")),
        seen.doing.map(|doing| doing.to_string()),
        seen.tool.as_ref().map(|tool| format!("last tool {tool}")),
        seen.class.map(|class| format!("error: {class}")),
        seen.exit.clone(),
        siblings(&seen.siblings_well, "alive"),
        siblings(&seen.siblings_failing, "failing too"),
    ];
    known.into_iter().flatten().collect()
}
