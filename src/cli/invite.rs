use std::process::ExitCode;

use miette::miette;

use super::{Global, output};
use crate::config::{self, Config, Environment, Telegram};
use crate::core::UserId;
use crate::discord::Rest;
use crate::setup::invite::{group_link, invite_link};
use crate::telegram::{self, Api};

const EXAMPLES: &str = "\
It prints one link for each platform. Discord's asks for View Channel, Send Messages, Read Message
History, Embed Links and Attach Files. Telegram's makes the canary an admin who may delete and pin.

Examples:
  botcanary invite
  botcanary invite --id 123456789012345678";

/// Print the link that adds the canary to a server or a group
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The Application ID from Discord's developer portal [default: the one that the token tells]
    #[arg(long)]
    id: Option<u64>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let links = match self.id {
            Some(id) => vec![invite_link(UserId(id))],
            None => links(global).await?,
        };
        links.iter().try_for_each(output::print)?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn links(global: &Global) -> miette::Result<Vec<String>> {
    let path = config::locate(global.config.as_deref()).ok();
    let config = match path.map(|path| Config::load(&path)) {
        Some(Ok(config)) => config,
        // The invitation comes before the channel's id is known, so there may be no config yet.
        unusable => {
            return match (by_variables().await?, unusable) {
                (Some(link), _) => Ok(vec![link]),
                (None, Some(Err(faults))) => Err(faults.into()),
                (None, _) => Err(miette!(
                    help = "run `botcanary init`, or set DISCORD_TOKEN or TELEGRAM_TOKEN, or give \
                            the Application ID as --id",
                    "there is no token to tell which bot to invite"
                )),
            };
        }
    };
    let mut links = Vec::new();
    if let Some(discord) = &config.discord {
        links.push(invite_link(match config.canary {
            Some(id) => id,
            None => Rest::new(&discord.api_url, &config.token()?)?.application().await?.id,
        }));
    }
    if let Some(telegram) = &config.telegram {
        links.push(to_a_group(Api::new(&telegram.api_url, &config.telegram_token()?)?).await?);
    }
    Ok(links)
}

async fn by_variables() -> miette::Result<Option<String>> {
    let environment = Environment::of_process();
    if let Some(id) = environment.token().and_then(|it| crate::secret::owner(it.ok()?.expose())) {
        return Ok(Some(invite_link(id)));
    }
    let Some(token) = environment.telegram_token().transpose()? else { return Ok(None) };
    let api_url = Telegram::parse_api_url(Telegram::API_URL).map_err(|why| miette!("{why}"))?;
    to_a_group(Api::new(&api_url, &token)?).await.map(Some)
}

async fn to_a_group(api: Api) -> miette::Result<String> {
    Ok(group_link(&telegram::identify(&api).await?.username, "canary"))
}
