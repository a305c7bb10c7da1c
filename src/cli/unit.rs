use std::path::PathBuf;
use std::process::ExitCode;

use miette::{Result, bail, miette};

use super::{Global, output};
use crate::config::{self, Config, Environment};
use crate::setup::unit::{self, Account, OWN_FOLDER, Service};
use crate::supervisor::{Host, Scope};
use crate::user;

const EXAMPLES: &str = "\
Examples:
  botcanary unit                   Show the unit
  sudo botcanary unit --install    Install and start it, with its user and its polkit rule
  botcanary unit --user --install  The same as a unit of your own, which can restart your user units
  botcanary unit --host ops@box2   Show the polkit rule to install on that host

Run it again when you add a unit or another kind of supervisor.";

/// Print or install the service that runs the canary, and its right to restart your units
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Write the unit and the polkit rule, make the user, and start the service
    #[arg(long, group = "what", group = "change")]
    install: bool,
    /// Stop the service, and remove what --install has written. The config and the history stay
    #[arg(long, group = "what", group = "change")]
    uninstall: bool,
    /// Print the polkit rule, which allows restarting the configured units and no others
    #[arg(long, group = "what")]
    polkit: bool,
    /// Print the polkit rule for the units on this host, as it is written in the bots' files
    #[arg(long, group = "what", value_parser = Host::parse)]
    host: Option<Host>,
    /// Print sudoers lines, for a machine whose polkit is missing or is version 0.105
    #[arg(long, group = "what")]
    sudoers: bool,
    /// Make a user unit, which runs as you
    #[arg(long, conflicts_with = "run_as")]
    user: bool,
    /// Make a launch agent, as is the default on macOS
    #[arg(long, conflicts_with = "run_as")]
    launchd: bool,
    /// Run as this existing user [default: a user of its own, botcanary]
    #[arg(long, value_name = "USER", value_parser = unit::parse_user)]
    run_as: Option<String>,
    /// With --install or --uninstall: only touch the files, below this folder
    #[arg(long, requires = "change", value_name = "FOLDER")]
    root: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let account = self.account()?;
        let mut environment = Environment::of_process();
        if account.scope() == Scope::System {
            environment = environment.with("STATE_DIRECTORY", OWN_FOLDER);
        }
        let config = Config::load_in(&config::locate(global.config.as_deref())?, &environment)?;
        if let Some(host) = &self.host {
            output::print(self.rule_for(host, &config)?)?;
        } else if self.polkit {
            output::print(unit::polkit_rule(&config, None, account.name()))?;
        } else if self.sudoers {
            output::print(unit::sudoers(&config, account.name()))?;
        } else {
            let service = Service::new(&config, account, super::this_program()?)?;
            if self.uninstall {
                unit::uninstall(&service, self.root.as_deref(), output::print)?;
                return Ok(ExitCode::SUCCESS);
            } else if self.install {
                unit::install(&service, self.root.as_deref(), output::print)?;
            } else {
                output::print(service.text())?;
            }
            let mut reminders = service.reminders(self.install && self.root.is_none());
            if global.state().is_ok_and(|ours| ours != config.state) {
                reminders.push(format!(
                    "So that `sudo botcanary status` finds the service, begin {} with: \
                     state = \"{OWN_FOLDER}\"",
                    config.path.display()
                ));
            }
            // As comments, so that the output stays a unit file.
            let mark = if self.install { "" } else { "# " };
            let mut shown = reminders.iter().filter(|_| self.install || !self.is_launchd());
            shown.try_for_each(|reminder| output::print(format!("{mark}{reminder}")))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn is_launchd(&self) -> bool {
        self.launchd || cfg!(target_os = "macos")
    }

    fn account(&self) -> Result<Account> {
        if self.user || self.is_launchd() {
            let name = user::own_name().and_then(|name| unit::parse_user(name).ok());
            let name = name.ok_or_else(|| {
                let help = "Set USER to it, in letters, digits, _, - and dots.";
                miette!(help = help, "cannot tell your user's name, which the unit needs")
            })?;
            return Ok(if self.is_launchd() {
                Account::Launchd(name)
            } else {
                Account::User(name)
            });
        }
        Ok(self.run_as.clone().map_or(Account::Own, Account::Existing))
    }

    fn rule_for(&self, host: &Host, config: &Config) -> Result<String> {
        if !config.services.values().any(|spec| spec.host() == Some(host)) {
            bail!(help = "Write it as it is in the bot's file.", "no bot has host = \"{host}\"");
        }
        let Some(user) = self.run_as.as_deref().or(host.user()) else {
            bail!(help = "Add `--run-as USER`.", "`{host}` does not say which user logs in");
        };
        Ok(unit::polkit_rule(config, Some(host), user))
    }
}
