//! A pause as a person asks for it, in chat or on the command line.

use std::time::Duration;

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Weekday};
use chrono_tz::Tz;

use crate::core::words::excerpt;
use crate::core::{Command, PauseEnd, Time, Whom, time_of_day};
use crate::mask::mask;

/// So much fits on the board, beside the name of whoever paused.
const LONGEST_REASON: usize = 100;

pub struct Order<'a> {
    pub whom: Whom,
    pub length: Option<Duration>,
    pub until: Option<&'a str>,
    pub reason: Option<&'a str>,
}

impl Order<'_> {
    /// `until` is read in `zone`. The error may hold words that were typed.
    pub fn command(self, now: Time, zone: Tz) -> Result<Command, String> {
        let end = match (self.length, self.until) {
            (None, None) => PauseEnd::Usual,
            (Some(length), None) => PauseEnd::After(length),
            (None, Some(typed)) => PauseEnd::At(moment(typed, now, zone)?),
            (Some(_), Some(_)) => return Err("Give `for` or `until`, not both.".to_owned()),
        };
        let reason = excerpt(self.reason.unwrap_or_default(), usize::MAX);
        if reason.chars().count() > LONGEST_REASON {
            return Err(format!("Keep the reason to {LONGEST_REASON} characters."));
        }
        // The sentences that quote it bring their own full stop.
        let reason = Some(mask(reason.trim_end_matches('.'))).filter(|it| !it.is_empty());
        Ok(Command::Pause { whom: self.whom, end, reason })
    }
}

/// The first moment after `now` that fits a time of day, a day, or a day and then a time.
fn moment(typed: &str, now: Time, zone: Tz) -> Result<Time, String> {
    let shown = excerpt(typed, 40);
    let unclear = || {
        format!(
            "\"{shown}\" is no time to end a pause at. Write 18:00, 6pm, tomorrow 9:00, monday or \
             2027-03-02 9:00, in {zone} time. A length goes in `for`."
        )
    };
    let typed = typed.to_lowercase();
    let words = Vec::from_iter(typed.split_whitespace().filter(|word| *word != "at"));
    let (first, rest) = words.split_first().ok_or_else(unclear)?;
    let today = now.utc().with_timezone(&zone).date_naive();
    let (days, clock) = match days(first, today) {
        Some(days) => (days, rest.concat()),
        None => (today.iter_days().take(2).collect(), words.concat()),
    };
    let clock =
        if clock.is_empty() { NaiveTime::MIN } else { time_of_day(&clock).ok_or_else(unclear)? };
    let on = |day: NaiveDate| {
        let local = day.and_time(clock);
        // Daylight saving skips an hour once a year, and the clocks then show the next one.
        let skipped = || (local + TimeDelta::hours(1)).and_local_timezone(zone).latest();
        local.and_local_timezone(zone).latest().or_else(skipped).map(Time::from)
    };
    let first = days.into_iter().filter_map(on).find(|time| *time > now);
    first.ok_or_else(|| format!("\"{shown}\" has passed, in {zone} time."))
}

/// The days that `word` may stand for, the soonest first.
fn days(word: &str, today: NaiveDate) -> Option<Vec<NaiveDate>> {
    if let Ok(weekday) = word.parse::<Weekday>() {
        return Some(today.iter_days().take(8).filter(|day| day.weekday() == weekday).collect());
    }
    let day = match word {
        "today" => today,
        "tomorrow" => today.succ_opt()?,
        date => date.parse().ok().filter(|day: &NaiveDate| day.year() < 10_000)?,
    };
    Some(vec![day])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn until_is_the_next_such_moment_in_the_canarys_zone() {
        // It is a Saturday noon in Berlin, and the clocks skip from 2:00 to 3:00 that night.
        let now =
            Time::from("2027-03-27T11:00:00Z".parse::<chrono::DateTime<chrono::Utc>>().unwrap());
        let read = |typed| moment(typed, now, chrono_tz::Europe::Berlin).map(|it| it.to_string());
        for (typed, utc) in [
            ("18:00", "03-27T17:00"),
            (" 6 PM ", "03-27T17:00"),
            ("9:30", "03-28T07:30"),
            ("12:00", "03-28T10:00"),
            ("2:30", "03-28T01:30"),
            ("Tomorrow at 6pm", "03-28T16:00"),
            ("monday", "03-28T22:00"),
            ("Sat 13:00", "03-27T12:00"),
            ("sat 9am", "04-03T07:00"),
            ("2027-04-02 09:00", "04-02T07:00"),
        ] {
            assert_eq!(read(typed), Ok(format!("2027-{utc}:00.000Z")), "{typed}");
        }
        for typed in ["", "at", "20m", "2h", "25:00", "monday soon", "2027-02-30", "+262142-12-31"]
        {
            assert!(read(typed).unwrap_err().contains("Write 18:00"), "{typed}");
        }
        for typed in ["today 9:00", "2026-01-01"] {
            assert!(read(typed).unwrap_err().contains("has passed"), "{typed}");
        }
    }
}
