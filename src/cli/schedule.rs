use std::process::ExitCode;

use miette::{Result, miette};

use super::{Global, acting, dialogue, output};
use crate::clock;
use crate::config::{self, Change};
use crate::control::Client;
use crate::control::schedule::{Rescheduled, Wish};
use crate::core::words::list;
use crate::core::{BotName, BotStatus, Cost};
use crate::view::sentence;
use crate::view::terminal::{self, Clock};

const EXAMPLES: &str = "\
A schedule that is set here or in Discord lies on top of the bot's file, and outlasts a restart of
the canary. It asks before it multiplies a bot's probes by ten.

Examples:
  botcanary schedule
  botcanary schedule ceo --every 2h
  botcanary schedule 'support-*' --cron '*/15 8-20 * * MON-FRI'
  botcanary schedule ceo --reset";

/// Show or set when a bot is probed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all [default: show them all]
    name: Option<String>,
    /// The gap between probes, such as 30m
    #[arg(long, value_name = "DURATION", group = "change", requires = "name")]
    every: Option<String>,
    /// Or crontab lines, with ; between them
    #[arg(long, value_name = "LINE", group = "change", requires = "name")]
    cron: Option<String>,
    /// Or go back to the schedule in its file
    #[arg(long, group = "change", requires = "name")]
    reset: bool,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let wish = Wish::of(self.every.as_deref(), self.cron.as_deref(), self.reset);
        let wish = wish.map_err(|why| miette!("{why}"))?;
        let daemon = acting::daemon(global).await?;
        let name = self.name.as_deref().unwrap_or(config::ALL);
        let chosen = match acting::choose(&daemon, name).await {
            Err(unknown) if self.reset => {
                let undo = Change::ResetSchedule { bots: vec![name.into()] };
                return acting::forget(&daemon, name, undo, unknown).await;
            }
            chosen => chosen?,
        };
        let bots =
            acting::keep(chosen, |bot| bot.probes_per_day > 0.0, "none of them gets probes")?;
        let before = match wish {
            Some(wish) => Some(self.change(&daemon, &bots, wish).await?),
            None => None,
        };
        show(&daemon, &bots, before).await?;
        Ok(ExitCode::SUCCESS)
    }

    /// Returns what the bots cost before.
    async fn change(&self, daemon: &Client, bots: &[BotName], wish: Wish) -> Result<Cost> {
        let mut is_sure = self.yes;
        loop {
            let changed = daemon.reschedule(bots.to_vec(), wish.clone(), is_sure).await?;
            match changed.map_err(acting::refused)? {
                Rescheduled::Done { before } => return Ok(before),
                Rescheduled::TooDear { now, then, cap } => {
                    output::print(list(bots, 5))?;
                    sentence::dear_schedule(now, then, cap).iter().try_for_each(output::print)?;
                    dialogue::insist(sentence::TEN_TIMES_THE_PROBES)?;
                    is_sure = true;
                }
            }
        }
    }
}

async fn show(daemon: &Client, names: &[BotName], before: Option<Cost>) -> Result<()> {
    let fleet = daemon.status().await?.bots;
    let clock = Clock { zone: daemon.zone().await?, now: clock::wall() };
    let bots = Vec::from_iter(fleet.iter().filter(|bot| names.contains(&bot.name)));
    output::print(terminal::schedules(&bots))?;
    if let [bot] = bots[..] {
        let times = daemon.next_probes(bot.name.clone()).await?.times;
        if !times.is_empty() {
            let times = list(times.into_iter().map(|time| clock.moment(time)), usize::MAX);
            output::print(format_args!("\nNext probes: {times}"))?;
        }
    }
    if let Some(before) = before {
        output::print(format_args!("Before: {before}"))?;
    }
    output::print(format_args!(
        "The fleet now: {}",
        fleet.iter().map(BotStatus::cost).sum::<Cost>()
    ))
}
