use std::process::ExitCode;
use std::time::Duration;

use super::acting::{self, Whom};
use super::{Global, looking, output};
use crate::core::words::list;
use crate::core::{Command, Reply, span};

const EXAMPLES: &str = "\
A pause ends by itself, and outlasts a restart of the canary. A pause by name also outlasts
`pause --all` and `resume --all`.

Examples:
  botcanary pause ceo --for 2h
  botcanary pause 'support-*'
  botcanary pause --all --for 20m && ./deploy && botcanary resume --all";

/// Leave a bot alone for a while, as during a deploy
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    whom: Whom,
    /// How long, such as 20m or 2h
    #[arg(long = "for", value_name = "DURATION", default_value = "20m")]
    #[arg(value_parser = crate::config::parse_duration)]
    length: Duration,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let (daemon, pause) =
            (acting::daemon(global).await?, |bot| Command::Pause { bot, length: self.length });
        let (bots, until, longer) = match acting::for_each(&daemon, &self.whom, pause).await? {
            // A deploy must not fail for having had nothing to pause.
            Reply::Paused { bots, .. } if bots.is_empty() => {
                return output::print("No bot is watched.").map(|()| ExitCode::SUCCESS);
            }
            Reply::Paused { bots, until, longer } => {
                (list(bots, 5), looking::clock(global.load().ok().as_ref()).moment(until), longer)
            }
            other => return Err(acting::refusal(other)),
        };
        output::print(format_args!("Paused {bots} for {}, until {until}.", span(self.length)))?;
        if !longer.is_empty() {
            output::print(format_args!("A longer pause stands for {}.", list(longer, 5)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
