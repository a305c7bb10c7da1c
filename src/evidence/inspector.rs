//! Puts a question about a service to whoever can answer it: this process, or botcanary on the far
//! side.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};

use super::far::{self, Far};
use super::machines::Machines;
use super::member::Member;
use super::question::Question;
use super::seen::{Family, READ_LIMIT, Seen};
use super::source::{Blind, Look, Notes, Reading, Source};
use super::{file, frozen, identify, named_by, report, source_of};
use crate::core::{
    BotSettings, Bytes, Cure, CureOrder, CureResult, HOUR, Inside, Process, ProcessState,
    ReportFile, ServiceName, Settings, UserId,
};
use crate::host::{Host, Hosts, Pids, Whereabouts};
use crate::mask;

const LIST_LIMIT: Duration = Duration::from_secs(30);
const LOOK_LIMIT: Duration = READ_LIMIT.saturating_add(Duration::from_secs(15));

/// A service, as far as a look inside it needs to know it.
#[derive(Clone, Debug)]
pub struct Subject {
    pub(super) service: ServiceName,
    /// That of the program which its bots' presets name.
    pub(super) preset: Option<&'static str>,
    pub(super) bots: Vec<Arc<BotSettings>>,
    pub(super) quiet: Duration,
    pub host: Option<Host>,
    pub report_file: Option<PathBuf>,
}

impl Subject {
    /// Whether its bots' presets name an agent whose files are known.
    pub fn is_an_agent(&self) -> bool {
        self.preset.is_some()
    }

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
    pub(super) family: Option<Family>,
    pub(super) short_of: Option<Blind>,
    /// Why the far side did not answer.
    pub(super) shut_out: Option<Blind>,
}

/// Its clones are one.
#[derive(Clone)]
pub struct Inspector(Arc<Shared>);

struct Shared {
    hosts: Hosts,
    machines: Machines,
    far: Far,
    /// With the main process that they are about, and when they were last used.
    notes: Mutex<HashMap<(ServiceName, u32), (Notes, Instant)>>,
}

/// Where a question is answered.
enum Side {
    /// With the service's processes.
    Here(Vec<Member>),
    /// The same, if they are on this machine.
    Far(Option<Vec<Member>>),
}

impl Inspector {
    /// For all of [`Self::look`] but its read of a report on another host.
    pub const LIMIT: Duration = LIST_LIMIT.saturating_mul(2).saturating_add(LOOK_LIMIT);

    pub fn new(hosts: Hosts) -> Self {
        let (machines, far) = (Machines::new(hosts.clone()), Far::new(hosts.clone()));
        Self(Arc::new(Shared { hosts, machines, far, notes: Mutex::default() }))
    }

    pub async fn look(&self, subject: &Subject, place: &Whereabouts) -> Sight {
        let mut sight = match place {
            Whereabouts { pids: None, container: None } => Ok(Sight::default()),
            _ => self.look_at(subject, place).await,
        }
        .unwrap_or_else(|blind| Sight { short_of: Some(blind), ..Sight::default() });
        if let Some(path) = &subject.report_file {
            sight.report =
                report::read(&self.0.hosts, subject.host.as_ref(), path).await.or(sight.report);
        }
        sight
    }

    async fn look_at(&self, subject: &Subject, place: &Whereabouts) -> Result<Sight, Blind> {
        let side = self.side(subject, place).await?;
        let asked = Instant::now();
        let seen = self.ask_on(&side, subject, place, &Question::Look, LOOK_LIMIT).await;
        let (blind, members, pids) = match (seen, side, &place.pids) {
            (Ok(seen), ..) => return Ok(Sight::of(seen, place)),
            (Err(blind), Side::Here(_), _) => return Err(blind),
            (Err(blind), _, None) => {
                return Ok(Sight { shut_out: Some(blind), ..Sight::default() });
            }
            (Err(blind), Side::Far(members), Some(pids)) => (blind, members, pids),
        };
        // Its processes can still be seen from outside.
        let members = match members {
            Some(mut members) => {
                members.iter_mut().for_each(|member| member.age += asked.elapsed());
                members
            }
            None => self.family(pids).await?,
        };
        let mut seen = Seen::new(&members, Reading::default());
        if pids.host.is_none() {
            seen.accounts =
                file::blocking(move || identify::handed(&members)).await.unwrap_or_default();
        }
        Ok(Sight { shut_out: Some(blind), ..Sight::of(seen, place) })
    }

