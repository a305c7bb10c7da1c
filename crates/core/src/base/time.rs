//! Points in time, and how lengths of time and sizes are put into words.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3_600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// A wall-clock time, to the millisecond. Arithmetic saturates, so no duration can overflow it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The end of the year 9999, the last time that RFC 3339 can spell.
    const LAST: i64 = 253_402_300_799_999;

    /// From milliseconds since 1970.
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(0, Self::LAST))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default()
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }
}

pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;
    fn add(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_add_unsigned(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;
    fn sub(self, duration: Duration) -> Self {
        Self::from_millis(self.0.saturating_sub_unsigned(millis(duration)))
    }
}

impl<Tz: chrono::TimeZone> From<DateTime<Tz>> for Time {
    fn from(time: DateTime<Tz>) -> Self {
        Self::from_millis(time.timestamp_millis())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DateTime::<Utc>::deserialize(deserializer).map(Self::from)
    }
}

/// The clocks, read together. Where they disagree on how much time has passed, the wall clock was
/// set or the machine slept.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub wall: Time,
    /// Time since any fixed moment, from a clock that is never set and stands still during a sleep.
    pub monotonic: Duration,
    /// The same from a clock that runs on during a sleep.
    pub since_boot: Duration,
}

/// A length of time as a person would say it: `350 ms`, `1.5 s`, `21 min`, `4h 10m`, `3d`.
pub fn span(duration: Duration) -> String {
    let (millis, seconds) = (duration.as_millis(), duration.as_secs());
    let minutes = seconds.saturating_add(30) / 60;
    let (hours, days) = (minutes / 60, minutes / 1_440);
    match seconds {
        0 if millis > 0 => format!("{millis} ms"),
        1..10 if millis % 1_000 >= 100 => format!("{seconds}.{} s", millis % 1_000 / 100),
        60 => "1 min".to_owned(),
        0..120 => format!("{seconds} s"),
        _ if hours == 0 => format!("{minutes} min"),
        _ if days < 2 && minutes % 60 == 0 => format!("{hours}h"),
        _ if days < 2 => format!("{hours}h {}m", minutes % 60),
        _ if hours % 24 == 0 => format!("{days}d"),
        _ => format!("{days}d {}h", hours % 24),
    }
}

/// Reads `15m` or `1h 30m`. humantime panics on some sums near 2^64 seconds, so it is never given
/// numbers that long, or that many.
pub fn parse_span(text: &str) -> Result<Duration, humantime::DurationError> {
    // It reads `1 000` as one number.
    let numbers = text.split(|c: char| !c.is_ascii_digit() && !c.is_whitespace());
    let longest_number = numbers.map(|number| number.trim().len()).max();
    if text.len() > 100 || longest_number > Some(10) {
        return Err(humantime::DurationError::NumberOverflow);
    }
    humantime::parse_duration(text)
}

/// An amount of memory. It is shown in binary units, as systemd shows it: `270M`, `4.6G`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(40, "T"), (30, "G"), (20, "M"), (10, "K")];
        let (shift, unit) =
            units.into_iter().find(|(shift, _)| self.0 >> shift > 0).unwrap_or((0, "B"));
        let amount = self.0 as f64 / (1_u64 << shift) as f64;
        let digits = format!("{amount:.*}", usize::from(amount < 10.0));
        write!(f, "{}{unit}", digits.trim_end_matches(".0"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_as_people_say_them() {
        let said = [0, 350, 1_500, 45_000, 60_000, 1_260_000, 3_590_000, 15_000_000, 266_400_000]
            .map(|millis| span(Duration::from_millis(millis)));
        let right = ["0 s", "350 ms", "1.5 s", "45 s", "1 min", "21 min", "1h", "4h 10m", "3d 2h"];
        assert_eq!(said, right);
    }

    #[test]
    fn sizes_read_as_systemd_shows_them() {
        let shown = [0, 270 << 20, 3 << 30, 4_939_212_390].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(shown, ["0B", "270M", "3G", "4.6G"]);
    }

    #[test]
    fn a_span_too_long_to_hold_is_an_error() {
        assert_eq!(parse_span("1h 30m"), Ok(Duration::from_mins(90)));
        assert!(parse_span("18446744073709551615s1000ms").is_err());
    }

    #[test]
    fn no_duration_overflows_a_time() {
        let last = Time::default() + Duration::MAX;
        assert_eq!(last.to_string(), "9999-12-31T23:59:59.999Z");
        assert_eq!(last - Duration::MAX, Time::default());
    }
}
