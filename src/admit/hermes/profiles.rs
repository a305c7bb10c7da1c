//! Which of Hermes's profiles holds a bot. The default one is its home, and the others lie in
//! `profiles` there, each with its own `.env` and so its own token.

use std::path::{Path, PathBuf};

use miette::{Result, bail};

use super::{ENV, Guest, settings};
use crate::admit::files;
use crate::core::UserId;
use crate::core::words::list;
use crate::evidence::hermes::environment;
use crate::host::file;
use crate::secret::token_owners;

const TOKEN: &str = "DISCORD_BOT_TOKEN";

/// The home of the default profile, for that of any.
pub(in crate::admit) fn root(home: &Path) -> &Path {
    match home.parent() {
        Some(folder) if folder.ends_with("profiles") => folder.parent().unwrap_or(home),
        _ => home,
    }
}

/// Each profile's folder, and the bot whose token it has, if that can be read.
pub(in crate::admit) fn all(home: &Path) -> Vec<(PathBuf, Option<UserId>)> {
    let root = root(home);
    let mut folders: Vec<_> =
        file::entries(&root.join("profiles")).filter(|it| it.is_dir()).collect();
    folders.sort();
    folders.insert(0, root.to_owned());
    let with_bot = |folder: PathBuf| {
        let handed = environment(&folder);
        let text = files::read(&folder.join(ENV)).ok().flatten().unwrap_or_default();
        let token = settings::variables(&text, handed.as_ref()).remove(TOKEN);
        let token = token.or_else(|| handed?.remove(TOKEN)).unwrap_or_default();
        (folder, token_owners(&token).first().copied())
    };
    folders.into_iter().map(with_bot).collect()
}

/// The folder of the profile that holds the guest's bot. `home` is what `HERMES_HOME` says.
pub(in crate::admit) fn profile(home: &Path, guest: &Guest) -> Result<PathBuf> {
    let all = all(home);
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
    let holders: Vec<_> = with(Some(bot.user)).collect();
    // A token that is kept elsewhere cannot be read, and then only a person's word tells.
    let named = root(home).join("profiles").join(bot.name.as_str());
    let untold = if is_chosen { home } else { &named };
    match holders[..] {
        [only] => Ok(only.to_owned()),
        [] if with(None).any(|it| it == untold) => Ok(untold.to_owned()),
        [] => bail!(
            help = format!(
                "Put its {TOKEN} in its profile's {ENV}, or set HERMES_HOME to that profile."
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
