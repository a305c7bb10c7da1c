//! The keys of `[restart]` that make a service of its target: the policy, `fresh` and
//! `report_file`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml::de::DeValue;

use super::preset::Preset;
use super::quantity::{duration, size, wait};
use super::reading::Reading;
use super::remark::Place;
use super::table::Table;
use super::target::{Options, program};
use super::value::{self, or_off, text};
use super::{draft, limits};
use crate::core::{
    BotName, Cause, Control, Cure, HOUR, MINUTE, Policy, ServiceName, ServiceSettings,
};
use crate::evidence;
use crate::supervisor::{Program, Spec};

/// The keys of `[restart]` that `[defaults.restart]` may set too.
#[derive(Clone, Debug)]
pub(super) struct RestartDraft {
    policy: Policy,
    fresh: Option<Program>,
    first: Option<Program>,
    /// As written, and the folder of the file that names it.
    report_file: Option<(PathBuf, PathBuf)>,
    options: Options,
    /// Where the user last set each key.
    pub(super) places: BTreeMap<&'static str, Place>,
}

impl Default for RestartDraft {
    fn default() -> Self {
        let policy = Policy {
            on: vec![Cause::Deaf, Cause::Silent, Cause::Context, Cause::Stuck],
            timeout: 6 * MINUTE,
            grace: 5 * MINUTE,
            backoff: 10 * MINUTE,
            budget: 10,
            quiet: 5 * MINUTE,
            max_busy: 2 * HOUR,
            patience: 20 * MINUTE,
            after_restart: None,
            max_uptime: None,
            warn_memory: None,
            max_memory: None,
            learn: true,
        };
        Self {
            policy,
            fresh: None,
            first: None,
            report_file: None,
            options: Options::default(),
            places: BTreeMap::new(),
        }
    }
}

impl RestartDraft {
    pub(super) fn read(&mut self, table: &Table, reading: &Reading) {
        let policy = &mut self.policy;
        let cause = |word: &DeValue| value::choose(&text(word)?, Cause::ALL, Cause::word);
        table.set(&mut policy.on, "on", |words| value::set(words, cause));
        table.set(&mut policy.timeout, "timeout", duration);
        table.set(&mut policy.grace, "grace", wait);
        table.set(&mut policy.backoff, "backoff", wait);
        table.set(&mut policy.budget, "budget", |value| value::count(value, limits::BUDGET));
        table.set(&mut policy.quiet, "quiet", wait);
        table.set(&mut policy.max_busy, "max_busy", wait);
        table.set(&mut policy.patience, "patience", wait);
        table
            .set(&mut policy.after_restart, "after_restart", |value| or_off(value, draft::message));
        table.set(&mut policy.max_uptime, "max_uptime", |value| or_off(value, duration));
        table.set(&mut policy.warn_memory, "warn_memory", |value| or_off(value, size));
        table.set(&mut policy.max_memory, "max_memory", |value| or_off(value, size));
        table.set(&mut policy.learn, "learn", value::flag);

        let path = |value: &DeValue| Ok((value::path(value)?, table.folder().to_owned()));
        table.set(&mut self.report_file, "report_file", |value| or_off(value, path));
        table.set(&mut self.fresh, "fresh", |value| or_off(value, |words| program(words, table)));
        table.set(&mut self.first, "first", |value| or_off(value, |words| program(words, table)));
        self.options.read(table, reading);
    }

    /// The service that a bot's own `[restart]` names, once this draft has read that table.
    pub(super) fn service(
        &self,
        table: &Table,
        bot: &BotName,
        preset: &Preset,
        reading: &Reading,
    ) -> Option<(ServiceSettings, Spec)> {
        let (name, how) = self.options.target(table, bot, reading)?;
        let mut spec = Spec::new(how, self.policy.timeout);
        spec.host = spec.host.or(self.options.own_host(table));
        let resolve = |path: &PathBuf, folder: &std::path::Path| match spec.host {
            Some(_) => path.strip_prefix("~").unwrap_or(path).to_owned(),
            None => reading.environment.resolve(path, folder),
        };
        let spec = Spec {
            report_file: self.report_file.as_ref().map(|(path, folder)| resolve(path, folder)),
            pid_file: table.get("pid_file", value::path).map(|it| resolve(&it, table.folder())),
            fresh: self.fresh.clone(),
            first: self.first.clone(),
            ..spec
        };

        let memory =
            [("warn_memory", self.policy.warn_memory), ("max_memory", self.policy.max_memory)];
        for (key, _) in memory.iter().filter(|(_, limit)| limit.is_some() && !spec.has_processes())
        {
            let cure = if table.has(key) {
                "Remove it".to_owned()
            } else {
                format!("[defaults.restart] sets it, so write {key} = \"off\" here")
            };
            table.fault(
                key,
                format!(
                    "`{key}` needs `systemd` or `pid_file`, since nothing else tells a service's memory. \
                     {cure}, and use `max_uptime` to recycle this one"
                ),
            );
        }
        let is_in_reach = spec.has_processes() && spec.host.is_none();
        let own_cures = evidence::cures(preset.name).iter().copied().filter(|_| is_in_reach);
        let settings = ServiceSettings {
            name,
            control: spec.how.control(),
            reports: spec.report_file.is_some(),
            has_processes: spec.has_processes(),
            cures: spec.first.iter().map(|_| Cure::First).chain(own_cures).collect(),
            fresh: spec.fresh.is_some(),
            policy: self.policy(preset),
        };
        Some((settings, spec))
    }

    /// The service of a bot without `[restart]`. The guards still run, to say what would happen.
    pub(super) fn unrestartable(&self, bot: &BotName, preset: &Preset) -> ServiceSettings {
        let policy = Policy {
            after_restart: None,
            max_uptime: None,
            warn_memory: None,
            max_memory: None,
            ..self.policy(preset)
        };
        let name = ServiceName::from(format!("bot {bot}").as_str());
        ServiceSettings {
            name,
            control: Control::None,
            reports: false,
            has_processes: false,
            cures: Vec::new(),
            fresh: false,
            policy,
        }
    }

    fn policy(&self, preset: &Preset) -> Policy {
        let mut policy = self.policy.clone();
        // The restarted bot would load the same full context again.
        if preset.keeps_conversation && self.fresh.is_none() && !self.places.contains_key("on") {
            policy.on.retain(|cause| *cause != Cause::Context);
        }
        policy
    }
}
