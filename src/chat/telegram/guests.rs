//! How often those who are no operators are answered. Each answer spends some of a group's 20
//! messages a minute, which its probes and cards need.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use tokio::time::Instant;

use crate::core::{ChannelId, MINUTE};

const IN_A_CHAT: usize = 6;
const REMEMBERED: usize = 1_000;

/// When each was let in during the last minute, and where.
#[derive(Default)]
pub struct Guests(Mutex<VecDeque<(Instant, ChannelId)>>);

impl Guests {
    pub fn admit(&self, chat: ChannelId) -> bool {
        let mut recent = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recent.retain(|(at, _)| at.elapsed() < MINUTE);
        let has_room = recent.len() < REMEMBERED
            && recent.iter().filter(|(_, place)| *place == chat).count() < IN_A_CHAT;
        recent.extend(has_room.then(|| (Instant::now(), chat)));
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flood_in_one_chat_gets_six_answers_a_minute_and_costs_no_other_any() {
        let guests = Guests::default();
        let flood = |chat| (0..100).filter(|_| guests.admit(ChannelId(chat))).count();
        assert_eq!([flood(1), flood(1), flood(2)], [6, 0, 6]);
        tokio::time::advance(MINUTE).await;
        assert_eq!(flood(1), 6);
    }
}
