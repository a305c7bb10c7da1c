//! Opening the SQLite file: its mode, its settings and its format.

use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction};
use rusqlite_migration::{M, Migrations};

use super::old_quotes;
use super::parts::Parts;
use super::{Fault, old_memory};
use crate::replace;

/// The number of steps that a store of this version has been through.
const FORMAT: usize = 3;

/// How long to wait for another program's lock.
const PATIENCE: Duration = Duration::from_secs(2);

/// A file up to this size is checked whole before it is written to. A larger one would hold up the
/// start, so its damage is found when it is touched.
const CHECKED_UP_TO: u64 = 64 << 20;

/// Never change a step that has been released: add one.
fn steps() -> Migrations<'static> {
    let steps: [M<'_>; FORMAT] = [
        M::up(include_str!("schema-1.sql")),
        M::up(include_str!("schema-2.sql")),
        M::up_with_hook(include_str!("schema-3.sql"), |db: &Transaction<'_>| {
            old_quotes::mask_all(db)?;
            Ok(old_memory::upgrade_file(db)?)
        }),
    ];
    Migrations::new(steps.into())
}

pub fn path(state: &Path) -> PathBuf {
    state.join("botcanary.db")
}

/// Creates or upgrades the store, as needed. All the steps of an upgrade are one transaction.
pub(super) fn open_to_write(path: &Path) -> Result<Connection, Fault> {
    let parts = Parts::verify(path)?;
    if parts.file.is_none() {
        create(path)?;
    }
    let mut db = open(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    check_length(&db, &parts)?;
    let (is_before_third_format, is_small) =
        (is_before_third_format(&db)?, parts.file <= Some(CHECKED_UP_TO));
    if is_small {
        check(&db)?;
    }
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608",
    )?;
    steps().to_latest(&mut db)?;
    if is_before_third_format {
        // Copies of old rows linger in free pages and in the WAL. The upgrade stands without this.
        let purge = if is_small { "VACUUM;" } else { "" };
        if let Err(error) = db.execute_batch(&format!("{purge} PRAGMA wal_checkpoint(TRUNCATE)")) {
            tracing::warn!("the store's free pages may still hold unmasked quotes: {error}");
        }
    }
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
    let parts = Parts::verify(path)?;
    if parts.file.is_none() {
        return empty();
    }
    let attempt = |name: &Path, flags| {
        let db = open(name, flags | OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        format(&db)?;
        check_length(&db, &parts)?;
        Ok(db)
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
    Ok(format(db)? == FORMAT)
}

/// Whether its quotes are unmasked, and its memory has the old shape.
pub(super) fn is_before_third_format(db: &Connection) -> Result<bool, Fault> {
    Ok(format(db)? < 3)
}

/// Copies what the WAL holds into the file, and tells whether no reader has held any of it back.
pub(super) fn fold(db: &Connection) -> bool {
    let frames = |row: &rusqlite::Row<'_>| <(bool, i64, i64)>::try_from(row);
    let folded = db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], frames);
    folded.is_ok_and(|(is_busy, all, copied)| !is_busy && all == copied)
}

fn check_length(db: &Connection, parts: &Parts) -> Result<(), Fault> {
    let page_size: u32 = db.query_row("PRAGMA page_size", [], |row| row.get(0))?;
    if parts.ends_within_a_page(page_size.into()) {
        return Err(Fault::Corrupt("its end is cut off".to_owned()));
    }
    Ok(())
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
    steps().to_latest(&mut db)?;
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
        0 => Err(Fault::Corrupt("it has lost all its tables".to_owned())),
        found if found > FORMAT => Err(Fault::Newer { found, known: FORMAT }),
        found => Ok(found),
    }
}

/// A new store gets its name only once it is whole, so that an empty file is always damage. SQLite
/// would let everybody read it, and gives its WAL the mode of the file.
fn create(path: &Path) -> Result<(), Fault> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    let new = replace::stage(&std::path::absolute(path)?, "", 0o600)?;
    empty()?.execute("VACUUM INTO CAST(? AS TEXT)", [new.path().as_os_str().as_bytes()])?;
    new.as_file().sync_all()?;
    match new.persist_noclobber(path) {
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => {
            Err(refused.error.into())
        }
        _ => Ok(()),
    }
}
