//! Durations and sizes, as people write them.

use std::time::Duration;

use toml::de::DeValue;

use super::{limits, value};
use crate::core::{Bytes, parse_span, span};

/// Reads `30s`, `2 Minutes`, `1H` or `1h 30m`, from 100 ms to ten years. The error says how to mend
/// it.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match parse_wait(text)? {
        Duration::ZERO => Err(too_short()),
        duration => Ok(duration),
    }
}

/// A duration for which none at all makes sense.
fn parse_wait(text: &str) -> Result<Duration, String> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_number = |text: &str| text.len() < 12 && text.parse::<f64>().is_ok_and(f64::is_finite);
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    if text.starts_with('-') {
        return Err("a duration cannot be negative".to_owned());
    }
    if is_number(&text) {
        return Err(format!(
            "{text} has no unit: write \"{text}s\" for seconds or \"{text}m\" for minutes"
        ));
    }
    // humantime takes `M` for months, and people mean minutes.
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(
            "`M` could mean minutes or months: write `m` for minutes, or count in days".into()
        );
    }
    match parse_span(&text.to_lowercase()) {
        Ok(Duration::ZERO) => Ok(Duration::ZERO),
        Ok(duration) if duration < limits::SHORTEST => Err(too_short()),
        Ok(duration) if duration <= limits::LONGEST => Ok(duration),
        Ok(_) | Err(humantime::DurationError::NumberOverflow) => {
            Err("it is longer than the limit of ten years".to_owned())
        }
        Err(_) => Err("this is no duration: write a number and a unit, as in \"500ms\", \"30s\", \
                       \"5m\", \"1h 30m\" or \"90d\""
            .to_owned()),
    }
}

fn too_short() -> String {
    format!("it must be {} or longer", span(limits::SHORTEST))
}

pub(super) fn duration(value: &DeValue) -> Result<Duration, String> {
    parse_duration(&value::scalar(value)?)
}

/// A duration, or `0s` for none.
pub(super) fn wait(value: &DeValue) -> Result<Duration, String> {
    parse_wait(&value::scalar(value)?)
}

/// An amount of memory. Units are binary however they are spelt, as in systemd.
pub(super) fn size(value: &DeValue) -> Result<Bytes, String> {
    let text = value::scalar(value)?.to_lowercase();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let amount = text.strip_suffix(unit).and_then(|digits| digits.parse::<f64>().ok());
    let shift = match unit.trim() {
        "" | "b" => Some(0),
        "k" | "kb" | "ki" | "kib" => Some(10),
        "m" | "mb" | "mi" | "mib" => Some(20),
        "g" | "gb" | "gi" | "gib" => Some(30),
        "t" | "tb" | "ti" | "tib" => Some(40),
        _ => None,
    };
    let (amount, shift) = amount
        .zip(shift)
        .ok_or("this is no size: write a number and a unit, as in \"500M\" or \"2.5G\"")?;
    match (amount * (1_u64 << shift) as f64) as u64 {
        bytes if bytes >> 20 == 0 => {
            Err(format!("{} is less than any bot needs: give a unit, M or G", Bytes(bytes)))
        }
        bytes if bytes >> 50 > 0 => Err("it is larger than the limit of 1024T".to_owned()),
        bytes => Ok(Bytes(bytes)),
    }
}
