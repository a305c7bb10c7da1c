//! The supervisors: they restart a service, and tell its state. They decide nothing.
//!
//! A new kind is a file that implements [`Supervisor`], and a row in `supervisors!`.

mod client;
mod command;
mod docker;
mod found;
mod kind;
mod kubernetes;
mod last_words;
mod launchd;
mod pid_file;
mod pins;
mod placeholders;
mod pm2;
mod spec;
mod systemd;
#[cfg(test)]
mod tests;
mod tmux;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

pub use self::found::Found;
pub use self::kind::Needs;
pub(crate) use self::kind::{Check, Kind, Runs, Setting, Tells};
use self::kind::{LOG_LINES, Supervisor};
pub use self::spec::Spec;
pub(crate) use self::spec::of_service;
pub use self::systemd::{Scope, UnitName};
use crate::core::words::excerpt;
use crate::core::{
    BotName, CureOrder, CureResult, Pin, Process, Recognition, RestartRecord, RestartResult,
    ServiceName, Time, Unreachable, span,
};
pub use crate::finding::Finding;
use crate::host::{self, Hosts, Pids, Whereabouts};
pub use crate::host::{Failure, Host, Program};
use crate::mask;

/// What each reader of a program's own form of text makes of it.
#[cfg(any(test, fuzzing))]
pub(crate) fn seen_in(printed: &str) -> impl Iterator<Item = Process> {
    [launchd::seen_in, systemd::seen_in, tmux::seen_in].into_iter().filter_map(|it| it(printed))
}

/// In characters.
const LOG_WIDTH: usize = 400;

kind::supervisors! {
    systemd::Unit,
    docker::Container,
    pm2::Pm2,
    tmux::Pane,
    launchd::Job,
    webhook::Webhook,
    command::Command,
    kubernetes::Workload,
}

impl How {
    pub(crate) fn service_name(&self) -> ServiceName {
        each!(self, it => it.service_name()).as_str().into()
    }

    pub(crate) fn settings(&self) -> serde_json::Value {
        each!(self, it => it.settings())
    }
}

/// A service's own last lines: masked, each short and fit for a terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Log {
    pub lines: Vec<String>,
    /// Whether they end now, whatever time was asked for.
    pub is_latest: bool,
}

/// What is known of a service from outside it.
#[derive(Debug, Default)]
pub struct Status {
    /// `None` if it has no supervisor that tells.
    pub process: Option<Result<Process, Unreachable>>,
    pub pids: Option<Pids>,
    pub container: Option<host::Container>,
    pub recognition: Recognition,
}

impl Status {
    pub fn whereabouts(&self) -> Whereabouts {
        Whereabouts { pids: self.pids.clone(), container: self.container.clone() }
    }
}

/// What a supervisor works with. The pin and the timeout are those of the service in hand.
#[derive(Clone, Default)]
struct Tools {
    hosts: Hosts,
    buses: Arc<systemd::Buses>,
    pin: Option<Pin>,
    timeout: Duration,
}

#[derive(Clone)]
pub struct Supervisors(Tools);

impl Supervisors {
    /// The longest that [`Self::inspect`] takes, its wait for a turn included.
    pub const INSPECT_LIMIT: Duration = host::WAIT_LIMIT.saturating_add(Self::LOOK_LIMIT);
    const LOOK_LIMIT: Duration = Duration::from_secs(20);

    /// `secret_variables` names the environment variables that no child process may inherit.
    pub fn new(secret_variables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let supervisors = Self(Tools::default());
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

    fn tools(&self, spec: &Spec) -> Tools {
        Tools { pin: spec.pin.clone(), timeout: spec.timeout, ..self.0.clone() }
    }

    /// Runs `fresh` if the record says so, then the restart, within `spec.timeout`.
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
        let restart = async { each!(&spec.how, it => it.restart(&self.tools(spec), record).await) };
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
        let own = [spec.how.service_name().to_string()];
        let keys = programs.chain(own).chain(spec.host().map(Host::to_string));
        self.hosts().failures.of(&keys.collect::<Vec<_>>())
    }

    async fn fresh(&self, spec: &Spec, record: &RestartRecord) -> Result<(), String> {
        let Some(program) = &spec.fresh else { return Ok(()) };
        let limit = spec.timeout / 2;
        let run = async {
            // It may well stop the service by its name, which must not reach a stranger either.
            if spec.pin.is_some() && self.inspect(spec).await.recognition.doubt().is_some() {
                return Err("it was not run, since the service is not known to be the bot".into());
            }
            let variables = placeholders::variables(record);
            self.hosts().run(spec.host(), program, variables, program.key(), limit).await
        };
        timeout(limit, run)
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
        let run =
            self.hosts().run(spec.host(), &program, variables.into(), template.key(), spec.timeout);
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
            return pid_file::inspect(self.hosts(), spec.host(), path, spec.pin.as_ref()).await;
        }
        if spec.how.kind().tells == Tells::Nothing {
            return Status::default();
        }
        let (place, look) =
            (place(spec), async { each!(&spec.how, it => it.inspect(&self.tools(spec)).await) });
        let limit = spec.timeout.clamp(Duration::from_secs(2), Self::LOOK_LIMIT);
        let status = self.hosts().pass(&place, limit, look).await;
        status.unwrap_or_else(|reason| Status {
            process: Some(Err(Unreachable { what: place, reason })),
            ..Status::default()
        })
    }

    pub async fn logs(&self, spec: &Spec, until: Time) -> Result<Log, String> {
        let fetch = async { each!(&spec.how, it => it.logs(&self.tools(spec), until).await) };
        let lines = self.hosts().pass(&place(spec), Self::LOOK_LIMIT, fetch).await??;
        let last = lines.iter().skip(lines.len().saturating_sub(LOG_LINES));
        // The lines are masked together, since a list or a private key spans several.
        let last: Vec<_> = last.map(|line| mask::head(line, 16 * LOG_WIDTH)).collect();
        let masked = mask::mask(&last.join("\n"));
        let lines = masked.lines().map(|line| excerpt(line, LOG_WIDTH)).collect();
        Ok(Log { lines, is_latest: !spec.how.kind().recalls })
    }

    /// The masked line of its log that best says why the service has ended.
    pub async fn last_words(&self, spec: &Spec) -> Option<String> {
        last_words::pick(&self.logs(spec, crate::clock::wall()).await.ok()?.lines)
    }

    /// Whether the supervisor, `fresh`, `first` and `pid_file` would work. Nothing is restarted.
    pub async fn check(&self, spec: &Spec) -> Vec<Finding> {
        let all = async {
            let mut findings = vec![each!(&spec.how, it => it.check(&self.tools(spec)).await)];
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
            vec![Finding::fault(
                format!("{} gave no answer in {}", place(spec), span(Self::INSPECT_LIMIT)),
                "See that it is up, and that this machine can reach it.",
            )]
        })
    }

    /// What in the service's own settings works against the canary. If they cannot be read, it gives
    /// nothing: [`Self::check`] says why.
    pub async fn audit(&self, spec: &Spec, needs: Needs<'_>) -> Vec<Finding> {
        let audit = async { each!(&spec.how, it => it.audit(&self.tools(spec), needs).await) };
        timeout(Self::LOOK_LIMIT, audit).await.unwrap_or_default()
    }

    /// The services on this machine that may be bots.
    pub async fn discover(&self) -> Vec<Found> {
        discover(&self.0, Self::LOOK_LIMIT).await
    }
}

/// What the service's supervisor is reached through.
fn place(spec: &Spec) -> String {
    spec.host().map_or_else(|| each!(&spec.how, it => it.place()).to_owned(), Host::to_string)
}
