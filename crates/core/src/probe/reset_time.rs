//! When a limit ends, by the words of the message that reports it.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, Datelike, Month, NaiveDateTime, NaiveTime, TimeZone, Weekday};
use chrono_tz::Tz;
use regex::{Captures, Regex};

use crate::base::{DAY, Time};

/// No limit lasts longer than a month, so a later time is something else.
const LATEST: Duration = DAY.saturating_mul(32);

/// The beginnings of the words for a second, a minute, an hour and a day.
const UNITS: [(&str, f64); 4] = [
    ("sec|sek|seg|сек|秒|초", 1.0),
    ("min|мин|хв|分|분", 60.0),
    ("ho|hr|he|stund|std|ore|ora|uur|godz|час|год|小时|小時|時間|시간", 3_600.0),
    ("day|tag|jour|día|dia|giorn|dag|дн|ден|天|日|일", 86_400.0),
];

struct Forms {
    stamp: Regex,
    epoch: Regex,
    clock: Regex,
    zone: Regex,
    day: Regex,
    wait: Regex,
    amount: Regex,
}

static FORMS: LazyLock<Option<Forms>> = LazyLock::new(|| {
    let form = |pattern: &str| Regex::new(pattern).ok();
    let amount = r"([0-9]{1,6}(?:\.[0-9]+)?) ?([^ -@]{1,9})";
    Some(Forms {
        stamp: form(
            r"([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9]{2}:[0-9]{2})[0-9:.]*(Z|[+-][0-9:]{5})?",
        )?,
        epoch: form(r"(?:^|[^0-9A-Za-z])([12][0-9]{9})(?:$|[^0-9A-Za-z])")?,
        clock: form(
            r"([0-9]{1,2})(?::([0-9]{2})(?::[0-9]{2})?(?: ?([ap])m)?| ?([ap])m(?:$|[^a-z]))",
        )?,
        zone: form(r"UTC|GMT|[A-Z][a-z]+/[A-Za-z_/]+")?,
        day: form(r"([A-Z][a-z]{2,8})\.?(?: ([0-9]{1,2})(?:[, ]|$))?")?,
        wait: form(&format!(
            "(?:^| )(?:in|after|for|wait|nach|dans|en|em|tra|fra|over|za|через) (?:about |~)?\
             ((?:{amount}(?:,? and |,? )?)+)|((?:{amount} ?)+?)(?:后|後|후)"
        ))?,
        amount: form(amount)?,
    })
});

/// The time that `text`, written at `said`, names. A clock time without a zone is taken as `zone`'s.
pub fn reset_time(text: &str, said: Time, zone: Tz) -> Option<Time> {
    let forms = FORMS.as_ref()?;
    let named = forms.zone.find_iter(text).find_map(|name| name.as_str().parse().ok());
    let (zone, lower) = (named.unwrap_or(zone), text.to_lowercase());
    let epoch =
        || Some(Time::from_millis(forms.epoch.captures(text)?[1].parse::<i64>().ok()? * 1_000));
    let near = |time: &Time| time.since(said).max(said.since(*time)) <= LATEST;
    forms
        .wait(&lower)
        .map(|wait| said + wait)
        .or_else(|| stamp(&forms.stamp.captures(text)?, zone))
        .or_else(|| epoch().filter(near))
        .or_else(|| forms.next_day(text, clock(&forms.clock.captures(&lower)?)?, said, zone))
        .filter(near)
}

impl Forms {
    /// `in 1h 20m`, `35分钟后`.
    fn wait(&self, text: &str) -> Option<Duration> {
        self.wait.find_iter(text).find_map(|phrase| {
            let parts = self.amount.captures_iter(phrase.as_str());
            let seconds =
                parts.filter_map(|part| Some(part[1].parse::<f64>().ok()? * unit(&part[2])?));
            Duration::try_from_secs_f64(seconds.reduce(|sum, part| sum + part)?).ok()
        })
    }

