//! The files that `init` writes. Each is written whole or not at all.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::{fs, io};

use humantime::format_duration;
use toml::Value;
use toml::de::DeTable;
use url::Url;

use crate::config::{self, Config, Discord, Environment, Faults, Pace, Preset, Telegram, slug};
use crate::core::{ChannelId, Schedule};
use crate::replace;
use crate::secret::Secret;
use crate::supervisor::Found;

const CONFIG: &str = include_str!("init-config.toml");

/// One platform's section of `botcanary.toml`, and its token.
pub(crate) struct Section {
    pub name: &'static str,
    /// The key of its probe channel.
    channel: &'static str,
    /// The name of its token's file, and of the credential that a unit passes it as.
    pub credential: &'static str,
    blank: &'static str,
    api_url: &'static str,
    pub token_help: &'static str,
    pub parse_token: fn(&str) -> Result<Secret, String>,
    pub variable: fn(&Environment) -> Option<Result<Secret, Faults>>,
    pub token: fn(&Config) -> Result<Secret, Faults>,
    pub token_file: fn(&Config) -> Option<PathBuf>,
}

pub(crate) const DISCORD: Section = Section {
    name: "discord",
    channel: "channel",
    credential: config::TOKEN_CREDENTIAL,
    blank: "\
[discord]
# Users and roles who may act from Discord, and who are paged. If none, the server's owner.
operators = []
# `channel` is the private probe channel of the bots that name none of their own. `alerts` is where
# the board, the cards and the pages go.
channel = 0
",
    api_url: Discord::API_URL,
    token_help: "set DISCORD_TOKEN, or give --token-file",
    parse_token: config::parse_token,
    variable: Environment::token,
    token: Config::token,
    token_file: |config| config.discord.as_ref()?.token_file.clone(),
};

pub(crate) const TELEGRAM: Section = Section {
    name: "telegram",
    channel: "chat",
    credential: config::TELEGRAM_CREDENTIAL,
    blank: "\
[telegram]
# The people who are paged, and who alone may act from Telegram.
operators = []
# `chat` is the private probe group of the bots that name none of their own. `alerts` is the group or
# the private chat where the board, the cards and the pages go.
chat = 0
",
    api_url: Telegram::API_URL,
    token_help: "set TELEGRAM_TOKEN, or give --telegram-token-file",
    parse_token: config::parse_telegram_token,
    variable: Environment::telegram_token,
    token: Config::telegram_token,
    token_file: |config| config.telegram.as_ref()?.token_file.clone(),
};

impl Section {
    /// Where a key of it and its value are.
    fn find(&self, config: &str, key: &str) -> Option<(Range<usize>, Range<usize>)> {
        let document = DeTable::parse(config).ok()?;
        let table = document.get_ref().get(self.name)?.get_ref().as_table()?;
        table.get_key_value(key).map(|(key, value)| (key.span(), value.span()))
    }

    /// A new key goes below the probe channel, and starts as that line does: with an indent, or
    /// `discord.`.
    fn set(&self, mut config: String, key: &str, value: &str) -> Option<String> {
        if let Some((_, old)) = self.find(&config, key) {
            config.replace_range(old, value);
            return Some(config);
        }
        let (before, after) = config.split_at_checked(self.find(&config, self.channel)?.0.start)?;
        let start = before.rsplit('\n').next()?;
        let (channel, rest) = after.split_once('\n').unwrap_or((after, ""));
        Some(format!("{before}{channel}\n{start}{key} = {value}\n{rest}"))
    }
}

/// What `init` settles in one section of `botcanary.toml`.
pub(crate) struct Answers<'a> {
    pub section: &'static Section,
    /// If there are none, the file's stay.
    pub operators: &'a [u64],
    pub channel: ChannelId,
    pub alerts: Option<ChannelId>,
    pub api_url: &'a Url,
    pub token_file: Option<&'a str>,
}

