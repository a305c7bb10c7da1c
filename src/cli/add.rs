use std::process::ExitCode;

use miette::Result;

use super::{Global, acting, output, progress};
use crate::config::Preset;
use crate::control::add::Newcomer;
use crate::core::{ChannelId, Command, Outcome, Reply, UserId};
use crate::view::sentence;

const EXAMPLES: &str = "\
The bot is kept in the store, and never restarted: only a file says what to restart. `botcanary init`
writes one.

Example:
  botcanary add 333333333333333333 --name dice --preset plain";

/// Watch another bot, without a file and without restarting it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The bot's user id
    #[arg(value_name = "ID")]
    bot: u64,
    /// What to call it [default: its own name]
    #[arg(long)]
    name: Option<String>,
    /// Its framework [default: that of [defaults], else llm]
    #[arg(long, value_parser = Preset::find)]
    preset: Option<&'static Preset>,
    /// The id of the channel to probe it in [default: the config's]
    #[arg(long, value_name = "ID", value_parser = clap::value_parser!(u64).range(1..))]
    channel: Option<u64>,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let newcomer = Newcomer {
            user: UserId(self.bot),
            name: self.name,
            preset: self.preset.map(|preset| preset.name.to_owned()),
            channel: self.channel.map(ChannelId),
        };
        let bot = daemon.add(newcomer).await?.map_err(acting::refused)?;
        output::print(format_args!("Watching {bot}. {}", sentence::NEVER_RESTARTED))?;
        let probe = daemon.command(Command::Probe { bot: bot.clone() });
        match progress::show(&format!("Waiting for {bot} to answer"), probe).await? {
            Reply::Probed(probe) => {
                let (outcome, hearing) = (sentence::outcome(&probe), sentence::hearing(&probe));
                output::print(format_args!("{bot}: {outcome}. {hearing}"))?;
                if probe.outcome == Outcome::Deaf
                    && let Some(recipe) = daemon.recipe(bot).await?
                {
                    output::print(format_args!("\n{recipe}"))?;
                }
            }
            other => output::complain(&acting::refusal(other)),
        }
        Ok(ExitCode::SUCCESS)
    }
}
