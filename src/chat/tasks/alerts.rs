//! Empties the outbox into Discord.

use std::sync::Arc;
use std::time::Duration;

use snowflake::RoleId;
use tokio::time::timeout;

use super::{Kept, Outbox, Parts, Retry};
use crate::chat::outbox::{Batch, Next};
use crate::chat::outgoing::{Audience, Outgoing, fingerprint};
use crate::chat::{access, alert};
use crate::core::{Alert, MessageRef};
use crate::discord::{Error, permissions};
use crate::{bug, clock};

/// How long a page may wait to learn which of the operators are roles.
const ROLES_WITHIN: Duration = Duration::from_secs(3);

pub async fn run(parts: Arc<Parts>, outbox: Kept<Outbox>) {
    let mut retry = Retry::new("post an alert");
    let mut roles = None;
    loop {
        let (now, window) = (clock::wall(), parts.daemon.config().fleet.hold);
        let mut next = Next::Nothing;
        outbox.change(|outbox| next = outbox.next(now, window));
        match next {
            Next::Post(batch) => match post(&parts, &batch, &mut roles).await {
                Ok(place) => {
                    retry.worked();
                    outbox.change(|outbox| outbox.posted(&batch, place));
                }
                Err(error) if error.status() == Some(400) => {
                    tracing::error!(%error, "Discord will never take this alert; the log has it");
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
    let message = async {
        bug::trip("alert");
        alert::message(batch, why.as_ref().map(|why| &why.status), &parts.identity)
    };
    let stand_in =
        || Outgoing::say("A bug kept an alert from being shown. The canary's log has it.");
    parts.public(bug::catch(message).await.unwrap_or_else(stand_in)).await
}

/// Returns where it went, and whether only its headline did.
async fn post(
    parts: &Parts,
    batch: &Batch,
    roles: &mut Option<Vec<RoleId>>,
) -> Result<Option<(MessageRef, bool)>, Error> {
    let Some(first) = batch.alerts.first() else { return Ok(None) };
    let mut draft = draft(parts, batch).await;
    let nonce = fingerprint(&format!("alert {} {} {}", batch.number, first.at, first.title));
    if batch.alerts.iter().any(Alert::pings) {
        draft = draft.ping(&audience(parts, roles).await);
    }
    // Without Embed Links the headline still gets through, and the probe channel is known to work.
    let (alerts, probes) = (parts.channel(), parts.probes());
    let fallbacks = [Some(alerts), (probes != alerts).then_some(probes)];
    let (mut place, mut is_bare) = (alerts, false);
    let mut posted = parts.rest.post(alerts, &draft.post(&nonce)).await;
    for channel in fallbacks.into_iter().flatten() {
        let Some(error) = posted.as_ref().err().filter(|error| !error.is_passing()) else { break };
        tracing::warn!(%error, "Discord refuses an alert: run `botcanary doctor`");
        (place, is_bare) = (channel, true);
        posted = parts.rest.post(channel, &draft.bare().post(&nonce)).await;
    }
    Ok(Some((MessageRef { channel: place, message: posted? }, is_bare)))
}

async fn audience(parts: &Parts, roles: &mut Option<Vec<RoleId>>) -> Audience {
    let operators = &parts.operators();
    let mut bots = Vec::new();
    if !operators.is_empty() {
        bots.extend(parts.daemon.status().await.bots.iter().map(|bot| bot.bot));
        if let Ok(Ok(server)) = timeout(ROLES_WITHIN, parts.rest.guild(parts.identity.guild)).await
        {
            *roles = Some(server.roles.iter().map(|role| role.id).collect());
        }
    }
    let mut audience = access::audience(operators, roles.as_deref(), &bots, &parts.identity);
    if audience.users.is_empty()
        && let Ok(Ok(false)) = timeout(ROLES_WITHIN, reaches_a_role(parts, &audience)).await
    {
        tracing::warn!("no operator's role can be pinged, so the owner is: run `botcanary doctor`");
        audience.users.push(parts.identity.owner);
    }
    audience
}

async fn reaches_a_role(parts: &Parts, audience: &Audience) -> Result<bool, Error> {
    let Parts { rest, identity, .. } = parts;
    let (server, channel, member) = tokio::try_join!(
        rest.guild(identity.guild),
        rest.channel(parts.channel()),
        rest.member(identity.guild, identity.canary),
    )?;
    let canary = (identity.canary, &member.unwrap_or_default());
    let granted = permissions::granted(&server, &channel, canary, clock::wall());
    let mut roles = server.roles.iter().filter(|role| audience.roles.contains(&role.id));
    Ok(roles.any(|role| permissions::may_ping(role, granted)))
}
