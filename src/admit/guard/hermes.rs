//! The guard in Hermes: a plugin in the home of the bot's profile.

use std::path::{Path, PathBuf};

use miette::Result;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{RECEIPT, RULES, Standing, Texts, removal};
use crate::admit::hermes::{self, Openings, profiles};
use crate::admit::{Pass, Step};
use crate::core::BotSettings;
use crate::encode::hex;
use crate::host::file;
use crate::platform::Platform;

/// Its folder's name, and its name in `plugins.enabled`.
pub(in crate::admit) const NAME: &str = "botcanary";

const MANIFEST: &str =
    "name: botcanary\nkind: standalone\ndescription: Admits the canary's own texts.\n";
/// The code comes in the order in which `hermes_base.py` digests it.
const FILES: [(&str, &str); 5] = [
    ("hermes_base.py", include_str!("hermes_base.py")),
    ("hermes_probes.py", include_str!("hermes_probes.py")),
    ("hermes_telegram.py", include_str!("hermes_telegram.py")),
    ("__init__.py", include_str!("hermes.py")),
    ("plugin.yaml", MANIFEST),
];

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

/// Those of the rules and of the receipt. One home has a guard for each platform.
pub(super) fn names(platform: Platform) -> (&'static str, &'static str) {
    match platform {
        Platform::Discord => (RULES, RECEIPT),
        Platform::Telegram => ("botcanary.telegram.json", "botcanary.telegram.loaded"),
    }
}

fn rules(home: &Path, platform: Platform) -> PathBuf {
    home.join(names(platform).0)
}

pub(in crate::admit) fn admit(
    home: &Path,
    pass: &Pass,
    texts: Option<&Texts>,
) -> Result<Vec<Step>> {
    let mut steps = vec![super::admit(&rules(home, pass.platform()), pass, texts)?];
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
    let (step, rules_remain) = super::undo(&rules(home, pass.platform()), Some(pass))?;
    let mut steps = vec![step];
    if !rules_remain && !rules(home, pass.platform().other()).exists() {
        for (name, _) in FILES {
            steps.extend(removal(&folder(home).join(name), "remove the guard")?);
        }
        for platform in Platform::ALL {
            steps.extend(removal(&home.join(names(platform).1), "remove it")?);
        }
    }
    Ok(steps)
}

/// What is lacking although the files are right.
pub(in crate::admit) fn shortfall(home: &Path, platform: Platform) -> Option<&'static str> {
    let is_loaded = receipt(home, platform).is_some_and(|it| it.is_of_this_version());
    (gateway(home).is_some() && !is_loaded).then_some(NOT_LOADED)
}

/// The folder of the profile that holds the token of `bot`. Blocks.
pub(crate) fn home_of(bot: &BotSettings, usual: &Path) -> Option<PathBuf> {
    let platform = Platform::of(bot.channel);
    let likely = profiles::unnumbered(bot.name.as_str(), usual, platform);
    let is_its = |(home, holder): &(PathBuf, Option<_>)| match bot.account {
        Some(_) => *holder == bot.account,
        None => holder.is_some() && likely.as_ref() == Some(home),
    };
    Some(profiles::all(usual, platform).into_iter().find(is_its)?.0)
}

/// Blocks.
pub(crate) fn standing(home: &Path, pass: &Pass, texts: &Texts) -> Result<Standing> {
    let platform = pass.platform();
    let Openings { enables_guard, hears_bots } = hermes::openings(home, platform)?;
    let mut is_installed = enables_guard;
    for (name, text) in FILES {
        is_installed &= super::text_of(&folder(home).join(name))?.as_deref() == Some(text);
    }
    let unguarded = if hears_bots { Standing::Wide } else { Standing::Absent };
    let Some(parts) = super::misfit(&rules(home, platform), pass, texts)? else {
        return Ok(unguarded);
    };
    if !parts.is_empty() {
        return Ok(Standing::Misfit(parts));
    }
    Ok(match receipt(home, platform) {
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
        let code = FILES.iter().filter(|(name, _)| name.ends_with(".py")).map(|(_, text)| *text);
        self.digest == hex(&Sha256::digest(code.collect::<String>()))
    }
}

fn folder(home: &Path) -> PathBuf {
    home.join("plugins").join(NAME)
}

/// The receipt, if the profile's latest gateway wrote it.
fn receipt(home: &Path, platform: Platform) -> Option<Receipt> {
    let (receipt, _) = file::json::<Receipt>(&home.join(names(platform).1), MOST_BYTES).ok()?;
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
