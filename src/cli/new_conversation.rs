use std::process::ExitCode;

use super::{Global, acting, dialogue, output, progress};
use crate::core::words::list;
use crate::core::{BotStatus, ChannelId, Command, Reply};
use crate::view::sentence;

const EXAMPLES: &str = "\
The bot forgets what has been said there, and the canary cannot undo that. The messages in Discord
stay. Its preset must know how; for any other bot, see `fresh` in [restart].

Exit status:
  0  the bot's program was told to start anew
  1  refused, failed, or it still does not answer

Example:
  botcanary new-conversation ceo --channel 444444444444444444";

/// Discard a bot's conversation in one channel, and start a new one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A bot, a group, a pattern such as 'support-*', or all
    name: String,
    /// The channel's id [default: its probe channel]
    #[arg(long, value_name = "ID")]
    channel: Option<u64>,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub(super) async fn run(self, global: &Global) -> miette::Result<ExitCode> {
        let daemon = acting::daemon(global).await?;
        let (chosen, mut bots) = acting::choose(&daemon, &self.name).await?;
        bots.retain(|bot| chosen.bots().contains(&bot.name));
        let channel = |bot: &BotStatus| self.channel.map_or(bot.channel, ChannelId);
        let each = bots.iter().map(|bot| format!("{} in channel {}", bot.name, channel(bot)));
        if !self.yes {
            dialogue::insist(&format!("Discard the conversation of {}?", list(each, 20)))?;
        }
        let mut status = ExitCode::SUCCESS;
        for it @ BotStatus { name: bot, .. } in &bots {
            let what = format!("Starting a new conversation for {bot}");
            let command = Command::NewConversation { bot: bot.clone(), channel: Some(channel(it)) };
            let cure = match progress::show(&what, daemon.command(command)).await? {
                Reply::Cured(cure) => cure,
                other => {
                    output::complain(&acting::refusal(other));
                    status = ExitCode::FAILURE;
                    continue;
                }
            };
            let detail =
                cure.detail.as_deref().map(|detail| format!(": {}", sentence::line(detail)));
            let outcome = sentence::new_conversation(&cure);
            output::print(format_args!("{bot} {outcome}{}", detail.unwrap_or_default()))?;
            if cure.result.is_bad() {
                status = ExitCode::FAILURE;
            }
        }
        Ok(status)
    }
}
