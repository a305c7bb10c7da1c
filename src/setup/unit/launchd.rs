//! The same service on macOS: a launch agent of the person's own.

use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use miette::{Result, WrapErr, bail, miette};

use super::{MARK, Service};
use crate::encode::{shell_word, xml};

/// launchd kills a job that takes 20 s to stop, and the canary needs 10 at the most.
const TIME_TO_STOP: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(200);
const TRIES_TO_LOAD: usize = 5;

/// Where launchd keeps a person's agents.
#[derive(Clone, Copy, PartialEq)]
enum Domain {
    /// It exists only while they are logged in at the desktop.
    Desktop,
    /// Any login makes it, one over ssh too.
    Background,
}

impl Domain {
    fn name(self) -> String {
        let kind = if self == Self::Desktop { "gui" } else { "user" };
        format!("{kind}/{}", rustix::process::getuid().as_raw())
    }
}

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
        // A token that no `token_file` names lies beside the config, under its credential's name.
        let is_beside = self.tokens().iter().any(|(it, _)| (it.token_file)(self.config).is_none());
        let beside = self.config.path.parent().filter(|_| is_beside);
        let beside = beside.map(|it| ("CREDENTIALS_DIRECTORY", it.to_string_lossy().into_owned()));
        let variables =
            self.carried().into_iter().chain([("STATE_DIRECTORY", state)]).chain(beside);
        let variables: String = variables
            .map(|(name, value)| format!("\n    <key>{name}</key><string>{}</string>", xml(&value)))
            .collect();
        let log = std::env::home_dir()
            .unwrap_or_default()
            .join(format!("Library/Logs/{}.log", self.name()));
        let (label, log) = (self.label(), xml(&log.to_string_lossy()));
        // An agent that may load in both kinds of session would run twice after a desktop login.
        let session = match self.domain() {
            Domain::Desktop => "",
            Domain::Background => {
                "\n  <key>LimitLoadToSessionType</key><string>Background</string>"
            }
        };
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
  <key>KeepAlive</key><true/>{session}
  <key>AbandonProcessGroup</key><true/>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>"#
        )
    }

    fn launchctl(&self, words: &[&str]) -> Result<String> {
        self.run(Command::new("launchctl").args(words))
    }

    /// Whether launchd has this domain, or this job.
    fn is_known(&self, target: &str) -> bool {
        self.launchctl(&["print", target]).is_ok()
    }

    fn domain(&self) -> Domain {
        if !self.is_known(&Domain::Desktop.name()) && self.is_known(&Domain::Background.name()) {
            Domain::Background
        } else {
            Domain::Desktop
        }
    }

    fn target(&self, domain: Domain) -> String {
        format!("{}/{}", domain.name(), self.label())
    }

    /// Takes the agent out of whichever domain has it, and waits until it is gone: `bootout` returns
    /// as soon as launchd has taken the order.
    pub(super) fn boot_out(&self) -> Result<()> {
        for target in [Domain::Desktop, Domain::Background].map(|domain| self.target(domain)) {
            if !self.is_known(&target) {
                continue;
            }
            // It also fails for a job that is on its way out, so only the wait can tell.
            let (order, began) = (self.launchctl(&["bootout", &target]), Instant::now());
            while self.is_known(&target) {
                if began.elapsed() > TIME_TO_STOP {
                    order?;
                    bail!(
                        help = "Run this again once `launchctl print` no longer shows it.",
                        "{target} was told to stop, but is still loaded"
                    );
                }
                sleep(POLL);
            }
        }
        Ok(())
    }

    pub(super) fn bootstrap(&self) -> Result<String> {
        self.boot_out()?;
        let (domain, file) = (self.domain(), self.plist_file()?);
        let load =
            || self.run(Command::new("launchctl").args(["bootstrap", &domain.name()]).arg(&file));
        // launchd can refuse a label for a moment after its job has gone.
        let mut loaded = load();
        for _ in 1..TRIES_TO_LOAD {
            if loaded.is_ok() {
                break;
            }
            sleep(POLL * 5);
            loaded = load();
        }
        loaded.wrap_err("the launch agent is not loaded, so nothing is watched")?;
        // launchd may put off the start of a job that nobody has asked for.
        let started = self.launchctl(&["kickstart", &self.target(domain)]);
        started.wrap_err("the launch agent is loaded, but may not be running")?;
        let mut text =
            format!("Loaded it. To follow it: tail -f ~/Library/Logs/{}.log", self.name());
        if domain == Domain::Background {
            text +=
                "\nThere is no desktop session, so after a reboot it may wait for your next login.";
        }
        Ok(text)
    }
}

/// The path that this word of the plist's script stands for. It holds no quotes of its own.
pub(super) fn from_plist(word: &str) -> PathBuf {
    let word = word.replace(&xml("'"), "");
    ["<", ">", "&"].iter().fold(word, |it, sign| it.replace(&xml(sign), sign)).into()
}
