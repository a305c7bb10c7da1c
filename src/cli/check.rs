use std::process::ExitCode;

use miette::{Severity, miette};

use super::{Global, output};
use crate::config::{self, Config, Overrides};
use crate::core::Mode;
use crate::daemon;
use crate::store::Reader;
use crate::view::terminal;

const EXAMPLES: &str = "\
Examples:
  botcanary check && botcanary reload   Load new settings, if they are valid
  botcanary check --json                See what preset, defaults and file add up to

It heeds what `schedule` and `add` have stored, here or from Discord.

The exit code is 0 if the files are valid, with warnings or without, and 1 if they are not.";

/// Validate the files, offline, and show what they will cost and how soon they will act
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Print the effective settings, without secrets or file paths
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let config = global.load()?;
        config.warnings.iter().for_each(warn);
        let overrides = stored_overrides(&config).unwrap_or_else(|why| {
            warn(format_args!("what `schedule` and `add` have stored is left out: {why}"));
            Overrides::default()
        });
        overrides.set_aside(&config).iter().for_each(warn);
        if self.json {
            output::print_json(&config.effective_with(&overrides))?;
        } else {
            let settings = config::as_estimated(config.settings(&overrides, Mode::Watch));
            output::print(terminal::check(&Vec::from_iter(config::with_services(&settings))))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn stored_overrides(config: &Config) -> miette::Result<Overrides> {
    daemon::owner::check(&config.state, &config.path)?;
    Ok(daemon::overrides_for(config, &Reader::open(&config.state)?.saved()?))
}

fn warn(warning: impl std::fmt::Display) {
    output::complain(&miette!(severity = Severity::Warning, "{warning}"));
}
