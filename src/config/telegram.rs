//! `[telegram]`, and Telegram's ids and usernames as people paste them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use toml::de::DeValue;
use url::Url;

use super::reading::Reading;
use super::sections::{Connection, parse_api_url};
use super::table::Table;
use super::{keys, value};
use crate::core::{BotSettings, ChannelId, MINUTE};
use crate::secret::may_hold_token;
use crate::telegram::{chat, is_group, is_on};

const FIND: &str = "`botcanary init` finds it for you";
/// Telegram's ids have 52 bits at most.
const IDS: std::ops::Range<u64> = 1..1 << 52;

#[derive(Clone, Debug)]
pub struct Telegram {
    /// The probe group.
    pub chat: ChannelId,
    pub alerts: Option<ChannelId>,
    pub operators: Vec<u64>,
    /// Its path does not end in a slash, unless it is nothing else.
    pub api_url: Url,
    pub ready_timeout: Duration,
    pub token_file: Option<PathBuf>,
}

impl Telegram {
    pub const API_URL: &str = "https://api.telegram.org";

    /// Where the board, cards and alerts go.
    pub fn alerts_chat(&self) -> ChannelId {
        self.alerts.unwrap_or(self.chat)
    }

    pub fn parse_api_url(text: &str) -> Result<Url, String> {
        if may_hold_token(text) {
            return Err("leave the token out: the canary adds it to each call".to_owned());
        }
        parse_api_url(text, Self::API_URL)
    }

    /// `None` comes with a fault, unless there is no such section.
    pub(super) fn read(root: &Table, reading: &Reading) -> Option<Self> {
        let table = root.table("telegram", &keys::TELEGRAM)?;
        if !table.has("chat") {
            table.fault(
                "chat",
                "the id of the private probe group is missing: set `chat` under [telegram]",
            );
        }
        let chat = table.get("chat", group);
        let alerts = table.get("alerts", any_chat);
        let operators = table.get("operators", |ids| value::set(ids, person)).unwrap_or_default();
        let Connection { api_url, ready_timeout, token_file } =
            Connection::read(&table, reading, "Telegram", Self::API_URL, Self::parse_api_url)?;
        if alerts.is_none_or(|alerts| Some(alerts) == chat) {
            table.warn(
                "alerts",
                "alerts go to the probe group, where agents may read them, and where they use up \
                 some of its 20 messages a minute: set `alerts` to another chat",
            );
        }
        if operators.is_empty() {
            table.warn(
                "operators",
                "with no `operators`, nobody can restart or pause a bot from Telegram, and its pages \
                 mention nobody",
            );
        }
        Some(Self { chat: chat?, alerts, operators, api_url, ready_timeout, token_file })
    }
}

/// What the schedules ask of one group, in messages a minute, when they are at their fastest.
#[derive(Clone, Copy, Debug)]
pub struct GroupLoad {
    pub group: ChannelId,
    pub bots: usize,
    pub probes: f64,
    pub pings: f64,
}

pub fn group_loads<'a>(bots: impl IntoIterator<Item = &'a BotSettings>) -> Vec<GroupLoad> {
    let mut loads = BTreeMap::new();
    for bot in bots.into_iter().filter(|bot| is_on(bot) && !bot.passive) {
        let group = bot.channel;
        let load =
            loads.entry(group).or_insert(GroupLoad { group, bots: 0, probes: 0.0, pings: 0.0 });
        load.bots += 1;
        load.probes += MINUTE.div_duration_f64(bot.schedule.gap());
        load.pings += bot.pings().map_or(0.0, |ping| MINUTE.div_duration_f64(ping.gap));
    }
    loads.into_values().collect()
}

/// Whether this is meant as a Telegram group, and not as a channel of Discord's.
pub(super) fn names_a_group(value: &DeValue) -> bool {
    value::scalar(value).is_ok_and(|text| text.starts_with(['-', '−']) || text.contains("t.me/"))
}

pub(super) fn group(value: &DeValue) -> Result<ChannelId, String> {
    Some(any_chat(value)?).filter(|it| is_group(*it)).ok_or_else(|| {
        format!("a group's id begins with a minus sign, as in -1001234567890: {FIND}")
    })
}

fn any_chat(value: &DeValue) -> Result<ChannelId, String> {
    parse_chat(&value::scalar(value)?)
}

/// An id, or the link to a message of a private supergroup.
pub fn parse_chat(text: &str) -> Result<ChannelId, String> {
    let text = text.trim().replace('−', "-");
    let linked = text.split_once("t.me/c/").and_then(|(_, ids)| ids.split('/').next());
    let id = match linked {
        Some(group) => {
            group.parse().ok().and_then(|it| (-1_000_000_000_000_i64).checked_sub_unsigned(it))
        }
        None => text.parse().ok(),
    };
    match id.filter(|id| IDS.contains(&id.unsigned_abs())) {
        Some(id) => Ok(chat(id)),
        None if may_hold_token(&text) => {
            Err("this looks like a token, which does not go in these files".to_owned())
        }
        None => Err(format!(
            "this is no id of a Telegram chat: write a number such as -1001234567890, or the \
             t.me/c/ link to one of its messages. {FIND}"
        )),
    }
}

fn person(value: &DeValue) -> Result<u64, String> {
    let id = value::scalar(value)?.parse().ok().filter(|id| IDS.contains(id));
    id.ok_or_else(|| {
        format!("write a person's number, since a username can pass to somebody else: {FIND}")
    })
}

/// A bot's username with its `@`, from that, the bare name, or its `t.me` link.
pub fn parse_username(text: &str) -> Result<String, String> {
    let text = text.trim();
    let name = text.split_once("t.me/").map_or(text, |(_, name)| name.trim_end_matches('/'));
    let name = name.strip_prefix('@').unwrap_or(name);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name && (3..=32).contains(&name.len()) {
        Ok(format!("@{name}"))
    } else if may_hold_token(text) {
        Err("this looks like a token, which does not go in these files: write the bot's username"
            .to_owned())
    } else {
        Err("write the bot's username, as in \"@ceo_bot\", which its profile shows".to_owned())
    }
}
