//! Reads a `report_file` on this machine. A bot writes it, so nothing about it is trusted.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use tokio::sync::Semaphore;

use super::Finding;
use crate::core::ReportFile;

/// How much of a report is read.
pub(super) const MOST_BYTES: u64 = 4_096;
const READ_LIMIT: Duration = Duration::from_secs(10);

/// A read on a dead network mount cannot be cancelled, so the threads that it may cost are few.
static READERS: Semaphore = Semaphore::const_new(8);

pub(super) async fn read(path: Option<&Path>) -> Option<ReportFile> {
    let path = path?.to_owned();
    let read = async {
        let turn = READERS.acquire().await.ok()?;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let report = read_now(&path)?;
            if !report.text.is_empty() {
                return Ok(report);
            }
            // `echo working > FILE` empties the file for a moment.
            std::thread::sleep(Duration::from_millis(10));
            read_now(&path)
        });
        task.await.ok()?.ok()
    };
    tokio::time::timeout(READ_LIMIT, read).await.ok()?
}

fn read_now(path: &Path) -> io::Result<ReportFile> {
    // Without NONBLOCK, opening a FIFO waits for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let age = metadata.modified()?.elapsed().unwrap_or_default();
    Ok(ReportFile { text: String::from_utf8_lossy(&bytes).into_owned(), age })
}

pub(super) fn check(path: &Path) -> Finding {
    let shown = path.display();
    match read_now(path) {
        Ok(_) => Finding::Fine(format!("{shown} can be read")),
        Err(error) if error.kind() == ErrorKind::NotFound => unwritten(shown),
        Err(error) => unreadable(shown, error),
    }
}

pub(super) fn unwritten(file: impl std::fmt::Display) -> Finding {
    Finding::advice(
        format!("the report {file} has not been written yet"),
        "Have the bot or its hooks write it. With PrivateTmp=, a unit's /tmp is not ours.",
    )
}

pub(super) fn unreadable(file: impl std::fmt::Display, why: impl std::fmt::Display) -> Finding {
    Finding::fault(
        format!("the report {file} cannot be read: {why}"),
        "Make it a regular file that the canary's user may read, in folders that it may enter.",
    )
}
