//! The profiles that one gateway serves. Each has its own folder, token, database and log.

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
use crate::evidence::{dotenv, file};
use crate::secret::token_owners;

const MOST_BYTES: u64 = 1 << 20;
const TOKEN: &str = "DISCORD_BOT_TOKEN";

pub(super) struct Profile {
    pub folder: PathBuf,
    /// `None` for the gateway's own.
    name: Option<String>,
    /// Once [`tell_bots`] has found it.
    bot: Option<UserId>,
}

#[derive(Deserialize)]
struct Link {
    state: String,
    updated_at: DateTime<Utc>,
}

/// The gateway's own comes first. Blocks.
pub(super) fn served(home: &Path, state: &State) -> Vec<Profile> {
    let mut profiles = vec![Profile { folder: home.to_owned(), name: None, bot: None }];
    let names = state.served_profiles.as_deref().unwrap_or_default();
    for folder in file::entries(&home.join("profiles")) {
        if let Some(name) = names.iter().find(|name| folder.ends_with(name)) {
            profiles.push(Profile { name: Some(name.clone()), bot: None, folder });
        }
    }
    profiles
}

/// Finds each one's bot, if there are several: by its token, or else by its name. Blocks.
pub(super) fn tell_bots(profiles: &mut [Profile], gateway: &Member, bots: &[Arc<BotSettings>]) {
    if profiles.len() == 1 {
        return;
    }
    for profile in profiles {
        profile.bot = profile.tokens_owner().or_else(|| match &profile.name {
            Some(name) => bots.iter().find(|bot| bot.name.as_str() == name).map(|bot| bot.user),
            None => token_owners(gateway.surroundings().ok()?.variable(TOKEN)?).first().copied(),
        });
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
            database.attribute(|name| match name {
                None | Some("main" | "default") => own.bot,
                name => profiles.iter().find(|it| it.name.as_deref() == name)?.bot,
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
/// service. With several, a link whose bot cannot be told is held against none.
pub(super) fn lost_links(profiles: &[Profile], state: &State) -> Vec<(Option<UserId>, Time)> {
    let lost = |profile: &Profile| {
        let link = profile.link(state)?;
        if link.state == "connected" {
            return None;
        }
        let bot = if profiles.len() == 1 { None } else { Some(profile.bot?) };
        Some((bot, link.updated_at.into()))
    };
    profiles.iter().filter_map(lost).collect()
}

/// Whether each link has come up since the gateway's `start`. A gateway that was killed leaves
/// `connected` in the file for the next one.
pub(super) fn are_online(profiles: &[Profile], state: &State, start: Time) -> bool {
    let links: Vec<_> = profiles.iter().filter_map(|it| it.link(state)).collect();
    let is_up = |link: &Link| link.state == "connected" && Time::from(link.updated_at) >= start;
    !links.is_empty() && links.iter().all(is_up)
}

impl Profile {
    fn link(&self, state: &State) -> Option<Link> {
        let key = self.name.as_ref().map_or("discord".into(), |name| format!("{name}:discord"));
        Link::deserialize(state.platforms.get(&key)?).ok()
    }

    fn tokens_owner(&self) -> Option<UserId> {
        let (bytes, _) = file::head(&self.folder.join(".env"), MOST_BYTES).ok()?;
        let mut bindings = dotenv::bindings(&String::from_utf8_lossy(&bytes)).into_iter();
        let token = bindings.rfind(|it| it.name == TOKEN)?.value?;
        token_owners(&token).first().copied()
    }
}

#[cfg(test)]
mod tests;
