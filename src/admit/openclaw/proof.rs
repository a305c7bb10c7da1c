//! Asks OpenClaw whom the edited config lets in, and holds that against what we meant.

use std::path::Path;

use miette::{Result, bail};
use serde_json::Value;

use super::{GATES, commanders_at, in_force};
use crate::admit::gateway::document::at;
use crate::admit::gateway::reader::{Scratch, ask, on_path};
use crate::evidence::openclaw::config::Config;
use crate::evidence::openclaw::references::References;
use crate::evidence::openclaw::rules::entries;
use crate::platform::Platform;

const BY_OPENCLAW: &str = "Checked by OpenClaw's own reader.";
const NO_PROGRAM: &str =
    "Checked by botcanary's reading alone: no `openclaw` on the PATH can be run.";
const NO_COPY: &str = "Checked by botcanary's reading alone: `openclaw` does not take a copy of the \
    config, even without the edit. `openclaw config validate` checks the file itself.";
const BY_HAND: &str = "Apply its recipe by hand: `botcanary probe NAME` prints it.";

/// Returns a sentence that says which check was made.
pub(super) fn check(
    before: &Config,
    after: &Config,
    references: &References,
    platform: Platform,
) -> Result<&'static str> {
    let Some(program) = on_path("openclaw") else { return Ok(NO_PROGRAM) };
    let Some(scratch) = Scratch::beside(&before.parts[0].path) else { return Ok(NO_PROGRAM) };
    // Only an undo gets here with a variable that is not known.
    let Ok(meant) = in_force(&after.value, references, platform) else { return Ok(NO_COPY) };
    let (top, commanders) = (["channels", platform.key()], commanders_at(platform));
    let get = |config, key| get(&program, &scratch, config, references, key);

    for key in [&top[..], &commanders] {
        let Some(ours) = at(&meant, key).filter(|it| !it.is_null()) else { continue };
        let Some(theirs) = get(after, key) else {
            if get(before, &top).is_none() {
                return Ok(NO_COPY);
            }
            bail!(help = BY_HAND, "OpenClaw would not take the config as it would be edited");
        };
        let is_same = if key == top { has_same_gates(ours, &theirs) } else { *ours == theirs };
        if !is_same {
            bail!(help = BY_HAND, "OpenClaw reads {} otherwise than botcanary does", key.join("."));
        }
    }
    Ok(BY_OPENCLAW)
}

/// Whether the same accounts, servers and channels hear the same voices. OpenClaw hides secrets,
/// and fills in a default policy, which counts only if it opens something.
fn has_same_gates(ours: &Value, theirs: &Value) -> bool {
    let is_same =
        |key: &&str| ours[key] == theirs[key] || ours[key].is_null() && theirs[key] == "allowlist";
    let has_same_members = |key: &&str| {
        let (ours, theirs) = (&ours[key], &theirs[key]);
        entries(ours).count() == entries(theirs).count()
            && entries(ours)
                .all(|(name, it)| theirs.get(name).is_some_and(|theirs| has_same_gates(it, theirs)))
    };
    GATES.iter().all(is_same)
        && ["accounts", "guilds", "channels", "groups"].iter().all(has_same_members)
}

/// What `openclaw config get` says of a copy of `config`, with a state folder of its own.
fn get(
    program: &Path,
    scratch: &Scratch,
    config: &Config,
    references: &References,
    key: &[&str],
) -> Option<Value> {
    let folder = config.parts[0].path.parent()?;
    let copy = |path: &Path| Some(Path::new("config").join(path.strip_prefix(folder).ok()?));
    let mut command = scratch.command(program);
    for part in &config.parts {
        scratch.write(&copy(&part.path)?, &part.text)?;
        let is_named = |name: &str| part.text.contains(&format!("${{{name}}}"));
        let named = references.variables.iter().filter(|(name, _)| is_named(name));
        command
            .envs(named.filter(|(name, _)| !["HOME", "PATH", "TMPDIR"].contains(&name.as_str())));
    }
    command.env("OPENCLAW_CONFIG_PATH", scratch.path().join(copy(&config.parts[0].path)?));
    command.env("OPENCLAW_STATE_DIR", scratch.path().join("state"));
    for switch in ["OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_RESPAWN"] {
        command.env(switch, "1");
    }
    ask(command.args(["config", "get", &key.join("."), "--json"]))
}
