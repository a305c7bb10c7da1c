//! The guard in Hermes: a plugin in the home of the bot's profile.

use std::path::{Path, PathBuf};

use miette::Result;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{RECEIPT, Standing, Texts, removal};
use crate::admit::hermes::{self, Openings, profiles};
use crate::admit::{Pass, Step};
use crate::core::UserId;
use crate::encode::hex;
use crate::host::file;

/// Its folder's name, and its name in `plugins.enabled`.
pub(in crate::admit) const NAME: &str = "botcanary";

const SOURCE: &str = include_str!("hermes.py");
const PROBES: &str = include_str!("hermes_probes.py");
const MANIFEST: &str =
    "name: botcanary\nkind: standalone\ndescription: Admits the canary's own texts.\n";
const FILES: [(&str, &str); 3] =
    [("hermes_probes.py", PROBES), ("__init__.py", SOURCE), ("plugin.yaml", MANIFEST)];

const MOST_BYTES: u64 = 64 << 10;

const NOT_LOADED: &str = "The files are in place, but the gateway has not loaded the guard. Restart \
    it. If this stays, look for \"botcanary\" in its log.";

/// A gateway's process, as `gateway_state.json` and the receipt both name it.
#[derive(PartialEq, Deserialize)]
struct Process {
    pid: u32,
    start_time: Option<u64>,
}

#[derive(Deserialize)]
struct Receipt {
    #[serde(flatten)]
    process: Process,
    /// Of the code that was loaded.
    digest: String,
    hears_other_bots: bool,
}

pub(in crate::admit) fn admit(
    home: &Path,
    pass: &Pass,
    texts: Option<&Texts>,
) -> Result<Vec<Step>> {
    let mut steps = vec![super::admit(home, pass, texts)?];
    for (name, text) in FILES {
        let path = folder(home).join(name);
        let before = super::text_of(&path)?;
        if before.as_deref() != Some(text) {
            steps.push(Step::own(&path, before, Some(text.to_owned()), "the guard, as a plugin"));
        }
    }
    Ok(steps)
}

pub(in crate::admit) fn undo(home: &Path, pass: &Pass) -> Result<Vec<Step>> {
    let (rules, rules_remain) = super::undo(home, Some(pass))?;
    let mut steps = vec![rules];
    if !rules_remain {
        for (name, _) in FILES {
            steps.extend(removal(&folder(home).join(name), "remove the guard")?);
        }
        steps.extend(removal(&home.join(RECEIPT), "remove it")?);
    }
    Ok(steps)
}

/// What is lacking although the files are right.
pub(in crate::admit) fn shortfall(home: &Path) -> Option<&'static str> {
    let is_loaded = receipt(home).is_some_and(|it| it.is_of_this_version());
    (gateway(home).is_some() && !is_loaded).then_some(NOT_LOADED)
}

/// The folder of the profile that holds the token of `bot`. Blocks.
pub(crate) fn home_of(bot: UserId, usual: &Path) -> Option<PathBuf> {
    let (home, _) = profiles::all(usual).into_iter().find(|(_, holder)| *holder == Some(bot))?;
    Some(home)
}

/// Blocks.
pub(crate) fn standing(home: &Path, pass: &Pass, texts: &Texts) -> Result<Standing> {
    let Openings { enables_guard, hears_bots } = hermes::openings(home)?;
    let mut is_installed = enables_guard;
    for (name, text) in FILES {
        is_installed &= super::text_of(&folder(home).join(name))?.as_deref() == Some(text);
    }
    let unguarded = if hears_bots { Standing::Wide } else { Standing::Absent };
    let Some(parts) = super::misfit(home, pass, texts)? else { return Ok(unguarded) };
    if !parts.is_empty() {
        return Ok(Standing::Misfit(parts));
    }
    Ok(match receipt(home) {
        None if is_installed => Standing::NotLoaded,
        None => unguarded,
        Some(_) if !is_installed => Standing::Dropped,
        Some(receipt) if !receipt.is_of_this_version() => Standing::NotLoaded,
        Some(receipt) if receipt.hears_other_bots => Standing::BesideOtherBots,
        Some(_) => Standing::InForce,
    })
}

impl Receipt {
    fn is_of_this_version(&self) -> bool {
        self.digest == hex(&Sha256::digest([SOURCE, PROBES].concat()))
    }
}

fn folder(home: &Path) -> PathBuf {
    home.join("plugins").join(NAME)
}

/// The receipt, if the profile's latest gateway wrote it.
fn receipt(home: &Path) -> Option<Receipt> {
    let (receipt, _) = file::json::<Receipt>(&home.join(RECEIPT), MOST_BYTES).ok()?;
    (receipt.process == gateway(home)?).then_some(receipt)
}

/// The profile's own gateway or, if that says that it serves the profile, the default one's.
fn gateway(home: &Path) -> Option<Process> {
    #[derive(Deserialize)]
    struct State {
        #[serde(flatten)]
        process: Process,
        served_profiles: Option<Vec<String>>,
    }
    let read = |home: &Path| file::json::<State>(&home.join("gateway_state.json"), MOST_BYTES).ok();
    if let Some((shared, _)) = read(profiles::root(home))
        && shared.served_profiles.iter().flatten().any(|name| home.ends_with(name))
    {
        return Some(shared.process);
    }
    Some(read(home)?.0.process)
}
