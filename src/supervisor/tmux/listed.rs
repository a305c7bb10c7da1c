//! One pane, as `list-panes` tells of it.

use crate::core::{Process, ProcessState};
use crate::encode::digest;
use crate::host::local::{killed_by, signal_number};
use crate::supervisor::client::was_told_to_end;

/// A session's name holds no colon, and tmux escapes a command's tabs and line breaks.
pub(super) const FORMAT: &str = "#{pane_id}:#{pane_pid}:#{pane_dead}:#{pane_dead_status}:\
    #{pane_dead_signal}:#{remain-on-exit}:#{automatic-rename}:#{window_index}:#{pane_index}:\
    #{session_name}:#{window_name}\t#{pane_start_command}\t#{pid}-#{start_time}\t\
    #{session_id}:#{window_id}.#{pane_id}\t#{@botcanary-run}\t#{pane_current_command}\t\
    #{@botcanary-ended}\t#{pane_start_path}";
pub(super) const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "tcsh"];

/// It has no `Debug`, and keeps no command, since a command may hold a secret.
#[derive(Clone)]
pub(super) struct Listed {
    /// Such as `%3`. A server never gives one out twice.
    pub id: String,
    /// The server's process and its start.
    pub server: String,
    /// The ids of its session, its window and itself, as a target.
    pub place: String,
    pub pid: u32,
    /// Set once it has ended: whether it was told to, and how it ended.
    end: Option<(bool, String)>,
    pub remains: bool,
    /// The digest of the command that it was started with.
    pub command: String,
    pub is_bare: bool,
    /// Whether its command opens a shell once the bot has ended, as `bot; bash` does.
    pub falls_to_a_shell: bool,
    /// The name of the program in its foreground.
    pub program: String,
    /// Where it was started. It is empty if tmux does not tell.
    pub folder: String,
    /// The run whose environment is kept in the pane.
    pub kept_run: String,
    /// Its session and its window, if somebody has given that a name.
    pub window: Option<String>,
    /// All the ways to name it, the usual one first.
    pub names: [String; 5],
}

impl Listed {
    pub fn parse(line: &str) -> Option<Self> {
        let mut parts = line.split('\t');
        let fields: Vec<_> = parts.next()?.splitn(11, ':').collect();
        let command = parts.next()?;
        let [server, place, kept_run, program, ended, folder] =
            std::array::from_fn(|_| parts.next().unwrap_or_default().to_owned());
        let [id, pid, dead, status, signal, remains, renames, index, pane, session, window] =
            fields[..]
        else {
            return None;
        };
        let mut names = [
            format!("{session}:{window}"),
            format!("{session}:{window}.{pane}"),
            format!("{session}:{index}"),
            format!("{session}:{index}.{pane}"),
            session.to_owned(),
        ];
        // Such a name follows whatever runs there.
        let is_automatic = matches!(renames, "1" | "on");
        if is_automatic {
            names.rotate_left(2);
        }
        // The canary may have been stopped halfway through a respawn, which is nobody's purpose.
        let end = if ended == pid {
            (false, "ended by the canary".to_owned())
        } else {
            ending(status, signal)
        };
        let steps = || command.split([';', '&', '|']);
        Some(Self {
            id: id.to_owned(),
            server,
            place,
            pid: pid.parse().ok()?,
            end: (dead == "1").then_some(end),
            remains: matches!(remains, "on" | "failed"),
            command: digest(command),
            is_bare: steps().all(starts_no_program),
            falls_to_a_shell: steps().next_back().is_some_and(starts_no_program),
            program,
            folder,
            kept_run,
            window: (!is_automatic).then(|| format!("{session}:{window}")),
            names,
        })
    }

    pub fn window_id(&self) -> Option<&str> {
        Some(self.place.split_once('.')?.0)
    }

    pub fn is_alive(&self) -> bool {
        self.end.is_none()
    }

    pub fn main_process(&self) -> Option<u32> {
        (self.is_alive() && self.pid > 1).then_some(self.pid)
    }

    /// tmux knows no uptime, which the process itself tells.
    pub fn process(&self) -> Process {
        let state = match &self.end {
            None => ProcessState::Running,
            Some((true, _)) => ProcessState::Stopped,
            Some((false, _)) => ProcessState::Crashed,
        };
        let last_exit = self.end.as_ref().map(|(_, words)| words.clone());
        Process { run: self.pid.to_string(), last_exit, ..Process::in_state(state) }
    }
}

/// Whether a dead pane's program was told to end, and how it ended. The signal is a number on Linux
/// and a name on macOS, and tmux 3.2 does not tell it.
fn ending(status: &str, signal: &str) -> (bool, String) {
    if let Ok(status) = status.parse() {
        return (was_told_to_end(status), format!("exit {status}"));
    }
    match signal.parse().ok().or_else(|| signal_number(signal)) {
        Some(number) => (was_told_to_end(number.saturating_add(128)), killed_by(number)),
        None => (false, "killed by a signal".to_owned()),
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

    #[test]
    fn a_signal_is_read_as_a_number_or_as_a_name_and_one_that_is_not_told_is_a_crash() {
        use ProcessState::{Crashed, Stopped};
        for (signal, state, words) in [
            ("9", Crashed, "killed by SIGKILL"),
            ("kill", Crashed, "killed by SIGKILL"),
            ("term", Stopped, "killed by SIGTERM"),
            ("INT", Stopped, "killed by SIGINT"),
            ("bus", Crashed, "killed by a signal"),
            ("", Crashed, "killed by a signal"),
        ] {
            let line = format!("%1:9:1::{signal}:on:0:1:0:a:ceo\tbot");
            let process = Listed::parse(&line).unwrap().process();
            assert_eq!((process.state, process.last_exit.unwrap().as_str()), (state, words));
        }
    }
}
