use std::time::Duration;

use tempfile::TempDir;

use super::{assert_sums_match_probes, ever, ids};
use crate::core::*;
use crate::store::examples::*;
use crate::store::prune::Pass;
use crate::store::{Reader, Store, file};

fn day(days: u64) -> Time {
    minute(days * 1_440)
}

/// A probe at noon on each of `days` days, with the day's number plus one as its id.
fn daily(days: u64) -> impl Iterator<Item = Record> {
    (0..days).map(|n| Record::Probe(answer(n + 1, day(n) + 12 * HOUR, 1_000)))
}

/// Runs a whole pass, and returns the most rows that one step changed.
fn prune(state: &TempDir, retention: Duration, now: Time) -> u64 {
    let db = file::open_to_write(&file::path(state.path())).unwrap();
    let (mut pass, mut most) = (Pass::plan(&db, retention, now).unwrap(), 0);
    while !pass.is_done() {
        let before = db.total_changes();
        db.execute_batch("BEGIN").unwrap();
        pass.step(&db).unwrap();
        db.execute_batch("COMMIT").unwrap();
        most = most.max(db.total_changes() - before);
    }
    most
}

#[tokio::test]
async fn old_records_go_but_open_incidents_their_restarts_and_memory_stay() {
    let old = [
        Record::Incident(incident(1, day(0), None)),
        Record::Restart(restart(1, day(0), Trigger::Failure)),
        Record::Incident(incident(2, day(1), Some(day(2)))),
        Record::Restart(restart(2, day(1), Trigger::Failure)),
        sample(day(1), HOUR, 100),
        start(day(1)),
        blind(day(1), day(2)),
        operator_action(day(1), None, "resumed"),
        Record::Memory { key: "budget".to_owned(), value: "3".to_owned() },
    ];
    let (state, reader) = stored(daily(10).chain(old)).await;
    prune(&state, 3 * DAY, day(10));

    assert_eq!(ids(&reader), [8, 9, 10]);
    assert_sums_match_probes(&reader);
    assert_eq!(
        reader.incidents(&crate::store::Which::default(), 0, 9).unwrap(),
        [incident(1, day(0), None)]
    );
    assert_eq!(reader.restarts(None, &ever()).unwrap(), [restart(1, day(0), Trigger::Failure)]);
    assert_eq!(reader.peaks(&"ceo.service".into(), &ever(), 0).unwrap(), []);
    assert_eq!(reader.starts(&"ceo.service".into(), &ever()).unwrap(), []);
    assert_eq!(reader.blinds(&ever()).unwrap(), []);
    assert_eq!(reader.operator_actions(None, &ever()).unwrap(), []);
    let saved = reader.saved().unwrap();
    assert_eq!((saved.last_incident.0, saved.last_restart.0, saved.memory.len()), (2, 2, 1));
}

#[tokio::test]
async fn a_clock_that_leaps_ten_years_ahead_costs_one_day_of_history() {
    let wrong = Record::Probe(answer(99, day(3_650), 1_000));
    let (state, reader) = stored(daily(5).chain([wrong])).await;
    prune(&state, 5 * DAY, day(3_650) + HOUR);
    assert_eq!(ids(&reader), [2, 3, 4, 5, 99]);

    // Once the clock is right again, what was written in the future holds nothing up.
    prune(&state, 2 * DAY, day(5));
    assert_eq!(ids(&reader), [4, 5, 99]);
}

#[tokio::test]
async fn a_large_backlog_goes_in_small_steps_and_an_hour_can_go_in_part() {
    let probes = (0..1_800).map(|n| answer(n + 1, minute(0) + Duration::from_secs(n), n));
    let (state, reader) = stored(probes.map(Record::Probe)).await;
    assert!(prune(&state, MINUTE, minute(30)) <= 501);
    assert_eq!(ids(&reader), Vec::from_iter(1_741..=1_800));
    assert_sums_match_probes(&reader);
}

#[tokio::test]
async fn the_writer_prunes_between_writes_and_never_gives_out_an_id_twice() {
    let state = TempDir::new().unwrap();
    let store = Store::open(state.path()).unwrap();
    store.write(vec![Record::Probe(answer(41, crate::clock::wall() - DAY, 1))]).await.unwrap();
    store.retain(HOUR);
    let reader = Reader::open(state.path()).unwrap();
    let pruned = async {
        while !ids(&reader).is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(MINUTE, pruned).await.expect("the old probe is still there");
    assert_eq!(store.saved().await.unwrap().last_probe, ProbeId(41));
}
