//! A store that has lost a part is never taken for a new one, since it would have lost its pauses.

use std::fs;
use std::path::{Path, PathBuf};

use botcanary::core::{OperatorAction, Record, Time};
use botcanary::store::{self, Fault, Reader, Store};
use fake_discord::Behaviour;
use tempfile::TempDir;

use crate::faults::proven;
use crate::support::wait_until;

const FILE: &str = "botcanary.db";
const WAL: &str = "botcanary.db-wal";
const SHM: &str = "botcanary.db-shm";

fn memory(key: &str) -> Record {
    Record::Memory { key: key.into(), value: "1".into() }
}

fn files(state: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(state).unwrap().map(|file| file.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

/// The files as a crash leaves them, after a pause and a later write.
async fn crashed() -> TempDir {
    let (live, state) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let store = Store::open(live.path()).unwrap();
    let what = "paused for 1 h".into();
    let pause = OperatorAction { at: Time::default(), by: "ada".into(), bot: None, what };
    store.write(vec![memory("pause"), Record::OperatorAction(pause)]).await.unwrap();
    store.write(vec![memory("later")]).await.unwrap();
    for name in [FILE, WAL, SHM] {
        fs::copy(live.path().join(name), state.path().join(name)).unwrap();
    }
    state
}

fn cut(path: PathBuf, length: u64) {
    fs::File::options().write(true).open(path).unwrap().set_len(length).unwrap();
}

fn zero(path: PathBuf) {
    fs::write(&path, vec![0; fs::read(&path).unwrap().len()]).unwrap();
}

fn remove(state: &Path, names: &[&str]) {
    names.iter().for_each(|name| fs::remove_file(state.join(name)).unwrap());
}

#[tokio::test]
async fn a_missing_cut_or_zeroed_part_is_damage_and_the_rest_is_left_to_recover_from() {
    type Damage = fn(&Path);
    let damages: [(&str, Damage); 9] = [
        ("emptied", |state| cut(state.join(FILE), 0)),
        ("cut", |state| cut(state.join(FILE), 8_192)),
        ("zeroed", |state| zero(state.join(FILE))),
        ("missing", |state| remove(state, &[FILE])),
        ("without its WAL", |state| remove(state, &[WAL])),
        ("with a zeroed WAL", |state| zero(state.join(WAL))),
        ("emptied and alone", |state| {
            remove(state, &[WAL, SHM]);
            cut(state.join(FILE), 0);
        }),
        ("cut in its last page", |state| {
            remove(state, &[WAL, SHM]);
            cut(state.join(FILE), state.join(FILE).metadata().unwrap().len() - 100);
        }),
        ("without the WAL that held all its tables", |state| {
            remove(state, &[FILE, WAL, SHM]);
            let db = rusqlite::Connection::open(state.join(FILE)).unwrap();
            db.execute_batch("PRAGMA journal_mode = WAL").unwrap();
        }),
    ];
    let mut unnoticed = Vec::new();
    for (name, damage) in damages {
        let state = crashed().await;
        damage(state.path());
        // SQLite rebuilds its index of the WAL, and adds an empty WAL, whenever it reads.
        let data = || {
            let mut files = files(state.path());
            files.retain(|(path, bytes)| !path.ends_with(SHM) && !bytes.is_empty());
            files
        };
        let before = data();
        let is_corrupt = |fault: Option<Fault>| matches!(fault, Some(Fault::Corrupt(_)));
        let read = Reader::open(state.path()).and_then(|reader| reader.check());
        let store = Store::open(state.path()).unwrap();
        let results = [read, store.saved().await.map(drop), store.write(vec![memory("a")]).await];
        let is_refused = results.into_iter().all(|it| is_corrupt(it.err().map(|it| it.fault)));
        if !is_refused || data() != before {
            unnoticed.push(name);
        }
    }
    assert_eq!(unnoticed, [""; 0]);
}

#[tokio::test]
async fn a_pause_outlives_a_loss_of_the_wal_that_leaves_no_trace() {
    let damages: [fn(&Path); 3] = [
        |state| remove(state, &[WAL, SHM]),
        |state| cut(state.join(WAL), 0),
        |state| cut(state.join(WAL), 2_000),
    ];
    for damage in damages {
        let state = crashed().await;
        damage(state.path());
        let saved = Store::open(state.path()).unwrap().saved().await.unwrap();
        assert!(saved.memory.contains_key("pause"));
    }
}

#[tokio::test]
async fn a_wal_that_is_removed_under_a_running_canary_costs_nothing() {
    let state = TempDir::new().unwrap();
    let store = Store::open(state.path()).unwrap();
    store.write(vec![memory("before")]).await.unwrap();
    remove(state.path(), &[WAL]);
    store.write(vec![memory("after")]).await.unwrap();
    assert!(state.path().join(WAL).exists());
    assert_eq!(Reader::open(state.path()).unwrap().saved().unwrap().memory.len(), 2);
}

#[test]
fn a_paused_bot_is_not_restarted_when_the_store_is_emptied_beside_its_wal() {
    let (rig, ceo, mut daemon) = proven();
    rig.run(&["pause", "ceo", "--for", "1d"]).success();
    daemon.kill();
    cut(store::path(&rig.path("state")), 0);

    ceo.set(Behaviour::Deaf).queue([Behaviour::Healthy]);
    let probes = || rig.discord.pings(rig.discord.probes, ceo.id).len();
    let before = probes();
    let mut daemon = rig.start();
    wait_until("enough misses for a restart", || probes() >= before + 6);
    assert_eq!(ceo.restarts(), 0);
    let page = rig.wait_for_notification("store");
    assert!(page["message"].as_str().unwrap().contains("is corrupt (it is empty)"), "{page}");

    daemon.stop();
    remove(&rig.path("state"), &[FILE, WAL, SHM]);
    let _daemon = rig.start();
    assert_eq!(rig.wait_for_notification("over")["page"], page["page"]);
}
