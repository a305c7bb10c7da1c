//! Links to messages and channels. A bot's are on its own platform, wherever they are shown.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use snowflake::GuildId;

use crate::core::words::list;
use crate::core::{ChannelId, MessageRef};
use crate::discord::Servers;
use crate::telegram;

/// Clones share what they know.
#[derive(Clone, Default)]
pub struct Atlas(Arc<OnceLock<(Servers, GuildId)>>);

/// Bots are met in groups there, whose ids are negative. None of Discord's is.
pub fn is_on_telegram(channel: ChannelId) -> bool {
    telegram::is_group(channel)
}

/// It is markup.
pub fn channel(id: ChannelId) -> String {
    if is_on_telegram(id) { format!("the Telegram group `{id}`") } else { format!("<#{id}>") }
}

impl Atlas {
    /// Until then, nothing in Discord has a link.
    pub fn learn(&self, servers: Servers, home: GuildId) {
        self.0.get_or_init(|| (servers, home));
    }

    /// Of a channel in Discord.
    pub fn channel_url(&self, channel: ChannelId) -> Option<String> {
        let (servers, home) = self.0.get()?;
        let server = servers.of(channel).unwrap_or(*home);
        Some(format!("https://discord.com/channels/{server}/{channel}"))
    }

    /// `None` if the message has no address, as in Telegram's basic groups.
    pub fn link(&self, label: impl Display, to: MessageRef) -> Option<String> {
        let url = match is_on_telegram(to.channel) {
            true => telegram::message_url(to)?,
            false => format!("{}/{}", self.channel_url(to.channel)?, to.message),
        };
        Some(format!("[{label}]({url})"))
    }

    /// Links to the first few messages, each named by its number. `None` if none has an address.
    pub fn links(&self, messages: &[MessageRef]) -> Option<String> {
        let links = messages.iter().zip(1..).filter_map(|(to, n)| self.link(format!("#{n}"), *to));
        Some(list(links, 8)).filter(|links| !links.is_empty())
    }
}
