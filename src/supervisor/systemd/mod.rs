//! Restarts a systemd unit: over D-Bus on this machine, through `ssh` on another.

mod audit;
mod bus;
mod journal;
mod likely;
mod manager;
mod properties;
mod ssh;
mod unit;

use serde_json::{Value, json};

pub(super) use self::bus::Buses;
use self::properties::Properties;
pub use self::unit::{Scope, Unit, UnitName};
use super::client::{LEFT_STOPPED, may_start};
use super::kind::options;
use super::pins::{Choice, pin};
use super::{Finding, Found, Host, Kind, Needs, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::core::{
    BotName, ProcessState, Recognition, RestartRecord, RestartResult, Time, Unreachable,
};

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Error {
    /// The bus or the host could not be reached.
    #[error("{0}")]
    Unreachable(String),
    /// It was reached, and then the answer was lost.
    #[error("{0}")]
    Lost(String),
    #[error("systemd does not allow this user to restart it. `botcanary doctor` shows the cure")]
    Denied,
    #[error("{0}")]
    Refused(String),
}

#[cfg(any(test, fuzzing))]
pub(super) fn seen_in(printed: &str) -> Option<crate::core::Process> {
    Some(ssh::parse(printed).process())
}

/// How a restart job is queued.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// It fails, rather than replace somebody's stop job.
    Fail,
    /// Valid only for a start. systemd checks our right to restart before it finds that out, which
    /// makes this the one way to have that right checked that changes nothing.
    Isolate,
}

impl Mode {
    fn word(self) -> &'static str {
        match self {
            Self::Fail => "fail",
            Self::Isolate => "isolate",
        }
    }
}

options! {
    user: bool = false => |value| value.flag().map_err(|error| {
        format!("{error}. For another user's unit, log in as that user with `host`")
    });
}

impl Supervisor for Unit {
    const KIND: Kind = Kind {
        key: "systemd",
        public: &["systemd", "user"],
        tells: Tells::Processes,
        runs: Runs::Nothing,
        recalls: true,
        docs: ["the job ends", "state, uptime, memory, processes, starts, last exit, logs"],
    };
    type Options = Options;

    fn read(
        name: &dyn Setting,
        options: &Options,
        host: Option<&Host>,
        _: &BotName,
    ) -> Result<Self, String> {
        let scope = if options.user { Scope::User } else { Scope::System };
        Ok(Self { name: UnitName::parse(&name.text()?)?, scope, host: host.cloned() })
    }

    fn service_name(&self) -> String {
        self.to_string()
    }

    fn settings(&self) -> Value {
        json!({
            "kind": "systemd",
            "unit": self.name.as_str(),
            "scope": self.scope,
            "host": self.host.as_ref().map(ToString::to_string),
        })
    }

    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult {
        let failed = |why: &dyn std::fmt::Display| RestartResult::Failed(format!("{self}: {why}"));
        let properties = match self.choose(tools).await {
            Ok(Choice { own: Some(properties), .. }) => properties,
            Ok(Choice { recognition, .. }) => {
                return failed(&recognition.doubt().unwrap_or_default());
            }
            Err(error) => return failed(&error),
        };
        if properties.state() == ProcessState::Stopped && !may_start(record) {
            return failed(&LEFT_STOPPED);
        }
        // At its start limit, a unit takes no job until it is reset. If the reset is refused,
        // the job may still work, and otherwise tells why not.
        let reset_first = properties.text("ActiveState") == "failed";
        match self.queue(tools, Mode::Fail, reset_first).await {
            Ok(()) => RestartResult::Done,
            Err(Error::Lost(why)) => RestartResult::Uncertain(format!("{self}: {why}")),
            Err(error) => failed(&error),
        }
    }

    async fn check(&self, tools: &Tools) -> Finding {
        let allowed = match self.choose(tools).await.map(|it| it.fault(&self.to_string())) {
            Ok(Some(fault)) => return fault,
            Ok(None) => self.queue(tools, Mode::Isolate, false).await,
            Err(error) => Err(error),
        };
        match allowed {
            Err(Error::Refused(why)) if why.contains("only valid for start") => {
                Finding::Fine(format!("{self} may be restarted"))
            }
            Ok(()) => Finding::Fine(format!("{self} may be restarted")),
            Err(Error::Denied) => {
                Finding::fault(format!("this user may not restart {self}"), self.cure_denial())
            }
            Err(Error::Refused(why)) => Finding::fault(
                format!("{self}: {why}"),
                "Find its name with `systemctl list-units`. A user unit needs `user = true`.",
            ),
            Err(error) => Finding::fault(format!("{self}: {error}"), self.cure_silence()),
        }
    }

    async fn audit(&self, tools: &Tools, needs: Needs<'_>) -> Vec<Finding> {
        self.look(tools).await.map(|it| audit::audit(self, &it, needs)).unwrap_or_default()
    }

