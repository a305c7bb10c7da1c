//! Reads and shows the policy keys, by the way in which each is written.

use std::time::Duration;

use serde_json::{Value, json};
use toml::de::DeValue;

use super::quantity::{duration, size, wait};
use super::table::Table;
use super::value::{self, or_off, text};
use super::{draft, limits};
use crate::core::{Cause, Policy, Slot, span};

pub(super) fn read(policy: &mut Policy, table: &Table) {
    let cause = |word: &DeValue| value::choose(&text(word)?, Cause::ALL, Cause::word);
    let message = |text: &DeValue| draft::message(text, &["code", "mention", "missed"]);
    for (key, slot) in policy.slots() {
        match slot {
            Slot::Causes(field) => table.set(field, key, |words| value::set(words, cause)),
            Slot::Count(field) => table.set(field, key, |it| value::count(it, limits::COUNT)),
            Slot::Flag(field) => table.set(field, key, value::flag),
            Slot::Span(field) => table.set(field, key, duration),
            Slot::Wait(field) => table.set(field, key, wait),
            Slot::SpanOrOff(field) => table.set(field, key, |it| or_off(it, duration)),
            Slot::MemoryOrOff(field) => table.set(field, key, |it| or_off(it, size)),
            Slot::MessageOrOff(field) => table.set(field, key, |it| or_off(it, message)),
        }
    }
}

/// A key's field in `check --json`, whose name ends in its unit.
pub(super) fn field((key, slot): (&str, Slot)) -> (String, Value) {
    let ms = |duration: Duration| duration.as_millis();
    let (unit, value) = match slot {
        Slot::Causes(causes) => ("", json!(causes)),
        Slot::Count(count) => ("", json!(count)),
        Slot::Flag(flag) => ("", json!(flag)),
        Slot::Span(duration) | Slot::Wait(duration) => ("_ms", json!(ms(*duration))),
        Slot::SpanOrOff(duration) => ("_ms", json!(duration.map(ms))),
        Slot::MemoryOrOff(bytes) => ("_bytes", json!(bytes)),
        Slot::MessageOrOff(text) => ("", json!(text)),
    };
    (format!("{key}{unit}"), value)
}

/// A value for a sentence, if it is short.
pub(super) fn shown(slot: &Slot) -> Option<String> {
    Some(match slot {
        Slot::Causes(causes) => {
            format!("[{}]", causes.iter().map(|it| it.word()).collect::<Vec<_>>().join(", "))
        }
        Slot::Count(count) => count.to_string(),
        Slot::Flag(flag) => flag.to_string(),
        Slot::Span(duration) | Slot::Wait(duration) => span(**duration),
        Slot::SpanOrOff(duration) => duration.map_or("off".to_owned(), span),
        Slot::MemoryOrOff(bytes) => bytes.map_or("off".to_owned(), |it| it.to_string()),
        Slot::MessageOrOff(_) => return None,
    })
}
