//! How a command asks, waits and writes. Without a terminal it asks nothing, and names the flag.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stdin};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anstyle::Style;
use miette::{IntoDiagnostic, Result, WrapErr, bail, miette};

use crate::cli::output::print;
use crate::cli::progress;
use crate::core::span;
use crate::core::words::{excerpt, list};
use crate::setup::init::{back_up, write};
use crate::{discord, telegram};

const POLL: Duration = Duration::from_secs(2);

pub(super) struct Dialogue {
    pub is_live: bool,
    force: bool,
    patience: Duration,
}

/// Something to pick, by its number in the list, its name or its id.
#[derive(Clone)]
pub(super) struct Choice<T> {
    pub name: String,
    pub id: u64,
    pub value: T,
}

impl<T> Choice<T> {
    pub fn new(name: &str, id: u64, value: T) -> Self {
        Self { name: excerpt(name, 100), id, value }
    }
}

/// A platform's error.
pub(super) trait Setback: miette::Diagnostic + Send + Sync + 'static {
    fn may_pass(&self) -> bool;
}

impl Setback for discord::Error {
    fn may_pass(&self) -> bool {
        self.is_passing()
    }
}

impl Setback for telegram::Error {
    fn may_pass(&self) -> bool {
        self.is_passing()
    }
}

impl Dialogue {
    pub fn new(force: bool, patience: Duration) -> Self {
        Self { is_live: stdin().is_terminal(), force, patience }
    }

    /// Asks until `read` takes the answer. An empty one stands for `default`.
    pub fn ask<T>(
        &self,
        question: &str,
        default: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T> {
        let hint = if default.is_empty() { String::new() } else { format!(" [{default}]") };
        loop {
            let _ = write!(anstream::stderr(), "{question}{hint}: ");
            let mut line = String::new();
            let read_bytes = stdin().read_line(&mut line).into_diagnostic();
            if read_bytes.wrap_err("cannot read your answer from the terminal")? == 0 {
                bail!(help = "run the command again to go on", "the input has ended");
            }
            match read(Some(line.trim()).filter(|line| !line.is_empty()).unwrap_or(default)) {
                Ok(answer) => return Ok(answer),
                Err(why) => print(format_args!("  {why}"))?,
            }
        }
    }

    pub fn confirm(&self, question: &str, default: &str) -> Result<bool> {
        self.ask(question, default, |answer| match answer.to_lowercase().as_str() {
            "y" | "yes" => Ok(true),
            "n" | "no" => Ok(false),
            _ => Err("say yes or no".to_owned()),
        })
    }

    /// Whether something that exists may be changed.
    pub fn may(&self, question: &str, default: &str) -> Result<bool> {
        Ok(self.force || self.is_live && self.confirm(question, default)?)
    }

    /// Waits for something that a person must do in Discord or Telegram.
    pub async fn wait_for<T, E: Setback>(
        &self,
        what: &str,
        look: impl AsyncFn() -> Result<Option<T>, E>,
    ) -> Result<T> {
        let poll = async {
            loop {
                tokio::time::sleep(POLL.min(self.patience / 10)).await;
                match look().await {
                    Ok(Some(found)) => return Ok(found),
                    Err(error) if !error.may_pass() => return Err(error),
                    _ => {}
                }
            }
        };
        let bounded = tokio::time::timeout(self.patience, poll);
        let found =
            progress::show(&format!("Waiting for {what}"), bounded).await.map_err(|_| {
                let help = "run `botcanary init` again when that is done";
                miette!(help = help, "gave up waiting for {what} after {}", span(self.patience))
            })?;
        Ok(found?)
    }

    /// Writes a file. One that exists with other content is replaced only on request, and is kept
    /// beside it. Returns whether the file now has `content`.
    pub fn put(&self, path: &Path, content: &str, mode: u32) -> Result<bool> {
        let shown = path.display();
        let failed = || format!("cannot write {shown}");
        let mut mode = mode;
        if let Ok(old) = path.metadata() {
            if std::fs::read(path).is_ok_and(|old| old == content.as_bytes()) {
                return Ok(true);
            }
            let question = format!("{shown} exists. Change it, and keep a copy?");
            if !self.may(&question, "no")? {
                print(format_args!("Left {shown} as it is. --force would change it."))?;
                return Ok(false);
            }
            let backup = back_up(path).into_diagnostic().wrap_err_with(failed)?;
            print(format_args!("Kept the old one as {}", backup.display()))?;
            // Its owner may have hidden it for a secret that it holds.
            mode &= old.permissions().mode();
        }
        write(path, content, mode).into_diagnostic().wrap_err_with(failed)?;
        print(format_args!("Wrote {shown}"))?;
        Ok(true)
    }
}

/// Fails unless a person at a terminal says yes. It is for the commands that take `--yes`.
pub(super) fn insist(question: &str) -> Result<()> {
    let dialogue = Dialogue::new(false, Duration::ZERO);
    if !dialogue.is_live {
        bail!(help = "add --yes", "there is no terminal to ask on: {question}");
    }
    if !dialogue.confirm(question, "no")? {
        bail!("nothing was done");
    }
    Ok(())
}

pub(super) fn heading(title: &str) -> Result<()> {
    let bold = Style::new().bold();
    print(format_args!("\n{bold}{title}{bold:#}"))
}

pub(super) fn numbered(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    (1..).zip(lines).try_for_each(|(number, line)| print(format_args!("{number:>4}  {line}")))
}

pub(super) fn pick<'a, T>(choices: &'a [Choice<T>], answer: &str) -> Result<&'a Choice<T>, String> {
    let word = answer.trim_matches(['<', '>', '#', '@']).to_lowercase();
    let is_named = |it: &&Choice<T>| it.name.to_lowercase() == word || it.id.to_string() == word;
    let numbered = word.parse::<usize>().ok().and_then(|it| choices.get(it.checked_sub(1)?));
    let (named, shown) = (choices.iter().filter(is_named).collect::<Vec<_>>(), excerpt(answer, 40));
    match (named.as_slice(), numbered) {
        ([one], _) => Ok(one),
        (_, Some(one)) => Ok(one),
        ([], None) if choices.is_empty() => Err(format!("there is no `{shown}`, nor any other")),
        ([], None) => {
            Err(format!("`{shown}` is not among {}", list(choices.iter().map(|it| &it.name), 12)))
        }
        _ => Err(format!("several are called `{shown}`: give the number or the id")),
    }
}
