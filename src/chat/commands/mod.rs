//! `/canary` and its subcommands. To add one, write its file and list it in [`ALL`].

mod add;
mod call;
mod choice;
mod history;
pub mod incidents;
pub mod logs;
pub mod new_conversation;
mod option;
mod pause;
mod probe;
mod remove;
mod restart;
mod resume;
mod rollback;
mod schedule;
pub mod status;
mod take;
pub mod why;

use std::collections::BTreeSet;

use futures_util::future::BoxFuture;
use serenity::all::{AutocompleteChoice, CommandOptionType, CreateCommand, CreateCommandOption};

pub use self::call::{Call, Refusal};
use self::choice::Choice;
use self::option::{
    bot_option, channel_option, number_option, page_option, switch_option, text_option,
};
use super::board::rank;
use super::interaction::COMMAND;
use super::outgoing::Outgoing;
use crate::config::{self, Selection};
use crate::core::BotStatus;

const ALL: &[Subcommand] = &[
    status::COMMAND,
    history::COMMAND,
    incidents::COMMAND,
    why::COMMAND,
    logs::COMMAND,
    probe::COMMAND,
    restart::COMMAND,
    rollback::COMMAND,
    new_conversation::COMMAND,
    pause::COMMAND,
    resume::COMMAND,
    schedule::COMMAND,
    add::COMMAND,
    remove::COMMAND,
];

/// Discord shows no more.
const CHOICES: usize = 25;

pub struct Subcommand {
    pub name: &'static str,
    about: &'static str,
    pub access: Access,
    options: fn() -> Vec<CreateCommandOption>,
    /// Which bots autocomplete offers.
    offers: fn(&BotStatus) -> bool,
    /// Runs once the interaction is acknowledged, and may take as long as it needs.
    pub run: for<'a> fn(Call<'a>) -> BoxFuture<'a, Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It only reads.
    Anyone,
    Operators,
    /// Its reply never goes to the channel, even if it cannot be shown otherwise.
    OperatorsInPrivate,
}

type Answer = Result<Outgoing, Refusal>;

pub fn find(name: &str) -> Option<&'static Subcommand> {
    ALL.iter().chain([&take::COMMAND]).find(|command| command.name == name)
}

/// It has no default permissions, which would hide the subcommands that only read as well.
pub fn definition() -> CreateCommand {
    let subcommands = ALL.iter().map(|command| {
        CreateCommandOption::new(CommandOptionType::SubCommand, command.name, command.about)
            .set_sub_options((command.options)())
    });
    CreateCommand::new(COMMAND)
        .description("Watch over your bots")
        .set_options(subcommands.collect())
}

/// The bots whose names hold what was `typed`: first those that start with it, and the worst first.
/// After them come the groups, `all`, and a pattern that fits a bot.
pub fn choices(
    command: &Subcommand,
    mut bots: Vec<BotStatus>,
    typed: &str,
) -> Vec<AutocompleteChoice> {
    let typed = typed.to_lowercase();
    let place = |bot: &BotStatus| bot.name.as_str().to_lowercase().find(&typed);
    bots.retain(command.offers);
    let groups: BTreeSet<_> = bots.iter().flat_map(|bot| bot.groups.clone()).collect();
    let mut many: Vec<_> =
        groups.into_iter().chain((bots.len() > 1).then(|| config::ALL.to_owned())).collect();
    many.retain(|word| word.contains(&typed));
    many.truncate(CHOICES / 3);
    let is_pattern = typed.contains(['*', '?'])
        && Selection::of(&typed, bots.iter().map(BotStatus::labels)).is_some();
    many.extend(is_pattern.then(|| typed.clone()));
    bots.retain(|bot| place(bot).is_some());
    bots.sort_by_cached_key(|bot| (place(bot) != Some(0), rank(bot.state)));
    let names = bots.iter().take(CHOICES - many.len()).map(|bot| bot.name.to_string());
    // The label is the bare name too: Discord sends it as the value when a command is edited.
    names.chain(many).map(|name| AutocompleteChoice::new(name.clone(), name)).collect()
}
