//! Reads a cron line as crontab does.
//!
//! The cron crate speaks another dialect: its Sunday is 1, it refuses `*/60` and `SAT-SUN`, and it
//! wants both day fields to match. So the fields are read here, and the crate gets plain lists.

use chrono::{Datelike, NaiveDate};

use crate::base::words::excerpt;

const LONGEST_LINE: usize = 500;

struct Unit {
    name: &'static str,
    first: u32,
    last: u32,
    /// From `first` on.
    names: &'static str,
}

const SECOND: Unit = Unit { name: "second", first: 0, last: 59, names: "" };
const MINUTE: Unit = Unit { name: "minute", first: 0, last: 59, names: "" };
const HOUR: Unit = Unit { name: "hour", first: 0, last: 23, names: "" };
const DATE: Unit = Unit { name: "day of the month", first: 1, last: 31, names: "" };
const MONTH: Unit = Unit {
    name: "month",
    first: 1,
    last: 12,
    names: "january february march april may june july august september october november december",
};
/// Sunday is both 0 and 7.
const WEEKDAY: Unit = Unit {
    name: "weekday",
    first: 0,
    last: 7,
    names: "sunday monday tuesday wednesday thursday friday saturday",
};
const YEAR: Unit = Unit { name: "year", first: 1970, last: 2099, names: "" };

impl Unit {
    fn value(&self, word: &str) -> Result<u32, String> {
        let is_meant = |name: &&str| word.len() >= 3 && name.starts_with(word);
        let named = (self.first..).zip(self.names.split(' ')).find(|(_, name)| is_meant(name));
        let value = named.map(|(value, _)| value).or_else(|| word.parse().ok());
        value.filter(|value| (self.first..=self.last).contains(value)).ok_or_else(|| {
            let Self { name, first, last, names } = self;
            let or_name = if names.is_empty() { "" } else { ", or a name" };
            format!("`{}` is no {name}: write {first} to {last}{or_name}", excerpt(word, 20))
        })
    }

    /// The values that a field stands for, in order.
    fn values(&self, field: &str) -> Result<Vec<u32>, String> {
        let mut values = Vec::new();
        for item in field.split(',') {
            let (range, step) =
                item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
            let (from, to) = match range.split_once('-') {
                _ if range == "*" => (self.first, self.last),
                Some((from, to)) => self.range(self.value(from)?, self.value(to)?)?,
                None if step.is_some() => (self.value(range)?, self.last),
                None => (self.value(range)?, self.value(range)?),
            };
            values.extend((from..=to).step_by(step.map_or(Ok(1), |step| self.step(step))?));
        }
        if self.name == WEEKDAY.name {
            values.iter_mut().for_each(|day| *day %= 7);
        }
        values.sort_unstable();
        values.dedup();
        Ok(values)
    }

    fn range(&self, from: u32, to: u32) -> Result<(u32, u32), String> {
        let Self { name, first, last, .. } = self;
        match to {
            _ if from <= to => Ok((from, to)),
            0 if *name == WEEKDAY.name => Ok((from, 7)),
            _ => Err(format!(
                "a range cannot wrap around: for the {name}, write {from}-{last},{first}-{to}"
            )),
        }
    }

    /// crontab takes `*/90` for minute 0 of each hour, which nobody means by it.
    fn step(&self, step: &str) -> Result<usize, String> {
        let most = (self.first..=self.last).count();
        step.parse().ok().filter(|step| (1..=most).contains(step)).ok_or_else(|| {
            format!(
                "the step of the {} must be from 1 to {most}: for a longer gap, use `every`",
                self.name
            )
        })
    }
}

/// The values of each field, in order. None is empty.
pub(super) struct Line {
    pub(super) seconds: Vec<u32>,
    pub(super) minutes: Vec<u32>,
    pub(super) hours: Vec<u32>,
    dates: Vec<u32>,
    months: Vec<u32>,
    /// Sunday is 0.
    weekdays: Vec<u32>,
    years: Option<Vec<u32>>,
    /// Whether a day needs its date or its weekday to match, rather than both.
    either_day: bool,
    /// Whether it names times of day, rather than a rhythm. That decides what a clock change does.
    pub(super) fixed_times: bool,
}

