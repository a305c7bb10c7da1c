//! Keeps what is sent within Telegram's rate limits, and lets what matters most go first.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Error;
use crate::core::MINUTE;

pub(crate) const IN_A_GROUP_A_MINUTE: usize = 20;
pub(crate) const IN_ALL_A_SECOND: usize = 30;
const SECOND: Duration = Duration::from_secs(1);
/// Telegram counts a message when it arrives, and one may be slower on its way than the next.
const LEEWAY: Duration = Duration::from_millis(100);

/// Each lower one leaves a fifth of each limit to those above it, and wakes a little later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Probes, pages, and answers to people.
    Urgent,
    /// Cards and alerts.
    Normal,
    /// Edits of the board, and pings.
    Idle,
}

pub(super) struct Pace(Mutex<State>);

#[derive(Default)]
struct State {
    /// Whether the limits are kept in advance, and not only when Telegram says to wait.
    is_strict: bool,
    all: Recent,
    chats: HashMap<i64, Recent>,
}

#[derive(Default)]
struct Recent {
    /// The newest first.
    sent: VecDeque<Instant>,
    barred_until: Option<Instant>,
}

impl Recent {
    /// When fewer than `most` lie within the last `window`.
    fn free_at(&self, most: usize, window: Duration) -> Option<Instant> {
        self.sent.get(most - 1).map(|at| *at + window)
    }

    fn add(&mut self, now: Instant) {
        self.sent.push_front(now);
        self.sent.truncate(IN_ALL_A_SECOND);
    }

    fn matters(&self, now: Instant) -> bool {
        self.free_at(1, 2 * MINUTE).max(self.barred_until) > Some(now)
    }
}

impl Pace {
    pub fn new(is_strict: bool) -> Self {
        Self(Mutex::new(State { is_strict, ..State::default() }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a message may go to `chat`, and counts it.
    pub async fn turn(&self, chat: i64, priority: Priority, by: Instant) -> Result<(), Error> {
        loop {
            let Some(later) = self.state().take(chat, priority) else { return Ok(()) };
            if later > by {
                return Err(Error::Crowded);
            }
            sleep_until(later).await;
        }
    }

    /// Telegram has said to wait.
    pub fn bar(&self, chat: i64, until: Instant) {
        let mut state = self.state();
        state.is_strict = true;
        let barred = &mut state.chats.entry(chat).or_default().barred_until;
        *barred = (*barred).max(Some(until));
    }
}

impl State {
    /// Takes a turn, or tells when to ask again.
    fn take(&mut self, id: i64, priority: Priority) -> Option<Instant> {
        let (now, rank) = (Instant::now(), priority as usize);
        if !self.chats.contains_key(&id) {
            self.chats.retain(|_, chat| chat.matters(now));
        }
        let chat = self.chats.entry(id).or_default();
        let share = |limit: usize| limit - limit / 5 * rank;
        let limits = [
            chat.free_at(1, SECOND),
            chat.free_at(share(IN_A_GROUP_A_MINUTE), MINUTE).filter(|_| id < 0),
            self.all.free_at(share(IN_ALL_A_SECOND), SECOND),
        ];
        let paced = limits.into_iter().flatten().max().filter(|_| self.is_strict);
        let free = paced.max(chat.barred_until).map(|at| at + LEEWAY * (priority as u32 + 1));
        if free > Some(now) {
            return free;
        }
        chat.add(now);
        self.all.add(now);
        None
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::core::HOUR;

    /// When each of these, all asked for at once, gets its turn.
    async fn turns(pace: &Pace, asked: impl Iterator<Item = (i64, Priority)>) -> Vec<Duration> {
        let began = Instant::now();
        join_all(asked.map(async |(chat, priority)| {
            pace.turn(chat, priority, began + HOUR).await.unwrap();
            began.elapsed()
        }))
        .await
    }

    fn most_within(times: &[Duration], window: Duration) -> usize {
        let from =
            |at: &Duration| times.iter().filter(|it| (*at..=*at + window).contains(*it)).count();
        times.iter().map(from).max().unwrap()
    }

    #[tokio::test(start_paused = true)]
    async fn each_limit_is_used_and_none_is_passed() {
        let group = turns(&Pace::new(true), (0..50).map(|_| (-1, Priority::Urgent))).await;
        assert_eq!((most_within(&group, SECOND), most_within(&group, MINUTE)), (1, 20));
        let private = turns(&Pace::new(true), (0..50).map(|_| (1, Priority::Urgent))).await;
        assert_eq!((most_within(&private, SECOND), most_within(&private, MINUTE)), (1, 50));
        let many = turns(&Pace::new(true), (1..100).map(|chat| (-chat, Priority::Urgent))).await;
        assert_eq!(most_within(&many, SECOND), 30);
    }

    #[tokio::test(start_paused = true)]
    async fn a_probe_passes_a_queue_of_edits_and_finds_room_left() {
        let pace = Pace::new(true);
        let probe = async {
            tokio::time::sleep(30 * SECOND).await;
            turns(&pace, (0..8).map(|_| (-1, Priority::Urgent))).await
        };
        let (edits, probes) =
            tokio::join!(turns(&pace, (0..40).map(|_| (-1, Priority::Idle))), probe);
        assert_eq!(most_within(&edits, MINUTE), 12);
        assert!(probes.iter().all(|wait| *wait < 9 * SECOND), "{probes:?}");

        let order = [Priority::Idle, Priority::Idle, Priority::Normal, Priority::Urgent];
        let times = turns(&pace, order.into_iter().map(|priority| (-2, priority))).await;
        assert!(times[3] < times[2] && times[2] < times[1], "{times:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_that_telegram_names_holds_its_chat_alone_and_is_not_waited_for_without_end() {
        let (pace, now) = (Pace::new(false), Instant::now());
        pace.bar(-1, now + 10 * MINUTE);
        assert_eq!(pace.turn(-1, Priority::Urgent, now + MINUTE).await, Err(Error::Crowded));
        let times = turns(&pace, [-1, -2].into_iter().map(|it| (it, Priority::Urgent))).await;
        assert!(times[0] >= 10 * MINUTE && times[1].is_zero(), "{times:?}");
    }
}
