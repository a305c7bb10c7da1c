//! The last message of each recent conversation, from its database. No text of one is asked for.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Row};

use super::errors::{Errors, Failed};
use crate::core::{
    BotSettings, ChannelId, Failure, ProbeUse, Provider, Request, Time, Turn, UserId,
};
use crate::evidence::source::tool_name;
use crate::evidence::{SLACK, file, provider};
use crate::host::steps;
use crate::platform::{self, Platform};

/// Of the latest 500 messages, those since the gateway's start. A message that Hermes writes in the
/// model's place has no `finish_reason`. A session learns its address only when a turn ends.
const LATEST: &str = "
    WITH recent AS (
        SELECT * FROM (
            SELECT id, session_id, role, timestamp, finish_reason FROM messages ORDER BY id DESC LIMIT 500
        )
        WHERE timestamp >= ?1 AND role IN ('user', 'assistant', 'tool')
    ), ends AS (
        SELECT session_id, max(id) AS id, min(timestamp) AS first,
               max(timestamp) FILTER (WHERE role = 'user') AS asked,
               max(timestamp) FILTER (WHERE role = 'assistant' AND finish_reason NOTNULL) AS served
        FROM recent GROUP BY session_id
    ), addresses AS (
        SELECT id, model, started_at, coalesce(
            iif(json_valid(model_config), model_config ->> '$.gateway_runtime.base_url', NULL),
            billing_base_url
        ) AS url FROM sessions ORDER BY rowid DESC LIMIT 500
    )
    SELECT s.id, s.source, s.chat_id, m.role, m.timestamp, coalesce(asked, first),
           m.tool_calls ->> '$[0].function.name',
           (SELECT entry_json ->> '$.origin.parent_chat_id' FROM gateway_routing r
            WHERE r.session_key = s.session_key),
           (SELECT entry_json ->> '$.last_prompt_tokens' FROM gateway_routing r
            WHERE r.session_key = s.session_key),
           served, s.model,
           coalesce(
               (SELECT url FROM addresses a WHERE a.id = s.id),
               (SELECT url FROM addresses a WHERE a.model = s.model AND url NOTNULL
                ORDER BY started_at DESC)
           ), first
    FROM ends JOIN messages m USING (id) JOIN sessions s ON s.id = ends.session_id
    WHERE s.ended_at ISNULL AND s.source NOT IN ('cli', 'tui')";
const FULLEST: &str = "
    SELECT max(tokens) FROM (
        SELECT entry_json ->> '$.last_prompt_tokens' AS tokens FROM gateway_routing
        ORDER BY updated_at DESC, rowid DESC LIMIT 64
    ) WHERE tokens > 0";
/// A session's key, such as `agent:PROFILE:discord:…`. A subagent has only that of its forebear.
const KEY: &str = "
    WITH RECURSIVE line(key, parent) AS (
        SELECT session_key, parent_session_id FROM sessions WHERE id = ?1
        UNION ALL
        SELECT session_key, parent_session_id FROM sessions JOIN line ON id = parent WHERE key ISNULL
        LIMIT 8
    )
    SELECT key FROM line WHERE key NOTNULL";
/// What the guard has noted of the latest probe in a session.
const NOTED: &str = "
    SELECT value ->> '$.tokens', value ->> '$.cached' FROM sessions s
    JOIN state_meta ON key = 'botcanary:' || s.session_key WHERE s.id = ?1";
/// Without a guard: a session's side requests, and its cached tokens, for each request of its turns.
const AVERAGES: &str = "
    SELECT CAST(total(input_tokens + cache_read_tokens + cache_write_tokens) FILTER (WHERE task != '')
               / sum(api_call_count) FILTER (WHERE task = '') AS INTEGER),
           sum(cache_read_tokens) / sum(api_call_count) FILTER (WHERE task = '')
    FROM session_model_usage WHERE session_id = ?1";

pub(super) struct Database {
    conversations: Vec<Conversation>,
    /// Of the fullest.
    pub tokens: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    /// The gateway serves one profile, so it is that of every bot of the service.
    All,
    Bot(UserId),
    /// Its work protects every bot, and its failures are held against none.
    Unknown,
}

