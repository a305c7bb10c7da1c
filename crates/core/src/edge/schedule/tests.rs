use chrono::{DateTime, Datelike, NaiveDateTime, Timelike};
use chrono_tz::Tz;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::base::{HOUR, MINUTE};

const BERLIN: Tz = chrono_tz::Europe::Berlin;

fn at(text: &str) -> Time {
    DateTime::parse_from_rfc3339(text).unwrap().into()
}

fn firings(cron: &Cron, after: Time) -> impl Iterator<Item = Time> {
    std::iter::successors(cron.next_after(after), |time| cron.next_after(*time))
}

/// The next firings, as people in `zone` see them.
fn next<const N: usize>(line: &str, zone: Tz, after: &str, format: &str) -> [String; N] {
    let cron = Cron::parse(line, zone).unwrap();
    let mut times = firings(&cron, at(after)).map(|time| time.utc().with_timezone(&zone));
    std::array::from_fn(|_| times.next().unwrap().format(format).to_string())
}

fn days<const N: usize>(line: &str) -> [String; N] {
    next(line, Tz::UTC, "2026-02-28T12:00:00Z", "%a %d")
}

#[test]
fn weekdays_are_numbered_as_in_crontab() {
    for sunday in ["0 9 * * 0", "0 9 * * 7", "0 9 * * sun", "0 9 * * Sunday", "@weekly"] {
        assert_eq!(days(sunday), ["Sun 01", "Sun 08"], "{sunday}");
    }
    for long_weekend in ["0 9 * * 5-7", "0 9 * * FRI-SUN", "0 9 * * 0,fri-6"] {
        assert_eq!(days(long_weekend), ["Sun 01", "Fri 06", "Sat 07"], "{long_weekend}");
    }
    assert_eq!(days("0 9 * * 1-5/2"), ["Mon 02", "Wed 04", "Fri 06", "Mon 09"]);
}

#[test]
fn a_day_needs_its_date_or_its_weekday_unless_one_starts_with_a_star() {
    assert_eq!(days("0 9 4,13 * FRI"), ["Wed 04", "Fri 06", "Fri 13", "Fri 20"]);
    assert_eq!(days("0 9 */2 * FRI"), ["Fri 13", "Fri 27"]);
}

#[test]
fn seconds_and_years_may_be_given() {
    let times = next("*/20 * * ? * *", Tz::UTC, "2026-01-01T00:00:19.999Z", "%T");
    assert_eq!(times, ["00:00:20", "00:00:40", "00:01:00"]);
    let once = Cron::parse("0 0 0 1 jan * 2030", Tz::UTC).unwrap();
    assert_eq!(firings(&once, Time::default()).collect::<Vec<_>>(), [at("2030-01-01T00:00:00Z")]);
}

#[test]
fn a_fixed_time_fires_once_on_the_days_when_the_clocks_change() {
    let spring = next("15,30 2 * * *", BERLIN, "2026-03-28T12:00:00Z", "%d %R %Z");
    assert_eq!(spring, ["29 03:00 CEST", "30 02:15 CEST"]);
    let autumn = next("30 2 * * *", BERLIN, "2026-10-24T12:00:00Z", "%d %R %Z");
    assert_eq!(autumn, ["25 02:30 CEST", "26 02:30 CET"]);
}

#[test]
fn a_rhythm_runs_evenly_through_a_clock_change() {
    let spring = next("*/30 * * * *", BERLIN, "2026-03-29T01:00:00+01:00", "%R %Z");
    assert_eq!(spring, ["01:30 CET", "03:00 CEST", "03:30 CEST"]);
    let autumn = next("*/30 * * * *", BERLIN, "2026-10-25T02:10:00+02:00", "%R %Z");
    assert_eq!(autumn, ["02:30 CEST", "02:00 CET", "02:30 CET", "03:00 CET"]);
}

