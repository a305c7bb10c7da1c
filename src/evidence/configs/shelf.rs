//! The private copies of one service's config. All of it blocks.
//!
//! A version is a folder, with a copy of each file and an index that says where each belongs.

use std::fs::{self, DirBuilder};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::file::{Content, File, MOST_BYTES};
use super::site::Snapshot;
use super::validator::Verdict;
use crate::core::{DAY, Version};
use crate::encode::hex;
use crate::evidence::file;
use crate::replace;

const NOTES: &str = "notes.json";
const INDEX: &str = "index.json";
const VERSION: &str = "version-";
const REPLACED: &str = "replaced-";
const MOST_REPLACED: usize = 5;
/// The shelf of a service that is no longer watched goes once it has been left alone this long.
const ORPHANED_FOR: Duration = DAY.saturating_mul(7);

#[derive(Clone)]
pub(super) struct Shelf(pub PathBuf);

/// What is remembered beside the copies.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Notes {
    pub salt: String,
    pub agent: Option<Agent>,
    pub is_contained: bool,
    /// The exact digest of the files that the validator last judged, and its verdict.
    pub judged: Option<(String, Verdict)>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    /// Shows that the copies are whole.
    digest: String,
    /// Without its texts.
    snapshot: Snapshot,
}

impl Shelf {
    /// New notes, if there are none.
    pub fn notes(&self) -> Notes {
        file::json(&self.0.join(NOTES), MOST_BYTES).map(|(notes, _)| notes).unwrap_or_else(|_| {
            let mut salt = [0; 16];
            let random = fs::File::open("/dev/urandom").and_then(|mut it| it.read_exact(&mut salt));
            random.unwrap_or_else(|_| fastrand::fill(&mut salt));
            Notes { salt: hex(&salt), agent: None, is_contained: false, judged: None }
        })
    }

    pub fn note(&self, notes: &Notes) -> io::Result<()> {
        write(&self.0, NOTES, &serde_json::to_string(notes)?)
    }

    fn folder(&self, Version(version): &Version) -> PathBuf {
        self.0.join(format!("{VERSION}{}", version.replace(['/', '.'], "")))
    }

    /// Keeps `snapshot` as `version`, and of the other versions only `wanted`.
    pub fn keep(
        &self,
        version: &Version,
        snapshot: &Snapshot,
        wanted: &[&Version],
        salt: &str,
    ) -> io::Result<()> {
        let kept = Vec::from_iter(wanted.iter().chain([&version]).map(|it| self.folder(it)));
        for folder in self.folders(VERSION).filter(|it| !kept.contains(it)) {
            fs::remove_dir_all(folder)?;
        }
        let (folder, digest) = (self.folder(version), snapshot.exact_digest(salt));
        if self.get(version, salt).is_some_and(|it| it.stamp(salt) == snapshot.stamp(salt)) {
            return Ok(());
        }
        copy(snapshot, digest, &folder)
    }

    /// Keeps what a rollback is about to replace, and returns its folder.
    pub fn keep_replaced(&self, snapshot: &Snapshot, salt: &str) -> io::Result<PathBuf> {
        let time = crate::clock::wall().utc().format("%Y-%m-%d-%H%M%S");
        let names = (1..).map(|nth| self.0.join(format!("{REPLACED}{time}-{nth}")));
        let folder = names.take(100).find(|it| !it.exists()).ok_or(io::ErrorKind::AlreadyExists)?;
        copy(snapshot, snapshot.exact_digest(salt), &folder)?;
        Ok(folder)
    }

    /// Removes all but the latest of those. `newest` stays, whatever the clock has done.
    pub fn trim_replaced(&self, newest: &Path) {
        let mut others = Vec::from_iter(self.folders(REPLACED).filter(|it| it != newest));
        others.sort();
        others.iter().rev().skip(MOST_REPLACED - 1).for_each(|it| _ = fs::remove_dir_all(it));
    }

    /// `None` if it is not there, or not whole.
    pub fn get(&self, version: &Version, salt: &str) -> Option<Snapshot> {
        let folder = self.folder(version);
        let (Index { digest, mut snapshot }, _) =
            file::json(&folder.join(INDEX), MOST_BYTES).ok()?;
        for (number, file) in snapshot.files.iter_mut().enumerate() {
            if file.text().is_some() {
                let (bytes, _) =
                    file::head(&folder.join(copy_name(number, file)), MOST_BYTES).ok()?;
                file.content = Content::Text(String::from_utf8(bytes).ok()?);
            }
        }
        (snapshot.exact_digest(salt) == digest).then_some(snapshot)
    }

    fn folders(&self, prefix: &'static str) -> impl Iterator<Item = PathBuf> {
        let has_prefix = move |path: &PathBuf| {
            path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(prefix.as_bytes()))
        };
        file::entries(&self.0).filter(has_prefix)
    }

    /// Removes the shelves in `folder` that are not `used`, and have long been left alone.
    pub fn sweep(folder: &Path, used: &[Self]) {
        for path in file::entries(folder).filter(|path| used.iter().all(|it| it.0 != *path)) {
            let modified = path.symlink_metadata().and_then(|it| it.modified());
            if modified.is_ok_and(|at| file::age(at) >= ORPHANED_FOR) {
                let _ = fs::remove_dir_all(path);
            }
        }
    }
}

fn copy(snapshot: &Snapshot, digest: String, folder: &Path) -> io::Result<()> {
    let mut bare = snapshot.clone();
    for (number, file) in bare.files.iter_mut().enumerate() {
        if let Some(text) = file.text() {
            write(folder, &copy_name(number, file), text)?;
            file.content = Content::Text(String::new());
        }
    }
    write(folder, INDEX, &serde_json::to_string_pretty(&Index { digest, snapshot: bare })?)
}

fn copy_name(number: usize, file: &File) -> String {
    let name = file.place.path.file_name().unwrap_or_default().to_string_lossy();
    format!("{}-{}", number + 1, &name[..name.floor_char_boundary(200)])
}

fn write(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let path = folder.join(name);
    let staged = replace::stage(&path, text, 0o600)?;
    staged.as_file().sync_all()?;
    Ok(staged.persist(path).map(drop)?)
}
