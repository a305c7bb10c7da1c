//! The steps on Telegram: the account, the operator and the group, and the bots.

mod account;
mod chats;

use std::collections::BTreeMap;
use std::path::PathBuf;

use miette::{Result, miette};
use url::Url;

use self::account::Account;
use self::chats::Chats;
use super::Steps;
use super::bots::{Candidate, Plan, Wishes};
use super::dialogue::{self, Dialogue};
use super::home::Home;
use crate::config::{Config, Telegram};
use crate::core::ChannelId;
use crate::setup::fleet::Survey;
use crate::setup::init::{Answers, TELEGRAM};
use crate::setup::telegram::{admins, member};
use crate::telegram::{Api, Error, Identity};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Telegram")]
pub(super) struct Flags {
    /// Read the token from this file [default: TELEGRAM_TOKEN, the stored one, or ask]
    #[arg(long, value_name = "FILE")]
    telegram_token_file: Option<PathBuf>,
    /// The probe group, by id [default: the one that the operator adds the canary to]
    #[arg(long, value_name = "ID", allow_negative_numbers = true, value_parser = group_id)]
    chat: Option<i64>,
    /// The chat for the board and the pages, by id [default: the operator's private chat]
    #[arg(long, value_name = "ID", allow_negative_numbers = true, value_parser = chat_id)]
    alerts_chat: Option<i64>,
    /// A person who is paged and may act, by id; may be repeated [default: whoever opens the link
    /// that is printed, or with --chat the group's owner]
    #[arg(long = "operator", value_name = "ID", value_parser = person_id)]
    operators: Vec<u64>,
    /// Telegram's Bot API, or a stand-in for it [default: the config's, else Telegram's own]
    #[arg(long, value_name = "URL", value_parser = Telegram::parse_api_url)]
    telegram_api_url: Option<Url>,
}

fn chat_id(text: &str) -> Result<i64, &'static str> {
    let id = text.parse().ok().filter(|id: &i64| (1..1 << 52).contains(&id.unsigned_abs()));
    id.ok_or("write an id, as in -1001234567890 for a group or 501 for a person")
}

fn group_id(text: &str) -> Result<i64, &'static str> {
    let id = chat_id(text).ok().filter(|id| *id < 0);
    id.ok_or("a group's id is a number with a minus before it, as in -1001234567890")
}

fn person_id(text: &str) -> Result<u64, &'static str> {
    let id = chat_id(text).ok().and_then(|id| id.try_into().ok());
    id.ok_or("a person's id is a number without a minus, as in 501")
}

impl Flags {
    pub fn are_given(&self) -> bool {
        self.telegram_token_file.is_some()
            || self.chat.or(self.alerts_chat).is_some()
            || !self.operators.is_empty()
            || self.telegram_api_url.is_some()
    }
}

pub(super) async fn set_up(
    (dialogue, steps): (&Dialogue, &mut Steps),
    home: &Home,
    flags: &Flags,
    wishes: &Wishes<'_>,
) -> Result<((Api, Identity), Plan)> {
    let old = home.old.as_ref();
    let section = old.and_then(|old| old.telegram.as_ref());
    let api_url = &match flags.telegram_api_url.as_ref().or(section.map(|old| &old.api_url)) {
        Some(url) => url.clone(),
        None => Telegram::parse_api_url(Telegram::API_URL).map_err(|why| miette!("{why}"))?,
    };

    steps.begin("The canary's account on Telegram")?;
    let at_hand = home.token_at_hand(&TELEGRAM, flags.telegram_token_file.as_deref())?;
    let account = Account::log_in(dialogue, api_url, at_hand, old).await?;
    account.require_own(dialogue, wishes, old).await?;
    let token_file = home.store_token(dialogue, &TELEGRAM, &account.token)?;

    steps.begin("You, and the probe group")?;
    let chats = Chats::choose(dialogue, &account, flags, section).await?;
    let Chats { probes: channel, alerts, operators } = &chats;
    let is_same = |old: &Telegram| Chats::of(old) == chats && old.api_url == *api_url;
    if token_file.is_some() || !section.is_some_and(is_same) {
        let (channel, alerts, token_file) = (*channel, *alerts, token_file.as_deref());
        let answers =
            Answers { section: &TELEGRAM, channel, alerts, operators, api_url, token_file };
        home.write(dialogue, &answers)?;
    }

    steps.begin("Bots on Telegram")?;
    let config = Config::load(&home.path)?;
    let survey = wishes.survey(account.me.id, Some(&config)).await;
    let candidates = candidates(&account, *channel, &survey).await?;
    let plan = Plan::make(dialogue, wishes, (candidates, survey), Some(&config))?;
    plan.write(dialogue, &config, *channel, &BTreeMap::new())?;
    Ok(((account.api, account.me), plan))
}

/// Telegram lists no group's members. These are its admins, those that were seen to join or to
/// speak, and those whose tokens are on this machine.
async fn candidates(
    account: &Account,
    group: ChannelId,
    survey: &Survey,
) -> Result<Vec<Candidate>, Error> {
    let (api, seen) = (&account.api, account.peek().await?);
    let seen = seen.iter().filter(|it| api.current(it.chat.id()) == group);
    let admins = admins(api, group).await?;
    let users = seen.flat_map(|it| it.accounts()).chain(admins.iter().map(|it| &it.user));
    let mut numbers = Vec::from_iter(users.filter(|it| it.as_bot().is_some()).map(|it| it.id));
    numbers.extend(survey.accounts(true));
    numbers.sort();
    numbers.dedup();
    let mut candidates = Vec::new();
    for number in numbers.into_iter().filter(|it| *it != account.me.id) {
        let username = member(api, group, number).await?.and_then(|it| it.user.as_bot());
        candidates.extend(username.map(|it| Candidate::on_telegram(&it, Some(number))));
    }
    Ok(candidates)
}
