//! The guards that let only the canary's own texts through to Claude Code and Hermes.
//!
//! A guard's code is the same everywhere. What it admits stands in its rules, a file in the agent's
//! own folder, which it reads at each message and which outlasts an update of the agent.

pub(crate) mod claude;
pub(crate) mod hermes;

use std::collections::BTreeSet;
use std::path::Path;

use miette::{IntoDiagnostic, Result, WrapErr, miette};
use serde::{Deserialize, Serialize};

use super::{Pass, Step, files};
use crate::config::PROBE_TEXT;
use crate::core::words::list;
use crate::core::{BotSettings, REFUSAL, Settings, UserId, after_restart_form, probe_form};
use crate::platform::{self, Platform};
use crate::{discord, telegram};

pub(super) const RULES: &str = "botcanary.json";
/// What a guard writes beside its rules when it is loaded.
pub(super) const RECEIPT: &str = "botcanary.loaded";

/// What a bot's file has the canary send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Texts {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    after_restart: Option<String>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { message: PROBE_TEXT.to_owned(), after_restart: None }
    }
}

impl Texts {
    pub fn of(bot: &BotSettings, settings: &Settings) -> Self {
        let service = settings.services.iter().find(|it| it.name == bot.service);
        let after_restart = service.and_then(|it| it.policy.after_restart.clone());
        Self { message: bot.message.to_string(), after_restart }
    }

    /// The config trims its texts, as Discord would.
    fn forms(&self, platform: Platform) -> Forms {
        let link = match platform {
            Platform::Discord => discord::MESSAGE_URL,
            Platform::Telegram => telegram::MESSAGE_URL,
        };
        Forms {
            message: probe_form(self.message.trim()),
            after_restart: self
                .after_restart
                .as_deref()
                .map(|text| after_restart_form(text.trim(), link)),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Forms {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    after_restart: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Rules {
    canary: UserId,
    channels: BTreeSet<String>,
    forms: Forms,
    refusal: String,
}

impl Rules {
    /// Without `texts`, the old forms stay as they are.
    fn wanted(old: Option<&Self>, pass: &Pass, texts: Option<&Texts>) -> Self {
        let mut channels = written(pass);
        if let Some(old) = old.filter(|old| old.canary == pass.canary) {
            channels.extend(old.channels.iter().cloned());
        }
        let forms = match (texts, old) {
            (Some(texts), _) => texts.forms(pass.platform()),
            (None, Some(old)) => old.forms.clone(),
            (None, None) => Texts::default().forms(pass.platform()),
        };
        Self { canary: pass.canary, channels, forms, refusal: REFUSAL.to_owned() }
    }

    /// The names of what differs in `other`.
    fn differences(&self, other: &Self) -> Vec<&'static str> {
        let parts = [
            ("the canary's id", self.canary != other.canary),
            ("`channel`", self.channels != other.channels),
            ("`message`", self.forms.message != other.forms.message),
            ("`after_restart`", self.forms.after_restart != other.forms.after_restart),
            ("this version of botcanary", self.refusal != other.refusal),
        ];
        parts.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name).collect()
    }

    fn text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self).into_diagnostic()? + "\n")
    }
}

/// How an agent's guard stands, for `doctor`.
pub(crate) enum Standing {
    InForce,
    /// It is in force, beside other bots that the agent's owner has let in.
    BesideOtherBots,
    /// It is in force, but the agent's next start would not load it.
    Dropped,
    NotLoaded,
    /// Its rules do not fit these parts of the bot's file.
    Misfit(Vec<&'static str>),
    /// The canary is let in with no guard, as 0.2.0 did it.
    Wide,
    Absent,
}

fn written(pass: &Pass) -> BTreeSet<String> {
    pass.channels.iter().copied().map(platform::written).collect()
}

pub(super) fn are_rules(path: &Path) -> bool {
    Platform::ALL.into_iter().any(|it| path.ends_with(hermes::names(it).0))
}

/// The text of the rules at `path`, if there is one, and what it says, if that can be read.
fn read(path: &Path) -> Result<(Option<String>, Option<Rules>)> {
    let text = text_of(path)?;
    let rules = text.as_deref().and_then(|text| serde_json::from_str(text).ok());
    Ok((text, rules))
}

/// What in the rules does not fit. `None` if there are none that a guard could read.
pub(super) fn misfit(path: &Path, pass: &Pass, texts: &Texts) -> Result<Option<Vec<&'static str>>> {
    let (_, rules) = read(path)?;
    Ok(rules.map(|old| old.differences(&Rules::wanted(Some(&old), pass, Some(texts)))))
}

pub(super) fn admit(path: &Path, pass: &Pass, texts: Option<&Texts>) -> Result<Step> {
    let (before, old) = read(path)?;
    if before.is_some() && old.is_none() && texts.is_none() {
        return Err(miette!(
            help = "Run this with the bot's name, or with --texts, to write it anew.",
            "nothing was changed, because {} is damaged",
            path.display()
        ));
    }
    let wanted = Rules::wanted(old.as_ref(), pass, texts);
    let admitted = match wanted.forms.after_restart {
        Some(_) => "only the probe and `after_restart`",
        None => "only the probe",
    };
    let summary = match old.map(|old| old.differences(&wanted)) {
        Some(parts) if parts.is_empty() => {
            return Ok(Step::kept(path, format!("the guard already admits {admitted}")));
        }
        Some(parts) => format!("fit the guard to {}", list(parts, 5)),
        None if texts.is_some() => format!("have the guard admit {admitted}"),
        None => "have the guard admit only the default probe. For a bot with a `message` or \
            `after_restart`,\ngive its name, or the --texts that `botcanary doctor` prints"
            .to_owned(),
    };
    Ok(Step::own(path, before, Some(wanted.text()?), summary))
}

/// Takes out the channels of `pass`, or with none all of them. Says too whether any remain.
pub(super) fn undo(path: &Path, pass: Option<&Pass>) -> Result<(Step, bool)> {
    let (before, old) = read(path)?;
    if before.is_none() {
        return Ok((Step::kept(path, "there are no rules for a guard"), false));
    }
    if let (Some(old), Some(pass)) = (old, pass) {
        if old.canary != pass.canary || old.channels.is_disjoint(&written(pass)) {
            return Ok((Step::kept(path, "it is for another canary or channel"), true));
        }
        let rest = Rules { channels: &old.channels - &written(pass), ..old };
        if !rest.channels.is_empty() {
            let summary = format!("admit the canary only in {}", list(&rest.channels, 5));
            return Ok((Step::own(path, before, Some(rest.text()?), summary), true));
        }
    }
    Ok((Step::own(path, before, None, "remove the guard's rules"), false))
}

/// The step that removes the file at `path`, if it is there.
pub(super) fn removal(path: &Path, summary: &str) -> Result<Option<Step>> {
    Ok(text_of(path)?.map(|text| Step::own(path, Some(text), None, summary)))
}

fn text_of(path: &Path) -> Result<Option<String>> {
    files::read(path).wrap_err_with(|| format!("cannot use {}", path.display()))
}
