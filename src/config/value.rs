//! Plain values, as people write them. An error says how to write the value. It leaves the place,
//! and whether the value is safe to repeat, to the caller.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use chrono_tz::{TZ_VARIANTS, Tz};
use toml::de::DeValue;

use super::{keys, limits};
use crate::core::{Bytes, Cron};

pub(super) fn text(value: &DeValue) -> Result<String, String> {
    match value.as_str() {
        Some(text) if text.len() > limits::TEXT => {
            Err(format!("it is longer than the limit of {}", Bytes(limits::TEXT as u64)))
        }
        Some(text) => Ok(text.to_owned()),
        None => Err(format!("write it as text in quotes, not as TOML's {}", value.type_str())),
    }
}

/// Text that is not blank. A template that left it empty must not pass for a choice.
pub(super) fn some_text(value: &DeValue) -> Result<String, String> {
    let text = Some(text(value)?).filter(|text| !text.trim().is_empty());
    text.ok_or_else(|| "it is empty: fill it in, or leave the key out".to_owned())
}

/// A value with or without quotes, as the characters that were typed.
pub(super) fn scalar(value: &DeValue) -> Result<String, String> {
    match value {
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Boolean(flag) => Ok(flag.to_string()),
        DeValue::Array(_) | DeValue::Table(_) => Err("it takes one value, not several".to_owned()),
        DeValue::String(_) | DeValue::Datetime(_) => Ok(text(value)?.trim().to_owned()),
    }
}

/// A list, or one item without the brackets.
pub(super) fn list<T>(
    value: &DeValue,
    item: impl Fn(&DeValue) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let Some(items) = value.as_array() else {
        return Ok(vec![item(value)?]);
    };
    if items.len() > limits::LIST {
        return Err(format!("it has more than the limit of {} items", limits::LIST));
    }
    let numbered = items.iter().zip(1..).map(|(value, number)| {
        item(value.get_ref()).map_err(|error| format!("item {number}: {error}"))
    });
    numbered.collect()
}

/// A list whose order and repeats mean nothing.
pub(super) fn set<T: Ord>(
    value: &DeValue,
    item: impl Fn(&DeValue) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let mut items = list(value, item)?;
    items.sort();
    items.dedup();
    Ok(items)
}

/// `None` for the words that switch off what `[defaults]` has set.
pub(super) fn or_off<T>(
    value: &DeValue,
    parse: impl FnOnce(&DeValue) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let is_off = |word: String| ["off", "false", "0", "0s"].contains(&&*word.to_lowercase());
    if scalar(value).is_ok_and(is_off) { Ok(None) } else { parse(value).map(Some) }
}

pub(super) fn flag(value: &DeValue) -> Result<bool, String> {
    match scalar(value)?.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("write true or false".to_owned()),
    }
}

pub(super) fn count(value: &DeValue, range: RangeInclusive<u32>) -> Result<u32, String> {
    let digits = scalar(value)?;
    let number = digits.strip_suffix(".0").unwrap_or(&digits).parse().ok();
    number
        .filter(|number| range.contains(number))
        .ok_or_else(|| format!("write a whole number from {} to {}", range.start(), range.end()))
}

pub(super) fn path(value: &DeValue) -> Result<PathBuf, String> {
    match some_text(value)?.trim() {
        path if path.contains(char::is_control) => {
            Err("it holds a control character: put a path with backslashes in single quotes".into())
        }
        path if path.starts_with('$') || path.contains("${") => {
            Err("variables are not filled in here: write the path out".to_owned())
        }
        path => Ok(path.into()),
    }
}

/// One of `choices`, in any letter case, and with `-`, `_` and a space as the same.
pub(super) fn choose<T: Copy>(
    typed: &str,
    choices: &[T],
    word: impl Fn(T) -> &'static str,
) -> Result<T, String> {
    let typed = typed.trim().to_lowercase().replace(['_', ' '], "-");
    choices.iter().copied().find(|choice| word(*choice) == typed).ok_or_else(|| {
        let words: Vec<_> = choices.iter().copied().map(&word).collect();
        let guess = keys::nearest(&typed, words.iter().copied());
        let guess = guess.map(|word| format!(". Did you mean `{word}`?")).unwrap_or_default();
        format!("it must be one of {}{guess}", words.join(", "))
    })
}

pub(super) fn zone(value: &DeValue) -> Result<Tz, String> {
    let typed = text(value)?.trim().replace(' ', "_");
    let zones = TZ_VARIANTS.iter().copied();
    zones.clone().find(|zone| zone.name().eq_ignore_ascii_case(&typed)).ok_or_else(|| {
        let mut names = zones.map(Tz::name).filter(|name| !name.starts_with("Etc/"));
        let ends_so = |name: &&str| {
            name.rsplit('/').next().is_some_and(|city| city.eq_ignore_ascii_case(&typed))
        };
        let guess = names
            .clone()
            .find(ends_so)
            .or_else(|| keys::nearest(&typed, names.by_ref().filter(|name| name.contains('/'))));
        match guess {
            Some(name) => format!("no such time zone. Did you mean `{name}`?"),
            None => "no such time zone: name a region and a city, as in Europe/Berlin".to_owned(),
        }
    })
}

/// A cron line that has firings still to come.
pub(super) fn cron(line: &str, zone: Tz) -> Result<Cron, String> {
    let cron = Cron::parse(line, zone)?;
    match cron.next_after(crate::clock::wall()) {
        Some(_) => Ok(cron),
        None => {
            Err("it never fires again, since its years are over: leave the year out".to_owned())
        }
    }
}
