//! Restarts a tmux pane, with the command that it was started with. Nothing is typed into it.

use serde_json::{Value, json};

use super::client::{self, Client, was_told_to_end};
use super::kind::options;
use super::{
    Finding, Found, Host, Kind, LOG_LINES, Needs, Runs, Setting, Status, Supervisor, Tells, Tools,
};
use crate::core::{BotName, Process, ProcessState, RestartRecord, RestartResult, Time};
use crate::host::local::killed_by;
use crate::host::ssh::Error;

/// A session's name holds no colon, and tmux escapes a command's tabs and line breaks.
const FORMAT: &str = "#{pane_id}:#{pane_pid}:#{pane_dead}:#{pane_dead_status}:#{pane_dead_signal}:\
    #{remain-on-exit}:#{automatic-rename}:#{window_index}:#{pane_index}:#{session_name}:\
    #{window_name}\t#{pane_start_command}";
/// `respawn-pane -k` alone only hangs up, which a frozen program outlives, as a second bot.
const RESPAWN: &str = r#"pane=$1 group=$2; shift 2
    "$0" "$@" set-option -p -t "$pane" remain-on-exit on || exit
    if [ -n "$group" ] && kill -s TERM -- "-$group" 2>/dev/null; then
        for _ in 1 2 3 4 5 6 7 8 9 10; do kill -s 0 -- "-$group" 2>/dev/null && sleep 1; done
        kill -s KILL -- "-$group" 2>/dev/null
    fi
    exec "$0" "$@" respawn-pane -k -t "$pane""#;
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "tcsh"];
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

