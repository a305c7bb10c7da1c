//! A bot's settings in the making: its preset, then `[defaults]`, then its file, each laid over the
//! last.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chrono_tz::Tz;
use regex::Regex;
use toml::de::DeValue;

use super::id::{self, Kind};
use super::preset::Preset;
use super::quantity::{duration, wait};
use super::reading::Reading;
use super::remark::Place;
use super::restart::RestartDraft;
use super::select::parse_group;
use super::table::Table;
use super::{keys, limits, ping, posts, value};
use crate::core::{
    BotName, BotSettings, ChannelId, DAILY_TOKENS, ExpectedPost, MINUTE, Origin, Patterns,
    Schedule, ServiceName, UserId, Window, span,
};
use crate::telegram::is_group;
use crate::{discord, telegram};

/// Chosen with `benches/models`. Asked for a "code", small models write a program.
pub(crate) const PROBE_TEXT: &str = "This is a health check, and needs no tools.\n\
                          Copy this ID without its dash. Write nothing else.\n\n{code}";

/// The probe keys, but for `bot` and `preset`.
#[derive(Clone, Debug)]
pub(super) struct Draft {
    channel: Option<ChannelId>,
    groups: Arc<[String]>,
    urgent: bool,
    timezone: Option<Tz>,
    schedule: Schedule,
    timeout: Duration,
    slow: Option<Duration>,
    retry: Duration,
    failures: u32,
    message: Arc<str>,
    expect: Option<Regex>,
    /// The user's own.
    patterns: Vec<Arc<Patterns>>,
    watch: Option<Vec<ChannelId>>,
    passive: bool,
    reply_to_missed: bool,
    maintenance: Vec<Window>,
    posts: Vec<ExpectedPost>,
    pub(super) ping: ping::Choice,
    ping_every: Duration,
    pub(super) restart: RestartDraft,
    /// Where the user last set each key.
    pub(super) places: BTreeMap<&'static str, Place>,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            channel: None,
            groups: Arc::default(),
            urgent: false,
            timezone: None,
            schedule: Schedule::Every(30 * MINUTE),
            timeout: 2 * MINUTE,
            slow: None,
            retry: Duration::from_secs(30),
            failures: 3,
            message: PROBE_TEXT.into(),
            expect: None,
            patterns: Vec::new(),
            watch: None,
            passive: false,
            reply_to_missed: true,
            maintenance: Vec::new(),
            posts: Vec::new(),
            ping: ping::Choice::Presets,
            ping_every: MINUTE,
            restart: RestartDraft::default(),
            places: BTreeMap::new(),
        }
    }
}

impl Draft {
    /// Lays one of the user's tables over this draft.
    pub(super) fn read(&mut self, table: &Table, reading: &Reading) {
        self.read_values(table, reading);
        self.patterns.extend(reading.patterns(table));
        let group = |name: &DeValue| parse_group(&value::text(name)?);
        table.set(&mut self.groups, "groups", |groups| value::set(groups, group));
        table.set(&mut self.urgent, "urgent", value::flag);
        table.set(&mut self.reply_to_missed, "reply_to_missed", value::flag);
        table.set(&mut self.ping, "ping", ping::choice);
        table.set(&mut self.ping_every, "ping_every", duration);
        table.set(&mut self.timezone, "timezone", value::zone);
        if let Some(posts) = posts::read(table, reading) {
            self.posts = posts;
        }
        for key in
            ["expect", "notices", "errors"].into_iter().filter(|key| table.holds_invisible(key))
        {
            let text = format!(
                "`{key}` holds an invisible character, such as a no-break space, so it will not \
                 match plain text: type it again"
            );
            table.warn(key, text);
        }
        self.places.extend(table.places());
        if let Some(restart) = table.table("restart", &keys::RESTART) {
            self.restart.places.extend(restart.places());
        }
    }

    /// The part of [`Self::read`] that holds for a preset's table too.
    pub(super) fn read_values(&mut self, table: &Table, reading: &Reading) {
        if table.has("every") && table.has("cron") {
            table.fault("cron", "`every` and `cron` are both set: keep one of the two");
        }
        table.set(&mut self.schedule, "every", |value| duration(value).map(Schedule::Every));
        table.set(&mut self.schedule, "cron", |value| reading.cron(value).map(Schedule::Cron));
        table.set(&mut self.timeout, "timeout", duration);
        table.set(&mut self.slow, "slow", duration);
        table.set(&mut self.retry, "retry", wait);
        table.set(&mut self.failures, "failures", |value| value::count(value, limits::FAILURES));
        table.set(&mut self.message, "message", |text| message(text, &["code", "mention"]));
        table.set(&mut self.passive, "passive", value::flag);
        if let Some(expect) = table.get("expect", |value| reading.regex(value)) {
            self.expect = Some(expect).filter(|expect| !expect.as_str().is_empty());
        }
        self.channel = id::get(table, "channel", Kind::Place).map(ChannelId).or(self.channel);
        if let Some(watch) = id::get_all(table, "watch", Kind::Place) {
            self.watch = Some(watch.into_iter().map(ChannelId).collect());
        }
        if let Some(windows) = table.tables("maintenance", &keys::WINDOW) {
            self.maintenance = windows.iter().filter_map(|table| window(table, reading)).collect();
        }
        if let Some(restart) = table.table("restart", &keys::RESTART) {
            self.restart.read(&restart, reading);
        }
    }

    /// The probe channel that it names, if that is on the platform of `account`.
    pub(super) fn channel_for(&self, account: &Account) -> Option<ChannelId> {
        self.channel.filter(|channel| account.can_be_in(*channel))
    }

