use std::time::Duration;

use chrono_tz::Tz;
use proptest::prelude::*;

use super::terminal::{self, Clock};
use super::{History, Incidents, Period, Totals, WEEK, export, percent};
use crate::core::*;
use crate::store::Reader;
use crate::store::Which;
use crate::store::examples::*;

fn history(reader: &Reader, range: Duration, now: Time) -> History {
    History::read(reader, &"ceo".into(), Some(&"ceo.service".into()), range, now).unwrap()
}

fn clock(now: Time) -> Clock {
    Clock { now, zone: Tz::Europe__Berlin }
}

fn uncoloured(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

const HOSTILE: &str = "\x1b]0;title\x07\x1b[2J\r\nfine\u{202e}\u{9b}";

#[tokio::test]
async fn voids_and_misses_in_a_grace_count_neither_way() {
    let probes = [
        answer(1, minute(0), 1_000),
        ProbeRecord { outcome: Outcome::Late, ..answer(2, minute(10), 150_000) },
        probe(3, minute(20), Outcome::Void),
        probe(4, minute(30), Outcome::Silent),
        ProbeRecord { purpose: Purpose::Verify, ..probe(5, minute(40), Outcome::Deaf) },
        ProbeRecord { purpose: Purpose::Verify, ..answer(6, minute(50), 3_000) },
    ];
    let (_state, reader) = stored(probes.map(Record::Probe)).await;
    let seen = history(&reader, HOUR, minute(60));
    assert_eq!(seen.availability, Some(0.75));
    assert_eq!(seen.coverage.map(percent).unwrap(), "83.3%");
    assert_eq!(
        (seen.median_ms, seen.p95_ms, seen.approximate),
        (Some(3_000), Some(150_000), false)
    );
}

#[tokio::test]
async fn coverage_counts_overlapping_blindness_once_and_only_since_the_first_probe() {
    let (_state, reader) = stored([
        blind(minute(0), minute(110)),
        Record::Probe(answer(1, minute(100), 1_000)),
        blind(minute(150), minute(170)),
        blind(minute(160), minute(165)),
    ])
    .await;
    let mut seen = history(&reader, DAY, minute(200));
    assert_eq!(seen.coverage.map(percent).unwrap(), "70%");
    seen.blind_since(minute(180), "the canary is not running");
    assert_eq!(seen.coverage.map(percent).unwrap(), "50%");
}

#[tokio::test]
async fn a_range_with_many_probes_has_exact_counts_and_close_percentiles() {
    let probes = (0..6_000).map(|n| match n % 100 {
        99 => probe(n + 1, minute(n), Outcome::Deaf),
        step => answer(n + 1, minute(n), 1_000 + step * 100),
    });
    let (_state, reader) = stored(probes.map(Record::Probe)).await;
    let seen = history(&reader, 90 * DAY, minute(6_010));
    assert!(seen.approximate);
    assert_eq!((seen.counts.answered, seen.counts.missed), (5_940, 60));
    assert!(seen.median_ms.unwrap().abs_diff(5_900) <= 5_900 / 32);
    assert!(seen.p95_ms.unwrap().abs_diff(10_400) <= 10_400 / 32);
    assert_eq!(seen.latest[0].id, ProbeId(6_000));
    let day = history(&reader, DAY, minute(6_010));
    assert_eq!((day.approximate, day.counts.total()), (false, 1_430));
}

#[test]
fn one_miss_among_many_never_reads_as_a_hundred_percent() {
    assert_eq!([1.0, 0.999_99, 0.29, 0.0].map(percent), ["100%", "99.9%", "29%", "0%"]);
}

#[tokio::test]
async fn the_week_counts_its_own_part_of_each_incident_and_no_recycle_as_an_outage() {
    let now = minute(8 * 1_440 + 600);
    let start = now - 7 * DAY;
    let (_state, reader) = stored([
        Record::Incident(incident(1, minute(0), Some(minute(30)))),
        Record::Incident(incident(2, start - HOUR, Some(start + 10 * MINUTE))),
        Record::Incident(IncidentRecord {
            bot: "qa".into(),
            ..incident(3, now - 31 * MINUTE, None)
        }),
        Record::Restart(restart(2, start + 5 * MINUTE, Trigger::Failure)),
        Record::Restart(restart(4, now - DAY, Trigger::Uptime)),
        // In India, the day began at 18:30 UTC.
        Record::Probe(answer(1, minute(8 * 1_440 - 331), 20)),
        Record::Probe(answer(2, minute(8 * 1_440 - 329), 20)),
        Record::Probe(ProbeRecord { purpose: Purpose::Passive, ..answer(3, now - HOUR, 20) }),
        Record::Probe(ProbeRecord {
            bot: "qa".into(),
            ..probe(4, now - 31 * MINUTE, Outcome::Deaf)
        }),
    ])
    .await;
    let week = Period::read(&reader, now - WEEK..now, (None, &[]), Tz::Asia__Kolkata).unwrap();
    assert_eq!(
        week.totals,
        Totals {
            incidents: 2,
            rescued: 1,
            cured: 0,
            down: 41 * MINUTE,
            restarts: 1,
            failed_restarts: 0,
            recycles: 1
        }
    );
    assert_eq!(week.probes_today, 2);
    let bots: Vec<_> = week
        .bots
        .iter()
        .map(|bot| (bot.name.as_str(), bot.counts.availability(), bot.p95_ms))
        .collect();
    assert_eq!(bots, [("qa", Some(0.0), None), ("ceo", Some(1.0), Some(20))]);
    assert_eq!(Period::brief(&reader, now, Tz::Asia__Kolkata).unwrap().totals, week.totals);
}

#[tokio::test]
async fn history_reads_as_a_page() {
    let said = ProbeRecord {
        class: Some(ErrorClass::Quota),
        detail: Some(HOSTILE.to_owned()),
        receipt_ms: Some(300),
        ..probe(5_000, minute(1_420), Outcome::Error)
    };
    let (_state, reader) = stored(decay().into_iter().chain([
        Record::Probe(said),
        start(minute(2)),
        operator_action(minute(900), None, "resumed"),
    ]))
    .await;
    let page = terminal::history(&history(&reader, DAY, minute(1_440)), clock(minute(1_440)));
    insta::assert_snapshot!(uncoloured(&page));
    assert!(
        !page.contains("\x1b]")
            && !page.contains("\x1b[2J")
            && !page.contains(['\r', '\u{202e}', '\u{9b}'])
    );
}

#[tokio::test]
async fn incidents_show_each_restart_whether_it_helped_and_who_did_what() {
    let held = IncidentRecord {
        bot: "qa".into(),
        phase: Phase::Held,
        guard: Some(GuardName::Backoff),
        cause: Cause::Context,
        quote: Some("Context overflow".to_owned()),
        reason: "The last restart was 9 min ago.".to_owned(),
        until: Some(minute(301)),
        ..incident(1, minute(0), None)
    };
    let useless = RestartRecord {
        result: Verdict::DidNotHelp,
        detail: Some("qa did not answer".to_owned()),
        ..restart(1, minute(291), Trigger::Failure)
    };
    let (_state, reader) = stored([
        Record::Incident(held),
        Record::Restart(useless),
        Record::Incident(incident(2, minute(100), Some(minute(121)))),
        Record::Restart(restart(2, minute(120), Trigger::Failure)),
        operator_action(minute(110), Some("ceo"), "paused for 10 min"),
        operator_action(minute(200), None, "resumed"),
    ])
    .await;
    let page = Incidents::read(&reader, &Which::default(), 0, 10, minute(300)).unwrap();
    insta::assert_snapshot!(uncoloured(&terminal::incidents(&page, clock(minute(300)))));
    insta::assert_snapshot!(
        "incident_json",
        serde_json::to_string_pretty(&page.incidents[1]).unwrap()
    );

    let ids = |bot: Option<&str>, skip| {
        let page = Incidents::read(
            &reader,
            &bot.map(|it| Which::of(&BotName::from(it))).unwrap_or_default(),
            skip,
            1,
            minute(300),
        )
        .unwrap();
        (page.incidents[0].record.id.0, page.total)
    };
    assert_eq!([ids(None, 0), ids(None, 1), ids(Some("ceo"), 0)], [(1, 2), (2, 2), (2, 1)]);
}

fn healthy(name: &str) -> BotStatus {
    let status = serde_json::json!({
        "name": name, "state": "healthy", "reason": "it answered in 4.2 s", "bot": 3, "channel": 111,
        "preset": "llm", "schedule": "every 30 min", "origin": "file", "probes_per_day": 48,
        "last_probe_at": minute(56), "last_outcome": "answered", "latency_ms": 4_200,
        "next_probe_at": minute(86), "misses": 0, "restarts_24h": 0, "other_starts_24h": 0,
    });
    serde_json::from_value(status).unwrap()
}

fn zombie() -> BotStatus {
    BotStatus {
        state: State::Zombie,
        reason: "saw the mention, never answered".to_owned(),
        last_outcome: Some(Outcome::Silent),
        guard: Some(GuardName::Patience),
        held_until: Some(minute(72)),
        uptime_ms: Some(22 * 3_600_000),
        memory_bytes: Some(Bytes(4_700 << 20)),
        restarts_24h: 1,
        ..healthy("ceo")
    }
}

#[test]
fn status_lines_up_wide_names_and_leads_with_the_canarys_own_trouble() {
    let condition = Condition {
        blind: Some((minute(58), "the gateway closed".to_owned())),
        lost: vec!["Discord".into()],
        observing: Some("it runs with --observe".to_owned()),
        fault: Some("no Discord".to_owned()),
    };
    let bots = [zombie(), BotStatus { origin: Origin::Rescheduled, ..healthy("秘書") }];
    insta::assert_snapshot!(uncoloured(&terminal::status(&condition, &bots, clock(minute(60)))));
}

#[test]
fn why_begins_with_the_cause_and_lists_only_the_guards_that_object() {
    use crate::core::{Basis, Diagnosis, Problem};
    let diagnosis = Diagnosis {
        quote: Some("Too many requests".to_owned()),
        resets: Some(minute(90)),
        ..Diagnosis::new(Problem::Limit, Basis::Records, "", "Its records show HTTP 429.")
    };
    let guard = |guard, objects, reason: &str, until| GuardAnswer {
        guard,
        objects,
        reason: reason.to_owned(),
        until,
    };
    let why = Why {
        inside: Vec::new(),
        advice: Some(crate::core::Step::Check.told("Wait for the limit to end.")),
        status: BotStatus { diagnosis: Some(diagnosis.into()), ..zombie() },
        probes: vec![answer(1, minute(20), 63_000), probe(2, minute(52), Outcome::Silent)],
        facts: vec!["Its last real output was 3h ago.".to_owned()],
        guards: vec![
            guard(GuardName::Paused, false, "It is not paused.", None),
            guard(GuardName::Patience, true, "It may be deep in a task.", Some(minute(72))),
            guard(GuardName::Observe, true, "The canary only observes.", None),
        ],
        next: "One more probe".to_owned(),
        next_at: Some(minute(70)),
    };
    insta::assert_snapshot!(uncoloured(&terminal::why(&why, clock(minute(60)))));
}

async fn exported_detail(detail: &str) -> String {
    let said =
        ProbeRecord { detail: Some(detail.to_owned()), ..probe(1, minute(0), Outcome::Wrong) };
    let (_state, reader) = stored([Record::Probe(said)]).await;
    let mut out = Vec::new();
    export::csv(&reader, &["ceo".into()], &(minute(0)..minute(1)), &mut out).unwrap();
    let row = csv::Reader::from_reader(&out[..]).into_records().next().unwrap().unwrap();
    assert_eq!(&row[7], "111/1477817715916800000");
    row[8].to_owned()
}

#[tokio::test]
async fn what_a_bot_said_is_no_formula_in_a_spreadsheet() {
    assert_eq!(exported_detail("\t=1+2").await, "'=1+2");
    assert_eq!(exported_detail("@a; \"-2,\n+3").await, "'@a; \"'-2, '+3");
    assert_eq!(exported_detail("rate-limited = wait").await, "rate-limited = wait");
}

#[tokio::test]
async fn json_is_an_array_oldest_first_even_when_it_is_empty() {
    let probes = [answer(1, minute(5), 10), answer(2, minute(1), 20)];
    let (_state, reader) = stored(probes.clone().map(Record::Probe)).await;
    let read = |bot: &str| {
        let mut out = Vec::new();
        export::json(&reader, &[bot.into()], &(minute(0)..minute(9)), &mut out).unwrap();
        serde_json::from_slice::<Vec<ProbeRecord>>(&out).unwrap()
    };
    assert_eq!(read("ceo"), [probes[1].clone(), probes[0].clone()]);
    assert_eq!(read("qa"), []);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_reason_can_put_a_control_character_on_the_terminal(reason in any::<Vec<char>>()) {
        let bot = BotStatus { reason: reason.into_iter().collect(), ..healthy("ceo") };
        let calm = Condition::default();
        let page = terminal::status(&calm, &[bot], clock(minute(60)));
        let after_our_colours = page.rsplit("\x1b[0m").next().unwrap().strip_suffix("\n\nScheduled: 48 probes a day.").unwrap();
        prop_assert!(after_our_colours.contains("answered 4 min ago"));
        prop_assert!(!after_our_colours.contains(char::is_control));
    }
}
