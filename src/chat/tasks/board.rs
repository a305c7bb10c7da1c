//! Keeps the board fresh, with as few edits as will do.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::{Kept, Parts, Retry, pace};
use crate::chat::board::{self, REFRESH};
use crate::chat::desk::Error;
use crate::chat::insiders;
use crate::chat::outgoing::Outgoing;
use crate::chat::slot::{Shown, Slot};
use crate::clock;
use crate::control::Overview;
use crate::core::MINUTE;
use crate::telegram::Priority;
use crate::view::Period;

pub async fn run(
    parts: Arc<Parts>,
    slot: Kept<Option<Slot>>,
    changed: Arc<Notify>,
    mut stopping: watch::Receiver<bool>,
) {
    let mut retry = Retry::new("show the board");
    let (mut shown, mut failure) = (None, None);
    let mut ration = Ration::new(parts.desk.edits_of_the_board());
    loop {
        let due = async {
            match failure.take() {
                Some(error) => retry.wait(&parts, &error).await,
                None => retry.worked(),
            }
            ration.wait().await;
            next(&parts, &changed, shown).await
        };
        // A stop never cuts an edit short, which might then land on top of the last one.
        let (gist, draft) = tokio::select! {
            biased;
            _ = stopping.wait_for(|stopping| *stopping) => break,
            due = due => due,
        };
        failure = show(&parts, &slot, &draft).await.err();
        shown = failure.is_none().then_some(gist);
        shown.inspect(|_| ration.spend());
    }
    if let Err(error) = show(&parts, &slot, &board::stopped(clock::wall())).await {
        tracing::debug!(%error, "cannot mark the board as stopped");
    }
}

/// Lets a few edits go at once, and no more than `most` in a minute.
struct Ration {
    most: usize,
    /// The newest first.
    spent: VecDeque<Instant>,
}

impl Ration {
    fn new(most: usize) -> Self {
        Self { most, spent: VecDeque::new() }
    }

    async fn wait(&self) {
        if let Some(oldest) = self.spent.get(self.most - 1) {
            sleep_until(*oldest + MINUTE).await;
        }
    }

    fn spend(&mut self) {
        self.spent.push_front(Instant::now());
        self.spent.truncate(self.most);
    }
}

/// Waits until the fleet's gist is no longer the one `shown`, or the board's time needs renewing.
async fn next(parts: &Parts, changed: &Notify, shown: Option<u64>) -> (u64, Outgoing) {
    crate::bug::trip("board");
    let stale_at = Instant::now() + REFRESH;
    let mut fleet = fleet_to_show(parts).await;
    if shown.is_some() {
        loop {
            let bots = fleet.bots.len();
            if Some(gist(&fleet)) == shown {
                drop(fleet);
                let _ = timeout_at(stale_at, changed.notified()).await;
            }
            sleep(pace(bots)).await;
            fleet = fleet_to_show(parts).await;
            if Some(gist(&fleet)) != shown || Instant::now() >= stale_at {
                break;
            }
        }
    }
    let (now, zone) = (fleet.at, parts.daemon.config().timezone);
    let week = parts.store.read(move |reader| Period::brief(reader, now, zone)).await;
    // Those figures are of the whole fleet.
    let week = week.ok().filter(|_| !parts.scope().is_partial());
    (gist(&fleet), board::board(&fleet, week.as_ref()))
}

async fn fleet_to_show(parts: &Parts) -> Overview {
    let (mut fleet, is_overheard) = parts.survey().await;
    if is_overheard {
        insiders::unname_tools(&mut fleet.bots);
    }
    fleet
}

/// What is worth an edit. Latencies, counts and ages change all the time, and wait for the next.
fn gist(fleet: &Overview) -> u64 {
    let mut hasher = DefaultHasher::new();
    board::condition(&fleet.condition).for_each(|line| line.hash(&mut hasher));
    for bot in &fleet.bots {
        (&bot.name, bot.state, bot.guard, bot.paused_until, bot.incident).hash(&mut hasher);
        if bot.paused_until.is_some() {
            bot.reason.hash(&mut hasher);
        }
    }
    hasher.finish()
}

async fn show(parts: &Parts, kept: &Kept<Option<Slot>>, draft: &Outgoing) -> Result<(), Error> {
    let new = || Slot::new(format!("board {}", clock::wall()));
    let mut slot = kept.read(Clone::clone).unwrap_or_else(new);
    kept.change(|kept| *kept = Some(slot.clone()));
    let shown = slot.show(parts, draft, Priority::Idle).await;
    kept.change(|kept| *kept = Some(slot));
    if let Shown::Posted(at) = shown?
        && let Err(error) = parts.desk.pin(at).await
    {
        tracing::info!(%error, "the board is not pinned: that needs the Pin Messages permission");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_fleet_that_flaps_gets_its_ration_of_edits_each_minute() {
        let (mut ration, began, mut seconds) = (Ration::new(3), Instant::now(), Vec::new());
        for _ in 0..7 {
            ration.wait().await;
            ration.spend();
            seconds.push(began.elapsed().as_secs());
        }
        assert_eq!(seconds, [0, 0, 0, 60, 60, 60, 120]);
    }
}