    /// Refuses each key of `table`, which it has just read, that names a place with an `objection`.
    pub(super) fn check_places(
        &self,
        table: &Table,
        objection: impl Fn(ChannelId) -> Option<&'static str>,
    ) {
        let named = [
            ("channel", Vec::from_iter(self.channel)),
            ("watch", self.watch.clone().unwrap_or_default()),
            ("posts", self.posts.iter().map(|post| post.channel).collect()),
        ];
        for (key, places) in named.into_iter().filter(|(key, _)| table.has(key)) {
            if let Some(why) = places.into_iter().find_map(&objection) {
                table.fault(key, format!("`{key}` {why}"));
            }
        }
    }

    pub(super) fn pace(&self) -> Pace {
        Pace { schedule: self.schedule.clone(), timeout: self.timeout, failures: self.failures }
    }

    pub(super) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(super) fn bot(&self, who: Who, preset: &Preset, service: ServiceName) -> BotSettings {
        let timezone = self.timezone.unwrap_or(who.timezone);
        let window = |it: &Window| Window { opens: it.opens.in_zone(timezone), length: it.length };
        let post = |it: &ExpectedPost| ExpectedPost { cron: it.cron.in_zone(timezone), ..*it };
        let (link, user, account, mention) = match &who.account {
            Account::Discord(id) => (&*discord::LINK, *id, Some(*id), discord::mention_of(*id)),
            Account::Telegram(name) => (&*telegram::LINK, telegram::user(name), None, name.clone()),
        };
        // `[defaults]` may name places on both platforms, and each bot takes those on its own.
        let is_here = |channel: &ChannelId| who.account.can_be_in(*channel);
        let watch = self.watch.as_ref().filter(|all| all.is_empty() || all.iter().any(is_here));
        let is_chosen = self.places.contains_key("every") || self.places.contains_key("cron");
        BotSettings {
            name: who.name,
            link: link.clone(),
            user,
            account,
            mention,
            channel: who.channel,
            origin: who.origin,
            service,
            preset: preset.shared_name(),
            groups: self.groups.clone(),
            urgent: self.urgent,
            timezone,
            schedule: self.schedule.in_zone(timezone),
            uncapped: None,
            token_budget: (preset.has_model && !is_chosen).then_some(DAILY_TOKENS),
            is_spaced: false,
            ping: self.ping.settings(preset, self.ping_every),
            has_model: preset.has_model,
            probe_tokens: preset.probe_tokens.into(),
            timeout: self.timeout,
            slow: self.slow.unwrap_or(self.timeout * 3 / 8),
            retry: self.retry,
            failures: self.failures,
            message: self.message.clone(),
            expect: self.expect.clone(),
            patterns: std::iter::once(preset.patterns()).chain(self.patterns.clone()).collect(),
            watch: watch.map(|all| all.iter().copied().filter(is_here).collect()),
            passive: self.passive,
            reply_to_missed: self.reply_to_missed,
            maintenance: self.maintenance.iter().map(window).collect(),
            posts: self.posts.iter().filter(|it| is_here(&it.channel)).map(post).collect(),
            deaf_hint: match who.account {
                Account::Discord(_) => preset.deaf_hint.clone(),
                Account::Telegram(_) => preset.telegram_deaf_hint.clone(),
            },
        }
    }
}

/// The keys that people change most.
pub(crate) struct Pace {
    pub schedule: Schedule,
    pub timeout: Duration,
    pub failures: u32,
}

/// What no preset or default can say about a bot.
pub(super) struct Who {
    pub(super) name: BotName,
    pub(super) account: Account,
    pub(super) channel: ChannelId,
    pub(super) origin: Origin,
    /// The main file's.
    pub(super) timezone: Tz,
}

pub(super) enum Account {
    Discord(UserId),
    /// A username, with its `@`.
    Telegram(Arc<str>),
}

impl Account {
    pub(super) fn can_be_in(&self, channel: ChannelId) -> bool {
        is_group(channel) == matches!(self, Self::Telegram(_))
    }
}

/// Text that we post to a bot.
pub(super) fn message(value: &DeValue, placeholders: &[&str]) -> Result<String, String> {
    let text = value::some_text(value)?.trim().to_owned();
    // Discord counts in UTF-16.
    let length = text
        .replace("{mention}", "<@18446744073709551615>")
        .replace("{code}", "K7Q-4XD")
        .encode_utf16()
        .count();
    let misspelt =
        text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).find_map(|word| {
            keys::nearest(word, placeholders.iter().copied()).filter(|right| *right != word)
        });
    if let Some(right) = misspelt {
        Err(format!("a placeholder is misspelt: did you mean {{{right}}}?"))
    } else if length > limits::MESSAGE {
        Err(format!("it has {length} characters, and the limit is {}", limits::MESSAGE))
    } else {
        Ok(text)
    }
}

fn window(table: &Table, reading: &Reading) -> Option<Window> {
    for key in keys::WINDOW.names().filter(|key| !table.has(key)) {
        let example = r#"{ cron = "0 3 * * SUN", for = "30m" }"#;
        table.fault(key, format!("a maintenance window needs `{key}`, as in {example}"));
    }
    let opens = table.get("cron", |value| reading.cron(value));
    let (opens, length) = opens.zip(table.get("for", duration))?;
    if length >= opens.longest_gap() {
        let text = format!(
            "this window never closes, so the bot would never be watched: make `for` less than {}",
            span(opens.longest_gap())
        );
        table.fault("for", text);
    }
    Some(Window { opens, length })
}
