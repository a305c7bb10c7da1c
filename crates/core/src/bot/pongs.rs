//! Tells a bot's reply to a ping from whatever else it writes in its probe channel. Such a reply is
//! erased, so a message that may be anything else is left alone.

use crate::base::{MessageRef, Shape, UserId, push_bounded};
use crate::edge::Message;

/// A bot may answer one ping with a few messages.
const MOST_SHAPES: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Pongs {
    /// The shapes that have followed two pings in a row, and have not come between them.
    known: Vec<Shape>,
    /// What has followed the latest ping, and the one before, without naming the canary.
    latest: Vec<(Shape, MessageRef)>,
    earlier: Vec<(Shape, MessageRef)>,
    /// Whether it has answered in a way that leaves no doubt. Other messages then answer nothing.
    pub has_a_way: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Reply {
    No,
    /// It counts as an answer, but stays in the channel.
    Perhaps,
    /// It is erased, along with this earlier one.
    Surely(Option<MessageRef>),
}

/// When a message has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Moment {
    /// Just after a ping, while no probe was open.
    Timely,
    /// While a ping was owed an answer, but another message may have been due as well.
    Owed,
    Unasked,
}

impl Pongs {
    /// A repeat follows its ping with no quiet between them, so the two show nothing by comparison.
    pub fn begin_ping(&mut self, is_repeat: bool) {
        self.earlier = std::mem::take(&mut self.latest);
        if is_repeat {
            self.earlier.clear();
        }
    }

    pub fn read(&mut self, message: &Message, moment: Moment, canary: Option<UserId>) -> Reply {
        let shape = Shape::of(message.text.unmasked());
        if message.mentions.iter().any(|user| Some(*user) != canary) {
            return Reply::No;
        }
        if self.known.contains(&shape) && moment != Moment::Unasked {
            return Reply::Surely(None);
        }
        if moment != Moment::Timely {
            self.known.retain(|it| *it != shape);
            self.latest.retain(|(it, _)| *it != shape);
            self.earlier.retain(|(it, _)| *it != shape);
            return Reply::No;
        }
        let earlier = self.earlier.iter().find(|(it, _)| *it == shape).map(|(_, place)| *place);
        if earlier.is_some() || !message.mentions.is_empty() {
            self.has_a_way = true;
            push_bounded(&mut self.known, shape, MOST_SHAPES);
            return Reply::Surely(earlier);
        }
        push_bounded(&mut self.latest, (shape, message.place()), MOST_SHAPES);
        if self.has_a_way { Reply::No } else { Reply::Perhaps }
    }
}
