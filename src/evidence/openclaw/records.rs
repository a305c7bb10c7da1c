//! What a gateway's answers mean. Its "last activity" clocks tick during a hang, so progress is
//! only a step of a tool, or a piece of an answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::log::{Log, Tail};
use super::requests::{Ended, Hosts};
use super::usage::Costs;
use crate::core::{
    BotSettings, ChannelId, ContextUse, Fault, FaultKind, Heard, ProbeUse, Provider, Records,
    Request, Time, Turn, UserId,
};
use crate::evidence::source::tool_name;
use crate::host::steps;
use crate::platform::{self, Platform};

pub(super) const MOST_TURNS: usize = 16;
/// A model's reasoning may show nowhere, so a turn is given this many times `quiet`.
const LONGEST_THOUGHT: u32 = 4;
/// Stands for an agent of the gateway that has no account on any platform of ours.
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
    #[serde(default)]
    pub telegram: Vec<Account>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Account {
    #[serde(skip)]
    pub platform: Platform,
    pub account_id: String,
    #[serde(default)]
    pub enabled: bool,
    pub connected: Option<bool>,
    bot: Option<User>,
    last_start_at: Option<i64>,
    last_stop_at: Option<i64>,
    last_event_at: Option<i64>,
    /// Any event of the chat moves it, and no heartbeat does.
    last_inbound_at: Option<i64>,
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
    /// Such as `agent:ceo:discord:channel:ID` or `agent:ceo:telegram:group:ID`.
    pub key: String,
    last_account_id: Option<String>,
    /// The platform of its latest message. All direct messages may share one conversation.
    last_channel: Option<String>,
    has_active_run: bool,
    /// Of its latest run, such as `done`, `failed` or `killed`.
    pub status: Option<String>,
    pub started_at: Option<i64>,
    pub ended_at: Option<i64>,
    pub last_run_id: Option<String>,
    pub last_run_error: Option<String>,
    model_provider: Option<String>,
    model: Option<String>,
    /// Of a fallback, if one has taken over.
    active_model_provider: Option<String>,
    active_model: Option<String>,
    total_tokens: Option<u64>,
    context_tokens: Option<u64>,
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
    run_id: Option<String>,
    tool_name: Option<String>,
    tool_call_id: Option<String>,
}

/// What is kept from look to look.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Memory {
    /// When the model was last heard to write in each conversation.
    streams: HashMap<String, Time>,
    /// The latest request of each. A new run wipes what the gateway tells of the one before.
    requests: HashMap<String, Ended>,
    pub(super) log: Log,
    #[serde(default)]
    pub(super) costs: Costs,
}

#[derive(Deserialize)]
pub(super) struct Run {
    pub session: Session,
    pub events: Option<Events>,
}

/// All that one look was told.
#[derive(Deserialize)]
pub(crate) struct Told {
    pub(super) accounts: Vec<Account>,
    /// Newest first.
    pub(super) recent: Vec<Session>,
    pub(super) runs: Vec<Run>,
    /// The conversations in which the model writes. `None` if that could not be heard.
    pub(super) writing: Option<HashSet<String>>,
    /// What is new in its log, unless all its conversations have ended well.
    pub(super) log: Option<Tail>,
}

impl Account {
    pub fn user(&self) -> Option<UserId> {
        self.bot.as_ref()?.id
    }

    fn heard(&self, now: Time) -> Option<Heard> {
        let at = self.last_inbound_at?;
        Some(Heard { bot: self.user()?, age: steps::since(now, Time::from_millis(at)) })
    }

    /// One on Telegram, which does not say whose it is.
    pub fn on_telegram(self, id: Option<UserId>) -> Self {
        Self { platform: Platform::Telegram, bot: Some(User { id }), ..self }
    }

    /// If it does not say whose it is, its token does. `tokens` has the bot of each account by name.
    pub fn or_by_token(self, tokens: &[(String, Option<UserId>)]) -> Self {
        let own = tokens.iter().find(|it| it.0.eq_ignore_ascii_case(&self.account_id));
        Self { bot: Some(User { id: self.user().or(own.and_then(|it| it.1)) }), ..self }
    }

    pub fn has(&self, session: &Session) -> bool {
        session.account() == Some((self.platform, &self.account_id))
    }
}

