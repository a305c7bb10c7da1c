//! Files history under new names.

use std::collections::BTreeMap;
use std::fmt::Display;

use rusqlite::{Connection, Result};

use crate::core::Renames;

/// Each takes the old name and the new.
const OF_A_BOT: [&str; 4] = [
    "UPDATE probe SET bot = ?2 WHERE bot = ?1",
    "UPDATE OR REPLACE probe_hour SET bot = ?2 WHERE bot = ?1",
    "UPDATE incident SET bot = ?2, record = iif(json_valid(record),
       json_set(record, '$.bot', ?2), record) WHERE bot = ?1",
    "UPDATE deed SET bot = ?2, record = iif(json_valid(record),
       json_set(record, '$.bot', ?2), record) WHERE bot = ?1",
];
const IN_RESTARTS: &str = "UPDATE restart SET record = json_set(record,
      (SELECT fullkey FROM json_each(record, '$.bots') WHERE value = ?1), ?2)
    WHERE iif(json_valid(record), ?1 IN (SELECT value FROM json_each(record, '$.bots')), 0)";

/// A record of a restart or an incident goes on telling what its service was called then.
const OF_A_SERVICE: [&str; 3] = [
    "UPDATE OR REPLACE sample SET service = ?2 WHERE service = ?1",
    "UPDATE OR REPLACE sample_hour SET service = ?2 WHERE service = ?1",
    "UPDATE start SET service = ?2 WHERE service = ?1",
];

/// Call it inside a transaction.
pub fn apply(db: &Connection, renames: &Renames) -> Result<()> {
    for sql in OF_A_BOT.into_iter().chain([IN_RESTARTS]) {
        rename(db, sql, &renames.bots)?;
    }
    OF_A_SERVICE.into_iter().try_for_each(|sql| rename(db, sql, &renames.services))
}

/// Two may swap, so each goes by way of a name that nothing can have.
fn rename<T: Display>(db: &Connection, sql: &str, names: &BTreeMap<T, T>) -> Result<()> {
    let mut update = db.prepare(sql)?;
    let out = names.iter().map(|(old, new)| (old.to_string(), format!("//{new}")));
    let back = names.values().map(|new| (format!("//{new}"), new.to_string()));
    out.chain(back).try_for_each(|names| update.execute(names).map(drop))
}