/// Where a new config keeps its bots, its token and its state.
pub(crate) struct Layout {
    pub probes: String,
    /// What ends the names of its tokens' files.
    beside: String,
    state: Option<String>,
}

impl Layout {
    pub fn of(config: &Path) -> Self {
        let name =
            |path: Option<&Path>| slug(path?.file_stem()?.to_str()?).filter(|it| it != "botcanary");
        let own_name = name(Some(config));
        let fleet = own_name.clone().or_else(|| name(std::path::absolute(config).ok()?.parent()));
        // A second fleet must share nothing with the first.
        let is_second = config::locate(None).is_ok() && !config.exists();
        let suffix = |name: Option<String>| {
            name.filter(|_| is_second)
                .map(|it| format!("-{}", it.trim_start_matches("botcanary-")))
                .unwrap_or_default()
        };
        let (beside, fleet) = (suffix(own_name), suffix(fleet));
        // A folder named `config` is a project's, with `probes` beside it.
        let is_project = config.parent().is_some_and(|folder| folder.ends_with("config"));
        Self {
            probes: format!("{}probes{beside}", if is_project { "../" } else { "" }),
            beside,
            state: match config.starts_with("/etc") {
                true => Some(format!("/var/lib/botcanary{fleet}")),
                false => (!fleet.is_empty()).then(|| format!("~/.local/state/botcanary{fleet}")),
            },
        }
    }

    pub fn token_file(&self, section: &Section) -> String {
        format!("{}{}", section.credential, self.beside)
    }

    /// A new `botcanary.toml`, still without the answers.
    pub fn blank_config(&self, section: &Section) -> String {
        let state = self.state.as_ref().map(|it| format!("state = \"{it}\"\n")).unwrap_or_default();
        CONFIG
            .replace("{section}", section.blank)
            .replace("{probes}", &self.probes)
            .replace("# timezone", &format!("{state}# timezone"))
    }
}

impl Answers<'_> {
    /// The section's keys and their values. One that `has` already is set even to its default.
    fn keys(&self, has: impl Fn(&str) -> bool) -> impl Iterator<Item = (&'static str, String)> {
        let quoted = |text: &str| Value::from(text).to_string();
        let alerts = self.alerts.or(has("alerts").then_some(self.channel));
        let api_url = Some(self.api_url.as_str());
        let values = [
            (
                "api_url",
                api_url
                    .filter(|url| {
                        url.trim_end_matches('/') != self.section.api_url || has("api_url")
                    })
                    .map(quoted),
            ),
            ("token_file", self.token_file.map(quoted)),
            ("alerts", alerts.map(|id| id.to_string())),
            ("operators", (!self.operators.is_empty()).then(|| format!("{:?}", self.operators))),
            (self.section.channel, Some(self.channel.to_string())),
        ];
        values.into_iter().filter_map(|(key, value)| Some((key, value?)))
    }

    /// As lines to paste.
    pub fn lines(&self) -> String {
        self.keys(|_| false).map(|(key, value)| format!("\n{key} = {value}")).collect()
    }

    /// `config` with the answers in it and all else as it was, if its shape allows that.
    pub fn put_in(&self, config: &str) -> Option<String> {
        let Self { section, .. } = self;
        let config = match DeTable::parse(config).ok()?.get_ref().contains_key(section.name) {
            true => config.to_owned(),
            false => format!("{}\n\n{}", config.trim_end(), section.blank),
        };
        let mut keys = self.keys(|key| section.find(&config, key).is_some());
        let edited =
            keys.try_fold(config.clone(), |text, (key, value)| section.set(text, key, &value))?;
        section.find(&edited, section.channel).map(|_| edited)
    }
}

