//! The restarters: they restart a service, and tell what its supervisor says. They decide nothing.
//!
//! A new one is a file that implements [`Supervisor`], a line in `restarters!`, and a line in
//! `TARGETS` of `config/target.rs`, which reads its key.

mod child;
mod command;
mod failure;
mod finding;
mod kubernetes;
mod lanes;
mod placeholders;
mod report;
mod spec;
mod systemd;
mod webhook;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use crate::core::{
    Control, Inspection, Policy, RestartRecord, RestartResult, ServiceName, Unreachable, span,
};
pub use failure::Failure;
pub use finding::Finding;
pub use spec::*;

/// One way to restart a service. The caller keeps the deadlines: it drops a future that is late.
trait Supervisor: Sync {
    /// It keys the budget in the store, so it must never change. People see it, so it holds no
    /// secret.
    fn service_name(&self) -> String;

    /// For `check --json`: its `kind`, and those of its settings that are no secret and no path.
    fn settings(&self) -> Value;

    /// Returns when the service has been started again.
    fn restart<'a>(
        &'a self,
        tools: &'a Tools,
        record: &'a RestartRecord,
    ) -> BoxFuture<'a, RestartResult>;

    /// Finds out whether a restart would be allowed to work, and changes nothing.
    fn check<'a>(&'a self, tools: &'a Tools) -> BoxFuture<'a, Finding>;

    /// What its supervisor is reached through, if it has one.
    fn place(&self) -> Option<String> {
        None
    }

    fn inspect<'a>(
        &'a self,
        _tools: &'a Tools,
        report_file: Option<&'a Path>,
    ) -> BoxFuture<'a, Inspection> {
        Box::pin(async move {
            Inspection {
                process: None,
                report: report::read(report_file).await,
                ..Inspection::default()
            }
        })
    }
}

macro_rules! supervisors {
    ($($name:ident($supervisor:ty),)*) => {
        /// How a service is restarted.
        #[derive(Clone, Debug, PartialEq)]
        pub enum How {
            $($name($supervisor),)*
        }

        impl How {
            fn supervisor(&self) -> &dyn Supervisor {
                match self {
                    $(Self::$name(supervisor) => supervisor,)*
                }
            }
        }

        $(impl From<$supervisor> for How {
            fn from(supervisor: $supervisor) -> Self {
                Self::$name(supervisor)
            }
        })*
    };
}

supervisors! {
    Systemd(Unit),
    Webhook(Webhook),
    Command(Program),
    Kubernetes(Workload),
}

impl How {
    pub(crate) fn service_name(&self) -> ServiceName {
        self.supervisor().service_name().as_str().into()
    }

    pub(crate) fn settings(&self) -> Value {
        self.supervisor().settings()
    }

    pub(crate) fn control(&self) -> Control {
        self.supervisor().place().map_or(Control::Restart, |_| Control::Supervisor)
    }
}

/// What the restarters share.
#[derive(Default)]
struct Tools {
    children: child::Children,
    failures: failure::Failures,
    buses: systemd::Buses,
    lanes: lanes::Lanes,
}

#[derive(Clone)]
pub struct Supervisors(Arc<Tools>);

impl Supervisors {
    /// The longest that [`Self::inspect`] takes, its wait for a turn included.
    pub const INSPECT_LIMIT: Duration = lanes::WAIT_LIMIT.saturating_add(Self::LOOK_LIMIT);
    const LOOK_LIMIT: Duration = Duration::from_secs(20);

    /// `secret_variables` names the environment variables that no child process may inherit.
    pub fn new(secret_variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let supervisors = Self(Arc::default());
        supervisors.withhold(secret_variables);
        supervisors
    }

    /// Adds to the secret variables. One that a reload no longer names stays secret.
    pub fn withhold(&self, secret_variables: impl IntoIterator<Item = impl Into<String>>) {
        self.0.children.withhold(secret_variables.into_iter().map(Into::into));
    }

