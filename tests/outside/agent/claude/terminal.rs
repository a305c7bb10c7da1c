//! Claude Code in a terminal, below a script that outlives it, as it would be in tmux.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::api::{self, GO_ON, STARTED};
use crate::support::{Process, Rig, Server, wait_within};

/// Only a broken test reaches it.
pub const LONG: Duration = Duration::from_secs(120);

const SCRIPT: &str = r#"echo $$ > agent.pid
script -qfc 'stty cols 120 rows 40; exec "$CLAUDE" $FLAGS' /dev/null < keys
read -r _ < keys"#;

pub struct Terminal {
    process: Process,
    keys: File,
    home: PathBuf,
    prompts: usize,
    _api: Server,
}

impl Terminal {
    /// Starts it in the rig's folder, and names the script in `agent.pid` there.
    pub fn start(rig: &Rig) -> Self {
        let (api, home) = (api::start(), rig.path("keys").parent().unwrap().to_owned());
        let mut command = super::shell(rig, &api.url, SCRIPT);
        let keys = File::options().read(true).write(true).open(rig.path("keys")).unwrap();
        let process = Process::spawn(command.env("CLAUDE_CODE_MAX_RETRIES", "0"));
        let terminal = Self { process, keys, home, prompts: 0, _api: api };
        terminal.wait_for_status("idle");
        terminal
    }

    pub fn pid(&self) -> u32 {
        self.status()["pid"].as_u64().unwrap() as u32
    }

    /// Types a line, and sends it once it is on the screen: keys in one burst count as pasted.
    pub fn enter(&mut self, line: &str) {
        fs::write(self.home.join(GO_ON), "").unwrap();
        let _ = fs::remove_file(self.home.join(STARTED));
        self.prompts += 1;
        let (mark, before) = (format!("hush{}", self.prompts), self.process.stdout().len());
        self.press(&format!("\x1b[200~{line} {mark}\x1b[201~"));
        self.wait("the line to show", || self.process.stdout()[before..].contains(&mark));
        self.press_until("\r", "the line to be sent", || self.records(&mark) > 0);
    }

    pub fn interrupt(&self) {
        self.press_until("\x1b", "Esc to end the turn", || self.status()["status"] == "idle");
    }

    /// It ignores keys for a moment after a change. Two in quick succession may mean something else.
    #[track_caller]
    fn press_until(&self, key: &str, what: &str, holds: impl Fn() -> bool) {
        let mut pressed = None::<std::time::Instant>;
        self.wait(what, || {
            let holds = holds();
            if !holds && pressed.is_none_or(|at| at.elapsed() > Duration::from_secs(10)) {
                self.press(key);
                pressed = Some(std::time::Instant::now());
            }
            holds
        });
    }

    /// It writes its transcript in batches, which only a script outruns.
    pub fn wait_for_record(&self, text: &str, times: usize) {
        self.wait("the transcript", || self.records(text) >= times);
    }

    fn records(&self, text: &str) -> usize {
        let projects = self.home.join(".claude/projects").read_dir().into_iter().flatten();
        let files = projects.flatten().flat_map(|it| it.path().read_dir().unwrap()).flatten();
        let all: String = files.filter_map(|it| fs::read_to_string(it.path()).ok()).collect();
        all.lines().filter(|it| it.contains(r#""type":"user""#) && it.contains(text)).count()
    }

    pub fn wait_for_command(&self) {
        self.wait("the command to start", || fs::remove_file(self.home.join(STARTED)).is_ok());
    }

    pub fn end_command(&self) {
        fs::remove_file(self.home.join(GO_ON)).unwrap();
    }

    #[track_caller]
    pub fn wait_for_status(&self, status: &str) {
        self.wait(&format!("the status {status}"), || self.status()["status"] == status);
    }

    fn press(&self, keys: &str) {
        (&self.keys).write_all(keys.as_bytes()).unwrap();
    }

    fn status(&self) -> Value {
        super::status(&self.home)
    }

    #[track_caller]
    fn wait(&self, what: &str, mut holds: impl FnMut() -> bool) {
        wait_within(LONG, what, || holds().then_some(()).ok_or_else(|| self.status().to_string()));
    }
}
