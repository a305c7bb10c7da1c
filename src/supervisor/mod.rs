//! The restarters: they restart a service, and tell what its supervisor says. They decide nothing.
//!
//! A new one is a file that implements [`Supervisor`], a line in `restarters!`, and a line in
//! `TARGETS` of `config/target.rs`, which reads its key.

mod command;
mod kubernetes;
mod pid_file;
mod placeholders;
mod spec;
mod systemd;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use crate::core::{
    BotName, Control, CureOrder, CureResult, Policy, Process, RestartRecord, RestartResult,
    ServiceName, Time, Unreachable, span,
};
pub use crate::finding::Finding;
use crate::host::{self, Hosts, Pids};
pub use crate::host::{Failure, Host, Program};
pub use command::Command;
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

    fn inspect<'a>(&'a self, _tools: &'a Tools) -> BoxFuture<'a, Status> {
        Box::pin(async { Status::default() })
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
    Command(Command),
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

/// What is known of a service from outside it.
#[derive(Debug, Default)]
pub struct Status {
    /// `None` if it has no supervisor that tells.
    pub process: Option<Result<Process, Unreachable>>,
    pub pids: Option<Pids>,
}

/// What the restarters share.
#[derive(Default)]
struct Tools {
    hosts: Hosts,
    buses: systemd::Buses,
}

#[derive(Clone)]
pub struct Supervisors(Arc<Tools>);

impl Supervisors {
    /// The longest that [`Self::inspect`] takes, its wait for a turn included.
    pub const INSPECT_LIMIT: Duration = host::WAIT_LIMIT.saturating_add(Self::LOOK_LIMIT);
    const LOOK_LIMIT: Duration = Duration::from_secs(20);

    /// `secret_variables` names the environment variables that no child process may inherit.
    pub fn new(secret_variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let supervisors = Self(Arc::default());
        supervisors.withhold(secret_variables);
        supervisors
    }

    /// Adds to the secret variables. One that a reload no longer names stays secret.
    pub fn withhold(&self, secret_variables: impl IntoIterator<Item = impl Into<String>>) {
        self.0.hosts.withhold(secret_variables);
    }

    pub fn hosts(&self) -> &Hosts {
        &self.0.hosts
    }

    /// Runs `fresh` if the record says so, then the restarter, within `spec.timeout`.
    /// Dropping the future kills any program that it is running.
    pub async fn restart(&self, spec: &Spec, record: &RestartRecord) -> RestartResult {
        crate::bug::trip("restarter");
        let (began, began_at) = (Instant::now(), crate::clock::wall());
        let with_pointer = |why| match record.bots.first() {
            Some(bot) => self.with_pointer(why, spec, bot, began_at),
            None => why,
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
        let programs = spec.fresh.iter().chain(&spec.first).map(Program::key);
        let own = [spec.how.supervisor().service_name()];
        let keys = programs.chain(own).chain(spec.host().map(Host::to_string));
        self.hosts().failures.of(&keys.collect::<Vec<_>>())
    }

    async fn fresh(&self, spec: &Spec, record: &RestartRecord) -> Result<(), String> {
        let Some(program) = &spec.fresh else { return Ok(()) };
        let variables = placeholders::variables(record);
        let limit = spec.timeout / 2;
        timeout(limit, self.hosts().run(spec.host(), program, variables, program.key()))
            .await
            .unwrap_or_else(|_| Err(format!("it had not finished after {}", span(limit))))
    }

    /// Runs `first` for one bot, within `spec.timeout`. Dropping the future kills it.
    pub async fn first(&self, spec: &Spec, order: &CureOrder) -> CureResult {
        let Some(template) = &spec.first else {
            return CureResult::Failed("a reload has removed `first`".to_owned());
        };
        let program = template.filled("{bot}", order.name.as_str());
        let variables = [("BOT", order.name.as_str()), ("SERVICE", order.service.as_str())]
            .map(|(name, value)| (format!("BOTCANARY_{name}"), value.to_owned()));
        let began_at = crate::clock::wall();
        let run = self.hosts().run(spec.host(), &program, variables.into(), template.key());
        match timeout(spec.timeout, run).await {
            Ok(Ok(())) => CureResult::Done,
            Ok(Err(why)) => CureResult::Failed(self.with_pointer(why, spec, &order.name, began_at)),
            Err(_) => {
                CureResult::Uncertain(format!("it had not finished after {}", span(spec.timeout)))
            }
        }
    }

    /// Adds where to find what a program wrote, if one has failed with output `since`.
    fn with_pointer(&self, why: String, spec: &Spec, bot: &BotName, since: Time) -> String {
        if self.failures(spec).iter().any(|it| it.at >= since && !it.output.is_empty()) {
            format!("{why}: see `botcanary why {bot} --output`")
        } else {
            why
        }
    }

    /// Asks the supervisor, or reads `pid_file`.
    pub async fn inspect(&self, spec: &Spec) -> Status {
        if let Some(path) = &spec.pid_file {
            let pids = pid_file::read(self.hosts(), spec.host(), path).await.ok();
            return Status { process: None, pids };
        }
        let supervisor = spec.how.supervisor();
        let Some(place) = supervisor.place() else { return Status::default() };
        let limit = spec.timeout.clamp(Duration::from_secs(2), Self::LOOK_LIMIT);
        let status = self.hosts().pass(&place, limit, supervisor.inspect(&self.0)).await;
        status.unwrap_or_else(|reason| Status {
            process: Some(Err(Unreachable { what: place, reason })),
            pids: None,
        })
    }

    /// Whether the supervisor, `fresh`, `first` and `pid_file` would work. Nothing is restarted.
    pub async fn check(&self, spec: &Spec) -> Vec<Finding> {
        let all = async {
            let mut findings = vec![spec.how.supervisor().check(&self.0).await];
            // Which program `{bot}` names is not known here.
            let programs = spec.fresh.iter().chain(&spec.first);
            for program in programs.filter(|it| !it.words()[0].contains("{bot}")) {
                // Of a host that cannot be reached, another finding tells.
                findings.extend(self.hosts().check(spec.host(), program).await);
            }
            if let Some(path) = &spec.pid_file {
                findings.push(pid_file::check(self.hosts(), spec.host(), path).await);
            }
            findings
        };
        timeout(Self::INSPECT_LIMIT, all).await.unwrap_or_else(|_| {
            let place = spec.how.supervisor().place().or(spec.host().map(Host::to_string));
            let place = place.unwrap_or_default();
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
        match timeout(Self::LOOK_LIMIT, unit.look(&self.0)).await {
            Ok(Ok(properties)) => systemd::audit(unit, &properties, policy, presets),
            _ => Vec::new(),
        }
    }

    /// The services on this machine that may well be bots, the likeliest first.
    pub async fn likely_units(&self) -> Vec<Unit> {
        timeout(Self::LOOK_LIMIT, systemd::likely_units(&self.0.buses)).await.unwrap_or_default()
    }
}
