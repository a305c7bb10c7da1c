//! What people are told, beyond what an incident's card shows.

use serde::{Deserialize, Serialize};

use super::settings::BotSettings;
use crate::base::words::worded;
use crate::base::{BotName, ChannelId, IncidentId, MessageRef, Time};

/// Its texts are plain, and may hold words from outside: escape them. They hold no clock times, which
/// each surface shows in its own way. A page's name no key and no guard, which are for `why`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub at: Time,
    pub level: Level,
    pub kind: AlertKind,
    pub bots: Vec<BotName>,
    pub incident: Option<IncidentId>,
    /// One line: `qa is failing: out of quota`.
    pub title: String,
    /// More of what is wrong.
    pub text: String,
    /// What the canary does about it, to follow "The canary".
    #[serde(default)]
    pub doing: String,
    #[serde(default)]
    pub advice: Option<Advice>,
    /// What a bot or a program said.
    pub quote: Option<String>,
    /// A channel to link to.
    pub channel: Option<ChannelId>,
    /// Messages to link to.
    pub links: Vec<MessageRef>,
    /// Set if it is a page that is followed to its end.
    #[serde(default)]
    pub page: Option<(PageId, Standing)>,
}

/// What a person should do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    pub text: String,
    pub step: Step,
}

worded! {
    /// The part of some advice that a button can do.
    Step {
        /// It is all done elsewhere.
        Elsewhere = "elsewhere",
        /// A probe, once the cause is mended.
        Check = "check",
        Logs = "logs",
        Restart = "restart",
        NewConversation = "new_conversation",
        Rollback = "rollback",
    }
}

impl Step {
    pub fn told(self, text: impl Into<String>) -> Advice {
        Advice { text: text.into(), step: self }
    }
}

/// Later pages have higher ones, even after the store is lost.
pub type PageId = u64;

/// Where a page stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// Until the quiet hours end.
    Held(Time),
    Open,
    /// Nobody took it, so it has pinged for a second and last time.
    Repeated,
    Taken {
        by: String,
        at: Time,
    },
    Snoozed {
        by: String,
        until: Time,
    },
    Over(Time),
    /// A newer page tells of what is left of its trouble.
    Replaced,
}

impl Standing {
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Over(_) | Self::Replaced)
    }
}

impl Alert {
    pub fn new(kind: AlertKind, title: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            at: Time::default(),
            level: Level::Notice,
            kind,
            bots: Vec::new(),
            incident: None,
            title: title.into(),
            text: text.into(),
            doing: String::new(),
            advice: None,
            quote: None,
            channel: None,
            links: Vec::new(),
            page: None,
        }
    }

    /// Makes it a page, which must say what the canary does, and what a person should.
    pub fn needing(self, doing: impl Into<String>, advice: Advice) -> Self {
        Self { level: Level::Page, doing: doing.into(), advice: Some(advice), ..self }
    }

    pub fn standing(&self) -> Option<&Standing> {
        self.page.as_ref().map(|(_, standing)| standing)
    }

    /// Whether a new message with it should light up a phone.
    pub fn pings(&self) -> bool {
        let is_open = |it: &Standing| matches!(it, Standing::Open | Standing::Repeated);
        self.level == Level::Page && self.standing().is_none_or(is_open)
    }

    /// All but its title and its quote, as one paragraph.
    pub fn body(&self) -> String {
        let doing = (!self.doing.is_empty()).then(|| format!("The canary {}", self.doing));
        let parts = [Some(self.text.clone()), doing, self.advice.clone().map(|it| it.text)];
        Vec::from_iter(parts.into_iter().flatten().filter(|it| !it.is_empty())).join(" ")
    }

    pub(crate) fn about<'a>(mut self, bots: impl IntoIterator<Item = &'a BotName>) -> Self {
        self.bots = bots.into_iter().cloned().collect();
        self
    }

    /// About `bot`, with a link to its probe channel.
    pub(crate) fn at_home_of(self, bot: &BotSettings) -> Self {
        Self { channel: Some(bot.channel), ..self.about([&bot.name]) }
    }

    pub(crate) fn quoting(mut self, quote: Option<&str>) -> Self {
        self.quote = quote.map(str::to_owned);
        self
    }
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
        /// The guard that `admit` put into an agent has turned a text away.
        Refused = "refused",
        Cause = "cause",
        Stopped = "stopped",
        CrashLoop = "crash_loop",
        /// It ended with a status at which its unit forbids a restart.
        Misconfigured = "misconfigured",
        /// Its agent would refuse the config that is on disk.
        Config = "config",
        /// It exits as it starts.
        Exits = "exits",
        /// The canary has put an earlier config back.
        RolledBack = "rolled_back",
        Unreachable = "unreachable",
        /// What its supervisor's name stands for is not known to be the bot.
        Unrecognised = "unrecognised",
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
        /// The canary has lost a link, so only `notify.webhook` can carry this at once.
        Blind = "blind",
        /// The canary sees again, after a `Blind`.
        Sighted = "sighted",
        Store = "store",
        /// Another canary uses our token.
        Twin = "twin",
        Unreliable = "unreliable",
        /// It misses pings while it answers probes.
        Pings = "pings",
        /// Its probes are spaced out, for what they cost.
        Cost = "cost",
        /// It answers each probe only when the next one comes.
        Behind = "behind",
        /// A trouble that was paged for keeps coming and going.
        Flapping = "flapping",
        /// It answers probes, but its real work fails or hangs.
        Work = "work",
        Wedged = "wedged",
        /// The conversation in `channel` is beyond the smaller cures. Show a button for a new one.
        Conversation = "conversation",
        /// A cure was tried in a work channel, where there is no incident to show it.
        Cure = "cure",
        /// A bot needs the same cure again and again.
        Recurring = "recurring",
        Chatter = "chatter",
        /// An agent's scheduled job has not run, or its scheduler has stopped.
        Overdue = "overdue",
        /// A post that `posts` expects in `channel` has not come.
        NoPost = "no_post",
        Memory = "memory",
        Trend = "trend",
        /// It turns zombie at a like point, and is recycled before that from now on.
        Learned = "learned",
        /// A reload was refused.
        Reload = "reload",
        /// A panic. The daemon raises this one.
        Bug = "bug",
    }
}
