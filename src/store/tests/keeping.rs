use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use proptest::prelude::*;
use tempfile::TempDir;

use super::{assert_sums_match_probes, ever, ids, probes};
use crate::core::*;
use crate::store::examples::*;
use crate::store::{Reader, Store, Tally, path};

fn memory(key: &str, value: &str) -> Record {
    Record::Memory { key: key.to_owned(), value: value.to_owned() }
}

fn awkward_probe() -> ProbeRecord {
    ProbeRecord {
        class: Some(ErrorClass::Quota),
        receipt_ms: Some(300),
        detail: Some("'); DROP TABLE probe; --\0é".to_owned()),
        posted: Some(MessageRef { channel: ChannelId(u64::MAX), message: MessageId(1 << 63) }),
        ..probe(8, minute(2), Outcome::Error)
    }
}

fn one_of_each() -> Vec<Record> {
    vec![
        Record::Probe(answer(7, minute(1), 4_200)),
        Record::Probe(awkward_probe()),
        Record::Incident(incident(3, minute(2), Some(minute(23)))),
        Record::Restart(restart(3, minute(22), Trigger::Failure)),
        sample(minute(4), HOUR, 270),
        start(minute(5)),
        blind(minute(6), minute(7)),
        operator_action(minute(8), None, "paused for 20 min"),
        memory("a", "1"),
    ]
}

async fn assert_holds_one_of_each(state: &Path) {
    let saved = Store::open(state).unwrap().saved().await.unwrap();
    assert_eq!((saved.last_probe.0, saved.last_incident.0, saved.last_restart.0), (8, 3, 3));
    assert!(saved.last_written.is_some());
    let (reader, service) = (Reader::open(state).unwrap(), "ceo.service".into());
    let read: Vec<_> = (probes(&reader).into_iter().map(Record::Probe))
        .chain(reader.incident(IncidentId(3)).unwrap().map(Record::Incident))
        .chain(
            reader.restarts(Some(&"ceo".into()), &ever()).unwrap().into_iter().map(Record::Restart),
        )
        .chain(reader.latest_sample(&service, &ever()).unwrap().map(Record::Sample))
        .chain(reader.starts(&service, &ever()).unwrap().into_iter().map(Record::Start))
        .chain(reader.blinds(&ever()).unwrap().into_iter().map(Record::Blind))
        .chain(
            reader
                .operator_actions(Some(&"ceo".into()), &ever())
                .unwrap()
                .into_iter()
                .map(Record::OperatorAction),
        )
        .chain(saved.memory.get("a").map(|value| memory("a", value)))
        .collect();
    assert_eq!(read, one_of_each());
    assert_sums_match_probes(&reader);
}

#[tokio::test]
async fn every_kind_of_record_comes_back_as_it_was_written() {
    let (state, _) = stored(one_of_each()).await;
    assert_holds_one_of_each(state.path()).await;
}

/// Never write this file anew: it stands for the stores that people already have.
#[tokio::test]
async fn a_store_in_the_first_format_still_opens() {
    let state = TempDir::new().unwrap();
    std::fs::write(path(state.path()), include_bytes!("format-1.db")).unwrap();
    assert_holds_one_of_each(state.path()).await;
}

#[tokio::test]
async fn the_upgrade_tells_a_pause_of_all_from_one_by_name_and_passes_over_damage() {
    let paused = r#"{"proven":["3","4"],"pause":{"by":"ada"}}"#;
    let (state, _) = stored([
        memory("bot/ceo", paused),
        memory("bot/ops", paused),
        memory("bot/dev", "{\"pau"),
        operator_action(minute(1), None, "paused for 20 min"),
        operator_action(minute(2), Some("ops"), "paused for 7d"),
    ])
    .await;
    let db = rusqlite::Connection::open(path(state.path())).unwrap();
    db.execute_batch("PRAGMA user_version = 1").unwrap();

    let memory = Store::open(state.path()).unwrap().saved().await.unwrap().memory;
    let json = |key: &str| serde_json::from_str::<serde_json::Value>(&memory[key]).unwrap();
    assert!(json("bot/ceo")["pause"].is_null());
    assert_eq!(json("bot/ceo")["pause_of_all"]["by"], "ada");
    assert_eq!([&memory["bot/ops"], &memory["bot/dev"]], [paused, "{\"pau"]);
    assert_eq!(json("roster")["bots"]["ops"]["user"], "3");
}

