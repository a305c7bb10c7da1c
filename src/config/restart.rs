//! The keys of `[restart]` that make a service of its target: the policy, its programs and
//! its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml::de::DeValue;

use super::policy;
use super::preset::Preset;
use super::reading::Reading;
use super::remark::Place;
use super::table::Table;
use super::target::{Target, program, takers};
use super::value::{self, or_off};
use crate::core::{BotName, Cause, Control, Cure, Policy, ServiceName, ServiceSettings, Slot};
use crate::evidence;
use crate::supervisor::{Program, Spec, Tells};

const MOST_CONFIG_FILES: usize = 16;

/// The keys of `[restart]` that `[defaults.restart]` may set too.
#[derive(Clone, Debug, Default)]
pub(super) struct RestartDraft {
    policy: Policy,
    fresh: Option<Program>,
    first: Option<Program>,
    /// As written, and the folder of the file that names it.
    report_file: Option<(PathBuf, PathBuf)>,
    config_files: (Vec<PathBuf>, PathBuf),
    pub(super) target: Target,
    /// Where the user last set each key.
    pub(super) places: BTreeMap<&'static str, Place>,
}

impl RestartDraft {
    pub(super) fn read(&mut self, table: &Table, reading: &Reading) {
        policy::read(&mut self.policy, table);
        let path = |value: &DeValue| Ok((value::path(value)?, table.folder().to_owned()));
        table.set(&mut self.report_file, "report_file", |value| or_off(value, path));
        table.set(&mut self.config_files, "config_files", |value| {
            let paths = value::list(value, value::path)?;
            match paths.len() {
                ..=MOST_CONFIG_FILES => Ok((paths, table.folder().to_owned())),
                _ => Err(format!("list {MOST_CONFIG_FILES} files at most")),
            }
        });
        table.set(&mut self.fresh, "fresh", |value| or_off(value, |words| program(words, table)));
        table.set(&mut self.first, "first", |value| or_off(value, |words| program(words, table)));
        self.target.read(table, reading);
    }

    /// The service that a bot's own `[restart]` names, once this draft has read that table.
    pub(super) fn service(
        &self,
        table: &Table,
        bot: &BotName,
        preset: &Preset,
        reading: &Reading,
    ) -> Option<(ServiceSettings, Spec)> {
        let (how, host) = self.target.chosen(table, bot, reading)?;
        let resolve = |path: &PathBuf, folder: &std::path::Path| match host {
            Some(_) => path.strip_prefix("~").unwrap_or(path).to_owned(),
            None => reading.environment.resolve(path, folder),
        };
        let (config_files, folder) = &self.config_files;
        let spec = Spec {
            config_files: config_files.iter().map(|path| resolve(path, folder)).collect(),
            report_file: self.report_file.as_ref().map(|(path, folder)| resolve(path, folder)),
            pid_file: table.get("pid_file", value::path).map(|it| resolve(&it, table.folder())),
            fresh: self.fresh.clone(),
            first: self.first.clone(),
            host,
            ..Spec::new(how, self.policy.timeout)
        };

        let mut policy = self.policy(preset);
        let lacks =
            |slot: &Slot| matches!(slot, Slot::MemoryOrOff(Some(_))) && !spec.has_processes();
        for (key, _) in policy.slots().filter(|(_, slot)| lacks(slot)) {
            let cure = if table.has(key) {
                "Remove it".to_owned()
            } else {
                format!("[defaults.restart] sets it, so write {key} = \"off\" here")
            };
            table.fault(
                key,
                format!(
                    "`{key}` needs {}, since nothing else tells a service's memory. {cure}, and use \
                     `max_uptime` to recycle this one", takers("host")
                ),
            );
        }
        let is_in_reach = spec.has_processes() || spec.how.kind().tells == Tells::State;
        let own_cures = [Cure::Continue].iter().chain(evidence::cures(preset.name));
        let own_cures = own_cures.copied().filter(|_| is_in_reach);
        let settings = ServiceSettings {
            name: spec.how.service_name(),
            control: match spec.how.kind().tells {
                Tells::Nothing => Control::Restart,
                Tells::State | Tells::Processes => Control::Supervisor,
            },
            reports: spec.report_file.is_some(),
            lists_configs: !spec.config_files.is_empty(),
            has_processes: spec.has_processes(),
            cures: spec.first.iter().map(|_| Cure::First).chain(own_cures).collect(),
            fresh: spec.fresh.is_some(),
            policy,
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
            lists_configs: false,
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
