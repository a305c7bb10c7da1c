//! Talks to this machine's systemd over D-Bus.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use futures_util::StreamExt;
use tokio::task::AbortHandle;
use zbus::{Connection, MessageStream, OwnedObjectPath, OwnedVariant, Variant, fdo};

use super::manager::ManagerProxy;
use super::properties::{NAMES, Properties};
use super::{Error, Mode};
use crate::encode::hex;
use crate::host::file;
use crate::host::local::signal_name;
use crate::supervisor::{Scope, Unit};

const SERVICE_CHANGES: &str = "type='signal',sender='org.freedesktop.systemd1',\
    member='PropertiesChanged',arg0='org.freedesktop.systemd1.Service'";

/// Each is connected when it is first needed, and again after it has closed.
#[derive(Default)]
pub(in crate::supervisor) struct Buses {
    system: tokio::sync::Mutex<Option<Arc<Bus>>>,
    user: tokio::sync::Mutex<Option<Arc<Bus>>>,
}

pub(super) struct Bus {
    connection: Connection,
    pub manager: ManagerProxy<'static>,
    exits: Arc<Exits>,
    listener: AbortHandle,
}

/// How each unit that we have looked at last ended, by its object path.
type Exits = std::sync::Mutex<HashMap<String, Option<String>>>;

impl Buses {
    pub(super) async fn get(&self, scope: Scope) -> Result<Arc<Bus>, Error> {
        let mut slot = if scope == Scope::System { &self.system } else { &self.user }.lock().await;
        if let Some(bus) = slot.as_ref().filter(|bus| !bus.connection.is_closed()) {
            return Ok(Arc::clone(bus));
        }
        let bus = Bus::connect(scope).await.map_err(|error| {
            Error::Unreachable(format!(
                "systemd is not there on the {scope} bus: {}",
                words(&error)
            ))
        })?;
        Ok(Arc::clone(slot.insert(Arc::new(bus))))
    }

    pub(super) async fn look(&self, unit: &Unit) -> Result<Properties, Error> {
        let bus = self.get(unit.scope).await?;
        let path = bus.manager.load_unit(unit.name.to_string()).await?;
        let mut properties = read(bus.all_properties(&path).await?);
        properties.now = UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO);
        let group = properties.text("ControlGroup").to_owned();
        if !group.is_empty() {
            let processes = bus.manager.get_unit_processes(unit.name.to_string()).await;
            let pids = processes.into_iter().flatten().map(|(_, pid, _)| pid).collect();
            let is_accounted = properties.number("MemoryCurrent").is_some();
            (properties.group, properties.memory_lines) =
                file::blocking(move || read_group(&group, pids, is_accounted))
                    .await
                    .unwrap_or_default();
        }
        let mut exits = bus.exits.lock().unwrap_or_else(PoisonError::into_inner);
        properties.earlier_exit = exits.entry(path.to_string()).or_default().clone();
        Ok(properties)
    }

    pub(super) async fn queue(
        &self,
        unit: &Unit,
        mode: Mode,
        reset_first: bool,
    ) -> Result<(), Error> {
        let (bus, name) = (self.get(unit.scope).await?, unit.name.as_str());
        if reset_first {
            let _ = bus.manager.reset_failed_unit(name.to_owned()).await;
        }
        // The signal has the unit's own name, of which ours may be an alias.
        let path = bus.manager.load_unit(name.to_owned()).await?;
        let properties = read(bus.all_properties(&path).await?);
        // The job may end before the call returns, so listen first.
        let of_unit = [(2, properties.text("Id"))];
        let mut ended = bus.manager.receive_job_removed_with_args(&of_unit).await?;
        let job = bus.manager.restart_unit(name.to_owned(), mode.word().to_owned()).await?;
        while let Some(signal) = ended.next().await {
            let ended = signal.args()?;
            if ended.job == job {
                return job_result(unit, &ended.result);
            }
        }
        Err(Error::Lost("the bus closed before the restart had finished".to_owned()))
    }
}

/// Those of `pids` that we can see, and the lines that tell their memory.
fn read_group(group: &str, mut pids: Vec<u32>, is_accounted: bool) -> (Vec<u32>, String) {
    // A process may have ended meanwhile.
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    // With hidepid it would look as if it were gone, and from a container like another.
    let name = group.rsplit('/').next().unwrap_or(group);
    pids.retain(|pid| read(format!("/proc/{pid}/cgroup")).contains(name));
    let memory = if is_accounted {
        read(format!("/sys/fs/cgroup{group}/memory.stat"))
    } else {
        pids.iter().map(|pid| read(format!("/proc/{pid}/status"))).collect()
    };
    (pids, memory)
}

