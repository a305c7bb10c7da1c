//! Lets the canary through an agent's bot filter, and has Claude Code write `report_file`.
//!
//! `plugin`, `access`, `hooks`, `openclaw` and `hermes` each work out a new text for a file, and touch
//! nothing. Only when all of them have succeeded does `files` write.

mod access;
mod files;
mod gateway;
pub(crate) mod guard;
pub(crate) mod hermes;
mod hooks;
mod json;
pub(crate) mod openclaw;
mod places;
mod plugin;
pub(crate) mod report;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use miette::{Result, WrapErr, bail};

use crate::core::{ChannelId, UserId};
use crate::platform::Platform;
use files::Edit;
pub(crate) use gateway::{Guest, Server};
pub(crate) use guard::Texts;
pub(crate) use places::{Agent, Hints};

const SHARED: &str = "Give this agent settings of its own with --settings. Or set \
    BOTCANARY_REPORT_FILE, both for it and for this command. If it is the same agent, run this with \
    --undo first.";

const STILL_WIDE: &str = "The canary's token can still give it any prompt, since its texts are not \
    known here. Run this with the bot's name beside the config, or add the --texts that \
    `botcanary doctor` prints.";

/// Who is let in, and where.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pass {
    pub canary: UserId,
    pub channels: BTreeSet<ChannelId>,
    /// Their parent, if they are threads.
    pub parent: Option<ChannelId>,
}

impl Pass {
    pub fn platform(&self) -> Platform {
        self.channels.first().copied().map(Platform::of).unwrap_or_default()
    }

    /// The sender that `access.json` must allow. Telegram's plugin drops no bots, so there it is one
    /// that only the guard can make up.
    fn sender(&self) -> String {
        match self.platform() {
            Platform::Discord => self.canary.to_string(),
            Platform::Telegram => "botcanary".to_owned(),
        }
    }

    /// The channels that `access.json` must name. The plugin looks a thread up by its parent's id.
    fn gates(&self) -> BTreeSet<ChannelId> {
        self.parent.map_or_else(|| self.channels.clone(), |parent| [parent].into())
    }
}

/// The bot that is to hear the canary, where a gateway may run several.
pub(crate) struct Bot {
    pub user: UserId,
    /// The number in its token, if that is known.
    pub account: Option<UserId>,
    /// Its id, where no config gives a name.
    pub name: String,
}

pub(crate) enum Goal {
    Admit {
        pass: Pass,
        /// Without them, a guard keeps the forms that it has, and a new one gets the default's.
        texts: Option<Texts>,
        /// This program, for the hooks to run.
        program: PathBuf,
        /// Without one, hooks that are installed keep theirs, and new ones get the agent's default.
        report_file: Option<PathBuf>,
        /// Whether the agent's environment overrides the hooks' file, so that it can share them.
        has_own_report: bool,
    },
    /// Without a pass, undoes whichever one the plugin's edit names.
    Undo(Option<Pass>),
}

/// What one file should become.
#[derive(Debug, Default)]
pub(crate) struct Proposal {
    /// `None` if it is right as it is.
    pub text: Option<String>,
    /// What changes, or why nothing need. Never quotes a JSON file, which may hold secrets.
    summary: String,
    warning: Option<String>,
}

impl Proposal {
    fn keep(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    fn change(text: String, summary: impl Into<String>) -> Self {
        Self { text: Some(text), ..Self::keep(summary) }
    }
}

/// One file's part in a plan.
pub(crate) struct Step {
    pub path: PathBuf,
    pub summary: String,
    pub warning: Option<String>,
    edit: Option<Edit>,
}

impl Step {
    fn kept(path: &Path, summary: impl Into<String>) -> Self {
        Self { path: files::resolve(path), summary: summary.into(), warning: None, edit: None }
    }

    /// Writes or removes a file that is all ours.
    fn own(
        path: &Path,
        before: Option<String>,
        after: Option<String>,
        summary: impl Into<String>,
    ) -> Self {
        let edit = Edit { path: files::resolve(path), before, after };
        Self { edit: Some(edit), ..Self::kept(path, summary) }
    }

    pub fn changes(&self) -> bool {
        self.edit.is_some()
    }
}

/// Everything that would be done. It holds off any other `admit` until it is dropped.
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    /// What is still lacking once the steps are taken, and what to do about it.
    pub shortfall: Option<&'static str>,
    _locks: Vec<std::fs::File>,
}

impl Plan {
    pub fn new(agents: &[Agent], goal: &Goal) -> Result<Self> {
        let mut plan = Self {
            steps: Vec::new(),
            shortfall: None,
            _locks: files::lock(agents.iter().map(|agent| agent.folder.as_path()))?,
        };
        for agent in agents {
            match goal {
                Goal::Admit { pass, texts, program, report_file, has_own_report } => {
                    let (report_file, default) =
                        (report_file.as_deref(), &agent.default_report_file());
                    let hook = hooks::Hook { program, report_file, default };
                    plan.guard(agent, pass, texts.as_ref(), &hook)?;
                    plan.admit(agent, pass, &hook, *has_own_report)?;
                }
                Goal::Undo(pass) => plan.undo(agent, pass.as_ref())?,
            }
            for path in agent.plugins.iter().chain([&agent.access, &agent.settings]) {
                if let Some((removal, _)) = gateway::old_copy(path)? {
                    plan.push(removal);
                }
            }
        }
        Ok(plan)
    }