struct Conversation {
    id: String,
    /// That which its key names. Some versions keep all profiles' sessions in the gateway's database.
    profile: Option<String>,
    /// That which its key names.
    platform: Option<Platform>,
    owner: Owner,
    /// A subagent's or a timer's turn is not among those that the gateway counts.
    is_uncounted: bool,
    channel: Option<ChannelId>,
    /// If that is a thread.
    parent: Option<ChannelId>,
    /// Of its first message since the gateway's start, and of its latest prompt.
    first: Time,
    asked: Time,
    /// When the model or a tool last got anywhere since then.
    progress: Option<Time>,
    tool: Option<String>,
    is_answered: bool,
    /// What its latest turn cost, if that was a probe's, and how much of that was cached.
    tokens: Option<u32>,
    cached: u32,
    /// When the model last answered a request, in this turn or an earlier one.
    served: Option<Time>,
    provider: Provider,
}

impl Database {
    /// Blocks.
    pub fn read(path: &Path, since: Time) -> io::Result<Self> {
        file::open(path)?;
        let read = || -> rusqlite::Result<Self> {
            let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            // A view could be a query without end.
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
            db.busy_timeout(Duration::from_secs(1))?;
            Self::query(&db, since)
        };
        read().map_err(|_| ErrorKind::InvalidData.into())
    }

    pub fn query(db: &Connection, since: Time) -> rusqlite::Result<Self> {
        let since = (since - SLACK).millis() as f64 / 1_000.0;
        let mut conversations: Vec<_> =
            db.prepare(LATEST)?.query_map([since], conversation)?.collect::<Result<_, _>>()?;
        for it in &mut conversations {
            let key: Option<String> = db.query_row(KEY, [&it.id], |row| row.get(0)).ok();
            let mut parts = key.iter().flat_map(|key| key.split(':')).skip(1);
            it.profile = parts.next().map(str::to_owned);
            it.platform = parts.next().and_then(Platform::named);
            let pair = |query| db.query_row(query, [&it.id], |row| row.try_into()).ok();
            if let Some((tokens, cached)) = pair(NOTED) {
                (it.tokens, it.cached) = (Some(tokens), cached);
            } else if let Some((aside, cached)) = pair(AVERAGES) {
                (it.tokens, it.cached) = (it.tokens.map(|it| it.saturating_add(aside)), cached);
            }
        }
        let tokens: Option<u32> = db.query_row(FULLEST, [], |row| row.get(0))?;
        Ok(Self { conversations, tokens: tokens.map(u64::from) })
    }

    /// For a gateway with several profiles. `bot_of` is given the names in a conversation's key.
    pub fn attribute(&mut self, bot_of: impl Fn(Option<&str>, Option<Platform>) -> Option<UserId>) {
        for it in &mut self.conversations {
            it.owner =
                bot_of(it.profile.as_deref(), it.platform).map_or(Owner::Unknown, Owner::Bot);
        }
    }

    /// Adds the conversations of another profile that the same gateway serves.
    pub fn join(&mut self, other: Self) {
        self.conversations.extend(other.conversations);
        self.tokens = self.tokens.max(other.tokens);
    }

    /// A turn that was stopped looks like one under way, so of those the gateway's count of `active`
    /// keeps the likeliest.
    fn under_way(&self, active: usize, errors: &Errors) -> Vec<&Conversation> {
        let last = |it: &Conversation| it.progress.unwrap_or(it.asked);
        let has_failed =
            |it: &Conversation| errors.get(&it.id).is_some_and(|log| log.gave_up >= Some(last(it)));
        let open = self.conversations.iter().filter(|it| !it.is_answered && !has_failed(it));
        let (uncounted, mut counted): (Vec<_>, Vec<_>) = open.partition(|it| it.is_uncounted);
        counted.sort_by_key(|it| Reverse(last(it)));
        counted.into_iter().take(active).chain(uncounted).collect()
    }

