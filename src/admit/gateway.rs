//! The recipes of OpenClaw and Hermes, as plans.
//!
//! A recipe works on a `draft` of the gateway's files, whose `ledger` later takes each bot's changes
//! back. Before anything is written, the agent's own `reader` is asked what the draft means.

pub(super) mod document;
pub(super) mod draft;
pub(super) mod ledger;
pub(super) mod reader;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use miette::{Result, WrapErr, bail};
use serde_json::Value;
use snowflake::GuildId;

use self::document::{Document, Format};
use self::draft::Draft;
use self::ledger::Holder;
use super::{Bot, Plan, Step, files, guard, hermes, openclaw};
use crate::core::{ChannelId, UserId};
use crate::platform::Platform;

/// Who is let into OpenClaw, and where.
pub(crate) struct Guest {
    pub canary: UserId,
    pub channel: ChannelId,
    /// `None` on Telegram.
    pub server: Option<Server>,
    /// The bot that is to hear the canary, if one was named. A gateway may run several.
    pub bot: Option<Bot>,
}

#[derive(Clone, Copy)]
pub(crate) struct Server {
    pub id: GuildId,
    pub owner: UserId,
}

impl Plan {
    pub fn for_openclaw(config: &Path, guest: &Guest, undoing: bool) -> Result<Self> {
        Self::for_gateway(config, |main| openclaw::steps(main, guest, undoing))
    }

    pub fn for_hermes(home: &Path, guest: &hermes::Guest, undoing: bool) -> Result<Self> {
        let home = hermes::profile(home, guest)?;
        let steps = |main: &Path| hermes::steps(main, guest, undoing);
        let mut plan = Self::for_gateway(&home.join("config.yaml"), steps)?;
        if !plan.changes() {
            plan.shortfall = guard::hermes::shortfall(&home, Platform::of(guest.channel));
        }
        Ok(plan)
    }

    fn for_gateway(main: &Path, steps: impl FnOnce(&Path) -> Result<Vec<Step>>) -> Result<Self> {
        let main = std::path::absolute(main).unwrap_or_else(|_| main.to_owned());
        if !main.is_file() {
            bail!(
                help =
                    "Run this as the agent's user, with its OPENCLAW_CONFIG_PATH or HERMES_HOME.",
                "there is no {}",
                main.display()
            );
        }
        let _locks = files::lock(main.parent().into_iter())?;
        Ok(Self { steps: steps(&main)?, shortfall: None, _locks })
    }
}

/// What lies beside a gateway's files: our ledger, and any copies that 0.2.0 made in place of one.
pub(super) struct Records {
    ledger: PathBuf,
    before: Option<String>,
    removals: Vec<Step>,
    platform: Platform,
}

impl Records {
    /// With an empty draft for `holder`.
    pub fn open(main: &Path, holder: Holder) -> Result<(Self, Draft)> {
        let ledger = main.with_added_extension("botcanary");
        let (before, platform) = (read(&ledger)?, Platform::of(holder.channel));
        let draft = Draft::new(holder, before.as_deref()).wrap_err_with(|| refusal(&ledger))?;
        Ok((Self { ledger, before, removals: Vec::new(), platform }, draft))
    }

    /// Has the old copy of the file at `path` removed. Returns it, if it is all that tells what was
    /// changed in that file.
    pub fn retire_copy(&mut self, path: &Path, format: Format) -> Result<Option<Document>> {
        let Some((removal, text)) = old_copy(path)? else { return Ok(None) };
        if self.platform != Platform::Discord {
            bail!(
                help = "Run `admit` for its bot on Discord first, or with --undo.",
                "nothing was changed, because {} is still as botcanary 0.2.0 left it",
                path.display()
            );
        }
        self.removals.push(removal);
        Ok(if self.before.is_none() { Document::new(format, text).ok() } else { None })
    }

    /// `check` says how the draft was checked, if it has changed anything.
    pub fn close(self, draft: Draft, check: Option<&str>, undoing: bool) -> Result<Vec<Step>> {
        let kept =
            if undoing { "it has no change for this bot alone" } else { "the canary is admitted" };
        let mut steps = self.removals;
        steps.extend(draft.steps(&self.ledger, self.before, kept)?);
        if let (Some(check), Some(last)) = (check, steps.last_mut()) {
            last.summary = format!("{}\n{check}", last.summary);
        }
        Ok(steps)
    }
}

/// The step that removes the copy that 0.2.0 made of the file at `path`, and that copy's text.
pub(super) fn old_copy(path: &Path) -> Result<Option<(Step, String)>> {
    let copy = files::backup(&files::resolve(path));
    if copy.is_symlink() {
        return Ok(None);
    }
    let Some(text) = read(&copy)? else { return Ok(None) };
    let summary = "remove this old copy, in which the agent's model could read its secrets";
    Ok(Some((Step::own(&copy, Some(text.clone()), None, summary), text)))
}

pub(super) fn refusal(path: &Path) -> String {
    format!("nothing was changed, because of {}", path.display())
}

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    files::read(path).wrap_err_with(|| refusal(path))
}

/// Each innermost key whose value differs, with its value in `after`.
pub(super) fn differences(before: &Value, after: &Value) -> BTreeMap<Vec<String>, Option<Value>> {
    let mut found = BTreeMap::new();
    match (before, after) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after)) => {
            for key in before.keys().chain(after.keys().filter(|it| !before.contains_key(*it))) {
                let inner = match (before.get(key), after.get(key)) {
                    (Some(before), Some(after)) => differences(before, after),
                    (_, after) => [(Vec::new(), after.cloned())].into(),
                };
                for (path, value) in inner {
                    found.insert([vec![key.clone()], path].concat(), value);
                }
            }
        }
        _ => drop(found.insert(Vec::new(), Some(after.clone()))),
    }
    found
}
