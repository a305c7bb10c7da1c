//! Starts a task again after a panic.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::bug;
use crate::core::{MINUTE, backoff, span};

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = MINUTE.saturating_mul(5);

/// Runs what `start` makes until that returns. The wait doubles with each panic, until a run has
/// lasted longer than the longest wait.
pub async fn revive<F: Future<Output = ()>>(part: &'static str, mut start: impl FnMut() -> F) {
    let mut panics = 0;
    loop {
        let began = Instant::now();
        if bug::catch(start()).await.is_some() {
            return;
        }
        if began.elapsed() > LONGEST {
            panics = 0;
        }
        let wait = backoff(FIRST, panics, LONGEST);
        tracing::warn!("starting the {part} again in {}", span(wait));
        sleep(wait).await;
        panics = panics.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_wait_doubles_up_to_five_minutes_and_a_long_run_resets_it() {
        let mut starts = Vec::new();
        revive("board", || {
            starts.push(Instant::now());
            let run = starts.len();
            async move {
                if run == 12 {
                    sleep(MINUTE * 10).await;
                }
                // It unwinds like a panic, without the hook that would note a bug.
                if run < 13 {
                    std::panic::resume_unwind(Box::new(()));
                }
            }
        })
        .await;
        let gaps: Vec<_> = starts.windows(2).map(|two| (two[1] - two[0]).as_secs()).collect();
        assert_eq!(gaps, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 601]);
    }
}
