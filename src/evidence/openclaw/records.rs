//! What a gateway's answers mean. Its "last activity" clocks tick during a hang, so progress is
//! only a step of a tool, or an answer that has grown.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::core::{
    BotSettings, ChannelId, ContextUse, ErrorClass, Fault, FaultKind, Records, Time, Turn, UserId,
};
use crate::evidence::source::tool_name;

pub(super) const MOST_TURNS: usize = 16;
/// A model's reasoning shows nowhere, so one that may reason is given this long.
const LONGEST_THOUGHT: Duration = Duration::from_mins(20);
/// Stands for an agent of the gateway that has no account in Discord.
const STRANGER: UserId = UserId(0);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Accounts {
    pub channel_accounts: ByPlatform,
}

#[derive(Deserialize)]
pub(super) struct ByPlatform {
    #[serde(default)]
    pub discord: Vec<Account>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    pub account_id: String,
    #[serde(default)]
    pub enabled: bool,
    pub connected: Option<bool>,
    bot: Option<User>,
    last_start_at: Option<i64>,
    last_stop_at: Option<i64>,
    last_event_at: Option<i64>,
}

#[derive(Deserialize)]
struct User {
    id: Option<UserId>,
}

#[derive(Deserialize)]
pub(super) struct Sessions {
    pub sessions: Vec<Session>,
}

/// A conversation.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Session {
    /// Such as `agent:ceo:discord:channel:ID`.
    pub key: String,
    pub last_account_id: Option<String>,
    has_active_run: bool,
    started_at: Option<i64>,
    ended_at: Option<i64>,
    last_run_error: Option<String>,
    total_tokens: Option<u64>,
    context_tokens: Option<u64>,
    thinking_level: Option<String>,
    thinking_default: Option<String>,
}

/// Newest first.
#[derive(Deserialize)]
pub(super) struct Events {
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    occurred_at: i64,
    action: String,
    tool_name: Option<String>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct History {
    in_flight_run: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    text: String,
}

/// For each conversation, a hash of its answer so far, and when that was first seen.
pub(super) type Streams = HashMap<String, (u64, Time)>;

#[derive(Deserialize)]
pub(super) struct Run {
    pub session: Session,
    pub events: Option<Events>,
    pub history: Option<History>,
}

/// All that one look was told.
#[derive(Deserialize)]
pub(crate) struct Told {
    pub(super) accounts: Vec<Account>,
    /// Newest first.
    pub(super) recent: Vec<Session>,
    pub(super) runs: Vec<Run>,
}

impl Account {
    pub fn user(&self) -> Option<UserId> {
        self.bot.as_ref()?.id
    }
}

impl Sessions {
    pub fn running(self) -> impl Iterator<Item = Session> {
        self.sessions.into_iter().filter(|it| it.has_active_run).take(MOST_TURNS)
    }
}

impl Session {
    pub fn channel(&self) -> Option<ChannelId> {
        let place = self.key.split_once(":discord:")?.1;
        let is_in_server = place.contains("channel:");
        place.rsplit(':').next()?.parse().ok().filter(|_| is_in_server).map(ChannelId)
    }

    fn agent(&self) -> Option<&str> {
        self.key.split(':').nth(1)
    }
}

impl Told {
    pub(crate) fn records(
        &self,
        bots: &[Arc<BotSettings>],
        streams: &mut Streams,
        now: Time,
    ) -> Records {
        streams.retain(|key, _| self.runs.iter().any(|run| run.session.key == *key));
        let turns = self.runs.iter().map(|run| run.turn(self.owner(&run.session), streams, now));
        let context = self.recent.iter().filter_map(|session| {
            Some(ContextUse { tokens: session.total_tokens?, window: session.context_tokens })
        });
        Records {
            source: "OpenClaw",
            turns: Some(turns.collect()),
            is_concurrent: true,
            has_background_work: false,
            faults: bots
                .iter()
                .flat_map(|it| self.offline(it, now).or(self.error(it, now)))
                .collect(),
            context: context.max_by_key(|it| (it.percent(), it.tokens)),
        }
    }

