//! Everything that the core can ask for.

use super::alert::Alert;
use super::command::Reply;
use super::cure::{CureOrder, CureRecord};
use super::duty::Search;
use super::ping::PingOrder;
use super::record::{Record, RestartRecord};
use crate::base::{
    BotName, ChannelId, LinkName, MessageId, MessageRef, ProbeId, RequestId, ServiceName, UserId,
};

/// Each action that has a result must get exactly one, within a deadline: a failure is a result too.
#[derive(Clone, Debug)]
pub enum Action {
    /// Post a probe, and send [`Event::Posted`](super::Event::Posted).
    Post {
        probe: ProbeId,
        mention: Mention,
    },
    /// Send a ping, and then [`Event::Pinged`](super::Event::Pinged). It gives way to all else under
    /// the rate limits, and fails rather than wait for long.
    Ping(PingOrder),
    /// Delete a ping, or a bot's reply to one. It has no result.
    Erase {
        link: LinkName,
        message: MessageRef,
        /// Whether the canary wrote it. Another's message takes a right that the canary may lack.
        is_ours: bool,
    },
    /// Post `after_restart`, with links to `missed` in place of `{missed}`. It has no result.
    Say {
        mention: Mention,
        missed: Vec<MessageRef>,
    },
    /// Reply to a person's `message` with `text`, so that it pings that person alone. It has no result.
    TellLost {
        link: LinkName,
        message: MessageRef,
        text: String,
    },
    /// Find out whether a miss is sure, and send [`Event::Audited`](super::Event::Audited). That is an
    /// error if `bot` may not have heard the probe, or the canary its answer. Otherwise, if the link
    /// has a history, it is `message` itself and what came after it, in the channel and its thread.
    Audit {
        probe: ProbeId,
        link: LinkName,
        bot: UserId,
        channel: ChannelId,
        message: MessageId,
    },
    /// Send [`Event::Searched`](super::Event::Searched), with an error if the history may be hidden.
    /// It is asked only of a link that has one.
    Search(Search),
    /// Ask the supervisor, look inside the service, and send [`Event::Inspected`](super::Event::Inspected).
    Inspect {
        service: ServiceName,
    },
    /// Once all that was saved in this step is safely on disk, run `fresh` if the record says so,
    /// then the restarter, and send [`Event::Restarted`](super::Event::Restarted).
    Restart(RestartRecord),
    /// Once all that was saved in this step is safely on disk, carry it out, and send
    /// [`Event::Cured`](super::Event::Cured).
    Cure(CureOrder),
    /// Empty a conversation that holds only probes, or end a probe's turn. It has no result.
    Tidy(CureOrder),
    /// A cure has its verdict, which is to be logged and counted. It comes once for each.
    Judged {
        bot: BotName,
        cure: CureRecord,
    },
    /// Write this to the store. The records of one step are written together or not at all.
    Save(Record),
    Alert(Alert),
    /// A page that was raised earlier stands otherwise now. If it `pings`, it is to be sent again.
    Page {
        alert: Alert,
        pings: bool,
    },
    Reply {
        request: RequestId,
        reply: Reply,
    },
}

/// A message that pings one bot and nobody else.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub name: BotName,
    pub link: LinkName,
    pub bot: UserId,
    pub channel: ChannelId,
    /// The whole content, the mention included.
    pub text: String,
    /// Makes a retry safe, and tells our messages from those of another canary with our token.
    pub nonce: String,
}

/// What stands for the links to missed mentions, in `after_restart`.
pub const MISSED: &str = "{missed}";
