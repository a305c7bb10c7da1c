use std::io::Write;
use std::process::ExitCode;

use anstyle::AnsiColor;

use super::{Global, output};
use crate::view::terminal;

const EXAMPLES: &str = "\
Examples:
  botcanary check && botcanary reload   Load new settings, if they are valid
  botcanary check --json                See what preset, defaults and file add up to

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
        let label = AnsiColor::Yellow.on_default().bold();
        for warning in &config.warnings {
            let _ = writeln!(anstream::stderr(), "{label}warning:{label:#} {warning}");
        }
        if self.json {
            output::print_json(&config.effective())?;
        } else {
            output::print(terminal::check(&config.bots_with_services().collect::<Vec<_>>()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
