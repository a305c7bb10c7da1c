//! Which of Hermes's profiles holds a bot. The default one is its home, and the others lie in
//! `profiles` there, each with its own `.env` and so its own token.

use std::path::{Path, PathBuf};

use miette::{Result, bail, miette};

use super::{ENV, Guest, settings};
use crate::admit::files;
use crate::core::UserId;
use crate::core::words::list;
use crate::evidence::hermes::environment;
use crate::host::file;
use crate::platform::Platform;
use crate::secret::token_owners;

/// The home of the default profile, for that of any.
pub(in crate::admit) fn root(home: &Path) -> &Path {
    match home.parent() {
        Some(folder) if folder.ends_with("profiles") => folder.parent().unwrap_or(home),
        _ => home,
    }
}

/// Each profile's folder, and the bot whose token it has, if that can be read.
pub(in crate::admit) fn all(home: &Path, platform: Platform) -> Vec<(PathBuf, Option<UserId>)> {
    let (root, variable) = (root(home), platform.token_variable());
    let mut folders: Vec<_> =
        file::entries(&root.join("profiles")).filter(|it| it.is_dir()).collect();
    folders.sort();
    folders.insert(0, root.to_owned());
    let with_bot = |folder: PathBuf| {
        let handed = environment(&folder);
        let text = files::read(&folder.join(ENV)).ok().flatten().unwrap_or_default();
        let token = settings::variables(&text, handed.as_ref()).remove(variable);
        let token = token.or_else(|| handed?.remove(variable)).unwrap_or_default();
        (folder, token_owners(&token).first().copied())
    };
    folders.into_iter().map(with_bot).collect()
}

/// The profile of a bot whose number is not known: the one that `home` chooses, the one that has the
/// bot's `name`, or the only one with a token.
pub(in crate::admit) fn unnumbered(name: &str, home: &Path, platform: Platform) -> Option<PathBuf> {
    let all = all(home, platform);
    if root(home) != home || all.len() == 1 {
        return Some(home.to_owned());
    }
    let named = home.join("profiles").join(name);
    match &Vec::from_iter(all.iter().filter(|it| it.1.is_some()))[..] {
        _ if all.iter().any(|it| it.0 == named) => Some(named),
        [(only, _)] => Some(only.clone()),
        _ => None,
    }
}

/// The folder of the profile that holds the guest's bot. `home` is what `HERMES_HOME` says.
pub(in crate::admit) fn profile(home: &Path, guest: &Guest) -> Result<PathBuf> {
    let platform = Platform::of(guest.channel);
    let (all, variable) = (all(home, platform), platform.token_variable());
    let is_chosen = root(home) != home || all.len() == 1;
    let Some(bot) = &guest.bot else {
        if is_chosen || all.iter().skip(1).all(|(_, bot)| bot.is_none()) {
            return Ok(home.to_owned());
        }
        bail!(
            help = "Name the bot: `botcanary admit hermes NAME`. Without a config, give --bot.",
            "nothing was changed, because {} has other profiles with bots",
            home.display()
        );
    };
    let with = |user| all.iter().filter(move |it| it.1 == user).map(|it| it.0.as_path());
    let Some(account) = bot.account else {
        return unnumbered(&bot.name, home, platform).ok_or_else(|| {
            miette!(
                help = "Add --bot with the number that its token begins with, or set HERMES_HOME to its profile.",
                "nothing was changed, because the tokens in {} do not tell which profile is {}",
                home.display(),
                bot.name
            )
        });
    };
    let holders: Vec<_> = with(Some(account)).collect();
    // A token that is kept elsewhere cannot be read, and then only a person's word tells.
    let named = root(home).join("profiles").join(bot.name.as_str());
    let untold = if is_chosen { home } else { &named };
    match holders[..] {
        [only] => Ok(only.to_owned()),
        [] if with(None).any(|it| it == untold) => Ok(untold.to_owned()),
        [] => bail!(
            help = format!(
                "Put its {variable} in its profile's {ENV}, or set HERMES_HOME to that profile."
            ),
            "nothing was changed, because no profile in {} is known to hold the token of {}",
            root(home).display(),
            bot.name
        ),
        _ if is_chosen && holders.contains(&home) => Ok(home.to_owned()),
        _ => bail!(
            help = "Take the token out of those that do not run the bot.",
            "nothing was changed, because several profiles hold the token of {}: {}",
            bot.name,
            list(holders.iter().map(|it| it.display()), 5)
        ),
    }
}
