//! Runs programs on this machine: without our secrets, with a cap on their output, and never
//! past our wait.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::PoisonError;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::Hosts;

/// The tokens, and what systemd gave to us alone.
const ALWAYS_WITHHELD: [&str; 6] = [
    "DISCORD_TOKEN",
    "TELEGRAM_TOKEN",
    "CREDENTIALS_DIRECTORY",
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
];
/// Room for `kubectl`'s JSON of some hundred pods.
const MOST_STDOUT: usize = 4 << 20;
const MOST_STDERR: usize = 8 << 10;
const CHUNK: usize = 64 << 10;

/// What it wrote may hold its own secrets: only `failure` turns that into words for people.
pub(crate) struct Output {
    pub status: ExitStatus,
    /// The end of what it wrote.
    pub stdout: String,
    pub stderr: String,
}

impl Hosts {
    /// A command in a process group of its own, without the secret variables.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let withheld = self.withheld.lock().unwrap_or_else(PoisonError::into_inner);
        for name in withheld.iter().map(String::as_str).chain(ALWAYS_WITHHELD) {
            command.env_remove(name);
        }
        command.process_group(0);
        command
    }

    /// Feeds it `input`, and waits for it to exit, though not for what it leaves running.
    /// Dropping the future kills its process group.
    pub(crate) async fn output(&self, command: &mut Command, input: &str) -> io::Result<Output> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("its pipes are missing"));
        };
        let (mut stdout, mut stderr) =
            (Tail::new(stdout, MOST_STDOUT), Tail::new(stderr, MOST_STDERR));
        let feed = async move {
            // A program that does not read its input will say so itself, if that matters.
            let _ = stdin.write_all(input.as_bytes()).await;
        };
        let pipes = async {
            tokio::join!(feed, stdout.follow(), stderr.follow());
            std::future::pending().await
        };
        let status = tokio::select! {
            status = child.wait() => status?,
            never = pipes => never,
        };
        group.0 = None;
        Ok(Output { status, stdout: stdout.finish(self), stderr: stderr.finish(self) })
    }
}

/// Kills a process group when it is dropped. Its leader has not been waited for by then, so the id
/// cannot have passed to another.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// The last `most` bytes that came through a pipe.
struct Tail<P> {
    pipe: P,
    most: usize,
    kept: Vec<u8>,
}

impl<P: AsyncRead + AsFd + TryInto<Stdio> + Unpin> Tail<P> {
    fn new(pipe: P, most: usize) -> Self {
        Self { pipe, most, kept: Vec::new() }
    }

    async fn follow(&mut self) {
        while let Ok(1..) = self.pipe.read_buf(&mut self.kept).await {
            if self.kept.len() >= self.most + CHUNK {
                self.kept.drain(..self.kept.len() - self.most);
                // A flood should slow its source, not us.
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
    }

    /// Takes what the pipe holds by now, without waiting for more.
    fn finish(mut self, hosts: &Hosts) -> String {
        let mut chunk = vec![0; CHUNK];
        let mut ended = false;
        // A pipe holds 1 MiB at most.
        for _ in 0..=(1 << 20) / CHUNK {
            let Ok(length) = rustix::io::read(&self.pipe, &mut chunk[..]) else { break };
            self.kept.extend(chunk.iter().take(length));
            ended = length == 0;
            if ended {
                break;
            }
        }
        if !ended && let Ok(pipe) = self.pipe.try_into() {
            // The program left a daemon behind, which would die of SIGPIPE at its next log line if
            // nobody read this. `cat` reads for as long as the daemon lives, even when we are gone.
            let mut cat = hosts.command("cat");
            if let Err(error) = cat.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
            {
                tracing::warn!(
                    "cannot run `cat` to take the output of a restarted daemon: {error}"
                );
            }
        }
        self.kept.drain(..self.kept.len().saturating_sub(self.most));
        String::from_utf8_lossy(&self.kept).into_owned()
    }
}

impl Output {
    pub(crate) fn ending(&self) -> String {
        match self.status.signal() {
            Some(signal) => killed_by(signal),
            None => format!("exit {}", self.status.code().unwrap_or_default()),
        }
    }
}

pub(crate) fn killed_by(signal: i32) -> String {
    match signal_name(signal) {
        Some(name) => format!("killed by SIG{name}"),
        None => format!("killed by signal {signal}"),
    }
}

/// From a name without `SIG`, in either case.
pub(crate) fn signal_number(name: &str) -> Option<i32> {
    (1..=15).find(|signal| signal_name(*signal).is_some_and(|it| it.eq_ignore_ascii_case(name)))
}

/// A process's environment as `/proc` would give it, or nothing if this user may not read it.
pub(crate) fn environment_of(pid: u32) -> Vec<u8> {
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
    let Ok(mut system) = System::new() else { return Vec::new() };
    let pid = sysinfo::Pid::from_u32(pid);
    let kind = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
    let entries = system.process(pid).map(|it| it.environ()).unwrap_or_default();
    entries.iter().flat_map(|entry| [entry.as_encoded_bytes(), b"\0"].concat()).collect()
}

/// Names the signals that have the same number on every Unix.
pub(crate) fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        1 => "HUP",
        2 => "INT",
        3 => "QUIT",
        4 => "ILL",
        6 => "ABRT",
        9 => "KILL",
        11 => "SEGV",
        13 => "PIPE",
        15 => "TERM",
        _ => return None,
    })
}
