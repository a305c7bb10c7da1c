//! What can be wrong with the store, and the cure for each.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Clone, Debug, PartialEq, thiserror::Error, miette::Diagnostic)]
#[error("the store {} {fault}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("is full. Free some space on its disk, or shorten `retention`")]
    Full,
    #[error(
        "is read-only or out of reach ({0}). Check that its disk is writable, and that it and its \
         folder belong to the user that botcanary runs as"
    )]
    Denied(String),
    #[error("is locked by another program. Close what holds it, such as a `sqlite3` shell")]
    Locked,
    #[error(
        "is corrupt ({0}), and has been left as it is. Stop botcanary, move the file aside with its \
         `-wal` and `-shm` files or restore a backup, and start again"
    )]
    Corrupt(String),
    #[error(
        "was written by a newer botcanary (its format is {found}, and this one knows {known}). \
         Upgrade, or set `state` to another folder"
    )]
    Newer { found: usize, known: usize },
    #[error("could not be read when botcanary started. It can now, and is about to be used again")]
    Unread,
    #[error("was removed while botcanary ran. Its history is lost, and a new one is begun")]
    Removed,
    #[error("cannot keep up with what is written to it. Check its disk")]
    Behind,
    #[error("failed ({0}). Check its disk for space and for errors")]
    Other(String),
}

impl Fault {
    pub(super) fn at(self, path: &Path) -> Error {
        Error { path: path.to_owned(), fault: self }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType,
            QueryReturnedNoRows,
        };
        let said = error.to_string();
        match (error.sqlite_error_code(), error) {
            (Some(ErrorCode::DiskFull), _) => Self::Full,
            (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Self::Locked,
            (
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied),
                _,
            ) => Self::Denied(said),
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _)
            | (
                _,
                FromSqlConversionFailure(..)
                | IntegralValueOutOfRange(..)
                | InvalidColumnType(..)
                | QueryReturnedNoRows,
            ) => Self::Corrupt(said),
            _ => Self::Other(said),
        }
    }
}

impl From<rusqlite_migration::Error> for Fault {
    fn from(error: rusqlite_migration::Error) -> Self {
        match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind as Kind;
        match error.kind() {
            Kind::StorageFull | Kind::QuotaExceeded => Self::Full,
            Kind::PermissionDenied | Kind::ReadOnlyFilesystem | Kind::NotADirectory => {
                Self::Denied(error.to_string())
            }
            _ => Self::Other(error.to_string()),
        }
    }
}
