use std::process::ExitCode;

use miette::{Severity, miette};

use super::{Global, acting, output};
use crate::core::words::count;

const EXAMPLES: &str = "\
If the files have a fault, the canary keeps its old settings, and this exits with 1.

Example:
  botcanary check && botcanary reload";

/// Make the running canary reread its files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let reloaded = acting::daemon(global).await?.reload().await?.map_err(|faults| {
            miette!("the reload was refused, and the canary keeps its old settings:\n{faults}")
        })?;
        for warning in &reloaded.warnings {
            output::complain(&miette!(severity = Severity::Warning, "{warning}"));
        }
        output::print(format_args!("Reloaded: watching {}.", count(reloaded.bots, "bot")))?;
        Ok(ExitCode::SUCCESS)
    }
}
