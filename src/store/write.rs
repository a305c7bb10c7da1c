//! The statements that write a record, and keep the hourly sums in step with it.

use rusqlite::{Connection, OptionalExtension, Params, Result, params};

use super::rows::{self, hour_of, to_json};
use super::tally::Tally;
use crate::core::{BotName, ProbeRecord, Record, Sample, Time};

pub fn execute(db: &Connection, sql: &str, params: impl Params) -> Result<usize> {
    db.prepare_cached(sql)?.execute(params)
}

/// Call it inside a transaction.
pub fn records<'a>(
    db: &Connection,
    records: impl Iterator<Item = &'a Record>,
    now: Time,
) -> Result<()> {
    let (mut last_probe, mut last_incident, mut last_restart) = (0, 0, 0);
    for record in records {
        match record {
            Record::Probe(record) => {
                last_probe = last_probe.max(record.id.0.cast_signed());
                probe(db, record)
            }
            Record::Sample(record) => sample(db, record),
            Record::Incident(record) => {
                let (id, ended) = (record.id.0.cast_signed(), record.ended_at.map(Time::millis));
                last_incident = last_incident.max(id);
                let row = (id, record.bot.as_str(), ended, to_json(record)?);
                execute(db, "REPLACE INTO incident VALUES (?, ?, ?, ?)", row)
            }
            Record::Restart(record) => {
                let id = record.id.0.cast_signed();
                last_restart = last_restart.max(id);
                let row = (id, record.started_at.millis(), to_json(record)?);
                execute(db, "REPLACE INTO restart VALUES (?, ?, ?)", row)
            }
            Record::Config(record) => {
                let row = (record.service.as_str(), record.at.millis(), to_json(record)?);
                execute(db, "INSERT INTO config VALUES (?, ?, ?)", row)
            }
            Record::Start(record) => {
                let row = (record.service.as_str(), record.at.millis(), to_json(record)?);
                execute(db, "INSERT INTO start VALUES (?, ?, ?)", row)
            }
            Record::Blind(record) => {
                let row = (record.from.millis(), record.to.millis(), to_json(record)?);
                execute(db, "REPLACE INTO blind VALUES (?, ?, ?)", row)
            }
            Record::Overdue(record) => {
                let row = (record.at.millis(), to_json(record)?);
                execute(db, "INSERT INTO overdue VALUES (?, ?)", row)
            }
            Record::OperatorAction(record) => {
                let bot = record.bot.as_ref().map(BotName::as_str);
                execute(
                    db,
                    "INSERT INTO deed VALUES (?, ?, ?)",
                    (record.at.millis(), bot, to_json(record)?),
                )
            }
            Record::Forget { key } => execute(db, "DELETE FROM memory WHERE key = ?", [key]),
            Record::Memory { key, value } => {
                execute(db, "REPLACE INTO memory VALUES (?, ?)", (key, value))
            }
        }?;
    }
    let sql = "UPDATE latest SET probe = max(probe, ?), incident = max(incident, ?),
               restart = max(restart, ?), written = ?";
    execute(db, sql, (last_probe, last_incident, last_restart, now.millis())).map(drop)
}

fn probe(db: &Connection, probe: &ProbeRecord) -> Result<usize> {
    let id = probe.id.0.cast_signed();
    let earlier =
        db.prepare_cached("SELECT * FROM probe WHERE id = ?")?.query_row([id], rows::probe);
    if let Some(earlier) = earlier.optional()? {
        retally(db, &earlier, |tally| tally.remove(&earlier))?;
    }
    retally(db, probe, |tally| tally.add(probe))?;
    let row = params![
        probe.bot.as_str(),
        probe.sent_at.millis(),
        id,
        probe.purpose.word(),
        probe.outcome.word(),
        probe.class.map(|class| class.word()),
        probe.latency_ms.map(u64::cast_signed),
        probe.receipt_ms.map(u64::cast_signed),
        probe.detail,
        probe.posted.map(|posted| posted.channel.0.cast_signed()),
        probe.posted.map(|posted| posted.message.0.cast_signed()),
    ];
    execute(db, "REPLACE INTO probe VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
}

/// Changes the sum of the hour that `probe` belongs to.
pub fn retally(
    db: &Connection,
    probe: &ProbeRecord,
    change: impl FnOnce(&mut Tally),
) -> Result<usize> {
    let (bot, hour) = (probe.bot.as_str(), hour_of(probe.sent_at));
    let mut select = db.prepare_cached("SELECT * FROM probe_hour WHERE bot = ? AND hour = ?")?;
    let mut tally = select.query_row((bot, hour), rows::tally).optional()?.unwrap_or_default();
    change(&mut tally);
    let Tally { counts, latencies } = tally;
    if counts.total() == 0 {
        return execute(db, "DELETE FROM probe_hour WHERE bot = ? AND hour = ?", (bot, hour));
    }
    let [answered, missed, void, excused, sent] =
        [counts.answered, counts.missed, counts.void, counts.excused, counts.sent]
            .map(u64::cast_signed);
    // Unlike REPLACE, an update leaves the index alone: one page less to write for each probe.
    let sql = "INSERT INTO probe_hour VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
               SET answered = ?3, missed = ?4, void = ?5, excused = ?6, sent = ?7, latencies = ?8";
    execute(db, sql, (bot, hour, answered, missed, void, excused, sent, latencies.to_bytes()))
}

fn sample(db: &Connection, sample: &Sample) -> Result<usize> {
    let service = sample.service.as_str();
    let uptime = sample.uptime_ms.map(u64::cast_signed);
    let memory = sample.memory_bytes.map(|bytes| bytes.0.cast_signed());
    let row = (service, sample.at.millis(), uptime, memory, sample.restarts, &sample.last_exit);
    execute(db, "REPLACE INTO sample VALUES (?, ?, ?, ?, ?, ?)", row)?;
    let sql = "INSERT INTO sample_hour VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET
               uptime_ms = coalesce(max(uptime_ms, ?3), uptime_ms, ?3),
               memory_bytes = coalesce(max(memory_bytes, ?4), memory_bytes, ?4)";
    execute(db, sql, (service, hour_of(sample.at), uptime, memory))
}
