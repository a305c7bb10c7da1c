use std::process::ExitCode;
use std::time::Duration;

use super::resume::SPELLING;
use super::{Global, acting, output};
use crate::clock;
use crate::control::pause::Order;
use crate::core::words::list;
use crate::core::{Reply, USUAL_PAUSE, span};
use crate::view::terminal::Clock;

const EXAMPLES: &str = "\
A pause ends by itself, and outlasts a restart of the canary. A pause of a group, a pattern or all
never ends or shortens another, so a deploy wakes no bot that you have parked.

Examples:
  botcanary pause ceo --for 2h
  botcanary pause ceo --until 'monday 9:00' --reason 'waits for a new key'
  botcanary pause 'support-*' --until 18:00
  botcanary pause --all --for 20m && ./deploy && botcanary resume --all";

/// Leave a bot alone for a while, as during a deploy
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Every bot
    #[arg(long, conflicts_with = "name")]
    all: bool,
    #[arg(help = format!("How long, such as 20m or 7d [default: {}]", span(USUAL_PAUSE)))]
    #[arg(long = "for", value_name = "DURATION", value_parser = crate::config::parse_duration)]
    length: Option<Duration>,
    /// Or until when, in the config's time zone: 18:00, 'tomorrow 9am', monday, 2027-03-02
    #[arg(long, value_name = "TIME", conflicts_with = "length")]
    until: Option<String>,
    /// Why, for `status`, `why` and the board
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let order = Order {
            whom: acting::whom(&daemon, self.name.as_deref()).await?,
            length: self.length,
            until: self.until.as_deref(),
            reason: self.reason.as_deref(),
        };
        let clock = Clock { zone: daemon.zone().await?, now: clock::wall() };
        let command = order.command(clock.now, clock.zone).map_err(acting::refused)?;
        match daemon.command(command).await? {
            // A deploy must not fail for having had nothing to pause.
            Reply::Paused { bots, .. } if bots.is_empty() => output::print("No bot is watched.")?,
            Reply::Paused { bots, until, length, longer, shortened } => {
                let (bots, length, until) = (list(bots, 5), span(length), clock.moment(until));
                output::print(format_args!("Paused {bots} for {length}, until {until}."))?;
                SPELLING.other_pauses(&longer, &shortened).iter().try_for_each(output::print)?;
            }
            other => return Err(acting::refusal(other)),
        }
        Ok(ExitCode::SUCCESS)
    }
}
