//! Retention: forgetting old records, a few at a time, so that no write waits long.

use std::time::Duration;

use rusqlite::{Connection, Result};

use super::rows::{self, hour_of, start_of};
use super::write::{execute, retally};
use crate::core::{DAY, Time};

/// The most rows that one step deletes from a table.
const STEP: u16 = 500;

/// One pass over the store.
pub struct Pass {
    before: Time,
    chores: Vec<Chore>,
}

enum Chore {
    Probes {
        bot: String,
    },
    Samples {
        service: String,
    },
    /// A statement that takes the cut-off and the most rows to delete.
    Rare(&'static str),
}

/// Run last to first, so that a restart goes only after the incidents that tell of it.
const RARE: [&str; 7] = [
    "DELETE FROM restart WHERE id IN (SELECT id FROM restart WHERE at < ?1 AND id NOT IN
       (SELECT value FROM incident, json_each(record, '$.restarts')) LIMIT ?2)",
    "DELETE FROM incident WHERE id IN (SELECT id FROM incident WHERE ended_at < ?1 LIMIT ?2)",
    "DELETE FROM config WHERE rowid IN (SELECT rowid FROM config WHERE at < ?1 LIMIT ?2)",
    "DELETE FROM start WHERE rowid IN (SELECT rowid FROM start WHERE at < ?1 LIMIT ?2)",
    "DELETE FROM blind WHERE began IN (SELECT began FROM blind WHERE ended < ?1 LIMIT ?2)",
    "DELETE FROM overdue WHERE rowid IN (SELECT rowid FROM overdue WHERE at < ?1 LIMIT ?2)",
    "DELETE FROM deed WHERE rowid IN (SELECT rowid FROM deed WHERE at < ?1 LIMIT ?2)",
];

impl Pass {
    pub fn plan(db: &Connection, retention: Duration, now: Time) -> Result<Self> {
        let before = cut_off(db, retention, now)?;
        let names = |sql| -> Result<Vec<String>> {
            db.prepare(sql)?.query_map([hour_of(before)], |row| row.get(0))?.collect()
        };
        let bots = names(
            "SELECT DISTINCT bot FROM probe_hour INDEXED BY probe_hour_by_hour WHERE hour <= ?",
        )?;
        let services = names(
            "SELECT DISTINCT service FROM sample_hour INDEXED BY sample_hour_by_hour WHERE hour <= ?",
        )?;
        let chores = (RARE.into_iter().map(Chore::Rare))
            .chain(bots.into_iter().map(|bot| Chore::Probes { bot }))
            .chain(services.into_iter().map(|service| Chore::Samples { service }));
        Ok(Self { before, chores: chores.collect() })
    }

    pub fn is_done(&self) -> bool {
        self.chores.is_empty()
    }

    /// Call it inside a transaction.
    pub fn step(&mut self, db: &Connection) -> Result<()> {
        let deleted = match self.chores.last() {
            Some(Chore::Probes { bot }) => probes(db, bot, self.before)?,
            Some(Chore::Samples { service }) => samples(db, service, self.before)?,
            Some(Chore::Rare(sql)) => db.execute(sql, (self.before.millis(), STEP))?,
            None => 0,
        };
        if deleted < STEP.into() {
            self.chores.pop();
        }
        Ok(())
    }
}

/// What is older than this goes. The clock alone is not trusted with it: a retention of 90 days
/// also keeps the latest 90 days that hold a probe, so a leap into the future costs one day.
fn cut_off(db: &Connection, retention: Duration, now: Time) -> Result<Time> {
    let mut latest_before = db.prepare("SELECT max(hour) FROM probe_hour WHERE hour < ?")?;
    let mut kept_from = hour_of(now) + 1;
    for _ in 0..retention.as_secs() / DAY.as_secs() {
        match latest_before.query_row([kept_from], |row| row.get::<_, Option<i64>>(0))? {
            Some(hour) => kept_from = hour - hour % 24,
            None => return Ok(Time::default()),
        }
    }
    Ok(start_of(kept_from).min(now - retention))
}

fn probes(db: &Connection, bot: &str, before: Time) -> Result<usize> {
    let sql = "SELECT * FROM probe WHERE bot = ? AND sent_at < ? ORDER BY sent_at LIMIT ?";
    let mut select = db.prepare_cached(sql)?;
    let old =
        select.query_map((bot, before.millis(), STEP), rows::probe)?.collect::<Result<Vec<_>>>()?;
    for hour in old.chunk_by(|a, b| hour_of(a.sent_at) == hour_of(b.sent_at)) {
        retally(db, &hour[0], |tally| hour.iter().for_each(|probe| tally.remove(probe)))?;
    }
    for probe in &old {
        execute(db, "DELETE FROM probe WHERE id = ?", [probe.id.0.cast_signed()])?;
    }
    Ok(old.len())
}

fn samples(db: &Connection, service: &str, before: Time) -> Result<usize> {
    execute(
        db,
        "DELETE FROM sample_hour WHERE service = ? AND hour < ?",
        (service, hour_of(before)),
    )?;
    let sql = "DELETE FROM sample WHERE service = ?1 AND at IN
               (SELECT at FROM sample WHERE service = ?1 AND at < ?2 LIMIT ?3)";
    execute(db, sql, (service, before.millis(), STEP))
}
