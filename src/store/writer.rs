//! The thread that owns the writing connection.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot::Sender;

use super::backlog::Backlog;
use super::parts::Parts;
use super::prune::Pass;
use super::{Error, Fault, QUEUE, Reader, file, write};
use crate::clock;
use crate::core::{HOUR, Record, Saved};

pub type Reply<T> = Sender<Result<T, Error>>;

pub enum Job {
    Change(Change, Reply<()>),
    Ask(Question),
}

pub enum Change {
    Records(Vec<Record>),
    Note { key: String, value: String },
}

pub enum Question {
    Saved(Reply<Saved>),
    Retain(Duration),
    Close(Reply<()>),
}

impl Change {
    fn records(&self) -> &[Record] {
        match self {
            Self::Records(records) => records,
            Self::Note { .. } => &[],
        }
    }

    /// Whatever is committed survives `kill -9`. These must survive a power cut too.
    fn must_sync(&self) -> bool {
        self.records()
            .iter()
            .any(|record| matches!(record, Record::Restart(_) | Record::OperatorAction(_)))
    }
}

#[derive(Default)]
pub struct Writer {
    path: PathBuf,
    /// Dropped at any fault, so that the next write sees a mended file or disk.
    db: Option<Connection>,
    /// The core started without what the store holds, so its ids and budgets would overwrite it.
    unread: bool,
    /// The WAL holds the only copy of a pause or a restart, and would take it along if it were lost.
    must_fold: bool,
    backlog: Backlog,
    retention: Option<Duration>,
    pass: Option<Pass>,
    /// On the monotonic clock.
    next_pass: Duration,
}

impl Writer {
    /// Returns when every [`Store`](super::Store) has been dropped.
    pub fn run(path: PathBuf, jobs: &Receiver<Job>) {
        crate::bug::vital_thread("store");
        let mut writer = Self { path, ..Self::default() };
        loop {
            let first = match jobs.try_recv() {
                Err(TryRecvError::Empty) if writer.prune() => continue,
                Err(_) => jobs.recv().ok(),
                Ok(job) => Some(job),
            };
            let Some(first) = first else { break };
            let mut group = Vec::new();
            for job in std::iter::once(first).chain(jobs.try_iter().take(QUEUE)) {
                match job {
                    Job::Change(change, reply) => group.push((change, reply)),
                    Job::Ask(question) => {
                        writer.settle(&mut group);
                        writer.answer(question);
                    }
                }
            }
            writer.settle(&mut group);
        }
        writer.close().ok();
    }

    /// Writes the group as one transaction, and tells each who waits.
    fn settle(&mut self, group: &mut Vec<(Change, Reply<()>)>) {
        if group.is_empty() {
            return;
        }
        let result = self.commit(group).map_err(|fault| fault.at(&self.path));
        for (change, reply) in group.drain(..) {
            if let (Err(_), Change::Records(records)) = (&result, change) {
                records.into_iter().for_each(|record| self.backlog.keep(record));
            }
            reply.send(result.clone()).ok();
        }
    }

    fn commit(&mut self, group: &[(Change, Reply<()>)]) -> Result<(), Fault> {
        let changes = || group.iter().map(|(change, _)| change);
        let sync = changes().any(Change::must_sync) || self.backlog.records().next().is_some();
        let mut db = self.take_connection()?;
        if sync {
            db.execute_batch("PRAGMA synchronous = FULL")?;
        }
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let records = self.backlog.records().chain(changes().flat_map(Change::records));
        write::records(&transaction, records, clock::wall())?;
        for change in changes() {
            if let Change::Note { key, value } = change {
                write::execute(&transaction, "REPLACE INTO note VALUES (?, ?)", (key, value))?;
            }
        }
        crate::bug::trip("commit");
        transaction.commit()?;
        self.backlog = Backlog::default();
        if sync || self.must_fold {
            self.must_fold = !file::fold(&db);
        }
        if !sync || db.execute_batch("PRAGMA synchronous = NORMAL").is_ok() {
            self.db = Some(db);
        }
        Ok(())
    }

    /// The caller puts it back if all went well.
    fn take_connection(&mut self) -> Result<Connection, Fault> {
        // SQLite would go on writing to a file that has been deleted, and nothing would be kept.
        if let Some(db) = self.db.take() {
            match Parts::measure(&self.path)? {
                Parts { file: Some(1..), wal: Some(_) } => return Ok(db),
                // The connection still reads the deleted WAL, and closing it saves what that holds.
                Parts { file: Some(1..), wal: None } => file::close(db)?,
                // After a failed write, the core saves all that it remembers again.
                Parts { file: None, wal: None } => return Err(Fault::Removed),
                Parts { .. } => {}
            }
        }
        let db = file::open_to_write(&self.path)?;
        if self.unread {
            let saved = Reader::at(&self.path).and_then(|reader| reader.saved());
            if saved.map_err(|error| error.fault)?.last_written.is_some() {
                return Err(Fault::Unread);
            }
        }
        self.unread = false;
        Ok(db)
    }

    fn answer(&mut self, question: Question) {
        match question {
            Question::Saved(reply) => {
                self.unread = false;
                let saved = self.saved();
                self.unread = saved.is_err();
                self.db.take_if(|_| saved.is_err());
                reply.send(saved).ok();
            }

            Question::Retain(retention) => {
                (self.retention, self.pass, self.next_pass) =
                    (Some(retention), None, Duration::ZERO);
            }
            Question::Close(reply) => {
                reply.send(self.close().map_err(|fault| fault.at(&self.path))).ok();
            }
        }
    }

    /// Creates or upgrades the store first. One that needs neither is read even if it cannot be
    /// written.
    fn saved(&mut self) -> Result<Saved, Error> {
        match self.take_connection() {
            Ok(db) => self.db = Some(db),
            Err(fault @ Fault::Corrupt(_)) => return Err(fault.at(&self.path)),
            Err(fault) if !Reader::at(&self.path)?.is_upgraded()? => {
                return Err(fault.at(&self.path));
            }
            Err(_) => {}
        }
        Reader::at(&self.path)?.saved()
    }

    fn close(&mut self) -> Result<(), Fault> {
        self.pass = None;
        if self.backlog.records().next().is_some() {
            self.commit(&[])?;
        }
        self.db.take().map_or(Ok(()), file::close)
    }

    /// Takes one step if a pass is due, and says whether it did. There is no timer: a store that
    /// nobody writes to does not grow.
    fn prune(&mut self) -> bool {
        let (Some(retention), Some(db)) = (self.retention, &mut self.db) else { return false };
        let now = clock::now();
        let result = match &mut self.pass {
            Some(pass) => {
                db.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|step| {
                    pass.step(&step)?;
                    step.commit()
                })
            }
            None if now.monotonic < self.next_pass => return false,
            None => {
                self.next_pass = now.monotonic + retention.min(HOUR);
                Pass::plan(db, retention, now.wall).map(|pass| self.pass = Some(pass))
            }
        };
        self.pass.take_if(|pass| pass.is_done() || result.is_err());
        if let Err(error) = result {
            tracing::warn!("old records were not pruned: {}", Fault::from(error).at(&self.path));
        }
        self.pass.is_some()
    }
}