#[tokio::test]
async fn every_kind_of_record_follows_a_rename_and_two_names_may_swap() {
    let ops = ProbeRecord { bot: "ops".into(), ..answer(1, minute(1), 100) };
    let roster = r#"{"bots": {"ops": {"id": "ceo"}, "ceo": {"id": "ops"}},
                     "services": {"chief.service": "ceo.service"}}"#;
    let swap = memory(Roster::KEY, roster);
    let more = [Record::Probe(ops), operator_action(minute(9), Some("ceo"), "resumed"), swap];
    let (_state, reader) = stored(one_of_each().into_iter().chain(more)).await;

    assert_eq!(ids(&reader), [1]);
    assert_sums_match_probes(&reader);
    let (ops, service) = ("ops".into(), "chief.service".into());
    assert_eq!(reader.restarts(None, &ever()).unwrap()[0].bots, ["ops".into()]);
    assert_eq!(reader.latest_probes(&ops, &ever(), 9).unwrap().len(), 2);
    assert_eq!(reader.incident(IncidentId(3)).unwrap().unwrap().bot, ops);
    assert_eq!(reader.restarts(Some(&ops), &ever()).unwrap().len(), 1);
    assert_eq!(reader.operator_actions(Some(&ops), &ever()).unwrap().len(), 2);
    assert_eq!(reader.starts(&service, &ever()).unwrap().len(), 1);
    assert!(reader.latest_sample(&service, &ever()).unwrap().is_some());
}

#[tokio::test]
async fn calls_take_effect_in_order_even_if_nobody_waits_for_them() {
    let state = TempDir::new().unwrap();
    let store = Store::open(state.path()).unwrap();
    for value in 0..100 {
        drop(store.write(vec![memory("a", &value.to_string())]));
        drop(store.put("a", format!("note {value}")));
    }
    assert_eq!(store.saved().await.unwrap().memory, [("a".to_owned(), "99".to_owned())].into());
    let note = |key| store.read(move |reader| reader.note(key));
    assert_eq!(note("a").await.unwrap().unwrap(), "note 99");
    assert_eq!(note("b").await.unwrap(), None);
}

#[tokio::test]
async fn only_its_owner_can_read_the_store_and_a_clean_stop_leaves_one_file() {
    let parent = TempDir::new().unwrap();
    let state = parent.path().join("new/state");
    let modes = || -> Vec<_> {
        let files = state.read_dir().unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect()
    };
    let store = Store::open(&state).unwrap();
    store.write(one_of_each()).await.unwrap();
    assert_eq!(modes(), [0o600; 3]);
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    store.close().await.unwrap();
    assert_eq!(modes(), [0o600]);
}

#[test]
fn reading_a_store_that_does_not_exist_finds_nothing_and_creates_nothing() {
    let state = TempDir::new().unwrap();
    assert_eq!(ids(&Reader::open(state.path()).unwrap()), [0; 0]);
    assert_eq!(state.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_late_answer_replaces_its_miss_in_the_sums_too() {
    let late = ProbeRecord { outcome: Outcome::Late, ..answer(1, minute(0), 150_000) };
    let (_state, reader) =
        stored([probe(1, minute(0), Outcome::Silent), late.clone()].map(Record::Probe)).await;
    assert_eq!(probes(&reader), [late]);
    assert_sums_match_probes(&reader);
}

#[tokio::test]
async fn many_readings_are_summed_into_each_hours_highest() {
    let readings = (0..120).map(|at| sample(minute(at), MINUTE, if at == 30 { 900 } else { 100 }));
    let (_state, reader) = stored(readings).await;
    let peaks = |most| reader.peaks(&"ceo.service".into(), &ever(), most).unwrap();
    assert_eq!(peaks(120).len(), 120);
    let hourly: Vec<_> =
        peaks(119).iter().map(|(at, peak)| (*at, peak.memory_bytes.unwrap().0 >> 20)).collect();
    assert_eq!(hourly, [(minute(0), 900), (minute(60), 100)]);
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_sums_match_the_probes_whatever_replaces_what(
        writes in prop::collection::vec((1..20_u64, 0..200_u64, prop::sample::select(Outcome::ALL), any::<u32>()), 1..80)
    ) {
        let records = writes.into_iter().map(|(id, at, outcome, latency)| {
            let latency_ms = outcome.is_answer().then_some(latency.into());
            Record::Probe(ProbeRecord { latency_ms, ..probe(id, minute(at), outcome) })
        });
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        assert_sums_match_probes(&runtime.block_on(stored(records)).1);
    }
}

#[test]
fn a_summed_latency_is_off_by_a_thirty_second_at_most() {
    for latency in
        (0..5_000).chain((12..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit])).chain([u64::MAX])
    {
        let mut tally = Tally::default();
        tally.add(&answer(1, minute(0), latency));
        assert!(
            tally.latencies.percentile(50).unwrap().abs_diff(latency) <= latency / 32,
            "{latency}"
        );
    }
}

#[tokio::test]
async fn a_key_that_is_forgotten_leaves_the_memory() {
    let forget = Record::Forget { key: "page/1".to_owned() };
    let (_state, reader) = stored([memory("page/1", "1"), memory("page/2", "2"), forget]).await;
    assert_eq!(Vec::from_iter(reader.saved().unwrap().memory.into_keys()), ["page/2"]);
}
