//! Before the third format, text from outside was stored as it came. Such a store is a door too:
//! its quotes are masked in the file at its upgrade, and until then whenever they are read.

use rusqlite::{Connection, Result};
use serde_json::Value;

use crate::mask::{MASK, mask};

/// The fields of the stored JSON that could hold text from outside.
const FIELDS: [&str; 6] = ["quote", "detail", "reason", "text", "tool", "likely_cause"];
/// Each table that holds JSON, with its column.
const JSON_COLUMNS: [(&str, &str); 5] = [
    ("incident", "record"),
    ("restart", "record"),
    ("blind", "record"),
    ("memory", "value"),
    ("note", "value"),
];

/// These quotes were cut at any letter, so a last word with a digit may be the start of a key.
pub(super) fn mask_text(text: &str) -> String {
    let masked = mask(text);
    match masked.rsplit_once(' ') {
        Some((start, last)) if last.ends_with('…') && last.contains(char::is_numeric) => {
            format!("{start} {MASK}")
        }
        _ if masked.contains(MASK) => masked,
        _ => text.to_owned(),
    }
}

/// JSON with nothing to mask stays as it is, and so does damaged JSON, which the core must find.
pub(super) fn mask_json(json: &str) -> String {
    let Ok(stored) = serde_json::from_str::<Value>(json) else { return json.to_owned() };
    let mut masked = stored.clone();
    mask_fields(&mut masked);
    if masked == stored { json.to_owned() } else { masked.to_string() }
}

fn mask_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask_fields),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(text) if FIELDS.contains(&name.as_str()) => {
                        *text = mask_text(text);
                    }
                    other => mask_fields(other),
                }
            }
        }
        _ => {}
    }
}

/// Call it inside the upgrade's transaction.
pub(super) fn mask_all(db: &Connection) -> Result<()> {
    db.execute_batch("PRAGMA secure_delete = ON")?;
    mask_column(db, ("probe", "id", "detail"), mask_text)?;
    for (table, column) in JSON_COLUMNS {
        mask_column(db, (table, "rowid", column), mask_json)?;
    }
    db.execute_batch("PRAGMA secure_delete = OFF")
}

fn mask_column(
    db: &Connection,
    (table, key, column): (&str, &str, &str),
    mask: fn(&str) -> String,
) -> Result<()> {
    let mut select =
        db.prepare(&format!("SELECT {key}, {column} FROM {table} WHERE {column} NOTNULL"))?;
    let (mut rows, mut changes) = (select.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        // Bytes that are no text are damage, which must not hold up the upgrade.
        let Ok(stored) = row.get_ref(1)?.as_str() else { continue };
        let masked = mask(stored);
        if masked != stored {
            changes.push((masked, row.get::<_, i64>(0)?));
        }
    }
    let mut update = db.prepare(&format!("UPDATE {table} SET {column} = ? WHERE {key} = ?"))?;
    for change in changes {
        update.execute(change)?;
    }
    Ok(())
}
