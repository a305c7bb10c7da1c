//! Looks in a channel's history for what one bot has posted there.

use snowflake::Snowflake;

use super::permissions::{self, TO_SEARCH};
use super::rest::PAGE;
use super::{Error, Rest, manner};
use crate::clock;
use crate::core::words::excerpt;
use crate::core::{Message, MessageId, Search};

const MOST_PAGES: usize = 20;

#[derive(Debug, thiserror::Error)]
enum Doubt {
    #[error("the channel's history could not be read: {0}")]
    Rest(#[from] Error),
    #[error("the canary lacks {lacks} in #{channel}")]
    Forbidden { lacks: String, channel: String },
    #[error("the canary has not been added to the private thread #{0}")]
    ShutOut(String),
    #[error("more than {} messages have come since, too many to search", MOST_PAGES * PAGE)]
    Flood,
}

/// Carries out [`Action::Search`](crate::core::Action::Search).
pub async fn search(rest: &Rest, order: &Search) -> Result<Vec<Message>, String> {
    find(rest, order).await.map_err(|doubt| doubt.to_string())
}

async fn find(rest: &Rest, order: &Search) -> Result<Vec<Message>, Doubt> {
    // Without Read Message History, Discord answers with an empty list.
    let (canary, channel) = (rest.me().await?.id, rest.channel(order.channel).await?);
    let guild = rest.server_of(channel.id).await?;
    let member = rest.member(guild, canary).await?.unwrap_or_default();
    let guild = rest.guild(guild).await?;
    let granted = permissions::granted(&guild, &channel, (canary, &member), clock::wall());
    let (lacks, name) =
        (permissions::needed(TO_SEARCH, &channel) - granted, excerpt(&channel.name, 100));
    if !lacks.is_empty() {
        return Err(Doubt::Forbidden { lacks: permissions::names(lacks, &channel), channel: name });
    } else if manner::is_shut_out(rest, &channel, (canary, granted)).await? {
        return Err(Doubt::ShutOut(name));
    }

    let (mut found, mut after) = (Vec::new(), MessageId::first_at(order.since));
    for _ in 0..MOST_PAGES {
        let page = rest.history(channel.id, after, false).await?;
        let is_last = page.len() < PAGE;
        after = page.iter().map(|message| message.id).fold(after, MessageId::max);
        let own = page.into_iter().filter(|message| message.speaker() == Some(order.bot));
        found.extend(own.filter_map(|message| message.into_speech(channel.thread_of(), |_| None)));
        if is_last {
            return Ok(found);
        }
    }
    if found.is_empty() { Err(Doubt::Flood) } else { Ok(found) }
}
