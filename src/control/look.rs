//! People edit a config and restart at once, so the canary reads it afresh before it warns them.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use crate::core::{BotName, BotStatus, Command};

/// A look that takes longer must not keep a person from restarting.
const LIMIT: Duration = Duration::from_secs(60);
const AT_ONCE: usize = 8;

/// Has `ask` send a look for each of `bots` whose config is watched.
pub(crate) async fn look_afresh<F: Future<Output = ()>>(
    bots: &[BotName],
    fleet: &[BotStatus],
    ask: impl Fn(Command) -> F,
) {
    let watched = fleet.iter().filter(|bot| bot.config.is_some() && bots.contains(&bot.name));
    let looks = Vec::from_iter(watched.map(|bot| Command::Look { bot: bot.name.clone() }));
    let all = stream::iter(looks).for_each_concurrent(AT_ONCE, ask);
    let _ = tokio::time::timeout(LIMIT, all).await;
}