    /// A subagent's or a timer's conversation has no account, so it goes by the agent's others.
    fn owner(&self, session: &Session) -> UserId {
        let all = [session].into_iter().chain(self.runs.iter().map(|run| &run.session));
        let mut own = all.chain(&self.recent).filter(|it| it.agent() == session.agent());
        let account =
            own.find_map(|it| it.last_account_id.as_ref().filter(|_| it.key.contains(":discord:")));
        let account = self.accounts.iter().find(|it| Some(&it.account_id) == account);
        account.and_then(Account::user).unwrap_or(STRANGER)
    }

    fn offline(&self, bot: &BotSettings, now: Time) -> Option<Fault> {
        let account = self.accounts.iter().find(|it| it.user() == Some(bot.user))?;
        let since = account.last_start_at.max(account.last_stop_at).max(account.last_event_at);
        (account.connected == Some(false)).then(|| fault(bot, FaultKind::Offline, since, now))
    }

    /// That of its latest turn to end. A full context stops only the conversation that it is in.
    fn error(&self, bot: &BotSettings, now: Time) -> Option<Fault> {
        let ended =
            self.recent.iter().filter(|it| !it.has_active_run && self.owner(it) == bot.user);
        let latest = ended.max_by_key(|it| it.ended_at)?;
        let class =
            bot.error_class(latest.last_run_error.as_deref()?).filter(|class| match class {
                ErrorClass::Context => latest.channel() == Some(bot.channel),
                other => matches!(other, ErrorClass::Quota | ErrorClass::Auth),
            })?;
        Some(fault(bot, FaultKind::Error(class), latest.ended_at, now))
    }
}

fn fault(bot: &BotSettings, kind: FaultKind, at: Option<i64>, now: Time) -> Fault {
    let age = at.map(|at| now.since(Time::from_millis(at))).unwrap_or_default();
    Fault { bot: Some(bot.user), kind, age, lasts: None }
}

impl Run {
    fn turn(&self, owner: UserId, streams: &mut Streams, now: Time) -> Turn {
        let Self { session, events, history } = self;
        // Until a run has really started, its conversation shows the times of the one before.
        let began = session.started_at.filter(|_| session.ended_at < session.started_at);
        let events = events.iter().flat_map(|it| &it.events);
        let events: Vec<_> = events
            .filter(|it| began.is_some_and(|at| it.occurred_at >= at.saturating_sub(1_000)))
            .collect();
        let steps = || events.iter().filter(|it| it.action.starts_with("tool."));
        let is_open = |step: &&&Event| {
            steps()
                .filter(|it| it.tool_call_id == step.tool_call_id)
                .all(|it| it.action.ends_with(".started"))
        };
        let tool = steps().find(is_open).map(|it| tool_name(it.tool_name.as_deref().unwrap_or("")));

        let answer = history.iter().flat_map(|it| &it.in_flight_run).find(|it| !it.text.is_empty());
        let streamed = answer.map(|answer| {
            let mut hasher = DefaultHasher::new();
            (began, &answer.text).hash(&mut hasher);
            let seen = (hasher.finish(), now);
            let last = streams.entry(session.key.clone()).or_insert(seen);
            *last = if last.0 == seen.0 { *last } else { seen };
            last.1
        });
        let stepped = steps().map(|it| Time::from_millis(it.occurred_at)).max();
        let progress = stepped.max(streamed).map(|at| now.since(at));
        let age = began.map(|at| now.since(Time::from_millis(at))).unwrap_or_default();
        let level = session.thinking_level.as_ref().or(session.thinking_default.as_ref());
        let may_think =
            level.is_none_or(|it| it != "off") && progress.unwrap_or(age) < LONGEST_THOUGHT;
        Turn {
            bot: Some(owner),
            channel: session.channel(),
            age,
            progress,
            is_in_full_view: tool.is_none()
                && !events.is_empty()
                && history.is_some()
                && !may_think,
            tool,
        }
    }
}