    async fn logs(&self, tools: &Tools, until: Time) -> Result<Vec<String>, String> {
        journal::lines(&tools.hosts, self, until).await
    }

    async fn discover(tools: &Tools) -> Vec<Found> {
        let mut found = Vec::new();
        for unit in likely::likely_units(&tools.buses).await {
            let main = unit.inspect(tools).await.pids.map(|pids| pids.main);
            let scope = if unit.scope == Scope::User { "user/" } else { "" };
            found.push(Found::new(&Self::KIND, format!("{scope}{}", unit.name), main));
        }
        found
    }

    fn place(&self) -> &'static str {
        if self.scope == Scope::User { "the user's systemd" } else { "systemd" }
    }

    async fn inspect(&self, tools: &Tools) -> Status {
        let (properties, recognition) = match self.choose(tools).await {
            Ok(Choice { own: Some(properties), recognition }) => (Ok(properties), recognition),
            Ok(Choice { recognition, .. }) => return Status { recognition, ..Status::default() },
            Err(error) => (Err(error), Recognition::Unchanged),
        };
        let pids = properties.as_ref().ok().and_then(|it| it.pids(self.host.as_ref()));
        let process = properties.map(|properties| properties.process()).map_err(|error| {
            let shared = matches!(error, Error::Unreachable(_) | Error::Lost(_));
            let place = self.host.as_ref().map_or(self.place(), Host::as_str);
            let what = if shared { place.to_owned() } else { self.to_string() };
            Unreachable { what, reason: error.to_string() }
        });
        Status { process: Some(process), pids, recognition, container: None }
    }
}

impl Unit {
    /// The name may be an alias, which can be pointed at another unit. So the unit's own is pinned.
    async fn choose(&self, tools: &Tools) -> Result<Choice<Properties>, Error> {
        let properties = self.look(tools).await?;
        let id = properties.text("Id").to_owned();
        let Some(pinned) = tools.pinned::<String>() else {
            return Ok(Choice::for_now(properties, Some(pin(&id))));
        };
        if pinned == id {
            return Ok(Choice::known(properties, pin(&id)));
        }
        // While the earlier unit runs, an answer may come from there.
        let earlier =
            Self { name: UnitName::parse(&pinned).map_err(Error::Refused)?, ..self.clone() };
        let runs = earlier
            .look(tools)
            .await
            .is_ok_and(|it| it.text("Id") == pinned && it.state() == ProcessState::Running);
        let why = format!("the name stood for {pinned}, and now stands for {id}");
        Ok(Choice::doubtful(why, (!runs).then(|| pin(&id))))
    }

    async fn look(&self, tools: &Tools) -> Result<Properties, Error> {
        let properties = match &self.host {
            Some(host) => ssh::look(&tools.hosts, host, self).await?,
            None => tools.buses.look(self).await?,
        };
        if properties.text("LoadState") == "not-found" && properties.text("ActiveState") != "active"
        {
            return Err(Error::Refused("systemd knows no unit of that name".to_owned()));
        }
        Ok(properties)
    }

    /// Queues a restart job, and waits for its end.
    async fn queue(&self, tools: &Tools, mode: Mode, reset_first: bool) -> Result<(), Error> {
        match &self.host {
            Some(host) => ssh::queue(&tools.hosts, host, self, mode, reset_first).await,
            None => tools.buses.queue(self, mode, reset_first).await,
        }
    }

    fn cure_denial(&self) -> String {
        match &self.host {
            Some(host) => format!(
                "`botcanary unit --host {host}` prints a polkit rule to install there, which allows \
                 the configured units and no others."
            ),
            None => "If the canary runs as this user, install the rule that `botcanary unit --polkit \
                     --run-as USER` prints. `sudo botcanary unit --install` does that for a service \
                     with a user of its own. polkit 0.105 ignores rules: see `botcanary unit --sudoers`."
                .to_owned(),
        }
    }

    fn cure_silence(&self) -> String {
        let linger = "The unit's user needs a bus, and lingering: install dbus-user-session, and \
                      run `sudo loginctl enable-linger USER`.";
        match (&self.host, self.scope) {
            (Some(host), scope) => format!(
                "As the canary's user, `ssh {host} systemctl --version` must work without a prompt: \
                 accept the host's key once, and use a key without a passphrase or `command=`. {}",
                if scope == Scope::User { linger } else { "" }
            ),
            (None, Scope::User) => format!("Run the canary as the unit's user. {linger}"),
            (None, Scope::System) => "The canary needs systemd and its D-Bus socket. From a \
                                      container, reach the unit over ssh, with `host`."
                .to_owned(),
        }
    }
}

#[cfg(test)]
mod tests;
