use std::process::ExitCode;

use super::{Global, acting, looking, output};
use crate::view::terminal;

/// Show the evidence on one bot, each guard's answer, and what will happen next
#[derive(clap::Args)]
#[command(after_help = "Example:\n  botcanary why ceo")]
pub(super) struct Args {
    /// The bot's name: its file's, without .toml
    name: String,
    /// Print it as one JSON object
    #[arg(long)]
    json: bool,
    /// Print what its restart and `fresh` wrote when they last failed, which may hold secrets
    #[arg(long, conflicts_with = "json")]
    output: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let why = acting::why(&daemon, &self.name).await?;
        let clock = || looking::clock(global.load().ok().as_ref());
        if self.output {
            let failures = daemon.failures(self.name.as_str().into()).await?;
            output::print(terminal::failures(&failures, clock()))?;
        } else if self.json {
            output::print_json(&why)?;
        } else {
            output::print(terminal::why(&why, clock()))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