    pub fn changes(&self) -> bool {
        self.steps.iter().any(Step::changes)
    }

    /// A guard reads its rules at each message, and all else is read at the agent's start.
    pub fn changes_only_rules(&self) -> bool {
        self.steps.iter().all(|step| !step.changes() || guard::are_rules(&step.path))
    }

    /// Makes every change, or none.
    pub fn apply(&self) -> Result<()> {
        let edits: Vec<_> = self.steps.iter().filter_map(|step| step.edit.as_ref()).collect();
        files::change(&edits)
    }

    fn guard(
        &mut self,
        agent: &Agent,
        pass: &Pass,
        texts: Option<&Texts>,
        hook: &hooks::Hook,
    ) -> Result<()> {
        let stays_wide = texts.is_none() && was_admitted_without_guard(agent, pass, hook);
        for path in agent.installed_plugins()? {
            self.add(path, |text| plugin::admit(text.unwrap_or_default(), pass, stays_wide))?;
        }
        if stays_wide {
            self.shortfall = Some(STILL_WIDE);
        } else {
            self.push(guard::admit(&agent.state.join(guard::RULES), pass, texts)?);
        }
        Ok(())
    }

    fn admit(
        &mut self,
        agent: &Agent,
        pass: &Pass,
        hook: &hooks::Hook,
        has_own_report: bool,
    ) -> Result<()> {
        let mut is_newcomer = false;
        self.add(&agent.access, |text| {
            let proposal = access::admit(text, pass)?;
            let knows_canary = text.is_some_and(|text| text.contains(&pass.sender()));
            is_newcomer =
                proposal.text.is_some() && !knows_canary && !agent.is_admitted_elsewhere();
            Ok(proposal)
        })?;
        let settings = files::resolve(&agent.settings);
        let is_planned = self.steps.iter().any(|step| step.path == settings);
        let original = gateway::old_copy(&settings)?.map(|(_, text)| text);
        self.add(&settings, |text| {
            let is_anothers = match (hooks::writes_another(text, hook)?, hook.report_file) {
                (Some(differs), Some(_)) => differs,
                (Some(_), None) => is_newcomer,
                (None, _) => is_planned && is_newcomer,
            };
            if is_anothers && !has_own_report {
                bail!(help = SHARED, "its hooks write the report of another agent");
            }
            let report_file = hook.report_file.filter(|_| !is_anothers);
            hooks::install(text, original.as_deref(), &hooks::Hook { report_file, ..*hook })
        })
    }

    fn undo(&mut self, agent: &Agent, asked: Option<&Pass>) -> Result<()> {
        let mut pass = asked.cloned();
        let mut others_remain = asked.is_some() && agent.is_admitted_elsewhere();
        for path in &agent.plugins {
            self.add(path, |text| {
                let text = text.unwrap_or_default();
                pass = pass.take().or_else(|| plugin::admitted(text));
                let proposal = plugin::undo(text, asked);
                others_remain |=
                    plugin::admitted(proposal.text.as_deref().unwrap_or(text)).is_some();
                Ok(proposal)
            })?;
        }
        let (rules, rules_remain) = guard::undo(&agent.state.join(guard::RULES), asked)?;
        self.push(rules);
        if !rules_remain
            && let Some(step) = guard::removal(&agent.state.join(guard::RECEIPT), "remove it")?
        {
            self.push(step);
        }
        self.add(&agent.access, |text| access::undo(text, pass.as_ref()))?;
        let original = gateway::old_copy(&agent.settings)?.map(|(_, text)| text);
        self.add(&agent.settings, |text| {
            if others_remain {
                return Ok(Proposal::keep("the hooks stay, as another probe channel is admitted"));
            }
            hooks::remove(text, original.as_deref())
        })
    }

    fn add(
        &mut self,
        path: &Path,
        proposal: impl FnOnce(Option<&str>) -> Result<Proposal>,
    ) -> Result<()> {
        // Agents may share a file through a link, and the link must stay one.
        let path = files::resolve(path);
        let refusal = || format!("nothing was changed, because of {}", path.display());
        let before = files::read(&path).wrap_err_with(refusal)?;
        let Proposal { text, summary, warning } =
            proposal(before.as_deref()).wrap_err_with(refusal)?;
        let edit = text.map(|after| Edit { path: path.clone(), before, after: Some(after) });
        self.push(Step { path, summary, warning, edit });
        Ok(())
    }

    fn push(&mut self, step: Step) {
        if self.steps.iter().all(|other| other.path != step.path) {
            self.steps.push(step);
        }
    }
}

/// Whether 0.2.0 admitted the canary to this agent, whose file may then send any texts. After an
/// update of the plugin, only `access.json` and the hooks are left to tell.
fn was_admitted_without_guard(agent: &Agent, pass: &Pass, hook: &hooks::Hook) -> bool {
    let read = |path: &Path| files::read(path).ok().flatten();
    if agent.platform != Platform::Discord
        || agent.state.join(guard::RULES).exists()
        || !access::allows(read(&agent.access).as_deref(), pass)
    {
        return false;
    }
    let copies: Vec<_> = agent.plugins.iter().filter_map(|path| read(path)).collect();
    let edited: Vec<_> = copies.iter().filter(|text| plugin::admitted(text).is_some()).collect();
    if edited.is_empty() {
        return matches!(
            hooks::writes_another(read(&agent.settings).as_deref(), hook),
            Ok(Some(_))
        );
    }
    edited.iter().any(|text| plugin::hears_any_text(text))
}
