//! One watched bot: its open probe, its misses, its incident, and the cure that it is given.

mod answer;
mod conclude;
mod configure;
mod conversation;
mod cost;
mod habits;
mod history;
mod incident;
mod invalidate;
mod ladder;
mod listen;
mod lost;
mod misses;
mod oddities;
mod pause;
mod ping_trust;
mod pings;
mod pongs;
mod posts;
mod quota;
mod requests;
mod rescue;
mod send;
mod traffic;
mod trend;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::answer::Replies;
use self::conversation::Conversations;
use self::cost::Costs;
use self::habits::Habits;
use self::history::{History, Past};
pub(crate) use self::incident::Incident;
use self::ladder::Ladder;
pub(crate) use self::ladder::{Attempt, MOST_A_DAY, Rung};
use self::lost::Lost;
use self::misses::Misses;
use self::oddities::Oddities;
pub(crate) use self::pause::Pause;
use self::pause::Pauses;
use self::ping_trust::PingTrust;
use self::pings::Pings;
use self::quota::Quota;
pub(crate) use self::requests::{FailedWork, HungRequests};
use self::traffic::Traffic;
use self::trend::LatencyTrend;
use crate::base::{BotId, BotName, ChannelId, Instant, MessageId, RequestId, Shape, UserId};
use crate::canary::Canary;
use crate::edge::{Alert, BotSettings, GuardName, Kept, Record};
use crate::page::{BotTrouble, Page, Topic, Trouble};
use crate::probe::{Plan, Probe, Transcript};

#[derive(Debug)]
pub(crate) struct Bot {
    id: BotId,
    /// As the files give them, and as they are in force. These differ while its probes are spaced out.
    given: Arc<BotSettings>,
    settings: Arc<BotSettings>,
    stored: Kept<StoredBot>,
    plan: Plan,
    open: Option<Box<Probe>>,
    /// The probe that it has just answered, in case it takes the answer back.
    answered: Option<Box<Probe>>,
    /// Whether it took back its answer to the last probe. Its next answer counts once it has stood.
    takes_answers_back: bool,
    past: History,
    misses: Misses,
    /// Whether the misses that were stored have been taken up, or found too old.
    has_resumed: bool,
    /// What it has written in its probe channel since its last answer.
    said: Transcript,
    answer: Option<RightAnswer>,
    /// When the guards are to be asked, because a miss has just confirmed the failure.
    ask_at: Option<Instant>,
    traffic: Traffic,
    conversations: Conversations,
    trend: LatencyTrend,
    /// When the probe was sent beside whose answer its habits were last noted.
    habits_noted: Option<Instant>,
    /// The people who wait for the next outcome.
    requests: Vec<RequestId>,
    costs: Costs,
    pings: Pings,
    oddities: Oddities,
    posts: posts::Watch,
    /// Another canary's latest probe of this bot: the sender's tag, and the message.
    rival_probe: Option<(Box<str>, MessageId)>,
}

/// What survives a restart of the canary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredBot {
    /// The account that has answered, and where. Another account or channel starts unproven.
    proven: Option<(UserId, ChannelId)>,
    /// The shape of its probe's text, and whether that has changed since it last answered. An agent
    /// may let through only the text for which the canary was admitted.
    text: Option<Shape>,
    pub is_reworded: bool,
    /// Whether its guard has turned a probe away since it last answered.
    pub refuses_probes: bool,
    pub usual_children: Habits,
    usual_posts: Habits,
    #[serde(flatten)]
    pub pauses: Pauses,
    incident: Option<Box<Incident>>,
    /// The people whom it has answered, and where, oldest first.
    familiar: Vec<(ChannelId, UserId)>,
    #[serde(rename = "run")]
    misses: Misses,
    replies: Replies,
    /// The shape of its last answer, if any reply will do.
    usual: Option<Shape>,
    pub quota: Quota,
    pub ladder: Ladder,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    posts: BTreeMap<ChannelId, posts::Owed>,
    pub hung_requests: Option<Box<HungRequests>>,
    /// Whether a request has hung both before and after its latest restart.
    hangs_after_restart: bool,
    /// After a webhook or a command, the old process may yet take the probes of the restart's grace.
    is_restarted_at_once: bool,
    pub failed_work: Option<Box<FailedWork>>,
    recovered_at: Option<Instant>,
    lost: Lost,
    ping_trust: PingTrust,
    is_told_of_spacing: bool,
}

