//! With `BOTCANARY_CHARTS` set to a folder, these tests leave their charts there to be looked at.

use std::time::Duration;

use chrono_tz::Tz;

use super::axis::{Scale, time_ticks};
use super::chart;
use super::marks::lanes;
use super::panels::panels;
use crate::core::{
    BotName, DAY, HOUR, IncidentRecord, Outcome, ProbeRecord, Record, RestartRecord, Time, Trigger,
    Verdict,
};
use crate::store::examples::*;
use crate::view::{History, Period, Timeline};

fn pixels(name: &str, file: &[u8]) -> Vec<u8> {
    if let Some(folder) = std::env::var_os("BOTCANARY_CHARTS") {
        std::fs::write(std::path::Path::new(&folder).join(format!("{name}.png")), file).unwrap();
    }
    let mut png = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    png.next_frame(&mut pixels).unwrap();
    assert!(file.len() < 100_000);
    pixels
}

/// Draws the chart, and returns what its legend and its panels' titles say.
async fn draw(name: &str, records: Vec<Record>, range: Duration, now: Time) -> Vec<String> {
    let (_state, reader) = stored(records).await;
    let history =
        History::read(&reader, &"ceo".into(), Some(&"ceo.service".into()), range, now).unwrap();
    let file = chart(&history, Tz::UTC).unwrap();
    let pixels = pixels(name, &file);
    assert!(pixels.len() < 1 << 20);
    for lane in lanes(&history) {
        assert!(
            pixels.contains(&((lane.mark.ink() as u8) << 4 | 15)),
            "{} are not drawn",
            lane.label
        );
    }
    let titles = panels(&history).into_iter().map(|panel| panel.title.to_owned());
    lanes(&history).into_iter().map(|lane| lane.label).chain(titles).collect()
}

#[tokio::test]
async fn a_day_of_decay_shows_its_misses_its_restart_and_its_memory() {
    let said = draw("day", decay(), DAY, minute(1_440)).await;
    assert_eq!(said, ["1 restart", "4 misses", "1 void", "time to answer", "memory", "uptime"]);
}

#[tokio::test]
async fn an_hour_of_a_crash_loop_shows_the_starts_that_were_not_ours() {
    let mut records: Vec<_> = [9, 14, 33, 36, 51].map(|at| start(minute(at))).into();
    records.extend((0..60).map(|at| match at {
        14 | 33 => Record::Probe(probe(at + 1, minute(at), Outcome::Deaf)),
        _ => Record::Probe(answer(at + 1, minute(at), 180 + at * 37 % 140)),
    }));
    let said = draw("hour", records, HOUR, minute(60)).await;
    assert_eq!(said, ["5 other starts", "2 misses", "time to answer"]);
}

#[tokio::test]
async fn ninety_days_are_summed_into_a_median_and_a_band() {
    let mut dice = fastrand::Rng::with_seed(1);
    let mut records =
        vec![blind(minute(50_000), minute(56_000)), blind(minute(99_000), minute(99_030))];
    for at in (0..129_600).step_by(20).filter(|at| !(50_000..56_000).contains(at)) {
        let (usual, age) = (if at > 80_000 { 7_000.0 } else { 3_000.0 }, at % 7_200);
        records.push(Record::Probe(match dice.u32(..600) {
            0 => probe(at + 1, minute(at), Outcome::Silent),
            _ => answer(at + 1, minute(at), (usual / dice.f64().powf(0.4)) as u64),
        }));
        records.push(sample(minute(at), Duration::from_mins(age), 270 + age / 4));
        if age == 0 {
            let trigger = if at % 28_800 == 0 { Trigger::Failure } else { Trigger::Memory };
            records.push(Record::Restart(restart(at + 1, minute(at), trigger)));
        }
    }
    records.push(start(minute(70_000)));
    let said = draw("quarter", records, 90 * DAY, minute(129_600)).await;
    assert_eq!(said[..3], ["5 restarts", "12 recycles", "1 other start"]);
    assert_eq!(said[4], "time to answer: median, shaded to p95");
}

