use std::process::ExitCode;

use super::{Global, acting, output, progress};
use crate::core::{Command, Reply, Verdict};
use crate::view::sentence;

const EXAMPLES: &str = "\
It asks no guard and spends no budget. Ctrl-C ends the wait, but not the restart.

Exit status:
  0  restarted, and it answered a new probe
  1  refused, failed, did not help, or could not be verified

Example, a fire drill:
  botcanary restart ceo";

/// Restart a bot's service, and wait for it to answer
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The bot's name: its file's, without .toml
    name: String,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let what = format!("Restarting {}, and waiting for an answer", sentence::line(&self.name));
        let command = Command::Restart { bot: self.name.as_str().into() };
        let restart = match progress::show(&what, daemon.command(command)).await? {
            Reply::Restarted(restart) => restart,
            other => return Err(acting::refusal(other)),
        };
        output::print(format_args!("{}: {}", self.name, sentence::verdict(&restart)))?;
        Ok(if restart.result == Verdict::Helped { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
