use std::process::ExitCode;

use miette::miette;

use super::{Global, output};
use crate::config::{self, Config, Environment};
use crate::core::UserId;
use crate::discord::Rest;
use crate::setup::invite::invite_link;

const EXAMPLES: &str = "\
The link asks for View Channel, Send Messages, Read Message History, Embed Links and Attach Files.

Examples:
  botcanary invite
  botcanary invite --id 123456789012345678";

/// Print the link that adds the canary to a server
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The Application ID from the developer portal [default: the one that the token tells]
    #[arg(long)]
    id: Option<u64>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let application = match self.id {
            Some(id) => UserId(id),
            None => application(global).await?,
        };
        output::print(invite_link(application))?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn application(global: &Global) -> miette::Result<UserId> {
    // The invitation comes before the channel's id is known, so there may be no config yet.
    let token = Environment::of_process().token();
    if let Some(id) = token.and_then(|token| crate::secret::owner(token.ok()?.expose())) {
        return Ok(id);
    }
    let path = config::locate(global.config.as_deref()).map_err(|_| {
        miette!(
            help = "run `botcanary init`, or set DISCORD_TOKEN, or give the Application ID as --id",
            "there is no token to tell which bot to invite"
        )
    })?;
    let config = Config::load(&path)?;
    match config.canary {
        Some(id) => Ok(id),
        None => {
            Ok(Rest::new(&config.discord()?.api_url, &config.token()?)?.application().await?.id)
        }
    }
}
