//! Keeps the cards as the ledger has them.

use std::sync::Arc;

use super::{Kept, Parts, Retry, pace};
use crate::chat::card;
use crate::chat::desk::Error;
use crate::chat::ledger::Ledger;
use crate::chat::slot::Slot;
use crate::clock;
use crate::control::Overview;
use crate::core::{BotStatus, IncidentRecord};
use crate::telegram::Priority;

/// A card that was begun is followed to its end, though its bot may be watched no longer.
pub fn note(parts: &Parts, ledger: &Kept<Ledger>, mut incident: IncidentRecord) {
    let scope = parts.scope();
    if scope.owns(&incident.bot) || ledger.read(|ledger| ledger.knows(incident.id)) {
        scope.trim(&mut incident);
        ledger.change(|ledger| ledger.incident(incident));
    }
}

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
        Ok(stored) => stored.into_iter().for_each(|it| note(parts, ledger, it)),
        Err(error) => tracing::debug!(%error, "cannot check the cards against the store"),
    }
}

pub async fn run(parts: Arc<Parts>, ledger: Kept<Ledger>) {
    let mut retry = Retry::new("show an incident's card");
    loop {
        ledger.until(|ledger| ledger.stale().next().is_some()).await;
        crate::bug::trip("cards");
        let (Overview { bots: fleet, .. }, is_overheard) = parts.survey().await;
        let shown = show_cards(&parts, &ledger, &fleet, is_overheard)
            .await
            .and(show_fold(&parts, &ledger).await);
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
    is_overheard: bool,
) -> Result<(), Error> {
    let mut stale: Vec<_> =
        ledger.read(|all| all.cards.values().filter(|it| it.stale).cloned().collect());
    stale.sort_by_key(|card| !card.slot.is_new());
    let draw = if is_overheard { card::overheard } else { card::card };
    let mut result = Ok(());
    for mut card in stale {
        let draft = draw(&card, fleet, &parts.atlas);
        let shown = card.slot.show(parts, &draft, Priority::Normal).await;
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
    let shown = fold.slot.show(parts, &draft, Priority::Normal).await;
    ledger.change(|ledger| {
        if let Some(latest) = &mut ledger.fold {
            latest.slot = fold.slot;
            latest.stale = shown.is_err() || latest.members != fold.members;
        }
    });
    shown.map(drop)
}
