//! What Discord's ids mean. To the core an id is only a number, and it knows no servers or roles.

use botcanary_core::{ChannelId, MessageId, Time, platform_ids};

platform_ids!(
    /// A server.
    GuildId as u64,
    RoleId as u64
);

/// The start of 2015, in milliseconds. The upper 42 bits of an id count from it.
const EPOCH: i64 = 1_420_070_400_000;

/// What can be read from the id of a message.
pub trait Snowflake {
    /// When Discord created the message, by Discord's clock.
    fn created(self) -> Time;

    /// The lowest id that Discord could give out at `time`.
    fn first_at(time: Time) -> Self;

    /// A thread that is started from a message takes that message's id.
    fn thread(self) -> ChannelId;
}

impl Snowflake for MessageId {
    fn created(self) -> Time {
        Time::from_millis((self.0 >> 22).cast_signed() + EPOCH)
    }

    fn first_at(time: Time) -> Self {
        Self((time.millis() - EPOCH).max(0).cast_unsigned() << 22)
    }

    fn thread(self) -> ChannelId {
        ChannelId(self.0)
    }
}

/// The message from which `channel` was started, if it is such a thread. No message has the id of
/// any other channel, so the answer is harmless for those.
pub fn start_of(channel: ChannelId) -> MessageId {
    MessageId(channel.0)
}