/// The latest right answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RightAnswer {
    pub sent_at: Instant,
    pub at: Instant,
    pub latency: Duration,
    /// Whether it still shows the bot to be well: no probe since has been missed, void or withheld.
    is_current: bool,
}

/// Each bot's state is stored under this and its id.
pub(crate) const BOT_KEYS: &str = "bot/";

impl Bot {
    pub fn new(
        id: BotId,
        settings: Arc<BotSettings>,
        saved: &mut BTreeMap<String, String>,
    ) -> Self {
        Self {
            stored: Kept::claim(saved, &format!("{BOT_KEYS}{id}")),
            id,
            given: settings.clone(),
            settings,
            plan: Plan::default(),
            open: None,
            answered: None,
            takes_answers_back: false,
            past: History::default(),
            misses: Misses::default(),
            has_resumed: false,
            said: Transcript::default(),
            answer: None,
            ask_at: None,
            traffic: Traffic::default(),
            conversations: Conversations::default(),
            trend: LatencyTrend::default(),
            habits_noted: None,
            requests: Vec::new(),
            costs: Costs::default(),
            pings: Pings::default(),
            oddities: Oddities::default(),
            posts: posts::Watch::default(),
            rival_probe: None,
        }
    }

    pub fn id(&self) -> &BotId {
        &self.id
    }

    pub fn name(&self) -> &BotName {
        &self.settings.name
    }

    pub fn settings(&self) -> &BotSettings {
        &self.settings
    }

    pub fn stored(&self) -> &StoredBot {
        &self.stored
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn open(&self) -> Option<&Probe> {
        self.open.as_deref()
    }

    pub fn past(&self) -> &History {
        &self.past
    }

    pub fn misses(&self) -> &Misses {
        &self.misses
    }

    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    pub fn answer(&self) -> Option<RightAnswer> {
        self.answer
    }

    /// The latest right answer, if it still shows the bot to be well.
    pub fn current_answer(&self) -> Option<RightAnswer> {
        self.answer.filter(|answer| answer.is_current)
    }

    /// Its latest probe, if that missed.
    pub fn last_miss(&self) -> Option<&Past> {
        self.past.last().filter(|last| last.record.outcome.is_miss())
    }

    pub fn incident(&self) -> Option<&Incident> {
        self.stored.incident.as_deref()
    }

    fn incident_mut(&mut self) -> Option<&mut Incident> {
        self.incident()?;
        self.stored.incident.as_deref_mut()
    }

    pub fn is_held_by(&self, guard: GuardName) -> bool {
        self.incident().is_some_and(|incident| incident.record.guard == Some(guard))
    }

    pub fn is_proven(&self) -> bool {
        self.stored.proven == Some((self.settings.user, self.settings.channel))
            && (!self.stored.is_reworded || self.settings.passive)
    }

    /// Whether a probe can show how its service is.
    pub fn can_vouch(&self) -> bool {
        self.is_proven() && !self.settings.passive
    }

    pub fn is_confirmed(&self) -> bool {
        self.misses.confirm(self.settings.failures)
    }

    /// When the first miss of its present trouble was sent.
    pub fn failing_since(&self) -> Option<Instant> {
        self.incident().map(|incident| incident.began).or(self.misses.since())
    }

    pub fn is_failing(&self) -> bool {
        self.failing_since().is_some()
    }

    pub fn trouble(&self, trouble: BotTrouble) -> Trouble {
        Trouble::Bot(self.id.clone(), trouble)
    }

    /// A page that no other bot shares.
    pub fn own_page(&self, alert: Alert) -> Page {
        Page::new(alert.about([self.name()]), Topic::Bot(self.id.clone()))
    }

    pub fn save(&mut self, canary: &mut Canary) {
        if self.has_resumed && self.stored.misses != self.misses {
            self.stored.misses.clone_from(&self.misses);
        }
        let stored = self.stored.stored().and_then(|stored| stored.incident.as_deref());
        if let Some(incident) = self.incident()
            && stored.is_none_or(|stored| stored.record != incident.record)
        {
            canary.save(Record::Incident(incident.record.clone()));
        }
        canary.keep(&mut self.stored);
    }

    pub fn save_again(&mut self) {
        self.stored.save_again();
    }
}