#[tokio::test]
async fn no_probe_one_probe_and_absurd_values_still_make_a_chart() {
    assert_eq!(draw("empty", Vec::new(), DAY, minute(0)).await, ["time to answer"]);
    let one = vec![Record::Probe(answer(1, minute(0), 4_200))];
    assert_eq!(draw("one", one.clone(), 7 * DAY, minute(5)).await, ["time to answer"]);
    assert_eq!(draw("instant", one, Duration::ZERO, minute(0)).await, ["time to answer"]);
    let absurd = vec![
        Record::Probe(answer(1, minute(0), 0)),
        Record::Probe(answer(2, minute(1), u64::MAX)),
        sample(minute(0), Duration::from_millis(u64::MAX), u64::MAX),
    ];
    assert_eq!(draw("absurd", absurd, Duration::MAX, minute(2)).await.len(), 3);
}

#[test]
fn times_are_labelled_on_the_local_clock_across_daylight_saving() {
    let sunday = minute(27 * 1_440);
    let ticks = time_ticks(&(sunday - 10 * HOUR..sunday + 14 * HOUR), Tz::Europe__Berlin);
    let labels: Vec<_> = ticks.iter().map(|(time, label)| format!("{label} {time}")).collect();
    assert_eq!(labels[..2], ["12:00 2026-03-29T10:00:00.000Z", "06:00 2026-03-29T04:00:00.000Z"]);
    assert_eq!(labels[2], "00:00 2026-03-28T23:00:00.000Z");
}

#[test]
fn scales_end_on_round_values() {
    let labels = |scale: Scale| scale.ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>();
    assert_eq!(labels(Scale::latency(2_600, 80_000)), ["1 s", "3 s", "10 s", "30 s", "2 min"]);
    assert_eq!(labels(Scale::memory(4_700 << 20)), ["0", "5G"]);
    assert_eq!(labels(Scale::memory(270 << 20)), ["0", "300M"]);
    assert_eq!(labels(Scale::uptime(22 * 3_600_000)), ["0", "24h"]);
}

#[tokio::test]
async fn no_line_joins_the_answers_on_either_side_of_an_outage() {
    let probes = [
        answer(1, minute(0), 900),
        probe(2, minute(20), Outcome::Deaf),
        answer(3, minute(40), 900),
    ];
    let (_state, reader) = stored(probes.map(Record::Probe)).await;
    let history = &History::read(&reader, &"ceo".into(), None, HOUR, minute(60)).unwrap();
    let chart = super::Chart { canvas: super::Canvas::new(0, 0).unwrap(), history };
    assert_eq!(chart.runs(&panels(history)[0]).count(), 2);
}

#[tokio::test]
async fn restarts_that_failed_are_apart_in_the_chart_and_in_the_week() {
    let results = [(1, Verdict::Failed), (2, Verdict::Failed), (3, Verdict::Helped)];
    let records = results.map(|(id, result)| {
        Record::Restart(RestartRecord { result, ..restart(id, minute(id * 10), Trigger::Failure) })
    });
    let said = draw("failed", records.to_vec(), HOUR, minute(60)).await;
    assert_eq!(said[..2], ["1 restart", "2 failed restarts"]);
    let (_state, reader) = stored(records.to_vec()).await;
    let totals = Period::read(&reader, minute(0)..minute(60), (None, &[]), Tz::UTC).unwrap().totals;
    assert_eq!((totals.restarts, totals.failed_restarts), (1, 2));
}

