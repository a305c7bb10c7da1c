//! The tasks that post unasked, and what feeds them.

mod alerts;
mod board;
mod cards;
mod digest;
mod pages;
mod retry;
mod revive;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::JoinSet;

pub use self::retry::Retry;
use self::revive::revive;
use super::kept::Kept;
use super::outbox::Outbox;
use super::{FAREWELL, Parts};
use crate::core::{Alert, IncidentRecord, RestartRecord};
use crate::{bug, clock};

const SURVEY_EVERY: Duration = Duration::from_secs(60);

pub enum News {
    Alert(Alert),
    Page { alert: Alert, pings: bool },
    Incident(IncidentRecord),
    Restart(RestartRecord),
    Stop(oneshot::Sender<()>),
}

pub async fn run(parts: Arc<Parts>, mut inbox: mpsc::Receiver<News>, changed: Arc<Notify>) {
    let keys = parts.desk.keys();
    let outbox = Kept::<Outbox>::load(&parts.store, keys.outbox).await;
    let ledger = Kept::load(&parts.store, keys.cards).await;
    let board = Kept::load(&parts.store, keys.board).await;
    let digest = Kept::load(&parts.store, keys.digest).await;
    outbox.change(|outbox| outbox.restored(clock::wall()));
    parts.survey().await;
    cards::catch_up(&parts, &ledger).await;

    let (stop, stopping) = watch::channel(false);
    let mut board_task = JoinSet::new();
    board_task.spawn(revive("board", {
        let (parts, board, changed) = (Arc::clone(&parts), board.clone(), Arc::clone(&changed));
        move || {
            board::run(Arc::clone(&parts), board.clone(), Arc::clone(&changed), stopping.clone())
        }
    }));
    let mut tasks = JoinSet::new();
    tasks.spawn(bug::vital("alerts", alerts::run(Arc::clone(&parts), outbox.clone())));
    tasks.spawn(revive("refused pages", {
        let (parts, outbox) = (Arc::clone(&parts), outbox.clone());
        move || alerts::repay(Arc::clone(&parts), outbox.clone())
    }));
    tasks.spawn(revive("pages", {
        let (parts, outbox) = (Arc::clone(&parts), outbox.clone());
        move || pages::run(Arc::clone(&parts), outbox.clone())
    }));
    tasks.spawn(revive("cards", {
        let (parts, ledger) = (Arc::clone(&parts), ledger.clone());
        move || cards::run(Arc::clone(&parts), ledger.clone())
    }));
    tasks.spawn(revive("digest", {
        let (parts, digest) = (Arc::clone(&parts), digest.clone());
        move || digest::run(Arc::clone(&parts), digest.clone())
    }));
    tasks.spawn(revive("survey", {
        let parts = Arc::clone(&parts);
        move || survey(Arc::clone(&parts), Arc::clone(&changed))
    }));
    tasks.spawn({
        let parts = Arc::clone(&parts);
        async move { parts.desk.register(&parts).await }
    });
    tasks.spawn(outbox.clone().keep());
    tasks.spawn(ledger.clone().keep());
    tasks.spawn(board.clone().keep());
    tasks.spawn(digest.clone().keep());

    let done = loop {
        match inbox.recv().await {
            Some(News::Alert(alert)) => {
                let scope = parts.scope();
                if !scope.is_told_elsewhere(&alert)
                    && let Some(alert) = scope.veil(alert)
                {
                    outbox.change(|outbox| outbox.push(alert));
                }
            }
            Some(News::Page { alert, pings }) => {
                let scope = parts.scope();
                let pings = pings && !scope.is_told_elsewhere(&alert);
                if let Some(alert) = scope.veil(alert) {
                    outbox.change(|outbox| outbox.revise(alert, pings));
                }
            }
            Some(News::Restart(restart)) => ledger.change(|ledger| ledger.restart(&restart)),
            Some(News::Incident(incident)) => cards::note(&parts, &ledger, incident),
            Some(News::Stop(done)) => break done,
            None => return,
        }
    };

    stop.send_replace(true);
    let farewell = async {
        board_task.join_next().await;
        outbox.until(Outbox::is_empty).await;
        ledger.until(|ledger| ledger.stale().next().is_none()).await;
    };
    if tokio::time::timeout(FAREWELL, farewell).await.is_err() {
        tracing::info!("what {} has not taken yet is kept for the next start", parts.desk.name());
    }
    tasks.shutdown().await;
    outbox.save();
    ledger.save();
    board.save();
    digest.save();
    let _ = done.send(());
}

/// Keeps the scope of the alerts channel current, and has the board follow it.
async fn survey(parts: Arc<Parts>, changed: Arc<Notify>) {
    let mut reloads = parts.daemon.reloads();
    loop {
        // It may be partial only because Discord has not said yet where a channel is.
        let before = parts.scope();
        let rest = if before.is_partial() { SURVEY_EVERY / 6 } else { SURVEY_EVERY };
        tokio::select! {
            () = tokio::time::sleep(rest) => {}
            () = parts.unsettled.notified() => {}
            Ok(()) = reloads.changed() => {}
        }
        parts.survey().await;
        if parts.scope() != before {
            changed.notify_one();
        }
    }
}

/// The least time between two edits of one message. It grows with the work of making one.
fn pace(bots: usize) -> Duration {
    Duration::from_millis(1_000 + 10 * bots as u64)
}
