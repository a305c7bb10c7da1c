//! Runs the canary as a service: its unit or launch agent, its rights, and their installation.

mod install;
mod launchd;
mod network;
mod rights;
mod text;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use miette::{Result, bail};

pub(crate) use self::install::{has_manager, has_own_manager, install, lingers, uninstall};
use self::network::Network;
pub(crate) use self::rights::{polkit_rule, sudoers};
use crate::config::Config;
use crate::setup::init::{DISCORD, Section, TELEGRAM};
use crate::supervisor::{Host, Runs, Scope, Spec, Tells, UnitName};

pub(crate) const OWN_USER: &str = "botcanary";
/// The service's `StateDirectory`, which is also its own user's home.
pub(crate) const OWN_FOLDER: &str = "/var/lib/botcanary";
/// Begins each file that we write, and may therefore replace.
const MARK: &str = "Written by `botcanary unit`, which replaces it when it is run again.";

/// Who runs the canary.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Account {
    /// A system unit, with a user that is made for it.
    Own,
    /// A system unit, with a user that exists.
    Existing(String),
    /// A unit of this user's own systemd.
    User(String),
    /// A launch agent of this user.
    Launchd(String),
}

impl Account {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Own => OWN_USER,
            Self::Existing(name) | Self::User(name) | Self::Launchd(name) => name,
        }
    }

    pub(crate) fn scope(&self) -> Scope {
        if matches!(self, Self::User(_) | Self::Launchd(_)) { Scope::User } else { Scope::System }
    }
}

/// A user's name, which is safe to write into a unit, a rule and sudoers.
pub(crate) fn parse_user(name: &str) -> Result<String, String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name != "ALL" && name.chars().all(allowed) {
        Ok(name.to_owned())
    } else {
        Err("give a user's name, of letters, digits, _, - and dots".to_owned())
    }
}

/// The service that suits one config.
pub(crate) struct Service<'a> {
    config: &'a Config,
    account: Account,
    binary: PathBuf,
    network: Network,
}

impl<'a> Service<'a> {
    pub(crate) fn new(config: &'a Config, account: Account, binary: PathBuf) -> Result<Self> {
        let network = Network::find(&network_file(config))?;
        let service = Self { config, account, binary, network };
        let is_personal = |spec: &&Spec| match spec.unit() {
            Some(unit) => unit.scope == Scope::User,
            None => spec.how.kind().tells == Tells::Processes,
        };
        let mut local = config.services.values().filter(|it| it.host.is_none());
        if let Some(spec) = local.find(is_personal).filter(|_| service.account == Account::Own) {
            bail!(
                help =
                    "Run `botcanary unit --user` as that service's user, or add `--run-as USER`.",
                "a service with a user of its own could not reach the {}",
                spec.how.service_name()
            );
        }
        let is_plain =
            |text: &str| !text.contains(|c: char| c.is_control() || "\"'\\$*?[".contains(c));
        let tokens = service.tokens();
        let tokens = tokens.iter().map(|(_, file)| file);
        for path in [&service.binary, &config.path, &config.state].into_iter().chain(tokens) {
            if !path.to_str().is_some_and(is_plain) {
                bail!(
                    help = "Move it to a path without quotes, backslashes, $, *, ? and [.",
                    "systemd would misread the path {path:?}"
                );
            }
        }
        Ok(service)
    }

    fn name(&self) -> &str {
        name(self.config)
    }

    pub(crate) fn text(&self) -> String {
        if matches!(self.account, Account::Launchd(_)) { self.plist() } else { self.unit() }
    }

    /// Our own variables by which the programs that it runs are found, as `doctor` found them, and
    /// find their daemons.
    fn carried(&self) -> Vec<(&'static str, String)> {
        let is_needed = matches!(self.account, Account::Launchd(_)) || self.runs() != Runs::Nothing;
        let names =
            ["PATH", "DOCKER_HOST", "PM2_HOME", "TMUX_TMPDIR"].into_iter().filter(|_| is_needed);
        let is_plain =
            |value: &String| !value.contains(|c: char| c.is_control() || "\"\\".contains(c));
        names.filter_map(|name| Some((name, std::env::var(name).ok().filter(is_plain)?))).collect()
    }