/// It has no `Debug`, and keeps no command.
struct Listed {
    id: String,
    pid: u32,
    /// Set once it has ended.
    end: Option<(i32, String)>,
    remains: bool,
    is_bare: bool,
    /// All the ways to name it, the usual one first.
    names: [String; 5],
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
        let pane = match self.existing(tools).await {
            Ok(pane) if pane.is_bare => return self.failed(BARE),
            Ok(pane) => pane,
            Err(error) => return self.failed(error),
        };
        let group = pane.main_process().map(|pid| pid.to_string()).unwrap_or_default();
        let words = [&["tmux", &pane.id, &group][..], &self.server()].concat();
        self.unless_stopped((pane.process().state, record), self.sh(tools, RESPAWN, &words)).await
    }

    async fn check(&self, tools: &Tools) -> Finding {
        match self.existing(tools).await {
            Ok(pane) if pane.is_bare => Finding::fault(
                format!("{}: {BARE}", self.service_name()),
                format!(
                    "Give it one, which ends what runs there now: tmux respawn-pane -k -t '{}' 'COMMAND'",
                    self.target
                ),
            ),
            found => self.finding(found, CURE),
        }
    }

    async fn audit(&self, tools: &Tools, _needs: Needs<'_>) -> Vec<Finding> {
        let closes = self.existing(tools).await.is_ok_and(|pane| !pane.remains && !pane.is_bare);
        let what =
            format!("{} closes if its program crashes, and then only pages", self.service_name());
        let cure = format!("tmux set-option -p -t '{}' remain-on-exit on", self.target);
        Vec::from_iter(closes.then(|| Finding::advice(what, cure)))
    }

    async fn inspect(&self, tools: &Tools) -> Status {
        let closed = (Process::in_state(ProcessState::Stopped), None);
        let found = self.look(tools).await;
        self.status(found.map(|pane| pane.map_or(closed, |it| (it.process(), it.main_process()))))
    }

    /// What is on its screen now, and above it.
    async fn logs(&self, tools: &Tools, _until: Time) -> Result<Vec<String>, String> {
        let fetch = async {
            let (pane, start) = (self.existing(tools).await?, format!("-{LOG_LINES}"));
            self.tmux(tools, &["capture-pane", "-p", "-J", "-S", &start, "-t", &pane.id]).await
        };
        let screen = fetch.await.map_err(|error| error.to_string())?;
        Ok(screen.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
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

    /// By its whole name. tmux itself would take `ceo` for `ceo-old`, once `ceo` is gone.
    async fn look(&self, tools: &Tools) -> Result<Option<Listed>, Error> {
        let mut own =
            self.list(tools).await?.into_iter().filter(|it| it.names.contains(&self.target));
        let first = own.next();
        if own.any(|other| first.as_ref().is_some_and(|it| it.id != other.id)) {
            return Err(Error::Refused(
                "it names several panes: add `.0` for the first".to_owned(),
            ));
        }
        Ok(first)
    }

    async fn existing(&self, tools: &Tools) -> Result<Listed, Error> {
        self.look(tools).await?.ok_or(Error::Refused("tmux has no such pane".to_owned()))
    }
}

#[cfg(any(test, fuzzing))]
pub(super) fn seen_in(printed: &str) -> Option<Process> {
    Listed::parse(printed).map(|pane| pane.process())
}

impl Listed {
    fn parse(line: &str) -> Option<Self> {
        let (fields, command) = line.split_once('\t')?;
        let fields: Vec<_> = fields.splitn(11, ':').collect();
        let [id, pid, dead, status, signal, remains, renames, index, pane, session, window] =
            fields[..]
        else {
            return None;
        };
        let end = match (status.parse::<i32>(), signal.parse::<i32>()) {
            (Ok(status), _) => (status, format!("exit {status}")),
            (_, Ok(signal)) => (signal.saturating_add(128), killed_by(signal)),
            _ => (0, "an unknown status".to_owned()),
        };
        let mut names = [
            format!("{session}:{window}"),
            format!("{session}:{window}.{pane}"),
            format!("{session}:{index}"),
            format!("{session}:{index}.{pane}"),
            session.to_owned(),
        ];
        // Such a name follows whatever runs there.
        if matches!(renames, "1" | "on") {
            names.rotate_left(2);
        }
        Some(Self {
            id: id.to_owned(),
            pid: pid.parse().ok()?,
            end: (dead == "1").then_some(end),
            remains: matches!(remains, "on" | "failed"),
            is_bare: command.split([';', '&', '|']).all(starts_no_program),
            names,
        })
    }

    fn main_process(&self) -> Option<u32> {
        self.end.is_none().then_some(self.pid).filter(|pid| *pid > 1)
    }

    /// tmux knows no uptime, which the process itself tells.
    fn process(&self) -> Process {
        let state = match &self.end {
            None => ProcessState::Running,
            Some((status, _)) if was_told_to_end(*status) => ProcessState::Stopped,
            Some(_) => ProcessState::Crashed,
        };
        let last_exit = self.end.as_ref().map(|(_, words)| words.clone());
        Process { run: self.pid.to_string(), last_exit, ..Process::in_state(state) }
    }
}

/// Whether this part of a pane's command only opens a shell, or prepares for one.
fn starts_no_program(command: &str) -> bool {
    let mut words = command.split([' ', '"', '\'']).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        match word.rsplit('/').next().unwrap_or(word) {
            "cd" | "export" | "source" | "." => return true,
            "su" => return !words.any(|it| it == "-c" || it.starts_with("--command")),
            "-u" | "-iu" | "-su" | "--user" | "--rcfile" | "--init-file" => _ = words.next(),
            "exec" | "env" | "sudo" | "doas" | "$SHELL" | "\\$SHELL" => {}
            name if SHELLS.contains(&name) || word.starts_with('-') || word.contains('=') => {}
            _ => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pane_is_bare_if_respawning_it_would_start_no_bot() {
        for (command, is_bare) in [
            ("", true),
            ("/bin/zsh -l", true),
            (r#""bash --rcfile x""#, true),
            (r#""sudo -iu bot""#, true),
            (r#""su - bot""#, true),
            (r#""cd /srv/bot && A=b exec \$SHELL""#, true),
            (r#""node bot.js || bash""#, false),
            (r#""bot --shell bash""#, false),
            (r#""bash -c 'claude --channels x'""#, false),
            (r#""sudo -u bot ./start.sh""#, false),
            (r#""su bot -c claude""#, false),
        ] {
            let listed = Listed::parse(&format!("%1:9:0:::on:0:1:0:a:ceo\t{command}")).unwrap();
            assert_eq!(listed.is_bare, is_bare, "{command}");
        }
    }
}
