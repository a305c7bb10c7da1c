use std::process::ExitCode;

use miette::{bail, ensure};

use super::{Global, acting, dialogue, output, progress};
use crate::config::Selection;
use crate::core::{Command, Reply, Verdict};
use crate::view::{rollback, sentence};

const EXAMPLES: &str = "\
It lists what it would undo, and asks first. The version that it replaces is kept, and it says where.
A service that fails is restarted if it does not answer without. No guard is asked.

Exit status:
  0  rolled back, and it answered a new probe
  1  refused, failed, did not help, or could not be verified

Example:
  botcanary rollback ceo";

/// Put back the last config under which a bot answered
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// One bot
    name: String,
    /// Do not ask first, unless the config has changed again since the page
    #[arg(long)]
    yes: bool,
    /// Do not ask first, if this is the version on disk
    #[arg(long, value_name = "VERSION")]
    from: Option<String>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let (chosen, fleet) = acting::choose_afresh(&daemon, &self.name).await?;
        let is_it = |name: &_| matches!(&chosen, Selection::One(it) if it == name);
        let Some(bot) = fleet.iter().find(|bot| is_it(&bot.name)) else {
            bail!(help = "name one bot", "a rollback is for one service at a time");
        };
        let (name, offer) = (&bot.name, rollback::offer(bot).map_err(acting::refused)?);
        for line in rollback::consequences(bot, offer, &fleet) {
            output::print(sentence::line(&line))?;
        }
        let help = format!("if you agree with the above, give --from {}", offer.version.0);
        match &self.from {
            Some(from) => {
                ensure!(*from == offer.version.0, help = help, "another version is on disk")
            }
            None if !self.yes => dialogue::insist(&format!("Roll back the config of {name}?"))?,
            None => ensure!(!offer.is_newer_than_its_page, help = help, "nothing was done"),
        }
        let what = format!("Rolling back the config of {name}, and waiting for an answer");
        let command = Command::Rollback { bot: name.clone(), from: offer.version.clone() };
        let cure = match progress::show(&what, daemon.command(command)).await? {
            Reply::Cured(cure) => cure,
            other => return Err(acting::refusal(other)),
        };
        let detail = cure.detail.as_deref().map(|it| format!(": {}", sentence::line(it)));
        output::print(format_args!(
            "{name}: {}{}",
            rollback::outcome(&cure),
            detail.unwrap_or_default()
        ))?;
        Ok(if cure.result == Verdict::Helped { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
