//! Checks that Hermes's files, as edited, differ from what they were in the recipe's keys alone.

use std::path::{Path, PathBuf};

use miette::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::settings::{ALLOW_BOTS, LISTS, Settings, Variables, decides};
use super::{BY_HAND, ENV, YAML, profiles};
use crate::admit::files;
use crate::admit::gateway::differences;
use crate::admit::gateway::document::{Document, Format, items};
use crate::admit::gateway::reader::{Scratch, ask, on_path};
use crate::admit::json::CURE;
use crate::platform::Platform;

const BY_HERMES: &str = "Checked by Hermes's own reader.";
const BY_US: &str = "Checked by botcanary's reading alone: no Python that can run Hermes is in its \
    home, or beside a `hermes` on the PATH.";

/// What `reader.py` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reading {
    /// Hermes is stricter than we are, as about tabs. It would run on its defaults.
    broken_line: Option<u32>,
    variables: Variables,
    config: Value,
    version: Vec<u32>,
}

/// Returns a sentence that says which check was made.
pub(super) fn check(
    before: &Settings,
    after: &Settings,
    platform: Platform,
    undoing: bool,
) -> Result<&'static str> {
    others_are_unchanged(&before.variables, &after.variables)?;
    let Some(python) = python(before.home) else { return Ok(BY_US) };
    let Some(scratch) = Scratch::beside(&before.home.join(YAML)) else { return Ok(BY_US) };
    let Some(was) = read(&python, &scratch, before) else { return Ok(BY_US) };
    if let Some(line) = was.broken_line {
        bail!(help = CURE, "Hermes cannot read line {line} of {YAML}");
    }
    let Some(now) = read(&python, &scratch, after).filter(|it| it.broken_line.is_none()) else {
        bail!(help = BY_HAND, "Hermes could not read its files as they would be edited");
    };
    others_are_unchanged(&was.variables, &now.variables)?;
    ensure!(
        differences(&was.config, &now.config) == differences(&before.config, &after.config),
        help = BY_HAND,
        "Hermes would read the edit of {YAML} otherwise than it is meant"
    );
    // An undo decides nothing by these, and must not be held up by them.
    if !undoing {
        if platform == Platform::Discord {
            agrees(&was, before)?;
            agrees(&now, after)?;
        }
        ensure!(
            now.version[..] > [0, 19, 0][..] || !shares_its_gateway(before.home, platform),
            help =
                "Update Hermes, or switch multiplex_profiles off and give each profile a gateway.",
            "this version of Hermes has one bot filter for all the profiles that a gateway serves"
        );
    }
    Ok(BY_HERMES)
}

fn others_are_unchanged(before: &Variables, after: &Variables) -> Result<()> {
    let mut names = before.keys().chain(after.keys());
    match names.find(|name| !decides(name) && before.get(*name) != after.get(*name)) {
        Some(name) => bail!(
            help = format!("Write its value out in {ENV}, with no reference to another."),
            "the edit would also change {name:?}"
        ),
        None => Ok(()),
    }
}

fn agrees(theirs: &Reading, ours: &Settings) -> Result<()> {
    let split = |text: &str| items(Some(&text.into()));
    let lists = LISTS.map(|list| (list.variable, ours.list(list).0));
    for (name, ours) in lists.into_iter().chain([(ALLOW_BOTS, split(ours.variable(ALLOW_BOTS)))]) {
        ensure!(
            split(theirs.variables.get(name).map_or("", String::as_str)) == ours,
            help = format!("Set it once, plainly, in {ENV} and nowhere else. Then run this again."),
            "Hermes reads {name} otherwise than botcanary does"
        );
    }
    Ok(())
}

fn shares_its_gateway(home: &Path, platform: Platform) -> bool {
    let text = files::read(&profiles::root(home).join(YAML)).ok().flatten().unwrap_or_default();
    let Ok(document) = Document::new(Format::Yaml, text) else { return false };
    let levels = [document.value(), &document.value()["gateway"]];
    levels.iter().any(|it| it["multiplex_profiles"] == true)
        && profiles::all(home, platform).iter().skip(1).any(|(_, bot)| bot.is_some())
}

/// The Python that Hermes's installer has made, or else the one beside the `hermes` on `PATH`.
fn python(home: &Path) -> Option<PathBuf> {
    let installed = profiles::root(home).join("hermes-agent/venv/bin/python");
    if installed.is_file() {
        return Some(installed);
    }
    let beside = on_path("hermes")?.canonicalize().ok()?.with_file_name("python3");
    beside.is_file().then_some(beside)
}

fn read(python: &Path, scratch: &Scratch, settings: &Settings) -> Option<Reading> {
    let [yaml, env] = &settings.texts;
    scratch.write(YAML.as_ref(), yaml)?;
    scratch.write(ENV.as_ref(), env)?;
    let mut command = scratch.command(python);
    if let Some(environment) = settings.environment {
        let is_needed = |name: &str| decides(name) || env.contains(&format!("${{{name}"));
        command.envs(environment.iter().filter(|(name, _)| is_needed(name)));
    }
    command.env("HERMES_HOME", scratch.path()).env("HERMES_DISABLE_LAZY_INSTALLS", "1");
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    serde_json::from_value(ask(command.args(["-I", "-B", "-c", include_str!("reader.py")]))?).ok()
}
