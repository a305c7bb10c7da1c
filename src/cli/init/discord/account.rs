//! The first steps: a bot account with its token and its intent, and the invitation.

use miette::{Result, bail, miette};
use snowflake::GuildId;
use url::Url;

use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::init::home::ask_for_token;
use crate::cli::output::print;
use crate::cli::progress;
use crate::core::UserId;
use crate::core::words::excerpt;
use crate::discord::model::Guild;
use crate::discord::{Error, Fatal, Rest};
use crate::secret::Secret;
use crate::setup::init::DISCORD;
use crate::setup::invite::invite_link;

const PORTAL: &str = "\
The canary needs a bot account of its own, apart from the bots that it watches.
  1. Open https://discord.com/developers/applications and press New Application.
  2. Under Bot, switch on Message Content Intent, and save.
  3. On the same page press Reset Token, and copy the token.";

pub(super) struct Account {
    pub rest: Rest,
    pub token: Secret,
    pub canary: UserId,
}

/// Tries the token that is at hand, and then asks for one until Discord takes it.
pub(super) async fn log_in(
    dialogue: &Dialogue,
    api_url: &Url,
    mut at_hand: Option<Secret>,
) -> Result<Account> {
    if at_hand.is_none() {
        print(PORTAL)?;
    }
    loop {
        let token = at_hand.take().map_or_else(|| ask_for_token(dialogue, &DISCORD), Ok)?;
        let rest = Rest::new(api_url, &token)?;
        match progress::show("Asking Discord", rest.me()).await {
            Ok(me) => {
                print(format_args!("The token is {}'s.", excerpt(&me.username, 40)))?;
                return Ok(Account { rest, token, canary: me.id });
            }
            Err(error) if error.status() != Some(401) => return Err(error.into()),
            Err(_) if dialogue.is_live => {
                print("Discord refused the token. Press Reset Token under Bot for a new one.")?;
            }
            Err(_) => return Err(Fatal::Token.into()),
        }
    }
}

impl Account {
    pub async fn require_intent(&self, dialogue: &Dialogue) -> Result<()> {
        if self.rest.application().await.is_ok_and(|it| it.reads_content() == Some(false)) {
            print(
                "To read answers it needs an intent: under Bot, switch on Message Content Intent.",
            )?;
            let is_on = async || {
                Ok::<_, Error>(self.rest.application().await?.reads_content().filter(|on| *on))
            };
            dialogue.wait_for("the Message Content intent", is_on).await?;
            print("It is on now.")?;
        }
        Ok(())
    }

    /// `known` is the server of an earlier run.
    pub async fn join(
        &self,
        dialogue: &Dialogue,
        flag: Option<&str>,
        known: Option<GuildId>,
    ) -> Result<Guild> {
        let application = self.rest.application().await.map_or(self.canary, |it| it.id);
        let link = invite_link(application);
        let mut guilds = self.rest.guilds().await?;
        if guilds.is_empty() {
            print(format_args!("Open this link, and add the canary to your server:\n  {link}"))?;
            let joined = async || {
                Ok::<_, Error>(Some(self.rest.guilds().await?).filter(|all| !all.is_empty()))
            };
            guilds = dialogue.wait_for("the canary to join a server", joined).await?;
        } else if known.is_none() {
            print(format_args!("The invite link, should you need it:\n  {link}"))?;
        }
        let servers: Vec<_> =
            guilds.iter().map(|it| Choice::new(&it.name, it.id.0, it.id)).collect();
        let id = match (flag, known, servers.as_slice()) {
            (Some(flag), ..) => {
                pick(&servers, flag).map_err(|why| miette!("--server: {why}"))?.value
            }
            (_, Some(id), _) | (_, _, &[Choice { value: id, .. }]) => id,
            _ => {
                numbered(servers.iter().map(|server| &server.name))?;
                if !dialogue.is_live {
                    bail!("the canary is in several servers: name one with --server");
                }
                dialogue.ask("Which server", "", |answer| Ok(pick(&servers, answer)?.value))?
            }
        };
        let guild = self.rest.guild(id).await?;
        print(format_args!("The canary is in {}.", excerpt(&guild.name, 100)))?;
        Ok(guild)
    }
}
