//! Moves a copy of an old store to this hour and to this Discord, so that its pause has not run
//! out and its channels exist. It goes by the values alone, and changes nothing of the format.

use std::collections::BTreeMap;
use std::path::Path;

use botcanary::clock;
use botcanary::core::Time;
use regex::{Captures, Regex};
use rusqlite::Connection;
use rusqlite::types::Value;
use serde::Deserialize;

const HOUR: i64 = 3_600_000;

pub struct Transplant {
    written_at: i64,
    hours: i64,
    ids: BTreeMap<u64, u64>,
    time_or_id: Regex,
}

#[derive(Deserialize)]
struct Origin {
    written_at: Time,
    ids: Vec<u64>,
}

impl Transplant {
    pub fn new(facts: &str, ids: Vec<u64>) -> Self {
        let origin: Origin = serde_json::from_str(facts).unwrap();
        let written_at = origin.written_at.millis();
        Self {
            written_at,
            hours: (clock::wall().millis() - written_at).div_euclid(HOUR),
            ids: origin.ids.into_iter().zip(ids).collect(),
            time_or_id: Regex::new(r#""2\d{3}-[\d-]+T[\d:.]+Z"|\d{17,19}"#).unwrap(),
        }
    }

    pub fn text(&self, text: &str) -> String {
        let moved = |found: &Captures| match serde_json::from_str::<Time>(&found[0]) {
            Ok(time) => format!("\"{}\"", Time::from_millis(time.millis() + self.hours * HOUR)),
            Err(_) => {
                found[0].parse().map_or(found[0].to_owned(), |id| self.number(id).to_string())
            }
        };
        self.time_or_id.replace_all(text, moved).into_owned()
    }

    fn number(&self, number: i64) -> i64 {
        match self.ids.get(&number.cast_unsigned()) {
            Some(id) => id.cast_signed(),
            None if number.abs_diff(self.written_at) < HOUR as u64 => number + self.hours * HOUR,
            None if number.abs_diff(self.written_at / HOUR) <= 1 => number + self.hours,
            None => number,
        }
    }

    pub fn store(&self, path: &Path) {
        let db = Connection::open(path).unwrap();
        let texts = |sql: &str| -> Vec<(String, String)> {
            let mut select = db.prepare(sql).unwrap();
            select.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
        };
        db.execute_batch("BEGIN").unwrap();
        for (table, column) in texts(
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table'",
        ) {
            // The far end goes first, so that no value is moved twice.
            let order = if self.hours > 0 { "DESC" } else { "ASC" };
            let sql = format!("SELECT DISTINCT {column} FROM {table} ORDER BY 1 {order}");
            let mut select = db.prepare(&sql).unwrap();
            let values: Vec<Value> =
                select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
            for old in values {
                let new = match &old {
                    Value::Text(text) => Value::Text(self.text(text)),
                    Value::Integer(number) => Value::Integer(self.number(*number)),
                    _ => continue,
                };
                let sql = format!("UPDATE {table} SET {column} = ? WHERE {column} = ?");
                db.execute(&sql, (new, old)).unwrap();
            }
        }
        db.execute_batch("COMMIT").unwrap();
    }
}
