//! Probes on request, with or without a daemon.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::time::{Instant, sleep, timeout};

use super::control::{self, Client};
use super::event_loop::Daemon;
use super::lock::Lock;
use super::{Error, Handle};
use crate::config::Config;
use crate::core::{BotName, Command, MINUTE, Mode, Reply};

/// How long to wait for other lone probes, which take turns at the state folder.
const LONGEST_QUEUE: Duration = MINUTE.saturating_mul(10);

/// Probes `bots` at the same time, and gives a reply for each, in their order.
///
/// It asks the running daemon. If there is none, it runs one for the purpose, which records the
/// probes and does nothing else.
pub async fn probe(config: Config, bots: &[BotName]) -> miette::Result<Vec<Reply>> {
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

    let token = config.token()?;
    let daemon = Daemon::start(config, token, Mode::OnRequest).await?;
    let handle = daemon.handle.clone();
    let replies = async {
        connected(&handle).await?;
        Ok::<_, Error>(join_all(commands.map(|ask| handle.command(control::person(), ask))).await)
    };
    Ok(daemon.run_until(replies).await.flatten()?)
}

async fn connected(daemon: &Handle) -> Result<(), Error> {
    // Enough for one slow attempt, or several quick ones.
    let patience = daemon.config().discord.ready_timeout.saturating_mul(2);
    let mut condition = daemon.condition.clone();
    let _ = timeout(patience, condition.wait_for(|condition| condition.blind.is_none())).await;
    let blind = daemon.condition.borrow().blind.clone();
    blind.map_or(Ok(()), |(_, reason)| Err(Error::Unreachable(reason)))
}
