//! Empties the outbox into the alerts channel.

use std::sync::Arc;

use tokio::time::timeout;

use super::{Kept, Outbox, Parts, Retry};
use crate::chat::alert;
use crate::chat::desk::{Error, Fate};
use crate::chat::outbox::{Batch, Delivery, Next};
use crate::chat::outgoing::{Outgoing, fingerprint};
use crate::core::{Alert, AlertKind, ChannelId};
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
                Ok(delivery) => {
                    retry.worked();
                    outbox.change(|outbox| outbox.posted(&batch, delivery));
                }
                Err(error) if error.fate() == Fate::Malformed => {
                    let platform = parts.desk.name();
                    tracing::error!(%error, "{platform} takes this alert in no form; the log has it");
                    outbox.change(|outbox| outbox.posted(&batch, Delivery::Aside(Vec::new())));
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
    if channel == parts.channel() || parts.desk.is_one_circle(&parts.daemon.config()) {
        return draft.bare();
    }
    draft.bare().content(
        "⚠️ The alerts channel refuses an alert. Run `botcanary pages` and `botcanary doctor`.",
    )
}

/// The message, with its pings, and its nonce.
async fn addressed(parts: &Parts, batch: &Batch) -> (Outgoing, String) {
    let mut draft = draft(parts, batch).await;
    if batch.alerts.iter().any(Alert::pings) {
        draft = draft.ping(&parts.desk.audience(parts).await);
    }
    let first = batch.alerts.first().map(|it| format!("{} {}", it.at, it.title));
    (draft, fingerprint(&format!("alert {} {}", batch.number, first.unwrap_or_default())))
}

async fn post(parts: &Parts, batch: &Batch) -> Result<Delivery, Error> {
    let (desk, (draft, nonce)) = (&parts.desk, addressed(parts, batch).await);
    // Even a notice, since a page may be next in line.
    let priority = Priority::Urgent;
    // Without Embed Links the headline still gets through, and the probe channel is known to work.
    let (alerts, probes) = (parts.channel(), parts.rooms().probes);
    let fallbacks = [Some(alerts), (probes != alerts).then_some(probes)];
    let mut posted = desk.post(alerts, (&draft, &nonce), priority).await.map(Delivery::Whole);
    for channel in fallbacks.into_iter().flatten() {
        let Some(error) = posted.as_ref().err().filter(|error| !error.is_passing()) else { break };
        tracing::warn!(%error, "{} refuses an alert: run `botcanary doctor`", desk.name());
        let bare = bare(parts, &draft, channel);
        posted = desk.post(channel, (&bare, &nonce), priority).await.map(Delivery::Bare);
    }
    let mut aside = Vec::new();
    if posted.as_ref().is_err_and(|error| !error.is_passing()) {
        for chat in desk.private_chats(&parts.rooms()) {
            aside.extend(desk.post(chat, (&draft, &nonce), priority).await);
        }
    }
    if aside.is_empty() { posted } else { Ok(Delivery::Aside(aside)) }
}

/// Offers the alerts channel the open pages that it has refused, until it takes them.
pub async fn repay(parts: Arc<Parts>, outbox: Kept<Outbox>) {
    let mut retry = Retry::new("post a page that the alerts channel has refused");
    loop {
        outbox.until(|outbox| outbox.owed().is_some()).await;
        let Some(batch) = outbox.read(Outbox::owed) else { continue };
        let (draft, nonce) = addressed(&parts, &batch).await;
        match parts.desk.post(parts.channel(), (&draft, &nonce), Priority::Normal).await {
            Ok(at) => {
                retry.worked();
                outbox.change(|outbox| outbox.repaid(&batch, at));
            }
            Err(error) => retry.wait(&parts, &error).await,
        }
    }
}
