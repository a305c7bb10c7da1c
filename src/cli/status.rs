use std::process::ExitCode;

use super::{Global, looking, output};
use crate::config::{Config, as_estimated};
use crate::control::{self, Client, Overview};
use crate::core::{BotStatus, Condition, Mode};
use crate::daemon;
use crate::store::{self, Reader};
use crate::view::terminal;

const EXAMPLES: &str = "\
Examples:
  botcanary status
  botcanary status --json | jq -r '.[] | select(.state != \"healthy\") | .name'";

const NOT_RUNNING: &str = "the canary is not running";

/// Show each bot's state, and the reason for it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Only a bot, a group, or a pattern such as 'support-*'
    name: Option<String>,
    /// Print an array with an object for each bot
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let Overview { condition, mut bots, .. } = match Client::connect(&global.state()?).await {
            Err(control::Error::NotRunning(_)) => without_daemon(&global.load()?),
            client => client?.status().await?,
        };
        if let Some(name) = &self.name {
            let chosen = looking::select(name, bots.iter().map(BotStatus::labels))?;
            bots.retain(|bot| chosen.bots().contains(&bot.name));
        }
        if self.json {
            output::print_json(&bots)?;
        } else {
            // Only this tells a time of day, so only for this are the files read.
            let config = condition.blind.as_ref().and_then(|_| global.load().ok());
            output::print(terminal::status(&condition, &bots, looking::clock(config.as_ref())))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Old answers prove nothing now, so every bot is `unknown`.
fn without_daemon(config: &Config) -> Overview {
    let bots = remembered(config).unwrap_or_else(|error| {
        output::complain(&error.into());
        config.bots.iter().map(|bot| BotStatus::unknown(bot, NOT_RUNNING)).collect()
    });
    let fault = Some("The canary is not running. Start it with `botcanary run`.".to_owned());
    Overview {
        at: crate::clock::wall(),
        condition: Condition { fault, ..Condition::default() },
        bots,
    }
}

fn remembered(config: &Config) -> Result<Vec<BotStatus>, store::Error> {
    let reader = Reader::open(&config.state)?;
    let settings = config.settings(&daemon::overrides(&reader.saved()?), Mode::OnRequest);
    let (settings, open) = (as_estimated(settings), reader.open_incidents()?);
    let statuses = settings.bots.iter().map(|bot| {
        let last = reader.latest_probes(&bot.name, &store::ever(), 1)?.pop();
        Ok(BotStatus {
            service: config.services.contains_key(&bot.service).then(|| bot.service.clone()),
            last_probe_at: last.as_ref().map(|probe| probe.sent_at),
            last_outcome: last.as_ref().map(|probe| probe.outcome),
            latency_ms: last.and_then(|probe| probe.latency_ms),
            incident: open.iter().find(|incident| incident.bot == bot.name).map(|it| it.id),
            ..BotStatus::unknown(bot, NOT_RUNNING)
        })
    });
    statuses.collect()
}
