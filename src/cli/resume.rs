use std::process::ExitCode;

use super::{Global, acting, output};
use crate::core::{BotName, Command, Reply};
use crate::view::pauses::Spelling;

const EXAMPLES: &str = "\
A bot's name ends every pause of that bot. A group, a pattern or --all ends only the pause that was
made with the same word.

Examples:
  botcanary resume ceo
  botcanary resume --all";

pub(super) const SPELLING: Spelling = Spelling {
    name: BotName::to_string,
    resume: |word| {
        let quote = if word.contains(['*', '?', ' ']) { "'" } else { "" };
        format!("`botcanary resume {quote}{word}{quote}`")
    },
};

/// End a pause early
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: Option<String>,
    /// End the pause of all, as is the default
    #[arg(long, conflicts_with = "name")]
    all: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let whom = acting::whom(&daemon, self.name.as_deref()).await?;
        match daemon.command(Command::Resume { whom }).await? {
            // A deploy that outlasted its pause must not fail at its last line.
            Reply::Resumed { bots, standing } => {
                output::print(SPELLING.resumed(&bots, &standing).join("\n"))?;
                Ok(ExitCode::SUCCESS)
            }
            other => Err(acting::refusal(other)),
        }
    }
}
