//! Runs each action as a task. Whatever becomes of a task, exactly one result comes back.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinSet;

use crate::bug;
use crate::core::span;

/// Dropping this ends the tasks that are still running.
pub(super) struct Tasks<T>(JoinSet<T>);

impl<T: Send + 'static> Tasks<T> {
    pub fn new() -> Self {
        Self(JoinSet::new())
    }

    /// `result` is given the work's output, or why there is none.
    pub fn spawn<O: 'static>(
        &mut self,
        deadline: Duration,
        work: impl Future<Output = O> + Send + 'static,
        result: impl FnOnce(Result<O, String>) -> T + Send + 'static,
    ) {
        // Boxed, since each layer around a future would hold another copy of it.
        self.0.spawn(contain(deadline, Box::pin(work)).map(result));
    }

    /// The next result. With no task running, it waits for ever.
    pub async fn next(&mut self) -> T {
        while let Some(ended) = self.0.join_next().await {
            if let Ok(result) = ended {
                return result;
            }
        }
        std::future::pending().await
    }
}

/// Turns a hang or a panic of `work` into an error.
pub(super) async fn contain<O>(
    deadline: Duration,
    work: impl Future<Output = O>,
) -> Result<O, String> {
    match tokio::time::timeout(deadline, bug::catch(work)).await {
        Ok(Some(output)) => Ok(output),
        Ok(None) => Err("it ran into a bug in botcanary, which the log names".to_owned()),
        Err(_) => Err(format!("it did not end within {}", span(deadline))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::{HOUR, MINUTE};

    #[tokio::test(start_paused = true)]
    async fn a_panic_and_a_hang_come_back_as_results_and_stop_nothing_else() {
        let mut tasks = Tasks::new();
        tasks.spawn(MINUTE, async { panic!("a bug") }, |result| ("panics", result));
        tasks.spawn(MINUTE, std::future::pending(), |result| ("hangs", result));
        tasks.spawn(HOUR, tokio::time::sleep(2 * MINUTE), |result| ("works", result));

        let bug = "it ran into a bug in botcanary, which the log names";
        assert_eq!(tasks.next().await, ("panics", Err(bug.to_owned())));
        assert_eq!(tasks.next().await, ("hangs", Err("it did not end within 1 min".to_owned())));
        assert_eq!(tasks.next().await, ("works", Ok(())));
        assert!(tokio::time::timeout(HOUR, tasks.next()).await.is_err(), "one result each");
    }
}
