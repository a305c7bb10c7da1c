//! Reads files that an agent writes, so nothing about them is trusted.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use crate::core::Time;

const READ_LIMIT: Duration = Duration::from_secs(10);
/// Of one folder.
pub(crate) const MOST_ENTRIES: usize = 4_096;

/// A read on a dead network mount cannot be cancelled, so the threads that it may cost are few.
static READERS: Semaphore = Semaphore::const_new(8);

/// Runs `work` off the event loop. All else in this file blocks, and belongs inside it.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Late> {
    let read = async {
        let turn = READERS.acquire().await.ok()?;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        task.await.ok()
    };
    tokio::time::timeout(READ_LIMIT, read).await.ok().flatten().ok_or(Late)
}

/// Opens only a regular file.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let irregular = || io::Error::other("it is not a regular file");
    // Merely to open a device may have an effect.
    if !path.metadata()?.is_file() {
        return Err(irregular());
    }
    // It may have been swapped since. Without NONBLOCK, opening a FIFO waits for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(irregular()) }
}

/// Its first `most` bytes, and the time since it was written.
pub(crate) fn head(path: &Path, most: u64) -> io::Result<(Vec<u8>, Duration)> {
    let file = open(path)?;
    let mut bytes = Vec::new();
    (&file).take(most).read_to_end(&mut bytes)?;
    Ok((bytes, age(file.metadata()?.modified()?)))
}

/// As [`head`]. What is longer, or does not fit `T`, is `InvalidData`, with no word of it quoted.
pub(crate) fn json<T: DeserializeOwned>(path: &Path, most: u64) -> io::Result<(T, Duration)> {
    let (bytes, age) = head(path, most)?;
    Ok((serde_json::from_slice(&bytes).map_err(|_| ErrorKind::InvalidData)?, age))
}

/// None, if it cannot be listed.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().take(MOST_ENTRIES).flatten().map(|entry| entry.path())
}

/// Zero for a time that is still to come.
pub(crate) fn age(time: SystemTime) -> Duration {
    super::steps::age(date(time))
}

/// No later than now.
pub(crate) fn date(time: SystemTime) -> Time {
    let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    crate::clock::wall().min(Time::default() + since_1970)
}

/// A read that had not ended in time.
#[derive(Debug)]
pub(crate) struct Late;