fn job_result(unit: &Unit, result: &str) -> Result<(), Error> {
    let flag = if unit.scope == Scope::User { "--user-unit" } else { "-u" };
    let why = match result {
        "done" => return Ok(()),
        "canceled" => "somebody cancelled the restart, or stopped the unit",
        "dependency" => "a unit that it requires did not start",
        _ => "it did not start again",
    };
    Err(Error::Refused(format!("{why}: see `journalctl {flag} {}`", unit.name)))
}

impl Bus {
    async fn connect(scope: Scope) -> zbus::Result<Self> {
        let connection = match scope {
            Scope::System => Connection::system().await?,
            Scope::User => Connection::session().await?,
        };
        let manager = ManagerProxy::new(&connection).await?;
        // systemd sends no signals unless somebody has subscribed.
        manager.subscribe().await?;
        let changes = MessageStream::for_match_rule(SERVICE_CHANGES, &connection, None).await?;
        let exits = Arc::default();
        let listener = tokio::spawn(note_exits(changes, Arc::clone(&exits))).abort_handle();
        Ok(Self { connection, manager, exits, listener })
    }

    async fn all_properties(
        &self,
        path: &OwnedObjectPath,
    ) -> zbus::Result<HashMap<String, OwnedVariant>> {
        let (systemd, interface) = ("org.freedesktop.systemd1", "org.freedesktop.DBus.Properties");
        // An empty name stands for all its interfaces, so that the answer is of one moment.
        let call = self.connection.call_method(Some(systemd), path, Some(interface), "GetAll", &"");
        call.await?.body().deserialize()
    }
}

impl Drop for Bus {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

/// With `Restart=`, a run's exit status is on show for a tenth of a second: no look would catch it.
async fn note_exits(mut changes: MessageStream, exits: Arc<Exits>) {
    while let Some(Ok(signal)) = changes.next().await {
        let mut exits = exits.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(noted) = signal.header().path().and_then(|path| exits.get_mut(path.as_str()))
            && let Ok((_, changed, _)) = signal.body().deserialize::<(String, _, Vec<String>)>()
            && let Some(exit) = read(changed).exit()
        {
            *noted = Some(exit);
        }
    }
}

fn read(all: HashMap<String, OwnedVariant>) -> Properties {
    let wanted = NAMES.split(',').filter_map(|name| Some((name.to_owned(), text(all.get(name)?)?)));
    Properties { values: wanted.collect(), ..Properties::default() }
}

/// As `systemctl show` would print it, but for times.
fn text(value: &Variant<'_>) -> Option<String> {
    Some(match value {
        Variant::Str(text) => text.to_string(),
        Variant::I32(number) => number.to_string(),
        Variant::U32(number) => number.to_string(),
        Variant::U64(number) => number.to_string(),
        Variant::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Variant::Structure(parts) => match parts.fields() {
            [Variant::Array(statuses), Variant::Array(signals)] => {
                let signals = signals.iter().filter_map(|it| signal_name(i32::try_from(it).ok()?));
                let words = statuses.iter().filter_map(text).chain(signals.map(str::to_owned));
                words.collect::<Vec<_>>().join(" ")
            }
            job => text(job.first()?)?,
        },
        Variant::Array(id) => {
            hex(&id.iter().filter_map(|byte| u8::try_from(byte).ok()).collect::<Vec<_>>())
        }
        _ => return None,
    })
}

fn words(error: &zbus::Error) -> String {
    let text = match error {
        zbus::Error::MethodError(_, Some(detail), _) => detail.clone(),
        error => error.to_string(),
    };
    crate::mask::line(&text, 300)
}

impl From<zbus::Error> for Error {
    fn from(error: zbus::Error) -> Self {
        let why = words(&error);
        match error {
            zbus::Error::FDO(error) => match *error {
                fdo::Error::AccessDenied(_) | fdo::Error::InteractiveAuthorizationRequired(_) => {
                    Self::Denied
                }
                fdo::Error::NoReply(_) | fdo::Error::TimedOut(_) => Self::Lost(why),
                fdo::Error::ServiceUnknown(_) => Self::Unreachable(why),
                _ => Self::Refused(why),
            },
            zbus::Error::MethodError(..) => Self::Refused(why),
            _ => Self::Lost(why),
        }
    }
}
