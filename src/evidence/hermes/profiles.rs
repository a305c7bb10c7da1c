//! The profiles that one gateway serves. Each has its own folder, token, database and log.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::State;
use super::conversations::Database;
use super::errors::{self, Errors, Trouble};
use crate::core::{BotSettings, Time, UserId};
use crate::evidence::member::Member;
use crate::evidence::{claims, dotenv, file};
use crate::platform::Platform;
use crate::secret::token_owners;

const MOST_BYTES: u64 = 1 << 20;

pub(super) struct Profile {
    pub folder: PathBuf,
    /// `None` for the gateway's own.
    name: Option<String>,
    /// Those that [`tell_bots`] has found.
    bots: BTreeMap<Platform, UserId>,
}

#[derive(Deserialize)]
struct Link {
    state: String,
    updated_at: DateTime<Utc>,
}

/// The gateway's own comes first. Blocks.
pub(super) fn served(home: &Path, state: &State) -> Vec<Profile> {
    let mut profiles = vec![Profile { folder: home.to_owned(), name: None, bots: [].into() }];
    let names = state.served_profiles.as_deref().unwrap_or_default();
    for folder in file::entries(&home.join("profiles")) {
        if let Some(name) = names.iter().find(|name| folder.ends_with(name)) {
            profiles.push(Profile { name: Some(name.clone()), bots: [].into(), folder });
        }
    }
    profiles
}

/// Finds each one's bots, if there are several: by its tokens, or else by its name. Blocks.
pub(super) fn tell_bots(profiles: &mut [Profile], gateway: &Member, bots: &[Arc<BotSettings>]) {
    if profiles.len() == 1 {
        return;
    }
    for platform in Platform::ALL {
        let mut holders = Vec::new();
        for profile in profiles.iter_mut() {
            let number = profile.tokens_owner(gateway, platform);
            let is_named =
                |bot: &Arc<BotSettings>| Some(bot.name.as_str()) == profile.name.as_deref();
            if number.is_some() || bots.iter().filter(|bot| platform.has(bot)).any(is_named) {
                holders.push((profile, number));
            }
        }
        let names =
            holders.iter().map(|(it, number)| (it.name.as_deref().unwrap_or("default"), *number));
        let told = claims::tell(&Vec::from_iter(names), platform, bots);
        for ((profile, _), bot) in holders.into_iter().zip(told) {
            profile.bots.extend(bot.map(|bot| (platform, bot)));
        }
    }
}

/// A line may stand in any profile's log, or in several, so only its session tells whose it is. Blocks.
pub(super) fn errors(profiles: &[Profile], now: Time) -> Errors {
    let latest = |it: &Trouble| it.gave_up.max(it.failed.as_ref().map(|failed| failed.at));
    let logs = profiles.iter().flat_map(|it| errors::read(&it.folder.join("logs/errors.log"), now));
    let mut all = Vec::from_iter(logs);
    all.sort_by_key(|(_, trouble)| latest(trouble));
    all.into_iter().collect()
}

/// Those of all `profiles`, since the gateway counts its turns across them. Blocks.
pub(super) fn conversations(profiles: &[Profile], since: Time) -> io::Result<Database> {
    let mut each = profiles.iter().map(|own| {
        let mut database = Database::read(&own.folder.join("state.db"), since)?;
        if profiles.len() > 1 {
            database.attribute(|name, platform| {
                let bots = match name {
                    None | Some("main" | "default") => &own.bots,
                    name => &profiles.iter().find(|it| it.name.as_deref() == name)?.bots,
                };
                // A timer's turn, or one on a third platform, is any of that profile's bots'.
                platform.map_or(bots.values().next(), |it| bots.get(&it)).copied()
            });
        }
        io::Result::Ok(database)
    });
    let mut all = each.next().ok_or(ErrorKind::NotFound)??;
    for database in each {
        match database {
            Ok(database) => all.join(database),
            // Nobody has spoken to that profile yet.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(all)
}

/// Each link that is down, with its bot and the time. With one profile, it concerns every bot of the
/// service on that platform. With several, a link whose bot cannot be told is held against none.
pub(super) fn lost_links(
    profiles: &[Profile],
    state: &State,
    bots: &[Arc<BotSettings>],
) -> Vec<(Option<UserId>, Time)> {
    let mut lost = Vec::new();
    for (profile, platform, link) in links(profiles, state).filter(|it| it.2.state != "connected") {
        let here = bots.iter().filter(|bot| platform.has(bot)).map(|bot| Some(bot.user));
        let concerned = match profiles {
            [_] if bots.iter().all(|bot| platform.has(bot)) => vec![None],
            [_] => here.collect(),
            _ => Vec::from_iter(profile.bots.get(&platform).copied().map(Some)),
        };
        lost.extend(concerned.into_iter().map(|bot| (bot, link.updated_at.into())));
    }
    lost
}

/// Whether each link on the platforms of `bots` has come up since the gateway's `start`. A gateway
/// that was killed leaves `connected` in the file for the next one.
pub(super) fn are_online(
    profiles: &[Profile],
    state: &State,
    bots: &[Arc<BotSettings>],
    start: Time,
) -> bool {
    let is_up = |link: Link| link.state == "connected" && Time::from(link.updated_at) >= start;
    bots.iter().all(|bot| {
        let mut own = links(profiles, state).filter(|it| it.1.has(bot)).map(|it| it.2).peekable();
        own.peek().is_some() && own.all(is_up)
    })
}

fn links<'a>(
    profiles: &'a [Profile],
    state: &'a State,
) -> impl Iterator<Item = (&'a Profile, Platform, Link)> {
    let all = profiles.iter().flat_map(|profile| Platform::ALL.map(|platform| (profile, platform)));
    all.filter_map(|(profile, platform)| {
        let prefix = profile.name.as_ref().map(|name| format!("{name}:")).unwrap_or_default();
        let link = state.platforms.get(&(prefix + platform.key()))?;
        Some((profile, platform, Link::deserialize(link).ok()?))
    })
}

impl Profile {
    /// Only the gateway's own profile gets the token that the gateway was handed.
    fn tokens_owner(&self, gateway: &Member, platform: Platform) -> Option<UserId> {
        let variable = platform.token_variable();
        let in_file = || {
            let (bytes, _) = file::head(&self.folder.join(".env"), MOST_BYTES).ok()?;
            let mut bindings = dotenv::bindings(&String::from_utf8_lossy(&bytes)).into_iter();
            token_owners(&bindings.rfind(|it| it.name == variable)?.value?).first().copied()
        };
        let handed =
            || token_owners(gateway.surroundings().ok()?.variable(variable)?).first().copied();
        in_file().or_else(|| self.name.is_none().then(handed).flatten())
    }
}

#[cfg(test)]
mod tests;
