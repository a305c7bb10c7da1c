//! Restarts a tmux pane, as it was started. Nothing is typed into it.

mod choice;
mod environment;
mod listed;
mod respawn;

use serde_json::{Value, json};

use self::choice::choose;
use self::listed::{FORMAT, Listed};
use super::client::{self, Client};
use super::kind::options;
use super::pins::Choice;
use super::{Finding, Found, Host, Kind, Needs, Runs, Setting, Status, Supervisor, Tells, Tools};
use crate::core::words::excerpt;
use crate::core::{BotName, Process, ProcessState, RestartRecord, RestartResult, Time};
use crate::host::ssh::Error;

const SCRIPT: &str = include_str!("pane.sh");
const MISSING: &str = "tmux has no such pane";
const BARE: &str = "its pane was started as a bare shell, so tmux has no command to start again";
const CURE: &str = "Name one pane of `tmux list-panes -a`, as session:window, and run the canary as \
    the user of that tmux. With `tmux -L NAME` or `-S PATH`, set `socket` to that.";

#[derive(Clone, Debug, PartialEq)]
pub struct Pane {
    target: String,
    socket: Option<String>,
    host: Option<Host>,
}

options! {
    socket: Option<String> = None => |value| {
        let example = "the name that follows `tmux -L`, or the whole path that follows `-S`";
        (!value.is_off()).then(|| client::plain_name(&value.text()?, "/", example)).transpose()
    };
}

impl Supervisor for Pane {
    const KIND: Kind = Kind {
        key: "tmux",
        public: &["tmux", "socket"],
        tells: Tells::Processes,
        runs: Runs::Anything,
        recalls: false,
        docs: [
            "the pane is respawned",
            "state, uptime, memory, processes, starts, last exit, its screen",
        ],
    };
    type Options = Options;

    fn read(
        name: &dyn Setting,
        options: &Options,
        host: Option<&Host>,
        _: &BotName,
    ) -> Result<Self, String> {
        let example = "`session:window`, or `session:window.pane` if that has several";
        let target = client::plain_name(&name.text()?, " :@", example)?;
        Ok(Self { target, socket: options.socket.clone(), host: host.cloned() })
    }

    fn service_name(&self) -> String {
        let socket = self.socket.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
        self.name_for(format!("{}{socket}", self.target))
    }

    fn settings(&self) -> Value {
        json!({ "kind": "tmux", "pane": self.target, "host": self.host().map(Host::as_str) })
    }

    async fn restart(&self, tools: &Tools, record: &RestartRecord) -> RestartResult {
        match self.existing(tools).await {
            Ok(pane) => {
                self.unless_stopped((pane.process().state, record), self.respawn(tools, &pane))
                    .await
            }
            Err(error) => self.failed(error),
        }
    }

    async fn check(&self, tools: &Tools) -> Finding {
        let fault = async {
            let choice = self.look(tools).await?;
            if let Some(fault) = choice.fault(&self.service_name()) {
                return Ok(Some(fault));
            }
            self.rehearse(tools, &choice.own_or(MISSING)?).await
        };
        match fault.await {
            Ok(Some(fault)) => fault,
            found => self.finding(found, CURE),
        }
    }

    async fn audit(&self, tools: &Tools, _needs: Needs<'_>) -> Vec<Finding> {
        let Ok(pane) = self.existing(tools).await else { return Vec::new() };
        let (name, mut findings) = (self.service_name(), Vec::new());
        if !pane.remains && !pane.is_bare {
            findings.push(Finding::advice(
                format!("{name} closes if its program crashes, and then only pages"),
                format!("tmux set-option -p -t '{}' remain-on-exit on", pane.id),
            ));
        }
        if !pane.names.contains(&self.target) {
            findings.push(Finding::advice(
                format!("the pane of {name} is now {}", excerpt(&pane.names[1], 80)),
                "The canary follows the pane for as long as this tmux runs. After that it goes by \
                 the name, so give each bot a named window of its own.",
            ));
        }
        findings
    }

    async fn inspect(&self, tools: &Tools) -> Status {
        let found = self.look(tools).await;
        if let Ok(Choice { own: Some(pane), .. }) = &found {
            // The next look tries again, and `doctor` tells if it never works.
            let _ = self.prepare(tools, pane).await;
        }
        self.status(found, |pane| match pane {
            Some(pane) => Ok((pane.process(), pane.main_process())),
            None => Ok((Process::in_state(ProcessState::Stopped), None)),
        })
    }

    async fn logs(&self, tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        let fetch = async { self.screen(tools, &self.existing(tools).await?).await };
        let screen = fetch.await.map_err(|error| error.to_string())?;
        Ok(screen.lines().map(str::to_owned).collect())
    }

    async fn discover(tools: &Tools) -> Vec<Found> {
        let any = Self { target: String::new(), socket: None, host: None };
        let all = any.list(tools).await.unwrap_or_default();
        let found = all.iter().filter_map(|pane| {
            let is_unique =
                |name: &&String| all.iter().filter(|it| it.names.contains(name)).count() == 1;
            let name = pane.names.iter().find(is_unique)?.clone();
            Some(Found::new(&Self::KIND, name, Some(pane.main_process()?)))
        });
        found.collect()
    }
}

impl Client for Pane {
    fn host(&self) -> Option<&Host> {
        self.host.as_ref()
    }
}

impl Pane {
    /// Without `-u`, tmux turns a tab into `_` where the locale is not UTF-8.
    fn server(&self) -> Vec<&str> {
        let socket =
            self.socket.iter().flat_map(|it| [if it.contains('/') { "-S" } else { "-L" }, it]);
        ["-u"].into_iter().chain(socket).collect()
    }

    async fn tmux(&self, tools: &Tools, words: &[&str]) -> Result<String, Error> {
        self.run(tools, &[&["tmux"], &self.server()[..], words].concat()).await
    }

    async fn list(&self, tools: &Tools) -> Result<Vec<Listed>, Error> {
        // tmux may miss a program's end, and then learns its status only when another child ends.
        match self.tmux(tools, &["run-shell", "true", ";", "list-panes", "-a", "-F", FORMAT]).await
        {
            Ok(printed) => Ok(printed.lines().filter_map(Listed::parse).collect()),
            Err(Error::Refused(why)) => {
                Err(Error::Unreachable(format!("tmux does not run for this user: {why}")))
            }
            Err(other) => Err(other),
        }
    }

    /// Calls a function of the script. Its arguments are on no command line.
    async fn call(&self, tools: &Tools, words: &[&str]) -> Result<String, Error> {
        let words = [words, &self.server()[..]].concat();
        tools.hosts.function(self.host(), "tmux", SCRIPT, &words, self.service_name()).await
    }

    async fn look(&self, tools: &Tools) -> Result<Choice<Listed>, Error> {
        Ok(choose(&self.list(tools).await?, &self.target, tools.pinned()))
    }

    async fn existing(&self, tools: &Tools) -> Result<Listed, Error> {
        self.look(tools).await?.own_or(MISSING)
    }
}

#[cfg(any(test, fuzzing))]
pub(super) fn seen_in(printed: &str) -> Option<Process> {
    Listed::parse(printed).map(|pane| pane.process())
}
