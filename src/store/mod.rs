//! The store: one SQLite file in the state folder.
//!
//! The daemon writes through a [`Store`], whose thread does the blocking. Anybody may read through
//! a [`Reader`].

mod backlog;
mod error;
#[cfg(test)]
pub(crate) mod examples;
mod file;
mod old_memory;
mod old_quotes;
mod parts;
mod prune;
mod reader;
mod rows;
mod tally;
#[cfg(test)]
mod tests;
mod write;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::time::Duration;

use tokio::sync::oneshot;

pub use self::error::{Error, Fault};
pub use self::file::path;
pub(crate) use self::reader::Peak;
pub use self::reader::{Reader, Which, ever};
pub(crate) use self::tally::{Counts, Tally};
use self::writer::{Change, Job, Question, Reply, Writer};
use crate::core::{Record, Saved};

/// How many calls may wait for the disk. More fail at once.
const QUEUE: usize = 2_048;

/// Each call is queued when it is made, not when its future is first polled. So calls take effect
/// in order, and dropping a future cancels nothing.
#[derive(Clone)]
pub struct Store {
    jobs: SyncSender<Job>,
    state: Arc<Path>,
}

impl Store {
    /// Touches no file yet. A faulty store shows in [`saved`](Self::saved) and in each write, so
    /// that the daemon can run, and page about it.
    pub fn open(state: &Path) -> Result<Self, Error> {
        let (jobs, queue) = mpsc::sync_channel(QUEUE);
        let file = path(state);
        std::thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || Writer::run(file, &queue))
            .map_err(|error| Fault::from(error).at(&path(state)))?;
        Ok(Self { jobs, state: state.into() })
    }

    /// What the core starts from. After a failure, it is safe to start from nothing: every write
    /// is then refused, unless the store has been replaced by an empty one. The refusal is
    /// [`Fault::Unread`] once a new start would find the store in order.
    pub fn saved(&self) -> impl Future<Output = Result<Saved, Error>> + use<> {
        self.call(|reply| Job::Ask(Question::Saved(reply)))
    }

    /// Writes all or none. If there is a restart or an operator's action among them, they are
    /// synced to the disk before this resolves. After a failure they are tried again with the next
    /// write, except for a restart that was about to run.
    pub fn write(&self, records: Vec<Record>) -> impl Future<Output = Result<(), Error>> + use<> {
        self.call(|reply| Job::Change(Change::Records(records), reply))
    }

    /// Keeps a small piece of state that is not the core's, and is never pruned.
    pub fn put(&self, key: &str, value: String) -> impl Future<Output = Result<(), Error>> + use<> {
        let change = Change::Note { key: key.to_owned(), value };
        self.call(|reply| Job::Change(change, reply))
    }

    /// From now on, prunes what is older than `retention`. Until this is called, nothing is pruned.
    pub fn retain(&self, retention: Duration) {
        if self.jobs.try_send(Job::Ask(Question::Retain(retention))).is_err() {
            tracing::warn!("the store is too busy to take the new `retention`: reload again");
        }
    }

    /// Finishes what is queued, and leaves the store as one file. Await it at a clean stop.
    pub fn close(&self) -> impl Future<Output = Result<(), Error>> + use<> {
        self.call(|reply| Job::Ask(Question::Close(reply)))
    }

    /// Runs `ask` on a blocking thread, with a reader of its own.
    pub async fn read<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Reader) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let state = Arc::clone(&self.state);
        let asked = tokio::task::spawn_blocking(move || ask(&Reader::open(&state)?)).await;
        asked.unwrap_or_else(|_| {
            Err(Fault::Other("a bug in botcanary".into()).at(&path(&self.state)))
        })
    }

    fn call<T: Send + 'static>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Answer<T> {
        let (reply, answer) = oneshot::channel();
        let is_behind = matches!(self.jobs.try_send(job(reply)), Err(TrySendError::Full(_)));
        let state = Arc::clone(&self.state);
        Box::pin(async move {
            answer.await.unwrap_or_else(|_| {
                let gone = || Fault::Other("its thread has ended".to_owned());
                Err(if is_behind { Fault::Behind } else { gone() }.at(&path(&state)))
            })
        })
    }
}

type Answer<T> = futures_util::future::BoxFuture<'static, Result<T, Error>>;
