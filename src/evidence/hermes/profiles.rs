//! The profiles that one gateway serves. Each has its own folder, token and database.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::State;
use super::conversations::Database;
use crate::core::{Time, UserId};
use crate::evidence::{dotenv, file};
use crate::secret::token_owners;

const MOST_BYTES: u64 = 1 << 20;

pub(super) struct Profile {
    pub folder: PathBuf,
    /// The key of its link to Discord in the state file.
    link: String,
}

#[derive(Deserialize)]
struct Link {
    state: String,
    updated_at: DateTime<Utc>,
}

/// The gateway's own comes first. Blocks.
pub(super) fn served(home: &Path, state: &State) -> Vec<Profile> {
    let mut profiles = vec![Profile { folder: home.to_owned(), link: "discord".into() }];
    let names = state.served_profiles.as_deref().unwrap_or_default();
    for folder in file::entries(&home.join("profiles")) {
        if let Some(name) = names.iter().find(|name| folder.ends_with(name)) {
            profiles.push(Profile { link: format!("{name}:discord"), folder });
        }
    }
    profiles
}

/// Those of all `profiles`, since the gateway counts its turns across them. Blocks.
pub(super) fn conversations(profiles: &[Profile], since: Time) -> io::Result<Database> {
    let mut each = profiles.iter().map(|it| Database::read(&it.folder.join("state.db"), since));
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
/// service. With several, a link whose bot cannot be told is held against none. Blocks.
pub(super) fn lost_links(profiles: &[Profile], state: &State) -> Vec<(Option<UserId>, Time)> {
    let lost = |profile: &Profile| {
        let link = profile.link(state)?;
        if link.state == "connected" {
            return None;
        }
        let bot = if profiles.len() == 1 { None } else { Some(profile.bot()?) };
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
        Link::deserialize(state.platforms.get(&self.link)?).ok()
    }

    fn bot(&self) -> Option<UserId> {
        let (bytes, _) = file::head(&self.folder.join(".env"), MOST_BYTES).ok()?;
        let mut bindings = dotenv::bindings(&String::from_utf8_lossy(&bytes)).into_iter();
        let token = bindings.rfind(|it| it.name == "DISCORD_BOT_TOKEN")?.value?;
        token_owners(&token).first().copied()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lost_link_is_held_against_its_own_profiles_bot_alone() {
        let home = tempfile::tempdir().unwrap();
        let [main, coder] = [111_111_111_111_111_111, 222_222_222_222_222_222].map(UserId);
        for (folder, bot) in [("", main), ("profiles/coder", coder), ("profiles/idle", main)] {
            let (folder, id) =
                (home.path().join(folder), BASE64_URL_SAFE_NO_PAD.encode(bot.to_string()));
            fs::create_dir_all(&folder).unwrap();
            let line = format!("DISCORD_BOT_TOKEN={id}.abcdef.{}", "x".repeat(38));
            fs::write(folder.join(".env"), line).unwrap();
        }
        let lost = |names: &[&str], key: &str| {
            let link = json!({"state": "retrying", "updated_at": "2026-01-01T00:00:00Z"});
            let state = json!({"pid": 1, "active_agents": 0, "served_profiles": names, "platforms": {key: link}});
            let state = State::deserialize(state).unwrap();
            let lost = lost_links(&served(home.path(), &state), &state);
            Vec::from_iter(lost.into_iter().map(|(bot, _)| bot))
        };
        assert_eq!(lost(&["default"], "discord"), [None]);
        assert_eq!(lost(&["default", "coder"], "discord"), [Some(main)]);
        assert_eq!(lost(&["default", "coder"], "coder:discord"), [Some(coder)]);
        assert_eq!(lost(&["default", "coder"], "idle:discord"), []);
    }
}
