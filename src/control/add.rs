//! `add`, for chat and the command line alike, and the recipe that a new bot may need.

use serde::{Deserialize, Serialize};

use super::Handle;
use crate::config::{self, Change, RecipeIds, slug};
use crate::core::words::excerpt;
use crate::core::{BotName, ChannelId, UserId};
use crate::discord::Identity;

/// A bot to watch without a file.
#[derive(Serialize, Deserialize)]
pub struct Newcomer {
    pub user: UserId,
    /// Without one, it is named after its account.
    pub name: Option<String>,
    pub preset: Option<String>,
    pub channel: Option<ChannelId>,
}

impl Handle {
    /// Returns its name. The error may hold words from outside.
    pub async fn add(&self, by: String, newcomer: Newcomer) -> Result<BotName, String> {
        let Newcomer { user, name, preset, channel } = newcomer;
        let (rest, server) = self
            .discord()
            .await
            .ok_or("The canary has not reached Discord yet. Try again soon.")?;
        if user == server.canary {
            return Err("That is the canary itself, which cannot answer its own probes.".to_owned());
        }
        let guild = match channel {
            Some(channel) => rest
                .server_of(channel)
                .await
                .map_err(|error| format!("The canary cannot see the channel {channel}: {error}"))?,
            None => server.guild,
        };
        let member = rest.member(guild, user).await;
        let member =
            member.map_err(|error| format!("Discord would not say who that is: {error}"))?;
        let account = member.and_then(|it| it.user).ok_or("That account is not in this server.")?;
        if !account.bot {
            let name = excerpt(&account.username, 32);
            return Err(format!("{name} is a person, and only bots are watched."));
        }
        let name =
            name.or_else(|| slug(&account.username)).unwrap_or_else(|| format!("bot-{user}"));
        let name = BotName::from(name.as_str());
        self.change(by, Change::Add { name: name.clone(), user, preset, channel }).await?;
        Ok(name)
    }

    /// How to make the bot hear the canary, with the real ids. It is Markdown.
    pub async fn recipe(&self, name: BotName) -> Option<String> {
        let bot = self.settings(name).await?;
        if crate::telegram::is_on(&bot) {
            let canary = self.config().telegram_canary?;
            return Some(config::telegram_recipe(&bot.preset, canary, bot.channel));
        }
        let (rest, home) = self.discord().await?;
        let Identity { guild, canary, owner, .. } = home.at(&rest, bot.channel).await;
        let ids = RecipeIds { guild, channel: bot.channel, canary, bot: bot.user, owner };
        Some(config::recipe(&bot.preset, &ids))
    }
}
