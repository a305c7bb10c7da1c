//! Which of a gateway's Discord accounts is the bot, and what that account inherits.

use miette::{Result, bail};
use serde_json::Value;

use crate::admit::Guest;
use crate::admit::gateway::document::at;
use crate::core::UserId;
use crate::core::words::list;
use crate::evidence::openclaw::references::References;
use crate::evidence::openclaw::rules::entries;
use crate::secret::token_owners;

pub(super) const DISCORD: [&str; 2] = ["channels", "discord"];
/// The account that the top level's token makes.
const DEFAULT: &str = "default";

pub(super) struct Account {
    pub name: String,
    /// Whether the config has no `accounts`, so that the top level is this account's alone.
    is_top: bool,
}

impl Account {
    /// Where a setting holds for this account and no other.
    pub fn place(&self) -> Vec<&str> {
        if self.is_top {
            DISCORD.to_vec()
        } else {
            [&DISCORD[..], &["accounts", &self.name]].concat()
        }
    }

    pub fn own<'a>(&self, config: &'a Value) -> &'a Value {
        at(config, &self.place()).unwrap_or(&Value::Null)
    }

    pub fn hears_bots(&self, config: &Value) -> bool {
        let (_, allow_bots) = self.setting(config, "allowBots");
        *allow_bots == true || *allow_bots == "mentions"
    }

    /// Where `key` is in force from, and its value. An account's own replaces the top level's whole.
    pub fn setting<'a>(&'a self, config: &'a Value, key: &'a str) -> (Vec<&'a str>, &'a Value) {
        let mut place =
            if self.own(config)[key].is_null() { DISCORD.to_vec() } else { self.place() };
        place.push(key);
        let value = at(config, &place).unwrap_or(&Value::Null);
        (place, value)
    }
}

pub(super) fn find(config: &Value, references: &References, guest: &Guest) -> Result<Account> {
    let all = all(&config["channels"]["discord"], references);
    let is_top = entries(&config["channels"]["discord"]["accounts"]).next().is_none();
    let with = |user| all.iter().filter(move |it| it.1 == user).map(|it| it.0).collect::<Vec<_>>();
    let names = list(all.iter().map(|it| it.0.escape_debug()), 10);
    let name = match (&guest.bot, &all[..]) {
        (_, []) => {
            bail!(help = "Enable the bot's account.", "each of its Discord accounts is disabled")
        }
        (None, [(only, _)]) => *only,
        (None, _) if all.iter().any(|it| it.0 == DEFAULT) => DEFAULT,
        (None, _) => bail!(
            help = "Name the bot: `botcanary admit openclaw NAME`.",
            "it has several accounts: {names}"
        ),
        (Some(bot), _) => match (&with(Some(bot.user))[..], &with(None)[..]) {
            ([only], _) | ([], [only]) => *only,
            ([], []) => bail!(
                help = "Check `bot` in its file, and OPENCLAW_CONFIG_PATH.",
                "none of its accounts ({names}) has the token of {}",
                bot.name
            ),
            ([], candidates) | (candidates, _) => {
                let Some(name) = candidates.iter().find(|it| **it == bot.name.as_str()) else {
                    bail!(
                        help = "Give the bot's file the name of its account.",
                        "the tokens do not tell which of its accounts ({names}) is {}",
                        bot.name
                    );
                };
                *name
            }
        },
    };
    Ok(Account { name: name.to_owned(), is_top })
}

/// Each enabled account, and the bot whose token it has, if that can be read.
fn all<'a>(discord: &'a Value, references: &References) -> Vec<(&'a str, Option<UserId>)> {
    let usual = references.variables.get("DISCORD_BOT_TOKEN");
    let mut accounts: Vec<_> = entries(&discord["accounts"]).collect();
    let has_default = accounts.is_empty() || !discord["token"].is_null() || usual.is_some();
    if has_default && accounts.iter().all(|it| it.0 != DEFAULT) {
        accounts.insert(0, (DEFAULT, &Value::Null));
    }
    accounts.retain(|(_, own)| own["enabled"] != false);
    let with_bot = |(name, own): (&'a str, &Value)| {
        let token = match own.get("token").or(discord.get("token")) {
            Some(written) => references.secret(written),
            None if name == DEFAULT => usual.cloned(),
            None => None,
        };
        (name, token_owners(&token.unwrap_or_default()).first().copied())
    };
    accounts.into_iter().map(with_bot).collect()
}
