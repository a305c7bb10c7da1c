//! The bots that a command is for.

use super::{Access, Call, Refusal};
use crate::chat::board::rank;
use crate::chat::button::{self, DURING, During, FAILING, KEY, Whom};
use crate::chat::text::{name, plain};
use crate::config::{self, Selection};
use crate::core::words::list;
use crate::core::{self, BotName, BotStatus};
use crate::mask::mask;
use crate::telegram;

/// A pattern goes into the ids of buttons.
const LONGEST_PATTERN: usize = 40;

pub struct Choice {
    pub selection: Selection,
    /// Worst first, and never empty.
    pub bots: Vec<BotStatus>,
    pub whom: Whom,
}

impl Choice {
    /// If it was asked for by its name.
    pub fn one(&self) -> Option<&BotStatus> {
        self.bots.first().filter(|_| matches!(self.selection, Selection::One(_)))
    }

    pub fn names(&self) -> Vec<BotName> {
        self.bots.iter().map(|bot| bot.name.clone()).collect()
    }

    pub fn listed(&self) -> String {
        list(self.bots.iter().map(|bot| format!("**{}**", name(&bot.name))), 5)
    }

    /// Leaves out of several those that the command does not suit. `none` says why there are none.
    pub fn keep(mut self, suits: impl Fn(&BotStatus) -> bool, none: &str) -> Result<Self, Refusal> {
        if self.one().is_none() {
            self.bots.retain(suits);
        }
        if self.bots.is_empty() { Err(Refusal::new(none)) } else { Ok(self) }
    }
}

impl Call<'_> {
    pub async fn bots(&self) -> Result<Choice, Refusal> {
        self.any_bots().await?.ok_or_else(|| Refusal::new("Name a bot, with the option `bot`."))
    }

    /// For a pause or its end, which is for `all` if no bot was named.
    ///
    /// A pause under a group's name, or of all, reaches every bot that has it. So those who have a
    /// say over only some bots pause and resume each by its name.
    pub async fn whom(&self) -> Result<Vec<core::Whom>, Refusal> {
        let typed = self.request.option("bot").unwrap_or_default();
        let chosen = self.any_bots().await?;
        if !self.scope.is_partial() {
            return Ok(vec![chosen.map_or(core::Whom::All, |it| it.selection.whom(typed))]);
        }
        let bots = match chosen {
            Some(chosen) => chosen.bots,
            None => self.fleet().await.bots,
        };
        self.require_say(&bots)?;
        Ok(bots.into_iter().map(|bot| core::Whom::Bot(bot.name)).collect())
    }

    pub fn names_a_bot(&self) -> bool {
        [KEY, "bot", FAILING].iter().any(|it| self.request.option(it).is_some())
    }

    /// The bots whose records are read: those that were `chosen`, or else all that the person may
    /// know of. `None` takes in those too that are no longer watched.
    pub fn filter(&self, chosen: Option<&Choice>) -> Option<Vec<BotName>> {
        chosen.and_then(|it| it.selection.filter()).or_else(|| self.scope.filter())
    }

    fn require_say(&self, bots: &[BotStatus]) -> Result<(), Refusal> {
        match bots.iter().find(|bot| !self.scope.owns(&bot.name)) {
            Some(bot) if self.command.access != Access::Anyone => Err(Refusal::new(format!(
                "Nothing was done. The service of **{}** is not this server's alone, so that takes \
                 somebody whom `discord.operators` lists by their own id.",
                name(&bot.name)
            ))),
            _ => Ok(()),
        }
    }

    /// `None` if none was named.
    pub async fn any_bots(&self) -> Result<Option<Choice>, Refusal> {
        let [key, typed, failing] = [KEY, "bot", FAILING].map(|it| self.request.option(it));
        if !self.names_a_bot() {
            return Ok(None);
        }
        let mut bots = self.fleet().await.bots;
        let selection = match (key, typed) {
            (Some(key), _) => {
                let bot = bots.iter().find(|bot| button::key(&bot.name) == key);
                let unknown = match self.scope.is_partial() {
                    true => {
                        "That bot belongs elsewhere, so it is for those whom `operators` lists."
                    }
                    false => "That bot is no longer watched.",
                };
                Selection::One(bot.ok_or_else(|| Refusal::new(unknown))?.name.clone())
            }
            (None, Some(typed)) => named(&bots, typed)?,
            (None, None) => Selection::Some(
                bots.iter().filter(|it| it.incident.is_some()).map(|it| it.name.clone()).collect(),
            ),
        };
        bots.retain(|bot| selection.bots().contains(&bot.name));
        bots.sort_by_key(|bot| rank(bot.state));
        let none =
            if failing.is_some() { "No bot is failing now." } else { "No bot is watched yet." };
        let first = bots.first().ok_or_else(|| Refusal::new(none))?;
        self.require_say(&bots)?;
        if self.request.option(DURING).is_some_and(|trouble| !During::lasts(trouble, first)) {
            return Err(Refusal::new(format!(
                "That button is out of date, so nothing was done: **{}** is {} now.",
                name(&first.name),
                first.state
            )));
        }
        let whom = match (&selection, typed) {
            (Selection::One(bot), _) => Whom::bot(bot),
            (_, typed) => Whom::word(typed.unwrap_or(config::ALL)),
        };
        Ok(Some(Choice { selection, bots, whom }))
    }
}

/// A pasted mention will do too.
fn named(bots: &[BotStatus], typed: &str) -> Result<Selection, Refusal> {
    let id = typed.trim_matches(['<', '@', '!', '>']);
    let is_it = |bot: &&BotStatus| bot.bot.to_string() == id || bot.bot == telegram::user(id);
    let mentioned = || match Vec::from_iter(bots.iter().filter(is_it))[..] {
        [only] => Some(Selection::One(only.name.clone())),
        _ => None,
    };
    let length: usize = url::form_urlencoded::byte_serialize(typed.as_bytes()).map(str::len).sum();
    match Selection::of(typed, bots.iter().map(BotStatus::labels)).or_else(mentioned) {
        Some(Selection::Some(_)) if length > LONGEST_PATTERN => {
            Err(Refusal::new("That pattern is too long. Put a `*` in place of more of it."))
        }
        Some(selection) => Ok(selection),
        None => {
            let groups = bots.iter().flat_map(|bot| &bot.groups).map(String::as_str);
            let hint = match config::nearest(
                typed,
                bots.iter().map(|bot| bot.name.as_str()).chain(groups),
            ) {
                Some(bot) => format!("Did you mean **{}**?", name(&bot.into())),
                None => "`/canary status` lists the bots.".to_owned(),
            };
            let typed = plain(&mask(typed), 64);
            Err(Refusal::new(format!("No bot or group is called “{typed}”. {hint}")))
        }
    }
}
