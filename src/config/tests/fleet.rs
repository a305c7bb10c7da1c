//! Groups, zones, lists of cron lines, the quiet hours and the cap.

use super::*;
use crate::core::{Schedule, Time};

/// Monday 5 January 2026, at midnight UTC.
fn monday() -> Time {
    Time::from_millis(1_767_571_200_000)
}

fn firings(schedule: &Schedule, from: Time, count: usize) -> Vec<String> {
    let times = std::iter::successors(schedule.next_after(from), |time| schedule.next_after(*time));
    times.take(count).map(|time| time.utc().format("%R").to_string()).collect()
}

#[test]
fn cron_lines_add_up_and_a_time_that_two_share_counts_once() {
    let config = ceo("cron = ['*/30 2-3 * * MON-FRI', '0 */2 * * *']").load();
    let schedule = &config.bots[0].schedule;
    assert_eq!(
        firings(schedule, monday(), 6),
        ["02:00", "02:30", "03:00", "03:30", "04:00", "06:00"]
    );
    assert_eq!((schedule.per_day() * 7.0).round(), 12.0 * 7.0 + 3.0 * 5.0);
    says(ceo("cron = ['0 9 * * *', '0 25 * * *']").faults(), "item 2");
    says(ceo("cron = []").faults(), "the list is empty");
}

#[test]
fn a_bots_zone_holds_for_the_default_line_its_windows_and_a_line_from_chat() {
    let own = "timezone = 'Asia/Tokyo'\nmaintenance = [{ cron = '0 12 * * *', for = '1h' }]";
    let config = ceo(own)
        .bot("ops", "")
        .main("timezone = 'Europe/Berlin'\ndefaults.cron = '0 10 * * *'")
        .load();
    let first = |bots: &[Arc<BotSettings>]| {
        Vec::from_iter(bots.iter().flat_map(|it| firings(&it.schedule, monday(), 1)))
    };
    assert_eq!(first(&config.bots), ["01:00", "09:00"]);
    assert!(config.bots[0].maintenance[0].open_until(monday() + crate::core::HOUR * 3).is_some());
    let mut overrides = Overrides::default();
    let change = Change::Schedule {
        bots: vec!["ceo".into(), "ops".into()],
        to: Typed::Cron("0 14 * * *; 0 20 * * *".into()),
    };
    overrides.apply(&config, change).unwrap();
    assert_eq!(first(&config.settings(&overrides, Mode::Watch).bots), ["05:00", "13:00"]);
}

#[test]
fn the_quiet_hours_are_read_as_people_write_them() {
    let files =
        |hours: &str| ceo("").main(&format!("timezone = 'UTC'\nnotify.quiet_hours = '{hours}'"));
    let read = |hours| files(hours).load().effective()["notify"]["quiet_hours"].take();
    for hours in ["23:00-07:00", " 23:00 – 7:00", "23-7", "11 PM to 7am", "23.00-07.00"] {
        assert_eq!(read(hours), "23:00-07:00", "{hours}");
    }
    assert_eq!(read("12:30am-24:00"), "00:30-00:00");
    for hours in ["23:00", "25:00-07:00", "night", "23:00-07:00-09:00", "13pm-7am"] {
        says(files(hours).faults(), "as in \"23:00-07:00\"");
    }
    says(files("7-07:00").faults(), "two different times");
    says(ceo("").main("notify.quiet_hours = '23-7'").warnings(), "these hours are in UTC");
}

#[test]
fn groups_are_plain_words_in_any_case() {
    assert_eq!(
        ceo("groups = ['Support', 'eu', 'support']").json()["groups"],
        serde_json::json!(["eu", "support"])
    );
    says(ceo("groups = 'a, b'").faults(), "Write several as");
    says(ceo("groups = ['all']").faults(), "every bot already");
    says(ceo("").bot("ops", "groups = 'ceo'").warnings(), "a group has this bot's name");
}

#[test]
fn the_cap_leaves_each_bot_a_probe_and_holds_against_a_schedule_from_chat() {
    let files = |cap| {
        ceo("")
            .bot("ops", "")
            .bot("mute", "passive = true")
            .main(&format!("fleet.probes_per_day = {cap}"))
    };
    says(files(1).faults(), "make it 2 or more");
    let (config, mut overrides) = (files(72).load(), Overrides::default());
    let rates = |overrides: &_| {
        Vec::from_iter(
            config.settings(overrides, Mode::Watch).bots.iter().map(|it| it.probes_per_day()),
        )
    };
    assert_eq!(rates(&overrides), [36.0, 0.0, 36.0]);
    for (every, wanted) in [("1m", [36.0, 0.0, 36.0]), ("6h", [4.0, 0.0, 48.0])] {
        overrides
            .apply(
                &config,
                Change::Schedule { bots: vec!["ceo".into()], to: Typed::Every(every.into()) },
            )
            .unwrap();
        assert_eq!(rates(&overrides), wanted);
    }
}