    /// The first moment after `said` with this clock time, on the weekday or date that `text` names.
    fn next_day(&self, text: &str, time: NaiveTime, said: Time, zone: Tz) -> Option<Time> {
        let names = || self.day.captures_iter(text);
        let weekday = names().find_map(|it| it[1].parse::<Weekday>().ok());
        let date = names().find_map(|it| {
            let month = it[1].parse::<Month>().ok()?.number_from_month();
            Some((month, it.get(2)?.as_str().parse::<u32>().ok()?))
        });
        let days = said.utc().with_timezone(&zone).date_naive().iter_days().take(33);
        days.filter(|day| weekday.is_none_or(|weekday| day.weekday() == weekday))
            .filter(|day| date.is_none_or(|date| (day.month(), day.day()) == date))
            .filter_map(|day| zone.from_local_datetime(&day.and_time(time)).latest())
            .map(Time::from)
            .find(|at| *at > said)
    }
}

fn unit(word: &str) -> Option<f64> {
    let by_letter = ["s", "m", "h", "d"].iter().position(|letter| *letter == word);
    let by_word = || UNITS.iter().position(|(it, _)| it.split('|').any(|it| word.starts_with(it)));
    by_letter.or_else(by_word).map(|index| UNITS[index].1)
}

fn stamp(parts: &Captures<'_>, zone: Tz) -> Option<Time> {
    let local = format!("{}T{}:00", &parts[1], &parts[2]);
    match parts.get(3) {
        Some(offset) => {
            DateTime::parse_from_rfc3339(&(local + offset.as_str())).ok().map(Time::from)
        }
        None => {
            zone.from_local_datetime(&local.parse::<NaiveDateTime>().ok()?).latest().map(Time::from)
        }
    }
}

fn clock(parts: &Captures<'_>) -> Option<NaiveTime> {
    let number = |index| parts.get(index).map_or(Some(0), |it| it.as_str().parse::<u32>().ok());
    let hour = match parts.get(3).or(parts.get(4)).map(|half| half.as_str()) {
        Some("p") => number(1)? % 12 + 12,
        Some(_) => number(1)? % 12,
        None => number(1)?,
    };
    NaiveTime::from_hms_opt(hour, number(2)?, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Said on Monday 5 January 2026 at noon UTC, to a canary in Berlin.
    fn read(text: &str) -> Option<String> {
        let time = reset_time(text, Time::from_millis(1_767_614_400_000), Tz::Europe__Berlin)?;
        Some(time.utc().format("%d %H:%M:%S").to_string())
    }

    #[test]
    fn the_end_of_a_limit_is_read_as_frameworks_write_it() {
        for (text, end) in [
            ("This plan's usage cap is used up. Back in 35 min.", "05 12:35:00"),
            ("Rate limited, try again in 1h20m5s", "05 13:20:05"),
            ("Retry after 2 hours and 30 minutes", "05 14:30:00"),
            ("Limit erreicht. Wieder da in 3 Tagen", "08 12:00:00"),
            ("Лимит исчерпан, повторите через 10 минут", "05 12:10:00"),
            ("额度已用完，请1小时30分钟后再试", "05 13:30:00"),
            ("5-hour limit reached ∙ resets 3pm", "05 14:00:00"),
            ("resets 9:30am (America/New_York)", "05 14:30:00"),
            ("resets 11:00 UTC", "06 11:00:00"),
            ("Weekly limit reached, resets Thu 1am", "08 00:00:00"),
            ("Weekly limit reached, resets Jan 9, 1pm (UTC)", "09 13:00:00"),
            ("usage limit reached|1767632400", "05 17:00:00"),
            ("quota ends 2026-01-06T08:15:00+02:00", "06 06:15:00"),
        ] {
            assert_eq!(read(text).as_deref(), Some(end), "{text}");
        }
    }

    #[test]
    fn other_numbers_name_no_time() {
        for text in [
            "HTTP 429: at most 50 requests in 3 buckets",
            "Your 5 hour limit is reached (ref 1234567890)",
            "back in 999999 days",
            "resets 77:99",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
