use std::process::ExitCode;

use super::looking::Archive;
use super::{Global, output};
use crate::view::{Incidents, terminal};

const EXAMPLES: &str = "\
Examples:
  botcanary incidents
  botcanary incidents ceo --all
  botcanary incidents --json | jq '[.[].restarts[] | select(.helped)] | length'";

/// About two screens.
const SHOWN: u32 = 15;

/// Show incidents, with their restarts, whether each helped, and what people did
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Only this bot's
    name: Option<String>,
    /// Show all that are kept, not only the latest
    #[arg(long)]
    all: bool,
    /// Print an array of all that are kept, oldest first
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let archive = Archive::open(global)?;
        let bot = self.name.map(|name| archive.bot(&name)).transpose()?;
        let most = if self.all || self.json { u32::MAX } else { SHOWN };
        let mut page = Incidents::read(&archive.reader, bot.as_ref(), 0, most, archive.clock.now)?;
        if self.json {
            page.incidents.sort_by_key(|incident| incident.record.id);
            output::print_json(&page.incidents)?;
        } else {
            output::print(terminal::incidents(&page, archive.clock))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
