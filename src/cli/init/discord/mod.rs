//! The steps on Discord: the account, the server, the bots and the channels.

mod account;
mod channels;

use std::path::PathBuf;

use miette::{Result, miette};
use snowflake::GuildId;
use url::Url;

use self::account::Account;
use self::channels::{Channels, Known, Server};
use super::Steps;
use super::bots::{self, Candidate, Plan, Wishes};
use super::dialogue::{self, Dialogue};
use super::home::Home;
use crate::config::{Config, Discord};
use crate::core::UserId;
use crate::discord::model::Guild;
use crate::discord::{self, IdentifyError, Identity, Rest};
use crate::setup::fleet::Survey;
use crate::setup::init::{Answers, DISCORD};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Discord")]
pub(super) struct Flags {
    /// Read the token from this file [default: DISCORD_TOKEN, the stored one, or ask]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The server, by name or id, if the canary is in several
    #[arg(long)]
    server: Option<String>,
    #[command(flatten)]
    channels: channels::Flags,
    /// Discord's API, or a stand-in for it [default: the config's, else Discord's own]
    #[arg(long, value_name = "URL", value_parser = Discord::parse_api_url)]
    api_url: Option<Url>,
}

impl Flags {
    pub fn are_given(&self) -> bool {
        let Self { token_file, server, channels, api_url } = self;
        token_file.is_some() || server.is_some() || channels.are_given() || api_url.is_some()
    }
}

pub(super) async fn set_up(
    (dialogue, steps): (&Dialogue, &mut Steps),
    home: &mut Home,
    flags: &Flags,
    wishes: &Wishes<'_>,
) -> Result<((Rest, Identity), Plan)> {
    let section = home.old.as_ref().and_then(|old| old.discord.clone());
    let api_url = match flags.api_url.as_ref().or(section.as_ref().map(|old| &old.api_url)) {
        Some(url) => url.clone(),
        None => Discord::parse_api_url(Discord::API_URL).map_err(|why| miette!("{why}"))?,
    };

    steps.begin("The canary's account")?;
    let at_hand = home.token_at_hand(&DISCORD, flags.token_file.as_deref())?;
    let account = account::log_in(dialogue, &api_url, at_hand).await?;
    // Discord shows a token once, so it is stored before anything else can go wrong.
    let token_file = home.store_token(dialogue, &DISCORD, &account.token)?;
    account.require_intent(dialogue).await?;

    steps.begin("Your server")?;
    let known = known(section.as_ref(), &account).await?;
    let guild = account.join(dialogue, flags.server.as_deref(), known.map(|it| it.0)).await?;
    let known = known.filter(|(server, _)| *server == guild.id).map(|(_, channels)| channels);

    steps.begin("Bots")?;
    if let Some(config) = &home.old {
        bots::set_examples_aside(dialogue, config)?;
        home.reload()?;
    }
    let old = home.old.as_ref();
    let survey = wishes.survey(account.canary, old).await;
    let candidates = candidates(&account, &guild, wishes, &survey).await;
    let plan = Plan::make(dialogue, wishes, (candidates, survey), old)?;

    steps.begin("Channels")?;
    let settled = known.zip(old).map(|(channels, old)| Known::of(channels, old));
    let server = Server::new(dialogue, &account, guild.id);
    let (channels, own) = server.choose(&flags.channels, settled, &plan.newcomers()).await?;
    let Channels { probes: channel, alerts } = channels;
    let is_same_api = section.is_some_and(|old| old.api_url == api_url);
    if known != Some(channels) || token_file.is_some() || !is_same_api {
        let (api_url, token_file) = (&api_url, token_file.as_deref());
        let answers =
            Answers { section: &DISCORD, channel, alerts, operators: &[], api_url, token_file };
        home.write(dialogue, &answers)?;
    }
    plan.write(dialogue, &Config::load(&home.path)?, channel, &own)?;

    let identity = discord::identify(&account.rest, channel).await?;
    Ok(((account.rest, identity), plan))
}

/// The server and the channels of an earlier run, if the canary can still see them.
async fn known(old: Option<&Discord>, account: &Account) -> Result<Option<(GuildId, Channels)>> {
    let Some(old) = old else { return Ok(None) };
    match discord::identify(&account.rest, old.channel).await {
        Ok(found) => Ok(Some((found.guild, Channels { probes: old.channel, alerts: old.alerts }))),
        Err(IdentifyError::Fatal(_)) => Ok(None),
        Err(passing) => Err(passing.into()),
    }
}

async fn candidates(
    Account { rest, canary, .. }: &Account,
    guild: &Guild,
    wishes: &Wishes<'_>,
    survey: &Survey,
) -> Vec<Candidate> {
    // A bot that was invited with no permissions has no role to be listed by.
    let mut names =
        Vec::from_iter(guild.roles.iter().filter_map(|it| Some((it.bot()?, it.name.clone()))));
    let typed = wishes.named().filter_map(|it| it.parse().ok().map(UserId));
    for id in typed.chain(survey.accounts(false)) {
        if names.iter().all(|(known, _)| *known != id)
            && let Ok(Some(member)) = rest.member(guild.id, id).await
            && let Some(user) = member.user.filter(|it| it.bot)
        {
            names.push((id, user.username));
        }
    }
    names.retain(|(bot, _)| bot != canary);
    names.into_iter().map(|(id, name)| Candidate::on_discord(id, name)).collect()
}