    /// Runs `fresh` if the record says so, then the restarter, within `spec.timeout`.
    /// Dropping the future kills any program that it is running.
    pub async fn restart(&self, spec: &Spec, record: &RestartRecord) -> RestartResult {
        crate::bug::trip("restarter");
        let (began, began_at) = (Instant::now(), crate::clock::wall());
        let with_pointer = |why: String| {
            let wrote = |failure: &Failure| failure.at >= began_at && !failure.output.is_empty();
            match record.bots.first().filter(|_| self.failures(spec).iter().any(wrote)) {
                Some(bot) => format!("{why}: see `botcanary why {bot} --output`"),
                None => why,
            }
        };
        // A service with its old conversation is better than none, so the restart goes ahead
        // whatever becomes of `fresh`.
        let fresh = if record.fresh { self.fresh(spec, record).await } else { Ok(()) };
        let fresh = fresh.map_err(with_pointer);
        let restart = spec.how.supervisor().restart(&self.0, record);
        let left = spec.timeout.saturating_sub(began.elapsed());
        let result = timeout(left, restart).await.unwrap_or_else(|_| {
            RestartResult::Uncertain(format!(
                "it had not finished after {}: raise `restart.timeout` if it needs longer",
                span(spec.timeout)
            ))
        });
        let result = match result {
            RestartResult::Failed(why) => RestartResult::Failed(with_pointer(why)),
            other => other,
        };
        match fresh {
            Ok(()) => result,
            Err(why) => RestartResult::WithoutFresh { why, restart: Box::new(result) },
        }
    }

    /// What the service's programs wrote when each last failed, newest last. It may hold secrets.
    pub fn failures(&self, spec: &Spec) -> Vec<Failure> {
        let fresh = spec.fresh.as_ref().map(Supervisor::service_name);
        let own = Some(spec.how.supervisor().service_name());
        let keys = [own, fresh, spec.host().map(ToString::to_string)];
        self.0.failures.of(&keys.into_iter().flatten().collect::<Vec<_>>())
    }

    async fn fresh(&self, spec: &Spec, record: &RestartRecord) -> Result<(), String> {
        let Some(program) = &spec.fresh else { return Ok(()) };
        let run = async {
            match spec.host() {
                Some(host) => systemd::ssh::run_program(&self.0, host, program, record).await,
                None => command::run(&self.0, program, record).await,
            }
        };
        let limit = spec.timeout / 2;
        timeout(limit, run)
            .await
            .unwrap_or_else(|_| Err(format!("it had not finished after {}", span(limit))))
    }

    /// Asks the supervisor, and reads `report_file`.
    pub async fn inspect(&self, spec: &Spec) -> Inspection {
        let supervisor = spec.how.supervisor();
        let look = supervisor.inspect(&self.0, spec.report_file.as_deref());
        let Some(place) = supervisor.place() else { return look.await };
        let limit = spec.timeout.clamp(Duration::from_secs(2), Self::LOOK_LIMIT);
        match self.0.lanes.pass(&place, limit, look).await {
            Ok(inspection) => inspection,
            Err(reason) => Inspection {
                process: Some(Err(Unreachable { what: place, reason })),
                report: report::read(spec.local_report_file()).await,
                ..Inspection::default()
            },
        }
    }

    /// Whether the restarter, `fresh` and `report_file` would work. Nothing is restarted.
    pub async fn check(&self, spec: &Spec) -> Vec<Finding> {
        let all = async {
            let mut findings = vec![spec.how.supervisor().check(&self.0).await];
            if let Some(host) = spec.host() {
                findings.extend(systemd::ssh::check_files(&self.0, host, spec).await);
            } else {
                findings.extend(spec.fresh.as_ref().map(command::check));
                findings.extend(spec.report_file.as_deref().map(report::check));
            }
            findings
        };
        timeout(Self::INSPECT_LIMIT, all).await.unwrap_or_else(|_| {
            let place = spec.how.supervisor().place().unwrap_or_default();
            vec![Finding::fault(
                format!("{place} gave no answer in {}", span(Self::INSPECT_LIMIT)),
                "See that it is up, and that this machine can reach it.",
            )]
        })
    }

    /// What in a systemd unit works against `policy`, or against the needs of its bots' presets.
    /// A unit that cannot be read gives nothing: [`Self::check`] says why.
    pub async fn audit(&self, spec: &Spec, policy: &Policy, presets: &[&str]) -> Vec<Finding> {
        let Some(unit) = spec.unit() else { return Vec::new() };
        match timeout(Self::LOOK_LIMIT, unit.look(&self.0, None)).await {
            Ok((Ok(properties), _)) => systemd::audit(unit, &properties, policy, presets),
            _ => Vec::new(),
        }
    }

    /// The services on this machine that may well be bots, the likeliest first.
    pub async fn likely_units(&self) -> Vec<Unit> {
        timeout(Self::LOOK_LIMIT, systemd::likely_units(&self.0.buses)).await.unwrap_or_default()
    }
}
