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

use serde_json::json;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::JoinSet;

pub use self::retry::Retry;
use self::revive::revive;
use super::kept::Kept;
use super::outbox::Outbox;
use super::{FAREWELL, Parts, commands};
use crate::core::{Alert, IncidentRecord, RestartRecord};
use crate::{bug, clock};

pub enum News {
    Alert(Alert),
    Page { alert: Alert, pings: bool },
    Incident(IncidentRecord),
    Restart(RestartRecord),
    Stop(oneshot::Sender<()>),
}

pub async fn run(parts: Arc<Parts>, mut inbox: mpsc::Receiver<News>, changed: Arc<Notify>) {
    let outbox = Kept::<Outbox>::load(&parts.store, super::outbox::KEY).await;
    let ledger = Kept::load(&parts.store, "chat.cards").await;
    let board = Kept::load(&parts.store, "chat.board").await;
    let digest = Kept::load(&parts.store, "chat.digest").await;
    outbox.change(|outbox| outbox.restored(clock::wall()));
    cards::catch_up(&parts, &ledger).await;

    let (stop, stopping) = watch::channel(false);
    let mut board_task = JoinSet::new();
    board_task.spawn(revive("board", {
        let (parts, board) = (Arc::clone(&parts), board.clone());
        move || {
            board::run(Arc::clone(&parts), board.clone(), Arc::clone(&changed), stopping.clone())
        }
    }));
    let mut tasks = JoinSet::new();
    tasks.spawn(bug::vital("alerts", alerts::run(Arc::clone(&parts), outbox.clone())));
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
    tasks.spawn(register(parts));
    tasks.spawn(outbox.clone().keep());
    tasks.spawn(ledger.clone().keep());
    tasks.spawn(board.clone().keep());
    tasks.spawn(digest.clone().keep());

    let done = loop {
        match inbox.recv().await {
            Some(News::Alert(alert)) => outbox.change(|outbox| outbox.push(alert)),
            Some(News::Restart(restart)) => ledger.change(|ledger| ledger.restart(&restart)),
            Some(News::Page { alert, pings }) => {
                outbox.change(|outbox| outbox.revise(alert, pings))
            }
            Some(News::Incident(incident)) => ledger.change(|ledger| ledger.incident(incident)),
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
        tracing::info!("what Discord has not taken yet is kept for the next start");
    }
    tasks.shutdown().await;
    outbox.save();
    ledger.save();
    board.save();
    digest.save();
    let _ = done.send(());
}

async fn register(parts: Arc<Parts>) {
    let Parts { rest, identity, .. } = &*parts;
    let commands = json!([commands::definition()]);
    let mut retry =
        Retry::new("register /canary (was the canary invited with `botcanary invite`?)");
    while let Err(error) =
        rest.register_commands(identity.application, identity.guild, &commands).await
    {
        retry.wait(&parts, &error).await;
    }
}

/// The least time between two edits of one message. It grows with the work of making one.
fn pace(bots: usize) -> Duration {
    Duration::from_millis(1_000 + 10 * bots as u64)
}
