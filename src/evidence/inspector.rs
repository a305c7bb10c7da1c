//! One look inside a service, from its processes to its agent's records, and the agent's cures.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::machines::Machines;
use super::member::Member;
use super::source::{Blind, Look, Notes, Reading, Source};
use super::{SOURCES, file, identify, named_by, processes, report};
use crate::core::{
    BotSettings, Bytes, CureOrder, CureResult, HOUR, Inside, Process, ProcessState, Records,
    ReportFile, ServiceName, Settings, UserId, span,
};
use crate::host::{Host, Hosts, Pids};

const LIST_LIMIT: Duration = Duration::from_secs(30);
const READ_LIMIT: Duration = Duration::from_secs(30);

/// A service, as far as a look inside it needs to know it.
#[derive(Clone, Debug)]
pub struct Subject {
    service: ServiceName,
    /// That of the program which its bots' presets name.
    pub(super) preset: Option<&'static str>,
    bots: Vec<Arc<BotSettings>>,
    quiet: Duration,
    pub host: Option<Host>,
    pub report_file: Option<PathBuf>,
}

impl Subject {
    pub fn new(service: &ServiceName, settings: &Settings) -> Self {
        let bots = || settings.bots.iter().filter(|bot| bot.service == *service);
        let own = settings.services.iter().find(|it| it.name == *service);
        Self {
            service: service.clone(),
            preset: bots().find_map(|bot| named_by(&bot.preset)).map(Source::preset),
            bots: bots().cloned().collect(),
            quiet: own.map(|it| it.policy.quiet).unwrap_or_default(),
            host: None,
            report_file: None,
        }
    }
}

/// What one look has found.
#[derive(Debug, Default)]
pub struct Sight {
    /// What a supervisor would say of a service that runs.
    pub process: Option<Process>,
    pub inside: Inside,
    pub report: Option<ReportFile>,
    pub accounts: BTreeSet<UserId>,
    pub(super) members: Vec<Member>,
    pub(super) short_of: Option<Blind>,
}

/// Its clones are one.
#[derive(Clone)]
pub struct Inspector(Arc<Shared>);

struct Shared {
    hosts: Hosts,
    machines: Machines,
    /// With the main process that they are about, and when they were last used.
    notes: Mutex<HashMap<(ServiceName, u32), (Notes, Instant)>>,
}

impl Inspector {
    /// For all of [`Self::look`] but its read of a report on another host.
    pub const LIMIT: Duration = LIST_LIMIT.saturating_add(READ_LIMIT);

    pub fn new(hosts: Hosts) -> Self {
        let machines = Machines::new(hosts.clone());
        Self(Arc::new(Shared { hosts, machines, notes: Mutex::default() }))
    }

    pub async fn look(&self, subject: &Subject, pids: Option<&Pids>) -> Sight {
        let mut sight = match pids {
            Some(pids) => self.look_at(subject, pids).await,
            None => Ok(Sight::default()),
        }
        .unwrap_or_else(|blind| Sight { short_of: Some(blind), ..Sight::default() });
        if let Some(path) = &subject.report_file {
            sight.report =
                report::read(&self.0.hosts, subject.host.as_ref(), path).await.or(sight.report);
        }
        sight
    }

    async fn look_at(&self, subject: &Subject, pids: &Pids) -> Result<Sight, Blind> {
        let look = self.begin(subject, pids).await?;
        let listed = Instant::now();
        let reading = match source(subject, &look.processes).filter(|_| pids.host.is_none()) {
            Some(source) => {
                let late = |_| Blind::new(format!("{} takes too long to read", source.name()));
                timeout(READ_LIMIT, source.read(&look)).await.map_err(late).flatten()
            }
            None => Ok(Reading::default()),
        };
        let reading =
            reading.unwrap_or_else(|it| Reading { short_of: Some(it), ..Reading::default() });

        let mut members = look.processes;
        members.iter_mut().for_each(|member| member.age += listed.elapsed());
        let memory = members.iter().map(|member| member.memory).fold(0, u64::saturating_add);
        let process = members.first().map(|main| Process {
            state: ProcessState::Running,
            run: main.pid.to_string(),
            uptime: Some(main.age),
            memory: (memory > 0).then_some(Bytes(memory)),
            restarts: 0,
            last_exit: None,
        });
        let inside = Inside {
            processes: Some(processes::describe(&members, &reading)),
            records: Some(reading.records).filter(|records| *records != Records::default()),
        };
        let local = if pids.host.is_none() { members.clone() } else { Vec::new() };
        let accounts = file::blocking(move || identify::accounts(&local)).await.unwrap_or_default();
        Ok(Sight {
            process,
            inside,
            accounts,
            report: reading.report,
            members,
            short_of: reading.short_of,
        })
    }

    /// Has the service's program carry out `order`, within `limit`.
    pub async fn cure(
        &self,
        subject: &Subject,
        pids: Option<&Pids>,
        order: &CureOrder,
        limit: Duration,
    ) -> CureResult {
        let began = Instant::now();
        let source = subject.preset.and_then(named_by).filter(|_| subject.host.is_none());
        let Some(source) = source.filter(|source| source.cures().contains(&order.cure)) else {
            return CureResult::Failed("since a reload, its program does not offer that".into());
        };
        let Some(pids) = pids else {
            return CureResult::Failed("its processes cannot be found".into());
        };
        let look = match self.begin(subject, pids).await {
            Ok(look) if look.processes.is_empty() => {
                return CureResult::Failed("it is no longer running".into());
            }
            Ok(look) => look,
            Err(blind) => return CureResult::Failed(blind.why),
        };
        match timeout(limit.saturating_sub(began.elapsed()), source.cure(&look, order)).await {
            Ok(Ok(())) => CureResult::Done,
            Ok(Err(why)) => CureResult::Failed(why),
            Err(_) => CureResult::Uncertain(format!("it had not finished after {}", span(limit))),
        }
    }

    async fn begin(&self, subject: &Subject, pids: &Pids) -> Result<Look, Blind> {
        let family = timeout(LIST_LIMIT, self.0.machines.family(pids)).await;
        let processes = family.map_err(|_| Blind::new("its processes take too long to list"))??;
        let mut all = self.0.notes.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (subject.service.clone(), pids.main);
        let notes = all.remove(&key).map(|(notes, _)| notes).unwrap_or_else(|| {
            all.retain(|(service, _), (_, used)| *service != key.0 && used.elapsed() < HOUR);
            Notes::default()
        });
        if !processes.is_empty() {
            all.insert(key, (notes.clone(), Instant::now()));
        }
        Ok(Look { processes, bots: subject.bots.clone(), quiet: subject.quiet, notes })
    }
}

/// Without a preset's word, a program further down may be only a tool of the bot's.
fn source(subject: &Subject, members: &[Member]) -> Option<&'static dyn Source> {
    let main = members.first()?;
    let programs = [main, processes::launched(main, members)];
    let is_running = |source: &&dyn Source| programs.iter().any(|it| source.recognises(it));
    subject.preset.and_then(named_by).or_else(|| SOURCES.iter().copied().find(is_running))
}
