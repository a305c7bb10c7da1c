//! Who the canary is, and which server is its home: that of `discord.channel`.

use snowflake::GuildId;

use super::{Error, Fatal, Rest};
use crate::core::{ChannelId, UserId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identity {
    pub canary: UserId,
    pub application: u64,
    pub guild: GuildId,
    /// The server's owner.
    pub owner: UserId,
}

impl Identity {
    /// The same, with the server of `channel` and its owner. It stays as it is if Discord will not say.
    pub async fn at(self, rest: &Rest, channel: ChannelId) -> Self {
        let elsewhere = async {
            let guild = rest.server_of(channel).await.ok().filter(|it| *it != self.guild)?;
            Some(Self { guild, owner: rest.guild(guild).await.ok()?.owner_id?, ..self })
        };
        elsewhere.await.unwrap_or(self)
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error, miette::Diagnostic)]
pub enum IdentifyError {
    #[error(transparent)]
    Fatal(Fatal),
    /// Worth another try.
    #[error(transparent)]
    Passing(Error),
}

impl From<Error> for IdentifyError {
    fn from(error: Error) -> Self {
        Fatal::from_rest(&error).map_or(Self::Passing(error), Self::Fatal)
    }
}

/// Checks the token, and finds the server from the probe channel.
pub async fn identify(rest: &Rest, channel: ChannelId) -> Result<Identity, IdentifyError> {
    let canary = rest.me().await?.id;
    let guild = match rest.channel(channel).await {
        Ok(found) => found.guild_id.ok_or(IdentifyError::Fatal(Fatal::NotInServer(channel)))?,
        Err(error) if !error.is_passing() && matches!(error.status(), Some(403 | 404)) => {
            return Err(IdentifyError::Fatal(Fatal::Channel(channel)));
        }
        Err(error) => return Err(error.into()),
    };
    let owner = rest.guild(guild).await?.owner_id;
    let owner = owner.ok_or_else(|| Error::Unreadable("the server has no owner".to_owned()))?;
    // Only commands need it, and for all but the oldest bots it is the bot's own id.
    let application = rest.application().await.map_or(canary, |application| application.id).0;
    Ok(Identity { canary, application, guild, owner })
}
