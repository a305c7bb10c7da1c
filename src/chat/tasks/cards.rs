//! Keeps the cards in Discord as the ledger has them.

use std::sync::Arc;

use super::{Kept, Parts, Retry, pace};
use crate::chat::card;
use crate::chat::ledger::Ledger;
use crate::chat::slot::Slot;
use crate::clock;
use crate::core::BotStatus;
use crate::discord::Error;

/// A crash may have come between the core's record of an incident and ours.
pub async fn catch_up(parts: &Parts, ledger: &Kept<Ledger>) {
    let known = ledger.read(Ledger::open);
    let stored = parts.store.read(move |reader| {
        let mut incidents = reader.open_incidents()?;
        for id in known {
            incidents.extend(reader.incident(id)?);
        }
        Ok(incidents)
    });
    match stored.await {
        Ok(stored) => ledger.change(|ledger| stored.into_iter().for_each(|it| ledger.incident(it))),
        Err(error) => tracing::debug!(%error, "cannot check the cards against the store"),
    }
}

pub async fn run(parts: Arc<Parts>, ledger: Kept<Ledger>) {
    let mut retry = Retry::new("show an incident's card");
    loop {
        ledger.until(|ledger| ledger.stale().next().is_some()).await;
        crate::bug::trip("cards");
        let fleet = parts.daemon.status().await.bots;
        let shown = show_cards(&parts, &ledger, &fleet).await.and(show_fold(&parts, &ledger).await);
        ledger.change(|ledger| ledger.tidy(clock::wall()));
        let rest = async {
            match &shown {
                Ok(()) => {
                    retry.worked();
                    tokio::time::sleep(pace(fleet.len())).await;
                }
                Err(error) => retry.wait(&parts, error).await,
            }
        };
        // Edits are gathered, but a new card waits for nothing.
        tokio::select! {
            () = rest => {}
            () = ledger.until(|ledger| ledger.stale().any(Slot::is_untried)) => {}
        }
    }
}

async fn show_cards(
    parts: &Parts,
    ledger: &Kept<Ledger>,
    fleet: &[BotStatus],
) -> Result<(), Error> {
    let mut stale: Vec<_> =
        ledger.read(|all| all.cards.values().filter(|it| it.stale).cloned().collect());
    stale.sort_by_key(|card| !card.slot.is_new());
    let draw = if parts.is_overheard(fleet) { card::overheard } else { card::card };
    let mut result = Ok(());
    for mut card in stale {
        let draft = draw(&card, fleet, parts.identity.guild);
        let shown = card.slot.show(parts, &draft).await;
        ledger.change(|ledger| {
            if let Some(latest) = ledger.cards.get_mut(&card.incident.id) {
                latest.slot = card.slot.clone();
                latest.stale = shown.is_err() || *latest != card;
            }
        });
        result = result.and(shown.map(drop));
    }
    result
}

async fn show_fold(parts: &Parts, ledger: &Kept<Ledger>) -> Result<(), Error> {
    let stale = ledger.read(|ledger| ledger.fold.as_ref().filter(|fold| fold.stale).cloned());
    let Some(mut fold) = stale else { return Ok(()) };
    let draft = card::fold(&fold);
    let shown = fold.slot.show(parts, &draft).await;
    ledger.change(|ledger| {
        if let Some(latest) = &mut ledger.fold {
            latest.slot = fold.slot;
            latest.stale = shown.is_err() || latest.members != fold.members;
        }
    });
    shown.map(drop)
}
