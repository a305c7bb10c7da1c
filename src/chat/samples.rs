//! Ordinary values for the tests to start from.

use std::sync::LazyLock;

use snowflake::GuildId;

use super::Atlas;
use crate::core::*;
use crate::discord::{Identity, Servers};

pub static NOW: LazyLock<Time> = LazyLock::new(|| Time::from_millis(1_800_000_000_000));

/// Ids are as long as they can be, because links to them count towards Discord's limits.
pub const SERVER: Identity =
    Identity { canary: UserId(1), application: 1, guild: GuildId(u64::MAX), owner: UserId(3) };

pub static ATLAS: LazyLock<Atlas> = LazyLock::new(|| {
    let atlas = Atlas::default();
    atlas.learn(Servers::default(), SERVER.guild);
    atlas
});

pub fn message(id: u64) -> MessageRef {
    MessageRef { channel: ChannelId(u64::MAX >> 1), message: MessageId(u64::MAX - id) }
}

pub fn alert(kind: AlertKind, level: Level) -> Alert {
    Alert {
        at: *NOW,
        level,
        bots: vec!["qa".into()],
        incident: Some(IncidentId(1)),
        ..Alert::new(kind, "qa is failing: its login is not accepted", "").needing(
            "restarts nothing for this.",
            Step::Check.told("Log it in again, then check it."),
        )
    }
}

pub fn incident(id: u64, bot: &str) -> IncidentRecord {
    IncidentRecord {
        id: IncidentId(id),
        bot: bot.into(),
        service: format!("{bot}.service").as_str().into(),
        started_at: *NOW - 7 * MINUTE,
        confirmed_at: *NOW,
        ended_at: None,
        cause: Cause::Silent,
        quote: None,
        misses: 3,
        phase: Phase::Held,
        guard: Some(GuardName::Patience),
        reason: "It may be deep in a task.".to_owned(),
        advice: None,
        until: Some(*NOW + 13 * MINUTE),
        restarts: Vec::new(),
        missed_mentions: Vec::new(),
        cures: Vec::new(),
        post_mortem: None,
        diagnosis: None,
    }
}

pub fn ended(incident: IncidentRecord) -> IncidentRecord {
    IncidentRecord {
        ended_at: Some(*NOW + 14 * MINUTE),
        phase: Phase::Rescued,
        guard: None,
        reason: "It answered after a restart.".to_owned(),
        until: None,
        restarts: vec![RestartId(1)],
        ..incident
    }
}

pub fn bot(name: &str, state: State, reason: &str) -> BotStatus {
    BotStatus {
        overdue: Vec::new(),
        pages: Vec::new(),
        name: name.into(),
        state,
        reason: reason.to_owned(),
        diagnosis: None,
        bot: UserId(4),
        channel: ChannelId(5),
        service: Some(format!("{name}.service").as_str().into()),
        preset: "openclaw".to_owned(),
        schedule: "every 30 min".to_owned(),
        origin: Origin::File,
        probes_per_day: 48.0,
        probe_cost: ProbeCost { tokens: 8_000, cached: 0, is_measured: true },
        last_heard_at: None,
        ping: Default::default(),
        groups: Vec::new(),
        last_probe_at: Some(*NOW - MINUTE),
        last_outcome: Some(Outcome::Answered),
        latency_ms: Some(4_200),
        next_probe_at: Some(*NOW + 29 * MINUTE),
        misses: 0,
        paused_until: None,
        incident: None,
        guard: None,
        held_until: None,
        config: None,
        uptime_ms: Some(22 * 3_600_000),
        agent: None,
        memory_bytes: Some(Bytes(4_939_212_390)),
        restarts_24h: 0,
        failed_restarts_24h: 0,
        other_starts_24h: 2,
        has_logs: true,
    }
}

pub fn restart(result: Verdict) -> RestartRecord {
    RestartRecord {
        id: RestartId(1),
        service: "ceo.service".into(),
        bots: vec!["ceo".into()],
        incidents: vec![IncidentId(1)],
        started_at: *NOW + 13 * MINUTE,
        trigger: Trigger::Person,
        reason: "ana (50) asked for it.".to_owned(),
        fresh: false,
        result,
        detail: None,
        ended_at: Some(*NOW + 14 * MINUTE),
    }
}

pub fn agent(tool: &str) -> AgentStatus {
    AgentStatus {
        doing: Some(Doing::Working),
        summary: Some(format!("working in {tool}")),
        class: None,
        tool: Some(tool.to_owned()),
        context: Some(ContextUse { tokens: 194_000, window: Some(200_000) }),
    }
}

pub fn post_mortem(likely_cause: &str) -> PostMortem {
    PostMortem { likely_cause: likely_cause.to_owned(), is_guess: true, ..PostMortem::default() }
}

pub fn cure(cure: Cure, result: Verdict) -> CureRecord {
    let has_ended = !matches!(result, Verdict::Running | Verdict::Verifying);
    CureRecord {
        cure,
        channel: ChannelId(5),
        started_at: *NOW,
        reason: "It has missed 3 probes.".to_owned(),
        result,
        detail: None,
        ended_at: has_ended.then(|| *NOW + MINUTE),
    }
}
