//! The sections of `botcanary.toml` that are not about bots.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use toml::de::DeValue;
use url::Url;

use super::id::{self, Kind};
use super::quantity::{duration, wait};
use super::reading::Reading;
use super::table::Table;
use super::{keys, limits, value};
use crate::core::{ChannelId, MINUTE, QuietHours};
use crate::discord::REQUESTS_PER_SECOND;
use crate::http::is_loopback;
use crate::secret::{Secret, may_hold_token};

pub(super) const READY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Discord {
    pub channel: ChannelId,
    pub alerts: Option<ChannelId>,
    /// Users and roles, which their ids do not tell apart.
    pub operators: Vec<u64>,
    /// Its path does not end in a slash, unless it is nothing else.
    pub api_url: Url,
    pub ready_timeout: Duration,
    pub requests_per_second: u32,
    pub token_file: Option<PathBuf>,
}

impl Discord {
    pub const API_URL: &str = "https://discord.com/api/v10";

    /// Where the board, cards and alerts go.
    pub fn alerts_channel(&self) -> ChannelId {
        self.alerts.unwrap_or(self.channel)
    }

    pub fn parse_api_url(text: &str) -> Result<Url, String> {
        parse_api_url(text, Self::API_URL)
    }

    /// `None` comes with a fault, unless there is no such section.
    pub(super) fn read(root: &Table, reading: &Reading) -> Option<Self> {
        let needs_channel =
            "the id of the private probe channel is missing: set `channel` under [discord]";
        if !root.has("discord") && !root.has("telegram") {
            root.fault("discord", format!("{needs_channel}, or `chat` under [telegram]"));
        }
        let table = root.table("discord", &keys::DISCORD)?;
        if !table.has("channel") {
            table.fault("channel", needs_channel);
        }
        let channel = id::get(&table, "channel", Kind::Channel).map(ChannelId);
        let alerts = id::get(&table, "alerts", Kind::Channel).map(ChannelId);
        let operators = id::get_all(&table, "operators", Kind::UserOrRole).unwrap_or_default();
        let Connection { api_url, ready_timeout, token_file } =
            Connection::read(&table, reading, "Discord", Self::API_URL, Self::parse_api_url)?;
        let requests_per_second = table
            .get("requests_per_second", |value| value::count(value, limits::REQUESTS_PER_SECOND))
            .unwrap_or(REQUESTS_PER_SECOND);

        if alerts.is_none_or(|alerts| Some(alerts) == channel) {
            table.warn(
                "alerts",
                "alerts go to the probe channel, where agents can read them and take them \
                 into their prompts: set `alerts` to another channel",
            );
        }
        if requests_per_second > REQUESTS_PER_SECOND {
            table.warn(
                "requests_per_second",
                "unless Discord has raised this token's limit, it refuses all but 50 requests \
                 a second, and bans an address that is refused too often",
            );
        }
        Some(Self {
            channel: channel?,
            alerts,
            operators,
            api_url,
            ready_timeout,
            requests_per_second,
            token_file,
        })
    }
}

/// The keys that the sections of both platforms have.
pub(super) struct Connection {
    pub api_url: Url,
    pub ready_timeout: Duration,
    pub token_file: Option<PathBuf>,
}

impl Connection {
    pub fn read(
        table: &Table,
        reading: &Reading,
        platform: &str,
        usual_url: &str,
        parse_url: fn(&str) -> Result<Url, String>,
    ) -> Option<Self> {
        let api_url = table.get("api_url", |url| parse_url(&value::text(url)?));
        let api_url = api_url.or_else(|| Url::parse(usual_url).ok())?;
        let ready_timeout = table.get("ready_timeout", duration).unwrap_or(READY_TIMEOUT);
        let token_file = table.get("token_file", token_file);
        let token_file = token_file.map(|path| reading.environment.resolve(&path, table.folder()));
        if api_url.scheme() == "http" && !is_loopback(&api_url) {
            table.warn(
                "api_url",
                "`api_url` is plain HTTP, so the token crosses the network unencrypted",
            );
        }
        if ready_timeout < Duration::from_secs(5) {
            let text = format!(
                "with a `ready_timeout` under 5 s, a slow {platform} makes the canary reconnect \
                 again and again"
            );
            table.warn("ready_timeout", text);
        }
        Some(Self { api_url, ready_timeout, token_file })
    }
}

