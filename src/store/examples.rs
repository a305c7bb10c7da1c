//! Records and stores for tests.

use std::time::Duration;

use snowflake::Snowflake;
use tempfile::TempDir;

use super::{Reader, Store};
use crate::core::{
    Blind, Bytes, Cause, ChannelId, IncidentId, IncidentRecord, MessageId, MessageRef,
    OperatorAction, Outcome, Phase, ProbeId, ProbeRecord, Purpose, Record, RestartId,
    RestartRecord, Sample, Start, Time, Trigger, Verdict,
};

/// So many minutes after midnight on Monday 2 March 2026, UTC.
pub fn minute(minutes: u64) -> Time {
    Time::from_millis(1_772_409_600_000) + Duration::from_mins(minutes)
}

pub fn answer(id: u64, sent_at: Time, latency_ms: u64) -> ProbeRecord {
    ProbeRecord { latency_ms: Some(latency_ms), ..probe(id, sent_at, Outcome::Answered) }
}

pub fn probe(id: u64, sent_at: Time, outcome: Outcome) -> ProbeRecord {
    ProbeRecord {
        id: ProbeId(id),
        bot: "ceo".into(),
        sent_at,
        purpose: Purpose::Scheduled,
        outcome,
        class: None,
        latency_ms: None,
        receipt_ms: None,
        detail: None,
        posted: Some(MessageRef { channel: ChannelId(111), message: MessageId::first_at(sent_at) }),
    }
}

/// Rescued by the restart with the same id, if it has ended.
pub fn incident(id: u64, started_at: Time, ended_at: Option<Time>) -> IncidentRecord {
    IncidentRecord {
        id: IncidentId(id),
        bot: "ceo".into(),
        service: "ceo.service".into(),
        started_at,
        confirmed_at: started_at + Duration::from_mins(7),
        ended_at,
        cause: Cause::Silent,
        quote: None,
        misses: 3,
        phase: ended_at.map_or(Phase::Watching, |_| Phase::Rescued),
        guard: None,
        reason: ended_at
            .map_or("It has missed 3 probes.", |_| "It answered after a restart.")
            .to_owned(),
        advice: None,
        until: None,
        restarts: vec![RestartId(id)],
        missed_mentions: Vec::new(),
        cures: Vec::new(),
        post_mortem: None,
        diagnosis: None,
    }
}

pub fn restart(id: u64, started_at: Time, trigger: Trigger) -> RestartRecord {
    RestartRecord {
        id: RestartId(id),
        service: "ceo.service".into(),
        bots: vec!["ceo".into()],
        incidents: Vec::new(),
        started_at,
        trigger,
        reason: "It missed 3 probes in a row.".to_owned(),
        fresh: false,
        result: Verdict::Helped,
        detail: None,
        ended_at: Some(started_at + Duration::from_mins(1)),
    }
}

pub fn sample(at: Time, uptime: Duration, mebibytes: u64) -> Record {
    Record::Sample(Sample {
        service: "ceo.service".into(),
        at,
        uptime_ms: Some(uptime.as_millis() as u64),
        memory_bytes: Some(Bytes(mebibytes << 20)),
        restarts: 0,
        last_exit: None,
    })
}

pub fn start(at: Time) -> Record {
    let previous_exit = Some("exit 143".to_owned());
    Record::Start(Start {
        service: "ceo.service".into(),
        at,
        previous_run_ms: Some(120_000),
        previous_exit,
    })
}

pub fn blind(from: Time, to: Time) -> Record {
    Record::Blind(Blind { from, to, link: None, reason: "Discord could not be reached".to_owned() })
}

pub fn operator_action(at: Time, bot: Option<&str>, what: &str) -> Record {
    Record::OperatorAction(OperatorAction {
        at,
        by: "ada".to_owned(),
        bot: bot.map(Into::into),
        what: what.to_owned(),
    })
}

/// A closed store that holds `records`, and a reader of it.
pub async fn stored(records: impl IntoIterator<Item = Record>) -> (TempDir, Reader) {
    let state = TempDir::new().unwrap();
    let store = Store::open(state.path()).unwrap();
    store.write(records.into_iter().collect()).await.unwrap();
    store.close().await.unwrap();
    let reader = Reader::open(state.path()).unwrap();
    (state, reader)
}

/// A day in which a bot bloats and slows for 22 hours, goes silent, and is rescued.
pub fn decay() -> Vec<Record> {
    let mut dice = fastrand::Rng::with_seed(7);
    let mut records = vec![
        blind(minute(375), minute(440)),
        Record::Probe(probe(900, minute(390), Outcome::Void)),
    ];
    for at in (0..1_440).step_by(5) {
        let age = if at < 1_345 { at } else { at - 1_345 };
        let worn = age as f64 / 1_320.0;
        let memory = 270.0 + 4_400.0 * worn.min(1.0).powf(1.4) + 60.0 * dice.f64();
        records.push(sample(minute(at), Duration::from_mins(age), memory as u64));
        if at % 30 == 0 && !(375..440).contains(&at) && at != 1_320 {
            let latency = (3_500.0 + 80_000.0 * worn.powi(5)) * (0.75 + 0.5 * dice.f64());
            records.push(Record::Probe(answer(at + 1, minute(at), latency as u64)));
        }
    }
    let missed =
        [1_320, 1_323, 1_326, 1_341].map(|at| probe(2_000 + at, minute(at), Outcome::Silent));
    records.extend(missed.map(Record::Probe));
    records.push(Record::Restart(restart(1, minute(1_343), Trigger::Failure)));
    records.push(Record::Incident(incident(1, minute(1_320), Some(minute(1_350)))));
    records
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
