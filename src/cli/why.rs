use std::process::ExitCode;

use super::{Global, acting, looking, output};
use crate::config::Selection;
use crate::core::State;
use crate::view::terminal;

/// Show what is wrong with a bot, what shows it, and what will happen next
#[derive(clap::Args)]
#[command(after_help = "Example:\n  botcanary why ceo")]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: String,
    /// Print it as one JSON object; for a group or a pattern, an array of them
    #[arg(long)]
    json: bool,
    /// Print what its restart and `fresh` wrote when they last failed, which may hold secrets
    #[arg(long, conflicts_with = "json")]
    output: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let (chosen, _) = acting::choose(&daemon, &self.name).await?;
        let clock = looking::clock(global.load().ok().as_ref());
        let (mut cases, mut texts) = (Vec::new(), Vec::new());
        for bot in chosen.bots() {
            let Some(why) = daemon.why(bot.clone()).await? else { continue };
            let heading = if chosen.bots().len() > 1 { format!("{bot}:\n") } else { String::new() };
            let mut text = match self.output {
                true => heading + &terminal::failures(&daemon.failures(bot.clone()).await?, clock),
                false => terminal::why(&why, clock),
            };
            if !self.output
                && why.status.state == State::Unproven
                && let Some(recipe) = daemon.recipe(bot.clone()).await?
            {
                text += &format!("\n\nIf it does not hear the canary:\n{recipe}");
            }
            texts.push(text);
            cases.push(why);
        }
        match (&chosen, &cases[..]) {
            (Selection::One(_), [why]) if self.json => output::print_json(why)?,
            _ if self.json => output::print_json(&cases)?,
            _ => output::print(texts.join("\n\n\n"))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
