//! What a bot needs beyond seeing a channel and writing there. That depends on the kind of channel,
//! and on the bot's manner of answering, which the channel's history shows.

use super::model::Channel;
use super::permissions::Permissions;
use super::rest::PAGE;
use super::{Error, Rest};
use crate::core::UserId;

const TO_REPLY: Permissions = Permissions::READ_MESSAGE_HISTORY;
const TO_THREAD: Permissions =
    Permissions::CREATE_PUBLIC_THREADS.union(Permissions::SEND_MESSAGES_IN_THREADS);
const MOST_PAGES: usize = 3;

/// Whether `channel` is a private thread that `user` cannot enter.
pub(crate) async fn is_shut_out(
    rest: &Rest,
    channel: &Channel,
    (user, granted): (UserId, Permissions),
) -> Result<bool, Error> {
    let needs_adding =
        channel.is_private_thread() && !granted.contains(Permissions::MANAGE_THREADS);
    Ok(needs_adding && !rest.is_in_thread(channel.id, user).await?)
}

/// What some bots need to answer in `channel`, and is not `granted`.
pub(crate) fn withheld(channel: &Channel, granted: Permissions) -> Permissions {
    (if channel.is_text() { TO_REPLY | TO_THREAD } else { TO_REPLY }) - granted
}

/// The part of what is [`withheld`] that `bot` may need. With nothing withheld, it costs no request.
pub(crate) async fn missed(
    rest: &Rest,
    channel: &Channel,
    (bot, granted): (UserId, Permissions),
) -> Result<Permissions, Error> {
    let withheld = withheld(channel, granted);
    if withheld.is_empty() {
        return Ok(withheld);
    }
    // Its last answer may be out of reach, and then any manner is possible.
    let (mut used, mut if_unseen, mut before) = (None, withheld, None);
    for _ in 0..MOST_PAGES {
        let page = rest.earlier(channel.id, before).await?;
        for message in &page {
            if message.thread.as_ref().is_some_and(|thread| thread.owner_id == Some(bot)) {
                *used.get_or_insert(Permissions::empty()) |= TO_THREAD;
            }
            if message.speaker() == Some(bot) {
                let took = if message.is_reply() { TO_REPLY } else { Permissions::empty() };
                *used.get_or_insert(Permissions::empty()) |= took;
            }
        }
        if page.len() < PAGE {
            // It has never answered here, which a bot that replies could not have done.
            if_unseen = TO_REPLY;
            break;
        }
        before = page.iter().map(|message| message.id).min();
    }
    Ok(withheld & used.unwrap_or(if_unseen))
}
