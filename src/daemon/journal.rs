//! Hands each step's records to the store, and holds back whatever must wait for them.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use tokio::time::{Instant, sleep_until};

use super::tasks::contain;
use crate::core::{Outcome, Record};
use crate::store::Store;

const WRITE_DEADLINE: Duration = Duration::from_secs(30);
/// How long after one write routine records are gathered for the next. A transaction costs far
/// more than the rows in it.
const GATHER: Duration = Duration::from_millis(500);

type Write = BoxFuture<'static, Result<(), String>>;

/// `H` is a thing that is held back until its step is written.
pub(super) struct Journal<H> {
    store: Store,
    writes: VecDeque<(Write, Vec<H>)>,
    gathered: Vec<Record>,
    gather_until: Instant,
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
        let (writes, gathered, gather_until) = (VecDeque::new(), Vec::new(), Instant::now());
        Self { store, writes, gathered, gather_until, retry_after, fault: None }
    }

    pub fn add(&mut self, records: Vec<Record>, held: Vec<H>) {
        let may_wait = held.is_empty() && records.iter().all(is_routine);
        self.gathered.extend(records);
        if !may_wait || Instant::now() >= self.gather_until {
            self.write(held);
        }
    }

    /// Hands over what is gathered.
    pub fn write(&mut self, held: Vec<H>) {
        self.gather_until = Instant::now() + GATHER;
        let records = std::mem::take(&mut self.gathered);
        let write = self.store.write(records).map_err(|error| error.to_string());
        self.writes.push_back((contain(WRITE_DEADLINE, write).map(Result::flatten).boxed(), held));
    }

    pub fn fault(&self) -> Option<&str> {
        self.fault.as_ref().map(|(fault, _)| fault.as_str())
    }

    pub fn is_idle(&self) -> bool {
        self.writes.is_empty() && self.gathered.is_empty()
    }

    /// The next write to end, in order. It may be cancelled at any point.
    pub async fn next(&mut self) -> Written<H> {
        let result = loop {
            match (self.writes.front_mut(), &self.fault) {
                (Some((write, _)), _) => break write.await,
                (None, _) if !self.gathered.is_empty() => sleep_until(self.gather_until).await,
                (None, Some((_, retry))) => sleep_until(*retry).await,
                (None, None) => std::future::pending().await,
            }
            // The store has kept what it could not write, and tries that again with any write.
            self.write(Vec::new());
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

/// No decision rests on it, so a crash may lose it.
fn is_routine(record: &Record) -> bool {
    match record {
        Record::Probe(probe) => probe.outcome == Outcome::Answered,
        Record::Sample(_) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::examples::{minute, probe};
    use crate::store::{Reader, ever};

    #[tokio::test(start_paused = true)]
    async fn answers_are_gathered_for_a_moment_and_nothing_else_waits() {
        let state = tempfile::tempdir().unwrap();
        let store = Store::open(state.path()).unwrap();
        let mut journal = Journal::new(store.clone(), GATHER);
        let mut stored_after = async |id, outcome, held: &[()]| {
            journal.add(vec![Record::Probe(probe(id, minute(id), outcome))], held.to_vec());
            store.write(Vec::new()).await.unwrap();
            let reader = Reader::open(state.path()).unwrap();
            reader.latest_probes(&"ceo".into(), &ever(), 9).unwrap().len()
        };
        assert_eq!(stored_after(1, Outcome::Answered, &[]).await, 1);
        assert_eq!(stored_after(2, Outcome::Answered, &[]).await, 1);
        assert_eq!(stored_after(3, Outcome::Deaf, &[]).await, 3);
        assert_eq!(stored_after(4, Outcome::Answered, &[()]).await, 4);
        assert_eq!(stored_after(5, Outcome::Answered, &[]).await, 4);
        while !journal.is_idle() {
            journal.next().await;
        }
        let stored = store.saved().await.unwrap();
        assert_eq!(stored.last_probe.0, 5);
    }
}
