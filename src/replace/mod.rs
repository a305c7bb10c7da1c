//! Replaces a file by rename, so that no reader sees half of it.

mod spot;

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

pub(crate) use self::spot::Spot;

/// Gives `path` the text and exactly `mode`, whatever the umask. It does not wait for the disk.
pub(crate) fn file(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    let file = stage(path, text, mode)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    Ok(file.persist(path).map(drop)?)
}

/// A temporary file beside `path`, which leaves only the rename to do. It may hold a secret, so it
/// has `mode`, less the umask, from its first moment.
pub(crate) fn stage(path: &Path, text: &str, mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let old = path.symlink_metadata().ok().filter(|it| !it.is_symlink());
    // A rename by root would replace even /dev/null.
    if old.as_ref().is_some_and(|it| !it.is_file()) {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(".botcanary")
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder)?;
    if let Some(old) = old {
        // Root would otherwise lock the owner out. Others may not give a file away, nor need they.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
    }
    file.write_all(text.as_bytes())?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_file_keeps_its_owner() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("token");
        fs::write(&path, "old").unwrap();
        // Only root can make it another's.
        let _ = std::os::unix::fs::chown(&path, Some(1), Some(1));
        let owner = || path.metadata().map(|it| (it.uid(), it.gid())).unwrap();
        let before = owner();
        file(&path, "new", 0o600).unwrap();
        assert_eq!(owner(), before);
    }

    #[test]
    fn what_is_no_ordinary_file_is_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let _listener = UnixListener::bind(&path).unwrap();
        assert!(file(&path, "text", 0o600).is_err());
        assert!(!path.is_file());
    }
}
