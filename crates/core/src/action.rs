//! Everything that the core can ask for.

use serde::{Deserialize, Serialize};

use super::words::worded;
use super::{
    BotName, ChannelId, CureOrder, CureRecord, GuildId, IncidentId, MessageId, MessageRef, ProbeId,
    ProbeRecord, Record, RequestId, RestartRecord, ServiceName, Time, UserId,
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
    /// A cure has its verdict, which is to be logged and counted. It comes once for each.
    Judged {
        bot: BotName,
        cure: CureRecord,
    },
    /// Write this to the store. The records of one step are written together or not at all.
    Save(Record),
    Alert(Alert),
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

/// Something to tell people, beyond what an incident's card shows.
///
/// `title`, `text` and `quote` are plain text, and may hold words from outside: escape them. They
/// hold no clock times, which each surface shows in its own way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub at: Time,
    pub level: Level,
    pub kind: AlertKind,
    pub bots: Vec<BotName>,
    pub incident: Option<IncidentId>,
    /// One line: `qa needs you: its login has expired`.
    pub title: String,
    /// The facts, and what to do.
    pub text: String,
    /// What a bot or a program said.
    pub quote: Option<String>,
    /// A channel to link to.
    pub channel: Option<ChannelId>,
    /// Messages to link to.
    pub links: Vec<MessageRef>,
}

worded! {
    Level {
        /// Worth knowing. It pings nobody.
        Notice = "notice",
        /// A person must act. It pings the operators.
        Page = "page",
    }
}

worded! {
    AlertKind {
        /// Show the preset's recipe with it, and a button to restart once.
        Unproven = "unproven",
        Cause = "cause",
        Stopped = "stopped",
        CrashLoop = "crash_loop",
        /// It ended with a status at which its unit forbids a restart.
        Misconfigured = "misconfigured",
        Unreachable = "unreachable",
        /// It answers people, but not probes.
        IgnoresProbes = "ignores_probes",
        Fleet = "fleet",
        DidNotHelp = "did_not_help",
        /// It answers after each restart, and soon fails again.
        Relapse = "relapse",
        RestartFailed = "restart_failed",
        Budget = "budget",
        WouldRestart = "would_restart",
        /// Several probes in a row were void.
        Voids = "voids",
        /// The canary has lost Discord, so only `notify.webhook` can carry this at once.
        Blind = "blind",
        /// The canary sees again, after a `Blind`.
        Sighted = "sighted",
        Store = "store",
        /// Another canary uses our token.
        Twin = "twin",
        Unreliable = "unreliable",
        /// It answers each probe only when the next one comes.
        Behind = "behind",
        /// A trouble that was paged for keeps coming and going.
        Flapping = "flapping",
        Wedged = "wedged",
        /// The conversation in `channel` is beyond the smaller cures. Show a button for a new one.
        Conversation = "conversation",
        /// A cure was tried in a work channel, where there is no incident to show it.
        Cure = "cure",
        /// A bot needs the same cure again and again.
        Recurring = "recurring",
        Chatter = "chatter",
        Memory = "memory",
        Trend = "trend",
        /// It turns zombie at a like point, and is recycled before that from now on.
        Learned = "learned",
        /// A reload was refused. The daemon raises this one.
        Reload = "reload",
        /// A panic. The daemon raises this one too.
        Bug = "bug",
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
        /// Those that an earlier pause keeps paused beyond `until`.
        longer: Vec<BotName>,
    },
    Resumed {
        /// Those that were paused, and no longer are.
        bots: Vec<BotName>,
        /// Those that stay paused, because only their name ends their pause.
        standing: Vec<BotName>,
    },
    /// It was not done, or will not last, for this reason.
    Refused(String),
}
