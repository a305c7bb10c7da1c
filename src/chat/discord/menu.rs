//! Our commands as Discord wants them described: `/canary`, with a subcommand for each.

use serenity::all::{ChannelType, CommandOptionType, CreateCommand, CreateCommandOption};

use crate::chat::commands::{self, Kind, Opt};
use crate::config::Preset;

/// It has no default permissions, which would hide the subcommands that only read as well.
pub fn definition() -> CreateCommand {
    let subcommands = commands::ALL.iter().map(|command| {
        CreateCommandOption::new(CommandOptionType::SubCommand, command.name, command.about)
            .set_sub_options((command.options)().iter().map(option))
    });
    CreateCommand::new("canary")
        .description("Watch over your bots")
        .set_options(subcommands.collect())
}

fn option(Opt { name, about, kind, is_required }: &Opt) -> CreateCommandOption {
    let new = |kind| CreateCommandOption::new(kind, *name, about).required(*is_required);
    let text = || new(CommandOptionType::String).max_length(200);
    match kind {
        Kind::Bot => text().set_autocomplete(true),
        Kind::Length | Kind::Moment | Kind::Cron | Kind::Text => text(),
        Kind::Account => new(CommandOptionType::User),
        Kind::Channel => new(CommandOptionType::Channel),
        Kind::TextChannel => new(CommandOptionType::Channel).channel_types(vec![ChannelType::Text]),
        Kind::Switch => new(CommandOptionType::Boolean),
        Kind::Number => new(CommandOptionType::Integer).min_int_value(1),
        Kind::Preset => {
            let mut option = new(CommandOptionType::String);
            for Preset { name, .. } in Preset::all() {
                option = option.add_string_choice(name.to_string(), name.to_string());
            }
            option
        }
    }
}