#[test]
fn a_bad_line_is_refused_with_its_cause() {
    let cases = [
        ("0 0 30 2 *", "never fires"),
        ("0 0 0 29 2 * 2027", "never fires"),
        ("* * * *", "5 fields, not 4"),
        ("60 * * * *", "`60` is no minute: write 0 to 59"),
        ("0 0 * * 8", "`8` is no weekday"),
        ("0 0 L * *", "is no day of the month"),
        ("0 22-6 * * *", "write 22-23,0-6"),
        ("*/0 * * * *", "from 1 to 60"),
        ("*/90 * * * *", "use `every`"),
        ("0 0 9 * * 1", "name the weekdays"),
        ("0 0 9 1 * MON", "only one of the two day fields"),
        ("0 9 * * ? *", "is no month"),
        ("@reboot", "@hourly"),
    ];
    for (line, cause) in cases {
        let error = Cron::parse(line, Tz::UTC).unwrap_err();
        assert!(error.contains(cause), "{line}: {error}");
    }
}

#[test]
fn a_lines_rhythm_counts_the_hours_and_days_that_it_leaves_out() {
    let cases = [
        ("*/15 8-20 * * MON-FRI", 52.0 * 5.0 / 7.0, 15 * MINUTE),
        ("*/7 * * * *", 216.0, 4 * MINUTE),
        ("*/60 */24 * * *", 1.0, DAY),
        ("0 1,23 * * SAT,SUN", 4.0 / 7.0, 2 * HOUR),
        ("@monthly", 12.0 / 365.25, 28 * DAY),
        ("0 0 29 2 *", 1.0 / 1_461.0, 1_461 * DAY),
        ("* * * * * *", 86_400.0, MINUTE / 60),
    ];
    for (line, per_day, gap) in cases {
        let schedule = Schedule::Cron(Cron::parse(line, BERLIN).unwrap());
        assert!((schedule.per_day() - per_day).abs() < 1e-9, "{line}: {}", schedule.per_day());
        assert_eq!(schedule.gap(), gap, "{line}");
    }
}

#[test]
fn a_window_is_open_from_its_firing_until_just_before_its_end() {
    let window = Window { opens: Cron::parse("0 3 * * *", Tz::UTC).unwrap(), length: HOUR };
    let open = |time: &str| window.open_until(at(&format!("2026-05-01T{time}Z")));
    let end = Some(at("2026-05-01T04:00:00Z"));
    assert_eq!(
        ["02:59:59.999", "03:00:00", "03:59:59.999", "04:00:00"].map(open),
        [None, end, end, None]
    );
}

/// A field's text, and the values that it stands for.
type Field = (String, Vec<u32>);

fn field(first: u32, last: u32) -> impl Strategy<Value = Field> {
    let all = move |step: usize| (first..=last).step_by(step).collect();
    let range = (first..=last, first..=last, 1..4_usize).prop_map(|(a, b, step)| {
        let (from, to) = (a.min(b), a.max(b));
        (format!("{from}-{to}/{step}"), (from..=to).step_by(step).collect::<Vec<_>>())
    });
    prop_oneof![
        Just(("*".to_owned(), all(1))),
        (2..7_usize).prop_map(move |step| (format!("*/{step}"), all(step))),
        (first..=last, range).prop_map(|(one, (text, values))| (
            format!("{one},{text}"),
            [vec![one], values].concat()
        )),
    ]
}

fn line_of(fields: &[Field; 5]) -> String {
    fields.each_ref().map(|(text, _)| text.as_str()).join(" ")
}

/// A cron daemon, which wakes each minute and looks at the clock on the wall.
fn daemon(fields: &[Field; 5], zone: Tz, from: Time, minutes: u32) -> Vec<Time> {
    let [minute, hour, date, month, weekday] = fields;
    let star = |(text, _): &Field| text.starts_with('*');
    let matches = |wall: NaiveDateTime| {
        let day = wall.weekday().num_days_from_sunday();
        let by_date = date.1.contains(&wall.day());
        let by_weekday = weekday.1.contains(&day) || weekday.1.contains(&(day + 7));
        let day =
            if star(date) || star(weekday) { by_date && by_weekday } else { by_date || by_weekday };
        day && minute.1.contains(&wall.minute())
            && hour.1.contains(&wall.hour())
            && month.1.contains(&wall.month())
    };
    let wall = |time: Time| time.utc().with_timezone(&zone).naive_local();
    let mut done = wall(from);
    let fires = |time: &Time| {
        let mut due = false;
        while done < wall(*time) {
            done += MINUTE;
            due |= matches(done);
        }
        if star(minute) || star(hour) { matches(wall(*time)) } else { due }
    };
    (1..=minutes).map(|passed| from + MINUTE * passed).filter(fires).collect()
}

