//! Hands each step's records to the store, and holds back whatever must wait for them.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::time::{Instant, sleep_until};

use super::tasks::contain;
use crate::core::Record;
use crate::store::Store;

const WRITE_DEADLINE: Duration = Duration::from_secs(30);

type Write = BoxFuture<'static, Result<(), String>>;

/// `H` is a thing that is held back until its step is written.
pub(super) struct Journal<H> {
    store: Store,
    writes: VecDeque<(Write, Vec<H>)>,
    retry_after: Duration,
    /// Why the latest write failed, and when to see whether the store works again.
    fault: Option<(String, Instant)>,
}

pub(super) struct Written<H> {
    pub result: Result<(), String>,
    /// Whether the write before it had the opposite result.
    pub is_news: bool,
    pub held: Vec<H>,
}

impl<H> Journal<H> {
    pub fn new(store: Store, retry_after: Duration) -> Self {
        Self { store, writes: VecDeque::new(), retry_after, fault: None }
    }

    pub fn add(&mut self, records: Vec<Record>, held: Vec<H>) {
        let write = self.store.write(records).map_err(|error| error.to_string());
        self.writes.push_back((contain(WRITE_DEADLINE, write).map(Result::flatten).boxed(), held));
    }

    pub fn fault(&self) -> Option<&str> {
        self.fault.as_ref().map(|(fault, _)| fault.as_str())
    }

    pub fn held(&mut self) -> impl Iterator<Item = &mut H> {
        self.writes.iter_mut().flat_map(|(_, held)| held)
    }

    pub fn is_idle(&self) -> bool {
        self.writes.is_empty()
    }

    /// The next write to end, in order. It may be cancelled at any point.
    pub async fn next(&mut self) -> Written<H> {
        let result = loop {
            match (self.writes.front_mut(), &self.fault) {
                (Some((write, _)), _) => break write.await,
                (None, Some((_, retry))) => sleep_until(*retry).await,
                (None, None) => std::future::pending().await,
            }
            // The store has kept what it could not write, and tries that again with any write.
            self.add(Vec::new(), Vec::new());
        };
        let held = self.writes.pop_front().map(|(_, held)| held).unwrap_or_default();
        Written { is_news: self.note(&result), result, held }
    }

    /// Takes note of how a use of the store ended, and tells whether that is news.
    pub fn note(&mut self, result: &Result<(), String>) -> bool {
        let fault = result.clone().err().map(|fault| (fault, Instant::now() + self.retry_after));
        std::mem::replace(&mut self.fault, fault).is_some() != result.is_err()
    }
}
