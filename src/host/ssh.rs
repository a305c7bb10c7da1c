//! Reaches another machine through the user's own `ssh`.
//!
//! The remote command is just `sh`, whatever the login shell is. The script arrives on its standard
//! input, with every name and path in it quoted.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use super::Hosts;
use super::steps::{self, Clocks};
use crate::core::Time;
use crate::core::words::excerpt;
use crate::encode::shell_word;

pub(crate) const CURE: &str = "As the canary's user, `ssh HOST true` must work without a prompt: \
    accept the host's key once, and use a key without a passphrase or `command=`.";
const READ_LIMIT: Duration = Duration::from_secs(20);
const SCRIPT: &str = include_str!("remote.sh");
/// Printed first. It tells our output from that of a login script, and shows that we got through.
const BEGIN: &str = "## botcanary\n";
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "LogLevel=ERROR",
    // The user's entry for the host may be meant for logging in by hand.
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
];

/// A destination for `ssh`, which cannot be taken for one of its options.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let destination = text.strip_prefix("ssh://").unwrap_or(text);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:[]%".contains(c);
        let plain =
            |part: &str| !part.is_empty() && !part.starts_with('-') && part.chars().all(allowed);
        if text.len() > 300 || !destination.split('@').all(plain) {
            return Err(format!(
                "`{}` is not a host: write `box2`, `ops@box2` or `ssh://ops@box2:2222`, and put \
                 ssh's options in its own config",
                excerpt(text, 80)
            ));
        }
        // ssh would look for a machine called `box2:2222`.
        let scheme = if destination.matches(':').count() == 1 { "ssh://" } else { "" };
        let keeps_scheme = destination.contains('[');
        Ok(Self(if keeps_scheme { text.to_owned() } else { format!("{scheme}{destination}") }))
    }

    pub fn user(&self) -> Option<&str> {
        Some(self.0.trim_start_matches("ssh://").rsplit_once('@')?.0)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Unreachable(String),
    /// It was reached, and then the answer was lost.
    #[error("{0}")]
    Lost(String),
    /// The program ran, and failed.
    #[error("{0}")]
    Refused(String),
}

impl Hosts {
    /// Calls one of `functions`, or of those in `remote.sh`, and returns what it printed. `program`
    /// is what that runs.
    pub(crate) async fn call(
        &self,
        host: &Host,
        program: &str,
        functions: &str,
        words: &[&str],
    ) -> Result<String, Error> {
        let mut command = self.command("ssh");
        command.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        command.args(["-T", "--", host.as_str(), "sh"]);
        let mut output =
            self.output(&mut command, &script(functions, words)).await.map_err(|error| {
                Error::Unreachable(format!(
                    "`ssh` cannot be run: {error}. Install OpenSSH's client"
                ))
            })?;
        let printed = output.stdout.split_once(BEGIN).map(|(_, printed)| printed.to_owned());
        let got_through = printed.is_some();
        output.stdout = printed.unwrap_or(output.stdout);
        let complaint = |program| self.failures.note(host.to_string(), program, &output);
        Err(match (got_through, output.status.code()) {
            (true, Some(0)) => return Ok(output.stdout),
            (true, Some(255) | None) => {
                Error::Lost(format!("the connection broke: {}", complaint("ssh")))
            }
            (true, Some(_)) => Error::Refused(complaint(program)),
            (false, Some(255)) => Error::Unreachable(complaint("ssh")),
            (false, _) => Error::Unreachable(format!(
                "the login works, but does not run `sh`: {}",
                complaint("ssh")
            )),
        })
    }

    pub(super) async fn read_there(
        &self,
        host: &Host,
        path: &Path,
        most: u64,
    ) -> io::Result<(String, Duration)> {
        // A relative path starts in the home folder, where ssh leaves us, and `~` is not expanded.
        let path = Path::new(".").join(path.strip_prefix("~").unwrap_or(path));
        let words = ["read_file", &path.to_string_lossy(), &most.to_string()];
        let read = self.pass(host.as_str(), READ_LIMIT, self.call(host, "head", "", &words)).await;
        let printed = read.and_then(|read| read.map_err(|error| error.to_string()));
        file(Some(host), &printed.map_err(|why| io::Error::new(ErrorKind::HostUnreachable, why))?)
    }
}

