//! What the commands that act through the running daemon have in common.

use miette::miette;

use super::{Global, looking};
use crate::config::Selection;
use crate::control::Client;
use crate::core::{self, BotStatus, Reply};
use crate::view::sentence;

/// Some bots, or all of them.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct Whom {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: Option<String>,
    /// Every bot
    #[arg(long)]
    all: bool,
}

impl Whom {
    pub(super) async fn resolve(&self, daemon: &Client) -> miette::Result<core::Whom> {
        let Some(name) = &self.name else { return Ok(core::Whom::All) };
        Ok(choose(daemon, name).await?.0.whom(name))
    }
}

pub(super) async fn daemon(global: &Global) -> miette::Result<Client> {
    Ok(Client::connect(&global.state()?).await?)
}

/// With the status of every bot. For a name that none has, the error offers the nearest.
pub(super) async fn choose(
    daemon: &Client,
    name: &str,
) -> miette::Result<(Selection, Vec<BotStatus>)> {
    let fleet = daemon.status().await?.bots;
    Ok((looking::select(name, fleet.iter().map(BotStatus::labels))?, fleet))
}

/// The error for a reply that is not the one that was asked for.
pub(super) fn refusal(reply: Reply) -> miette::Report {
    match reply {
        Reply::Refused(reason) => miette!("{}", sentence::line(&reason)),
        other => miette!(
            help = "its log tells what it did. Please report this",
            "the canary replied to another question: {other:?}"
        ),
    }
}
