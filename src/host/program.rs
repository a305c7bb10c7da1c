//! A program that the user names: a `command`, a `fresh` or a `first`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::Access;

use super::{Host, Hosts, ssh};
use crate::core::words::excerpt;
use crate::encode::digest;
use crate::finding::Finding;

/// A program and its arguments. No shell reads them.
#[derive(Clone, PartialEq)]
pub struct Program {
    words: Vec<String>,
    folder: PathBuf,
}

impl Program {
    /// It will run in `folder`, that of the file that names it, unless it runs on another host.
    pub fn parse(words: Vec<String>, folder: &Path) -> Result<Self, String> {
        const EXAMPLE: &str = r#"as in ["docker", "restart", "ceo"]"#;
        match words.as_slice() {
            _ if words.first().is_none_or(|program| program.trim().is_empty()) => {
                Err(format!("name a program and then its arguments, {EXAMPLE}"))
            }
            [line] if line.contains(' ') && !folder.join(line).exists() => {
                Err(format!("no shell splits this line: quote each word by itself, {EXAMPLE}"))
            }
            _ if words.iter().any(|word| word.contains('\0')) => {
                Err("a program's arguments cannot hold a NUL character: remove it".to_owned())
            }
            _ => Ok(Self { words, folder: folder.to_owned() }),
        }
    }

    /// The program, then its arguments.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Tells it from other programs, and holds no secret.
    pub(crate) fn key(&self) -> String {
        format!("{}-{}", self.name(), digest(&self.words.join("\0")))
    }

    /// With `value` for each `placeholder` in its words.
    pub(crate) fn filled(&self, placeholder: &str, value: &str) -> Self {
        let words = self.words.iter().map(|word| word.replace(placeholder, value)).collect();
        Self { words, folder: self.folder.clone() }
    }

    fn first_word(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// A bare name is left for `PATH`; any other path starts in the program's folder.
    fn path(&self) -> PathBuf {
        if !self.first_word().contains('/') {
            return self.first_word().into();
        }
        let path = self.folder.join(self.first_word());
        std::path::absolute(&path).unwrap_or(path)
    }

    /// The program without its folder and arguments: the part that is safe to show.
    pub fn name(&self) -> String {
        let program = self.first_word().rsplit('/').next();
        excerpt(program.and_then(|name| name.split(' ').next()).unwrap_or_default(), 40)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({})", self.name())
    }
}

impl Hosts {
    /// If it fails here, what it wrote is kept under `key`. The caller drops the future after
    /// `limit`, which kills the program here. Another host kills it a moment later.
    pub(crate) async fn run(
        &self,
        host: Option<&Host>,
        program: &Program,
        variables: Vec<(String, String)>,
        key: String,
        limit: Duration,
    ) -> Result<(), String> {
        let name = program.name();
        if let Some(host) = host {
            let variables: Vec<_> =
                variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let words = variables.iter().chain(&program.words).map(String::as_str);
            let seconds = limit.as_secs().saturating_add(2).to_string();
            let words: Vec<_> = ["run_within", &seconds].into_iter().chain(words).collect();
            let result = self.call(host, &name, "", &words).await;
            return result.map(drop).map_err(|error| format!("on {host}, {error}"));
        }
        let mut command = self.command(program.path());
        command.args(program.words.iter().skip(1)).envs(variables);
        if program.folder.is_dir() {
            command.current_dir(&program.folder);
        }
        let output = self.output(&mut command, "").await.map_err(|error| {
            format!("`{name}` cannot be run: {error}. `botcanary doctor` checks it")
        })?;
        if output.status.success() { Ok(()) } else { Err(self.failures.note(key, &name, &output)) }
    }

    /// Whether it is there. The error is that of a host that cannot be reached.
    pub(crate) async fn check(
        &self,
        host: Option<&Host>,
        program: &Program,
    ) -> Result<Finding, ssh::Error> {
        let Some(host) = host else { return Ok(check_here(program)) };
        let path = program.first_word();
        Ok(match self.call(host, "sh", "", &["has_program", path]).await?.trim() {
            "yes" => Finding::Fine(format!("{path} is there on {host}")),
            _ => Finding::fault(
                format!("there is no program {path} on {host}"),
                "It runs on the service's host: install it there, and give its whole path.",
            ),
        })
    }
}

fn check_here(program: &Program) -> Finding {
    let runs = |path: &Path| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    let (name, path) = (program.name(), program.path());
    let search = std::env::var_os("PATH").unwrap_or_default();
    // Joining an absolute path gives that path.
    if std::env::split_paths(&search).any(|folder| runs(&folder.join(&path))) {
        Finding::Fine(format!("`{name}` is there and may be run; only a restart shows if it works"))
    } else if path.is_absolute() && path.exists() {
        Finding::fault(
            format!("{} may not be run by this user", path.display()),
            "Make it executable: chmod +x FILE",
        )
    } else {
        Finding::fault(
            format!("there is no program `{name}`"),
            "Install it, or give its whole path: a service's PATH is shorter than your shell's.",
        )
    }
}
