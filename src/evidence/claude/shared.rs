//! Where the hooks leave a copy of their report for a canary that may not enter the agent's home.
//!
//! It is named after the agent's pid, so neither side needs a setting. Any user may write in that
//! folder, so a copy counts only if it belongs to the user of that process.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::core::ReportFile;
use crate::evidence::file;

/// Neither `ProtectHome=` nor `PrivateTmp=` hides it, and a boot empties it.
const FOLDER: &str = "/dev/shm";
const PREFIX: &str = "botcanary-report-";
const MOST_BYTES: u64 = 256;

/// `None` on a system without the folder.
pub(crate) fn path(pid: u32) -> Option<PathBuf> {
    Path::new(FOLDER).is_dir().then(|| Path::new(FOLDER).join(format!("{PREFIX}{pid}")))
}

pub(crate) fn read(pid: u32) -> io::Result<ReportFile> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let path = path(pid).ok_or(io::ErrorKind::NotFound)?;
    let file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.uid() != process(pid).metadata()?.uid() {
        return Err(io::Error::other("it is not the agent's own file"));
    }
    let mut text = String::new();
    file.take(MOST_BYTES).read_to_string(&mut text)?;
    Ok(ReportFile { text: crate::mask::said(text), age: file::age(metadata.modified()?) })
}

/// Removes this user's copies whose agents are gone.
pub(crate) fn sweep() {
    let user = rustix::process::geteuid().as_raw();
    for entry in Path::new(FOLDER).read_dir().into_iter().flatten().flatten() {
        let pid = entry.file_name().to_str().and_then(|it| it.strip_prefix(PREFIX)?.parse().ok());
        let is_ours = || entry.metadata().is_ok_and(|metadata| metadata.uid() == user);
        if pid.is_some_and(|pid| !process(pid).exists()) && is_ours() {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

fn process(pid: u32) -> PathBuf {
    format!("/proc/{pid}").into()
}