/// In braces, so that a script that was cut short runs nothing.
fn script(functions: &str, words: &[&str]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| shell_word(word)).collect();
    format!("{{\n{SCRIPT}\n{functions}\nprintf '{BEGIN}'\n{}\n}} </dev/null\n", quoted.join(" "))
}

/// What `read_file` printed.
fn file(host: Option<&Host>, printed: &str) -> io::Result<(String, Duration)> {
    let (times, text) = printed.split_once('\n').unwrap_or_default();
    let age = || {
        let mut times = times.split(' ');
        let mut date = || Some(Time::default() + since_1970(times.next()?)?);
        let (wall, written) = (date()?, date()?);
        let seconds = times.next().and_then(|it| it.split('.').next()?.parse::<u32>().ok());
        Some(match seconds.map(|seconds| Duration::from_secs(seconds.into())) {
            Some(since_boot) => steps::age_on(host, written, Clocks { wall, since_boot }),
            None => wall.since(written),
        })
    };
    match age() {
        Some(age) => Ok((text.to_owned(), age)),
        None if times == "missing" => Err(ErrorKind::NotFound.into()),
        None => Err(io::Error::other("it is closed to the ssh user, or not a regular file")),
    }
}

/// From `date +%s.%N`. BusyBox knows no `%N`.
pub(crate) fn since_1970(text: &str) -> Option<Duration> {
    let (seconds, nanos) = text.split_once('.')?;
    Duration::from_secs(seconds.parse().ok()?)
        .checked_add(Duration::from_nanos(nanos.parse().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn sh(script: &str) -> String {
        let hosts = Hosts::default();
        hosts.output(&mut hosts.command("sh"), script).await.unwrap().stdout
    }

    #[tokio::test]
    async fn words_reach_the_remote_shell_as_data() {
        let odd = ["it's", "$(echo x) `echo y`", "a; echo b", "two\nlines", "*", "\\", ""];
        let script = script("", &[&["run", "printf", "<%s>"][..], &odd].concat());
        assert_eq!(sh(&script).await, format!("## botcanary\n<{}>", odd.join("><")));
        assert_eq!(sh(&script[..script.len() - 15]).await, "", "it was cut short");
    }

    #[tokio::test]
    async fn a_program_on_another_host_is_killed_when_its_time_is_up() {
        let words = ["run_within", "1", "A=begun", "sh", "-c", "echo $A; sleep 20; echo ended"];
        assert_eq!(sh(&script("", &words)).await, "## botcanary\nbegun\n");
    }

    #[tokio::test]
    async fn a_file_is_read_to_its_limit_and_its_age_goes_by_the_hosts_clock() {
        let read = async |path| {
            file(
                None,
                sh(&script("", &["read_file", path, "9"])).await.strip_prefix(BEGIN).unwrap(),
            )
        };
        assert_eq!(read("./src/host/remote.sh").await.unwrap().0, "#!/bin/sh");
        assert_eq!(read("./none").await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(read("./src").await.unwrap_err().kind(), ErrorKind::Other);
        assert_eq!(file(None, "100.000000000 93.%N\nidle").unwrap().1, Duration::from_secs(7));
    }

    #[test]
    fn a_host_can_never_be_an_option() {
        for bad in
            ["", "-oProxyCommand=x", "-v", "ops@-v", "ssh://-v", "box2 -p 22", "$(x)", "ops@"]
        {
            assert!(Host::parse(bad).is_err(), "{bad}");
        }
        let host = Host::parse("ops@box2:2222").unwrap();
        assert_eq!((host.as_str(), host.user()), ("ssh://ops@box2:2222", Some("ops")));
        assert_eq!(Host::parse("ssh://box2"), Host::parse("box2"));
    }
}
