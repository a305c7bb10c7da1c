//! What the commands that act through the running daemon have in common.

use miette::miette;

use super::{Global, looking};
use crate::control::Client;
use crate::core::{BotName, Reply, Why};
use crate::view::sentence;

/// One bot, or all of them.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct Whom {
    /// The bot's name: its file's, without .toml
    name: Option<String>,
    /// Every bot
    #[arg(long)]
    all: bool,
}

impl Whom {
    pub(super) fn bot(&self) -> Option<BotName> {
        self.name.as_deref().map(BotName::from)
    }
}

pub(super) async fn daemon(global: &Global) -> miette::Result<Client> {
    Ok(Client::connect(&global.state()?).await?)
}

/// For a name that no bot has, the error offers the nearest.
pub(super) async fn why(daemon: &Client, name: &str) -> miette::Result<Why> {
    if let Some(why) = daemon.why(name.into()).await? {
        return Ok(why);
    }
    let known: Vec<_> = daemon.status().await?.bots.into_iter().map(|bot| bot.name).collect();
    Err(looking::unknown_bot(name, &known))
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
