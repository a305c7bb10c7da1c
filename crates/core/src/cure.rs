//! The cures that are smaller than a restart.

use crate::words::worded;
use crate::{BotName, ChannelId, ServiceName, UserId};

worded! {
    Cure {
        /// The command `first` of `[restart]`.
        First = "first",
        /// One account's link to Discord.
        Reconnect = "reconnect",
        /// The turn in one conversation.
        Abort = "abort",
        /// One conversation's context.
        Compact = "compact",
        /// Only ever at a person's word, since it discards the old one.
        NewConversation = "new_conversation",
        /// The gateway's own restart, which waits for the turns under way. The order is done once
        /// the gateway has taken it.
        Drain = "drain",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CureOrder {
    pub cure: Cure,
    pub service: ServiceName,
    pub name: BotName,
    pub bot: UserId,
    /// The conversation: the probe channel's, or a work channel's.
    pub channel: ChannelId,
}
