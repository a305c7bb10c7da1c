//! The options that several subcommands share.

use serenity::all::{CommandOptionType, CreateCommandOption};

pub fn text_option(name: &str, about: &str) -> CreateCommandOption {
    CreateCommandOption::new(CommandOptionType::String, name, about).max_length(200)
}

pub fn switch_option(name: &str, about: &str) -> CreateCommandOption {
    CreateCommandOption::new(CommandOptionType::Boolean, name, about)
}

/// A whole number from 1 on.
pub fn number_option(name: &str, about: &str) -> CreateCommandOption {
    CreateCommandOption::new(CommandOptionType::Integer, name, about).min_int_value(1)
}

pub fn channel_option(about: &str) -> CreateCommandOption {
    CreateCommandOption::new(CommandOptionType::Channel, "channel", about)
}

pub fn bot_option() -> CreateCommandOption {
    text_option("bot", "A bot, a group, a pattern such as support-*, or all").set_autocomplete(true)
}

pub fn page_option() -> CreateCommandOption {
    number_option("page", "Which page")
}
