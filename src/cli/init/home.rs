//! The config file that `init` writes, and the tokens beside it.

use std::io::Read;
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Result, WrapErr, bail, miette};

use super::dialogue::Dialogue;
use crate::cli::Global;
use crate::cli::output::print;
use crate::config::{self, Config, Environment};
use crate::secret::Secret;
use crate::setup::init::{Answers, Layout, Section, write};

pub(super) struct Home {
    pub path: PathBuf,
    /// What is in it, if it exists.
    pub old: Option<Config>,
    layout: Layout,
    /// This run has made it, so it holds nothing of the person's.
    is_new: bool,
}

impl Home {
    pub fn find(global: &Global) -> Result<Self> {
        let path = config::locate(global.config.as_deref()).ok();
        let Some(path) = path.or_else(|| Environment::of_process().user_config()) else {
            bail!("this user has no config folder: name the file to write with --config");
        };
        let old = path.exists().then(|| Config::load(&path)).transpose().map_err(|faults| {
            miette!(help = "mend that, or give --config a new file to write", "{faults}")
        })?;
        Ok(Self { layout: Layout::of(&path), path, is_new: old.is_none(), old })
    }

    pub fn reload(&mut self) -> Result<&Config> {
        Ok(self.old.insert(Config::load(&self.path)?))
    }

    fn token_path(&self, section: &Section) -> PathBuf {
        let named = self.old.as_ref().and_then(section.token_file);
        named.unwrap_or_else(|| self.path.with_file_name(self.layout.token_file(section)))
    }

    /// The one in the file that a flag names, else in the variable, else the stored one.
    pub fn token_at_hand(&self, section: &Section, flag: Option<&Path>) -> Result<Option<Secret>> {
        if let Some(path) = flag {
            return read_token(section, path).map(Some);
        }
        let variable = (section.variable)(&Environment::of_process()).transpose()?;
        Ok(variable.or_else(|| read_token(section, &self.token_path(section)).ok()))
    }

    /// Returns the `token_file` that the config must gain, if any.
    pub fn store_token(
        &self,
        dialogue: &Dialogue,
        section: &Section,
        token: &Secret,
    ) -> Result<Option<String>> {
        let is_ours = |found: Option<Secret>| found.as_ref() == Some(token);
        if is_ours(self.old.as_ref().and_then(|old| (section.token)(old).ok())) {
            return Ok(None);
        }
        let (path, line) = (self.token_path(section), format!("{}\n", token.expose()));
        if !is_ours(read_token(section, &path).ok()) && !dialogue.put(&path, &line, 0o600)? {
            bail!("{} holds another token than the one that was given", path.display());
        }
        let is_named = self.old.as_ref().and_then(section.token_file).is_some();
        Ok((!is_named).then(|| self.layout.token_file(section)))
    }

    pub fn write(&self, dialogue: &Dialogue, answers: &Answers) -> Result<()> {
        let Self { path, old, layout, is_new } = self;
        let text = match old {
            Some(_) => std::fs::read_to_string(path).ok(),
            None => Some(layout.blank_config(answers.section)),
        };
        let is_written = match text.and_then(|text| answers.put_in(&text)) {
            Some(text) if *is_new => {
                let shown = path.display();
                write(path, &text, 0o644)
                    .map_err(|error| miette!("cannot write {shown}: {error}"))?;
                print(format_args!("Wrote {shown}")).map(|()| true)?
            }
            Some(text) => dialogue.put(path, &text, 0o644)?,
            None => false,
        };
        if !is_written {
            let (section, path, lines) = (answers.section.name, path.display(), answers.lines());
            bail!("put these under [{section}] in {path}, and run this again:{lines}");
        }
        if old.is_none() {
            let folder = path.with_file_name(&layout.probes);
            std::fs::create_dir_all(&folder)
                .map_err(|error| miette!("cannot make {}: {error}", folder.display()))?;
        }
        Ok(())
    }
}

fn read_token(section: &Section, path: &Path) -> Result<Secret> {
    let mut text = String::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(4_096).read_to_string(&mut text));
    // What was given as the path may be the token itself, so it is not repeated.
    read.into_diagnostic().wrap_err("cannot read the token file")?;
    let token = (section.parse_token)(text.trim_start_matches('\u{feff}'));
    token.map_err(|why| miette!("the token file: {why}"))
}

pub(super) fn ask_for_token(dialogue: &Dialogue, section: &Section) -> Result<Secret> {
    if !dialogue.is_live {
        bail!(help = section.token_help, "there is no token, and no terminal to ask in");
    }
    loop {
        let typed = rpassword::prompt_password("Paste the token (it is not shown): ");
        match (section.parse_token)(&typed.into_diagnostic().wrap_err("cannot read the token")?) {
            Ok(token) => return Ok(token),
            Err(why) => print(format_args!("  {why}"))?,
        }
    }
}
