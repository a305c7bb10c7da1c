//! Joins what a supervisor says of a service with what is seen inside it.

use std::time::Duration;

use tokio::time::Instant;

use super::reconfigure::LiveSettings;
use super::tasks::contain;
use crate::core::{
    ConfigLook, Core, Cure, CureOrder, CureResult, Ending, Inspection, Life, MINUTE, Process,
    ProcessState, ServiceName, Version,
};
use crate::evidence::{Configs, Inspector, Sight, Subject, Watched};
use crate::host::Whereabouts;
use crate::supervisor::{Spec, Status, Supervisors};

/// A report on another host may take as long as a supervisor there.
const LOOK_LIMIT: Duration = Inspector::LIMIT.saturating_add(Supervisors::INSPECT_LIMIT);

/// One service, with the means to look at it and to cure it.
pub(super) struct Target {
    pub spec: Spec,
    pub watched: Watched,
    supervisors: Supervisors,
    inspector: Inspector,
    configs: Configs,
    /// The version that a rollback is to undo.
    undoing: Option<Version>,
}

impl Target {
    /// The longest that [`Self::inspect`] takes.
    pub const INSPECT_LIMIT: Duration = Supervisors::INSPECT_LIMIT
        .saturating_mul(2)
        .saturating_add(LOOK_LIMIT)
        .saturating_add(Configs::LIMIT);

    /// `None` if a reload has removed it.
    pub fn find(live: &LiveSettings, core: &Core, service: &ServiceName) -> Option<Self> {
        let spec = live.config.borrow().services.get(service)?.pinned(core.pin(service));
        let mut subject = Subject::new(service, &live.settings);
        (subject.host, subject.report_file) = (spec.host.clone(), spec.report_file.clone());
        let (supervisors, inspector) = (live.supervisors.clone(), live.inspector.clone());
        let (id, listed) = (core.roster().service_id(service), spec.config_files.clone());
        let watched = Watched { id, subject, listed, versions: core.versions(service) };
        Some(Self {
            spec,
            watched,
            supervisors,
            inspector,
            configs: live.configs.clone(),
            undoing: core.undoing(service),
        })
    }

    pub async fn inspect(self) -> Inspection {
        let status = self.supervisors.inspect(&self.spec).await;
        let (place, Status { process, recognition, .. }) = (status.whereabouts(), status);
        if self.spec.host().is_some() && matches!(process, Some(Err(_))) {
            return Inspection { process, ..Inspection::default() };
        }
        let asked = Instant::now();
        // A validator may take a while, so this goes before the look whose ages must be fresh.
        let mut config = ConfigLook::Unwatched;
        if self.watched.may_have_files() {
            config = self.config(&place).await;
        }
        let config_read = Instant::now();
        // A fault in there is only a lack of evidence, which must hold up no restart.
        let look = self.inspector.look(&self.watched.subject, &place);
        let sight = contain(LOOK_LIMIT, look).await.unwrap_or_default();
        let ending = self
            .ending(process.as_ref().and_then(|it| it.as_ref().ok()), &sight, &place, asked)
            .await;
        match &mut config {
            ConfigLook::Seen(config) => config.age += config_read.elapsed(),
            _ if !self.watched.may_have_files() && sight.inside.records.is_some() => {
                config = self.config(&place).await;
            }
            _ => {}
        }
        let seen = sight.process.as_ref();
        let process = match process {
            Some(Ok(told)) => Some(Ok(Process {
                uptime: (told.uptime.map(|uptime| uptime + asked.elapsed()))
                    .or(seen.and_then(|it| it.uptime)),
                memory: told.memory.or(seen.and_then(|it| it.memory)),
                ..told
            })),
            other => other.or(sight.process.map(Ok)),
        };
        Inspection {
            process,
            report: sight.report,
            inside: sight.inside,
            recognition,
            accounts: sight.accounts,
            config,
            ending,
        }
    }

    async fn config(&self, place: &Whereabouts) -> ConfigLook {
        contain(Configs::LIMIT, self.configs.look(&self.watched, place)).await.unwrap_or_default()
    }

    /// `told` is what its supervisor said when it was `asked`.
    async fn ending(
        &self,
        told: Option<&Process>,
        sight: &Sight,
        place: &Whereabouts,
        asked: Instant,
    ) -> Option<Ending> {
        let Some(process) = told else {
            let is_gone =
                sight.inside.processes.as_ref()?.life == Life::Gone && sight.process.is_none();
            let age = place.pids.as_ref()?.written? + asked.elapsed();
            return is_gone.then_some(Ending { line: None, age_of_pid_file: Some(age) });
        };
        let has_ended = match process.state {
            ProcessState::Stopped => false,
            ProcessState::Changing => process.last_exit.is_some(),
            ProcessState::Running => {
                process.restarts > 0 && process.uptime.is_some_and(|it| it < MINUTE)
            }
            _ => true,
        };
        if !has_ended {
            return None;
        }
        let line = match self.supervisors.last_words(&self.spec).await {
            Some(line) if self.watched.may_have_files() => {
                self.configs.without_values(&self.watched, line).await
            }
            line => line,
        };
        Some(Ending { line, age_of_pid_file: None })
    }

    /// Takes `spec.timeout` at most, after a look for its processes.
    pub async fn cure(self, order: &CureOrder) -> CureResult {
        if order.cure == Cure::First {
            return self.supervisors.first(&self.spec, order).await;
        }
        let place = self.supervisors.inspect(&self.spec).await.whereabouts();
        if let Some(from) = self.undoing.as_ref().filter(|_| order.cure == Cure::Rollback) {
            return self.configs.roll_back(&self.watched, &place, from).await;
        }
        self.inspector.cure(&self.watched.subject, &place, order, self.spec.timeout).await
    }
}
