//! A child process that a test can watch and signal, and that ends with the test.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use fake_discord::PATIENCE;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::wait_within;

pub struct Process {
    name: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// What a process left when it ended.
#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "the command failed:\n{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        let text = self.success();
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
    }
}

impl Process {
    /// Starts `command` in a process group of its own, with nothing to read.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap());
        let child = command.process_group(0).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        Self { name, child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its standard output so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        read(&self.stderr)
    }

    #[track_caller]
    pub fn wait_for_log(&self, fragment: &str) {
        super::wait_until(&format!("{fragment:?} in the log"), || self.log().contains(fragment));
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for it to end by itself.
    #[track_caller]
    pub fn wait(&mut self) -> Output {
        self.wait_within(PATIENCE)
    }

    #[track_caller]
    pub fn wait_within(&mut self, limit: Duration) -> Output {
        let status = wait_within(limit, &format!("the end of {}", self.name), || {
            self.child.try_wait().unwrap().ok_or_else(String::new)
        });
        Output { code: status.code(), stdout: self.stdout(), stderr: self.log() }
    }

    /// SIGTERM, and waits for its end.
    #[track_caller]
    pub fn stop(&mut self) -> Output {
        self.signal(Signal::TERM);
        self.wait()
    }

    /// `kill -9`, of it and of the children in its group.
    pub fn kill(&mut self) {
        // Once it has been reaped, its id may be somebody else's.
        if self.is_running() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            self.child.wait().unwrap();
        }
    }
}

/// Whether any process runs under that id. One that only waits to be reaped does not.
pub fn is_alive(pid: Pid) -> bool {
    let status = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    status.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let written = self.stdout() + &self.log();
            let lines: Vec<_> = written.lines().collect();
            let last = lines[lines.len().saturating_sub(150)..].join("\n");
            eprintln!("---- {} ----\n{last}", self.name);
        }
    }
}
