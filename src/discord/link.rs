//! Discord as the core sees it: what it can tell, and how its mentions and links are written.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use snowflake::GuildId;

use crate::core::{ChannelId, LinkSettings, LinkTells, MISSED, MessageRef, UserId};

/// The pattern of each address that [`fill_missed`] writes.
pub const MESSAGE_URL: &str = r"https://discord\.com/channels/[0-9]{1,20}/[0-9]{1,20}/[0-9]{1,20}";

/// The most characters in a message.
const LONGEST_MESSAGE: usize = 2_000;

pub static LINK: LazyLock<Arc<LinkSettings>> = LazyLock::new(|| {
    Arc::new(LinkSettings {
        name: "Discord".into(),
        tells: LinkTells { echo: true, history: true, typing: true },
        // Discord allows 50 requests a second, and about 5 messages in 5 seconds in one channel.
        apart: Duration::from_millis(25),
        apart_in_a_channel: Duration::from_millis(1_100),
        hidden_switch: None,
    })
});

pub(crate) fn mention_of(user: UserId) -> Arc<str> {
    format!("<@{user}>").into()
}

/// Puts as many links in the place of [`MISSED`] as fit, the newest by preference. A message whose
/// server is not known is left out.
pub fn fill_missed(
    text: &str,
    missed: &[MessageRef],
    server_of: impl Fn(ChannelId) -> Option<GuildId>,
) -> String {
    let url = |MessageRef { channel, message }: &MessageRef| {
        Some(format!("https://discord.com/channels/{}/{channel}/{message}", server_of(*channel)?))
    };
    let missed: Vec<_> = missed.iter().filter_map(url).collect();
    let links = |from: usize| missed[from..].join(" ");
    let mut texts = (0..missed.len()).map(|from| text.replace(MISSED, &links(from)));
    let fitting = texts.find(|text| text.chars().count() <= LONGEST_MESSAGE);
    fitting.unwrap_or_else(|| text.replace(MISSED, "none"))
}
