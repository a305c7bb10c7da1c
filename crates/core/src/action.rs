//! Everything that the core can ask for.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Alert, BotName, ChannelId, CureOrder, CureRecord, GuildId, Hold, MessageId, MessageRef,
    ProbeId, ProbeRecord, Record, RequestId, RestartRecord, ServiceName, Time, UserId,
};

/// Each action that has a result must get exactly one, within a deadline: a failure is a result too.
#[derive(Clone, Debug)]
pub enum Action {
    /// Post a probe, and send [`Event::Posted`](super::Event::Posted).
    Post {
        probe: ProbeId,
        mention: Mention,
    },
    /// Post `after_restart`, with links to `missed` in place of `{missed}`. It has no result.
    Say {
        mention: Mention,
        missed: Vec<MessageRef>,
    },
    /// Check a miss over REST, and send [`Event::Audited`](super::Event::Audited): an error if `bot`
    /// may not see or write in the channel, else `message` itself and what came after it, in the
    /// channel and in its thread.
    Audit {
        probe: ProbeId,
        bot: UserId,
        channel: ChannelId,
        message: MessageId,
    },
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
    /// Empty a conversation that holds only probes. It has no result.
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
    pub bot: UserId,
    pub channel: ChannelId,
    /// The whole content, the mention included.
    pub text: String,
    /// Makes a retry safe, and tells our messages from those of another canary with our token.
    pub nonce: String,
}

/// What stands for the links to missed mentions, in `after_restart`.
pub const MISSED: &str = "{missed}";

impl Mention {
    /// The most characters in a message.
    const LONGEST: usize = 2_000;

    /// Puts as many links in the place of [`MISSED`] as fit, the newest by preference.
    pub fn link(&mut self, missed: &[MessageRef], guild: GuildId) {
        let url = |it: &MessageRef| {
            format!("https://discord.com/channels/{guild}/{}/{}", it.channel, it.message)
        };
        let links = |from: usize| missed[from..].iter().map(url).collect::<Vec<_>>().join(" ");
        let mut texts = (0..missed.len()).map(|from| self.text.replace(MISSED, &links(from)));
        let fitting = texts.find(|text| text.chars().count() <= Self::LONGEST);
        self.text = fitting.unwrap_or_else(|| self.text.replace(MISSED, "none"));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Probed(Box<ProbeRecord>),
    Restarted(Box<RestartRecord>),
    Cured(Box<CureRecord>),
    Paused {
        bots: Vec<BotName>,
        until: Time,
        length: Duration,
        /// Those that an earlier pause keeps paused beyond `until`.
        longer: Vec<BotName>,
        /// Those for which it took the place of a longer pause.
        shortened: Vec<BotName>,
    },
    Resumed {
        /// Those that were paused, and no longer are.
        bots: Vec<BotName>,
        /// Those that stay paused, each with what holds it.
        standing: Vec<(BotName, Hold)>,
    },
    /// This many pages were still open.
    Taken(usize),
    /// It was not done, or will not last, for this reason.
    Refused(String),
}
