//! The bounded queue from the gateway to the event loop.

use std::time::Duration;

use tokio::sync::mpsc;

use super::Incoming;
use crate::core::LinkEvent;

const CAPACITY: usize = 512;
/// A burst, such as the replay after a resume, fills the queue before its reader has had a turn.
/// Only a reader that takes nothing for this long loses events.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Outbox {
    sender: mpsc::Sender<Incoming>,
    is_overflowing: bool,
}

impl Outbox {
    pub fn new() -> (Self, mpsc::Receiver<Incoming>) {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        (Self { sender, is_overflowing: false }, receiver)
    }

    /// Resolves when nobody listens any more. That ends the task, so a failed send needs no care.
    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        let sender = self.sender.clone();
        async move { sender.closed().await }
    }

    /// For news of the link itself, which is never dropped.
    pub async fn send(&mut self, incoming: Incoming) {
        if self.is_overflowing {
            self.report_overflow().await;
        }
        let _ = self.sender.send(incoming).await;
    }

    /// For traffic, which is dropped rather than let the heartbeat stop.
    pub async fn offer(&mut self, incoming: Incoming) {
        if !self.is_overflowing {
            self.is_overflowing = self.sender.send_timeout(incoming, PATIENCE).await.is_err();
            if self.is_overflowing {
                tracing::debug!("dropping events until the event loop reads again");
            }
        }
    }

    /// Tells of dropped events as soon as there is room. While there are none, it never resolves.
    pub async fn report_overflow(&mut self) {
        if !self.is_overflowing {
            return std::future::pending().await;
        }
        let _ = self.sender.send(Incoming::Link(LinkEvent::Overflow)).await;
        self.is_overflowing = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::UserId;

    #[tokio::test(start_paused = true)]
    async fn a_stalled_reader_hears_of_the_overflow_before_any_later_news() {
        let (mut outbox, mut receiver) = Outbox::new();
        for _ in 0..CAPACITY + 50 {
            outbox.offer(Incoming::Link(LinkEvent::Resumed)).await;
        }
        tokio::spawn(async move {
            outbox.send(Incoming::Link(LinkEvent::Ready { canary: UserId(1) })).await;
        });
        let mut heard = Vec::new();
        while let Some(Incoming::Link(event)) = receiver.recv().await {
            heard.push(format!("{event:?}"));
        }
        assert_eq!(heard[CAPACITY - 1..], ["Resumed", "Overflow", "Ready { canary: UserId(1) }"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_burst_larger_than_the_queue_reaches_a_live_reader_whole() {
        let (mut outbox, mut receiver) = Outbox::new();
        tokio::spawn(async move {
            for _ in 0..CAPACITY * 4 {
                outbox.offer(Incoming::Link(LinkEvent::Resumed)).await;
            }
        });
        let mut heard = 0;
        while let Some(Incoming::Link(LinkEvent::Resumed)) = receiver.recv().await {
            heard += 1;
        }
        assert_eq!(heard, CAPACITY * 4);
    }
}
