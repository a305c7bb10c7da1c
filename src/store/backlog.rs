//! Records that could not be written, kept until the store works again.

use std::collections::{BTreeMap, VecDeque};

use crate::core::{Record, Verdict};

/// Past this many, the oldest are dropped.
const MOST: usize = 5_000;

#[derive(Default)]
pub struct Backlog {
    history: VecDeque<Record>,
    /// The latest of each key. These are never dropped: they hold budgets and pauses.
    memory: BTreeMap<String, Record>,
}

impl Backlog {
    pub fn keep(&mut self, record: Record) {
        match &record {
            // A restart that could not be written is not attempted, so it must never show as running.
            Record::Restart(restart) if restart.result == Verdict::Running => {}
            Record::Memory { key, .. } | Record::Forget { key } => {
                self.memory.insert(key.clone(), record);
            }
            _ => {
                if self.history.len() >= MOST {
                    self.history.pop_front();
                }
                self.history.push_back(record);
            }
        }
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.history.iter().chain(self.memory.values())
    }
}
