//! The same service on macOS: a launch agent of the person's own.

use std::path::PathBuf;
use std::process::Command;

use miette::{Result, miette};

use super::{MARK, Service};
use crate::encode::{shell_word, xml};

impl Service<'_> {
    fn label(&self) -> String {
        format!("rs.{}", self.name())
    }

    pub(super) fn plist_file(&self) -> Result<PathBuf> {
        let home =
            std::env::home_dir().ok_or_else(|| miette!("this user has no home: set HOME"))?;
        Ok(home.join(format!("Library/LaunchAgents/{}.plist", self.label())))
    }

    /// launchd reads no file of variables, and a plist is no place for secrets, so `sh` does that.
    pub(super) fn plist(&self) -> String {
        let word = |path: &PathBuf| shell_word(&path.to_string_lossy());
        let sources = [super::network_file(self.config), self.secrets_file()];
        let sources: String =
            sources.iter().map(|it| format!("[ ! -r {0} ] || . {0}; ", word(it))).collect();
        let (binary, config) = (word(&self.binary), word(&self.config.path));
        let script = xml(&format!("set -a; {sources}exec {binary} run --config {config}"));
        let state = self.config.state.to_string_lossy().into_owned();
        let variables = self.carried().into_iter().chain([("STATE_DIRECTORY", state)]);
        let variables: String = variables
            .map(|(name, value)| format!("\n    <key>{name}</key><string>{}</string>", xml(&value)))
            .collect();
        let log = std::env::home_dir()
            .unwrap_or_default()
            .join(format!("Library/Logs/{}.log", self.name()));
        let (label, log) = (self.label(), xml(&log.to_string_lossy()));
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- {MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key>
  <array><string>/bin/sh</string><string>-c</string><string>{script}</string></array>
  <key>EnvironmentVariables</key>
  <dict>{variables}
  </dict>
  <key>KeepAlive</key><true/>
  <key>AbandonProcessGroup</key><true/>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>"#
        )
    }

    fn domain() -> String {
        format!("gui/{}", rustix::process::getuid().as_raw())
    }

    /// It fails if the agent is not loaded, which is as good.
    pub(super) fn boot_out(&self) {
        let _ = self.run(
            Command::new("launchctl")
                .args(["bootout", &format!("{}/{}", Self::domain(), self.label())]),
        );
    }

    pub(super) fn bootstrap(&self) -> Result<String> {
        self.boot_out();
        self.run(
            Command::new("launchctl").args(["bootstrap", &Self::domain()]).arg(self.plist_file()?),
        )?;
        Ok(format!("Loaded it. To follow it: tail -f ~/Library/Logs/{}.log", self.name()))
    }
}

/// The path that this word of the plist's script stands for. It holds no quotes of its own.
pub(super) fn from_plist(word: &str) -> PathBuf {
    let word = word.replace(&xml("'"), "");
    ["<", ">", "&"].iter().fold(word, |it, sign| it.replace(&xml(sign), sign)).into()
}
