//! Lets the canary through an agent's bot filter, and has Claude Code write `report_file`.
//!
//! `plugin`, `access`, `hooks`, `openclaw` and `hermes` each work out a new text for a file, and touch
//! nothing. Only when all of them have succeeded does `files` write.

mod access;
mod files;
mod gateway;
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
use files::Edit;
pub(crate) use gateway::{Gateway, Guest};
pub(crate) use places::{Agent, Hints};

const SHARED: &str = "Give this agent settings of its own with --settings. Or set \
    BOTCANARY_REPORT_FILE, both for it and for this command. If it is the same agent, run this with \
    --undo first.";

/// Who is let in, and where.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pass {
    pub canary: UserId,
    pub channels: BTreeSet<ChannelId>,
    /// Their parent, if they are threads.
    pub parent: Option<ChannelId>,
}

impl Pass {
    /// The channels that `access.json` must name. The plugin looks a thread up by its parent's id.
    fn gates(&self) -> BTreeSet<ChannelId> {
        self.parent.map_or_else(|| self.channels.clone(), |parent| [parent].into())
    }
}

pub(crate) enum Goal {
    Admit {
        pass: Pass,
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
    pub fn changes(&self) -> bool {
        self.edit.is_some()
    }
}

/// Everything that would be done. It holds off any other `admit` until it is dropped.
pub(crate) struct Plan {
    pub steps: Vec<Step>,
    undoing: bool,
    _locks: Vec<std::fs::File>,
}

impl Plan {
    pub fn new(agents: &[Agent], goal: &Goal) -> Result<Self> {
        let mut plan = Self {
            steps: Vec::new(),
            undoing: matches!(goal, Goal::Undo(_)),
            _locks: files::lock(agents.iter().map(|agent| agent.folder.as_path()))?,
        };
        for agent in agents {
            match goal {
                Goal::Admit { pass, program, report_file, has_own_report } => {
                    let (report_file, default) =
                        (report_file.as_deref(), &agent.default_report_file());
                    let hook = hooks::Hook { program, report_file, default };
                    plan.admit(agent, pass, &hook, *has_own_report)?;
                }
                Goal::Undo(pass) => plan.undo(agent, pass.as_ref())?,
            }
        }
        Ok(plan)
    }

    pub fn changes(&self) -> bool {
        self.steps.iter().any(Step::changes)
    }

    /// Makes every change, or none.
    pub fn apply(&self) -> Result<()> {
        let edits: Vec<_> = self.steps.iter().filter_map(|step| step.edit.as_ref()).collect();
        if self.undoing { files::restore(&edits) } else { files::change(&edits) }
    }

    fn admit(
        &mut self,
        agent: &Agent,
        pass: &Pass,
        hook: &hooks::Hook,
        has_own_report: bool,
    ) -> Result<()> {
        for path in agent.installed_plugins()? {
            self.add(path, |text| plugin::admit(text.unwrap_or_default(), pass))?;
        }
        let mut is_newcomer = false;
        self.add(&agent.access, |text| {
            let proposal = access::admit(text, pass)?;
            let knows_canary = text.is_some_and(|text| text.contains(&pass.canary.to_string()));
            is_newcomer = proposal.text.is_some() && !knows_canary;
            Ok(proposal)
        })?;
        let settings = files::resolve(&agent.settings);
        let is_planned = self.steps.iter().any(|step| step.path == settings);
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
            hooks::install(text, &hooks::Hook { report_file, ..*hook })
        })
    }

    fn undo(&mut self, agent: &Agent, asked: Option<&Pass>) -> Result<()> {
        let mut pass = asked.cloned();
        let mut others_remain = false;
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
        self.add(&agent.access, |text| access::undo(text, pass.as_ref()))?;
        self.add(&agent.settings, |text| {
            if others_remain {
                return Ok(Proposal::keep("the hooks stay, as another probe channel is admitted"));
            }
            hooks::remove(text)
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
        if self.steps.iter().all(|step| step.path != path) {
            let edit = text.map(|after| Edit::new(path.clone(), before, after));
            self.steps.push(Step { path, summary, warning, edit });
        }
        Ok(())
    }
}
