//! Which bot each of an agent's accounts is. A token tells its account's number, but a bot on
//! Telegram is named by its username, and its number is known only once it has been heard.

use std::sync::Arc;

use crate::core::{BotSettings, UserId};
use crate::platform::Platform;

/// `accounts` are all of the agent's on `platform`, each with its name and the number in its token.
/// Returns the id by which the core knows each one's bot. An account that nobody watches keeps its number.
pub(super) fn tell(
    accounts: &[(&str, Option<UserId>)],
    platform: Platform,
    bots: &[Arc<BotSettings>],
) -> Vec<Option<UserId>> {
    let bots = || bots.iter().filter(|bot| platform.has(bot));
    let has_its_token = |bot: &BotSettings, number| bot.account.is_some() && bot.account == number;
    let is_untold = |bot: &&Arc<BotSettings>| accounts.iter().all(|it| !has_its_token(bot, it.1));
    let bot_of = |&(name, number): &(&str, Option<UserId>)| {
        if let Some(bot) = bots().find(|bot| has_its_token(bot, number)) {
            return Some(bot.user);
        }
        let mut possible =
            bots().filter(is_untold).filter(|bot| bot.account.is_none() || number.is_none());
        let is_the_only =
            |bot: &BotSettings| accounts.len() == 1 && bots().all(|other| other.user == bot.user);
        let found = possible.find(|bot| bot.name.as_str() == name || is_the_only(bot));
        found.map(|bot| bot.user).or(number)
    };
    accounts.iter().map(bot_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::far::bot::on_telegram;

    #[test]
    fn a_bot_is_known_by_its_number_else_as_the_only_one_else_by_its_name_and_is_never_guessed() {
        let told = |accounts: &[(&str, Option<u64>)], bots: &[Arc<BotSettings>]| {
            let accounts = Vec::from_iter(accounts.iter().map(|it| (it.0, it.1.map(UserId))));
            let ids = tell(&accounts, Platform::Telegram, bots).into_iter();
            Vec::from_iter(ids.map(|it| it.map_or(0, |id| id.0)))
        };
        let [unheard, heard] = [None, Some(2)].map(|number| [on_telegram("ceo", 100, number)]);
        assert_eq!(told(&[("ceo", Some(1)), ("b", Some(2))], &heard), [1, 100]);
        assert_eq!(told(&[("a", Some(1))], &unheard), [100]);
        assert_eq!(told(&[("a", None)], &heard), [100]);
        assert_eq!(told(&[("a", Some(1))], &heard), [1]);
        assert_eq!(told(&[("a", Some(1)), ("ceo", Some(2))], &unheard), [1, 100]);
        assert_eq!(told(&[("a", Some(1)), ("b", None)], &unheard), [1, 0]);
    }
}
