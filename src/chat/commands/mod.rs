//! The commands, for every platform. To add one, write its file and list it in [`ALL`].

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

pub use self::call::{Call, Refusal};
use self::choice::Choice;
pub use self::option::{Kind, Opt};
use self::option::{bot_option, page_option};
use super::Parts;
use super::board::rank;
use super::outgoing::Outgoing;
use super::request::Request;
use crate::config::{self, Selection};
use crate::core::BotStatus;

pub const ALL: &[Subcommand] = &[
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
    pub about: &'static str,
    pub access: Access,
    pub tells: Tells,
    pub options: fn() -> Vec<Opt>,
    /// Which bots are offered for it.
    pub offers: fn(&BotStatus) -> bool,
    /// Runs once the request is acknowledged, and may take as long as it needs.
    run: for<'a> fn(Call<'a>) -> BoxFuture<'a, Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// It only reads.
    Anyone,
    Operators,
}

/// What a command's reply holds, which decides where it may be shown.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Tells {
    /// Without its quote, bots may read it.
    Figures,
    /// What is known from inside an agent, which is not for a channel that bots read.
    Inside,
    /// It is for the operator alone, and goes to no channel even if it cannot be shown otherwise.
    Secrets,
    /// Nothing that the message with the button does not show by then.
    Nothing,
}

type Answer = Result<Outgoing, Refusal>;

pub fn find(name: &str) -> Option<&'static Subcommand> {
    ALL.iter().chain([&take::COMMAND]).find(|command| command.name == name)
}

/// Finds the command of `request`, and gives a yes the options of its question. `denial` is for
/// somebody who may not act. It needs nothing that could be slow.
pub fn admit(
    parts: &Parts,
    request: &mut Request,
    denial: Option<Refusal>,
) -> Result<&'static Subcommand, Refusal> {
    let unknown =
        || Refusal::new("The canary has no such command. Type `/canary` to see them all.");
    let command = find(&request.command).ok_or_else(unknown)?;
    if let Some(denial) = denial.filter(|_| command.access != Access::Anyone) {
        return Err(denial);
    }
    parts.questions.recall(request).map_err(Refusal::new)?;
    Ok(command)
}

/// The bots whose names hold what was `typed`: first those that start with it, and the worst first.
/// After them come the groups, `all`, and a pattern that fits a bot.
pub fn choices(command: &Subcommand, mut bots: Vec<BotStatus>, typed: &str) -> Vec<String> {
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
    names.chain(many).collect()
}