/// A week in which the first bots have trouble, and the last is added on the fifth day.
fn week_of(names: &[String]) -> Vec<Record> {
    let outages = [
        (0, 900, 25),
        (0, 4_400, 31),
        (0, 8_800, 22),
        (1, 6_000, 700),
        (2, 9_900, 180),
        (3, 2_000, 9),
    ];
    let (mut records, mut id) = (vec![blind(minute(3_000), minute(3_200))], 0);
    for (number, name) in names.iter().enumerate() {
        let (bot, own) =
            (BotName::from(name.as_str()), || outages.iter().filter(move |it| it.0 == number));
        let start = if number + 1 == names.len() { 6_500 } else { number as u64 };
        let is_paused =
            |at: &u64| (3_000..3_200).contains(at) || number == 5 && (5_000..6_400).contains(at);
        for at in (start..10_080).step_by(30).filter(|at| !is_paused(at)) {
            let misses = own().any(|(_, from, length)| (*from..from + length).contains(&at))
                || number == 4 && at % 2_700 == 4;
            id += 1;
            let probe = if misses {
                probe(id, minute(at), Outcome::Deaf)
            } else {
                answer(id, minute(at), 4_000)
            };
            records.push(Record::Probe(ProbeRecord { bot: bot.clone(), ..probe }));
        }
        let restarted = |at, trigger| {
            Record::Restart(RestartRecord {
                bots: vec![bot.clone()],
                ..restart(at, minute(at), trigger)
            })
        };
        for &(_, from, length) in own() {
            let end = (from + length < 10_080).then(|| minute(from + length));
            records.push(Record::Incident(IncidentRecord {
                bot: bot.clone(),
                ..incident(from, minute(from), end)
            }));
            records.extend((length < 60).then(|| restarted(from + length - 2, Trigger::Failure)));
        }
        records.extend(
            (1..7).filter(|_| number == 6).map(|day| restarted(day * 1_440 + 7, Trigger::Uptime)),
        );
    }
    records
}

async fn timeline(name: &str, bots: &[String], range: Duration) -> Timeline {
    let ((_state, reader), now) = (stored(week_of(bots)).await, minute(10_080));
    let period = Period::read(&reader, now - range..now, (None, &[]), Tz::UTC).unwrap();
    let timeline = Timeline::read(&reader, period).unwrap();
    assert!(pixels(name, &super::fleet_chart(&timeline, Tz::UTC).unwrap()).len() < 2 << 20);
    timeline
}

#[tokio::test]
async fn the_fleets_week_leads_with_its_trouble_and_shows_no_health_that_nobody_saw() {
    let names = "ceo billing support-europe-tier-2 research dice paused leaky docs support-1 support-2 ops new";
    let names = Vec::from_iter(names.split(' ').map(str::to_owned));
    timeline("fleet-day", &names, DAY).await;
    let Timeline { rows, period, blind } = timeline("fleet", &names, 7 * DAY).await;
    let first = Vec::from_iter(
        rows[..5].iter().map(|it| (it.name.as_str(), it.down.len(), it.misses.len())),
    );
    assert_eq!(
        first,
        [
            ("billing", 1, 0),
            ("support-europe-tier-2", 1, 0),
            ("ceo", 3, 0),
            ("research", 1, 0),
            ("dice", 0, 4)
        ]
    );
    let was_well = |bot: &str, at| {
        rows.iter()
            .any(|it| it.name.as_str() == bot && it.well.iter().any(|it| it.contains(&minute(at))))
    };
    assert_eq!(["docs", "paused", "new"].map(|bot| was_well(bot, 5_700)), [true, false, false]);
    assert_eq!(blind.len(), 1);
    let new = period.bots.iter().find(|it| it.name.as_str() == "new").unwrap();
    assert_eq!(new.cost.probes(), "48", "only the days on which it was watched count");
}

#[tokio::test]
async fn a_large_fleet_and_an_empty_one_still_make_a_chart() {
    let names = Vec::from_iter((0..30).map(|number| format!("{}-{number}", "W".repeat(60))));
    let Timeline { rows, period, .. } = timeline("fleet-large", &names, 7 * DAY).await;
    assert_eq!((rows.len(), period.bots.len()), (24, 30));
    assert!(timeline("fleet-empty", &[], HOUR).await.rows.is_empty());
}
