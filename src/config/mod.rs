//! The settings: `botcanary.toml`, a file for each bot, the presets, and what commands have changed.
//!
//! A load is offline and needs no token. It reports every fault at once, each with its file and
//! line, and none of its messages repeats a secret.

mod advice;
mod bot;
mod cap;
mod draft;
mod effective;
mod environment;
mod folder;
mod id;
mod keys;
mod limits;
mod load;
mod overrides;
mod patterns;
mod ping;
mod policy;
mod posts;
mod preset;
mod quantity;
mod reading;
mod remark;
mod restart;
mod roster;
mod sections;
mod select;
mod source;
mod table;
mod target;
mod telegram;
#[cfg(test)]
mod tests;
mod token;
mod value;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chrono_tz::Tz;

pub(crate) use self::draft::PROBE_TEXT;
pub(crate) use self::draft::Pace;
pub use self::effective::{as_estimated, with_services};
pub use self::environment::Environment;
pub(crate) use self::environment::locate;
pub(crate) use self::id::{parse_name, slug};
pub(crate) use self::keys::nearest;
pub(crate) use self::load::state_dir;
pub(crate) use self::overrides::fit;
pub use self::overrides::{Change, Overrides, Typed};
pub(crate) use self::preset::Preset;
pub use self::preset::{RecipeIds, recipe, telegram_recipe};
pub use self::quantity::parse_duration;
use self::remark::{Fault, Place};
pub(crate) use self::remark::{Faults, Warning};
pub(crate) use self::sections::{Discord, Fleet, Notify};
pub(crate) use self::select::{ALL, Selection};
pub use self::telegram::{GroupLoad, Telegram, group_loads, parse_chat, parse_username};
pub use self::token::{TELEGRAM_CREDENTIAL, parse_telegram_token};
pub(crate) use self::token::{TOKEN_CREDENTIAL, parse_token};
use crate::core::{BotSettings, Mode, ServiceName, ServiceSettings, Settings, UserId};
use crate::discord;
use crate::secret::Secret;
use crate::supervisor::Spec;

/// What the files say. Every path in it is absolute, but for a `report_file` on another host.
#[derive(Clone, Debug)]
pub struct Config {
    pub path: PathBuf,
    pub probes_dir: PathBuf,
    pub state: PathBuf,
    pub timezone: Tz,
    pub retention: Duration,
    /// At least one of these two is there.
    pub discord: Option<Discord>,
    pub telegram: Option<Telegram>,
    pub fleet: Fleet,
    pub notify: Notify,
    pub metrics: Option<SocketAddr>,
    /// The bots that have a file, in order of name.
    pub bots: Vec<Arc<BotSettings>>,
    /// The services that can be restarted.
    pub services: BTreeMap<ServiceName, Spec>,
    /// The canary's own ids on Discord and on Telegram, if there are tokens to tell them.
    pub canary: Option<UserId>,
    pub telegram_canary: Option<UserId>,
    pub warnings: Vec<Warning>,
    /// Where each of `bots` has its id.
    bot_places: Vec<Place>,
    policies: Vec<Arc<ServiceSettings>>,
    defaults: bot::Defaults,
    token: token::TokenSource,
    telegram_token: token::TokenSource,
    variables: BTreeSet<String>,
    unset: BTreeSet<Fault>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, Faults> {
        Self::load_in(path, &Environment::of_process())
    }

    pub fn load_in(path: &Path, environment: &Environment) -> Result<Self, Faults> {
        load::load(path, environment)
    }

    /// For what cannot be done without Discord.
    pub fn discord(&self) -> Result<&Discord, Faults> {
        self.discord.as_ref().ok_or_else(|| self.lacks("discord"))
    }

    pub fn telegram(&self) -> Result<&Telegram, Faults> {
        self.telegram.as_ref().ok_or_else(|| self.lacks("telegram"))
    }

