//! Runs a program or reads a file, on this machine or on another over `ssh`. Wherever a [`Host`] is
//! optional, `None` is this machine.

mod failure;
pub(crate) mod file;
mod lanes;
pub(crate) mod local;
mod program;
pub(crate) mod ssh;
pub(crate) mod steps;

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub use self::failure::Failure;
pub(crate) use self::lanes::WAIT_LIMIT;
pub use self::program::Program;
pub use self::ssh::Host;
use crate::encode::shell_word;

/// What all who run programs share. Its clones are one.
#[derive(Clone, Default)]
pub struct Hosts {
    withheld: Arc<Mutex<BTreeSet<String>>>,
    pub(crate) failures: Arc<failure::Failures>,
    lanes: Arc<lanes::Lanes>,
}

/// Names a service's processes.
#[derive(Clone, Debug, PartialEq)]
pub struct Pids {
    pub host: Option<Host>,
    pub main: u32,
    /// Those of its control group, the main one included. Empty if they are not known.
    pub group: Vec<u32>,
    /// The age of the file that names `main`, unless that is pinned. A younger process may only have
    /// been given the same pid.
    pub written: Option<Duration>,
}

/// The container that a service runs in.
#[derive(Clone, Debug, PartialEq)]
pub enum Container {
    /// `exec` runs the program that follows it in there, with our input, from the service's host.
    One { exec: Vec<String> },
    /// More than one replica runs.
    Several,
}

/// What leads inside a service. It has neither while the service is down.
#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    pub pids: Option<Pids>,
    pub container: Option<Container>,
}

impl Container {
    /// For the ids of the replicas that run. `None` if none does.
    pub(crate) fn of(running: &[&str], exec: impl FnOnce(&str) -> Vec<String>) -> Option<Self> {
        match running {
            [] => None,
            [only] => Some(Self::One { exec: exec(only) }),
            _ => Some(Self::Several),
        }
    }
}

impl Hosts {
    /// Names environment variables that no child process may inherit from now on.
    pub fn withhold(&self, secret_variables: impl IntoIterator<Item = impl Into<String>>) {
        let mut withheld = self.withheld.lock().unwrap_or_else(PoisonError::into_inner);
        withheld.extend(secret_variables.into_iter().map(Into::into));
    }

    /// Gives `question` its turn among those to `place`, and then `limit`.
    pub(crate) async fn pass<T>(
        &self,
        place: &str,
        limit: Duration,
        question: impl Future<Output = T>,
    ) -> Result<T, String> {
        self.lanes.pass(place, limit, question).await
    }

    /// Runs `words`, and gives what they printed. A failure is put down to `program`, and its own
    /// words are kept under `key`.
    pub(crate) async fn printed(
        &self,
        host: Option<&Host>,
        program: &str,
        words: &[&str],
        key: String,
    ) -> Result<String, ssh::Error> {
        if let Some(host) = host {
            return self.call(host, program, "", &[&["run"], words].concat()).await;
        }
        let [first, arguments @ ..] = words else { return Ok(String::new()) };
        self.printed_here(self.command(first).args(arguments), "", program, key).await
    }

    /// The same for one of a script's `functions`. Its arguments reach the shell on standard input,
    /// so they may be secrets.
    pub(crate) async fn function(
        &self,
        host: Option<&Host>,
        program: &str,
        functions: &str,
        words: &[&str],
        key: String,
    ) -> Result<String, ssh::Error> {
        if let Some(host) = host {
            return self.call(host, program, functions, words).await;
        }
        let call: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
        let script = format!("{{\n{functions}\n{}\n}} </dev/null\n", call.join(" "));
        self.printed_here(&mut self.command("sh"), &script, program, key).await
    }

    async fn printed_here(
        &self,
        command: &mut tokio::process::Command,
        input: &str,
        program: &str,
        key: String,
    ) -> Result<String, ssh::Error> {
        let first = command.as_std().get_program().display().to_string();
        match self.output(command, input).await {
            Ok(output) if output.status.success() => Ok(output.stdout),
            Ok(output) => Err(ssh::Error::Refused(self.failures.note(key, program, &output))),
            Err(error) => Err(ssh::Error::Unreachable(format!("`{first}` cannot be run: {error}"))),
        }
    }

    /// A regular file's first `most` bytes, and the time since it was written. A host that cannot
    /// be reached is `HostUnreachable`.
    pub(crate) async fn read(
        &self,
        host: Option<&Host>,
        path: &Path,
        most: u64,
    ) -> io::Result<(String, Duration)> {
        if let Some(host) = host {
            return self.read_there(host, path, most).await;
        }
        let path = path.to_owned();
        let read = file::blocking(move || match file::head(&path, most)? {
            (bytes, _) if bytes.is_empty() => {
                // `echo working > FILE` empties the file for a moment.
                std::thread::sleep(Duration::from_millis(10));
                file::head(&path, most)
            }
            read => Ok(read),
        });
        let (bytes, age) = read.await.map_err(|_| io::ErrorKind::TimedOut)??;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), age))
    }
}

/// `text`, followed by ` on HOST` if it is on another machine.
pub(crate) fn on(text: impl std::fmt::Display, host: Option<&Host>) -> String {
    host.map_or_else(|| text.to_string(), |host| format!("{text} on {host}"))
}
