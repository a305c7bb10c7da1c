//! Opening the SQLite file: its mode, its settings and its format.

use std::fs::{DirBuilder, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use rusqlite_migration::{M, Migrations};

use super::Fault;

/// Never change a step that has been released: add one.
const STEPS: &[M<'_>] = &[M::up(include_str!("schema-1.sql")), M::up(include_str!("schema-2.sql"))];

/// How long to wait for another program's lock.
const PATIENCE: Duration = Duration::from_secs(2);

/// A file up to this size is checked whole before it is written to. A larger one would hold up the
/// start, so its damage is found when it is touched.
const CHECKED_UP_TO: u64 = 64 << 20;

pub fn path(state: &Path) -> PathBuf {
    state.join("botcanary.db")
}

/// Creates or upgrades the store, as needed. All the steps of an upgrade are one transaction.
pub(super) fn open_to_write(path: &Path) -> Result<Connection, Fault> {
    create_private(path)?;
    let size = path.metadata()?.len();
    if size == 1 {
        // SQLite would take it for an empty file, and write over it.
        return Err(Fault::Corrupt("it is one byte long".to_owned()));
    }
    let mut db = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    format(&db)?;
    if size <= CHECKED_UP_TO {
        check(&db)?;
    }
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608",
    )?;
    Migrations::from_slice(STEPS).to_latest(&mut db)?;
    db.set_prepared_statement_cache_capacity(32);
    Ok(db)
}

/// Folds the log into the file, so that a stopped canary's store is one file. A connection that is
/// merely dropped leaves both as they are, because they may be corrupt.
pub(super) fn close(db: Connection) -> Result<(), Fault> {
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    db.close().map_err(|(_, error)| error.into())
}

/// A store that does not exist yet reads as an empty one.
pub(super) fn open_to_read(path: &Path) -> Result<Connection, Fault> {
    if !path.try_exists()? {
        return empty();
    }
    let attempt = |name: &Path, flags| {
        let db = open(name, flags | OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        match format(&db)? {
            0 => empty(),
            _ => Ok(db),
        }
    };
    match attempt(path, OpenFlags::empty()) {
        // Even to read, SQLite makes files beside the store, which a full or read-only disk
        // refuses. Without a log nobody is writing, and the file alone is the whole store.
        Err(Fault::Denied(_) | Fault::Full | Fault::Other(_))
            if !path.with_extension("db-wal").exists() =>
        {
            let name = percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC);
            attempt(Path::new(&format!("file:{name}?immutable=1")), OpenFlags::SQLITE_OPEN_URI)
        }
        result => result,
    }
}

pub(super) fn is_upgraded(db: &Connection) -> Result<bool, Fault> {
    Ok(format(db)? == STEPS.len())
}

/// Reads every page.
pub(super) fn check(db: &Connection) -> Result<(), Fault> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        Ok(())
    } else {
        Err(Fault::Corrupt(crate::core::words::excerpt(&verdict, 120)))
    }
}

fn open(name: &Path, flags: OpenFlags) -> Result<Connection, Fault> {
    let db = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    db.busy_timeout(PATIENCE)?;
    // A reader passes most pages once, so a large cache would only leave the allocator holding it.
    let cache_kib = if flags.contains(OpenFlags::SQLITE_OPEN_READ_ONLY) { 96 } else { 512 };
    db.execute_batch(&format!("PRAGMA cache_size = -{cache_kib}; PRAGMA temp_store = MEMORY"))?;
    Ok(db)
}

fn empty() -> Result<Connection, Fault> {
    let mut db = Connection::open_in_memory()?;
    Migrations::from_slice(STEPS).to_latest(&mut db)?;
    Ok(db)
}

/// The number of steps that the file has been through, if it is one that we can use.
fn format(db: &Connection) -> Result<usize, Fault> {
    let (found, tables): (u32, u32) = db.query_row(
        "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    match found as usize {
        0 if tables > 0 => Err(Fault::Corrupt("it is another program's database".to_owned())),
        found if found > STEPS.len() => Err(Fault::Newer { found, known: STEPS.len() }),
        found => Ok(found),
    }
}

/// SQLite would let everybody read a new file. It gives its log the mode of the file.
fn create_private(path: &Path) -> Result<(), Fault> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}
