use std::process::ExitCode;

use miette::Result;

use super::{Global, acting, dialogue, output};
use crate::config::{Change, Selection};
use crate::core::Origin;
use crate::core::words::list;
use crate::view::sentence;

/// Stop watching a bot that was added by `add`, here or in Discord
#[derive(clap::Args)]
#[command(after_help = "Example:\n  botcanary remove dice")]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: String,
    /// Do not ask before several are removed
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let chosen = match acting::choose(&daemon, &self.name).await {
            Ok(chosen) => chosen,
            Err(unknown) => {
                let undo = Change::Remove { bot: self.name.as_str().into() };
                return acting::forget(&daemon, &self.name, undo, unknown).await;
            }
        };
        let (is_one, fleet) = (matches!(chosen.0, Selection::One(_)), chosen.1.clone());
        let none = "all of them come from files";
        let bots = acting::keep(chosen, |bot| bot.origin == Origin::Added, none)?;
        if !is_one && !self.yes {
            dialogue::insist(&format!("Stop watching {}?", list(&bots, 20)))?;
        }
        for bot in &bots {
            daemon.change(Change::Remove { bot: bot.clone() }).await?.map_err(acting::refused)?;
        }
        let removed = Vec::from_iter(fleet.into_iter().filter(|bot| bots.contains(&bot.name)));
        output::print(sentence::removed(&removed, &list(&bots, 5)))?;
        Ok(ExitCode::SUCCESS)
    }
}
