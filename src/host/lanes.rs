//! Bounds how many questions a supervisor or a host is asked at once. Each place has a lane of its own,
//! so one that hangs holds up no other.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

use crate::core::span;

/// sshd starts to refuse connections when ten are logging in.
const WIDTH: usize = 4;
pub(crate) const WAIT_LIMIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Lanes(Mutex<HashMap<String, Arc<Lane>>>);

struct Lane {
    turns: Semaphore,
    /// Signalled when a question got no answer, and no other has been answered since it was put.
    dead: watch::Sender<()>,
    answered: watch::Sender<()>,
}

impl Lanes {
    /// Gives `question` its turn at `place`, and then `limit`. Those that are waiting when the place
    /// turns out to be dead fail at once, instead of each finding that out for itself.
    pub(super) async fn pass<T>(
        &self,
        place: &str,
        limit: Duration,
        question: impl Future<Output = T>,
    ) -> Result<T, String> {
        let lane = self.lane(place);
        let no_answer = || format!("it gave no answer in {}", span(limit));
        let mut dead = lane.dead.subscribe();
        let _turn = tokio::select! {
            biased;
            _ = dead.changed() => return Err(no_answer()),
            turn = timeout(WAIT_LIMIT, lane.turns.acquire()) => turn.map_err(|_| {
                format!("it answers too slowly: this question waited {}", span(WAIT_LIMIT))
            })?,
        };
        let answered = lane.answered.subscribe();
        let result = timeout(limit, question).await;
        if result.is_ok() {
            lane.answered.send_replace(());
        } else if matches!(answered.has_changed(), Ok(false)) {
            lane.dead.send_replace(());
        }
        result.map_err(|_| no_answer())
    }

    fn lane(&self, place: &str) -> Arc<Lane> {
        let mut lanes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let lane = lanes.entry(place.to_owned()).or_insert_with(|| {
            let (dead, answered) = Default::default();
            Arc::new(Lane { turns: Semaphore::new(WIDTH), dead, answered })
        });
        Arc::clone(lane)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(20);

    /// Whether a question that takes `seconds` was answered, and after how many seconds in all.
    async fn ask(lanes: &Lanes, place: &str, seconds: u64) -> (bool, u64) {
        let start = Instant::now();
        let question = async { sleep(Duration::from_secs(seconds)).await };
        let result = lanes.pass(place, LIMIT, question).await;
        (result.is_ok(), start.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn a_dead_host_fails_all_its_questions_at_once_and_holds_up_no_other() {
        let lanes = Lanes::default();
        let dead = join_all((0..50).map(|_| ask(&lanes, "dead", 999)));
        let (dead, alive) = tokio::join!(dead, ask(&lanes, "alive", 1));
        assert_eq!(dead, [(false, 20); 50]);
        assert_eq!(alive, (true, 1));
        assert_eq!(ask(&lanes, "dead", 1).await, (true, 1), "it is asked afresh when it is back");
    }

    #[tokio::test(start_paused = true)]
    async fn four_ask_at_a_time_and_one_that_hangs_fails_alone() {
        let lanes = Lanes::default();
        let seconds = [999, 15, 15, 15, 15, 15, 15, 15];
        let results = join_all(seconds.map(|seconds| ask(&lanes, "host", seconds))).await;
        let (a, b) = ((true, 15), (true, 30));
        assert_eq!(results, [(false, 20), a, a, a, b, b, b, (true, 35)]);
    }
}
