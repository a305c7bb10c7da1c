//! The first steps: a bot account with its token and its intent, and the invitation.

use std::io::Read;
use std::path::Path;

use miette::{IntoDiagnostic, Result, WrapErr, bail, miette};
use snowflake::GuildId;
use url::Url;

use super::dialogue::{Choice, Dialogue, numbered, pick};
use crate::cli::output::print;
use crate::cli::progress;
use crate::config::parse_token;
use crate::core::UserId;
use crate::core::words::excerpt;
use crate::discord::model::Guild;
use crate::discord::{Fatal, Rest};
use crate::secret::Secret;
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

pub(super) fn read_token(path: &Path) -> Result<Secret> {
    let mut text = String::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(4_096).read_to_string(&mut text));
    // What was given as the path may be the token itself, so it is not repeated.
    read.into_diagnostic().wrap_err("cannot read the token file")?;
    parse_token(text.trim_start_matches('\u{feff}')).map_err(|why| miette!("the token file: {why}"))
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
        let token = at_hand.take().map_or_else(|| ask_for_token(dialogue), Ok)?;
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

fn ask_for_token(dialogue: &Dialogue) -> Result<Secret> {
    if !dialogue.is_live {
        bail!(
            help = "set DISCORD_TOKEN, or give --token-file",
            "there is no token, and no terminal to ask in"
        );
    }
    loop {
        let typed = rpassword::prompt_password("Paste the token (it is not shown): ");
        match parse_token(&typed.into_diagnostic().wrap_err("cannot read the token")?) {
            Ok(token) => return Ok(token),
            Err(why) => print(format_args!("  {why}"))?,
        }
    }
}

impl Account {
    pub async fn require_intent(&self, dialogue: &Dialogue) -> Result<()> {
        if self.rest.application().await.is_ok_and(|it| it.reads_content() == Some(false)) {
            print(
                "To read answers it needs an intent: under Bot, switch on Message Content Intent.",
            )?;
            let is_on =
                async || Ok(self.rest.application().await?.reads_content().filter(|on| *on));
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
            let joined = async || Ok(Some(self.rest.guilds().await?).filter(|all| !all.is_empty()));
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