    /// Carries out `order`, within `limit`.
    pub async fn cure(
        &self,
        subject: &Subject,
        place: &Whereabouts,
        order: &CureOrder,
        limit: Duration,
    ) -> CureResult {
        let result = match (order.cure, place) {
            (_, Whereabouts { pids: None, container: None }) => {
                Err(Blind::new("its processes cannot be found"))
            }
            (Cure::Continue, _) => self.let_continue(subject, place, limit).await,
            _ => self.ask(subject, place, &Question::Cure(order.clone()), limit).await,
        };
        match result {
            Ok(()) => CureResult::Done,
            Err(blind) if blind.is_lost => CureResult::Uncertain(blind.why),
            Err(blind) => CureResult::Failed(blind.why),
        }
    }

    /// A signal needs no far side, but a container's user may be out of the canary's reach.
    async fn let_continue(
        &self,
        subject: &Subject,
        place: &Whereabouts,
        limit: Duration,
    ) -> Result<(), Blind> {
        if let Some(pids) = &place.pids {
            let family = self.family(pids).await?;
            let sent = match &pids.host {
                Some(host) => self.0.machines.let_continue(host, frozen::stopped(&family)?).await,
                None => frozen::continue_here(&family),
            };
            if place.container.is_none() || !sent.as_ref().is_err_and(|it| it.is_denied) {
                return sent;
            }
        }
        let within = Whereabouts { pids: None, ..place.clone() };
        self.ask(subject, &within, &Question::Continue, limit).await
    }

    /// Has `question` answered where the service runs, within `limit` once its processes are listed.
    /// `T` is the type that the question's variant names.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        subject: &Subject,
        place: &Whereabouts,
        question: &Question,
        limit: Duration,
    ) -> Result<T, Blind> {
        self.ask_on(&self.side(subject, place).await?, subject, place, question, limit).await
    }

    async fn side(&self, subject: &Subject, place: &Whereabouts) -> Result<Side, Blind> {
        let is_container = place.container.is_some();
        let Some(pids) = place.pids.as_ref().filter(|pids| pids.host.is_none()) else {
            let is_far = is_container || place.pids.is_some() || subject.host.is_some();
            return Ok(if is_far { Side::Far(None) } else { Side::Here(Vec::new()) });
        };
        let (members, preset) = (self.family(pids).await?, subject.preset);
        let side = move || match far::contained(&members, source_of(preset, &members), is_container)
        {
            Some(_) => Side::Far(Some(members)),
            None => Side::Here(members),
        };
        Ok(file::blocking(side).await?)
    }

    async fn ask_on<T: DeserializeOwned>(
        &self,
        side: &Side,
        subject: &Subject,
        place: &Whereabouts,
        question: &Question,
        limit: Duration,
    ) -> Result<T, Blind> {
        let answer = async {
            let Side::Here(processes) = side else {
                return self.0.far.ask(subject, place, question, limit).await;
            };
            let look = Look {
                notes: self.notes(subject, processes),
                processes: processes.clone(),
                bots: subject.bots.clone(),
                quiet: subject.quiet,
            };
            question.answer(&look, source_of(subject.preset, processes)).await
        };
        let answer = timeout(limit, answer).await.map_err(|_| Blind::late(limit))??;
        serde_json::from_value(answer).map_err(|_| far::unknown_format())
    }

    async fn family(&self, pids: &Pids) -> Result<Vec<Member>, Blind> {
        let family = timeout(LIST_LIMIT, self.0.machines.family(pids)).await;
        family.map_err(|_| Blind::new("its processes take too long to list"))?
    }

    fn notes(&self, subject: &Subject, processes: &[Member]) -> Notes {
        let Some(main) = processes.first() else { return Notes::default() };
        let mut all = self.0.notes.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (subject.service.clone(), main.pid);
        let notes = all.remove(&key).map(|(notes, _)| notes).unwrap_or_else(|| {
            all.retain(|(service, _), (_, used)| *service != key.0 && used.elapsed() < HOUR);
            Notes::default()
        });
        all.insert(key, (notes.clone(), Instant::now()));
        notes
    }
}

impl Sight {
    fn of(seen: Seen, place: &Whereabouts) -> Self {
        let process = seen.family.as_ref().map(|family| Process {
            state: ProcessState::Running,
            // A container numbers it otherwise, and the run must not change with who has looked.
            run: place.pids.as_ref().map_or(family.main, |pids| pids.main).to_string(),
            uptime: Some(family.age),
            memory: (family.memory > 0).then_some(Bytes(family.memory)),
            restarts: 0,
            last_exit: None,
        });
        Self {
            process,
            inside: seen.inside,
            report: seen.report.map(|(text, age)| ReportFile { text: mask::said(text), age }),
            accounts: seen.accounts,
            family: seen.family,
            short_of: seen.short_of,
            shut_out: None,
        }
    }
}