    /// No stream can be seen, so none is in full view.
    pub fn turns(
        &self,
        active: usize,
        errors: &Errors,
        bots: &[Arc<BotSettings>],
        now: Time,
    ) -> Vec<Turn> {
        let unknown = Turn {
            bot: None,
            channel: None,
            age: Duration::ZERO,
            progress: None,
            tool: None,
            is_in_full_view: false,
            awaits: None,
        };
        let turn = |it: &&Conversation| {
            let failed = it.failed(errors).filter(|failed| failed.at >= it.asked);
            // After a tool's result it may still wait for another tool.
            let awaits = it.progress.is_none() && failed.is_none_or(|it| it.sleeps_until < now);
            Turn {
                bot: it.bot(),
                channel: it.place(bots),
                age: steps::since(now, it.asked),
                progress: it.progress.map(|at| steps::since(now, at)),
                tool: it.tool.clone(),
                awaits: awaits.then(|| it.provider_of(failed)),
                ..unknown.clone()
            }
        };
        let known = self.under_way(active, errors);
        let counted = known.iter().filter(|it| !it.is_uncounted).count();
        known.iter().map(turn).chain((active > counted).then(|| unknown.clone())).collect()
    }

    pub fn requests(
        &self,
        active: usize,
        errors: &Errors,
        bots: &[Arc<BotSettings>],
        now: Time,
    ) -> Vec<Request> {
        let under_way = self.under_way(active, errors);
        let request = |it: &Conversation| {
            let failed = it.failed(errors);
            let goes_on = under_way.iter().any(|other| other.id == it.id);
            let failure = failed.map(|Failed { at, failure, .. }| Failure {
                is_retried: failure.is_retried && goes_on && *at >= it.asked,
                ..failure.clone()
            });
            Some(Request {
                bot: it.bot(),
                channel: it.place(bots),
                age: steps::since(now, failed.map(|it| it.at).or(it.served)?),
                provider: it.provider_of(failed),
                failure,
            })
        };
        self.conversations
            .iter()
            .filter(|it| it.owner != Owner::Unknown)
            .filter_map(request)
            .collect()
    }

    pub fn probe(&self, bot: &BotSettings) -> Option<ProbeUse> {
        let is_there = |it: &&Conversation| [it.channel, it.parent].contains(&Some(bot.channel));
        let is_own = |it: &&Conversation| [Owner::All, Owner::Bot(bot.user)].contains(&it.owner);
        let answered =
            self.conversations.iter().filter(is_own).filter(is_there).filter(|it| it.is_answered);
        let latest = answered.max_by_key(|it| it.asked)?;
        let tokens = latest.tokens.filter(|it| *it > 0)?;
        Some(ProbeUse {
            bot: bot.user,
            channel: bot.channel,
            tokens: tokens.into(),
            cached: latest.cached.min(tokens).into(),
            is_disposable: false,
        })
    }
}

impl Conversation {
    fn bot(&self) -> Option<UserId> {
        if let Owner::Bot(bot) = self.owner { Some(bot) } else { None }
    }

    /// A thread of a probe channel counts as that channel.
    fn place(&self, bots: &[Arc<BotSettings>]) -> Option<ChannelId> {
        self.parent.filter(|id| bots.iter().any(|bot| bot.channel == *id)).or(self.channel)
    }

    /// Its latest request, if that has failed.
    fn failed<'a>(&self, errors: &'a Errors) -> Option<&'a Failed> {
        let failed = errors.get(&self.id)?.failed.as_ref();
        failed.filter(|it| it.at >= self.first - SLACK && Some(it.at) > self.served)
    }

    fn provider_of(&self, failed: Option<&Failed>) -> Provider {
        let logged = failed.map(|it| &it.provider).filter(|it| it.host.is_some());
        logged.unwrap_or(&self.provider).clone()
    }
}

