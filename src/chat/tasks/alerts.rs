//! Empties the outbox into the alerts channel.

use std::sync::Arc;

use tokio::time::timeout;

use super::{Kept, Outbox, Parts, Retry};
use crate::chat::alert;
use crate::chat::desk::{Error, Fate};
use crate::chat::outbox::{Batch, Next};
use crate::chat::outgoing::{Outgoing, fingerprint};
use crate::core::{Alert, AlertKind, ChannelId, MessageRef};
use crate::telegram::Priority;
use crate::{bug, clock};

pub async fn run(parts: Arc<Parts>, outbox: Kept<Outbox>) {
    let mut retry = Retry::new("post an alert");
    loop {
        let (now, window) = (clock::wall(), parts.daemon.config().fleet.hold);
        let mut next = Next::Nothing;
        outbox.change(|outbox| next = outbox.next(now, window));
        match next {
            Next::Post(batch) => match post(&parts, &batch).await {
                Ok(place) => {
                    retry.worked();
                    outbox.change(|outbox| outbox.posted(&batch, place));
                }
                Err(error) if error.fate() == Fate::Malformed => {
                    let platform = parts.desk.name();
                    tracing::error!(%error, "{platform} will never take this alert; the log has it");
                    outbox.change(|outbox| outbox.posted(&batch, None));
                }
                Err(error) => {
                    outbox.change(|outbox| outbox.failed(clock::wall()));
                    retry.wait(&parts, &error).await;
                }
            },
            Next::WaitUntil(time) => {
                drop(timeout(time.since(now), outbox.until(Outbox::has_news)).await)
            }
            Next::Nothing => outbox.until(Outbox::has_news).await,
        }
    }
}

pub(super) async fn draft(parts: &Parts, batch: &Batch) -> Outgoing {
    let why = match batch.alerts.first().and_then(|first| first.bots.first()) {
        Some(bot) => parts.daemon.why(bot.clone()).await,
        None => None,
    };
    let recipe = match (&batch.alerts[..], &why) {
        ([Alert { kind: AlertKind::Unproven, .. }], Some(why)) => {
            parts.recipe(&why.status.name).await
        }
        _ => None,
    };
    let message = async {
        bug::trip("alert");
        alert::message(batch, why.as_ref().map(|why| &why.status), recipe.as_deref(), &parts.atlas)
    };
    let stand_in =
        || Outgoing::say("A bug kept an alert from being shown. The canary's log has it.");
    parts.public(bug::catch(message).await.unwrap_or_else(stand_in)).await
}

/// Only the headline of `draft`, for `channel`.
pub(super) fn bare(parts: &Parts, draft: &Outgoing, channel: ChannelId) -> Outgoing {
    if channel == parts.channel() || parts.desk.is_one_circle() {
        return draft.bare();
    }
    draft.bare().content(
        "⚠️ The alerts channel refuses an alert. Run `botcanary pages` and `botcanary doctor`.",
    )
}

/// Returns where it went, and whether only its headline did.
async fn post(parts: &Parts, batch: &Batch) -> Result<Option<(MessageRef, bool)>, Error> {
    let Some(first) = batch.alerts.first() else { return Ok(None) };
    let (desk, mut draft) = (&parts.desk, draft(parts, batch).await);
    let nonce = fingerprint(&format!("alert {} {} {}", batch.number, first.at, first.title));
    if batch.alerts.iter().any(Alert::pings) {
        draft = draft.ping(&desk.audience(parts).await);
    }
    // Even a notice, since a page may be next in line.
    let priority = Priority::Urgent;
    // Without Embed Links the headline still gets through, and the probe channel is known to work.
    let (alerts, probes) = (parts.channel(), parts.rooms().probes);
    let fallbacks = [Some(alerts), (probes != alerts).then_some(probes)];
    let mut is_bare = false;
    let mut posted = desk.post(alerts, (&draft, &nonce), priority).await;
    for channel in fallbacks.into_iter().flatten() {
        let Some(error) = posted.as_ref().err().filter(|error| !error.is_passing()) else { break };
        tracing::warn!(%error, "{} refuses an alert: run `botcanary doctor`", desk.name());
        is_bare = true;
        posted = desk.post(channel, (&bare(parts, &draft, channel), &nonce), priority).await;
    }
    Ok(Some((posted?, is_bare)))
}
