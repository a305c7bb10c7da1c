//! The hours of each day in which pages wait.

use std::fmt;

use chrono::{NaiveTime, Timelike};
use chrono_tz::Tz;

use super::Cron;
use crate::base::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct QuietHours([(NaiveTime, Cron); 2]);

impl QuietHours {
    /// From `23:00-07:00`, `23-7` or `11pm to 7am`.
    pub fn parse(text: &str, zone: Tz) -> Result<Self, String> {
        const HOW: &str = "write two times of day, as in \"23:00-07:00\"";
        let text = text.to_lowercase().replace("to", "-").replace(char::is_whitespace, "");
        let (from, to) = text.split_once(['-', '–', '—']).ok_or(HOW)?;
        let [from, to] = [from, to].map(time_of_day);
        let (from, to) = from.zip(to).ok_or(HOW)?;
        if from == to {
            return Err("they end when they begin: give two different times".to_owned());
        }
        let daily =
            |at: NaiveTime| Cron::parse(&format!("{} {} * * *", at.minute(), at.hour()), zone);
        Ok(Self([(from, daily(from)?), (to, daily(to)?)]))
    }

    /// Their end, if they hold `now`.
    pub fn until(&self, now: Time) -> Option<Time> {
        let [begin, end] = self.0.each_ref().map(|(_, cron)| cron.next_after(now));
        end.filter(|_| end < begin)
    }
}

/// From `23:00`, `23` or `11pm`, in small letters and without spaces.
pub fn time_of_day(text: &str) -> Option<NaiveTime> {
    let digits = text.trim_end_matches(['a', 'p', 'm']);
    let (half, minutes) =
        (&text[digits.len()..], if digits.contains([':', '.']) { "" } else { ":00" });
    let time = format!("{}{minutes}{half}", digits.replace('.', ":")).replace("24:00", "0:00");
    NaiveTime::parse_from_str(&time, if half.is_empty() { "%H:%M" } else { "%I:%M%p" }).ok()
}

impl fmt::Display for QuietHours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(from, _), (to, _)] = &self.0;
        write!(f, "{}-{}", from.format("%R"), to.format("%R"))
    }
}
