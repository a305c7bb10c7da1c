//! Replaces files by rename, all or none, with their modes and owners.
//!
//! The plugin moves a half-written `access.json` aside, and everybody's access with it.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown, fchown};
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Report, Result, WrapErr, bail, miette};
use tempfile::NamedTempFile;

use crate::replace;

/// The real files are under 100 KiB.
const LARGEST: u64 = 4 << 20;

pub(super) struct Edit {
    pub path: PathBuf,
    /// `None` if there is no such file yet.
    pub before: Option<String>,
    /// `None` removes the file.
    pub after: Option<String>,
}

/// `path` with its links followed, as far as it exists.
pub(super) fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.clone(),
    })
}

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    let help = "Run this as the agent's user, and check the path.";
    let text = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(None);
        }
        Ok(file) if !file.is_file() => bail!(help = help, "it is not an ordinary file"),
        Ok(file) if file.len() > LARGEST => bail!(help = help, "it is larger than 4 MiB"),
        found => found.and_then(|_| fs::read_to_string(path)),
    };
    text.map(Some).map_err(|error| miette!(help = help, "it cannot be read: {error}"))
}

/// Waits its turn for each folder: agents that share one may all run `admit` as they start.
pub(super) fn lock<'a>(folders: impl Iterator<Item = &'a Path>) -> Result<Vec<File>> {
    let in_order: BTreeSet<_> = folders.collect();
    let locks = in_order.into_iter().map(|folder| {
        let opened = File::open(folder).into_diagnostic();
        let file = opened.wrap_err_with(|| format!("cannot open {}", folder.display()))?;
        // Some network file systems have no locks. `commit` still notices a rival's change.
        let _ = file.lock();
        Ok(file)
    });
    locks.collect()
}

/// Makes the edits. It leaves no copy, since any of these files may hold secrets.
pub(super) fn change(edits: &[&Edit]) -> Result<()> {
    commit(edits.iter().copied().map(Staged::of).collect::<Result<_>>()?)
}

/// Where 0.2.0 kept its copy of the file at `path`.
pub(super) fn backup(path: &Path) -> PathBuf {
    path.with_added_extension("before-botcanary")
}

/// A file's new text, written beside it, which leaves only the rename to do.
struct Staged<'a> {
    path: PathBuf,
    before: Option<&'a str>,
    /// `None` if it is to be removed.
    file: Option<NamedTempFile>,
}

impl<'a> Staged<'a> {
    fn of(edit: &'a Edit) -> Result<Self> {
        let file = edit.after.as_deref().map(|text| write_beside(&edit.path, text)).transpose();
        let file = file.map_err(|error| unwritable(&edit.path, &error))?;
        Ok(Self { path: edit.path.clone(), before: edit.before.as_deref(), file })
    }
}

fn commit(staged: Vec<Staged>) -> Result<()> {
    let mut done = Vec::new();
    for Staged { path, before, file } in staged {
        // The agents write these files too. A link that stands here now was made since they were read.
        let is_as_read =
            !path.is_symlink() && read(&path).is_ok_and(|now| now.as_deref() == before);
        let renamed = match file {
            _ if !is_as_read => Err(io::Error::other("something else has just changed it")),
            Some(file) => file.persist(&path).map(drop).map_err(io::Error::from),
            None => fs::remove_file(&path),
        };
        if let Err(error) = renamed {
            roll_back(&done)
                .wrap_err_with(|| format!("cannot write {}: {error}", path.display()))?;
            return Err(unwritable(&path, &error));
        }
        done.push((path, before));
    }
    Ok(())
}

fn roll_back(done: &[(PathBuf, Option<&str>)]) -> Result<()> {
    for (path, before) in done.iter().rev() {
        let restored = match before {
            Some(text) => {
                write_beside(path, text).and_then(|file| Ok(file.persist(path).map(drop)?))
            }
            None => fs::remove_file(path),
        };
        restored.map_err(|error| {
            let help = "Mend the cause, then run this again, with or without --undo.";
            miette!(help = help, "{} could not be changed back either: {error}", path.display())
        })?;
    }
    Ok(())
}

fn unwritable(path: &Path, error: &io::Error) -> Report {
    miette!(
        help = "Run this again as the agent's user, who must be able to write in that folder.",
        "nothing was changed, because {} cannot be written: {error}",
        path.display()
    )
}

/// A temporary file beside `model`, with its mode and owner. If there is no such file, it is
/// private to the owner of the folder, so that a run as root locks no agent out.
fn write_beside(model: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = model.parent().ok_or(io::ErrorKind::InvalidInput)?;
    create_folder(folder)?;
    let file = replace::stage(model, text, 0o600)?;
    if let Ok(old) = fs::metadata(model) {
        fchown(&file, Some(old.uid()), Some(old.gid()))?;
        file.as_file().set_permissions(Permissions::from_mode(old.mode()))?;
    } else {
        hand_over(file.path(), folder)?;
    }
    file.as_file().sync_all()?;
    Ok(file)
}

fn create_folder(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.exists()) else { return Ok(()) };
    create_folder(parent)?;
    fs::DirBuilder::new().mode(0o700).create(folder)?;
    hand_over(folder, parent)
}

/// Gives what root has made in `folder` to that folder's owner.
fn hand_over(path: &Path, folder: &Path) -> io::Result<()> {
    let folder = fs::metadata(folder)?;
    if rustix::process::geteuid().is_root() {
        chown(path, Some(folder.uid()), Some(folder.gid()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changes_under_us_takes_back_the_edits_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let edit = |name: &str, on_disk: &str| {
            let path = folder.path().join(name);
            fs::write(&path, on_disk).unwrap();
            Edit { path, before: Some("old".into()), after: Some("new".into()) }
        };
        let (first, second) = (edit("first", "old"), edit("second", "theirs"));

        let refusal = change(&[&first, &second]).unwrap_err().to_string();

        assert!(refusal.contains("something else has just changed it"), "{refusal}");
        assert_eq!(fs::read_to_string(first.path).unwrap(), "old");
        assert_eq!(fs::read_to_string(second.path).unwrap(), "theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
