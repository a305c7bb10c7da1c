//! Keeps a service's memory in step with its restart records.

use super::{Budget, Service, ServiceMemory};
use crate::{Renames, RestartRecord, Verdict};

impl Service {
    pub fn rename_records(&mut self, renames: &Renames) {
        let memory = &mut **self.memory;
        if let Some(restart) = &mut memory.restart {
            renames.restart(&mut restart.record);
            restart.awaited.iter_mut().for_each(|bot| *bot = renames.bot(bot));
        }
        memory.unverified.iter_mut().for_each(|record| renames.restart(record));
    }
}

impl ServiceMemory {
    /// Works out the budget and the backoff from `restarts`, oldest first, if they were lost.
    pub fn recount<'a>(&mut self, restarts: impl Iterator<Item = &'a RestartRecord>) {
        if self.budget != Budget::default() {
            return;
        }
        for restart in restarts {
            self.budget.add(restart.trigger, restart.started_at);
            if restart.trigger.is_failure() && restart.result == Verdict::Failed {
                self.budget.fail();
            }
        }
    }
}
