//! What the canary can reply to. A bot hears another's reply, but not its mention, so each probe is
//! a reply to one of the bot's own messages: its anchor.

use serde::{Deserialize, Serialize};

use crate::core::{ChannelId, MessageId, UserId};

/// More than one, since bots and people delete messages.
const MOST_KEPT: usize = 3;

/// Kept in the store. It holds ids alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Anchors {
    seats: Vec<Seat>,
}

/// A bot in a group in which it has been heard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Seat {
    bot: UserId,
    group: ChannelId,
    /// The newest last.
    messages: Vec<MessageId>,
    /// Whether it has ever replied to a probe in the form of a command. Whatever else it writes
    /// just then may be chance.
    pub takes_commands: bool,
}

impl Anchors {
    pub(super) fn seat(&mut self, bot: UserId, group: ChannelId) -> Option<&mut Seat> {
        self.seats.iter_mut().find(|it| (it.bot, it.group) == (bot, group))
    }

    pub(super) fn latest(&mut self, bot: UserId, group: ChannelId) -> Option<MessageId> {
        self.seat(bot, group)?.messages.last().copied()
    }

    pub(super) fn add(&mut self, bot: UserId, group: ChannelId, message: MessageId) {
        let Some(Seat { messages, .. }) = self.seat(bot, group) else {
            let messages = vec![message];
            return self.seats.push(Seat { bot, group, messages, takes_commands: false });
        };
        if !messages.contains(&message) {
            messages.push(message);
            messages.drain(..messages.len().saturating_sub(MOST_KEPT));
        }
    }

    /// Returns whether it was one.
    pub(super) fn forget(&mut self, group: ChannelId, message: MessageId) -> bool {
        let has_it = |seat: &&mut Seat| seat.group == group && seat.messages.contains(&message);
        let seat = self.seats.iter_mut().find(has_it);
        seat.map(|seat| seat.messages.retain(|it| *it != message)).is_some()
    }

    /// A group that becomes a supergroup numbers its messages anew.
    pub(super) fn migrate(&mut self, old: ChannelId, new: ChannelId) {
        for bot in Vec::from_iter(self.seats.iter().map(|it| it.bot)) {
            if self.seat(bot, new).is_none()
                && let Some(seat) = self.seat(bot, old)
            {
                (seat.group, seat.messages) = (new, Vec::new());
            }
        }
    }
}
