//! What the commands that act through the running daemon have in common.

use miette::miette;

use super::Global;
use crate::control::Client;
use crate::core::{BotName, Reply};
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
