//! One canary at a time on a state folder: two would double every restart.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use super::Error;

/// The lock is on the folder itself, so it works on a read-only disk, nobody can delete it by
/// mistake, and the kernel lifts it however we end.
pub(super) struct Lock {
    _folder: File,
}

impl Lock {
    /// Makes the folder if there is none, private to its user.
    pub fn take(state: &Path) -> Result<Self, Error> {
        let unusable = |error| Error::StateFolder(state.to_owned(), error);
        DirBuilder::new().recursive(true).mode(0o700).create(state).map_err(unusable)?;
        let folder = File::open(state).map_err(unusable)?;
        match folder.try_lock() {
            Ok(()) => Ok(Self { _folder: folder }),
            Err(TryLockError::WouldBlock) => Err(Error::Locked(state.to_owned())),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
        }
    }
}