/// A bot's file. `account` is the line that names it, and `channel` is its own probe channel, if it has one.
pub(crate) fn bot_file(
    (account, channel): (&str, Option<ChannelId>),
    preset: &Preset,
    Pace { schedule, timeout, failures }: Pace,
    service: Option<&Found>,
) -> String {
    let restart = match service {
        Some(service) => format!("[restart]\n{}", service.lines()),
        None => "# Without [restart] the canary only pages you. Take one such line:\n\
                 # [restart]\n\
                 # systemd = \"my-bot.service\"  # or docker, pm2, tmux, launchd, kubernetes\n\
                 # webhook = \"https://deploy.example/hooks/my-bot\"\n\
                 # command = [\"supervisorctl\", \"restart\", \"my-bot\"]\n"
            .to_owned(),
    };
    let channel = channel.map(|id| format!("channel = {id}  # its own probe channel\n"));
    let schedule = match schedule {
        Schedule::Every(gap) if preset.has_model => format!(
            "every = \"{}\"  # or less often to save tokens, unless this or `cron` is set",
            format_duration(gap)
        ),
        Schedule::Every(gap) => {
            format!("every = \"{}\"  # or cron = \"*/15 8-20 * * MON-FRI\"", format_duration(gap))
        }
        Schedule::Cron(lines) => format!("cron = \"{lines}\"  # or every = \"30m\""),
    };
    let (Preset { name, about, .. }, channel) = (preset, channel.unwrap_or_default());
    let timeout = format_duration(timeout);
    format!(
        "# One watched bot, which has this file's name. `botcanary check` shows its settings.\n\
         {account}\n\
         preset = \"{name}\"  # {about}\n\
         {channel}\
         \n\
         # It gets these values from its preset and [defaults], unless you change them here:\n\
         # {schedule}\n\
         # timeout = \"{timeout}\"\n\
         # failures = {failures}  # misses in a row that confirm a failure\n\
         \n\
         {restart}\
         # max_uptime = \"6h\"  # for example: past this, restart it at its next idle moment\n"
    )
}

/// A bot's name in chat as one that is safe for a file and easy to type.
pub(crate) fn plain_name(name: &str) -> String {
    let start: String = name.to_lowercase().chars().take(24).collect();
    slug(&start).unwrap_or_else(|| "bot".to_owned())
}

/// Writes a file that has `mode` from its first moment. If it is a link, its target is written.
pub(crate) fn write(path: &Path, content: &str, mode: u32) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let file = replace::stage(&path, content, mode)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Copies a file to a name beside it that is free, and that no load reads.
pub(crate) fn back_up(path: &Path) -> io::Result<PathBuf> {
    let mut backup = path.with_added_extension("bak");
    while backup.symlink_metadata().is_ok() {
        backup.add_extension("bak");
    }
    fs::copy(path, &backup).map(|_| backup)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_change_their_own_lines_and_no_other() {
        let api_url = &Discord::API_URL.parse().unwrap();
        let answers = Answers {
            section: &DISCORD,
            operators: &[],
            channel: ChannelId(7),
            alerts: Some(ChannelId(2)),
            api_url,
            token_file: Some("t"),
        };
        let old = "# Mine.\n[discord]\nchannel = '1' # probes\nalerts = 2\n";
        let new = "# Mine.\n[discord]\nchannel = 7 # probes\ntoken_file = \"t\"\nalerts = 2\n";
        assert_eq!(answers.put_in(old).unwrap(), new);
        let dotted = "discord.channel = 7\ndiscord.alerts = 2\ndiscord.token_file = \"t\"\n";
        assert_eq!(answers.put_in("discord.channel = 1").unwrap(), dotted);
        assert_eq!(answers.put_in("discord = { channel = 1 }"), None);
    }

    #[test]
    fn any_name_in_discord_makes_a_name_that_loads_and_stays_in_its_folder() {
        let names = ["CEO Bot 🤖", "../../etc/passwd", "🤖", "Émile\n"].map(plain_name);
        assert_eq!(names, ["ceo-bot", "etc-passwd", "bot", "émile"]);
        assert!(names.iter().all(|name| crate::config::parse_name(name).is_ok()));
    }
}
