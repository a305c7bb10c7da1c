//! Telegram as the core sees it: what it can tell, and how its ids and links are written.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::core::{BotSettings, ChannelId, LinkSettings, LinkTells, MISSED, MessageRef, UserId};

/// The pattern of each address that [`fill_missed`] writes.
pub const MESSAGE_URL: &str = r"https://t\.me/c/[0-9]{1,20}/[0-9]{1,20}";

/// The most characters in a message, less room for a command before them.
const LONGEST_MESSAGE: usize = 4_000;
/// A supergroup's id is this, less the number in its links.
const SUPERGROUPS: i64 = -1_000_000_000_000;

pub static LINK: LazyLock<Arc<LinkSettings>> = LazyLock::new(|| {
    Arc::new(LinkSettings {
        name: "Telegram".into(),
        tells: LinkTells { echo: false, history: false, typing: false },
        // Telegram allows 30 messages a second, and 20 a minute in one group.
        apart: Duration::from_millis(40),
        apart_in_a_channel: Duration::from_millis(3_100),
        hidden_switch: Some(
            "See in @BotFather that the canary's Bot-to-Bot Communication Mode is still on.",
        ),
    })
});

pub fn is_on(bot: &BotSettings) -> bool {
    bot.link.name == LINK.name
}

/// A bot's id in the core. No call tells the number behind a bot's username, so the id is made from
/// the name. It lies above all of Telegram's own numbers, which have 52 bits at most.
pub fn user(username: &str) -> UserId {
    let hash = Sha256::digest(username.trim_start_matches('@').to_ascii_lowercase());
    let bits = hash.iter().take(8).fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    UserId(bits >> 2 | 1 << 62)
}

pub const fn chat(number: i64) -> ChannelId {
    ChannelId(number.cast_unsigned())
}

pub const fn number(chat: ChannelId) -> i64 {
    chat.0.cast_signed()
}

/// Only Telegram's groups have ids below zero.
pub const fn is_group(chat: ChannelId) -> bool {
    number(chat) < 0
}

/// Only a supergroup's messages have an address.
pub fn message_url(place: MessageRef) -> Option<String> {
    let group = SUPERGROUPS.checked_sub(number(place.channel)).filter(|group| *group > 0)?;
    Some(format!("https://t.me/c/{group}/{}", place.message))
}

/// Puts as many links in the place of [`MISSED`] as fit, the newest by preference.
pub fn fill_missed(text: &str, missed: &[MessageRef]) -> String {
    let urls = Vec::from_iter(missed.iter().copied().filter_map(message_url));
    let mut texts = (0..urls.len()).map(|from| text.replace(MISSED, &urls[from..].join(" ")));
    let fitting = texts.find(|text| text.encode_utf16().count() <= LONGEST_MESSAGE);
    fitting.unwrap_or_else(|| text.replace(MISSED, "none"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::MessageId;

    /// Stores file a bot's state under this id, so it may never change.
    #[test]
    fn a_username_has_one_id_however_it_is_written() {
        assert_eq!(user("@CEO_bot"), UserId(5_006_047_197_776_280_231));
        assert_eq!(user("ceo_bot"), UserId(5_006_047_197_776_280_231));
    }

    #[test]
    fn only_the_messages_of_supergroups_are_linked() {
        let at = |group| MessageRef { channel: chat(group), message: MessageId(7) };
        let missed = [at(-1_001_234_567_890), at(-4_000_000_000), at(i64::MAX)];
        assert_eq!(fill_missed("See {missed}", &missed), "See https://t.me/c/1234567890/7");
        assert_eq!(fill_missed("See {missed}", &missed[1..]), "See none");
    }
}
