//! Files on disk go in, and settings, faults or warnings come out.

mod advice;
mod faults;
mod fleet;
mod layers;
mod overrides;
mod presets;
mod secrets;
mod services;
mod spellings;
mod telegram;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use super::*;

const CHANNEL: u64 = 111_111_111_111_111_111;
const BOT: u64 = 333_333_333_333_333_333;
const CANARY: u64 = 999_999_999_999_999_999;
const DISCORD: &str = "[discord]\nchannel = 111111111111111111\nalerts = 222222222222222222\n";

/// Made up here, so that no scanner takes the repository for leaking one.
fn token_of(id: u64) -> String {
    use base64::Engine;
    format!("{}.middle.last-part", base64::prelude::BASE64_STANDARD_NO_PAD.encode(id.to_string()))
}

struct Files {
    folder: TempDir,
    environment: Environment,
    bots: u64,
}

impl Files {
    fn new() -> Self {
        let environment = Environment::default().with("HOME", "/home/ops");
        Self { folder: tempfile::tempdir().unwrap(), environment, bots: 0 }.main("")
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(relative)
    }

    fn file(self, relative: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// `toml` goes above `[discord]`.
    fn main(self, toml: &str) -> Self {
        self.file("config/botcanary.toml", format!("{toml}\n{DISCORD}"))
    }

    /// `toml` goes on in `[discord]`, from line 4.
    fn discord(self, toml: &str) -> Self {
        self.file("config/botcanary.toml", format!("{DISCORD}{toml}"))
    }

    /// A bot with an id of its own on line 1, and `toml` from line 2.
    fn bot(mut self, name: &str, toml: &str) -> Self {
        let id = BOT + self.bots * 10;
        self.bots += 1;
        self.file(&format!("probes/{name}.toml"), format!("bot = {id}\n{toml}\n"))
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.environment = self.environment.with(name, value);
        self
    }

    fn try_load(&self) -> Result<Config, Faults> {
        Config::load_in(&self.path("config/botcanary.toml"), &self.environment)
    }

    #[track_caller]
    fn load(&self) -> Config {
        self.try_load().unwrap_or_else(|faults| panic!("{faults}"))
    }

    /// The first bot's effective settings.
    #[track_caller]
    fn json(&self) -> Value {
        self.load().effective()["bots"][0].take()
    }

    fn shorten(&self, text: impl ToString) -> String {
        text.to_string().replace(self.path("").to_str().unwrap(), "")
    }

    #[track_caller]
    fn faults(&self) -> String {
        self.shorten(self.try_load().expect_err("it loaded"))
    }

    #[track_caller]
    fn warnings(&self) -> String {
        self.load().warnings.iter().map(|warning| self.shorten(warning) + "\n").collect()
    }
}

/// The files of one bot, called ceo.
fn ceo(toml: &str) -> Files {
    Files::new().bot("ceo", toml)
}

/// The same, with `toml` from line 4 under a `[restart]` that names a unit.
fn unit(toml: &str) -> Files {
    ceo(&format!("[restart]\nsystemd = 'ceo'\n{toml}"))
}

#[track_caller]
fn says(text: impl AsRef<str>, fragment: &str) {
    let text = text.as_ref();
    assert!(text.contains(fragment), "no {fragment:?} in:\n{text}");
}