fn conversation(row: &Row) -> rusqlite::Result<Conversation> {
    let text = |column| row.get::<_, Option<String>>(column);
    let time =
        |column| row.get::<_, f64>(column).map(|it| Time::from_millis((it * 1_000.0) as i64));
    let (source, role) = (text(1)?.unwrap_or_default(), text(3)?.unwrap_or_default());
    let channel = |id: Option<String>| Platform::named(&source).and(platform::channel(&id?));
    let tool = text(6)?.map(|name| tool_name(&name));
    Ok(Conversation {
        id: row.get(0)?,
        profile: None,
        platform: None,
        owner: Owner::All,
        is_uncounted: matches!(source.as_str(), "subagent" | "cron"),
        channel: channel(text(2)?),
        parent: channel(text(7)?),
        asked: time(5)?,
        progress: Some(time(4)?).filter(|_| role != "user"),
        is_answered: role == "assistant" && tool.is_none(),
        tool,
        tokens: row.get(8).unwrap_or_default(),
        cached: 0,
        served: time(9).ok(),
        provider: provider::named(text(11)?.as_deref(), text(10)?.as_deref()),
        first: time(12)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::hermes::errors::Trouble;

    #[test]
    fn a_failure_stands_until_the_model_answers_and_is_retried_only_in_its_own_turn() {
        let at = |seconds: i64| Time::from_millis(seconds * 1_000);
        let failure = Failure { is_retried: true, ..Failure::default() };
        let failed =
            Failed { at: at(50), provider: Provider::default(), failure, sleeps_until: at(99) };
        let errors = Errors::from([("s".into(), Trouble { failed: Some(failed), gave_up: None })]);
        // Whether a failure is retried, if there is one, and whether the turn waits for the model.
        let seen = |first, asked, served: Option<i64>, active| {
            let conversation = Conversation {
                id: "s".into(),
                profile: None,
                platform: None,
                owner: Owner::All,
                is_uncounted: false,
                channel: None,
                parent: None,
                first: at(first),
                asked: at(asked),
                progress: None,
                tool: None,
                is_answered: false,
                tokens: None,
                cached: 0,
                served: served.map(at),
                provider: Provider::default(),
            };
            let database = Database { conversations: vec![conversation], tokens: None };
            let request = database.requests(active, &errors, &[], at(90)).pop();
            let turn = database.turns(active, &errors, &[], at(90)).pop();
            (
                request.and_then(|it| Some(it.failure?.is_retried)),
                turn.is_some_and(|it| it.awaits.is_some()),
            )
        };
        assert_eq!(seen(0, 49, Some(10), 1), (Some(true), false));
        assert_eq!(seen(0, 49, Some(10), 0), (Some(false), false));
        assert_eq!(seen(0, 70, Some(10), 1), (Some(false), true));
        assert_eq!(seen(0, 70, Some(60), 1), (None, true));
        assert_eq!(seen(70, 70, None, 1), (None, true));
    }

    #[test]
    fn a_probe_costs_what_the_guard_has_noted_or_else_has_its_share_of_the_side_requests() {
        let db = Connection::open_in_memory().unwrap();
        let tables = r#"
            CREATE TABLE sessions (id, source, chat_id, session_key, parent_session_id, model,
                model_config, billing_base_url, started_at, ended_at);
            CREATE TABLE messages (id, session_id, role, timestamp, finish_reason, tool_calls);
            CREATE TABLE gateway_routing (session_key, entry_json, updated_at);
            INSERT INTO sessions (id, source, session_key) VALUES ('s', 'discord', 'k');
            INSERT INTO messages VALUES (1, 's', 'assistant', 9.0, 'stop', NULL);
            INSERT INTO gateway_routing VALUES ('k', '{"last_prompt_tokens": 1000}', 9)"#;
        let cost_after = |sql| {
            db.execute_batch(sql).unwrap();
            let found = Database::query(&db, Time::default()).unwrap().conversations.remove(0);
            (found.tokens, found.cached)
        };
        assert_eq!(cost_after(tables), (Some(1_000), 0));
        let usage = "CREATE TABLE session_model_usage (session_id, task, api_call_count,
                input_tokens, cache_read_tokens, cache_write_tokens);
            INSERT INTO session_model_usage VALUES ('s', '', 4, 800, 3200, 0),
                ('s', 'title_generation', 1, 150, 0, 50), ('other', 'vision', 1, 9000, 0, 0)";
        assert_eq!(cost_after(usage), (Some(1_050), 800));
        let noted = r#"CREATE TABLE state_meta (key, value);
            INSERT INTO state_meta VALUES ('botcanary:k', '{"tokens": 2000, "cached": 900}')"#;
        assert_eq!(cost_after(noted), (Some(2_000), 900));
    }
}