impl Sessions {
    pub fn running(self) -> impl Iterator<Item = Session> {
        self.sessions.into_iter().filter(|it| it.has_active_run).take(MOST_TURNS)
    }
}

impl Session {
    pub fn channel(&self) -> Option<ChannelId> {
        if let Some((_, place)) = self.key.split_once(":telegram:") {
            return platform::channel(place.split_once("group:")?.1.split(':').next()?);
        }
        let place = self.key.split_once(":discord:")?.1;
        let is_in_server = place.contains("channel:");
        place.rsplit(':').next()?.parse().ok().filter(|_| is_in_server).map(ChannelId)
    }

    fn account(&self) -> Option<(Platform, &str)> {
        let in_key = self.key.split(':').skip(2).find_map(Platform::named);
        let platform = in_key.or_else(|| Platform::named(self.last_channel.as_deref()?))?;
        Some((platform, self.last_account_id.as_deref()?))
    }

    pub fn is_done(&self) -> bool {
        self.last_run_error.is_none() && self.status.as_deref().is_none_or(|it| it == "done")
    }

    pub fn provider(&self, hosts: &Hosts) -> Provider {
        self.names().map(|(provider, model)| hosts.provider(provider, model)).unwrap_or_default()
    }

    /// Those of its provider and its model, as in the config.
    pub fn names(&self) -> Option<(&String, &String)> {
        let active = self.active_model_provider.as_ref().zip(self.active_model.as_ref());
        active.or(self.model_provider.as_ref().zip(self.model.as_ref()))
    }

    fn agent(&self) -> Option<&str> {
        self.key.split(':').nth(1)
    }
}

impl Told {
    pub(crate) fn records(
        &self,
        bots: &[Arc<BotSettings>],
        quiet: Duration,
        hosts: &Hosts,
        memory: &mut Memory,
        now: Time,
    ) -> Records {
        let Memory { streams, requests, log, .. } = memory;
        self.log.iter().for_each(|tail| log.follow(tail));
        for session in self.recent.iter().filter(|it| !it.has_active_run) {
            let ended = Ended::last_of(session, log, hosts);
            requests.extend(ended.map(|it| (session.key.clone(), it)));
        }
        // Only a run that is still under way says below that it retries.
        requests.values_mut().flat_map(|it| &mut it.failure).for_each(|it| it.is_retried = false);
        streams.extend(self.writing.iter().flatten().map(|key| (key.clone(), now)));
        streams.retain(|key, _| self.runs.iter().any(|run| run.session.key == *key));
        let turns = self.runs.iter().map(|run| {
            let (streamed, tool) = (streams.get(&run.session.key).copied(), run.tool());
            let stepped = run.steps().map(|it| Time::from_millis(it.occurred_at)).max();
            let began = run.began().map_or(now, Time::from_millis);
            let progress = stepped.max(streamed.filter(|at| *at > began));
            let is_heard = self.writing.is_some() && run.events().next().is_some();
            let may_think = now < progress.unwrap_or(began) + quiet.saturating_mul(LONGEST_THOUGHT);
            let failed = run.id().and_then(|id| log.of_run(id));
            let ended = Ended::in_run(&run.session, failed, progress, hosts);
            requests.extend(ended.map(|it| (run.session.key.clone(), it)));
            // Without its audit, a tool would not be seen.
            let has_asked = run.began().is_some() && run.id().is_some() && tool.is_none();
            let awaits = has_asked && failed.is_none_or(|it| it.sleeps_until < now);
            Turn {
                bot: Some(self.owner(&run.session)),
                channel: run.session.channel(),
                age: steps::since(now, began),
                progress: progress.map(|at| steps::since(now, at)),
                is_in_full_view: is_heard && tool.is_none() && !may_think,
                awaits: awaits.then(|| run.session.provider(hosts)),
                tool,
            }
        });
        let turns = turns.collect();
        requests.retain(|key, _| self.session(key).is_some());
        let mut requests =
            Vec::from_iter(requests.iter().filter_map(|(key, it)| self.request(key, it, now)));
        requests.sort_by_key(|it| it.age);
        let context = self.recent.iter().filter_map(|session| {
            Some(ContextUse { tokens: session.total_tokens?, window: session.context_tokens })
        });
        Records {
            heard: self.accounts.iter().filter_map(|it| it.heard(now)).collect(),
            source: "OpenClaw".to_owned(),
            requests,
            turns: Some(turns),
            is_concurrent: true,
            is_online: Some(bots.iter().all(|bot| self.is_connected(bot))),
            has_background_work: false,
            faults: bots.iter().filter_map(|it| self.offline(it, now)).collect(),
            context: context.max_by_key(|it| (it.percent(), it.tokens)),
            probes: bots.iter().filter_map(|bot| self.probe(bot)).collect(),
            scheduler: None,
        }
    }

