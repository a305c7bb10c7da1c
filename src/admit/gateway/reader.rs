//! Runs an agent's own reader on a copy of its files, in a private folder that goes with the check.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

/// Both take a second or two, and many more on a small machine under load.
const LIMIT: Duration = Duration::from_secs(90);
const MOST_BYTES: u64 = 16 << 20;

pub(in crate::admit) struct Scratch(TempDir);

impl Scratch {
    /// `None` unless `config` is our own user's. Another user, or their agent, chooses what is
    /// installed there, and must not get it run as us.
    pub fn beside(config: &Path) -> Option<Self> {
        if config.metadata().ok()?.uid() != rustix::process::geteuid().as_raw() {
            return None;
        }
        let private = Permissions::from_mode(0o700);
        tempfile::Builder::new().prefix("botcanary").permissions(private).tempdir().ok().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &Path, text: &str) -> Option<PathBuf> {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent()?).ok()?;
        fs::write(&path, text).ok()?;
        Some(path)
    }

    /// `program`, at home here, and with none of our variables but `PATH`.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.path()).env("TMPDIR", self.path());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("DO_NOT_TRACK", "1");
        command.current_dir(self.path());
        command
    }
}

/// The JSON that `command` prints, if it succeeds in time. What else it says may quote secrets.
pub(in crate::admit) fn ask(command: &mut Command) -> Option<Value> {
    let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = started.ok()?;
    let output = child.stdout.take()?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = output.take(MOST_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
    });
    let printed = receiver.recv_timeout(LIMIT);
    if printed.is_err() {
        let _ = child.kill();
    }
    if !child.wait().ok()?.success() {
        return None;
    }
    serde_json::from_slice(&printed.ok()?).ok()
}

/// Where `PATH` has the program.
pub(in crate::admit) fn on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(name));
    paths.find(|path| path.is_absolute() && path.is_file())
}