    /// Each platform that the config has, with the file that holds its token.
    fn tokens(&self) -> Vec<(&'static Section, PathBuf)> {
        let Config { discord, telegram, path, .. } = self.config;
        let sections = [discord.as_ref().map(|_| &DISCORD), telegram.as_ref().map(|_| &TELEGRAM)];
        let file = |section: &Section| {
            (section.token_file)(self.config).unwrap_or(path.with_file_name(section.credential))
        };
        sections.into_iter().flatten().map(|section| (section, file(section))).collect()
    }

    /// Where the values of the config's `${NAME}`s go.
    fn secrets_file(&self) -> PathBuf {
        self.config.path.with_file_name("secrets.env")
    }

    /// Whether the service must reach something below one of `folders`.
    fn uses(&self, folders: &[&str]) -> bool {
        let Config { path, probes_dir, state, services, .. } = self.config;
        let reports = services.values().filter_map(Spec::local_report_file);
        let configs =
            services.values().filter(|it| it.host.is_none()).flat_map(|it| &it.config_files);
        let certificates = self.network.certificates();
        let mut paths = [path, probes_dir, state, &self.binary]
            .map(PathBuf::as_path)
            .into_iter()
            .chain(reports)
            .chain(configs.map(PathBuf::as_path))
            .chain(certificates.iter().map(PathBuf::as_path));
        let is_below = |path: &Path| folders.iter().any(|folder| path.starts_with(folder));
        paths.any(|path| is_below(path) || path.canonicalize().is_ok_and(|real| is_below(&real)))
    }

    /// What the person still has to see to.
    pub(crate) fn reminders(&self, is_started: bool) -> Vec<String> {
        let (mut reminders, user) = (Vec::new(), self.account.name());
        for (_, file) in self.tokens().iter().filter(|(_, file)| !file.exists()) {
            reminders.push(format!("Put the token in {}, with mode 600.", file.display()));
        }
        let mut variables = self.config.secret_variables();
        variables.retain(|name| {
            !matches!(name.as_str(), "DISCORD_TOKEN" | "TELEGRAM_TOKEN" | "CREDENTIALS_DIRECTORY")
        });
        if !variables.is_empty() && !self.secrets_file().exists() {
            reminders.push(format!(
                "Put {} in {}, as NAME=value lines, with mode 600.",
                variables.join(", "),
                self.secrets_file().display()
            ));
        }
        let (network, file) = (self.network.names(), network_file(self.config));
        if !network.is_empty() && !file.exists() {
            reminders.push(format!(
                "The service gets {} only from {}. `--install` writes that, but with `--root` not \
                 if a proxy has a login.",
                network.join(", "),
                file.display()
            ));
        }
        if self.config.services.values().any(uses_client) && self.account == Account::Own {
            reminders
                .push(format!("ssh and kubectl will run as {user}, whose home is {OWN_FOLDER}."));
        }
        if matches!(self.account, Account::User(_)) {
            if !is_started || !lingers(user) {
                reminders.push(format!(
                    "To run it while you are logged out: sudo loginctl enable-linger {user}"
                ));
            }
            if !system_units(self.config, None).is_empty() {
                reminders.push(format!(
                    "To let it restart system units: botcanary unit --user --polkit | sudo tee {}",
                    rights::rule_file(self.name())
                ));
            }
        }
        reminders
    }
}

/// A fleet whose state folder is `botcanary-NAME` gets a service of that name.
fn name(config: &Config) -> &str {
    let folder = config.state.file_name().and_then(|name| name.to_str());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    folder.filter(|it| it.starts_with("botcanary-") && it.chars().all(is_plain)).unwrap_or(OWN_USER)
}

fn network_file(config: &Config) -> PathBuf {
    config.path.with_file_name("network.env")
}

fn uses_client(spec: &Spec) -> bool {
    spec.host().is_some() || spec.how.kind().runs == Runs::Clients
}

/// The configured system units of one host, or of this machine.
fn system_units<'a>(config: &'a Config, host: Option<&Host>) -> BTreeSet<&'a UnitName> {
    let units = config.services.values().filter_map(Spec::unit);
    let there = units.filter(|unit| unit.scope == Scope::System && unit.host.as_ref() == host);
    there.map(|unit| &unit.name).collect()
}
