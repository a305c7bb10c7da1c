//! The cures that a gateway carries out for one account, or for one conversation.

use std::time::Duration;

use serde_json::{Value, json};

use super::accounts;
use super::door::Door;
use super::records::{Account, Sessions};
use super::rpc::{Error, Rpc};
use crate::core::{Cure, CureOrder};
use crate::evidence::source::Look;
use crate::platform;

/// It spaces its accounts' logins by 10 s.
const LOGIN_SECONDS: u32 = 60;

/// What tells whose its accounts are.
type Gateway<'a> = (&'a Door, &'a Look);

pub(super) async fn apply(
    rpc: &mut Rpc,
    gateway: Gateway<'_>,
    order: &CureOrder,
) -> Result<(), Error> {
    let method = match order.cure {
        Cure::Drain => {
            return act(rpc, "gateway.restart.request", json!({"reason": "botcanary"})).await;
        }
        Cure::Reconnect => return reconnect(rpc, gateway, order).await,
        Cure::Abort => "sessions.abort",
        Cure::Compact => "sessions.compact",
        Cure::NewConversation => "sessions.reset",
        Cure::First | Cure::Continue | Cure::Rollback => {
            return Err(Error::Other("offers no such cure"));
        }
    };
    let account = account(rpc, gateway, order).await?;
    let search = json!({ "search": platform::written(order.channel), "limit": 64 });
    let sessions = rpc.call::<Sessions>("sessions.list", search).await?.sessions;
    let own = sessions
        .into_iter()
        .find(|session| session.channel() == Some(order.channel) && account.has(session));
    let key = own.ok_or(Error::Other("has no conversation of that bot in that channel"))?.key;
    let (door, look) = gateway;
    let is_probed = look.bots.iter().any(|bot| bot.channel == order.channel && !bot.passive);
    if order.cure == Cure::NewConversation
        && is_probed
        && door.private_channels.contains(&order.channel)
    {
        return forget_probes(rpc, &key, door.has_hooks).await;
    }
    let mut params = json!({ "key": key });
    // Old probes would all run at once, and fail the new one. People's messages stay in line.
    if order.cure == Cure::Abort && is_probed {
        params["clearQueued"] = true.into();
    }
    act(rpc, method, params).await
}

/// A reset alone would keep the old messages on disk, and its hook `session-memory` would save each
/// probe as a memory. So the transcript is cut to its header, which takes no model and runs no hook.
/// Only a reset, though, keeps the channel's latest messages out of the next prompt.
async fn forget_probes(rpc: &mut Rpc, key: &str, has_hooks: bool) -> Result<(), Error> {
    // It refuses the cut once the next probe is under way, which a reset would end.
    act(rpc, "sessions.compact", json!({ "key": key, "maxLines": 1 })).await?;
    if has_hooks { Ok(()) } else { act(rpc, "sessions.reset", json!({ "key": key })).await }
}

async fn account(
    rpc: &mut Rpc,
    (door, look): Gateway<'_>,
    order: &CureOrder,
) -> Result<Account, Error> {
    let own = accounts(rpc, door, look).await?.into_iter().find(|it| it.user() == Some(order.bot));
    own.ok_or(Error::Other("has no account that has logged in as that bot"))
}

async fn reconnect(rpc: &mut Rpc, gateway: Gateway<'_>, order: &CureOrder) -> Result<(), Error> {
    let own = account(rpc, gateway, order).await?;
    if !own.enabled {
        return Err(Error::Other("has that account switched off"));
    }
    let which = json!({ "channel": own.platform.key(), "accountId": own.account_id });
    act(rpc, "channels.stop", which.clone()).await?;
    act(rpc, "channels.start", which).await?;
    for _ in 0..LOGIN_SECONDS {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let is_back = |it: &Account| {
            (it.platform, &it.account_id) == (own.platform, &own.account_id)
                && it.connected == Some(true)
        };
        if accounts(rpc, gateway.0, gateway.1).await?.iter().any(is_back) {
            return Ok(());
        }
    }
    Err(Error::Other("has not brought the account back within a minute"))
}

/// A call that was taken may still say that it has failed.
async fn act(rpc: &mut Rpc, method: &'static str, params: Value) -> Result<(), Error> {
    match rpc.call::<Value>(method, params).await?["ok"] {
        Value::Bool(false) => Err(Error::Other("has tried that, and failed")),
        _ => Ok(()),
    }
}
