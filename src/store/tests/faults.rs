use std::fs;
use std::path::Path;

use rusqlite::Connection;
use tempfile::TempDir;

use super::{ever, ids};
use crate::core::*;
use crate::store::examples::*;
use crate::store::{Fault, QUEUE, Reader, Store, file, path, write};

fn one(id: u64) -> Vec<Record> {
    vec![Record::Probe(answer(id, minute(id), 1_000))]
}

/// A closed store with the probes 1 to 300.
async fn used() -> TempDir {
    stored((1..=300).flat_map(one)).await.0
}

fn change(state: &Path, damage: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(path(state)).unwrap();
    damage(&mut bytes);
    fs::write(path(state), &bytes).unwrap();
    bytes
}

#[tokio::test]
async fn a_locked_store_refuses_a_restart_and_loses_nothing_else() {
    let state = TempDir::new().unwrap();
    let store = Store::open(state.path()).unwrap();
    store.write(one(1)).await.unwrap();
    let shell = Connection::open(path(state.path())).unwrap();
    shell.execute_batch("BEGIN EXCLUSIVE").unwrap();

    let running =
        RestartRecord { result: Verdict::Running, ..restart(1, minute(3), Trigger::Failure) };
    let pause = Record::Memory { key: "pause".to_owned(), value: "1".to_owned() };
    let error =
        store.write([one(2), vec![Record::Restart(running), pause]].concat()).await.unwrap_err();
    assert_eq!(error.fault, Fault::Locked);
    assert!(error.to_string().contains("botcanary.db is locked by another program. Close"));

    drop(shell);
    store.write(one(3)).await.unwrap();
    let reader = Reader::open(state.path()).unwrap();
    assert_eq!(ids(&reader), [1, 2, 3]);
    assert_eq!(reader.saved().unwrap().memory.len(), 1);
    assert_eq!(reader.restarts(None, &ever()).unwrap(), []);
}

#[tokio::test]
async fn a_full_queue_refuses_at_once() {
    let state = TempDir::new().unwrap();
    let (jobs, _stalled) = std::sync::mpsc::sync_channel(QUEUE);
    let store = Store { jobs, state: state.path().into() };
    (0..QUEUE).for_each(|_| drop(store.write(Vec::new())));
    assert_eq!(store.write(one(1)).await.unwrap_err().fault, Fault::Behind);
}

#[tokio::test]
async fn a_full_store_says_so() {
    let state = used().await;
    let db = file::open_to_write(&path(state.path())).unwrap();
    db.execute_batch("PRAGMA max_page_count = 1; BEGIN").unwrap();
    let records: Vec<_> = (301..2_000).flat_map(one).collect();
    assert_eq!(
        Fault::from(write::records(&db, records.iter(), minute(0)).unwrap_err()),
        Fault::Full
    );
    assert_eq!(ids(&Reader::open(state.path()).unwrap()).len(), 300);
}

#[tokio::test]
async fn a_read_only_store_is_still_read_and_is_written_again_once_mended() {
    // This byte of the header makes SQLite refuse to write. Root would pass a file's mode.
    const WRITE_VERSION: usize = 18;
    let state = used().await;
    Connection::open(path(state.path()))
        .unwrap()
        .execute_batch("PRAGMA journal_mode = DELETE")
        .unwrap();
    change(state.path(), |bytes| bytes[WRITE_VERSION] = 3);
    let store = Store::open(state.path()).unwrap();
    assert_eq!(store.saved().await.unwrap().last_probe, ProbeId(300));
    assert!(matches!(store.write(one(301)).await.unwrap_err().fault, Fault::Denied(_)));

    change(state.path(), |bytes| bytes[WRITE_VERSION] = 1);
    store.write(one(302)).await.unwrap();
    assert_eq!(ids(&Reader::open(state.path()).unwrap()).len(), 302);
}

#[tokio::test]
async fn a_corrupt_store_is_named_and_left_byte_for_byte() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| *bytes = b"not a database".to_vec(),
        |bytes| *bytes = b"\n".to_vec(),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[4_096..8_192].fill(0xAB),
    ];
    for damage in damages {
        let state = used().await;
        let damaged = change(state.path(), damage);
        let store = Store::open(state.path()).unwrap();
        assert!(matches!(store.write(one(1)).await.unwrap_err().fault, Fault::Corrupt(_)));
        assert!(matches!(store.saved().await.unwrap_err().fault, Fault::Corrupt(_)));
        assert!(matches!(store.write(one(1)).await.unwrap_err().fault, Fault::Corrupt(_)));
        store.close().await.unwrap_err();
        assert!(fs::read(path(state.path())).unwrap() == damaged);
    }
}

#[tokio::test]
async fn a_canary_that_started_without_its_store_never_writes_over_a_restored_one() {
    let state = used().await;
    let backup = fs::read(path(state.path())).unwrap();
    change(state.path(), |bytes| bytes.fill(0xAB));
    let store = Store::open(state.path()).unwrap();
    store.saved().await.unwrap_err();

    fs::write(path(state.path()), backup).unwrap();
    assert_eq!(store.write(one(1)).await.unwrap_err().fault, Fault::Unread);

    fs::remove_dir_all(state.path()).unwrap();
    store.write(one(2)).await.unwrap();
    assert_eq!(ids(&Reader::open(state.path()).unwrap()), [1, 2]);
}

#[tokio::test]
async fn a_store_from_a_newer_version_or_another_program_is_left_alone() {
    let foreign = Fault::Corrupt("it is another program's database".to_owned());
    for (version, fault) in [(99, Fault::Newer { found: 99, known: 3 }), (0, foreign)] {
        let state = used().await;
        Connection::open(path(state.path()))
            .unwrap()
            .pragma_update(None, "user_version", version)
            .unwrap();
        let before = fs::read(path(state.path())).unwrap();
        assert_eq!(
            Store::open(state.path()).unwrap().write(one(1)).await.unwrap_err().fault,
            fault
        );
        assert_eq!(Reader::open(state.path()).err().unwrap().fault, fault);
        assert!(fs::read(path(state.path())).unwrap() == before);
    }
}

#[tokio::test]
async fn a_store_that_is_removed_under_a_running_canary_is_not_written_into_the_void() {
    let state = TempDir::new().unwrap();
    let store = Store::open(state.path()).unwrap();
    store.write(one(1)).await.unwrap();
    fs::remove_dir_all(state.path()).unwrap();
    assert_eq!(store.write(one(2)).await.unwrap_err().fault, Fault::Removed);
    store.write(one(3)).await.unwrap();
    assert_eq!(ids(&Reader::open(state.path()).unwrap()), [2, 3]);
}