impl Line {
    pub(super) fn parse(line: &str) -> Result<Self, String> {
        if line.len() > LONGEST_LINE {
            return Err(format!("it is longer than the limit of {LONGEST_LINE} characters"));
        }
        let line = line.trim().to_lowercase();
        let fields: Vec<_> = spelt_out(&line)?.split_whitespace().collect();
        let ([second, minute, hour, date, month, weekday], year) = match fields[..] {
            [minute, hour, date, month, weekday] => {
                (["0", minute, hour, date, month, weekday], None)
            }
            [a, b, c, d, e, f] => ([a, b, c, d, e, f], None),
            [a, b, c, d, e, f, year] => ([a, b, c, d, e, f], Some(year)),
            _ => {
                return Err(format!(
                    "a cron line has 5 fields, not {}: minute, hour, day of the month, month and \
                     weekday, as in */15 8-20 * * MON-FRI",
                    fields.len()
                ));
            }
        };
        let [date, weekday] = [date, weekday].map(|field| if field == "?" { "*" } else { field });
        // As in crontab, the first character decides, so `*/2` counts as a star.
        let is_star = |field: &str| field.starts_with('*');
        let either_day = !is_star(date) && !is_star(weekday);
        // Tools with a seconds field agree neither on the number of Sunday nor on "either day".
        if fields.len() > 5 && (either_day || weekday.contains(|c: char| c.is_ascii_digit())) {
            return Err("with seconds as the first of 6 or 7 fields, tools disagree on the days: \
                        name the weekdays, as in MON-FRI, and set only one of the two day fields. \
                        Or use crontab's 5 fields"
                .to_owned());
        }
        Ok(Self {
            seconds: SECOND.values(second)?,
            minutes: MINUTE.values(minute)?,
            hours: HOUR.values(hour)?,
            dates: DATE.values(date)?,
            months: MONTH.values(month)?,
            weekdays: WEEKDAY.values(weekday)?,
            years: year.filter(|year| *year != "*").map(|year| YEAR.values(year)).transpose()?,
            either_day,
            fixed_times: ![second, minute, hour].into_iter().any(is_star),
        })
    }

    /// Lines in the crate's dialect, which between them fire when this one does.
    pub(super) fn for_crate(&self) -> Vec<String> {
        let list = |values: &[u32], all: usize| match values.len() {
            length if length == all => "*".to_owned(),
            _ => values.iter().map(u32::to_string).collect::<Vec<_>>().join(","),
        };
        let time =
            [list(&self.seconds, 60), list(&self.minutes, 60), list(&self.hours, 24)].join(" ");
        let (dates, months) = (list(&self.dates, 31), list(&self.months, 12));
        let weekdays = list(&self.weekdays.iter().map(|day| day + 1).collect::<Vec<_>>(), 7);
        let years = list(self.years.as_deref().unwrap_or_default(), 0);
        let line =
            |dates: &str, weekdays: &str| format!("{time} {dates} {months} {weekdays} {years}");
        if self.either_day {
            vec![line(&dates, "*"), line("*", &weekdays)]
        } else {
            vec![line(&dates, &weekdays)]
        }
    }

    /// The days on which it fires, counted from the start of a cycle, and that cycle's length.
    /// Years are left out of account.
    pub(super) fn days(&self) -> (Vec<u32>, u32) {
        // Dates and weekdays meet again after 28 years. Most lines care for weekdays alone.
        let is_weekly = self.dates.len() == 31 && self.months.len() == 12;
        let cycle = if is_weekly { 7 } else { 28 * 365 + 7 };
        let has = |values: &[u32], value| values.binary_search(&value).is_ok();
        let fires = |day: &NaiveDate| {
            let date = has(&self.dates, day.day());
            let weekday = has(&self.weekdays, day.weekday().num_days_from_sunday());
            has(&self.months, day.month())
                && if self.either_day { date || weekday } else { date && weekday }
        };
        let days = (0..cycle).zip(NaiveDate::default().iter_days());
        (days.filter(|(_, day)| fires(day)).map(|(number, _)| number).collect(), cycle)
    }
}

fn spelt_out(line: &str) -> Result<&str, String> {
    match line {
        "@hourly" => Ok("0 * * * *"),
        "@daily" | "@midnight" => Ok("0 0 * * *"),
        "@weekly" => Ok("0 0 * * 0"),
        "@monthly" => Ok("0 0 1 * *"),
        "@yearly" | "@annually" => Ok("0 0 1 1 *"),
        _ if line.starts_with('@') => {
            Err("the short forms are @hourly, @daily, @weekly, @monthly and @yearly".to_owned())
        }
        _ => Ok(line),
    }
}
