//! Between records and rows.

use rusqlite::types::Type;
use rusqlite::{Error, Result, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tally::{Counts, Histogram, Tally};
use crate::core::{
    ChannelId, ErrorClass, MessageId, MessageRef, Outcome, ProbeId, ProbeRecord, Purpose, Time,
};

const HOUR_MS: i64 = 3_600_000;

pub fn hour_of(time: Time) -> i64 {
    time.millis() / HOUR_MS
}

pub fn start_of(hour: i64) -> Time {
    Time::from_millis(hour.saturating_mul(HOUR_MS))
}

/// SQLite's integers are signed. The same 64 bits go in and come out.
pub fn unsigned(row: &Row<'_>, column: usize) -> Result<Option<u64>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(i64::cast_unsigned))
}

pub fn time(row: &Row<'_>, column: usize) -> Result<Time> {
    row.get(column).map(Time::from_millis)
}

pub fn text<'a>(row: &'a Row<'_>, column: usize) -> Result<&'a str> {
    row.get_ref(column)?.as_str().map_err(|error| unreadable(column, error))
}

/// From all the columns of `probe`.
pub fn probe(row: &Row<'_>) -> Result<ProbeRecord> {
    fn word<T>(row: &Row<'_>, column: usize, parse: fn(&str) -> Option<T>) -> Result<T> {
        parse(text(row, column)?).ok_or_else(|| unreadable(column, "an unknown word in a probe"))
    }
    Ok(ProbeRecord {
        bot: text(row, 0)?.into(),
        sent_at: time(row, 1)?,
        id: ProbeId(unsigned(row, 2)?.unwrap_or_default()),
        purpose: word(row, 3, Purpose::from_word)?,
        outcome: word(row, 4, Outcome::from_word)?,
        class: row.get::<_, Option<String>>(5)?.as_deref().and_then(ErrorClass::from_word),
        latency_ms: unsigned(row, 6)?,
        receipt_ms: unsigned(row, 7)?,
        detail: row.get(8)?,
        posted: unsigned(row, 9)?.zip(unsigned(row, 10)?).map(|(channel, message)| MessageRef {
            channel: ChannelId(channel),
            message: MessageId(message),
        }),
    })
}

/// From all the columns of `probe_hour`.
pub fn tally(row: &Row<'_>) -> Result<Tally> {
    let count = |column| row.get::<_, u32>(column).map(u64::from);
    let latencies = row.get_ref(7)?.as_blob().map_err(|error| unreadable(7, error))?;
    Ok(Tally {
        counts: Counts {
            answered: count(2)?,
            missed: count(3)?,
            void: count(4)?,
            excused: count(5)?,
            sent: count(6)?,
        },
        latencies: Histogram::from_bytes(latencies),
    })
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| unreadable(0, error))
}

pub fn to_json(record: &impl Serialize) -> Result<String> {
    serde_json::to_string(record).map_err(|error| Error::ToSqlConversionFailure(error.into()))
}

fn unreadable(column: usize, why: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::FromSqlConversionFailure(column, Type::Text, why.into())
}
