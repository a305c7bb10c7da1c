//! Changes a file that another program controls, and leaves its owner, mode and links as they were.
//!
//! That program may swap any part of the path for a link at any moment. So the folder is opened once,
//! and all else is done through that.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, openat, renameat, unlinkat};

const MOST_LINKS: usize = 16;

/// Where a path leads, whether or not a file is there.
pub(crate) struct Spot {
    folder: File,
    name: OsString,
    present: Option<(File, Metadata)>,
}

impl Spot {
    /// Refuses a spot that `user` could not change by itself, unless that is we or root.
    pub fn of(path: &Path, user: u32) -> io::Result<Self> {
        let is_trusted = [rustix::process::geteuid().as_raw(), 0].contains(&user);
        let real = end_of_links(path);
        let (parent, name) = real.parent().zip(real.file_name()).ok_or(ErrorKind::IsADirectory)?;
        if is_trusted {
            fs::create_dir_all(parent)?;
        }
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = File::from(rustix::fs::open(parent, flags, Mode::empty())?);
        let mut spot = Self { folder, name: name.to_owned(), present: None };
        spot.present = match spot.open(OFlags::RDONLY) {
            Ok(present) => Some(present),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let file = spot.present.as_ref().map(|(_, metadata)| metadata);
        let owns_the_folder =
            spot.folder.metadata()?.uid() == user && file.is_none_or(|it| it.nlink() == 1);
        if is_trusted || owns_the_folder || file.is_some_and(|it| it.uid() == user) {
            Ok(spot)
        } else {
            Err(io::Error::other("it is another user's"))
        }
    }

    fn open(&self, access: OFlags) -> io::Result<(File, Metadata)> {
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(openat(&self.folder, &self.name, flags, Mode::empty())?);
        let metadata = file.metadata()?;
        if metadata.is_file() {
            Ok((file, metadata))
        } else {
            Err(io::Error::other("it is not an ordinary file"))
        }
    }

    /// `None` if no file is there.
    pub fn read(&self, most: u64) -> io::Result<Option<Vec<u8>>> {
        let Some((file, _)) = &self.present else { return Ok(None) };
        let mut bytes = Vec::new();
        file.take(most).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// `made_for` is the user, the group and the mode of a file that is not there.
    pub fn write(self, text: &str, made_for: Option<(u32, u32, u32)>) -> io::Result<()> {
        let Some((_, old)) = &self.present else { return self.rename_over(text, made_for) };
        if old.nlink() > 1 {
            return self.overwrite(text, old);
        }
        match self.rename_over(text, Some((old.uid(), old.gid(), old.mode() & 0o777))) {
            // The folder is not ours to write in, the file not ours to give away, or it is a mount.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::PermissionDenied
                        | ErrorKind::ReadOnlyFilesystem
                        | ErrorKind::ResourceBusy
                ) =>
            {
                self.overwrite(text, old)
            }
            result => result,
        }
    }

    fn rename_over(&self, text: &str, owner: Option<(u32, u32, u32)>) -> io::Result<()> {
        let staged = format!(".botcanary{:016x}", fastrand::u64(..));
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(&self.folder, &staged, flags, Mode::RUSR | Mode::WUSR)?);
        let mut fill = || {
            file.write_all(text.as_bytes())?;
            if let Some((user, group, mode)) = owner {
                fchown(&file, Some(user), Some(group))?;
                file.set_permissions(Permissions::from_mode(mode & 0o777))?;
            }
            file.sync_all()?;
            Ok(renameat(&self.folder, &staged, &self.folder, &self.name)?)
        };
        fill().inspect_err(|_| _ = unlinkat(&self.folder, &staged, AtFlags::empty()))
    }

    fn overwrite(&self, text: &str, old: &Metadata) -> io::Result<()> {
        let (mut file, now) = self.open(OFlags::WRONLY)?;
        if (now.dev(), now.ino()) != (old.dev(), old.ino()) {
            return Err(io::Error::other("it has just been replaced"));
        }
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)?;
        file.sync_all()
    }

    pub fn remove(self) -> io::Result<()> {
        Ok(unlinkat(&self.folder, &self.name, AtFlags::empty())?)
    }
}

/// Unlike `canonicalize`, it follows a link to a file that has gone.
fn end_of_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.with_file_name("").join(path.read_link().ok()?));
    let paths = std::iter::successors(Some(path.to_owned()), next);
    paths.take(MOST_LINKS).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{chown, symlink};

    use super::*;

    #[test]
    fn a_file_keeps_its_owner_its_mode_and_both_kinds_of_link() {
        for has_a_second_name in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let [real, link, second] = ["real", "link", "second"].map(|it| folder.path().join(it));
            fs::write(&real, "a longer text").unwrap();
            fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
            // Only root can make it another's.
            let _ = chown(&real, Some(1), Some(1));
            symlink("real", &link).unwrap();
            has_a_second_name.then(|| fs::hard_link(&real, &second).unwrap());
            let owner = || real.metadata().map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
            let before = owner();
            Spot::of(&link, before.0).unwrap().write("new", None).unwrap();
            assert!(link.is_symlink() && owner() == before);
            let read = if has_a_second_name { second } else { real };
            assert_eq!(fs::read_to_string(read).unwrap(), "new");
        }
    }

    #[test]
    fn a_link_leads_to_no_file_that_its_user_could_not_write() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, link] = ["ours", "link"].map(|it| folder.path().join(it));
        symlink(&ours, &link).unwrap();
        assert!(Spot::of(&link, 4_321).is_err());
        fs::write(&ours, "").unwrap();
        assert!(Spot::of(&link, 4_321).is_err());
    }
}
