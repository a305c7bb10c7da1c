use std::process::ExitCode;

use super::acting::{self, Whom};
use super::{Global, output};
use crate::core::words::list;
use crate::core::{Command, Reply};

const EXAMPLES: &str = "\
Examples:
  botcanary resume ceo
  botcanary resume --all";

/// End a pause early
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    whom: Whom,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let command = Command::Resume { bot: self.whom.bot() };
        match acting::daemon(global).await?.command(command).await? {
            // A deploy that outlasted its pause must not fail at its last line.
            Reply::Resumed { bots } if bots.is_empty() => output::print("Nothing was paused."),
            Reply::Resumed { bots } => output::print(format_args!("Resumed {}.", list(bots, 5))),
            other => Err(acting::refusal(other)),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
