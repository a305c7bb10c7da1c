//! Which of a gateway's accounts is the bot, and what that account inherits.

use miette::{Result, bail};
use serde_json::Value;

use crate::admit::Guest;
use crate::admit::gateway::document::at;
use crate::core::words::list;
use crate::evidence::openclaw::references::References;
use crate::evidence::openclaw::rules::entries;
use crate::evidence::openclaw::tokens::{self, DEFAULT};
use crate::platform::Platform;

pub(super) struct Account {
    pub platform: Platform,
    pub name: String,
    /// Whether the config has no `accounts`, so that the top level is this account's alone.
    is_top: bool,
}

impl Account {
    /// Where a setting holds for this account and no other.
    pub fn place(&self) -> Vec<&str> {
        if self.is_top { self.top() } else { [self.top(), vec!["accounts", &self.name]].concat() }
    }

    fn top(&self) -> Vec<&str> {
        vec!["channels", self.platform.key()]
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
        let mut place = if self.own(config)[key].is_null() { self.top() } else { self.place() };
        place.push(key);
        let value = at(config, &place).unwrap_or(&Value::Null);
        (place, value)
    }
}

pub(super) fn find(config: &Value, references: &References, guest: &Guest) -> Result<Account> {
    let platform = Platform::of(guest.channel);
    let top = &config["channels"][platform.key()];
    if platform == Platform::Telegram && !top.is_object() {
        bail!(help = "Set its Telegram channel up first.", "it has no channels.telegram");
    }
    let all = tokens::accounts(config, platform, references);
    let is_top = entries(&top["accounts"]).next().is_none();
    // A token on Telegram does not tell its bot's username, so there any account may be the one.
    let is_untold = guest.bot.as_ref().is_some_and(|bot| bot.account.is_none());
    let with =
        |user| Vec::from_iter(all.iter().filter(|it| is_untold || it.1 == user).map(|it| it.0));
    let names = list(all.iter().map(|it| it.0.escape_debug()), 10);
    let name = match (&guest.bot, &all[..]) {
        (_, []) => {
            bail!(help = "Enable the bot's account.", "each of its {platform} accounts is disabled")
        }
        (None, [(only, _)]) => *only,
        (None, _) if all.iter().any(|it| it.0 == DEFAULT) => DEFAULT,
        (None, _) => bail!(
            help = "Name the bot: `botcanary admit openclaw NAME`.",
            "it has several accounts: {names}"
        ),
        (Some(bot), _) => match (&with(bot.account)[..], &with(None)[..]) {
            ([only], _) | ([], [only]) => *only,
            ([], []) => bail!(
                help = "Check `bot` in its file, and OPENCLAW_CONFIG_PATH.",
                "none of its accounts ({names}) has the token of {}",
                bot.name
            ),
            ([], candidates) | (candidates, _) => {
                let Some(name) = candidates.iter().find(|it| **it == bot.name.as_str()) else {
                    bail!(
                        help = "Give the bot's file the name of its account. On Telegram, --bot with the \
                                number that its token begins with does too.",
                        "the tokens do not tell which of its accounts ({names}) is {}",
                        bot.name
                    );
                };
                *name
            }
        },
    };
    Ok(Account { platform, name: name.to_owned(), is_top })
}
