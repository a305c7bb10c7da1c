//! The last message of each recent conversation, from its database. No text of one is asked for.

use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Row};

use super::errors::Failure;
use crate::core::{BotSettings, ChannelId, ErrorClass, ProbeUse, Time, Turn};
use crate::evidence::source::tool_name;
use crate::evidence::{SLACK, file};
use crate::host::steps;

/// Of the latest 500 messages, those since the gateway's start.
const LATEST: &str = "
    WITH recent AS (
        SELECT * FROM (SELECT id, session_id, role, timestamp FROM messages ORDER BY id DESC LIMIT 500)
        WHERE timestamp >= ?1 AND role IN ('user', 'assistant', 'tool')
    ), ends AS (
        SELECT session_id, max(id) AS id, min(timestamp) AS first,
               max(timestamp) FILTER (WHERE role = 'user') AS asked
        FROM recent GROUP BY session_id
    )
    SELECT s.id, s.source, s.chat_id, m.role, m.timestamp, coalesce(asked, first),
           m.tool_calls ->> '$[0].function.name',
           (SELECT entry_json ->> '$.origin.parent_chat_id' FROM gateway_routing r
            WHERE r.session_key = s.session_key),
           (SELECT entry_json ->> '$.last_prompt_tokens' FROM gateway_routing r
            WHERE r.session_key = s.session_key)
    FROM ends JOIN messages m USING (id) JOIN sessions s ON s.id = ends.session_id
    WHERE s.ended_at ISNULL AND s.source NOT IN ('cli', 'tui')";
const FULLEST: &str = "
    SELECT max(tokens) FROM (
        SELECT entry_json ->> '$.last_prompt_tokens' AS tokens FROM gateway_routing
        ORDER BY updated_at DESC, rowid DESC LIMIT 64
    ) WHERE tokens > 0";

pub(super) struct Database {
    conversations: Vec<Conversation>,
    /// Of the fullest.
    pub tokens: Option<u64>,
}

struct Conversation {
    id: String,
    /// A subagent's or a timer's turn is not among those that the gateway counts.
    is_uncounted: bool,
    channel: Option<ChannelId>,
    /// If that is a thread.
    parent: Option<ChannelId>,
    asked: Time,
    /// When the model or a tool last got anywhere since then.
    progress: Option<Time>,
    tool: Option<String>,
    is_answered: bool,
    /// Of its latest request.
    tokens: Option<u32>,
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
            let since = (since - SLACK).millis() as f64 / 1_000.0;
            let conversations =
                db.prepare(LATEST)?.query_map([since], conversation)?.collect::<Result<_, _>>()?;
            let tokens: Option<u32> = db.query_row(FULLEST, [], |row| row.get(0))?;
            Ok(Self { conversations, tokens: tokens.map(u64::from) })
        };
        read().map_err(|_| ErrorKind::InvalidData.into())
    }

    /// Adds the conversations of another profile that the same gateway serves.
    pub fn join(&mut self, other: Self) {
        self.conversations.extend(other.conversations);
        self.tokens = self.tokens.max(other.tokens);
    }

    /// A turn that was stopped looks like one under way, so of those the gateway's count of `active`
    /// keeps the likeliest. No stream can be seen, so none is in full view.
    pub fn turns(
        &self,
        active: usize,
        failures: &[Failure],
        bots: &[Arc<BotSettings>],
        now: Time,
    ) -> Vec<Turn> {
        let has_failed = |it: &Conversation| {
            let last = it.progress.unwrap_or(it.asked);
            failures.iter().any(|failure| failure.session == it.id && failure.at >= last)
        };
        let open = self.conversations.iter().filter(|it| !it.is_answered && !has_failed(it));
        let (uncounted, mut counted): (Vec<_>, Vec<_>) = open.partition(|it| it.is_uncounted);
        counted.sort_by_key(|it| Reverse(it.progress.unwrap_or(it.asked)));
        let unknown = Turn {
            bot: None,
            channel: None,
            age: Duration::ZERO,
            progress: None,
            tool: None,
            is_in_full_view: false,
            awaits: None,
        };
        let turn = |it: &&Conversation| Turn {
            channel: it
                .parent
                .filter(|id| bots.iter().any(|bot| bot.channel == *id))
                .or(it.channel),
            age: steps::since(now, it.asked),
            progress: it.progress.map(|at| steps::since(now, at)),
            tool: it.tool.clone(),
            ..unknown.clone()
        };
        let known = counted.iter().take(active).chain(&uncounted).map(turn);
        known.chain((active > counted.len()).then(|| unknown.clone())).collect()
    }

    pub fn probe(&self, bot: &BotSettings) -> Option<ProbeUse> {
        let is_there = |it: &&Conversation| [it.channel, it.parent].contains(&Some(bot.channel));
        let answered = self.conversations.iter().filter(is_there).filter(|it| it.is_answered);
        let tokens = answered.max_by_key(|it| it.asked)?.tokens.filter(|it| *it > 0)?.into();
        Some(ProbeUse { bot: bot.user, channel: bot.channel, tokens, is_disposable: false })
    }

    /// Whether `failure` holds, as the model has not spoken since. A full context stops only the
    /// conversation that it is in, so it counts, and ends, in the channel of the `probes` alone.
    pub fn stands(&self, failure: &Failure, class: ErrorClass, probes: ChannelId) -> bool {
        let mut concerned = self.conversations.iter().filter(|it| match class {
            ErrorClass::Context => [it.channel, it.parent].contains(&Some(probes)),
            other => matches!(other, ErrorClass::Quota | ErrorClass::Auth),
        });
        concerned.clone().any(|it| it.id == failure.session)
            && concerned.all(|it| it.progress <= Some(failure.at))
    }
}

fn conversation(row: &Row) -> rusqlite::Result<Conversation> {
    let text = |column| row.get::<_, Option<String>>(column);
    let time =
        |column| row.get::<_, f64>(column).map(|it| Time::from_millis((it * 1_000.0) as i64));
    let (source, role) = (text(1)?.unwrap_or_default(), text(3)?.unwrap_or_default());
    let channel =
        |id: Option<String>| id?.parse().ok().filter(|_| source == "discord").map(ChannelId);
    let tool = text(6)?.map(|name| tool_name(&name));
    Ok(Conversation {
        id: row.get(0)?,
        is_uncounted: matches!(source.as_str(), "subagent" | "cron"),
        channel: channel(text(2)?),
        parent: channel(text(7)?),
        asked: time(5)?,
        progress: Some(time(4)?).filter(|_| role != "user"),
        is_answered: role == "assistant" && tool.is_none(),
        tool,
        tokens: row.get(8).unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_elsewhere_ends_a_quota_but_not_a_full_context() {
        let conversation = |(id, progress): (u64, Option<i64>)| Conversation {
            id: id.to_string(),
            is_uncounted: false,
            channel: Some(ChannelId(id)),
            parent: None,
            asked: Time::default(),
            progress: progress.map(Time::from_millis),
            tool: None,
            is_answered: false,
            tokens: None,
        };
        let failure =
            Failure { session: "1".into(), at: Time::from_millis(5), text: String::new() };
        let stands = |own, other| {
            let conversations = [(1, own), (2, other)].map(conversation).into();
            let database = Database { conversations, tokens: None };
            [ErrorClass::Quota, ErrorClass::Context]
                .map(|it| database.stands(&failure, it, ChannelId(1)))
        };
        assert_eq!(stands(None, Some(4)), [true, true]);
        assert_eq!(stands(None, Some(6)), [false, true]);
        assert_eq!(stands(Some(6), None), [false, false]);
    }
}
