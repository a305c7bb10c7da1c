use std::process::ExitCode;

use super::acting::{self, Whom};
use super::{Global, output};
use crate::core::words::list;
use crate::core::{Command, Reply};

const EXAMPLES: &str = "\
--all ends the pause of all. A bot that was paused by name is resumed by name.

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
        let (daemon, resume) = (acting::daemon(global).await?, |bot| Command::Resume { bot });
        let (bots, standing) = match acting::for_each(&daemon, &self.whom, resume).await? {
            Reply::Resumed { bots, standing } => (bots, standing),
            other => return Err(acting::refusal(other)),
        };
        if !bots.is_empty() {
            output::print(format_args!("Resumed {}.", list(bots, 5)))?;
        } else if standing.is_empty() {
            // A deploy that outlasted its pause must not fail at its last line.
            output::print("Nothing was paused.")?;
        }
        if let Some(first) = standing.first() {
            output::print(format_args!(
                "Still paused: {}. A pause by name is ended by name: `botcanary resume {first}`.",
                list(&standing, 5)
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
