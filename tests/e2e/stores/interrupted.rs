//! An upgrade that is cut short leaves the old store, whole, and the next start finishes it.

use std::fs;

use botcanary::store;
use rusqlite::Connection;

use super::carries_on_from;
use crate::support::{BINARY, Process, Rig, source, wait_until};

const MEBIBYTE: u64 = 1 << 20;

/// Runs `mishap` on 0.1.0's store, whose upgrade then writes 4 MiB and does `midway`.
fn survives(midway: &str, mishap: fn(&Rig)) {
    let facts = fs::read_to_string(source("tests/e2e/stores/0.1.0.json")).unwrap();
    let old_store = fs::read(source("tests/e2e/stores/0.1.0.db")).unwrap();
    carries_on_from(&old_store, &facts, |rig| {
        let open = || Connection::open(store::path(&rig.path("state"))).unwrap();
        let state = || -> (u32, String) {
            let sql =
                "SELECT user_version, group_concat(key || value) FROM pragma_user_version, memory";
            open().query_row(sql, [], |row| row.try_into()).unwrap()
        };
        let before = state();
        let trap = format!(
            "CREATE TABLE ballast(it);
             CREATE TRIGGER midway AFTER INSERT ON memory BEGIN
                 INSERT INTO ballast VALUES (zeroblob(4 * {MEBIBYTE})); {midway};
             END"
        );
        open().execute_batch(&trap).unwrap();
        mishap(rig);
        assert_eq!((before.0, state()), (1, before));
        open().execute_batch("DROP TRIGGER midway; DROP TABLE ballast").unwrap();
    });
}

#[test]
fn kill_9_in_the_middle_of_an_upgrade_loses_nothing() {
    let for_ever = "SELECT count(*) FROM (WITH it(n) AS (VALUES (1) UNION ALL SELECT n FROM it) SELECT n FROM it)";
    survives(for_ever, |rig| {
        let mut daemon = rig.spawn(&["run"]);
        let log = rig.path("state/botcanary.db-wal");
        wait_until("half an upgrade", || log.metadata().is_ok_and(|it| it.len() > MEBIBYTE));
        daemon.kill();
    });
}

#[test]
fn a_disk_that_fills_in_the_middle_of_an_upgrade_pages_and_loses_nothing() {
    survives("SELECT 1", |rig| {
        let mut limited = rig.program("sh");
        limited.args(["-c", r#"ulimit -f 1024; exec "$0" run"#, BINARY]);
        limited.envs(rig.command(&[]).get_envs().filter_map(|(name, it)| Some((name, it?))));
        let mut daemon = Process::spawn(&mut limited);
        rig.wait_for_page("space");
        daemon.kill();
    });
}

#[test]
fn a_store_that_is_locked_at_its_upgrade_pages_and_loses_nothing() {
    survives("SELECT 1", |rig| {
        let holder = Connection::open(store::path(&rig.path("state"))).unwrap();
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        let mut daemon = rig.spawn(&["run"]);
        rig.wait_for_page("is locked");
        assert_ne!(rig.status("ceo")["state"], "unproven");
        assert_eq!(rig.status("ops")["state"], "paused");
        daemon.kill();
    });
}
