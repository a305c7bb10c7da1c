//! Joins what a supervisor says of a service with what is seen inside it.

use std::time::Duration;

use tokio::time::Instant;

use super::reconfigure::LiveSettings;
use super::tasks::contain;
use crate::core::{Core, Cure, CureOrder, CureResult, Inspection, Process, ServiceName};
use crate::evidence::{Inspector, Subject};
use crate::supervisor::{Spec, Status, Supervisors};

/// A report on another host may take as long as a supervisor there.
const LOOK_LIMIT: Duration = Inspector::LIMIT.saturating_add(Supervisors::INSPECT_LIMIT);

/// One service, with the means to look at it and to cure it.
pub(super) struct Target {
    pub spec: Spec,
    subject: Subject,
    supervisors: Supervisors,
    inspector: Inspector,
}

impl Target {
    /// The longest that [`Self::inspect`] takes.
    pub const INSPECT_LIMIT: Duration = Supervisors::INSPECT_LIMIT.saturating_add(LOOK_LIMIT);

    /// `None` if a reload has removed it.
    pub fn find(live: &LiveSettings, core: &Core, service: &ServiceName) -> Option<Self> {
        let spec = live.config.borrow().services.get(service)?.pinned(core.pin(service));
        let mut subject = Subject::new(service, &live.settings);
        (subject.host, subject.report_file) = (spec.host.clone(), spec.report_file.clone());
        let (supervisors, inspector) = (live.supervisors.clone(), live.inspector.clone());
        Some(Self { spec, subject, supervisors, inspector })
    }

    pub async fn inspect(self) -> Inspection {
        let status = self.supervisors.inspect(&self.spec).await;
        let (place, Status { process, recognition, .. }) = (status.whereabouts(), status);
        if self.spec.host().is_some() && matches!(process, Some(Err(_))) {
            return Inspection { process, ..Inspection::default() };
        }
        let asked = Instant::now();
        // A fault in there is only a lack of evidence, which must hold up no restart.
        let look = self.inspector.look(&self.subject, &place);
        let sight = contain(LOOK_LIMIT, look).await.unwrap_or_default();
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
        }
    }

    /// Takes `spec.timeout` at most, after a look for its processes.
    pub async fn cure(self, order: &CureOrder) -> CureResult {
        if order.cure == Cure::First {
            return self.supervisors.first(&self.spec, order).await;
        }
        let place = self.supervisors.inspect(&self.spec).await.whereabouts();
        self.inspector.cure(&self.subject, &place, order, self.spec.timeout).await
    }
}