    fn lacks(&self, section: &str) -> Faults {
        let text = format!("there is no [{section}] here: `botcanary init` adds it");
        Fault::new(&Place::file(&self.path), text).into()
    }

    /// The longer of the two platforms'. The canary's other waits for outside things go by it.
    pub fn ready_timeout(&self) -> Duration {
        let discord = self.discord.as_ref().map(|it| it.ready_timeout);
        let telegram = self.telegram.as_ref().map(|it| it.ready_timeout);
        discord.max(telegram).unwrap_or(sections::READY_TIMEOUT)
    }

    /// From `TELEGRAM_TOKEN`, else `token_file`, else the systemd credential.
    pub fn telegram_token(&self) -> Result<Secret, Faults> {
        Ok(self.telegram_token.read()?)
    }

    /// From `DISCORD_TOKEN`, else `token_file`, else the systemd credential.
    pub fn token(&self) -> Result<Secret, Faults> {
        Ok(self.token.read()?)
    }

    /// A `${NAME}` that is not set is only a warning at a load, and stays as it was written.
    /// Whoever is about to call a webhook asks this first.
    pub fn require_secrets(&self) -> Result<(), Faults> {
        Faults::or_ok(self.unset.iter().cloned())
    }

    /// The environment variables that no child process may inherit.
    pub fn secret_variables(&self) -> Vec<String> {
        let ours = [token::DISCORD.variable, token::TELEGRAM.variable, "CREDENTIALS_DIRECTORY"]
            .map(str::to_owned);
        ours.into_iter().chain(self.variables.iter().cloned()).collect()
    }

    /// Refuses a bot that is the canary itself. A load does this if the token tells the id.
    pub fn check_canary(&self, canary: UserId) -> Result<(), Faults> {
        let text = |bot: &BotSettings| {
            let key = if crate::telegram::is_on(bot) { "telegram" } else { "bot" };
            format!(
                "`{key}` is the canary's own id, and it cannot answer its own probes: name the bot \
                 to watch, and give the canary an account and a token of its own"
            )
        };
        let own = self.bots.iter().zip(&self.bot_places).filter(|(bot, _)| bot.user == canary);
        Faults::or_ok(own.map(|(bot, place)| Fault::new(place, text(bot))))
    }

    /// Refuses these files for a canary that was started from `running`, if they differ in platforms.
    pub fn check_platforms(&self, running: &Self) -> Result<(), Faults> {
        let sections = |it: &Self| (it.discord.is_some(), it.telegram.is_some());
        let text = "[discord] or [telegram] was added or removed, which a reload cannot do: \
                    restart the canary";
        let differs = sections(self) != sections(running);
        Faults::or_ok(differs.then(|| Fault::new(&Place::file(&self.path), text)))
    }

    /// What a bot of this preset gets, from that and `[defaults]`, if its file is silent.
    pub(crate) fn pace_of(&self, preset: &'static Preset) -> Pace {
        self.defaults.over(preset).pace()
    }

    /// How long the bot may take to start and answer.
    pub(crate) fn grace_of(&self, bot: &BotSettings) -> Duration {
        let service = self.policies.iter().find(|service| service.name == bot.service);
        service.map(|service| service.policy.grace).unwrap_or_default()
    }

    /// What the core is told. Overrides that do not fit are left out: see [`Overrides::set_aside`].
    pub fn settings(&self, overrides: &Overrides, mode: Mode) -> Settings {
        let merged = overrides.merge(self);
        let discord = self.discord.as_ref().map(|_| discord::LINK.clone());
        let telegram = self.telegram.as_ref().map(|_| crate::telegram::LINK.clone());
        Settings {
            links: discord.into_iter().chain(telegram).collect(),
            bots: merged.bots,
            services: merged.services,
            hold: self.fleet.hold,
            spacing: self.fleet.spacing,
            ready_timeout: self.ready_timeout(),
            quiet_hours: self.notify.quiet_hours.clone(),
            mode,
        }
    }
}