    fn session(&self, key: &str) -> Option<&Session> {
        self.runs.iter().map(|run| &run.session).chain(&self.recent).find(|it| it.key == key)
    }

    fn request(&self, key: &str, ended: &Ended, now: Time) -> Option<Request> {
        let session = self.session(key)?;
        Some(Request {
            bot: Some(self.owner(session)),
            channel: session.channel(),
            age: steps::since(now, ended.at),
            provider: ended.provider.clone(),
            failure: ended.failure.clone(),
        })
    }

    /// The conversation of `bot` in `channel`, unless a turn is under way there.
    pub(super) fn at_rest(&self, bot: UserId, channel: ChannelId) -> Option<&Session> {
        let is_own = |it: &&Session| it.channel() == Some(channel) && self.owner(it) == bot;
        self.recent.iter().find(is_own).filter(|it| !it.has_active_run)
    }

    fn probe(&self, bot: &BotSettings) -> Option<ProbeUse> {
        let session = self.at_rest(bot.user, bot.channel)?;
        let tokens = session.total_tokens.filter(|tokens| *tokens > 0)?;
        Some(ProbeUse {
            bot: bot.user,
            channel: bot.channel,
            tokens,
            cached: 0,
            is_disposable: false,
        })
    }

    /// A subagent's or a timer's conversation has no account, so it goes by the agent's others.
    fn owner(&self, session: &Session) -> UserId {
        let all = [session].into_iter().chain(self.runs.iter().map(|run| &run.session));
        let mut own = all.chain(&self.recent).filter(|it| it.agent() == session.agent());
        let known = own.find(|it| it.account().is_some());
        let account = known.and_then(|known| self.accounts.iter().find(|it| it.has(known)));
        account.and_then(Account::user).unwrap_or(STRANGER)
    }

    fn is_connected(&self, bot: &BotSettings) -> bool {
        self.accounts.iter().any(|it| it.user() == Some(bot.user) && it.connected == Some(true))
    }

    fn offline(&self, bot: &BotSettings, now: Time) -> Option<Fault> {
        let account = self.accounts.iter().find(|it| it.user() == Some(bot.user))?;
        let since = account.last_start_at.max(account.last_stop_at).max(account.last_event_at);
        (account.connected == Some(false)).then(|| fault(bot, FaultKind::Offline, since, now))
    }
}

fn fault(bot: &BotSettings, kind: FaultKind, at: Option<i64>, now: Time) -> Fault {
    let age = at.map(|at| steps::since(now, Time::from_millis(at))).unwrap_or_default();
    Fault { bot: Some(bot.user), kind, age }
}

impl Run {
    /// Until a run has really started, its conversation shows the times of the one before.
    fn began(&self) -> Option<i64> {
        self.session.started_at.filter(|_| self.session.ended_at < self.session.started_at)
    }

    /// Each retry sets the start anew, so the run's events may all be older than that.
    fn id(&self) -> Option<&str> {
        let newest = self.events.as_ref()?.events.first()?;
        newest.run_id.as_deref().filter(|_| newest.action != "agent.run.finished")
    }

    fn events(&self) -> impl Iterator<Item = &Event> {
        let all = self.events.iter().flat_map(|it| &it.events);
        all.filter(|it| self.began().is_some_and(|at| it.occurred_at >= at.saturating_sub(1_000)))
    }

    fn steps(&self) -> impl Iterator<Item = &Event> {
        self.events().filter(|it| it.action.starts_with("tool."))
    }

    /// The one whose result it waits for.
    pub fn tool(&self) -> Option<String> {
        let is_open = |step: &&Event| {
            let mut of_call = self.steps().filter(|it| it.tool_call_id == step.tool_call_id);
            of_call.all(|it| it.action.ends_with(".started"))
        };
        self.steps().find(is_open).map(|it| tool_name(it.tool_name.as_deref().unwrap_or("")))
    }
}
