//! Probes on request, with or without a daemon.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::time::{Instant, sleep};

use super::event_loop::Daemon;
use super::links::Tokens;
use super::lock::Lock;
use super::{Error, overrides, owner};
use crate::config::Config;
use crate::control::{self, Client};
use crate::core::{BotName, BotSettings, Command, LinkName, MINUTE, Mode, Reply};
use crate::store::Reader;
use crate::user;

/// How long to wait for other lone probes, which take turns at the state folder.
const LONGEST_QUEUE: Duration = MINUTE.saturating_mul(10);

/// Probes `bots` at the same time, and gives a reply for each, in their order.
///
/// It asks the running daemon. If there is none, it runs one for the purpose, which records the
/// probes and does nothing else.
pub async fn probe(config: Config, bots: &[BotName]) -> miette::Result<Vec<Reply>> {
    owner::check(&config.state, &config.path)?;
    let commands = bots.iter().map(|bot| Command::Probe { bot: bot.clone() });
    let began = Instant::now();
    let _lock = loop {
        match Client::connect(&config.state).await {
            Ok(daemon) => return Ok(try_join_all(commands.map(|ask| daemon.command(ask))).await?),
            Err(control::Error::NotRunning(_)) => {}
            Err(error) => return Err(error.into()),
        }
        match Lock::take(&config.state) {
            Err(Error::Locked(_)) if began.elapsed() < LONGEST_QUEUE => {}
            taken => break taken?,
        }
        sleep(Duration::from_millis(100)).await;
    };

    let settings = bots_of(&config);
    let is_needed = |link: &LinkName| {
        settings.iter().any(|it| it.link.name == *link && bots.contains(&it.name))
    };
    let (tokens, by) = (Tokens::read(&config, is_needed)?, user::signature());
    let daemon = Daemon::start(config, tokens, Mode::OnRequest).await?;
    let handle = daemon.handle.clone();
    let replies = join_all(commands.map(|ask| handle.command(by.clone(), ask)));
    Ok(daemon.run_until(replies).await?)
}

/// It blocks on the store, which alone knows the bots that have no file.
pub(crate) fn bots_of(config: &Config) -> Vec<Arc<BotSettings>> {
    let saved = Reader::open(&config.state).and_then(|store| store.saved()).unwrap_or_default();
    config.settings(&overrides(&saved), Mode::OnRequest).bots
}