/// Half a day before the clocks change, or a month or a year ends.
fn eves() -> impl Strategy<Value = (Tz, Time)> {
    prop::sample::select(vec![
        (BERLIN, at("2026-03-28T12:00:00Z")),
        (BERLIN, at("2026-10-24T12:00:00Z")),
        // Here the change is at midnight.
        (chrono_tz::America::Santiago, at("2026-04-04T12:00:00Z")),
        (chrono_tz::America::Santiago, at("2026-09-05T12:00:00Z")),
        // Here it is by half an hour.
        (chrono_tz::Australia::Lord_Howe, at("2026-04-04T03:00:00Z")),
        (chrono_tz::Australia::Lord_Howe, at("2026-10-03T03:00:00Z")),
        (chrono_tz::Asia::Kathmandu, at("2028-02-28T06:00:00Z")),
        (Tz::UTC, at("2026-12-31T12:00:00Z")),
    ])
}

fn any_day(first: u32, last: u32) -> impl Strategy<Value = Field> {
    prop_oneof![Just(("*".to_owned(), (first..=last).collect())), field(first, last)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    #[test]
    fn a_line_fires_when_a_cron_daemon_would(
        fields in (field(0, 59), field(0, 23), any_day(1, 31), any_day(1, 12), any_day(0, 7)),
        (zone, from) in eves(),
        offsets in prop::array::uniform8(10 * 3_600_000..17 * 3_600_000_u64),
    ) {
        let fields = fields.into();
        let right = daemon(&fields, zone, from, 2 * 1_440);
        let Ok(cron) = Cron::parse(&line_of(&fields), zone) else {
            prop_assert_eq!(right, []);
            return Ok(());
        };
        let in_view = |time: &Time| *time <= from + 2 * DAY;
        prop_assert_eq!(&firings(&cron, from).take_while(in_view).collect::<Vec<_>>(), &right);
        for asked in offsets.map(|offset| from + Duration::from_millis(offset)) {
            prop_assert_eq!(cron.next_after(asked).filter(in_view), right.iter().copied().find(|time| *time > asked));
        }
    }

    #[test]
    fn a_weekly_lines_rhythm_is_what_a_daemon_would_count(fields in (field(0, 59), field(0, 23), field(0, 7))) {
        let every = |last| ("*".to_owned(), (1..=last).collect());
        let fields = [fields.0, fields.1, every(31), every(12), fields.2];
        let mut week = daemon(&fields, Tz::UTC, Time::default(), 7 * 1_440);
        let cron = Cron::parse(&line_of(&fields), Tz::UTC).unwrap();
        prop_assert_eq!((cron.per_day() * 7.0).round() as usize, week.len());
        week.push(week[0] + 7 * DAY);
        let gaps = week.windows(2).map(|pair| pair[1].since(pair[0]));
        prop_assert_eq!((gaps.clone().min(), gaps.max()), (Some(cron.shortest_gap()), Some(cron.longest_gap())));
    }

    #[test]
    fn no_line_causes_a_panic_or_a_time_in_the_past(
        line in "((\\*|\\?|[0-9]{1,2}|mon|é|99999999999)([-/,][0-9]{0,2})? |\\* |\\* |1 ){5,7}",
        now in 0..4_000_000_000_000_i64,
    ) {
        let now = Time::from_millis(now);
        if let Ok(cron) = Cron::parse(&line, BERLIN) {
            prop_assert!(cron.next_after(now).is_none_or(|next| next > now));
        }
    }
}