pub(super) fn parse_api_url(text: &str, example: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    let url = Url::parse(text.trim().trim_end_matches('/')).ok().filter(is_plain);
    url.ok_or_else(|| format!("write a URL like {example}, with no login or query"))
}

fn token_file(value: &DeValue) -> Result<PathBuf, String> {
    // Later messages name the path, so it must not be the token itself.
    if value.as_str().is_some_and(|text| !text.contains('/') && may_hold_token(text)) {
        return Err("this looks like the token itself: put it in a file, and name the file".into());
    }
    value::path(value)
}

#[derive(Clone, Copy, Debug)]
pub struct Fleet {
    pub hold: Duration,
    pub spacing: Duration,
    pub probes_per_day: Option<u32>,
}

impl Fleet {
    pub(super) fn read(root: &Table) -> Self {
        let mut fleet =
            Self { hold: 5 * MINUTE, spacing: Duration::from_secs(30), probes_per_day: None };
        if let Some(table) = root.table("fleet", &keys::FLEET) {
            table.set(&mut fleet.hold, "hold", wait);
            table.set(&mut fleet.spacing, "spacing", wait);
            let cap = |value: &DeValue| value::count(value, limits::PROBES_PER_DAY);
            fleet.probes_per_day = table.get("probes_per_day", cap);
            if fleet.hold < MINUTE {
                table.warn(
                    "hold",
                    "with a `hold` under 1 min, a provider's short outage leads to a trial restart",
                );
            }
            if fleet.spacing < Duration::from_secs(5) {
                table.warn(
                    "spacing",
                    "with a `spacing` under 5 s, many services may start at once and starve \
                     each other",
                );
            }
        }
        fleet
    }
}

#[derive(Clone, Debug)]
pub struct Notify {
    pub webhook: Option<Secret>,
    pub heartbeat: Option<Secret>,
    pub heartbeat_every: Duration,
    pub quiet_hours: Option<QuietHours>,
}

impl Notify {
    pub(super) fn read(root: &Table, reading: &Reading) -> Self {
        let mut notify =
            Self { webhook: None, heartbeat: None, heartbeat_every: MINUTE, quiet_hours: None };
        if let Some(table) = root.table("notify", &keys::NOTIFY) {
            let url =
                |key| table.get(key, |url| reading.filler(&table, key).url(&value::text(url)?));
            (notify.webhook, notify.heartbeat) = (url("webhook"), url("heartbeat"));
            table.set(&mut notify.heartbeat_every, "heartbeat_every", duration);
            notify.quiet_hours =
                table.get("quiet_hours", |it| QuietHours::parse(&value::text(it)?, reading.zone));
            if notify.quiet_hours.is_some() && !root.has("timezone") {
                table.warn(
                    "quiet_hours",
                    "with no `timezone` at the top of this file, these hours are in UTC",
                );
            }
            if notify.heartbeat.is_some() && notify.heartbeat_every < Duration::from_secs(10) {
                table.warn(
                    "heartbeat_every",
                    "a heartbeat more often than every 10 s may run into its receiver's rate limit",
                );
            }
        }
        notify
    }
}

pub(super) fn metrics(root: &Table) -> Option<SocketAddr> {
    root.table("metrics", &keys::METRICS)?.get("listen", |value| {
        let text = value::scalar(value)?;
        // A port by itself stays on this machine. No name is looked up, since a load is offline.
        let address = match text.strip_prefix("localhost:").unwrap_or(&text).parse::<u16>() {
            Ok(port) => Ok(SocketAddr::from(([127, 0, 0, 1], port))),
            Err(_) => text.parse(),
        };
        address.map_err(|_| {
            "write an address and a port: \"127.0.0.1:9464\" for this machine, or \
             \"0.0.0.0:9464\" for any"
                .to_owned()
        })
    })
}
